"""Plans, optima and regions against enumeration."""

import itertools

import naive
import numpy as np
import pytest

import sgga_core as sg
from sgga_core import limits
from sgga_core.exact import eliminator
from sgga_core.exact.elimination import minimise, minimise_region
from sgga_core.exact.orders import cardinality_order
from sgga_core.exact.planning import plan_elimination
from sgga_core.runtime.context import Context, Stop

pytestmark = pytest.mark.kernels
AMPLE = 2**30


def small_models(count, infinite):
    for seed in range(count):
        yield naive.random_model(seed, infinite=infinite)
        yield naive.random_factor_graph(seed, infinite=infinite)


@pytest.mark.parametrize("infinite", [0, 0.3])
def test_the_optimum_is_that_of_enumeration(infinite):
    for model in small_models(100, infinite):
        for given in (model, naive.soften(model)):
            labels, energy = minimise(plan_elimination(given, AMPLE))
            assert energy == pytest.approx(naive.optimum(given))
            assert naive.energy(given, labels) == pytest.approx(energy)


def test_a_model_without_a_finite_labeling_has_an_infinite_optimum():
    models = [naive.random_factor_graph(seed, infinite=0.3, feasible=False) for seed in range(100)]
    optima = [naive.optimum(model) for model in models]
    assert 10 < np.isinf(optima).sum() < 90
    assert [minimise(plan_elimination(model, AMPLE))[1] for model in models] == pytest.approx(optima)


def test_tables_of_many_blocks_in_many_slices(monkeypatch):
    monkeypatch.setattr(eliminator, "SLICE", 5000)
    for seed in range(10):
        model = naive.wide_factor_graph(seed)
        labels, energy = minimise(plan_elimination(model, AMPLE))
        assert energy == pytest.approx(naive.optimum(model))
        assert model.energy(labels) == pytest.approx(energy)


@pytest.mark.parametrize("infinite", [0, 0.3])
def test_a_region_gets_its_best_labels_given_the_rest(infinite):
    rng = np.random.default_rng(0)
    for model in small_models(100, infinite):
        finite = naive.soften(model)
        before = rng.integers(model.n_labels).astype(np.int32)
        inside = rng.random(model.n_nodes) < 0.6
        labels = before.copy()
        gain = minimise_region(finite, rng.permutation(np.flatnonzero(inside)), labels, AMPLE)
        assert gain >= 0 and gain == pytest.approx(finite.energy(before) - finite.energy(labels))
        assert (labels == before)[~inside].all()
        choices = tuple(slice(None) if free else label for free, label in zip(inside, before, strict=True))
        best = naive.all_energies(model)[choices].min()
        assert best == np.inf or model.energy(labels) == pytest.approx(best)


def test_a_region_beyond_its_budget_is_left_alone():
    labels = np.zeros(900, np.int32)
    assert minimise_region(naive.spin_glass(30, 30), np.arange(800), labels, 2**20) is None
    assert not labels.any()


@pytest.mark.parametrize("shape", ["chain", "star", "tree"])
def test_a_forest_is_always_affordable(shape):
    rng = np.random.default_rng(0)
    children = np.arange(1, 20_000)
    parents = {"chain": children - 1, "star": 0 * children, "tree": rng.integers(children)}[shape]
    edges = rng.permutation(20_000)[np.c_[parents, children]]
    mrf = sg.MRF(rng.random((20_000, 3)), edges, rng.random((3, 3)))
    labels, energy = minimise(plan_elimination(mrf, budget=0))
    assert energy == pytest.approx(mrf.energy(labels))
    assert energy == pytest.approx(sg.solve(mrf, "bp").energy)


def test_a_plan_keeps_to_its_budgets(monkeypatch):
    mrf = naive.spin_glass(14, 14)
    work = plan_elimination(mrf, AMPLE).work
    assert work < 2**24  # a sweep has tables of 2^15 entries, and min-fill's are far larger
    assert plan_elimination(mrf, work / 2) is None
    assert plan_elimination(naive.spin_glass(100, 100), AMPLE) is None
    monkeypatch.setattr(limits, "ELIMINATION_BYTES", 100)
    assert plan_elimination(mrf, AMPLE) is None


@pytest.mark.parametrize("seed", range(10))
def test_a_cardinality_search_always_takes_a_node_with_the_most_links(seed):
    rng = np.random.default_rng(seed)
    scopes = [rng.choice(20, rng.integers(2, 5), replace=False) for _ in range(rng.integers(1, 30))]
    graph = sg.FactorGraph([2] * 20, [(scope, rng.random([2] * len(scope))) for scope in scopes])
    links = np.zeros((20, 20), int)
    for scope in scopes:
        links[np.ix_(scope, scope)] += 1
    found = cardinality_order(graph.factor_terms, graph.incidence)[::-1]
    assert sorted(found) == list(range(20))
    for count, node in enumerate(found):
        to_those_before = links[:, found[:count]].sum(axis=1)
        assert to_those_before[node] == to_those_before[found[count:]].max()


def test_min_fill_finds_the_narrow_order_of_a_graph_that_a_sweep_finds_wide():
    rng = np.random.default_rng(0)
    triangles = [(0, 1, 2)]
    for node in range(3, 300):  # each new node joins an edge, so three nodes to a table are enough
        triangles.append((node, *rng.permutation(triangles[rng.integers(len(triangles))])[:2]))
    edges = [pair for triangle in triangles for pair in itertools.combinations(triangle, 2)]
    assert plan_elimination(sg.MRF(rng.random((300, 4)), edges, sg.potts(4)), AMPLE).work < 2**20


def test_evidence_and_what_follows_from_it_thin_the_graph():
    mrf = sg.MRF.grid(np.zeros((40, 40, 3)), sg.potts(3, np.inf))
    evidence = np.full((40, 40), -1)
    assert plan_elimination(mrf, AMPLE) is None
    evidence[5, 5] = 2
    for model in (mrf.fixed(evidence), naive.soften(mrf.fixed(evidence))):
        assert (minimise(plan_elimination(model, AMPLE))[0] == 2).all()


def test_elimination_heeds_a_deadline(monkeypatch):
    plan = plan_elimination(naive.spin_glass(10, 10), AMPLE)
    monkeypatch.setattr(eliminator, "SLICE", 5000)
    context = Context(time_limit=0)
    context.solving = True
    with context.entered(), pytest.raises(Stop):
        minimise(plan)
