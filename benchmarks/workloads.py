"""The models that people bring to an MRF solver, as plain arrays with integer costs, and their peers.

Each builder takes a scikit-image picture's name or a seed. The peers need gco-wrapper and PyMaxflow.
"""

import time
from typing import NamedTuple

import numpy as np
from scipy import ndimage, spatial, special
from skimage import data, segmentation, transform

import sgga_core as sg


class Workload(NamedTuple):
    unary: np.ndarray  # (*shape, labels)
    edges: np.ndarray  # (m, 2), lower node first
    table: np.ndarray
    weights: np.ndarray

    def energy(self, labels: np.ndarray) -> float:
        x, unary = np.asarray(labels, int).ravel(), self.unary.reshape(-1, len(self.table))
        pairs = self.weights * self.table[x[self.edges[:, 0]], x[self.edges[:, 1]]]
        return float(unary[np.arange(len(x)), x].sum(dtype=np.int64) + pairs.sum(dtype=np.int64))

    def mrf(self) -> sg.MRF:
        unary = self.unary.reshape(-1, len(self.table))
        return sg.MRF(unary, self.edges, self.table, self.weights, shape=self.unary.shape[:-1])

    def peer(self) -> tuple[str, float, float]:
        """The name, energy and seconds of PyMaxflow's exact cut for two labels, else of gco's expansion."""
        import gco
        import maxflow

        unary = np.ascontiguousarray(self.unary.reshape(-1, len(self.table)), np.int32)
        edges, weights, table = (
            np.ascontiguousarray(a, np.int32) for a in (self.edges, self.weights, self.table)
        )
        start = time.perf_counter()
        if len(table) == 2:
            graph = maxflow.Graph[int](len(unary), len(edges))
            nodes = graph.add_nodes(len(unary))
            graph.add_edges(edges[:, 0], edges[:, 1], weights, weights)
            graph.add_grid_tedges(nodes, unary[:, 1], unary[:, 0])
            graph.maxflow()
            name, labels = "PyMaxflow", graph.get_grid_segments(nodes)
        else:  # without the factor, the wrapper rounds integer costs down to zero
            name, labels = "gco", gco.cut_general_graph(edges, weights, unary, table, down_weight_factor=1)
        seconds = time.perf_counter() - start
        return name, self.energy(labels), seconds


def potts(n: int) -> np.ndarray:
    return 1 - np.eye(n, dtype=int)


def lattice(shape: tuple[int, ...], offsets: list[tuple[int, ...]] | None = None) -> np.ndarray:
    nodes, parts = np.arange(np.prod(shape)).reshape(shape), []
    for offset in np.eye(len(shape), dtype=int) if offsets is None else offsets:
        here = tuple(slice(max(0, -o), n - max(0, o)) for o, n in zip(offset, shape, strict=True))
        there = tuple(slice(max(0, o), n - max(0, -o)) for o, n in zip(offset, shape, strict=True))
        parts.append(np.c_[nodes[here].ravel(), nodes[there].ravel()])
    return np.concatenate(parts)


def contrast(features: np.ndarray, edges: np.ndarray, strength: float) -> np.ndarray:
    squared = ((features[edges[:, 0]] - features[edges[:, 1]]) ** 2).sum(1)
    return np.rint(strength * (0.1 + np.exp(-squared / (2 * squared.mean())))).astype(int)


def photograph(name: str, shape: tuple[int, int]) -> np.ndarray:
    return transform.resize(getattr(data, name)(), shape, preserve_range=True)


def class_costs(picture: np.ndarray, n_labels: int, rng: np.random.Generator) -> np.ndarray:
    """Like a network's output: minus log softmax of colour likeness plus smooth and white noise."""
    blurred = ndimage.gaussian_filter(picture, (3, 3, 0))
    colours = rng.choice(blurred.reshape(-1, 3), n_labels)
    scores = -np.linalg.norm(blurred[:, :, None] - colours, axis=3) / 20
    scores += 12 * ndimage.gaussian_filter(rng.normal(size=scores.shape), (4, 4, 0)) + rng.normal(
        size=scores.shape
    )
    return np.rint(-100 * special.log_softmax(scores, axis=2)).astype(int)


def scores(picture: str = "astronaut", seed: int = 0) -> Workload:
    """Smoothing a network's 21 class scores on 512 x 512 pixels, with contrast-sensitive Potts."""
    image, edges = photograph(picture, (512, 512)), lattice((512, 512))
    unary = class_costs(image, 21, np.random.default_rng(seed))
    return Workload(unary, edges, potts(21), contrast(image.reshape(-1, 3), edges, 200))


def cutout(picture: str = "astronaut", seed: int = 0) -> Workload:
    """Foreground against background on a megapixel, with 8 neighbours."""
    image = photograph(picture, (1000, 1000))
    edges = lattice((1000, 1000), [(0, 1), (1, 0), (1, 1), (1, -1)])
    unary = class_costs(image, 2, np.random.default_rng(seed))
    return Workload(unary, edges, potts(2), contrast(image.reshape(-1, 3), edges, 400))


