"""Folders of shards, on one machine and on a Dask cluster of two worker processes on loopback."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest

from alice_viz import analyze, load_run
from alice_viz.cli import score
from alice_viz.pipeline import passes
from alice_viz.store import storage
from tests.examples import animals

ROLES = ("train", "validation", "test")


def write_shards(folder, arrays, count):
    folder.mkdir()
    for number, rows in enumerate([*np.array_split(np.arange(len(arrays["labels"])), count), slice(0)]):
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
    """Started by the commands of docs/scale.md."""
    from distributed import Client

    folder = tmp_path_factory.mktemp("dask")
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common += ["--scheduler-file", folder / "scheduler.json"]
    worker = ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", folder]
    with ExitStack() as stack:
        for words in (["scheduler", "--port", "0"], worker, worker):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-m", "dask", *words, *common], cwd=folder))
            stack.callback(process.kill)
        with Client(scheduler_file=str(folder / "scheduler.json"), set_as_default=False, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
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


def test_a_column_has_one_type_in_all_shards_and_a_partitions_name_is_a_column(cli, tmp_path):
    frame = animals(300, 0).sort_values("town", ignore_index=True)
    first = frame["town"] == "Bern"
    frame = frame.assign(note=np.where(first, None, "hi"), code=np.where(first, "007", "A1"), share=2 - first / 2)
    frame.assign(share=3.5 - frame["share"]).to_parquet(tmp_path / "one.parquet")
    pd.read_parquet(tmp_path / "one.parquet").to_parquet(tmp_path / "many", partition_cols=["town"], index=False)
    words = ["--target", "kind", "--ignore", "note", "--model", "fit:logistic", "--out", tmp_path / "run"]
    code, _, err = cli("analyze", "--train", tmp_path / "many", *words)
    assert code == 0, err
    assert {"town", "code", "share"} < set(load_run(tmp_path / "run")._record.test.inputs)
    for name in ("one.parquet", "many"):
        assert cli("score", tmp_path / "run", tmp_path / name, "--out", tmp_path / f"{name[0]}.parquet")[0] == 0
    pd.testing.assert_frame_equal(*(pd.read_parquet(tmp_path / f"{name}.parquet") for name in "om"), check_like=True)
    assert "outside" in cli("score", tmp_path / "run", tmp_path / "many", "--out", tmp_path / "many" / "s.parquet")[2]


def test_a_cluster_gives_the_scores_of_one_process(cli, run, sharded, cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("ALICE_VIZ_CACHE", str(tmp_path / "cache"))
    code, _, err = cli("analyze", *sharded, "--scheduler", cluster.scheduler.address, "--out", tmp_path / "run")
    assert (code, "Using 2 workers" in err) == (0, True), err
    assert {"class_sums", "scatter_sums", "score_block"} <= set(tasks_done(cluster))
    for method in ("paper", "calibrated"):
        found = load_run(tmp_path / "run").score(method=method)
        np.testing.assert_allclose(found["competence"], run.score(method=method)["competence"], atol=1e-4)


def test_a_cluster_gives_the_findings_of_one_process(cli, run, sharded, cluster, tmp_path):
    path, words = storage.save(run._record, tmp_path / "run").path, ["--scheduler", cluster.scheduler.address]
    code, _, err = cli("score", path, sharded[-1], "--findings", *words, "--out", tmp_path / "scores.parquet")
    assert code == 0, err
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "scores.parquet"), run.score(findings=True), atol=1e-3)


@pytest.mark.slow
def test_killing_a_worker_midway_loses_and_repeats_no_row(cli, cluster, tmp_path, monkeypatch):
    """The model's passes go to the workers too."""
    monkeypatch.setattr(passes, "BLOCK_ROWS", 100)
    on_cluster, run = ["--scheduler", cluster.scheduler.address], tmp_path / "run"
    words = ["--train", write_parquet(tmp_path / "train", animals(600, 0), 3), "--target", "kind"]
    assert cli("analyze", *words, "--model", "fit:logistic", *on_cluster, "--out", run)[0] == 0
    assert "model_pass" in tasks_done(cluster)
    new = animals(3000, 1).assign(id=lambda frame: frame.index.astype(str))
    real, killed = score.shard_scores, []

    def with_a_death(*arguments, **keywords):
        for number, table in enumerate(real(*arguments, **keywords)):
            if number == 4:
                killed.append(min(cluster.run(os.getpid).values()))
                os.kill(killed[0], signal.SIGKILL)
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
