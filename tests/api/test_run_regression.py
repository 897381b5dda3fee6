"""A regression in Python: explanations, a user's error function, and the estimator."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression

from alice_viz import ALICE, InputError, Run
from alice_viz.figures.inputs import gallery, hover_card
from tests.regression import as_split, made_up_log, made_up_run, made_up_splits

OF_CLASSES = re.compile(r"class(?!=)|accura|softmax|confidence", re.IGNORECASE)


@pytest.fixture
def run():
    return Run(made_up_run())


def one(size=0.0, age=0.0, zone="town", price=np.nan):
    row = {"size": size, "age": age, "idle": 0.0, "zone": zone, "prediction": 200 + 40 * size - 20 * age}
    return as_split(pd.DataFrame([row | {"price": price}]))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({}, "Trusted.* the input is familiar"),
        ({"zone": "coast"}, "Not trusted.* labels are too noisy here"),
        ({"size": 1.7}, "Not trusted.* the second model expects about .* too low by [23]"),
        ({"age": 30}, "Not trusted.* the input is unusual"),
    ],
)
def test_an_explanation_names_the_cause_that_was_planted(run, row, cause):
    explanation = run.explain(one(**row), delta=12, epsilon=0.8)
    assert re.match(cause, explanation.sentence)
    assert explanation.label is None
    assert not OF_CLASSES.search(explanation._repr_html_())


def test_a_prediction_far_from_the_likely_values_is_not_put_down_to_noise(run):
    assert "too low by" in run.explain(one(size=1.7), error="relative", delta=0.005).sentence


def test_an_explanation_adds_up_to_the_rows_score_and_interval(run):
    found, scored, test = run.explain(3, delta=8), run.score(delta=8).iloc[3], made_up_run().test
    assert (found.prediction, found.label) == (test.predicted_values[3], test.true_values[3])
    assert found.interval == pytest.approx((scored["interval_low"], scored["interval_high"]))
    near = (found.values["value"] - found.prediction).abs() < 8
    assert found.within_tolerance == tuple(found.values["value"][near])
    assert found.familiarity * near.mean() == pytest.approx(scored["competence"])
    assert found.classes.empty
    np.testing.assert_allclose(found.neighbours["error"], (found.neighbours.eval("prediction - label")).abs())
    figure = found.figure()
    bars = {trace.name: trace for trace in figure.data if trace.type == "bar"}
    assert sum(bars["Within tolerance"].y) == pytest.approx(found.probe)
    assert np.abs(np.array(bars["Within tolerance"].x) - found.prediction).max() < 8
    assert np.abs(np.array(bars["Outside"].x) - found.prediction).min() > 8
    [band] = figure.layout.shapes
    assert (band.x0, band.x1) == pytest.approx((found.prediction - 8, found.prediction + 8))


def test_a_card_says_by_how_much_the_model_is_off():
    record = made_up_run()
    rows = record.on(one(price=212.5), record.resolved(delta=12))
    assert '"av-wrong">too low by 12.5' in gallery(rows, [0])
    assert "av-wrong" not in gallery(rows.at(delta=13), [0])
    assert "too low by 12.5" in hover_card(rows.split, 0)
    assert "truth" not in hover_card(record.aligned(one()), 0)


def test_a_users_error_function_gets_true_and_predicted_values(run, tmp_path):
    def shortfall(true, predicted):
        return np.maximum(true - predicted, 0)

    given = {"error": shortfall, "delta": 12}
    over, under = run.score(**given), run.score(error=lambda true, predicted: shortfall(predicted, true), delta=12)
    bent = over["size"] > 1.4
    assert over["competence"][bent].mean() < 0.3 < 0.7 < under["competence"][bent].mean()
    test = made_up_run().test
    fails = shortfall(test.true_values, test.predicted_values) >= 12
    certificate = run.threshold(0.1, **given)
    assert certificate.observed_risk == pytest.approx(fails[over["competence"] > certificate.epsilon].mean())
    assert run.monitor(**given).observed_competence == pytest.approx(1 - fails.mean())
    assert run.check(risk=0.1, **given).passed
    assert not run.explain(0, **given).figure("values").layout.shapes


def test_the_estimator_takes_a_regressor():
    train, validation, test = (made_up_log(600, seed) for seed in range(3))
    X = [log[["size", "age"]].assign(coast=1.0 * (log["zone"] == "coast")) for log in (train, validation, test)]
    model = LinearRegression().fit(X[0], train["price"])
    alice = clone(ALICE(model)).fit(X[0], train["price"], validation=(X[1], validation["price"]))
    errors = np.abs(model.predict(X[2]) - test["price"])
    assert alice.score_samples(X[2]).mean() == pytest.approx(0.8, abs=0.08)
    scores = alice.set_params(delta=6).score_samples(X[2])
    assert scores.mean() == pytest.approx((errors < 6).mean(), abs=0.06)
    familiarity, within, probe = alice.factors(X[2])
    np.testing.assert_allclose(familiarity * (within * probe).sum(axis=1), scores)
    assert -alice.score(X[2], test["price"]) < 0.45 * (errors >= 6).mean()
    assert alice.classes_.size == 0
    with pytest.raises(InputError, match="Choose absolute or relative"):
        alice.set_params(error="top-k").predict(X[2])


def test_the_estimator_refuses_rows_of_the_other_task():
    train, validation, _ = made_up_splits((100, 100, 10))
    with pytest.raises(InputError, match="regress"):
        ALICE(task="classification").fit(train, validation=validation)
