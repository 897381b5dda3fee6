"""What every model adapter in the registry must do. A new one needs a sample here."""

import sys

import numpy as np
import pytest
import skops.io
import torch
import torchvision
from sklearn.linear_model import LogisticRegression

from alice_viz import InputError
from alice_viz.io.reading import read_data
from alice_viz.io.roles import ColumnRoles
from alice_viz.models.adapters import ADAPTERS, load_model
from alice_viz.models.base import ModelOptions
from tests.examples import NUMBERS, animals, pictures, reviews
from tests.models.test_hub import text_model
from tests.models.test_networks import NETWORKS


def table(frame):
    return read_data(frame, ColumnRoles())


def images():
    return read_data(pictures(9, 0)[0], ColumnRoles())


def estimator(folder, seed):
    frame = animals(60, seed)
    return LogisticRegression().fit(frame[NUMBERS], frame["kind"]), ModelOptions(), table(animals(9, 5))


def estimator_file(folder, seed):
    model, options, rows = estimator(folder, seed)
    skops.io.dump(model, folder / "model.skops")
    return str(folder / "model.skops"), options, rows


def network(folder, seed):
    torch.manual_seed(seed)
    model = torch.nn.Sequential(
        torch.nn.Linear(3, 5), torch.nn.BatchNorm1d(5), torch.nn.Dropout(), torch.nn.Linear(5, 3)
    )
    return model, ModelOptions(), table(animals(9, 5)[NUMBERS])


def function(folder, seed):
    (folder / "mine.py").write_text(NETWORKS)
    return f"{folder}/mine.py:{'other' if seed else 'images'}", ModelOptions(), images()


def hub(folder, seed):
    text_model(folder / "model", seed)
    return f"hf:{folder / 'model'}", ModelOptions(), table(reviews(9, 0))


def vision(folder, seed):
    torch.manual_seed(seed)
    torch.save(torchvision.models.squeezenet1_1(num_classes=3).state_dict(), folder / "weights.pt")
    return "torchvision:squeezenet1_1", ModelOptions(folder / "weights.pt", image_size=32), images()


# Each gives a model as a user would name it, its options, and nine rows to read. The seed decides what it has learnt.
SAMPLES = {
    "estimator": estimator,
    "estimator file": estimator_file,
    "network": network,
    "function": function,
    "hub": hub,
    "torchvision": vision,
}


@pytest.fixture(scope="module", params=ADAPTERS)
def adapter(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", list(sys.path))  # FILE.py:FUNCTION adds its folder
        yield ADAPTERS[request.param]


@pytest.fixture(scope="module")
def sample(adapter, tmp_path_factory):
    return SAMPLES[adapter.name](tmp_path_factory.mktemp("model"), 0)


@pytest.fixture(scope="module")
def model(sample):
    return load_model(*sample[:2])


def test_an_adapter_gets_its_own_models(adapter, sample):
    assert [other for other in ADAPTERS.values() if other.accepts(sample[0])][-1] is adapter
    assert (adapter.form is not None) == isinstance(sample[0], str)


def test_a_model_gives_finite_outputs_and_the_layers_that_it_lists(model, sample):
    outputs = model.run(sample[2], None)
    assert outputs.scores.shape == (9, outputs.n_classes)
    assert model.classes is None or len(model.classes) == outputs.n_classes
    assert list(outputs.layers) == [layer.name for layer in model.layers() if layer.default]
    assert all(
        values.ndim == 2 and len(values) == 9 and np.isfinite(values).all()
        for values in (outputs.scores, *outputs.layers.values())
    )


def test_a_model_gives_a_row_the_same_in_any_batch(model, sample):
    whole, alone = model.run(sample[2], None), model.run(sample[2].take(np.array([4])), None)
    np.testing.assert_allclose(alone.scores[0], whole.scores[4], atol=1e-5)
    for name, values in alone.layers.items():
        np.testing.assert_allclose(values[0], whole.layers[name][4], atol=1e-5)


def test_a_model_gives_a_chosen_layer_and_refuses_an_unknown_one(model, sample):
    last = list(model.run(sample[2], None).layers)[-1]
    assert list(model.run(sample[2], [last]).layers) == [last]
    with pytest.raises(InputError, match="nowhere"):
        model.run(sample[2], ["nowhere"])


def test_a_models_digest_follows_what_it_has_learnt_and_not_its_use(adapter, model, sample, tmp_path):
    model.run(sample[2], None)
    assert load_model(*sample[:2]).digest() == model.digest()
    assert load_model(*SAMPLES[adapter.name](tmp_path, 1)[:2]).digest() != model.digest()
