"""What every method and every baseline in the registries must do."""

import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from alice_viz.competence.baselines import BASELINES
from alice_viz.competence.method import Block, FeatureSpace
from alice_viz.competence.methods import DEFAULT_METHOD, METHODS, layer_choices
from alice_viz.competence.training import Training
from alice_viz.data.labels import UNLABELLED
from alice_viz.data.split import take
from alice_viz.store.format8 import flattened, nested


@pytest.fixture(scope="module")
def training(world):
    return Training(world.split(400, seed=1), world.split(400, seed=2))


@pytest.fixture(scope="module")
def rows(world):
    return world.split(1000, seed=3)


@pytest.fixture(scope="module", params=METHODS)
def method(request):
    return METHODS[request.param]


@pytest.fixture(scope="module")
def fitted(method, training):
    return method.fit(training)


def factors_of(method, fitted, split):
    block = Block(list(split.layers.values()), split.probabilities, split.predictions)
    return fitted.factors(block, range(len(layer_choices(split.layers, method.name))))


def assert_equal(found, expected):
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(one.familiarity, other.familiarity, atol=1e-9)
        np.testing.assert_allclose(one.classes, other.classes, atol=1e-9)


def test_a_methods_factors_are_probabilities_that_know_the_classes(method, fitted, rows):
    found = factors_of(method, fitted, rows)
    assert len(found) == 2 + method.joins_layers
    for factors in found:
        assert (factors.familiarity.shape, factors.classes.shape) == ((1000,), (1000, 4))
        assert 0 <= factors.familiarity.min() <= factors.familiarity.max() <= 1
        assert factors.classes.min() >= 0
        np.testing.assert_allclose(factors.classes.sum(axis=1), 1)
        assert (factors.classes.argmax(axis=1) == rows.labels).mean() > 0.8


def test_a_method_scores_a_row_alike_in_any_batch(method, fitted, rows):
    some = np.array([17])
    expected = [factors.take(some) for factors in factors_of(method, fitted, rows)]
    assert_equal(factors_of(method, fitted, take(rows, some)), expected)


def test_a_method_fits_alike_each_time(method, fitted, training, rows):
    again = method.fit(Training(training.train, training.tuning))
    assert_equal(factors_of(method, again, rows), factors_of(method, fitted, rows))


def test_a_method_comes_back_from_its_named_arrays(method, fitted, rows):
    arrays = flattened(fitted.arrays())
    assert all(re.fullmatch(r"[a-z0-9_.]+", name) and values.dtype != object for name, values in arrays.items())
    read = method.readers[method.recipe](nested(arrays))
    assert_equal(factors_of(method, read, rows), factors_of(method, fitted, rows))


def test_a_method_reads_each_of_its_earlier_recipes(method, fitted):
    assert sorted(method.readers) == list(range(1, method.recipe + 1))
    assert method.name != DEFAULT_METHOD or isinstance(fitted, FeatureSpace)


@pytest.mark.parametrize("baseline", BASELINES.values(), ids=BASELINES)
def test_a_baseline_is_higher_where_the_model_is_right_and_reads_no_label(baseline, training, rows):
    found = baseline.scores(training, rows)
    unlabelled = baseline.scores(training, replace(rows, labels=np.full(1000, UNLABELLED)))
    assert len(found) in (1, len(rows.layers))
    np.testing.assert_array_equal(found, unlabelled)
    for scores in found:
        assert np.isfinite(scores).all()
        assert not baseline.is_probability or 0 <= scores.min() <= scores.max() <= 1
    assert max(roc_auc_score(rows.predictions == rows.labels, scores) for scores in found) > 0.5
