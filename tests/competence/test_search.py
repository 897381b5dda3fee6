"""The search among many training rows, against every distance in float64. Its limits are lowered to keep this quick."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from alice_viz import Split
from alice_viz.competence import baselines, frames, search
from alice_viz.competence.cells import in_cells, in_content_order
from alice_viz.competence.inverted_file import NONE, fit_inverted_file
from alice_viz.competence.training import Training
from alice_viz.data.labels import UNLABELLED
from alice_viz.execution import scratch
from benchmarks.made_up import MadeUp


@pytest.fixture
def indexed(monkeypatch):
    """A query reads about a tenth of 4,000 rows."""
    monkeypatch.setattr(search, "EXACT_ROWS", 50)
    monkeypatch.setattr(search, "_FEWEST_READ", 400)


@pytest.fixture
def read_whole(monkeypatch, indexed):
    monkeypatch.setattr(search, "_FEWEST_READ", 10_000)


def sheets(n_rows, seed, width=12, n_classes=5):
    """Overlapping classes that spread in four of many dimensions, as a network's do."""
    shape, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    means, mixing = 2 * shape.normal(size=(n_classes, 4)), shape.normal(size=(4, width))
    labels = rng.integers(0, n_classes, n_rows)
    layer = (means[labels] + rng.normal(size=(n_rows, 4))) @ mixing + 3 + 0.02 * rng.normal(size=(n_rows, width))
    return layer.astype(np.float32), labels


def slow(train, labels, new, predictions):
    """Trust Score, and minus the distance to the tenth neighbour."""
    train, labels, new = train[labels >= 0].astype(float), labels[labels >= 0], new.astype(float)
    distances, own = cdist(new, train), predictions[:, None] == labels
    trust = np.where(own, np.inf, distances).min(axis=1) / np.where(own, distances, np.inf).min(axis=1)
    return np.stack([trust, -np.sort(cdist(normalize(new), normalize(train)))[:, 9]])


def fast(train, labels, new, predictions):
    trust = baselines.trust_score(train, labels, new, predictions)
    return np.stack([trust, baselines.nearest_neighbours(train, labels, new)])


def agreement(*given):
    """The lesser of the two scores' shares of rows that get the exact value."""
    return np.isclose(fast(*given), slow(*given), rtol=1e-3).mean(axis=1).min()


@pytest.mark.parametrize("seed", range(12))
def test_an_inverted_file_finds_the_nearest_points_of_the_cells_that_it_reads(seed):
    rng = np.random.default_rng(seed)
    n_rows, width, k, probes = rng.integers(1, [900, 9, 14, 30]) + np.array([30, 0, 0, 0])
    k = 1 if seed % 3 == 0 else k
    points, queries = (rng.normal(size=(count, width)).astype(np.float32) for count in (n_rows, 300))
    if seed % 2:
        points, queries = points.round(), queries.round()  # ties
    labels, classes = rng.geometric(0.4, n_rows) - 1, rng.integers(-2, 14, 300)
    index = fit_inverted_file(points.__getitem__, np.arange(n_rows), labels, rng.integers(2, 40))
    cell_of = np.repeat(np.arange(len(index.labels)), np.diff(index.ends))[np.argsort(index.rows)]
    np.testing.assert_array_equal(index.labels[cell_of], labels)
    to_centres, is_own = cdist(queries, index.centres[:, :-1]), classes[:, None] == index.labels
    for cells, allowed in (
        (index.cells(queries, probes), True),
        (index.cells(queries, probes, without=classes), ~is_own),
        (index.own_cells(queries, probes, classes), is_own),
    ):
        chosen = np.where(cells == NONE, np.inf, np.take_along_axis(to_centres, cells, axis=1))
        np.testing.assert_allclose(np.sort(chosen), np.sort(np.where(allowed, to_centres, np.inf))[:, : cells.shape[1]])
        distances = np.where((cells[:, :, None] == cell_of).any(axis=1), cdist(queries, points, "sqeuclidean"), np.inf)
        rows = index.nearest(queries, cells, k)
        found = np.where(rows == NONE, np.inf, np.take_along_axis(distances, rows, axis=1))
        np.testing.assert_allclose(found, np.sort(distances)[:, :k], atol=1e-4)


