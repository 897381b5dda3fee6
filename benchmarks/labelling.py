"""What labelling the suggested inputs gains after retraining, against random and least-confidence picks."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import match
from alice_viz.models.trained import train_model
from alice_viz.tables.next_steps import labelling_list
from benchmarks import planted
from benchmarks.harness import data_folder, print_table

SEEDS, PICKS = range(5), 100


def datasets(data: Path) -> Iterator[tuple[str, Dataset, str, int]]:
    """Each one's name, rows, model, and number of training rows to start from."""
    digits = load_digits()
    yield "DIGITS, logistic", planted.as_rows(digits.data, digits.target.astype(str), {}), "logistic", 100
    fashion = planted.images(0)
    yield (
        "Fashion-MNIST, logistic",
        planted.as_rows(fashion.inputs[:6000, ::2, ::2], fashion.labels[:6000], {}),
        "logistic",
        200,
    )
    table = planted.table(0)
    yield "Gaussian table, forest", planted.as_rows(table.inputs[:6000], table.labels[:6000], {}), "forest", 200
    bank = pd.read_csv(data / "tables" / "bank-additional.csv", sep=";")
    inputs = pd.get_dummies(bank.drop(columns="y")).to_numpy(float)
    yield "bank, forest", planted.as_rows(inputs, bank["y"].to_numpy(str), {}), "forest", 200


def accuracy(kind: str, train: Dataset, test: Dataset, seed: int) -> float:
    labels = np.asarray(train.labels)
    classes = tuple(np.unique(labels).tolist())
    predictions = train_model(kind, train, match(labels, classes)[0], classes, seed).run(test, None).predictions
    return float(np.mean(np.array(classes)[predictions] == test.labels))


def main() -> None:
    logging.disable(logging.WARNING)
    table = []
    for name, rows, kind, start in datasets(data_folder(__doc__)):
        found = defaultdict(list)
        for seed in SEEDS:
            rng = np.random.default_rng(seed)
            train, validation, rest = np.split(rng.permutation(len(rows)), [start, start + 200])
            pool, test = np.array_split(rest, 2)
            record = planted.trained_run(kind, rows.take(train), rows.take(validation), rows.take(pool), seed=seed)
            picks = {
                "before": np.arange(0),
                "the list": labelling_list(record, record.on_test(record.settings()), PICKS),
                "random": rng.permutation(len(pool))[:PICKS],
                "least confidence": np.argsort(record.test.probabilities.max(axis=1), kind="stable")[:PICKS],
            }
            for way, chosen in picks.items():
                found[way].append(accuracy(kind, rows.take(np.r_[train, pool[chosen]]), rows.take(test), seed))
        table.append([name, *(f"{np.mean(values):.3f} ± {np.std(values, ddof=1):.3f}" for values in found.values())])
    print_table(["accuracy", "before", "the list", "random", "least confidence"], table)


if __name__ == "__main__":
    main()
