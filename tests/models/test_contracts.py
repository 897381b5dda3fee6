"""What every model adapter in the registry must do. A new one needs a sample here."""

import runpy
import sys
import warnings
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np
import pytest
import skops.io
import timm
import torch
import torchvision
import transformers
from PIL import Image
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from torch import nn
from torchvision.transforms.functional import to_tensor

from alice_viz import InputError, extract
from alice_viz.data.checking import softmax_of
from alice_viz.io.reading import read_data
from alice_viz.io.roles import ColumnRoles
from alice_viz.models.adapters import ADAPTERS, load_model
from alice_viz.models.base import ModelOptions
from alice_viz.pipeline.extraction import extract_split
from tests.examples import NUMBERS, animals, pictures, reviews
from tests.models.test_hub import text_model
from tests.models.test_torch_pass import convolutional

FRAME, TEXTS, PICTURES = animals(9, 5), reviews(9, 0), pictures(9, 0)[0]
IMAGES = [Image.fromarray(image) for image in PICTURES]


@dataclass
class Sample:
    """A model as a user would name it, nine rows to read, and the probabilities that its own library gives for them."""

    given: Any
    data: Any
    expected: Any
    options: ModelOptions = field(default_factory=ModelOptions)

    @property
    def rows(self):
        return read_data(self.data, ColumnRoles(own_model=True))


def one_by_one(module, inputs):
    with torch.no_grad():
        return torch.cat([module.eval()(one[None]) for one in inputs]).softmax(dim=1).numpy()


def estimator(folder, seed):
    frame = animals(60, seed)
    model = LogisticRegression().fit(frame[NUMBERS], frame["kind"])
    return Sample(model, FRAME, model.predict_proba(FRAME[NUMBERS]))


def estimator_file(folder, seed):
    sample = estimator(folder, seed)
    skops.io.dump(sample.given, folder / "model.skops")
    return replace(sample, given=str(folder / "model.skops"))


def network(folder, seed):
    torch.manual_seed(seed)
    model = nn.Sequential(nn.Linear(3, 5), nn.BatchNorm1d(5), nn.Dropout(), nn.Linear(5, 3))
    return Sample(model, FRAME[NUMBERS], one_by_one(model, torch.tensor(FRAME[NUMBERS].to_numpy()).float()))


def function(folder, seed):
    source = f"from torch import manual_seed, nn\ndef load():\n    manual_seed({seed})\n"
    source += "    return nn.Sequential(nn.Flatten(), nn.Linear(768, 3))"
    (folder / "mine.py").write_text(source)
    return Sample(
        f"{folder}/mine.py:load",
        PICTURES,
        one_by_one(runpy.run_path(folder / "mine.py")["load"](), map(to_tensor, IMAGES)),
    )


def by_pipeline(folder, texts):
    classify = transformers.pipeline("text-classification", str(folder), top_k=None, device="cpu")
    found = [{score["label"]: score["score"] for score in classify([text], truncation=True)[0]} for text in texts]
    return np.array([[scores[name] for name in classify.model.config.id2label.values()] for scores in found])


def hub(folder, seed):
    text_model(folder / "model", seed)
    return Sample(f"hf:{folder / 'model'}", TEXTS, by_pipeline(folder / "model", TEXTS["text"]))


def vision(folder, seed):
    torch.manual_seed(seed)
    model, steps = (
        torchvision.models.squeezenet1_1(num_classes=3),
        torchvision.models.SqueezeNet1_1_Weights.DEFAULT.transforms(),
    )
    torch.save(model.state_dict(), folder / "weights.pt")
    return Sample(
        "torchvision:squeezenet1_1",
        PICTURES,
        one_by_one(model, map(steps, IMAGES)),
        ModelOptions(folder / "weights.pt"),
    )


def by_timm(model):
    return one_by_one(model, map(timm.data.create_transform(**timm.data.resolve_model_data_config(model)), IMAGES))


def timm_checkpoint(folder, seed):
    torch.manual_seed(seed)
    model = timm.create_model("test_convnext", num_classes=3)
    torch.save(model.state_dict(), folder / "weights.pt")
    return Sample("timm:test_convnext", PICTURES, by_timm(model), ModelOptions(folder / "weights.pt"))


