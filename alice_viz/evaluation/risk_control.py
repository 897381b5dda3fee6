"""Trust thresholds with a guarantee: Learn then Test (Angelopoulos et al. 2021), on independent rows.

Risk need not fall as ε rises, so the candidates are tested from strict to loose. The error level is spread over three
starts, and each share is handed on until a test fails (the fallback procedure, Wiens 2003).
"""

import numpy as np
from scipy.special import bdtr

from alice_viz.evaluation.risk import Outcomes

CANDIDATES = 100
LEAST_EPSILON = 0.05
"""No risk is so lenient that an input is trusted which its score all but gives up on."""
POWER = 0.8
"""`rows_needed` aims at this chance of passing."""
_MAIN_SHARE, _MAIN_ERRORS, _MAIN_COVERAGES = 0.9, 4, (0.1, 0.42)
_OTHER_COVERAGES = (0.02, 1.0)
_CLEARLY = 0.8


def candidates(outcomes: Outcomes) -> np.ndarray:
    """From strict to loose. They depend on no label, and the last lies halfway from the lowest score to 0."""
    usable = outcomes.take(outcomes.scores > LEAST_EPSILON)
    if not len(usable.scores):
        return np.empty(0)
    return np.maximum(usable.thresholds(CANDIDATES), max(LEAST_EPSILON, usable.scores.min() / 2))


def passing(outcomes: Outcomes, risk: float, level: float) -> np.ndarray:
    """The candidates that are certified. With probability 1 − ``level``, none of them has a higher risk.

    A higher ``risk`` or ``level`` only ever adds to them.
    """
    epsilons = candidates(outcomes)
    if not len(epsilons):
        return epsilons
    trusted, failed = outcomes.counts(epsilons)
    passed, held = np.zeros(len(epsilons), dtype=bool), 0.0
    for position, (added, p_value) in enumerate(
        zip(_levels(trusted, failed, risk, level), bdtr(failed, trusted, risk), strict=True)
    ):
        passed[position] = 0 < held + added >= p_value
        held = held + added if passed[position] else 0.0
    return epsilons[passed]


def _levels(trusted: np.ndarray, failed: np.ndarray, risk: float, level: float) -> np.ndarray:
    """The share of the level that starts at each candidate.

    The main start moves to fewer rows as the promise loosens, but never allows fewer errors. So the rows that it then
    adds cannot fail, provided that they lay within its allowance before, and that is made a condition.
    """
    levels, n_rows, main = np.zeros(len(trusted)), int(trusted[-1]), _MAIN_SHARE * level
    start = int(_main_start(np.asarray(n_rows), risk, main))
    if start > n_rows:
        levels[-1] = level
        return levels
    first = int(np.searchsorted(trusted, start))
    if first == 0 or bdtr(failed[first - 1], start, risk) <= main:
        levels[first] = main
    for coverage in _OTHER_COVERAGES:
        levels[np.searchsorted(trusted, coverage * n_rows)] += (level - main) / len(_OTHER_COVERAGES)
    return levels


def _main_start(n_rows: np.ndarray, risk: float, level: float) -> np.ndarray:
    """The rows that allow a few errors, within bounds on their share, and at least those that allow none."""
    least, most = (np.ceil(coverage * n_rows) for coverage in _MAIN_COVERAGES)
    return np.maximum(np.clip(fewest_rows(risk, level, _MAIN_ERRORS), least, most), fewest_rows(risk, level))


def fewest_rows(risk: float, level: float, errors: int = 0) -> int:
    """How many trusted rows pass the test when so many of them fail."""
    from scipy.stats import nbinom

    return int(min(nbinom.isf(level, errors + 1, risk), 2**53)) + errors + 1


def missed_floor(members: Outcomes, share: float, level: float) -> float | None:
    """The least ε at which at most ``share`` of a class is trusted and wrong, or None if its rows are too few.

    That share can only fall as ε rises, so one test serves all thresholds.
    """
    wrong = np.sort(members.scores[~members.competent])[::-1]
    allowed = np.count_nonzero(bdtr(np.arange(len(wrong) + 1), len(members.scores), share) <= level) - 1
    if allowed < 0:
        return None
    return float(wrong[allowed]) if allowed < len(wrong) else 0.0


def best_risk(outcomes: Outcomes) -> float:
    """A sober estimate of the least risk that a threshold reaches."""
    return float(_sober_risks(outcomes)[1].min(initial=1))


def rows_needed(outcomes: Outcomes, risk: float, level: float) -> int | None:
    """Roughly how many certifying rows like these would pass. None if no ε brings them clearly under the risk."""
    from scipy.stats import binom

    trusted, rate = _sober_risks(outcomes)
    if not (rate < _CLEARLY * risk).any():
        return None
    # The best of many noisy rates is too good, so each is raised by its standard error, at most halfway to the risk.
    rate = np.minimum(rate + np.sqrt(rate / trusted), np.maximum(rate, (rate + risk) / 2))
    sizes, main = np.ceil(fewest_rows(risk, level) * np.geomspace(1, 1e5, 200)), _MAIN_SHARE * level
    starts = np.minimum(_main_start(sizes, risk, main), sizes)
    rates = np.interp(starts / sizes, trusted / trusted[-1], rate)
    likely = binom.cdf(binom.ppf(main, starts, risk) - 1, starts, rates) >= POWER
    return int(sizes[likely][0]) if likely.any() else None


def _sober_risks(outcomes: Outcomes) -> tuple[np.ndarray, np.ndarray]:
    """The trusted rows at each candidate of some size, and their failing share.

    Half a failure is added, among as many rows as the scores expect it in: a few flawless rows show no risk of 0.
    """
    trusted, failed = outcomes.counts(candidates(outcomes))
    kept = trusted >= len(outcomes.scores) * _MAIN_COVERAGES[0]
    trusted, failed = trusted[kept], failed[kept]
    expected = np.cumsum(1 - np.sort(outcomes.scores)[::-1])[trusted - 1] / trusted
    return trusted, (failed + 0.5) / (trusted + 0.5 / np.clip(expected, 1e-6, 0.5))
