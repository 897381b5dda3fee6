"""The search for the tenth neighbour: the exact kernel and the inverted file, against FAISS's and usearch's indexes."""

import time
from collections.abc import Callable
from functools import partial
from unittest.mock import patch

import numpy as np

from alice_viz.competence import baselines, search
from alice_viz.competence.frames import directions
from alice_viz.evaluation.ranking import auroc
from benchmarks.planted import FASHION
from scripts.build_demo import read_idx

MOST_GRAPH_ROWS = 100_000
"""A graph of more rows takes many minutes to build, and is left out."""

Case = tuple[np.ndarray, ...]
"""Training rows and labels, and test rows with their predictions and labels."""


def fashion() -> Case:
    """Fashion-MNIST's pixels, under a ridge classifier."""
    from sklearn.linear_model import RidgeClassifier

    images, names = zip(*(read_idx(FASHION, part) for part in ("train", "t10k")), strict=True)
    train, test = (part.reshape(len(part), -1) / np.float32(255) for part in images)
    labels, truth = (np.unique(part, return_inverse=True)[1] for part in names)
    return train, labels, test, RidgeClassifier(10).fit(train, labels).predict(test), truth


def _ours(exact: bool, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    with patch.object(search, "EXACT_ROWS", len(train) if exact else 0):
        return -baselines.nearest_neighbours(train, np.zeros(len(train), dtype=int), test)


def _faiss(kind: str, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Its inverted file has √n cells, and reads as large a share of them as ours does of a narrow layer."""
    import faiss

    points, cells = directions(train), round(len(train) ** 0.5)
    index = faiss.index_factory(train.shape[1], kind.format(cells=cells))
    index.train(points[: 40 * cells])
    index.add(points)
    settings = {
        "IVF": f"nprobe={round(cells * max(3200 / len(train), 1.5 / len(train) ** (1 / 3)))}",
        "HNS": "efSearch=64",
    }
    faiss.ParameterSpace().set_index_parameters(index, settings.get(kind[:3], ""))
    return np.sqrt(index.search(directions(test), baselines.NEIGHBOUR)[0][:, -1])


def _usearch(train: np.ndarray, test: np.ndarray) -> np.ndarray:
    from usearch.index import Index

    index = Index(ndim=train.shape[1], metric="l2sq", dtype="f32")
    index.add(np.arange(len(train)), directions(train))
    return np.sqrt(index.search(directions(test), baselines.NEIGHBOUR).distances[:, -1])


SEARCHES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "the exact kernel": partial(_ours, True),
    "the inverted file": partial(_ours, False),
    "FAISS, exact": partial(_faiss, "Flat"),
    "FAISS, inverted file": partial(_faiss, "IVF{cells},Flat"),
    "FAISS, HNSW": partial(_faiss, "HNSW16"),
    "usearch, HNSW": _usearch,
}


def weighed(case: Case) -> list[list[str]]:
    """For each search: CPU seconds to build and search, the share of exact distances, their excess, and the AUROC."""
    train, _, test, predictions, truth = case
    rows, exact = [], None
    for name, find in SEARCHES.items():
        if "HNSW" in name and len(train) > MOST_GRAPH_ROWS:
            continue
        find(train[:2000], test[:10])  # so that no import is timed
        start = time.process_time()
        found = find(train, test).astype(float)
        taken, exact = time.process_time() - start, found if exact is None else exact
        same, excess = np.isclose(found, exact, rtol=1e-4).mean(), found.sum() / exact.sum() - 1
        rows.append([name, f"{taken:.2g}", f"{same:.0%}", f"{excess:.2%}", _auroc(-found, predictions == truth)])
    return rows


def against_exact(case: Case) -> list[str]:
    """Trust Score's AUROC and the tenth neighbour's, by the inverted file and exactly."""
    train, labels, test, predictions, truth = case
    found = []
    for most in (0, len(train)):
        with patch.object(search, "EXACT_ROWS", most):
            trust = baselines.trust_score(train, labels, test, predictions)
            near = baselines.nearest_neighbours(train, labels, test)
        found.append([_auroc(scores, predictions == truth) for scores in (trust, near)])
    return [f"{indexed} ({exact})" for indexed, exact in zip(*found, strict=True)]


def _auroc(scores: np.ndarray, competent: np.ndarray) -> str:
    return f"{auroc(scores, competent).value:.4f}"
