"""The calibrated score on tables and DIGITS, and on stored outputs with no layers. Ten splits each."""

import logging
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from alice_viz import Split, extract
from alice_viz.competence.baselines import max_softmax
from alice_viz.data.copies import copies, row_keys
from alice_viz.data.holdout import HoldoutRules, divide
from alice_viz.evaluation.calibration import ece
from alice_viz.evaluation.ranking import auroc
from alice_viz.pipeline.analysis import analyze_splits
from alice_viz.store.record import Record
from benchmarks.harness import data_folder, print_table

SPLITS = 10


def models(seed: int) -> dict[str, Any]:
    return {
        "forest": RandomForestClassifier(random_state=seed),
        "MLP": make_pipeline(StandardScaler(), MLPClassifier((32,), random_state=seed)),
        "stumps": RandomForestClassifier(20, max_depth=1, random_state=seed),
    }


def fitted_runs(inputs: np.ndarray, labels: np.ndarray, name: str) -> Iterator[Record]:
    for seed in range(SPLITS):
        codes = np.unique(labels, return_inverse=True)[1]
        parts = divide(codes, copies(row_keys(inputs)), {}, (0.6, 0.2, 0.2), HoldoutRules(seed))
        model = models(seed)[name].fit(inputs[parts == 0], labels[parts == 0])
        train, validation, test = (extract(model, inputs[parts == part], labels[parts == part]) for part in range(3))
        yield analyze_splits(train, validation, test, rules=HoldoutRules(seed))


def cases(data: Path) -> Iterator[tuple[str, Iterator[Record]]]:
    wine, bank = (
        pd.read_csv(data / "tables" / name, sep=";") for name in ("winequality-red.csv", "bank-additional.csv")
    )
    tables = {
        "DIGITS": load_digits(return_X_y=True),
        "wine": (wine.drop(columns="quality").to_numpy(), wine["quality"].to_numpy()),
        "bank": (pd.get_dummies(bank.drop(columns="y")).to_numpy(float), bank["y"].to_numpy(str)),
    }
    for table, (inputs, labels) in tables.items():
        for name in models(0):
            yield f"{table}, {name}", fitted_runs(inputs, labels, name)
    for name in ("imdb", "20news"):
        arrays = [np.load(data / "outputs" / f"{name}_test_set_{part}.npy") for part in ("pyx", "original_labels")]
        split = Split.from_arrays(probabilities=arrays[0], labels=arrays[1])
        yield (
            f"{name}, outputs only",
            (analyze_splits(split, rules=HoldoutRules(seed), unseen=True) for seed in range(SPLITS)),
        )


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    logging.disable(logging.WARNING)
    rows = []
    for name, records in cases(data_folder(__doc__)):
        views = [record.on_test(record.settings()) for record in records]
        competent = np.concatenate([assessment.competent for assessment in views])
        cells, areas = [name, f"{competent.mean():.3f}"], []
        for scores in (
            [assessment.scores for assessment in views],
            [max_softmax(assessment.split) for assessment in views],
        ):
            areas.append(
                [auroc(part, assessment.competent).value for part, assessment in zip(scores, views, strict=True)]
            )
            cells += [f"{np.nanmean(areas[-1]):.3f}", f"{ece(np.concatenate(scores), competent).value:.3f}"]
        rows.append([*cells, f"{np.nanmin(np.subtract(areas[0], areas[1])):+.3f}"])
    print_table(
        ["case", "accuracy", "AUROC", "ECE", "softmax's AUROC", "softmax's ECE", "worst split's AUROC gap"],
        rows,
    )


if __name__ == "__main__":
    main()
