"""`alice-viz labels`."""

import logging
from argparse import ArgumentParser, Namespace

from alice_viz.cli import options
from alice_viz.cli.table_output import is_parquet, write_tables
from alice_viz.execution.files import check_output
from alice_viz.label_noise.suspects import WRONG_LABEL
from alice_viz.pipeline.label_check import suspects_of
from alice_viz.store import storage
from alice_viz.tables.suspects import ALL, KINDS, SPLITS, suspect_list

logger = logging.getLogger(__name__)


def add_options(parser: ArgumentParser) -> None:
    options.add_folder(parser)
    parser.add_argument("--split", choices=SPLITS, default=ALL, help="the rows to list (default: all)")
    parser.add_argument(
        "--kind",
        type=lambda text: text.replace("-", " "),
        choices=KINDS,
        default=WRONG_LABEL,
        help=f"default: {WRONG_LABEL}",
    )
    parser.add_argument("--n", type=options.at_least(1), metavar="N", help="list the N likeliest, however unlikely")
    options.add_output(parser, "a .csv or .parquet file (default: CSV on standard output)")


def run(arguments: Namespace) -> None:
    if arguments.out:
        check_output(arguments.out, (".csv", ".parquet"), overwrite=arguments.overwrite)
    record = storage.load(arguments.run)
    found = suspects_of(record)
    chosen = suspect_list(record, found, arguments.split, arguments.kind, arguments.n)
    write_tables([chosen.table(typed=is_parquet(arguments.out))], arguments.out)
    logger.info("%s", suspect_list(record, found, arguments.split, arguments.kind).sentence)
