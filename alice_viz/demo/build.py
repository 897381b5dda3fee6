"""Analyse the demo as a user's model would be. `python -m alice_viz.demo.build` remakes the shipped analysis."""

from dataclasses import replace

import numpy as np
from safetensors.torch import load_file

from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import class_names
from alice_viz.data.opinions import IMAGES, MIRROR, OpinionSource
from alice_viz.demo import files
from alice_viz.demo.network import as_input, build_network
from alice_viz.demo.packing import pack
from alice_viz.execution.cache import no_memo
from alice_viz.io.reading import read_data
from alice_viz.io.roles import ColumnRoles
from alice_viz.models.adapters import load_model
from alice_viz.models.base import ModelOptions
from alice_viz.pipeline.analysis import Origin, analyze_splits
from alice_viz.pipeline.extraction import to_split
from alice_viz.pipeline.label_check import with_label_check
from alice_viz.pipeline.maps import with_competence_map
from alice_viz.pipeline.opinions import Pass, with_opinions
from alice_viz.pipeline.passes import run_model
from alice_viz.pipeline.sources import ROLES
from alice_viz.store.record import Record


def analysed_demo() -> Record:
    """Run the shipped network over the shipped images in torch, and fit everything afresh."""
    with np.load(files.IMAGES, allow_pickle=False) as file:
        data = dict(file)
    network = build_network(len(data["classes"]))
    network.load_state_dict(load_file(files.WEIGHTS))
    model = load_model(network, ModelOptions())

    def run(role: str) -> Pass:
        source = (as_input(data[f"{role}_images"]), data[f"{role}_labels"])
        rows = read_data(source, ColumnRoles(), native=True, name=f"Fashion-MNIST {role} images")
        assert isinstance(rows, Dataset)
        if role == "test":
            columns = {"source": data["test_source"], "week": data["test_week"]}
            rows = replace(rows, ids=np.char.add("test-", data["test_rows"].astype(str)), columns=columns)
        outputs = run_model(model, rows, None)
        return Pass(
            to_split(rows, outputs, class_names(data["classes"], outputs.n_classes)), rows, model, outputs.images
        )

    about = {"name": "A small convolutional network", "digest": model.digest()}
    splits, sources = with_opinions({role: run(role) for role in ROLES}, [OpinionSource(MIRROR, IMAGES)], no_memo)
    record = analyze_splits(*splits.values(), origin=Origin(about, second_opinions=sources), memo=no_memo)
    return with_competence_map(with_label_check(record, splits["train"], no_memo), no_memo)


if __name__ == "__main__":
    pack(analysed_demo(), files.ANALYSIS)
