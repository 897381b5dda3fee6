"""Which note belongs to which region. A note follows its rows, and not any name or position."""

from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from alice_viz.data.copies import row_keys, table_keys
from alice_viz.data.split import Split
from alice_viz.store.record import Record
from alice_viz.store.region_notes import RegionNote
from alice_viz.tables.findings import Identity

ROWS_KEPT = 200
_FEWEST_FOUND, _MOST_GROWTH = 5, 3

_KEYS: WeakKeyDictionary[Split, np.ndarray] = WeakKeyDictionary()


def lasting_keys(split: Split) -> np.ndarray:
    """A digest of each row that another analysis gives too: of its id, or else of as much as is known of its input."""
    if split not in _KEYS:
        if split.ids is not None or (split.inputs and split.images is None):
            columns = [split.meta[name] for name in sorted(split.inputs)] if split.ids is None else [split.ids]
            _KEYS[split] = table_keys(columns)
        elif split.images is not None:
            _KEYS[split] = row_keys(split.images)
        else:
            _KEYS[split] = row_keys(next(iter(split.layers.values()), split.probabilities), np.float32)
    return _KEYS[split]


def notes_by_region(record: Record, regions: Sequence[Identity]) -> tuple[dict[str, RegionNote], list[RegionNote]]:
    """The notes by their regions' ids, and those whose region is not among these."""
    notes = record.notes.regions
    fits = [(fit, note, region) for note in notes for fit, region in _fits(record, note, regions)]
    found: dict[str, RegionNote] = {}
    for _, note, region in sorted(fits, key=lambda entry: -entry[0]):
        if region.id not in found and note not in found.values():
            found[region.id] = note
    return found, [note for note in notes if note not in found.values()]


def write_note(record: Record, region: Identity, seen: RegionNote | None, name: str, note: str) -> RegionNote:
    """Store what someone wrote while they saw ``seen``. Returns it with what others have added meanwhile."""
    keys = lasting_keys(record.test)[region.test_rows]
    rows = np.unique(keys)[:ROWS_KEPT].astype("<u8").tobytes()
    if seen is None:  # the key of a lost note must not be taken over
        lost = {entry.key for entry in notes_by_region(record, [region])[1]}
        seen = RegionNote(f"{region.id}-{len(region.test_rows)}" if region.id in lost else region.id)
    written = replace(seen, name=name, note=note, title=region.title, rows=rows, share=len(keys) / len(record.test))
    return record.notes.save_region(seen, written)


def _fits(record: Record, note: RegionNote, regions: Sequence[Identity]) -> list[tuple[float, Identity]]:
    """The regions that hold most of its rows and not far more besides, each with the share that it holds."""
    if not note.rows:
        is_current = note.analysis in (None, record.provenance.fingerprint)
        return [(0.5, region) for region in regions if is_current and region.boundary.key == note.key]
    rows = np.flatnonzero(np.isin(lasting_keys(record.test), note.row_keys))
    if len(rows) < min(_FEWEST_FOUND, len(note.row_keys)):
        return []
    alike = [region for region in regions if len(region.test_rows) <= _MOST_GROWTH * note.share * len(record.test)]
    held = [(float(np.isin(rows, region.test_rows).mean()), region) for region in alike]
    return [(part, region) for part, region in held if part > 0.5]
