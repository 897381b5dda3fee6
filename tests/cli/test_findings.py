"""`regions` and `score --findings` agree, on the run's own rows, a new file and shards."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from alice_viz import analyze, load_run
from alice_viz.store import storage
from tests.io.test_shards import write_shards
from tests.planted import CAUSES, planted, planted_run, usual_test_rows
from tests.synthetic import World, as_split

SETTINGS = [[], ["--error", "cross-entropy", "--delta", 0.001], ["--method", "paper"]]


@pytest.fixture(scope="module")
def path(planted_record, tmp_path_factory):
    return storage.save(planted_record, tmp_path_factory.mktemp("findings") / "run").path


def regions(cli, *words):
    code, out, err = cli("regions", *words, "--json")
    assert code == 0, err
    return json.loads(out)["regions"]


def scores(cli, *words):
    code, out, err = cli("score", *words, "--findings")
    assert code == 0, err
    return pd.read_csv(io.StringIO(out), keep_default_na=False)


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_each_row_has_its_region_as_a_test_row_in_a_file_and_in_shards(cli, path, tmp_path, settings):
    entries, own = regions(cli, path, *settings), scores(cli, path, *settings)
    assert set(own["region"]) == {"", *(entry["id"] for entry in entries)}
    for entry in entries:
        rows = own[own["region"] == entry["id"]]
        assert (len(rows), rows["trusted"].sum()) == (entry["rows"], entry["trusted"])
        assert (1 - rows["competence"]).sum() == pytest.approx(entry["expected_failures"])
    arrays = usual_test_rows()
    shards = write_shards(tmp_path / "shards", arrays, 3)
    np.savez(tmp_path / "new.npz", **{key: values for key, values in arrays.items() if key != "labels"})
    for given in (tmp_path / "new.npz", shards):
        pd.testing.assert_frame_equal(scores(cli, path, given, *settings), own, atol=1e-3)


def test_the_failures_are_the_wrong_answers_among_a_regions_rows(cli, path):
    own = scores(cli, path)
    wrong = (own["prediction"] != usual_test_rows()["labels"]).groupby(own["region"]).sum()
    assert {entry["id"]: entry["failures"] for entry in regions(cli, path)} == wrong.drop("").to_dict()


def test_new_rows_of_a_planted_kind_get_its_region(cli, path, tmp_path):
    np.savez(tmp_path / "new.npz", **planted(1500, 8, strangers=60))
    causes = {entry["id"]: entry["cause"] for entry in regions(cli, path)[:3]}
    table = scores(cli, path, tmp_path / "new.npz")
    found = table["region"].map(causes).fillna("")
    for kind, cause in (CAUSES | {"plain": ""}).items():
        assert (found[table["kind"] == kind] == cause).mean() > 0.7


def test_the_findings_only_add_columns_in_python_and_in_parquet_too(cli, path, tmp_path):
    run, added = load_run(path), ["region", "map_x", "map_y"]
    table = run.score(findings=True)
    assert list(table)[-5:] == [*added, "kind", "noise"]
    pd.testing.assert_frame_equal(table.drop(columns=added), run.score())
    shards = write_shards(tmp_path / "shards", usual_test_rows(), 2)
    for name, given in (("own", []), ("shards", [shards])):
        assert cli("score", path, *given, "--findings", "--out", tmp_path / f"{name}.parquet")[0] == 0
        pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / f"{name}.parquet"), table, atol=1e-3)


def test_a_users_column_named_region_is_kept(run, world):
    new = as_split(world.arrays(4, 5) | {"meta_region": np.array(["north"] * 4)})
    table = run.score(new, findings=True)
    assert table["meta_region"].tolist() == ["north"] * 4
    assert "north" not in table["region"].tolist()


def test_the_paragraphs_tell_what_the_json_does(cli, path):
    entries, (sentence, *paragraphs) = regions(cli, path), cli("regions", path)[1].split("\n\n")
    assert sentence.startswith(f"{sum(entry['confirmed'] for entry in entries)} regions hold ")
    for number, (entry, paragraph) in enumerate(zip(entries, paragraphs, strict=True), 1):
        assert paragraph.startswith(f"{number}. {entry['name']} [{entry['id']}]")
        assert ("not confirmed" in paragraph) != entry["confirmed"]
        assert f"fails on {entry['failures']} of {entry['rows']} " in paragraph
        assert entry["why"] in paragraph and entry["remedy"] in paragraph


def test_the_manual_has_every_key_of_a_region(cli, path):
    manual = (Path(__file__).parents[2] / "docs" / "commands.md").read_text(encoding="utf-8")
    table = manual.partition("| keys of a region |")[2].partition("\n\n")[0]
    keys = {key for line in table.splitlines()[2:] for key in re.findall(r"`(\w+)`", line.split("|")[1])}
    assert keys == set(regions(cli, path)[0])


def test_without_labels_nothing_is_counted_or_confirmed(cli, tmp_path):
    planted_run(planted(1000, 3, strangers=60) | {"labels": None}, out=tmp_path / "run")
    entries = regions(cli, tmp_path / "run")
    assert {entry["cause"] for entry in entries} >= {"missed", "unfamiliar"}
    for entry in entries:
        assert [entry[key] for key in ("failures", "held_out_rate", "confirmed", "labelled")] == [None, None, False, 0]
    assert "is expected to fail on" in cli("regions", tmp_path / "run")[1]


def test_a_region_that_is_not_confirmed_is_listed_last_and_says_so(cli, world, tmp_path):
    analyze(world.split(600, seed=1), world.split(600, seed=2), world.split(400, seed=3), out=tmp_path / "run")
    confirmed = [entry["confirmed"] for entry in regions(cli, tmp_path / "run")]
    assert (confirmed, confirmed[-1]) == (sorted(confirmed, reverse=True), False)
    assert cli("regions", tmp_path / "run")[1].count(", not confirmed") == confirmed.count(False)


def test_a_run_without_failures_has_no_region(cli, tmp_path):
    world = World(separation=12)
    analyze(*(world.split(200, seed) for seed in (1, 2, 3)), out=tmp_path / "run")
    assert regions(cli, tmp_path / "run") == []
    assert cli("regions", tmp_path / "run")[1] == "The model fails on none of these 200 labelled rows.\n"
    for given in ([], [world.file(tmp_path / "new.npz", 9, 4)]):
        assert set(scores(cli, tmp_path / "run", *given)["region"]) == {""}
