"""The Bayesian softmax models, WAIC and PSIS-LOO. Fits of one shape share a compilation, so most have 100 × 3."""

import math
import statistics

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.special import logsumexp
from sklearn.base import clone

from alice_viz import BayesianSoftmax, InputError, load_run
from alice_viz.bayes.criteria import psis_loo, waic
from alice_viz.bayes.diagnosis import convergence_problem
from benchmarks.bayes import coverage
from tests.examples import animals

QUICK = {"chains": 2, "warmup": 300, "draws": 500}


@pytest.fixture(scope="module")
def rows():
    table = animals(100, 0)
    return table.iloc[:, :3].to_numpy() + np.random.default_rng(1).normal(0, 1.5, (100, 3)), table["kind"].to_numpy()


def test_waic_agrees_with_its_definition():
    draws = np.random.default_rng(0).normal(-2, 0.5, (2, 30, 5))
    columns = draws.reshape(60, 5).T.tolist()
    lppd = sum(math.log(statistics.mean(map(math.exp, column))) for column in columns)
    penalty = sum(map(statistics.variance, columns))
    found = waic(draws)
    assert (found.lppd, found.penalty, found.value) == pytest.approx((lppd, penalty, -2 * (lppd - penalty)))


def test_psis_loo_agrees_with_leaving_each_row_out_where_that_is_known_exactly():
    """A normal mean under a flat prior."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=30)
    means = rng.normal(values.mean(), 30**-0.5, (4, 2000, 1))
    exact = -2 * stats.norm.logpdf(values, (values.sum() - values) / 29, math.sqrt(1 + 1 / 29)).sum()
    assert psis_loo(stats.norm.logpdf(values, means)) == (pytest.approx(exact, abs=0.1), 0)
    stuck = np.repeat(stats.norm.logpdf(values, means[:, :1]), 50, axis=1)
    assert psis_loo(stuck) == (pytest.approx(exact, abs=5), 30)


@pytest.mark.parametrize("temperatures", [False, True])
@pytest.mark.slow
def test_90_percent_intervals_cover_the_truth_of_simulated_data(temperatures):
    model = BayesianSoftmax(temperatures=temperatures, **QUICK)
    assert 0.85 <= np.mean([coverage(model, seed) for seed in range(30)]) <= 0.95


def test_it_is_a_scikit_learn_classifier_that_compiles_once(rows):
    first = BayesianSoftmax(**QUICK).fit(*rows)
    again = clone(first).fit(*rows)
    np.testing.assert_array_equal(again.predict_proba(rows[0]), first.predict_proba(rows[0]))
    assert again.compile_seconds_ < 0.01
    assert list(first.classes_) == ["ant", "mole", "wren"] and first.score(*rows) > 0.7
    assert first.r_hat_ < 1.02 and first.ess_ > 200 and first.divergences_ == 0
    own = first.predict_proba_draws(rows[0])[:, np.arange(100), np.searchsorted(first.classes_, rows[1])]
    np.testing.assert_allclose(first.log_likelihood(*rows).reshape(-1, 100), np.log(own), atol=1e-6)


def test_under_a_narrow_prior_the_posterior_mean_is_the_most_probable_point(rows):
    design = np.column_stack([stats.zscore(rows[0]), np.ones(100)])
    targets = np.unique(rows[1], return_inverse=True)[1]

    def loss(flat):
        logits = design @ flat.reshape(3, 4).T
        return (logsumexp(logits, axis=1) - logits[np.arange(100), targets]).sum() + flat @ flat / (2 * 0.1**2)

    best = optimize.minimize(loss, np.zeros(12)).x.reshape(3, 4)
    model = BayesianSoftmax(prior_scale=0.1, **QUICK).fit(*rows)
    np.testing.assert_allclose(model.coef_draws_.mean(axis=(0, 1)), best[:, :3], atol=0.015)


@pytest.mark.slow
def test_a_bad_fit_warns(rows, caplog):
    assert convergence_problem(1.001, 900, 0, 4) == ""
    assert convergence_problem(1.1, 50, 3, 4) == "R-hat is 1.100, the effective sample size is 50, 3 steps diverged"
    BayesianSoftmax(temperatures=True, temperature_scale=9, prior_scale=1e5, **QUICK).fit(*rows)
    assert "may not have converged" in caplog.text


@pytest.mark.parametrize(
    ("options", "width", "words"),
    [({"prior_scale": 0}, 3, "prior scale"), ({"chains": 1}, 3, "chains"), ({}, 900, "fit:logistic")],
)
def test_bad_options_and_sizes_are_refused_before_sampling(rows, options, width, words):
    with pytest.raises(InputError, match=words):
        BayesianSoftmax(**options).fit(np.ones((100, width)), rows[1])


@pytest.mark.slow
def test_alice_runs_on_a_bayesian_model_that_the_run_stores(cli, tmp_path):
    animals(300, 1).drop(columns="town").to_csv(tmp_path / "animals.csv", index=False)
    words = ["--train", tmp_path / "animals.csv", "--target", "kind", "--model", "fit:bayes-temperatures"]
    assert cli("analyze", *words, "--out", tmp_path / "run")[0] == 0
    run = load_run(tmp_path / "run")
    stored = run.score()
    again = run.score(pd.read_csv(tmp_path / "animals.csv").iloc[stored["file_row"]])
    np.testing.assert_allclose(again["competence"], stored["competence"], atol=1e-6)


@pytest.mark.slow
def test_reproduce_iris_has_the_articles_cases_and_measures(cli, tmp_path):
    code, said, _ = cli("reproduce", "iris", "--trials", 2, "--out", tmp_path / "iris.csv")
    table = pd.read_csv(tmp_path / "iris.csv").set_index(["case", "metric"])
    metrics = ("accuracy", "sce", "seconds", "waic", "r_hat")
    assert list(table.index) == [(case, metric) for case in ("plain", "temperatures") for metric in metrics]
    assert (code, "Compiling took" in said, table.loc[("plain", "waic"), "published"]) == (0, True, 247)
    assert table["mean"].unstack().eval("accuracy > 0.85 and r_hat < 1.02 and 10 < waic < 40").all()
