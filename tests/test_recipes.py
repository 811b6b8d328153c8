"""The manual's recipes run as they are printed, in three lines, and improve on their input."""

import re

import numpy as np
import pytest
from scipy import special

import sgga_core as sg
from sgga_core import resources

PAGE = (resources.NOTEBOOKS.with_name("docs") / "pictures.md").read_text("utf-8")
RECIPES = dict(re.findall(r"(?s)\n\*\*([\w -]+)\.\*\*.*?```python\n(.*?)\n```", PAGE))
DISC = np.hypot(*np.mgrid[-12:12, -15:15]) < 8


@pytest.mark.parametrize(
    ("title", "object_of"),
    [
        ("Scores to labels", lambda names: names["labels"] == 1),
        ("Strokes to a cut-out", lambda names: names["cutout"][..., 3] == 255),
        ("A volume to tissue classes", lambda names: names["tissue"][1:] == 1),
    ],
)
def test_a_recipe_finds_the_disc(title, object_of):
    rng, strokes = np.random.default_rng(0), np.zeros(DISC.shape, int)
    strokes[1, 2:25], strokes[12, 11:19] = 1, 2
    names = {
        "np": np,
        "sg": sg,
        "image": rng.normal(np.where(DISC[..., None], (150, 90, 70), (90, 90, 130)), 12).astype(np.uint8),
        "p": special.softmax(rng.normal([1.0 * ~DISC, 1.0 * DISC]), axis=0),
        "strokes": strokes,
        "volume": rng.normal([10 * DISC] * 4, 4),
        "inside": np.broadcast_to(np.arange(4)[:, None, None] > 0, (4, *DISC.shape)),
        "means": np.array([0, 10]),
        "sigma": 4,
    }
    exec(RECIPES[title], names)
    assert len(RECIPES[title].splitlines()) <= 3 and (object_of(names) == DISC).mean() > 0.96
