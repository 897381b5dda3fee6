"""`alice-viz check`."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from alice_viz.bounds import checked_number
from alice_viz.cli import options
from alice_viz.cli.output import print_json
from alice_viz.cli.stored_run import open_run
from alice_viz.cli.threshold import certificate_in_words, warn_of_doubts
from alice_viz.pipeline.certificate import certify_run
from alice_viz.text import exact_percent


def add_options(parser: ArgumentParser) -> None:
    options.add_run(parser)
    options.add_risk(parser)
    parser.add_argument(
        "--min-coverage", type=float, required=True, metavar="C", help="least trusted share of the test rows"
    )


def run(arguments: Namespace) -> int:
    least = checked_number("The least coverage (such as 0.8 for 80%)", arguments.min_coverage, 0, 1)
    record, settings, confidence = open_run(arguments, idle=("epsilon",))
    certificate = certify_run(record, settings, arguments.risk, confidence)
    passed = certificate.coverage is not None and certificate.coverage >= least
    warn_of_doubts(certificate, in_json=arguments.json)
    if arguments.json:
        print_json({"passed": passed, "min_coverage": least, **asdict(certificate)})
    else:
        print(f"{'Passed' if passed else 'Failed'}: the gate asks for a coverage of {exact_percent(least)}.")
        print(certificate_in_words(certificate))
    return 0 if passed else 1
