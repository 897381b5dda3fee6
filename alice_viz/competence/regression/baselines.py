"""Other people's scores for a regression. Higher means more trusted in each."""

from collections.abc import Sequence

import numpy as np

from alice_viz.competence.baselines import BASELINES as FOR_CLASSES
from alice_viz.competence.baselines import Baseline
from alice_viz.competence.gaussians import squared_distances
from alice_viz.competence.probe import fit_standardiser
from alice_viz.competence.regression.boosting import fit_boosted
from alice_viz.competence.regression.members import FEWEST_FOR_TREES
from alice_viz.competence.regression.rows import Rows
from alice_viz.competence.training import Training
from alice_viz.data.split import Split, standardised_predictions
from alice_viz.execution.blocks import rowwise

CONFORMAL = "conformal"
"""What the prediction alone says, as softmax does of a classifier. It is worked out for any rows, and not stored."""
NEIGHBOURS = 25
_MOST_TREE_ROWS, _MOST_TREE_FEATURES = 10_000, 256
_MOST_PAIRS, _FEWEST_SEARCHED = 5 * 10**8, 500


def predicted_errors(tuning: Rows, layer: np.ndarray, new: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Minus the absolute error that boosted trees predict from a layer and the prediction, as in NannyML's DLE."""
    columns = np.argsort(-layer.std(axis=0), kind="stable")[:_MOST_TREE_FEATURES]
    trees, _ = fit_boosted(
        np.column_stack([layer[:, columns], tuning.predicted]), np.abs(tuning.true - tuning.predicted)
    )
    return -rowwise(lambda rows: trees(np.column_stack([new[rows][:, columns], predicted[rows]])), *new.shape)


def neighbours_errors(tuning: Rows, layer: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Minus the mean absolute error of the nearest tuning rows, by which crepes normalises a conformal regressor."""
    standardise, errors = fit_standardiser(layer), np.abs(tuning.true - tuning.predicted)
    known, count = standardise(layer).astype(np.float32), min(NEIGHBOURS, max(1, len(layer) // 4))

    def block(rows: slice) -> np.ndarray:
        distances = squared_distances(standardise(new[rows]).astype(np.float32), known)
        return errors[np.argpartition(distances, count - 1, axis=1)[:, :count]].mean(axis=1)

    return -rowwise(block, len(new), max(known.shape))


def _predicted_errors(training: Training, split: Split) -> Sequence[np.ndarray]:
    tuning, predicted = Rows.of(training.tuning, _MOST_TREE_ROWS), standardised_predictions(split)
    pairs = zip(tuning.layers, split.features.values(), strict=True) if len(tuning.true) >= FEWEST_FOR_TREES else ()
    return [training.memo(predicted_errors, tuning, layer, new, predicted) for layer, new in pairs]


def _neighbours_errors(training: Training, split: Split) -> Sequence[np.ndarray]:
    tuning = Rows.of(training.tuning, int(np.clip(_MOST_PAIRS // len(split), _FEWEST_SEARCHED, _MOST_TREE_ROWS)))
    pairs = zip(tuning.layers, split.features.values(), strict=True)
    return [training.memo(neighbours_errors, tuning, layer, new) for layer, new in pairs]


EXPECTED_ERRORS = ("error-trees", "neighbour-errors")
"""The baselines that are minus an absolute error, in units of the label's spread."""
REGRESSION_BASELINES = {
    baseline.name: baseline
    for baseline in (
        Baseline(CONFORMAL, "Conformal, by predicted range", lambda training, split: [], is_probability=True),
        Baseline("error-trees", "Trees that predict the error", _predicted_errors),
        Baseline("neighbour-errors", "Nearest rows' errors", _neighbours_errors),
        FOR_CLASSES["mahalanobis"],
    )
}
"""The registry for a regression."""
