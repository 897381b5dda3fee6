"""`alice-viz monitor`."""

import logging
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from alice_viz.cli import options
from alice_viz.cli.output import print_json
from alice_viz.cli.stored_run import new_splits, open_run
from alice_viz.pipeline.monitoring import BatchSummary, batches
from alice_viz.text import counted, listed, percent

logger = logging.getLogger(__name__)


def add_options(parser: ArgumentParser) -> None:
    options.add_run(parser)
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="a batch; several give a timeline")
    parser.add_argument("--time", metavar="COLUMN", help="cut the input into a timeline by this column")
    parser.add_argument("--json", action="store_true", help="write JSON")
    options.add_model_again(parser)


def run(arguments: Namespace) -> None:
    record, settings, confidence = open_run(arguments, idle=("confidence",))
    summaries = [
        batch.summary(record, settings)
        for split in new_splits(record, arguments.inputs, arguments)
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


def _in_words(summary: BatchSummary) -> str:
    layer = f" The shift shows from layer {summary.moved_layer} on." if summary.moved_layer else ""
    classes = f" Classes that moved: {listed(summary.moved_classes)}." if summary.moved_classes else ""
    return (
        f"{summary.name}: expect the model to be competent on {percent(summary.estimated_competence)} "
        f"({percent(summary.low)} to {percent(summary.high)}) of {counted(summary.rows, 'row')}. "
        f"Unfamiliar share: {percent(summary.unfamiliar_share)}.{layer}{classes}"
    )
