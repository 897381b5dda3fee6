"""Ranking and monitoring on shifts that nobody made up, and with a column that starts to move."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from alice_viz import analyze
from alice_viz.api.run import run_record
from alice_viz.data.labels import UNLABELLED
from alice_viz.data.split import Split, is_right
from alice_viz.evaluation.ranking import auroc
from alice_viz.pipeline.new_rows import read_new_rows
from benchmarks.harness import data_folder, print_table
from benchmarks.rivals import atc, cbpe, rival_scores
from benchmarks.shift_cases import CASES, EXTRA_COLUMN, Case

OURS, SOFTMAX = "ALICE", "Max softmax"
ERRORS = ["error", "ATC's", "CBPE's", "a constant's"]
CLEAR_DROP = 0.05


def measured(case: Case, folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each batch: the AUROC of every score, and what the monitor says beside the truth."""
    for data in case.data(folder):
        run = analyze(**data.given, model=case.model, progress=False)
        record = run_record(run)
        splits = [record.aligned(read_new_rows(record, batch, run._model)) for batch in data.batches]
    validation, areas, estimates = record.validation, [], []
    usual = is_right(validation).mean()
    for split, rivals in zip(splits, rival_scores(record, splits), strict=True):
        right, scores = is_right(split), {OURS: record.on(split, record.settings()).scores} | rivals
        areas.append({name: auroc(values, right).value for name, values in scores.items()})
        found, truth = run.monitor(without_labels(split)), right.mean()
        guesses = found.estimated_competence, atc(validation, split), cbpe(validation, split), usual
        estimates.append(
            {name: abs(guess - truth) for name, guess in zip(ERRORS, guesses, strict=True)}
            | {"holds": found.low <= truth <= found.high, "width": found.high - found.low}
            | {"before": usual, "truth": truth, "moved": found.shifted, "fell": found.dropped}
            | {"named": "extra" in found.moved_columns}
        )
    return pd.DataFrame(areas), pd.DataFrame(estimates)


def without_labels(split: Split) -> Split:
    return replace(split, labels=np.full(len(split), UNLABELLED), label_names=np.full(len(split), ""))


def ranking_line(areas: pd.Series) -> list[str]:
    rivals = areas.drop(OURS).dropna()
    return [f"{areas[OURS]:.3f}", f"{areas[SOFTMAX]:.3f}", f"{rivals.max():.3f}, {rivals.idxmax()}"]


def monitor_line(batches: pd.DataFrame) -> list[str]:
    means = batches.mean()
    return [*(f"{means[name]:.3f}" for name in ERRORS), f"{means['holds']:.0%}", f"{means['width']:.2f}"]


def real_shifts(folder: Path) -> None:
    found = {case: measured(case, folder) for case in CASES}
    areas = {case: table.mean() for case, (table, _) in found.items()}
    rows = []
    for case, (_, batches) in found.items():
        accuracy = f"{batches['before'][0]:.2f} → {batches['truth'].mean():.2f}"
        rows.append([case.name + " *" * case.set_aside, accuracy, *ranking_line(areas[case]), *monitor_line(batches)])
    others = [case for case in CASES if case.family != "electricity"]
    groups = {
        "all": CASES,
        "without electricity": others,
        "of those, set aside": [case for case in others if case.set_aside],
        "electricity": [case for case in CASES if case not in others],
    }
    pooled = {name: pd.concat([found[case][1] for case in cases]) for name, cases in groups.items()}
    for name, cases in groups.items():
        means = pd.DataFrame([areas[case] for case in cases]).mean(skipna=False)
        rows.append([f"**{name}**", f"{len(pooled[name])} batches", *ranking_line(means), *monitor_line(pooled[name])])
    print_table(["case", "accuracy", "AUROC", "softmax's", "best rival's", *ERRORS, "range holds", "width"], rows)

    rows = []
    for name in ("without electricity", "electricity"):
        drop = pooled[name]["before"] - pooled[name]["truth"]
        for words, part in (("5 points or more", drop >= CLEAR_DROP), ("less", drop < CLEAR_DROP)):
            rows.append([name, words, part.sum(), *pooled[name].loc[part, ["moved", "fell"]].sum()])
    print_table(["batches", "accuracy fell by", "count", "said to have shifted", "said to have dropped"], rows)


def extra_column(folder: Path) -> None:
    rows = []
    for case in EXTRA_COLUMN:
        areas, batches = measured(case, folder)
        accuracy = " → ".join(f"{value:.2f}" for value in (batches["before"][0], *batches["truth"]))
        gaps, errors = areas[OURS] - areas[SOFTMAX], batches["error"]
        figures = (", ".join(format(value, form) for value in part) for part, form in ((gaps, "+.3f"), (errors, ".3f")))
        rows.append([case.name.split("from ")[1], accuracy, *figures, f"{batches['named'].sum()} of {len(batches)}"])
    print_table(["in training, model", "accuracy", "AUROC less softmax's", "error of the estimate", "named"], rows)


def main() -> None:
    logging.disable(logging.WARNING)
    folder = data_folder(__doc__)
    extra_column(folder)
    real_shifts(folder)


if __name__ == "__main__":
    main()
