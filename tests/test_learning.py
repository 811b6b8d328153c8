"""`combine` and `learn`, against enumeration."""

import itertools

import naive
import numpy as np
import pytest
from scipy import optimize, special

import sgga_core as sg
from sgga_core.learning import fitting, likelihood
from sgga_core.learning.problem import Problem, checked_examples
from sgga_core.learning.sums import sum_of


def random_term(rng, counts, order=2, infinite=0.0):
    """With edges of its own. The labeling of all zeros is never forbidden."""

    def costs(scope):
        values = rng.normal(size=counts[scope])
        values.flat[1:] = np.where(rng.random(values.size - 1) < infinite, np.inf, values.flat[1:])
        return values

    scopes = [rng.permutation(len(counts))[:order] for _ in range(rng.integers(1, 6))]
    unary = [costs([node]) for node in range(len(counts))]
    if order > 2:
        factors = [(scope, costs(scope)) for scope in scopes]
        return sg.FactorGraph(counts, factors + [([p], own) for p, own in enumerate(unary)], rng.normal())
    weights = rng.uniform(0.5, 2, len(scopes)) * (rng.random(len(scopes)) < 0.8)
    return sg.MRF(unary, scopes, [costs(scope) for scope in scopes], weights, constant=rng.normal())


def random_terms(seed, infinite=0.0):
    """By turns: pairwise with one label count, pairwise with several, and with factors of three nodes."""
    rng = np.random.default_rng(seed)
    counts = np.full(5, 3) if seed % 3 == 0 else rng.integers(2, 4, 5)
    last_order = 3 if seed % 3 == 2 else 2
    first = random_term(rng, counts, infinite=infinite)
    return [first, random_term(rng, counts), random_term(rng, counts, last_order)]


def grid_terms(rng, shape, n_labels=2):
    """Evidence, Potts with weights that vary, and plain Potts."""
    evidence = rng.normal(size=(*shape, n_labels))
    nothing = np.zeros_like(evidence)
    contrast = sg.contrast_weights(rng.normal(size=shape))
    return [
        sg.MRF.grid(evidence, np.zeros((n_labels, n_labels))),
        sg.MRF.grid(nothing, sg.potts(n_labels), contrast),
        sg.MRF.grid(nothing, sg.potts(n_labels, 2)),
    ]


def all_features(terms):
    """[labeling, term], in the order of `all_labelings`."""
    return np.column_stack([naive.all_energies(term).ravel() for term in terms])


def all_labelings(terms):
    return np.array(list(itertools.product(*map(range, terms[0].n_labels))))


def drawn(terms, weights, seed):
    return sg.sample(sg.combine(terms, weights), 1, seed=seed)[0]


@pytest.mark.parametrize("seed", range(30))
def test_every_labeling_costs_the_weighted_sum(seed):
    terms = random_terms(seed, infinite=0.2)
    for weights in ([0.7, -1.3, 2], [0, 1, -1], [2, 0, 0], [0, 0, 0]):
        expected = sum(w * naive.all_energies(term) for w, term in zip(weights, terms, strict=True) if w)
        total = sg.combine(terms, weights)
        assert np.allclose(naive.all_energies(total), expected)
        assert np.isclose(sg.solve(total).energy, np.min(expected))


def test_potts_terms_add_up_to_a_potts_grid():
    rng = np.random.default_rng(0)
    terms = grid_terms(rng, (6, 7), n_labels=3)
    terms.append(sg.MRF.grid(np.zeros((6, 7, 3)), sg.potts(3, 0.3), connectivity=8))
    terms.insert(0, sg.MRF(rng.normal(size=(42, 3)), [], sg.potts(3)))
    total = sg.combine(terms, [1, 2, 3, 4, 5])
    labels = rng.integers(3, size=42)
    assert np.isclose(total.energy(labels), np.arange(1, 6) @ [term.energy(labels) for term in terms])
    assert total.shape == (6, 7) and len(total.tables) == 1 and len(total.lattice.offsets) == 4


@pytest.mark.parametrize("seed", range(6))
def test_the_likelihood_matches_enumeration_and_its_gradient_matches_finite_differences(seed):
    terms = random_terms(seed, infinite=0.15)
    truths = [drawn(terms, [1, 1, 1], seed=k) for k in range(3)]
    truths[0][::2] = -1
    scales = np.array([1, 2, 0.5])
    examples = checked_examples([(terms, truth) for truth in truths])
    objective = likelihood.Objective(Problem(examples, scales, None, None, None, 0.3, 1, {}, lambda _: None))
    x = np.array([0.6, 0.0, -0.4])
    loss, gradient = objective(x)

    probabilities = naive.distribution(sg.combine(terms, x / scales))[0].ravel()
    agreeing = [((all_labelings(terms) == truth) | (truth < 0)).all(axis=1) for truth in truths]
    assert np.isclose(loss, -np.log(agreeing @ probabilities).sum() + 0.3 * x @ x / 2)
    differences = [(objective(x + step)[0] - objective(x - step)[0]) / 2e-5 for step in 1e-5 * np.eye(3)]
    assert np.allclose(gradient, differences, atol=1e-5)


