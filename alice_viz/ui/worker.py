"""What a model says of itself, for the Load page. It is loaded in a process of its own, never in the server."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from alice_viz.exceptions import InputError
from alice_viz.models.base import ModelOptions
from alice_viz.models.loading import load_model


def describe_model(spec: str, weights: str | None, image_size: int | None, folder: Path) -> dict[str, Any]:
    """Its ``classes`` (None if it has no names) and its ``preprocessing``. Paths are relative to ``folder``."""
    command = [sys.executable, "-P", "-m", __name__, json.dumps([spec, weights, image_size])]
    done = subprocess.run(command, capture_output=True, text=True, cwd=folder, check=False)
    if done.returncode:
        raise InputError(
            (done.stderr.strip().splitlines() or [f"{spec} could not be loaded. Try it on the command line."])[-1]
        )
    return json.loads(done.stdout.splitlines()[-1])


def _work(spec: str, weights: str | None, image_size: int | None) -> None:
    try:
        model = load_model(spec, ModelOptions(Path(weights) if weights else None, image_size))
    except InputError as error:
        sys.exit(" ".join(str(error).split()))
    print(json.dumps({"classes": model.classes, "preprocessing": model.preprocessing}))


if __name__ == "__main__":
    _work(*json.loads(sys.argv[1]))
