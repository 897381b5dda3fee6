"""All five health checks of a run."""

from collections import Counter
from dataclasses import asdict

import pandas as pd

from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.health import FAILED, Check, beats_softmax, is_calibrated
from alice_viz.store.record import Record
from alice_viz.tables.estimators import RunRows


def all_checks(known: RunRows) -> list[Check]:
    """The three that were stored with the run, and the two that depend on the settings."""
    role, rows = str(known.part), known.assessment
    conformal = known.own_scores() if known.record.scale else None
    return [*known.record.stored_checks, beats_softmax(rows, role, conformal), is_calibrated(rows, role)]


def checks_of(record: Record, assessment: Assessment) -> list[Check]:
    """`all_checks` for some test rows, or a sample of them in a large run."""
    return all_checks(RunRows.labelled(record, assessment).sample())


def failed_checks(record: Record) -> list[Check]:
    """Under the run's default settings."""
    return [check for check in checks_of(record, record.on_test(record.settings())) if check.status == FAILED]


def status_counts(checks: list[Check]) -> str:
    """ "4 passed, 1 failed"."""
    return ", ".join(f"{count} {status}" for status, count in Counter(check.status for check in checks).most_common())


def health_table(checks: list[Check]) -> pd.DataFrame:
    return pd.DataFrame([asdict(check) for check in checks])
