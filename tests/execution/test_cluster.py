"""A Dask cluster of two worker processes on loopback, against one machine."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest
from pyarrow import parquet

from alice_viz import InputError, analyze, load_run
from alice_viz.cli import score
from alice_viz.data import sampling
from alice_viz.execution import cluster as dask_cluster
from alice_viz.execution import scratch
from alice_viz.io.reading import read_data
from alice_viz.io.roles import ColumnRoles
from alice_viz.models.adapters import load_model
from alice_viz.models.base import ModelOptions
from alice_viz.pipeline import passes
from alice_viz.store import storage
from tests.examples import animals, image_folder, pictures
from tests.io.test_shards import write_parquet, write_shards, write_splits
from tests.pipeline.test_second_opinions import image_encoder

WATCHED = {}
"""For each folder, the files in it that this process has opened."""


def note_opened(event, arguments):
    for folder, opened in WATCHED.items() if event == "open" else ():
        if str(arguments[0]).startswith(folder):
            opened.append(str(arguments[0]))


sys.addaudithook(note_opened)


@contextmanager
def watching(folder):
    real = parquet.ParquetFile

    def parquet_file(path):  # pyarrow opens files without Python
        note_opened("open", [path])
        return real(path)

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(WATCHED, str(folder), [])
        patch.setattr(parquet, "ParquetFile", parquet_file)
        yield WATCHED[str(folder)]


class Cluster:
    """Started by the commands of docs/cluster.md."""

    def __init__(self, folder, stack):
        from distributed import Client

        self._folder, self._stack = folder, stack
        self._started("scheduler", "--port", "0")
        self._workers = [self._worker(), self._worker()]
        options = {"scheduler_file": str(folder / "scheduler.json"), "set_as_default": False, "timeout": 120}
        self.client = stack.enter_context(Client(**options))
        self.client.wait_for_workers(2, timeout=120)
        self.address = self.client.scheduler.address

    def _started(self, *words):
        common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *words, *common, "--scheduler-file", "scheduler.json"]
        process = self._stack.enter_context(subprocess.Popen(command, cwd=self._folder))
        self._stack.callback(process.kill)
        return process

    def _worker(self):
        return self._started("worker", "--nthreads", "1", "--no-nanny", "--local-directory", self._folder)

    def replace_a_worker(self):
        killed = self._workers.pop(0)
        killed.kill()
        self._workers.append(self._worker())
        return killed.wait()

    def tasks_done(self):
        """The kinds of task."""
        return self.client.run_on_scheduler(lambda dask_scheduler: set(dask_scheduler.task_prefixes))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("dask"), stack)


@pytest.fixture(scope="module")
def sharded(world, tmp_path_factory):
    return write_splits(tmp_path_factory.mktemp("shards"), world)


@pytest.fixture
def large(monkeypatch):
    """Small inputs take the ways of large ones."""
    monkeypatch.setattr(sampling, "MOST_ROWS", 300)
    monkeypatch.setattr(scratch, "_SPARING_BYTES", 4000)
    monkeypatch.setattr(dask_cluster, "LEAST_SENT_BYTES", 10_000)
    monkeypatch.setattr(dask_cluster, "_PIECE_BYTES", 20_000)
    monkeypatch.setattr(passes, "BLOCK_ROWS", 200)


def on_both(cluster, folder, *sources, **options):
    """The run that the cluster makes without the client opening a file in the folder. One machine makes the same."""
    with watching(folder) as opened:
        there = analyze(*sources, **options, cache=False, scheduler=cluster.address)
        assert opened == []
        here = analyze(*sources, **options, cache=False)
        assert opened
    assert_alike(here, there)
    return there


def assert_alike(here, there):
    for method in ("paper", "calibrated"):
        pd.testing.assert_frame_equal(there.score(method=method), here.score(method=method), atol=1e-4)
    first, second = here._record, there._record
    assert (first.provenance.rows, first.provenance.messages) == (second.provenance.rows, second.provenance.messages)
    np.testing.assert_array_equal(first.results.training_counts, second.results.training_counts)
    np.testing.assert_array_equal(first.train.source_rows, second.train.source_rows)
    np.testing.assert_array_equal(first.test.images, second.test.images)
    for name, values in first.test.opinions.items():
        np.testing.assert_allclose(second.test.opinions[name], values, atol=1e-4)


def test_a_cluster_gives_the_scores_of_the_same_rows_in_memory(cli, run, sharded, cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("ALICE_VIZ_CACHE", str(tmp_path / "cache"))
    code, _, err = cli("analyze", *sharded, "--scheduler", cluster.address, "--out", tmp_path / "run")
    assert (code, "Using 2 workers" in err) == (0, True), err
    assert {"read_shard", "score_block"} <= cluster.tasks_done()
    for method in ("paper", "calibrated"):
        found = load_run(tmp_path / "run").score(method=method)
        np.testing.assert_allclose(found["competence"], run.score(method=method)["competence"], atol=1e-4)


def test_workers_sample_array_shards_and_fit_and_the_client_keeps_rows_on_disk(sharded, cluster, large):
    record = on_both(cluster, sharded[1].parent, *sharded[1::2])._record
    assert (record.provenance.rows["train"], len(record.train) <= 300) == (1200, True)
    assert {"fit_probe", "fit_ensemble"} <= cluster.tasks_done()
    assert all(map(scratch.is_on_disk, (record.test.probabilities, *record.test.layers.values())))


@pytest.mark.parametrize(("target", "model"), [("kind", "fit:logistic"), ("age", "fit:linear")])
def test_workers_read_tables_and_train_and_run_the_model(cluster, tmp_path, large, target, model):
    folders = [write_parquet(tmp_path / str(seed), animals(600, seed), 4) for seed in range(2)]
    run = on_both(cluster, tmp_path, *folders, target=target, model=model)
    assert run._record.provenance.rows["train"] == 600
    assert {"model_training", "model_pass"} <= cluster.tasks_done()


@pytest.mark.slow
@pytest.mark.parametrize("form", ["files", "shards"])
def test_workers_read_images_for_the_model_the_mirror_and_the_encoder(cluster, tmp_path, form):
    (folder := tmp_path / "images").mkdir()
    if form == "files":
        given = image_folder(folder / "all", 150, 0)
    else:
        given = write_shards(folder / "all", dict(zip(("images", "labels"), pictures(150, 0), strict=True)), 3)
    opinions = ["mirror", image_encoder(tmp_path / "encoder")]
    run = on_both(cluster, folder, given, model="fit:logistic", second_opinion=opinions)
    assert len(run._record.test.opinions) == 2


OWN_MODEL = """
from sklearn.linear_model import LogisticRegression
import numpy as np

