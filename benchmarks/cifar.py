"""The ResNets' layers on CIFAR-10, on unfamiliar images and on corrupted ones, read through the library."""

from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from alice_viz import Split, extract
from alice_viz.data.split import take
from alice_viz.experiments.training import as_input
from alice_viz.io.reading import read_data
from alice_viz.io.roles import ColumnRoles
from alice_viz.models.encoders import Encoder, load_encoder
from alice_viz.resources import cache_folder
from benchmarks.corruptions import corrupt
from benchmarks.resnet import load_resnet

LAYERS = {
    "resnet32": ("layer1", "layer2", "layer3.2", "penultimate"),
    "resnet20": ("layer1", "layer2", "layer3.1", "penultimate"),
}
VALIDATION_ROWS = 3000
ADDED_ROWS, EVERY = 3000, 4


class Cifar:
    """The benchmark's rows as one network sees them. Forward passes are kept in the cache folder."""

    def __init__(self, data: Path, network: str) -> None:
        self.data, self.network = data, network
        self.model = load_resnet(data, network)
        # Corrupted rows come from these test images, which no seed draws into its validation rows.
        self._reserved = np.random.default_rng(2019).permutation(10_000)[:ADDED_ROWS]

    @cached_property
    def train(self) -> Split:
        return self.part("cifar10_train")

    @cached_property
    def held_out(self) -> Split:
        return self.part("cifar10_test")

    def draw(self, seed: int) -> tuple[Split, Split]:
        """3,000 validation rows and the 7,000 other rows of the test file."""
        chosen = self.validation_rows(seed)
        return take(self.held_out, chosen), take(self.held_out, ~chosen)

    def validation_rows(self, seed: int) -> np.ndarray:
        everything = np.arange(len(self.held_out))
        free = np.setdiff1d(everything, self._reserved)
        return np.isin(everything, np.random.default_rng(seed).choice(free, VALIDATION_ROWS, replace=False))

    def images(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The images and labels of a file such as "mnist_test", or of a corruption such as "noise-2"."""
        kind, _, strength = name.partition("-")
        with np.load(self.data / "images" / f"{'cifar10_test' if strength else name}.npz") as file:
            images, labels = file["images"], file["labels"]
        if strength:
            return corrupt(images[self._reserved], kind, int(strength)), labels[self._reserved]
        return images, labels if name.startswith("cifar10_") else np.full(len(images), -1)

    def part(self, name: str, *, mirrored: bool = False) -> Split:
        """Of the mirrored images, only the `rows_read`."""
        path = cache_folder() / "benchmarks" / self.network / f"{name}{'-mirrored' * mirrored}.npz"
        if not path.exists():
            images, labels = self.images(name)
            if mirrored:
                images, labels = images[rows_read(name), :, ::-1].copy(), labels[rows_read(name)]
            split = extract(self.model, as_input(images), labels, layers=LAYERS[self.network])
            path.parent.mkdir(parents=True, exist_ok=True)
            arrays = {f"layer_{layer}": values for layer, values in split.layers.items()}
            np.savez(path, allow_pickle=False, logits=np.asarray(split.logits), labels=labels, **arrays)
        stored = read_data(path, ColumnRoles())
        assert isinstance(stored, Split)
        return replace(stored, source=name)

    def encoded(self, name: str) -> np.ndarray:
        """The image encoder's features of the `rows_read`. Both networks share them."""
        path = cache_folder() / "benchmarks" / "encoder" / f"{name}.npy"
        if not path.exists():
            images = [Image.fromarray(image.squeeze()) for image in self.images(name)[0][rows_read(name)]]
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path, _encoder().of_images(images, _encoder().side_for(images[0])))
        return np.load(path)


def rows_read(name: str) -> slice:
    """Those that get a second opinion: as many training rows as `analyze` reads, and a sample of a mix's added rows."""
    return {"cifar10_train": slice(6000), "cifar10_test": slice(None)}.get(name, slice(0, ADDED_ROWS, EVERY))


@cache
def _encoder() -> Encoder:
    return load_encoder("facebook/dinov2-small", texts=False)
