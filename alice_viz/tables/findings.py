"""A run's failure regions, which keep their identity from one setting to the next.

They are found once, from the wrong answers among all test rows. Another error or a filter keeps those that still
apply, with the same rows, id, name and colour, and looks for more only among the other rows.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from alice_viz.competence.factors import Factors
from alice_viz.competence.label_values import KNOTS
from alice_viz.data.split import Split, take
from alice_viz.evaluation.assessment import Assessment
from alice_viz.execution.blocks import rowwise
from alice_viz.execution.cache import Memo, no_memo
from alice_viz.execution.digest import digest
from alice_viz.pipeline.places import places_at, places_by_factors, places_width, stored_factors
from alice_viz.projection.competence_space import Places
from alice_viz.regions.deviation import is_relative
from alice_viz.regions.finding import MOST_REGIONS, Region, find_regions
from alice_viz.regions.membership import Boundary, first_holding, reads_points
from alice_viz.regions.naming import names_for, untaken
from alice_viz.regions.row_values import RowValues
from alice_viz.regions.summaries import FINE, UNFAMILIAR, RegionSummariser, RegionSummary
from alice_viz.store.record import Record
from alice_viz.tables.sampling import sampled
from alice_viz.tables.summariser import summariser_of

FALSE_ALARMS = 0.05
"""The chance that any region is confirmed where failures fall at random."""
MOST_ADDED = 4
"""The regions that another error, and then a filter, may each add."""
FIRST_SEARCH = "first"


@dataclass(frozen=True, eq=False)
class Identity:
    """What a region keeps.

    Attributes
    ----------
    title : its own name, and ``bare_title``, one that tells nothing of the inputs' words or columns.
    colour : its position in a palette.
    search : 0 for the first search. A row that two searches claim belongs to the earlier.
    test_rows : the numbers of all its rows, whatever the filter.
    """

    id: str
    title: str
    bare_title: str
    colour: int
    boundary: Boundary
    search: int
    test_rows: np.ndarray


@dataclass(frozen=True, eq=False)
class FailureRegion:
    """``rows`` are positions among all assessed rows, and the summary's are among their sample.

    ``failures`` are counted on all of its rows or, where no assessed row has a label, expected by their scores.
    """

    identity: Identity
    rows: np.ndarray
    failures: float
    summary: RegionSummary
    confirmed: bool


@dataclass(frozen=True, eq=False)
class Findings:
    """The confirmed regions and then the others, each from the most failures to the fewest."""

    summariser: RegionSummariser
    regions: list[FailureRegion]
    searches: int


def findings_of(
    record: Record,
    assessment: Assessment,
    *,
    every_row: bool = False,
    memo: Callable[..., Findings] = lambda compute, *key: compute(),
    first_fits: Memo = no_memo,
) -> Findings:
    """``assessment`` is test rows. A large run is searched on a sample, unless ``every_row``.

    ``memo(compute, *key)`` may keep the steps that many settings share. The first search's fits go through
    ``first_fits``: where that has them, scikit-learn is not imported, which takes longer than the search.
    """
    usual, settings = record.default_settings, assessment.settings
    found = memo(lambda: _searched(record, record.on_test(usual), fits=first_fits), FIRST_SEARCH)
    if settings.scoring() != usual.scoring():
        key: Hashable = repr(replace(settings, epsilon=0, groups=None))
        found = memo(lambda: _searched(record, record.on_test(settings), found), key)
    if assessment.split is not record.test or every_row:
        found = _searched(record, assessment, found, narrowed=True, every_row=every_row)
    return found


def region_positions(record: Record, boundaries: Sequence[Boundary], split: Split, factors: Factors) -> np.ndarray:
    """For each of any rows, the position of the first boundary that holds it, or -1."""
    points = reads_points(boundaries)

    def of_block(rows: slice) -> np.ndarray:
        positions = np.arange(rows.start, rows.stop)
        values = RowValues.of(take(split, positions), factors.take(rows)) if split.scale else None
        if values and not points:  # no boundary reads the sides, which are costly
            nothing = np.empty((len(positions), 0))
            places = Places(nothing, nothing, np.asarray(factors.novelty)[rows], nothing, nothing)
        else:
            places = (places_at if points else places_by_factors)(record, split, factors, positions)
        return first_holding(boundaries, places, values)

    width = places_width(record) if points else len(split.classes)
    return rowwise(of_block, len(split), max(width, len(KNOTS)) if split.scale else width)


def _searched(
    record: Record,
    assessment: Assessment,
    earlier: Findings | None = None,
    *,
    narrowed: bool = False,
    every_row: bool = False,
    fits: Memo = no_memo,
) -> Findings:
    """``earlier`` is for the same rows under another error or, if ``narrowed``, for more rows under this one."""
    sample = assessment if every_row else assessment.take(sampled(len(assessment)))
    summariser = summariser_of(record, sample, earlier.summariser if earlier and not narrowed else None)
    features = summariser.features
    kept = _still_applying(earlier.regions if earlier else [], summariser, narrowed=narrowed)
    new: list[Region] = []
    free = _in_none(len(sample), [members for _, members in kept])
    if not earlier or narrowed or not np.array_equal(features.failure, earlier.summariser.features.failure, True):
        keys = {region.identity.boundary.key for region, _ in kept}
        # The search is many small steps, and idle threads would spin against the browser on a small machine.
        with threadpool_limits(1):
            # Reading every row's layers for each new δ would take seconds.
            points = not earlier or narrowed or len(sample) == len(assessment)
            most = MOST_ADDED if earlier else MOST_REGIONS
            new = find_regions(replace(features, memo=fits), free, most, points=points)
        new = [region for region in new if region.boundary.key not in keys]
    ordinary = free & _in_none(len(sample), [region.members for region in new])

    def is_confirmed(summary: RegionSummary) -> bool:
        # Unfamiliar rows are a group whatever their labels, so worse regions that raise the average must not hide them.
        stands_out = summary.is_worse or summary.cause == UNFAMILIAR
        if record.scale:  # its rows in no region are the easy ones, and any group of the others fails more than they do
            stands_out = stands_out and bool(summary.observed.low > sample.failed.sum() / max(1, sample.labelled.sum()))
        return stands_out and summary.p_value is not None and summary.p_value <= FALSE_ALARMS / (len(kept) + len(new))

    # A regression's names give an amount, which relative error turns into a share.
    renamed = earlier is not None and is_relative(assessment) != is_relative(earlier.summariser.assessment)
    regions: list[FailureRegion] = []
    for region, members in kept:
        identity = region.identity
        described = summariser.description(members, identity.boundary) if renamed else region.summary.description
        summary = summariser.summary(members, ordinary, described)
        if renamed:
            identity = replace(identity, **_titles(record, summary, [other.identity for other in regions]))
        if narrowed:  # whatever the rows beside it, it is the same region
            whole = region.summary
            summary = replace(summary, cause=whole.cause, is_unseen=whole.is_unseen, unsure=whole.unsure)
        confirmed = region.confirmed if narrowed else is_confirmed(summary)
        regions.append(_in_view(identity, assessment, summary, confirmed))
    search = earlier.searches if earlier else 0
    added = zip(
        (summariser.summary(one.members, ordinary, summariser.description(one.members, one.boundary)) for one in new),
        new,
        _test_rows(record, assessment, new, [region.identity for region in regions]),
        strict=True,
    )
    for summary, found, rows in sorted(added, key=lambda entry: not is_confirmed(entry[0])):
        others = [region.identity for region in (*regions, *(earlier.regions if earlier else ()))]
        identity = _identity(record, found.boundary, summary, search, rows, others)
        regions.append(_in_view(identity, assessment, summary, is_confirmed(summary)))
    regions = [region for region in regions if region.summary.cause != FINE]
    return Findings(
        summariser, sorted(regions, key=lambda region: (not region.confirmed, -region.failures)), search + 1
    )


def _in_none(n_rows: int, memberships: Sequence[np.ndarray]) -> np.ndarray:
    return ~np.any([np.zeros(n_rows, dtype=bool), *memberships], axis=0)


def _still_applying(
    regions: Sequence[FailureRegion], summariser: RegionSummariser, *, narrowed: bool
) -> list[tuple[FailureRegion, np.ndarray]]:
    """With their members: those that have a row here or, under another error, fail more often than the others."""
    features = summariser.features
    failure, kept = features.failure[features.finding], []
    for region in regions:
        members = np.isin(features.rows, region.identity.test_rows)
        own = members[features.finding]
        if members.any() and (narrowed or (own.any() and failure[own].mean() > failure.mean())):
            kept.append((region, members))
    return kept


def _test_rows(
    record: Record, assessment: Assessment, new: Sequence[Region], kept: Sequence[Identity]
) -> list[np.ndarray]:
    """All rows of regions that may have been found on a sample."""
    if not new or len(new[0].members) == len(assessment):
        return [assessment.rows[region.members] for region in new]
    factors = stored_factors(record)
    factors = factors if assessment.split is record.test else factors.take(assessment.rows)
    positions = region_positions(record, [region.boundary for region in new], assessment.split, factors)
    if kept:
        positions[np.isin(assessment.rows, np.concatenate([identity.test_rows for identity in kept]))] = -1
    return [assessment.rows[positions == position] for position in range(len(new))]


def _identity(
    record: Record, boundary: Boundary, summary: RegionSummary, search: int, rows: np.ndarray, others: list[Identity]
) -> Identity:
    others = [other for other in others if other.boundary.key != boundary.key]
    colours = {other.colour for other in others}
    return Identity(
        id=f"r{digest(record.provenance.fingerprint, boundary.key)[:6]}",
        **_titles(record, summary, others),
        colour=next(colour for colour in count() if colour not in colours),
        boundary=boundary,
        search=search,
        test_rows=rows,
    )


def _titles(record: Record, summary: RegionSummary, others: list[Identity]) -> dict[str, Any]:
    titles = [other.title for other in others]
    return {
        "title": untaken(names_for(summary, record.test, beside=titles), titles),
        "bare_title": untaken(names_for(summary, record.test, raw=False), [other.bare_title for other in others]),
    }


def _in_view(identity: Identity, assessment: Assessment, summary: RegionSummary, confirmed: bool) -> FailureRegion:
    rows = np.flatnonzero(np.isin(assessment.rows, identity.test_rows))
    failures = assessment.failed[rows] if assessment.labelled.any() else 1 - assessment.scores[rows]
    return FailureRegion(identity, rows, float(failures.sum()), summary, confirmed)
