"""Whether the certificate applies to some rows and settings. Every badge, command and Python call asks here."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import bdtr, bdtrc

from alice_viz.competence.settings import Settings
from alice_viz.data.columns import find_column
from alice_viz.data.groups import PREDICTED, PREDICTED_CLASS, PREDICTED_RANGE
from alice_viz.data.split import take
from alice_viz.data.units import one_from_each
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.estimate import Estimate, share
from alice_viz.evaluation.promise import Promise
from alice_viz.evaluation.risk_control import LEAST_EPSILON
from alice_viz.evaluation.shift import Shift
from alice_viz.exceptions import InputError
from alice_viz.pipeline.batches import TEST_ROWS, Reference, shift_of
from alice_viz.pipeline.caveats import worded
from alice_viz.pipeline.certifying_rows import units_of, validation_rows
from alice_viz.pipeline.doubts import unknown_labels
from alice_viz.store.operating_point import OperatingPoint
from alice_viz.store.record import Record
from alice_viz.text import counted, exact_percent, listed, percent

HOLDS, VOID, CONTRADICTED, UNCHECKED = "holds", "does not apply", "contradicted", "could not check"
DIFFERENT = "The settings differ from the saved operating point."
FALSE_ALARMS = 0.01
"""The chance that labels are said to contradict a promise that is true, over all its parts."""
_FEWEST_IN_A_BATCH = 100

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Status:
    state: str
    reason: str

    @property
    def holds(self) -> bool:
        return self.state == HOLDS


@dataclass(frozen=True)
class _Part:
    """One part of a promise on labelled rows: it limits the share of ``wrong`` ones ``among`` some."""

    limit: float
    among: np.ndarray
    wrong: np.ndarray
    words: str

    @property
    def rate(self) -> Estimate:
        return share(self.wrong[self.among])

    def exceeds(self, level: float, rows: np.ndarray | None = None) -> bool:
        wrong = self.wrong[self.among if rows is None else rows]
        return bool(wrong.any() and bdtrc(int(wrong.sum()) - 1, len(wrong), self.limit) <= level)

    def __str__(self) -> str:
        return (
            f"{percent(self.rate.value)} of the {self.rate.rows:,} labelled {self.words}, against "
            f"{exact_percent(self.limit)} promised"
        )


def certificate_status(
    record: Record,
    settings: Settings,
    rows: Assessment | None = None,
    *,
    shift: Shift | None = None,
    filtered: Sequence[str] = (),
    point: OperatingPoint | None = None,
    against: Reference | None = None,
) -> Status:
    """Of the saved operating point, or of ``point``. Without ``rows``, only the settings are looked at.

    ``shift`` is that of the rows, where the caller has it, and ``against`` what else it is measured against.
    ``filtered`` is the grouping that picked the rows, followed by the groups that it picked.
    """
    point = point or record.notes.operating_point
    if point is None:
        return Status(VOID, "No operating point is saved.")
    if reason := _why_void(record, settings, point):
        return Status(VOID, reason)
    promised = worded(record, point.settings, point.promise).words + _trusts_anything(point)
    if rows is None:
        return Status(HOLDS, promised)
    if filtered and not _by_its_groups(point.promise, filtered):
        return Status(VOID, "The promise is an average over all inputs, and says nothing of a filtered part of them.")
    is_test = rows.split is record.test
    parts = list(_parts(point.promise, rows))
    try:
        shift = None if filtered else shift or shift_of(record, rows.split, against)
    except InputError as error:
        return Status(UNCHECKED, f"The rows that certified it cannot be read, so certify it again. {error}")
    cause = shift.cause(TEST_ROWS if is_test else "these inputs") if shift else None
    if broken := _contradicted(record, rows, parts):
        reasons = (
            f"The labels contradict the promise: {broken}.",
            cause and f"{cause}.",
            unknown_labels(rows.split, "these rows"),
        )
        return Status(CONTRADICTED, " ".join(filter(None, reasons)))
    above = next(
        (f" {part}: that is within chance." for part in parts if part.rate.value > part.limit),
        "",
    )
    # The run's own labelled test rows are the yardstick. Where they bound the risk, they outrank the detectors.
    if cause and is_test and parts and all(part.rate.high < 2 * part.limit for part in parts):
        return Status(
            HOLDS,
            f"{promised}{above} {cause}. The promise does not cover such rows, but the labels do not contradict it.",
        )
    if cause:
        return Status(VOID, f"{cause}, so the certificate no longer applies. Label some of them and certify again.")
    if shift and shift.doubt:
        return Status(UNCHECKED, f"{shift.doubt}.{above}")
    return Status(HOLDS, promised + above)


def certified_settings(record: Record, settings: Settings) -> Settings | None:
    """The settings with both sliders where they would have to be for the operating point to apply, if anywhere."""
    if (point := record.notes.operating_point) is None:
        return None
    delta = settings.delta if settings.binary else point.settings.delta
    moved = replace(settings, epsilon=point.settings.epsilon, delta=delta)
    return moved if certificate_status(record, moved).holds else None


def _why_void(record: Record, settings: Settings, point: OperatingPoint) -> str | None:
    if point.analysis != record.provenance.fingerprint:
        return "The run was analysed again after its operating point was saved. Certify it again."
    if not point.settings.decides_like(settings):
        return DIFFERENT
    if point.rows is not None or point.promise.risk is None:
        return None
    # Version 1 took every row for independent.
    numbers = units_of(record, record.validation)[record.results.certifying]
    if len(np.unique(numbers)) > 0.9 * len(numbers):
        return None
    rows = validation_rows(record, settings)
    [trusted], [failed] = rows.independent().counts(np.array([settings.epsilon]))
    if trusted and bdtr(failed, trusted, point.promise.risk) <= 1 - point.promise.confidence:
        return None
    return (
        f"It was certified as if {len(numbers):,} rows were independent, but as copies or groups they count as "
        f"{rows.count:,}, which do not show it. Certify it again."
    )


def _trusts_anything(point: OperatingPoint) -> str:
    if point.settings.epsilon >= LEAST_EPSILON:
        return ""
    return (
        " Its ε is so low that inputs unlike any validation row are trusted, which it does not cover. Certify it again."
    )


def _by_its_groups(promise: Promise, filtered: Sequence[str]) -> bool:
    if promise.by is None or promise.max_missed:
        return False
    return (
        filtered[0] in (PREDICTED_CLASS, PREDICTED_RANGE)
        if promise.by == PREDICTED
        else bool(find_column(filtered[:1], [promise.by]))
    )


def _parts(promise: Promise, rows: Assessment) -> Iterator[_Part]:
    judged, split = rows.trusted & rows.labelled, rows.split
    if promise.risk is not None and judged.any():
        if rows.settings.groups is None:
            yield _Part(promise.risk, judged, rows.failed, "rows that are trusted fail")
        else:
            names, codes = rows.settings.groups.members(split)
            for code in np.unique(codes[judged]):
                yield _Part(
                    promise.risk,
                    judged & (codes == code),
                    rows.failed,
                    f"rows that are trusted in {names[code]!r} fail",
                )
    for name, limit in promise.max_missed:
        if (members := split.labels == split.classes.index(name)).any():
            yield _Part(limit, members, rows.trusted & rows.failed, f"rows of the class {name!r} are trusted and wrong")


def _contradicted(record: Record, rows: Assessment, parts: list[_Part]) -> _Part | None:
    """An exact binomial test, which must also fail on one row of each unit."""
    for part in parts:
        if part.exceeds(level := FALSE_ALARMS / len(parts)):
            among = np.flatnonzero(part.among)
            drawn = one_from_each(units_of(record, rows.split)[among], take(rows.split, among))
            if part.exceeds(level, among[drawn]):
                return part
    return None


def is_batch(record: Record, rows: Assessment) -> bool:
    """Whether scored rows are looked at together. A few new ones are not."""
    return rows.split is record.test or len(rows) >= _FEWEST_IN_A_BATCH


def warn_unless_certified(record: Record, settings: Settings, rows: Assessment | None = None) -> Status:
    """For a call that makes trust decisions. Of rows that are no batch, only the settings are looked at."""
    status = certificate_status(record, settings, rows if rows is not None and is_batch(record, rows) else None)
    if status.state in (VOID, CONTRADICTED) and record.notes.operating_point:
        logger.warning("These trust decisions are not certified. %s", status.reason)
    elif status.holds and rows is not None and (odd := int((rows.trusted & (rows.scores <= LEAST_EPSILON)).sum())):
        logger.warning("Trusted with a score of nearly 0: %s. %s", counted(odd, "input"), status.reason)
    if rows is not None and settings.groups:
        names, codes = settings.groups.members(rows.split)
        if new := [repr(names[code]) for code in np.unique(codes) if names[code] not in dict(settings.groups.epsilons)]:
            logger.warning("Not trusted, as they are new values of %r: %s.", settings.groups.by, listed(new, 5))
    return status
