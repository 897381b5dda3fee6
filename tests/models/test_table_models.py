"""Models of tables and texts, from `analyze` to `score` on the raw rows."""

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, VotingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from tests.examples import CLASSES, NUMBERS, accuracy, animals, reviews

TRAIN, TEST = animals(150, 1), animals(120, 2)
DIFFERENT = "is not the model that the run was made with"


@pytest.fixture
def files(user):
    return "--train", user.table(TRAIN, "train.csv"), "--test", user.table(TEST, "test.csv"), "--target", "kind"


def saved(user, model, name="model.skops"):
    skops.io.dump(model, user.folder / name)
    return user.folder / name


def assert_outputs(record, probabilities):
    np.testing.assert_allclose(record.test.probabilities, probabilities[record.test.source_rows], atol=1e-5)


def columns_then(classifier):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    return make_pipeline(make_column_transformer((numbers, NUMBERS), (OneHotEncoder(), ["town"])), classifier)


def xgboost():
    from xgboost import XGBClassifier

    return XGBClassifier(n_estimators=10, n_jobs=1)


def lightgbm():
    from lightgbm import LGBMClassifier

    return LGBMClassifier(n_estimators=10, n_jobs=1, verbose=-1, min_child_samples=5)


def forest():
    return RandomForestClassifier(10, random_state=0)


ESTIMATORS = {
    "columns": (lambda: columns_then(LogisticRegression()), [*NUMBERS, "town"]),
    "search": (lambda: GridSearchCV(columns_then(forest()), {}, cv=2), [*NUMBERS, "town"]),
    "boosting": (lambda: HistGradientBoostingClassifier(max_iter=5), NUMBERS),
    "voting": (lambda: VotingClassifier([("a", LogisticRegression()), ("b", forest())], voting="soft"), NUMBERS),
    "neighbours": (KNeighborsClassifier, NUMBERS),
    "xgboost": (xgboost, NUMBERS),
    "lightgbm": (lightgbm, NUMBERS),
}


@pytest.mark.parametrize("name", ESTIMATORS)
def test_skops(user, files, name):
    build, columns = ESTIMATORS[name]
    # XGBoost only numbers its classes, so their names must be found from its predictions.
    labels = TRAIN["kind"].map(CLASSES.index) if name == "xgboost" else TRAIN["kind"]
    model = build().fit(TRAIN[columns], labels)
    record = user.analyze(*files, "--model", saved(user, model))
    assert record.classes == (CLASSES if name == "xgboost" else tuple(sorted(CLASSES)))
    assert_outputs(record, model.predict_proba(TEST[columns]))
    assert accuracy(record) > 0.8
    reordered = user.table(TEST[columns[::-1]].rename(columns=str.upper), "new.csv")
    user.assert_scores_again(reordered, "--model", saved(user, model, "saved again.skops"))
    other = saved(user, build().fit(TRAIN[columns].assign(age=TRAIN["age"] + 1), labels), "other.skops")
    assert DIFFERENT in user.refusal("score", reordered, "--model", other)


@pytest.mark.parametrize("build", [lightgbm, lambda: xgboost().set_params(enable_categorical=True)])
def test_trees_match_categories_by_name(user, files, build):
    train = TRAIN[["age", "town"]].astype({"town": pd.CategoricalDtype(["Oslo", "Lyon", "Bern"])})
    model = build().fit(train, (train["town"] == "Oslo").astype(int))
    test = user.analyze(*files, "--model", saved(user, model), "--classes", "ant", "wren").test
    assert test.predictions.tolist() == (TEST["town"][test.source_rows] == "Oslo").tolist()


@pytest.mark.parametrize("build", [LogisticRegression, lightgbm])
def test_unnamed_columns_are_read_in_the_training_tables_order(user, files, build):
    model = build().fit(TRAIN[NUMBERS].to_numpy(), TRAIN["kind"])
    path, test = saved(user, model), user.table(TEST[TEST.columns[::-1]], "test.csv")
    assert "reads 3 columns and does not name them, and there are 4" in user.refusal("analyze", *files, "--model", path)
    record = user.analyze(*files, "--model", path, "--ignore", "town")
    assert accuracy(record) > 0.8
    user.assert_scores_again(test, "--model", path)


