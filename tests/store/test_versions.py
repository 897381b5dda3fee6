"""A change is made for one version of a run, and no other takes it."""

import shutil
import threading
from dataclasses import replace

import pytest
from filelock import FileLock

from alice_viz import InputError, Run, load_run
from alice_viz.cli import threshold
from alice_viz.store import storage
from alice_viz.store.batches import remove_batch, save_batch, saved_batches
from alice_viz.store.notes import Notes
from alice_viz.store.region_notes import RegionNote
from alice_viz.store.version import LOCK

CHANGES = {
    "threshold": lambda run, rows: run.threshold(0.3, save=True),
    "monitor": lambda run, rows: run.monitor(rows, save="tuesday"),
    "point": lambda run, rows: run._record.notes.save_operating_point(None),
    "name": lambda run, rows: run._record.notes.update(name="Mine"),
    "note": lambda run, rows: run._record.notes.save_region(RegionNote("r"), RegionNote("r", "Caps")),
    "batch": lambda run, rows: save_batch(run._record, "tuesday", rows),
    "removal": lambda run, rows: remove_batch(run._record, saved_key(run)),
}


def saved_key(run):
    return next((entry.key for entry in saved_batches(run._record).entries), "0" * 16)


def another_analysis(run):
    record = run._record
    return replace(record, notes=Notes(), provenance=replace(record.provenance, fingerprint="another"))


def content(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != LOCK}


@pytest.fixture
def opened(run, world, tmp_path):
    stored = Run(replace(run._record, notes=Notes()))
    stored.save(tmp_path / "run")
    stored.monitor(world.split(50, seed=7), save="monday")
    return load_run(tmp_path / "run")


@pytest.mark.parametrize("change", CHANGES)
def test_a_replaced_or_deleted_run_takes_no_change(change, opened, world, tmp_path):
    folder, rows = tmp_path / "run", world.split(50, seed=8)
    Run(storage.save(another_analysis(opened), folder, overwrite=True)).threshold(0.2, save=True)
    before = content(folder)
    with pytest.raises(InputError, match=r"run has been replaced by another analysis .* nothing was saved"):
        CHANGES[change](opened, rows)
    assert content(folder) == before
    shutil.rmtree(folder)
    with pytest.raises(InputError, match="run has been deleted or moved"):
        CHANGES[change](opened, rows)
    assert not folder.exists()


def test_the_same_analysis_stored_again_is_the_same_version_unless_a_column_differs(opened, tmp_path):
    record = replace(opened._record, notes=Notes())
    storage.save(record, tmp_path / "run", overwrite=True)
    assert opened.threshold(0.3, save=True).epsilon == load_run(tmp_path / "run")._record.settings().epsilon
    storage.save(
        replace(record, test=replace(record.test, meta={"shop": record.test.labels})), record.path, overwrite=True
    )
    with pytest.raises(InputError, match="has been replaced"):
        opened.threshold(0.2, save=True)


def test_the_command_is_refused_when_the_run_is_replaced_while_it_certifies(opened, cli, monkeypatch, tmp_path):
    certify_run = threshold.certify_run

    def overtaken(*given):
        storage.save(another_analysis(opened), tmp_path / "run", overwrite=True)
        return certify_run(*given)

    monkeypatch.setattr(threshold, "certify_run", overtaken)
    code, _, err = cli("threshold", tmp_path / "run", "--risk", 0.3, "--save")
    assert code == 2 and "has been replaced" in err and Notes(tmp_path / "run").operating_point is None


def test_a_run_that_is_deleted_just_before_its_lock_is_taken_stays_deleted(opened, tmp_path, monkeypatch):
    def late_lock(path, **options):
        shutil.rmtree(path.parent)
        return FileLock(path, **options)

    monkeypatch.setattr("alice_viz.store.version.FileLock", late_lock)
    with pytest.raises(InputError, match="has been deleted"):
        opened._record.notes.update(name="Mine")
    assert not (tmp_path / "run").exists()


def test_a_run_is_not_replaced_during_a_change(opened, tmp_path):
    other = another_analysis(opened)
    replacing = threading.Thread(target=lambda: storage.save(other, tmp_path / "run", overwrite=True))
    with opened._record.notes.changing():
        replacing.start()
        replacing.join(1)
        opened._record.notes.update(name="In time")
    replacing.join()
    record = storage.load(tmp_path / "run")
    assert (record.provenance.fingerprint, record.name) == ("another", "In time")
