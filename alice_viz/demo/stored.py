"""The demo's run, built on first use and kept in the cache folder."""

import contextlib
import subprocess
import sys
import tempfile
import threading
from functools import cache
from pathlib import Path

from alice_viz.exceptions import InputError
from alice_viz.execution.cache import code_digest
from alice_viz.execution.digest import digest
from alice_viz.resources import ASSETS, cache_folder
from alice_viz.store import storage

_BUILDING = threading.Lock()


@cache
def demo_digest() -> str:
    """Changes with the demo's files and with the code that analyses them."""
    return digest(
        code_digest(),
        [(ASSETS / "demo" / name).read_bytes() for name in ("images.npz", "weights.safetensors")],
    )


@cache
def demo_folder() -> Path:
    """Where the demo is, or will be."""
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        storage.check_destination(cache_folder() / "demo", overwrite=True)
    except (OSError, InputError):
        return Path(tempfile.mkdtemp(prefix="alice-viz-")) / "demo"
    return cache_folder() / "demo"


def ensure_demo(*, rebuild: bool = False) -> Path:
    """The demo's folder. Another process builds it where needed, so that this one never imports torch.

    Only the manifest is read here. Whoever then finds a damaged file asks to ``rebuild``.
    """
    with _BUILDING:
        folder = demo_folder()
        with contextlib.suppress(InputError):
            if not rebuild and storage.read_manifest(folder)["model"].get("demo") == demo_digest():
                return folder
        command = [sys.executable, "-P", "-m", "alice_viz.demo.build", str(folder)]
        built = subprocess.run(command, capture_output=True, text=True, check=False)
        if built.returncode:
            cause = (built.stderr.strip().splitlines() or ["it was stopped"])[-1]
            raise InputError(f"The demo could not be built ({cause}). Check that torch is installed and imports.")
        return folder