@pytest.mark.parametrize("kind", ["grid", "graph", "factors"])
def test_likelihood_finds_planted_weights_from_exact_samples(kind):
    rng = np.random.default_rng(0)
    terms = grid_terms(rng, (5, 6)) if kind == "grid" else random_terms(1 if kind == "graph" else 2)
    planted = [0.9, 0.6, 0.2] if kind == "grid" else [0.9, -0.6, 0.2]
    truths = sg.sample(sg.combine(terms, planted), 4000)
    truths[:5, 0] = -1
    found = sg.learn([(terms, truth) for truth in truths], "likelihood", keep_submodular=kind == "grid")
    assert np.allclose(found, planted, atol=0.06)


def test_likelihood_comes_close_with_estimated_marginals():
    terms = grid_terms(np.random.default_rng(0), (8, 8))[::2]
    examples = [(terms, truth) for truth in sg.sample(sg.combine(terms, [1, 0.25]), 50)]
    estimate = sg.learn(examples, "likelihood", options={"method": "bp"})
    assert np.allclose(estimate, sg.learn(examples, "likelihood"), rtol=0.05)


@pytest.mark.parametrize("regularisation", [0.01, 3])
@pytest.mark.parametrize("kind", ["grid", "graph", "factors"])
def test_the_margin_method_reaches_the_optimum_of_the_quadratic_program(kind, regularisation):
    rng = np.random.default_rng(0)
    first_seed = 1 if kind == "graph" else 2
    sets = [grid_terms(rng, (2, 3)) if kind == "grid" else random_terms(first_seed + 3 * k) for k in range(4)]
    examples = [(terms, drawn(terms, [2, 1, 0.5], seed=k).ravel()) for k, terms in enumerate(sets)]
    scales = fitting.typical_costs([sum_of(terms) for terms in sets])

    # The variables are the weights, and then each example's slack. Every labeling gives a constraint.
    rows = []
    wrong = []
    for k, (terms, truth) in enumerate(examples):
        margins = all_features(terms) - [term.energy(truth) for term in terms]
        rows.append(np.hstack([margins, np.tile(np.eye(4)[k], (len(margins), 1))]))
        wrong.append((all_labelings(terms) != truth).sum(axis=1))

    def penalty(weights):
        return regularisation * np.sum((scales * weights) ** 2) / 2

    least = 0 if kind == "grid" else None
    program = optimize.minimize(
        lambda variables: penalty(variables[:3]) + variables[3:].sum(),
        np.append(np.zeros(3), np.full(4, 6)),
        method="SLSQP",
        bounds=[(None, None), (least, None), (least, None)] + [(None, None)] * 4,
        constraints=optimize.LinearConstraint(np.vstack(rows), lb=np.concatenate(wrong)),
        options={"ftol": 1e-10, "maxiter": 500},
    )
    found = sg.learn(examples, regularisation=regularisation, keep_submodular=kind == "grid")
    hinges = [(own - row[:, :3] @ found).max() for row, own in zip(rows, wrong, strict=True)]
    assert program.success and np.isclose(penalty(found) + sum(hinges), program.fun, rtol=2e-4)


@pytest.mark.parametrize("method", fitting.METHODS)
def test_many_weights_tag_sequences(method):
    """A weight for each pair of a label and a feature, and for each pair of neighbouring labels."""
    rng = np.random.default_rng(0)
    edges = [(node, node + 1) for node in range(29)]
    pairs = [sg.MRF(np.zeros((30, 3)), edges, table) for table in np.eye(9).reshape(9, 3, 3)]
    planted = rng.normal(size=5 * 3 + 9)

    def example():
        unary = [np.outer(feature, label) for feature in rng.normal(size=(5, 30)) for label in np.eye(3)]
        terms = [sg.MRF(costs, [], sg.potts(3)) for costs in unary] + pairs
        return terms, sg.solve(sg.combine(terms, planted)).labels

    weights = sg.learn([example() for _ in range(8)], method, keep_submodular=False)
    new = [example() for _ in range(5)]
    assert np.mean([sg.solve(sg.combine(terms, weights)).labels == truth for terms, truth in new]) > 0.9


def noisy_stripes(seed, unit=1):
    truth = np.indices((12, 12))[1] // 4 % 2
    seen = np.random.default_rng(seed).normal(2 * truth - 1, 1)
    evidence = sg.MRF.grid(unit * np.dstack([seen, -seen]), np.zeros((2, 2)))
    return [evidence, sg.MRF.grid(np.zeros((12, 12, 2)), sg.potts(2))], truth


