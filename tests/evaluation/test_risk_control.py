"""The tests that certify a threshold, on rows whose true risk is known."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.stats import binom

from alice_viz.evaluation.risk import Outcomes
from alice_viz.evaluation.risk_control import LEAST_EPSILON, fewest_rows, missed_floor, passing, rows_needed

# The chance of failure at each score, for scores that are uniform on 0 to 1.
RISKS = {
    "falling": lambda score: 0.3 * (1 - score) ** 2,
    "always just too high": lambda score: 0.0505 + 0 * score,
    "not monotone": lambda score: 0.01 + 0.25 * (np.abs(score - 0.5) < 0.07) + 0.3 * (score < 0.1),
    "worst at the top": lambda score: 0.02 + 0.2 * (score > 0.85),
}


def draw(chance, n_rows, rng):
    scores = rng.random(n_rows)
    return Outcomes(scores, rng.random(n_rows) > chance(scores))


def flawless(n_rows):
    return Outcomes(np.full(n_rows, 0.99), np.ones(n_rows, dtype=bool))


@pytest.mark.parametrize("shape", RISKS)
def test_a_certificate_at_90_percent_breaks_in_at_most_66_of_500_simulations(shape):
    chance = RISKS[shape]
    found = [passing(draw(chance, 1000, np.random.default_rng(seed)), 0.05, 0.1) for seed in range(500)]
    broken = sum(
        any(chance(np.linspace(e, 1, 500)).mean() > 0.05 for e in passed[[0, -1]]) for passed in found if len(passed)
    )
    assert broken <= 66
    assert sum(map(len, found)) > 5000 or shape not in ("falling", "not monotone")


@pytest.mark.parametrize("seed", range(60))
def test_a_looser_risk_or_a_lower_confidence_only_adds_to_what_is_certified(seed):
    rng = np.random.default_rng(seed)
    rows = draw(list(RISKS.values())[seed % 4], int(rng.choice([30, 120, 500, 3000])), rng)
    rows = Outcomes(rows.scores.round(int(rng.choice([1, 2, 9]))), rows.competent)
    risks, levels = (
        np.sort([0.7, *np.exp(rng.uniform(-5.5, -0.5, 14))]),
        np.sort([0.1, *np.exp(rng.uniform(-8, -0.4, 6))]),
    )
    found = [[set(passing(rows, risk, level)) for level in levels] for risk in risks]
    for line in [*found, *zip(*found, strict=True)]:
        assert all(strict <= loose for strict, loose in pairwise(line))
    assert found[-1][-1]


@pytest.mark.parametrize(("risk", "level", "errors"), [(0.02, 0.1, 0), (0.05, 0.01, 4), (0.5, 0.3, 2), (1e-4, 1e-3, 1)])
def test_the_fewest_rows_are_the_first_that_pass(risk, level, errors):
    rows = fewest_rows(risk, level, errors)
    assert binom.cdf(errors, rows, risk) <= level < binom.cdf(errors, rows - 1, risk)


def test_without_errors_2_percent_takes_114_rows():
    assert [len(passing(flawless(n_rows), 0.02, 0.1)) for n_rows in (0, 113, 114, 119, 120)] == [0, 0, 1, 1, 1]


def test_no_risk_is_so_lenient_that_any_score_is_trusted():
    assert passing(flawless(200), 0.5, 0.1)[-1] == 0.495
    hopeless = Outcomes(np.r_[np.full(200, 0.9), 1e-26, 0.06], np.ones(202, dtype=bool))
    assert passing(hopeless, 0.5, 0.1)[-1] == LEAST_EPSILON


def test_the_floor_for_a_missed_class_is_the_least_that_passes():
    rows = draw(RISKS["falling"], 300, np.random.default_rng(0))
    passes = [
        e for e in np.sort(rows.scores) if binom.cdf((~rows.competent & (rows.scores > e)).sum(), 300, 0.04) <= 0.1
    ]
    assert missed_floor(rows, 0.04, 0.1) == passes[0] > 0.1
    assert (missed_floor(rows, 0.5, 0.1), missed_floor(flawless(20), 0.04, 0.1)) == (0, None)


def test_the_rows_said_to_be_needed_usually_suffice():
    rng = np.random.default_rng(0)

    def calibrated(n_rows):
        scores = 1 - 0.3 * rng.random(n_rows) ** 3
        return Outcomes(scores, rng.random(n_rows) < scores)

    needed = rows_needed(calibrated(5000), 0.01, 0.1)
    passes = [np.mean([len(passing(calibrated(n), 0.01, 0.1)) > 0 for _ in range(60)]) for n in (needed // 4, needed)]
    assert passes[0] < 0.4 < 0.6 < passes[1]
    assert rows_needed(draw(lambda score: 0.3 + 0 * score, 5000, rng), 0.01, 0.1) is None
