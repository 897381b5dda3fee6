"""The same arrays through this project and through its peers: time, peak memory and quality.

Each side runs in a process of its own, so that neither inherits the other's memory or threads.
"""

import argparse
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from alice_viz.competence import baselines
from alice_viz.competence.gaussians import fit_gaussians
from alice_viz.evaluation.ranking import auroc, average_precision
from alice_viz.evaluation.risk import Outcomes
from alice_viz.projection.linear import fit_nca
from benchmarks import indexes
from benchmarks.harness import median_seconds, print_table, seconds
from benchmarks.made_up import MadeUp

Job = tuple[Callable[[], Any], Callable[[Any], str]]
"""The work that is timed, and what to say of its result."""


def _sample(made_up: MadeUp, n_train: int, n_test: int) -> tuple[np.ndarray, ...]:
    """Training rows and labels, and test rows with their predictions and labels, a tenth of them unknown."""
    train, test = made_up.arrays(n_train, 0), made_up.arrays(n_test, 1, 0.1)
    return train["layer_features"], train["labels"], test["layer_features"], test["logits"].argmax(1), test["labels"]


def _ranking(competent: np.ndarray) -> Callable[[Any], str]:
    return lambda scores: f"AUROC {auroc(np.asarray(scores, dtype=float), competent).value:.4f}"


def mahalanobis(ours: bool, data: Path) -> Job:
    train, labels, test, _, truth = _sample(MadeUp(512, 100), 20_000, 10_000)
    if ours:
        gaussians = fit_gaussians(train, np.arange(len(train)), labels)
        return lambda: baselines.mahalanobis(gaussians, test), _ranking(truth >= 0)
    import torch
    from pytorch_ood.detector import Mahalanobis

    detector = Mahalanobis(None).fit_features(torch.from_numpy(train), torch.from_numpy(labels))
    return lambda: -detector.predict_features(torch.from_numpy(test)), _ranking(truth >= 0)


def distances(ours: bool, data: Path) -> Job:
    from sklearn.covariance import LedoitWolf

    train, labels, test, *_ = _sample(MadeUp(512, 100), 20_000, 10_000)
    gaussians = fit_gaussians(train, np.arange(len(train)), labels)
    means = np.stack([train[labels == label].mean(axis=0) for label in range(100)])
    theirs = LedoitWolf(assume_centered=True).fit(train - means[labels])

    def to_class(mean: np.ndarray) -> np.ndarray:
        theirs.location_ = mean
        return theirs.mahalanobis(test)

    work = (lambda: gaussians.squared_distances(test)) if ours else (lambda: [to_class(mean) for mean in means])
    return work, lambda found: f"mean {np.mean(found):.2f}"


def _resnet(data: Path) -> tuple[np.ndarray, ...]:
    from benchmarks.cifar import Cifar

    cifar = Cifar(data, "resnet32")
    train, test = cifar.train, cifar.held_out
    return train.layers["penultimate"], train.labels, test.layers["penultimate"], test.predictions, test.labels


def neighbours(ours: bool, data: Path) -> Job:
    return _tenth_neighbour(ours, _resnet(data))


def million(ours: bool, data: Path) -> Job:
    """The peer's search is exact, so its AUROC is the one to match."""
    return _tenth_neighbour(ours, _sample(MadeUp(64, 10), 1_000_000, 10_000))


def _tenth_neighbour(ours: bool, case: indexes.Case) -> Job:
    train, labels, test, predictions, truth = case
    if ours:
        return lambda: baselines.nearest_neighbours(train, labels, test), _ranking(predictions == truth)
    import torch
    from pytorch_ood.detector import KNN

    def theirs() -> Any:
        detector = KNN(None, k=baselines.NEIGHBOUR).fit_features(torch.from_numpy(train), torch.from_numpy(labels))
        return -detector.predict_features(torch.from_numpy(test))

    return theirs, _ranking(predictions == truth)


def trust_score(ours: bool, data: Path) -> Job:
    from sklearn.neighbors import KDTree

    train, labels, test, predictions, truth = _resnet(data)

    def with_trees() -> np.ndarray:
        classes = np.unique(labels)
        distances = np.column_stack([KDTree(train[labels == label]).query(test)[0][:, 0] for label in classes])
        predicted = classes == predictions[:, None]
        return np.where(predicted, np.inf, distances).min(axis=1) / (distances[predicted] + 1e-12)

    work = (lambda: baselines.trust_score(train, labels, test, predictions)) if ours else with_trees
    return work, _ranking(predictions == truth)


def nca(ours: bool, data: Path) -> Job:
    from sklearn.neighbors import KNeighborsClassifier, NeighborhoodComponentsAnalysis

    train, labels, test, _, truth = _resnet(data)
    rows = np.random.default_rng(0).permutation(len(train))[:5000]
    train, labels, theirs = train[rows], labels[rows], NeighborhoodComponentsAnalysis(n_components=2, random_state=0)

    def quality(project: Callable[[np.ndarray], np.ndarray]) -> str:
        accuracy = KNeighborsClassifier(10).fit(project(train), labels).score(project(test), truth)
        return f"10-neighbour accuracy {accuracy:.3f}"

    return lambda: fit_nca(train, labels) if ours else theirs.fit(train, labels).transform, quality


