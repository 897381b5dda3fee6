"""Stored runs side by side on the test rows that they share."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr

from alice_viz.comparison.error_sizes import SIZES, Measured, certified_coverage, error_sizes, paired_differences
from alice_viz.comparison.paired import LEVEL, TIE, holm
from alice_viz.competence.regression.errors import error_words
from alice_viz.competence.settings import Settings, warn_of_idle_options
from alice_viz.data.arrangement import UNCALIBRATED
from alice_viz.data.label_scale import LabelScale
from alice_viz.data.labels import UNLABELLED
from alice_viz.data.same_rows import matching_rows
from alice_viz.data.split import Split, residuals
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.calibration import ece
from alice_viz.evaluation.estimate import share
from alice_viz.evaluation.promise import checked_confidence, checked_promise
from alice_viz.evaluation.ranking import augrc
from alice_viz.evaluation.risk import risk_curve
from alice_viz.exceptions import InputError
from alice_viz.pipeline.certificate import Certificate, certify_run
from alice_viz.pipeline.certifying_rows import units_of, validation_rows
from alice_viz.pipeline.given_settings import typed_settings
from alice_viz.store.manifest import Manifest
from alice_viz.store.record import Record
from alice_viz.tables.findings import findings_of
from alice_viz.tables.regions import region_list
from alice_viz.tables.sampling import sampled
from alice_viz.text import exact_percent, percent

USUAL_RISK = 0.02

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class SideBySide:
    """``assessments`` has each run's labelled test rows, in the first run's order."""

    records: Mapping[str, Record]
    assessments: dict[str, Assessment]
    certificates: dict[str, Certificate]
    risk: float
    confidence: float
    delta_given: bool = False

    def __len__(self) -> int:
        return len(next(iter(self.assessments.values())))

    @property
    def settings(self) -> Settings:
        """The first run's. All have its error function and δ."""
        return next(iter(self.assessments.values())).settings

    @property
    def scale(self) -> LabelScale | None:
        return next(iter(self.records.values())).scale

    @property
    def searched_rows(self) -> int:
        return len(sampled(len(self)))

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each run. ``coverage`` is at the certified threshold."""
        rows = []
        for name, assessment in self.assessments.items():
            certificate = self.certificates[name]
            found = {"competent": share(assessment.competent), "augrc": augrc(assessment.scores, assessment.competent)}
            found["ece"] = ece(assessment.scores, assessment.competent)
            row: dict[str, Any] = {"run": name, "rows": len(assessment)}
            for key in SIZES if self.scale else ():
                size = self._measured[name][key]
                row |= dict(zip((key, f"{key}_low", f"{key}_high"), (size.value, *size.positive_ends), strict=True))
            for key, estimate in found.items():
                row |= {key: estimate.value, f"{key}_low": estimate.low, f"{key}_high": estimate.high}
            rows.append(
                row | {key: getattr(certificate, key) for key in ("epsilon", "coverage", "observed_risk", "reason")}
            )
        return pd.DataFrame(rows)

    @cached_property
    def curves(self) -> pd.DataFrame:
        parts = (
            pd.DataFrame({"run": name, **asdict(risk_curve(assessment.outcomes))})
            for name, assessment in self.assessments.items()
        )
        return pd.concat(parts, ignore_index=True)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """For each two runs, how many rows only one of them handles, and whether the gap is beyond chance."""
        names = list(self.assessments)
        numbers = self._units
        rows = [
            _paired(self.assessments, first, second, numbers)
            for i, first in enumerate(names)
            for second in names[i + 1 :]
        ]
        return _decided(pd.DataFrame(rows, columns=["first", "second", "only_first", "only_second", "p_value", "lead"]))

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Of regressions' MAE, RMSE and certified coverage."""
        return paired_differences(self._measured)

    @cached_property
    def _measured(self) -> dict[str, dict[str, Measured]]:
        found = {}
        for name, rows in self.assessments.items():
            certifying = validation_rows(self.records[name], rows.settings).independent()
            coverage = certified_coverage(rows, self._units, self.certificates[name], certifying)
            found[name] = error_sizes(residuals(rows.split), self._units) | {"coverage": coverage}
        return found

    @cached_property
    def regions(self) -> pd.DataFrame:
        """Each run's confirmed failure regions, and how every other run does on their measuring rows.

        The clearest differences come first.
        """
        rows: list[tuple[Any, ...]] = []
        for name, record in self.records.items():
            chosen = sampled(len(self))
            assessments = {key: assessment.take(chosen) for key, assessment in self.assessments.items()}
            findings = findings_of(record, self.assessments[name])
            for listed in region_list(record, self.assessments[name], findings).findings:
                members = listed.region.summary.rows
                if not len(measuring := members[~findings.summariser.features.finding[members]]):
                    continue
                inside = {key: assessment.take(measuring) for key, assessment in assessments.items()}
                own = (listed.name, len(inside[name]), inside[name].failed.mean())
                rows += [
                    (*own, assessment.failed.mean(), *_paired(inside, name, other, self._units[chosen][measuring]))
                    for other, assessment in inside.items()
                    if other != name
                ]
        columns = ["region", "rows", "first_fails", "second_fails", "first", "second", "only_first", "only_second"]
        return _decided(pd.DataFrame(sorted(rows, key=lambda row: row[-2]), columns=[*columns, "p_value", "lead"]))

    @property
    def regressions(self) -> list[str]:
        """The runs that are significantly worse than the first: in the rows that they handle, MAE or RMSE."""
        first, *others = self.assessments
        tests = [self.pairs, *([self.differences[self.differences["measure"].isin(SIZES)]] if self.scale else [])]
        beaten = {name for t in tests for name in t.loc[(t["first"] == first) & (t["better"] == first), "second"]}
        return [name for name in others if name in beaten]

    @cached_property
    def _units(self) -> np.ndarray:
        """Of the first run that names groups, or else of the first."""
        name = next(
            (name for name, record in self.records.items() if record.provenance.options.get("group")),
            next(iter(self.records)),
        )
        return units_of(self.records[name], self.records[name].test)[self.assessments[name].rows]

    def only(self, first: str, second: str) -> np.ndarray:
        """Positions of the rows that the first handles and the second fails, from the second's highest score down."""
        rows = np.flatnonzero(self.assessments[first].competent & self.assessments[second].failed)
        return rows[np.argsort(-self.assessments[second].scores[rows], kind="stable")]

    @property
    def sentence(self) -> str:
        return f"{self._lowest_error} {self._widest_coverage}" if self.scale else self._widest_coverage

    @property
    def _lowest_error(self) -> str:
        assert self.scale is not None
        best, second, *_ = sorted(self._measured, key=lambda name: self._measured[name]["mae"].value)
        ours, theirs = (self.scale.words(self._measured[name]["mae"].value) for name in (best, second))
        tests = self.differences[self.differences["measure"] == "mae"]
        is_clear = tests.loc[tests[["first", "second"]].isin([best, second]).all(axis=1), "better"].item() != TIE
        noise = "" if is_clear else ", which is within the noise"
        return f"On average {best} is off by {ours} and {second} by {theirs}{noise}."

    @property
    def _tolerance(self) -> str:
        assert self.scale is not None
        return error_words(self.settings.error, self.settings.delta, self.scale, 10)

    @property
    def _widest_coverage(self) -> str:
        risk, errors = exact_percent(self.risk), f"errors of {self._tolerance} or more" if self.scale else "errors"
        covered = {name: c.coverage for name, c in self.certificates.items() if c.coverage is not None}
        if not covered:
            return f"No run can be certified for {risk} {errors}. Allow a higher risk, or label more validation rows."
        best, *others = sorted(covered, key=lambda name: -covered[name])
        rest = f"{others[0]} on {percent(covered[others[0]])}" if others else "no other run can be certified"
        limit = f"under {risk} {errors}" if self.scale else f"errors under {risk}"
        return f"With {limit}, {best} can be trusted on {percent(covered[best])} of inputs, and {rest}."

    @property
    def conditions(self) -> str:
        each = exact_percent(round(next(iter(self.certificates.values())).confidence, 5))
        return (
            f"Each threshold is certified with {each} confidence, so that the promise holds with "
            f"{exact_percent(self.confidence)} for whichever run is picked. Certified coverage also varies with the "
            "draw of the validation rows, so a small gap may be luck."
        )

    @property
    def judged_at(self) -> str | None:
        """Regressions have default tolerances of their own, so this says which one all were given."""
        if self.scale is None:
            return None
        origin = "" if self.delta_given else f", which is the default of {next(iter(self.records))}"
        return f"All runs are judged under {self.settings.error_name} error at δ = {self._tolerance}{origin}."


