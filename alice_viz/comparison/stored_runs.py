"""Stored runs side by side on the test rows that they share."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr

from alice_viz.comparison.paired import LEVEL, TIE, holm
from alice_viz.competence.settings import checked_number, resolve
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.calibration import ece
from alice_viz.evaluation.estimate import share
from alice_viz.evaluation.ranking import augrc
from alice_viz.evaluation.risk import risk_curve
from alice_viz.exceptions import InputError
from alice_viz.runs.certificate import Certificate, certify_run
from alice_viz.runs.record import Record
from alice_viz.runs.same_rows import matching_rows
from alice_viz.tables.regions import annotation, region_cards, survey
from alice_viz.tables.sampling import sampled
from alice_viz.text import exact_percent, percent


@dataclass(frozen=True, eq=False)
class SideBySide:
    """``views`` has each run's labelled test rows, in the first run's order."""

    records: Mapping[str, Record]
    views: dict[str, Assessment]
    certificates: dict[str, Certificate]
    risk: float
    confidence: float

    def __len__(self) -> int:
        return len(next(iter(self.views.values())))

    @property
    def surveyed_rows(self) -> int:
        return len(sampled(len(self)))

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each run. ``coverage`` is at the certified threshold."""
        rows = []
        for name, view in self.views.items():
            certificate = self.certificates[name]
            found = {"competent": share(view.competent), "augrc": augrc(view.scores, view.competent)}
            found["ece"] = ece(view.scores, view.competent)
            row: dict[str, Any] = {"run": name, "rows": len(view)}
            for key, estimate in found.items():
                row |= {key: estimate.value, f"{key}_low": estimate.low, f"{key}_high": estimate.high}
            rows.append(
                row | {key: getattr(certificate, key) for key in ("epsilon", "coverage", "observed_risk", "reason")}
            )
        return pd.DataFrame(rows)

    @cached_property
    def curves(self) -> pd.DataFrame:
        parts = (pd.DataFrame({"run": name, **vars(risk_curve(view.outcomes))}) for name, view in self.views.items())
        return pd.concat(parts, ignore_index=True)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """For each two runs, how many rows only one of them handles, and whether the gap is beyond chance."""
        names = list(self.views)
        rows = [_paired(self.views, first, second) for i, first in enumerate(names) for second in names[i + 1 :]]
        return _decided(pd.DataFrame(rows, columns=["first", "second", "only_first", "only_second", "p_value"]))

    @cached_property
    def regions(self) -> pd.DataFrame:
        """Each run's confirmed failure regions, and how every other run does on their measuring rows.

        The clearest differences come first.
        """
        rows: list[tuple[Any, ...]] = []
        for name, record in self.records.items():
            chosen = sampled(len(self))
            views = {key: view.take(chosen) for key, view in self.views.items()}
            surveyed = survey(record, views[name])
            for card in (card for card in region_cards(surveyed) if card.confirmed):
                inside = {
                    key: view.take(card.rows[~surveyed.terrain.finding[card.rows]]) for key, view in views.items()
                }
                own = (annotation(record, card)[0], len(inside[name]), inside[name].failed.mean())
                rows += [
                    (*own, view.failed.mean(), *_paired(inside, name, other))
                    for other, view in inside.items()
                    if other != name
                ]
        columns = ["region", "rows", "first_fails", "second_fails", "first", "second", "only_first", "only_second"]
        return _decided(pd.DataFrame(sorted(rows, key=lambda row: row[-1]), columns=[*columns, "p_value"]))

    def only(self, first: str, second: str) -> np.ndarray:
        """Positions of the rows that the first handles and the second fails, from the second's highest score down."""
        rows = np.flatnonzero(self.views[first].competent & self.views[second].failed)
        return rows[np.argsort(-self.views[second].scores[rows], kind="stable")]

    @property
    def sentence(self) -> str:
        risk = exact_percent(self.risk)
        covered = {name: c.coverage for name, c in self.certificates.items() if c.coverage is not None}
        if not covered:
            return f"No run can be certified for {risk} errors. Allow a higher risk, or label more validation rows."
        best, *others = sorted(covered, key=lambda name: -covered[name])
        rest = f"{others[0]} on {percent(covered[others[0]])}" if others else "no other run can be certified"
        return f"With errors under {risk}, {best} can be trusted on {percent(covered[best])} of inputs, and {rest}."

    @property
    def conditions(self) -> str:
        each = exact_percent(round(next(iter(self.certificates.values())).confidence, 5))
        return (
            f"Each threshold is certified with {each} confidence, so that the promise holds with "
            f"{exact_percent(self.confidence)} for whichever run is picked. Certified coverage also varies with the "
            "draw of the validation rows, so a small gap may be luck."
        )


def side_by_side(records: Mapping[str, Record], risk: float, confidence: float, **given: Any) -> SideBySide:
    """``given`` are the settings for all runs. Saved operating points are passed over, as they may differ."""
    (first_name, first), *_ = records.items()
    confidence = checked_number("The confidence (such as 0.9 for 90%)", confidence, 0, 1, ends=False)
    views, certificates = {}, {}
    for name, record in records.items():
        try:
            settings = resolve(record.layers, len(record.classes), **given)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        try:
            view = record.on_test(settings).take(matching_rows(first.test, record.test))
        except InputError as error:
            raise InputError(f"{first_name} and {name} do not share their test rows: {error}") from None
        if not view.labelled.any():
            raise InputError(f"The test rows of {name} have no labels to compare by. Analyse with labelled test rows.")
        given = given | {"delta": settings.delta, "k": settings.k if settings.error_name == "top-k" else None}
        views[name] = view.take(view.labelled)
        certificates[name] = certify_run(record, settings, risk, 1 - (1 - confidence) / len(records))
    return SideBySide(records, views, certificates, risk, confidence)


def _paired(views: Mapping[str, Assessment], first: str, second: str) -> tuple[Any, ...]:
    """McNemar's exact test, on the rows that only one of the two handles."""
    ours, theirs = views[first].competent, views[second].competent
    counts = int((ours & ~theirs).sum()), int((theirs & ~ours).sum())
    return first, second, *counts, min(1.0, 2 * float(bdtr(min(counts), sum(counts), 0.5)))


def _decided(table: pd.DataFrame) -> pd.DataFrame:
    adjusted = holm(table["p_value"].to_numpy(dtype=float))
    better = np.where(table["only_first"] > table["only_second"], table["first"], table["second"])
    return table.assign(p_value=adjusted, better=np.where(adjusted <= LEVEL, better, TIE))
