"""A lesson, the index, a result and the sketchpad in a real JupyterLab, on loopback."""

import base64
import io
import json
import os
import subprocess
import sys
import time

import numpy as np
import pytest
from browsing import browser_page, needs_chromium
from PIL import Image
from test_own_notebooks import DISC, PHOTO, painted

from sgga_core.lab.views import coloured

pytestmark = needs_chromium

LESSON = "course/01_markov_random_fields.ipynb"
IDLE = """() => {
    const kernel = window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel;
    return kernel?.connectionStatus === 'connected' && kernel.status === 'idle';
}"""


def address_of(server, runtime):
    """The server chooses a free port, and announces it in a file."""
    for _ in range(1200):
        assert server.poll() is None, "JupyterLab ended"
        for path in runtime.glob("jpserver-[0-9]*-open.html"):  # written after the .json
            announced = json.loads(path.with_name(path.name.replace("-open.html", ".json")).read_text())
            return f"http://127.0.0.1:{announced['port']}", announced["token"]
        time.sleep(0.1)
    raise TimeoutError("JupyterLab did not start")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Opens a notebook of `sgga lab --dir`, and returns the page."""
    tmp_path = tmp_path_factory.mktemp("lab")
    folders = ["JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"]
    environment = os.environ | {name: str(tmp_path / name) for name in folders}
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"),
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    command = [sys.executable, "-m", "sgga_suite", "lab", "--dir", tmp_path / "notebooks", *options]
    with subprocess.Popen(command, env=environment) as server:
        try:
            address, token = address_of(server, tmp_path / "JUPYTER_RUNTIME_DIR")
            with browser_page() as page:
                # Tall enough for the whole lesson: JupyterLab draws only the cells in view.
                page.set_viewport_size({"width": 1200, "height": 12000})

                def opened(name):
                    page.goto(f"{address}/lab/tree/{name}?reset&token={token}")
                    page.wait_for_function(IDLE)
                    return page

                yield opened
        finally:
            server.terminate()


def execute(page, command):
    page.evaluate("async (command) => { await jupyterapp.commands.execute(command) }", command)


def reload(page):
    execute(page, "docmanager:save")
    page.reload()
    page.wait_for_function(IDLE)


def test_a_lesson_from_run_all_to_reopening(lab):
    page = lab(LESSON)
    execute(page, "notebook:run-all-cells")
    notebook = page.locator(".jp-Notebook")
    notebook.get_by_text("Not answered yet.").nth(2).wait_for()
    assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count() == 0
    assert page.locator(".jp-OutputArea img:not([alt])").count() == 0
    answers = ["T=0.6", "0.73", "4.39", "parity"]
    assert [answer for answer in answers if answer in notebook.inner_text()] == []
    page.locator("summary", has_text="Solution 2").click()
    assert "0.73" in notebook.inner_text()

    picture = page.locator("img[alt*='Likelier label']:visible")
    before, track = picture.get_attribute("alt"), page.locator(".noUi-base").bounding_box()
    page.locator(".noUi-handle").hover()
    page.mouse.down()
    page.mouse.move(track["x"] - 5, track["y"], steps=5)
    unsmoothed = page.locator("img[alt*='Likelier label: 20.']:visible")
    unsmoothed.wait_for()  # while the button is still down
    page.mouse.up()
    assert picture.get_attribute("alt") != before

    reload(page)
    page.locator(".noUi-handle").hover()
    page.mouse.down()
    page.mouse.move(track["x"] + track["width"] + 5, track["y"], steps=5)
    page.mouse.up()
    unsmoothed.wait_for(state="detached")
    assert picture.count() == 1

    page.evaluate("async () => { await jupyterapp.serviceManager.sessions.shutdownAll() }")
    lab(LESSON)
    unsmoothed.wait_for()
    page.get_by_text("model not found").wait_for(state="attached")
    assert "model not found" not in notebook.inner_text()


@pytest.mark.parametrize(("link", "heading"), [("replication report", "Abstract"), ("the API", "Models")])
def test_the_index_opens_the_report_and_the_manual(lab, link, heading):
    page = lab("00_index.ipynb")
    page.get_by_role("link", name=link, exact=True).click()
    assert heading in page.locator(".jp-MarkdownViewer:visible h2", has_text=heading).first.inner_text()


FIRST_CONTACT = """
import sgga_core as sg
chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
def mine(mrf, labels, rng):
    yield labels
