"""Each exercise's check accepts right answers, however they are written, and refuses wrong ones."""

import tomllib
from pathlib import Path

import nbformat
import pytest

from sgga_core import lab
from sgga_suite import exercises, solutions, suite

ANSWERS = tomllib.loads(Path(__file__).with_name("exercise_answers.toml").read_text("utf-8"))
LESSONS = [notebook for notebook in suite.everything() if notebook.part == "course"]


def variables_after(cells):
    """Run the cells in this process, as with --quick."""
    variables = {}
    for cell in cells:
        if cell.cell_type == "code":
            exec(cell.source, variables)
        if solutions.tagged(cell, "parameters"):
            variables["quick"] = True
    return variables


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.name)
def test_the_checks_tell_right_answers_from_wrong(lesson, monkeypatch):
    shown = []
    monkeypatch.setattr(exercises, "display", lambda data, metadata, raw: shown.append((data, metadata)))
    monkeypatch.setattr(lab, "start", lambda **_: None)  # it would restyle the other tests' figures
    monkeypatch.setattr(lab, "slider", lambda *_, **__: None)
    cells = nbformat.read(lesson.path, as_version=4).cells
    variables = variables_after(cells)
    assert [metadata["sgga"]["verdict"] for _, metadata in shown] == ["open"] * 3

    misjudged = []
    for number, (place, solved) in enumerate(solutions.trials(cells).items(), start=1):
        blank, check = cells[place - 2 : place]
        answers = ANSWERS[str(LESSONS.index(lesson) + 1)][str(number)]
        assert len(answers["right"]) >= 2 and len(answers["wrong"]) >= 2
        attempts = {solved: "right"}
        for verdict in ("right", "wrong"):
            attempts |= {f"{answer}\n{check.source}": verdict for answer in answers[verdict]}
        for attempt, verdict in attempts.items():
            exec(f"{blank.source}\n{attempt}", variables.copy())
            data, metadata = shown.pop()
            # A wrong answer must be refused for being wrong, and not for a slip in writing it down here.
            if metadata["sgga"]["verdict"] != verdict or "raised" in data["text/plain"]:
                misjudged.append((number, attempt.removesuffix(check.source), data["text/plain"]))
    assert misjudged == []
