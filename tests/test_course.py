"""The shape that every lesson keeps, and the exercises' check. Their claims are checked by running them."""

import ast
import symtable

import nbformat
import numpy as np
import pytest

from sgga_suite import exercises, solutions, suite
from sgga_suite.exercises import check, fingerprint

LESSONS = [notebook for notebook in suite.everything() if notebook.part == "course"]
each_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.name)


def cells_of(lesson):
    return nbformat.read(lesson.path, as_version=4).cells


@each_lesson
def test_a_lesson_has_a_slider_and_three_whole_exercises(lesson):
    cells = cells_of(lesson)
    assert cells[0].source.startswith(f"# {LESSONS.index(lesson) + 1}. ")
    assert sum("lab.slider(" in cell.source for cell in cells) == 1
    places = list(solutions.trials(cells))
    assert len(places) == 3
    for number, place in enumerate(places, start=1):
        question, work, verdict, solution = cells[place - 3 : place + 1]
        assert question.source.startswith(f"**{number}. ") and "..." in work.source
        assert work.source == work.metadata.blank
        assert solutions.tagged(verdict, "check") and "check(" in verdict.source
        assert solution.cell_type == "markdown" and solution.source.startswith("<details>\n<summary>")


@each_lesson
def test_functions_take_what_they_use_and_assertions_say_what_they_expect(lesson):
    """A student's own variables then cannot change what a function does."""
    code = "\n".join(
        c.source for c in cells_of(lesson) if c.cell_type == "code" and not c.metadata.get("tags")
    )
    module = symtable.symtable(code, lesson.name, "exec")
    variables = {s.get_name() for s in module.get_symbols() if s.is_assigned() and not s.is_namespace()}
    constants = {name for name in variables if name.isupper() and len(name) > 1}

    def borrowed(scope):
        own = {symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global()}
        return own.union(*map(borrowed, scope.get_children()))

    for function in module.get_children():
        if function.get_name() in module.get_identifiers():
            assert not borrowed(function) & variables - constants, function.get_name()
    assert all(node.msg for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Assert))


@pytest.mark.parametrize(
    ("answer", "key", "verdict"),
    [
        (np.float32(0.7311), fingerprint(0.73), "right"),
        (0.74, fingerprint(0.73), "wrong"),
        (np.array([-1e-9, 1]), fingerprint([False, True]), "right"),
        ({1, 0.5}, fingerprint({0.5, 1.0}), "right"),
        ({1, 0.5, 0.4999999}, fingerprint({0.5, 1.0}), "right"),
        (np.array([0.73]), fingerprint(0.73), "right"),
        (" Rising", fingerprint("rising"), "right"),
        (None, fingerprint(0.73), "wrong"),
        (..., fingerprint(0.73), "open"),
        ([1, ...], fingerprint([1, 2]), "open"),
        (lambda x: ..., lambda f: f(2) + 1 == 5, "open"),
        (lambda x: 2 * x, lambda f: f(2) + 1 == 5, "right"),
        (lambda x: x[0], lambda f: f(2) + 1 == 5, "wrong"),
        (lambda x: 1 / (x - 2), lambda f: f(2) + 1 == 5, "wrong"),
    ],
)
def test_a_check_gives_a_verdict_and_never_the_answer(monkeypatch, answer, key, verdict):
    shown = []
    monkeypatch.setattr(exercises, "display", lambda data, metadata, raw: shown.append((data, metadata)))
    check(answer, key, "A hint.")
    [(data, metadata)] = shown
    assert metadata["sgga"]["verdict"] == verdict
    assert ("A hint." in data["text/plain"]) == (verdict == "wrong") and "0.73" not in data["text/plain"]
