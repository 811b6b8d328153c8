"""Files as pgmpy 1.1 and pyAgrum 3.3 write them, whose tables are not in the format's order."""

import naive
import numpy as np
import pytest

import sgga_core as sg

PYAGRUM_MARKOV = (
    "MARKOV\n2 # nbr Nodes\n2 2 \n1 # nbr Factors \n2 0 1 \n\n4 # {0, 1}\n  0.1 0.2 \n  0.3 0.4 \n"
)
# A step forward with probability 0.9. Read the other way it is a step back, and sums to 1 as well.
CYCLE = "BAYES 2 3 3 2 1 0 2 0 1  3 1 0 0  9 0.1 0.9 0  0 0.1 0.9  0.9 0 0.1"


@pytest.fixture
def probabilities(tmp_path):
    def probabilities(text, **options):
        (tmp_path / "m.uai").write_bytes(text.encode())
        return np.exp(-naive.all_energies(sg.load(tmp_path / "m.uai", **options)))

    return probabilities


def words(values):
    return " ".join(map(str, np.ravel(values)))


def random_network(seed):
    """Label counts, and for each node its scope (parents, then itself) and table. One has three parents."""
    rng = np.random.default_rng(seed)
    counts = np.sort(rng.integers(2, 5, 5)) if seed % 3 else np.full(5, 2 + seed % 2)
    order = rng.permutation(5).tolist()
    scopes = {}
    for rank, node in enumerate(order):
        n_parents = 3 if rank == 4 else rng.integers(3)
        scopes[node] = [*rng.permutation(order[:rank])[:n_parents].tolist(), node]
    factors = [
        (scope, rng.dirichlet(np.ones(counts[node]), counts[scope[:-1]]))
        for node, scope in sorted(scopes.items())
    ]
    return counts, factors


def product(factors):
    return np.einsum(*(part for scope, table in factors for part in (table, scope)), range(5))


def as_in_the_format(counts, factors, keyword="BAYES", comment=""):
    lines = [keyword, len(counts), words(counts), len(factors)]
    lines += [f"{len(scope)} {words(scope)}{comment}" for scope, _ in factors]
    lines += [f"\n{table.size}\n{words(table)}" for _, table in factors]
    return "\n".join(map(str, lines))


def as_pgmpy(counts, factors):
    return as_in_the_format(counts, [(scope, table.T) for scope, table in factors])


def as_pyagrum(counts, factors):
    text = f"BAYES\n{len(counts)}\n{words(counts)} \n{len(factors)}\n"
    text += "".join(f"{len(scope)} {words(scope)}   # node {scope[-1]}\n" for scope, _ in factors)
    for _, table in factors:
        rows = table.reshape(-1, table.shape[-1], order="F")  # the first parent is the fastest
        text += f"\n{table.size}\n" + "".join(f"  {words(row)} \n" for row in rows)
    return text


def test_the_child_is_slowest_in_pgmpy(probabilities):
    joint = probabilities("BAYES 2 2 3 2 1 0 2 0 1  2 0.3 0.7  6 0.8 0.1 0.15 0.3 0.05 0.6")
    assert joint.sum(axis=0) == pytest.approx([0.31, 0.255, 0.435])


@pytest.mark.parametrize("write", [as_in_the_format, as_pgmpy, as_pyagrum])
@pytest.mark.parametrize("decimals", [2, 17])
def test_a_network_is_read_as_it_was_written(probabilities, write, decimals):
    for seed in range(12):
        counts, factors = random_network(seed)
        factors = [(scope, table.round(decimals)) for scope, table in factors]
        text = write(counts, factors)
        if seed % 2:  # as an editor on Windows may save it
            text = "\ufeff# my network\r\n" + text.replace(" \n", "\n").replace("\n", "\r\n")
        assert np.allclose(probabilities(text), product(factors), rtol=1e-12, atol=0)


def test_tables_with_evidence_folded_in_follow_the_format(probabilities):
    for seed in range(12):
        counts, factors = random_network(seed)
        for _, table in factors[seed % 2 :: 1 + seed % 2]:
            table[..., 1:] = 0
        assert np.allclose(probabilities(as_in_the_format(counts, factors)), product(factors))


def test_a_table_that_nearly_sums_to_one_both_ways_is_read_the_exact_way(probabilities):
    head = "BAYES 2 2 2 2 1 0 2 0 1  2 0.5 0.5  4 "
    for table in ("0.99 0.01 0.02 0.98", "0.99 0.02 0.01 0.98"):
        assert 2 * probabilities(head + table) == pytest.approx(np.array([[0.99, 0.01], [0.02, 0.98]]))
    assert probabilities(head + "0.9 0.1 0.1 0.9")[0, 1] == pytest.approx(0.05)


def test_scopes_with_the_child_first_are_not_taken_for_pgmpy(probabilities):
    joint = probabilities("BAYES 2 2 2 2 1 0 2 1 0  2 0.3 0.7  4 0.8 0.1 0.2 0.9")
    assert joint.sum(axis=0) == pytest.approx([0.31, 0.69])


def test_tables_that_can_be_read_either_way_need_a_dialect(probabilities):
    with pytest.raises(ValueError, match='unclear.*dialect="uai" or dialect="pgmpy"'):
        probabilities(CYCLE)
    assert probabilities(CYCLE, dialect="uai")[0] == pytest.approx([0.1, 0.9, 0])
    assert probabilities(CYCLE, dialect="pgmpy")[0] == pytest.approx([0.1, 0, 0.9])
    with pytest.raises(ValueError, match="dialect must be one of"):
        probabilities(CYCLE, dialect="merlin")


def test_the_child_slowest_in_a_file_that_is_not_pgmpys_is_refused(probabilities):
    with pytest.raises(ValueError, match="sum to 1 over their slowest variable"):
        probabilities("BAYES 2 3 2 2 1 0 2 0 1  3 0.2 0.3 0.5  6 0.8 0.1 0.6 0.2 0.9 0.4")


def test_commented_scopes_that_may_or_may_not_be_pyagrums_need_a_dialect(probabilities):
    counts, factors = random_network(0)
    by_hand = as_in_the_format(counts, factors, comment="   # a name")
    reformatted = as_pyagrum(counts, factors).replace("   #", "\t#")
    for dialect, text in {"uai": by_hand, "pyagrum": reformatted}.items():
        with pytest.raises(ValueError, match='unclear.*dialect="pyagrum"'):
            probabilities(text)
        assert np.allclose(probabilities(text, dialect=dialect), product(factors))


def test_pyagrums_markov_tables_follow_their_comments(probabilities):
    assert probabilities(PYAGRUM_MARKOV).sum(axis=1) == pytest.approx([0.4, 0.6])
    assert probabilities(PYAGRUM_MARKOV, dialect="uai").sum(axis=1) == pytest.approx([0.3, 0.7])
    table = np.arange(1, 25).reshape(2, 3, 4)
    text = f"MARKOV\n3\n2 3 4\n1\n3 1 2 0\n\n24 # {{2, 0, 1}}\n{words(table.transpose(1, 0, 2))}"
    assert np.allclose(probabilities(text), table)


def test_a_markov_comment_that_is_wrong_or_missing_is_refused(probabilities):
    with pytest.raises(ValueError, match=r"table 0 has none that names its variables \[0, 1\]"):
        probabilities(PYAGRUM_MARKOV.replace("{0, 1}", "{0, 2}"))
    with pytest.raises(ValueError, match="table 0 has none"):
        probabilities(PYAGRUM_MARKOV.replace("# {0, 1}", ""), dialect="pyagrum")
