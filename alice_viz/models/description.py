"""model.json, which tells how a model that a run holds reads its input."""

import json
from typing import Any

FILE = "model.json"


def description_file(**description: Any) -> dict[str, bytes]:
    return {FILE: json.dumps(description).encode()}


def read_description(files: dict[str, bytes]) -> dict[str, Any]:
    return json.loads(files[FILE])
