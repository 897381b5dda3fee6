"""The shipped analysis is what today's code makes of the shipped images and weights.

Where it no longer is, `python -m alice_viz.demo.build` makes it again.
"""

import numpy as np
import pytest

from alice_viz.competence.methods import layer_choices
from alice_viz.data.split import take
from alice_viz.demo import files
from alice_viz.demo.build import analysed_demo
from alice_viz.demo.packing import pack, unpack
from alice_viz.demo.stored import ensure_demo
from alice_viz.store import storage
from alice_viz.store.format8 import arrays_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def shipped():
    return storage.load(ensure_demo())


@pytest.fixture(scope="module")
def fresh():
    return analysed_demo()


def every_setting(record):
    pairs = ((method, layer) for method in record.methods for layer in layer_choices(record.layers, method))
    return [record.resolved(method=method, layer=layer) for method, layer in pairs]


def assert_alike(found, expected):
    """Another processor ends an optimiser a step sooner or later, which moves a few rows more than the others."""
    gaps = np.abs(found - expected)
    assert gaps.mean() < 0.003
    assert np.quantile(gaps, 0.99) < 0.03


@pytest.mark.parametrize("role", ["train", "validation", "test"])
def test_the_rows_are_those_that_torch_gives(shipped, fresh, role):
    found, expected = getattr(shipped, role), getattr(fresh, role)
    for name in ("images", "labels", "source_rows", "ids", "meta"):
        np.testing.assert_equal(getattr(found, name), getattr(expected, name))
    assert (list(found.layers), list(found.opinions)) == (list(expected.layers), list(expected.opinions))
    numbers = (
        [one.logits, one.probabilities, *one.layers.values(), *one.opinions.values()] for one in (found, expected)
    )
    for pair in zip(*numbers, strict=True):
        np.testing.assert_allclose(*pair, atol=1e-3)


def test_it_is_of_todays_recipes_and_parts(shipped, fresh):
    for name in ("recipes", "options", "rows", "messages", "checks", "second_opinions"):
        assert getattr(shipped.provenance, name) == getattr(fresh.provenance, name)
    assert shipped.provenance.model["digest"] == fresh.provenance.model["digest"]
    assert arrays_of(shipped).keys() == arrays_of(fresh).keys()


def test_the_scores_are_those_of_a_fresh_analysis(shipped, fresh):
    for settings in every_setting(fresh):
        assert_alike(shipped.on_test(settings).scores, fresh.on_test(settings).scores)
        assert_alike(shipped.on_validation(settings).scores, fresh.on_validation(settings).scores)
    for name, layers in fresh.results.baselines.items():
        for found, expected in zip(shipped.results.baselines[name], layers, strict=True):
            assert_alike(found / expected.std(), expected / expected.std())
    for found, expected in zip(shipped.results.suspects, fresh.results.suspects, strict=True):
        assert found.expected == pytest.approx(expected.expected, rel=0.1, abs=1)


def test_its_fits_give_the_scores_that_it_holds(shipped):
    rows = np.arange(0, len(shipped.test), 10)
    for settings in every_setting(shipped):
        again = shipped.on(take(shipped.test, rows), settings).scores
        np.testing.assert_allclose(again, shipped.on_test(settings).scores[rows], atol=1e-3)


def test_rows_tie_where_every_class_is_within_tolerance(shipped):
    for layers in shipped.results.test.values():
        for factors in layers:
            np.testing.assert_allclose(factors.classes.sum(axis=1), 1, rtol=0, atol=1e-15)


def test_packing_keeps_every_array_in_a_few_megabytes(fresh, tmp_path):
    pack(fresh, tmp_path / "analysis.npz")
    found = arrays_of(unpack(tmp_path / "analysis.npz"))
    for name, expected in arrays_of(fresh).items():
        assert found[name].dtype == expected.dtype, name
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(found[name], expected, rtol=1e-3, atol=5e-3, err_msg=name)
        else:
            np.testing.assert_array_equal(found[name], expected, err_msg=name)
    assert max(path.stat().st_size for path in (tmp_path / "analysis.npz", files.ANALYSIS)) < 4.5e6


def test_it_tells_nothing_of_the_machine_that_made_it():
    with np.load(files.ANALYSIS, allow_pickle=False) as file:
        texts = [file["manifest"].tobytes().decode(), *(str(v.tolist()) for v in file.values() if v.dtype.kind == "U")]
    assert not any("/" in text or "\\\\" in text for text in texts)
