"""Regression: the score beside its rivals on four tables, the monitor, and promises and intervals in simulations."""

import logging
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alice_viz import analyze
from alice_viz.api.run import run_record
from alice_viz.data.split import Split, numbers, residuals
from alice_viz.evaluation.calibration import ece
from alice_viz.evaluation.ranking import auroc
from alice_viz.pipeline.intervals import intervals
from alice_viz.projection import linear
from alice_viz.store.record import Record
from benchmarks.harness import data_folder, print_table
from benchmarks.simulated_regression import LEVELS, SCENARIOS

SEEDS, TRIALS = 3, 300
MODELS, SHARES, COVERED = ("linear", "forest", "mlp"), (0.5, 0.8), (0.5, 0.8, 0.9, 0.95)
TABLES: dict[str, dict[str, Any]] = {
    "california-housing": {"target": "median_house_value"},
    "bike-sharing": {"target": "count", "ignore": ["casual", "registered"]},
    "concrete": {"target": "Concrete compressive strength(MPa, megapascals)"},
    "abalone": {"no_header": True},
}


def rivals(record: Record) -> dict[str, np.ndarray]:
    """Scores of the test rows. Each is given all validation rows, with the encoded input and the prediction."""
    from crepes.extras import DifficultyEstimator
    from sklearn.ensemble import HistGradientBoostingRegressor
    from sklearn.model_selection import GridSearchCV, KFold
    from sklearn.preprocessing import StandardScaler

    def features(split: Split) -> np.ndarray:
        return np.column_stack([split.layers["input"], numbers(split)[0]])

    old, new, missed = features(record.validation), features(record.test), residuals(record.validation)
    trees = GridSearchCV(
        HistGradientBoostingRegressor(learning_rate=0.05, early_stopping=False, random_state=0),
        {"max_leaf_nodes": [4, 15, 31], "max_iter": [40, 150]},
        cv=KFold(3, shuffle=True, random_state=0),
    ).fit(old, np.abs(missed))
    # A normalised conformal regressor's chance of an error under δ falls with the difficulty, at every δ.
    scaled = StandardScaler().fit(old).transform
    difficulty = DifficultyEstimator().fit(scaled(old), residuals=missed, scaler=False)
    return {"trees": -trees.predict(new), "crepes": -difficulty.apply(scaled(new))}


def tables(data: Path) -> None:
    """δ is a quantile of the validation errors."""
    lines, pooled, covered = {}, defaultdict(list), defaultdict(list)
    for table, options in TABLES.items():
        for model in MODELS:
            areas = []
            for seed in range(SEEDS):
                path = data / "regression" / f"{table}.csv"
                run = analyze(path, model=f"fit:{model}", task="regression", seed=seed, progress=False, **options)
                record = run_record(run)
                theirs, errors, true = rivals(record), np.abs(residuals(record.validation)), numbers(record.test)[1]
                for share in SHARES:
                    rows = record.on_test(record.settings(delta=float(np.quantile(errors, share))))
                    areas.append([auroc(scores, rows.competent).value for scores in (rows.scores, *theirs.values())])
                    pooled[table, share].append((rows.scores, rows.competent))
                for level in COVERED:
                    low, high = intervals(record, rows, level).T
                    covered[table, level].append(np.mean((low <= true) & (true <= high)))
            lines[f"{table}, {model}"] = np.reshape(areas, (SEEDS, -1)).mean(axis=0)
    lines["mean"] = np.mean(list(lines.values()), axis=0)
    header = [f"{side}, {share:.0%}" for share in SHARES for side in ("ALICE", "trees", "crepes")]
    print_table(["AUROC", *header], [[name, *(f"{area:.3f}" for area in line)] for name, line in lines.items()])

    def measured(names: list[str]) -> list[str]:
        parts = (np.hstack([part for name in names for part in pooled[name, share]]) for share in SHARES)
        shares = (np.mean([covered[name, level] for name in names]) for level in COVERED)
        return [*(f"{ece(scores, right > 0).value:.3f}" for scores, right in parts), *(f"{s:.1%}" for s in shares)]

    header = [*(f"ECE, {share:.0%}" for share in SHARES), *(f"inside {level:.0%}" for level in COVERED)]
    print_table(["pooled", *header], [*([name, *measured([name])] for name in TABLES), ["all", *measured([*TABLES])]])


def shifts(data: Path) -> None:
    """A forest on southern California, or on the first nine months of rentals, and batches from elsewhere."""
    houses = pd.read_csv(data / "regression" / "california-housing.csv").sample(frac=1, random_state=0)
    south = houses[houses["latitude"] < 35.5]
    rest, rentals = south[6000:], pd.read_csv(data / "regression" / "bike-sharing.csv")
    of_houses = {
        "the south": rest,
        "the south, inland": rest[rest["ocean_proximity"] == "INLAND"],
        "the south, high incomes": rest[rest["median_income"] > 5.5],
        "the north": houses[houses["latitude"] > 37],
        "population set to 0": rest.assign(population=0),
        "incomes × 1.3": rest.assign(median_income=1.3 * rest["median_income"]),
        "incomes × 10": rest.assign(median_income=10 * rest["median_income"]),
    }
    of_rentals = {"rentals, the next quarter": rentals[4000:5400], "rentals, the next year": rentals[5400:]}
    rows = []
    for table, early, batches in (
        ("california-housing", south[:6000], of_houses),
        ("bike-sharing", rentals[:4000], of_rentals),
    ):
        run = analyze(early, model="fit:forest", task="regression", progress=False, **TABLES[table])
        for name, batch in batches.items():
            found, scores = run.monitor(batch), run.score(batch)
            inside = (
                batch[TABLES[table]["target"]]
                .reset_index(drop=True)
                .between(scores["interval_low"], scores["interval_high"])
            )
            estimate = f"{found.estimated_competence:.2f} ({found.low:.2f} to {found.high:.2f})"
            warned = "yes" if run.monitor(batch.drop(columns=TABLES[table]["target"])).shifted else "no"
            rows.append([name, f"{found.observed_competence:.2f}", estimate, warned, f"{inside.mean():.0%}"])
    print_table(["batch", "competent", "estimate", "shift found", "inside 90%"], rows)


def promises() -> None:
    rows = []
    for name, scenario in SCENARIOS.items():
        found = np.array([scenario.outcome(scenario.analysed(seed)) for seed in range(TRIALS)], dtype=float)
        inside = ("refused" if np.isnan(own).all() else f"{np.nanmean(own):.1%}" for own in found[:, 3:].T)
        rows.append([name, *found[:, :2].sum(axis=0).astype(int), f"{found[:, 2].mean():.2f}", *inside])
    print_table([f"of {TRIALS}", "certified", "broken", "coverage", *(f"inside {level:.0%}" for level in LEVELS)], rows)


def main() -> None:
    data = data_folder(__doc__)
    logging.disable(logging.WARNING)
    linear.NCA_STEPS = 1  # nobody looks at these maps
    tables(data)
    shifts(data)
    promises()


if __name__ == "__main__":
    main()
