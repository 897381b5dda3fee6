"""The options that several commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from alice_viz.competence.errors import ERRORS
from alice_viz.competence.methods import DEFAULT_METHOD, METHODS, default_first
from alice_viz.competence.regression.errors import REGRESSION_ERRORS

LISTING: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "COLUMN"}


def at_least(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isascii() and text.isdecimal() and least <= int(text) < 2**31):
            raise argparse.ArgumentTypeError(f"give a whole number of at least {least}, not {text!r}")
        return int(text)

    return parse


def add_columns(parser: argparse.ArgumentParser) -> Any:
    table = parser.add_argument_group("columns of a table")
    table.add_argument("--target", metavar="COLUMN", help="the label (default: label, target, class, y, y_true...)")
    table.add_argument("--id", metavar="COLUMN", help="the rows' names (default: one called id)")
    table.add_argument("--input", **LISTING, help="what the model reads (default: all other columns)")
    table.add_argument("--ignore", **LISTING, help="shown and exported, but not read by the model")
    return table


def add_folder(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a folder that `analyze` wrote")


def add_run(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)
    shared = add_settings(parser.add_argument_group("settings", "A saved operating point replaces the defaults."))
    shared.add_argument("--epsilon", type=float, metavar="E", help="trust threshold (default: 0.9)")


def add_settings(shared: Any) -> Any:
    shared.add_argument("--method", choices=default_first(METHODS), help=f"default: {DEFAULT_METHOD}")
    shared.add_argument("--layer", metavar="NAME", help="default: all together, or the last for paper")
    shared.add_argument(
        "--error",
        metavar=f"{{{','.join([*ERRORS, *REGRESSION_ERRORS])}}}|F",
        help="or a table of costs; absolute and relative are a regression's (default: zero-one, or absolute)",
    )
    shared.add_argument(
        "--delta",
        type=_number_or_amount,
        metavar="D",
        help="error tolerance (default: 0.2 for cross-entropy, 0.1 / K for mse, else 0.5). A regression's is in the "
        "label's units, or under relative error a share such as 0.1 or 10%% (default: a round number that about four "
        "errors in five are under)",
    )
    shared.add_argument("--k", type=int, help="for top-k (default: 5, or K - 1 if that is less)")
    shared.add_argument("--confidence", type=float, metavar="C", help="of a certificate (default: 0.9)")
    return shared


def add_model(parser: argparse.ArgumentParser, what: str, *, required: bool = False) -> Any:
    group = parser.add_argument_group("the model")
    group.add_argument("--model", metavar="M", required=required, help=what)
    group.add_argument("--weights", type=Path, metavar="F", help="a checkpoint for torchvision:NAME or timm:NAME")
    group.add_argument(
        "--allow-pickle", action="store_true", help="load a .pkl or .joblib model, which runs the code in it"
    )
    return group


def add_model_again(parser: argparse.ArgumentParser) -> None:
    add_model(parser, "the run's model again, for raw input; not needed for one that was trained here")


def add_images(group: Any) -> None:
    group.add_argument(
        "--image-size",
        type=int,
        metavar="N",
        help="resize images to N × N (default: as the architecture does)",
    )
    group.add_argument("--mean", type=float, nargs="+", metavar="X", help="subtracted from images on a scale of 0 to 1")
    group.add_argument("--std", type=float, nargs="+", metavar="X", help="what they are then divided by")


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="do the work on this Dask cluster (docs/cluster.md)")


def add_promise(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the promise", "Without --risk and --max-missed, it is the saved one.")
    group.add_argument("--risk", type=float, metavar="A", help="most errors among trusted inputs, such as 0.02")
    group.add_argument("--by", metavar="predicted|COLUMN", help="give each group an epsilon of its own, valid together")
    group.add_argument(
        "--max-missed",
        type=_class_and_share,
        nargs="+",
        action="extend",
        default=[],
        metavar="CLASS=R",
        help="for a classifier: at most this share of the class's true rows is trusted and wrong",
    )
    add_json(parser)


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="write JSON")


def _number_or_amount(text: str) -> float | str:
    """Only the run can tell what "10%" or "$20,000" means."""
    try:
        return float(text)
    except ValueError:
        return text


def _class_and_share(text: str) -> tuple[str, str]:
    name, _, share = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"give a class and a share, such as fraud=0.1, not {text!r}")
    return name, share


def add_labels(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--labels", type=Path, metavar="F", help="a table of ids and labels, joined to the rows by id")


def add_output(parser: argparse.ArgumentParser, what: str, *, required: bool = False) -> None:
    parser.add_argument("--out", type=Path, metavar="F", required=required, help=what)
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it exists")
