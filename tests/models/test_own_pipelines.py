"""A user's own estimator gives the answers that it gives in its own library, from any kind of file."""

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import skops.io
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, RandomizedSearchCV, TunedThresholdClassifierCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, SplineTransformer, StandardScaler
from sklearn.svm import SVC

from alice_viz import InputError, Split, analyze, extract, load_run
from alice_viz.api.run import run_record
from alice_viz.io.reading import read_data
from alice_viz.io.roles import ColumnRoles
from alice_viz.models.adapters import load_model
from alice_viz.models.base import ModelOptions
from alice_viz.models.estimator_files import read_skops
from tests.examples import NUMBERS, animals
from tests.models.test_table_models import lightgbm, xgboost


def assert_reads_as_pandas(model, path, frame):
    test = run_record(analyze(validation=path, model=model, target="label")).test
    np.testing.assert_allclose(test.probabilities, model.predict_proba(frame), atol=1e-6)
    return test


def write_table(path, values, n_rows=120):
    """The label follows the column ``kind``, whose cells are these."""
    rng = np.random.default_rng(0)
    lines = (f"{rng.normal():.3f},{values[row % len(values)]},{row % len(values) % 2}\n" for row in range(n_rows))
    path.write_text("x,kind,label\n" + "".join(lines))
    return path


@pytest.mark.parametrize(
    ("values", "options"),
    [
        ([" Private", " State", " Self", " ?"], {}),
        ([" Private", " State", " Self", " ?"], {"skipinitialspace": True}),
        (["None", "Gas", "NA", "Oil", ""], {}),
        (["None", "Gas", "NA", "Oil"], {"keep_default_na": False}),
        (["01067", "04109", "80331", "09111"], {}),
        (["01067", "04109", "80331", "09111"], {"dtype": {"kind": str}}),
        (["10", "20", "30", "40"], {"dtype": {"kind": str}}),
        (["1", "2", "", "4"], {}),
        (["True", "False"], {}),
        (["5%", "10%", "15%", "20%"], {}),
        (["2026-01-01", "2026-01-02"], {}),
    ],
)
def test_an_encoder_gets_the_values_that_it_was_fitted_on(tmp_path, values, options):
    path = write_table(tmp_path / "all.csv", values)
    frame = pd.read_csv(path, **options)
    labels, gaps = frame.pop("label"), frame["kind"].hasnans
    steps = [SimpleImputer(strategy="constant")] * gaps + [OneHotEncoder(handle_unknown="ignore")]
    encoder = make_column_transformer((make_pipeline(*steps), ["kind"]), remainder="passthrough")
    assert_reads_as_pandas(make_pipeline(encoder, LogisticRegression()).fit(frame, labels), path, frame)


@pytest.mark.parametrize("ending", ["csv", "excel", "parquet"])
def test_a_pipeline_that_reads_datetimes_and_an_id(tmp_path, ending):
    when = pd.date_range("2026-01-01", periods=120, freq="h")
    frame, path = (
        pd.DataFrame({"when": when, "RowId": range(120), "unused": 1.5}),
        tmp_path / f"all.{ending.replace('excel', 'xlsx')}",
    )
    hours = FunctionTransformer(lambda table: table["when"].dt.hour.to_frame())
    columns = make_column_transformer((hours, ["when"]), ("passthrough", ["RowId"]))
    model = make_pipeline(columns, StandardScaler(), LogisticRegression()).fit(frame, when.hour > 11)
    getattr(frame.assign(label=when.hour > 11), f"to_{ending}")(path, index=False)
    assert assert_reads_as_pandas(model, path, frame).inputs == ("when", "RowId")


@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize(
    "build",
    [
        lightgbm,
        lambda: xgboost().set_params(enable_categorical=True),
        lambda: HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=3, categorical_features="from_dtype"),
    ],
)
def test_trees_with_categorical_columns(tmp_path, build, ending):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "store": pd.Categorical(rng.choice([30, 10, 20], 200)),
            "x": rng.normal(size=200),
            "home town": pd.Categorical(rng.choice(["Oslo", "None", "Bern"], 200), ["Oslo", "None", "Bern"]),
        }
    )
    labels = ((frame["store"] == 20) | (frame["home town"] == "None")) * 1
    model = skops.io.loads(
        content := skops.io.dumps(build().fit(frame, labels)), skops.io.get_untrusted_types(data=content)
    )
    assert read_skops(content).predict(frame).tolist() == labels.tolist()
    getattr(frame.assign(label=labels), f"to_{ending}")(path := tmp_path / f"all.{ending}", index=False)
    assert assert_reads_as_pandas(model, path, frame).layers["input"].shape[1] == 7
    unseen = analyze(validation=path, model=model).score(
        frame[:5].astype({"home town": str}).assign(**{"home town": "Rome"})
    )
    assert unseen["familiarity"].max() < 0.8


@pytest.mark.parametrize("n_classes", [2, 3, 4])
def test_an_svc_that_scores_pairs(n_classes):
    rng, labels = np.random.default_rng(0), np.arange(80) % n_classes
    X = rng.normal(size=(80, 4)) + 2 * np.eye(4)[labels]
    by_pairs, by_class = (
        make_pipeline(StandardScaler(), SVC(decision_function_shape=shape)).fit(X, labels) for shape in ("ovo", "ovr")
    )
    np.testing.assert_allclose(extract(by_pairs, X).logits, extract(by_class, X).logits)


FRAME = animals(400, 0)
X, Y = FRAME[NUMBERS] * [1, 10, 100], (FRAME["kind"] == "ant") * 1


def network():
    return make_pipeline(StandardScaler(), MLPClassifier((5,), solver="lbfgs", alpha=10, tol=0.1, random_state=0))


