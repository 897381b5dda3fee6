"""The list of inputs to label."""

import numpy as np

from alice_viz.data.split import take
from alice_viz.evaluation.assessment import Assessment
from alice_viz.pipeline.places import space_points
from alice_viz.regions.next_steps import worth_labelling
from alice_viz.store.record import Record

TO_LABEL = 100


def labelling_list(record: Record, assessment: Assessment, count: int) -> np.ndarray:
    """Positions among the rows without a label or, if all have one, among all rows. No label is read."""
    rows = np.arange(len(assessment)) if assessment.labelled.all() else np.flatnonzero(~assessment.labelled)

    def points_of(chosen: np.ndarray) -> np.ndarray:
        return space_points(record, take(assessment.split, rows[chosen]))

    return rows[worth_labelling(points_of, assessment.scores[rows], count)]
