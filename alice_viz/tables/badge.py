"""What the badge under the ε slider says, on the pages and in the report."""

from collections.abc import Callable
from typing import Any

from alice_viz.competence.settings import Settings
from alice_viz.pipeline.status import (
    CONTRADICTED,
    DIFFERENT,
    HOLDS,
    UNCHECKED,
    VOID,
    Status,
    certificate_status,
    certified_settings,
)
from alice_viz.store.record import Record
from alice_viz.tables.tolerance import by_confidence, current_stop, settings_at

WORDS = {HOLDS: "✓ certified", VOID: "not certified", CONTRADICTED: "✗ contradicted", UNCHECKED: "? could not check"}


def badge_data(record: Record, settings: Settings, status_under: Callable[[Settings], Status]) -> dict[str, Any]:
    """The status where the sliders meet the operating point, if they can, and the reason everywhere else."""
    reachable = [settings, settings_at(settings, None), settings_at(settings, 1.0)] if by_confidence(settings) else []
    at = next(filter(None, (certified_settings(record, there) for there in reachable or [settings])), None)
    if at is None:
        return {"certified": None, "uncertified": certificate_status(record, settings).reason}
    status = status_under(at)
    there = {
        "delta": current_stop(at),
        "epsilon": at.epsilon,
        "holds": status.holds,
        "words": WORDS[status.state],
        "reason": status.reason,
    }
    return {"certified": there, "uncertified": DIFFERENT}