@pytest.mark.parametrize("kind", ["normal", "equal", "long-tailed", "one-hot"])
def test_cells_hold_each_row_once_and_none_is_large(kind):
    rng = np.random.default_rng(0)
    points = {
        "normal": rng.normal(size=(3000, 5)),
        "equal": np.ones((3000, 5)),
        "long-tailed": np.exp(4 * rng.normal(size=(3000, 2))),
        "one-hot": np.eye(300)[rng.integers(0, 300, 3000)],
    }[kind].astype(np.float32)
    cells = in_cells(points.__getitem__, [np.arange(2990), np.arange(2990, 3000)], 20)
    np.testing.assert_array_equal(np.sort(np.concatenate(cells)), np.arange(3000))
    assert max(map(len, cells)) <= 40


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int8])
def test_the_content_order_drops_only_surplus_copies_and_rows_without_a_class(dtype):
    rng = np.random.default_rng(0)
    values, labels = rng.choice([-1, 1], (6000, 9)).astype(dtype), rng.integers(-2, 2, 6000)
    table = np.column_stack([values, labels])
    kinds, counts = np.unique(table[labels >= 0], axis=0, return_counts=True)
    found = np.unique(table[in_content_order(values, labels, copies=3)], axis=0, return_counts=True)
    np.testing.assert_array_equal(found[0], kinds)
    np.testing.assert_array_equal(found[1], np.minimum(counts, 3))


@pytest.mark.parametrize(("width", "n_classes"), [(2, 2), (12, 5), (12, 150), (300, 5)])
def test_reading_every_cell_is_exact(read_whole, width, n_classes):
    (train, labels), new = sheets(1500, 0, width, n_classes), sheets(200, 1, width, n_classes)
    labels[:100], labels[100:200] = -1, UNLABELLED
    np.testing.assert_allclose(fast(train, labels, *new), slow(train, labels, *new), rtol=2e-3, atol=2e-4)


@pytest.mark.parametrize(("width", "n_classes"), [(12, 2), (12, 5), (12, 1500), (300, 5)])
def test_a_few_cells_hold_nearly_all_neighbours(indexed, width, n_classes):
    train, labels = sheets(4000, 0, width, n_classes)
    new = sheets(300, 1, width, n_classes)
    assert agreement(train, labels, *new) > 0.9
    assert (baselines.nearest_neighbours(train, labels, new[0]) <= slow(train, labels, *new)[1] + 1e-6).all()


def test_only_a_wide_layer_that_a_few_axes_describe_is_reduced():
    flat, rows = np.random.default_rng(0).normal(size=(3000, 600)), np.arange(3000)
    assert frames.fit_frame(flat, rows, frames.floats).axes is None
    assert frames.fit_frame(flat / np.arange(1, 601), rows, frames.floats).axes.shape == (600, frames.AXES)


@pytest.mark.parametrize("width", [64, 300])
def test_no_score_depends_on_the_training_rows_order_the_batch_or_the_threads(indexed, width):
    train, new = MadeUp(width, 10).arrays(4000, 0), MadeUp(width, 10).arrays(600, 1, 0.1)
    train, labels, new, predictions = (
        train["layer_features"],
        train["labels"],
        new["layer_features"],
        new["labels"] % 10,
    )
    whole, order = fast(train, labels, new, predictions), np.random.default_rng(0).permutation(4000)
    with threadpool_limits(1):
        np.testing.assert_array_equal(fast(train[order], labels[order], new, predictions), whole)
    for rows in (slice(7, 8), slice(None, None, -3), slice(0)):
        np.testing.assert_allclose(fast(train, labels, new[rows], predictions[rows]), whole[:, rows], rtol=1e-5)


@pytest.mark.parametrize("width", [12, 300])
def test_copies_count_as_neighbours_and_lie_at_0(indexed, width):
    train, labels = sheets(3000, 0, width)
    rows = np.r_[np.arange(3000), np.repeat([0, 1, 2], [5000, 9, 8])]
    trust, near = fast(train[rows], labels[rows], train[:3], labels[:3])
    assert (trust > 1e8).all()
    assert near[0] == near[1] == 0 > near[2]
    assert agreement(train[rows], labels[rows], *sheets(200, 1, width)) > 0.9


