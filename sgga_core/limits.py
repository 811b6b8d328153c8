"""The most that files, problem builders and exact methods may ask for. Raise one by assigning to it."""

PIXELS = 2**26
NODES = 2**24
FACTORS = 2**26  # also the edges of a model that is built from pictures
LABELS = 2**12  # of one node
ORDER = 32  # the variables of one factor in a file. Its table has an axis for each, and numpy allows 64
COSTS = 2**28  # of all nodes together, and again for all factors' tables together: 2 GiB each
TEXT_BYTES = 2**32  # of a UAI file, unpacked
ELIMINATION_BYTES = 2**31  # that variable elimination may hold in tables at one time


def check(amount: float, limit: int, what: str) -> None:
    if amount > limit:
        raise ValueError(f"{int(amount):,} {what} is over the limit of {limit:,}")


def check_unary(n_nodes: int, n_labels: int) -> None:
    check(n_nodes, NODES, "nodes")
    check(n_labels, LABELS, "labels")
    check(n_nodes * n_labels, COSTS, "unary costs (nodes times labels)")