WRAPPERS = {
    "fixed": lambda: FixedThresholdClassifier(network(), threshold=0.17),
    "first class": lambda: FixedThresholdClassifier(network(), threshold=0.9, pos_label=0),
    "frozen": lambda: FixedThresholdClassifier(FrozenEstimator(network().fit(X, Y)), threshold=0.8),
    "tuned": lambda: TunedThresholdClassifierCV(network(), cv=2, scoring="f1"),
    "calibrated": lambda: CalibratedClassifierCV(network(), cv=2),
}


@pytest.mark.parametrize("name", WRAPPERS)
def test_a_wrapper_hides_no_layer_and_its_threshold_holds_for_arrays(tmp_path, name):
    model = read_skops(skops.io.dumps(WRAPPERS[name]().fit(X, Y)))
    analyze((X[:200], Y[:200]), (X[200:], Y[200:]), model=model, out=tmp_path / "run")
    new = pd.DataFrame(np.random.default_rng(1).uniform(X.min(), X.max(), (3000, 3)), columns=NUMBERS)
    split = extract(model, new)
    assert list(split.layers) == ["input", "hidden1"] and split.layers["input"].std() < 3
    bare = Split.from_arrays(probabilities=model.predict_proba(new), layers=split.layers)
    assert load_run(tmp_path / "run").score(bare)["prediction"].astype(int).tolist() == model.predict(new).tolist()


def test_a_run_of_the_first_recipe_keeps_the_layer_outside_the_wrapper():
    model, rows = WRAPPERS["fixed"]().fit(X, Y), read_data(X, ColumnRoles(own_model=True))
    np.testing.assert_allclose(load_model(model, ModelOptions(recipe=1)).run(rows, ["input"]).layers["input"], X)


def test_splines_load_from_skops():
    model = make_pipeline(SplineTransformer(), LogisticRegression()).fit(X, Y)
    np.testing.assert_allclose(read_skops(skops.io.dumps(model)).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    ("model", "labels", "cause"),
    [
        (RandomForestClassifier(2), np.c_[Y, 1 - Y], "several outputs"),
        (MLPClassifier((2,), solver="lbfgs", tol=10), np.c_[Y, Y, 1 - Y], "Multi-label"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(model, labels, cause):
    with pytest.raises(InputError, match=cause):
        extract(model.fit(X, labels), X)


def one_hot_then_logistic():
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["kind"]), remainder="passthrough")
    return make_pipeline(encoder, LogisticRegression())


DAYS = pd.date_range("2026-01-01", periods=4)


@pytest.mark.parametrize("ending", ["csv", "excel", "parquet"])
@pytest.mark.parametrize(
    "values",
    [
        list(DAYS),
        list(DAYS.date),
        [True, False, np.nan],
        [True, False, None],
        ["a", "b", ""],
        ["a", "b", np.nan],
        ["true", "false"],
    ],
)
def test_an_encoders_own_kinds_of_value_and_of_gap(tmp_path, values, ending):
    places = np.arange(60) % len(values)
    frame = pd.DataFrame({"x": np.linspace(0, 1, 60).round(3), "kind": [values[at] for at in places]})
    model, path = one_hot_then_logistic().fit(frame, places % 2), tmp_path / f"all.{ending.replace('excel', 'xlsx')}"
    getattr(frame.assign(label=places % 2), f"to_{ending}")(path, index=False)
    run = analyze(validation=path, model=model)
    np.testing.assert_allclose(run_record(run).test.probabilities, model.predict_proba(frame), atol=1e-6)
    frame[-1:].to_csv(tmp_path / "one.csv", index=False)
    assert run.score(tmp_path / "one.csv")["prediction"].astype(int).tolist() == model.predict(frame[-1:]).tolist()


STORES = pd.DataFrame({"x": np.linspace(0, 1, 200).round(3), "store": pd.Categorical(np.arange(200) % 4 * 10)})
ODD = np.arange(200) % 2


@pytest.mark.parametrize(
    "build", [lightgbm, lambda: xgboost().set_params(enable_categorical=True), HistGradientBoostingClassifier]
)
def test_whole_numbers_as_categories_behind_a_pipelines_steps(tmp_path, build):
    steps = make_column_transformer((StandardScaler(), ["x"]), remainder="passthrough").set_output(transform="pandas")
    model = make_pipeline(steps, build()).fit(STORES, ODD)
    STORES.to_csv(tmp_path / "new.csv", index=False)
    run = analyze(validation=STORES.assign(label=ODD), model=model)
    assert run.score(tmp_path / "new.csv")["prediction"].astype(int).tolist() == ODD.tolist()


def test_a_model_that_goes_by_codes_is_refused_where_their_order_is_lost(tmp_path):
    frame = STORES.assign(store=STORES["store"].cat.rename_categories(list("dcab")))
    model = make_pipeline(
        FunctionTransformer(lambda rows: rows.assign(store=rows["store"].cat.codes)), RandomForestClassifier(3)
    )
    frame.assign(label=ODD).to_parquet(tmp_path / "all.parquet")
    frame.assign(label=ODD).to_csv(tmp_path / "all.csv", index=False)
    assert_reads_as_pandas(model.fit(frame, ODD), tmp_path / "all.parquet", frame)
    with pytest.raises(InputError, match="order of the categories of 'store'"):
        analyze(validation=tmp_path / "all.csv", model=model)


def test_a_distribution_in_a_skops_file_is_refused_as_scipy_would_run_its_state():
    search = RandomizedSearchCV(LogisticRegression(), {"C": scipy.stats.loguniform(0.1, 1)}, n_iter=1, cv=2)
    with pytest.raises(InputError, match="could run code"):
        read_skops(skops.io.dumps(search))
