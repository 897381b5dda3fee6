"""The sample of very many training rows in shards. The limit is lowered to reach it."""

import numpy as np
import pytest

from alice_viz import analyze
from alice_viz.data import sampling
from alice_viz.io.roles import ColumnRoles
from alice_viz.io.shard_sample import read_sample
from tests.examples import animals
from tests.io.test_shards import write_parquet, write_shards
from tests.synthetic import as_split


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_ROWS", 300)


def repeats(run):
    [check] = [check for check in run._record.stored_checks if "repeated" in check.name]
    return check.detail


def test_the_sample_keeps_each_labels_share_and_a_rare_label_however_the_rows_are_cut(world, tmp_path):
    arrays = world.arrays(3000, 1)
    arrays["labels"] = np.repeat(arrays["classes"][:3], [2000, 995, 5])
    found = [
        read_sample(write_shards(tmp_path / str(count), arrays, count), ColumnRoles(), prefer_images=False)
        for count in (1, 7, 310)
    ]
    for split, sample in found:
        np.testing.assert_array_equal(sample.positions, found[0][1].positions)
        np.testing.assert_array_equal(split.layers["late"], arrays["layer_late"][split.source_rows])
        assert np.bincount(split.labels).tolist() == [200, 99, 5]


def test_a_sampled_run_says_so_and_counts_and_numbers_all_rows(world, tmp_path):
    arrays = world.arrays(2000, 1)
    run = analyze(write_shards(tmp_path / "train", arrays, 6), world.split(400, 2), world.split(200, 3))
    record = run._record
    assert record.provenance.rows["train"] == 2000
    assert record.results.training_counts.tolist() == [(arrays["labels"] == name).sum() for name in record.classes]
    assert f"Of the 2,000 training rows in {tmp_path / 'train'}, an even sample of {len(record.train)}" in "".join(
        record.provenance.messages
    )
    suspects = record.results.suspects[0]
    assert suspects.numbers.max() > 300
    np.testing.assert_array_equal(arrays["labels"][suspects.numbers], suspects.rows.label_names)


def test_copies_of_training_rows_outside_the_sample_are_found(world, tmp_path):
    arrays, new = world.arrays(2000, 1), world.arrays(200, 3)
    test = {key: v if key == "classes" else np.concatenate([v, arrays[key][:50]]) for key, v in new.items()}
    run = analyze(write_shards(tmp_path / "train", arrays, 6), world.split(400, 2), as_split(test))
    assert repeats(run).startswith("50 of 250 test rows are also training rows.")


def test_copies_are_found_in_tables_whose_one_other_split_is_divided(tmp_path):
    frame = animals(1500, 0)
    frame[:400].to_parquet(tmp_path / "test.parquet")
    folder = write_parquet(tmp_path / "train", frame, 5)
    run = analyze(folder, test=tmp_path / "test.parquet", target="kind", model="fit:logistic")
    for role in ("validation", "test"):
        count = run._record.provenance.rows[role]
        assert f"{count} of {count} {role} rows are also training rows" in repeats(run)


@pytest.mark.parametrize("unlabelled_test", [False, True])
def test_shards_that_rows_are_held_out_of_are_read_whole(world, tmp_path, unlabelled_test):
    arrays, new = world.arrays(900, 1), world.arrays(50, 2)
    test = as_split({key: values for key, values in new.items() if key != "labels"}) if unlabelled_test else None
    record = analyze(write_shards(tmp_path / "train", arrays, 4), test=test, unseen=True)._record
    assert len(record.train) + len(record.validation) + len(record.test) == 900 + 50 * unlabelled_test
