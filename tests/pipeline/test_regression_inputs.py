"""Regressions through the one way in, and their later files."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.linear_model import Ridge

from alice_viz import InputError, Split, analyze, load_run
from alice_viz.api.run import run_record
from alice_viz.io.reading import read_data
from alice_viz.io.roles import ColumnRoles
from alice_viz.pipeline.doubts import capped_labels, stray_values
from alice_viz.pipeline.leaks import label_leak, outcome_leaks
from alice_viz.pipeline.logs import log_split
from alice_viz.pipeline.timeline import labelled
from alice_viz.pipeline.what_if import without_some
from tests.examples import pictures
from tests.regression import INPUTS, made_up_log

LOG = made_up_log(400)
TABLE, PRICE, MISS = LOG.drop(columns="prediction"), LOG["price"], LOG["prediction"] - LOG["price"]


@pytest.fixture(scope="module")
def trained():
    return analyze(TABLE, target="price", model="fit:forest", task="regression")


@pytest.fixture(scope="module")
def logged(tmp_path_factory):
    """In dollars, with a column that gives the error away and one of no use."""
    path = tmp_path_factory.mktemp("log") / "log.csv"
    log = LOG.assign(price=(1000 * PRICE).map("${:,.0f}".format), prediction=1000 * LOG["prediction"], slip=MISS.abs())
    log.assign(server=np.tile(["a", "b"], 200)).rename_axis("id").to_csv(path)
    analyze(validation=path, target="price", second_opinion="auto", out=path.parent / "run")
    return load_run(path.parent / "run")


def test_a_thousandfold_label_changes_no_score(trained):
    large = analyze(TABLE.assign(price=1000 * PRICE), target="price", model="fit:forest", task="regression")
    for delta in (5, 20):
        found, expected = large.score(delta=1000 * delta), trained.score(delta=delta)
        np.testing.assert_allclose(found["competence"], expected["competence"], rtol=0, atol=1e-9)
        np.testing.assert_allclose(found["prediction"], 1000 * expected["prediction"])


def test_each_range_is_held_out_evenly_and_can_be_starved(trained):
    record = run_record(trained)
    assert np.ptp(np.bincount(record.test.labels)) <= 8
    starved = without_some(record, [4], 0.9)
    before, after = np.bincount(record.train.labels), np.bincount(starved.train.labels)
    assert (starved.scale, after.tolist()) == (record.scale, [*before[:4], round(0.1 * before[4])])
    top = record.test.labels == 4
    assert starved.test.predicted_values[top].mean() < record.test.predicted_values[top].mean() - 5


def test_the_command_stores_its_model_and_speaks_of_amounts(user):
    frame = TABLE.assign(price=PRICE.map("{:.1f} kg".format).mask(TABLE.index < 5, "NA"))
    path = user.table(frame, "all.csv")
    words = "--train", path, "--target", "price", "--model", "fit:linear", "--out", user.folder / "run"
    code, out, err = user.cli("analyze", *words)
    assert code == 0, err
    assert "A regression of 'price'" in out
    assert "Mean absolute error" in out
    assert " kg of its label" in out
    assert not {"class", "classes", "classes:", "accuracy", "confidence"} & set((out + err).lower().split())
    user.assert_scores_again(path)
    assert "run's own rows are in kg" in user.refusal("score", user.table(frame.assign(price="3 lb"), "new.csv"))


def test_a_log_is_recognised_and_its_error_is_left_out(logged):
    record = run_record(logged)
    assert (record.scale.unit, record.test.inputs) == ("$", tuple(INPUTS))
    said = " ".join(record.provenance.messages)
    assert "'slip' gives the label or the outcome away, so it is left out" in said
    assert "second opinion is left out" in said


def test_later_rows_are_read_with_the_runs_task(logged, tmp_path):
    whole = LOG[:3].assign(prediction=[1, 0, 200_000], price=[1, 0, 1])
    assert logged.score(whole)["prediction"].tolist() == [1, 0, 200_000]
    assert logged.explain(whole.iloc[2].drop("price").to_dict())
    np.savez(tmp_path / "new.npz", predictions=[1, 0], layer_input=run_record(logged).test.layers["input"][:2])
    assert logged.score(tmp_path / "new.npz")["prediction"].tolist() == [1, 0]


def test_late_labels_are_amounts_in_the_runs_unit(logged, caplog):
    record = run_record(logged)
    rows = record.aligned(
        Split.from_arrays(predictions=[5.5] * 3, ids=[*"abc"], layers={"input": record.test.layers["input"][:3]})
    )
    [joined] = labelled(record, [rows], {"c": "$400,000", "a": "$1,500.50", "b": "NA"})
    np.testing.assert_array_equal(joined.true_values, [1500.5, np.nan, 400_000])
    assert joined.labels.tolist() == [0, -2, 4]
    labelled(record, [joined], {"a": 1500.5, "c": 400_001})
    assert "replaces 1 different label" in caplog.text
    with pytest.raises(InputError, match="is in €"):
        labelled(record, [rows], {"a": "€3"})


def test_a_callers_regressor_on_pairs():
    X = LOG[INPUTS[:3]].to_numpy()
    model = Ridge().fit(X[:200], PRICE[:200])
    run = analyze((X[:200], PRICE[:200]), (X[200:], PRICE[200:]), model=model)
    np.testing.assert_allclose(run.score(X[:5])["prediction"], model.predict(X[:5]))


def test_images_with_a_column_of_amounts(tmp_path):
    images, codes = pictures(90, 0, side=8)
    for row, image in enumerate(images):
        Image.fromarray(image).save(tmp_path / f"{row}.png")
    ages = 20 + 10 * codes + np.linspace(0, 1, 90)
    pd.DataFrame({"file": [f"{row}.png" for row in range(90)], "age": ages}).to_csv(tmp_path / "a.csv", index=False)
    test = run_record(analyze(tmp_path / "a.csv", target="age", model="fit:linear")).test
    assert test.images is not None
    assert np.abs(test.predicted_values - ages[test.source_rows]).mean() < 4


WHOLE = LOG[["prediction", "price"]].round()
REFUSED = [
    (TABLE, {"model": "fit:forest"}, "continuous quantity. Give --task regression"),
    (WHOLE, {}, "continuous quantity. Give --task regression"),
    (LOG.assign(price=PRICE > 200), {}, "Its prediction has .* --task regression"),
    (TABLE, {}, "Name its column with --prediction"),
    (TABLE, {"task": "detection"}, "detection are not supported"),
    (TABLE, {"model": "fit:logistic", "task": "regression"}, "Give fit:linear"),
    (TABLE, {"model": "fit:bayes", "task": "regression"}, "fit:bayes is a classifier"),
    (TABLE, {"model": "fit:linear", "task": "classification"}, "Give fit:logistic"),
    (TABLE.assign(price=3.5), {"model": "fit:linear"}, "Every label is 3.5"),
    (TABLE, {"model": "fit:linear", "target": "zone"}, "where a regression has a number"),
    (TABLE, {"model": "fit:linear", "target": ["price", "age"]}, "several outputs"),
    (LOG.assign(prob_a=0.3, prob_b=0.7), {"task": "regression"}, "holds a classifier's output"),
    (LOG, {"classes": ["a", "b"]}, "--classes does not apply"),
    (LOG, {"second_opinion": "mirror"}, "--second-opinion does not apply"),
    (LOG, {"task": "regression", "probabilities": "idle"}, "--probabilities does not apply"),
    (LOG, {"task": "regression", "top_probability": "idle"}, "--top-probability does not apply"),
    (LOG, {"task": "regression", "decision_threshold": 0.5}, "--decision-threshold does not apply"),
]


@pytest.mark.parametrize(("frame", "keywords", "cause"), REFUSED)
def test_what_is_unclear_or_does_not_apply_is_refused(frame, keywords, cause):
    with pytest.raises(InputError, match=cause):
        analyze(frame, **{"target": "price"} | keywords)


def test_a_split_of_another_task_is_refused(world):
    with pytest.raises(InputError, match="holds a classifier's output, and the task is regression"):
        analyze(world.split(50, seed=0), task="regression")


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_task_settles_a_log_of_whole_numbers(task):
    rows = read_data((WHOLE / 3).round(), ColumnRoles("price", task=task), training=True)
    assert log_split(rows, None, None, task)[0].task == task


def test_columns_that_were_computed_from_the_label_are_found_in_a_log():
    part = (PRICE * np.random.default_rng(0).random(400)).round()
    leaks = {
        "a": MISS,
        "b": MISS**2,
        "c": (MISS / PRICE).abs().round(3),
        "d": np.log(PRICE),
        "e": MISS.abs() < 10,
        "f": np.where(MISS > 0, "over", "under"),
        "g": part,
        "h": PRICE - part,
    }
    honest = {name: LOG[name] for name in INPUTS} | {"other_model": LOG["prediction"] + LOG["idle"]}
    split = Split.from_arrays(predictions=LOG["prediction"], labels=PRICE, meta=honest | leaks)
    assert outcome_leaks(replace(split, inputs=tuple(split.meta))) == list(leaks)


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ({}, None),
        ({"per_metre": np.sqrt(PRICE)}, "given away by 'per_metre'"),
        ({"casual": 100 + 30 * LOG["idle"], "registered": PRICE - 100 - 30 * LOG["idle"]}, "'casual' + 'registered'"),
    ],
)
def test_columns_that_give_the_label_away_are_named_before_training(more, words):
    rows = read_data(TABLE.drop(columns="idle").assign(**more), ColumnRoles("price", task="regression"))
    found = label_leak(rows, rows.labels)
    assert words in found if words else found is None


def with_labels(labels):
    return Split.from_arrays(predictions=LOG["prediction"], labels=labels)


def test_a_marker_for_a_gap_and_a_cap_are_told_from_a_long_tail():
    for labels, marker in ((PRICE, -9999), (PRICE, 999_999), (1000 * PRICE, -1)):
        assert f"is {marker:,} in 3 rows" in stray_values(with_labels(labels.mask(LOG.index < 3, marker)))
    assert "are 250, and none is higher" in capped_labels(with_labels(PRICE.clip(upper=250)))
    for labels in (PRICE, np.exp(2 * LOG["size"]), (PRICE - 200).clip(0), np.arange(400) % 5 - 1):
        assert (stray_values(with_labels(labels)), capped_labels(with_labels(labels))) == (None, None)
