"""Rebuild assets/demo from Fashion-MNIST's four IDX files.

    python scripts/build_demo.py --data /usr/share/datasets/fashion-mnist
    python -m alice_viz.demo.build

The first makes the images and the weights, and the second their analysis.
Debian's dataset-fashion-mnist installs the files there. The failures are planted on purpose:
three classes keep 5% of their training images, bags are never shown to the network, and some
test images are made noisy or turned on their side. Shirts, T-shirts and pullovers overlap by
nature. The test images get a made-up week of arrival, with the unfamiliar ones in the last two,
so that there is a timeline to look at.
"""

import argparse
import gzip
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

from alice_viz.demo.network import as_input, build_network
from alice_viz.resources import ASSETS

NAMES = np.array(["T-shirt", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"])
UNKNOWN = "Bag"
STARVED = ("Dress", "Coat", "Sandal")
CLASSES = [str(name) for name in NAMES if name != UNKNOWN]
TRAIN_ROWS, STARVED_ROWS, VALIDATION_ROWS, TEST_ROWS, UNFAMILIAR_ROWS = 1600, 80, 340, 300, 100
EPOCHS, BATCH = 10, 64


def read_idx(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    """The images and class names of the part called "train" or "t10k"."""
    images = gzip.decompress((folder / f"{part}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((folder / f"{part}-labels-idx1-ubyte.gz").read_bytes())
    return (
        np.frombuffer(images, np.uint8, offset=16).reshape(-1, 28, 28),
        NAMES[np.frombuffer(labels, np.uint8, offset=8)],
    )


def training_data(folder: Path, rng: np.random.Generator) -> dict[str, np.ndarray]:
    images, labels = read_idx(folder, "train")
    train, validation = [], []
    for name in CLASSES:
        rows = rng.permutation(np.flatnonzero(labels == name))
        validation.append(rows[:VALIDATION_ROWS])
        train.append(rows[VALIDATION_ROWS:][: STARVED_ROWS if name in STARVED else TRAIN_ROWS])
    data: dict[str, np.ndarray] = {}
    for split, parts in {"train": train, "validation": validation}.items():
        rows = np.sort(np.concatenate(parts))
        data |= {f"{split}_images": images[rows], f"{split}_labels": labels[rows]}
    return data


def test_data(folder: Path, rng: np.random.Generator) -> dict[str, np.ndarray]:
    images, labels = read_idx(folder, "t10k")
    familiar = np.concatenate([np.flatnonzero(labels == name)[:TEST_ROWS] for name in CLASSES])
    spare = rng.permutation(np.setdiff1d(np.flatnonzero(labels != UNKNOWN), familiar))
    noisy, turned = spare[: 2 * UNFAMILIAR_ROWS].reshape(2, -1)
    bags = np.flatnonzero(labels == UNKNOWN)[:UNFAMILIAR_ROWS]
    noise = rng.normal(0, 50, images[noisy].shape)
    parts = {
        "familiar": (familiar, images[familiar]),
        "bags": (bags, images[bags]),
        "noisy": (noisy, np.clip(images[noisy] + noise, 0, 255).astype(np.uint8)),
        "turned": (turned, np.rot90(images[turned], axes=(1, 2))),
    }
    rows = np.concatenate([rows for rows, _ in parts.values()])
    source = np.repeat(list(parts), [len(rows) for rows, _ in parts.values()])
    week = np.where(source == "familiar", rng.integers(1, 7, len(rows)), rng.choice([5, 6], len(rows), p=[0.3, 0.7]))
    order = np.argsort(rows)
    return {
        "test_images": np.concatenate([pixels for _, pixels in parts.values()])[order],
        "test_labels": labels[rows][order],
        "test_source": source[order],
        "test_week": week[order].astype(np.int8),
        "test_rows": rows[order].astype(np.int16),
    }


def train(images: np.ndarray, labels: np.ndarray) -> torch.nn.Module:
    inputs, targets = as_input(images), torch.tensor([CLASSES.index(name) for name in labels])
    network = build_network(len(CLASSES))
    optimiser = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, EPOCHS * -(-len(inputs) // BATCH))
    for epoch in range(EPOCHS):
        for rows in torch.randperm(len(inputs)).split(BATCH):
            loss = torch.nn.functional.cross_entropy(network(inputs[rows]), targets[rows])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
        print(f"epoch {epoch + 1} of {EPOCHS}")
    return network.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="folder with the four .gz files")
    parser.add_argument("--out", type=Path, default=ASSETS / "demo")
    arguments = parser.parse_args()

    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    data = training_data(arguments.data, rng) | test_data(arguments.data, rng)
    network = train(data["train_images"], data["train_labels"])
    arguments.out.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(arguments.out / "images.npz", allow_pickle=False, classes=np.array(CLASSES), **data)
    save_file(network.state_dict(), arguments.out / "weights.safetensors")


if __name__ == "__main__":
    main()
