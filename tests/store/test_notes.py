"""The notes file under several writers."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from alice_viz import InputError
from alice_viz.store.notes import Notes
from alice_viz.store.region_notes import RegionNote

WRITER = """
import sys
from pathlib import Path
from alice_viz.store.notes import Notes
from alice_viz.store.region_notes import RegionNote

notes, who = Notes(Path(sys.argv[1])), sys.argv[2]
print("ready", flush=True)
sys.stdin.read()
for number in range(25):
    notes.update(regions={f"{who}-{number}": {"name": who}})
    notes.save_region(RegionNote("shared"), RegionNote("shared", note=f"{who}-{number}"))
"""


def test_several_processes_lose_no_update(tmp_path):
    with ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        commands = ([sys.executable, "-c", WRITER, tmp_path, who] for who in "abc")
        writers = [stack.enter_context(subprocess.Popen(command, **pipes)) for command in commands]
        assert [writer.stdout.readline().strip() for writer in writers] == [b"ready"] * 3
        for writer in writers:
            writer.stdin.close()
    assert [writer.returncode for writer in writers] == [0] * 3
    notes = {note.key: note for note in Notes(tmp_path).regions}
    expected = sorted(f"{who}-{number}" for who in "abc" for number in range(25))
    assert sorted(notes.pop("shared").note.splitlines()) == sorted(notes) == expected


def test_several_threads_lose_no_update(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: Notes(tmp_path).update(regions={f"r{number}": {"note": "seen"}}), range(64)))
    assert len(Notes(tmp_path).regions) == 64


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (("Hats", "old"), ("Caps", "new"), ("Hats", "new")),
        (("Caps", "new"), ("Hats", "old"), ("Hats", "new")),
        (("Caps", "mine"), ("Caps", "yours"), ("Caps", "mine\nyours")),
        (("Hats", "new"), ("Hats", "new"), ("Hats", "new")),
        (("Hats", "old"), ("Hoods", "old"), ("Hoods", "old\nAlso named: Hats")),
        (("Caps", "mine"), ("Caps", ""), ("Caps", "mine")),
        (("Caps", "old"), ("Caps", ""), ("Caps", "")),
    ],
)
def test_a_writer_with_a_stale_view_undoes_nothing(tmp_path, first, second, expected):
    seen = Notes(tmp_path).save_region(RegionNote("r1"), RegionNote("r1", "Caps", "old"))
    for written in (first, second):
        saved = Notes(tmp_path).save_region(seen, RegionNote("r1", *written))
    assert Notes(tmp_path).regions == [saved] == [RegionNote("r1", *expected)]


def test_a_change_leaves_the_other_entries_as_they_are(tmp_path):
    notes = Notes(tmp_path)
    notes.update(name="Bêtes", regions={"a": {"name": "A"}, "b": {"name": "B"}})
    notes.save_region(RegionNote("c"), RegionNote("c", "C", rows=bytes(range(16)), share=0.25))
    notes.update(regions={"a": None})
    assert (notes.read()["name"], [note.name for note in notes.regions]) == ("Bêtes", ["B", "C"])
    assert notes.regions[1].row_keys.tolist() == [0x0706050403020100, 0x0F0E0D0C0B0A0908]


@pytest.mark.parametrize("regions", [[], {"a": "text"}, {"a": {"name": 3}}, {"a": {"name": "A", "rows": "AAAA"}}])
def test_a_damaged_note_is_reported_and_not_written_over(tmp_path, regions):
    (tmp_path / "notes.json").write_text(content := json.dumps({"regions": regions}))
    with pytest.raises(InputError, match=r"notes\.json is damaged"):
        Notes(tmp_path).save_region(RegionNote("b"), RegionNote("b", "B"))
    assert (tmp_path / "notes.json").read_text() == content
