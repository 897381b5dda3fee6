"""What large inputs take another path for gives the same answers. The limits are lowered to reach those paths."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from alice_viz import InputError, analyze, load_run
from alice_viz.competence.neighbours import fit_neighbours
from alice_viz.evaluation import assessment
from alice_viz.execution import blocks, scratch
from alice_viz.execution.workers import in_threads
from alice_viz.pipeline import passes
from alice_viz.projection.lasso import MOST_CORNERS, inside, simplified
from alice_viz.tables.stops import EPSILONS, headline_grid, stop_counts
from alice_viz.ui import memory
from benchmarks.winding import wound
from tests.examples import animals


@pytest.fixture
def cramped(monkeypatch, tmp_path):
    monkeypatch.setenv("ALICE_VIZ_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(scratch, "IN_MEMORY_BYTES", 4000)
    monkeypatch.setattr(scratch, "_RELEASE_EVERY_SECONDS", 0)
    for module in (blocks, assessment):
        monkeypatch.setattr(module, "CHUNK_CELLS", 3000)


def test_an_analysis_on_disk_and_in_blocks_gives_the_scores_of_one_in_memory(run, world, request):
    expected = {method: run.score(method=method, error="mse") for method in ("paper", "calibrated")}
    request.getfixturevalue("cramped")
    other = analyze(world.split(1200, seed=1), world.split(1600, seed=2), world.split(1000, seed=3))
    assert scratch.is_on_disk(other._record.results.test["paper"][0].classes)
    for method, scores in expected.items():
        pd.testing.assert_frame_equal(other.score(method=method, error="mse"), scores, atol=1e-5)


def test_a_growing_array_spills_to_disk_and_widens_its_type(cramped):
    parts = [np.full((100, 3), number, dtype=np.float32 if number else np.int8) for number in range(12)]
    growing, texts = scratch.GrowingArray(), scratch.GrowingArray()
    for number, part in enumerate(parts):
        growing.add(part)
        texts.add(np.full(100, "x" * number))
    assert scratch.is_on_disk(growing.array())
    np.testing.assert_array_equal(growing.array(), np.concatenate(parts))
    assert texts.array()[::100].tolist() == ["x" * number for number in range(12)]


def test_a_full_disk_names_the_remedy(cramped, monkeypatch):
    def full():
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(scratch, "_new_file", full)
    with pytest.raises(InputError, match=r"No space left.*ALICE_VIZ_CACHE"):
        scratch.empty((10_000,), float)


def test_threads_keep_the_order_and_pass_an_error_on():
    assert list(in_threads(lambda number: number**2, range(100))) == [number**2 for number in range(100)]
    with pytest.raises(ZeroDivisionError):
        list(in_threads(lambda number: 1 / (number - 50), range(100)))


@pytest.mark.parametrize("count", [0, 1, 7, 200, 300])
def test_the_smallest_are_the_start_of_a_stable_sort(count):
    values = np.random.default_rng(count).integers(0, 200, 3000).astype(float)
    for part in (values[:200], values, np.maximum(values, 150)):
        np.testing.assert_array_equal(blocks.smallest(part, count), np.argsort(part, kind="stable")[:count])


def test_the_quick_neighbour_search_finds_what_sorting_every_distance_does():
    rng = np.random.default_rng(0)
    points, labels, queries = rng.normal(size=(3001, 6)), rng.integers(0, 4, 3001), rng.normal(size=(300, 6))
    distances, neighbours = np.linalg.norm(queries[:, None] - points, axis=2), fit_neighbours(points, labels)
    np.testing.assert_allclose(neighbours.to_kth(queries, 10), np.sort(distances)[:, 9])
    nearest = [distances[:, labels == label].min(axis=1) for label in range(4)]
    np.testing.assert_allclose(neighbours.to_classes(queries).T, nearest)
    np.testing.assert_allclose(neighbours.to_classes(queries[:1])[0], np.transpose(nearest)[0])


def test_the_sliders_summary_has_each_settings_own_counts(run, cramped):
    record, deltas = run._record, [0.001, 0.05, 0.2, 3.0]
    view = record.on_test(record.settings(error="cross-entropy"))
    grid = headline_grid(stop_counts(view, deltas))
    for row, delta in enumerate(deltas):
        trusted = view.at(delta=delta).scores > np.array(EPSILONS)[:, None]
        assert grid["trusted"][row] == trusted.sum(axis=1).tolist()
        assert grid["trustedFailed"][row] == (trusted & (view.errors >= delta)).sum(axis=1).tolist()


def test_a_lasso_holds_the_points_that_it_winds_round():
    rng, angles = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 900, endpoint=False)
    corners = (0.6 + 0.3 * np.sin(5 * angles)) * np.exp(1j * angles)
    outline = simplified(np.column_stack([corners.real, corners.imag]))
    points = rng.uniform(-1, 1, (3000, 2))
    assert len(outline) == MOST_CORNERS
    np.testing.assert_array_equal(inside(points, outline), wound(points, outline))


def test_viewers_share_one_result_and_old_results_make_room():
    shared_result, made = memory.bounded_cache(20_000), []

    def ask(key):
        return shared_result(key, lambda: made.append(key) or np.zeros(1000))

    with ThreadPoolExecutor(8) as pool:
        assert len({id(result) for result in pool.map(ask, "a" * 30)}) == 1
    for key in "bacab":
        ask(key)
    assert made == list("abcb")


def test_threads_score_single_raw_rows_as_the_batch_does_without_heavy_imports(cli, tmp_path, monkeypatch):
    animals(400, 0).to_csv(tmp_path / "animals.csv", index=False)
    monkeypatch.setattr(passes, "WHOLE_UP_TO", 50)
    monkeypatch.setattr(passes, "BLOCK_ROWS", 30)
    words = ["--train", tmp_path / "animals.csv", "--target", "kind", "--model", "fit:logistic"]
    assert cli("analyze", *words, "--out", tmp_path / "run")[0] == 0
    run, new = load_run(tmp_path / "run"), animals(64, 1).drop(columns="kind")
    with ThreadPoolExecutor(8) as pool:
        singly = pd.concat(pool.map(run.score, new.to_dict("records")))
    np.testing.assert_allclose(singly["competence"], run.score(new)["competence"], atol=1e-6)
    program = (
        f"import sys, alice_viz; alice_viz.load_run(sys.argv[1]).score({new.iloc[:1].to_dict('list')})\n"
        "print([name for name in ('torch', 'streamlit', 'plotly', 'dask') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path / "run"], text=True) == "[]\n"


def test_a_data_frame_in_any_form_gets_the_scores_of_its_file(cli, tmp_path):
    frame = animals(300, 0)
    frame["day"] = pd.to_datetime("2020-01-01") + pd.to_timedelta(frame["kind"].str.len(), "D")
    frame["region"] = frame["kind"].map({"ant": "NA", "mole": "EU", "wren": "01"})
    frame["age"] = frame["age"].astype(object).where(frame.index % 7 > 0, pd.NA)
    frame.to_parquet(tmp_path / "rows.parquet")
    words = ["--train", tmp_path / "rows.parquet", "--target", "kind", "--model", "fit:logistic"]
    assert cli("analyze", *words, "--out", tmp_path / "run")[0] == 0
    run = load_run(tmp_path / "run")
    expected = run.score(tmp_path / "rows.parquet")["competence"]
    for form in (frame, frame.to_dict("records"), frame.to_dict("list")):
        np.testing.assert_allclose(run.score(form)["competence"], expected, atol=1e-9)
    singly = [run.score(frame.iloc[row])["competence"].item() for row in range(8)]
    np.testing.assert_allclose(singly, expected[:8], atol=1e-6)


def test_a_run_says_which_fits_read_a_sample(world, monkeypatch):
    monkeypatch.setattr("alice_viz.competence.probe.MOST_ROWS", 200)
    record = analyze(world.split(500, seed=1), world.split(300, seed=2))._record
    assert "Some fits read a sample of the 500 training rows: the probes on 200." in record.provenance.messages[-1]
