"""Move the outlines of a network's classes onto those of the picture.

The energy is a weighted sum of three terms:

1. scores: minus the log of the network's probability of the class;
2. colours: minus the log of the class's probability given the pixel's colour, from `ClassColours`;
3. outlines: Potts edges, which are cheap where the picture has contrast.

The first two grow with the area that is in dispute, and the third only with the length of its outline. That
area is a band as wide as the network's blur. So the third term is scaled by the blur, and the same weights
suit a network that sees whole patches and one that sees single pixels.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sgga_core import checks, limits
from sgga_core.formats.pictures import Picture
from sgga_core.learning import learn
from sgga_core.learning.problem import UNKNOWN, naming_example
from sgga_core.learning.sums import checked_weights
from sgga_core.model.contrast import contrast_weights
from sgga_core.model.mrf import MRF
from sgga_core.model.potentials import potts
from sgga_core.photographs.class_colours import ClassColours
from sgga_core.photographs.scores import ScoredPicture, scored_picture
from sgga_core.photographs.tiles import Batch, cover

# Of scores, colours and outlines: close to what `learn_refinement` finds in benchmarks/refinement.py.
WEIGHTS = (0.7, 0.8, 0.65)
# These are added to each probability, so that no cost is infinite. Less would trust small probabilities more.
# The colours are doubted more, so that they alone do not overrule a network that is sure.
SCORE_DOUBT = 0.01
COLOUR_DOUBT = 0.05
# Pixels of blur that add 1 to the factor on the outlines. Fewer would smooth blurred scores more than sharp.
BLUR_UNIT = 6
CONNECTIVITY = {2: 8, 3: 6}  # by the number of axes. More neighbours give rounder outlines, and take longer
EDGE_COSTS = 16  # a pixel's edges take about the memory of this many classes
TILES = 2  # times the usual size. More wastes less on the margins of a volume, and takes more memory

# One cut is exact for two classes. For more, TRW-S does a fixed amount of work: the default solver would go
# on to close the gap, and change few pixels by it. More iterations would remove larger specks.
TWO_CLASSES: dict[str, Any] = {"method": "auto"}
MORE_CLASSES: dict[str, Any] = {"method": "trws", "iterations": 10}
TOLERANCE = 0.003  # of learning. Less would take more passes, for changes that do not show in the labels


class Terms(NamedTuple):
    """Of one tile."""

    scores: np.ndarray  # (*shape, classes)
    colours: np.ndarray  # the same
    contrast: tuple[np.ndarray, ...]  # as `MRF.grid` takes its weights
    smoothness: float  # the factor on the outlines

    def model(self, weights: np.ndarray) -> MRF:
        of_scores, of_colours, of_outlines = weights.tolist()
        unary = of_scores * self.scores
        unary += of_colours * self.colours
        table = potts(unary.shape[-1], of_outlines * self.smoothness)
        return MRF.grid(unary, table, self.contrast, CONNECTIVITY[unary.ndim - 1], spacing=1)

    def separate_models(self) -> list[MRF]:
        """Their weighted sum is `model`."""
        *shape, n_classes = self.scores.shape
        unary = self.scores.reshape(-1, n_classes), self.colours.reshape(-1, n_classes)
        without_edges = [MRF(costs, [], potts(n_classes), shape=shape) for costs in unary]
        return [*without_edges, self.model(np.array([0, 0, 1]))]


class Energy:
    """What is measured on the whole picture, and the terms of each tile."""

    def __init__(self, picture: ScoredPicture) -> None:
        self.picture = picture
        self.class_colours = ClassColours(picture)
        self.colour_costs = _costs(self.class_colours.probabilities, COLOUR_DOUBT)
        self.smoothness = 1 + picture.blur() / BLUR_UNIT
        depth = math.prod(picture.shape[2:])  # a volume's tiles run along the whole of its last axis
        self.tiles = cover(picture.shape, depth * (picture.n_classes + EDGE_COSTS), enlarged=TILES)

    def terms(self, window: tuple[slice, ...]) -> Terms:
        colours = self.picture.colours[window]
        return Terms(
            _costs(self.picture.probabilities_in(window), SCORE_DOUBT),
            self.colour_costs.take(self.class_colours.bins(colours), axis=0),
            contrast_weights(colours, CONNECTIVITY[len(self.picture.shape)], channel_axis=-1),
            self.smoothness,
        )


def refine(
    image: Picture,
    probabilities: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    channel_axis: int | None = -1,
    **options: Any,
) -> np.ndarray:
    """Move the outlines of a network's classes onto those of a picture or a volume.

    Parameters
    ----------
    image : path or array
        Grey or with channels, in any units.
    probabilities : array (H, W, L) or (D, H, W, L)
        The network's. They cover the image, but may be coarser.
    weights : array (3,), optional
        Of scores, colours and outlines, as `learn_refinement` gives them.
    channel_axis : int or None
        The axis of the classes in the probabilities. A single channel p, or None for no such axis,
        stands for the two classes 1 - p and p.
    **options
        For `solve`, such as `method` and `seed`. A `time_limit` is for all tiles together.

    Returns
    -------
    array of int
        The class of each pixel or voxel.

    Examples
    --------
    >>> import numpy as np
    >>> import sgga_core as sg
    >>> image = np.zeros((8, 8), np.uint8)
    >>> image[:, 4:] = 200
    >>> p = np.tile([0.1, 0.1, 0.1, 0.6, 0.9, 0.9, 0.9, 0.9], (8, 1))  # of class 1; column 3 is wrong
    >>> probabilities = np.dstack([1 - p, p])
    >>> sg.photographs.refine(image, probabilities)[0].tolist()
    [0, 0, 0, 0, 1, 1, 1, 1]
    """
    weights = _checked_weights(weights)
    picture = scored_picture(image, probabilities, channel_axis)
    batch = Batch(_solver(picture.n_classes), **options)
    labels = np.empty(picture.shape, np.int64)
    energy = Energy(picture)
    for tile in batch.over(energy.tiles):
        labels[tile.core] = batch.solve(energy.terms(tile.window).model(weights))[tile.inner]
    return labels


def refinement_model(
    image: Picture,
    probabilities: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    channel_axis: int | None = -1,
) -> MRF:
    """The energy that `refine` minimises, in one piece: for its marginals, or to fix some labels in it.

    Parameters
    ----------
    image, probabilities, weights, channel_axis
        As in `refine`.

    Returns
    -------
    MRF

    Examples
    --------
    >>> import numpy as np
    >>> import sgga_core as sg
    >>> image = np.zeros((8, 8), np.uint8)
    >>> image[:, 4:] = 200
    >>> p = np.tile([0.1, 0.1, 0.1, 0.6, 0.9, 0.9, 0.9, 0.9], (8, 1))  # of class 1; column 3 is wrong
    >>> probabilities = np.dstack([1 - p, p])
    >>> mrf = sg.photographs.refinement_model(image, probabilities)
    >>> sg.solve(mrf).labels[0].tolist()
    [0, 0, 0, 0, 1, 1, 1, 1]
    """
    weights = _checked_weights(weights)
    picture = scored_picture(image, probabilities, channel_axis)
    limits.check_unary(math.prod(picture.shape), picture.n_classes)
    return Energy(picture).terms(window=()).model(weights)


def learn_refinement(
    examples: Iterable[tuple[Picture, ArrayLike, ArrayLike]],
    *,
    channel_axis: int | None = -1,
    progress: bool | None = None,
) -> np.ndarray:
    """Fit the weights of `refine` to pictures whose classes are known, by the margin method.

    Parameters
    ----------
    examples : triples (image, probabilities, truth)
        The first two are as in `refine`. A truth has each pixel's class, or -1 if that is unknown.
    channel_axis : int or None
        The axis of the classes in the probabilities. A single channel p, or None for no such axis,
        stands for the two classes 1 - p and p.
    progress : bool, optional
        As in `solve`.

    Returns
    -------
    array (3,)
        The weights of scores, colours and outlines.

    Examples
    --------
    >>> import numpy as np
    >>> import sgga_core as sg
    >>> image = np.zeros((8, 8), np.uint8)
    >>> image[:, 4:] = 200
    >>> p = np.tile([0.1, 0.1, 0.1, 0.6, 0.9, 0.9, 0.9, 0.9], (8, 1))  # of class 1; column 3 is wrong
    >>> probabilities = np.dstack([1 - p, p])
    >>> truth = image // 200
    >>> weights = sg.photographs.learn_refinement([(image, probabilities, truth)])
    >>> sg.photographs.refine(image, probabilities, weights)[0].tolist()
    [0, 0, 0, 0, 1, 1, 1, 1]
    """
    pieces = []
    n_classes = 0
    for number, example in enumerate(examples):
        with naming_example(number):
            if not isinstance(example, tuple | list) or len(example) != 3:
                raise ValueError("expected a triple (image, probabilities, truth)")
            picture = scored_picture(example[0], example[1], channel_axis)
            truth = _checked_truth(example[2], picture)
        energy = Energy(picture)
        for tile in energy.tiles:
            pieces.append((energy.terms(tile.window).separate_models(), truth[tile.window]))
        n_classes = max(n_classes, picture.n_classes)
    if not pieces:
        raise ValueError("examples must be a list of at least one triple (image, probabilities, truth)")
    return learn(pieces, init=WEIGHTS, tolerance=TOLERANCE, options=_solver(n_classes), progress=progress)


def _checked_weights(weights: ArrayLike | None) -> np.ndarray:
    values = checked_weights(WEIGHTS if weights is None else weights, len(WEIGHTS))
    if values[-1] < 0:
        raise ValueError(f"the last weight, that of the outlines, must not be negative, but is {values[-1]}")
    return values


def _solver(n_classes: int) -> dict[str, Any]:
    return TWO_CLASSES if n_classes == 2 else MORE_CLASSES


def _costs(probabilities: np.ndarray, doubt: float) -> np.ndarray:
    costs = np.add(probabilities, doubt, dtype=np.float32, order="C")
    return np.negative(np.log(costs, out=costs), out=costs)


def _checked_truth(truth: ArrayLike, picture: ScoredPicture) -> np.ndarray:
    labels = checks.integers(checks.unmasked(truth, UNKNOWN, "truth"), "truth")
    if labels.shape != picture.shape:
        raise ValueError(f"truth has shape {labels.shape}; expected the image's {picture.shape}")
    if (bad := (labels < UNKNOWN) | (labels >= picture.n_classes)).any():
        raise ValueError(
            f"truth holds {labels[bad][0]} at {checks.position(bad)}, but the classes are 0 to "
            f"{picture.n_classes - 1}, and -1 is unknown"
        )
    return labels
