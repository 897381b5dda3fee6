"""Regions as every front shows them: with people's names and notes, their counts, and what to do."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from alice_viz.data.arrangement import TRAINED
from alice_viz.evaluation.assessment import Assessment
from alice_viz.exceptions import InputError
from alice_viz.regions.advice import advice
from alice_viz.regions.naming import untaken
from alice_viz.regions.summaries import Description, RegionSummary, ValueDescription
from alice_viz.store.record import Record
from alice_viz.store.region_notes import RegionNote
from alice_viz.tables.findings import FIRST_SEARCH, FailureRegion, Findings, findings_of
from alice_viz.tables.region_notes import notes_by_region
from alice_viz.text import counted, percent

REGION_FIELDS = (
    *("id", "name", "cause", "rows", "failures", "confirmed", "labelled", "expected_failures", "trusted"),
    *("held_out_rate", "held_out_low", "held_out_high", "held_out_rows", "why", "remedy"),
    *("usually_is", "usually_taken_for", "rule", "words", "start_layer", "note"),
)
_OF_CLASSES = ("usually_is", "usually_taken_for")
_OF_VALUES = ("direction", "amount", "relative")
"""A regression's fields, in the place of those."""
_FIRST_SEARCHES: WeakKeyDictionary[Record, Findings] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class ListedRegion:
    """``number`` counts from 1. ``is_finding`` needs it confirmed and failing here, or no label to confirm with."""

    region: FailureRegion
    number: int
    name: str
    note: RegionNote | None
    is_finding: bool

    @property
    def id(self) -> str:
        return self.region.identity.id

    @property
    def heading(self) -> str:
        return f"{self.number}. {self.name}"


@dataclass(frozen=True, eq=False)
class RegionList:
    """``assessment`` is the rows in view, and ``sample`` those that the summaries are of."""

    record: Record
    assessment: Assessment
    sample: Assessment
    regions: list[ListedRegion]
    lost_notes: list[RegionNote]

    @property
    def findings(self) -> list[ListedRegion]:
        return [listed for listed in self.regions if listed.is_finding]

    def named(self, given: object) -> ListedRegion:
        """By its id or its name."""
        for region in self.regions:
            if isinstance(given, str) and given in (region.id, region.name):
                return region
        ids = ", ".join(region.id for region in self.regions)
        remedy = f"Give one of these ids, or its name: {ids}." if ids else "None was found under these settings."
        raise InputError(f"There is no region {str(given)[:80]!r}. {remedy}")

    def rows_of(self, listed: ListedRegion) -> Assessment:
        return self.assessment.take(listed.region.rows)

    def advice(self, summary: RegionSummary) -> tuple[str, str]:
        """The cause and the remedy."""
        counts = self.record.results.training_counts if self.record.provenance.design == TRAINED else None
        return advice(summary, self.record.test, counts)


def region_list(record: Record, assessment: Assessment, findings: Findings, *, raw: bool = True) -> RegionList:
    """The notes are read afresh. Only ``raw`` lets the inputs' words and columns into a region's own name."""
    notes, lost = notes_by_region(record, [region.identity for region in findings.regions])
    if not raw:  # a note keeps the region's own name of its time
        notes = {key: replace(note, title="") for key, note in notes.items()}
        lost = [replace(note, title="") for note in lost]
    labelled, listed = bool(assessment.labelled.any()), list[ListedRegion]()
    for number, region in enumerate(findings.regions, 1):
        identity, note = region.identity, notes.get(region.identity.id)
        own = identity.title if raw else identity.bare_title
        name = untaken([note.name if note and note.name else own], [other.name for other in listed])
        listed.append(
            ListedRegion(region, number, name, note, not labelled or (region.confirmed and region.failures > 0))
        )
    return RegionList(record, assessment, findings.summariser.assessment, listed, lost)


def regions_of(record: Record, assessment: Assessment) -> RegionList:
    """The regions of some test rows. The first search, which all settings share, is kept for as long as the run is."""

    def first_only(compute: Callable[[], Findings], key: Hashable) -> Findings:
        if key == FIRST_SEARCH and record not in _FIRST_SEARCHES:
            _FIRST_SEARCHES[record] = compute()
        return _FIRST_SEARCHES[record] if key == FIRST_SEARCH else compute()

    return region_list(record, assessment, findings_of(record, assessment, memo=first_only))


