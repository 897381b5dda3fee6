"""The array file's keys, and what is refused."""

import numpy as np
import pytest
from scipy.special import expit, softmax

from alice_viz import InputError, load_run
from alice_viz.data import limits
from alice_viz.data.labels import UNKNOWN, UNLABELLED
from alice_viz.io.reading import read_data
from alice_viz.io.roles import ColumnRoles

P = np.array([[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.2, 0.3, 0.5], [0.5, 0.25, 0.25]])


@pytest.fixture
def read(tmp_path):
    def write_and_read(**arrays):
        np.savez(tmp_path / "split.npz", **arrays)
        return read_data(tmp_path / "split.npz", ColumnRoles())

    return write_and_read


def test_every_key(read):
    images = np.arange(4 * 2 * 3 * 3, dtype=np.uint8).reshape(4, 2, 3, 3)
    split = read(
        probabilities=P,
        predictions=["ant", "ant", "cat", "dog"],
        layer_z=P * 2,
        layer_a=P[:, :2],
        labels=["cat", "emu", "dog", "ant"],
        labelled=[True, True, True, False],
        classes=["dog", "ant", "cat"],
        ids=[b"a", b"b", b"c", b"d"],
        meta_site_name=["x", "y", "x", "y"],
        meta_age=[1.5, np.nan, 3, 4],
        images=images,
    )
    np.testing.assert_allclose(split.probabilities, P)
    assert split.classes == ("dog", "ant", "cat")
    assert split.predictions.tolist() == [1, 1, 2, 0]
    assert split.labels.tolist() == [2, UNKNOWN, 0, UNLABELLED]
    assert list(split.layers) == ["z", "a"]
    np.testing.assert_array_equal(split.layers["z"], P * 2)
    assert split.ids.tolist() == ["a", "b", "c", "d"]
    assert split.meta["site_name"].tolist() == ["x", "y", "x", "y"]
    np.testing.assert_array_equal(split.meta["age"], [1.5, np.nan, 3, 4])
    np.testing.assert_array_equal(split.images, images)


def test_the_least_that_a_file_can_hold(read):
    split = read(probabilities=P)
    assert (split.classes, split.predictions.tolist()) == (("0", "1", "2"), [0, 1, 2, 0])
    assert split.labels.tolist() == [UNLABELLED] * 4
    np.testing.assert_allclose(split.features["outputs"], np.log(P))


def test_integer_and_one_hot_labels_are_column_numbers(read):
    assert read(probabilities=P, labels=[2, 0, -1, 7]).labels.tolist() == [2, 0, UNKNOWN, UNKNOWN]
    assert read(probabilities=P, labels=np.eye(3)[[2, 0, 1, 1]]).labels.tolist() == [2, 0, 1, 1]


def test_layers_gives_the_order_and_unused_keys_are_named(read, caplog):
    split = read(logits=P, layer_a=P, layer_b=P, layer_c=P, layers=["c", "layer_a"], features=P)
    assert list(split.layers) == ["c", "a"]
    assert "not used: features, layer_b" in caplog.text


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, ">f4"])
def test_any_float_type(read, dtype):
    np.testing.assert_allclose(read(probabilities=P.astype(dtype)).probabilities, P, atol=1e-3)
    np.testing.assert_allclose(read(logits=(9 * P).astype(dtype)).probabilities, softmax(9 * P, axis=1), atol=1e-3)


@pytest.mark.parametrize("shape", [(4,), (4, 1)])
def test_one_column_is_the_second_class(read, shape):
    logit = np.array([-2, -0.5, 0.5, 3])
    for split in (read(logits=logit.reshape(shape)), read(probabilities=expit(logit).reshape(shape))):
        np.testing.assert_allclose(split.probabilities, np.column_stack([expit(-logit), expit(logit)]))
        assert split.predictions.tolist() == [0, 0, 1, 1]


def test_rounded_probabilities_and_impossible_classes(read):
    np.testing.assert_array_equal(read(probabilities=[[1.00002, 0]]).probabilities, [[1, 0]])
    np.testing.assert_array_equal(read(logits=[[3, -np.inf]]).probabilities, [[1, 0]])


def test_images_with_channels_first_from_0_to_1(read):
    images = np.zeros((4, 3, 5, 6), dtype=np.float32)
    images[:, 1] = 0.2
    np.testing.assert_array_equal(read(logits=P, images=images).images, np.broadcast_to([0, 51, 0], (4, 5, 6, 3)))


