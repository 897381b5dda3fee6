"""Other people's scores for a row, and their estimates of a batch's accuracy."""

from dataclasses import replace

import numpy as np
from sklearn.isotonic import IsotonicRegression

from alice_viz.competence.baselines import BASELINES
from alice_viz.competence.training import DensityOptions, Training
from alice_viz.data.split import Split, is_right, take
from alice_viz.execution.cache import cached
from alice_viz.store.record import Record


def rival_scores(record: Record, splits: list[Split]) -> list[dict[str, np.ndarray]]:
    """For each split, every baseline that applies by its title, on the last layer."""

    def narrowed(split: Split) -> Split:
        return replace(split, layers=dict([*split.layers.items()][-1:]))

    tuning = take(record.validation, ~record.results.certifying)
    training = Training(narrowed(record.train), narrowed(tuning), DensityOptions(), cached)
    found = ({each.title: each.scores(training, narrowed(split)) for each in BASELINES.values()} for split in splits)
    return [{title: layers[-1] for title, layers in scores.items() if layers} for scores in found]


def atc(validation: Split, batch: Split) -> float:
    """Average thresholded confidence (Garg et al. 2022), on negative entropy, which its authors found best."""
    known, new = ((split.probabilities * split.log_probabilities).sum(axis=1) for split in (validation, batch))
    return float(np.mean(new > np.quantile(known, 1 - is_right(validation).mean())))


def cbpe(validation: Split, batch: Split) -> float:
    """NannyML's confidence-based estimate: the mean probability of the decision, after isotonic calibration."""
    calibrated = 1e-12 + np.column_stack(
        [
            IsotonicRegression(out_of_bounds="clip").fit(known, validation.labels == column).predict(new)
            for column, (known, new) in enumerate(zip(validation.probabilities.T, batch.probabilities.T, strict=True))
        ]
    )
    return float(np.mean(calibrated[np.arange(len(batch)), batch.predictions] / calibrated.sum(axis=1)))
