"""The cost of reading, fitting and scoring ResNet32's layers, and of starting at all."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch

from alice_viz import Split, extract, load_run
from alice_viz.experiments.training import as_input
from alice_viz.pipeline.analysis import analyze_splits
from alice_viz.store import storage
from alice_viz.store.record import Record
from benchmarks.cifar import Cifar
from benchmarks.harness import data_folder, empty_cache, median_seconds, print_table, seconds


def network(cifar: Cifar) -> list[list[str]]:
    inputs = as_input(cifar.images("cifar10_test")[0][:3000]).contiguous()

    @torch.no_grad()
    def forward() -> None:
        for batch in inputs.split(128):
            cifar.model(batch)

    pairs = [(seconds(lambda: extract(cifar.model, inputs, progress=False)), seconds(forward)) for _ in range(7)]
    reading, bare = np.median(pairs, axis=0)
    splits = cifar.train, *cifar.draw(0)

    def analysis() -> None:
        with empty_cache():
            analyze_splits(*splits)

    fitting, whole = median_seconds(analysis, 3), bare * sum(map(len, splits)) / len(inputs)
    record = analyze_splits(*splits)
    rescoring = median_seconds(lambda: record.on_test(record.settings(error="cross-entropy", delta=0.3)).scores)
    return [
        [
            "Reading the default layers of 3,000 images",
            f"{reading:.2f}",
            f"{bare:.2f}",
            f"{reading / bare:.2f} times a bare forward pass",
        ],
        [
            "All of `analyze` on 30,000 rows",
            f"{fitting:.1f}",
            f"{whole:.1f}",
            f"{fitting / whole:.2f} times their forward pass",
        ],
        ["A new error function and δ, 7,000 rows", f"{rescoring:.4f}", "", "nothing is refitted"],
        ["`Run.score` on one row, from its arrays", f"{one_row(record):.4f}", "", "the median of 300 rows"],
    ]


def one_row(record: Record) -> float:
    test = record.test

    def score(row: int) -> None:
        layers = {name: layer[row : row + 1] for name, layer in test.layers.items()}
        run.score(Split.from_arrays(probabilities=test.probabilities[row : row + 1], layers=layers))

    with tempfile.TemporaryDirectory() as folder:
        storage.save(record, Path(folder))
        run = load_run(folder)
        return float(np.median([seconds(partial(score, row)) for row in range(300)]))


def starts() -> list[list[str]]:
    commands = {"`import alice_viz`": ("-c", "import alice_viz"), "`alice-viz --help`": ("-m", "alice_viz", "--help")}
    run = partial(subprocess.run, capture_output=True, check=True)
    return [
        [name, f"{median_seconds(partial(run, [sys.executable, *words])):.2f}", "", "with Python's own start"]
        for name, words in commands.items()
    ]


def main() -> None:
    cifar = Cifar(data_folder(__doc__), "resnet32")
    print_table(["work", "seconds", "yardstick", "result"], [*network(cifar), *starts()])


if __name__ == "__main__":
    main()
