"""`threshold` and `check`."""

import logging
from argparse import Namespace
from dataclasses import asdict

from alice_viz.bounds import checked_number
from alice_viz.cli.shared import open_run, print_json
from alice_viz.pipeline.certificate import Certificate, certify_run, promise, save_certificate
from alice_viz.text import exact_percent, percent

logger = logging.getLogger(__name__)


def threshold(arguments: Namespace) -> None:
    record, settings, confidence = open_run(arguments, idle=("epsilon",))
    certificate = certify_run(record, settings, arguments.risk, confidence)
    if arguments.save and certificate.epsilon is not None:
        save_certificate(record, settings, certificate)
        logger.info("Saved as the run's operating point.")
    elif arguments.save:
        logger.warning("Nothing was saved, as no threshold is certified.")
    _warn(certificate, in_json=arguments.json)
    if arguments.json:
        print_json(asdict(certificate))
    else:
        print(_in_words(certificate))


def check(arguments: Namespace) -> int:
    least = checked_number("The least coverage (such as 0.8 for 80%)", arguments.min_coverage, 0, 1)
    record, settings, confidence = open_run(arguments, idle=("epsilon",))
    certificate = certify_run(record, settings, arguments.risk, confidence)
    passed = certificate.coverage is not None and certificate.coverage >= least
    _warn(certificate, in_json=arguments.json)
    if arguments.json:
        print_json({"passed": passed, "min_coverage": least, **asdict(certificate)})
    else:
        print(f"{'Passed' if passed else 'Failed'}: the gate asks for a coverage of {exact_percent(least)}.")
        print(_in_words(certificate))
    return 0 if passed else 1


def _warn(certificate: Certificate, *, in_json: bool) -> None:
    for warning in certificate.warnings:
        logger.warning("%s", warning)
    if in_json and certificate.reason:
        logger.warning("No threshold can be certified. %s", certificate.reason)


def _in_words(certificate: Certificate) -> str:
    if certificate.epsilon is None or certificate.coverage is None:
        return f"No threshold can be certified. {certificate.reason}"
    failing = "" if certificate.observed_risk is None else f", and {percent(certificate.observed_risk)} of those fail"
    return (
        f"epsilon = {certificate.epsilon}\n{promise(certificate.target_risk, certificate.confidence)}\n"
        f"Of {certificate.test_rows:,} test rows, {percent(certificate.coverage)} are trusted{failing}.\n"
        f"{certificate.conditions}"
    )
