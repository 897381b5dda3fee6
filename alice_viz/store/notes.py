"""What people add to a run. It lives in a small file of its own, which analysing again keeps."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from alice_viz.exceptions import InputError
from alice_viz.execution.files import write_file
from alice_viz.store.operating_point import OperatingPoint, point_entry, point_of
from alice_viz.store.region_notes import RegionNote, merged, note_entry, region_notes
from alice_viz.store.version import check_version, held, stored_version

FILE = "notes.json"


class Notes:
    """Read afresh at each use, so that the dashboard and the command line see each other's changes.

    ``version`` is that of the run which they were opened with. Once the folder holds another, changes are refused.
    """

    def __init__(
        self, folder: Path | None = None, content: dict[str, Any] | None = None, *, version: str | None = None
    ) -> None:
        self.version = version
        self._path = folder / FILE if folder else None
        self._content = content or {}
        self._lent = False

    def __getstate__(self) -> dict[str, Any]:
        """A copy must outlast the folder that these notes are lent to."""
        return vars(Notes(content=self.read()) if self._lent else self)

    def lend_to(self, folder: Path) -> None:
        """Until `take_back`, notes that are in memory are those of this folder, in which they have been saved."""
        self._path, self._lent, self.version = folder / FILE, True, stored_version(folder)

    def take_back(self) -> None:
        """Hold them in memory again, with what others have added."""
        with held(None):
            if self._lent:
                with suppress(InputError):
                    self._content = self.read()
                self._path, self._lent, self.version = None, False, None

    def read(self) -> dict[str, Any]:
        if self._path is None:
            return dict(self._content)
        try:
            content = json.loads(self._path.read_bytes())
            point_of(content.get("operating_point"))
            region_notes(content.get("regions", {}))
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
        with self._editing() as content:
            if "regions" in entries:
                regions = content.get("regions", {}) | entries["regions"]
                entries["regions"] = {key: entry for key, entry in regions.items() if entry is not None}
            content |= entries

    @property
    def operating_point(self) -> OperatingPoint | None:
        return point_of(self.read().get("operating_point"))

    def save_operating_point(self, point: OperatingPoint | None) -> None:
        self.update(operating_point=point and point_entry(point))

    @property
    def regions(self) -> list[RegionNote]:
        return region_notes(self.read().get("regions", {}))

    def save_region(self, seen: RegionNote, written: RegionNote) -> RegionNote:
        """Store a change without undoing anyone else's, and return what is stored."""
        with self._editing() as content:
            entries = content.get("regions", {})
            stored = next((note for note in region_notes(entries) if note.key == seen.key), RegionNote(seen.key))
            saved = merged(stored, seen, written)
            content["regions"] = entries | {saved.key: note_entry(saved)}
        return saved

    def tie_to(self, analysis: str) -> None:
        """Before an analysis is replaced: a note that knows no rows must not pass to a region of the next."""
        if any(not note.rows and note.analysis is None for note in self.regions):
            with self._editing() as content:
                for entry in content["regions"].values():
                    if not entry.get("rows"):
                        entry.setdefault("analysis", analysis)

    def check(self) -> None:
        """Refuse before work whose result `changing` would refuse."""
        if self._path is not None:
            check_version(self._path.parent, self.version)

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Around every change to the run's folder: it is still the run that was opened, and nobody else changes it."""
        try:
            with held(self._path and self._path.parent, self.version):
                yield
        except OSError as error:
            raise InputError(
                f"{self._path} cannot be written ({error.strerror}). Use a copy of the run that you may write to."
            ) from None

    @contextmanager
    def _editing(self) -> Iterator[dict[str, Any]]:
        """The content, which no other thread or process changes until it is written back."""
        with self.changing():
            content = self.read()
            yield content
            self._content = {key: value for key, value in content.items() if value is not None}
            if self._path is not None:
                write_file(self._path, json.dumps(self._content, indent=2, ensure_ascii=False).encode())
