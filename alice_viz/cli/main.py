"""The `alice-viz` command. Results go to standard output; progress, warnings and errors to standard error."""

import logging
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from alice_viz.cli.parser import build_parser
from alice_viz.exceptions import InputError
from alice_viz.execution.progress import reporting


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return ("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage()


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0, 1 where `check` fails, and 2 for bad input."""
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help", "--version")):
        words.insert(0, "serve")
    arguments = build_parser().parse_args(words)
    logger, handler = logging.getLogger("alice_viz"), logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Plain())
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        # Imported only now, so that --help is instant.
        module, function = arguments.handler.split(".")
        with reporting(lambda step, share: logger.info("%s", step)):
            return getattr(import_module(f"alice_viz.cli.{module}"), function)(arguments) or 0
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print(
            "error: There is not enough memory for this input. Use fewer rows or fewer layers.",
            file=sys.stderr,
        )
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # as in `alice-viz score RUN | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)