def _outcomes(n_rows: int, seed: int) -> Outcomes:
    """Calibrated scores, most of them high."""
    rng = np.random.default_rng(seed)
    scores = rng.beta(3, 0.3, n_rows)
    return Outcomes(scores, rng.random(n_rows) < scores)


def precision(ours: bool, data: Path) -> Job:
    from sklearn.metrics import average_precision_score

    known = _outcomes(1_000_000, 0)
    if ours:
        return lambda: average_precision(known.scores, known.competent).value, "AP {:.6f}, with its interval".format
    return lambda: average_precision_score(known.competent, known.scores), "AP {:.6f}".format


CONTESTS: dict[str, tuple[str, Callable[[bool, Path], Job]]] = {
    "Mahalanobis scoring, 10,000 × 512, 100 classes": ("pytorch-ood", mahalanobis),
    "All distances, the same rows": ("scikit-learn, class by class", distances),
    "10th neighbour, 10,000 among 20,000 × 64": ("pytorch-ood", neighbours),
    "Trust Score, the same rows": ("KD-trees", trust_score),
    "10th neighbour, 10,000 among 1,000,000 × 64": ("pytorch-ood", million),
    "NCA, 5,000 × 64": ("scikit-learn", nca),
    "Average precision, 1,000,000 rows": ("scikit-learn", precision),
}


def _side(contest: str, ours: bool, data: Path) -> tuple[float, float, str]:
    """The median seconds, the most MB beyond what the process held before, and the quality."""
    work, quality = CONTESTS[contest][1](ours, data)
    process, finished, found = psutil.Process(), threading.Event(), []
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not finished.wait(0.003):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    first = seconds(lambda: found.append(work()))
    finished.set()
    taken = first if first > 30 else median_seconds(work, 3 if first > 3 else 7)
    return taken, (max(sizes) - sizes[0]) / 1e6, quality(found[0])


def kernel_rate(data: Path) -> str:
    square = np.random.default_rng(0).standard_normal((3000, 3000), dtype=np.float32)
    best = 2 * 3000**3 / median_seconds(lambda: square @ square, 7)
    ours = 2 * 10_000 * 512 * (512 + 100) / median_seconds(mahalanobis(True, data)[0], 15)
    return f"The distance kernel reaches {ours / 1e9:.0f} of {best / 1e9:.0f} GFLOP/s in float32: {ours / best:.0%}."


def _searched(data: Path) -> Iterator[tuple[str, indexes.Case]]:
    yield "ResNet32, 20,000 × 64", _resnet(data)
    yield "Fashion-MNIST's pixels, 60,000 × 784", indexes.fashion()
    yield "made up, 100,000 × 64", _sample(MadeUp(64, 10), 100_000, 10_000)
    yield "made up, 1,000,000 × 64", _sample(MadeUp(64, 10), 1_000_000, 10_000)


def kernel(data: Path) -> None:
    print(kernel_rate(data), end="\n\n")


def weighing(data: Path) -> None:
    """Which search finds the tenth neighbours of 10,000 rows soonest, at each size."""
    rows = [[name, *row] for name, case in _searched(data) for row in indexes.weighed(case)]
    print_table(["training rows", "search", "CPU seconds", "exact distances", "too long by", "AUROC"], rows)


def misses(data: Path) -> None:
    """What the inverted file's missed neighbours cost."""
    wide = [("made up, 60,000 × 2,048, 1,000 classes", _sample(MadeUp(2048, 1000), 60_000, 10_000))]
    rows = [[name, *indexes.against_exact(case)] for name, case in chain(_searched(data), wide)]
    print_table(["training rows", "Trust Score's AUROC (exact)", "10th neighbour's (exact)"], rows)


def main() -> None:
    reports, contests = (kernel, weighing, misses), {job.__name__: title for title, (_, job) in CONTESTS.items()}
    names = [*contests, *(report.__name__ for report in reports)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that docs/benchmarks.md describes")
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="the parts to run")
    given, rows = parser.parse_args(), []
    _resnet(given.data)  # so that the forward pass is in the cache
    for contest in (title for name, title in contests.items() if name in given.only):
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            sides = [pool.submit(_side, contest, ours, given.data).result() for ours in (True, False)]
        cells = [f"{taken:.3g} s, {memory:.0f} MB, {quality}" for taken, memory, quality in sides]
        rows.append([contest, cells[0], f"{CONTESTS[contest][0]}: {cells[1]}", f"{sides[1][0] / sides[0][0]:.1f}"])
    if rows:
        print_table(["work", "this project", "peer", "times as fast"], rows)
    for report in reports:
        if report.__name__ in given.only:
            report(given.data)


if __name__ == "__main__":
    main()
