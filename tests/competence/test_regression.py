"""A regression's mathematics, against slow and obvious versions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge

from alice_viz import InputError, Split
from alice_viz.competence.calibrated.trees import exported
from alice_viz.competence.label_values import KNOTS, LEVELS, LabelValues
from alice_viz.competence.regression import ridge
from alice_viz.competence.regression.boosting import Boosted
from alice_viz.competence.regression.errors import observed_errors, usual_delta
from alice_viz.data.copies import equal_rows
from alice_viz.data.label_scale import LabelScale, fit_label_scale, roundest
from alice_viz.text import amount


def split(predicted, true):
    return Split.from_arrays(predictions=predicted, labels=true, task="regression")


@pytest.mark.parametrize("leaves", [2, 9, 32])
def test_the_trees_give_what_scikit_learn_does(leaves):
    rng = np.random.default_rng(leaves)
    features = rng.normal(size=(1500, 4)).round(1)
    target = features[:, 0] * features[:, 1] + rng.normal(size=1500)
    fitted = HistGradientBoostingRegressor(max_iter=30, max_leaf_nodes=leaves, min_samples_leaf=3).fit(features, target)
    trees = exported(fitted)
    new = np.vstack([3 * rng.normal(size=(500, 4)), np.tile(trees.thresholds[:200, None], 4)])
    np.testing.assert_allclose(Boosted(trees)(new), fitted.predict(new), atol=1e-12)


def test_trees_without_a_split_give_the_mean():
    fitted = HistGradientBoostingRegressor(max_iter=2).fit(np.zeros((50, 1)), np.arange(50))
    assert Boosted(exported(fitted))(np.ones((3, 1))) == pytest.approx(24.5)


def test_a_ridges_misses_are_those_of_leaving_each_row_out(monkeypatch):
    rng = np.random.default_rng(0)
    points, target = rng.normal(size=(30, 3)), rng.normal(size=30)
    monkeypatch.setattr(ridge, "_RIDGES", np.array([2.0]))
    weights, bias, misses = ridge._Solver(points, points[:0]).fit(target[:, None])
    whole = Ridge(2.0).fit(points, target)
    np.testing.assert_allclose(np.r_[weights[:, 0], bias], np.r_[whole.coef_, whole.intercept_])
    for row, others in enumerate(~np.eye(30, dtype=bool)):
        alone = Ridge(2.0).fit(points[others], target[others]).predict(points[[row]])[0]
        assert misses[row, 0] == pytest.approx(target[row] - alone)


def test_the_stored_quantiles_of_a_normal_distribution_give_its_values():
    values = LabelValues((1 + 2 * KNOTS)[None])
    found = values.quantiles(np.array([100.0]), LabelScale((0,), 0, 10))
    np.testing.assert_allclose(found[0], norm.ppf(LEVELS, 110, 20))
    assert values.width == pytest.approx(2)


def test_a_pile_takes_its_share_of_the_values_and_the_rest_keep_their_distribution():
    scale = LabelScale((0,), 0, 1, floor=-9, cap=9)
    [found] = LabelValues(KNOTS[None], np.array([[0.3, 0.2]])).quantiles(np.zeros(1), scale)
    np.testing.assert_allclose(found, np.r_[[-9] * 30, norm.ppf((np.arange(50) + 0.5) / 50), [9] * 20], atol=1e-9)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(18_200, 21_700, 20_000), (0.12, 0.17, 0.15), (3, 4, 4), (-1, 0, 0), (41, 44, 42), (-260, -240, -250)],
)
def test_the_roundest_number(low, high, expected):
    assert roundest(low, high) == expected


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(-(10**6), 10**6) | st.sampled_from([0, 5]), min_size=2, max_size=200), st.integers(-6, 9))
def test_labels_in_other_units_fall_in_the_same_ranges_and_none_is_empty(numbers, power):
    labels = np.array(numbers) / 100
    own, other = fit_label_scale(labels), fit_label_scale(labels * 10.0**power)
    if np.ptp(labels):
        np.testing.assert_array_equal(own.codes(labels), other.codes(labels * 10.0**power))
        assert np.bincount(own.codes(labels), minlength=len(own.names)).all()
        assert len(set(own.names)) == len(own.names)


def test_the_scale_knows_a_cap_a_floor_and_a_step():
    normal = np.random.default_rng(0).normal(size=2000)
    plain, capped = fit_label_scale(normal), fit_label_scale(np.minimum(normal, 1.5))
    assert (plain.floor, plain.cap, plain.step, capped.floor, capped.cap) == (None, None, 0, None, 1.5)
    stars = fit_label_scale(np.clip(np.round(2 * (3 + normal)) / 2, 1, 5))
    assert (stars.floor, stars.cap, stars.step) == (1, 5, 0.5)
    assert stars.possible(np.array([-3, 2.3, 7])).tolist() == [1, 2.5, 5]
    assert np.bincount(plain.codes(normal)) == pytest.approx([400] * 5, abs=80)


def test_only_a_prediction_of_0_is_relatively_near_a_label_of_0():
    errors = observed_errors("relative", split([0, 1e-9, 110, -90, 5], [0, 0, 100, -100, np.nan]))
    np.testing.assert_array_equal(errors, [0, np.inf, 0.1, 0.1, np.nan])


def test_an_error_that_equals_delta_on_paper_equals_it():
    labels = np.array([4.3, 0.4, 100.4], dtype=np.float32)
    assert observed_errors("absolute", split([4.0, 0.1, 100.1], labels)).tolist() == [0.3] * 3


def test_the_default_delta_is_round_and_lets_about_four_in_five_pass():
    errors = np.random.default_rng(0).normal(0, 15_600, 3000)
    assert usual_delta("absolute", split(errors, 0 * errors)) == 20_000
    whole = np.repeat([0.0, 1, 2], [60, 30, 10])
    assert usual_delta("absolute", split(whole, 0 * whole)) == 2
    assert usual_delta("absolute", split(whole, whole)) > 0


def test_equal_outputs_are_copies_only_where_their_labels_follow():
    rng = np.random.default_rng(0)
    predicted, true = rng.normal(size=(2, 500))
    repeats = rng.integers(1, 4, 500)
    assert len(set(equal_rows(split(predicted.repeat(repeats), true.repeat(repeats))))) == 500
    assert len(set(equal_rows(split((9 * predicted).round(), (9 * predicted + true).round())))) == 500
    assert len(set(equal_rows(split(predicted.round(2), true * (true > 1))))) == 500


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"predictions": np.ones((4, 2)) / 3}, "several outputs"),
        ({"predictions": [0.5, np.nan]}, "NaN or infinity in 1 row"),
        ({"predictions": [0.5, 1], "labels": ["3", "many"]}, "such as 'many'"),
        ({"predictions": [0.5, 1], "labels": [1, np.inf]}, "infinity in 1 row"),
        ({"predictions": [1, 2]}, "with the task regression"),
        ({"probabilities": [0.2, 0.9], "task": "regression"}, "no classes, probabilities or logits"),
        ({"predictions": [0.5, 1], "task": "detection"}, "detection are not supported"),
    ],
)
def test_arrays_that_are_no_regression_are_refused(given, words):
    with pytest.raises(InputError, match=words):
        Split.from_arrays(**given)


def test_amounts_read_as_people_write_them():
    found = [amount(*given) for given in ((20_000, "$"), (-1234.56, "€"), (12.5, "%"), (3.14159, "kg"), (2e-7,))]
    assert found == ["$20,000", "-€1,235", "12.5%", "3.142 kg", "2e-07"]