def test_an_mlps_hidden_layers_are_layers(user, files, cli):
    model = MLPClassifier((6, 4), solver="lbfgs", tol=0.1, random_state=0).fit(TRAIN[NUMBERS], TRAIN["kind"])
    path = saved(user, model)
    test = user.analyze(*files, "--model", path).test
    assert list(test.layers) == ["input", "hidden1", "hidden2"]
    logits = test.layers["hidden2"] @ model.coefs_[-1] + model.intercepts_[-1]
    np.testing.assert_allclose(np.exp(logits) / np.exp(logits).sum(1, keepdims=True), test.probabilities, atol=1e-4)
    listing = [line.split() for line in cli("layers", "--model", path)[1].splitlines()[1:]]
    assert [(words[0], words[-2]) for words in listing] == [("input", "3"), ("hidden1", "6"), ("hidden2", "4")]


def test_a_text_pipeline(user):
    train, test = reviews(100, 1), reviews(80, 2).assign(source="web")
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(train["text"], train["label"])
    path, raw = saved(user, model), user.table(test, "test.csv")
    record = user.analyze("--train", user.table(train, "train.csv"), "--test", raw, "--model", path)
    assert_outputs(record, model.predict_proba(test["text"]))
    assert record.test.is_text
    user.assert_scores_again(raw, "--model", path)


def doubled(values):
    return 2 * values


def test_skops_with_code_of_its_own_is_refused(user, files):
    model = make_pipeline(FunctionTransformer(doubled), LogisticRegression()).fit(TRAIN[NUMBERS], TRAIN["kind"])
    assert "doubled, which could run code" in user.refusal("analyze", *files, "--model", saved(user, model))


class Tripwire:
    """Unpickling it makes a folder."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return type(self.path).mkdir, (self.path,)


def test_a_pickle_needs_its_flag(user, files):
    path, model = user.folder / "model.joblib", LogisticRegression().fit(TRAIN[NUMBERS], TRAIN["kind"])
    for name, cause in (("model.pkl", "--allow-pickle"), ("model.skops", "cannot be read as a skops file")):
        joblib.dump(Tripwire(user.folder / "ran"), user.folder / name)
        assert cause in user.refusal("analyze", *files, "--model", user.folder / name)
    assert not (user.folder / "ran").exists()
    joblib.dump(model, path)
    assert_outputs(user.analyze(*files, "--model", path, "--allow-pickle"), model.predict_proba(TEST[NUMBERS]))
    assert "--allow-pickle" in user.refusal("score", files[3], "--model", path)
    assert "Name it again with --model" in user.refusal("score", files[3])
    user.assert_scores_again(files[3], "--model", path, "--allow-pickle")


FUNCTIONS = """
from pathlib import Path
import pandas as pd
from sklearn.linear_model import LogisticRegression

def prepare(frame):
    return frame[["length", "age"]].to_numpy() / 2

def model(C=1.0):
    print("Fitting")
    train = pd.read_csv(Path(__file__).with_name("train.csv"))
    return LogisticRegression(C=C).fit(prepare(train), train["kind"]), prepare

def other():
    return model(0.1)

def unfitted():
    return LogisticRegression()

def failing():
    raise OSError("no weights here")

def exiting():
    raise SystemExit("usage: train.py DATA")

def wrong_column():
    return model()[0], lambda frame: frame["height"]
