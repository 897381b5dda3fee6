"""Where a run or a file is to go: refused before the work, and left clean however the writer ends."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from alice_viz import InputError, analyze, load_run
from alice_viz.execution import cache, files, partial, scratch
from alice_viz.store import storage

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs signals, other users or /proc")


@pytest.fixture(scope="module")
def runs(world):
    return [analyze(validation=world.split(300, seed=seed)) for seed in (1, 2)]


@pytest.fixture
def stored(runs, tmp_path):
    storage.save(runs[0]._record, tmp_path / "runs" / "run")
    return tmp_path / "runs" / "run"


def leftovers(folder):
    return [path.name for path in folder.rglob(".*") if partial.is_partial(path)]


def holds(path, run):
    return load_run(path).score().equals(run.score())


@pytest.fixture
def read_only(monkeypatch):
    """Nothing can be made in these folders. Root ignores permissions, so the system is played."""
    folders, real = [], Path.open

    def opened(path, mode="r", *more, **options):
        if "w" in mode and path.parent in folders:
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(path, mode, *more, **options)

    monkeypatch.setattr(Path, "open", opened)
    return folders.append


def test_a_run_that_cannot_be_replaced_is_refused_before_the_input_is_read(cli, runs, stored, read_only):
    read_only(stored)
    code, _, err = cli("analyze", "--validation", "absent.csv", "--out", stored, "--overwrite")
    assert code == 2 and f"{stored} cannot be written (Permission denied)" in err
    assert holds(stored, runs[0]) and not leftovers(stored.parent)


@pytest.mark.parametrize("command", ["score", "labels", "report"])
def test_so_is_a_file_that_cannot_be_written(cli, tmp_path, read_only, command):
    read_only(tmp_path)
    out = tmp_path / ("out.html" if command == "report" else "out.csv")
    code, _, err = cli(command, "absent", "--out", out)
    assert code == 2 and f"{out} cannot be written (Permission denied)" in err


@pytest.mark.parametrize("words", [("monitor", "absent.csv"), ("threshold", "--validation", "absent.csv")])
def test_so_is_saving_in_a_read_only_run(cli, stored, read_only, words):
    read_only(stored)
    code, _, err = cli(words[0], stored, *words[1:], "--save")
    assert code == 2 and f"{stored} cannot be written (Permission denied)" in err


def test_what_is_in_the_way(stored, tmp_path):
    (tmp_path / "file").touch()
    (stored / "manifest.json").unlink()
    (stored / "manifest.json").mkdir()
    for path, words in (
        (stored, "manifest.json is a folder"),
        (tmp_path / "file" / "deeper" / "run", "file is no folder that you may write to"),
        (tmp_path / ("x" * 300), "Choose a shorter name"),
    ):
        with pytest.raises(InputError, match=words):
            analyze(validation="absent.csv", out=path, overwrite=True)


def test_an_immutable_or_open_file_is_refused(stored, monkeypatch):
    real = os.open

    def opened(path, *more, **options):
        if Path(path).name == "manifest.json":
            raise PermissionError(errno.EPERM, "Operation not permitted")
        return real(path, *more, **options)

    monkeypatch.setattr(os, "open", opened)
    with pytest.raises(InputError, match="Operation not permitted"):
        storage.check_destination(stored, overwrite=True)


def test_a_full_disk_is_told_what_is_needed_and_what_is_free(runs, tmp_path, monkeypatch):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=2048))
    with pytest.raises(InputError, match="needs at least 256 kB, and the disk has 2 kB free"):
        analyze(validation="absent.csv", out=tmp_path / "run")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=2**19))
    monkeypatch.setattr(np, "save", full)
    with pytest.raises(InputError, match=r"needs up to [\d.,]+ [kM]B, and the disk has 512 kB free"):
        storage.save(runs[0]._record, tmp_path / "run")
    with (
        pytest.raises(InputError, match="needs more than 3 kB, and the disk has 512 kB free"),
        files.replacing(tmp_path / "out.csv") as file,
    ):
        full(file.write(bytes(3072)))
    monkeypatch.setattr(scratch, "_new_file", full)
    with pytest.raises(InputError, match=r"A working file of 1 GB does not fit .* the disk has 512 kB free"):
        scratch.empty((2**30,), np.uint8)
    assert not list(tmp_path.iterdir())


def test_a_run_is_replaced_in_a_folder_that_is_a_mounted_volume(runs, stored, monkeypatch):
    def within_a_volume(real):
        def moved(source, target):
            if source.is_relative_to(stored) != target.is_relative_to(stored):
                raise OSError(errno.EXDEV, "Invalid cross-device link")
            return real(source, target)

        return moved

    for name in ("rename", "replace"):
        monkeypatch.setattr(Path, name, within_a_volume(getattr(Path, name)))
    storage.save(runs[1]._record, stored, overwrite=True)
    assert holds(stored, runs[1]) and len(list(stored.glob("data-*"))) == 1 and not leftovers(stored.parent)


SIGNALLED_AT_EACH_STEP = """
import os, shutil, signal, sys
from alice_viz import load_run
from alice_viz.cli import main, score

