"""The demo makes the case: it is certified, and its regions are well named and lie together on its map."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from alice_viz import load_run
from alice_viz.demo.stored import ensure_demo
from tests.planted import listed

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def demo():
    return load_run(ensure_demo())


@pytest.fixture(scope="module")
def found(demo):
    return listed(demo._record)


def test_it_opens_certified(demo):
    assert demo.monitor().status == "holds"


def test_most_of_a_regions_neighbours_on_the_map_are_in_it(demo, found):
    points = demo._record.results.maps["competence"][0]
    neighbours = KDTree(points).query(points, 11)[1][:, 1:]
    shares = [np.isin(neighbours[one.region.rows], one.region.rows).mean() for one in found.findings]
    assert len(shares) >= 4
    assert np.mean(shares) >= 0.7


def test_each_region_has_a_name_of_its_own_that_needs_no_number(found):
    names = [one.name for one in found.regions]
    assert len(set(names)) == len(names)
    assert not any(name.endswith(")") for name in names)
    assert "Noisy images" in names


def test_a_missed_class_is_the_truth_of_most_of_its_regions_failures(found):
    missed = [one for one in found.regions if one.name.startswith("Missed ")]
    assert missed
    for one in missed:
        rows = found.rows_of(one)
        assert np.mean(rows.split.label_names[rows.failed] == one.name.removeprefix("Missed ").split(",")[0]) > 0.6
