"""Which rows train, tune, certify and test."""

import numpy as np
import pytest

from alice_viz import InputError
from alice_viz.data.arrangement import arrange
from alice_viz.data.holdout import HoldoutRules
from alice_viz.data.split import take
from tests.synthetic import as_split


def parts_of(split, **rules):
    found = arrange({"train": split}, HoldoutRules(**rules), unseen=False)
    return found.train, found.validation, found.test


def test_holding_out_is_seeded_stratified_and_loses_no_row(world):
    split = world.split(1000, seed=1, shares=[0.6, 0.3, 0.08, 0.02])
    parts = parts_of(split)
    assert sorted(np.concatenate([part.source_rows for part in parts])) == list(range(1000))
    for part, share in zip(parts, (0.6, 0.2, 0.2), strict=True):
        np.testing.assert_allclose(np.bincount(part.labels), share * np.bincount(split.labels), atol=1)
    assert (parts_of(split)[2].source_rows == parts[2].source_rows).all()
    assert set(parts_of(split, seed=1)[2].source_rows) != set(parts[2].source_rows)


def test_equal_rows_stay_together_even_between_tuning_and_certifying(world):
    found = arrange({"train": take(world.split(300, seed=1), np.arange(900) % 300)}, HoldoutRules(), unseen=False)
    halves = [found.validation.source_rows[rows] for rows in (found.certifying, ~found.certifying)]
    assert sum(len(set(rows)) for rows in (found.train.source_rows, found.test.source_rows, *halves)) == 300


def test_groups_stay_together(world):
    parts = parts_of(as_split(world.arrays(600, seed=1) | {"meta_patient": np.arange(600) % 40}), group="patient")
    assert [len(set(part.meta["patient"])) for part in parts] == [24, 8, 8]


def test_the_latest_rows_are_held_out(world):
    days = np.datetime_as_string(np.datetime64("2026-01-01") + np.random.default_rng(0).integers(0, 50, 600))
    train, validation, test = (
        part.meta["day"] for part in parts_of(as_split(world.arrays(600, 1) | {"meta_day": days}), time="day")
    )
    assert max(train) < min(validation) <= max(validation) < min(test)


@pytest.mark.parametrize("given", ["validation", "test"])
def test_one_other_labelled_split_is_divided(world, given):
    found = arrange({"train": world.split(100, seed=1), given: world.split(400, seed=2)}, HoldoutRules(), unseen=False)
    assert (len(found.train), len(found.validation) + len(found.test), found.unseen) == (100, 400, True)
    assert found.notes[0].startswith("Divided")


def test_unlabelled_test_rows_are_kept_whole(world):
    found = arrange(
        {"train": world.split(400, seed=1), "test": as_split(world.arrays(70, seed=2) | {"labels": None})},
        HoldoutRules(),
        unseen=False,
    )
    assert (len(found.train) + len(found.validation), len(found.test), found.unseen) == (400, 70, False)


@pytest.mark.parametrize(
    ("rows", "change", "rules", "words"),
    [
        (100, {}, {"group": "ward"}, "no column called 'ward'"),
        (100, {"meta_ward": np.zeros(100)}, {"group": "ward"}, "1 group cannot be divided"),
        (100, {"meta_day": np.full(100, "soon")}, {"time": "day"}, "no number or date in row 0"),
        (100, {"labels": None}, {}, "need labels"),
        (100, {"labels": np.full(100, "eel")}, {}, "none of its labels"),
        (5, {}, {}, "5 rows"),
        (100, {}, {"seed": -1}, "seed"),
    ],
)
def test_rows_that_cannot_be_divided_say_why(world, rows, change, rules, words):
    with pytest.raises(InputError, match=words):
        parts_of(as_split(world.arrays(rows, seed=1) | change), **rules)
