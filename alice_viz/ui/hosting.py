"""What this server was started with. This module imports nothing heavy."""

from dataclasses import dataclass, field
from pathlib import Path

from alice_viz.exceptions import InputError


@dataclass
class Hosting:
    """``folder`` is where the Load page may pick files, and ``results`` has files of `reproduce` and `compare`.

    ``read_only`` allows no upload, path, job or change.
    """

    runs: list[Path] = field(default_factory=list)
    folder: Path | None = None
    results: Path | None = None
    read_only: bool = False


HOSTING = Hosting()


def check_writable() -> None:
    """Before a job starts, an upload is taken or a run is changed. The pages also hide the controls for these."""
    if HOSTING.read_only:
        raise InputError("This server is read-only, so it starts no job and changes nothing.")
