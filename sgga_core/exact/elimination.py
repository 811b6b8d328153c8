"""Carry out a plan: the optimum, the marginals, samples, or the M best labelings."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sgga_core.exact.decoding import best_labeling, draw_labelings, lowest_labelings
from sgga_core.exact.eliminator import Eliminator
from sgga_core.exact.parts import Part, cases
from sgga_core.exact.planning import Plan, plan_for_factors
from sgga_core.exact.regions import region_factors
from sgga_core.model.base import Labels, Model
from sgga_core.model.factors import incidence_of, total_cost
from sgga_core.runtime.context import checkpoint

# `marginalise` takes about this many times a plan's work: two passes, with exponentials in both.
SUMMING_WORK = 4


class Summed(NamedTuple):
    log_z: float  # -inf if no labeling is finite, and then the rest means nothing
    nodes: np.ndarray  # the probabilities, laid out like the nodes' costs
    factors: np.ndarray  # laid out as `eliminator.joint_starts` says; empty unless they were asked for


def minimise(plan: Plan) -> tuple[Labels, float]:
    """The best labeling, and its energy. That is inf, or pays a big M, if no labeling is finite."""
    labels = np.zeros(len(plan.factors.n_labels), np.int32)
    energy = plan.constant if plan.parts else np.inf
    for part in plan.parts:
        least = np.inf
        for eliminator in _each_case(plan, part):
            if (cost := eliminator.upward(summing=False)) <= least:
                least = cost
                best_labeling(eliminator.tables, labels)
        energy += least
    return labels, energy


def minimise_region(model: Model, region: np.ndarray, labels: Labels, budget: float) -> float | None:
    """Give the nodes of `region` their best labels, given the others' `labels`, in place.

    Returns how much the energy fell; None, with no change, if that would take over `budget` operations.
    The work is in proportion to the region, once the model has made its `factor_terms` and `incidence`.
    """
    region = np.unique(region).astype(np.int64)
    if len(region) == 0:
        return 0.0
    factors = region_factors(model.factor_terms, model.incidence, region, labels)
    before = labels[region]
    # Sparing the present labels leaves an answer, and none worse, even where a constraint must be broken.
    plan = plan_for_factors(factors, incidence_of(factors), budget, model.big_m, spared=before)
    if plan is None:
        return None
    after, _ = minimise(plan)
    gain = total_cost(factors, before) - total_cost(factors, after)
    if not gain > 0:
        return 0.0
    labels[region] = after
    return gain


def marginalise(plan: Plan, temperature: float, with_factors: bool = False) -> Summed:
    """log Z and the marginals of exp(-E / temperature). The cases of a part count by their own Z."""
    log_z = -plan.constant / temperature if plan.parts else -np.inf
    of_nodes = of_factors = np.zeros(1)
    for part in plan.parts:
        part_log_z = -np.inf
        part_nodes = part_factors = np.zeros(1)
        for eliminator in _each_case(plan, part, temperature):
            case_log_z = -eliminator.upward(summing=True)
            if case_log_z == -np.inf:
                continue
            nodes, factors = eliminator.downward(with_factors)
            part_log_z = np.logaddexp(part_log_z, case_log_z)
            share = np.exp(case_log_z - part_log_z)
            part_nodes = (1 - share) * part_nodes + share * nodes
            part_factors = (1 - share) * part_factors + share * factors
        log_z += part_log_z
        of_nodes = of_nodes + part_nodes
        of_factors = of_factors + part_factors
    return Summed(float(log_z), of_nodes, of_factors)


def draw_samples(plan: Plan, temperature: float, count: int, rng: Generator) -> np.ndarray | None:
    """(count, n) int32: independent samples of exp(-E / temperature); None if no labeling is finite."""
    samples = np.empty((count, len(plan.factors.n_labels)), np.int32)
    for part in plan.parts:
        part_log_z = -np.inf
        for eliminator in _each_case(plan, part, temperature):
            case_log_z = -eliminator.upward(summing=True)
            if case_log_z == -np.inf:
                continue
            # Each case takes over a sample with its share of Z so far. In the end it has its share of all Z.
            part_log_z = np.logaddexp(part_log_z, case_log_z)
            taken = np.flatnonzero(rng.random(count) < np.exp(case_log_z - part_log_z))
            draw_labelings(eliminator.tables, samples, taken, rng)
        if part_log_z == -np.inf:
            return None
    return samples if plan.parts else None


def lowest(plan: Plan, count: int) -> np.ndarray:
    """(count, n) int32: the labelings of lowest energy, in order. It has fewer if fewer are finite."""
    n_nodes = len(plan.factors.n_labels)
    labelings = np.zeros((1 if plan.parts else 0, n_nodes), np.int32)
    energies = np.zeros(len(labelings))
    for part in plan.parts:
        of_part = np.zeros((0, n_nodes), np.int32)  # with 0 at the nodes of other parts
        costs = np.zeros(0)
        for eliminator in _each_case(plan, part):
            if (least := eliminator.upward(summing=False)) < np.inf:
                of_case, excesses = lowest_labelings(eliminator.tables, count)
                costs = np.concatenate([costs, least + excesses])
                kept = np.argsort(costs, kind="stable")[:count]
                costs = costs[kept]
                of_part = np.concatenate([of_part, of_case])[kept]
        earlier, own = _lowest_sums(energies, costs, count)
        energies = energies[earlier] + costs[own]
        labelings = labelings[earlier] + of_part[own]
    return labelings


def _lowest_sums(one: np.ndarray, other: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The indices i and j of the lowest sums of two ascending arrays. (i + 1)(j + 1) sums are no higher."""
    lengths = np.minimum(len(other), count // np.arange(1, len(one) + 1))
    i = np.repeat(np.arange(len(one)), lengths)
    j = np.arange(len(i)) - np.repeat(lengths.cumsum() - lengths, lengths)
    kept = np.argsort(one[i] + other[j], kind="stable")[:count]
    return i[kept], j[kept]


def _each_case(plan: Plan, part: Part, temperature: float = 1.0) -> Iterator[Eliminator]:
    """The same eliminator, set to each case in turn. Its memory is freed before the next part's is taken."""
    eliminator = Eliminator(plan.factors, part.buckets, temperature)
    for domains in cases(part, plan.factors, plan.domains):
        if part.cutset or len(plan.parts) > 1:
            checkpoint()
        eliminator.set_domains(domains)
        yield eliminator
    eliminator.release()
