"""`alice-viz analyze`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

import numpy as np

from alice_viz.api.analysis import analyze
from alice_viz.api.run import run_record
from alice_viz.cli import options
from alice_viz.cli.output import in_columns, quoted
from alice_viz.competence.regression.errors import error_words
from alice_viz.competence.settings import shown_epsilon
from alice_viz.competence.training import CDFS, COVARIANCES
from alice_viz.data.arrangement import CROSS_FITTED, UNCALIBRATED, VALIDATED
from alice_viz.data.labels import UNLABELLED
from alice_viz.data.opinions import COLUMNS
from alice_viz.data.schema import CHOSEN_TYPES, LABEL
from alice_viz.data.split import is_right, residuals, scale_of
from alice_viz.data.tasks import TASKS
from alice_viz.execution.progress import current_progress
from alice_viz.models.adapters import model_forms
from alice_viz.pipeline.opinion_sources import readable
from alice_viz.pipeline.status import certificate_status
from alice_viz.store.record import Record
from alice_viz.tables.schema import schema_table
from alice_viz.tables.scores import verdict
from alice_viz.tables.second_opinion import what_it_adds
from alice_viz.text import counted, listed


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--train", metavar="F", help="the rows that the model was trained on, with labels")
    parser.add_argument("--validation", metavar="F", help="labelled rows that the model has not seen, such as a log")
    parser.add_argument("--test", metavar="F", help="the rows to look at; labels are optional")
    parser.add_argument("--out", type=Path, required=True, metavar="RUN", help="the folder to store the run in")
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="replace a run that is there, and keep what people added to it",
    )
    parser.add_argument(
        "--task",
        choices=TASKS,
        help="whether the label is a class or a number (default: as the model or its log shows)",
    )
    model = options.add_model(parser, f"{model_forms()}; leave it out where the data holds the model's outputs")
    options.add_images(model)
    model.add_argument(
        "--classes",
        nargs="+",
        metavar="NAME",
        help="the outputs' names in order, or a file with one on each line",
    )
    model.add_argument(
        "--layers", nargs="+", metavar="NAME", help="default: a few through the model; see `alice-viz layers`"
    )
    model.add_argument(
        "--second-opinion",
        nargs="+",
        action="extend",
        metavar="KIND",
        help="evidence from outside the model's own pass: auto, mirror, or hf:NAME for a pretrained encoder",
    )
    options.add_scheduler(parser)
    table = options.add_columns(parser)
    table.add_argument("--embedding", **options.LISTING, help="a layer (default in a log: each column of lists)")
    table.add_argument(
        "--types",
        **options.LISTING | {"metavar": "COLUMN=TYPE"},
        type=_typed_column,
        help=f"one of: {listed(CHOSEN_TYPES)}",
    )
    table.add_argument(
        "--no-header", action="store_true", help="the first line is a row; columns are called 0, 1, 2..."
    )
    log = parser.add_argument_group("columns of a prediction log")
    log.add_argument(
        "--prediction", metavar="COLUMN", help="the model's decision or number (default: prediction, pred or y_pred)"
    )
    log.add_argument(
        "--probabilities",
        **options.LISTING,
        help="one for each class, or one for two (default: prob_<class>, or score)",
    )
    log.add_argument("--top-probability", metavar="COLUMN", help="the decision's own (default: confidence or logprob)")
    log.add_argument(
        "--decision-threshold", type=float, metavar="T", help="the model says the second of two classes from here on"
    )
    held = parser.add_argument_group("holding out missing splits")
    held.add_argument("--unseen", action="store_true", help="state that the model has not seen the rows of --train")
    held.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    held.add_argument("--group", metavar="COLUMN", help="keep rows with the same value together")
    held.add_argument("--time", metavar="COLUMN", help="hold out the latest rows")
    paper = parser.add_argument_group("options of the paper's method")
    paper.add_argument("--covariance", choices=COVARIANCES, default="tied", help="default: tied")
    paper.add_argument(
        "--cdf",
        choices=CDFS,
        default="all",
        help="the training rows in each CDF (default: all)",
    )


def _typed_column(text: str) -> tuple[str, str]:
    name, equals, kind = text.rpartition("=")
    if not equals:
        raise ArgumentTypeError(f"give COLUMN=TYPE, not {text!r}")
    return name, kind


def run(arguments: Namespace) -> None:
    classes, layers = arguments.classes, arguments.layers
    analysis = analyze(
        arguments.train,
        arguments.validation,
        arguments.test,
        classes=classes[0] if classes and len(classes) == 1 else classes,
        layers=layers and [name.strip() for text in layers for name in text.split(",") if name.strip()],
        model=arguments.model,
        weights=arguments.weights,
        image_size=arguments.image_size,
        mean=arguments.mean,
        std=arguments.std,
        allow_pickle=arguments.allow_pickle,
        target=arguments.target,
        id=arguments.id,
        input=arguments.input,
        ignore=arguments.ignore,
        prediction=arguments.prediction,
        probabilities=arguments.probabilities,
        top_probability=arguments.top_probability,
        embedding=arguments.embedding,
        decision_threshold=arguments.decision_threshold,
        types=dict(arguments.types),
        no_header=arguments.no_header,
        second_opinion=arguments.second_opinion,
        task=arguments.task,
        unseen=arguments.unseen,
        seed=arguments.seed,
        group=arguments.group,
        time=arguments.time,
        covariance=arguments.covariance,
        cdf=arguments.cdf,
        scheduler=arguments.scheduler,
        out=arguments.out,
        overwrite=arguments.overwrite,
        progress=current_progress(),
    )
    _summarise(run_record(analysis), arguments.out)


def _offer(record: Record) -> str | None:
    reads = readable(record.test)[0]
    if reads is None or record.scale:
        return None
    how = "boosted trees read the table" if reads == COLUMNS else f"a pretrained encoder reads the {reads}"
    return f"--second-opinion auto may find more of the model's errors: {how} too, which takes longer."


def _regression_of(record: Record) -> str:
    label = record.provenance.schema and record.provenance.schema.name_of(LABEL)
    return f"A regression of {label!r}" if label else "A regression"


def _errors(record: Record, misses: np.ndarray, which: str) -> str:
    """``misses`` are NaN where a row has no label."""
    scale, settings, errors = scale_of(record.test), record.settings(), np.abs(misses[~np.isnan(misses)])
    return (
        f"Mean absolute error (MAE) on the {len(errors):,} {which} rows: {scale.words(errors.mean())}.\n"
        f"A prediction counts as right within δ = {error_words(settings.error, settings.delta, scale)} of its label. "
        "The other commands take another --delta, or --error relative."
    )


def _summarise(record: Record, path: Path) -> None:
    assessment, made = record.on_test(record.settings()), record.provenance
    whole = made.design in (CROSS_FITTED, UNCALIBRATED)
    counts = dict(made.rows)
    if made.design == VALIDATED:
        counts["validation"] += counts.pop("train")
    rows = ", ".join(f"{count:,} {role}" for role, count in counts.items() if count)
    sizes = counted(len(record.test), "row") if whole else f"{rows} rows"
    task = _regression_of(record) if record.scale else f"Classes: {listed(record.classes)}"
    print(f"Stored {path}: {sizes}. {task}. Layers: {listed(record.layers)}.")
    parts = {"validation": record.validation, "test": record.test}
    if whole or (made.design == VALIDATED and assessment.labelled.any()):
        del parts["validation"]
    held_out, which = parts.values(), "labelled" if whole else f"labelled {' and '.join(parts)}"
    total = sum(int((split.labels != UNLABELLED).sum()) for split in held_out)
    if record.scale:
        print(_errors(record, np.concatenate([residuals(split) for split in held_out]), which))
    elif total:
        right = sum(int(is_right(split).sum()) for split in held_out)
        print(f"Accuracy on the {which} rows: {right / total:.2%} ({right:,} of {total:,}).")
    print(verdict(assessment))
    if not certificate_status(record, assessment.settings, assessment).holds:
        remedy = "`alice-viz threshold` finds one." if total else "That takes labels."
        print(f"That is at ε = {shown_epsilon(assessment.settings.epsilon)}, which is not certified. {remedy}")
    if words := what_it_adds(assessment) or (total and _offer(record)):
        print(words)
    if made.schema:
        table = schema_table(made.schema, record.classes)
        print(f"\n{in_columns([list(table.columns), *table.to_numpy().tolist()])}\n")
    print(f"Open it with: alice-viz serve {quoted(path)}")
