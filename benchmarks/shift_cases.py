"""Shifts that nobody made up. Each case fits a model on one period or source, and gives batches from the others.

No constant of the product was chosen on a case that is set aside.
"""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

DISTILBERT = "hf:distilbert/distilbert-base-uncased-finetuned-sst-2-english"
PERIODS = 12


@dataclass(frozen=True)
class Data:
    """``given`` has the arguments of `analyze`, and ``batches`` what `monitor` gets."""

    given: dict[str, Any]
    batches: list[Any]


@dataclass(frozen=True)
class Case:
    family: str
    source: str
    model: str
    read: Callable[[Path, Path], Data]
    set_aside: bool = False

    @property
    def name(self) -> str:
        return f"{self.family}{self.source and ', from ' + self.source}, {self.model.split(':')[-1].split('/')[0]}"

    def data(self, folder: Path) -> Iterator[Data]:
        """Image files last as long as the iterator does."""
        with tempfile.TemporaryDirectory() as scratch:
            yield self.read(folder, Path(scratch))


def cut(n_rows: int, parts: int) -> list[np.ndarray]:
    """Batches of rows drawn at random."""
    return np.array_split(np.random.default_rng(0).permutation(n_rows), parts)


def over_time(file: str, target: str, folder: Path, scratch: Path) -> Data:
    """The first quarter is for the analysis, which holds out its latest rows. The rest is cut into periods."""
    table = pd.read_csv(folder / "shift" / file)
    first, later = table[: len(table) // 4], table[len(table) // 4 :]
    train, validation = first[: len(first) * 2 // 3], first[len(first) * 2 // 3 :]
    batches = [later.iloc[rows] for rows in np.array_split(np.arange(len(later)), PERIODS)]
    return Data({"train": train, "validation": validation, "test": batches[0], "target": target}, batches)


def reviews(source: str, folder: Path, scratch: Path, *, trained: bool = False) -> Data:
    table = pd.read_csv(folder / "tables" / "review-sentences.csv")
    own, others = table[table.source == source], [rows for name, rows in table.groupby("source") if name != source]
    batches = [rows.iloc[part][["text", "label"]] for rows in others for part in cut(len(rows), 2)]
    own = own.sample(frac=1, random_state=0)[["text", "label"]]
    given = {"validation": own} if trained else {"train": own[:600], "validation": own[600:]}
    return Data(given | {"test": batches[0]}, batches)


def intents(folder: Path, scratch: Path) -> Data:
    """The model learns the 150 intents. The batches have from none to 40% of their queries out of scope."""
    table = pd.read_csv(folder / "intents" / "clinc150.csv")
    parts = {name: rows[["text", "intent"]] for name, rows in table[table.intent != "oos"].groupby("split")}
    foreign = table[(table.intent == "oos") & (table.split == "test")][["text", "intent"]]
    strays = np.split(np.random.default_rng(0).permutation(len(foreign)), [0, 40, 120, 260, 500])
    batches = [
        pd.concat([parts["test"].iloc[rows], foreign.iloc[others]])
        for rows, others in zip(cut(len(parts["test"]), len(strays)), strays, strict=True)
    ]
    return Data(
        {"train": parts["train"], "validation": parts["val"], "test": parts["test"], "target": "intent"}, batches
    )


def images(own: tuple[np.ndarray, ...], others: list[tuple[np.ndarray, ...]], parts: int, scratch: Path) -> Data:
    def saved(name: str, source: tuple[np.ndarray, ...], rows: np.ndarray) -> Path:
        np.savez(scratch / name, images=source[0][rows], labels=source[1][rows])
        return scratch / name

    batches = [
        saved(f"{which}-{part}.npz", other, rows)
        for which, other in enumerate(others)
        for part, rows in enumerate(cut(len(other[1]), parts))
    ]
    *train, validation = cut(len(own[1]), 3)
    given = {"train": saved("train.npz", own, np.concatenate(train)), "validation": saved("held.npz", own, validation)}
    return Data(given | {"test": batches[0]}, batches)


def pacs(domain: str, folder: Path, scratch: Path) -> Data:
    with np.load(folder / "images" / "pacs_32.npz") as file:
        pixels, labels, domains = file["images"], file["labels"], file["domain"]
    parts = {name: (pixels[domains == name], labels[domains == name]) for name in np.unique(domains)}
    return images(parts.pop(domain), list(parts.values()), 2, scratch)


def digits(folder: Path, scratch: Path) -> Data:
    """USPS's digits fill their frame, so they are put in a box of 20 pixels, as MNIST's are."""
    with np.load(folder / "images" / "mnist_test.npz") as mnist, np.load(folder / "images" / "usps.npz") as usps:
        boxed = np.stack([np.pad(np.asarray(Image.fromarray(digit).resize((20, 20))), 6) for digit in usps["images"]])
        return images((mnist["images"][..., 0], mnist["labels"]), [(boxed, usps["labels"])], 6, scratch)


_ELECTRICITY, _WEATHER = partial(over_time, "electricity.csv", "class"), partial(over_time, "weather.csv", "target")
CASES = [
    *(Case("electricity", "", f"fit:{kind}", _ELECTRICITY) for kind in ("forest", "logistic", "mlp")),
    Case("electricity", "", "fit:boosting", _ELECTRICITY, set_aside=True),
    *(Case("weather", "", f"fit:{kind}", _WEATHER) for kind in ("forest", "logistic")),
    *(Case("weather", "", f"fit:{kind}", _WEATHER, set_aside=True) for kind in ("mlp", "boosting")),
    *(Case("PACS", domain, "fit:cnn", partial(pacs, domain)) for domain in ("photo", "cartoon")),
    *(Case("PACS", domain, "fit:cnn", partial(pacs, domain), set_aside=True) for domain in ("art_painting", "sketch")),
    Case("MNIST to USPS", "", "fit:logistic", digits),
    *(Case("MNIST to USPS", "", f"fit:{kind}", digits, set_aside=True) for kind in ("cnn", "forest")),
    Case("CLINC150", "", "fit:logistic", intents),
    Case("reviews", "products", "fit:logistic", partial(reviews, "products")),
    Case("reviews", "products", DISTILBERT, partial(reviews, "products", trained=True)),
    Case("reviews", "films", "fit:logistic", partial(reviews, "films"), set_aside=True),
    Case("reviews", "restaurants", DISTILBERT, partial(reviews, "restaurants", trained=True), set_aside=True),
]


def extra_column(before: str, folder: Path, scratch: Path) -> Data:
    """Bank clients in a random order, with one more column that says nothing of them and moves in the batches."""
    table = pd.read_csv(folder / "tables" / "bank-additional.csv", sep=";").sample(frac=1, random_state=0)
    rng = np.random.default_rng(0)
    noise = rng.normal(size=len(table))
    usual = {"constant": 0.0, "nearly constant": 5 + 0.001 * noise, "rare": 1.0 * (noise > 2.5), "noise": noise}[before]
    table = table.assign(extra=usual)
    later = table[3000:]
    batches = [later.assign(extra=later.extra + size * rng.normal(1, 1, len(later))) for size in (1, 5)]
    return Data({"train": table[:2000], "validation": table[2000:3000], "test": later, "target": "y"}, batches)


EXTRA_COLUMN = [
    Case("a moving column", before, f"fit:{kind}", partial(extra_column, before))
    for before in ("constant", "nearly constant", "rare", "noise")
    for kind in ("forest", "logistic")
]
