"""A real network's scores for `refinement.py`: python benchmarks/network_scores.py PICTURES SCORES

A logistic regression on the patch features of DINOv2-small tells the object from the background, with one
probability for each 14 x 14 pixels. It is fitted to the training pictures. Each of those is scored by a fit
to the others, so that its scores are no better than a new picture's.

It needs torch and transformers, which sgga does not, and downloads the model. It does not import sgga.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from masked_pictures import TRAINING, picture_files, read_example
from scipy import optimize, special
from transformers import AutoModel

MODEL = "facebook/dinov2-small"
PATCH = 14  # pixels
MEAN = np.array([0.485, 0.456, 0.406])  # of ImageNet's colours, which the model expects
DEVIATION = np.array([0.229, 0.224, 0.225])
PENALTY = 0.01  # on the classifier's squared weights, against the mean loss of a patch


def resized(planes: np.ndarray, shape: tuple[int, int], mode: str) -> torch.Tensor:
    """(1, channels, *shape), from (channels, H, W)."""
    return torch.nn.functional.interpolate(torch.tensor(planes[None], dtype=torch.float32), shape, mode=mode)


def patches(model: torch.nn.Module, file: Path) -> tuple[np.ndarray, np.ndarray]:
    """Each patch's features and a 1, as (rows, columns, features), and the share of it that is the object."""
    picture, truth = read_example(file)
    rows, columns = (round(side / PATCH) for side in truth.shape)
    colours = np.moveaxis((picture / 255 - MEAN) / DEVIATION, -1, 0)
    with torch.no_grad():
        tokens = model(resized(colours, (rows * PATCH, columns * PATCH), "bilinear")).last_hidden_state
    features = tokens[0, 1:].numpy().reshape(rows, columns, -1)  # the first token stands for the whole
    shares = resized(np.where(truth < 0, 0.5, truth)[None], (rows, columns), "area")[0, 0].numpy()
    return np.dstack([features, np.ones((rows, columns))]), shares


def fitted(examples: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    features = np.concatenate([own.reshape(shares.size, -1) for own, shares in examples])
    targets = np.concatenate([shares.ravel() for _, shares in examples])

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = features @ weights
        loss = np.mean(np.logaddexp(0, logits) - targets * logits)
        gradient = (special.expit(logits) - targets) @ features / len(targets)
        return loss + PENALTY * weights @ weights / 2, gradient + PENALTY * weights

    return optimize.minimize(loss_and_gradient, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x


def main(pictures: Path, scores: Path) -> None:
    model = AutoModel.from_pretrained(MODEL)
    files = picture_files(pictures)
    examples = {file: patches(model, file) for file in files}
    scores.mkdir(parents=True, exist_ok=True)
    for file in files:
        weights = fitted([examples[other] for other in files[TRAINING] if other != file])
        chance = special.expit(examples[file][0] @ weights)
        np.save(scores / f"{file.stem}.npy", np.dstack([1 - chance, chance]).astype(np.float32))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
