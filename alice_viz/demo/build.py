"""Analyse the demo as a user's model would be: `python -m alice_viz.demo.build FOLDER`."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.torch import load_file

from alice_viz.demo.network import as_input, build_network
from alice_viz.demo.stored import demo_digest
from alice_viz.pipeline.analysis import analyze_splits
from alice_viz.pipeline.extraction import extract, model_digest
from alice_viz.resources import ASSETS
from alice_viz.store import storage


def build_demo(folder: Path) -> None:
    """Run the shipped network over the shipped images, and store the run."""
    with np.load(ASSETS / "demo" / "images.npz", allow_pickle=False) as file:
        data = dict(file)
    network = build_network(len(data["classes"]))
    network.load_state_dict(load_file(ASSETS / "demo" / "weights.safetensors"))
    named = {
        "ids": np.char.add("test-", data["test_rows"].astype(str)),
        "meta": {"source": data["test_source"], "week": data["test_week"]},
    }
    splits = [
        replace(
            extract(
                network,
                as_input(data[f"{role}_images"]),
                data[f"{role}_labels"],
                classes=data["classes"],
                progress=False,
                **(named if role == "test" else {}),  # type: ignore[arg-type]
            ),
            source=f"Fashion-MNIST {role} images",
        )
        for role in ("train", "validation", "test")
    ]
    model = {"name": "A small convolutional network", "digest": model_digest(network), "demo": demo_digest()}
    record = storage.save(analyze_splits(*splits, model=model), folder, overwrite=True)
    record.notes.update(name="Demo: Fashion-MNIST")


if __name__ == "__main__":
    build_demo(Path(sys.argv[1]))
