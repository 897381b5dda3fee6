"""A regression's score, certificate, intervals and monitor, on labels of awkward kinds."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, norm

from alice_viz import InputError, Split, analyze
from alice_viz.data.split import take, with_true_values
from alice_viz.evaluation.calibration import ece
from alice_viz.evaluation.ranking import auroc
from alice_viz.execution.cache import no_memo
from alice_viz.pipeline.analysis import analyze_splits
from alice_viz.pipeline.batches import batches
from alice_viz.pipeline.intervals import intervals
from alice_viz.pipeline.monitoring import summarise
from alice_viz.store import storage
from alice_viz.tables.estimators import RunRows
from benchmarks.simulated_regression import SCENARIOS
from tests.regression import as_split, made_up_log, made_up_run, made_up_splits

KINDS = {
    "skewed": lambda size, noise, rng: (np.exp(size), np.exp(size + noise)),
    "capped": lambda size, noise, rng: (size, np.minimum(size + noise, 0.8)),
    "whole": lambda size, noise, rng: (3 * size, np.round(3 * (size + noise))),
    "counts": lambda size, noise, rng: (np.exp(size / 2), rng.poisson(np.exp(size / 2))),
    "mostly 0": lambda size, noise, rng: (np.exp(size) / 3, np.exp(size + noise) * (rng.random(len(size)) < 0.3)),
}


@cache
def run_of(kind, factor=1):
    rng, splits = np.random.default_rng(0), []
    for n_rows in (1000, 3000, 4000):
        layer = rng.normal(size=(n_rows, 3))
        predicted, true = KINDS[kind](layer[:, 0], (0.1 + 0.4 * np.abs(layer[:, 1])) * rng.normal(size=n_rows), rng)
        arrays = {"predictions": factor * predicted, "labels": factor * true, "layers": {"input": layer}}
        splits.append(Split.from_arrays(**arrays, task="regression"))
    return analyze_splits(*splits, memo=no_memo)


def on_test(record, **settings):
    return record.on_test(record.settings(**settings))


@pytest.mark.parametrize("kind", KINDS)
def test_the_score_is_calibrated_at_every_delta_and_beats_the_prediction_alone(kind):
    record = run_of(kind)
    rows = on_test(record)
    for delta in np.quantile(rows.errors, [0.1, 0.3, 0.5, 0.8, 0.95]):
        at = rows.at(delta=delta)
        assert ece(at.scores, at.competent).value < 0.045, delta
    rival = RunRows(record, rows, "test").own_scores()
    assert auroc(rows.scores, rows.competent).value > auroc(rival, rows.competent).value + 0.01


@pytest.mark.parametrize("kind", KINDS)
def test_the_labels_values_are_ones_that_it_can_take(kind):
    rows = on_test(run_of(kind))
    values, true = rows.label_values(), rows.split.true_values
    assert (values == values.round()).all() == (true == true.round()).all()
    for pile in (0, 0.8):
        if np.mean(true == pile) > 0.01:
            assert np.mean(values == pile) == pytest.approx(np.mean(true == pile), abs=0.03)
    assert values.max() <= 0.8 or kind != "capped"
    assert values.min() >= 0 or true.min() < 0


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
def test_an_interval_covers_what_it_says(kind, level):
    rows = on_test(run_of(kind))
    (low, high), true = intervals(run_of(kind), rows, level).T, rows.split.true_values
    inside, noise = np.mean((low <= true) & (true <= high)), 3 * np.sqrt(level * (1 - level) * (1 / 1500 + 1 / 4000))
    assert inside > level - noise
    assert inside < level + noise or kind != "skewed"  # tied labels cannot be covered in part


@pytest.mark.parametrize("kind", KINDS)
def test_multiplying_the_label_and_delta_by_1000_changes_no_score(kind):
    own, other = run_of(kind), run_of(kind, 1000)
    assert other.settings().delta == pytest.approx(1000 * own.settings().delta)
    for method in own.methods:
        for error, delta, factor in (("absolute", 0.3, 1000), ("absolute", 1, 1000), ("relative", 0.25, 1)):
            before = on_test(own, method=method, error=error, delta=delta)
            after = on_test(other, method=method, error=error, delta=factor * delta)
            np.testing.assert_allclose(after.scores, before.scores, rtol=0, atol=1e-12)
            np.testing.assert_array_equal(after.competent, before.competent)


def test_a_label_of_0_fails_under_relative_error_and_the_score_expects_it():
    rows = on_test(run_of("mostly 0"), error="relative", delta=3)
    assert np.isinf(rows.errors[rows.split.true_values == 0]).all()
    assert rows.scores.mean() == pytest.approx(rows.competent.mean(), abs=0.03)
    assert rows.at(delta=1e9).scores.mean() == pytest.approx(0.3, abs=0.03)
    assert 0 < run_of("mostly 0").settings(error="relative").delta < 1


@pytest.mark.parametrize("error", ["absolute", "relative", lambda true, predicted: np.maximum(predicted - true, 0)])
@pytest.mark.parametrize("method", ["calibrated", "paper"])
def test_the_score_is_the_formula_and_never_falls_as_delta_grows(error, method):
    rows = on_test(made_up_run(), error=error, method=method)
    scores = np.array([rows.at(delta=delta).scores for delta in np.r_[0, np.geomspace(1e-3, 1e4, 30)]])
    assert (np.diff(scores, axis=0) >= 0).all()
    assert not scores[0].any()
    np.testing.assert_allclose(scores[-1], rows.factors.familiarity, atol=0.02)  # a value may be 0
    named = {"absolute": lambda t, p: abs(p - t), "relative": lambda t, p: abs(p - t) / abs(t)}
    for row, values in enumerate(rows.label_values()[:20]):
        near = [
            named.get(error, error)(value, rows.split.predicted_values[row]) < rows.settings.delta for value in values
        ]
        assert rows.scores[row] == pytest.approx(rows.factors.familiarity[row] * np.mean(near))


def test_the_score_is_near_the_true_chance():
    rows = on_test(made_up_run(), delta=10)
    bias, spread = 30 * (rows.split.meta["size"] > 1.2), np.where(rows.split.meta["zone"] == "coast", 20, 5)
    assert np.abs(rows.scores - (norm.cdf(10, bias, spread) - norm.cdf(-10, bias, spread))).mean() < 0.06


def test_a_rows_score_depends_neither_on_its_batch_nor_on_being_stored(tmp_path):
    record = made_up_run()
    stored = storage.load(storage.save(record, tmp_path / "run").path)
    for method in record.methods:
        settings, some = record.settings(method=method), np.array([7, 3, 500])
        alone = stored.on(with_true_values(take(record.test, some), np.full(3, np.nan)), settings)
        np.testing.assert_allclose(alone.scores, record.on_test(settings).scores[some], atol=1e-9)
        np.testing.assert_array_equal(stored.on_test(settings).scores, record.on_test(settings).scores)


def test_the_certifying_and_test_labels_change_no_score(monkeypatch):
    record, (train, validation, test) = made_up_run(), made_up_splits()
    monkeypatch.setattr("alice_viz.data.arrangement.certifying_rows", lambda *given: record.results.certifying)
    validation = with_true_values(validation, validation.true_values + 99 * record.results.certifying)
    other = analyze_splits(train, validation, with_true_values(test, test.true_values[::-1]), memo=no_memo)
    np.testing.assert_allclose(on_test(other).scores, on_test(record).scores)


def test_a_far_row_is_not_trusted_and_has_a_wide_interval_and_an_idle_column_may_move():
    record, log = made_up_run(), made_up_log(300, 9)
    usual, far, idle = (
        record.on(as_split(rows), record.settings())
        for rows in (log, log.assign(age=log["age"] + 40), log.assign(idle=log["idle"] + 40))
    )
    assert far.scores.max() < 0.01
    assert idle.scores.mean() == pytest.approx(usual.scores.mean(), abs=0.05)
    assert np.diff(intervals(record, far, 0.9)).min() > 3 * np.median(np.diff(intervals(record, usual, 0.9)))


def test_past_the_training_rows_a_model_that_levels_off_is_not_trusted_for_agreeing_with_the_members():
    def rows(n_rows, seed, shift=0):
        rng = np.random.default_rng(seed)
        layer = np.column_stack([rng.uniform(-1, 1, n_rows) + shift, rng.standard_t(1.5, (n_rows, 3))])
        true = layer[:, 0] + 0.05 * rng.normal(size=n_rows)
        return Split.from_arrays(
            predictions=layer[:, 0].clip(-1, 1), labels=true, layers={"input": layer}, task="regression"
        )

    record = analyze_splits(rows(800, 0), rows(800, 1), rows(200, 2), memo=no_memo)
    outside = record.on(rows(200, 3, shift=2.3), record.settings(delta=0.1))
    assert on_test(record, delta=0.1).scores.mean() > 0.9
    assert outside.competent.mean() == 0
    assert outside.scores.mean() < 0.3


@pytest.mark.parametrize("fault", ["moved", "shuffled"])
def test_predictions_that_cannot_be_the_models_own_are_not_trusted(fault):
    record, log = made_up_run(), made_up_log(600, 9)
    said = log["prediction"] + 12 if fault == "moved" else log["prediction"].to_numpy()[::-1]
    [batch] = batches(record, as_split(log.assign(prediction=said), labelled=False), "batch")
    found = summarise(record, batch, record.settings())
    assert (found.dropped, found.unfamiliar_share > 0.5, found.trusted_share < 0.1) == (True, True, True)
    faulty, rounded, usual = (
        record.on(as_split(log.assign(prediction=own)), record.settings())
        for own in (said, log["prediction"].round(), log["prediction"])
    )
    low, high = intervals(record, faulty, 0.9).T
    assert log["price"].between(low, high).mean() > 0.85
    assert np.abs(rounded.scores - usual.scores).mean() < 0.01


def test_bounds_around_the_prediction_do_not_make_copies_of_rows_that_are_equal_by_chance():
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"years": rng.integers(30, size=900), "level": rng.choice(["a", "b", "c"], 900)})
    log["prediction"] = 40.5 + 1.1 * log["years"] + 20 * (log["level"] == "a") + 7.3 * (log["level"] == "b")
    log = log.assign(label=log["prediction"] + rng.normal(size=900), lower=0.9 * log["prediction"])
    assert analyze(validation=log).threshold(0.3).certifying_rows > 280


def test_the_true_mean_of_labels_that_are_mostly_0_is_not_called_a_fault(caplog):
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"risk": rng.uniform(0, 0.3, 3000)})
    log = log.assign(prediction=1000 * log["risk"], label=(rng.random(3000) < log["risk"]) * rng.gamma(9, 111, 3000))
    assert "missed" not in set(analyze(validation=log).regions()["cause"])
    assert "always saying the median" not in caplog.text


def test_an_intervals_ends_are_written_as_the_labels_are():
    log = made_up_log(600)[["prediction", "price"]] / 20
    ends = analyze(validation=log.round({"price": 1}), target="price").score()[["interval_low", "interval_high"]]
    assert ends.equals(ends.round(1))


@pytest.mark.parametrize("decimals", [4, 15])
def test_intervals_hold_labels_that_are_means_of_three_ratings(decimals):
    log = made_up_log(3000)[["prediction", "price"]] / 30
    log["price"] = ((3 * log["price"]).round() / 3).round(decimals)
    ends = analyze(validation=log[:2000], test=log[2000:], target="price").score(level=0.8)
    assert (
        (ends["interval_low"] <= log["price"][2000:].values) & (ends["interval_high"] >= log["price"][2000:].values)
    ).mean() > 0.76


def test_a_level_that_the_rows_cannot_show_is_refused():
    with pytest.raises(InputError, match="takes 999 certifying rows"):
        intervals(made_up_run(), on_test(made_up_run()), 0.999)


def test_the_monitor_follows_a_shift_into_the_rows_that_fail():
    record, log = made_up_run(), made_up_log(6000, 9)
    for rows, has_moved in ((log[:1500], False), (log[log["size"] > 0.6], True)):
        [batch] = batches(record, as_split(rows, labelled=False), "batch")
        found, truth = (
            summarise(record, batch, record.settings()),
            np.mean(abs(rows["prediction"] - rows["price"]) < 10),
        )
        assert (found.shifted, found.dropped) == (has_moved, has_moved)
        assert found.estimated_competence == pytest.approx(truth, abs=0.06)
        assert found.low <= truth <= found.high


@pytest.mark.parametrize("name", [name for name in SCENARIOS if "layer" not in name])
def test_a_promise_is_broken_no_more_often_than_its_confidence_allows(name):
    """`benchmarks.regression` has many more draws."""
    scenario, trials = SCENARIOS[name], 8
    certified, broken = np.sum([scenario.outcome(scenario.analysed(seed))[:2] for seed in range(trials)], axis=0)
    assert broken <= binom.isf(0.005, trials, 0.1)
    assert certified == 0 if name.startswith("20") else certified >= trials / 2 or "fail" in name


def test_rows_without_a_label_or_with_one_label_are_refused():
    log = made_up_log(100)
    with pytest.raises(InputError, match="no confidence of its own"):
        analyze(test=as_split(log, labelled=False))
    with pytest.raises(InputError, match="Every label is 7"):
        analyze(validation=as_split(log.assign(price=7)))


def test_labels_in_other_units_than_the_predictions_are_warned_of(caplog):
    log = made_up_log(200)
    analyze(validation=as_split(log.assign(prediction=np.log(log["prediction"]))))
    assert "other units, logarithms or standard scores" in caplog.text
