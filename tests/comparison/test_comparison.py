"""Comparing models on a table, and stored runs."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from alice_viz import InputError, analyze, compare
from alice_viz.comparison import paired, study
from alice_viz.comparison.measures import DIAGNOSTICS, MEASURES, on_test_rows, sce
from alice_viz.comparison.paired import recommendation
from tests.examples import NUMBERS, animals
from tests.synthetic import as_split


def test_sce_of_a_case_worked_out_on_paper():
    """Two bins, [0, .5) and [.5, 1]. Each term is a bin's share of rows × |frequency − mean probability|.

    Class 0: ½ |½ − .1| + ½ |½ − .8| = .35.
    Class 1: ¾ |⅓ − .2| + ¼ |0 − 1| = .35.
    Class 2: ¾ |0 − 0| + ¼ |1 − .6| = .1.
    """
    probabilities = np.array([[1, 0, 0], [0.6, 0.4, 0], [0, 1, 0], [0.2, 0.2, 0.6]])
    assert sce(probabilities, np.array([0, 1, 0, 2]), bins=2) == pytest.approx((0.35 + 0.35 + 0.1) / 3)
    assert (sce(np.eye(3), np.arange(3)), sce(np.eye(2), np.array([1, 0]))) == (0, 1)
    assert np.isfinite(list(on_test_rows(np.eye(2), np.arange(2), np.array([1, 0])).values())).all()


def test_the_corrected_test_is_students_with_a_wider_variance():
    gaps = np.random.default_rng(0).normal(0.4, 1, 50)
    plain = stats.ttest_1samp(gaps, 0)
    assert paired.corrected_test(gaps, 0)[1] == pytest.approx(plain.pvalue)
    expected = 2 * stats.t.sf(plain.statistic / np.sqrt(1 + 50 * 3 / 7), 49)
    assert plain.pvalue < 0.05 < paired.corrected_test(gaps, 3 / 7)[1] == pytest.approx(expected)
    assert paired.corrected_test(np.full(2, 0.02), 3 / 7)[1] == 0.5
    np.testing.assert_allclose(paired.holm(np.array([0.04, 0.01, 0.03])), [0.06, 0.03, 0.06])


@pytest.fixture
def table(tmp_path):
    animals(150, 0).to_csv(tmp_path / "animals.csv", index=False)
    return [tmp_path / "animals.csv", "--target", "kind"]


def test_users_estimators_get_the_same_stratified_splits_and_the_better_one_is_chosen():
    frame, seen = animals(90, 0), []

    class Spy(DummyClassifier):
        def fit(self, X, y):
            seen.append((tuple(X.index), np.unique(y, return_counts=True)[1].tolist()))
            return super().fit(X, y)

    models = {"a": Spy(), "b": Spy(), "logistic": LogisticRegression(), "svm": LinearSVC()}
    found = compare(models, frame[NUMBERS], frame["kind"], splits=6)
    assert seen[::2] == seen[1::2] and len({rows for rows, _ in seen}) == 6
    assert all(counts == [21, 21, 21] for _, counts in seen)
    summary = found.summary.set_index(["measure", "model"])
    assert summary.loc["accuracy", "standing"].tolist() == ["worse", "worse", "tied for best", "tied for best"]
    assert "no posterior draws" in summary.loc[("waic", "svm"), "reason"]
    two = compare([DummyClassifier(), "fit:logistic"], frame[NUMBERS], frame["kind"], splits=6)
    assert two.recommendation({"accuracy": 1}) == "Choose fit:logistic: it leads on Accuracy."
    assert found.recommendation({"accuracy": 1}).startswith("It is a tie between logistic and svm")
    pairs = pd.DataFrame({"measure": "ece", "first": [*"aab"], "second": [*"bcc"], "better": ["tie", "a", "tie"]})
    assert recommendation([*"abc"], pairs, {"ece": 1}) == "Choose a: it beats some of the others on ECE."
    with pytest.raises(InputError, match="no measure called 'speed'"):
        found.recommendation({"speed": 1})


def test_users_estimators_get_their_own_labels_and_columns_where_they_take_them(caplog):
    from xgboost import XGBClassifier

    frame = animals(90, 0).query("kind != 'wren' or length > 0")
    by_name = make_pipeline(make_column_transformer((StandardScaler(), NUMBERS)), LogisticRegression())
    models = {
        "constant": DummyClassifier(strategy="constant", constant="wren"),
        "ensemble": VotingClassifier([("only", by_name)], voting="soft"),
        "codes and numbers only": XGBClassifier(n_estimators=5, enable_categorical=False),
    }
    found = compare(models, frame.drop(columns="kind"), frame["kind"], splits=2).summary.query("measure == 'accuracy'")
    assert found["mean"].iloc[0] == pytest.approx((frame["kind"] == "wren").mean(), abs=0.03)
    assert (found["mean"].iloc[1:] > 0.75).all()
    assert [record.args for record in caplog.records if "encoded" in record.msg] == [("codes and numbers only",)]


@pytest.mark.slow
def test_a_model_compared_with_itself_under_another_seed_is_a_tie(cli, table):
    words = ["--model", "fit:forest", "fit:forest", "--splits", 6, "--json", "--weights", "accuracy=1", "log_loss=1"]
    found = json.loads(cli("compare", *table, *words)[1])
    pairs = pd.DataFrame(found["differences"]).set_index("measure").drop("seconds")
    assert set(pairs["better"]) == {"tie"} and pairs.loc["log_loss", "difference"] != 0
    assert found["recommendation"].startswith("It is a tie")


def test_a_comparison_resumes_and_its_file_gives_the_same_answer_and_a_report(cli, table, tmp_path, monkeypatch):
    real, seeds = study.Study.split, []

    def interrupted(self, seed, **options):
        seeds.append(seed)
        if seeds == [0, 1, 2]:
            raise KeyboardInterrupt
        return real(self, seed, **options)

    monkeypatch.setattr(study.Study, "split", interrupted)
    command = ["compare", *table, "--model", "fit:logistic", "fit:svm", "--splits", 4, "--out", tmp_path / "c.json"]
    assert cli(*command)[0] == 130
    code, out, err = cli(*command)
    assert (code, seeds, "Split 4 of 4" in err) == (0, [0, 1, 2, 2, 3], True)
    assert "WAIC and PSIS-LOO are not defined for fit:logistic, fit:svm" in out
    assert cli("compare", tmp_path / "c.json", "--report", tmp_path / "c.html")[1] == out
    assert out.splitlines()[0] in (tmp_path / "c.html").read_text(encoding="utf-8")
    assert "already exists" in cli(*command)[2]
    (tmp_path / "c.json").write_bytes((tmp_path / "c.json").read_bytes()[:500])
    assert "Compare again" in cli("compare", tmp_path / "c.json")[2]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["fit:forest"], "2 to 12 models"),
        (["fit:forest", "fit:cnn"], "reads images"),
        (["fit:forest", "fit:tree"], "forest"),
        (["fit:forest", "fit:svm", "--test-share", "30"], "such as 0.3"),
        (["fit:forest", "fit:svm", "--splits", "1"], "at least 2"),
        (["fit:forest", "fit:svm", "--weights", "accuracy"], "weight of accuracy"),
    ],
)
def test_bad_input_exits_2_with_one_line(cli, table, words, cause):
    code, out, err = cli("compare", *table, "--model", *words)
    assert (code, out, err.count("\n"), cause in err) == (2, "", 1, True), err


def test_stored_runs_are_matched_by_id_and_runs_on_other_rows_are_refused(cli, world, tmp_path):
    def stored(name, blind_to=None, order=slice(None), test_seed=3):
        parts = [world.arrays(1500, seed) | {"ids": np.arange(1500)} for seed in (1, 2, test_seed)]
        for part in parts if blind_to else ():
            part["logits"][:, blind_to] -= 12
        parts[2] = {key: values if key == "classes" else values[order] for key, values in parts[2].items()}
        run = analyze(*map(as_split, parts))
        run.save(tmp_path / name)
        right = run.score().assign(right=lambda scores: scores["prediction"] == parts[2]["labels"])
        return run, right.set_index("id")["right"].sort_index()

    (good, ours), (_, theirs) = stored("good"), stored("poor", blind_to=1, order=slice(None, None, -1))
    found = json.loads(cli("compare", tmp_path / "good", tmp_path / "poor", "--risk", 0.05, "--json")[1])
    [pair] = found["pairs"]
    assert (pair["only_first"], pair["only_second"]) == ((ours & ~theirs).sum(), (theirs & ~ours).sum())
    assert pair["better"] == "good"
    assert found["runs"][0]["coverage"] == good.threshold(0.05, confidence=0.95).coverage > found["runs"][1]["coverage"]
    assert any(row["first"] == "poor" and row["better"] == "good" for row in found["regions"])
    assert "good can be trusted on" in cli("compare", tmp_path / "good", tmp_path / "poor", "--risk", 0.05)[1]

    stored("other", test_seed=4)
    code, _, err = cli("compare", tmp_path / "good", tmp_path / "other")
    assert (code, "do not share their test rows: their labels differ" in err) == (2, True)
    assert "single run" in cli("compare", tmp_path / "good")[2]


@pytest.mark.parametrize("seed", range(40))
def test_the_marks_agree_with_each_other(seed):
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=12)
    parts = [
        pd.DataFrame(
            {"model": name, "accuracy": shared + rng.normal(0, 0.6) + rng.normal(0, rng.choice([0.02, 0.3, 2]), 12)}
        )
        for name in "abcd"
    ]
    splits = pd.concat(parts).reindex(columns=["model", *MEASURES, *DIAGNOSTICS])
    pairs = paired.differences(splits, 0.1)
    found = paired.summary(splits, pairs).query("measure == 'accuracy'").set_index("model")
    tied, worse = (found[found["standing"] == standing] for standing in (paired.TIED, paired.WORSE))
    assert len(tied) != 1
    assert not tied["mean"].min() < worse["mean"].max()
    for pair in pairs.itertuples():
        standings = {found.loc[pair.first, "standing"], found.loc[pair.second, "standing"]}
        assert (paired.BEST not in standings) if pair.better == paired.TIE else (paired.WORSE in standings)


def test_two_seeds_share_no_split():
    frame = animals(90, 0)
    models = {"linear": "fit:logistic", "guess": DummyClassifier()}
    losses = [
        set(
            compare(models, frame[NUMBERS], frame["kind"], splits=4, seed=seed).splits.query("model == 'linear'")[
                "log_loss"
            ]
        )
        for seed in range(3)
    ]
    assert len(set.union(*losses)) == 12
