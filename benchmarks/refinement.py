"""`photographs.refine` beside the dense CRF: python benchmarks/refinement.py PICTURES [SCORES]

PICTURES holds photographs and their masks, as `masked_pictures.py` says. SCORES holds a real network's
probabilities for them, which `network_scores.py` writes. The peer comes from `pip install pydensecrf2`.

Both methods are tuned on every second picture, and judged on the others. Times are CPU times on one core.
"""

import itertools
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from masked_pictures import HELD_OUT, TRAINING, picture_files, read_example
from measure import one_core, peak_bytes, print_table
from pydensecrf import densecrf
from scipy import ndimage, special

from sgga_core.photographs import learn_refinement, refine
from sgga_core.photographs.scores import scored_picture

Example = tuple[np.ndarray, np.ndarray, np.ndarray]  # a picture, its probabilities and its true labels
Method = Callable[[np.ndarray, np.ndarray], np.ndarray]

# Of the dense CRF's bilateral kernel: its width in pixels, its width in grey levels, and its weight.
PEER_SETTINGS = list(itertools.product((20, 40, 80), (3, 6, 13), (6, 12)))


def simulated_scores(truth: np.ndarray, seed: int) -> np.ndarray:
    """The true mask, warped and blurred by about 8 pixels."""
    shifts = np.random.default_rng(seed).normal(0, 8, (2, 12, 16))
    warp = ndimage.zoom(shifts, (1, truth.shape[0] / 12, truth.shape[1] / 16))
    mask = np.where(truth < 0, 0.5, truth)
    warped = ndimage.map_coordinates(mask, np.indices(truth.shape) + warp, order=0, mode="nearest")
    chance = ndimage.gaussian_filter(warped, 8).clip(0.02, 0.98)
    return np.dstack([1 - chance, chance])


def enlarged(picture: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return scored_picture(picture, probabilities, -1).probabilities_in(())


def best_classes(picture: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return probabilities.argmax(axis=-1)


def dense_crf(picture: np.ndarray, probabilities: np.ndarray, setting: tuple[int, int, int]) -> np.ndarray:
    """Five iterations, with the usual Gaussian kernel beside the bilateral one."""
    height, width, n_classes = probabilities.shape
    crf = densecrf.DenseCRF2D(width, height, n_classes)
    costs = -np.log(probabilities.clip(1e-5).reshape(-1, n_classes).T)
    crf.setUnaryEnergy(np.ascontiguousarray(costs, np.float32))
    crf.addPairwiseGaussian(sxy=3, compat=3)
    crf.addPairwiseBilateral(sxy=setting[0], srgb=setting[1], rgbim=picture, compat=setting[2])
    return np.argmax(crf.inference(5), axis=0).reshape(height, width)


def overlap(labels: np.ndarray, truth: np.ndarray) -> float:
    """The object's intersection over union, where the truth is known."""
    found = labels[truth >= 0] == 1
    true = truth[truth >= 0] == 1
    return (found & true).sum() / (found | true).sum()


def judged(method: Method, examples: list[Example]) -> tuple[float, float]:
    """The mean overlap, and the mean seconds."""
    began = time.process_time()
    answers = [method(picture, probabilities) for picture, probabilities, _ in examples]
    seconds = (time.process_time() - began) / len(examples)
    overlaps = [overlap(labels, truth) for labels, (_, _, truth) in zip(answers, examples, strict=True)]
    return float(np.mean(overlaps)), seconds


def comparison(examples: list[Example]) -> Iterator[list[str]]:
    def row(name: str, method: Method, tuning: str = "") -> list[str]:
        method(*examples[0][:2])  # so that compiling does not count
        mean_overlap, seconds = judged(method, examples[HELD_OUT])
        return [name, f"{mean_overlap:.3f}", f"{seconds:.3f} s", tuning]

    yield row("each pixel's best class", best_classes)
    began = time.process_time()
    peers = {setting: partial(dense_crf, setting=setting) for setting in PEER_SETTINGS}
    best = max(peers, key=lambda setting: judged(peers[setting], examples[TRAINING])[0])
    yield row(f"pydensecrf, {best}", peers[best], f"{time.process_time() - began:.0f} s")

    yield row("refine, default weights", refine)
    began = time.process_time()
    weights = learn_refinement(examples[TRAINING], progress=False)
    tuning = f"{time.process_time() - began:.0f} s"
    yield row(f"refine, learnt {weights.round(2)}", partial(refine, weights=weights), tuning)


def drawn_example(shape: tuple[int, ...], n_classes: int) -> Example:
    """Random regions in noisy colours. The scores are shifted, blurred and noisy."""
    rng = np.random.default_rng(0)
    axes = range(len(shape))
    fields = ndimage.gaussian_filter(rng.normal(size=(*shape, n_classes)), shape[0] / 16, axes=axes)
    truth = fields.argmax(axis=-1)
    picture = rng.normal(rng.uniform(0, 255, (n_classes, 3))[truth], 25).clip(0, 255).astype(np.uint8)
    blurred = ndimage.gaussian_filter(np.eye(n_classes)[np.roll(truth, 2, axis=0)], 3, axes=axes)
    return picture, special.softmax(rng.normal(4 * blurred), axis=-1).astype(np.float32), truth


def large_inputs() -> Iterator[list[str]]:
    for shape, n_classes in [((512, 512), 21), ((96, 96, 96), 2), ((96, 96, 96), 4), ((96, 96, 96), 21)]:
        picture, probabilities, truth = drawn_example(shape, n_classes)
        methods: dict[str, Method] = {"refine": refine}
        if len(shape) == 2:
            methods["pydensecrf"] = partial(dense_crf, setting=(20, 25, 5))
        for name, method in methods.items():
            call = partial(method, picture, probabilities)
            call()
            began = time.process_time()
            labels = call()
            seconds = time.process_time() - began
            memory = f"{peak_bytes(call) / 1e9:.2f} GB" if method is refine else ""
            wrong = [f"{(found != truth).mean():.1%}" for found in (probabilities.argmax(axis=-1), labels)]
            yield [" x ".join(map(str, shape)), str(n_classes), name, *wrong, f"{seconds:.2f} s", memory]


def main(pictures: Path, scores: Path | None = None) -> None:
    files = picture_files(pictures)
    photographs = [read_example(file) for file in files]
    header = ["method", "overlap", "a picture", "tuning"]
    simulated = [
        (picture, simulated_scores(truth, seed), truth) for seed, (picture, truth) in enumerate(photographs)
    ]
    print_table("Simulated scores", header, comparison(simulated))
    if scores is not None:
        real = [
            (picture, enlarged(picture, np.load(scores / f"{file.stem}.npy")), truth)
            for file, (picture, truth) in zip(files, photographs, strict=True)
        ]
        print_table("A network's scores", header, comparison(real))
    header = ["size", "classes", "method", "wrong before", "wrong after", "time", "memory"]
    print_table("Large inputs", header, large_inputs())


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    with one_core():
        main(*map(Path, sys.argv[1:]))