def flat(images):
    return images.reshape(len(images), -1) / 255

def load():
    images = np.random.default_rng(0).integers(0, 255, (30, 16, 16, 3))
    return LogisticRegression().fit(flat(images), np.arange(30) % 3), flat
"""


@pytest.mark.parametrize("kind", [np.uint8, np.float32])
def test_a_models_preprocessing_gets_the_images_of_shards_as_one_array(cluster, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "flat_model.py").write_text(OWN_MODEL)
    images, labels = pictures(40, 0)
    folder = write_shards(tmp_path / "shards", {"images": images.astype(kind), "labels": labels}, 3)
    model = load_model(f"{tmp_path / 'flat_model.py'}:load", ModelOptions())
    found = []
    for address in (None, cluster.address):
        with dask_cluster.connected(address):
            rows = read_data(folder, ColumnRoles())
            found.append(passes.run_model(model, replace(rows, images=rows.images.mirrored()), None).scores)
    np.testing.assert_allclose(*found)


def test_workers_read_the_images_of_a_zip(cluster, tmp_path):
    archive = shutil.make_archive(tmp_path / "images", "zip", image_folder(tmp_path / "folder", 20, 0))
    with dask_cluster.connected(cluster.address):
        there = read_data(archive, ColumnRoles())
    np.testing.assert_array_equal(there.images.thumbnails, read_data(archive, ColumnRoles()).images.thumbnails)


def test_monitor_gives_the_summary_of_one_file(cli, run, world, cluster, tmp_path, large):
    path, arrays = storage.save(run._record, tmp_path / "run").path, world.arrays(900, 7, shift=3)
    np.savez(tmp_path / "one.npz", **arrays)
    folder, expected = write_shards(tmp_path / "shards", arrays, 7), asdict(run.monitor(tmp_path / "one.npz"))
    with watching(folder) as opened:
        code, out, err = cli("monitor", path, folder, "--scheduler", cluster.address, "--json", "--fail-on-shift")
        found = asdict(run.monitor(folder, scheduler=cluster.address))
    assert (code, opened) == (1, []), err
    assert found == {key: pytest.approx(v) if isinstance(v, float) else v for key, v in expected.items()}
    assert json.loads(out)["estimated_competence"] == pytest.approx(expected["estimated_competence"])


def test_what_a_worker_finds_in_a_shard_reaches_the_user(cli, world, cluster, tmp_path):
    folder = write_shards(tmp_path / "shards", world.arrays(90, 1) | {"extra": np.arange(90)}, 3)
    (folder / "part-1.npz").write_bytes(b"PK cut off")
    code, _, err = cli("analyze", "--train", folder, "--scheduler", cluster.address, "--out", tmp_path / "run")
    *_, warning, error = err.splitlines()
    assert "part-0.npz: not used: extra" in warning
    assert (code, error.startswith(f"error: {folder / 'part-1.npz'}: "), "damaged" in error) == (2, True, True)


@pytest.mark.parametrize("form", ["shard", "image"])
def test_a_file_that_only_the_client_has_is_named(world, cluster, tmp_path, monkeypatch, form):
    """It is gone while the workers look for it."""
    folder = tmp_path / "data"
    write_shards(folder, world.arrays(90, 1), 3) if form == "shard" else image_folder(folder, 20, 0)
    file, real = sorted(folder.rglob("*.*"))[1], dask_cluster._Dask.map

    def without_it(self, work, shared, items):
        file.rename(tmp_path / "away")
        try:
            return iter(list(real(self, work, shared, items)))
        finally:
            (tmp_path / "away").rename(file)

    monkeypatch.setattr(dask_cluster._Dask, "map", without_it)
    with pytest.raises(InputError, match="A worker cannot see") as refusal:
        analyze(folder, scheduler=cluster.address)
    assert str(file.resolve()) in str(refusal.value)


@pytest.mark.slow
def test_workers_that_are_killed_while_reading_and_before_a_fit_lose_nothing(sharded, cluster, large, monkeypatch):
    real, left = dask_cluster._Dask._submit, {"read_shard": 20, "fit_probe": 1}

    def with_deaths(self, *arguments, key="shared"):
        left[key] = left.get(key, -1) - 1
        if not left[key]:
            cluster.replace_a_worker()
        return real(self, *arguments, key=key)

    monkeypatch.setattr(dask_cluster._Dask, "_submit", with_deaths)
    assert_alike(analyze(*sharded[1::2]), analyze(*sharded[1::2], cache=False, scheduler=cluster.address))
    assert max(left.values()) <= 0


def test_a_cluster_gives_the_findings_of_one_process(cli, run, sharded, cluster, tmp_path):
    path, words = storage.save(run._record, tmp_path / "run").path, ["--scheduler", cluster.address]
    code, _, err = cli("score", path, sharded[-1], "--findings", *words, "--out", tmp_path / "scores.parquet")
    assert code == 0, err
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "scores.parquet"), run.score(findings=True), atol=1e-3)


@pytest.mark.slow
def test_killing_a_worker_midway_loses_and_repeats_no_row(cli, cluster, tmp_path, monkeypatch):
    on_cluster, run = ["--scheduler", cluster.address], tmp_path / "run"
    words = ["--train", write_parquet(tmp_path / "train", animals(600, 0), 3), "--target", "kind"]
    assert cli("analyze", *words, "--model", "fit:logistic", "--out", run)[0] == 0
    new = animals(3000, 1).assign(id=lambda frame: frame.index.astype(str))
    real, killed = score.shard_scores, []

    def with_a_death(*arguments, **keywords):
        for number, table in enumerate(real(*arguments, **keywords)):
            if number == 4:
                killed.append(cluster.replace_a_worker())
            yield table

    monkeypatch.setattr(score, "shard_scores", with_a_death)
    code, _, err = cli("score", run, write_parquet(tmp_path / "new", new, 30), *on_cluster, "--out", tmp_path / "s.csv")
    assert (code, len(killed)) == (0, 1), err
    found = pd.read_csv(tmp_path / "s.csv")
    assert found["id"].tolist() == found["row"].tolist() == list(range(3000))
    np.testing.assert_allclose(found["competence"], load_run(run).score(new)["competence"], atol=1e-4)


def test_an_address_that_is_no_schedulers_gets_one_message(cli, sharded, tmp_path):
    code, _, err = cli("analyze", *sharded, "--scheduler", "nonsense://", "--out", tmp_path / "run")
    assert (code, err.count("\n"), "dask scheduler" in err) == (2, 1, True)
