"""The runs that this server offers. All viewers share one copy of a run."""

import os
import secrets
import threading
from collections import Counter
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

import cachetools
import platformdirs

from alice_viz.demo.stored import demo_folder, ensure_demo
from alice_viz.exceptions import InputError
from alice_viz.store import storage
from alice_viz.store.manifest import Manifest
from alice_viz.store.notes import Notes
from alice_viz.store.record import Record
from alice_viz.ui.hosting import HOSTING

DEMO = "demo"
MOST_OPEN = 8
_BY_TOKEN: WeakValueDictionary[str, Record] = WeakValueDictionary()


def library() -> Path:
    """Where the Load page keeps its runs: ALICE_VIZ_RUNS, or the user's data folder."""
    given = os.environ.get("ALICE_VIZ_RUNS")
    return Path(given).absolute() if given else Path(platformdirs.user_data_dir("alice-viz", appauthor=False)) / "runs"


def available() -> dict[str, Path]:
    """Each run's name in the URL and its folder. The first is opened by default."""
    found = {} if HOSTING.runs else {DEMO: demo_folder()}
    # Colleagues on the network see the runs that were named, and none of the user's others.
    kept = [] if HOSTING.read_only else sorted(path for path in library().glob("[!.]*") if storage.is_run(path))
    for path in [*HOSTING.runs, *kept]:
        if path not in found.values():
            names = (path.name, *(f"{path.name}-{number}" for number in range(2, len(found) + 3)))
            found[next(name for name in names if name not in found)] = path
    return found


def title(path: Path) -> str:
    """What people call a run."""
    if is_demo(path):
        return "Demo: Fashion-MNIST"
    try:
        return str(Notes(path).read().get("name") or path.name)
    except InputError:
        return path.name


def titles() -> dict[str, str]:
    """By each run's name in the URL, what people call it. No two are the same."""
    found = {name: title(path) + " (gone)" * is_gone(path) for name, path in available().items()}
    shared = {words for words, runs in Counter(found.values()).items() if runs > 1}
    found = {name: f"{words} ({name})" if words in shared else words for name, words in found.items()}
    return found if len(set(found.values())) == len(found) else {name: name for name in found}


def name_of(path: Path) -> str | None:
    """A run's name in the URL."""
    return next((name for name, known in available().items() if known == path), None)


def is_demo(path: Path) -> bool:
    """Whether it is the run that this server unpacks on first use."""
    return not HOSTING.runs and path == demo_folder()


def is_gone(path: Path) -> bool:
    return not is_demo(path) and not storage.is_run(path)


def manifests() -> dict[str, Manifest]:
    """Of the runs whose manifest can be read, by their names in the URL."""
    found = {}
    for name, path in available().items():
        with suppress(InputError):
            found[name] = storage.read_manifest(path)
    return found


def open_run(path: Path) -> tuple[Record, str]:
    """The run, and the token by which the browser asks for its rows. Analysing again gives a new one."""
    if not is_demo(path):
        return _current(path)
    ensure_demo()
    try:
        return _current(path)
    except InputError:
        return _current(ensure_demo(rebuild=True))


def _current(path: Path) -> tuple[Record, str]:
    try:
        written = (path / storage.MANIFEST).stat().st_mtime_ns
    except OSError:  # loading says why
        written = 0
    return _opened(path, written)


@cachetools.cached(cachetools.LRUCache(MOST_OPEN), condition=threading.Condition())
def _opened(path: Path, written: int) -> tuple[Record, str]:
    """Viewers who ask at the same time wait for one copy."""
    record, token = storage.load(path), secrets.token_urlsafe(12)
    _BY_TOKEN[token] = record
    return record, token


def by_token(token: str) -> Record | None:
    return _BY_TOKEN.get(token)
