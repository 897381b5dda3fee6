"""The list of wrong labels beside cleanlab's and the model's margin, with labels flipped in every split. Five seeds."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from alice_viz import Split
from alice_viz.data.dataset import Dataset
from alice_viz.data.opinions import TEXTS
from alice_viz.data.split import take
from alice_viz.io.reading import read_data
from alice_viz.io.roles import ColumnRoles
from alice_viz.label_noise.checking import label_posteriors
from alice_viz.label_noise.suspects import WRONG_LABEL, suspects_among
from alice_viz.models.encoders import load_encoder
from alice_viz.models.trained import train_model
from alice_viz.pipeline.extraction import to_split
from alice_viz.pipeline.opinion_sources import ENCODERS
from benchmarks.cifar import Cifar
from benchmarks.harness import data_folder, print_table
from benchmarks.opinions import with_opinion
from benchmarks.planted import as_rows

SEEDS = range(5)
NOISES = {
    "2% at random": (0.02, False),
    "2% similar": (0.02, True),
    "10% at random": (0.1, False),
    "10% similar": (0.1, True),
}
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)

Flip = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Trial:
    """The training, validation and test rows with flipped labels, and their true labels.

    ``cross_validated`` is what cleanlab asks for on training rows: probabilities from fits that have not seen them.
    """

    splits: list[Split]
    truths: list[np.ndarray]
    cross_validated: np.ndarray


@dataclass(frozen=True)
class Case:
    """``similar`` is each class's nearest other class. ``opinion`` names a second opinion that the splits have."""

    name: str
    similar: np.ndarray
    trial: Callable[[Flip, int], Trial]
    opinion: str | None = None


def flipped(labels: np.ndarray, rate: float, similar: np.ndarray, between_similar: bool, seed: int) -> np.ndarray:
    rng = np.random.default_rng([seed, len(labels)])
    others = (
        similar[labels] if between_similar else (labels + rng.integers(1, len(similar), len(labels))) % len(similar)
    )
    return np.where(rng.permutation(len(labels)) < rate * len(labels), others, labels)


