"""A regression's stops of δ, its picture of predicted against true, and its equally wide ranges."""

import base64
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from alice_viz.data.split import Split, take
from alice_viz.evaluation.assessment import Assessment
from alice_viz.figures.amounts import Ruler
from alice_viz.figures.predictions import prediction_figure, prediction_stops
from alice_viz.tables import predictions
from alice_viz.tables.amounts import amount_words, round_amounts
from alice_viz.tables.label_ranges import MOST_RANGES, by_range, even_ranges
from alice_viz.tables.layers import factor_values
from alice_viz.tables.predictions import prediction_table
from alice_viz.tables.stops import EPSILONS, headline_grid, stop_counts
from alice_viz.tables.tolerance import DELTA_STOPS, delta_stops
from tests.regression import made_up_run


def on_test(**settings):
    record = made_up_run()
    return record.on_test(record.settings(**settings))


def regression(predicted, true):
    return Split.from_arrays(predictions=predicted, labels=true, task="regression")


def stops_for(predicted, true):
    """The made-up run with other labels. Stops read only the validation errors."""
    record = made_up_run()
    split = regression(predicted, true)
    record = replace(record, validation=split, test=split)
    return np.array(delta_stops(record, record.settings()))


@pytest.mark.parametrize("size", [1e-6, 1, 1e9])
@pytest.mark.parametrize("skew", [0.1, 3])
def test_stops_are_few_round_and_spread_over_the_errors(size, skew):
    errors = size * np.random.default_rng(0).lognormal(0, skew, len(made_up_run().validation))
    stops = stops_for(2 * errors, errors)
    assert 12 <= len(stops) <= DELTA_STOPS + 1
    assert sum(float(f"{stop:.2g}") != stop for stop in stops) <= 1  # the default may have three digits
    assert (errors < stops[0]).mean() < 0.1 < 0.98 < (errors < stops[-1]).mean()


def test_whole_errors_have_whole_stops_that_say_less_than():
    true, off = np.random.default_rng(0).integers(0, 5, (2, len(made_up_run().validation)))
    stops = stops_for(true + off, true)
    assert stops.tolist() == list(range(1, len(stops) + 1))
    assert amount_words(regression(true + off, true).scale, on_test(delta=2).settings) == "Off by less than 2"


def test_amounts_are_said_in_the_labels_unit():
    scale = replace(made_up_run().scale, unit="$")
    assert amount_words(scale, on_test(delta=20_000).settings) == "Within $20,000"
    assert amount_words(scale, on_test(error="relative", delta=0.07).settings) == "Within 7%"
    assert round_amounts(1100, 4000, 8) == [1000, 1200, 1500, 2000, 2500, 3000, 4000]


@pytest.mark.parametrize("error", ["absolute", "relative"])
def test_what_the_browser_looks_up_is_what_the_server_would_give(error):
    rows = on_test(error=error)
    deltas = delta_stops(made_up_run(), rows.settings)[::5]
    grid = headline_grid(stop_counts(rows, deltas))
    live = prediction_stops(prediction_table(rows), rows, deltas, EPSILONS)
    buckets, failed = (
        np.frombuffer(base64.b64decode(live[name]), "u1").reshape(len(deltas), -1) for name in ("buckets", "failed")
    )
    for stop, delta in enumerate(deltas):
        at = rows.at(delta=delta, epsilon=EPSILONS[61])
        assert (grid["trusted"][stop][61], grid["failedRows"][stop]) == (at.trusted.sum(), at.failed.sum())
        np.testing.assert_array_equal([buckets[stop] > 61, failed[stop]], [at.trusted, at.failed])


@pytest.mark.parametrize("error", ["absolute", "relative"])
def test_the_competent_points_are_those_inside_the_band(error):
    rows = on_test(error=error)
    band, _, *kinds = prediction_figure(prediction_table(rows), rows)["data"]
    half = len(band["x"]) // 2
    for kind in kinds:
        low, high = (np.interp(kind["x"], band["x"][:half], y) for y in (band["y"][:half], band["y"][: half - 1 : -1]))
        assert set((low < kind["y"]) & (kind["y"] < high)) == {kind["name"].endswith("competent")}
    assert len({kind["marker"]["symbol"] for kind in kinds}) == 4


