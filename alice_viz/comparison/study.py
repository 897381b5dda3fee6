"""Models trained and measured on the same repeated splits of one table."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property, partial
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from alice_viz.bayes.classifier import BayesianSoftmax
from alice_viz.bayes.criteria import psis_loo, waic
from alice_viz.bounds import checked_number
from alice_viz.comparison.candidates import Candidate
from alice_viz.comparison.measures import class_bins, on_test_rows
from alice_viz.comparison.outcome import Comparison
from alice_viz.data.copies import copies
from alice_viz.data.dataset import Dataset
from alice_viz.data.holdout import HoldoutRules, divide, nth_seed
from alice_viz.data.labels import match
from alice_viz.exceptions import InputError
from alice_viz.execution import progress
from alice_viz.execution.digest import digest
from alice_viz.execution.journal import Journal
from alice_viz.io.frames import as_frame
from alice_viz.models.encoding import Encoding, encode, feature_names, fit_encoding
from alice_viz.models.matching import classes_to_learn
from alice_viz.models.pandas_frames import plain_frame
from alice_viz.text import counted
from alice_viz.version import __version__

SPLITS, TEST_SHARE = 50, 0.3
DRAWN_ROWS, DRAWN_COLUMNS, DRAWN_PARAMETERS = 300, 4, 400

Form = tuple[str, bool]
"""How a model gets the features ("table", "column" or "encoded"), and whether the labels themselves or their codes."""

T = TypeVar("T")

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Study:
    """``given`` is a Python caller's X and y, which is how their own estimators then get them.

    It is of classifiers. Without a ``task`` that says so, labels that look like amounts are refused.
    """

    rows: Dataset
    models: Sequence[Candidate]
    test_share: float = TEST_SHARE
    group: str | None = None
    given: tuple[Any, Any] | None = None
    task: str | None = None
    _forms: dict[str, Form] = field(default_factory=dict)

    def __post_init__(self) -> None:
        checked_number("The test share (such as 0.3)", self.test_share, 0, 1, ends=False)
        if self.rows.images or not self.rows.inputs:
            raise InputError(
                f"{self.rows.source} is no table with columns to learn from. Give one, or analyse each model and "
                "compare the runs."
            )

    @cached_property
    def classes(self) -> tuple[str, ...]:
        found = classes_to_learn(self.rows, task=self.task)
        for doubt in found.doubts:
            logger.warning("%s", doubt)
        return found.names

    @cached_property
    def codes(self) -> np.ndarray:
        classes = self.classes
        assert self.rows.labels is not None
        return match(self.rows.labels, classes)[0]

    @cached_property
    def _copies(self) -> np.ndarray:
        return copies(self.rows.keys())

    def run(self, splits: int = SPLITS, seed: int = 0, *, resumable: bool = True) -> Comparison:
        def work(own: int, number: int) -> dict[str, Any]:
            return self.split(own, posteriors=not number)

        return self.gathered(self._each_split(splits, seed, work, () if resumable else None), seed)

    def _each_split(
        self, splits: int, seed: int, work: Callable[[int, int], dict[str, Any]], deciding: tuple[Any, ...] | None
    ) -> list[dict[str, Any]]:
        """``work(its seed, its number)``. Given what else is ``deciding`` the results, it resumes where it stopped."""
        if missing := int((self.codes < 0).sum()):
            logger.warning("Left out %s without a label.", counted(missing, "row"))
        groups = self.rows.columns.get(self.group or "", np.empty(0)).tolist()
        given = (self.rows.keys(), self.codes, digest(groups), [(m.name, m.source) for m in self.models])
        journal, done = None if deciding is None else Journal(given, self.test_share, seed, *deciding), []
        for number in range(splits):
            progress.report(f"Split {number + 1} of {splits}", number / splits)
            step = partial(work, nth_seed(seed, number), number)
            done.append(journal.step(f"split-{number}", step) if journal else step())
        if journal:
            journal.finish()
        return done

    def _parts(self, seed: int, shares: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
        """The labelled rows, and the part that each goes to: stratified, with equal rows and groups together."""
        known = np.flatnonzero(self.codes >= 0)
        columns = {name: values[known] for name, values in self.rows.columns.items()}
        try:
            return known, divide(
                self.codes[known], self._copies[known], columns, shares, HoldoutRules(seed, self.group)
            )
        except InputError as error:
            raise InputError(f"{self.rows.source}: {error}") from None

    def _encoded(self, parts: Sequence[np.ndarray]) -> tuple[Encoding, list[np.ndarray]]:
        """As the first part teaches."""
        encoding = fit_encoding(self.rows.take(parts[0]))[0]
        if not encoding:
            raise InputError(f"{self.rows.source}: No column is left to learn from. Give columns besides the label.")
        return encoding, [encode(encoding, self.rows.take(rows))[0].astype(np.float64) for rows in parts]

    def split(self, seed: int, *, posteriors: bool) -> dict[str, Any]:
        """Every model on one split."""
        known, parts = self._parts(seed, (1 - self.test_share, self.test_share))
        # A class that only the test rows have could not be answered, so its rows train.
        parts[~np.isin(self.codes[known], self.codes[known][parts == 0])] = 0
        train, test = known[parts == 0], known[parts == 1]
        encoding, encoded = self._encoded((train, test))

        def measured(model: Candidate, form: Form) -> dict[str, Any]:
            data = encoded if form[0] == "encoded" else [self._as_given(rows, form[0]) for rows in (train, test)]
            labels = self._labels if form[1] else np.arange(len(self.classes))
            estimator, seconds = model.fitted(data[0], labels[self.codes[train]], seed)
            probabilities, predictions = model.outputs(estimator, data[1], labels)
            measures = on_test_rows(probabilities, predictions, self.codes[test]) | {"seconds": seconds}
            measures |= model.attempt(lambda: _from_draws(estimator, data[0], labels[self.codes[train]]))
            found: dict[str, Any] = {
                "measures": measures,
                "bins": class_bins(probabilities, self.codes[test]).sum(axis=1).tolist(),
                "compile_seconds": getattr(estimator, "compile_seconds_", 0.0),
            }
            if posteriors and isinstance(estimator, BayesianSoftmax):
                names = feature_names(encoding) if data is encoded else self.rows.inputs
                found["posterior"] = _posterior(estimator, names, [self.classes[code] for code in np.argsort(labels)])
            return found

        found = {model.name: self._in_a_form_that_suits(model, partial(measured, model)) for model in self.models}
        return {"train_rows": len(train), "test_rows": len(test), "models": found}

    def _in_a_form_that_suits(self, model: Candidate, measure: Callable[[Form], T]) -> T:
        """A user's estimator gets the columns and labels as they are, if it takes them. The first split decides."""
        if not model.own or model.name in self._forms:
            return measure(self._forms.get(model.name, ("encoded", False)))
        refusals = []
        features = ["table", "column", "encoded"] if len(self.rows.inputs) == 1 else ["table", "encoded"]
        for form in product(features, (True, False)):
            try:
                found = measure(form)
            except InputError as error:
                refusals.append(error)
                continue
            if form[0] == "encoded":
                logger.warning("%s gets the columns encoded as numbers, as it fails on them as they are.", model.name)
            self._forms[model.name] = form
            return found
        # A bare estimator's complaint about text is expected; what it has against the encoded columns is the news.
        raise refusals[-2 if "could not convert" in str(refusals[0]) else 0]

    def gathered(self, done: list[dict[str, Any]], seed: int) -> Comparison:
        names = [model.name for model in self.models]
        each = {name: [split["models"][name] for split in done] for name in names}
        return Comparison(
            {
                **self._about(done, seed, ("train_rows", "test_rows"), classes=list(self.classes)),
                "models": {
                    name: {
                        "splits": [fit["measures"] for fit in fits],
                        "bins": np.sum([fit["bins"] for fit in fits], axis=0).round(3).tolist(),
                        "compile_seconds": round(sum(fit["compile_seconds"] for fit in fits), 2),
                        "posterior": fits[0].get("posterior"),
                    }
                    for name, fits in each.items()
                },
                "features": self._features(),
            }
        )

    def _about(self, done: list[dict[str, Any]], seed: int, counts: Sequence[str], **more: Any) -> dict[str, Any]:
        return {
            "data": Path(self.rows.source).name,
            **more,
            "seed": seed,
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "libraries": {"alice-viz": __version__, "scikit-learn": version("scikit-learn")},
            **{key: round(float(np.mean([split[key] for split in done]))) for key in counts},
        }

    @cached_property
    def _labels(self) -> np.ndarray:
        """Each class as the user spells it."""
        if self.given is not None:
            codes, firsts = np.unique(self.codes, return_index=True)
            return np.array(np.ravel(self.given[1])[firsts[codes >= 0]].tolist())
        whole = all(re.fullmatch(r"0|-?[1-9]\d{0,17}", name) for name in self.classes)
        return np.array(self.classes).astype(int if whole else str)

    @cached_property
    def _frame(self) -> pd.DataFrame:
        """For a user's own estimator, which is yet to be fitted: numbers parsed, and all else as pandas gives it."""
        return plain_frame(self.rows, self.rows.offered)

    def _as_given(self, rows: np.ndarray, form: str) -> Any:
        if self.given is None or form == "column":
            frame = self._frame.iloc[rows]
            return frame[self.rows.inputs[0]].astype(object).fillna("") if form == "column" else frame
        X = self.given[0]
        if hasattr(X, "tocsr") or isinstance(X, np.ndarray):
            return (X.tocsr() if hasattr(X, "tocsr") else X)[rows]
        return (X if hasattr(X, "iloc") else as_frame(X)).iloc[rows]

    def _features(self) -> dict[str, Any]:
        """Some rows of the numeric columns that tell the classes apart best, for the pair plot."""
        known = np.flatnonzero(self.codes >= 0)
        rows = np.sort(np.random.default_rng(0).permutation(known)[:DRAWN_ROWS])
        numeric = {
            n: self.rows.columns[n].astype(float)
            for n in self.rows.inputs
            if self.rows.columns[n].dtype.kind in "iuf" and self.rows.columns[n].ndim == 1
        }

        def explained(name: str) -> float:
            kept = known[np.isfinite(numeric[name][known])]
            values, codes = numeric[name][kept], self.codes[kept]
            if not len(values) or not values.var():
                return 0.0
            means = np.bincount(codes, values) / np.maximum(np.bincount(codes), 1)
            return float(means[codes].var() / values.var())

        best = sorted(numeric, key=explained, reverse=True)[:DRAWN_COLUMNS]
        columns = {n: [v if np.isfinite(v) else None for v in numeric[n][rows].tolist()] for n in numeric if n in best}
        return {"labels": self.codes[rows].tolist(), "columns": columns, "of": len(self.rows.inputs)}


