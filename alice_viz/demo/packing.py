"""The demo's run in a small file. What the images and the weights quickly give again is left out of it."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from alice_viz.competence.calibrated.space import Gaussianiser, Space
from alice_viz.competence.neighbours import fit_neighbours
from alice_viz.data.checking import softmax_of
from alice_viz.demo.files import IMAGES, WEIGHTS
from alice_viz.demo.forward import forward
from alice_viz.execution.files import replacing
from alice_viz.store.format8 import arrays_of, flattened, manifest_of, nested, record_of
from alice_viz.store.manifest import encode_manifest
from alice_viz.store.record import Record

_ENSEMBLE = "methods.calibrated.ensemble."
_LEFT_OUT = re.compile(rf"rows\.\w+\.(logits|probabilities|layers|opinions)|.*\.images$|{_ENSEMBLE}\w*neighbours\.")
_EXACT_UP_TO = 1000
"""A larger array of floats keeps 16 significant bits, unless it whitens, which would magnify the rounding."""


def pack(record: Record, path: Path) -> None:
    """An entry is named after its array, and after the type of one that was rounded."""
    manifest = encode_manifest(manifest_of(record) | {"data": "", "files": {}})
    entries: dict[str, Any] = {"manifest": np.frombuffer(manifest, np.uint8)}
    for name, values in arrays_of(record).items():
        if _LEFT_OUT.match(name):
            continue
        if values.dtype.kind == "f" and values.size > _EXACT_UP_TO and "whitenings" not in name:
            entries[f"{name}@{values.dtype.name}"] = _high_bytes(values)
        else:
            entries[name] = values
    with replacing(path) as file:
        np.savez_compressed(file, allow_pickle=False, **entries)


def unpack(path: Path) -> Record:
    """The whole run, with the scores that were packed to about five digits."""
    with path.open("rb") as stream, np.load(stream, allow_pickle=False) as file:
        entries = dict(file)
    manifest, arrays = json.loads(entries.pop("manifest").tobytes()), {}
    for key, values in entries.items():
        name, _, kind = key.partition("@")
        arrays[name] = _floats(values).astype(kind) if kind else values
        if name.startswith("factors.") and name.endswith((".classes", ".opinion")):
            # Rows tie where every class is within tolerance, but only if their probabilities add up exactly.
            arrays[name] = arrays[name] / arrays[name].sum(axis=1, keepdims=True)
    with np.load(IMAGES, allow_pickle=False) as file:
        images = {role: file[f"{role}_images"] for role in manifest["splits"]}
    for role, entry in manifest["splits"].items():
        own = images[role][arrays[f"rows.{role}.source_rows"]]
        arrays |= flattened(_seen(own, mirrored=bool(entry["opinions"])), f"rows.{role}.")
    for position, entry in enumerate(manifest["suspects"]):
        rows = f"suspects.{position}.rows."
        arrays[f"{rows}images"] = images[entry["role"]][arrays[f"{rows}source_rows"]]
    return record_of(manifest, arrays | _neighbours(arrays), {})


def _seen(images: np.ndarray, *, mirrored: bool) -> dict[str, Any]:
    """Rows as the network sees them, and with ``mirrored`` their second opinion."""
    weights = load_file(WEIGHTS)
    logits, layers = forward(weights, images)
    logits = logits.astype(np.float64)
    found = {"images": images, "logits": logits, "probabilities": softmax_of(logits), "layers": layers}
    if not mirrored:
        return found
    logits, layers = forward(weights, images[:, :, ::-1])
    return found | {"opinions": [np.hstack([softmax_of(logits), *layers], dtype=np.float32)]}


def _neighbours(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The demo has so few training rows that the run holds them all, and the neighbour searches read them all."""
    tree = nested(arrays)
    ensemble, train = tree["methods"]["calibrated"]["ensemble"], tree["rows"]["train"]
    pairs = zip(ensemble["gaussianisers"], train["layers"], strict=True)
    gaussianised = [Gaussianiser.from_arrays(stored)(layer) for stored, layer in pairs]
    spaces = {"neighbours": ensemble["spaces"][-1], "trunk_neighbours": ensemble["trunk_space"]}
    points = {name: Space.from_arrays(stored).points(gaussianised) for name, stored in spaces.items()}
    return flattened({name: fit_neighbours(own, train["labels"]).arrays() for name, own in points.items()}, _ENSEMBLE)


def _high_bytes(values: np.ndarray) -> np.ndarray:
    """The three highest bytes of each float32, rounded. They lie in three planes, which compress better."""
    bits = values.astype(np.float32).view(np.uint32) + 0x80
    return np.array([bits >> shift for shift in (24, 16, 8)]).astype(np.uint8)


def _floats(planes: np.ndarray) -> np.ndarray:
    high, middle, low = planes.astype(np.uint32)
    return (high << 24 | middle << 16 | low << 8).view(np.float32)
