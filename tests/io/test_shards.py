"""Folders of shards, on one machine."""

import numpy as np
import pandas as pd
import pytest

from alice_viz import analyze, load_run
from alice_viz.execution import scratch
from alice_viz.io.reading import read_data
from alice_viz.io.roles import ColumnRoles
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


def write_splits(folder, world):
    """The rows of the `run` fixture, as the words of a command."""
    for seed, (role, n_rows) in enumerate(zip(ROLES, (1200, 1600, 1000), strict=True), 1):
        write_shards(folder / role, world.arrays(n_rows, seed), 12)
    return [word for role in ROLES for word in (f"--{role}", folder / role)]


def test_array_shards_read_as_their_rows_in_the_order_of_their_numbers(cli, run, world, tmp_path):
    sharded = write_splits(tmp_path, world)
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


def test_a_regressors_shard_without_rows_is_passed_over(tmp_path):
    values = np.random.default_rng(0).normal(size=(2, 90))
    folder = write_shards(tmp_path / "shards", {"predictions": values[0], "labels": values.sum(axis=0)}, 3)
    assert len(read_data(folder, ColumnRoles())) == 90


def test_monitor_check_and_threshold_say_of_shards_what_they_say_of_one_file(cli, run, world, tmp_path, monkeypatch):
    monkeypatch.setattr(scratch, "_SPARING_BYTES", 2000)
    path, arrays = storage.save(run._record, tmp_path / "run").path, world.arrays(900, 7, shift=1.5)
    arrays["meta_week"] = np.arange(900) // 450
    np.savez(tmp_path / "one.npz", **arrays)
    shards = write_shards(tmp_path / "many", arrays, 7)
    for words in (["monitor"], ["monitor", "--time", "week"], ["check", "--risk", "0.1"]):
        one, many = (cli(words[0], path, given, *words[1:], "--json") for given in (tmp_path / "one.npz", shards))
        assert one[0] == many[0] < 2, one
        assert one[1].replace("one.npz", "many") == many[1]
    one, many = (
        cli("threshold", path, "--risk", "0.1", "--validation", given) for given in (tmp_path / "one.npz", shards)
    )
    assert (one[0], one[1].replace("one.npz", "many")) == (0, many[1])
