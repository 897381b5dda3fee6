"""What each second opinion adds on images, texts and tables, and what it costs."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from alice_viz import Split, analyze, extract
from alice_viz.api.run import run_record
from alice_viz.competence.factors import competence
from alice_viz.data.holdout import HoldoutRules
from alice_viz.data.opinions import IMAGES, MIRROR, TEXTS
from alice_viz.data.split import is_right, take
from alice_viz.evaluation.calibration import ece
from alice_viz.evaluation.ranking import augrc, auroc
from alice_viz.experiments.training import as_input
from alice_viz.models.encoders import load_encoder
from alice_viz.pipeline.analysis import analyze_splits
from alice_viz.pipeline.opinion_sources import ENCODERS
from alice_viz.store.record import Record
from benchmarks.cifar import EVERY, Cifar, rows_read
from benchmarks.corruptions import SET_ASIDE
from benchmarks.harness import data_folder, median_seconds, print_means, print_table
from benchmarks.images import FOUR, PARTS, SEEDS, results
from benchmarks.shift_cases import DISTILBERT, intents

GROUPS = {
    "all mixes": PARTS,
    "four mixes": [*FOUR],
    "set aside": [part for part in PARTS if part.split("-")[0] in SET_ASIDE],
}


def with_opinion(cifar: Cifar, name: str, opinion: str) -> Split:
    """The rows that were read, or for training all rows, with NaN in those that were not."""
    split, rows = cifar.part(name), rows_read(name)
    if opinion == MIRROR:
        mirrored = cifar.part("cifar10_test" if name == "cifar10_train" else name, mirrored=True)
        values = np.hstack([mirrored.probabilities, *mirrored.features.values()], dtype=np.float32)
    else:
        values = cifar.encoded(name)
    if name != "cifar10_train":
        return replace(take(split, np.arange(len(split))[rows]), opinions={opinion: values})
    whole = np.full((len(split), values.shape[1]), np.nan, np.float32)
    whole[rows] = np.nan if opinion == MIRROR else values
    return replace(split, opinions={opinion: whole})


def gain(scores: np.ndarray, softmax: np.ndarray, right: np.ndarray) -> float:
    ours, theirs, perfect = (augrc(values, right).value for values in (scores, softmax, right.astype(float)))
    return (theirs - ours) / (theirs - perfect)


def on_a_resnet(cifar: Cifar, opinion: str) -> dict[str, list[float]]:
    train, held_out = (with_opinion(cifar, name, opinion) for name in ("cifar10_train", "cifar10_test"))
    found, gains = defaultdict(list), defaultdict(list)
    for seed in SEEDS:
        chosen = cifar.validation_rows(seed)
        record = analyze_splits(train, take(held_out, chosen), take(held_out, ~chosen), rules=HoldoutRules(seed))
        clean = record.on_test(record.settings())
        found["clean AUROC"].append(auroc(clean.scores, clean.competent).value)
        found["clean ECE"].append(ece(clean.scores, clean.competent).value)
        found["its own accuracy"].append(own_accuracy(record))
        for part in PARTS:
            added = record.on(with_opinion(cifar, part, opinion), record.settings())
            columns = [(rows.scores, rows.split.confidence, rows.competent) for rows in (clean, added)]
            gains[part].append(gain(*(np.r_[old, new.repeat(EVERY)] for old, new in zip(*columns, strict=True))))
    means = {part: float(np.mean(values)) for part, values in gains.items()}
    print(
        f"{cifar.network}, {opinion}, the lowest mixes:",
        *(f"{p} {means[p]:.0%}" for p in sorted(means, key=means.__getitem__)[:4]),
    )
    by_group = {group: [means[part] for part in parts] for group, parts in GROUPS.items()}
    return by_group | {"worst mix": [min(means.values())]} | found


def own_accuracy(record: Record) -> float:
    opinion = np.asarray(record.on_test(record.settings()).factors.opinion)
    return float(np.mean(opinion.argmax(axis=1) == record.test.labels))


def other_cases(data: Path) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """The arguments of `analyze`, once for each seed."""

    def seeds(count: int, **given: Any) -> list[dict[str, Any]]:
        return [{"second_opinion": "auto", "seed": seed} | given for seed in range(count)]

    reviews, wine, bank = (
        data / "tables" / f"{name}.csv" for name in ("review-sentences", "winequality-red", "bank-additional")
    )
    yield "CLINC150 in scope, logistic: MiniLM", seeds(1, **intents(data, data).given, model="fit:logistic")
    yield "reviews, DistilBERT: MiniLM", seeds(1, validation=reviews, input="text", model=DISTILBERT)
    yield "reviews, logistic: MiniLM", seeds(3, train=reviews, input="text", model="fit:logistic")
    mnist = data / "images" / "mnist_test.npz"
    for model in ("logistic", "cnn"):
        yield f"MNIST, {model}: mirror", seeds(3, train=mnist, model=f"fit:{model}", second_opinion="mirror")
    for name, table, target in (("wine", wine, "quality"), ("bank", bank, "y")):
        for model in ("logistic", "forest"):
            yield f"{name}, {model}: trees", seeds(3, train=table, target=target, model=f"fit:{model}")


def on_other_data(data: Path) -> None:
    rows = []
    for name, analyses in other_cases(data):
        found = []
        for given in analyses:
            record = run_record(analyze(**given, progress=False))
            test = record.on_test(record.settings())
            assert test.factors.without_opinion
            scores = {"with": test.scores, "without": competence(test.factors.without_opinion, test.within)}
            scores["softmax"] = record.test.confidence
            areas = {title: auroc(values, test.competent).value for title, values in scores.items()}
            found.append(areas | {"model": is_right(record.test).mean(), "own": own_accuracy(record)})
        means = pd.DataFrame(found).mean()
        figures = (f"{means[key]:.3f}" for key in ("with", "without", "softmax", "model", "own"))
        rows.append([name, *figures])
    print_table(["case", "AUROC", "without it", "softmax's", "the model's accuracy", "its own"], rows)


def costs(data: Path) -> None:
    """Seconds for 1,000 inputs. The mirror costs one pass of the model."""
    cifar = Cifar(data, "resnet32")
    pixels = cifar.images("cifar10_test")[0][:500]
    small, inputs = [Image.fromarray(image) for image in pixels], as_input(pixels).contiguous()
    large = [image.resize((256, 256)) for image in small[:100]]
    texts = pd.read_csv(data / "tables" / "review-sentences.csv")["text"].tolist()[::6]
    long = [" ".join(texts[start : start + 15]) for start in range(100)]
    dino, minilm = (load_encoder(ENCODERS[kind], texts=kind == TEXTS) for kind in (IMAGES, TEXTS))
    works = {
        "ResNet32, 32 pixels": (len(small), lambda: extract(cifar.model, inputs, progress=False)),
        "DINOv2-small, 32 pixels read at 112": (len(small), lambda: dino.of_images(small, dino.side_for(small[0]))),
        "DINOv2-small, 256 pixels read at 224": (len(large), lambda: dino.of_images(large, None)),
        "DistilBERT, sentences": (len(texts), lambda: extract(DISTILBERT, texts, progress=False)),
        "MiniLM, sentences": (len(texts), lambda: minilm.of_texts(texts)),
        "MiniLM, 15 sentences each": (len(long), lambda: minilm.of_texts(long)),
    }
    rows = [[name, f"{1000 * median_seconds(work, 3) / count:.1f}"] for name, (count, work) in works.items()]
    bank: dict[str, Any] = {
        "train": data / "tables" / "bank-additional.csv",
        "target": "y",
        "model": "fit:forest",
        "cache": False,
    }
    for name, word in (("`analyze` on the bank table", None), ("with boosted trees", "auto")):
        rows.append([name, f"{median_seconds(partial(analyze, **bank, second_opinion=word, progress=False), 3):.1f}"])
    print_table(["work", "seconds"], rows)


def on_resnets(data: Path) -> None:
    found = results()
    for network in ("resnet32", "resnet20"):
        for opinion in (ENCODERS[IMAGES], MIRROR):
            found[f"{network}, {opinion}"] = on_a_resnet(Cifar(data, network), opinion)
    print_means("gain over softmax", found, lambda column: ".3f" if "clean" in column else ".1%")


def main() -> None:
    logging.disable(logging.WARNING)
    data = data_folder(__doc__)
    for part in (on_resnets, on_other_data, costs):
        part(data)


if __name__ == "__main__":
    main()
