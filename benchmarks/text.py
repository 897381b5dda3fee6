"""DistilBERT's sentiment classifier on review sentences that it has never seen. Five seeds."""

import logging

import numpy as np

from alice_viz.competence.baselines import max_softmax
from alice_viz.evaluation.calibration import ece
from alice_viz.evaluation.ranking import auroc
from alice_viz.runs.analysis import analyse
from alice_viz.runs.new_rows import to_split
from alice_viz.sources.files.reading import read_data
from alice_viz.sources.files.table_rows import Roles
from alice_viz.sources.holdout import Rules
from alice_viz.sources.models.base import ModelOptions
from alice_viz.sources.models.loading import load_model
from alice_viz.sources.rows import Rows
from benchmarks.harness import data_folder, print_table

MODEL = "hf:distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def main() -> None:
    logging.disable(logging.WARNING)
    rows = read_data(data_folder(__doc__) / "tables" / "review-sentences.csv", Roles("label"), training=True)
    model = load_model(MODEL, ModelOptions())
    assert isinstance(rows, Rows) and model.classes
    split = to_split(rows, model.run(rows, None), model.classes)
    print(f"{(split.predictions == split.labels).sum():,} of {len(split):,} right. Layers: {', '.join(split.layers)}\n")
    records = [analyse(split, rules=Rules(seed), unseen=True) for seed in range(5)]
    views = [record.on_test(record.settings()) for record in records]
    competent = np.concatenate([view.competent for view in views])
    scores = {
        "ALICE, calibrated": [view.scores for view in views],
        "Max softmax": [max_softmax(view.split) for view in views],
    }
    pooled = {name: np.concatenate(parts) for name, parts in scores.items()}
    print_table(
        ["score", "AUROC", "ECE"],
        [[name, *(f"{m(s, competent).value:.3f}" for m in (auroc, ece))] for name, s in pooled.items()],
    )


if __name__ == "__main__":
    main()
