// A picture to draw on. Python paints it; this only shows the stroke under way, and reports it when it ends.
// The pen is chosen here and sent with each stroke: while the kernel is busy, changes to a widget's value are
// merged, but messages all arrive, and in order.
function render({ model, el }) {
  el.innerHTML = `<div class="sgga-sketchpad">
    <p role="status" style="margin: 4px 0"></p>
    <div role="toolbar" style="display: flex; flex-wrap: wrap; gap: 4px; margin-bottom: 4px"></div>
    <div style="position: relative; width: fit-content; max-width: 100%">
      <img alt="The picture with your strokes, tinted by region" draggable="false" style="display: block; max-width: 100%">
      <canvas style="position: absolute; inset: 0; width: 100%; height: 100%; cursor: crosshair; touch-action: none"></canvas>
    </div>
  </div>`;
  const toolbar = el.querySelector("[role=toolbar]");
  const image = el.querySelector("img");
  const canvas = el.querySelector("canvas");
  const ink = canvas.getContext("2d");
  let pen = 1;
  let points = null;

  function addButton(text, colour, onclick) {
    const button = toolbar.appendChild(document.createElement("button"));
    button.textContent = text;
    button.className = "jupyter-button";
    button.style.borderLeft = colour ? `14px solid ${colour}` : "";
    button.onclick = onclick;
    return button;
  }

  function showButtons() {
    toolbar.replaceChildren();
    for (const [name, colour] of model.get("backgrounds")) {
      addButton(name, colour, () => model.send({ action: "background", name }));
    }
    const pens = model.get("pens").map(([name, colour], index) => addButton(name, colour, () => choose(index)));
    function choose(chosen) {
      pen = chosen;
      pens.forEach((button, index) => {
        button.setAttribute("aria-pressed", index === pen);
        button.classList.toggle("mod-active", index === pen);
      });
    }
    choose(pen);
    for (const action of pens.length ? ["Undo", "Clear"] : []) {
      addButton(action, null, () => model.send({ action }));
    }
  }

  const views = {
    "change:picture": () => (image.src = model.get("picture")),
    "change:prompt": () => (el.querySelector("[role=status]").textContent = model.get("prompt")),
    "change:pens change:backgrounds": showButtons,
  };
  for (const [events, show] of Object.entries(views)) {
    model.on(events, show);
    show();
  }

  image.onload = () => {
    // Setting the size wipes the canvas, whose finished strokes the new picture holds.
    if (!points) [canvas.width, canvas.height] = [image.naturalWidth, image.naturalHeight];
  };

  function extend(event) {
    if (!points) return;
    const box = canvas.getBoundingClientRect();
    points.push([(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height]);
    const [, colour] = model.get("pens")[pen];
    Object.assign(ink, { strokeStyle: colour, lineWidth: model.get("ink_width"), lineCap: "round" });
    ink.beginPath();
    for (const [x, y] of [points.at(-2) ?? points[0], points.at(-1)]) ink.lineTo(x * canvas.width, y * canvas.height);
    ink.stroke();
  }
  canvas.onpointerdown = (event) => {
    if (event.button !== 0 || !model.get("pens").length) return;
    canvas.setPointerCapture(event.pointerId);
    points = [];
    extend(event);
  };
  canvas.onpointermove = extend;
  canvas.onpointerup = canvas.onpointercancel = () => {
    if (points) model.send({ action: "stroke", pen, points });
    points = null;
  };
  return () => Object.entries(views).forEach(([events, show]) => model.off(events, show));
}

export default { render };
