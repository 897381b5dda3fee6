"""`alice-viz compare`."""

import logging
import math
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from alice_viz.cli import options
from alice_viz.cli.output import in_columns, print_json
from alice_viz.comparison.candidates import candidates, common_task
from alice_viz.comparison.measures import MEASURES, REGRESSION_MEASURES
from alice_viz.comparison.outcome import (
    Comparison,
    about,
    checked_weights,
    content_of,
    is_comparison,
    is_regression,
    read_comparison,
    regression_notes,
    sampler_notes,
    summary_cells,
    write_comparison,
)
from alice_viz.comparison.stored_runs import USUAL_RISK, side_by_side, warn_of_doubts
from alice_viz.comparison.study import SPLITS, TEST_SHARE
from alice_viz.comparison.table_studies import JUDGING, study_of_file
from alice_viz.competence.settings import DEFAULT_CONFIDENCE
from alice_viz.data.tasks import REGRESSION, TASKS
from alice_viz.display import Cell
from alice_viz.exceptions import InputError
from alice_viz.execution.files import check_output, write_file
from alice_viz.io.roles import ColumnRoles
from alice_viz.report.comparison_report import runs_report, table_report
from alice_viz.report.sections import MOST_REGIONS, difference_cells, run_cells
from alice_viz.store import storage
from alice_viz.text import listed, percent

_PRIORS = ("prior_scale", "temperature_scale")
_OF_A_TABLE = (
    "model",
    "target",
    "id",
    "input",
    "ignore",
    "group",
    "splits",
    "test_share",
    "seed",
    "out",
    "task",
    *_PRIORS,
)
_SETTINGS = ("method", "layer", "error", "delta", "k")
_OF_RUNS = (*_SETTINGS, "risk", "confidence")

logger = logging.getLogger(__name__)


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", type=Path, metavar="TABLE | RUN", help="a table, two or more runs, or a file from --out"
    )
    parser.add_argument("--json", action="store_true", help="write JSON")
    parser.add_argument("--report", type=Path, metavar="F", help="also write an .html report")
    options.add_output(parser, "keep a table's comparison in a .json file, for the Compare page")
    models = parser.add_argument_group("models on a table")
    models.add_argument(
        "--model",
        nargs="+",
        action="extend",
        default=[],
        metavar="M",
        help="fit:NAME, or FILE.py:FUNCTION or a file with a scikit-learn estimator; a fit: name that is repeated "
        "gets another seed",
    )
    models.add_argument(
        "--task", choices=TASKS, help="whether the label is a class or a number (default: as the models show)"
    )
    models.add_argument("--allow-pickle", action="store_true", help="load .pkl or .joblib files, which runs their code")
    models.add_argument("--splits", type=options.at_least(2), metavar="N", help="default: 50")
    models.add_argument("--test-share", type=float, metavar="S", help="default: 0.3")
    models.add_argument("--seed", type=options.at_least(0), metavar="N", help="default: 0")
    models.add_argument("--group", metavar="COLUMN", help="keep rows with the same value together")
    models.add_argument("--prior-scale", type=float, metavar="S", help="of the Bayesian weights (default: 2.5)")
    models.add_argument("--temperature-scale", type=float, metavar="S", help="of their log β (default: 0.5)")
    models.add_argument(
        "--weights",
        nargs="+",
        metavar="MEASURE=W",
        help="what counts in the recommendation, such as accuracy=3 sce=1, or for a regression mae=3 coverage=1",
    )
    options.add_columns(parser)
    runs = options.add_settings(
        parser.add_argument_group(
            "stored runs", "Regressors on a table take --error, --delta, --risk and --confidence too."
        )
    )
    runs.add_argument("--risk", type=float, metavar="A", help="at which coverage is certified (default: 0.02)")
    runs.add_argument(
        "--fail-on-regression",
        action="store_true",
        help="exit with 1 if a later run is significantly worse than the first: in the rows that it handles or, for a "
        "regression, in MAE or RMSE",
    )


def run(arguments: Namespace) -> int:
    paths = arguments.inputs
    if arguments.report:
        check_output(arguments.report, (".html", ".htm"), overwrite=arguments.overwrite)
    if len(paths) > 1:
        _warn_of_idle(arguments, (*_OF_A_TABLE, "weights"), "on stored runs")
        return int(_runs(arguments) and arguments.fail_on_regression)
    if storage.is_run(paths[0]):
        raise InputError(f"{paths[0]} is a single run. Give two runs or more, or a table with --model.")
    if arguments.fail_on_regression:
        raise InputError("--fail-on-regression needs stored runs. Analyse each model, and give the earlier run first.")
    if is_comparison(paths[0]) or (paths[0].suffix.lower() == ".json" and paths[0].is_file() and not arguments.model):
        _warn_of_idle(arguments, (*_OF_A_TABLE, *_OF_RUNS), "on a finished comparison")
        comparison = read_comparison(paths[0])
        _show(comparison, _weights(arguments.weights, content_of(comparison).get("task")), arguments)
    else:
        _show(*_table(arguments), arguments)
    return 0


def _warn_of_idle(arguments: Namespace, names: Sequence[str], where: str) -> None:
    for name in names:
        if getattr(arguments, name) not in (None, []):
            logger.warning("--%s has no effect %s.", name.replace("_", "-"), where)


def _weights(given: list[str] | None, task: str | None) -> dict[str, float] | None:
    measures = REGRESSION_MEASURES if task == REGRESSION else MEASURES
    return None if given is None else checked_weights(dict(text.partition("=")[::2] for text in given), measures)


