"""Comparing regressors on a table, and stored regressions."""

import json
import re
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier, DummyRegressor

from alice_viz import InputError, analyze, compare, load_run
from alice_viz.comparison.error_sizes import error_sizes, paired_differences
from tests.examples import animals
from tests.regression import INPUTS, as_split, made_up_log

OF_CLASSES = re.compile("class|accura|softmax|model's confidence", re.IGNORECASE)
FORMAT_2 = Path(__file__).with_name("results-2.tar.xz")


def test_the_paired_test_is_students_and_a_group_counts_once():
    first, second = np.random.default_rng(0).normal(0, [[1], [1.25]], (2, 200))
    units = np.arange(200)
    found = paired_differences({"a": error_sizes(first, units), "b": error_sizes(second, units)}).set_index("measure")
    plain = stats.ttest_rel(np.abs(first), np.abs(second))
    assert tuple(found.loc["mae", ["low", "high"]]) == pytest.approx(tuple(plain.confidence_interval()))
    assert found.loc["rmse", "difference"] == pytest.approx(np.sqrt(np.mean(first**2)) - np.sqrt(np.mean(second**2)))
    assert found["better"].tolist() == ["a", "a"]
    copied = {
        name: error_sizes(np.tile(errors, 9), np.tile(units, 9)) for name, errors in (("a", first), ("b", second))
    }
    pd.testing.assert_frame_equal(paired_differences(copied).set_index("measure"), found)
    rounded = {"a": error_sizes(first, units), "b": error_sizes(first * (1 + 1e-8), units)}
    assert set(paired_differences(rounded)["better"]) == {"tie"}


def test_the_intervals_of_mae_and_rmse_hold_the_truth():
    samples = [error_sizes(errors, np.arange(300)) for errors in np.random.default_rng(0).normal(0, 3, (600, 300))]
    for name, truth in (("mae", 3 * np.sqrt(2 / np.pi)), ("rmse", 3)):
        low, high = np.transpose([sample[name].positive_ends for sample in samples])
        assert np.mean((low < truth) & (truth < high)) == pytest.approx(0.95, abs=0.025)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """`wild` is `live`, but for being far further off on the rows where it fails anyway."""
    folder, logs = tmp_path_factory.mktemp("regressions"), [made_up_log(500, seed) for seed in range(3)]
    wild = [log.assign(prediction=log["prediction"] - 60 * (log.eval("price - prediction") > 25)) for log in logs]
    for name, parts in (("live", logs), ("wild", wild)):
        analyze(*map(as_split, parts), out=folder / name)
    return folder / "live", folder / "wild"


def test_runs_are_judged_at_the_first_ones_tolerance_and_larger_errors_fail_the_gate(cli, runs, tmp_path):
    code, out, _ = cli("compare", *runs, "--risk", 0.1, "--json", "--fail-on-regression")
    found, own = json.loads(out), compare(list(runs), risk=0.1)
    assert (code, found["regressions"], own.regressions) == (1, ["wild"], ["wild"])
    assert found["pairs"][0]["better"] == "tie"
    assert found["settings"]["delta"] == load_run(runs[0]).monitor().settings["delta"]
    errors = made_up_log(500, 2).eval("prediction - price")
    assert (found["runs"][0]["mae"], found["runs"][0]["rmse"]) == pytest.approx(
        (errors.abs().mean(), np.sqrt(errors.pow(2).mean()))
    )
    pd.testing.assert_frame_equal(pd.DataFrame(found["differences"]), own.differences)
    assert own.differences["difference"].iloc[-1] == pytest.approx(-own.summary["coverage"].fillna(0).diff().iloc[-1])
    code, out, _ = cli("compare", *runs[::-1], "--fail-on-regression", "--report", tmp_path / "report.html")
    assert code == 0
    assert "which is the default of wild" in out
    assert not OF_CLASSES.search(out)
    assert "RMSE" in (tmp_path / "report.html").read_text()
    assert "RMSE" in own._repr_html_()


def test_runs_and_models_of_different_tasks_are_refused(runs):
    with pytest.raises(InputError, match=r"live is a regression and .* a classification"):
        compare([runs[0], analyze(animals(90, 0), target="kind", model="fit:logistic")], error="absolute")
    log = made_up_log(100)
    for models, task, said in (
        ([DummyRegressor(), DummyClassifier()], None, "DummyClassifier is a classifier, and DummyRegressor is a"),
        (["fit:forest", "fit:logistic"], "regression", "fit:logistic is a classifier"),
        (["fit:forest", "fit:linear"], "classification", "fit:linear is a regressor"),
        (["fit:forest", "fit:svm"], None, "--task regression"),
    ):
        with pytest.raises(InputError, match=said):
            compare(models, log[INPUTS], log["price"], task=task)


def test_a_study_measures_held_out_rows_and_python_agrees_with_the_command(cli, tmp_path):
    log, file = made_up_log(1200).round(3), tmp_path / "study.json"
    log[[*INPUTS, "price"]].to_csv(tmp_path / "rows.csv", index=False)
    words = ["--target", "price", "--model", "fit:linear", "fit:svm", "--splits", 2, "--risk", 0.2, "--json"]
    found = json.loads(cli("compare", tmp_path / "rows.csv", *words, "--out", file)[1])
    models = {"fit:linear": "fit:linear", "guess": DummyRegressor()}
    own = compare(models, log[INPUTS], log["price"], splits=2, risk=0.2)
    measures = ["mae", "rmse", "coverage"]
    pd.testing.assert_frame_equal(pd.DataFrame(found["splits"])[measures][:2], own.splits[measures][:2])
    means = own.splits.groupby("model")[measures].mean()
    assert means.loc["guess", "rmse"] == pytest.approx(log["price"].std(), rel=0.1)
    assert means.loc["guess", "mae"] == pytest.approx((log["price"] - log["price"].mean()).abs().mean(), rel=0.1)
    assert means.loc["fit:linear", "coverage"] > 0.5 > 0.3 > means.loc["guess", "coverage"]
    assert own.recommendation({"mae": 1}) == "Choose fit:linear: it leads on MAE."
    assert "do not apply to a regression" in own._repr_html_()
    assert json.loads(file.read_text())["format_version"] == 2
    assert json.loads(cli("compare", file, "--json")[1]) == found
    assert "Choose from: mae, rmse, coverage, seconds" in cli("compare", file, "--weights", "sce=1")[2]


def test_a_regressions_study_of_format_2_opens_with_the_answers_that_it_gave(cli, tmp_path):
    """The archive holds what `compare --out` and `--json` wrote, and is never written again."""
    with tarfile.open(FORMAT_2) as archive:
        archive.extractall(tmp_path, filter="data")
    found = json.loads(cli("compare", tmp_path / "comparison.json", "--json", "--report", tmp_path / "report.html")[1])
    expected = json.loads((tmp_path / "answers.json").read_text())
    for key in ("summary", "differences", "splits"):
        pd.testing.assert_frame_equal(pd.DataFrame(found.pop(key)), pd.DataFrame(expected.pop(key)))
    assert found == expected
