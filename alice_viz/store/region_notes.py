"""A person's name and note for a region, as an entry in a run's notes (docs/formats.md)."""

from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np


@dataclass(frozen=True)
class RegionNote:
    """An entry under its ``key``.

    Attributes
    ----------
    title : the region's own name when this was written.
    rows, share : the keys of some of its rows, and its share of the test rows.
    analysis : for an entry without rows, as formats 1 to 4 wrote them: the fingerprint of the analysis that it is of,
        once another has replaced that. Its key says how the region was found.
    """

    key: str
    name: str = ""
    note: str = ""
    title: str = ""
    rows: bytes = b""
    share: float = 0.0
    analysis: str | None = None

    @property
    def row_keys(self) -> np.ndarray:
        return np.frombuffer(self.rows, dtype="<u8")

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.name or self.title, self.note)))

    def __post_init__(self) -> None:
        if len(self.rows) % 8:
            raise ValueError("a row's key has 8 bytes")


def region_notes(entries: dict[str, Any]) -> list[RegionNote]:
    """Raises a ValueError, a TypeError or msgspec's own where an entry is damaged."""
    given = [{field: value for field, value in entry.items() if value is not None} for entry in entries.values()]
    notes = [msgspec.convert(entry | {"key": key}, RegionNote) for key, entry in zip(entries, given, strict=True)]
    return [note for note in notes if note.name or note.note]


def note_entry(note: RegionNote) -> dict[str, Any]:
    return msgspec.to_builtins({field: getattr(note, field) for field in ("name", "note", "title", "rows", "share")})


def merged(stored: RegionNote, seen: RegionNote, written: RegionNote) -> RegionNote:
    """What someone has ``written`` over what they had ``seen``, with what others have ``stored`` since then."""
    name, notes = stored.name, [stored.note]
    if written.note != seen.note:
        notes = [written.note] if stored.note in (seen.note, written.note) else [stored.note, written.note]
    if written.name != seen.name:
        name = written.name
        if stored.name not in ("", seen.name, written.name):
            notes.append(f"Also named: {stored.name}")
    return replace(written, name=name, note="\n".join(filter(None, notes)))
