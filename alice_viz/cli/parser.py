"""The commands' arguments. This module imports nothing heavy."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from alice_viz.experiments.catalogue import EXPERIMENTS, SIZES
from alice_viz.version import __version__

ERRORS = ("zero-one", "cross-entropy", "mse", "top-k", "distributional")
_FORMS = (
    "torchvision:NAME, hf:NAME, hf:FOLDER, FILE.py:FUNCTION, F.skops, F.joblib, F.pkl, or fit:logistic, forest, "
    "boosting, svm, mlp, cnn, bayes or bayes-temperatures"
)


_LISTING: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "COLUMN"}


class _Parser(argparse.ArgumentParser):
    """No abbreviations: one that works today would break when an option is added."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}. See `{self.prog} --help`.\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="alice-viz",
        description=(
            "On which inputs can this classifier be trusted? Without a command, the dashboard opens on the demo."
        ),
    )
    parser.add_argument("--version", action="version", version=f"alice-viz {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, handler: str, purpose: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        added.set_defaults(handler=handler)
        return added

    _serve(command("serve", "serving.serve", "open the dashboard on stored runs, or on the demo"))
    _analyze(command("analyze", "analysing.analyze", "fit every layer, for both methods, and store a run"))

    score = _on_a_run(command("score", "scoring.score", "write each input's competence score and trust decision"))
    score.add_argument("input", nargs="?", metavar="INPUT", help="the rows to score (default: the run's test rows)")
    _model(score, "the run's model again, for raw input; not needed for one that was trained here")
    _output(score, "a .csv or .parquet file (default: CSV on standard output)")
    _scheduler(score)

    threshold = _on_a_run(command("threshold", "certifying.threshold", "certify a trust threshold for a target risk"))
    _risk(threshold)
    threshold.add_argument("--save", action="store_true", help="make it the run's operating point")

    check = _on_a_run(
        command("check", "certifying.check", "exit with 1 unless a certified threshold reaches a coverage")
    )
    _risk(check)
    check.add_argument(
        "--min-coverage", type=float, required=True, metavar="C", help="least trusted share of the test rows"
    )

    monitor = _on_a_run(command("monitor", "scoring.monitor", "estimate the competent share of batches without labels"))
    monitor.add_argument("inputs", nargs="+", metavar="INPUT", help="a batch; several give a timeline")
    monitor.add_argument("--time", metavar="COLUMN", help="cut the input into a timeline by this column")
    monitor.add_argument("--json", action="store_true", help="write JSON")
    _model(monitor, "the run's model again, for raw input; not needed for one that was trained here")

    report = _on_a_run(command("report", "reporting.report", "write one HTML page that opens offline"))
    _output(report, "an .html file", required=True)
    report.add_argument(
        "--no-inputs", action="store_true", help="leave out images, texts, ids and the values of columns"
    )

    _images(_model(command("layers", "analysing.layers", "list the layers that can be chosen"), _FORMS, required=True))
    _compare(command("compare", "comparing.compare", "compare models on a table, or stored runs on their test rows"))
    _reproduce(command("reproduce", "reproducing.reproduce", "rerun a published table or figure"))
    return parser


def _at_least(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isascii() and text.isdecimal() and least <= int(text) < 2**31):
            raise argparse.ArgumentTypeError(f"give a whole number of at least {least}, not {text!r}")
        return int(text)

    return parse


def _compare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", type=Path, metavar="TABLE | RUN", help="a table, two or more runs, or a file from --out"
    )
    parser.add_argument("--json", action="store_true", help="write JSON")
    parser.add_argument("--report", type=Path, metavar="F", help="also write an .html report")
    _output(parser, "keep a table's comparison in a .json file, for the Compare page")
    models = parser.add_argument_group("models on a table")
    models.add_argument(
        "--model",
        nargs="+",
        action="extend",
        default=[],
        metavar="M",
        help="fit:NAME, or FILE.py:FUNCTION or a file with a scikit-learn classifier; a fit: name that is repeated "
        "gets another seed",
    )
    models.add_argument("--allow-pickle", action="store_true", help="load .pkl or .joblib files, which runs their code")
    models.add_argument("--splits", type=_at_least(2), metavar="N", help="default: 50")
    models.add_argument("--test-share", type=float, metavar="S", help="default: 0.3")
    models.add_argument("--seed", type=_at_least(0), metavar="N", help="default: 0")
    models.add_argument("--group", metavar="COLUMN", help="keep rows with the same value together")
    models.add_argument("--prior-scale", type=float, metavar="S", help="of the Bayesian weights (default: 2.5)")
    models.add_argument("--temperature-scale", type=float, metavar="S", help="of their log β (default: 0.5)")
    models.add_argument(
        "--weights", nargs="+", metavar="MEASURE=W", help="what counts in the recommendation, such as accuracy=3 sce=1"
    )
    _columns(parser)
    runs = _settings(parser.add_argument_group("stored runs"))
    runs.add_argument("--risk", type=float, metavar="A", help="at which coverage is certified (default: 0.02)")


