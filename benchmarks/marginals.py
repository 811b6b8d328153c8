"""Time sg.marginals on 512 x 512 x 21 Potts grids: python benchmarks/marginals.py

Times are the wall time of a whole warm call with default settings, model building included, on one thread.
"""

import warnings
from collections.abc import Iterator

import numpy as np
from measure import print_table, timed
from scipy import ndimage, special
from skimage import data

import sgga_core as sg

N_LABELS = 21
METHODS = ("auto", "bp", "mean_field", "gibbs")


def network_scores(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Class probabilities that follow the picture's colours, with both smooth and white noise."""
    smooth = ndimage.gaussian_filter(image.astype(float), (3, 3, 0))
    colours = rng.choice(smooth.reshape(-1, 3), N_LABELS)
    logits = -np.linalg.norm(smooth[:, :, None] - colours, axis=3) / 20
    logits += 12 * ndimage.gaussian_filter(rng.normal(size=logits.shape), (4, 4, 0))
    return special.softmax(logits + rng.normal(size=logits.shape), axis=2)


def rows() -> Iterator[list[str]]:
    image = data.astronaut()
    rng = np.random.default_rng(0)
    scores = network_scores(image, rng)
    noise = rng.random((512, 512, N_LABELS))
    models = {
        "scores, contrast-sensitive Potts 2": lambda: sg.MRF.from_probabilities(
            scores, sg.potts(N_LABELS, 2), weights=sg.contrast_weights(image)
        ),
        "uniform noise, Potts 1": lambda: sg.MRF.grid(noise, sg.potts(N_LABELS)),
        "the same, Potts 2: near a phase transition": lambda: sg.MRF.grid(noise, sg.potts(N_LABELS, 2)),
    }
    for method in METHODS:
        sg.marginals(sg.MRF.grid(noise, sg.potts(N_LABELS)), method, iterations=1)
        for name, build in models.items():
            found, seconds = timed(lambda: sg.marginals(build(), method), repeats=1)  # noqa: B023
            log_z = f"{found.log_z:,.0f} ({found.log_z_is})"
            yield [name, method, f"{seconds:.1f}", str(found.iterations), found.doubt or found.stopped, log_z]


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "these marginals may be far off")  # the table says so
    print_table("Marginals", ["model", "method", "seconds", "iterations", "stopped", "log Z"], rows())
