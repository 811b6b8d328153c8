"""A slider in a real JupyterLab, on loopback."""

import json
import os
import subprocess
import sys
import time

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
        for path in runtime.glob("jpserver-*-open.html"):  # written after the .json
            announced = json.loads(path.with_name(path.name.replace("-open.html", ".json")).read_text())
            return f"http://127.0.0.1:{announced['port']}", announced["token"]
        time.sleep(0.1)
    raise TimeoutError("JupyterLab did not start")


@needs_chromium
def test_dragging_a_slider_changes_the_picture(tmp_path):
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
                page.goto(f"{address}/lab/tree/{LESSON}?token={token}")
                page.wait_for_function(IDLE)
                page.evaluate("async () => { await jupyterapp.commands.execute('notebook:run-all-cells') }")
                assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count() == 0
                picture = page.locator("img.widget-image").first
                before = picture.screenshot()
                source = picture.get_attribute("src")
                track = page.locator(".noUi-base").first
                page.locator(".noUi-handle").first.drag_to(
                    track, target_position={"x": 0.9 * track.bounding_box()["width"], "y": 1}, force=True
                )
                page.wait_for_function(
                    "([image, old]) => image.src !== old && image.complete",
                    arg=[picture.element_handle(), source],
                )
                assert picture.screenshot() != before
        finally:
            server.terminate()
