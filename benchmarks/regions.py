"""Whether planted failures are found, beside k-means on the same layer, and whether noise is sold as a finding."""

import logging
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from sklearn.cluster import KMeans

from alice_viz.store.record import Record
from alice_viz.tables.findings import findings_of
from benchmarks import planted
from benchmarks.harness import data_folder, print_table

SEEDS, TOP, CLUSTERS = range(5), 5, 20


def best_match(candidates: list[np.ndarray], truth: np.ndarray) -> tuple[int, float, float]:
    """The candidate with the best F1 score: its position, precision and recall."""
    hits = np.array([truth[rows].sum() for rows in candidates])
    sizes = np.array([len(rows) for rows in candidates])
    best = int((hits / (sizes + truth.sum())).argmax())
    return best, hits[best] / sizes[best], hits[best] / truth.sum()


def measure(records: Iterable[Record]) -> dict[str, list[list[float]]]:
    found = defaultdict(list)
    for record in records:
        assessment = record.on_test(record.settings())
        findings = findings_of(record, assessment)
        summariser, cards = findings.summariser, [region.summary for region in findings.regions[:TOP]]
        cells = KMeans(CLUSTERS, n_init=3, random_state=0).fit_predict(summariser.features.points)
        worst = np.argsort(-np.bincount(cells, assessment.failed))[:TOP]
        for name, cause in planted.CAUSE_OF.items():
            truth = record.test.meta["planted"] == name
            best, precision, recall = best_match([card.rows for card in cards], truth)
            theirs = best_match([np.flatnonzero(cells == cell) for cell in worst], truth)[1:]
            enough = precision >= 0.7 and recall >= 0.5
            found[name].append([precision, recall, enough, cards[best].cause == cause, *theirs])
    return found


def main() -> None:
    data_folder(__doc__)
    logging.disable(logging.WARNING)
    rows = []
    for source in (planted.images, planted.table):
        for name, seeds in measure(planted.planted_run(source(seed), seed) for seed in SEEDS).items():
            means, sums = np.mean(seeds, axis=0), np.sum(seeds, axis=0)
            counts = [f"{count:.0f} of {len(seeds)}" for count in sums[2:4]]
            rows.append(
                [
                    f"{source.__name__}: {name}",
                    *(f"{x:.2f}" for x in means[:2]),
                    *counts,
                    *(f"{x:.2f}" for x in means[4:]),
                ]
            )
    print_table(
        ["planted", "precision", "recall", "seeds at .7 and .5", "right cause", "k-means precision", "k-means recall"],
        rows,
    )
    records = [planted.random_errors_run(seed) for seed in range(10)]
    alarms = sum(any(region.confirmed for region in findings_of(r, r.on_test(r.settings())).regions) for r in records)
    print(f"With purely random errors, a region is confirmed in {alarms} of {len(records)} seeds.")


if __name__ == "__main__":
    main()
