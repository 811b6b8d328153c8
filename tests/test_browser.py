"""A lesson, the index and the sketchpad in a real JupyterLab, on loopback."""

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
from test_own_notebooks import DISC, PHOTO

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

    picture = page.locator("img[alt*='Likelier label']")
    before, track = picture.get_attribute("alt"), page.locator(".noUi-base").bounding_box()
    page.locator(".noUi-handle").hover()
    page.mouse.down()
    page.mouse.move(track["x"] - 5, track["y"], steps=5)
    unsmoothed = page.locator("img[alt*='Likelier label: 20.']")
    unsmoothed.wait_for()  # while the button is still down
    page.mouse.up()
    assert picture.get_attribute("alt") != before

    execute(page, "docmanager:save")
    page.evaluate("async () => { await jupyterapp.serviceManager.sessions.shutdownAll() }")
    lab(LESSON)
    unsmoothed.wait_for()
    page.get_by_text("model not found").wait_for(state="attached")
    assert "model not found" not in notebook.inner_text()


@pytest.mark.parametrize(("link", "heading"), [("replication report", "Verdicts"), ("the API", "Models")])
def test_the_index_opens_the_report_and_the_manual(lab, link, heading):
    page = lab("00_index.ipynb")
    page.get_by_role("link", name=link, exact=True).click()
    assert heading in page.locator(".jp-MarkdownViewer:visible h2", has_text=heading).first.inner_text()


def test_strokes_drawn_on_an_upload_change_the_cut_and_are_saved(lab):
    page = lab("beyond/own_regions.ipynb")
    Image.fromarray(PHOTO).save(upload := io.BytesIO(), "PNG")
    page.evaluate(
        """async (content) => {
            const file = {type: 'file', format: 'base64', content};
            await jupyterapp.serviceManager.contents.save('disc.png', file);
            const notebook = jupyterapp.shell.currentWidget.content;
            const cell = notebook.model.cells.get(1).sharedModel;
            cell.setSource(cell.getSource().replace('photo = None', 'photo = "disc.png"'));
            notebook.activeCellIndex = 6;
        }""",
        base64.b64encode(upload.getvalue()).decode(),
    )
    execute(page, "notebook:run-all-above")
    page.get_by_text("Draw on the object and on the background.").wait_for()
    picture = page.locator(".sgga-sketchpad img")

    def tinted_as_object(action):
        """Which pixels of the photograph the pad tints with the object's pen, once it has answered."""
        before = picture.get_attribute("src")
        action()
        page.wait_for_function("([image, old]) => image.src !== old", arg=[picture.element_handle(), before])
        shown = Image.open(io.BytesIO(base64.b64decode(picture.get_attribute("src").split(",")[1])))
        return np.asarray(shown.resize(DISC.shape[::-1]))[..., 0] - 0.65 * PHOTO[..., 0] > 40

    def draw(pen, start, end):
        page.get_by_role("button", name=pen, exact=True).click()
        box = picture.bounding_box()
        for (x, y), press in ((start, page.mouse.down), (end, page.mouse.up)):
            page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=4)
            press()

    tinted_as_object(lambda: draw("background", (0.1, 0.1), (0.9, 0.1)))
    assert (tinted_as_object(lambda: draw("object", (0.45, 0.5), (0.55, 0.5))) == DISC).mean() > 0.93
    assert tinted_as_object(lambda: draw("object", (0.1, 0.9), (0.9, 0.9)))[~DISC].mean() > 0.2
    assert (tinted_as_object(page.get_by_role("button", name="Undo", exact=True).click) == DISC).mean() > 0.93

    page.evaluate("() => { jupyterapp.shell.currentWidget.content.activeCellIndex = 6 }")
    execute(page, "notebook:run-cell")
    page.get_by_text("disc.png.strokes.png").wait_for()
    saved = page.evaluate(
        "() => jupyterapp.serviceManager.contents.get('beyond/sgga-output/disc.png.cutout.npy')"
    )
    assert (np.load(io.BytesIO(base64.b64decode(saved["content"]))) == DISC).mean() > 0.99
