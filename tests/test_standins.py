import numpy as np
import pytest

from sgga_core.lab import standins


@pytest.mark.parametrize("replaced", ["venus", "penguin", "clownfish"])
def test_a_stand_in_has_its_own_name_and_no_benchmark_numbers(replaced):
    data = standins.STAND_INS[replaced](size=40)
    assert data.stand_in and data.name != replaced and data.best_known is None
    assert max(data.mrf.shape) == 40
    assert all(image.shape[:2] == data.mrf.shape for image in data.images.values())


def test_the_motorcycles_truth_matches_better_than_its_neighbours():
    data = standins.motorcycle(120)
    known = np.flatnonzero((data.truth > 1) & (data.truth < data.mrf.max_labels - 2))
    labels = data.truth.ravel()[known].round().astype(int)
    assert np.argmin([data.mrf.unary[known, labels + shift].mean() for shift in (-1, 0, 1)]) == 1


def test_the_photograph_has_the_clownfishs_size():
    mrf = standins.coffee().mrf
    assert (*mrf.shape, mrf.max_labels) == (240, 360, 12)
