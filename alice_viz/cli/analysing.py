"""`analyze` and `layers`."""

import logging
import os
import shlex
import signal
import threading
from argparse import Namespace
from pathlib import Path

from alice_viz.data.holdout import HoldoutRules
from alice_viz.evaluation.health import FAILED
from alice_viz.exceptions import InputError
from alice_viz.execution.cluster import connected
from alice_viz.execution.jobs import IMAGE_ROOT
from alice_viz.io.delimited import decode
from alice_viz.io.roles import ColumnRoles
from alice_viz.models.base import ModelOptions
from alice_viz.models.loading import fit_kind, load_model
from alice_viz.models.trained import untrained_layers
from alice_viz.pipeline.certificate import certificate_status
from alice_viz.pipeline.request import Request, fulfil
from alice_viz.store import storage
from alice_viz.store.record import Record
from alice_viz.tables.estimators import RunRows
from alice_viz.tables.health import all_checks
from alice_viz.tables.scores import verdict
from alice_viz.text import listed

logger = logging.getLogger(__name__)


def analyze(arguments: Namespace) -> None:
    storage.check_destination(arguments.out, overwrite=arguments.overwrite)
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a cancelled analysis tidies up
    root = os.environ.get(IMAGE_ROOT)
    request = Request(
        arguments.train,
        arguments.validation,
        arguments.test,
        arguments.model,
        _model_options(arguments),
        ColumnRoles(
            arguments.target,
            arguments.id,
            tuple(arguments.input),
            tuple(arguments.ignore),
            root=Path(root) if root else None,
        ),
        HoldoutRules(arguments.seed, arguments.group, arguments.time),
        _class_list(arguments.classes),
        arguments.layers
        and tuple(name.strip() for text in arguments.layers for name in text.split(",") if name.strip()),
        arguments.unseen,
        arguments.covariance,
        arguments.cdf,
    )
    with connected(arguments.scheduler):
        record = fulfil(request, logger.info)
    logger.info("Storing the run")
    _summarise(storage.save(record, arguments.out, overwrite=arguments.overwrite), arguments.out)


def _summarise(record: Record, path: Path) -> None:
    assessment = record.on_test(record.settings())
    for check in all_checks(RunRows.labelled(record, assessment).sample()):
        if check.status == FAILED:
            logger.warning('Health check "%s" failed. %s', check.name, check.detail)
    rows = ", ".join(f"{count:,} {role}" for role, count in record.provenance.rows.items())
    print(f"Stored {path}: {rows} rows. Classes: {listed(record.classes)}. Layers: {listed(record.layers)}.")
    right, total = 0, 0
    for split in (record.validation, record.test):
        right, total = (
            right + int((split.labels == split.predictions).sum()),
            total + int((split.label_names != "").sum()),
        )
    print(f"Accuracy on the labelled validation and test rows: {right / total:.2%} ({right:,} of {total:,}).")
    print(verdict(assessment))
    if not certificate_status(record, assessment.settings)[0]:
        epsilon = assessment.settings.epsilon
        print(f"That is at ε = {epsilon:.4g}, which is not certified. `alice-viz threshold` finds one.")
    print(f"Open it with: alice-viz serve {shlex.quote(str(path))}")


def layers(arguments: Namespace) -> None:
    kind = fit_kind(arguments.model)
    found = untrained_layers(kind) if kind else load_model(arguments.model, _model_options(arguments)).layers()
    table = [("layer", "kind", "features", "")]
    table += [(layer.name, layer.kind, str(layer.width or ""), "default" if layer.default else "") for layer in found]
    widths = [max(len(line[column]) for line in table) for column in range(3)]
    for name, what, width, default in table:
        print(f"{name:<{widths[0]}}  {what:<{widths[1]}}  {width:>{widths[2]}}  {default}".rstrip())


def _model_options(arguments: Namespace) -> ModelOptions:
    mean, std = (values and tuple(values) for values in (arguments.mean, arguments.std))
    return ModelOptions(arguments.weights, arguments.image_size, mean, std, arguments.allow_pickle)


def _class_list(given: list[str] | None) -> tuple[str, ...] | None:
    """Names one by one, separated by commas, or in a text file with one on each line."""
    if not given or len(given) > 1:
        return tuple(given) if given else None
    if "," in given[0] and not os.path.isfile(given[0]):  # noqa: PTH113 (a long list is no valid path)
        return tuple(name.strip() for name in given[0].split(","))
    try:
        return tuple(line.strip() for line in decode(Path(given[0]).read_bytes(), []).splitlines() if line.strip())
    except (OSError, InputError):
        raise InputError(
            f"--classes {given[0]} is no text file. Give the names, or a file with one on each line."
        ) from None
