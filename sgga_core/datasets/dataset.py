"""A named instance, with what is known about it."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from sgga_core.model.mrf import MRF


@dataclass(frozen=True, eq=False)
class Dataset:
    """A model with its pictures, its starting labeling and what is known of the answer.

    Attributes
    ----------
    name, title, credit : str
        For file names and captions.
    mrf : MRF
    start : array of int
        The labeling that every method starts from.
    images : dict of arrays
        The inputs, from 0 to 255.
    truth : array or None
        In labels, as floats; NaN where unknown.
    tolerance : float
        `error` counts a label as wrong if it is further than this from the truth.
    colours : array or None
        Of each label, for `picture`: (L,) grey or (L, 3) RGB.
    best_known, lower_bound : float or None
        The lowest energy known, and a bound on the optimum. They are equal where that is proved.
    stand_in : bool
        Whether it replaces a benchmark, and so must not be set against the thesis's numbers.

    Examples
    --------
    >>> import numpy as np
    >>> import sgga_core as sg
    >>> pair = sg.MRF([[0, 1], [0, 1]], [(0, 1)], sg.potts(2))
    >>> data = sg.datasets.Dataset("pair", "A pair", pair, np.array([0, 0]), truth=np.array([0.0, 1.0]))
    >>> data.error(data.start)
    0.5
    """

    name: str  # for file names
    title: str  # for captions
    mrf: MRF
    start: np.ndarray = field(repr=False)  # the labeling that every method starts from
    images: dict[str, np.ndarray] = field(default_factory=dict, repr=False)  # the inputs, from 0 to 255
    truth: np.ndarray | None = field(default=None, repr=False)  # in labels, as floats; NaN where unknown
    tolerance: float = 0  # a label further than this from the truth is wrong
    colours: np.ndarray | None = field(default=None, repr=False)  # of each label: (L,) grey or (L, 3) RGB
    best_known: float | None = None
    lower_bound: float | None = None  # equal to best_known where that is the proved optimum
    credit: str = ""
    stand_in: bool = False  # it replaces a benchmark, and must not be set against the thesis's numbers

    @property
    def is_solved(self) -> bool:
        """Whether `best_known` is the proved optimum."""
        return self.best_known is not None and self.best_known == self.lower_bound

    def error(self, labels: ArrayLike) -> float | None:
        """The share of wrong labels among the pixels whose truth is known.

        Parameters
        ----------
        labels : array of int
            A labeling of `mrf`.

        Returns
        -------
        float or None
            From 0 to 1, or None without ground truth.

        Examples
        --------
        >>> import numpy as np
        >>> import sgga_core as sg
        >>> pair = sg.MRF([[0, 1], [0, 1]], [(0, 1)], sg.potts(2))
        >>> data = sg.datasets.Dataset("pair", "A pair", pair, np.array([0, 0]), truth=np.array([0.0, 1.0]))
        >>> data.error([1, 1])
        0.5
        """
        differences = self._differences(labels)
        return None if differences is None else float((np.abs(differences) > self.tolerance).mean())

    def rms_error(self, labels: ArrayLike) -> float | None:
        """The root mean square distance from the truth, in labels.

        Parameters
        ----------
        labels : array of int
            A labeling of `mrf`.

        Returns
        -------
        float or None
            None without ground truth.

        Examples
        --------
        >>> import numpy as np
        >>> import sgga_core as sg
        >>> pair = sg.MRF([[0, 1], [0, 1]], [(0, 1)], sg.potts(2))
        >>> data = sg.datasets.Dataset("pair", "A pair", pair, np.array([0, 0]), truth=np.array([0.0, 1.0]))
        >>> data.rms_error([1, 0])
        1.0
        """
        differences = self._differences(labels)
        return None if differences is None else float(np.sqrt((differences**2).mean()))

    def picture(self, labels: ArrayLike) -> np.ndarray:
        """A labeling as a picture. Labels without `colours` run from black to white.

        Parameters
        ----------
        labels : array of int
            A labeling of `mrf`.

        Returns
        -------
        array of uint8
            Grey or RGB.

        Examples
        --------
        >>> import numpy as np
        >>> import sgga_core as sg
        >>> pair = sg.MRF([[0, 1], [0, 1]], [(0, 1)], sg.potts(2))
        >>> data = sg.datasets.Dataset("pair", "A pair", pair, np.array([0, 0]), truth=np.array([0.0, 1.0]))
        >>> data.picture([0, 1]).tolist()
        [0, 255]
        """
        colours = np.linspace(0, 255, self.mrf.max_labels).round() if self.colours is None else self.colours
        return colours.astype(np.uint8)[self.mrf.flat_labels(labels).reshape(self.mrf.shape)]

    def _differences(self, labels: ArrayLike) -> np.ndarray | None:
        if self.truth is None:
            return None
        differences = self.mrf.flat_labels(labels) - self.truth.ravel()
        return differences[~np.isnan(differences)]
