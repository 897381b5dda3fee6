"""δ's stops always do something, and their words say what."""

import math

import numpy as np
import pytest

from alice_viz import analyze
from alice_viz.tables.stops import EPSILONS, grid_table, headline_grid, stop_counts
from alice_viz.tables.tolerance import at_stop, at_stops, current_stop, delta_stops, settings_at, stop_words
from tests.synthetic import as_split

COSTS = 2.0 * (1 - np.eye(4))


@pytest.fixture(scope="module")
def record(run):
    return run._record


def test_the_stops_lead_from_great_confidence_through_the_right_answer_to_little(record):
    settings = record.settings()
    stops = delta_stops(record, settings)
    words, at = [stop_words(record, settings, stop) for stop in stops], stops.index(None)
    assert words[0] == "Right, with at least 99.99% confidence"
    assert words[at - 1 : at + 2] == [
        "Right, with at least 50% confidence",
        "Right answer",
        "At least 40% for the true class",
    ]
    assert words[-1] == "At least 1% for the true class"
    assert len(set(words)) == len(words)
    assert stops[:at] + stops[at + 1 :] == sorted(filter(None, stops))


def test_a_stop_fails_the_rows_that_its_words_say(record):
    settings, test = record.settings(), record.test
    stops, right = delta_stops(record, settings), test.predictions == test.labels
    given = test.probabilities[np.arange(len(test)), test.labels]
    by_words = {stop_words(record, settings, stop): stop for stop in stops}
    for words, competent in {
        "Right answer": right,
        "Right, with at least 99% confidence": right & (test.confidence >= 0.99),
        "Right, with at least 80% confidence": right & (test.confidence >= 0.8),
        "At least 10% for the true class": given >= 0.1,
    }.items():
        np.testing.assert_array_equal(at_stop(record.on_test(settings), by_words[words]).competent, competent)


@pytest.mark.parametrize("start", [{}, {"error": "cross-entropy", "delta": 0.37}], ids=str)
def test_a_stop_gives_what_its_settings_give_from_wherever_the_slider_was(record, start):
    settings = record.settings(**start)
    stops = delta_stops(record, settings)
    assert current_stop(settings) in stops
    grid = headline_grid(stop_counts(record.on_test(settings), stops))
    for position, (stop, moved) in enumerate(zip(stops, at_stops(record.on_test(settings), stops), strict=True)):
        direct = record.on_test(record.settings(**({} if stop is None else {"error": "cross-entropy", "delta": stop})))
        assert moved.settings == direct.settings == settings_at(settings, stop)
        np.testing.assert_allclose(moved.scores, direct.scores)
        trusted = direct.scores > np.array(EPSILONS)[:, None]
        assert grid["trusted"][position] == trusted.sum(axis=1).tolist()
        assert grid["trustedFailed"][position] == (trusted & direct.failed).sum(axis=1).tolist()
    assert grid["failedRows"] == sorted(grid["failedRows"], reverse=True)
    assert len(set(grid["failedRows"])) > 0.8 * len(stops)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"error": "top-k", "k": 2}, "True class in the top 2"),
        ({"error": "distributional"}, "Any answer to a known class"),
        ({"error": "mse", "delta": 0.05}, "An error under 0.05"),
        ({"error": COSTS, "delta": 1.5}, "A cost under 1.5"),
        ({"error": "cross-entropy", "delta": -math.log(0.75)}, "Right, with at least 75% confidence"),
    ],
)
def test_every_error_has_its_stop_in_words(record, given, words):
    settings = record.settings(**given)
    assert current_stop(settings) in delta_stops(record, settings)
    assert stop_words(record, settings, current_stop(settings)) == words


def test_a_model_that_does_not_say_its_likeliest_class_is_not_called_right(world):
    parts = [world.arrays(200, seed) for seed in (1, 2, 3)]
    record = analyze(*(as_split(part | {"predictions": np.full(200, "ant")}) for part in parts))._record
    assert stop_words(record, record.settings(), -math.log(0.8)) == "At least 80% for the true class"


def test_the_planes_table_has_each_pairs_coverage_and_risk(record):
    rows = record.on_test(record.settings())
    table = grid_table(headline_grid(stop_counts(rows, [0.1, None], [0.5, 0.9, 1.0])), ["Sure", "Right answer"])
    assert table["tolerance"].tolist() == ["Sure"] * 3 + ["Right answer"] * 3
    for line, stop in zip(table.itertuples(), [0.1] * 3 + [None] * 3, strict=True):
        at = at_stop(rows, stop).at(epsilon=line.epsilon)
        assert line.coverage == pytest.approx(at.trusted.mean())
        assert line.risk == pytest.approx(at.failed[at.trusted].mean() if line.coverage else np.nan, nan_ok=True)
