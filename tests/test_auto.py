"""The default solver: its answers on many kinds of model, its options, and its parts."""

import itertools

import naive
import numpy as np
import pytest
import random_kinds
from scipy import ndimage, optimize, spatial
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import sgga_core as sg
from sgga_core.auto import stages
from sgga_core.cuts.crossover import crossover
from sgga_core.messages.trws_messages import Messages
from sgga_core.model import blocks
from sgga_core.runtime import threads
from sgga_core.runtime.clock import Clock

pytestmark = pytest.mark.kernels


def parts(mrf, joined):
    """The node sets that the chosen edges connect."""
    p, q = mrf.edges[joined].T
    count, part = connected_components(
        coo_array((np.ones(len(p)), (p, q)), (mrf.n_nodes,) * 2), directed=False
    )
    return [np.flatnonzero(part == i) for i in range(count)]


def wedges(seed, size=48, count=5):
    """Potts inpainting of a disc inside a ring of colours, on which line moves stall."""
    y, x = np.indices((size, size)) - (size - 1) / 2
    borders = np.sort(np.random.default_rng(seed).uniform(-np.pi, np.pi, count))
    unary = 1 - np.eye(count)[np.searchsorted(borders, np.arctan2(y, x)) % count]
    unary[np.hypot(y, x) < 0.35 * size] = 0
    return sg.MRF.grid(unary, sg.potts(count), (1, 1, 0.7, 0.7), connectivity=8)


def test_the_default_finds_the_optimum_of_small_models():
    models = [naive.random_model(seed, max_nodes=10, infinite=0.15 * (seed % 2)) for seed in range(200)]
    results = [sg.solve(mrf) for mrf in models]
    assert {result.method for result in results} == {"auto"}
    assert [result.energy for result in results] == pytest.approx([naive.optimum(mrf) for mrf in models])
    assert {result.stopped for result in results} == {"optimal"}


@pytest.mark.parametrize("seed", range(16))
def test_it_never_ends_clearly_above_another_method(seed):
    mrf, start = random_kinds.model_and_start(seed, n=250)
    rivals = [sg.solve(mrf, name, init=start) for name in ("expansion", "swap", "trws", "sgga", "annealing")]
    lowest, result = min(rival.energy for rival in rivals), sg.solve(mrf, init=start)
    assert result.energy <= lowest + 0.002 * mrf.analysis.size(mrf.flat_labels(result.labels), sampled=False)
    assert result.trace.lower_bound[-1] <= lowest + 1e-9 * abs(lowest)


def stroked(table, seed=0, side=64):
    """One stroke for each label on random contrast, and no other data."""
    rng, strokes = np.random.default_rng(seed), np.full((side, side), -1)
    for label, (top, left) in enumerate(rng.integers(side - 10, size=(len(table), 2))):
        strokes[top, left : left + 10] = label
    weights = [0.02 + w for w in sg.contrast_weights(ndimage.gaussian_filter(rng.random((side, side)), 2))]
    weights[0][0, 0] = -0.01
    return sg.MRF.grid(np.zeros((side, side, len(table))), table, weights).fixed(strokes)


@pytest.mark.parametrize(
    "table", [sg.potts(4), sg.potts(4) + 0.5 * np.eye(4)[::-1], sg.truncated_linear(6) ** 0.5]
)
def test_an_odd_table_or_weight_does_not_keep_cuts_from_strokes(table):
    mrf = stroked(table)
    assert (
        sg.solve(mrf).energy <= 1.002 * sg.solve(mrf, "expansion").energy < 0.9 * sg.solve(mrf, "icm").energy
    )


