"""What people add to a run. It lives in a small file of its own, which analysing again keeps."""

import json
import threading
from pathlib import Path
from typing import Any

import msgspec

from alice_viz.exceptions import InputError
from alice_viz.execution.files import write_file
from alice_viz.store.operating_point import OperatingPoint, point_entry, point_of

FILE = "notes.json"
_WRITING = threading.Lock()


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
            point_of(content.get("operating_point"))
            if not all(isinstance(entry, dict) for entry in content.get("regions", {}).values()):
                raise TypeError
        except FileNotFoundError:
            return {}
        except InputError:
            raise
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
        return point_of(self.read().get("operating_point"))

    def save_operating_point(self, point: OperatingPoint | None) -> None:
        self.update(operating_point=point and point_entry(point))
