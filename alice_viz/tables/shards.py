"""A folder of shards, scored one at a time: here, or each by the worker that reads it."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import pandas as pd

from alice_viz.competence.settings import Settings
from alice_viz.exceptions import InputError
from alice_viz.runs import storage
from alice_viz.runs.new_rows import model_of, read_new_rows
from alice_viz.runs.passes import PortableModel
from alice_viz.runs.record import Record
from alice_viz.sources.models.base import Model
from alice_viz.tables.rows import score_table
from alice_viz.text import listed
from alice_viz.workers import CLUSTER, on_workers


@dataclass(frozen=True)
class _Order:
    """What a worker needs to score a shard. It opens the run once for each ``token``."""

    run: Path
    fingerprint: str
    settings: Settings
    model: PortableModel | None
    named: bool
    token: str = field(default_factory=lambda: uuid.uuid4().hex)


def shard_scores(
    record: Record, shards: Sequence[Path], settings: Settings, named: Model | None
) -> Iterator[pd.DataFrame]:
    """Each shard's table of scores, in order, with the rows numbered through. ``named`` is from `--model`."""
    model = named or model_of(record)
    if CLUSTER.get():
        assert record.path is not None
        order = _Order(
            record.path,
            record.provenance.fingerprint,
            settings,
            PortableModel.of(model) if model else None,
            bool(named),
        )
        tables = on_workers(_score_shard, order, [path.resolve() for path in shards])
    else:
        tables = (_scores(record, path, settings, model, bool(named)) for path in shards)
    done, columns = 0, None
    for path, table in zip(shards, tables, strict=True):
        table = table.drop(columns="file_row", errors="ignore")
        columns = table.columns if columns is None else columns
        if odd := sorted(set(columns) ^ set(table.columns)):
            raise InputError(f"{path} and the first shard do not both have: {listed(odd)}. Write every shard alike.")
        yield table[columns].assign(row=table["row"] + done)
        done += len(table)


def _scores(record: Record, path: Path, settings: Settings, model: Model | None, named: bool) -> pd.DataFrame:
    return score_table(record.on(read_new_rows(record, path, model, prefer_model=named), settings))


def _score_shard(order: _Order, path: Path) -> pd.DataFrame:
    if not (path.exists() and order.run.exists()):
        missing = order.run if path.exists() else path
        raise InputError(
            f"A worker cannot see {missing}. Every machine must have the run and the shards at the same paths."
        )
    record = _opened(order.run, order.token)
    if record.provenance.fingerprint != order.fingerprint:
        raise InputError(f"A worker has another run at {order.run}. Share the same one.")
    return _scores(record, path, order.settings, order.model.loaded() if order.model else None, order.named)


@lru_cache(maxsize=1)
def _opened(run: Path, token: str) -> Record:
    return storage.load(run)
