"""Analyse the demo as a user's model would be: `python -m alice_viz.demo.build FOLDER`."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.torch import load_file

from alice_viz.data.dataset import Dataset
from alice_viz.data.split import Split
from alice_viz.demo.network import as_input, build_network
from alice_viz.demo.stored import demo_digest
from alice_viz.io.reading import read_data
from alice_viz.io.roles import ColumnRoles
from alice_viz.models.adapters import load_model
from alice_viz.models.base import ModelOptions
from alice_viz.pipeline.analysis import Origin, analyze_splits
from alice_viz.pipeline.extraction import extract_split
from alice_viz.resources import ASSETS
from alice_viz.store import storage


def build_demo(folder: Path) -> None:
    """Run the shipped network over the shipped images, and store the run."""
    with np.load(ASSETS / "demo" / "images.npz", allow_pickle=False) as file:
        data = dict(file)
    network = build_network(len(data["classes"]))
    network.load_state_dict(load_file(ASSETS / "demo" / "weights.safetensors"))
    model = load_model(network, ModelOptions())

    def split(role: str) -> Split:
        source = (as_input(data[f"{role}_images"]), data[f"{role}_labels"])
        rows = read_data(source, ColumnRoles(), native=True, name=f"Fashion-MNIST {role} images")
        assert isinstance(rows, Dataset)
        if role == "test":
            columns = {"source": data["test_source"], "week": data["test_week"]}
            rows = replace(rows, ids=np.char.add("test-", data["test_rows"].astype(str)), columns=columns)
        return extract_split(model, rows, None, data["classes"])

    about = {"name": "A small convolutional network", "digest": model.digest(), "demo": demo_digest()}
    record = analyze_splits(split("train"), split("validation"), split("test"), origin=Origin(about))
    record = storage.save(record, folder, overwrite=True)
    record.notes.update(name="Demo: Fashion-MNIST")


if __name__ == "__main__":
    build_demo(Path(sys.argv[1]))
