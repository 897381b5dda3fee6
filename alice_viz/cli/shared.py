"""What the commands on a stored run have in common."""

import json
import logging
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from alice_viz.bounds import checked_number
from alice_viz.competence.settings import DEFAULT_CONFIDENCE, Settings, warn_of_idle_options
from alice_viz.exceptions import InputError
from alice_viz.store import storage
from alice_viz.store.record import Record
from alice_viz.text import listed

logger = logging.getLogger(__name__)


def open_run(arguments: Namespace, *, idle: tuple[str, ...] = ()) -> tuple[Record, Settings, float]:
    """The run, its settings and the confidence. ``idle`` names the options that this command has no use for."""
    record = storage.load(arguments.run)
    point = record.notes.operating_point
    given = {name: getattr(arguments, name) for name in ("method", "layer", "error", "delta", "k", "epsilon")}
    try:
        settings = record.settings(**given)
    except InputError as error:
        raise InputError(f"{arguments.run}: {error}") from None
    usual = point.confidence if point else DEFAULT_CONFIDENCE
    confidence = usual if arguments.confidence is None else arguments.confidence
    checked_number("The confidence (such as 0.9 for 90%)", confidence, 0, 1, ends=False)
    warn_of_idle_options(settings, delta=arguments.delta, k=arguments.k)
    for name in idle:
        if getattr(arguments, name) is not None:
            logger.warning("--%s has no effect on this command.", name)
    return record, settings, confidence


def check_output(path: Path, endings: tuple[str, ...], *, overwrite: bool) -> None:
    """Refuse an output file before any work is done."""
    if path.suffix.lower() not in endings:
        raise InputError(f"{path} has an ending that cannot be written. Use one of: {listed(endings)}.")
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise InputError(f"{path} is a folder, or lies in one that does not exist. Give a file in an existing folder.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists. Choose another file, or replace it with --overwrite.")


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=2, allow_nan=False))


def in_columns(lines: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("   ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