WITH_NAN = np.where(np.arange(4)[:, None] == 2, np.nan, P)
REFUSED = {
    "'probabilities' has NaN or infinity in 1 row, first in row 2": {"probabilities": WITH_NAN},
    "'logits' has NaN or infinity in 1 row, first in row 2": {"logits": WITH_NAN},
    "'layer_a' has NaN or infinity in 1 row, first in row 2": {"logits": P, "layer_a": WITH_NAN},
    "give them as 'logits'": {"probabilities": 9 * P},
    "a sum that is not 1": {"probabilities": P / 2},
    "'labels' has 3 rows but the model's output has 4": {"logits": P, "labels": [0, 1, 2]},
    "'layer_a' has 2 rows": {"logits": P, "layer_a": P[:2]},
    "'ids' has 1 row": {"logits": P, "ids": ["a"]},
    "'meta_a' has shape (4, 3)": {"logits": P, "meta_a": P},
    "'images' has 2 rows": {"logits": P, "images": np.zeros((2, 4, 4))},
    "'classes' has 2 names": {"logits": P, "classes": ["a", "b"]},
    "empty or repeated name": {"logits": P, "classes": ["a", "b", "a"]},
    "'predictions' has a value that is no class": {"logits": P, "predictions": [0, 1, 2, 3]},
    "'labelled' has values other than true and false": {"logits": P, "labels": [0] * 4, "labelled": [0, 1, 2, 1]},
    "average over the positions": {"logits": P, "layer_a": np.zeros((4, 2, 2))},
    "over the limit of 8,192": {"logits": P, "layer_a": np.zeros((4, limits.FEATURES + 1))},
    "'layers' lists b": {"logits": P, "layer_a": P, "layers": ["b"]},
    "'labels' holds Python objects": {"logits": P, "labels": np.array(["a", None, 1, 2], dtype=object)},
    "output is missing (the file has: scores)": {"scores": P},
    "'logits' is empty": {"logits": P[:0]},
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refused_with_the_cause(read, cause):
    with pytest.raises(InputError, match=r"split\.npz: ") as caught:
        read(**REFUSED[cause])
    assert cause in str(caught.value)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("harm", ["emptied", "cut", "overwritten", "text"])
def test_a_damaged_file(tmp_path, cli, save, harm):
    path = tmp_path / "split.npz"
    save(path, logits=np.random.default_rng(0).normal(size=(100, 3)))
    whole = path.read_bytes()
    harmed = {"emptied": b"", "cut": whole[:900], "overwritten": whole[:900] + bytes(50) + whole[950:], "text": b"a,b"}
    path.write_bytes(harmed[harm])
    code, _, err = cli("analyze", "--train", path, "--out", tmp_path / "run")
    assert code == 2
    assert f"error: {path}: It is not an .npz array file, or it is damaged" in err


def test_limit_on_the_unpacked_size(read, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100)
    with pytest.raises(InputError, match="over the limit"):
        read(logits=P)


def test_splits_may_order_their_classes_differently(tmp_path, cli, world):
    train, test, order = world.file(tmp_path / "train.npz", 200, 1), world.arrays(200, 2), [2, 0, 3, 1]
    world.file(tmp_path / "same.npz", 200, 2)
    world.file(tmp_path / "other.npz", 200, 2, logits=test["logits"][:, order], classes=test["classes"][order])
    tables = []
    for name in ("same", "other"):
        assert cli("analyze", "--train", train, "--test", tmp_path / f"{name}.npz", "--out", tmp_path / name)[0] == 0
        tables.append(load_run(tmp_path / name).score())
    assert tables[0]["prediction"].tolist() == tables[1]["prediction"].tolist()
    np.testing.assert_allclose(tables[0]["competence"], tables[1]["competence"], atol=1e-4)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"classes": np.array(["ant", "bee", "cat", "emu"])}, "are not the 4 of the training rows"),
        ({"layer_late": None}, "layer 'late' is missing"),
        ({"layer_late": np.zeros((50, 3))}, "has 3 features, but 12 in the training rows"),
    ],
)
def test_splits_from_different_models_are_refused(tmp_path, cli, world, change, cause):
    train, test = world.file(tmp_path / "train.npz", 50, 1), world.file(tmp_path / "test.npz", 50, 2, **change)
    code, _, err = cli("analyze", "--train", train, "--test", test, "--out", tmp_path / "run")
    assert code == 2 and f"error: {test}" in err and cause in err


def test_classes_and_layers_can_be_chosen_for_an_array_file(tmp_path, cli, world):
    path, given = world.file(tmp_path / "all.npz", 200, 1), ["--classes", "w,x,y,z", "--layers", "late"]
    assert cli("analyze", "--train", path, *given, "--unseen", "--out", tmp_path / "run")[0] == 0
    run = load_run(tmp_path / "run")
    assert (run.classes, run.layers) == (("w", "x", "y", "z"), ("late",))
    test = run._record.test
    assert np.array(world.classes)[test.labels].tolist() == world.arrays(200, 1)["labels"][test.source_rows].tolist()
