"""The lists of inputs to label and of labels to check."""

import numpy as np
import pandas as pd

from alice_viz.data.split import take
from alice_viz.evaluation.assessment import Assessment
from alice_viz.pipeline.places import space_points, stored_factors
from alice_viz.regions.next_steps import suspect_labels, worth_labelling
from alice_viz.store.record import Record
from alice_viz.tables.rows import score_table

TO_LABEL = 100


def labelling_list(record: Record, assessment: Assessment, count: int) -> np.ndarray:
    """Positions among the rows without a label or, if all have one, among all rows. No label is read."""
    rows = np.arange(len(assessment)) if assessment.labelled.all() else np.flatnonzero(~assessment.labelled)

    def points_of(chosen: np.ndarray) -> np.ndarray:
        return space_points(record, take(assessment.split, rows[chosen]))

    return rows[worth_labelling(points_of, assessment.scores[rows], count)]


def suspects(record: Record, assessment: Assessment) -> tuple[np.ndarray, pd.DataFrame]:
    """Positions of the rows whose label is probably wrong, and their table with the suggested label."""
    rows, suggested = suspect_labels(stored_factors(record).take(assessment.rows), assessment.split.labels)
    return rows, score_table(assessment.take(rows), labels=True).assign(
        suggested_label=np.array(record.classes)[suggested]
    )