def region_entries(found: RegionList) -> list[dict[str, Any]]:
    """Each region as in `alice-viz regions --json`."""
    entries = []
    for listed in found.regions:
        rows, summary = found.rows_of(listed), listed.region.summary
        described, observed, (why, remedy) = summary.description, summary.observed, found.advice(summary)
        held_out = (None,) * 3 if observed.reason else (observed.value, observed.low, observed.high)
        entries.append(
            {
                "id": listed.id,
                "name": listed.name,
                "cause": summary.cause,
                "rows": len(rows),
                "failures": int(rows.failed.sum()) if rows.labelled.any() else None,
                "confirmed": listed.region.confirmed,
                "labelled": int(rows.labelled.sum()),
                "expected_failures": float((1 - rows.scores).sum()),
                "trusted": int(rows.trusted.sum()),
                **dict(zip(("held_out_rate", "held_out_low", "held_out_high"), held_out, strict=True)),
                "held_out_rows": observed.rows,
                "why": why,
                "remedy": remedy,
                **_how_it_fails(described),
                "rule": str(described.rule) if described.rule else None,
                "words": described.words,
                "start_layer": summary.start_layer,
                "note": listed.note.note if listed.note else "",
            }
        )
    return entries


def _how_it_fails(described: Description | ValueDescription) -> dict[str, Any]:
    if isinstance(described, ValueDescription):
        off = described.deviation
        return dict(zip(_OF_VALUES, (off.direction, off.size, off.relative), strict=True))
    return dict(zip(_OF_CLASSES, described.mistakes.commonest or (None, None), strict=True))


def region_frame(found: RegionList) -> pd.DataFrame:
    """`region_entries`, with their columns even where there is no region."""
    rates = dict.fromkeys(("held_out_rate", "held_out_low", "held_out_high"), float)
    fields = list(REGION_FIELDS)
    if found.record.scale:
        start = fields.index(_OF_CLASSES[0])
        fields[start : start + len(_OF_CLASSES)] = _OF_VALUES
    table = pd.DataFrame(region_entries(found), columns=fields)
    return table.astype({"failures": "Int64", "confirmed": bool, **rates})


def region_table(found: RegionList) -> pd.DataFrame:
    """For a CSV file."""
    table = region_frame(found)
    return table.assign(words=table["words"].map(" ".join))


def region_codes(regions: Sequence[ListedRegion], n_test_rows: int) -> np.ndarray:
    """For each test row, its region's position among these, or their number where it is in none."""
    codes = np.full(n_test_rows, len(regions), dtype=np.uint8)
    for position, listed in enumerate(regions):
        codes[listed.region.identity.test_rows] = position
    return codes


def failure_words(rows: Assessment) -> str:
    """How often the model fails on some rows, as "fails on 26 of 31 (83.9%)"."""
    failed, labelled = int(rows.failed.sum()), int(rows.labelled.sum())
    if not labelled:
        return f"is expected to fail on {percent(1 - rows.scores.mean())} of {len(rows):,}"
    return f"fails on {failed:,} of {labelled:,}{' labelled' * (labelled < len(rows))} ({percent(failed / labelled)})"


def regions_sentence(found: RegionList) -> str:
    """Where the failures lie."""
    assessment, findings = found.assessment, found.findings
    labelled, failed = int(assessment.labelled.sum()), int(assessment.failed.sum())
    if labelled and failed in (0, labelled):
        return f"The model fails on {'all' if failed else 'none'} of these {counted(labelled, 'labelled row')}."
    if not findings:
        if labelled:
            return f"No failure region could be confirmed on these {counted(labelled, 'labelled row')}."
        return "No region of low competence stands out."
    inside = sum(listed.region.failures for listed in findings) / (failed or max((1 - assessment.scores).sum(), 1e-9))
    share = sum(len(listed.region.rows) for listed in findings) / len(assessment)
    return (
        f"{counted(len(findings), 'region')} {'holds' if len(findings) == 1 else 'hold'} {percent(share)} of the "
        f"inputs, and {percent(inside)} of the {'' if labelled else 'expected '}failures."
    )
