"""A change that leaves a model as it was leaves its ln Z within the stated error. benchmarks/ has a longer run."""

import numpy as np
import pytest
from known_models import FAMILIES, generated, renamed, reordered, rescaled, rival_peaks


@pytest.mark.parametrize("family", range(len(FAMILIES)), ids=[family.__name__ for family in FAMILIES])
def test_stated_errors_cover_the_truth(family):
    in_errors, kl = generated(family, 1000).errors()
    assert abs(in_errors) < 3 and not abs(kl) > 0.15


@pytest.mark.parametrize("change", [renamed, reordered, rescaled])
def test_no_change_loses_a_peak(change):
    rng = np.random.default_rng(3)
    assert abs(change(rival_peaks(rng), rng).errors()[0]) < 3
