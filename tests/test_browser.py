"""A lesson in a real JupyterLab, on loopback."""

import json
import os
import subprocess
import sys
import time

import pytest
from browsing import browser_page, needs_chromium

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


pytestmark = needs_chromium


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