def onnx_export(folder, seed, *, fixed=False):
    torch.manual_seed(seed)
    model, shapes = convolutional().eval(), None if fixed else ({0: "rows"},)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model,
            (torch.zeros(2, 3, 16, 16),),
            folder / "model.onnx",
            dynamic_shapes=shapes,
            dynamo=True,
            verbose=False,
        )
    return Sample(str(folder / "model.onnx"), PICTURES, one_by_one(model, map(to_tensor, IMAGES)))


# The seed decides what the model has learnt.
SAMPLES = {
    "estimator": estimator,
    "estimator file": estimator_file,
    "network": network,
    "onnx": onnx_export,
    "function": function,
    "hub": hub,
    "torchvision": vision,
    "timm": timm_checkpoint,
}


def assert_gives_its_librarys_answers(sample):
    """In two batch sizes and two orders, with the same layers each time. Returns the last model and its rows."""
    layers = None
    for size, order in product((2, 128), (np.arange(9), np.random.default_rng(0).permutation(9))):
        model = load_model(sample.given, replace(sample.options, batch_size=size))
        split = extract_split(model, sample.rows.take(order), None, None)
        np.testing.assert_allclose(split.probabilities, sample.expected[order], atol=1e-5)
        assert split.predictions.tolist() == sample.expected[order].argmax(axis=1).tolist()
        layers = layers or split.layers
        assert list(split.layers) == list(layers) != []
        for name, values in split.layers.items():
            np.testing.assert_allclose(values, layers[name][order], atol=1e-4, rtol=1e-3)
    return model, layers


