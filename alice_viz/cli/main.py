"""The `alice-viz` command. Results go to standard output; progress, warnings and errors to standard error."""

import argparse
import errno
import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import nullcontext, redirect_stdout
from importlib import import_module
from typing import Any, NoReturn, TextIO

from alice_viz.cli.console import StepLog, logging_to_stderr
from alice_viz.cli.output import print_error, write_any_text
from alice_viz.exceptions import InputError
from alice_viz.execution.memory import spare_address_space, telling_of_memory
from alice_viz.execution.progress import reporting
from alice_viz.execution.signals import Stopped, stopping_on_signals
from alice_viz.version import __version__

COMMANDS = {
    "serve": "open the dashboard on stored runs, or on the demo",
    "analyze": "fit every method at every layer, and store a run",
    "score": "write each input's competence score and trust decision, and a regression's interval",
    "threshold": "certify a trust threshold for a target risk",
    "check": "exit with 1 unless a threshold is certified, reaches a coverage and holds on labelled rows",
    "monitor": "estimate the competent share of new batches, and find what has moved",
    "regions": "list the groups of test rows on which the model fails, and why",
    "labels": "list a classifier's labels that are probably wrong, in every split",
    "report": "write one HTML page that opens offline",
    "layers": "list the layers that can be chosen",
    "compare": "compare models on a table, or stored runs on their test rows",
    "reproduce": "rerun a published table or figure",
}
"""Each has a module of its name beside this one, with `add_options` and `run`."""
GATES = ("check", "monitor", "compare")
"""Their output is written once they have decided, so that no failure to write can change the exit code to 0."""
_READER_LEFT = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


class _Parser(argparse.ArgumentParser):
    """No abbreviations: one that works today would break when an option is added."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}. See `{self.prog} --help`.\n")


def build_parser(chosen: str) -> argparse.ArgumentParser:
    """Only the chosen command is imported and gets its options, so that `--help` and `serve` start at once."""
    parser = _Parser(
        prog="alice-viz",
        description="On which inputs can this model be trusted? Without a command, the dashboard opens the demo.",
    )
    parser.add_argument("--version", action="version", version=f"alice-viz {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        if name == chosen:
            module = import_module(f"alice_viz.cli.{name}")
            module.add_options(command)
            command.set_defaults(handler=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0, 1 where a gate fails, and 2 for bad input."""
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help", "--version")):
        words.insert(0, "serve")
    spare_address_space()
    write_any_text(sys.stdout, sys.stderr)
    try:
        with telling_of_memory():
            parser = build_parser(words[0])
    except InputError as error:
        print_error(error)
        return 2
    arguments = parser.parse_args(words)
    held, code = io.StringIO(), 0
    try:
        with redirect_stdout(held) if words[0] in GATES else nullcontext():
            code = _run(arguments)
        print(held.getvalue(), end="", flush=True)
    except OSError as error:
        if error.errno not in (*_READER_LEFT, errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EBADF) or error.filename:
            raise
        _silence(sys.stdout)
        if error.errno not in _READER_LEFT:  # as in `alice-viz score RUN | head`
            print_error(f"The output cannot be written ({error.strerror}). Send it to a place with room.")
            code = code or 2
    try:
        print(end="", file=sys.stderr or held, flush=True)
    except OSError:
        _silence(sys.stderr)
    return code


def _run(arguments: argparse.Namespace) -> int:
    try:
        with telling_of_memory(), stopping_on_signals(), logging_to_stderr(), reporting(StepLog()):
            return arguments.handler(arguments) or 0
    except InputError as error:
        print_error(error)
        return 2
    except KeyboardInterrupt as stop:
        return 128 + (stop.number if isinstance(stop, Stopped) else signal.SIGINT)


def _silence(stream: TextIO) -> None:
    """Python flushes it once more as it exits, and a failure there would replace the exit code."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
