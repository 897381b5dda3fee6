"""A finished comparison on a table, and its JSON file (docs/formats.md)."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alice_viz.bayes.diagnosis import convergence_problem
from alice_viz.bounds import checked_number
from alice_viz.comparison import paired
from alice_viz.comparison.measures import (
    ALL_MEASURES,
    DIAGNOSTICS,
    FOR_CLASSIFIERS,
    MEASURES,
    REGRESSION_MEASURES,
    Measure,
    measure_words,
    measures_in,
)
from alice_viz.data.tasks import REGRESSION
from alice_viz.display import Cell, result_html
from alice_viz.evaluation.estimate import share_bounds
from alice_viz.exceptions import InputError
from alice_viz.execution.files import first_bytes, write_file
from alice_viz.text import counted, exact_percent, listed

KIND, FORMAT_VERSION = "alice-viz comparison", 2
_CLASSIFICATION_VERSION = 1
"""Format 2 adds regression, so a classification's file is still one that earlier releases open."""
UNDEFINED = "not defined"
_MARKS = {
    paired.BEST: ("▲ best", "good"),
    paired.TIED: ("= tie", ""),
    paired.WORSE: ("▼ worse", "bad"),
    paired.LEADS: ("△ leads", ""),
    paired.UNDECIDED: ("? undecided", ""),
    "": ("", ""),
}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Models measured on the same splits. `compare` makes one.

    Attributes
    ----------
    splits : pandas.DataFrame
        A row for each model and split, with a column for each measure.
    summary : pandas.DataFrame
        A row for each measure and model, with the mean, the deviation, and how the model ranks.
    differences : pandas.DataFrame
        A row for each measure and pair of models, with the corrected interval and the better one, or "tie".

    Examples
    --------
    >>> import alice_viz
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> comparison = alice_viz.compare({"linear": "fit:logistic", "guess": DummyClassifier()}, X, y, splits=5)
    >>> comparison.differences.set_index("measure").loc["accuracy", "better"]
    'linear'
    """

    _content: dict[str, Any]

    def __repr__(self) -> str:
        return f"Comparison({about(self)})"

    def _repr_html_(self) -> str:
        header, lines = summary_cells(self)
        table = [header]
        for name, *cells in lines:
            if any(cell.text != UNDEFINED for cell in cells):
                table.append([name.text, *(c.text if c.text == UNDEFINED else f"{c.text} {c.mark}" for c in cells)])
        notes = [
            "Mean ± deviation over the splits.",
            *(words for words, _ in sampler_notes(self)),
            *regression_notes(self),
        ]
        return result_html(about(self), self.recommendation(), tables=[table], notes=notes)

    @cached_property
    def splits(self) -> pd.DataFrame:
        rows = [
            {"model": name, "split": number} | measures
            for name, model in self._content["models"].items()
            for number, measures in enumerate(model["splits"])
        ]
        measured = list(REGRESSION_MEASURES) if is_regression(self) else [*MEASURES, *DIAGNOSTICS]
        return pd.DataFrame(rows, columns=["model", "split", *measured]).astype(dict.fromkeys(measured, float))

    @cached_property
    def differences(self) -> pd.DataFrame:
        return paired.differences(self.splits, self._content["test_rows"] / self._content["train_rows"])

    @cached_property
    def summary(self) -> pd.DataFrame:
        return paired.summary(self.splits, self.differences)

    def recommendation(self, weights: Mapping[str, float] | None = None) -> str:
        """Say which model to ship.

        Parameters
        ----------
        weights : mapping of str to float, optional
            The measures that count, and by how much. By default as in docs/comparing.md.

        Returns
        -------
        str
            One sentence, with the reason.

        Examples
        --------
        >>> import alice_viz
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.dummy import DummyClassifier
        >>> X, y = load_iris(return_X_y=True)
        >>> comparison = alice_viz.compare({"linear": "fit:logistic", "guess": DummyClassifier()}, X, y, splits=5)
        >>> "linear" in comparison.recommendation({"accuracy": 1})
        True
        """
        chosen = usual_weights(self) if weights is None else checked_weights(weights, measures_in(self.splits))
        return paired.recommendation(list(self._content["models"]), self.differences, chosen)


def is_regression(comparison: Comparison) -> bool:
    return content_of(comparison).get("task") == REGRESSION


def usual_weights(comparison: Comparison) -> dict[str, float]:
    return {name: measure.weight for name, measure in measures_in(comparison.splits).items()}


def checked_weights(weights: Mapping[str, Any], measures: Mapping[str, Measure]) -> dict[str, float]:
    if unknown := [name for name in weights if name not in measures]:
        raise InputError(f"There is no measure called {unknown[0]!r} to weigh. Choose from: {listed(measures)}.")
    return {name: checked_number(f"The weight of {name}", value, 0, np.inf) for name, value in weights.items()}


def content_of(comparison: Comparison) -> dict[str, Any]:
    """As it is stored. The keys are part of the file's format."""
    return comparison._content


