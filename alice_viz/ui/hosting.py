"""What this server was started with. This module imports nothing heavy."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Hosting:
    """``folder`` is where the Load page may pick files, and ``results`` has files of `reproduce` and `compare`.

    ``read_only`` allows no upload, path or change.
    """

    runs: list[Path] = field(default_factory=list)
    folder: Path | None = None
    results: Path | None = None
    read_only: bool = False


HOSTING = Hosting()