def test_a_class_of_one_row_is_found_and_one_of_none_is_not_trusted(indexed):
    train, labels = sheets(4000, 0)
    labels[:20] = 5 + np.arange(20)
    beside = train[:20] + np.float32(0.01)
    assert (baselines.trust_score(train, labels, beside, labels[:20]) > 10).all()
    assert (baselines.trust_score(train, labels, beside, np.zeros(20, int)) < 0.1).all()
    assert not baselines.trust_score(train, labels, beside, np.full(20, 30)).any()
    alone = baselines.trust_score(train, np.zeros(4000, int), beside, np.zeros(20, int))
    assert np.isfinite(alone).all() and (alone > 1e9).all()


@pytest.mark.parametrize("width", [12, 300])
def test_far_rows_stay_finite_and_wild_training_rows_hide_no_others(indexed, width):
    (train, labels), (new, predictions) = sheets(4000, 0, width), sheets(200, 1, width)
    rng = np.random.default_rng(0)
    train[:60] = rng.normal(size=(60, width)) * 10.0 ** rng.integers(4, 30, (60, 1))
    assert agreement(train, labels, new, predictions) > 0.9
    far = (rng.normal(size=new.shape) * 10.0 ** rng.integers(2, 37, (200, 1))).astype(np.float32)
    trust, near = fast(train[60:], labels[60:], far, predictions)
    np.testing.assert_allclose(np.stack([trust, near]), slow(train[60:], labels[60:], far, predictions), rtol=0.05)
    assert baselines.nearest_neighbours(train, labels, np.zeros((1, width))) == pytest.approx(-1)


@pytest.mark.parametrize(("dtype", "scale"), [(np.float32, 2.0**-90), (np.float32, 2.0**90), (np.float64, 2.0**600)])
def test_the_layers_scale_does_not_matter(indexed, dtype, scale):
    (train, labels), (new, predictions) = sheets(4000, 0), sheets(200, 1)
    found = fast(train.astype(dtype) * scale, labels, new.astype(dtype) * scale, predictions)
    assert np.isclose(found, slow(train, labels, new, predictions), rtol=1e-3).mean() > 0.9


def test_an_index_on_disk_gives_the_same(indexed, monkeypatch, tmp_path):
    (train, labels), new = sheets(4000, 0), sheets(200, 1)
    expected = fast(train, labels, *new)
    monkeypatch.setenv("ALICE_VIZ_CACHE", str(tmp_path))
    monkeypatch.setattr(scratch, "IN_MEMORY_BYTES", 4000)
    np.save(tmp_path / "train.npy", np.asfortranarray(train))
    np.testing.assert_allclose(fast(np.load(tmp_path / "train.npy", mmap_mode="r"), labels, *new), expected, rtol=1e-5)


def test_the_stored_baselines_search_all_of_many_rows_and_rank_as_the_exact_search_does():
    made_up = MadeUp(32, 10)
    train, new = (
        Split.from_arrays(logits=rows["logits"], labels=rows["labels"], layers={"last": rows["layer_features"]})
        for rows in (made_up.arrays(50_000, 0), made_up.arrays(1000, 1, 0.1))
    )
    found = [baselines.BASELINES[name].scores(Training(train, new), new)[0] for name in ("trust-score", "neighbours")]
    parts = zip(np.split(new.layers["last"], 10), np.split(new.predictions, 10), strict=True)
    exact, right = (
        np.hstack([slow(train.layers["last"], train.labels, *part) for part in parts]),
        new.predictions == new.labels,
    )
    for scores, expected in zip(found, exact, strict=True):
        assert np.isclose(scores, expected, rtol=1e-3).mean() > 0.6
        assert roc_auc_score(right, scores) == pytest.approx(roc_auc_score(right, expected), abs=0.005)


def test_temperature_scaling_finds_the_scale_of_the_logits():
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(4000, 6))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    sound, sharp = (Split.from_arrays(logits=scale * logits, labels=labels) for scale in (1, 3))
    for split in (sharp, Split.from_arrays(probabilities=sharp.probabilities, labels=labels)):
        assert baselines.inverse_temperature(split) == pytest.approx(1 / 3, rel=0.05)
        np.testing.assert_allclose(baselines.temperature_scaled(split, split), sound.confidence, atol=0.02)
