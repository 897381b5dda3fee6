"""Intervals cover what they say, however few the failures."""

import numpy as np
import pytest

from alice_viz.evaluation.estimate import mean, share
from alice_viz.evaluation.ranking import augrc, auroc
from benchmarks.simulated import SCORES, interval_coverage


@pytest.mark.parametrize(("kind", "failures"), list(zip(SCORES, (3, 30, 10, 300), strict=True)))
def test_each_interval_covers_at_least_92_percent(kind, failures):
    assert min(interval_coverage(kind, max(500, 4 * failures), failures, 300).values()) >= 0.92


@pytest.mark.parametrize("hits", [0, 1, 30, 200])
def test_the_interval_of_a_mean_of_zeros_and_ones_is_the_exact_one(hits):
    flags = np.arange(200) < hits
    found, exact = mean(flags * 1.0), share(flags)
    assert (found.low, found.high) == pytest.approx((exact.low, exact.high), abs=1e-3)


def test_a_flawless_sample_does_not_prove_a_flawless_score():
    scores = np.linspace(0, 1, 300)
    assert augrc(scores, scores >= 0).high > 0.005
    assert auroc(scores, scores > 0.008).low < 0.6 < 0.95 < auroc(scores, scores > 0.5).low
