"""A folder of shards, scored one at a time: here, or each by the worker that reads it."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import pandas as pd

from alice_viz.competence.settings import Settings
from alice_viz.data.columns import find_column
from alice_viz.exceptions import InputError
from alice_viz.execution.cluster import require_in_sight
from alice_viz.execution.workers import CLUSTER, on_workers
from alice_viz.io.shard_folder import Shard, declared_kinds
from alice_viz.models.base import Model
from alice_viz.pipeline.asked_intervals import IntervalRule
from alice_viz.pipeline.new_rows import read_new_rows, stored_model
from alice_viz.pipeline.passes import PortableModel
from alice_viz.store import storage
from alice_viz.store.record import Record
from alice_viz.tables.row_findings import Locator, locator
from alice_viz.tables.rows import score_table
from alice_viz.text import listed


@dataclass(frozen=True)
class _Order:
    """What a worker needs to score a shard. It opens the run once for each ``token``."""

    run: Path
    fingerprint: str
    settings: Settings
    model: PortableModel | None
    named: bool
    kinds: dict[str, str]
    typed: bool
    locator: Locator | None
    rule: IntervalRule | None
    token: str = field(default_factory=lambda: uuid.uuid4().hex)


def shard_scores(
    record: Record,
    shards: list[Shard],
    settings: Settings,
    named: Model | None,
    *,
    typed: bool,
    findings: bool = False,
    rule: IntervalRule | None = None,
) -> Iterator[pd.DataFrame]:
    """Each shard's table of scores, in order, with the rows numbered through. ``named`` is from `--model`."""
    model, kinds = named or stored_model(record), declared_kinds(shards)
    locate = locator(record, settings) if findings else None
    if CLUSTER.get():
        assert record.path is not None
        portable = PortableModel.of(model) if model else None
        order = _Order(
            record.path, record.provenance.fingerprint, settings, portable, bool(named), kinds, typed, locate, rule
        )
        tables = on_workers(_score_shard, order, [replace(shard, path=shard.file) for shard in shards])
    else:
        tables = (_scores(record, shard, settings, model, bool(named), kinds, typed, locate, rule) for shard in shards)
    done, columns = 0, None
    for shard, table in zip(shards, tables, strict=True):
        table = table.drop(columns="file_row", errors="ignore")
        columns = table.columns if columns is None else columns
        if odd := sorted(set(columns) ^ set(table.columns)):
            raise InputError(f"{shard.path} and the first shard do not both have: {listed(odd)}. Write them alike.")
        yield table[columns].assign(row=table["row"] + done)
        done += len(table)


def _scores(
    record: Record,
    shard: Shard,
    settings: Settings,
    model: Model | None,
    named: bool,
    kinds: dict[str, str],
    typed: bool,
    locate: Locator | None,
    rule: IntervalRule | None,
) -> pd.DataFrame:
    """The user's columns keep their declared ``kinds``, whatever this one shard's values would suggest."""
    texts = tuple(name for name, kind in kinds.items() if kind == "U" and not find_column(record.test.inputs, [name]))
    split = read_new_rows(record, shard.path, model, prefer_images=named, texts=texts, partition=shard.partition)
    assessment = record.on(split, settings)
    findings = locate.columns(record, assessment.split) if locate else None
    table = score_table(
        assessment, typed=typed, findings=findings, intervals=rule.ends(record, assessment) if rule else None
    )
    if not typed:
        return table
    start = table.shape[1] - len(split.columns if locate else split.meta)
    own = zip(table.columns[start:], split.meta.items(), strict=False)
    numeric = {
        shown: kinds.get(name)
        for shown, (name, values) in own
        if values.dtype.kind in "iuf" and name not in split.texts
    }
    return table.astype(
        {shown: "Int64" if kind == "i" else float for shown, kind in numeric.items() if kind in ("i", "f")}
    )


def _score_shard(order: _Order, shard: Shard) -> pd.DataFrame:
    require_in_sight(shard.file)
    require_in_sight(order.run)
    record = _opened(order.run, order.token)
    if record.provenance.fingerprint != order.fingerprint:
        raise InputError(f"A worker has another run at {order.run}. Share the same one.")
    model = order.model.loaded() if order.model else None
    return _scores(
        record, shard, order.settings, model, order.named, order.kinds, order.typed, order.locator, order.rule
    )


@lru_cache(maxsize=1)
def _opened(run: Path, token: str) -> Record:
    return storage.load(run)
