"""Saved results and the slider, outside any notebook."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

from sgga_core import lab
from sgga_core.lab import ledger, live, pictures, plots, sliders
from sgga_core.solving import METHODS


@pytest.fixture(autouse=True)
def own_settings(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sliders, "try_range_ends", False)
    with plt.rc_context():
        yield


def line(height=1.0, **_):
    figure = Figure(figsize=(1, 1))
    figure.add_subplot(ylim=(0, 2)).plot([0, height])
    return figure


def test_a_figure_is_saved_twice_and_repeatably(tmp_path):
    saved = []
    for folder in (tmp_path / "a", tmp_path / "b"):
        lab.start(out=folder).figure(line(), "fig_2.1")
        saved.append({path.name: path.read_bytes() for path in folder.glob("fig*")})
    assert saved[0] == saved[1] and set(saved[0]) == {"fig_2.1.png", "fig_2.1.pdf"}
    assert Image.open(tmp_path / "a/fig_2.1.png").format == "PNG"


def test_a_table_keeps_its_digits_in_csv_and_its_text_in_latex(tmp_path):
    frame = pd.DataFrame({"method": ["α_1 & 5%"], "energy": [3048539.25]})
    lab.start(out=tmp_path).table(frame.set_index("method"), "t")
    assert pd.read_csv(tmp_path / "t.csv").equals(frame)
    assert r"$\alpha$\_1 \& 5\% & 3,048,539" in (tmp_path / "t.tex").read_text()


def test_an_interrupted_write_leaves_the_old_file(tmp_path, monkeypatch):
    def half_written(path, content):
        path.write_text("ne")
        raise KeyboardInterrupt

    out = lab.start(out=tmp_path)
    path = out.write("result.txt", "old")
    monkeypatch.setattr(Path, "write_bytes", half_written)
    with pytest.raises(KeyboardInterrupt):
        out.write("result.txt", "new")
    assert set(tmp_path.iterdir()) == {path, tmp_path / ledger.NAME} and path.read_text() == "old"


def test_a_run_by_hand_writes_to_a_scratch_folder(tmp_path):
    assert lab.start().folder == tmp_path / "sgga-output"
    assert lab.start(quick=True).folder == tmp_path / "sgga-output/quick"


def test_quick_as_text_is_refused():
    with pytest.raises(ValueError, match="True or False"):
        lab.start(quick="false")


def test_every_method_has_a_name_and_a_look_of_its_own():
    assert set(METHODS) <= set(lab.METHOD_NAMES)
    assert len({lab.METHOD_COLOURS[method] for method in METHODS}) == len(METHODS)


@pytest.mark.parametrize(
    ("quick", "expected"),
    [(False, [(0.5, "a")]), (True, [(0.5, "a"), (0, "a"), (1, "a"), (0.5, "c")])],
)
def test_a_headless_slider_calls_its_function(quick, expected):
    calls = []
    lab.start(quick=quick)
    lab.slider(lambda x, k: calls.append((x, k)) or line(x), x=lab.Range(0, 1, 0.1, 0.5), k=["a", "b", "c"])
    assert calls == expected


def test_a_live_slider_redraws_shows_errors_and_waits_for_the_release_when_slow(monkeypatch):
    shown = []
    monkeypatch.setattr(live, "display", lambda thing, **_: shown.append(thing))
    sliders._live(lambda n: line(1 / n), {"n": lab.Range(0, 3, value=1)})
    control, status, picture = shown[0].children
    control.value = 2
    assert shown[1]["image/png"] != shown[2]["image/png"] and control.continuous_update
    assert shown[2]["image/png"] in picture.value
    monkeypatch.setattr(sliders, "QUICK_REDRAW", 0)
    control.value = 3
    assert not control.continuous_update
    with pytest.raises(ZeroDivisionError):
        control.value = 0
    assert "ZeroDivisionError" in status.value


def test_alternative_text_comes_from_the_figure_and_stays_text():
    figure = line()
    figure.axes[0].set(title='"><b>', xlabel="time", ylabel="energy")
    assert pictures.describe(figure) == '"><b>, energy against time'
    assert "<b>" not in pictures.bundle(pictures.png(figure), '"><b>', as_html=True)["text/html"]
    figure.set_label("A rising line")
    assert pictures.describe(figure) == "A rising line"


def test_an_unsaved_figure_is_described_too(monkeypatch):
    shown = []
    monkeypatch.setattr(pictures, "display", lambda formats, **_: shown.append(formats["text/plain"]))
    plots.show(plots.pictures({"Left": np.eye(2), "Right": np.eye(2)}))
    assert shown == ["Left; Right"]


def test_slider_mistakes_are_named():
    with pytest.raises(ValueError, match="low <= value <= high"):
        lab.Range(0, 1, value=2)
    with pytest.raises(TypeError, match="must return a Figure"):
        lab.slider(lambda n: None, n=[1])
