"""From users' data and a model to a run. Python, the command and the Load page all come through here."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from alice_viz.competence.training import DensityOptions
from alice_viz.data.columns import find_column
from alice_viz.data.dataset import Dataset
from alice_viz.data.holdout import HoldoutRules, copies, divide
from alice_viz.data.labels import UNKNOWN, class_names, match
from alice_viz.data.split import Split
from alice_viz.exceptions import InputError
from alice_viz.execution import progress
from alice_viz.execution.cache import Memo
from alice_viz.io.frames import is_frame
from alice_viz.io.reading import inputs_and_labels, is_path, read_data
from alice_viz.io.roles import ColumnRoles, roles_like
from alice_viz.models.adapters import load_model
from alice_viz.models.base import Model, ModelOptions, Outputs
from alice_viz.models.matching import classes_to_learn, label_classes, name_outputs, other_class
from alice_viz.models.own_outputs import own_outputs
from alice_viz.models.trained import fit_kind, train_model
from alice_viz.pipeline.analysis import analyze_splits
from alice_viz.pipeline.extraction import to_split, with_yielded
from alice_viz.pipeline.passes import run_model
from alice_viz.store.record import Record

ROLES = ("train", "validation", "test")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    """The arguments of `analyze`. ``sources`` has what was given for each of the ROLES."""

    sources: dict[str, Any]
    model: Any
    options: ModelOptions
    roles: ColumnRoles
    rules: HoldoutRules
    density: DensityOptions
    classes: Sequence[Any] | None
    layers: Sequence[str] | None
    unseen: bool
    memo: Memo

    @property
    def names_its_model(self) -> bool:
        return isinstance(self.model, str)


def analyze_request(request: Request) -> tuple[Record, Model | None]:
    """Read the data, run the model on it, and analyse that. Also returns the model."""
    model = _loaded(request)
    with progress.part(0, 0.1):
        progress.report("Reading the data")
        data = _read(request)
    notes = [note for rows in data.values() if isinstance(rows, Dataset) for note in rows.notes]
    rules, raw = _rules(request.rules, data["train"]), _raw(data, request)
    if kind := fit_kind(request.model):
        raw = _held_out(raw, rules, notes)
        data = dict(raw)
        with progress.part(0.1, 0.3):
            progress.report(f"Training {request.model} on {len(raw['train']):,} rows")
            model = _trained(kind, raw["train"], rules.seed)
    elif raw and model is None:
        model = _own_outputs(raw["train"])
    if model is None:
        splits = _as_given(data, request)
    else:
        with progress.part(0.3 if kind else 0.1, 0.5):
            splits = _run(model, data, request, notes)
    with progress.part(0.5 if raw else 0.1, 1):
        record = analyze_splits(
            splits["train"],
            splits.get("validation"),
            splits.get("test"),
            rules=rules,
            unseen=request.unseen,
            density=request.density,
            model=_described(model, request, raw.get("train"), splits["train"]) if model else None,
            files=model.files if model else None,
            messages=notes,
            memo=request.memo,
        )
    return record, model


def _loaded(request: Request) -> Model | None:
    """A model that is already trained."""
    if request.model is None or fit_kind(request.model):
        request.options.warn_of_idle()
        return None
    try:
        return load_model(request.model, request.options)
    except InputError as error:
        if request.names_its_model or not all(map(_holds_outputs, request.sources.values())):
            raise
        logger.warning("model has no effect, as the data holds its outputs and it cannot be run here. %s", error)
        return None


def _holds_outputs(source: Any) -> bool:
    return isinstance(source, Split) or (is_path(source) and Path(source).suffix == ".npz")


def _read(request: Request) -> dict[str, Dataset | Split]:
    kept = tuple(name for name in (request.rules.group, request.rules.time) if name)
    roles = replace(request.roles, kept=kept, own_outputs=request.model is None)
    # A caller's own model gets their inputs as they are, unless they are frames whose columns have roles.
    by_columns = is_frame(request.sources["train"]) or any((roles.target, roles.id, roles.inputs, roles.ignored, kept))

    def read(role: str) -> Dataset | Split:
        source = request.sources[role]
        is_own = request.model is not None and not request.names_its_model
        return read_data(
            source,
            roles,
            training=role == "train",
            prefer_images=request.names_its_model,
            native=is_own and not (by_columns and is_frame(inputs_and_labels(source)[0])),
            name=f"the {role} data",
        )

    train = read("train")
    data = {"train": train}
    if isinstance(train, Dataset):
        roles, by_columns = roles_like(train, roles), by_columns or train.target is not None
        if train.parts is not None:
            data = {role: train.take(train.parts == role) for role in ROLES if role in train.parts}
            data["train"] = replace(train.take(train.parts == "train"), notes=train.notes)
    if not (isinstance(train, Dataset) and (train.target or train.inputs)):
        _warn_of_idle_columns(request.roles)
    for role in ROLES[1:]:
        if role in request.sources:
            part = read(role)
            data[role] = _spelt_like(part, train) if isinstance(part, Dataset) and isinstance(train, Dataset) else part
    return data


def _warn_of_idle_columns(roles: ColumnRoles) -> None:
    for option, given in (
        ("target", roles.target),
        ("id", roles.id),
        ("input", roles.inputs),
        ("ignore", roles.ignored),
    ):
        if given:
            logger.warning("--%s has no effect: only a table has columns to choose from.", option)


def _rules(rules: HoldoutRules, train: Dataset | Split) -> HoldoutRules:
    """The rules with their columns spelt as the training rows spell them."""
    columns = train.columns if isinstance(train, Dataset) else train.meta
    group, time = (find_column(columns, [name]) or name for name in (rules.group, rules.time))
    return replace(rules, group=group, time=time)


def _raw(data: dict[str, Dataset | Split], request: Request) -> dict[str, Dataset]:
    """The parts that a model has yet to read. Only with a caller's own model may the others be its outputs."""
    raw = {role: part for role, part in data.items() if isinstance(part, Dataset)}
    for role, part in data.items():
        if isinstance(part, Split) and (request.names_its_model or (raw and request.model is None)):
            raise InputError(
                f"{part.source} holds a model's outputs and no 'images' for a model to read. "
                "Give all splits as array files and no --model, or all as the model's input."
            )
        if isinstance(part, Dataset) and part.native is not None and (request.model is None or fit_kind(request.model)):
            raise InputError(
                f"The {role} data is a {type(part.native).__name__}, and there is no model that can run on it. "
                "Pass your trained model, or give a data frame, an array, a Split or a file."
            )
    return raw


