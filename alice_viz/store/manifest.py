"""A run's manifest.json: its keys and their types, and the checksum that covers it from format 2 on."""

import hashlib
import json
from typing import Any, NotRequired, TypedDict

import msgspec

KIND = "alice-viz run"
FORMAT_VERSION = 8


class Columns(TypedDict):
    """What formats 1 and 2 have in place of a schema."""

    target: str | None
    id: str | None
    inputs: list[str]
    ignored: list[str]


class ColumnEntry(TypedDict):
    name: str
    role: str
    type: str
    of: str | None
    guessed: bool


class SchemaEntry(TypedDict):
    columns: list[ColumnEntry]
    inputs: list[str]
    header: bool


class KnownValuesEntry(TypedDict):
    name: str
    categories: list[str] | None
    exact: bool
    familiarity: float


class OpinionEntry(TypedDict):
    name: str
    reads: str
    columns: list[str]
    encoder: str | None
    revision: str | None
    digest: str | None
    side: int | None
    black: list[float]
    white: list[float]


class ImageOptions(TypedDict):
    image_size: int | None
    mean: list[float] | None
    std: list[float] | None


class WhatIf(TypedDict):
    """The fingerprint of the original run, the starved classes' columns, and the share that was removed."""

    of: str
    columns: list[int]
    share: float


class ModelEntry(TypedDict):
    """Empty for a run that was made from arrays."""

    name: NotRequired[str]
    digest: NotRequired[str]
    preprocessing: NotRequired[str]
    options: NotRequired[ImageOptions]
    recipe: NotRequired[int]
    image_ranges: NotRequired[dict[str, list[float]]]
    columns: NotRequired[Columns]
    what_if: NotRequired[WhatIf]
    demo: NotRequired[str]


class Options(TypedDict):
    seed: int
    group: str | None
    time: str | None
    covariance: str
    cdf: str
    decision_threshold: NotRequired[float]


class RowCounts(TypedDict):
    train: int
    validation: int
    test: int


class CheckEntry(TypedDict):
    name: str
    status: str
    detail: str


class SplitEntry(TypedDict):
    """Users' names stay here, as files are named by position."""

    source: str
    layers: list[str]
    meta: list[str]
    inputs: list[str]
    cells: NotRequired[list[str]]
    texts: NotRequired[list[str]]
    threshold: NotRequired[float | None]
    opinions: NotRequired[list[str]]


class SplitEntries(TypedDict):
    train: SplitEntry
    validation: SplitEntry
    test: SplitEntry


class SuspectsEntry(TypedDict):
    role: str
    expected: float
    credible: bool
    rows: SplitEntry


class LabelScaleEntry(TypedDict):
    edges: list[float]
    centre: float
    spread: float
    floor: float | None
    cap: float | None
    step: float
    never_negative: bool
    unit: str


class Manifest(TypedDict):
    """``files`` has the CRC-32 of each file in the folder ``data``."""

    format: str
    format_version: int
    fingerprint: str
    created: str
    recipes: dict[str, int]
    digests: dict[str, str]
    model: ModelEntry
    options: Options
    libraries: dict[str, str]
    rows: RowCounts
    unseen: bool
    messages: list[str]
    checks: list[CheckEntry]
    classes: list[str]
    splits: SplitEntries
    design: NotRequired[str]
    schema: NotRequired[SchemaEntry | None]
    known_values: NotRequired[list[KnownValuesEntry]]
    second_opinions: NotRequired[list[OpinionEntry]]
    suspects: NotRequired[list[SuspectsEntry]]
    label_scale: NotRequired[LabelScaleEntry]
    data: str
    files: dict[str, int]


def encode_manifest(content: dict[str, Any]) -> bytes:
    """Only the keys that the format names are written."""
    manifest = msgspec.json.decode(json.dumps(content), type=Manifest, strict=False)
    return json.dumps(manifest | {"checksum": _checksum(manifest)}, indent=1).encode()


def checked_manifest(content: dict[str, Any]) -> Manifest:
    """Raises a ValueError that says what is wrong."""
    try:
        manifest = msgspec.convert(content, Manifest, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(f"is not valid ({error})") from None
    if manifest["format_version"] != 1 and content.get("checksum") != _checksum(manifest):
        raise ValueError("has changed since it was written")
    return manifest


def _checksum(manifest: Manifest) -> str:
    """Of the content and not of the bytes, so that other line endings or spacing do no harm."""
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()
