"""Datasets with four failures planted in them, each in at most 5% of the test rows."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from alice_viz.data.dataset import Dataset
from alice_viz.data.holdout import HoldoutRules
from alice_viz.data.labels import match
from alice_viz.io.images import array_images
from alice_viz.models.trained import train_model
from alice_viz.pipeline.analysis import analyze_splits
from alice_viz.pipeline.extraction import to_split
from alice_viz.regions.summaries import MISSED, OVERLAP, UNFAMILIAR
from alice_viz.store.record import Record
from scripts.build_demo import read_idx

FASHION = Path("/usr/share/datasets/fashion-mnist")
CAUSE_OF = {
    "starved class": MISSED,
    "corrupted subgroup": UNFAMILIAR,
    "unknown class": UNFAMILIAR,
    "overlapping classes": OVERLAP,
}
TEST_ROWS, PLANTED_SHARE, STARVED_ROWS, SWAPPED = 4000, 0.05, 25, 0.4


@dataclass(frozen=True)
class Source:
    """Inputs by class, how to corrupt some, the roles of four classes, and the model to train."""

    inputs: np.ndarray
    labels: np.ndarray
    corrupt: Callable[[np.ndarray, np.random.Generator], np.ndarray]
    starved: str
    unknown: str
    overlapping: tuple[str, str]
    model: str
    train_rows: int


def images(seed: int) -> Source:
    """Fashion-MNIST without shirts, whose own overlaps would fill the top five by themselves."""
    pixels, names = read_idx(FASHION, "train")

    def noisy(clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return np.clip(clean + rng.normal(0, 70, clean.shape), 0, 255).astype(np.uint8)

    kept = names != "Shirt"
    return Source(pixels[kept], names[kept], noisy, "Sandal", "Bag", ("Trouser", "Ankle boot"), "cnn", 6000)


def table(seed: int) -> Source:
    """Ten classes of two Gaussian clusters each in 20 columns. The corruption is a fault in five of the columns."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 10, 30_000)
    centres = rng.normal(0, 1, (10, 1, 20)) + rng.normal(0, 0.5, (10, 2, 20))
    inputs = centres[labels, rng.integers(0, 2, len(labels))] + rng.normal(size=(len(labels), 20))
    return Source(
        inputs,
        labels.astype(str),
        lambda clean, rng: clean + 4 * (np.arange(20) < 5),
        "0",
        "1",
        ("2", "3"),
        "forest",
        6000,
    )


def planted_run(source: Source, seed: int) -> Record:
    """The test rows' column "planted" says which failure each belongs to."""
    rng = np.random.default_rng(seed)
    names = np.unique(source.labels).tolist()
    plain = [name for name in names if name not in (source.starved, source.unknown, *source.overlapping)]
    queues = {name: iter(rng.permutation(np.flatnonzero(source.labels == name))) for name in names}

    def draw(total: int, *, starved: int | None = None, test: bool = False) -> Dataset:
        few = int(PLANTED_SHARE * total)
        # In training, the overlapping classes are as large as the others, so that they are not starved too.
        groups = {
            "starved class": [source.starved] * (starved or few),
            "overlapping classes": list(source.overlapping) * (2 * few if starved else few // 2),
        }
        if test:
            groups |= {"unknown class": [source.unknown] * few, "corrupted subgroup": rng.choice(plain, few).tolist()}
        groups["none"] = rng.choice(plain, total - sum(map(len, groups.values()))).tolist()
        planted = np.repeat(list(groups), [len(members) for members in groups.values()])
        labels = np.concatenate(list(groups.values()))
        # The two classes overlap because each of their rows may be drawn from the other.
        other = dict(zip(source.overlapping, source.overlapping[::-1], strict=True))
        looks_like = [other[name] if name in other and rng.random() < SWAPPED else name for name in labels]
        inputs = source.inputs[[next(queues[name]) for name in looks_like]]
        inputs[planted == "corrupted subgroup"] = source.corrupt(inputs[planted == "corrupted subgroup"], rng)
        return as_rows(inputs, labels, {"planted": planted.astype(object)}).take(rng.permutation(total))

    parts = draw(source.train_rows, starved=STARVED_ROWS), draw(3000), draw(TEST_ROWS, test=True)
    return trained_run(source.model, *parts, seed=seed)


def random_errors_run(seed: int) -> Record:
    """Classes far apart, with a tenth of all labels changed at random."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, 6, 10_000)
    inputs = rng.normal(0, 2.5, (6, 20))[truth] + rng.normal(size=(len(truth), 20))
    labels = np.where(rng.random(len(truth)) < 0.1, (truth + rng.integers(1, 6, len(truth))) % 6, truth).astype(str)
    rows = as_rows(inputs, labels, {})
    return trained_run(
        "logistic", *(rows.take(part) for part in np.split(np.arange(len(truth)), [4000, 6000])), seed=seed
    )


def as_rows(inputs: np.ndarray, labels: np.ndarray, columns: dict[str, np.ndarray]) -> Dataset:
    positions, named = np.arange(len(labels)), labels.astype(object)
    if inputs.ndim > 2:
        return Dataset("benchmark", positions, named, columns=columns, images=array_images(inputs))
    features = {f"x{index}": column for index, column in enumerate(inputs.T)}
    return Dataset("benchmark", positions, named, columns=features | columns, inputs=tuple(features))


def trained_run(kind: str, *parts: Dataset, seed: int) -> Record:
    """``parts`` are the training, validation and test rows."""
    labels = np.asarray(parts[0].labels)
    classes = tuple(np.unique(labels).tolist())
    model = train_model(kind, parts[0], match(labels, classes)[0], classes, seed)
    train, validation, test = (to_split(rows, model.run(rows, None), classes) for rows in parts)
    return analyze_splits(train, validation, test, rules=HoldoutRules(seed))
