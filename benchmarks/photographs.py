"""The defaults on photographs: python benchmarks/photographs.py [stereo] [denoise] [large]"""

import io
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import papermill
from measure import print_table
from PIL import Image
from skimage import data, metrics, restoration, transform

import sgga_core as sg
from sgga_core import resources
from sgga_core.lab import standins

TV_WEIGHTS = (0.01, 0.02, 0.035, 0.05, 0.07, 0.1, 0.14, 0.2)  # scikit-image's default is 0.1


def eight_bits(values: np.ndarray) -> np.ndarray:
    return values.round().clip(0, 255).astype(np.uint8)


def stereo() -> None:
    rng = np.random.default_rng(0)

    def row(pair: sg.datasets.Dataset) -> list[str]:
        left, right, truth = pair.images["left"], pair.images["right"], np.asarray(pair.truth)
        cases = [
            (left, right, truth),
            (left, eight_bits(0.9 * right), truth),
            (left[::-1], right[::-1], truth[::-1]),
            (left[..., 1], right[..., 1], truth),
            (eight_bits(rng.normal(left, 3)), eight_bits(rng.normal(right, 3)), truth),
        ]
        errors = [np.abs(sg.solve(sg.problems.stereo(*sides)).labels - true) for *sides, true in cases]
        shares = [f"{(error[~np.isnan(error)] > 1).mean():.1%}" for error in errors]
        return [
            pair.title,
            f"{sg.problems.count_disparities(left, right)}",
            f"{np.nanmax(truth):.0f}",
            *shares,
        ]

    pairs = [standins.motorcycle(370), sg.datasets.load("venus"), sg.datasets.load("tsukuba")]
    header = ["pair", "labels", "largest shift", "as it is", "right darker", "upside down", "grey", "noise 3"]
    print_table("Stereo: pixels wrong by more than one", header, map(row, pairs))


def with_noise(clean: np.ndarray, noise: float, form: str) -> bytes:
    noisy = eight_bits(np.random.default_rng(0).normal(clean, noise))
    Image.fromarray(noisy).save(content := io.BytesIO(), form, quality=90)
    return content.getvalue()


def decibels(clean: np.ndarray, noisy: np.ndarray, ours: np.ndarray, weights: tuple[float, ...]) -> list[str]:
    """The PSNR of the input, of ours, and of total variation at its default weight and at its best."""

    def psnr(found: np.ndarray) -> float:
        return float(metrics.peak_signal_noise_ratio(clean / 255, found, data_range=1))

    axis = -1 if clean.ndim == 3 else None
    rival = {w: psnr(restoration.denoise_tv_chambolle(noisy, w, channel_axis=axis)) for w in weights}
    return [f"{value:.1f}" for value in (psnr(noisy / 255), psnr(ours), rival[0.1], max(rival.values()))]


def denoise() -> None:
    def rows() -> Iterator[list[str]]:
        cases = [
            ("astronaut", 20, "JPEG"),
            ("chelsea", 20, "JPEG"),
            ("coffee", 20, "JPEG"),
            ("camera", 20, "JPEG"),
        ]
        cases += [("astronaut", 5, "PNG"), ("astronaut", 40, "PNG"), ("grass", 20, "PNG")]
        for name, noise, form in cases:
            clean = getattr(data, name)()
            noisy = np.array(Image.open(io.BytesIO(with_noise(clean, noise, form))))
            yield [
                name,
                f"{noise}, {form}",
                *decibels(clean, noisy, sg.photographs.denoise(noisy), TV_WEIGHTS),
            ]

    print_table("Denoising: PSNR in dB", ["picture", "noise", "input", "ours", "TV", "best TV"], rows())


def large() -> None:
    """The whole notebook, from a file to the saved picture."""
    clean = eight_bits(transform.resize(data.stereo_motorcycle()[0], (1200, 1600), 3, preserve_range=True))
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "noisy.jpg")).write_bytes(with_noise(clean, 20, "JPEG"))
        began, notebook = time.perf_counter(), resources.NOTEBOOKS / "beyond" / "own_problem.ipynb"
        papermill.execute_notebook(
            notebook, None, {"noisy": str(path), "out_dir": folder}, progress_bar=False
        )
        seconds = time.perf_counter() - began
        noisy, ours = sg.read_image(path), sg.read_image(f"{path}.restored.png", as_float=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    row = [f"{seconds:.0f}", f"{peak / 1e9:.2f}", *decibels(clean, noisy, ours, (0.07, 0.1, 0.14))]
    print_table("1600 x 1200, noise 20, JPEG", ["seconds", "GB", "input", "ours", "TV", "best TV"], [row])


if __name__ == "__main__":
    for part in (stereo, denoise, large):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
