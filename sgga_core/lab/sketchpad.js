// A picture to draw on. Python paints it; this only shows the stroke under way, and reports it when it ends.
function render({ model, el }) {
  el.innerHTML = `<div class="sgga-sketchpad" style="position: relative; width: fit-content; max-width: 100%">
    <img alt="The picture with your strokes, tinted by region" draggable="false" style="display: block; max-width: 100%">
    <canvas style="position: absolute; inset: 0; width: 100%; height: 100%; cursor: crosshair; touch-action: none"></canvas>
  </div>`;
  const [image, canvas] = [el.querySelector("img"), el.querySelector("canvas")];
  const ink = canvas.getContext("2d");
  let points = null;

  image.onload = () => {
    // Setting the size wipes the canvas, whose finished strokes the new picture holds.
    if (!points) [canvas.width, canvas.height] = [image.naturalWidth, image.naturalHeight];
  };
  const show = () => (image.src = model.get("picture"));
  model.on("change:picture", show);
  show();

  function extend(event) {
    if (!points) return;
    const box = canvas.getBoundingClientRect();
    points.push([(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height]);
    Object.assign(ink, { strokeStyle: model.get("ink"), lineWidth: model.get("ink_width"), lineCap: "round" });
    ink.beginPath();
    for (const [x, y] of [points.at(-2) ?? points[0], points.at(-1)]) ink.lineTo(x * canvas.width, y * canvas.height);
    ink.stroke();
  }
  canvas.onpointerdown = (event) => {
    if (event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    points = [];
    extend(event);
  };
  canvas.onpointermove = extend;
  canvas.onpointerup = canvas.onpointercancel = () => {
    if (points) model.send({ points });
    points = null;
  };
  return () => model.off("change:picture", show);
}

export default { render };