"""


def test_a_function_that_returns_an_estimator_and_its_preprocessing(user, files):
    (file := user.folder / "mine.py").write_text(FUNCTIONS)
    record = user.analyze(*files, "--model", f"{file}:model")
    model = LogisticRegression().fit(TRAIN[NUMBERS[1:]] / 2, TRAIN["kind"])
    assert_outputs(record, model.predict_proba(TEST[NUMBERS[1:]] / 2))
    user.assert_scores_again(files[3], "--model", f"{file}:model")
    assert DIFFERENT in user.refusal("score", files[3], "--model", f"{file}:other")


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("mine.py:unfitted", "no fitted classifier"),
        ("mine.py:failing", "OSError: no weights here"),
        ("mine.py:exiting", "usage: train.py DATA"),
        ("mine.py:wrong_column", "preprocessing failed (KeyError: 'height')"),
        ("mine.py:absent", "no function called 'absent'"),
        ("gone.py:model", "There is no file"),
        ("gone.skops", "no such file"),
        ("weights.pth", "torchvision:NAME --weights"),
        ("fit:tree", "fit:forest"),
        ("fit:cnn", "fit:cnn reads images"),
        ("torchvision:resnet-18", "resnet18"),
        ("mine.h5", "no form of model"),
        ("gone.onnx", "no such file"),
        ("timm:resnet-18", "resnet18"),
    ],
)
def test_a_bad_model_is_refused_with_the_cause(user, files, monkeypatch, model, cause):
    monkeypatch.chdir(user.folder)
    (user.folder / "mine.py").write_text(FUNCTIONS)
    assert cause in user.refusal("analyze", *files, "--model", model)


@pytest.mark.parametrize("kind", ["logistic", "forest", "boosting", "svm", "mlp"])
def test_a_trained_model_is_stored_and_scores_raw_rows(user, kind):
    frame = animals(240, 3)
    frame.loc[::17, "length"], frame.loc[::13, "town"] = np.nan, None
    path = user.table(frame, "all.csv")
    record = user.analyze("--train", path, "--target", "kind", "--model", f"fit:{kind}")
    assert accuracy(record) > 0.85
    assert record.provenance.unseen and "before training" in user.said
    parts = [split.source_rows for split in (record.train, record.validation, record.test)]
    assert sorted(np.concatenate(parts)) == list(range(240))
    assert record.test.label_names.tolist() == frame["kind"][parts[2]].tolist()
    user.assert_scores_again(user.table(frame.drop(columns="kind"), "new.csv"))


def test_a_trained_model_on_single_and_incomplete_rows(user, files):
    user.analyze(*files, "--model", "fit:logistic")
    alone = user.score(user.table(TEST[5:6], "one.csv"))
    assert alone["competence"][0] == pytest.approx(user.score(files[3])["competence"][5], abs=1e-4)
    new = user.table(TEST[:3].assign(town=["Rome", None, None], age=None), "new.csv")
    assert user.score(new)["competence"].between(0, 1).all()
    assert "no column called 'age'" in user.refusal("score", user.table(TEST.drop(columns="age"), "new.csv"))
    assert DIFFERENT in user.refusal("score", files[3], "--model", "fit:forest")


def test_a_model_is_trained_on_texts(user):
    path = user.table(reviews(200, 1), "all.csv")
    assert accuracy(user.analyze("--train", path, "--model", "fit:logistic")) > 0.95
    user.assert_scores_again(path)


def with_outputs(frame, order=CLASSES):
    odds = np.exp(frame[NUMBERS].to_numpy())
    shares = pd.DataFrame(odds / odds.sum(axis=1, keepdims=True), columns=CLASSES)
    return frame.join(shares[list(order)].add_prefix("prob_"))


def test_a_table_of_outputs(user):
    test = with_outputs(TEST, CLASSES[::-1])
    raw = user.table(test, "test.csv")
    record = user.analyze("--train", user.table(with_outputs(TRAIN), "train.csv"), "--test", raw, "--target", "kind")
    assert (record.classes, record.layers) == (CLASSES, ["input"])
    assert_outputs(record, test[[f"prob_{name}" for name in CLASSES]].to_numpy())
    user.assert_scores_again(raw)
    assert "lacks the model's output" in user.refusal("score", user.table(TEST, "bare.csv"))


def test_one_output_column_and_boolean_labels(user):
    chance = with_outputs(TRAIN)["prob_ant"]
    path = user.table(pd.DataFrame({"label": TRAIN["kind"] == "ant", "Prob_1": chance}), "all.csv")
    record = user.analyze("--train", path, "--unseen")
    assert (record.classes, record.layers) == (("False", "1"), ["outputs"])
    assert_outputs(record, np.column_stack([1 - chance, chance]))
    assert accuracy(record) > 0.85
    user.assert_scores_again(path)


def test_only_unseen_rows_are_certified(user):
    words = "--train", user.table(with_outputs(TRAIN), "all.csv"), "--target", "kind"
    assert not user.analyze(*words).provenance.unseen
    assert "may have seen the held-out rows" in user.said
    assert user.analyze(*words, "--unseen").provenance.unseen


@pytest.mark.parametrize("model", [(), ("--model", "fit:logistic")])
def test_groups_stay_together_and_the_latest_rows_are_held_out(user, model):
    days = pd.date_range("2024-01-01", periods=150).strftime("%Y-%m-%d")[::-1]
    frame = with_outputs(TRAIN).assign(ID=[f"p{row // 5}" for row in range(150)], Day=days)
    words = "--train", user.table(frame, "all.csv"), "--target", "kind", *model

    record = user.analyze(*words, "--group", "id", "--ignore", "day")
    groups = [set(frame["ID"][split.source_rows]) for split in (record.train, record.validation, record.test)]
    assert sum(map(len, groups)) == 30
    assert record.test.inputs[:3] == tuple(NUMBERS) and "ID" not in record.test.inputs

    record = user.analyze(*words, "--time", "day")
    train, validation, test = (days[split.source_rows] for split in (record.train, record.validation, record.test))
    assert train.max() < validation.min() and validation.max() < test.min()
    assert "no column called 'ward'" in user.refusal("analyze", *words, "--group", "ward")


def test_ids_and_ignored_columns_reach_the_scores_and_not_the_model(user):
    frame = TRAIN.assign(tag=[f"t{row:03}" for row in range(150)], leak=TRAIN["kind"])
    path = user.table(frame, "all.csv")
    record = user.analyze("--train", path, "--target", "Kind", "--id", "TAG", "--ignore", "leak", "--model", "fit:svm")
    assert record.test.inputs == (*NUMBERS, "town")
    scores = user.score(path)
    assert (scores["id"].tolist(), scores["leak"].tolist()) == (frame["tag"].tolist(), frame["leak"].tolist())


def test_classes_names_the_outputs(user, files):
    path = saved(user, LogisticRegression().fit(TRAIN[NUMBERS], TRAIN["kind"].map(CLASSES.index)))
    (user.folder / "names.txt").write_text("\r\n".join(CLASSES), encoding="utf-8-sig")
    for given in (CLASSES, [",".join(CLASSES)], [user.folder / "names.txt"]):
        record = user.analyze(*files, "--model", path, "--classes", *given)
        assert record.classes == CLASSES and accuracy(record) > 0.85
    assert "2 names but the model's output has 3" in user.refusal(
        "analyze", *files, "--model", path, "--classes", "a,b"
    )


def test_categories_stay_text_in_a_batch_that_has_only_their_digits(user):
    frame = pd.DataFrame({"children": TRAIN["kind"].map({"wren": "0", "ant": "1", "mole": "3+"}), "age": TRAIN["age"]})
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["children"]))
    path = saved(user, make_pipeline(encoder, LogisticRegression()).fit(frame, TRAIN["kind"]))
    user.analyze("--train", user.table(frame.assign(label=TRAIN["kind"]), "all.csv"), "--model", path, "--unseen")
    digits = frame["children"] != "3+"
    scores = user.score(user.table(frame[digits], "new.csv"), "--model", path)
    assert scores["prediction"].tolist() == TRAIN["kind"][digits].tolist()
