"""Prediction logs: read as they are meant, measured on every row, and unmoved by bookkeeping."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from alice_viz import InputError, Split, analyze, load_run
from alice_viz.api.run import run_record
from alice_viz.evaluation.calibration import ece
from alice_viz.pipeline.doubts import far_below_chance
from tests.pages import PAGE_NAMES, show_page

NAMES = np.array(["billing", "refund", "other"])


def two(n_rows=400, seed=0):
    """Labels, and the calibrated probability of a 1."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 2, n_rows)
    return labels, expit(2 * (rng.normal(size=n_rows) + 2 * labels - 1)).round(5)


def three(n_rows=400, seed=0):
    """Labels, features, and calibrated probabilities."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 3, n_rows)
    features = 1.8 * np.eye(3)[labels] + rng.normal(size=(n_rows, 3))
    return labels, features, softmax(1.8 * features, axis=1)


def everyday(n_rows=400, seed=0):
    labels, chances = two(n_rows, seed)
    return pd.DataFrame({"y_true": labels, "y_pred": (chances >= 0.3) * 1, "score": chances})


def language_model(n_rows=400, seed=0):
    labels, _, chances = three(n_rows, seed)
    answers = np.where(np.arange(n_rows) % 10, NAMES[chances.argmax(axis=1)], "I cannot help with that.")
    return pd.DataFrame({"label": NAMES[labels], "prediction": answers, "logprob": np.log(chances.max(axis=1) / 2)})


def read(columns, **keywords):
    return run_record(analyze(validation=pd.DataFrame(columns), **keywords)).test


Y, P = two()
WORDS = np.array(["ok", "fraud"])
TWO_CLASSES = {
    "score": ({"y_true": Y, "y_pred": (P >= 0.3) * 1, "score": P}, {}, "1", 0.3),
    "of the first class in the alphabet": (
        {"Actual": WORDS[Y], "Predicted": WORDS[(P >= 0.3) * 1], "Probability": P},
        {},
        "fraud",
        0.3,
    ),
    "no decision": ({"target": Y == 1, "y_pred_proba": P}, {}, "True", 0.5),
    "called a prediction": ({"y": Y, "y_pred": P}, {}, "1", 0.5),
    "p_": ({"truth": WORDS[Y], "p_fraud": P, "p_value": P[::-1]}, {}, "fraud", 0.5),
    "two columns": (
        {"label": Y, "pred_label": (P >= 0.1) * 1, "y_pred_proba_1": P, "y_pred_proba_0": 1 - P},
        {},
        "1",
        0.1,
    ),
    "named": (
        {"label": WORDS[Y], "fraud_risk": P},
        {"probabilities": "fraud_risk", "decision_threshold": 0.2},
        "fraud",
        0.2,
    ),
    "a score and a threshold": ({"label": Y, "score": P}, {"decision_threshold": 0.7}, "1", 0.7),
    "classes in order": (
        {"label": WORDS[Y], "risk": P},
        {"probabilities": "risk", "classes": ["ok", "fraud"]},
        "fraud",
        0.5,
    ),
    "the decision's own score": ({"label": Y, "pred": (P >= 0.5) * 1, "score": np.maximum(P, 1 - P)}, {}, "1", 0.5),
    "words beside numbered columns": (
        {"label": WORDS[Y], "prediction": WORDS[(P >= 0.3) * 1], "prob_0": 1 - P, "prob_1": P},
        {},
        "fraud",
        0.3,
    ),
    "counted from 1 beside numbered columns": (
        {"label": Y + 1, "predict": (P >= 0.5) + 1, "p0": 1 - P, "p1": P},
        {},
        "2",
        0.5,
    ),
    "numbers for named classes": (
        {"label": 2 * Y - 1, "pred": (P >= 0.3) * 1, "probability": P},
        {"classes": [-1, 1]},
        "1",
        0.3,
    ),
    "transformers' names": (
        {"gold": Y, "pred": np.array(["LABEL_0", "LABEL_1"])[(P >= 0.5) * 1], "score": np.maximum(P, 1 - P)},
        {},
        "1",
        0.5,
    ),
    "the classes' own names": ({"label": WORDS[Y], "fraud": P, "ok": 1 - P}, {}, "fraud", 0.5),
    "named in order": (
        {"label": WORDS[Y], "b": P, "a": 1 - P},
        {"probabilities": ["a", "b"], "classes": WORDS, "decision_threshold": 0.3},
        "fraud",
        0.3,
    ),
    "confidence": ({"label": Y, "prediction": (P >= 0.5) * 1, "confidence": np.maximum(P, 1 - P)}, {}, "1", 0.5),
}


@pytest.mark.parametrize("form", TWO_CLASSES)
def test_two_classes(form):
    columns, keywords, positive, threshold = TWO_CLASSES[form]
    test = read(columns, **keywords)
    second = test.classes.index(positive)
    np.testing.assert_allclose(test.probabilities[:, second], P, atol=1e-9)
    np.testing.assert_array_equal(test.predictions == second, threshold <= P)
    np.testing.assert_array_equal(test.labels == second, Y == 1)


@pytest.mark.parametrize("form", ["p_{}", "{}_prob", "score of {}", "a list"])
def test_three_classes(form):
    labels, _, chances = three()
    columns = {form.format(name): chances[:, at] for at, name in enumerate(NAMES)}
    keywords = {"probabilities": list(columns)} if "score" in form else {}
    if form == "a list":
        columns, keywords = {"probabilities": list(chances)}, {"classes": NAMES}
    test = read(columns | {"label": NAMES[labels]}, **keywords)
    assert test.classes == tuple(NAMES)
    np.testing.assert_allclose(test.probabilities, chances)


REFUSED = {
    "model's output is missing": {"label": Y, "score": P},
    "Both 'label' and 'y_true' could hold the label": {"label": (P > 0.5) * 1, "y_true": Y, "probability": P},
    "Both 'prediction' and 'y_pred'": {"label": Y, "prediction": (P > 0.5) * 1, "y_pred": (P > 0.2) * 1},
    "does not follow the decisions": {"label": Y, "prediction": Y[::-1], "score": P},
    "outside 0 to 1 in confidence": {"label": Y, "prediction": Y, "confidence": 100 * P},
    "never under 0.5": {"label": Y, "probability": np.maximum(P, 1 - P)},
    "a threshold on it gives": {"label": Y, "pred": (P > 0.6) * 1, "score": 0.5 + P / 2},
    "above 0 on line": {"label": Y, "prediction": Y, "logprob": -np.log(P)},
    "sum to": {"label": Y, "prob_0": P, "prob_1": P},
    "no class in common": {"label": WORDS[Y], "prediction": (P > 0.5) * 1, "score": P},
    "continuous": {"y_true": (1000 * P).round(), "y_pred": (900 * P).round()},
    "should be two classes": {"label": np.arange(400) % 3, "y_pred_proba": P},
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_log_that_could_be_misread_is_refused(cause):
    with pytest.raises(InputError, match=cause):
        read(REFUSED[cause])


def test_a_rare_decisions_own_score_is_no_class_probability():
    rare = np.arange(400) % 100 == 0
    test = read({"label": rare * 1, "prediction": rare * 1, "score": np.where(rare, 0.6, 0.9 + P / 10)})
    np.testing.assert_allclose(test.probabilities[rare, 1], 0.6)


DOUBTED = {
    "'flag' looks like the model's decision": {"label": Y, "flag": (P > 0.3) * 1, "probability": P},
    "never says 'pending'": {"label": np.where(P[::-1] > 0.9, "pending", WORDS[Y]), "pred": WORDS[(P > 0.5) * 1]},
    "--classes ok fraud": {"label": WORDS[Y], "probability": P / 2},
    "'loss' gives the label or the outcome away": {
        "label": three()[0],
        "prediction": three()[2].argmax(axis=1),
        "confidence": three()[2].max(axis=1),
        "loss": -np.log(three()[2][range(400), three()[0]]),
    },
}


@pytest.mark.parametrize("words", DOUBTED)
def test_a_log_that_may_have_been_misread_gets_a_warning(caplog, words):
    read(DOUBTED[words])
    assert words in caplog.text


def test_a_test_file_follows_the_first_ones_threshold_and_is_told_of_other_names(caplog):
    log = everyday(2000)
    test = log[:300].rename(columns={"y_pred": "pred", "y_true": "actual"})
    assert analyze(validation=log, test=test).score()["prediction"].astype(int).tolist() == test["pred"].tolist()
    assert "'pred' is not read as the prediction" in caplog.text and "'actual' is not read as the label" in caplog.text


def test_a_refusal_is_no_class_of_a_log_without_labels():
    run = analyze(test=language_model().drop(columns="label"))
    assert sorted(run.classes) == sorted(NAMES) and not run.score()["trusted"][::10].any()


def test_a_refusal_is_a_failure_that_is_never_trusted(user):
    log = language_model()
    log.loc[10, ["prediction", "logprob"]] = None
    record = user.analyze("--validation", user.table(log, "log.csv"))
    assert "count as failures: 'I cannot help with that.' (39 rows)" in user.said
    assert sorted(record.classes) == sorted(NAMES)
    for error in ("zero-one", "top-k", "cross-entropy"):
        assert record.on_test(record.settings(error=error, delta=0.9)).failed[::10].all()
    np.testing.assert_array_equal(record.on_test(record.settings()).competent, log["label"] == log["prediction"])
    np.testing.assert_allclose(record.test.confidence[1:10], np.exp(log["logprob"][1:10]))
    for scores in (user.score(), user.score(user.table(log.drop(columns="label").reset_index(), "new.csv"))):
        assert scores["prediction"].tolist() == log["prediction"].fillna("(no answer)").tolist()
        assert (scores["competence"][::10] == 0).all()
        assert scores["competence"].mean() == pytest.approx((log["label"] == log["prediction"]).mean(), abs=0.05)


def with_embedding(n_rows=600, seed=0, width=3):
    labels, features, chances = three(n_rows, seed)
    noise = np.random.default_rng(seed).normal(size=(n_rows, width - 3))
    log = pd.DataFrame(chances, columns=[f"prob_{name}" for name in NAMES])
    return log.assign(label=NAMES[labels], vector=list(np.hstack([features, noise])))


@pytest.mark.parametrize("make", [everyday, with_embedding])
def test_every_row_is_shown_with_a_score_that_its_own_label_has_not_touched(make, monkeypatch, tmp_path):
    """The rows are dealt by their position here, so that a changed label changes nothing else."""
    monkeypatch.setattr("alice_viz.competence.calibrated.calibration._ranks_clearly_better", lambda *given: True)
    monkeypatch.setenv("ALICE_VIZ_CACHE", str(tmp_path))  # or fits made without that patch would be used
    monkeypatch.setattr(
        "alice_viz.data.holdout.assign", lambda labels, groups, shares, seed: groups % 6 >= 6 * shares[0]
    )
    log = make(300)
    label = "label" if "label" in log else "y_true"
    scores = analyze(validation=log).score()
    assert scores["row"].tolist() == list(range(300)) and "file_row" not in scores
    for row in range(6):
        changed = log.assign(
            **{label: log[label].mask(log.index == row, log[label][log[label] != log[label][row]].iloc[0])}
        )
        again = analyze(validation=changed).score()["competence"]
        assert again[row] == pytest.approx(scores["competence"][row], abs=1e-9)
        assert not np.allclose(again, scores["competence"], atol=1e-9)


def test_the_rows_that_certify_teach_the_stored_score_nothing():
    record = run_record(analyze(validation=with_embedding(), test=with_embedding(100, 1)))
    fitting, certifying = record.train.source_rows, record.validation.source_rows[record.results.certifying]
    assert sorted([*fitting, *record.validation.source_rows]) == list(range(600))
    assert (len(fitting), len(certifying)) == pytest.approx((200, 200), abs=4)
    assert (len(record.test), record.layers) == (100, ["vector"])
    assert "fit the layers" in " ".join(record.provenance.messages)


def test_a_log_alone_is_calibrated_and_certified():
    run = analyze(validation=everyday(4000))
    new = everyday(4000, 1)
    scores, right = run.score(new), new["y_true"] == new["y_pred"]
    assert ece(scores["competence"].to_numpy(), right.to_numpy()).value < 0.03
    epsilon = run.threshold(0.05).epsilon
    assert 1 - right[scores["competence"] > epsilon].mean() < 0.055 and (scores["competence"] > epsilon).mean() > 0.4


def test_columns_of_numbers_make_one_layer_in_any_order():
    log = with_embedding()
    log = log.drop(columns="vector").join(pd.DataFrame(log["vector"].tolist(), columns=["e0", "e1", "e2"]))
    run = analyze(validation=log, embedding=["e0", "e1", "e2"])
    assert run.layers == ("embedding",)
    pd.testing.assert_frame_equal(run.score(log[log.columns[::-1]])[["competence"]], run.score(log)[["competence"]])


def bookkeeping(log, later):
    rng, n_rows = np.random.default_rng(later), len(log)
    return log.assign(
        date=(pd.Timestamp(2025 + later, 1, 1) + pd.to_timedelta(np.arange(n_rows) // 10, "D")).strftime("%Y-%m-%d"),
        Year=2025 + later,
        request_id=np.arange(n_rows) + 1000 * later,
        user_id=rng.integers(0, 30, n_rows) + 30 * later,
        model_version=rng.choice(["v1", "v2"], n_rows) if not later else "v3",
        latency_ms=rng.gamma(2, 50 + 500 * later, n_rows),
        server=rng.choice(["a", "b"], n_rows) if not later else "c",
        n=np.arange(n_rows) + 1000 * later,
    )


@pytest.mark.parametrize("role", ["train", "validation"])
def test_bookkeeping_does_not_move_the_score(role):
    old, new = everyday(600), everyday(300, 1)
    bare, full = (analyze(**{role: log}) for log in (old, bookkeeping(old, 0)))
    np.testing.assert_allclose(full.score()["competence"], bare.score()["competence"])
    np.testing.assert_allclose(full.score(bookkeeping(new, 1))["competence"], bare.score(new)["competence"])
    assert not full.monitor(bookkeeping(new, 1)).shifted
    assert all(check.status != "failed" for check in run_record(full).stored_checks[1:2])


def test_a_category_that_goes_with_the_failures_is_used():
    log = everyday(1500).assign(shop=["new", "old", "old"] * 500)
    log.loc[log["shop"] == "new", "y_true"] = 0
    scores = analyze(validation=log).score()[log["y_pred"] == 1].groupby("shop")["competence"].mean()
    assert scores["new"] < scores["old"] - 0.4


@pytest.mark.parametrize("leak", ["answer", "correct", "loss"])
def test_a_column_that_gives_the_outcome_away_is_named_and_left_out(caplog, leak):
    log = everyday(600).assign(y_pred=lambda log: (log["score"] >= 0.5) * 1)
    columns = {
        "answer": WORDS[log["y_true"]],
        "correct": log["y_true"] == log["y_pred"],
        "loss": abs(log["y_true"] - log["score"]),
    }
    scores = analyze(validation=log.assign(**{leak: columns[leak]})).score()
    assert f"'{leak}' gives the label or the outcome away" in caplog.text
    np.testing.assert_allclose(scores["competence"], analyze(validation=log).score()["competence"])


def test_training_on_outputs_or_on_the_label_is_warned_of(caplog):
    analyze(everyday().assign(outcome=lambda log: WORDS[log["y_true"]]), model="fit:logistic")
    assert "look like a model's outputs, and a new model is trained on them: y_pred, score" in caplog.text
    assert "given away by 'outcome'" in caplog.text
    caplog.clear()
    analyze(pd.DataFrame({"label": Y, "score": P, "confidence": P[::-1]}), model="fit:logistic")
    assert "outputs" not in caplog.text and "given away" not in caplog.text


@pytest.mark.parametrize(
    ("change", "words"),
    [(lambda y: y, None), (lambda y: y + 1, "count from 1"), (lambda y: (y + 1) % 3, "in the order 1, 2, 0")],
)
def test_outputs_far_below_chance_are_explained(caplog, change, words):
    labels, _, chances = three()
    analyze(validation=Split.from_arrays(probabilities=chances, labels=change(labels)))
    assert (words in caplog.text) if words else ("chance level" not in caplog.text)


def test_numbers_that_the_model_learnt_in_the_alphabets_order_are_pointed_out():
    labels = np.tile(sorted(map(str, range(12))), 10)
    split = Split.from_arrays(logits=np.tile(np.eye(12), (10, 1)), labels=labels)
    assert "in the order 0, 1, 10, 11, 2" in far_below_chance(split)


def test_a_runs_decisions_hold_for_new_rows_that_have_none(tmp_path):
    new = everyday(900, 1)
    analyze(validation=everyday(2000), out=tmp_path / "logged")
    analyze(validation=everyday().drop(columns="y_pred"), decision_threshold=0.3, out=tmp_path / "given")
    for name, rows in product(("logged", "given"), (new[["score"]], Split.from_arrays(probabilities=new["score"]))):
        assert load_run(tmp_path / name).score(rows)["prediction"].astype(int).tolist() == new["y_pred"].tolist()


@pytest.mark.parametrize("embedded", [False, True])
def test_rows_without_labels_get_the_models_confidence_and_no_promise(user, cli, embedded):
    log = with_embedding().drop(columns=["label"] if embedded else ["label", "vector"])
    if embedded:
        log.at[7, "vector"] = np.full(3, 30.0)
    log.to_parquet(user.folder / "log.parquet")
    record = user.analyze("--test", user.folder / "log.parquet")
    scores = user.score()
    np.testing.assert_allclose(scores["competence"], scores["familiarity"] * log.iloc[:, :3].max(axis=1), atol=1e-6)
    assert scores["familiarity"].median() > 0.95 and (scores["familiarity"][7] < 0.01) == embedded
    assert {check.status for check in record.stored_checks} == {"could not check"}
    assert "no labels" in json.loads(cli("threshold", user.folder / "run", "--risk", 0.1, "--json")[1])["reason"]
    assert cli("check", user.folder / "run", "--risk", 0.1, "--min-coverage", 0)[0] == 1
    assert "unchecked" in cli("monitor", user.folder / "run", user.folder / "log.parquet")[2]
    assert cli("report", user.folder / "run", "--out", user.folder / "report.html")[0] == 0


@pytest.mark.slow
@pytest.mark.parametrize("role", ["validation", "test"])
def test_every_page_shows_a_log_and_says_what_labels_would_add(tmp_path, role):
    log = bookkeeping(language_model(), 0)
    analyze(**{role: log if role == "validation" else log.drop(columns="label")}, out=tmp_path / "run")
    for name in PAGE_NAMES[:9]:
        app = show_page(tmp_path / "run", name, input="10")[0]
        assert any("Labels would" in note.value for note in app.info) == (role == "test"), name


def test_a_model_that_is_trained_here_needs_training_rows():
    with pytest.raises(InputError, match="needs training rows"):
        analyze(validation=everyday(), model="fit:forest")
