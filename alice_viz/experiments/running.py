"""Running an experiment's trials, and resuming them."""

import os
import time
from datetime import UTC, datetime
from functools import partial
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from alice_viz.data.holdout import nth_seed
from alice_viz.execution import progress
from alice_viz.execution.journal import Journal
from alice_viz.experiments.catalogue import EXPERIMENTS
from alice_viz.experiments.results import Origin, Result, summarised, write_result
from alice_viz.experiments.sizes import SIZES
from alice_viz.experiments.trial import Plan, Trial
from alice_viz.version import __version__


def plan_of(name: str, size: str, data: Path | None) -> Plan:
    module, function = EXPERIMENTS[name].plan.split(".")
    make = getattr(import_module(f"alice_viz.experiments.{module}"), function)
    if not EXPERIMENTS[name].network:
        return make()
    from alice_viz.experiments.images import ImageSets

    return make(SIZES[name][size], ImageSets(data, download=size == "full"))


def reproduce(
    name: str,
    out: Path,
    *,
    size: str = "small",
    trials: int | None = None,
    data: Path | None = None,
    runs: Path | None = None,
    seed: int = 0,
) -> Result:
    """Write the result to ``out``. ``runs`` keeps the first trial's runs."""
    network, plan = EXPERIMENTS[name].network, plan_of(name, size, data)
    trials, size = trials or plan.trials, size if network else "full"
    journal = Journal(name, size, seed, plan.deciding, runs and runs.resolve())

    def run(number: int) -> dict[str, Any]:
        progress.report(f"Trial {number + 1} of {trials}", number / trials)
        trial = Trial(number, nth_seed(seed, number), journal.folder / str(number), None if number else runs, name)
        start = time.perf_counter()
        with progress.reporting(True):  # the steps of its analyses are not told
            plan.run(trial)
        return {"values": trial.values, "details": trial.details, "seconds": time.perf_counter() - start}

    done = [journal.step(f"trial-{number}", partial(run, number)) for number in range(trials)]
    libraries = ["numpy", "scikit-learn"]
    if network:
        libraries.append("torch")
    if name == "iris":
        libraries.append("numpyro")
    origin = Origin(
        experiment=name,
        size=size,
        data=plan.data,
        setting=plan.setting,
        trials=trials,
        seed=seed,
        device=plan.device,
        cores=os.cpu_count() or 1,
        seconds=round(sum(trial["seconds"] for trial in done), 1),
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        libraries={"alice-viz": __version__} | {library: version(library) for library in libraries},
        notes=list(plan.notes),
    )
    table = summarised([value for trial in done for value in trial["values"]])
    result = Result(origin, table, plan.gather([trial["details"] for trial in done]))
    write_result(result, out)
    journal.finish()
    return result
