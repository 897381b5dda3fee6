"""From files and a `--model` to a run. The command line and the Load page both come through here."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from alice_viz.competence.training import DensityOptions
from alice_viz.data.columns import find_column
from alice_viz.data.dataset import Dataset
from alice_viz.data.holdout import HoldoutRules, copies, divide
from alice_viz.data.labels import UNKNOWN, class_names, match
from alice_viz.data.split import Split
from alice_viz.exceptions import InputError
from alice_viz.io.reading import read_data, roles_like
from alice_viz.io.roles import ColumnRoles
from alice_viz.models.base import Model, ModelOptions
from alice_viz.models.loading import fit_kind, load_model, warn_of_idle_options
from alice_viz.models.matching import (
    classes_to_learn,
    label_classes,
    name_outputs,
    other_class,
    output_count,
)
from alice_viz.models.trained import own_outputs, train_model
from alice_viz.pipeline.analysis import analyze_splits
from alice_viz.pipeline.new_rows import to_split
from alice_viz.pipeline.passes import model_arrays
from alice_viz.store.record import Record

ROLES = ("train", "validation", "test")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    """The arguments of `alice-viz analyze`."""

    train: str
    validation: str | None = None
    test: str | None = None
    model: str | None = None
    options: ModelOptions = field(default_factory=ModelOptions)
    roles: ColumnRoles = field(default_factory=ColumnRoles)
    rules: HoldoutRules = field(default_factory=HoldoutRules)
    classes: tuple[str, ...] | None = None
    layers: tuple[str, ...] | None = None
    unseen: bool = False
    covariance: str = "tied"
    cdf: str = "all"


def fulfil(request: Request, report: Callable[[str], None] = lambda step: None) -> Record:
    """Read the data, get the model's view of it, and analyse that."""
    kind = fit_kind(request.model)
    model = load_model(request.model, request.options) if request.model and not kind else None
    if model is None:
        warn_of_idle_options(request.options)
    report("Reading the data")
    data = _read(request)
    notes = [note for rows in data.values() if isinstance(rows, Dataset) for note in rows.notes]
    train = data["train"]
    columns = train.columns if isinstance(train, Dataset) else train.meta
    named: dict[str, Any] = {
        key: find_column(columns, [name]) or name for key in ("group", "time") if (name := getattr(request.rules, key))
    }
    rules, described, files = replace(request.rules, **named), {}, {}

    if all(isinstance(part, Split) for part in data.values()) and not request.model:
        splits = {role: _as_chosen(part, request) for role, part in data.items() if isinstance(part, Split)}
    else:
        raw = _raw(data)
        if kind:
            raw = _held_out(raw, rules, notes)
            report(f"Training {request.model} on {len(raw['train']):,} rows")
            model = _trained(kind, raw["train"], rules.seed)
        elif model is None:
            model = _own_outputs(raw["train"])
        if model.preprocessing:
            logger.info("Preprocessing: %s.", model.preprocessing)
        splits = _through(model, raw, request, notes, report)
        described, files = _described(model, request, raw["train"], splits["train"]), model.files
    return analyze_splits(
        splits["train"],
        splits.get("validation"),
        splits.get("test"),
        rules=rules,
        unseen=request.unseen,
        density=DensityOptions(request.covariance, request.cdf),
        model=described,
        files=files,
        messages=notes,
    )


def _read(request: Request) -> dict[str, Dataset | Split]:
    kept = tuple(name for name in (request.rules.group, request.rules.time) if name)
    roles = replace(request.roles, kept=kept, own_outputs=not request.model)
    train = read_data(request.train, roles, training=True, with_model=bool(request.model))
    data = {"train": train}
    if isinstance(train, Dataset):
        roles = roles_like(train, roles)
        if train.parts is not None:
            data = {role: train.take(train.parts == role) for role in ROLES if role in train.parts}
            data["train"] = replace(train.take(train.parts == "train"), notes=train.notes)
    if request.roles.target and not (isinstance(train, Dataset) and train.target):
        logger.warning("--target has no effect: only a table has columns to choose the label from.")
    for role in ROLES[1:]:
        if name := getattr(request, role):
            part = read_data(name, roles, with_model=bool(request.model))
            data[role] = _spelt_like(part, train) if isinstance(part, Dataset) and isinstance(train, Dataset) else part
    return data


def _spelt_like(rows: Dataset, train: Dataset) -> Dataset:
    """The rows with each column named as the training rows name it."""
    names = {name: find_column(train.columns, [name]) or name for name in rows.columns}
    columns = {names[name]: values for name, values in rows.columns.items()}
    return replace(rows, columns=columns, inputs=tuple(names[name] for name in rows.inputs))


