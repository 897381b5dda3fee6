"""`alice-viz score`."""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from alice_viz.cli import options
from alice_viz.cli.stored_run import model_again, new_split, open_run
from alice_viz.cli.table_output import is_parquet, write_tables
from alice_viz.competence.settings import Settings, shown_epsilon
from alice_viz.exceptions import InputError
from alice_viz.execution.cluster import connected
from alice_viz.execution.files import check_output
from alice_viz.io.shard_folder import shard_files
from alice_viz.pipeline.asked_intervals import asked_rule
from alice_viz.pipeline.intervals import DEFAULT_LEVEL
from alice_viz.pipeline.status import Status, warn_unless_certified
from alice_viz.store.record import Record
from alice_viz.tables.scored import scored_rows
from alice_viz.tables.shard_scores import shard_scores
from alice_viz.text import counted, percent

logger = logging.getLogger(__name__)


def add_options(parser: ArgumentParser) -> None:
    options.add_run(parser)
    parser.add_argument("input", nargs="?", metavar="INPUT", help="the rows to score (default: the run's test rows)")
    options.add_model_again(parser)
    options.add_output(parser, "a .csv or .parquet file (default: CSV on standard output)")
    parser.add_argument(
        "--findings",
        action="store_true",
        help="add each row's failure region, its place on the map, and an image's attributes",
    )
    parser.add_argument(
        "--level",
        type=float,
        metavar="L",
        help=f"for a regression: the share of labels that the intervals hold (default: {DEFAULT_LEVEL})",
    )
    options.add_scheduler(parser)


def run(arguments: Namespace) -> None:
    if arguments.out:
        check_output(arguments.out, (".csv", ".parquet"), overwrite=arguments.overwrite)
    record, settings, _ = open_run(arguments, idle=("confidence",))
    for name in () if arguments.input else ("model", "scheduler"):
        if getattr(arguments, name):
            logger.warning("--%s has no effect without an INPUT: the test rows' scores are stored.", name)
    rows = trusted = 0

    def counting(tables: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        nonlocal rows, trusted
        for table in tables:
            rows, trusted = rows + len(table), trusted + int(table["trusted"].sum())
            yield table

    with connected(arguments.scheduler if arguments.input else None):
        scored, status = _score_tables(record, settings, arguments)
        write_tables(counting(scored), arguments.out)
    if arguments.out is None:
        return
    epsilon = "each group's own ε" if settings.groups else f"ε = {shown_epsilon(settings.epsilon)}"
    at = (
        f"at {epsilon}, which is {'certified for inputs like the validation rows' if status.holds else 'not certified'}"
    )
    logger.info("Wrote %s to %s; %s are trusted %s.", counted(rows, "row"), arguments.out, percent(trusted / rows), at)


def _score_tables(record: Record, settings: Settings, arguments: Namespace) -> tuple[Iterable[pd.DataFrame], Status]:
    """Shards are never together in memory, so for them only the settings are looked at."""
    typed, rule = is_parquet(arguments.out), asked_rule(record, settings, arguments.level)
    if not arguments.input:
        assessment = record.on_test(settings)
    elif shards := shard_files(folder := Path(arguments.input)):
        out = arguments.out
        if typed and out.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{out} would be read as one more shard of {folder}. Write it outside that folder.")
        model = model_again(record, arguments)
        tables = shard_scores(record, shards, settings, model, typed=typed, findings=arguments.findings, rule=rule)
        return tables, warn_unless_certified(record, settings)
    else:
        assessment = record.on(new_split(record, arguments.input, model_again(record, arguments)), settings)
    table, status = scored_rows(record, assessment, rule, typed=typed, findings=arguments.findings)
    return [table], status
