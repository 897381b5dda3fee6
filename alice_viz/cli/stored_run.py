"""What the commands on a stored run have in common."""

import logging
from argparse import Namespace

from alice_viz.competence.settings import DEFAULT_CONFIDENCE, SETTINGS, Settings, warn_of_idle_options
from alice_viz.data.split import Split
from alice_viz.evaluation.promise import checked_confidence
from alice_viz.exceptions import InputError
from alice_viz.models.base import Model, ModelOptions
from alice_viz.pipeline.given_settings import typed_settings
from alice_viz.pipeline.new_rows import named_model, read_new_rows
from alice_viz.pipeline.timeline import labelled, saved_rows
from alice_viz.store import storage
from alice_viz.store.record import Record

logger = logging.getLogger(__name__)


def open_run(arguments: Namespace, *, idle: tuple[str, ...] = ()) -> tuple[Record, Settings, float]:
    """The run, its settings and the confidence. ``idle`` names the options that this command has no use for."""
    record = storage.load(arguments.run)
    if getattr(arguments, "save", False):
        storage.check_editable(arguments.run)
    point = record.notes.operating_point
    given = {name: getattr(arguments, name) for name in SETTINGS}
    try:
        settings = typed_settings(record, record.settings, **given)
    except InputError as error:
        raise InputError(f"{arguments.run}: {error}") from None
    usual = point.promise.confidence if point else DEFAULT_CONFIDENCE
    confidence = usual if arguments.confidence is None else arguments.confidence
    checked_confidence(confidence)
    warn_of_idle_options(settings, delta=arguments.delta, k=arguments.k)
    for name in idle:
        if getattr(arguments, name) is not None:
            logger.warning("--%s has no effect on this command.", name)
    return record, settings, confidence


def model_again(record: Record, arguments: Namespace) -> Model | None:
    """What `--model` names."""
    return named_model(record, arguments.model, ModelOptions(arguments.weights, allow_pickle=arguments.allow_pickle))


def new_split(record: Record, path: str, model: Model | None) -> Split:
    """A file, or else the saved batch of that name."""
    return saved_rows(record, path) or read_new_rows(record, path, model, prefer_images=model is not None)


def labelled_input(record: Record, path: str | None, arguments: Namespace) -> Split | None:
    """The rows of a command that may have none, with those of `--labels`."""
    if path is not None:
        return labelled(record, [new_split(record, path, model_again(record, arguments))], arguments.labels)[0]
    if arguments.labels:
        raise InputError("--labels has no rows to be joined to. Give their file, or the name of a saved batch.")
    if arguments.model:
        logger.warning("--model has no effect without new rows: the run's own scores are stored.")
    return None
