"""Differences between models on the same splits, and what follows from them."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from alice_viz.comparison.measures import ALL_MEASURES, DIAGNOSTICS, NO_DRAWS, measures_in
from alice_viz.text import listed

LEVEL = 0.05
TIE = "tie"
BEST, TIED, WORSE = "best", "tied for best", "worse"
UNDECIDED, LEADS = "undecided", "leads"
"""Too noisy to lose, though no better on average than a model that has lost; and ahead of all but such a model."""
_TIMING_SHARE, _TIMING_SECONDS = 0.2, 0.01
"""Fit times that are closer than either are a tie: that much comes from whatever else the machine is doing."""


def corrected_test(differences: np.ndarray, ratio: float) -> tuple[float, float]:
    """Half the width of the mean's 95% interval, and its p-value (Nadeau and Bengio 2003).

    Splits share rows, so the mean's variance is not s² / J but s² (1 / J + ``ratio``), test rows over training rows.
    """
    count, mean = len(differences), float(differences.mean())
    if count < 2:
        return np.nan, 1.0
    error = float(np.sqrt(differences.var(ddof=1) * (1 / count + ratio)))
    if error > 1e-9 * abs(mean):
        p_value = 2 * stdtr(count - 1, -abs(mean) / error)
    else:  # equal differences say nothing of their spread, so only their signs count
        p_value = 0.5 ** (count - 1) if mean else 1
    return float(stdtrit(count - 1, 1 - LEVEL / 2)) * error, float(p_value)


def holm(p_values: np.ndarray) -> np.ndarray:
    """P-values that hold for the whole family (Holm 1979)."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def differences(splits: pd.DataFrame, ratio: float) -> pd.DataFrame:
    """A row for each measure and pair of models that both have it. ``better`` is a model's name, or "tie"."""
    columns, rows = ["measure", "first", "second", "difference", "low", "high", "p_value", "better"], []
    for name, measure in measures_in(splits).items():
        values = {model: part[name].to_numpy() for model, part in splits.groupby("model", sort=False)}
        pairs = list(combinations([model for model in values if not np.isnan(values[model]).any()], 2))
        tests = [corrected_test(values[first] - values[second], ratio) for first, second in pairs]
        found, wins = [], set()
        for (first, second), (half, _), p_value in zip(
            pairs, tests, holm(np.array([p for _, p in tests])), strict=True
        ):
            gap = float(np.mean(values[first] - values[second]))
            noise = max(_TIMING_SECONDS, _TIMING_SHARE * values[first].mean()) if name == "seconds" else 1e-12
            if p_value <= LEVEL and abs(gap) > noise:
                wins.add((first, second) if (gap > 0) == measure.higher_is_better else (second, first))
            found.append((name, first, second, gap, gap - half, gap + half, p_value))
        # The verdicts hold together, so what follows from them holds too: a model beats those that its losers beat.
        for middle in values:
            wins |= {(high, low) for high in values for low in values if {(high, middle), (middle, low)} <= wins}
        rows += [(*row, row[1] if row[1:3] in wins else row[2] if row[2:0:-1] in wins else TIE) for row in found]
    return pd.DataFrame(rows, columns=columns)


def _wins_ties_losses(pairs: pd.DataFrame, model: str) -> tuple[int, int, int]:
    """How often the model wins, ties and loses."""
    own = pairs.loc[(pairs["first"] == model) | (pairs["second"] == model), "better"]
    wins, ties = int((own == model).sum()), int((own == TIE).sum())
    return wins, ties, len(own) - wins - ties


def _standings(pairs: pd.DataFrame, merit: pd.Series) -> dict[str, str]:
    """No model is marked a tie alone, or behind one that is marked worse."""
    tallies = {model: _wins_ties_losses(pairs, model) for model in merit.index}
    best_loser = max((merit[model] for model, (_, _, losses) in tallies.items() if losses), default=-np.inf)
    found = {
        model: WORSE if losses else (TIED if merit[model] > best_loser else UNDECIDED) if ties else BEST if wins else ""
        for model, (wins, ties, losses) in tallies.items()
    }
    alone = list(found.values()).count(TIED) == 1
    return {model: LEADS if standing == TIED and alone else standing for model, standing in found.items()}


def summary(splits: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """A row for each measure and model: its mean and deviation over the splits, and how it stands."""
    rows = []
    for name in [
        *measures_in(splits),
        *(name for name in DIAGNOSTICS if name in splits and splits[name].notna().any()),
    ]:
        means = splits.groupby("model", sort=False)[name].mean()
        standings = _standings(
            pairs[pairs["measure"] == name], means if (ALL_MEASURES | DIAGNOSTICS)[name].higher_is_better else -means
        )
        for model, part in splits.groupby("model", sort=False):
            found = {"mean": part[name].mean(), "sd": part[name].std(), "standing": standings[model]}
            reason = ""
            if part[name].isna().all():
                reason = NO_DRAWS if part["waic"].isna().all() else "it does not report this"
            rows.append({"measure": name, "model": model, **found, "reason": reason})
    return pd.DataFrame(rows)


def merits(models: list[str], pairs: pd.DataFrame, weights: Mapping[str, float]) -> pd.Series:
    """From 0 to 1: the weighted share of its comparisons that each model wins. A tie, or none, counts half."""
    points, total = pd.Series(0.0, models), sum(weights.values())
    for name, weight in weights.items():
        for model in models:
            wins, _, losses = _wins_ties_losses(pairs[pairs["measure"] == name], model)
            points[model] += weight * (wins - losses) / (len(models) - 1)
    return 0.5 + points / (2 * total or 1)


def recommendation(models: list[str], pairs: pd.DataFrame, weights: Mapping[str, float]) -> str:
    """Which model to ship under these weights, and why, in a sentence."""
    if not any(weights.values()):
        return "Give some measure a weight to get a recommendation."
    merit, counting = merits(models, pairs, weights), pairs[pairs["measure"].map(weights).fillna(0) > 0]
    leaders = list(merit.index[merit > merit.max() - 1e-9])
    if len(leaders) > 1:
        among = counting[counting["first"].isin(leaders) & counting["second"].isin(leaders)]
        why = "no difference is beyond the noise" if (among["better"] == TIE).all() else "their strengths balance"
        return f"It is a tie between {' and '.join(leaders)}: {why}."
    tallies = {name: _wins_ties_losses(part, leaders[0]) for name, part in counting.groupby("measure", sort=False)}
    ahead = [ALL_MEASURES[name].title for name, (wins, _, losses) in tallies.items() if wins > losses]
    behind = [ALL_MEASURES[name].title for name, (wins, _, losses) in tallies.items() if wins < losses]
    though = f", though it trails on {listed(behind)}" if behind else ""
    if ahead == [ALL_MEASURES["seconds"].title] and not behind and len(tallies) > 1:
        return f"No model clearly predicts better. Choose {leaders[0]}, which trains fastest."
    best = [ALL_MEASURES[name].title for name, (wins, ties, losses) in tallies.items() if wins and not ties + losses]
    strengths = [f"leads on {listed(best)}"] if best else []
    if some := [title for title in ahead if title not in best]:
        strengths.append(f"beats some of the others on {listed(some)}")
    reasons = f"{', and '.join(strengths)}{though}".replace("Fit time (s)", "fit time").replace(
        "Certified", "certified"
    )
    return f"Choose {leaders[0]}: it {reasons}."
