"""Analyse the demo as a user's model would be: `python -m alice_viz.demo.build FOLDER`."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.torch import load_file

from alice_viz.competence.settings import DEFAULT_CONFIDENCE
from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import class_names
from alice_viz.data.opinions import IMAGES, MIRROR, OpinionSource
from alice_viz.demo.network import as_input, build_network
from alice_viz.demo.stored import demo_digest
from alice_viz.evaluation.promise import checked_promise
from alice_viz.execution.cache import no_memo
from alice_viz.io.reading import read_data
from alice_viz.io.roles import ColumnRoles
from alice_viz.models.adapters import load_model
from alice_viz.models.base import ModelOptions
from alice_viz.pipeline.analysis import Origin, analyze_splits
from alice_viz.pipeline.certificate import certify_run, save_certification
from alice_viz.pipeline.extraction import to_split
from alice_viz.pipeline.label_check import with_label_check
from alice_viz.pipeline.maps import with_competence_map
from alice_viz.pipeline.opinions import Pass, with_opinions
from alice_viz.pipeline.passes import run_model
from alice_viz.pipeline.sources import ROLES
from alice_viz.resources import ASSETS
from alice_viz.store import storage

RISK = 0.05


def build_demo(folder: Path) -> None:
    """Run the shipped network over the shipped images, and store the run with a certified threshold."""
    with np.load(ASSETS / "demo" / "images.npz", allow_pickle=False) as file:
        data = dict(file)
    network = build_network(len(data["classes"]))
    network.load_state_dict(load_file(ASSETS / "demo" / "weights.safetensors"))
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

    about = {"name": "A small convolutional network", "digest": model.digest(), "demo": demo_digest()}
    splits, sources = with_opinions({role: run(role) for role in ROLES}, [OpinionSource(MIRROR, IMAGES)], no_memo)
    record = analyze_splits(*splits.values(), origin=Origin(about, second_opinions=sources))
    record = with_label_check(record, splits["train"])
    record = storage.save(with_competence_map(record), folder, overwrite=True)
    if (point := record.notes.operating_point) is None or point.analysis != record.provenance.fingerprint:
        usual = record.default_settings
        save_certification(
            record, certify_run(record, usual, checked_promise(record.classes, RISK, DEFAULT_CONFIDENCE))
        )
    record.notes.update(name="Demo: Fashion-MNIST")


if __name__ == "__main__":
    build_demo(Path(sys.argv[1]))