def volume(seed: int = 0, side: int = 96, n_labels: int = 4) -> Workload:
    """Tissue classes in a noisy scan, with 6 neighbours."""
    rng, shape = np.random.default_rng(seed), (side,) * 3
    field = ndimage.gaussian_filter(rng.normal(size=shape), 5)
    truth = np.digitize(field, np.quantile(field, np.arange(1, n_labels) / n_labels))
    unary = np.rint(50 * ((truth + rng.normal(0, 0.8, shape))[..., None] - np.arange(n_labels)) ** 2).astype(
        int
    )
    edges = lattice(shape)
    return Workload(unary, edges, potts(n_labels), np.full(len(edges), 40))


def organ(seed: int = 0) -> Workload:
    """One object in 128 x 128 x 128 voxels."""
    return volume(seed, 128, 2)


def cloud(seed: int = 0, n: int = 200_000) -> Workload:
    """Smoothing 8 class scores on a point cloud, each point tied to its 8 nearest."""
    rng = np.random.default_rng(seed)
    points, centres = rng.random((n, 3)) * (1, 1, 0.1), rng.random((80, 3)) * (1, 1, 0.1)
    truth = spatial.KDTree(centres).query(points)[1] % 8
    unary = np.rint(-100 * special.log_softmax(1.5 * np.eye(8)[truth] + rng.normal(size=(n, 8)), axis=1))
    near = spatial.KDTree(points).query(points, 9)[1][:, 1:]
    edges = np.unique(np.sort(np.c_[np.repeat(np.arange(n), 8), near.ravel()]), axis=0)
    return Workload(unary.astype(int), edges, potts(8), contrast(points, edges, 60))


def superpixels(picture: str = "astronaut", seed: int = 0) -> Workload:
    """21 classes on about 3,000 superpixels: the kind that is solved thousands of times."""
    image = photograph(picture, (512, 512))
    region = np.unique(segmentation.slic(image / 255, 3000), return_inverse=True)[1].ravel()
    sizes = np.bincount(region)

    def means(values: np.ndarray) -> np.ndarray:
        return (
            np.stack([np.bincount(region, v) for v in values.reshape(len(region), -1).T], 1) / sizes[:, None]
        )

    pairs = np.unique(np.sort(region[lattice((512, 512))]), axis=0)
    edges = pairs[pairs[:, 0] != pairs[:, 1]]
    unary = np.rint(means(class_costs(image, 21, np.random.default_rng(seed)))).astype(int)
    return Workload(unary, edges, potts(21), contrast(means(image), edges, 50))


def motorcycle(flip: bool = False) -> Workload:
    """Middlebury 2014 stereo at 500 x 741 with 64 disparities."""
    left, right = (side.astype(int)[:: -1 if flip else 1] for side in data.stereo_motorcycle()[:2])
    unary, edges = np.full((500, 741, 64), 60), lattice((500, 741))
    for d in range(64):
        unary[:, d:, d] = np.minimum(abs(left[:, d:] - right[:, : 741 - d]).sum(2), 60)
    table = np.minimum(abs(np.arange(64)[:, None] - np.arange(64)), 4)
    return Workload(unary, edges, table, contrast(left.reshape(-1, 3), edges, 12))


def flow(picture: str = "astronaut", seed: int = 0) -> Workload:
    """Optical flow on 200 x 200 pixels, with 11 x 11 displacements and a truncated L1 cost."""
    rng, image = np.random.default_rng(seed), photograph(picture, (200, 200)).mean(2)
    motion = ndimage.gaussian_filter(rng.normal(size=(2, 200, 200)), (0, 25, 25))
    moved = ndimage.map_coordinates(
        image, np.indices((200, 200)) + motion * 5 / abs(motion).max(), mode="nearest"
    )
    steps = np.indices((11, 11)).reshape(2, -1).T - 5
    moved += rng.normal(0, 3, moved.shape)
    unary = np.stack([abs(moved - np.roll(image, -step, (0, 1))).clip(0, 30) for step in steps], 2)
    edges, table = lattice((200, 200)), np.minimum(abs(steps[:, None] - steps).sum(2), 5)
    return Workload(np.rint(4 * unary).astype(int), edges, table, np.full(len(edges), 16))


def strokes(picture: str = "coffee", seed: int = 0, n_labels: int = 5) -> Workload:
    """Regions of 400 x 600 pixels from 15 strokes and the picture's edges. No other pixel has data."""
    image, edges = photograph(picture, (400, 600)), lattice((400, 600))
    unary, corners = (
        np.zeros((400, 600, n_labels), int),
        np.random.default_rng(seed).integers((396, 540), size=(15, 2)),
    )
    for turn, (row, column) in enumerate(corners):
        unary[row : row + 4, column : column + 60] = 10_000 * potts(n_labels)[turn % n_labels]
    return Workload(unary, edges, potts(n_labels), contrast(image.reshape(-1, 3), edges, 100))


def outline(picture: str = "coffee", seed: int = 0) -> Workload:
    """One object from strokes."""
    return strokes(picture, seed, 2)


def variation(picture: str = "camera", seed: int = 0) -> Workload:
    """Denoising 256 x 256 pixels to 64 grey levels, with L1 data and total variation."""
    image = photograph(picture, (256, 256)) + np.random.default_rng(seed).normal(0, 20, (256, 256))
    unary, edges = np.rint(abs(image[..., None] - np.linspace(0, 255, 64))).astype(int), lattice((256, 256))
    return Workload(unary, edges, abs(np.arange(64)[:, None] - np.arange(64)), np.full(len(edges), 4))


ALL = (superpixels, scores, flow, cloud, volume, cutout, organ, motorcycle, strokes, outline, variation)