@pytest.fixture(
    scope="module", params=[pytest.param(name, marks=[pytest.mark.slow] * (name == "onnx")) for name in ADAPTERS]
)
def adapter(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", list(sys.path))  # FILE.py:FUNCTION adds its folder
        yield ADAPTERS[request.param]


@pytest.fixture(scope="module")
def sample(adapter, tmp_path_factory):
    return SAMPLES[adapter.name](tmp_path_factory.mktemp("model"), 0)


@pytest.fixture(scope="module")
def model(sample):
    return load_model(sample.given, sample.options)


def test_an_adapter_gets_its_own_models(adapter, sample):
    assert [other for other in ADAPTERS.values() if other.accepts(sample.given)][-1] is adapter
    assert (adapter.form is not None) == isinstance(sample.given, str)


def test_a_model_gives_finite_outputs_and_the_layers_that_it_lists(model, sample):
    outputs = model.run(sample.rows, None)
    assert outputs.scores.shape == (9, outputs.n_classes)
    assert model.classes is None or len(model.classes) == outputs.n_classes
    assert list(outputs.layers) == [layer.name for layer in model.layers() if layer.default]
    assert all(
        values.ndim == 2 and len(values) == 9 and np.isfinite(values).all()
        for values in (outputs.scores, *outputs.layers.values())
    )


def test_a_model_gives_a_row_the_same_in_any_batch(model, sample):
    whole, alone = model.run(sample.rows, None), model.run(sample.rows.take(np.array([4])), None)
    np.testing.assert_allclose(alone.scores[0], whole.scores[4], atol=1e-5)
    for name, values in alone.layers.items():
        np.testing.assert_allclose(values[0], whole.layers[name][4], atol=1e-5)


def test_a_model_gives_a_chosen_layer_and_refuses_an_unknown_one(model, sample):
    last = list(model.run(sample.rows, None).layers)[-1]
    assert list(model.run(sample.rows, [last]).layers) == [last]
    with pytest.raises(InputError, match="nowhere"):
        model.run(sample.rows, ["nowhere"])


def test_a_models_digest_follows_what_it_has_learnt_and_not_its_use(adapter, model, sample, tmp_path):
    model.run(sample.rows, None)
    assert load_model(sample.given, sample.options).digest() == model.digest()
    other = SAMPLES[adapter.name](tmp_path, 1)
    assert load_model(other.given, other.options).digest() != model.digest()


def test_a_model_gives_its_librarys_answers(sample):
    assert_gives_its_librarys_answers(sample)


@pytest.mark.slow
def test_an_onnx_export_for_a_fixed_number_of_rows_has_the_networks_layers(tmp_path):
    layers = assert_gives_its_librarys_answers(onnx_export(tmp_path, 0, fixed=True))[1]
    torch.manual_seed(0)
    expected = extract(convolutional(), torch.stack(list(map(to_tensor, IMAGES)))).layers
    for found, own in zip(layers.values(), expected.values(), strict=True):
        np.testing.assert_allclose(found, own, atol=1e-5)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("zipmap", [True, False])
def test_a_pipeline_that_was_converted_to_onnx(tmp_path, zipmap):
    from skl2onnx import to_onnx

    frame = (
        animals(60, 0).rename(columns={"body mass": "mass"}).astype(dict.fromkeys(["mass", "length", "age"], "float32"))
    )
    labels, encoder = frame.pop("kind"), make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    pipeline = make_pipeline(encoder, LogisticRegression()).fit(frame, labels)
    (tmp_path / "model.onnx").write_bytes(to_onnx(pipeline, frame[:1], options={"zipmap": zipmap}).SerializeToString())
    sample = Sample(str(tmp_path / "model.onnx"), frame[frame.columns[::-1]][:9], pipeline.predict_proba(frame[:9]))
    assert assert_gives_its_librarys_answers(sample)[0].classes == tuple(pipeline.classes_)


@pytest.mark.slow
def test_googlenet_transforms_its_input_as_the_published_one_does(tmp_path):
    torch.manual_seed(0)
    model = torchvision.models.googlenet(num_classes=3, aux_logits=False, transform_input=True, init_weights=False)
    inputs = torch.stack(list(map(torchvision.models.GoogLeNet_Weights.DEFAULT.transforms(), IMAGES)))
    torch.optim.swa_utils.update_bn([inputs], model)
    torch.save(model.state_dict(), tmp_path / "weights.pt")
    found = load_model("torchvision:googlenet", ModelOptions(tmp_path / "weights.pt")).run(
        read_data(PICTURES, ColumnRoles()), []
    )
    np.testing.assert_allclose(softmax_of(found.logits), one_by_one(model, inputs), atol=1e-4)


@pytest.mark.hub
def test_timms_resnet():
    expected = by_timm(timm.create_model("resnet18.a1_in1k", pretrained=True))
    model, layers = assert_gives_its_librarys_answers(Sample("timm:timm/resnet18.a1_in1k", PICTURES, expected))
    assert (model.classes[0], layers["penultimate"].shape) == ("tench, Tinca tinca", (9, 512))
    assert load_model("timm:resnet18.a1_in1k", ModelOptions()).digest() == model.digest()


@pytest.mark.hub
def test_distilgpt2_with_a_classification_head(tmp_path):
    torch.manual_seed(0)
    module = transformers.AutoModelForSequenceClassification.from_pretrained(
        "distilbert/distilgpt2", num_labels=3
    ).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained("distilbert/distilgpt2", padding_side="left")
    module.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    texts = TEXTS.assign(text=[*TEXTS["text"][:7], " A leading space", "The end<|endoftext|>"])
    layers = assert_gives_its_librarys_answers(Sample(f"hf:{tmp_path}", texts, by_pipeline(tmp_path, texts["text"])))[1]
    with torch.no_grad():
        states = module(**tokenizer(texts["text"][0], return_tensors="pt"), output_hidden_states=True).hidden_states
    np.testing.assert_allclose(layers.pop("penultimate")[0], states[-1][0, -1], atol=1e-3)
    assert len(layers) >= 3
    for name, values in list(layers.items())[:-1]:
        np.testing.assert_allclose(values[0], states[int(name.split(".")[2]) + 1][0, -1], atol=1e-3)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_a_converted_svc_has_its_own_margins(tmp_path):
    from skl2onnx import to_onnx

    frame = animals(60, 0)
    numbers = frame[NUMBERS].to_numpy(np.float32)
    svc = SVC().fit(numbers, frame["kind"] == "ant")
    (tmp_path / "model.onnx").write_bytes(to_onnx(svc, numbers[:1]).SerializeToString())
    np.testing.assert_allclose(
        extract(tmp_path / "model.onnx", numbers).logits, extract(svc, numbers).logits, atol=1e-4
    )