def test_a_users_function_has_no_band():
    rows = on_test(error=lambda true, predicted: np.maximum(true - predicted, 0))
    assert not any("fill" in trace for trace in prediction_figure(prediction_table(rows), rows)["data"])


def test_many_rows_are_drawn_by_an_even_sample_that_says_so(monkeypatch):
    monkeypatch.setattr(predictions, "MOST_POINTS", 100)
    rows = on_test()
    table = prediction_table(rows)
    ranks = np.searchsorted(np.sort(rows.split.true_values), np.sort(table["label"]))
    assert set(np.diff(ranks)) == {8}
    assert "100 of the 800" in prediction_figure(table, rows)["layout"]["annotations"][0]["text"]


@pytest.mark.parametrize("kind", ["skewed", "skewed with zeros", "an outlier"])
def test_the_bulk_of_awkward_labels_fills_the_picture(kind):
    normal = np.random.default_rng(0).normal(size=2000)
    values = {
        "skewed": np.exp(2 * normal),
        "skewed with zeros": (np.exp(2 * normal) - 0.3).clip(0),
        "an outlier": np.r_[1000 + normal, -9999],
    }[kind]
    ruler = Ruler.fitted(values)
    assert np.ptp(ruler.places(np.quantile(values, [0.1, 0.9]))) > 0.3 * (ruler.high - ruler.low)


def test_a_row_beyond_the_axes_is_drawn_at_their_edge():
    rows = on_test()
    wild = regression(rows.split.predicted_values, np.r_[-9999, rows.split.true_values[1:]])
    rows = Assessment.of(wild, rows.factors, rows.settings)
    drawn = prediction_figure(prediction_table(rows), rows)
    assert "1 row beyond" in drawn["layout"]["annotations"][0]["text"]
    assert min(x for kind in drawn["data"][2:] for x in kind["x"]) > drawn["layout"]["xaxis"]["range"][0] > 0


def test_the_factors_multiply_to_the_score_and_the_spread_follows_the_noise():
    rows = on_test()
    np.testing.assert_allclose(factor_values(rows, "familiarity") * factor_values(rows, "within"), rows.scores)
    spread, coast = factor_values(rows, "spread"), rows.split.meta["zone"] == "coast"
    assert 3 < np.median(spread[~coast]) < 10 < np.median(spread[coast]) < 30


def ranges_of(labels, kept=slice(None)):
    whole = regression(labels, labels)
    results = SimpleNamespace(training_counts=np.bincount(whole.labels, minlength=len(whole.classes)))
    return even_ranges(SimpleNamespace(train=take(whole, np.arange(len(whole))[kept]), results=results))


@pytest.mark.parametrize("size", [1e-6, 1, 1e9])
def test_ranges_are_equally_wide_whatever_the_outliers(size):
    labels = size * np.r_[np.random.default_rng(0).lognormal(size=3000), 1e6, -9999]
    ranges = ranges_of(labels)
    assert 5 <= len(ranges.counts) <= MOST_RANGES
    np.testing.assert_allclose(np.diff(ranges.scale.edges), size)
    np.testing.assert_array_equal(ranges.counts, np.histogram(labels, [-np.inf, *ranges.scale.edges, np.inf])[0])
    assert not ranges.estimated


def test_whole_numbers_get_whole_edges_and_one_value_does_not_fail():
    assert ranges_of(np.repeat([3.0, 4, 5, 6], 50)).scale.edges == (4, 5, 6)
    assert ranges_of(np.full(50, 7.0)).counts.sum() == 50


def test_training_rows_are_estimated_from_an_uneven_sample():
    labels = np.random.default_rng(0).normal(size=20_000)
    ranges = ranges_of(labels, (labels > 0.9) | (np.arange(len(labels)) % 5 == 0) & (labels < 0.7))
    assert ranges.estimated
    assert ranges.counts.sum() == pytest.approx(len(labels), abs=10)
    assert ranges.counts[-1] == pytest.approx((labels >= ranges.scale.edges[-1]).sum(), rel=0.25)


def test_the_planted_bias_shows_in_the_highest_predictions():
    rows, ranges = on_test(), even_ranges(made_up_run())
    table = by_range(rows, ranges, ranges.codes(rows, by_prediction=True), ranges.usual_boundary)
    filled = table[table["rows"] > 10]
    assert table["rows"].sum() == len(rows)
    assert filled["bias_high"].iloc[-1] < -15 < filled["bias_low"].iloc[0]
