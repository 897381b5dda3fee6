"""UMAP in its worker process."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from alice_viz.ui import umap_job


@pytest.mark.slow
def test_the_worker_lays_classes_out_apart_and_the_result_is_cached(monkeypatch, cache):
    # Unoptimised, a fresh install compiles in half the time. Such code is kept apart from the dashboard's.
    monkeypatch.setenv("NUMBA_OPT", "0")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(cache.mkdir("numba")))
    labels = np.arange(300) % 3
    layer = 8 * np.eye(3, 10)[labels] + np.random.default_rng(0).normal(size=(300, 10))
    path = umap_job.layout_path(layer)
    assert umap_job.finished_layout(path) is None
    umap_job.layout_work(path, layer).start().wait()
    points = umap_job.finished_layout(path)
    assert KNeighborsClassifier().fit(points[:150], labels[:150]).score(points[150:], labels[150:]) > 0.99