def side_by_side(records: Mapping[str, Record], risk: float, confidence: float, **given: Any) -> SideBySide:
    """``given`` are the settings for all runs. Saved operating points are passed over, as they may differ."""
    (first_name, first), *_ = records.items()
    confidence = checked_confidence(confidence)
    if other := next((name for name, record in records.items() if record.task != first.task), None):
        raise InputError(
            f"{first_name} is a {first.task} and {other} a {records[other].task}. Compare runs of one task."
        )
    assessments, certificates, delta_given = {}, {}, given.get("delta") is not None
    for name, record in records.items():
        try:
            settings = typed_settings(record, record.resolved, **given) if record is first else record.resolved(**given)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        try:
            assessment = record.on_test(settings).take(matching_rows(first.test, record.test))
        except InputError as error:
            raise InputError(f"{first_name} and {name} do not share their test rows: {error}") from None
        if not assessment.labelled.any():
            raise InputError(f"The test rows of {name} have no labels to compare by. Analyse with labelled test rows.")
        given = given | {"delta": settings.delta, "k": settings.k if settings.error_name == "top-k" else None}
        assessments[name] = assessment.take(assessment.labelled)
        promise = checked_promise(record.classes, risk, 1 - (1 - confidence) / len(records))
        certificates[name] = certify_run(record, settings, promise).certificate
    return SideBySide(records, assessments, certificates, risk, confidence, delta_given)


