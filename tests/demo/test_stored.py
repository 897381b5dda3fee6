"""The demo's folder: what people add to it lasts, and it opens whatever has become of it."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace

import pytest

from alice_viz import InputError, load_run
from alice_viz.demo import packing, stored
from alice_viz.store import storage
from alice_viz.store.notes import Notes
from alice_viz.store.region_notes import RegionNote
from alice_viz.ui import workspace


@pytest.fixture
def cache(tmp_path, monkeypatch, planted_record):
    """An empty cache, and a small run in the place of the shipped one."""
    monkeypatch.setenv("ALICE_VIZ_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(stored, "unpack", lambda path: planted_record)
    stored.demo_folder.cache_clear()
    yield tmp_path / "cache"
    stored.demo_folder.cache_clear()


def add_to(folder):
    """A threshold of the user's own, and a note."""
    certificate = load_run(folder).threshold(0.2, confidence=0.8, save=True)
    Notes(folder).save_region(RegionNote("r1"), RegionNote("r1", note="Ask Ana", rows=bytes(8)))
    return certificate


def upgrade(monkeypatch, record, **changes):
    later = replace(record, provenance=replace(record.provenance, **changes))
    monkeypatch.setattr(stored, "unpack", lambda path: later)
    monkeypatch.setattr(stored, "demo_digest", lambda: "a later release")


def test_it_is_unpacked_once_and_certified(cache):
    manifest = storage.read_manifest(stored.ensure_demo())
    assert storage.read_manifest(stored.ensure_demo()) == manifest
    assert Notes(cache / "demo").operating_point.promise.risk == stored.RISK


def test_an_upgrade_replaces_the_run_and_keeps_what_was_added(cache, monkeypatch, planted_record):
    add_to(stored.ensure_demo())
    before = Notes(cache / "demo").read()
    upgrade(monkeypatch, planted_record)
    assert storage.read_manifest(stored.ensure_demo())["model"]["demo"] == "a later release"
    assert Notes(cache / "demo").read() == before


def test_a_saved_promise_is_certified_again_for_another_analysis(cache, monkeypatch, planted_record):
    saved = add_to(stored.ensure_demo())
    upgrade(monkeypatch, planted_record, fingerprint="another")
    notes = Notes(stored.ensure_demo())
    point = notes.operating_point
    assert (point.analysis, point.promise.risk, point.promise.confidence) == ("another", 0.2, 0.8)
    assert point.settings.epsilon == saved.epsilon
    assert [note.note for note in notes.regions] == ["Ask Ana"]


def test_a_saved_promise_that_another_analysis_cannot_keep_is_left(cache, monkeypatch, planted_record):
    add_to(stored.ensure_demo())
    before = Notes(cache / "demo").operating_point
    upgrade(monkeypatch, planted_record, fingerprint="another", unseen=False)
    assert Notes(stored.ensure_demo()).operating_point == before


@pytest.mark.parametrize("pattern", ["manifest.json", "data-*/rows.test.labels.npy"])
@pytest.mark.parametrize("harm", [lambda path: path.write_bytes(b"?"), lambda path: path.unlink()], ids=["cut", "gone"])
def test_a_damaged_copy_heals_with_its_notes(cache, pattern, harm):
    saved = add_to(stored.ensure_demo())
    harm(next((cache / "demo").glob(pattern)))
    record, _ = workspace.open_run(cache / "demo")
    assert record.settings().epsilon == saved.epsilon
    assert [note.note for note in record.notes.regions] == ["Ask Ana"]


def test_damaged_notes_are_set_aside(cache):
    (stored.ensure_demo() / "notes.json").write_text('{"regions": {"r1": {"note": "Ask An')
    record, _ = workspace.open_run(cache / "demo")
    assert record.notes.operating_point.promise.risk == stored.RISK
    assert "Ask An" in (cache / "demo" / "notes.json.damaged").read_text()


def test_a_folder_of_that_name_that_is_no_run_is_left_alone(cache):
    (cache / "demo").mkdir(parents=True)
    (cache / "demo" / "mine.txt").touch()
    assert not stored.ensure_demo().is_relative_to(cache)
    assert [path.name for path in (cache / "demo").iterdir()] == ["mine.txt"]


def test_a_damaged_installation_is_said_to_be(cache, monkeypatch, tmp_path):
    (tmp_path / "cut.npz").write_bytes(stored.ANALYSIS.read_bytes()[:100_000])
    monkeypatch.setattr(stored, "unpack", packing.unpack)
    monkeypatch.setattr(stored, "ANALYSIS", tmp_path / "cut.npz")
    with pytest.raises(InputError, match=r"are damaged .*Reinstall alice-viz"):
        stored.ensure_demo()


def test_two_servers_that_start_at_once_store_it_once(cache, monkeypatch, planted_record):
    unpacked = []
    monkeypatch.setattr(stored, "unpack", lambda path: unpacked.append(path) or planted_record)
    monkeypatch.setattr(stored, "_UNPACKING", nullcontext())  # which two processes do not share
    stored.demo_folder()
    with ThreadPoolExecutor(2) as pool:
        assert {*pool.map(lambda _: stored.ensure_demo(), range(2))} == {cache / "demo"}
    assert len(unpacked) == 1


@pytest.mark.slow
def test_without_a_cache_it_opens_without_torch_and_leaves_nothing(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("ALICE_VIZ_CACHE", str(tmp_path / "file" / "cache"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    script = """import sys
from alice_viz.demo.stored import ensure_demo
from alice_viz.store.storage import load
record = load(ensure_demo())
print(len(record.test), record.notes.operating_point.promise.risk, "torch" in sys.modules)"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["3000", "0.05", "False"]
    assert not list((tmp_path / "temporary").iterdir())
