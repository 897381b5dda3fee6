"""A run as a manifest and named arrays, and back (docs/formats.md). Formats 2 to 7 lack only optional parts.

Every stored name is spelt out here or in a method's ``arrays``, so a new field of a class changes nothing on disk.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.factors import Factors
from alice_viz.competence.known_values import KnownValues
from alice_viz.competence.method import FittedMethod
from alice_viz.competence.methods import layer_choices, methods_for
from alice_viz.competence.scorer import Scorer
from alice_viz.data.arrangement import TRAINED
from alice_viz.data.label_scale import LabelScale
from alice_viz.data.layers import OUTPUT_LAYER
from alice_viz.data.opinions import OpinionSource
from alice_viz.data.schema import Column, Schema
from alice_viz.data.split import Split, stored_text
from alice_viz.exceptions import InputError
from alice_viz.label_noise.noise_model import Posterior
from alice_viz.label_noise.suspects import Suspects
from alice_viz.projection.competence_map import CompetenceMap
from alice_viz.store.manifest import FORMAT_VERSION, KIND, Manifest, SplitEntry, SuspectsEntry
from alice_viz.store.packing import factor_arrays, factors_of, packed_outputs, with_unpacked_outputs
from alice_viz.store.record import COMPETENCE, Provenance, Record, Results

_ROLES = ("train", "validation", "test")
_ALWAYS = ("probabilities", "predictions", "labels", "label_names", "source_rows")
_OPTIONAL = ("logits", "ids", "images", "answers", "top_probability", "predicted_values", "true_values")
_PROVENANCE = (
    *("fingerprint", "created", "recipes", "digests", "model", "options"),
    *("libraries", "rows", "unseen", "messages", "checks"),
)
_COLUMN, _KNOWN = ("name", "role", "type", "of", "guessed"), ("name", "categories", "exact", "familiarity")
_OPINION = ("name", "reads", "columns", "encoder", "revision", "digest", "side", "black", "white")
_SCALE = ("edges", "centre", "spread", "floor", "cap", "step", "never_negative", "unit")
_POSTERIOR = ("wrong", "no_class", "suggested")
_ROWS_CHECKED = 10_000


def arrays_of(record: Record) -> dict[str, np.ndarray]:
    """Each array by the name of its file."""
    results, splits = record.results, {role: _stored_split(record, role) for role in _ROLES}
    tree = {
        "rows": {role: {**split_arrays(split), **packed_outputs(split)} for role, split in splits.items()},
        "methods": {name: fitted.arrays() for name, fitted in results.scorer.methods.items()},
        "factors": {
            role: {method: _factor_arrays(layers) for method, layers in stored.items()}
            for role, stored in (("validation", results.validation), ("test", results.test))
        },
        "certifying": results.certifying,
        "training_counts": results.training_counts,
        "baselines": results.baselines,
        "maps": results.maps,
        "competence_map": results.competence_map and results.competence_map.arrays(),
        "suspects": [_suspects_arrays(part) for part in results.suspects or ()],
    }
    return flattened(tree)


def manifest_of(record: Record) -> dict[str, Any]:
    """All but the entries on files. Inputs are named without their folders, which tell of the user's machine."""
    splits: dict[str, Split] = {role: _stored_split(record, role) for role in _ROLES}
    manifest = {"format": KIND, "format_version": FORMAT_VERSION}
    if record.scale:
        manifest["label_scale"] = {key: getattr(record.scale, key) for key in _SCALE}
    manifest |= {key: getattr(record.provenance, key) for key in _PROVENANCE}
    model, messages = dict(record.provenance.model), record.provenance.messages
    if "name" in model:
        model["name"] = _model_name(model["name"])
    for source in sorted({split.source for split in splits.values()}, key=len, reverse=True):
        messages = [message.replace(source, file_name(source)) for message in messages]
    entries = {role: split_entry(split) for role, split in splits.items()}
    schema = record.provenance.schema
    manifest |= {"design": record.provenance.design, "schema": schema and _schema_entry(schema)}
    manifest["known_values"] = [{key: getattr(column, key) for key in _KNOWN} for column in record.results.scorer.known]
    sources = record.provenance.second_opinions
    manifest["second_opinions"] = [{key: getattr(source, key) for key in _OPINION} for source in sources]
    if record.results.suspects is not None:
        manifest["suspects"] = [_suspects_entry(part) for part in record.results.suspects]
    return manifest | {"model": model, "messages": messages, "classes": record.classes, "splits": entries}


