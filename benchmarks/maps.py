"""Whether a region's rows lie together on the competence map, beside NCA, and what the map adds to an analysis."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from alice_viz import Split
from alice_viz.data.split import take
from alice_viz.demo.stored import ensure_demo
from alice_viz.execution.cache import no_memo
from alice_viz.pipeline.analysis import analyze_splits
from alice_viz.pipeline.maps import stored_points, with_competence_map
from alice_viz.store import storage
from alice_viz.store.record import COMPETENCE, Record
from alice_viz.tables.findings import findings_of
from benchmarks.cifar import ADDED_ROWS, Cifar
from benchmarks.harness import data_folder, median_seconds, print_table

NEIGHBOURS = 10
MIXES = {
    "CIFAR-100, MNIST, noise, blur": ("cifar100_test", "mnist_test", "noise-2", "blur-2"),
    "CIFAR-100, impulse, motion, pixelate": ("cifar100_test", "impulse-2", "motion-2", "pixelate-2"),
}


def mixed(cifar: Cifar, parts: tuple[str, ...], seed: int) -> Record:
    """7,000 clean test rows, and 3,000 from the parts in equal shares."""
    validation, clean = cifar.draw(seed)
    shares = np.split(np.random.default_rng(seed).permutation(ADDED_ROWS), len(parts))
    splits = [clean, *(take(cifar.part(part), np.sort(rows)) for part, rows in zip(parts, shares, strict=True))]
    test = Split.from_arrays(
        logits=np.concatenate([np.asarray(split.logits) for split in splits]),
        labels=np.concatenate([split.labels for split in splits]),
        layers={name: np.concatenate([split.layers[name] for split in splits]) for name in clean.layers},
    )
    return analyze_splits(cifar.train, validation, test)


def runs(cifar: Cifar) -> Iterator[tuple[str, Record]]:
    yield "The demo", storage.load(ensure_demo())
    for title, parts in MIXES.items():
        for seed in (1, 2):
            yield f"{title}; seed {seed}", with_competence_map(mixed(cifar, parts, seed))


def shared(points: np.ndarray, regions: list[np.ndarray]) -> np.ndarray:
    """For each region, the share of its rows' nearest neighbours that are in it too."""
    tree = KDTree(points)
    return np.array([np.isin(tree.query(points[rows], NEIGHBOURS + 1)[1][:, 1:], rows).mean() for rows in regions])


def main() -> None:
    logging.disable(logging.WARNING)
    lines = []
    for title, record in runs(Cifar(data_folder(__doc__), "resnet32")):
        found = findings_of(record, record.on_test(record.settings())).regions
        regions = [region.rows for region in found if region.confirmed]
        sizes = [len(rows) for rows in regions]
        ours, nca = (shared(stored_points(record, name, -1), regions) for name in (COMPETENCE, "nca"))
        bare = replace(record, results=replace(record.results, competence_map=None))
        lines.append(
            [
                title,
                f"{np.average(ours, weights=sizes):.2f}",
                f"{ours.mean():.2f}",
                f"{np.average(nca, weights=sizes):.2f}",
                f"{(ours >= 0.7).sum()} of {len(ours)}",
                f"{ours.min():.2f}",
                len(found) - len({region.identity.title for region in found}),
                f"{median_seconds(partial(with_competence_map, bare, no_memo), 3):.1f}",
            ]
        )
    print_table(
        ["run", "over rows", "over regions", "NCA, over rows", "regions at .7", "the worst", "shared names", "s"], lines
    )


if __name__ == "__main__":
    main()
