"""What people add to a run. It lives in a small file of its own, which analysing again keeps."""

import json
import threading
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypedDict

import msgspec

from alice_viz.competence.settings import Settings
from alice_viz.exceptions import InputError
from alice_viz.execution.files import write_file

FILE = "notes.json"
_WRITING = threading.Lock()


@dataclass(frozen=True)
class OperatingPoint:
    """A certified threshold. ``analysis`` is the fingerprint of the analysis that certified it."""

    settings: Settings
    risk: float
    confidence: float
    analysis: str


class _StoredSettings(TypedDict):
    method: str
    layer: str
    error: str
    delta: float
    k: int
    epsilon: float


class _StoredPoint(TypedDict):
    """An operating point as notes.json has it."""

    settings: _StoredSettings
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
        except (OSError, ValueError, TypeError, AttributeError, msgspec.ValidationError):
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
        stored = point and msgspec.convert(asdict(point) | {"settings": point.settings.as_json()}, _StoredPoint)
        self.update(operating_point=stored)


def _operating_point(content: dict[str, Any]) -> OperatingPoint | None:
    point = msgspec.convert(content.get("operating_point"), _StoredPoint | None)
    return point and OperatingPoint(
        Settings(**point["settings"]), point["risk"], point["confidence"], point["analysis"]
    )