def record_of(manifest: Manifest, arrays: Mapping[str, np.ndarray], files: dict[str, bytes]) -> Record:
    """Raises a LookupError or a ValueError where the manifest and the arrays do not make a whole run."""
    tree, entries = nested(arrays), dict[str, Any](manifest)
    classes, recipes = tuple(manifest["classes"]), manifest["recipes"]
    scale = _label_scale(entries["label_scale"]) if "label_scale" in entries else None
    train, validation, test = (split_of(classes, entries["splits"][role], tree["rows"][role], scale) for role in _ROLES)
    if recipes.keys() != tree["methods"].keys():
        raise KeyError("a method's recipe")
    if files and "name" not in manifest["model"]:
        raise KeyError("the model's name")
    methods = {name: _reader(test.task, name, recipe)(tree["methods"][name]) for name, recipe in recipes.items()}

    layer_names = list(test.layers) or [OUTPUT_LAYER]

    def factors(role: str) -> dict[str, tuple[Factors, ...]]:
        stored = tree["factors"][role]
        return {name: _factors(stored[name], len(layer_choices(layer_names, name))) for name in methods}

    fitted_map = CompetenceMap.from_arrays(tree["competence_map"]) if "competence_map" in tree else None
    results = Results(
        scorer=Scorer(methods, tuple(map(_known_values, entries.get("known_values", ())))),
        certifying=tree["certifying"],
        training_counts=tree["training_counts"],
        validation=factors("validation"),
        test=factors("test"),
        baselines={name: tuple(layers) for name, layers in tree["baselines"].items()},
        maps={name: tuple(tree["maps"][name]) for name in ("nca", "pca", *[COMPETENCE] * bool(fitted_map))},
        competence_map=fitted_map,
        suspects=_suspects(classes, manifest["suspects"], tree.get("suspects", ())) if "suspects" in manifest else None,
    )
    schema = entries.get("schema") and _schema(entries["schema"])
    provenance = Provenance(
        **{key: entries[key] for key in _PROVENANCE},
        design=entries.get("design", TRAINED),
        schema=schema,
        second_opinions=tuple(map(_opinion_source, entries.get("second_opinions", ()))),
    )
    return Record(provenance, train, validation, test, results, files)


def flattened(tree: Any, prefix: str = "") -> dict[str, np.ndarray]:
    """Dictionaries and lists as arrays with dotted names."""
    if isinstance(tree, list | tuple):
        tree = dict(enumerate(tree))
    if not isinstance(tree, Mapping):
        return {} if tree is None else {prefix.removesuffix("."): np.asarray(tree)}
    return {name: array for key, part in tree.items() for name, array in flattened(part, f"{prefix}{key}.").items()}


def nested(arrays: Mapping[str, np.ndarray]) -> Any:
    """Undo `flattened`."""
    if "" in arrays:
        return arrays[""]
    groups: dict[str, dict[str, np.ndarray]] = {}
    for name, values in arrays.items():
        key, _, rest = name.partition(".")
        groups.setdefault(key, {})[rest] = values
    if all(key.isdecimal() for key in groups):
        return [nested(groups[str(position)]) for position in range(len(groups))]
    return {key: nested(group) for key, group in groups.items()}


def _reader(task: str, name: str, recipe: int) -> Callable[[Arrays], FittedMethod]:
    methods = methods_for(task)
    if name not in methods or recipe not in methods[name].readers:
        raise InputError(
            f"It holds recipe {recipe} of the method {name!r}, which this alice-viz does not have. Upgrade alice-viz."
        )
    return methods[name].readers[recipe]


def _factor_arrays(layers: tuple[Factors, ...]) -> list[Arrays]:
    """With a single layer, all layers together are that layer, and are stored once."""
    return [factor_arrays(factors) for factors in (layers[:1] if layers[-1] is layers[0] else layers)]


def _factors(stored: list[Arrays], n_choices: int) -> tuple[Factors, ...]:
    layers = tuple(map(factors_of, stored))
    return layers * n_choices if len(layers) == 1 else layers


def _schema_entry(schema: Schema) -> dict[str, Any]:
    columns = [{key: getattr(column, key) for key in _COLUMN} for column in schema.columns]
    return {"columns": columns, "inputs": schema.inputs, "header": schema.header}


def _schema(entry: dict[str, Any]) -> Schema:
    inputs = tuple(entry["inputs"])
    return Schema(tuple(Column(**column) for column in entry["columns"]), inputs, inputs, entry["header"])


def _label_scale(entry: dict[str, Any]) -> LabelScale:
    return LabelScale(tuple(entry["edges"]), **{key: entry[key] for key in _SCALE[1:]})