mine.__name__ = "<b>$my$ solver"
display(chain, sg.solve(chain), sg.marginals(chain), sg.solve(chain, mine))
sg.solve(chain).plot()
"""


def add_to_parameters(page, code):
    page.evaluate(
        """(code) => {
            const cell = jupyterapp.shell.currentWidget.content.model.cells.get(1).sharedModel;
            cell.setSource(cell.getSource() + code);
        }""",
        code,
    )


def select_cell(page, number):
    page.evaluate("(number) => { jupyterapp.shell.currentWidget.content.activeCellIndex = number }", number)


def test_a_model_and_its_results_show_as_tables_and_a_plot(lab):
    page = lab("course/02_chains_and_trees.ipynb")
    add_to_parameters(page, FIRST_CONTACT)
    select_cell(page, 1)
    execute(page, "notebook:run-cell")
    page.locator(".jp-OutputArea img").wait_for()  # which fails if the figure is shown twice
    model, result, marginals, own = page.locator(".jp-OutputArea table").all_inner_texts()
    assert "nodes\t3" in model
    assert "energy\t1" in result and "proved" in result
    assert "log Z" in marginals
    assert own.startswith("Result of <b>$my$ solver")


class Pad:
    """The sketchpad of own_regions, on uploaded pictures. Each keyword names a parameter and its picture."""

    SAVING_CELL = 6

    def __init__(self, lab, name, **uploads):
        self.page = lab("beyond/own_regions.ipynb")
        self.picture = self.page.locator(".sgga-sketchpad img")
        self.name = name
        settings = []
        for parameter, picture in uploads.items():
            Image.fromarray(picture).save(upload := io.BytesIO(), "PNG")
            file = {
                "type": "file",
                "format": "base64",
                "content": base64.b64encode(upload.getvalue()).decode(),
            }
            path = f"{name}_{parameter}.png"
            self.page.evaluate(
                "([path, file]) => jupyterapp.serviceManager.contents.save(path, file)", [path, file]
            )
            settings.append(f"\n{parameter} = {path!r}")
        add_to_parameters(self.page, "".join(settings))
        self.run("notebook:run-all-above")

    def run(self, command):
        select_cell(self.page, self.SAVING_CELL)
        execute(self.page, command)

    def press(self, button):
        self.page.get_by_role("button", name=button, exact=True).click()

    def draw(self, pen, start, end):
        self.press(pen)
        box = self.picture.bounding_box()
        for (x, y), press in ((start, self.page.mouse.down), (end, self.page.mouse.up)):
            self.page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=4)
            press()

    def tinted_as_object(self, action, *arguments):
        """Which pixels of the photograph the pad tints with the object's pen, once it has answered."""
        before = self.picture.get_attribute("src")
        action(*arguments)
        self.page.wait_for_function(
            "([image, old]) => image.src !== old", arg=[self.picture.element_handle(), before]
        )
        return self.shown()[..., 0] - 0.65 * PHOTO[..., 0] > 40

    def shown(self):
        shown = Image.open(io.BytesIO(base64.b64decode(self.picture.get_attribute("src").split(",")[1])))
        return np.asarray(shown.resize(DISC.shape[::-1], Image.Resampling.NEAREST))

    def saved(self):
        """Run the cell that saves, and return the cut-out's opaque part and the strokes."""
        self.run("notebook:run-cell")
        self.page.get_by_text(f"{self.name}_photo.png.strokes.png").wait_for()

        def file(kind):
            path = f"beyond/sgga-output/{self.name}_photo.png.{kind}"
            content = self.page.evaluate("(path) => jupyterapp.serviceManager.contents.get(path)", path)
            return io.BytesIO(base64.b64decode(content["content"]))

        return np.asarray(Image.open(file("cutout.png")))[..., 3] > 0, np.load(file("strokes.npy"))


def test_painted_strokes_get_their_pens_and_the_object_pen_extends_the_subject(lab):
    pad = Pad(lab, "painted", photo=PHOTO, strokes=painted((255, 0, 0), (0, 255, 0)))
    pad.page.get_by_text("Which of your strokes mark the background?").wait_for()
    assert pad.shown()[30, 40].tolist() == [255, 0, 0]
    assert (pad.tinted_as_object(pad.press, "green") == DISC).mean() > 0.93
    pad.page.locator("img[alt*='“green”: background; your strokes “red”: object']:visible").wait_for()
    pad.tinted_as_object(pad.draw, "object", (0.1, 0.9), (0.9, 0.9))
    opaque, _ = pad.saved()
    assert opaque[DISC].all() and opaque[54, 10:70].all() and not opaque[3].any()


def test_strokes_survive_a_reload_and_a_busy_kernel_and_the_background_is_dropped(lab, tmp_path):
    """The object is all around the disc, so that it holds the whole border."""
    pad = Pad(lab, "drawn", photo=PHOTO)
    page = pad.page
    page.get_by_text("Draw on the object and on the background.").wait_for()
    pad.tinted_as_object(pad.draw, "object", (0.1, 0.1), (0.9, 0.1))
    assert (pad.tinted_as_object(pad.draw, "background", (0.45, 0.5), (0.55, 0.5)) != DISC).mean() > 0.93

    reload(page)
    preview = page.locator("img[alt^='Strokes; Cut out']:visible")
    pad.picture.wait_for()
    before = preview.get_attribute("src")
    assert pad.tinted_as_object(pad.draw, "background", (0.1, 0.9), (0.9, 0.9))[~DISC].mean() < 0.8
    page.wait_for_function(
        "(old) => document.querySelector(`.widget-html img[alt^='Strokes']`).src !== old", arg=before
    )
    assert (pad.tinted_as_object(pad.press, "Undo") != DISC).mean() > 0.93

    done = tmp_path / "done"
    page.evaluate(
        "(code) => { jupyterapp.shell.currentWidget.sessionContext.session.kernel.requestExecute({code}) }",
        f"import os, time\nwhile not os.path.exists({str(done)!r}): time.sleep(0.05)",
    )
    rows = {24: "background", 50: "object", 36: "background", 56: "object"}
    for row, pen in rows.items():
        pad.draw(pen, (0.45, (row + 0.5) / 60), (0.55, (row + 0.5) / 60))
    done.touch()
    for _ in range(1200):  # until the pad shows the last stroke
        if np.array_equal(pad.shown()[56, 40], coloured(np.array(1))):
            break
        page.wait_for_timeout(100)
    opaque, strokes = pad.saved()
    assert strokes[list(rows), 40].tolist() == [0, 1, 0, 1]
    assert (opaque != DISC).mean() > 0.99
