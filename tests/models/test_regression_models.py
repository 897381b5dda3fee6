"""Regressors of every kind give their own library's numbers, and what is not supported is refused by name."""

import numpy as np
import pandas as pd
import pytest
import skops.io
import torch
from lightgbm import LGBMRegressor
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge, TweedieRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
from xgboost import XGBRegressor

from alice_viz import InputError, extract
from alice_viz.data.dataset import Dataset
from alice_viz.io.images import array_images
from alice_viz.io.reading import read_data
from alice_viz.io.roles import ColumnRoles
from alice_viz.models.adapters import load_model
from alice_viz.models.base import ModelOptions
from alice_viz.models.trained import REGRESSION_FITS, train_regressor
from alice_viz.pipeline.extraction import extract_split
from alice_viz.pipeline.passes import PortableModel
from tests.examples import pictures, reviews
from tests.models.test_hub import text_model
from tests.regression import INPUTS, made_up_log

LOG = made_up_log(200)
X, Y = LOG[INPUTS[:3]].to_numpy(np.float32), LOG["price"].to_numpy()

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def from_table(model, frame, task=None):
    roles = ColumnRoles("price", own_outputs=False, own_model=True, task="regression")
    return extract_split(load_model(model, ModelOptions(task=task)), read_data(frame, roles), None, None)


def encoded(last):
    return make_pipeline(make_column_transformer((OneHotEncoder(), ["zone"]), remainder=StandardScaler()), last)


def network(outputs=1):
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, outputs)).eval()


