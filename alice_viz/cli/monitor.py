"""`alice-viz monitor`."""

import logging
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from functools import partial

from alice_viz.cli import options
from alice_viz.cli.output import print_error, print_json
from alice_viz.cli.stored_run import model_again, new_split, open_run
from alice_viz.data.split import Split
from alice_viz.evaluation.shift import FEWEST_ROWS, NOTABLE_SHARE
from alice_viz.exceptions import InputError
from alice_viz.execution.cluster import connected
from alice_viz.io.reading import is_sharded
from alice_viz.pipeline.batches import Batch, batches
from alice_viz.pipeline.monitoring import BatchSummary, moved_words, observed_words, summarise
from alice_viz.pipeline.status import CONTRADICTED, HOLDS
from alice_viz.pipeline.timeline import keep, labelled, saved_rows, shown_names
from alice_viz.store.batches import load_batch, save_batch, saved_batches
from alice_viz.store.record import Record
from alice_viz.text import counted, percent

logger = logging.getLogger(__name__)


def add_options(parser: ArgumentParser) -> None:
    options.add_run(parser)
    parser.add_argument(
        "inputs", nargs="*", metavar="INPUT", help="a batch; several give a timeline (default: the saved batches)"
    )
    parser.add_argument("--time", metavar="COLUMN", help="cut the input into a timeline by this column")
    options.add_labels(parser)
    parser.add_argument("--save", action="store_true", help="keep the batches, and their labels, with the run")
    parser.add_argument("--fail-on-shift", action="store_true", help="exit with 1 if a batch has shifted")
    parser.add_argument(
        "--fail-on-drop", action="store_true", help="exit with 1 only if the competent share probably fell"
    )
    parser.add_argument("--json", action="store_true", help="write JSON")
    options.add_model_again(parser)
    options.add_scheduler(parser)


def run(arguments: Namespace) -> int:
    with connected(arguments.scheduler, spare=any(map(is_sharded, arguments.inputs))):
        return _monitor(arguments)


def _monitor(arguments: Namespace) -> int:
    """A batch that cannot be read is reported, and the others are still looked at."""
    record, settings, confidence = open_run(arguments, idle=("confidence",))
    faults: list[str] = []
    read = _read(record, arguments, faults)
    summaries = []
    for name, split in zip(read, labelled(record, list(read.values()), arguments.labels) if read else (), strict=True):
        try:
            found = batches(record, split, name, arguments.time)
            summaries += [summarise(record, batch, settings) for batch in found]
        except InputError as error:
            faults.append(str(error))
            continue
        if arguments.save:
            _save(record, split, found, is_new=bool(arguments.inputs) and saved_rows(record, name) is None)
    for summary in summaries:
        if summary.warning:
            logger.warning("%s: %s", summary.name, summary.warning)
    for fault in faults:
        print_error(fault)
    if summaries and arguments.json:
        # The latest batch stands at the top, so that one batch and a timeline are read alike.
        timeline = [
            {key: value for key, value in asdict(summary).items() if key != "settings"} for summary in summaries
        ]
        print_json(timeline[-1] | {"batches": timeline, "settings": settings.as_json() | {"confidence": confidence}})
    elif summaries:
        print("\n".join(_in_words(summary, certified=bool(record.notes.operating_point)) for summary in summaries))
    if arguments.fail_on_shift and any(summary.shifted for summary in summaries):
        return 1
    if arguments.fail_on_drop and any(summary.dropped or summary.status == CONTRADICTED for summary in summaries):
        return 1
    gate = "--fail-on-shift" if arguments.fail_on_shift else "--fail-on-drop" if arguments.fail_on_drop else None
    if gate and summaries and not any(summary.checked and summary.rows >= FEWEST_ROWS for summary in summaries):
        raise InputError(f"{gate} could not check these rows, as they are too few. Give a larger batch.")
    return 2 if faults else 0


def _read(record: Record, arguments: Namespace, faults: list[str]) -> dict[str, Split]:
    """The rows of each batch by its name."""
    if arguments.inputs:
        model = model_again(record, arguments)
        readers = {path: partial(new_split, record, path, model) for path in arguments.inputs}
    else:
        saved = saved_batches(record)
        if not saved.entries and not saved.faults:
            raise InputError(f"{arguments.run} has no saved batch. Give an INPUT, and keep it with --save.")
        faults += saved.faults.values()
        names = shown_names(saved.entries)
        readers = {
            name: partial(load_batch, record, entry.key) for name, entry in zip(names, saved.entries, strict=True)
        }
    read = {}
    for name, reader in readers.items():
        try:
            read[name] = reader()
        except InputError as error:
            faults.append(str(error))
    return read


def _save(record: Record, split: Split, found: list[Batch], *, is_new: bool) -> None:
    """A saved batch is not cut into periods again: only its labels can be new."""
    if not is_new:
        save_batch(record, split.source, split)
        return
    for batch in found:
        keep(record, batch)
    logger.info("Saved %s with the run, as %s.", split.source, counted(len(found), "batch"))


def _in_words(summary: BatchSummary, *, certified: bool) -> str:
    by_chance = summary.unfamiliar_share >= NOTABLE_SHARE and not summary.shifted
    words = (
        f"{summary.name}: expect the model to be competent on {percent(summary.estimated_competence)} "
        f"({percent(summary.low)} to {percent(summary.high)}) of {counted(summary.rows, 'row')}. "
        f"Unfamiliar share: {percent(summary.unfamiliar_share)}{', within chance' if by_chance else ''}."
    )
    words += f" {observed}" if (observed := observed_words(summary)) else ""
    words += f" The shift shows from layer {summary.moved_layer} on." if summary.moved_layer else ""
    words += f" {moved}" if (moved := moved_words(summary)) else ""
    words += f" Columns that moved: {'; '.join(summary.column_changes[:8])}." if summary.column_changes else ""
    words += "" if summary.checked else " Could not check for a shift."
    why = "" if summary.warning or summary.status == HOLDS else f" {summary.status_reason}"
    return words + (f" Certificate: {summary.status}.{why}" if certified else "")
