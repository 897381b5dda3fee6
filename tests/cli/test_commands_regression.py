"""The commands on a stored regression, and that Python says the same."""

import io
import json
import re
import shutil
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from alice_viz import InputError, Split, analyze, load_run
from alice_viz.pipeline import asked_intervals
from alice_viz.pipeline import intervals as interval_module
from alice_viz.store import storage
from tests.examples import animals
from tests.regression import as_split, made_up_log, made_up_run

OF_CLASSES = re.compile("class|accura|softmax|model's confidence", re.IGNORECASE)
ENDS = ["interval_low", "interval_high"]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return storage.save(made_up_run(), tmp_path_factory.mktemp("regression") / "run").path


@pytest.fixture
def folder(stored, tmp_path):
    return shutil.copytree(stored, tmp_path / "run")


def read(text):
    return pd.read_csv(io.StringIO(text))


def test_scores_are_numbers_with_an_interval_in_every_form(cli, stored, tmp_path):
    code, out, err = cli("score", stored, "--level", 0.8, "--delta", 7)
    assert (code, err) == (0, "")
    table, run = read(out), load_run(stored)
    assert list(table)[:7] == ["row", "prediction", "competence", "familiarity", "trusted", *ENDS]
    np.testing.assert_allclose(table["prediction"], made_up_run().test.predicted_values, rtol=1e-12)
    pd.testing.assert_frame_equal(table, run.score(level=0.8, delta=7), check_dtype=False, rtol=1e-6)
    cli("score", stored, "--findings", "--out", tmp_path / "scores.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "scores.parquet"), run.score(findings=True))
    assert (run.task, run.classes, repr(run)) == ("regression", (), "Run(800 test rows, regression, layers: input)")


@pytest.mark.parametrize("level", [None, 0.6])
def test_intervals_hold_their_share_of_new_labels_whatever_the_batch(stored, level):
    run, log = load_run(stored), made_up_log(3000, 50)
    table = run.score(as_split(log, labelled=False), level=level)
    assert log["price"].between(*(table[end] for end in ENDS)).mean() == pytest.approx(level or 0.9, abs=0.06)
    widths = (table["interval_high"] - table["interval_low"]).groupby(log["zone"]).median()
    assert widths["coast"] > 2 * widths["town"]
    alone = run.score(as_split(log[7:8], labelled=False), level=level)
    np.testing.assert_allclose(alone[["competence", *ENDS]], table[["competence", *ENDS]][7:8], rtol=1e-6)


def test_a_level_is_refused_where_it_cannot_be_had_and_the_default_is_left_out(cli, stored, caplog):
    code, out, err = cli("score", stored, "--level", 0.999)
    assert (code, out) == (2, "")
    assert "takes 999 certifying rows" in err
    assert "such as 0.9 for 90%" in cli("score", stored, "--level", 90)[2]
    with pytest.raises(InputError, match="is for a regression"):
        analyze(animals(90, 0), target="kind", model="fit:logistic").score(level=0.9)
    few = analyze(*(as_split(made_up_log(size, size)) for size in (100, 14, 30)))
    assert not set(ENDS) & set(few.score())
    assert "The intervals are left out" in caplog.text
    assert set(ENDS) <= set(few.score(level=0.7))


def test_a_shifted_batch_is_told_that_its_intervals_may_not_hold(stored, caplog):
    run, log = load_run(stored), made_up_log(300, 51)
    run.score(as_split(log))
    assert not caplog.text
    run.score(as_split(log.assign(age=log["age"] + 5)))
    assert "the intervals may hold fewer than 90% of the labels" in caplog.text


def test_shards_share_one_margin_and_score_as_one_file(cli, tmp_path, monkeypatch):
    log, shards = made_up_log(600, 1)[["prediction", "price"]].rename(columns={"price": "label"}), tmp_path / "shards"
    run = analyze(validation=log, task="regression", out=tmp_path / "run")
    shards.mkdir()
    for number in range(3):
        log[100 * number : 100 * number + 100].to_parquet(shards / f"part-{number}.parquet", index=False)
    expected, calls, margin = run.score(log[["prediction"]][:300], level=0.8), [], interval_module.interval_margin
    for module in (interval_module, asked_intervals):
        monkeypatch.setattr(module, "interval_margin", lambda *given: calls.append(1) or margin(*given))
    found = read(cli("score", tmp_path / "run", shards, "--level", 0.8)[1])
    pd.testing.assert_frame_equal(found, expected)
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("error", "typed", "meant"),
    [("relative", "7%", 0.07), ("relative", "150%", 1.5), ("absolute", "1,200.5", 1200.5), ("absolute", "$12", 12)],
)
def test_a_tolerance_may_be_typed_as_people_say_it(cli, stored, error, typed, meant):
    _, out, err = cli("threshold", stored, "--risk", 0.1, "--error", error, "--delta", typed, "--json")
    assert json.loads(out)["settings"]["delta"] == meant
    assert "is a share" not in err


@pytest.mark.parametrize(
    ("error", "typed", "said"),
    [
        ("absolute", "10%", "or use --error relative"),
        ("relative", "$5", "a share of the label"),
        ("absolute", "20k", "Give a plain number"),
        ("absolute", "1,5", "Give a number"),
        ("absolute", "0,000", "Give a number"),  # what a shell leaves of $20,000
        ("zero-one", "1", "Choose absolute or relative"),
    ],
)
def test_a_tolerance_that_could_mean_two_things_is_refused(cli, stored, error, typed, said):
    code, _, err = cli("score", stored, "--error", error, "--delta", typed)
    assert code == 2
    assert said in err


def test_relative_error_warns_of_a_percentage_and_once_of_zeros(cli, stored, caplog):
    assert "For 10%, give 0.1" in cli("score", stored, "--error", "relative", "--delta", 10)[2]
    true = np.random.default_rng(0).poisson(2, 300)
    run = analyze(validation=Split.from_arrays(predictions=true + np.linspace(-1, 1, 300), labels=true))
    run.score(), run.score(error="relative"), run.health(error="relative")
    assert caplog.text.count(f"The label is 0 in {(true == 0).sum()} test rows") == 1


def test_the_gates_speak_of_the_tolerance_and_agree_with_python(cli, folder):
    certified = json.loads(cli("threshold", folder, "--risk", 0.1, "--delta", 12, "--json", "--save")[1])
    run = load_run(folder)
    own = json.loads(json.dumps(asdict(run.threshold(0.1))))
    assert certified == {key: own[key] for key in certified}
    assert "errors of 12 or more" in certified["promise"]
    log = made_up_log(600, 52).query("prediction > 220")
    assert "moved" in run.monitor(as_split(log), save="high").warning
    for words, expected in ((["threshold"], 0), (["check"], 0), (["monitor", "--fail-on-shift"], 1)):
        code, out, err = cli(words[0], folder, *words[1:])
        assert code == expected
        assert not OF_CLASSES.search(out + err)
    assert "Ranges of the prediction that moved" in out


def test_the_check_of_the_labels_says_that_it_does_not_apply(cli, stored):
    code, out, err = cli("labels", stored)
    assert (code, out) == (2, "")
    assert "does not apply to a regression" in err
    with pytest.raises(InputError, match="does not apply to a regression"):
        load_run(stored).suspect_labels()