@pytest.mark.parametrize(
    ("model", "layers"),
    [
        (encoded(TweedieRegressor(power=1.5)), ["input"]),
        (encoded(HistGradientBoostingRegressor(loss="poisson", max_iter=3)), ["input"]),
        (encoded(XGBRegressor(n_estimators=3)), ["input"]),
        (make_pipeline(encoded(Ridge())[0], LGBMRegressor(n_estimators=3, verbose=-1)), ["input"]),
        (GridSearchCV(encoded(Ridge()), {"ridge__alpha": [1]}, scoring="neg_mean_absolute_error"), ["input"]),
        (
            TransformedTargetRegressor(
                encoded(MLPRegressor(hidden_layer_sizes=(5, 4), max_iter=5)), func=np.log, inverse_func=np.exp
            ),
            ["input", "hidden1", "hidden2"],
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_an_estimator_is_recognised_as_an_object_and_in_a_skops_file(tmp_path, model, layers):
    model.fit(LOG[INPUTS], Y)
    skops.io.dump(model, tmp_path / "model.skops")
    for split in (extract(model, LOG[INPUTS], Y), from_table(tmp_path / "model.skops", LOG[LOG.columns[::-1]])):
        np.testing.assert_allclose(split.predicted_values, model.predict(LOG[INPUTS]))
        np.testing.assert_array_equal(split.true_values, Y)
        assert (list(split.layers), split.layers["input"].shape[1]) == (layers, 6)


def test_a_function_needs_its_task_and_is_told_from_another():
    def scaled(factor):
        return lambda rows: factor * rows["size"]

    with pytest.raises(InputError, match="--task regression"):
        extract(scaled(2), LOG[INPUTS], Y)
    for split in (extract(scaled(2), LOG[INPUTS], Y, task="regression"), from_table(scaled(2), LOG, "regression")):
        np.testing.assert_array_equal(split.predicted_values, 2 * LOG["size"])
        np.testing.assert_array_equal(split.layers["input"][:, :3], LOG[INPUTS[:3]])
    digests = [load_model(scaled(factor), ModelOptions(task="regression")).digest() for factor in (2, 2, 3)]
    assert digests[0] == digests[1] != digests[2]


def test_a_network_with_one_output_is_asked_about_only_beside_many_numbers():
    model = network()
    for labels in (Y, np.arange(200) % 5):
        with pytest.raises(InputError, match=r"one output.*--task regression"):
            extract(model, X, labels)
    assert extract(model, X, (Y > 200) * 1).classes == ("0", "1")
    assert extract(model, X, np.arange(200) % 5, task="classification").classes == ("0", "1")


@pytest.mark.parametrize("form", ["plain", "sigmoid", "exported"])
def test_a_networks_output_is_taken_as_it_stands_and_a_loaders_index_is_no_label(form):
    model = nn.Sequential(network(), nn.Sigmoid()).eval() if form == "sigmoid" else network()
    given = torch.export.export(model, (torch.tensor(X[:8]),)) if form == "exported" else model
    loader = DataLoader(TensorDataset(torch.tensor(X), torch.arange(200), torch.tensor(Y)[:, None]), 64)
    split = extract(given, loader, task="regression")
    np.testing.assert_allclose(split.predicted_values, model(torch.tensor(X)).detach().ravel(), atol=1e-6)
    np.testing.assert_array_equal(split.true_values, Y)


@pytest.mark.parametrize(
    "model", [Ridge(), RandomForestRegressor(3), MLPRegressor(hidden_layer_sizes=(4,), max_iter=5)], ids=repr
)
def test_a_regressor_that_was_converted_to_onnx_is_recognised(tmp_path, model):
    from skl2onnx import to_onnx

    (tmp_path / "model.onnx").write_bytes(to_onnx(model.fit(X, Y), X[:1]).SerializeToString())
    split = from_table(tmp_path / "model.onnx", LOG[[*INPUTS[:3], "price"]])
    np.testing.assert_allclose(split.predicted_values, model.predict(X), atol=1e-3)
    assert split.layers


def test_a_hugging_face_regressor_is_recognised(tmp_path):
    classifier, tokenizer = text_model(tmp_path / "model")
    classifier.config.num_labels, classifier.config.problem_type = 1, "regression"
    model = type(classifier)(classifier.config).eval()
    model.save_pretrained(tmp_path / "model")
    frame = reviews(20, 0)[["text"]].assign(price=Y[:20])
    tokens = [tokenizer(text, truncation=True, max_length=16, return_tensors="pt") for text in frame["text"]]
    expected = [model(**one).logits.item() for one in tokens]
    np.testing.assert_allclose(from_table(f"hf:{tmp_path / 'model'}", frame).predicted_values, expected, atol=1e-4)


def test_a_timm_checkpoint_with_one_output(tmp_path):
    import timm

    torch.save(timm.create_model("test_resnet", num_classes=1).state_dict(), tmp_path / "weights.pt")
    model = load_model("timm:test_resnet", ModelOptions(tmp_path / "weights.pt", 32, task="regression"))
    rows = Dataset("images", np.arange(6), Y[:6], images=array_images(pictures(6, 0)[0]))
    split = extract_split(model, rows, None, None)
    assert (split.true_values.tolist(), len(set(split.predicted_values))) == (Y[:6].tolist(), 6)


@pytest.mark.parametrize("kind", REGRESSION_FITS)
def test_a_model_that_is_trained_here_learns_alike_in_any_unit_and_reaches_a_worker(kind, monkeypatch):
    if kind == "cnn":
        monkeypatch.setattr("alice_viz.models.small_cnn.IMAGES_SEEN", 3000)
        images, codes = pictures(200, 0, side=8)
        rows, labels = Dataset("images", np.arange(200), images=array_images(images)), 200 + 50 * codes + Y / 100
    else:
        rows, labels = read_data(LOG[[*INPUTS, "price"]], ColumnRoles("price", task="regression")), Y
    plain, large = (train_regressor(kind, rows, labels * factor, 0) for factor in (1, 1000))
    said = plain.run(rows, None).values.ravel()
    assert np.abs(said - labels).mean() < 0.5 * np.abs(labels - labels.mean()).mean()
    np.testing.assert_allclose(PortableModel.of(large).loaded().run(rows, None).values.ravel(), 1000 * said, rtol=1e-12)


def test_several_labels_from_a_loader_are_refused_by_name():
    for labels, cause in ((np.c_[Y, Y], "several outputs"), (np.c_[Y > 0, Y > 200], "Multi-label")):
        with pytest.raises(InputError, match=cause):
            extract(network(2), TensorDataset(torch.tensor(X), torch.tensor(labels)))


class Detector(nn.Module):
    def forward(self, inputs):
        return [{"boxes": torch.zeros(2, 4), "scores": torch.ones(2)} for _ in inputs]


@pytest.mark.parametrize(
    ("model", "task", "cause"),
    [
        (Ridge().fit(X, np.c_[Y, Y]), None, "several outputs"),
        (MultiOutputRegressor(Ridge()).fit(X, np.c_[Y, Y]), None, "several outputs"),
        (KNeighborsRegressor().fit(X, np.c_[Y, Y]), None, "several outputs"),
        (network(3), "regression", "several outputs"),
        (Detector(), None, "Detection"),
        ("torchvision:fasterrcnn_resnet50_fpn", None, "Detection"),
        (Ridge(), None, "not fitted"),
        (Ridge().fit(X, Y), "classification", "is a regressor, and the task is classification"),
        (LogisticRegression().fit(X, Y > 200), "regression", "is a classifier, and the task is regression"),
    ],
)
def test_a_model_of_another_task_is_refused_by_name(model, task, cause):
    with pytest.raises(InputError, match=cause):
        extract(model, X, pd.Series(Y), task=task)
