"""What follows from an MRF's edges alone. Models that differ only in their costs or shape share it."""

from functools import cached_property

import numpy as np

from sgga_core.model.adjacency import Adjacency, adjacency
from sgga_core.model.lattice import Lattice, Shape, find_lattice


class Structure:
    def __init__(self, n_nodes: int, edges: np.ndarray) -> None:
        self.n_nodes = n_nodes
        self.edges = edges
        self._lattices: dict[Shape, Lattice | None] = {}

    @cached_property
    def adjacency(self) -> Adjacency:
        return adjacency(self.n_nodes, self.edges)

    def lattice(self, shape: Shape) -> Lattice | None:
        if shape not in self._lattices:
            self._lattices[shape] = find_lattice(shape, self.edges)
        return self._lattices[shape]
