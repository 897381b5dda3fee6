"""The public Python API."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError

from alice_viz import ALICE, InputError, analyze, load_run
from alice_viz.competence import scorer, training
from alice_viz.competence.calibrated import calibration
from alice_viz.tables.estimators import RunRows


@pytest.fixture(scope="module")
def digits():
    inputs, labels = load_digits(return_X_y=True)
    train, validation, test = ((inputs[part::3], labels[part::3]) for part in range(3))
    return RandomForestClassifier(20, max_depth=2, random_state=0).fit(*train), train, validation, test


def test_from_a_model_and_data_to_scores_and_a_figure(digits):
    model, train, validation, test = digits
    run = analyze(train, validation, test, model=model)
    scores, right = run.score(), model.predict(test[0]) == test[1]
    assert right[scores["trusted"]].mean() > 0.98 > 0.85 > right.mean()
    np.testing.assert_allclose(run.score(test[0])["competence"], scores["competence"])
    assert [trace.name for trace in run.figure().data] == [f"Competent ({right.sum()})", f"Failed ({(~right).sum()})"]


def test_a_loaded_run_takes_its_own_model_and_no_other(digits, tmp_path):
    model, train, validation, test = digits
    run = analyze(train, validation, test, model=model)
    run.save(tmp_path / "run")
    loaded = load_run(tmp_path / "run")
    np.testing.assert_allclose(loaded.score(test[0], model=model)["competence"], run.score()["competence"])
    with pytest.raises(InputError, match="not the model"):
        loaded.score(test[0], model=clone(model).set_params(random_state=1).fit(*train))
    with pytest.raises(InputError, match="no model"):
        loaded.score(test[0])


@pytest.mark.parametrize("name", ["scores", "map", "layers", "ablations", "reliability", "risk"])
def test_each_named_figure_is_valid_plotly_with_data(run, name):
    assert any(len(trace.x) > 1 for trace in run.figure(name, error="cross-entropy").data)


def test_the_estimator_follows_scikit_learns_conventions(digits):
    model, train, validation, test = digits
    alice = ALICE(model, method="paper", error="cross-entropy", delta=2)
    with pytest.raises(NotFittedError):
        alice.predict(test[0])
    copy = clone(alice)
    assert copy.get_params(deep=False) == alice.get_params(deep=False)
    assert copy.fit(*train, validation=validation) is copy
    assert (copy.layers_, len(copy.classes_)) == (("input",), 10)
    familiarity, within, classes = copy.factors(test[0])
    np.testing.assert_allclose(copy.score_samples(test[0]), familiarity * (within * classes).sum(axis=1))
    assert (within == (-np.log(model.predict_proba(test[0])) < 2)).all()
    assert (copy.predict(test[0]) == (copy.score_samples(test[0]) > 0.9)).all()
    assert copy.score(*test) < copy.set_params(method="calibrated").score(*test) < 0


def test_the_estimator_warns_where_it_must_tune_on_training_rows(world, caplog):
    assert ALICE().fit(world.split(300, seed=1)).score_samples(world.split(5, seed=2)).shape == (5,)
    assert "likely too high" in caplog.text


def test_the_ablations_are_the_formula_less_one_factor(run):
    record = run._record
    assessment = record.on_test(record.settings(method="paper", error="top-k", k=2))
    scores = {name: at(0.5) for name, at in RunRows(record, assessment, "test").estimators().items()}
    assert len(scores) == 14
    np.testing.assert_allclose(scores["no-indicator"] * scores["no-familiarity"], scores["alice-paper"])
    np.testing.assert_allclose(scores["no-probe"], assessment.factors.familiarity * 2 / 4)


def test_a_cost_matrix_and_a_function_agree_with_the_named_error(run):
    expected = run.score()["competence"]
    np.testing.assert_allclose(run.score(error=1 - np.eye(4))["competence"], expected)
    np.testing.assert_allclose(
        run.score(error=lambda true, output: true != output.argmax(axis=1))["competence"], expected
    )


def test_the_papers_options_change_its_score_alone(run, world):
    parts = world.split(1200, seed=1), world.split(1600, seed=2), world.split(1000, seed=3)
    other = analyze(*parts, covariance="per-class", cdf="own-class")
    assert other.score(method="paper")["familiarity"].mean() == pytest.approx(0.5, abs=0.06)
    assert run.score(method="paper")["familiarity"].mean() > 0.75
    np.testing.assert_allclose(other.score()["competence"], run.score()["competence"])


def test_no_setting_refits_anything(run, monkeypatch):
    for module, name in (
        (scorer, "fit_scorer"),
        (training, "fit_probe"),
        (calibration, "fit_pool"),
        (scorer.Scorer, "factors"),
    ):
        monkeypatch.setattr(module, name, None)
    tables = [run.score(error="mse", delta=delta, layer="early", epsilon=0.5) for delta in (0.001, 0.3)]
    assert tables[0]["trusted"].sum() < tables[1]["trusted"].sum()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"layer": "middle"}, "early, late, all"),
        ({"layer": "all", "method": "paper"}, "one layer at a time"),
        ({"method": "best"}, "calibrated, paper"),
        ({"epsilon": 1.5}, "from 0 to 1"),
        ({"delta": -1}, "at least 0"),
        ({"k": 9}, "from 1 to 4"),
    ],
)
def test_a_bad_setting_names_the_choices(run, settings, words):
    with pytest.raises(InputError, match=words):
        run.score(**settings)


def test_scoring_a_stored_run_imports_nothing_heavy(world, tmp_path):
    analyze(world.split(200, seed=1), world.split(200, seed=2)).save(tmp_path / "run")
    program = (
        "import sys, alice_viz; light = 'numpy' not in sys.modules\n"
        "rows = alice_viz.load_run(sys.argv[1]).score(sys.argv[2])\n"
        "print(light, len(rows), [name for name in ('torch', 'streamlit', 'plotly') if name in sys.modules])"
    )
    command = [sys.executable, "-c", program, tmp_path / "run", world.file(tmp_path / "new.npz", 7, seed=3)]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "True 7 []\n"


@pytest.mark.parametrize(
    "settings", [{"error": "cross-entropy", "delta": 1.5}, {"error": "top-k", "k": 2}, {"error": "mse"}]
)
def test_softmax_answers_the_same_question_as_the_score(run, settings):
    rows = run._record.on_test(run._record.settings(**settings))
    scores = (rows.split.probabilities * (rows.table < rows.settings.delta)).sum(axis=1)
    brier = run.metrics(**settings).query("metric == 'brier'").set_index("estimator")["value"]
    assert brier["softmax"] == pytest.approx(np.mean(np.square(scores - rows.competent)))
    assert brier["temperature"] < brier["softmax"]