def _reproduce(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=EXPERIMENTS, metavar="NAME", help=", ".join(EXPERIMENTS))
    _output(parser, "a .csv file; a .json file beside it says what made it", required=True)
    parser.add_argument(
        "--size",
        choices=SIZES,
        help="of a network experiment: small (default) takes about 20 minutes on 2 cores, full is the paper's, "
        "and tiny only checks that it runs",
    )
    parser.add_argument(
        "--trials", type=_at_least(1), metavar="N", help="default: as published, or up to 3 at the small size"
    )
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="array files such as cifar10_train.npz, or at full size torchvision's folder (default: download)",
    )
    parser.add_argument("--runs", type=Path, metavar="DIR", help="keep the first trial's runs here")
    parser.add_argument("--seed", type=_at_least(0), default=0, metavar="N", help="default: 0")


def _serve(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="*", type=Path, metavar="RUN", help="folders that `analyze` wrote")
    parser.add_argument("--port", type=int, metavar="N", help="default: the first free one from 8501")
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="the address to listen on; beyond loopback the dashboard is read-only",
    )
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    parser.add_argument("--folder", type=Path, metavar="DIR", help="let the Load page pick files under this folder")
    parser.add_argument(
        "--results", type=Path, metavar="DIR", help="also show what `reproduce` and `compare` wrote into this folder"
    )


def _analyze(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--train", required=True, metavar="F", help="the rows that the model was trained on, with labels"
    )
    parser.add_argument("--validation", metavar="F", help="labelled rows that the model has not seen")
    parser.add_argument("--test", metavar="F", help="the rows to look at; labels are optional")
    parser.add_argument("--out", type=Path, required=True, metavar="RUN", help="the folder to store the run in")
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="replace a run that is there, and keep what people added to it",
    )
    model = _images(_model(parser, f"{_FORMS}; leave it out where the data holds the model's outputs"))
    model.add_argument(
        "--classes",
        nargs="+",
        metavar="NAME",
        help="the outputs' names in order, or a file with one on each line",
    )
    model.add_argument(
        "--layers", nargs="+", metavar="NAME", help="default: a few through the model; see `alice-viz layers`"
    )
    _scheduler(parser)
    _columns(parser)
    held = parser.add_argument_group("holding out missing splits")
    held.add_argument("--unseen", action="store_true", help="state that the model has not seen the rows of --train")
    held.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    held.add_argument("--group", metavar="COLUMN", help="keep rows with the same value together")
    held.add_argument("--time", metavar="COLUMN", help="hold out the latest rows")
    paper = parser.add_argument_group("options of the paper's method")
    paper.add_argument("--covariance", choices=("tied", "per-class"), default="tied", help="default: tied")
    paper.add_argument(
        "--cdf",
        choices=("all", "own-class"),
        default="all",
        help="the training rows in each CDF (default: all)",
    )


def _columns(parser: argparse.ArgumentParser) -> None:
    table = parser.add_argument_group("columns of a table")
    table.add_argument("--target", metavar="COLUMN", help="the label (default: one called label, target, class or y)")
    table.add_argument("--id", metavar="COLUMN", help="the rows' names (default: one called id)")
    table.add_argument("--input", **_LISTING, help="what the model reads (default: all other columns)")
    table.add_argument("--ignore", **_LISTING, help="shown and exported, but not read by the model")


def _on_a_run(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    parser.add_argument("run", type=Path, metavar="RUN", help="a folder that `analyze` wrote")
    shared = _settings(parser.add_argument_group("settings", "A saved operating point replaces the defaults."))
    shared.add_argument("--epsilon", type=float, metavar="E", help="trust threshold (default: 0.9)")
    return parser


def _settings(shared: Any) -> Any:
    shared.add_argument("--method", choices=("calibrated", "paper"), help="default: calibrated")
    shared.add_argument("--layer", metavar="NAME", help="default: all together, or the last for paper")
    shared.add_argument("--error", choices=ERRORS, help="default: zero-one")
    shared.add_argument(
        "--delta",
        type=float,
        metavar="D",
        help="error tolerance (default: 0.2 for cross-entropy, 0.1 / K for mse, else 0.5)",
    )
    shared.add_argument("--k", type=int, help="for top-k (default: 5, or K - 1 if that is less)")
    shared.add_argument("--confidence", type=float, metavar="C", help="of a certificate (default: 0.9)")
    return shared


def _model(parser: argparse.ArgumentParser, what: str, *, required: bool = False) -> Any:
    group = parser.add_argument_group("the model")
    group.add_argument("--model", metavar="M", required=required, help=what)
    group.add_argument("--weights", type=Path, metavar="F", help="a checkpoint for torchvision:NAME")
    group.add_argument(
        "--allow-pickle", action="store_true", help="load a .pkl or .joblib model, which runs the code in it"
    )
    return group


def _images(group: Any) -> Any:
    group.add_argument(
        "--image-size",
        type=int,
        metavar="N",
        help="resize images to N × N (default: as the architecture does)",
    )
    group.add_argument("--mean", type=float, nargs="+", metavar="X", help="subtracted from images on a scale of 0 to 1")
    group.add_argument("--std", type=float, nargs="+", metavar="X", help="what they are then divided by")
    return group


def _scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="do the work on this Dask cluster (docs/scale.md)")


def _risk(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--risk",
        type=float,
        required=True,
        metavar="A",
        help="most errors among trusted inputs, such as 0.02",
    )
    parser.add_argument("--json", action="store_true", help="write JSON")


def _output(parser: argparse.ArgumentParser, what: str, *, required: bool = False) -> None:
    parser.add_argument("--out", type=Path, metavar="F", required=required, help=what)
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it exists")
