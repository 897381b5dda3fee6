"""`alice-viz reproduce`."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from alice_viz.cli import options
from alice_viz.cli.output import quoted
from alice_viz.comparison.outcome import Comparison, sampler_notes
from alice_viz.exceptions import InputError
from alice_viz.execution.files import check_output
from alice_viz.experiments import running
from alice_viz.experiments.catalogue import EXPERIMENTS, SIZES
from alice_viz.experiments.results import Result, origin_path, side_by_side
from alice_viz.store import storage

logger = logging.getLogger(__name__)


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("name", choices=EXPERIMENTS, metavar="NAME", help=", ".join(EXPERIMENTS))
    options.add_output(parser, "a .csv file; a .json file beside it says what made it", required=True)
    parser.add_argument(
        "--size",
        choices=SIZES,
        help="of a network experiment: small (default) takes about 20 minutes on 2 cores, full is the paper's, "
        "and tiny only checks that it runs",
    )
    parser.add_argument(
        "--trials", type=options.at_least(1), metavar="N", help="default: as published, or up to 3 at the small size"
    )
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="array files such as cifar10_train.npz, or at full size torchvision's folder (default: download)",
    )
    parser.add_argument("--runs", type=Path, metavar="DIR", help="keep the first trial's runs here")
    parser.add_argument("--seed", type=options.at_least(0), default=0, metavar="N", help="default: 0")


def run(arguments: Namespace) -> None:
    name, out, runs = arguments.name, arguments.out, arguments.runs
    check_output(out, (".csv",), overwrite=arguments.overwrite)
    check_output(origin_path(out), (".json",), overwrite=arguments.overwrite)
    idle = [] if EXPERIMENTS[name].network else ["size", "data"]
    if name == "iris":
        idle.append("runs")
    for option in idle:
        if getattr(arguments, option):
            logger.warning("--%s has no effect on %s.", option, name)
    if runs and name != "iris":
        _check_runs(runs, name, overwrite=arguments.overwrite)
    result = running.reproduce(
        name,
        out,
        size=arguments.size or "small",
        trials=arguments.trials,
        data=arguments.data,
        runs=runs,
        seed=arguments.seed,
    )
    print(_in_words(result))
    print(f"Wrote {out}, and what made it to {origin_path(out)}.")
    kept = f"{quoted(runs)}/{name}* " if runs and name != "iris" else ""
    page = "Compare" if name == "iris" else "Paper"
    print(f"See it on the {page} page of: alice-viz serve {kept}--results {quoted(out.parent)}")


def _check_runs(folder: Path, name: str, *, overwrite: bool) -> None:
    storage.check_destination(folder / name, overwrite=True)
    # An interrupted attempt has left runs of its own, which are written again.
    for path in [] if overwrite else folder.glob(f"{name}*"):
        if storage.is_run(path) and not any(
            f"reproduce {name}`" in message for message in storage.read_manifest(path)["messages"]
        ):
            raise InputError(f"{path} holds another run. Choose another folder, or replace it with --overwrite.")


def _in_words(result: Result) -> str:
    origin, table = result.origin, result.table
    if origin.experiment == "iris":
        title, shown = "Measured", table.drop(columns=["error", "estimator"])
        more = [words for words, _ in sampler_notes(Comparison(result.details))]
    else:
        metric = EXPERIMENTS[origin.experiment].headline
        title, shown, more = f"{metric}: mean ± deviation (published)", side_by_side(table, metric), []
    return "\n".join([origin.summary, "", title, shown.to_string(index=False, na_rep=""), "", *origin.notes, *more])
