"""Every public call's help names its parameters, and has an example that runs."""

import doctest
import inspect
import pydoc
import re
from operator import attrgetter

import matplotlib
import matplotlib.pyplot as plt
import pytest

import sgga_core as sg
from sgga_core import lab
from sgga_core.lab.comparison import Comparison

MODEL_METHODS = [
    "MRF.grid",
    "MRF.from_probabilities",
    "MRF.from_adjacency",
    "MRF.energy",
    "MRF.cheapest_labels",
    "MRF.fixed",
    "MRF.reshaped",
    "MRF.edge_table",
    "FactorGraph.factor",
]


def public_calls():
    calls = {name: attrgetter(name)(sg) for name in MODEL_METHODS}
    for owner in (sg.Result, sg.datasets.Dataset, lab.Output, Comparison):
        for name, method in inspect.getmembers(owner, inspect.isfunction):
            if not name.startswith("_") and name != "summary":
                calls[f"{owner.__name__}.{name}"] = method
    for module in (sg, sg.problems, sg.photographs, sg.datasets, lab):
        calls |= {f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__}
    return {name: call for name, call in calls.items() if callable(call)}


CALLS = public_calls()


@pytest.mark.parametrize("name", CALLS)
def test_the_example_runs(name):
    example = doctest.DocTestParser().get_doctest(CALLS[name].__doc__ or "", {}, name, None, None)
    with matplotlib.rc_context():  # `lab.start` sets the style
        failed, tried = doctest.DocTestRunner(verbose=False).run(example)
    plt.close("all")
    assert tried, f"{name} has no example"
    assert not failed


@pytest.mark.parametrize("name", [name for name, call in CALLS.items() if inspect.isroutine(call)])
def test_the_help_describes_the_parameters_and_the_answer(name):
    signature = inspect.signature(CALLS[name])
    description = CALLS[name].__doc__.partition("Examples")[0]
    listed = re.findall(r"\w+", description.partition("Parameters")[2])
    assert set(signature.parameters) - {"self"} <= set(listed)
    assert "Returns" in description or CALLS[name].__annotations__["return"] in (None, "None")


@pytest.mark.parametrize("name", CALLS)
def test_the_help_shows_no_type_annotations(name):
    shown = pydoc.plain(pydoc.render_doc(CALLS[name]))
    signatures = re.findall(r"(?m)^(?: \|  )?\w+\(.*", shown)
    assert signatures or name.endswith("Error")
    assert [line for line in signatures if "->" in line or "typing" in line] == []


def test_the_help_of_the_lab_lists_its_calls():
    assert "compare(" in pydoc.plain(pydoc.render_doc(lab))
