"""What a regressor's prediction says by itself, as softmax does of a classifier's."""

import numpy as np

from alice_viz.competence.regression.errors import observed_errors
from alice_viz.data.split import Split
from alice_viz.evaluation.assessment import Assessment


def conformal_scores(tuning: Split, rows: Assessment, delta: float) -> np.ndarray:
    """The competent share of the tuning rows whose prediction is in the same range (Boström and Johansson 2020).

    A range without any gets the share of all.
    """
    errors, n_ranges = observed_errors(rows.settings.error, tuning), len(tuning.classes)
    ranges, competent = tuning.predictions[~np.isnan(errors)], errors[~np.isnan(errors)] < delta
    shares = (np.bincount(ranges, competent, n_ranges) + competent.mean()) / (
        np.bincount(ranges, minlength=n_ranges) + 1
    )
    return shares[rows.split.predictions]
