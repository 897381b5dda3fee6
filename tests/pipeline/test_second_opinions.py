"""Second opinions from end to end: what they add, and that new rows and stored runs get them again."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from sklearn.datasets import load_digits

from alice_viz import ALICE, InputError, analyze, load_run
from alice_viz.api.run import run_record
from alice_viz.tables.second_opinion import what_it_adds, what_it_says
from tests.examples import animals, image_folder, pictures, reviews
from tests.models.test_hub import text_model
from tests.synthetic import as_split


def witnessed(world, n_rows, seed, strength=3.0):
    """With features of the user's own, which see the class through noise of their own."""
    arrays = world.arrays(n_rows, seed)
    seen = strength * (arrays["labels"][:, None] == arrays["classes"])
    return arrays | {"opinion_witness": seen + np.random.default_rng(seed).normal(size=seen.shape)}


def files(world, folder, strength=3.0):
    for seed, name in enumerate(("train", "validation", "test")):
        np.savez(folder / f"{name}.npz", **witnessed(world, 1200, seed, strength))
    return [folder / f"{name}.npz" for name in ("train", "validation", "test")]


def aurocs(run):
    table = run.metrics()
    return table[table["metric"] == "auroc"].set_index("estimator")["value"]


def image_encoder(folder, seed=0):
    torch.manual_seed(seed)
    sizes = {"hidden_size": 8, "intermediate_size": 12, "num_hidden_layers": 1, "num_attention_heads": 2}
    transformers.ViTModel(transformers.ViTConfig(image_size=16, patch_size=8, **sizes)).save_pretrained(folder)
    transformers.ViTImageProcessor(size={"height": 16, "width": 16}).save_pretrained(folder)
    return f"hf:{folder}"


def network():
    torch.manual_seed(0)
    layers = [torch.nn.Conv2d(3, 4, 3), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(4 * 14 * 14, 3)]
    return torch.nn.Sequential(*layers).eval()


def test_own_features_find_errors_and_are_no_layer(world, tmp_path):
    given = files(world, tmp_path)
    analyze(*given, out=tmp_path / "run")
    run = load_run(tmp_path / "run")
    found = aurocs(run)
    assert found["alice-calibrated"] > found["no-second-opinion"] + 0.01
    assert run.layers == ("early", "late")
    plain = analyze(*(world.split(1200, seed) for seed in range(3)))
    assert aurocs(plain)["alice-calibrated"] == pytest.approx(found["no-second-opinion"])
    pd.testing.assert_frame_equal(run.score(layer="late"), plain.score(layer="late"), check_like=True)
    np.testing.assert_allclose(run.score(given[2])["competence"], run.score()["competence"], atol=1e-9)
    with pytest.raises(InputError, match="'witness' is missing"):
        run.score(world.split(5, seed=4))


def test_features_that_know_nothing_do_no_harm(world, tmp_path):
    run = analyze(*files(world, tmp_path, strength=0))
    found, record = aurocs(run), run_record(run)
    assert found["alice-calibrated"] > found["no-second-opinion"] - 0.01
    assert "makes no clear difference" in what_it_adds(record.on_test(record.settings()))


def test_one_input_says_where_the_two_disagree(world, tmp_path):
    record = run_record(analyze(*files(world, tmp_path, strength=8)))
    rows = record.on_test(record.settings())
    assert "raises the AUROC" in what_it_adds(rows)
    wrong, right = (rows.take(np.flatnonzero(chosen)[:1]) for chosen in (rows.failed, rows.competent))
    said, true = (record.classes[codes[0]] for codes in (wrong.split.predictions, wrong.split.labels))
    assert what_it_says(wrong)[0].startswith(f"The model says {said}; the second opinion says {true} (")
    assert what_it_says(right)[1] is False


def test_a_saved_batch_keeps_its_opinion(world, tmp_path):
    given = files(world, tmp_path)
    run = analyze(*given, out=tmp_path / "run")
    first = run.monitor(given[2], save="week 1")
    assert load_run(tmp_path / "run").monitor("week 1").estimated_competence == first.estimated_competence


def test_an_opinion_that_has_moved_alone_voids_the_certificate(world, tmp_path):
    run, arrays = analyze(*files(world, tmp_path)), witnessed(world, 600, 5)
    run.threshold(0.05, save=True)
    assert run.monitor(as_split(arrays)).status == "holds"
    found = run.monitor(as_split(arrays | {"opinion_witness": 0 * arrays["opinion_witness"] + 3, "labels": None}))
    assert found.status == "does not apply"
    assert "second opinion (witness) have moved" in found.warning


def test_a_log_of_texts_has_not_shifted_from_itself():
    frame = reviews(600, 0)
    frame["text"] += [f" {a} {b}" for a, b in np.random.default_rng(0).choice([f"w{n}" for n in range(400)], (600, 2))]
    frame = frame.assign(prediction=frame["label"].where(frame["text"].str.len() % 5 > 0, "good"), confidence=0.9)
    assert not analyze(validation=frame).monitor().shifted


def test_the_estimator_takes_opinions(world):
    train, validation, test = (as_split(witnessed(world, 800, seed)) for seed in range(3))
    scores = ALICE().fit(train, validation=validation).score_samples(test)
    assert scores[test.predictions != test.labels].mean() < 0.4


