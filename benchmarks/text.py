"""DistilBERT's sentiment classifier on review sentences that it has never seen. Five seeds."""

import logging

import numpy as np

from alice_viz.competence.baselines import max_softmax
from alice_viz.data.dataset import Dataset
from alice_viz.data.holdout import HoldoutRules
from alice_viz.evaluation.calibration import ece
from alice_viz.evaluation.ranking import auroc
from alice_viz.io.reading import read_data
from alice_viz.io.roles import ColumnRoles
from alice_viz.models.adapters import load_model
from alice_viz.models.base import ModelOptions
from alice_viz.pipeline.analysis import analyze_splits
from alice_viz.pipeline.extraction import to_split
from benchmarks.harness import data_folder, print_table

MODEL = "hf:distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def main() -> None:
    logging.disable(logging.WARNING)
    rows = read_data(data_folder(__doc__) / "tables" / "review-sentences.csv", ColumnRoles("label"), training=True)
    model = load_model(MODEL, ModelOptions())
    assert isinstance(rows, Dataset) and model.classes
    split = to_split(rows, model.run(rows, None), model.classes)
    print(f"{(split.predictions == split.labels).sum():,} of {len(split):,} right. Layers: {', '.join(split.layers)}\n")
    records = [analyze_splits(split, rules=HoldoutRules(seed), unseen=True) for seed in range(5)]
    views = [record.on_test(record.settings()) for record in records]
    competent = np.concatenate([assessment.competent for assessment in views])
    scores = {
        "ALICE, calibrated": [assessment.scores for assessment in views],
        "Max softmax": [max_softmax(assessment.split) for assessment in views],
    }
    pooled = {name: np.concatenate(parts) for name, parts in scores.items()}
    print_table(
        ["score", "AUROC", "ECE"],
        [[name, *(f"{m(s, competent).value:.3f}" for m in (auroc, ece))] for name, s in pooled.items()],
    )


if __name__ == "__main__":
    main()