def nearest_classes(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """By the angle between the classes' centred means."""
    means = np.array([features[labels == column].mean(axis=0) for column in range(labels.max() + 1)])
    means -= means.mean(axis=0)
    means /= np.linalg.norm(means, axis=1, keepdims=True)
    return (means @ means.T - 3 * np.eye(len(means))).argmax(axis=1)


def probed(split: Split) -> np.ndarray:
    """For a network, which is not trained five more times: a logistic regression on its last layer."""
    probe = make_pipeline(StandardScaler(), LogisticRegression(max_iter=300))
    return cross_val_predict(probe, split.layers["penultimate"], split.labels, cv=FOLDS, method="predict_proba")


def resnet(data: Path) -> Case:
    """The network was trained before the labels were flipped."""
    cifar = Cifar(data, "resnet32")
    train, held_out = (with_opinion(cifar, name, "DINOv2") for name in ("cifar10_train", "cifar10_test"))

    def trial(flip: Flip, seed: int) -> Trial:
        chosen = cifar.validation_rows(seed)
        clean = [train, take(held_out, chosen), take(held_out, ~chosen)]
        splits = [replace(split, labels=flip(split.labels)) for split in clean]
        return Trial(splits, [split.labels for split in clean], probed(splits[0]))

    return Case("CIFAR-10, ResNet32", nearest_classes(train.layers["penultimate"], train.labels), trial, "DINOv2")


def trained(name: str, kind: str, rows: Dataset, features: np.ndarray, opinion: str | None = None) -> Case:
    """The model is trained on the flipped labels. ``features`` tell the similar classes, and are the opinion."""
    names, truth = np.unique(np.asarray(rows.labels, dtype=str), return_inverse=True)
    classes = tuple(names.tolist())

    def trial(flip: Flip, seed: int) -> Trial:
        labels = flip(truth)
        noisy = replace(rows, labels=names[labels].astype(object))
        parts = np.split(np.random.default_rng(seed).permutation(len(rows)), [len(rows) * 3 // 5, len(rows) * 4 // 5])
        model = train_model(kind, noisy.take(parts[0]), labels[parts[0]], classes, seed)
        splits = [to_split(noisy.take(part), model.run(noisy.take(part), None), classes) for part in parts]
        if opinion:
            splits = [
                replace(split, opinions={opinion: features[part]}) for split, part in zip(splits, parts, strict=True)
            ]
        if kind == "cnn":
            return Trial(splits, [truth[part] for part in parts], probed(splits[0]))
        cross_validated = np.empty_like(splits[0].probabilities)
        for inside, outside in FOLDS.split(parts[0], labels[parts[0]]):
            other = train_model(kind, noisy.take(parts[0][inside]), labels[parts[0][inside]], classes, seed)
            left_out = noisy.take(parts[0][outside])
            cross_validated[outside] = to_split(left_out, other.run(left_out, None), classes).probabilities
        return Trial(splits, [truth[part] for part in parts], cross_validated)

    return Case(name, nearest_classes(features, truth), trial, opinion)


def table_rows(frame: pd.DataFrame, target: str) -> Dataset:
    rows = read_data(frame, ColumnRoles(target), training=True)
    assert isinstance(rows, Dataset)
    return rows


def cases(data: Path) -> Iterator[Case]:
    bank = pd.read_csv(data / "tables" / "bank-additional.csv", sep=";")
    yield trained("bank, forest", "forest", table_rows(bank, "y"), bank[["duration"]].to_numpy(float))
    intents = pd.read_csv(data / "intents" / "clinc150.csv").query("intent != 'oos'")
    intents = intents[intents["intent"].isin(sorted(set(intents["intent"]))[::4])][["text", "intent"]]
    encoded = load_encoder(ENCODERS[TEXTS], texts=True).of_texts(intents["text"].tolist())
    yield trained("CLINC, 38 intents, logistic", "logistic", table_rows(intents, "intent"), encoded, "MiniLM")
    with np.load(data / "images" / "usps.npz") as file:
        images, labels = file["images"][:5000], file["labels"][:5000].astype(str)
    yield trained("USPS, small CNN", "cnn", as_rows(images, labels, {}), images.reshape(len(images), -1) / 255)
    yield resnet(data)


def measured(ranks: np.ndarray, listed: np.ndarray | None, wrong: np.ndarray) -> dict[str, float]:
    """``top`` is the precision of as many rows as were flipped. The others are of the list as it is given."""
    found = {"top": wrong[np.argsort(-ranks, kind="stable")[: wrong.sum()]].mean()}
    if listed is None:
        return found
    return found | {"precision": wrong[listed].mean() if listed.any() else 0, "recall": listed[wrong].mean()}


def ours(splits: list[Split]) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities as far as a run keeps them, and the list."""
    ranks, listed = [], []
    for split, posterior in zip(splits, label_posteriors(splits[:1], splits[1:]), strict=True):
        kept = suspects_among("", split, np.arange(len(split)), posterior)
        ranks.append(np.bincount(kept.numbers, kept.posterior.wrong, len(split)))
        listed.append(np.isin(np.arange(len(split)), kept.numbers[kept.listed(WRONG_LABEL)]))
    return np.concatenate(ranks), np.concatenate(listed)


def results_of(case: Case, trial: Trial) -> Iterator[dict[str, object]]:
    labels = np.concatenate([split.labels for split in trial.splits])
    wrong, is_seen = labels != np.concatenate(trial.truths), np.arange(len(labels)) < len(trial.splits[0])
    found = {"ours": ours([replace(split, opinions={}) for split in trial.splits])}
    if case.opinion:
        found["with an opinion"] = ours(trial.splits)
    outputs = np.concatenate([split.probabilities for split in trial.splits]).astype(float)
    margins = -get_label_quality_scores(labels, outputs, method="normalized_margin")
    outputs[is_seen] = trial.cross_validated
    for part, rows in (("training", is_seen), ("held-out", ~is_seen)):
        issues = find_label_issues(labels[rows], outputs[rows], n_jobs=1)
        each = {name: measured(ranks[rows], listed[rows], wrong[rows]) for name, (ranks, listed) in found.items()}
        each["cleanlab"] = measured(-get_label_quality_scores(labels[rows], outputs[rows]), issues, wrong[rows])
        each["margin"] = measured(margins[rows], None, wrong[rows])
        yield from ({"case": case.name, "rows": part, "who": who, **figures} for who, figures in each.items())


def print_results(results: pd.DataFrame) -> None:
    rivals = ["ours", "cleanlab", "margin", "with an opinion"]
    top = results.pivot_table("top", ["case", "rows"], ["noise", "who"], sort=False)
    cells = [
        [*key, *(" / ".join(f"{value:.2f}" for value in line[noise].reindex(rivals[:3]).dropna()) for noise in NOISES)]
        for key, line in top.iterrows()
    ]
    print_table(["ours / cleanlab / margin", "rows", *NOISES], cells)
    for column in ("top", "precision", "recall"):
        means = results.pivot_table(column, ["case", "rows"], "who", sort=False)
        means.loc[("mean", ""), :] = means.mean(skipna=False)
        cells = [[*key, *(f"{value:.3f}".replace("nan", "") for value in line)] for key, line in means.iterrows()]
        print_table([column, "rows", *means], cells)
    chosen = results.query("case.str.contains('ResNet') and rows == 'training' and noise.str.startswith('2%')")
    print(chosen.groupby(["noise", "who"])[["top", "precision", "recall"]].agg(["mean", "min"]).round(3).to_string())


def main() -> None:
    logging.disable(logging.WARNING)
    results = []
    for case in cases(data_folder(__doc__)):
        for noise, (rate, between_similar) in NOISES.items():
            if between_similar and len(case.similar) == 2:
                continue
            for seed in SEEDS:
                flip = partial(flipped, rate=rate, similar=case.similar, between_similar=between_similar, seed=seed)
                results += [entry | {"noise": noise} for entry in results_of(case, case.trial(flip, seed))]
    print_results(pd.DataFrame(results))


if __name__ == "__main__":
    main()
