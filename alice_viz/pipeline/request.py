"""From users' data and a model to a run. Python, the command and the Load page all come through here."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from alice_viz.data.alignment import Widths, aligned
from alice_viz.data.arrangement import Splits, arrange
from alice_viz.data.columns import find_column
from alice_viz.data.copies import copies
from alice_viz.data.dataset import Dataset
from alice_viz.data.decisions import DecisionRule, decided_at
from alice_viz.data.holdout import HoldoutRules, divide
from alice_viz.data.label_scale import fit_label_scale
from alice_viz.data.labels import UNKNOWN, class_names, match, name_of
from alice_viz.data.schema import IMAGE
from alice_viz.data.split import Split, has_features
from alice_viz.data.tasks import REGRESSION
from alice_viz.exceptions import InputError
from alice_viz.execution import progress
from alice_viz.io.amounts import label_amounts
from alice_viz.io.reading import is_path, shown_task
from alice_viz.models.adapters import load_model
from alice_viz.models.base import Model, Outputs
from alice_viz.models.matching import amounts_to_learn, classes_to_learn, label_classes, name_outputs
from alice_viz.models.own_outputs import Log, OwnOutputs
from alice_viz.models.trained import fit_kind, train_model, train_regressor
from alice_viz.pipeline.analysis import Origin, analyze_arranged
from alice_viz.pipeline.doubts import capped_labels, leaking_columns
from alice_viz.pipeline.extraction import question_one_output, regression_split, to_split, with_yielded
from alice_viz.pipeline.label_check import with_label_check
from alice_viz.pipeline.leaks import label_leak
from alice_viz.pipeline.logs import log_model, without_idle_columns
from alice_viz.pipeline.maps import with_competence_map
from alice_viz.pipeline.opinion_sources import opinion_sources
from alice_viz.pipeline.opinions import Pass, with_opinions
from alice_viz.pipeline.passes import run_model
from alice_viz.pipeline.sources import ROLES, Request, read_sources
from alice_viz.pipeline.task_choice import require_task, stated_task, with_task
from alice_viz.pipeline.whole_counts import sample_words, with_whole_counts
from alice_viz.pipeline.worker_fits import fitting_on_workers, trained
from alice_viz.store.record import Record
from alice_viz.text import counted

logger = logging.getLogger(__name__)


def analyze_request(request: Request) -> tuple[Record, Model | None]:
    """Read the data, run the model on it, and analyse that. Also returns the model."""
    request = replace(with_task(request, stated_task(request)), memo=fitting_on_workers(request.memo))
    model, kind = _loaded(request), fit_kind(request.model)
    request = with_task(request, model.task if model else None)
    if kind and "train" not in request.sources:
        raise InputError(f"{request.model} is trained here, so it needs training rows. Give them with --train.")
    with progress.part(0, 0.1):
        progress.report("Reading the data")
        data, sample = read_sources(request)
    notes = [note for rows in data.values() if isinstance(rows, Dataset) for note in rows.notes]
    if sample:
        _note(sample_words(data["train"].source, sample), notes)
    request = with_task(request, request.task or shown_task(next(iter(data.values()))))
    require_task(data.values(), request.task)
    if model and request.task:
        model.task = request.task
    if request.task == REGRESSION:
        request, data = _without_opinions(request, data, notes)
    rules, raw = _rules(request.rules, next(iter(data.values()))), _raw(data, request)
    first, sources = next(iter(raw.values()), None), opinion_sources(request.second_opinions, next(iter(data.values())))
    if kind:
        with progress.part(0.1, 0.3):
            model, raw = (_regressor if request.task == REGRESSION else _classifier)(kind, raw, request, rules, notes)
        data = dict(raw)
    elif first is not None and model is None:
        model, doubts = log_model(first, request.classes, request.task)
        _warn(doubts, notes)
    start = 0.3 if kind else 0.1
    end = 0.1 if model is None else start + 0.1 if sources else 0.5
    if model is None:
        passes, read = {role: Pass(split) for role, split in _as_given(data, request).items()}, tuple[str, ...]()
    else:
        with progress.part(start, end):
            passes, read = _run(model, data, request, notes)
    with progress.part(end, 0.7):
        given, sources = with_opinions(passes, sources, request.memo)
    splits = _arranged(given, rules, request, notes)
    if isinstance(model, Log) and first is not None:
        model, narrowed, doubts = without_idle_columns(model, first, splits)
        _warn(doubts, notes)
        splits, read = splits.mapped(narrowed), tuple(column["name"] for column in model.encoding)
        sources = tuple(source for source in sources if source.name in splits.test.opinions)
        if not has_features(splits.test):  # outputs alone need no rows of their own to be fitted on
            splits = arrange(splits.given, rules, unseen=request.unseen)
    splits = replace(splits, sample=sample)
    with progress.part(0.7 if sources else end, 1):
        origin = replace(_origin(model, first, read, request, notes), second_opinions=sources)
        with progress.part(0, 0.75):
            record = analyze_arranged(splits, rules, request.density, origin, request.memo)
        with progress.part(0.75, 0.85):
            record = with_whole_counts(with_label_check(record, splits.train, request.memo), splits)
        with progress.part(0.85, 1):
            return with_competence_map(record, request.memo), model


def _warn(doubts: Iterable[str | None], notes: list[str]) -> None:
    for doubt in filter(None, doubts):
        notes.append(doubt)
        logger.warning("%s", doubt)


def _note(note: str, notes: list[str]) -> None:
    notes.append(note)
    logger.info("%s", note)


def _without_opinions(
    request: Request, data: dict[str, Dataset | Split], notes: list[str]
) -> tuple[Request, dict[str, Dataset | Split]]:
    if request.second_opinions or any(part.opinions for part in data.values()):
        _warn(["The second opinion is left out: it does not apply to a regression."], notes)
    bare = {role: replace(part, opinions={}) if part.opinions else part for role, part in data.items()}
    return replace(request, second_opinions=()), bare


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


def _classifier(
    kind: str, raw: dict[str, Dataset], request: Request, rules: HoldoutRules, notes: list[str]
) -> tuple[Model, dict[str, Dataset]]:
    """A model that is trained here, and the rows in the roles that they then have."""
    classes, labels = classes_to_learn(raw["train"], request.classes, request.task), raw["train"].labels
    assert labels is not None
    _warn(classes.doubts, notes)
    if not any(label_classes(raw[role]) for role in ROLES[1:] if role in raw):
        raw = _held_out(raw, match(labels, classes.names)[0], rules, notes)
    progress.report(f"Training {request.model} on {len(raw['train']):,} rows")
    return _trained(kind, raw["train"], classes.names, rules.seed, notes), raw


def _regressor(
    kind: str, raw: dict[str, Dataset], request: Request, rules: HoldoutRules, notes: list[str]
) -> tuple[Model, dict[str, Dataset]]:
    """The same for a regression, whose rows are held out evenly from each range of the label."""
    labels = amounts_to_learn(raw["train"])
    if all(np.isnan(label_amounts(raw[role])[0]).all() for role in ROLES[1:] if role in raw):
        raw = _held_out(raw, fit_label_scale(labels).codes(labels), rules, notes)
        labels = amounts_to_learn(raw["train"])
    progress.report(f"Training {request.model} on {len(raw['train']):,} rows")
    train, labels = raw["train"].take(~np.isnan(labels)), labels[~np.isnan(labels)]
    _warn([label_leak(train, labels)], notes)
    return trained(train_regressor, kind, train, labels, rules.seed), raw


def _held_out(raw: dict[str, Dataset], codes: np.ndarray, rules: HoldoutRules, notes: list[str]) -> dict[str, Dataset]:
    """Set validation and test rows aside before the model can see them. ``codes`` are the training rows' groups."""
    train, roles = raw["train"], ROLES[: 2 if "test" in raw else 3]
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
    _note(f"Held out {sizes} rows from {train.source} before training.", notes)
    return held | {role: rows for role, rows in raw.items() if role != "train"}


