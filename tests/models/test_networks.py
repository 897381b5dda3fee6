"""Networks, from `analyze` to `score` on the raw input."""

import argparse
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
import torchvision
from PIL import Image
from safetensors.torch import save_file

import alice_viz
from alice_viz.models.adapters import load_model
from alice_viz.models.base import ModelOptions
from tests.examples import CLASSES, NUMBERS, accuracy, animals, image_folder, pictures

DIFFERENT = "is not the model that the run was made with"
NETWORKS = """
import numpy as np
import torch
from torch import nn

def images(seed=0):
    # Each output follows one colour, with a little noise in every weight.
    torch.manual_seed(seed)
    model = nn.Sequential(
        nn.Conv2d(3, 6, 1), nn.ReLU(inplace=True), nn.Conv2d(6, 5, 1), nn.ReLU(inplace=True),
        nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(5, 3),
    )
    for layer in (model[0], model[2], model[6]):
        layer.bias.data *= 0.1
        layer.weight.data *= 0.2
        layer.weight.data[range(3), range(3)] += 2
    return model

def other():
    return images(1)

def halved():
    return images(), lambda image: torch.tensor(np.array(image)).permute(2, 0, 1) / 510

def no_tensor():
    return images(), lambda image: image.resize((8, 8))

def binary():
    model = nn.Sequential(nn.Linear(3, 1))
    model[0].weight.data, model[0].bias.data = torch.tensor([[1.0, -1, -1]]), torch.zeros(1)
    return model
"""


@pytest.fixture
def mine(user):
    (user.folder / "mine.py").write_text(NETWORKS)
    return user.folder / "mine.py"


@pytest.fixture
def folders(user):
    return "--train", image_folder(user.folder / "a", 45, 1), "--test", image_folder(user.folder / "b", 45, 2)


def image_network():
    names = {}
    exec(NETWORKS, names)
    return names["images"]()


def as_input(images):
    return torch.from_numpy(images).permute(0, 3, 1, 2) / 255


def assert_outputs(record, model, inputs):
    """The ids of `image_folder` hold each image's row."""
    rows = [int(name[-7:-4]) for name in record.test.ids]
    np.testing.assert_allclose(record.test.logits, model.eval()(inputs[rows]).detach(), atol=1e-4)


def resnet(n_classes=3):
    torch.manual_seed(0)
    return torchvision.models.resnet18(num_classes=n_classes)


def test_torchvision_on_zips(user, folders):
    model, weights = resnet(), user.folder / "weights.pt"
    torch.save({"state_dict": model.state_dict(), "classes": list(CLASSES)}, weights)
    test = shutil.make_archive(user.folder / "test", "zip", user.folder, "b")
    named = "--model", "torchvision:resnet18", "--weights", weights
    record = user.analyze(*folders[:3], test, *named, "--image-size", 16, "--layers", "layer1", "layer2")
    assert "resize to 16 × 16; scale to 0-1, less mean 0.485 0.456 0.406" in user.said
    assert (record.classes, record.layers) == (CLASSES, ["layer1", "layer2"])
    normalise = torchvision.transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    assert_outputs(record, model, normalise(as_input(pictures(45, 2)[0])))
    user.assert_scores_again(test, *named)
    model.fc.bias.data[0] += 1e-3
    torch.save(model.state_dict(), weights)
    assert DIFFERENT in user.refusal("score", test, *named)


def prefixed(prefix, state):
    return {prefix + key: value for key, value in state.items()}


CHECKPOINTS = {
    "plain": lambda state, path: torch.save(state, path),
    "module": lambda state, path: torch.save({"epoch": 3, "state_dict": prefixed("module.", state)}, path),
    "arguments": lambda state, path: torch.save({"model": state, "args": argparse.Namespace(lr=0.1)}, path),
    "compiled": lambda state, path: torch.save({"model_state_dict": prefixed("model._orig_mod.", state)}, path),
    "safetensors": save_file,
}


@pytest.mark.parametrize("form", CHECKPOINTS)
def test_checkpoints_load_with_their_own_head(tmp_path, form):
    state, path = torchvision.models.shufflenet_v2_x0_5(num_classes=7).state_dict(), tmp_path / "weights.bin"
    CHECKPOINTS[form](state, path)
    model = load_model("torchvision:shufflenet_v2_x0_5", ModelOptions(path))
    torch.testing.assert_close(model.module.state_dict(), state)
    assert model.classes is None
    assert model.preprocessing.startswith("resize to 256, crop the centre 224")
    assert model.prepare(Image.new("RGB", (30, 20))).shape == (3, 224, 224)


def test_checkpoints_that_are_refused(user, folders):
    path, model = user.folder / "weights.pt", torchvision.models.squeezenet1_1(num_classes=3)
    words = "analyze", *folders, "--model", "torchvision:squeezenet1_0", "--weights", path
    assert "no checkpoint at" in user.refusal(*words)
    torch.save(model, path)
    assert "a whole pickled model, which is never loaded" in user.refusal(*words)
    torch.save(model.state_dict(), path)
    assert f"{path} does not fit" in user.refusal(*words)