def comparable_pair(
    manifests: Mapping[str, Manifest], load: Callable[[str], Record], preferred: str | None = None
) -> list[str]:
    """The first two runs that share labelled test rows, or none. A pair with the ``preferred`` run goes first.

    Only runs whose manifests fit together are loaded.
    """

    @cache
    def labelled_test_rows(name: str) -> Split | None:
        with suppress(InputError):
            if ((test := load(name).test).labels != UNLABELLED).any():
                return test
        return None

    outlines = {
        name: (manifest["rows"]["test"], "label_scale" in manifest)
        for name, manifest in manifests.items()
        if manifest.get("design") != UNCALIBRATED
    }
    pairs = [pair for pair in combinations(outlines, 2) if outlines[pair[0]] == outlines[pair[1]]]
    for pair in sorted(pairs, key=lambda pair: preferred not in pair):
        first, second = map(labelled_test_rows, pair)
        if first is not None and second is not None:
            with suppress(InputError):
                matching_rows(first, second)
                return list(pair)
    return []


def warn_of_doubts(compared: SideBySide, *, delta: float | None, k: int | None) -> None:
    """Of the given options that had no effect, and of what puts a run's certificate in doubt."""
    warn_of_idle_options(compared.settings, delta=delta, k=k)
    for name, certificate in compared.certificates.items():
        for warning in certificate.warnings:
            logger.warning("%s: %s", name, warning)


def _paired(assessments: Mapping[str, Assessment], first: str, second: str, units: np.ndarray) -> tuple[Any, ...]:
    """McNemar's exact test, on the rows that only one of the two handles. Each unit has one vote.

    The last value is by how many votes the first leads.
    """
    ours, theirs = assessments[first].competent, assessments[second].competent
    net = np.bincount(units, ours.astype(int) - theirs)
    wins, losses = int((net > 0).sum()), int((net < 0).sum())
    p_value = min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))
    return first, second, int((ours & ~theirs).sum()), int((theirs & ~ours).sum()), p_value, wins - losses


def _decided(table: pd.DataFrame) -> pd.DataFrame:
    adjusted = holm(table["p_value"].to_numpy(dtype=float))
    better = np.where(table["lead"] > 0, table["first"], table["second"])
    return table.drop(columns="lead").assign(p_value=adjusted, better=np.where(adjusted <= LEVEL, better, TIE))
