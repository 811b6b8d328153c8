"""The random subgraph of one sweep. A hash of a number that names the edge decides, so both ends agree."""

from typing import NamedTuple

import numpy as np

from sgga_core.runtime.jit import inline, kernel

ALL = 2**32  # the threshold that keeps every edge


class Subgraph(NamedTuple):
    key: int
    threshold: int
    handicaps: np.ndarray  # what each edge's threshold lacks, or empty


def draw(kept: float, rng: np.random.Generator) -> tuple[int, int]:
    """(key, threshold) of a subgraph that keeps each edge with probability `kept`."""
    return int(rng.integers(ALL)), round(kept * ALL)


@inline
def is_kept(edge: int, key: int, threshold: int) -> bool:
    mixed = np.uint32(np.uint32(edge) * np.uint32(0x9E3779B1) + np.uint32(key))
    mixed = np.uint32(np.uint32(mixed ^ (mixed >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    mixed = np.uint32(np.uint32(mixed ^ (mixed >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return (threshold > 0) & (mixed <= np.uint32(threshold - 1))  # type: ignore[return-value]


@inline
def held_back(threshold: int, handicaps: np.ndarray, at: int) -> int:
    """An edge's own threshold. Without handicaps, all edges have the same."""
    return min(max(threshold - handicaps[at], 0), ALL) if len(handicaps) else threshold


@kernel
def thin(
    pixels: np.ndarray, weights: np.ndarray, offsets: np.ndarray, drawn: Subgraph, out: np.ndarray
) -> None:
    """For these offsets, a grid's flat weights [offset, pixel] with 0 for each dropped edge."""
    size, (key, threshold, handicaps) = len(pixels), drawn
    n_offsets = len(weights) // size
    for k in offsets:
        for at in range(size):
            slot = np.uint64(k * size + at)
            weight = weights[slot]
            kept = is_kept(pixels[at] * n_offsets + k, key, held_back(threshold, handicaps, slot))
            out[slot] = weight if kept else np.float32(0)
