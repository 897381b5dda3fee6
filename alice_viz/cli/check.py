"""`alice-viz check`."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from alice_viz.cli import options
from alice_viz.cli.output import print_json
from alice_viz.cli.stored_run import labelled_input, open_run
from alice_viz.cli.threshold import certificate_in_words, warn_of_doubts
from alice_viz.pipeline.gate import asked_promise, check_run


def add_options(parser: ArgumentParser) -> None:
    options.add_run(parser)
    parser.add_argument(
        "input", nargs="?", metavar="INPUT", help="labelled rows, or a saved batch (default: the run's test rows)"
    )
    options.add_promise(parser)
    parser.add_argument("--min-coverage", type=float, default=0.0, metavar="C", help="least trusted share of the rows")
    options.add_labels(parser)
    options.add_model_again(parser)


def run(arguments: Namespace) -> int:
    record, settings, confidence = open_run(arguments, idle=("epsilon",))
    promise = asked_promise(record, arguments.risk, confidence, arguments.by, dict(arguments.max_missed))
    rows = labelled_input(record, arguments.input, arguments)
    certificate, why = check_run(record, settings, promise, rows, arguments.min_coverage)
    warn_of_doubts(certificate, in_json=arguments.json)
    if arguments.json:
        print_json({"passed": certificate.passed, "min_coverage": arguments.min_coverage, **asdict(certificate)})
    else:
        print(f"{'Passed' if certificate.passed else 'Failed'}: {why}.")
        print(certificate_in_words(certificate, "test rows" if rows is None else f"rows of {rows.source}"))
    return 0 if certificate.passed else 1