def test_under_a_time_limit_cuts_get_their_turn_early():
    """Only cuts carry these strokes across the picture. Their turn is long, and must not be put off."""
    strokes = np.full((200, 200), -1)
    for label in range(4):
        strokes[50 * label + 20 : 50 * label + 24, 40 * label : 40 * label + 60] = label
    weights = [0.1 + np.random.default_rng(0).random(shape) for shape in ((200, 199), (199, 200))]
    mrf = sg.MRF.grid(np.zeros((200, 200, 4)), sg.potts(4), weights).fixed(strokes)
    result = sg.solve(mrf, time_limit=1000, iterations=12)
    assert "expansion" in result.path
    assert result.energy <= 1.002 * sg.solve(mrf, "expansion").energy


def test_the_last_answer_as_a_start_costs_no_quality():
    mrf, stroke = stroked(sg.potts(3), side=96), np.full((96, 96), -1)
    before = sg.solve(mrf).labels
    stroke[90, 40:80] = (before[90, 60] + 1) % 3
    changed = mrf.fixed(stroke)
    assert sg.solve(changed, init=before).energy <= 1.002 * sg.solve(changed, "expansion").energy


@pytest.mark.parametrize(("seed", "n"), [(313, 2500), (723, 900)])
def test_it_also_tries_one_label_everywhere_as_a_start(seed, n):
    """With little data and a few edges that repel, the label that most nodes end with is hard to change."""
    mrf, _ = random_kinds.model_and_start(seed, n)
    assert sg.solve(mrf).energy <= sg.solve(mrf, "swap").energy


def test_it_finds_the_best_assignment():
    costs, edges = np.random.default_rng(0).random((16, 16)), list(itertools.combinations(range(16), 2))
    result = sg.solve(sg.MRF(costs, edges, np.where(np.eye(16), np.inf, 0)))
    assert result.energy <= 1.02 * costs[optimize.linear_sum_assignment(costs)].sum()


@pytest.mark.parametrize("seed", [1, 4])
def test_it_matches_points_to_their_copies_among_clutter(seed):
    """Only the planted answer and its near neighbours are low, so no local search leads there."""
    rng = np.random.default_rng(seed)
    points = rng.random((60, 2))
    found = np.concatenate([points + rng.normal(0, 0.01, (60, 2)), rng.random((30, 2))])
    edges = spatial.KDTree(points).query_pairs(0.25, output_type="ndarray")
    lengths = np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1)
    errors = abs(spatial.distance.cdist(found, found) - lengths[:, None, None])
    mrf = sg.MRF(rng.random((60, 90)), edges, np.minimum(errors / 0.05, 2) + 5 * np.eye(90))
    assert sg.solve(mrf).energy <= mrf.energy(np.arange(60))


def test_after_a_long_wait_for_the_compiler_a_small_gap_starts_no_new_stage(monkeypatch):
    mrf = sg.MRF.grid(np.random.default_rng(0).random((100, 100, 5)), sg.potts(5, 0.2))
    limits = {"time_limit": 1000, "iterations": 25}
    monkeypatch.setattr(stages, "_PUT_OFF", {})
    with monkeypatch.context() as cold:
        cold.setattr(Clock, "seconds_paused", lambda _: 2000)
        assert "expansion" not in sg.solve(mrf, **limits).path
    assert "expansion" not in sg.solve(mrf, **limits).path  # which would have to wait in its turn
    assert "expansion" in sg.solve(mrf, time_limit=1001, iterations=25).path
    with monkeypatch.context() as cold:
        cold.setattr(Clock, "seconds_paused", lambda _: 2000)
        assert "annealing" in sg.solve(spin_glass(), **limits).path  # its gap is wide


def test_it_satisfies_a_wide_factor_graph():
    rng = np.random.default_rng(0)
    planted, factors = rng.integers(2, size=150), []
    for _ in range(600):
        scope, clause = rng.choice(150, 3, replace=False), np.zeros((2, 2, 2))
        clause[tuple(planted[scope] ^ np.unravel_index(rng.integers(1, 8), (2, 2, 2)))] = 1
        factors.append((scope, clause))
    result = sg.solve(sg.FactorGraph([2] * 150, factors))
    assert (result.energy, result.stopped) == (0, "optimal")