@pytest.mark.parametrize("method", fitting.METHODS)
def test_weights_from_partial_truths_mend_new_pictures_whatever_the_units(method):
    is_hidden = np.random.default_rng(0).random((12, 12)) < 0.3

    def learnt(unit):
        examples = [noisy_stripes(seed, unit) for seed in range(3)]
        return sg.learn([(terms, np.where(is_hidden, -1, truth)) for terms, truth in examples], method)

    def errors(weights):
        new = map(noisy_stripes, range(10, 16))
        return sum((sg.solve(sg.combine(terms, weights)).labels != truth).sum() for terms, truth in new)

    weights = learnt(1)
    assert errors(weights) < 0.5 * errors([1, 0])
    assert np.allclose(learnt(2.0**-20) * [2.0**-20, 1], weights, rtol=0.02)


@pytest.mark.parametrize("method", fitting.METHODS)
@pytest.mark.parametrize("sign", [1, -1])
def test_edges_come_to_repel_only_if_that_is_allowed(method, sign):
    chessboard = np.indices((3, 4)).sum(axis=0) % 2
    evidence = np.random.default_rng(0).normal(-np.eye(2)[chessboard])
    terms = [sg.MRF.grid(evidence, np.zeros((2, 2))), sg.MRF.grid(0 * evidence, sign * sg.potts(2))]
    assert abs(sg.learn([(terms, chessboard)], method)[1]) < 1e-9
    assert sign * sg.learn([(terms, chessboard)], method, keep_submodular=False)[1] < -0.1


@pytest.mark.parametrize("method", fitting.METHODS)
def test_a_term_that_only_forbids_keeps_forbidding(method):
    terms, truth = noisy_stripes(0)
    seeds = np.full(truth.shape, -1)
    seeds[0, 0] = truth[0, 0]
    terms.append(sg.MRF.grid(np.zeros((12, 12, 2)), np.zeros((2, 2))).fixed(seeds))
    assert sg.combine(terms, sg.learn([(terms, truth)], method)).energy(1 - truth) == np.inf


def test_likelihood_of_one_weight_is_the_log_odds():
    terms = [sg.MRF(np.zeros((2, 2)), [(0, 1)], sg.potts(2))]
    examples = [(terms, truth) for truth in ([0, 0], [1, 1], [0, 0], [0, 1])]
    assert np.allclose(sg.learn(examples, "likelihood", regularisation=0), special.logit(3 / 4), atol=1e-4)


@pytest.mark.parametrize("method", fitting.METHODS)
def test_an_early_end_is_warned_of(method):
    with pytest.warns(RuntimeWarning, match="had not converged"):
        sg.learn([noisy_stripes(0)], method, iterations=1)


TERMS, TRUTH = noisy_stripes(0)
PAIR = sg.MRF(np.zeros((2, 2)), [(0, 1)], [[0, np.inf], [1, 0]])


@pytest.mark.parametrize(
    ("example", "message"),
    [
        ((TERMS[:1], TRUTH), "it has 1 terms, but example 0 has 2"),
        ((TERMS, TRUTH[1:]), r"truth has shape \(11, 12\)"),
        ((TERMS, 255 * TRUTH), r"truth\[0, 4\] is 255"),
        (([TERMS[0], PAIR], TRUTH), r"term 1 has nodes of shape \(2,\)"),
        (([PAIR, sg.MRF(np.zeros((2, 3)), [], sg.potts(3))], [0, 0]), "node 0 has 3 labels in term 1"),
        (([PAIR, PAIR], [0, 1]), "term 0 forbids the truth"),
        (([PAIR, PAIR.fixed([-1, 1])], [0, -1]), "no labeling of finite energy"),
        (([PAIR, np.zeros(2)], [0, 0]), "term 1 must be an MRF"),
        ((PAIR, [0, 0]), "expected a pair"),
    ],
)
@pytest.mark.parametrize("method", fitting.METHODS)
def test_an_example_that_does_not_fit_is_named(method, example, message):
    with pytest.raises(ValueError, match=f"example 1: .*{message}"):
        sg.learn([(TERMS, TRUTH), example], method)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sg.combine(TERMS, [1]), "one for each term"),
        (lambda: sg.combine(TERMS, [1, np.nan]), "must be finite"),
        (lambda: sg.combine([PAIR], [-1]), "minus infinity"),
        (lambda: sg.combine([], []), "at least one model"),
        (lambda: sg.learn([]), "at least one pair"),
        (lambda: sg.learn([(TERMS, 0 * TRUTH - 1)]), "nothing to learn"),
        (lambda: sg.learn([(TERMS, TRUTH)], "perceptron"), "unknown method"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