def test_a_function_that_returns_a_network_and_its_preprocessing(user, folders, mine):
    record = user.analyze(*folders, "--model", f"{mine}:halved")
    assert record.classes == CLASSES  # which is not the order of the sorted folders
    assert accuracy(record) == 1
    assert_outputs(record, image_network(), as_input(pictures(45, 2)[0]) / 2)
    user.assert_scores_again(folders[3], "--model", f"{mine}:halved")
    assert DIFFERENT in user.refusal("score", folders[3], "--model", f"{mine}:other")
    assert "preprocessing returned" in user.refusal("analyze", *folders, "--model", f"{mine}:no_tensor")


def test_mixed_sizes_need_a_size(user, folders, mine):
    Image.new("L", (9, 30)).save(folders[1] / "ant" / "odd.png")
    assert "Give --image-size" in user.refusal("analyze", *folders, "--model", f"{mine}:images")
    record = user.analyze(*folders, "--model", f"{mine}:images", "--image-size", 16, "--mean", 0.1, "--std", 0.5)
    assert_outputs(record, image_network(), (as_input(pictures(45, 2)[0]) - 0.1) / 0.5)
    user.assert_scores_again(folders[3], "--model", f"{mine}:images")


def test_one_logit_is_a_logit_even_where_it_looks_like_a_probability(user, mine):
    frame = animals(200, 1).assign(kind=lambda frame: frame["kind"] == "wren").drop(columns="town")
    frame.loc[0, NUMBERS] = 0.3, 0, 0
    path, model = user.table(frame, "all.csv"), ("--model", f"{mine}:binary")
    assert accuracy(user.analyze("--train", path, "--target", "kind", *model, "--unseen")) > 0.85
    user.assert_scores_again(path, *model)
    alone, together = user.score(user.table(frame[:1], "one.csv"), *model), user.score(path, *model)[:1]
    pd.testing.assert_frame_equal(alone, together, atol=1e-4, check_dtype=False)


def test_a_module_its_arrays_and_its_file_get_the_same_scores(user, mine):
    model, data = image_network(), {"train": pictures(90, 1), "validation": pictures(90, 2), "test": pictures(60, 3)}
    for _, codes in data.values():
        codes[::7] = 0  # so that the model is sometimes wrong
    pairs = [(as_input(images), codes) for images, codes in data.values()]
    expected = alice_viz.analyze(*pairs, model=model, classes=CLASSES, progress=False).score()
    assert expected["competence"].std() > 0.01

    outputs, inputs = [], []
    for role, (images, codes) in data.items():
        with torch.no_grad():
            first, last = (model[:stop](as_input(images)).mean(dim=(2, 3)) for stop in (2, 4))
            arrays = {"logits": model[6](last), "layer_1": first, "layer_penultimate": last}
        np.savez(user.folder / f"{role}.npz", **arrays, labels=codes, classes=CLASSES)
        np.savez(user.folder / f"raw-{role}.npz", images=images, labels=codes, classes=CLASSES)
        outputs += [f"--{role}", user.folder / f"{role}.npz"]
        inputs += [f"--{role}", user.folder / f"raw-{role}.npz"]
    for words in (outputs, [*inputs, "--model", f"{mine}:images"]):
        user.analyze(*words)
        assert user.score()["prediction"].tolist() == expected["prediction"].tolist()
        np.testing.assert_allclose(user.score()["competence"], expected["competence"], atol=1e-4)


@pytest.mark.parametrize("kind", ["cnn", "logistic"])
def test_a_model_is_trained_on_a_folder_of_splits(user, kind):
    for seed, part in enumerate(("train", "val", "test")):
        image_folder(user.folder / "all" / part, 30 + 3 * seed, seed)
    record = user.analyze("--train", user.folder / "all", "--model", f"fit:{kind}")
    assert record.provenance.rows == {"train": 30, "validation": 33, "test": 36}
    assert accuracy(record) > 0.9
    stored, again = user.score(), user.score(user.folder / "all" / "test")
    assert ("test/" + again["id"]).tolist() == stored["id"].tolist()
    np.testing.assert_allclose(again["competence"], stored["competence"], atol=1e-4)


def test_a_table_of_paths_is_scored_by_the_chosen_column(user, folders, mine):
    names = sorted(file.relative_to(user.folder).as_posix() for file in folders[3].rglob("*.png"))
    frame = pd.DataFrame({"mask": names[::-1], "photo": names, "label": [name.split("/")[1] for name in names]})
    path, model = user.table(frame, "all.csv"), ("--model", f"{mine}:images")
    assert accuracy(user.analyze("--train", path, "--input", "photo", *model, "--unseen")) == 1
    user.assert_scores_again(path, *model)


def test_layers_lists_what_can_be_chosen(user, cli, folders, mine):
    def listing(*words):
        code, out, _ = cli("layers", "--model", *words)
        assert code == 0
        return {words[0]: int(words[-2]) for line in out.splitlines() if (words := line.split())[-1] == "default"}

    assert listing(f"{mine}:images") == {"1": 6, "penultimate": 5}
    assert listing("fit:cnn") == {"block1": 16, "block2": 32, "block3": 64, "penultimate": 64}
    torch.save(resnet().state_dict(), user.folder / "weights.pt")
    defaults = listing("torchvision:resnet18", "--weights", user.folder / "weights.pt", "--image-size", 64)
    assert len(defaults) == 5 and list(defaults.values()) == sorted(defaults.values())
    assert "no layer called 'fc'" in user.refusal("analyze", *folders, "--model", f"{mine}:images", "--layers", "fc")
