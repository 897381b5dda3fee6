"""The published figures.

Rajendran and LeVine, "Accurate Layerwise Interpretable Competence Estimation", NeurIPS 2019, and for Iris the article
"Probabilistic Machine Learning Series Post 2: Model Comparison". The paper's Figures 1 to 3 give no numbers.
"""

import math

_TABLE_1 = {  # under cross-entropy: accuracy, and the mAP of softmax, Trust Score, no indicator and ALICE
    "mlp-underfit": (0.121, 0.0486, 0.505, 0.0538, 0.999),
    "mlp-trained": (0.898, 0.989, 0.929, 0.958, 0.998),
    "mlp-overfit": (0.097, 0.532, 0.768, 0.576, 0.996),
    "forest-underfit": (0.563, 0.824, 0.504, 0.290, 0.999),
    "forest-trained": (0.930, 0.998, 0.898, 0.923, 0.999),
    "svm-underfit": (0.630, 0.995, 0.626, 0.496, 1.0),
    "svm-trained": (0.984, 1.0, 0.931, 0.963, 1.0),
    "svm-overfit": (0.258, 0.200, 0.215, 0.252, 0.981),
    "vgg-underfit": (0.0878, 0.899, 0.292, 0.0369, 0.913),
    "vgg-trained": (0.498, 0.975, 0.604, 0.0863, 0.978),
    "vgg-overfit": (0.282, 0.659, 0.665, 0.257, 0.738),
}
_TABLE_2 = {  # against SVHN: the mAP of softmax, Trust Score, no familiarity and ALICE
    "far-10/90": (0.458, 0.518, 0.1, 0.868),
    "far-30/70": (0.693, 0.721, 0.3, 0.946),
    "far-50/50": (0.816, 0.833, 0.5, 0.970),
    "far-70/30": (0.901, 0.910, 0.7, 0.985),
    "far-90/10": (0.970, 0.972, 0.9, 0.997),
}
_TABLE_8 = {  # accuracy, which is also the mAP without the probe, and ALICE's mAP
    "0": (1.0, 1.0),
    "0.10": (0.945, 0.998),
    "0.25": (0.865, 0.987),
    "0.50": (0.730, 0.960),
    "0.75": (0.625, 0.862),
    "1": (0.535, 0.500),
}
_IRIS = {
    "plain": {"accuracy": 0.9093, "sce": 0.060, "seconds": 399.0, "waic": 247.0},
    "temperatures": {"accuracy": 0.9297, "sce": 0.042, "seconds": 467.0, "waic": 539.0},
}


def published(case: str, error: str, estimator: str, metric: str) -> float:
    """NaN where nothing was published. Both ALICE methods stand beside the paper's one ALICE figure."""
    if case in _IRIS:
        return _IRIS[case].get(metric, math.nan)
    accuracy, precisions = math.nan, {}
    if case in _TABLE_1 and error == "cross-entropy":
        accuracy, *values = _TABLE_1[case]
        precisions = dict(zip(("softmax", "trust-score", "no-indicator", "alice"), values, strict=True))
    elif case in _TABLE_2:
        precisions = dict(zip(("softmax", "trust-score", "no-familiarity", "alice"), _TABLE_2[case], strict=True))
    elif case in _TABLE_8:
        accuracy, alice = _TABLE_8[case]
        precisions = {"no-probe": accuracy, "alice": alice}
    if metric == "map":
        return precisions.get("alice" if estimator.startswith("alice") else estimator, math.nan)
    return accuracy if metric == "accuracy" else math.nan
