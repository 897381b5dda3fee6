"""What the commands on a stored run have in common."""

import logging
from argparse import Namespace

from alice_viz.bounds import checked_number
from alice_viz.competence.settings import DEFAULT_CONFIDENCE, SETTINGS, Settings, warn_of_idle_options
from alice_viz.data.split import Split
from alice_viz.exceptions import InputError
from alice_viz.models.base import Model, ModelOptions
from alice_viz.pipeline.new_rows import named_model, read_new_rows
from alice_viz.store import storage
from alice_viz.store.record import Record

logger = logging.getLogger(__name__)


def open_run(arguments: Namespace, *, idle: tuple[str, ...] = ()) -> tuple[Record, Settings, float]:
    """The run, its settings and the confidence. ``idle`` names the options that this command has no use for."""
    record = storage.load(arguments.run)
    point = record.notes.operating_point
    given = {name: getattr(arguments, name) for name in SETTINGS}
    try:
        settings = record.settings(**given)
    except InputError as error:
        raise InputError(f"{arguments.run}: {error}") from None
    usual = point.confidence if point else DEFAULT_CONFIDENCE
    confidence = usual if arguments.confidence is None else arguments.confidence
    checked_number("The confidence (such as 0.9 for 90%)", confidence, 0, 1, ends=False)
    warn_of_idle_options(settings, delta=arguments.delta, k=arguments.k)
    for name in idle:
        if getattr(arguments, name) is not None:
            logger.warning("--%s has no effect on this command.", name)
    return record, settings, confidence


def model_again(record: Record, arguments: Namespace) -> Model | None:
    """What `--model` names."""
    return named_model(record, arguments.model, ModelOptions(arguments.weights, allow_pickle=arguments.allow_pickle))


def new_splits(record: Record, paths: list[str], arguments: Namespace) -> list[Split]:
    model = model_again(record, arguments)
    return [read_new_rows(record, path, model, prefer_images=model is not None) for path in paths]
