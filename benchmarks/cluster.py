"""The client's peak memory with two workers, for some shards and for ten times as many."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from distributed import LocalCluster

from benchmarks.harness import print_table
from benchmarks.made_up import MadeUp, MadeUpRegressor
from benchmarks.scale import measured

FEW, MANY, OTHER_ROWS = 4, 40, 5000
Writer = Callable[[Path, int, int], None]


def arrays(made_up: MadeUp) -> Writer:
    return lambda path, n_rows, seed: np.savez(path, allow_pickle=False, **made_up.arrays(n_rows, seed))


def table(path: Path, n_rows: int, seed: int) -> None:
    made = MadeUp(16, 10).arrays(n_rows, seed)
    frame = pd.DataFrame(made["layer_features"]).add_prefix("x")
    frame.assign(label=np.char.add("c", made["labels"].astype(str))).to_parquet(path.with_suffix(".parquet"))


# Each kind's writer of a shard, and the options that go with it.
KINDS: dict[str, tuple[Writer, list[str]]] = {
    "arrays": (arrays(MadeUp(64, 10)), []),
    "wide": (arrays(MadeUp(256, 10)), []),
    "regression": (arrays(MadeUpRegressor(64, 10)), []),
    "tables": (table, ["--model", "fit:logistic"]),
}


def folder_of(write: Writer, folder: Path, count: int, n_rows: int, seed: int) -> Path:
    if not folder.exists():
        folder.mkdir()
        for number in range(count):
            write(folder / f"part-{number}", n_rows, seed + number)
    return folder


def megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def case(kind: str, n_rows: int, growing: list[str], address: str) -> list[list[str]]:
    """A line for each split that gets ten times the shards."""
    write, options = KINDS[kind]
    with tempfile.TemporaryDirectory() as name:
        root, command = Path(name), [sys.executable, "-m", "alice_viz"]

        def shards(role: str, count: int) -> Path:
            return folder_of(write, root / f"{role}{count}", count, n_rows, 1000 if role == "train" else 2000)

        def peak(*words: object) -> float:
            return 1000 * measured([*command, *map(str, words), "--scheduler", address])[1]

        def analysed(grown: str) -> tuple[float, float]:
            counts = {role: MANY if grown in (role, "both") else FEW for role in ("train", "test")}
            given = [word for role, count in counts.items() for word in (f"--{role}", shards(role, count))]
            validation = folder_of(write, root / "validation", 1, OTHER_ROWS, 0)
            most = peak("analyze", *given, "--validation", validation, *options, "--out", root / f"run-{grown}")
            return most, megabytes(root / f"run-{grown}")

        lines, least = [], analysed("none")[0]
        for grown in growing:
            before, after, run = least, 0.0, 0.0
            if grown == "monitor":
                before, after = (peak("monitor", root / "run-none", shards("test", count)) for count in (FEW, MANY))
            else:
                after, run = analysed(grown)
            sizes = (f"{size:,.0f}" for size in (before, after, run))
            lines.append([kind, f"{n_rows:,}", grown, *sizes, f"{after / before - 1:+.0%}"])
            lines[-1].append(f"{(after - run) / before - 1:+.0%}")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=["arrays", "tables"])
    parser.add_argument("--rows", nargs="+", type=int, default=[5000, 50_000], help="in a shard")
    choices = ["train", "test", "both", "monitor"]
    parser.add_argument("--growing", nargs="+", choices=choices, default=["train", "both", "monitor"])
    parser.add_argument("--data", help="not read; the other benchmarks take it")
    given = parser.parse_args()
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        address = cluster.scheduler_address
        lines = [
            line for kind in given.kinds for rows in given.rows for line in case(kind, rows, given.growing, address)
        ]
    header = ["shards", "rows in each", "ten times", f"peak MB, {FEW} shards", f"{MANY} shards", "the run's MB"]
    print_table([*header, "rise", "beyond the run"], lines)


if __name__ == "__main__":
    main()
