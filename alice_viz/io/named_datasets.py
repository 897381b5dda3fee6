"""torchvision's small image datasets, by name."""

import contextlib
import os
import re
import sys
from pathlib import Path

import numpy as np
import platformdirs

from alice_viz.data.dataset import Dataset
from alice_viz.exceptions import InputError
from alice_viz.io.images import array_images

_DATASETS = {
    "mnist": "MNIST",
    "fashionmnist": "FashionMNIST",
    "cifar10": "CIFAR10",
    "cifar100": "CIFAR100",
    "svhn": "SVHN",
}


def dataset_named(name: str) -> tuple[str, str | None] | None:
    """torchvision's class and the part that a name such as "cifar10" or "fashion-mnist:test" asks for."""
    dataset, _, part = re.sub(r"[-_ ]", "", name.lower()).removeprefix("torchvision:").partition(":")
    return (_DATASETS[dataset], part or None) if dataset in _DATASETS and part in ("", "train", "test") else None


def dataset_rows(dataset: str, part: str, root: Path | None = None) -> Dataset:
    """Downloaded on first use into ``root``, ALICE_VIZ_DATASETS, or else the user's cache folder."""
    from torchvision import datasets

    root = root or Path(
        os.environ.get("ALICE_VIZ_DATASETS") or platformdirs.user_cache_path("alice-viz", appauthor=False) / "datasets"
    )
    which = {"split": part} if dataset == "SVHN" else {"train": part == "train"}
    try:
        with contextlib.redirect_stdout(sys.stderr):
            loaded = getattr(datasets, dataset)(root, download=True, **which)
    except (OSError, RuntimeError):
        raise InputError(
            f"{dataset} is not in {root} and could not be downloaded. Check the connection, or point "
            "ALICE_VIZ_DATASETS at a torchvision folder that has it."
        ) from None
    digits = dataset in ("MNIST", "SVHN")
    classes = tuple(map(str, range(10))) if digits else tuple(loaded.classes)
    labels = np.array(classes, dtype=object)[np.asarray(loaded.labels if dataset == "SVHN" else loaded.targets)]
    return Dataset(
        f"{dataset}:{part}",
        np.arange(len(labels)),
        labels,
        images=array_images(np.asarray(loaded.data)),
        classes=classes,
    )
