"""Every public call's help names its parameters, and has an example that runs."""

import doctest
import inspect
import re
from operator import attrgetter

import matplotlib
import pytest

import sgga_core as sg
from sgga_core import lab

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
    calls |= {f"lab.{name}": getattr(lab, name) for name in ("compare", "Method", "start", "slider")}
    for module in (sg, sg.problems, sg.photographs, sg.datasets):
        calls |= {f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__}
    return {name: call for name, call in calls.items() if callable(call)}


CALLS = public_calls()


@pytest.mark.parametrize("name", CALLS)
def test_the_example_runs(name):
    example = doctest.DocTestParser().get_doctest(CALLS[name].__doc__ or "", {}, name, None, None)
    with matplotlib.rc_context():  # `lab.start` sets the style
        failed, tried = doctest.DocTestRunner(verbose=False).run(example)
    assert tried, f"{name} has no example"
    assert not failed


@pytest.mark.parametrize("name", [name for name, call in CALLS.items() if inspect.isroutine(call)])
def test_the_help_describes_the_parameters_and_the_answer(name):
    signature = inspect.signature(CALLS[name])
    description = CALLS[name].__doc__.partition("Examples")[0]
    listed = re.findall(r"\w+", description.partition("Parameters")[2])
    assert set(signature.parameters) - {"self"} <= set(listed)
    assert "Returns" in description or signature.return_annotation in (None, "None")
