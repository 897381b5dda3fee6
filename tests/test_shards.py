"""Folders of shards, on one machine and on a Dask cluster of two worker processes on loopback."""

import os
import signal

import numpy as np
import pandas as pd
import pytest

from alice_viz import analyze, load_run
from alice_viz.cli import scoring
from alice_viz.runs import passes
from tests.sources.examples import animals

ROLES = ("train", "validation", "test")


def write_shards(folder, arrays, count):
    folder.mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(arrays["labels"])), count)):
        np.savez(folder / f"part-{number}.npz", **{k: v if k == "classes" else v[rows] for k, v in arrays.items()})
    return folder


def write_parquet(folder, frame, count):
    """As Spark does it, with a marker and an empty partition."""
    folder.mkdir()
    for number, rows in enumerate([*np.array_split(np.arange(len(frame)), count), []]):
        frame.iloc[rows].to_parquet(folder / f"part-{number}.parquet", index=False)
    (folder / "_SUCCESS").touch()
    return folder


@pytest.fixture(scope="module")
def sharded(world, tmp_path_factory):
    """The rows of the `run` fixture."""
    folder = tmp_path_factory.mktemp("shards")
    for seed, (role, n_rows) in enumerate(zip(ROLES, (1200, 1600, 1000), strict=True), 1):
        write_shards(folder / role, world.arrays(n_rows, seed), 12)
    return [word for role in ROLES for word in (f"--{role}", folder / role)]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    import dask
    from distributed import Client, LocalCluster

    folders = {"ALICE_VIZ_CACHE": os.environ["ALICE_VIZ_CACHE"]}
    options = {"host": "127.0.0.1", "dashboard_address": None, "env": folders, "memory_limit": 0}
    with (
        dask.config.set({"temporary-directory": str(tmp_path_factory.mktemp("dask"))}),
        LocalCluster(n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard": False}, **options) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


def tasks_done(client):
    """By the kind of task."""
    return client.run_on_scheduler(
        lambda dask_scheduler: {name: sum(p.state_counts.values()) for name, p in dask_scheduler.task_prefixes.items()}
    )


def test_array_shards_read_as_their_rows_in_the_order_of_their_numbers(cli, run, sharded, tmp_path):
    assert cli("analyze", *sharded, "--out", tmp_path / "run")[0] == 0
    pd.testing.assert_frame_equal(load_run(tmp_path / "run").score(), run.score())
    assert cli("score", tmp_path / "run", sharded[-1], "--out", tmp_path / "scores.parquet")[0] == 0
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "scores.parquet"), run.score(), atol=1e-9)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda path, arrays: np.savez(path, **arrays | {"layer_late": arrays["layer_late"][:, :2]}), "2 features"),
        (lambda path, arrays: np.savez(path, **arrays | {"meta_site": arrays["labels"]}), "site"),
        (lambda path, arrays: path.write_bytes(b"PK cut off"), "part-1.npz"),
        (lambda path, arrays: animals(5, 0).to_parquet(path.with_suffix(".parquet")), "only one kind"),
    ],
)
def test_an_odd_shard_is_named_and_nothing_is_written(cli, world, tmp_path, change, cause):
    analyze(world.split(200, seed=1), world.split(200, seed=2)).save(tmp_path / "run")
    folder = write_shards(tmp_path / "shards", world.arrays(90, 1), 3)
    change(folder / "part-1.npz", world.arrays(30, 2))
    for words in (["analyze", "--train", folder], ["score", tmp_path / "run", folder]):
        code, _, err = cli(*words, "--out", tmp_path / "out.csv")
        assert (code, cause in err.splitlines()[-1]) == (2, True), err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run", "shards"]


def test_a_cluster_gives_the_scores_of_one_process(cli, run, sharded, cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("ALICE_VIZ_CACHE", str(tmp_path / "cache"))
    code, _, err = cli("analyze", *sharded, "--scheduler", cluster.scheduler.address, "--out", tmp_path / "run")
    assert (code, "Using 2 workers" in err) == (0, True), err
    assert {"class_sums", "scatter_sums", "score_block"} <= set(tasks_done(cluster))
    for method in ("paper", "calibrated"):
        found = load_run(tmp_path / "run").score(method=method)
        np.testing.assert_allclose(found["competence"], run.score(method=method)["competence"], atol=1e-4)


def test_killing_a_worker_midway_loses_and_repeats_no_row(cli, cluster, tmp_path, monkeypatch):
    """The model's passes go to the workers too."""
    monkeypatch.setattr(passes, "BLOCK_ROWS", 100)
    on_cluster, run = ["--scheduler", cluster.scheduler.address], tmp_path / "run"
    words = ["--train", write_parquet(tmp_path / "train", animals(600, 0), 3), "--target", "kind"]
    assert cli("analyze", *words, "--model", "fit:logistic", *on_cluster, "--out", run)[0] == 0
    assert "model_pass" in tasks_done(cluster)
    new = animals(3000, 1).assign(id=lambda frame: frame.index.astype(str))
    real, killed = scoring.shard_scores, []

    def with_a_death(*arguments):
        for number, table in enumerate(real(*arguments)):
            if number == 4:
                killed.append(min(cluster.run(os.getpid).values()))
                os.kill(killed[0], signal.SIGKILL)
            yield table

    monkeypatch.setattr(scoring, "shard_scores", with_a_death)
    code, _, err = cli("score", run, write_parquet(tmp_path / "new", new, 30), *on_cluster, "--out", tmp_path / "s.csv")
    assert (code, len(killed)) == (0, 1), err
    found = pd.read_csv(tmp_path / "s.csv")
    assert found["id"].tolist() == found["row"].tolist() == list(range(3000))
    np.testing.assert_allclose(found["competence"], load_run(run).score(new)["competence"], atol=1e-4)


def test_an_address_that_is_no_schedulers_gets_one_message(cli, sharded, tmp_path):
    code, _, err = cli("analyze", *sharded, "--scheduler", "nonsense://", "--out", tmp_path / "run")
    assert (code, err.count("\n"), "dask scheduler" in err) == (2, 1, True)