def test_a_model_with_no_finite_labeling_is_reported():
    mrf = sg.MRF(np.ones((4, 3)), list(itertools.combinations(range(4), 2)), np.where(np.eye(3), np.inf, 0))
    with pytest.warns(RuntimeWarning, match="proved that there is no labeling"):
        result = sg.solve(mrf)
    assert (result.stopped, result.lower_bound) == ("infeasible", np.inf)


@pytest.mark.parametrize("seed", range(20))
def test_it_proves_the_optimum_of_a_tree_at_once(seed):
    mrf = naive.random_model(seed, max_nodes=9, tree=True, infinite=0.2 * (seed % 2))
    result = sg.solve(mrf)
    assert (result.energy, result.iterations, result.stopped) == (
        pytest.approx(naive.optimum(mrf)),
        1,
        "optimal",
    )


@pytest.mark.parametrize("method", ["auto", "guided"])
def test_it_closes_the_gap_on_the_ring(method):
    result = sg.solve(sg.datasets.load("ring").mrf, method, tolerance=0)
    assert (result.energy, result.stopped) == (pytest.approx(484.590667), "optimal")


@pytest.mark.parametrize("seed", range(4))
def test_it_ends_no_worse_than_expansion_on_inpainting(seed):
    mrf = wedges(seed)
    assert sg.solve(mrf).energy <= sg.solve(mrf, "expansion").energy + 1e-9


def noise_under_a_strong_prior():
    return sg.MRF.grid(np.random.default_rng(0).random((120, 120, 6)), sg.potts(6, 0.4))


def spin_glass():
    rng = np.random.default_rng(0)
    return sg.MRF(np.zeros((300, 2)), [rng.choice(300, 2, replace=False) for _ in range(3000)], -sg.potts(2))


@pytest.mark.parametrize(
    ("part", "build", "iterations"),
    [
        ("guidance", noise_under_a_strong_prior, 2),
        ("merging", noise_under_a_strong_prior, 4),
        ("cuts", lambda: stroked(sg.potts(2), side=160), 1),
        ("restarts", spin_glass, 14),
    ],
)
def test_leaving_a_part_out_ends_higher_where_it_matters(part, build, iterations):
    mrf = build()
    assert (
        sg.solve(mrf, iterations=iterations).energy
        < sg.solve(mrf, iterations=iterations, without=[part]).energy
    )


def test_a_message_goes_into_the_end_that_held_names(monkeypatch):
    monkeypatch.setattr(blocks, "LEAST_WORK", 1)
    unary = np.zeros((60, 2, 2))
    unary[:, :, 0] = 100
    mrf = sg.MRF.grid(unary, [[0, 1], [3, 0]])
    messages = Messages(mrf)
    assert messages.seams
    messages.backward_pass()
    held = messages.held(forward=False)
    # The sender is sure of label 1, so label 0 costs 3 at the upper end and 1 at the lower.
    assert np.array_equal(held.values[held.start] / held.scale, np.where(held.into_upper, 3, 1))


@pytest.mark.parametrize("seed", range(30))
def test_merging_takes_the_best_choice_of_parts(seed, monkeypatch):
    mrf, rng = naive.random_model(seed, max_nodes=9), np.random.default_rng(seed)
    labels, rival = (rng.integers(mrf.n_labels, dtype=np.int32) for _ in range(2))
    groups = parts(mrf, (labels != rival)[mrf.edges].all(axis=1))
    mixtures = (
        np.where(np.isin(range(mrf.n_nodes), [node for group in chosen for node in group]), rival, labels)
        for count in range(len(groups) + 1)
        for chosen in itertools.combinations(groups, count)
    )
    expected = min(map(mrf.energy, mixtures))
    monkeypatch.setattr(threads, "PIECE", 200)  # so that some parts reach across two pieces
    crossover(mrf, labels, rival)
    assert mrf.energy(labels) == pytest.approx(expected)
