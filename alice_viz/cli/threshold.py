"""`alice-viz threshold`."""

import logging
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from alice_viz.cli import options
from alice_viz.cli.output import in_columns, print_json
from alice_viz.cli.stored_run import labelled_input, open_run
from alice_viz.pipeline.batches import rows_of_saved_point
from alice_viz.pipeline.certificate import Certificate, certify_run, group_cells, missed_words, save_certification
from alice_viz.pipeline.gate import asked_promise
from alice_viz.pipeline.status import HOLDS
from alice_viz.text import percent

logger = logging.getLogger(__name__)


def add_options(parser: ArgumentParser) -> None:
    options.add_run(parser)
    options.add_promise(parser)
    parser.add_argument("--save", action="store_true", help="make it the run's operating point")
    parser.add_argument("--validation", metavar="F", help="certify on these newly labelled rows, or on a saved batch")
    options.add_labels(parser)
    options.add_model_again(parser)


def run(arguments: Namespace) -> None:
    record, settings, confidence = open_run(arguments, idle=("epsilon",))
    promise = asked_promise(record, arguments.risk, confidence, arguments.by, dict(arguments.max_missed))
    rows = labelled_input(record, arguments.validation, arguments) or rows_of_saved_point(record)
    made = certify_run(record, settings, promise, rows)
    if arguments.save and made.point is not None:
        save_certification(record, made)
        logger.info("Saved as the run's operating point.")
    elif arguments.save:
        logger.warning("Nothing was saved, as no threshold is certified.")
    warn_of_doubts(made.certificate, in_json=arguments.json)
    if arguments.json:
        print_json({key: value for key, value in asdict(made.certificate).items() if key != "passed"})
    else:
        print(certificate_in_words(made.certificate))


def warn_of_doubts(certificate: Certificate, *, in_json: bool) -> None:
    """With JSON, nobody may read what is otherwise printed in words."""
    for warning in certificate.warnings + (certificate.caveats if in_json else ()):
        logger.warning("%s", warning)
    if in_json and certificate.reason:
        logger.warning("No threshold can be certified. %s", certificate.reason)
    elif in_json and certificate.status != HOLDS:
        logger.warning("%s", certificate.status_reason)


def certificate_in_words(certificate: Certificate, rows: str = "test rows") -> str:
    if certificate.reason or certificate.coverage is None:
        return f"No threshold can be certified. {certificate.reason}"
    failing = "" if certificate.observed_risk is None else f", and {percent(certificate.observed_risk)} of those fail"
    lines = [
        in_columns(group_cells(certificate)) if certificate.groups else f"epsilon = {certificate.epsilon}",
        certificate.promise,
        f"Of {certificate.test_rows:,} {rows}, {percent(certificate.coverage)} are trusted{failing}. "
        f"{missed_words(certificate)}".strip(),
        f"Status: {certificate.status}. {certificate.status_reason.removeprefix(certificate.promise).strip()}".strip(),
        *certificate.caveats,
        certificate.conditions,
    ]
    return "\n".join(lines)
