"""Hugging Face classifiers: tiny ones built here, and with --hub two real ones."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from PIL import Image
from sklearn.datasets import load_sample_images

from alice_viz import InputError, extract
from tests.examples import CLASSES, FILLERS, WORDS, accuracy, image_folder, pictures, reviews


def text_model(folder, seed=0, kind=None):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *FILLERS, *WORDS["good"], *WORDS["bad"]]
    folder.mkdir()
    (folder / "vocab.txt").write_text("\n".join(words))
    tokenizer = transformers.BertTokenizer.from_pretrained(folder)
    sizes = {"hidden_size": 8, "intermediate_size": 12, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.BertConfig(
        vocab_size=len(words),
        max_position_embeddings=16,
        initializer_range=0.5,
        id2label={0: "GOOD", 1: "BAD"},
        **sizes,
    )
    torch.manual_seed(seed)
    model = (kind or transformers.BertForSequenceClassification)(config).eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model, tokenizer


def test_a_text_model_in_a_folder(user, cli):
    model, tokenizer = text_model(user.folder / "model")
    frame = reviews(150, 1).assign(source="web")
    frame.loc[3, "text"] = "very " * 100
    path, named = user.table(frame, "all.csv"), ("--model", f"hf:{user.folder / 'model'}")
    record = user.analyze("--train", path, *named, "--unseen")
    test = record.test
    assert record.classes == ("GOOD", "BAD")
    assert test.label_names.tolist() == frame["label"][test.source_rows].str.upper().tolist()
    with torch.no_grad():
        tokens = [tokenizer(text, truncation=True, max_length=16, return_tensors="pt") for text in test.meta["text"]]
        np.testing.assert_allclose(test.logits, torch.cat([model(**one).logits for one in tokens]), atol=1e-4)
    user.assert_scores_again(path, *named)
    alone = user.score(user.table(frame.loc[test.source_rows[:1]], "one.csv"), *named)
    assert alone["competence"][0] == pytest.approx(user.score()["competence"][0], abs=1e-4)
    listed = [line.split()[0] for line in cli("layers", *named)[1].splitlines() if line.endswith("default")]
    assert listed == record.layers
    text_model(user.folder / "other", seed=1)
    assert "is not the model" in user.refusal("score", path, "--model", f"hf:{user.folder / 'other'}")


def test_a_model_without_a_trained_head_is_refused(user):
    text_model(user.folder / "model", kind=transformers.BertModel)
    words = "--train", user.table(reviews(50, 1), "all.csv"), "--model", f"hf:{user.folder / 'model'}"
    assert "not a trained classifier" in user.refusal("analyze", *words)


def test_an_image_model_in_a_folder(user):
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 12, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.ViTConfig(
        image_size=16, patch_size=4, initializer_range=0.3, id2label=dict(enumerate(CLASSES)), **sizes
    )
    model = transformers.ViTForImageClassification(config).eval()
    model.save_pretrained(user.folder / "model")
    transformers.ViTImageProcessor(size={"height": 16, "width": 16}).save_pretrained(user.folder / "model")
    images, named = image_folder(user.folder / "images", 90, 1), ("--model", f"hf:{user.folder / 'model'}")
    test = user.analyze("--train", images, *named, "--unseen").test
    assert test.classes == CLASSES
    assert {layer.shape[1] for layer in test.layers.values()} == {8}
    pixels = torch.from_numpy(pictures(90, 1)[0][[int(name[-7:-4]) for name in test.ids]]).permute(0, 3, 1, 2)
    np.testing.assert_allclose(test.logits, model(pixels / 127.5 - 1).logits.detach(), atol=1e-4)
    user.assert_scores_again(images, *named)


@pytest.mark.hub
def test_distilbert(user):
    things = ("film", "soup", "hotel", "phone", "concert", "book", "service", "coffee", "journey", "garden")
    class_scores = {
        "I loved the {}.": 1,
        "What a wonderful {}!": 1,
        "The {} was terrible.": 0,
        "I hated this awful {}.": 0,
    }
    rows = [(text.format(thing), label) for text, label in class_scores.items() for thing in things]
    path = user.table(pd.DataFrame(rows, columns=["text", "label"]), "all.csv")
    named = "--model", "hf:distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    record = user.analyze("--train", path, *named, "--unseen")
    assert (record.classes, accuracy(record)) == (("NEGATIVE", "POSITIVE"), 1)
    user.assert_scores_again(path, *named)


@pytest.mark.hub
def test_resnet_50(user):
    for name, photo in zip(("palace", "daisy"), load_sample_images().images, strict=True):
        (user.folder / "images" / name).mkdir(parents=True)
        for shift in range(15):
            Image.fromarray(photo[2 * shift :, 5 * shift :]).save(user.folder / "images" / name / f"{shift}.jpg")
    named = "--model", "hf:microsoft/resnet-50"
    record = user.analyze("--train", user.folder / "images", *named, "--unseen")
    assert len(record.classes) == 1000
    assert set(record.test.label_names) == {"palace", "daisy"}
    daisies = record.test.label_names == "daisy"
    assert (record.test.probabilities[daisies, record.classes.index("daisy")] > 0.01).all()
    user.assert_scores_again(user.folder / "images", *named)


TINY = {"vocab_size": 21, "initializer_range": 0.5}
ARCHITECTURES = {
    "gpt2": ({"n_embd": 8, "n_layer": 2, "n_head": 2, "n_positions": 24}, 24),
    "roberta": (
        {
            "hidden_size": 8,
            "intermediate_size": 8,
            "num_hidden_layers": 1,
            "num_attention_heads": 2,
            "max_position_embeddings": 26,
        },
        24,
    ),
    "xlnet": ({"d_model": 8, "d_inner": 8, "n_layer": 1, "n_head": 2}, None),
}


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_a_text_gets_what_it_gets_alone_at_the_models_own_length(tmp_path, kind):
    torch.manual_seed(0)
    sizes, longest = ARCHITECTURES[kind]
    config = transformers.AutoConfig.for_model(kind, **TINY, **sizes)
    module = transformers.AutoModelForSequenceClassification.from_config(config)
    tokenizer = text_model(tmp_path / "model")[1]
    module.eval().save_pretrained(tmp_path / "model")
    texts = [*reviews(8, 0)["text"], "very good film " * 200]
    tokens = tokenizer(texts, truncation=bool(longest), max_length=longest)
    with torch.no_grad():
        rows = [{key: torch.tensor([values[row]]) for key, values in tokens.items()} for row in range(9)]
        expected = torch.cat([module(**row).logits for row in rows])
    found = extract(f"hf:{tmp_path / 'model'}", pd.DataFrame({"text": texts}))
    np.testing.assert_allclose(found.logits, expected, atol=1e-4)


def test_a_callers_left_padding_does_not_reach_a_decoder(tmp_path):
    torch.manual_seed(0)
    config = transformers.GPT2Config(**TINY, **ARCHITECTURES["gpt2"][0], pad_token_id=0)
    module, tokenizer = transformers.GPT2ForSequenceClassification(config), text_model(tmp_path / "model")[1]
    collate = partial(tokenizer, padding=True, padding_side="left", return_tensors="pt")
    texts = reviews(8, 0)["text"].tolist()
    alone, padded = (extract(module, torch.utils.data.DataLoader(texts, size, collate_fn=collate)) for size in (1, 8))
    np.testing.assert_allclose(padded.logits, alone.logits, atol=1e-4)
    np.testing.assert_allclose(
        padded.layers["penultimate"] @ module.score.weight.detach().numpy().T, alone.logits, atol=1e-4
    )


@pytest.mark.parametrize(
    ("problem", "cause"), [("multi_label_classification", "Multi-label"), ("regression", "Regression")]
)
def test_a_head_that_chooses_no_class_is_refused(tmp_path, problem, cause):
    module = text_model(tmp_path / "model")[0]
    module.config.problem_type = problem
    module.save_pretrained(tmp_path / "model")
    for model in (module, f"hf:{tmp_path / 'model'}"):
        with pytest.raises(InputError, match=cause):
            extract(model, reviews(5, 0))
