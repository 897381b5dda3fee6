"""The competence map reads no label, places any row by itself, and keeps a region together."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import KDTree

from alice_viz import analyze, load_run
from alice_viz.projection import competence_map
from alice_viz.projection.competence_map import landmark_rows
from alice_viz.projection.framing import EDGE
from alice_viz.store import storage
from tests.planted import CAUSES, planted, planted_run, some_rows
from tests.synthetic import FAR, as_split

ROOT = Path(__file__).parents[2]


def places(run, rows=None):
    return run.score(rows, findings=True)[["map_x", "map_y"]].to_numpy()


def stored_places(run):
    return run._record.results.maps["competence"][0]


def small_run(world, test):
    return analyze(world.split(300, seed=1), world.split(300, seed=2), as_split(test), cache=False)


def test_the_map_is_the_same_whatever_the_test_labels_are(world):
    test = world.arrays(200, 3)
    maps = [stored_places(small_run(world, test | {"labels": labels})) for labels in (test["labels"], None)]
    np.testing.assert_array_equal(maps[0], maps[1])
    np.testing.assert_array_equal(maps[0], stored_places(small_run(world, test | {"labels": test["labels"][::-1]})))
    assert np.ptp(maps[0], axis=0).min() > 1.8 * EDGE


def test_the_test_rows_as_new_rows_get_their_stored_places_in_any_batch(run, world, tmp_path):
    test = world.arrays(1000, 3) | {"labels": None}
    storage.save(run._record, tmp_path / "run")
    for each in (run, load_run(tmp_path / "run")):
        np.testing.assert_allclose(places(each, as_split(test)), stored_places(run), atol=1e-3)
    for rows in ([7], [900, 3, 3]):
        np.testing.assert_allclose(places(run, as_split(some_rows(test, rows))), stored_places(run)[rows], atol=1e-3)


def test_a_row_like_no_other_stays_in_the_frame(run, world):
    for shift in (FAR, 1e12):
        assert np.abs(places(run, world.split(20, seed=4, shift=shift))).max() <= EDGE


@pytest.mark.parametrize(
    "rows",
    [[0], [0, 1], range(7), range(8), range(9), [0] * 50, [*range(4)] * 20, [*range(30)] * 3],
    ids=lambda rows: f"{len(set(rows))} in {len(rows)}",
)
def test_few_or_equal_rows_get_a_map_on_which_only_copies_coincide(world, rows):
    rows = np.array(rows)
    run = small_run(world, some_rows(world.arrays(30, 3), rows))
    points = stored_places(run)
    assert points.shape == (len(rows), 2)
    assert np.abs(points).max() <= EDGE
    np.testing.assert_array_equal(np.linalg.norm(points[:, None] - points, axis=2) < 1e-4, rows[:, None] == rows)
    assert np.abs(places(run, world.split(5, seed=4))).max() <= EDGE


@pytest.mark.parametrize("constant", ["logits", "layer_late"])
def test_constant_outputs_or_a_constant_layer_get_a_map(world, constant):
    parts = [world.arrays(200, seed) for seed in (1, 2, 3)]
    points = stored_places(analyze(*(as_split(part | {constant: np.ones_like(part[constant])}) for part in parts)))
    assert np.abs(points).max() <= EDGE
    assert len(np.unique(points, axis=0)) == 200


@pytest.mark.parametrize("landmarks", [1500, 400])
def test_a_planted_groups_neighbours_are_its_own(fine_maps, monkeypatch, landmarks):
    monkeypatch.setattr(competence_map, "LANDMARKS", landmarks)
    test, new = planted(1500, 3, strangers=60), planted(500, 4, strangers=20)
    run = planted_run(test, cache=False)
    assert len(run._record.results.competence_map.landmarks) == landmarks
    kinds, tree = test["meta_kind"], KDTree(stored_places(run))
    own = kinds[tree.query(stored_places(run), 11)[1][:, 1:]] == kinds[:, None]
    beside = kinds[tree.query(places(run, as_split(new)), 10)[1]] == new["meta_kind"][:, None]
    for kind in CAUSES:
        assert own[kinds == kind].mean() > 0.85
        assert beside[new["meta_kind"] == kind].mean() > 0.85


def test_landmarks_favour_the_doubtful_rows(monkeypatch):
    monkeypatch.setattr(competence_map, "LANDMARKS", 1000)
    doubt = (np.arange(100_000) % 10 == 0).astype(float)
    rows = landmark_rows(doubt)
    assert len(np.unique(rows)) == 1000
    assert doubt[rows].mean() == pytest.approx(5 / (5 + 9), abs=0.04)
    assert landmark_rows(doubt[:50]).tolist() == list(range(50))


def test_drawing_the_map_compiles_nothing():
    program = (
        "import sys, alice_viz; from tests.synthetic import World\n"
        "alice_viz.analyze(*(World().split(60, seed) for seed in range(3)), cache=False)\n"
        "print([name for name in ('openTSNE', 'numba') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True, cwd=ROOT) == "['openTSNE']\n"
