"""`alice-viz report`."""

import logging
from argparse import ArgumentParser, Namespace

from alice_viz.cli import options
from alice_viz.cli.stored_run import open_run
from alice_viz.execution.files import check_output, write_file
from alice_viz.report.run_report import report_html

logger = logging.getLogger(__name__)


def add_options(parser: ArgumentParser) -> None:
    options.add_run(parser)
    options.add_output(parser, "an .html file", required=True)
    parser.add_argument(
        "--no-inputs", action="store_true", help="leave out images, texts, ids and the values of columns"
    )


def run(arguments: Namespace) -> None:
    check_output(arguments.out, (".html", ".htm"), overwrite=arguments.overwrite)
    record, settings, _ = open_run(arguments, idle=("confidence",))
    write_file(arguments.out, report_html(record, record.on_test(settings), raw=not arguments.no_inputs).encode())
    logger.info("Wrote %s.", arguments.out)