def _table(arguments: Namespace) -> tuple[Comparison, dict[str, float] | None]:
    """With the weights, which are checked before any model is trained."""
    if arguments.out:
        check_output(arguments.out, (".json",), overwrite=arguments.overwrite)
    priors = {name: getattr(arguments, name) for name in _PRIORS if getattr(arguments, name) is not None}
    models = candidates(arguments.model, priors=priors, allow_pickle=arguments.allow_pickle)
    task = common_task(models, arguments.task)
    _warn_of_idle(arguments, [name for name in _OF_RUNS if task != REGRESSION or name not in JUDGING], "on a table")
    weights = _weights(arguments.weights, task)
    if not any(spec.startswith("fit:bayes") for spec in arguments.model):
        _warn_of_idle(arguments, _PRIORS, "without fit:bayes or fit:bayes-temperatures")
    roles = ColumnRoles(arguments.target, arguments.id, tuple(arguments.input), tuple(arguments.ignore), task=task)
    share = TEST_SHARE if arguments.test_share is None else arguments.test_share
    judging = {name: getattr(arguments, name) for name in JUDGING}
    study = study_of_file(arguments.inputs[0], roles, models, share, arguments.group, judging)
    comparison = study.run(arguments.splits or SPLITS, arguments.seed or 0)
    if arguments.out:
        write_comparison(comparison, arguments.out)
        logger.info("Wrote %s. Open it with: alice-viz serve --results %s", arguments.out, arguments.out.parent)
    return comparison, weights


def _show(comparison: Comparison, weights: dict[str, float] | None, arguments: Namespace) -> None:
    answer, notes = comparison.recommendation(weights), sampler_notes(comparison)
    if arguments.report:
        _write_report(arguments.report, table_report(comparison, weights))
    for words, bad in notes:
        logger.log(logging.WARNING if bad else logging.INFO, "%s", words)
    if arguments.json:
        tables: dict[str, Any] = {
            name: _records(getattr(comparison, name)) for name in ("summary", "differences", "splits")
        }
        if is_regression(comparison):
            tables["settings"] = {name: content_of(comparison)[name] for name in JUDGING}
        print_json({"recommendation": answer, "about": about(comparison), **tables})
        return
    header, rows = summary_cells(comparison)
    cells = [
        [name.text, *(f"{c.text} {c.mark if c.text != 'not defined' else ''}" for c in rest)] for name, *rest in rows
    ]
    reasons = comparison.summary.query("measure == 'waic' and reason != ''")
    why = [
        f"WAIC and PSIS-LOO are not defined for {listed(part['model'], 12)}: {reason}."
        for reason, part in reasons.groupby("reason")
    ]
    print(
        "\n".join(
            [answer, f"{about(comparison)}.", "", in_columns([header, *cells]), "", *why, *regression_notes(comparison)]
        ).rstrip()
    )


def _runs(arguments: Namespace) -> bool:
    """Returns whether a later run is worse than the first."""
    paths = arguments.inputs
    names = [path.resolve().name for path in paths]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("One run is named twice. Give different runs.")
    names = names if len(set(names)) == len(names) else list(map(str, paths))
    records = {name: storage.load(path) for name, path in zip(names, paths, strict=True)}
    risk = USUAL_RISK if arguments.risk is None else arguments.risk
    confidence = DEFAULT_CONFIDENCE if arguments.confidence is None else arguments.confidence
    compared = side_by_side(records, risk, confidence, **{name: getattr(arguments, name) for name in _SETTINGS})
    settings = compared.settings
    warn_of_doubts(compared, delta=arguments.delta, k=arguments.k)
    if arguments.report:
        _write_report(arguments.report, runs_report(compared))
    if arguments.json:
        tables = {"runs": compared.summary, "pairs": compared.pairs, "regions": compared.regions}
        tables |= {"differences": compared.differences} if compared.scale else {}
        chosen = {name: settings.as_json()[name] for name in _SETTINGS} | {"confidence": confidence}
        about = {
            "answer": compared.sentence,
            "target_risk": risk,
            "conditions": compared.conditions,
            "settings": chosen,
            "regressions": compared.regressions,
        }
        print_json(about | {name: _records(table) for name, table in tables.items()})
        return bool(compared.regressions)
    lines = [compared.sentence, "", _in_columns(*run_cells(compared)), ""]
    if compared.scale:
        lines += [
            _in_columns(*difference_cells(compared.differences, compared.scale.unit)),
            "",
            str(compared.judged_at),
        ]
    lines += [f"{name}: {c.reason}" for name, c in compared.certificates.items() if c.reason]
    lines += [
        f"Only {r.first} handles {r.only_first:,} rows, and only {r.second} {r.only_second:,}. Better: {r.better}."
        for r in compared.pairs.itertuples()
    ]
    lines += [
        f'In "{r.region}" ({r.rows:,} rows), {r.first} fails on {percent(r.first_fails)} and {r.second} on '
        f"{percent(r.second_fails)}. Better: {r.better}."
        for r in compared.regions.head(MOST_REGIONS).itertuples()
    ]
    if arguments.fail_on_regression:
        worse = listed(compared.regressions)
        lines.insert(
            0,
            f"Failed: significantly worse than {names[0]}: {worse}."
            if worse
            else f"Passed: no run is significantly worse than {names[0]}.",
        )
    print("\n".join([*lines, compared.conditions]))
    return bool(compared.regressions)


def _in_columns(header: list[str], rows: list[list[Cell]]) -> str:
    return in_columns([header, *([cell.text for cell in row] for row in rows)])


def _write_report(path: Path, html: str) -> None:
    write_file(path, html.encode())
    logger.info("Wrote %s.", path)


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.astype(object).where(table.notna() & ~table.isin([math.inf, -math.inf]), None).to_dict("records")
