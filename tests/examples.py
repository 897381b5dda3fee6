"""Small tables, texts and images that a model can learn, and the steps that most tests of models share."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from alice_viz.store import storage

CLASSES = ("wren", "ant", "mole")
NUMBERS = ["body mass", "length", "age"]
WORDS = {"good": ["fine", "great", "lovely", "warm"], "bad": ["awful", "cold", "dull", "poor"]}
FILLERS = ["the", "food", "was", "very", "film", "and", "quite", "so"]


def animals(n_rows, seed):
    rng = np.random.default_rng(seed)
    codes = rng.permutation(n_rows) % 3
    frame = pd.DataFrame((3 * np.eye(3)[codes] + rng.normal(size=(n_rows, 3))).round(3), columns=NUMBERS)
    return frame.assign(town=rng.choice(["Oslo", "Bern", "Lyon"], n_rows), kind=np.array(CLASSES)[codes])


def reviews(n_rows, seed):
    rng = np.random.default_rng(seed)
    labels = rng.choice(list(WORDS), n_rows)
    texts = [" ".join([*rng.choice(FILLERS, rng.integers(2, 9)), *rng.choice(WORDS[label], 2)]) for label in labels]
    return pd.DataFrame({"text": texts, "label": labels})


def pictures(n_rows, seed, side=16):
    """Each class is brighter in a colour of its own."""
    rng, codes = np.random.default_rng(seed), np.arange(n_rows) % 3
    noise = rng.integers(0, 100, (n_rows, side, side, 3)) + rng.integers(0, 50, (n_rows, 1, 1, 3))
    return (noise + 100 * np.eye(3)[codes][:, None, None]).astype(np.uint8), codes


def image_folder(path, n_rows, seed, names=CLASSES):
    for row, (image, code) in enumerate(zip(*pictures(n_rows, seed), strict=True)):
        (path / names[code]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path / names[code] / f"{row:03}.png")
    return path


@dataclass
class User:
    """Runs commands in one folder."""

    cli: Any
    folder: Path
    said: str = ""

    def table(self, frame, name):
        frame.to_csv(self.folder / name, index=False)
        return self.folder / name

    def analyze(self, *words):
        code, _, self.said = self.cli("analyze", *words, "--out", self.folder / "run", "--overwrite")
        assert code == 0, self.said
        return storage.load(self.folder / "run")

    def score(self, *words):
        code, out, self.said = self.cli("score", self.folder / "run", *words)
        assert code == 0, self.said
        return pd.read_csv(io.StringIO(out))

    def assert_scores_again(self, raw, *words):
        """The test rows, scored from the file that they came from, get their stored scores."""
        stored, rows = self.score(), storage.load(self.folder / "run").test.source_rows
        again = self.score(raw, *words).iloc[rows]
        assert again["prediction"].tolist() == stored["prediction"].tolist()
        np.testing.assert_allclose(again["competence"], stored["competence"], atol=1e-4)

    def refusal(self, command, *words):
        run = self.folder / "run"
        code, out, err = self.cli(command, *((run, *words) if command == "score" else (*words, "--out", f"{run}2")))
        assert (code, out) == (2, ""), err
        assert err.count("error: ") == 1
        return err[err.index("error: ") :]


def accuracy(record):
    return (record.test.predictions == record.test.labels).mean()