def _as_given(data: dict[str, Dataset | Split], request: Request) -> dict[str, Split]:
    """Outputs that need no model. The options choose within a file, and a Split is already as its maker wants it."""
    made = [role for role, source in request.sources.items() if isinstance(source, Split)]
    if made and (request.layers is not None or request.classes is not None):
        logger.warning("layers and classes have no effect on a Split without a model.")
    splits = {role: part for role, part in data.items() if isinstance(part, Split)}
    return splits if made else {role: _as_chosen(split, request) for role, split in splits.items()}


def _spelt_like(rows: Dataset, train: Dataset) -> Dataset:
    """The rows with each column named as the training rows name it."""
    names = {name: find_column(train.columns, [name]) or name for name in rows.columns}
    columns = {names[name]: values for name, values in rows.columns.items()}
    original = None if rows.original is None else rows.original.rename(columns=names)
    return replace(rows, columns=columns, inputs=tuple(names[name] for name in rows.inputs), original=original)


def _as_chosen(split: Split, request: Request) -> Split:
    if request.classes is not None:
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


def _own_outputs(train: Dataset) -> Model:
    if not train.outputs:
        remedy = (
            "Give --model, such as fit:cnn"
            if train.images
            else "Add prob_<class> columns, or give --model, such as fit:forest"
        )
        raise InputError(f"{train.source}: The model's output is missing. {remedy}.")
    return own_outputs(train, other_class(train))


def _trained(kind: str, train: Dataset, seed: int) -> Model:
    classes = classes_to_learn(train)
    assert train.labels is not None
    codes = match(train.labels, classes)[0]
    return train_model(kind, train.take(codes >= 0), codes[codes >= 0], classes, seed)


def _run(model: Model, data: dict[str, Dataset | Split], request: Request, notes: list[str]) -> dict[str, Split]:
    """Each split as the model sees it. The first rows that it reads settle the layers and the classes' names."""
    layers, classes, splits = request.layers, None, {}
    if model.preprocessing and any(isinstance(rows, Dataset) and rows.native is None for rows in data.values()):
        logger.info("Preprocessing: %s.", model.preprocessing)
    for done, (role, rows) in enumerate(data.items()):
        if isinstance(rows, Split):
            splits[role] = rows
            continue
        with progress.part(done / len(data), (done + 1) / len(data)):
            progress.report(f"Running the model on {f'{len(rows):,}' if rows.native is None else 'the'} {role} rows")
            outputs = run_model(model, rows, layers)
        if classes is None:
            layers, classes = tuple(outputs.layers), _classes(model, rows, outputs, request, notes)
        splits[role] = to_split(rows, outputs, classes)
    return splits


def _classes(model: Model, rows: Dataset, outputs: Outputs, request: Request, notes: list[str]) -> tuple[str, ...]:
    if fit_kind(request.model) and model.classes:
        if request.classes is not None:
            logger.warning("--classes has no effect: the classes are named by the data.")
        return model.classes
    if request.classes is not None:
        return class_names(request.classes, outputs.n_classes)
    return name_outputs(model.classes, with_yielded(rows, outputs), outputs, notes)


def _described(model: Model, request: Request, rows: Dataset | None, split: Split) -> dict[str, Any]:
    """What `score` needs to read new rows in the same way."""
    about = {"name": model.name, "digest": model.digest()}
    if rows is None or rows.native is not None:
        return about
    options = {name: getattr(request.options, name) for name in ("image_size", "mean", "std")}
    columns = {
        "target": rows.target,
        "id": request.roles.id,
        "inputs": list(split.inputs or request.roles.inputs),
        "ignored": list(request.roles.ignored),
    }
    return about | {"preprocessing": model.preprocessing, "options": options, "columns": columns}