def about(comparison: Comparison) -> str:
    content = content_of(comparison)
    splits = counted(comparison.splits["split"].nunique(), "stratified split")
    validation = f", {content['validation_rows']:,} validation" if is_regression(comparison) else ""
    return (
        f"{listed(content['models'], 12)} on {content['data']}: {splits} of about {content['train_rows']:,} training"
        f"{validation} and {content['test_rows']:,} test rows"
    )


def summary_cells(comparison: Comparison) -> tuple[list[str], list[list[Cell]]]:
    """The summary table's header and rows."""
    rows = []
    for name, part in comparison.summary.groupby("measure", sort=False):
        measure = (ALL_MEASURES | DIAGNOSTICS)[name]
        words = partial(measure_words, name, unit=content_of(comparison).get("unit", ""))
        cells = [
            Cell(UNDEFINED, row.reason)
            if row.reason
            else Cell(
                words(row.mean) + ("" if pd.isna(row.sd) else f" ± {words(row.sd, digits=2)}"),
                *_MARKS[row.standing],
            )
            for row in part.itertuples()
        ]
        rows.append([Cell(measure.title, measure.meaning), *cells])
    return ["Measure", *content_of(comparison)["models"]], rows


def regression_notes(comparison: Comparison) -> list[str]:
    """What the certified coverage is of, and what does not apply."""
    if not is_regression(comparison):
        return []
    content = content_of(comparison)
    promise = (
        f"Coverage is certified at a risk of {exact_percent(content['risk'])} with "
        f"{exact_percent(content['confidence'])} confidence, for {content['error']} errors of {content['tolerance']} "
        "or more."
    )
    if not content["delta_given"]:
        promise += f" That δ is the default of {next(iter(content['models']))} on the first split's tuning rows."
    if not comparison.splits["coverage"].any():
        promise += " No model could be certified on any split: allow a higher risk or a larger δ, or give more rows."
    return [promise, FOR_CLASSIFIERS]


def sampler_notes(comparison: Comparison) -> list[tuple[str, bool]]:
    """For each Bayesian model, its priors and the worst of its fits in words, and whether that is bad."""
    notes = []
    for name, model in content_of(comparison)["models"].items():
        fits, posterior = comparison.splits[comparison.splits["model"] == name], model.get("posterior")
        if not posterior:
            continue
        scale = posterior["temperature_scale"]
        priors = f"θ ~ N(0, {posterior['prior_scale']:g}²)" + (f", log β ~ N(0, {scale:g}²)" if scale else "")
        bad = sum(
            bool(convergence_problem(f.r_hat, f.ess, f.divergences, posterior["chains"])) for f in fits.itertuples()
        )
        words = (
            f"{name}: {priors}; {posterior['chains']} chains of {posterior['draws']:,} draws. Over all fits the "
            f"largest R-hat is {fits['r_hat'].max():.3f}, the smallest effective sample {fits['ess'].min():,.0f}, and "
            f"{counted(int(fits['divergences'].sum()), 'step')} diverged. "
            f"Compiling took {model['compile_seconds']:.1f} s, which the fit time leaves out."
        )
        if bad:
            words += f" {bad} of {len(fits)} fits may not have converged."
        notes.append((words, bool(bad)))
    return notes


def calibration_table(comparison: Comparison) -> pd.DataFrame:
    """Every class's probabilities over all splits, in SCE's bins. Intervals count a row that recurs only once."""
    content, parts = content_of(comparison), []
    for name, model in content["models"].items():
        rows, expected, observed = np.array(model["bins"])[:, np.array(model["bins"][0]) > 0]
        repeats = max(1, len(model["splits"]) * content["test_rows"] / (content["train_rows"] + content["test_rows"]))
        low, high = share_bounds(observed / repeats, rows / repeats)
        found = {"probability": expected / rows, "frequency": observed / rows, "low": low, "high": high}
        parts.append(pd.DataFrame({"model": name, **found, "predictions": rows.astype(int)}))
    return pd.concat(parts, ignore_index=True)


def write_comparison(comparison: Comparison, path: Path) -> None:
    version = FORMAT_VERSION if is_regression(comparison) else _CLASSIFICATION_VERSION
    content = {"format": KIND, "format_version": version} | content_of(comparison)
    write_file(path, json.dumps(content, ensure_ascii=False, separators=(",", ":")).encode() + b"\n")


def is_comparison(path: Path) -> bool:
    """Whether `compare --out` or `reproduce iris` wrote this file, going by its first bytes."""
    start = first_bytes(path)
    return b'"format":"alice-vizcomparison"' in start or b'"experiment":"iris"' in start


def read_comparison(path: Path) -> Comparison:
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} was written by a newer alice-viz. Upgrade alice-viz.")
        comparison = Comparison(content.get("details", content))
        about(comparison), sampler_notes(comparison), comparison.summary
        (regression_notes if is_regression(comparison) else calibration_table)(comparison)
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError, ZeroDivisionError):
        raise InputError(f"{path} is not as `alice-viz compare --out` wrote it. Compare again.") from None
    return comparison
