"""Each published claim, judged by a result. A claim is about the paper's own score, `alice-paper`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from alice_viz.evaluation.health import GOOD_ECE
from alice_viz.experiments.results import Result
from alice_viz.text import listed

HOLDS, FAILS, UNTESTED = "holds", "does not hold", "not tested at this size"
CLOSE = 0.05
"""How near to a published figure counts as reaching it."""
_RIVALS = ["softmax", "trust-score", "no-indicator", "no-familiarity", "no-probe"]

Finding = tuple[bool | None, str]


@dataclass(frozen=True)
class Claim:
    """``calibrated`` is what the same test gives for the calibrated method, where it applies."""

    claim: str
    verdict: str
    measured: str
    calibrated: str


def _grid(table: pd.DataFrame, metric: str, error: str = "", cases: str = "", values: str = "mean") -> pd.DataFrame:
    """Cases × estimators, without the cases in which the metric is not defined."""
    part = table[(table["metric"] == metric) & table["error"].str.startswith(error) & (table["trials"] > 0)]
    part = part[part["case"].str.contains(cases)]
    names = part["case"] if error or part["error"].nunique() < 2 else part["case"] + " under " + part["error"]
    return part.assign(case=names).pivot_table(values, "case", "estimator", sort=False, dropna=False)


def _span(values: pd.Series) -> str:
    return " to ".join(dict.fromkeys((f"{values.min():.3f}", f"{values.max():.3f}")))


def _leads(error: str = "", cases: str = "", margin: float = 0.002) -> Callable[[pd.DataFrame, str], Finding]:
    def test(table: pd.DataFrame, ours: str) -> Finding:
        grid = _grid(table, "map", error, cases)
        if grid.empty:
            return None, "mAP is not defined"
        rivals = grid[[name for name in _RIVALS if name in grid]]
        behind = [
            f"{rivals.loc[case].idxmax()} on {case} ({grid.loc[case, ours]:.3f} against {rivals.loc[case].max():.3f})"
            for case in grid.index[grid[ours] < rivals.max(axis=1) - margin]
        ]
        found = f"mAP {_span(grid[ours])}"
        return (
            not behind,
            f"{found}; behind {listed(behind, 3)}" if behind else f"{found}; best rival {_span(rivals.max(axis=1))}",
        )

    return test


def _at_least(least: float, error: str = "", cases: str = "") -> Callable[[pd.DataFrame, str], Finding]:
    def test(table: pd.DataFrame, ours: str) -> Finding:
        grid = _grid(table, "map", error, cases)
        if grid.empty:
            return None, "mAP is not defined"
        short = [f"{case} ({value:.3f})" for case, value in grid[ours].items() if value < least]
        return not short, f"mAP {_span(grid[ours])}" + (f"; short on {listed(short, 3)}" if short else "")

    return test


def _as_published(table: pd.DataFrame, ours: str) -> Finding:
    measured = _grid(table, "map")
    gaps = (measured - _grid(table, "map", values="published")).get(ours, pd.Series()).dropna()
    if gaps.empty:
        return None, "mAP is not defined"
    worst = gaps.idxmin()
    return gaps[worst] >= -CLOSE, f"at worst {gaps[worst]:+.3f} from the published mAP, at {worst}"


def _ablation_at_chance(table: pd.DataFrame, ours: str) -> Finding:
    gap = (_grid(table, "map") - _grid(table, "chance"))["no-familiarity"].abs().max()
    return gap < 0.01, f"at most {gap:.3f} from the chance level" if ours == "alice-paper" else ""


def _lower_in_overlap(table: pd.DataFrame, ours: str) -> Finding:
    scores, competent = _grid(table, "mean_score"), _grid(table, "competent")
    if len(scores) < 2 or not competent[ours].any():
        return None, "the model is competent nowhere, or the classes are nowhere apart"
    (mixed, apart), truth = scores[ours], competent[ours]
    words = "mean score {:.3f} against {:.3f} elsewhere; competent {:.3f} against {:.3f}".format(mixed, apart, *truth)
    return mixed < apart / 2, words


def _calibrated(table: pd.DataFrame, ours: str) -> Finding:
    errors = _grid(table, "ece")[ours]
    return errors.max() <= GOOD_ECE, f"ECE {_span(errors)}, worst at {errors.idxmax()}"


# Whether a claim is about published numbers, which only the published size can test; the claim; its test.
_CLAIMS: dict[str, list[tuple[bool, str, Callable[[pd.DataFrame, str], Finding]]]] = {
    "digits": [
        (
            True,
            "ALICE has an mAP of at least .98 under cross-entropy, however the model is fitted",
            _at_least(0.98, "cross"),
        ),
        (False, "No other score beats it under cross-entropy", _leads("cross")),
        (True, "It has an mAP of at least .98 under squared error", _at_least(0.98, "mse")),
        (True, "It has an mAP of at least .98 under 0-1 error", _at_least(0.98, "zero")),
    ],
    "vgg": [
        (False, "No other score beats ALICE on an underfit, a trained or an overfit VGG16", _leads()),
        (True, "It reaches Table 1's mAP", _as_published),
    ],
    "imbalance": [
        (False, "On the low-count classes ALICE beats the other three scores", _leads(cases="low", margin=0)),
        (True, "There its mAP is above .9", _at_least(0.9, cases="low")),
    ],
    "shift": [
        (False, "Without p(D|x), the score is at the chance level", _ablation_at_chance),
        (False, "ALICE beats softmax and Trust Score at every proportion of far data", _leads(cases="far", margin=0)),
        (True, "It reaches Table 2's mAP", _as_published),
    ],
    "projection": [(False, "Scores are low where classes overlap: under half of those elsewhere", _lower_in_overlap)],
    "calibration": [(False, f"ALICE is calibrated at every stage: an ECE of at most {GOOD_ECE}", _calibrated)],
    "overlap": [(True, f"ALICE comes within {CLOSE} of Table 8's mAP", _as_published)],
}


def claims(result: Result) -> list[Claim]:
    def verdict(holds: bool | None, numeric: bool) -> str:
        too_small = result.origin.size == "tiny" or (numeric and not result.origin.is_published_size)
        return UNTESTED if holds is None or too_small else HOLDS if holds else FAILS

    found = []
    for numeric, words, test in _CLAIMS.get(result.origin.experiment, []):
        with np.errstate(invalid="ignore"):
            (holds, measured), (ours, also) = (test(result.table, name) for name in ("alice-paper", "alice-calibrated"))
        found.append(Claim(words, verdict(holds, numeric), measured, also and f"{verdict(ours, numeric)}: {also}"))
    return found