def _as_chosen(split: Split, request: Request) -> Split:
    if request.classes:
        classes = class_names(request.classes, len(split.classes))
        labels, label_names = match(split.label_names, classes)
        # A label that names one of the file's own classes follows its column to the new name.
        renamed = (labels == UNKNOWN) & (split.labels >= 0)
        labels = np.where(renamed, split.labels, labels)
        label_names = np.where(renamed, np.array(classes)[np.maximum(labels, 0)], label_names)
        split = replace(split, classes=classes, labels=labels, label_names=label_names)
    if missing := [name for name in request.layers or () if name not in split.layers]:
        raise InputError(
            f"{split.source} has no layer called {missing[0]!r}. Choose from: {', '.join(split.layers) or 'none'}."
        )
    return replace(
        split,
        layers={name: values for name, values in split.layers.items() if name in (request.layers or split.layers)},
    )


def _raw(data: dict[str, Dataset | Split]) -> dict[str, Dataset]:
    for part in data.values():
        if isinstance(part, Split):
            raise InputError(
                f"{part.source} holds a model's outputs and no 'images' for a model to read. "
                "Give all splits as array files and no --model, or all as the model's input."
            )
    return {role: part for role, part in data.items() if isinstance(part, Dataset)}


def _held_out(raw: dict[str, Dataset], rules: HoldoutRules, notes: list[str]) -> dict[str, Dataset]:
    """Set validation and test rows aside before the model can see them."""
    if any(label_classes(raw[role]) for role in ROLES[1:] if role in raw):
        return raw
    train, roles = raw["train"], ROLES[: 2 if "test" in raw else 3]
    classes = classes_to_learn(train)
    assert train.labels is not None
    codes = match(train.labels, classes)[0]
    try:
        parts = divide(
            codes,
            copies(train.keys()),
            train.columns,
            (0.6, 0.2, 0.2) if len(roles) == 3 else (0.75, 0.25),
            rules,
        )
    except InputError as error:
        raise InputError(f"{train.source}: {error}") from None
    parts[codes < 0] = 2 if len(roles) == 3 else 0
    held = {role: train.take(parts == part) for part, role in enumerate(roles)}
    sizes = " and ".join(f"{len(held[role]):,} {role}" for role in roles[1:])
    notes.append(f"Held out {sizes} rows from {train.source} before training.")
    logger.info("%s", notes[-1])
    return held | {role: rows for role, rows in raw.items() if role != "train"}


def _trained(kind: str, train: Dataset, seed: int) -> Model:
    classes = classes_to_learn(train)
    assert train.labels is not None
    codes = match(train.labels, classes)[0]
    return train_model(kind, train.take(codes >= 0), codes[codes >= 0], classes, seed)


def _own_outputs(train: Dataset) -> Model:
    if not train.outputs:
        remedy = (
            "Give --model, such as fit:cnn"
            if train.pictures
            else "Add prob_<class> columns, or give --model, such as fit:forest"
        )
        raise InputError(f"{train.source}: The model's output is missing. {remedy}.")
    return own_outputs(train, other_class(train))


def _through(
    model: Model, raw: dict[str, Dataset], request: Request, notes: list[str], report: Callable[[str], None]
) -> dict[str, Split]:
    """Each split as the model sees it. The training rows settle the layers and the classes' names."""
    given, splits = request.classes, {}
    trained_here = fit_kind(request.model) is not None
    if given and trained_here:
        logger.warning("--classes has no effect: the classes are named by the data.")
        given = None
    layers = request.layers
    classes: tuple[str, ...] = ()
    for role, rows in raw.items():
        report(f"Running the model on {len(rows):,} {role} rows")
        arrays = model_arrays(model, rows, layers)
        if role == "train":
            layers = tuple(arrays["layers"])
            classes = (
                class_names(given, output_count(arrays))
                if given
                else model.classes
                if trained_here and model.classes
                else name_outputs(model.classes, rows, arrays, notes)
            )
        splits[role] = to_split(rows, arrays, classes)
    return splits


def _described(model: Model, request: Request, rows: Dataset, split: Split) -> dict[str, Any]:
    """What `score` needs to read new rows in the same way."""
    options = {name: getattr(request.options, name) for name in ("image_size", "mean", "std")}
    columns = {
        "target": rows.target,
        "id": request.roles.id,
        "inputs": list(split.inputs or request.roles.inputs),
        "ignored": list(request.roles.ignored),
    }
    return {
        "name": model.name,
        "digest": model.digest(),
        "preprocessing": model.preprocessing,
        "options": options,
        "columns": columns,
    }
