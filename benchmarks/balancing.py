"""Why the published score loses in `reproduce imbalance`: the same runs, with a probe that weighs classes equally."""

import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from alice_viz.competence.probe import fit_probe
from alice_viz.data.split import take
from alice_viz.experiments.deep import ERRORS
from alice_viz.experiments.running import reproduce
from alice_viz.experiments.trial import on_test
from alice_viz.store import storage
from alice_viz.store.record import Record
from alice_viz.tables.metrics import sweeps
from benchmarks.harness import data_folder, print_means


def low_count_precisions(record: Record, error: str) -> dict[str, float]:
    train, tuning, name = record.train, take(record.validation, ~record.results.certifying), record.layers[-1]
    n_classes, plain = len(record.classes), on_test(record, error)
    probe = fit_probe(train.layers[name], train.labels, tuning.layers[name], tuning.labels, n_classes, balanced=True)
    factors = replace(plain.assessment.factors, classes=np.exp(probe.log_probabilities(record.test.layers[name])))
    starved = record.test.labels >= n_classes // 2
    found = sweeps(plain.take(starved), ("no-indicator", "alice-paper"))
    balanced = replace(plain, assessment=replace(plain.assessment, factors=factors)).take(starved)
    found["with a balanced probe"] = sweeps(balanced, ("alice-paper",))["alice-paper"]
    return {estimator: sweep.mean.value for estimator, sweep in found.items()}


def main() -> None:
    data = data_folder(__doc__)
    results: dict[str, dict[str, list[float]]] = {error: defaultdict(list) for error in ERRORS}
    for seed in range(3):
        with tempfile.TemporaryDirectory() as name:
            reproduce("imbalance", Path(name) / "result.csv", trials=1, data=data, runs=Path(name), seed=seed)
            record = storage.load(Path(name) / "imbalance")
            for error in ERRORS:
                for estimator, value in low_count_precisions(record, error).items():
                    results[error][estimator].append(value)
    print_means("mAP on the low-count classes", results, lambda column: ".3f")


if __name__ == "__main__":
    main()
