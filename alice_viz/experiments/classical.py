"""The experiments that need no network: DIGITS, and two overlapping classes."""

import copy
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from alice_viz.data.holdout import assign
from alice_viz.data.split import Split
from alice_viz.experiments.trial import Plan, Trial, on_test
from alice_viz.store.record import Record

OVERLAPS = ("0", "0.10", "0.25", "0.50", "0.75", "1")
PATIENCE, MOST_EPOCHS = 30, 1000

Labelled = tuple[np.ndarray, np.ndarray]


class _Platt:
    """An SVM that decides by its votes and has probabilities from Platt scaling, as scikit-learn's did in 2019."""

    def __init__(self, train: Labelled, **options: Any) -> None:
        self.predict = SVC(**options).fit(*train).predict
        self.predict_proba = CalibratedClassifierCV(SVC(**options), ensemble=False).fit(*train).predict_proba


def _mlp(seed: int, **options: Any) -> MLPClassifier:
    return MLPClassifier((10,), random_state=seed, **options)


def _best_on_validation(train: Labelled, validation: Labelled, seed: int) -> MLPClassifier:
    model, best, best_accuracy, waited = _mlp(seed), None, -1.0, 0
    for _ in range(MOST_EPOCHS):
        accuracy = model.partial_fit(*train, classes=np.unique(train[1])).score(*validation)
        if accuracy > best_accuracy:
            best, best_accuracy, waited = copy.deepcopy(model), accuracy, 0
        elif (waited := waited + 1) == PATIENCE:
            break
    return best


def _one_of_each(train: Labelled) -> Labelled:
    rows = np.unique(train[1], return_index=True)[1]
    return train[0][rows], train[1][rows]


_CASES: dict[str, tuple[str, Callable[[Labelled, Labelled, int], Any]]] = {
    "mlp-underfit": (
        "an MLP of 10 hidden units after one epoch",
        lambda train, _, seed: _mlp(seed, max_iter=1).fit(*train),
    ),
    "mlp-trained": ("an MLP of 10 hidden units at its best validation accuracy", _best_on_validation),
    "mlp-overfit": (
        "an MLP of 10 hidden units that has memorised one image of each class",
        lambda train, _, seed: _mlp(seed, alpha=0, max_iter=2000).fit(*_one_of_each(train)),
    ),
    "forest-underfit": (
        "20 trees of depth 1",
        lambda train, _, seed: RandomForestClassifier(20, max_depth=1, random_state=seed).fit(*train),
    ),
    "forest-trained": (
        "10 full trees",
        lambda train, _, seed: RandomForestClassifier(10, random_state=seed).fit(*train),
    ),
    "svm-underfit": (
        "a cubic SVM with C = 0.01, stopped after one iteration",
        lambda train, _, seed: _Platt(train, kernel="poly", gamma="auto", C=0.01, max_iter=1),
    ),
    "svm-trained": (
        "a cubic SVM with C = 0.01",
        lambda train, _, seed: _Platt(train, kernel="poly", gamma="auto", C=0.01),
    ),
    "svm-overfit": (
        "an unregularised SVM with a narrow Gaussian kernel (γ = 0.025)",
        lambda train, _, seed: _Platt(train, gamma=0.025, C=1e5),
    ),
}


def _split(model: Any, rows: Labelled, layer: str, **more: Any) -> Split:
    outputs = {"probabilities": model.predict_proba(rows[0]), "predictions": model.predict(rows[0])}
    return Split.from_arrays(**outputs, layers={layer: rows[0]}, labels=rows[1], **more)


def digits() -> Plan:
    pixels, labels = load_digits(return_X_y=True)

    def run(trial: Trial) -> None:
        part_of = assign(labels, np.arange(len(labels)), (0.8, 0.1, 0.1), trial.seed)
        order = np.random.default_rng(trial.seed).permutation(len(labels))
        parts = [(pixels[rows], labels[rows]) for rows in (order[part_of[order] == part] for part in range(3))]
        for case, (words, fit) in _CASES.items():
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                model = fit(parts[0], parts[1], trial.seed)
            splits = [_split(model, rows, "pixels", images=rows[0].reshape(-1, 8, 8) / 16) for rows in parts]
            record = trial.analyze_case(case, words, *splits)
            seen = _one_of_each(parts[0]) if case == "mlp-overfit" else parts[0]
            fitted = float(np.mean(model.predict(seen[0]) == seen[1]))
            for error in ("cross-entropy", "mse", "zero-one"):
                trial.measure(case, record, error, "no-indicator", train_accuracy=fitted)
            trial.details[case] = _against_delta(record)

    notes = (
        "Every case takes the unscaled pixels as its layer. An underfit MLP's ten hidden units are nearly random, "
        "and give a lower mAP.",
        "The paper leaves out the settings of mlp-overfit and svm-underfit and the kernel of svm-trained, and its "
        "svm-overfit does not overfit in today's scikit-learn. "
        + " ".join(f"Here {case} is {_CASES[case][0]}." for case in ("mlp-overfit", *list(_CASES)[5:])),
        "ALICE and Trust Score are fitted on all training rows, also where the model has seen only ten.",
    )
    return Plan(run, 10, "scikit-learn's DIGITS, 1,797 images, split 80/10/10", "eight models", notes)


def _against_delta(record: Record) -> dict[str, list[float]]:
    """The appendix's picture: the mean score against δ, beside the share that is really competent."""
    run_rows = on_test(record, "cross-entropy")
    deltas, estimators = np.geomspace(0.001, 10, 33), run_rows.estimators()
    curves = {
        name: [estimators[name](delta).mean() for delta in deltas] for name in ("alice-paper", "alice-calibrated")
    }
    curves |= {"delta": list(deltas), "competent": [np.mean(run_rows.assessment.errors < delta) for delta in deltas]}
    return {name: np.round(values, 4).tolist() for name, values in curves.items()}


def overlap() -> Plan:
    def run(trial: Trial) -> None:
        for position, case in enumerate(OVERLAPS):
            rng, reach = np.random.default_rng([trial.seed, position]), 5 * float(case) / (2 - float(case))
            parts = [
                (np.r_[rng.uniform(-5, reach, size), rng.uniform(-reach, 5, size)][:, None], np.repeat([0, 1], size))
                for size in (1000, 100, 100)
            ]
            model = LogisticRegression().fit(*parts[0])
            splits = [_split(model, rows, "input", meta={"x": rows[0]}) for rows in parts]
            trial.measure(case, trial.analyze_case(case, "a logistic model", *splits), "zero-one", "no-probe")

    data = "U(−5, z) against U(−z, 5), with 1,000 training, 100 validation and 100 test points a class"
    notes = (
        "The paper does not give z. Here z = 5 · overlap / (2 − overlap), which fits its accuracies.",
        "mAP is not defined in a trial without a single error, as at no overlap.",
    )
    return Plan(run, 10, data, "a logistic model", notes)