def _known_values(entry: dict[str, Any]) -> KnownValues:
    categories = None if entry["categories"] is None else tuple(entry["categories"])
    return KnownValues(entry["name"], categories, entry["exact"], entry["familiarity"])


def _opinion_source(entry: dict[str, Any]) -> OpinionSource:
    sequences: dict[str, Any] = {key: tuple(entry[key]) for key in ("columns", "black", "white")}
    return OpinionSource(**entry | sequences)


def _suspects_entry(part: Suspects) -> dict[str, Any]:
    entry = {"role": part.role, "expected": part.expected}
    return entry | {"credible": bool(part.posterior.credible), "rows": split_entry(part.rows)}


def _suspects_arrays(part: Suspects) -> Arrays:
    found = {name: getattr(part.posterior, name) for name in _POSTERIOR}
    return {"rows": split_arrays(part.rows), "counts": part.counts, "numbers": part.numbers, **found}


def _suspects(classes: tuple[str, ...], entries: list[SuspectsEntry], stored: list[Arrays]) -> tuple[Suspects, ...]:
    return tuple(
        Suspects(
            entry["role"],
            arrays["counts"],
            entry["expected"],
            split_of(classes, entry["rows"], arrays["rows"]),
            arrays["numbers"],
            Posterior(**{name: arrays[name] for name in _POSTERIOR}, credible=entry["credible"]),
        )
        for entry, arrays in zip(entries, stored, strict=True)
    )


def _stored_split(record: Record, role: str) -> Split:
    """Only the test rows are exported, so only they keep their cells as written."""
    split = getattr(record, role)
    return split if role == "test" else replace(split, cells={}, texts=())


def split_entry(split: Split) -> dict[str, Any]:
    return {
        "source": file_name(split.source),
        "layers": list(split.layers),
        "meta": list(split.meta),
        "inputs": split.inputs,
        "cells": list(split.cells),
        "texts": split.texts,
        "threshold": split.threshold,
        "opinions": list(split.opinions),
    }


def split_arrays(split: Split) -> Arrays:
    columns = {name: getattr(split, name) for name in (*_ALWAYS, *_OPTIONAL)}
    cells = [stored_text(values) for values in split.cells.values()]
    groups = {name: list(getattr(split, name).values()) for name in ("layers", "meta", "opinions")}
    return columns | groups | {"cells": cells}


def split_of(classes: tuple[str, ...], entry: SplitEntry, stored: Arrays, scale: LabelScale | None = None) -> Split:
    if len(entry["layers"]) != len(stored.get("layers", ())) or len(entry["meta"]) != len(stored.get("meta", ())):
        raise KeyError("the name of a layer or a column")
    is_packed = "probabilities" not in stored
    if is_packed:
        stored = {**stored, "probabilities": stored["logits"]}
    columns: dict[str, Any] = {name: stored[name] for name in _ALWAYS}
    columns |= {name: stored.get(name) for name in _OPTIONAL}
    split = Split(
        classes=classes,
        source=entry["source"],
        inputs=tuple(entry["inputs"]),
        layers=dict(zip(entry["layers"], stored.get("layers", ()), strict=True)),
        meta=dict(zip(entry["meta"], stored.get("meta", ()), strict=True)),
        cells=dict(zip(entry.get("cells", ()), stored.get("cells", ()), strict=True)),
        opinions=dict(zip(entry.get("opinions", ()), stored.get("opinions", ()), strict=True)),
        texts=tuple(entry.get("texts", ())),
        threshold=entry.get("threshold"),
        scale=scale,
        **columns,
    )
    if bool(scale) != (split.predicted_values is not None) or bool(scale) != (split.true_values is not None):
        raise KeyError("a regression's numbers or their scale")
    if not scale:
        _check_classes(split)
    return with_unpacked_outputs(split) if is_packed else split


def _check_classes(split: Split) -> None:
    """Format 1 has no checksum for its list of classes, but its rows have their labels' names."""
    rows = slice(None, None, max(1, len(split) // _ROWS_CHECKED))
    labels, names = split.labels[rows], split.label_names[rows]
    if (
        split.probabilities.shape[1] != len(split.classes)
        or (np.array(split.classes)[labels[labels >= 0]] != names[labels >= 0]).any()
    ):
        raise ValueError("the classes in its manifest are not those of its rows")


def file_name(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]


def _model_name(spec: str) -> str:
    """A name on the hub may have one slash in it."""
    form, _, name = spec.partition(":")
    if form not in ("hf", "timm"):
        return file_name(spec)
    return spec if re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name) else f"{form}:{file_name(name)}"