def _trained(kind: str, train: Dataset, classes: tuple[str, ...], seed: int, notes: list[str]) -> Model:
    assert train.labels is not None
    codes = match(train.labels, classes)[0]
    present, targets = np.unique(codes[codes >= 0], return_inverse=True)
    train = train.take(codes >= 0)
    if len(present) < 2:
        raise InputError(
            f"{train.source}: Its earliest rows have only one class. Give the splits as files of their own."
        )
    _warn([leaking_columns(train, targets)], notes)
    return trained(train_model, kind, train, targets, tuple(classes[code] for code in present), seed)


def _run(
    model: Model, data: dict[str, Dataset | Split], request: Request, notes: list[str]
) -> tuple[dict[str, Pass], tuple[str, ...]]:
    """Each split as the model sees it, and the columns that it reads. The first rows settle the layers and classes."""
    layers, classes, passes, read = request.layers, None, {}, tuple[str, ...]()
    if model.preprocessing and any(isinstance(rows, Dataset) and rows.native is None for rows in data.values()):
        logger.info("Preprocessing: %s.", model.preprocessing)
    for done, (role, rows) in enumerate(data.items()):
        if isinstance(rows, Split):
            passes[role] = Pass(rows)
            continue
        with progress.part(done / len(data), (done + 1) / len(data)):
            progress.report(f"Running the model on {f'{len(rows):,}' if rows.native is None else 'the'} {role} rows")
            outputs = run_model(model, rows, layers)
        if classes is None:
            layers, read = tuple(outputs.layers), tuple(outputs.inputs)
            classes = () if request.task == REGRESSION else _classes(model, rows, outputs, request, notes)
        split = to_split(rows, outputs, classes) if classes else regression_split(rows, outputs)
        passes[role] = Pass(split, rows, model, outputs.images)
    return passes, read


