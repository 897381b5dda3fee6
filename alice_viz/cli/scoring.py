"""`score` and `monitor`."""

import logging
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from alice_viz.cli.shared import check_output, open_run, print_json
from alice_viz.competence.settings import Settings
from alice_viz.data.split import Split
from alice_viz.exceptions import InputError
from alice_viz.execution.cluster import connected
from alice_viz.execution.files import replacing
from alice_viz.io.shard_folder import shard_files
from alice_viz.models.base import Model, ModelOptions
from alice_viz.models.loading import warn_of_idle_options
from alice_viz.pipeline.certificate import certificate_status
from alice_viz.pipeline.monitoring import BatchSummary, batches
from alice_viz.pipeline.new_rows import model_of, read_new_rows
from alice_viz.store.record import Record
from alice_viz.tables.rows import score_table, write_csv, write_parquet
from alice_viz.tables.shard_scores import shard_scores
from alice_viz.text import counted, listed, percent

logger = logging.getLogger(__name__)


def score(arguments: Namespace) -> None:
    if arguments.out:
        check_output(arguments.out, (".csv", ".parquet"), overwrite=arguments.overwrite)
    record, settings, _ = open_run(arguments, idle=("confidence",))
    certified, why = certificate_status(record, settings)
    if record.notes.operating_point and not certified:
        logger.warning("These trust decisions are not certified. %s", why)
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
        tables = counting(_score_tables(record, settings, arguments))
        if arguments.out is None:
            sys.stdout.flush()
            write_csv(tables, sys.stdout.buffer)
            sys.stdout.buffer.flush()
            return
        with replacing(arguments.out) as file:
            (write_parquet if arguments.out.suffix.lower() == ".parquet" else write_csv)(tables, file)
    at = f"at ε = {settings.epsilon:.4g}, which is {'' if certified else 'not '}certified"
    logger.info("Wrote %s to %s; %s are trusted %s.", counted(rows, "row"), arguments.out, percent(trusted / rows), at)


def _score_tables(record: Record, settings: Settings, arguments: Namespace) -> Iterable[pd.DataFrame]:
    if not arguments.input:
        return [score_table(record.on_test(settings))]
    if shards := shard_files(folder := Path(arguments.input)):
        out = arguments.out
        if out and out.suffix.lower() == ".parquet" and out.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{out} would be read as one more shard of {folder}. Write it outside that folder.")
        return shard_scores(record, shards, settings, _named_model(record, arguments))
    return [score_table(record.on(_new_rows(record, [arguments.input], arguments)[0], settings))]


def monitor(arguments: Namespace) -> None:
    record, settings, confidence = open_run(arguments, idle=("confidence",))
    summaries = [
        batch.summary(record, settings)
        for split in _new_rows(record, arguments.inputs, arguments)
        for batch in batches(record, split, split.source, arguments.time)
    ]
    for summary in summaries:
        if summary.warning:
            logger.warning("%s: %s", summary.name, summary.warning)
    if not arguments.json:
        print("\n".join(_in_words(summary) for summary in summaries))
        return
    # The latest batch stands at the top, so that one batch and a timeline are read alike.
    timeline = [{key: value for key, value in asdict(summary).items() if key != "settings"} for summary in summaries]
    print_json(timeline[-1] | {"batches": timeline, "settings": settings.as_json() | {"confidence": confidence}})


def _named_model(record: Record, arguments: Namespace) -> Model | None:
    options = ModelOptions(weights=arguments.weights, allow_pickle=arguments.allow_pickle)
    if not arguments.model:
        warn_of_idle_options(options)
    return model_of(record, arguments.model, options) if arguments.model else None


def _new_rows(record: Record, names: list[str], arguments: Namespace) -> list[Split]:
    model = _named_model(record, arguments)
    return [read_new_rows(record, name, model, prefer_model=model is not None) for name in names]


def _in_words(summary: BatchSummary) -> str:
    layer = f" The shift shows from layer {summary.moved_layer} on." if summary.moved_layer else ""
    classes = f" Classes that moved: {listed(summary.moved_classes)}." if summary.moved_classes else ""
    return (
        f"{summary.name}: expect the model to be competent on {percent(summary.estimated_competence)} "
        f"({percent(summary.low)} to {percent(summary.high)}) of {counted(summary.rows, 'row')}. "
        f"Unfamiliar share: {percent(summary.unfamiliar_share)}.{layer}{classes}"
    )
