"""The kernels against scikit-learn's, and the cost of reading and fitting ResNet32's layers."""

import numpy as np
import torch
from sklearn.covariance import LedoitWolf
from sklearn.neighbors import KNeighborsClassifier, NeighborhoodComponentsAnalysis

from alice_viz import extract
from alice_viz.competence.gaussians import fit_gaussians
from alice_viz.projection.linear import fit_nca
from alice_viz.runs.analysis import analyse
from benchmarks.cifar import Cifar
from benchmarks.harness import data_folder, empty_cache, median_seconds, print_table, seconds
from benchmarks.resnet import as_input


def distances() -> list[str]:
    rng = np.random.default_rng(0)
    labels = np.arange(10_000) % 100
    layer = (rng.normal(size=(100, 512))[labels] + rng.normal(size=(10_000, 512))).astype(np.float32)
    gaussians = fit_gaussians(layer, np.arange(len(layer)), labels)
    means = np.stack([layer[labels == label].mean(axis=0) for label in range(100)])
    theirs, found = LedoitWolf(assume_centered=True).fit(layer - means[labels]), []

    def class_by_class() -> None:
        for mean in means:
            theirs.location_ = mean
            found.append(theirs.mahalanobis(layer))

    slow, fast = seconds(class_by_class), median_seconds(lambda: gaussians.squared_distances(layer))
    gap = np.abs(gaussians.squared_distances(layer) / np.array(found).T - 1).max()
    return [
        "Distances, 10,000 × 512 against 100 classes",
        f"{fast:.3f}",
        f"{slow:.1f}",
        f"{slow / fast:.0f} times faster; they differ by {gap:.0e}",
    ]


def nca(cifar: Cifar) -> list[str]:
    rows = np.random.default_rng(0).permutation(len(cifar.train))[:5000]
    layer, labels = cifar.train.layers["penultimate"][rows], cifar.train.labels[rows]
    theirs = NeighborhoodComponentsAnalysis(n_components=2, random_state=0)
    slow, fast = seconds(lambda: theirs.fit(layer, labels)), median_seconds(lambda: fit_nca(layer, labels))
    test = cifar.held_out
    ours, other = (
        KNeighborsClassifier(10).fit(project(layer), labels).score(project(test.layers["penultimate"]), test.labels)
        for project in (fit_nca(layer, labels), theirs.transform)
    )
    return [
        "NCA, 5,000 × 64",
        f"{fast:.2f}",
        f"{slow:.1f}",
        f"{slow / fast:.0f} times faster; 10-neighbour accuracy {ours:.3f} against {other:.3f}",
    ]


def network(cifar: Cifar) -> list[list[str]]:
    inputs = as_input(cifar.images("cifar10_test")[0][:3000]).contiguous()

    @torch.no_grad()
    def forward() -> None:
        for batch in inputs.split(128):
            cifar.model(batch)

    pairs = [(seconds(lambda: extract(cifar.model, inputs, progress=False)), seconds(forward)) for _ in range(7)]
    reading, bare = np.median(pairs, axis=0)
    splits = cifar.train, *cifar.draw(0)

    def analysis() -> None:
        with empty_cache():
            analyse(*splits)

    fitting, whole = median_seconds(analysis, 3), bare * sum(map(len, splits)) / len(inputs)
    record = analyse(*splits)
    rescoring = median_seconds(lambda: record.on_test(record.settings(error="cross-entropy", delta=0.3)).scores)
    return [
        [
            "Reading the default layers of 3,000 images",
            f"{reading:.2f}",
            f"{bare:.2f}",
            f"{reading / bare:.2f} times a bare forward pass",
        ],
        [
            "All of `analyze` on 30,000 rows",
            f"{fitting:.1f}",
            f"{whole:.1f}",
            f"{fitting / whole:.2f} times their forward pass",
        ],
        ["A new error function and δ, 7,000 rows", f"{rescoring:.4f}", "", "nothing is refitted"],
    ]


def main() -> None:
    cifar = Cifar(data_folder(__doc__), "resnet32")
    print_table(["work", "seconds", "yardstick", "result"], [distances(), nca(cifar), *network(cifar)])


if __name__ == "__main__":
    main()
