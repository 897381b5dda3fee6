"""`report`."""

import logging
from argparse import Namespace

from alice_viz.cli.shared import check_output, open_run
from alice_viz.execution.files import write_file
from alice_viz.report.run_report import report_html

logger = logging.getLogger(__name__)


def report(arguments: Namespace) -> None:
    check_output(arguments.out, (".html", ".htm"), overwrite=arguments.overwrite)
    record, settings, _ = open_run(arguments, idle=("confidence",))
    write_file(arguments.out, report_html(record, record.on_test(settings), raw=not arguments.no_inputs).encode())
    logger.info("Wrote %s.", arguments.out)
