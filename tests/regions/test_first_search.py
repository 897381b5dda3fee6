"""What spares the search for regions its imports gives the same answers."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import hypergeom
from sklearn import cluster

from alice_viz.execution.cache import cached
from alice_viz.regions.finding import find_regions
from alice_viz.regions.summaries import chance_of_as_many
from alice_viz.tables.summariser import summariser_of


@pytest.mark.parametrize("n_rows", [0, 1, 12, 400, 200_000])
@pytest.mark.parametrize(
    ("share", "rate_inside", "rate_outside"), [(0, 0, 0.2), (0.1, 0.3, 0.2), (0.4, 1, 0), (1, 0, 0)]
)
def test_the_chance_of_as_many_failures_is_the_hypergeometric_tail(n_rows, share, rate_inside, rate_outside):
    rng = np.random.default_rng(0)
    inside = rng.random(n_rows) < share
    failed = rng.random(n_rows) < np.where(inside, rate_inside, rate_outside)
    expected = hypergeom.sf(failed[inside].sum() - 1, n_rows, failed.sum(), inside.sum()) if inside.any() else 1
    assert chance_of_as_many(failed, inside) == pytest.approx(expected, rel=1e-6, abs=1e-300)


def test_a_search_from_the_cache_finds_the_same_regions_without_k_means(planted_record, monkeypatch):
    features = summariser_of(planted_record, planted_record.on_test(planted_record.default_settings)).features
    fresh = find_regions(features)
    find_regions(replace(features, memo=cached))
    monkeypatch.delattr(cluster, "KMeans")
    again = find_regions(replace(features, memo=cached))
    assert fresh
    assert [one.boundary.key for one in again] == [one.boundary.key for one in fresh]
    assert np.array_equal([one.members for one in again], [one.members for one in fresh])
