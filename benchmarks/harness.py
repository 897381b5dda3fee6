"""What the benchmarks share: arguments, timing and Markdown tables."""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np


def data_folder(purpose: str | None) -> Path:
    parser = argparse.ArgumentParser(description=purpose)
    parser.add_argument("--data", type=Path, required=True, help="the folder that docs/benchmarks.md describes")
    return parser.parse_args().data


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(work: Callable[[], object], runs: int = 5) -> float:
    return statistics.median(seconds(work) for _ in range(runs))


@contextmanager
def empty_cache() -> Iterator[None]:
    """So that a timing includes the fits."""
    before = os.environ.get("ALICE_VIZ_CACHE", "")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ALICE_VIZ_CACHE"] = folder
        try:
            yield
        finally:
            os.environ["ALICE_VIZ_CACHE"] = before


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [header, ["---"] * len(header), *rows]
    print("\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines), end="\n\n", flush=True)


def print_means(first: str, results: Mapping[str, Mapping[str, list[float]]], form: Callable[[str], str]) -> None:
    """A row for each outer key and a column for each inner one. ``form`` gives a column's format."""
    columns = list(dict.fromkeys(column for row in results.values() for column in row))
    cells = [
        [name, *(format(np.mean(row[column]), form(column)) if column in row else "" for column in columns)]
        for name, row in results.items()
    ]
    print_table([first, *columns], cells)