number, how, new, old = int(sys.argv[1]), *sys.argv[2:]
run, steps = load_run(new), [0]
signal.signal(number, signal.SIG_DFL)

def count(event, arguments):
    if event in ("os.rename", "shutil.rmtree") or (event == "open" and "rows.test.labels" in str(arguments[0])):
        steps[0] += 1
        if steps[0] == step:
            os.kill(os.getpid(), number)

for step in range(1, 30):
    target = shutil.copytree(old, f"{old}-{step:02}")
    if os.fork() == 0:
        sys.addaudithook(count)
        score.run = lambda arguments: run.save(target, overwrite=True) and None
        code = main.main(["score", "unused"]) if how == "command" else score.run(None) or 0
        os._exit(code)
    if (code := os.waitstatus_to_exitcode(os.wait()[1])) == 0:
        sys.exit(0)
    assert code == (128 + number if how == "command" else -number), code
sys.exit("No attempt was finished.")
"""


@on_linux
@pytest.mark.parametrize(("name", "how"), [("SIGTERM", "command"), ("SIGHUP", "python")])
def test_a_signal_at_any_step_leaves_one_whole_run_and_nothing_else(runs, stored, tmp_path, name, how):
    storage.save(runs[1]._record, tmp_path / "new")
    words = [str(int(getattr(signal, name))), how, tmp_path / "new", stored]
    subprocess.run([sys.executable, "-W", "ignore", "-c", SIGNALLED_AT_EACH_STEP, *words], check=True)
    targets = sorted(stored.parent.glob("run-*"))
    assert not leftovers(tmp_path)
    assert {(holds(target, runs[0]), holds(target, runs[1])) for target in targets} == {(True, False), (False, True)}
    assert [len(list(target.glob("data-*"))) for target in targets] == [1] * len(targets)


@on_linux
def test_a_signal_while_a_file_is_written_leaves_the_earlier_one(cli, stored, tmp_path, monkeypatch):
    (out := tmp_path / "scores.csv").write_bytes(b"earlier")
    monkeypatch.setattr("alice_viz.cli.table_output.write_csv", lambda *given: signal.raise_signal(signal.SIGTERM))
    assert cli("score", stored, "--out", out, "--overwrite")[0] == 128 + signal.SIGTERM
    assert out.read_bytes() == b"earlier" and not leftovers(tmp_path)
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_the_next_attempt_clears_what_a_kill_left_and_spares_one_under_way(runs, stored):
    killed = stored.with_name(".run.data-0123456789ab.partial")
    (killed / "data-0123456789ab").mkdir(parents=True)
    killed.with_suffix(".lock").touch()
    with partial.partial_name(stored.parent, "run") as under_way:
        under_way.mkdir()
        storage.save(runs[1]._record, stored, overwrite=True)
        storage.remove_unfinished(stored)
        assert {path.stem for path in stored.parent.glob(".*")} == {under_way.stem}
    assert not leftovers(stored.parent)


def test_the_cache_clears_what_a_kill_left(tmp_path):
    (tmp_path / ".other.npz.data-0123456789ab.partial").touch()
    cache.write_entry(tmp_path / "entry.npz", np.zeros(3))
    assert [path.name for path in tmp_path.iterdir()] == ["entry.npz"]


def test_a_run_that_is_replaced_while_it_is_opened_is_not_called_damaged(runs, stored, monkeypatch):
    verify = storage._verified_files

    def overtaken(*arguments):
        monkeypatch.setattr(storage, "_verified_files", verify)
        storage.save(runs[1]._record, stored, overwrite=True)
        return verify(*arguments)

    monkeypatch.setattr(storage, "_verified_files", overtaken)
    assert holds(stored, runs[1])


@pytest.fixture
def windows(monkeypatch):
    """A mapped file cannot be deleted, and nor can it or a folder above it be renamed."""

    def guarded(real):
        def call(path, *more, **options):
            folder = "" if options.get("dir_fd") is None else Path(f"/proc/self/fd/{options['dir_fd']}").readlink()
            maps, name = Path("/proc/self/maps").read_bytes(), os.fsencode(Path(folder, path))
            if name + b"/" in maps or name + b"\n" in maps:
                raise PermissionError(errno.EACCES, "The process cannot access the file")
            return real(path, *more, **options)

        return call

    for name in ("unlink", "rename", "replace"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))
    monkeypatch.setattr(storage, "_MAPPED_BYTES", 2000)
    monkeypatch.setattr(partial, "_PAUSE_SECONDS", 0)


@on_linux
def test_on_windows_an_open_run_can_be_replaced_and_deleted(runs, stored, windows, monkeypatch):
    monkeypatch.setattr(storage, "_MAPS_HOLD_FILES", True)
    first = load_run(stored)
    storage.save(runs[1]._record, stored, overwrite=True)
    second = load_run(stored)
    assert len(list(stored.glob("data-*"))) == 1
    storage.delete(stored)
    assert not list(stored.parent.iterdir())
    assert first.score().equals(runs[0].score()) and second.score().equals(runs[1].score())


@on_linux
def test_a_run_that_another_program_has_mapped_is_replaced_and_never_half_deleted(runs, stored, windows):
    mapped = np.load(next(stored.glob("data-*/*.npy")), mmap_mode="r")
    with pytest.raises(InputError, match=r"cannot be deleted .* Close any program"):
        storage.delete(stored)
    assert holds(stored, runs[0])
    storage.save(runs[1]._record, stored, overwrite=True)
    assert holds(stored, runs[1]) and not leftovers(stored.parent)
    del mapped
    storage.save(runs[0]._record, stored, overwrite=True)
    assert len(list(stored.glob("data-*"))) == 1


@on_linux
def test_a_cache_entry_that_cannot_be_deleted_does_not_keep_the_others(tmp_path, windows, monkeypatch):
    for number in range(4):
        cache.write_entry(tmp_path / f"{number}.npz", np.zeros(1000))
        os.utime(tmp_path / f"{number}.npz", (number, number))
    mapped = np.memmap(tmp_path / "2.npz", mode="r")
    monkeypatch.setattr(cache, "LARGEST_BYTES", 20_000)
    cache.write_entry(tmp_path / "4.npz", np.zeros(1000))
    assert sorted(path.stem for path in tmp_path.iterdir()) == [Path(mapped.filename).stem, "3", "4"]


def test_a_file_that_a_reader_holds_for_a_moment_is_still_replaced(tmp_path, monkeypatch):
    real, refusals = Path.replace, [PermissionError(errno.EACCES, "Access is denied")] * 2

    def replace(source, target):
        if refusals:
            raise refusals.pop()
        return real(source, target)

    monkeypatch.setattr(Path, "replace", replace)
    files.write_file(tmp_path / "notes.json", b"{}")
    assert (tmp_path / "notes.json").read_bytes() == b"{}"


def test_deleting_a_link_leaves_its_run(runs, stored, tmp_path):
    (tmp_path / "link").symlink_to(stored)
    storage.delete(tmp_path / "link")
    assert not (tmp_path / "link").is_symlink() and holds(stored, runs[0])
