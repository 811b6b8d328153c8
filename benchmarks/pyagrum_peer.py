"""pyAgrum's exact marginals of one model. `public_marginals.py` runs this file in a process of its own.

It reads the pickled (label counts, factors, evidence, seconds, bytes), and writes (probabilities, seconds).
The time is that of the inference alone, on one thread. The limits need Linux.
"""

import pickle
import resource
import signal
import sys
import time

import numpy as np
import pyagrum

Factor = tuple[tuple[int, ...], np.ndarray]  # a scope, and its costs


def network_of(counts: list[int], factors: list[Factor]) -> pyagrum.MarkovRandomField:
    """pyAgrum takes one factor for each set of nodes, with odds for costs."""
    merged: dict[tuple[int, ...], np.ndarray] = {}
    for scope, costs in factors:
        ascending = tuple(sorted(scope))
        merged[ascending] = merged.get(ascending, 0) + costs.transpose(np.argsort(scope))
    network = pyagrum.MarkovRandomField()
    for node, count in enumerate(counts):
        network.add(pyagrum.RangeVariable(str(node), "", 0, count - 1))
    network.beginTopologyTransformation()
    for scope, costs in merged.items():
        table = network.addFactor([str(node) for node in scope])
        axes = [scope.index(int(name)) for name in reversed(table.names)]  # its first name runs fastest
        table.fillWith(np.exp(costs.min() - costs).transpose(axes).ravel().tolist())
    network.endTopologyTransformation()
    return network


def main() -> None:
    counts, factors, evidence, most_seconds, most_bytes = pickle.load(sys.stdin.buffer)
    resource.setrlimit(resource.RLIMIT_AS, (most_bytes, most_bytes))
    pyagrum.setNumberOfThreads(1)
    network = network_of(counts, factors)

    signal.alarm(most_seconds)  # which ends the process
    began = time.perf_counter()
    inference = pyagrum.ShaferShenoyMRFInference(network)
    inference.setEvidence({str(node): label for node, label in evidence.items()})
    inference.makeInference()
    probabilities = np.concatenate([inference.posterior(node).toarray() for node in range(len(counts))])
    pickle.dump((probabilities, time.perf_counter() - began), sys.stdout.buffer)


if __name__ == "__main__":
    main()
