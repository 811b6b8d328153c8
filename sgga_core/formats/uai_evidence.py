"""UAI evidence: the labels that were observed, in a file beside the model."""

import itertools
import os
from pathlib import Path

import numpy as np

from sgga_core import limits
from sgga_core.formats.text import PACKERS, naming, open_text, unpacked_name
from sgga_core.model.base import Model

MAX_CHARACTERS_A_NODE = 64  # two numbers and generous spacing


def beside(model: Path) -> Path | None:
    """For m.uai.xz, the first there is of m.uai.xz.evid, m.uai.evid and m.evid, each perhaps compressed."""
    plain = unpacked_name(model)
    stems = (model.name, plain.name, plain.stem)
    for stem, extension, packing in itertools.product(stems, (".evid", ".EVID"), ("", *PACKERS)):
        path = model.with_name(stem + extension + packing)
        if os.path.lexists(path):
            return path
    return None


def read(path: Path, model: Model) -> np.ndarray:
    """The observed label of each node, shaped like the model, and -1 for the others."""
    most = MAX_CHARACTERS_A_NODE * (model.n_nodes + 1000)
    with naming(path), open_text(path) as file:
        text = file.read(most + 1)
        limits.check(len(text), most, "characters of evidence")
        return _observed(text.split(), model)


def count(path: Path) -> int:
    """How many variables a file observes, once `read` has accepted it."""
    with open_text(path) as file:
        pairs = _pairs([int(word) for word in file.read().split()])
    return len(set(pairs[::2]))


def changes_nothing(path: Path, model: Model) -> bool:
    """Whether the model already allows only the observed labels."""
    try:
        observed = read(path, model).ravel()
    except ValueError:
        return False
    n_allowed = np.add.reduceat(model.costs < np.inf, model.first_cost[:-1])
    return bool((n_allowed[observed >= 0] == 1).all())


def _observed(words: list[str], model: Model) -> np.ndarray:
    if bad := [word for word in words if not word.isdecimal()]:
        raise ValueError(f"{bad[0][:30]!r} is not a whole number from 0")
    labels = np.full(model.n_nodes, -1)
    pairs = _pairs([int(word) for word in words])
    for node, label in zip(pairs[::2], pairs[1::2], strict=True):
        if node >= model.n_nodes:
            raise ValueError(f"variable {node} is out of range: the variables are 0 to {model.n_nodes - 1}")
        if label >= model.n_labels[node]:
            raise ValueError(f"variable {node} has labels 0 to {model.n_labels[node] - 1}, not {label}")
        if labels[node] not in (-1, label):
            raise ValueError(f"variable {node} is observed as both {labels[node]} and {label}")
        if model.costs[model.first_cost[node] + label] == np.inf:
            raise ValueError(f"variable {node} is observed as {label}, which the model forbids")
        labels[node] = label
    return labels.reshape(model.shape)


def _pairs(numbers: list[int]) -> list[int]:
    """Strip the count of pairs, and the count of samples that files up to 2010 put before it."""
    if not numbers or len(numbers) == 1 + 2 * numbers[0]:
        return numbers[1:]
    n_samples = 0
    end = 1
    while end < len(numbers):
        n_samples += 1
        end += 1 + 2 * numbers[end]
    if (n_samples, end) != (numbers[0], len(numbers)):
        raise ValueError(
            f"it announces {numbers[0]} observed variables, each with its label, "
            f"but {len(numbers) - 1} numbers follow"
        )
    if n_samples > 1:
        raise ValueError(f"it holds {n_samples} samples, which are as many problems; put one in a file")
    return numbers[2:]