def _from_draws(estimator: Any, data: Any, targets: np.ndarray) -> dict[str, float]:
    """WAIC, PSIS-LOO and the sampler's diagnostics, for an estimator or a pipeline's end with `log_likelihood`."""
    if hasattr(estimator, "steps") and hasattr(estimator[-1], "log_likelihood"):
        data, estimator = estimator[:-1].transform(data) if len(estimator) > 1 else data, estimator[-1]
    if not hasattr(estimator, "log_likelihood"):
        return {}
    draws = np.asarray(estimator.log_likelihood(data, targets), dtype=np.float64)
    draws = draws.reshape(-1, *draws.shape[-2:])
    criterion, (loo, unreliable) = waic(draws), psis_loo(draws)
    found = {"waic": criterion.value, "lppd": criterion.lppd, "p_waic": criterion.penalty, "loo": loo}
    reported = (name for name in ("r_hat", "ess", "divergences") if hasattr(estimator, f"{name}_"))
    return found | {"loo_unreliable": unreliable} | {name: float(getattr(estimator, f"{name}_")) for name in reported}


def _posterior(model: BayesianSoftmax, features: Sequence[str], classes: Sequence[str]) -> dict[str, Any]:
    """The priors, and each parameter's draws as a histogram over their middle 99%."""
    named = [("intercept", model.intercept_draws_)]
    if model.temperatures:
        named.append(("temperature β", model.temperature_draws_))
    named += [(f"θ: {name}", model.coef_draws_[..., index]) for index, name in enumerate(features)]
    parameters = []
    for name, draws in named[: max(2, DRAWN_PARAMETERS // len(classes))]:
        for column, label in enumerate(classes):
            values = draws[..., column].ravel().astype(float)
            ends = np.quantile(values, [0.005, 0.05, 0.5, 0.95, 0.995])
            counts = np.histogram(values, 20, (ends[0], ends[-1]))[0]
            parameters.append(
                {"name": name, "class": label, "quantiles": ends.round(4).tolist(), "counts": counts.tolist()}
            )
    priors = {
        "prior_scale": model.prior_scale,
        "temperature_scale": model.temperature_scale if model.temperatures else None,
    }
    return priors | {"chains": model.chains, "draws": model.draws, "features": len(features), "parameters": parameters}
