"""Reading new rows for a stored run."""

from pathlib import Path

from alice_viz.runs.record import Record
from alice_viz.sources.array_file import read_array_file
from alice_viz.split import Split


def read_new_rows(record: Record, path: Path) -> Split:
    return record.aligned(read_array_file(path))