def test_trees_see_what_a_linear_model_cannot(user):
    values = np.random.default_rng(0).normal(size=(2500, 6)).round(3)
    frame = pd.DataFrame(values).add_prefix("x").assign(label=np.sin(3 * values[:, 0]) * values[:, 1] > 0)
    words = "--train", user.table(frame, "all.csv"), "--model", "fit:logistic"
    assert "--second-opinion" in user.cli("analyze", *words, "--out", user.folder / "plain")[1]
    user.analyze(*words, "--second-opinion", "auto")
    found = aurocs(load_run(user.folder / "run"))
    assert found["alice-calibrated"] > max(0.95, found["no-second-opinion"])
    user.assert_scores_again(words[1])


def test_trees_read_the_columns_of_a_log(user):
    frame = animals(900, 0).rename(columns={"kind": "label"})
    frame = frame.assign(prediction=frame["label"].where(np.arange(900) % 5 > 0, "ant"), confidence=0.8)
    frame.loc[::17, "age"] = np.nan
    user.analyze("--validation", user.table(frame, "log.csv"), "--second-opinion", "auto")
    assert aurocs(load_run(user.folder / "run"))["alice-calibrated"] > 0.95
    assert len(user.score(user.table(frame[:3], "new.csv"))) == 3
    assert "'length'" in user.refusal("score", user.table(frame.drop(columns="length"), "new.csv"))


def test_an_encoder_of_texts_is_found_again_and_checked(user):
    text_model(user.folder / "encoder", kind=transformers.BertModel)
    path = user.table(reviews(300, 1), "all.csv")
    user.analyze("--train", path, "--model", "fit:logistic", "--second-opinion", f"hf:{user.folder / 'encoder'}")
    manifest = (user.folder / "run" / "manifest.json").read_text()
    assert json.loads(manifest)["second_opinions"][0]["encoder"] == "../encoder"
    assert str(user.folder) not in manifest
    user.assert_scores_again(path)
    assert user.cli("monitor", user.folder / "run", path)[0] == 0
    shutil.rmtree(user.folder / "encoder")
    assert len(user.score()) == 60
    assert "no such folder" in user.refusal("score", path)
    text_model(user.folder / "encoder", seed=1, kind=transformers.BertModel)
    assert "other weights" in user.refusal("score", path)


def test_an_encoder_and_the_mirror_read_a_folder_of_images(user):
    folder, encoder = image_folder(user.folder / "images", 150, 0), image_encoder(user.folder / "encoder")
    record = user.analyze("--train", folder, "--model", "fit:logistic", "--second-opinion", encoder, "mirror")
    assert list(record.test.opinions) == ["encoder", "the mirrored image"]
    user.assert_scores_again(folder)


@pytest.mark.parametrize("form", ["pair", "loader"])
def test_a_callers_tensors_are_mirrored_and_encoded(tmp_path, form):
    def rows(seed, mirrored=False):
        images, labels = pictures(120, seed)
        tensors = torch.from_numpy(images).permute(0, 3, 1, 2) / 128 - 1
        pair = (tensors.flip(3) if mirrored else tensors, torch.from_numpy(labels))
        return pair if form == "pair" else torch.utils.data.DataLoader(torch.utils.data.TensorDataset(*pair), 50)

    model, encoder = network(), image_encoder(tmp_path / "encoder")
    run = analyze(rows(0), rows(1), rows(2), model=model, second_opinion=["mirror", encoder])
    other = run_record(analyze(rows(0), rows(1), rows(2, mirrored=True), model=model))
    seen = run_record(run).test.opinions["the mirrored image"]
    np.testing.assert_allclose(seen[:, :3], other.test.probabilities, atol=1e-5)
    np.testing.assert_allclose(run.score(rows(2))["competence"], run.score()["competence"], atol=1e-4)


def test_the_mirror_does_no_harm_on_digits(tmp_path):
    digits = load_digits()
    np.savez(tmp_path / "digits.npz", images=(15 * digits.images).astype(np.uint8), labels=digits.target)
    found = aurocs(analyze(tmp_path / "digits.npz", model="fit:logistic", second_opinion="mirror"))
    assert found["alice-calibrated"] > found["no-second-opinion"] - 0.01


def test_an_opinion_that_cannot_be_had_is_refused_with_its_cause(user, world):
    table = "--train", user.table(animals(90, 0), "all.csv"), "--target", "kind", "--model", "fit:logistic"
    texts = "--train", user.table(reviews(90, 0), "texts.csv"), "--model", "fit:logistic"
    arrays = "--validation", world.file(user.folder / "rows.npz", 200, 0)
    for data, word, cause in (
        (table, "mirror", "is for images"),
        (table, "hf:any/name", "no images or texts"),
        (texts, "hf:./nowhere", "no such folder"),
        (table, "dino", "Give auto, mirror, or hf:NAME"),
        (arrays, "auto", "opinion_<name>"),
        (texts, image_encoder(user.folder / "encoder"), "does not read texts"),
    ):
        assert cause in user.refusal("analyze", *data, "--second-opinion", word)


@pytest.mark.hub
@pytest.mark.parametrize(
    ("kind", "name"), [("texts", "sentence-transformers/all-MiniLM-L6-v2"), ("images", "facebook/dinov2-small")]
)
def test_auto_picks_an_encoder_and_records_its_revision(user, kind, name):
    path = user.table(reviews(150, 0), "all.csv") if kind == "texts" else image_folder(user.folder / "images", 90, 0)
    record = user.analyze("--train", path, "--model", "fit:logistic", "--second-opinion", "auto")
    [source] = record.provenance.second_opinions
    assert (source.name, len(source.revision)) == (name, 40)
    said = record.on_test(record.settings()).factors.opinion.argmax(axis=1)
    assert np.mean(said == record.test.labels) > 0.8
    user.assert_scores_again(path)
