"""Which classes count as rare."""

import numpy as np
import pytest

from alice_viz.tables.imbalance import is_balanced, natural_boundary


@pytest.mark.parametrize("seed", range(5))
def test_many_classes_that_differ_by_chance_are_balanced_and_cut_near_the_middle(seed):
    counts = np.bincount(np.random.default_rng(seed).integers(150, size=4500))
    assert counts.max() > 2 * counts.min()
    assert is_balanced(counts)
    assert 50 < (counts < natural_boundary(counts)).sum() < 100


@pytest.mark.parametrize(("counts", "rare"), [([5, 12], 1), ([30] * 140 + [3] * 10, 10), ([80] * 3 + [1600] * 7, 3)])
def test_starved_classes_are_set_apart(counts, rare):
    counts = np.array(counts)
    assert not is_balanced(counts)
    assert (counts < natural_boundary(counts)).sum() == rare
