"""`alice-viz threshold`."""

import logging
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from alice_viz.cli import options
from alice_viz.cli.output import print_json
from alice_viz.cli.stored_run import open_run
from alice_viz.pipeline.certificate import Certificate, certify_run, promise, save_certificate
from alice_viz.text import percent

logger = logging.getLogger(__name__)


def add_options(parser: ArgumentParser) -> None:
    options.add_run(parser)
    options.add_risk(parser)
    parser.add_argument("--save", action="store_true", help="make it the run's operating point")


def run(arguments: Namespace) -> None:
    record, settings, confidence = open_run(arguments, idle=("epsilon",))
    certificate = certify_run(record, settings, arguments.risk, confidence)
    if arguments.save and certificate.epsilon is not None:
        save_certificate(record, settings, certificate)
        logger.info("Saved as the run's operating point.")
    elif arguments.save:
        logger.warning("Nothing was saved, as no threshold is certified.")
    warn_of_doubts(certificate, in_json=arguments.json)
    if arguments.json:
        print_json(asdict(certificate))
    else:
        print(certificate_in_words(certificate))


def warn_of_doubts(certificate: Certificate, *, in_json: bool) -> None:
    for warning in certificate.warnings:
        logger.warning("%s", warning)
    if in_json and certificate.reason:
        logger.warning("No threshold can be certified. %s", certificate.reason)


def certificate_in_words(certificate: Certificate) -> str:
    if certificate.epsilon is None or certificate.coverage is None:
        return f"No threshold can be certified. {certificate.reason}"
    failing = "" if certificate.observed_risk is None else f", and {percent(certificate.observed_risk)} of those fail"
    return (
        f"epsilon = {certificate.epsilon}\n{promise(certificate.target_risk, certificate.confidence)}\n"
        f"Of {certificate.test_rows:,} test rows, {percent(certificate.coverage)} are trusted{failing}.\n"
        f"{certificate.conditions}"
    )
