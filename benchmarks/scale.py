"""The time and peak memory of the `analyze` and `score` commands on made-up arrays, from file to file."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from alice_viz import Split, analyze
from alice_viz.evaluation.calibration import ece
from alice_viz.evaluation.ranking import auroc
from alice_viz.store import storage
from alice_viz.tables.estimators import RunRows
from benchmarks.harness import data_folder, empty_cache, print_table
from benchmarks.made_up import MadeUp, MadeUpRegressor

NARROW, WIDE, REGRESSOR = MadeUp(64, 10), MadeUp(2048, 1000), MadeUpRegressor(64, 10)
MILLION_TO_TEST = {"train": 100_000, "validation": 20_000, "test": 1_000_000}
# Each case's model, the rows in each file, and how many runs its median is of. One file is cut 60/20/20.
CASES = (
    (NARROW, {"train": 250_000}, 3),
    (NARROW, {"train": 500_000}, 3),
    (NARROW, {"train": 1_000_000}, 3),
    (REGRESSOR, {"train": 1_000_000}, 3),
    (NARROW, MILLION_TO_TEST, 3),
    (REGRESSOR, MILLION_TO_TEST, 3),
    (WIDE, {"train": 100_000}, 3),
)


def written(made_up: MadeUp, sizes: dict[str, int], folder: Path) -> list[str]:
    """The command that analyses these rows into ``folder / "run"``."""
    command = [sys.executable, "-m", "alice_viz", "analyze", "--out", str(folder / "run"), "--overwrite"]
    for seed, (role, n_rows) in enumerate(sizes.items()):
        np.savez(folder / role, allow_pickle=False, **made_up.arrays(n_rows, seed, 0.02 if role == "test" else 0))
        command += [f"--{role}", str(folder / f"{role}.npz")]
    return command + (["--unseen"] if len(sizes) == 1 else [])


def measured(command: list[str]) -> tuple[float, float]:
    """Seconds, and the most GB that were resident, mapped files included."""
    start, most = time.perf_counter(), 0
    with empty_cache(), subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        watched = psutil.Process(process.pid)
        while process.poll() is None:
            most = max(most, _high_water(watched))
            time.sleep(0.05)
    if process.returncode:
        raise RuntimeError(f"The command ended with status {process.returncode}.")
    return time.perf_counter() - start, most / 1e9


def _high_water(process: psutil.Process) -> int:
    """Linux keeps the peak itself. Elsewhere, looking often has to do."""
    status = Path(f"/proc/{process.pid}/status")
    lines = status.read_text(encoding="utf-8").splitlines() if status.exists() else []
    peaks = [1024 * int(line.split()[1]) for line in lines if line.startswith("VmHWM")]
    return max([process.memory_info().rss, *peaks])


def case(made_up: MadeUp, sizes: dict[str, int], runs: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        command = written(made_up, sizes, Path(folder))
        times, peaks = zip(*(measured(command) for _ in range(runs)), strict=True)
        record = storage.load(Path(folder) / "run")
        disk = sum(file.stat().st_size for file in (Path(folder) / "run").rglob("*") if file.is_file())
        some = record.on_test(record.settings())
        quality = [
            auroc(scores, some.competent).value for scores in (some.scores, RunRows(record, some, "test").own_scores())
        ]
    rows = " + ".join(f"{count:,}" for count in sizes.values())
    return [
        f"{rows} × {made_up.width:,} × {'regression' if record.scale else f'{made_up.n_classes:,}'}",
        f"{statistics.median(times):.0f}",
        f"{max(peaks):.2f}",
        f"{disk / 1e9:.2f}",
        "{:.3f} ({:.3f})".format(*quality),
        f"{ece(some.scores, some.competent).value:.3f}",
    ]


def scoring() -> str:
    """`score` on a million rows in ten shards."""
    with tempfile.TemporaryDirectory() as name:
        folder, out = Path(name), Path(name) / "scores.parquet"
        measured(written(NARROW, {"train": 100_000}, folder))
        (folder / "shards").mkdir()
        for number in range(10):
            np.savez(folder / "shards" / str(number), allow_pickle=False, **NARROW.arrays(100_000, 10 + number))
        words = ["-m", "alice_viz", "score", folder / "run", folder / "shards", "--out", out, "--overwrite"]
        times, peaks = zip(*(measured([sys.executable, *map(str, words)]) for _ in range(3)), strict=True)
        size = out.stat().st_size / 1e6
    return f"`score`, 1,000,000 rows: {statistics.median(times):.0f} s, {max(peaks):.2f} GB, {size:.0f} MB of Parquet."


def threads() -> str:
    """The CPU time of one analysis, where the libraries have been given more threads than there are cores."""
    arrays = MadeUp(256, 50).arrays(20_000, 0)
    rows = Split.from_arrays(
        logits=arrays["logits"], labels=arrays["labels"], layers={"last": arrays["layer_features"]}
    )

    def cpu_seconds(count: int) -> float:
        with threadpool_limits(count):
            start = time.process_time()
            analyze(rows, unseen=True, cache=False)
            return time.process_time() - start

    cpu_seconds(2)  # loads the libraries, so that the limit reaches them all
    two, eight = (statistics.median(cpu_seconds(count) for _ in range(3)) for count in (2, 8))
    return f"20,000 × 256 × 50 takes {two:.1f} CPU-seconds with two threads, and {eight:.1f} with eight."


def main() -> None:
    data_folder(__doc__)
    header = ["rows × features × classes", "seconds", "peak GB", "GB on disk", "AUROC (softmax's or conformal)", "ECE"]
    print_table(header, [case(*given) for given in CASES])
    print(scoring())
    print(threads())


if __name__ == "__main__":
    main()
