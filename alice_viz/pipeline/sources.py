"""What `analyze` was asked for, and reading the data that it was given."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from alice_viz.competence.training import DensityOptions
from alice_viz.data.dataset import Dataset
from alice_viz.data.holdout import HoldoutRules
from alice_viz.data.labels import is_missing_label, name_of
from alice_viz.data.sampling import Sample
from alice_viz.data.split import Split
from alice_viz.exceptions import InputError
from alice_viz.execution.cache import Memo
from alice_viz.io.frames import is_frame
from alice_viz.io.reading import inputs_and_labels, read_data, roles_like
from alice_viz.io.roles import ColumnRoles
from alice_viz.io.shard_sample import read_sample
from alice_viz.models.base import ModelOptions
from alice_viz.models.trained import fit_kind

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
    decision_threshold: float | None
    memo: Memo
    second_opinions: tuple[str, ...] = ()

    @property
    def task(self) -> str | None:
        """None while it is left to the model and the data."""
        return self.roles.task

    @property
    def names_its_model(self) -> bool:
        return isinstance(self.model, str)


def read_sources(request: Request) -> tuple[dict[str, Dataset | Split], Sample | None]:
    """Of very many training rows in shards only a sample is read, unless the other rows are to be held out of them."""
    sampled = None
    if "train" in request.sources and len(request.sources) > 1:
        sampled = read_sample(request.sources["train"], _roles(request), prefer_images=request.names_its_model)
    if sampled:
        data, sample = _read_all(request, sampled[0]), sampled[1]
        if "validation" in data or _has_labels(data["test"]):
            copies = {role: sample.copies_among(rows) for role, rows in data.items() if role != "train"}
            return data, replace(sample, copies=copies)
    return _read_all(request, None), None


def _has_labels(rows: Dataset | Split) -> bool:
    """A caller's own input shows its labels only when it is run."""
    if isinstance(rows, Split):
        return bool((rows.labels >= 0).any())
    return rows.native is not None or (
        rows.labels is not None and not all(map(is_missing_label, map(name_of, rows.labels)))
    )


def _roles(request: Request) -> ColumnRoles:
    return replace(
        request.roles,
        group=request.rules.group,
        time=request.rules.time,
        own_outputs=request.model is None,
        own_model=request.model is not None and not fit_kind(request.model),
        has_threshold=request.decision_threshold is not None,
        needs_label=next(iter(request.sources)) != "test",
    )


def _read_all(request: Request, train: Dataset | Split | None) -> dict[str, Dataset | Split]:
    """The first source settles the schema, and the others are read by it. ``train`` has been read already."""
    first, *others = request.sources
    is_own = request.model is not None and not request.names_its_model
    roles = _roles(request)
    # A caller's own model gets their inputs as they are, unless they are frames whose columns have roles.
    by_columns = is_frame(request.sources[first]) or bool(roles.options or roles.group or roles.time)

    def read(role: str) -> Dataset | Split:
        source = request.sources[role]
        return read_data(
            source,
            roles,
            training=role == first,
            prefer_images=request.names_its_model,
            native=is_own and not (by_columns and is_frame(inputs_and_labels(source)[0])),
            name=f"the {role} data",
            part="train" if role == "train" else "test",
        )

    rows = read(first) if train is None else train
    data, roles = {first: rows}, roles_like(rows, roles)
    if isinstance(rows, Dataset):
        by_columns = by_columns or rows.target is not None
        if rows.parts is not None and first == "train":
            data = {role: rows.take(rows.parts == role) for role in ROLES if role in rows.parts}
            data["train"] = replace(rows.take(rows.parts == "train"), notes=rows.notes)
        elif rows.parts is not None:
            raise InputError(
                f"{rows.source} has a folder of training images. Give it as --train, or give another part."
            )
    is_table = isinstance(rows, Dataset) and rows.schema is not None
    for option in () if is_table else request.roles.options:
        logger.warning("--%s has no effect: only a table has columns to choose from.", option)
    for option in request.roles.output_options if is_table and request.model is not None else ():
        logger.warning("--%s has no effect beside --model, which gives the outputs.", option)
    data |= {role: read(role) for role in others}
    return {role: data[role] for role in ROLES if role in data}