def _classes(model: Model, rows: Dataset, outputs: Outputs, request: Request, notes: list[str]) -> tuple[str, ...]:
    if fit_kind(request.model) and model.classes:
        if request.classes is not None and not {*map(name_of, request.classes)} & {*model.classes}:
            logger.warning("--classes has no effect: the classes are named by the data.")
        return model.classes
    if isinstance(model, OwnOutputs) and model.classes:
        return model.classes
    if request.classes is not None:
        return class_names(request.classes, outputs.n_classes)
    question_one_output(model, with_yielded(rows, outputs), outputs)
    doubts: list[str] = []
    names = name_outputs(model.classes, with_yielded(rows, outputs), outputs, doubts)
    _warn(doubts, notes)
    return names


def _arranged(given: dict[str, Split], rules: HoldoutRules, request: Request, notes: list[str]) -> Splits:
    first = next(iter(given.values()))
    if idle := [name for split in given.values() for name in split.opinions if name not in first.opinions]:
        raise InputError(f"{first.source}: the second opinion {idle[0]!r} is missing. Give every split its own.")
    given = {role: aligned(split, first.classes, Widths.of(first)) for role, split in given.items()}
    if first.scale:
        if pile := capped_labels(first):
            _note(pile, notes)
    elif (threshold := request.decision_threshold) is not None:
        given = {role: decided_at(split, threshold) for role, split in given.items()}
        _note(f"The model says {first.classes[1]!r} from a probability of {threshold:g} on.", notes)
        if first.classes[1].casefold() in ("0", "no", "false", "negative"):
            _warn(
                [
                    f"--decision-threshold is for the second class, which here is {first.classes[1]!r}. "
                    "For the other, give its column last in --probabilities."
                ],
                notes,
            )
        changed = int((next(iter(given.values())).predictions != first.predictions).sum())
        if changed and first.decided and request.model is None:
            _warn([f"--decision-threshold overrules the logged decision in {counted(changed, 'row')}."], notes)
    elif examples := [split for split in given.values() if split.decided]:
        rule = DecisionRule(examples)
        given = {role: rule.applied(split) for role, split in given.items()}
    splits = arrange(given, rules, unseen=request.unseen)
    if request.unseen and not splits.from_train:
        logger.warning("--unseen has no effect: no rows were held out from the training file.")
    return splits


def _origin(
    model: Model | None, rows: Dataset | None, read: Sequence[str], request: Request, notes: list[str]
) -> Origin:
    """With what `score` needs to read new rows in the same way."""
    origin = Origin(decision_threshold=request.decision_threshold, messages=notes)
    if model is None:
        return origin
    about: dict[str, Any] = {"name": model.name, "digest": model.digest(), "recipe": request.options.recipe}
    if rows is not None and rows.native is None:
        options = {name: getattr(request.options, name) for name in ("image_size", "mean", "std")}
        about |= {"preprocessing": model.preprocessing, "options": options}
        about |= {"image_ranges": rows.images.ranges} if rows.images and rows.images.ranges else {}
    schema = None if rows is None else rows.schema
    if schema and rows and rows.images and not rows.is_log:
        read = [name for name in schema.inputs if schema.types[name] == IMAGE][:1]
    return replace(
        origin, model=about, files=model.files, schema=schema.as_read(read) if schema else None, exact=not model.files
    )
