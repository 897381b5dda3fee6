"""What people add to a run. It lives in a small file of its own, which analysing again keeps."""

import json
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from alice_viz.competence.settings import Settings
from alice_viz.exceptions import InputError

FILE = "notes.json"
_WRITING = threading.Lock()


@dataclass(frozen=True)
class OperatingPoint:
    """A certified threshold. ``analysis`` is the fingerprint of the analysis that certified it."""

    settings: Settings
    risk: float
    confidence: float
    analysis: str


class Notes:
    """Read afresh at each use, so that the dashboard and the command line see each other's changes."""

    def __init__(self, folder: Path | None = None, content: dict[str, Any] | None = None) -> None:
        self._path = folder / FILE if folder else None
        self._content = content or {}

    def read(self) -> dict[str, Any]:
        if self._path is None:
            return dict(self._content)
        try:
            content = json.loads(self._path.read_bytes())
            _operating_point(content)
            if not all(isinstance(entry, dict) for entry in content.get("regions", {}).values()):
                raise TypeError
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            raise InputError(
                f"{self._path} is damaged. Restore it from a copy, or delete it to lose only the operating "
                "point and the names and notes that people added."
            ) from None
        return content

    def update(self, **entries: Any) -> None:
        """Set entries, or remove those given as None. The regions' entries are merged, not replaced."""
        with _WRITING:
            content = self.read()
            if "regions" in entries:
                entries["regions"] = content.get("regions", {}) | entries["regions"]
            self._content = {key: value for key, value in (content | entries).items() if value is not None}
            if self._path is not None:
                write_file(self._path, json.dumps(self._content, indent=2, ensure_ascii=False).encode())

    @property
    def operating_point(self) -> OperatingPoint | None:
        return _operating_point(self.read())

    def save_operating_point(self, point: OperatingPoint | None) -> None:
        self.update(operating_point=point and vars(point) | {"settings": point.settings.as_json()})


def _operating_point(content: dict[str, Any]) -> OperatingPoint | None:
    point = content.get("operating_point")
    if point is None:
        return None
    return OperatingPoint(
        Settings(**point["settings"]), float(point["risk"]), float(point["confidence"]), point["analysis"]
    )


def first_bytes(path: Path) -> bytes:
    """The start of a JSON file without its spaces, to tell its kind by. Nothing, if it cannot be read."""
    try:
        with path.open("rb") as file:
            return b"".join(file.read(300).split())
    except OSError:
        return b""


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write under another name and rename, so that a failure leaves an earlier file whole."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written ({error.strerror}). Choose a folder with room that you may write to."
        ) from None
    finally:
        if partial.exists():
            partial.unlink()
