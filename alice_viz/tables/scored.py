"""The table of `score` for rows that are in memory together, with the warnings that go with it."""

import pandas as pd

from alice_viz.evaluation.assessment import Assessment
from alice_viz.pipeline.asked_intervals import IntervalRule, warn_of_a_shift
from alice_viz.pipeline.status import Status, warn_unless_certified
from alice_viz.store.record import Record
from alice_viz.tables.rows import score_table


def scored_rows(
    record: Record, rows: Assessment, rule: IntervalRule | None, *, typed: bool, findings: bool
) -> tuple[pd.DataFrame, Status]:
    """The table, and whether the certificate applies to its rows."""
    status, found = warn_unless_certified(record, rows.settings, rows), None
    if rule:
        warn_of_a_shift(record, rows, rule, status)
    if findings:  # scoring alone loads nothing of the search for regions
        from alice_viz.tables.row_findings import finding_columns

        found = finding_columns(record, rows.settings, rows.split)
    return score_table(rows, typed=typed, findings=found, intervals=rule.ends(record, rows) if rule else None), status
