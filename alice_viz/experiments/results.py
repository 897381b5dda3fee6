"""An experiment's result: a CSV file of figures, and beside it a JSON file that says what made them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from alice_viz.exceptions import InputError
from alice_viz.execution.files import first_bytes, write_file
from alice_viz.experiments.catalogue import EXPERIMENTS
from alice_viz.experiments.published import published
from alice_viz.tables.rows import as_csv
from alice_viz.text import counted

KEYS = ["case", "error", "estimator", "metric"]
COLUMNS = [*KEYS, "mean", "sd", "trials", "rows", "published"]
KIND, FORMAT_VERSION = "alice-viz result", 1
_ORIGIN_KEYS = (
    *("experiment", "size", "data", "setting", "trials", "seed"),
    *("device", "cores", "seconds", "created", "libraries", "notes"),
)


@dataclass(frozen=True)
class Origin:
    """``seconds`` is the trials' time, without any interruptions."""

    experiment: str
    size: str
    data: str
    setting: str
    trials: int
    seed: int
    device: str
    cores: int
    seconds: float
    created: str
    libraries: dict[str, str]
    notes: list[str]

    @property
    def is_published_size(self) -> bool:
        return self.size == "full"

    @property
    def summary(self) -> str:
        size = (
            "Full size, as published"
            if self.is_published_size
            else f"{self.size.capitalize()} size, which is not the paper's setting"
        )
        return f"{size}: {self.setting}. Data: {self.data}. {counted(self.trials, 'trial')}."


@dataclass(frozen=True, eq=False)
class Result:
    """``details`` holds what a picture needs beyond the table, such as Figure 2's points."""

    origin: Origin
    table: pd.DataFrame
    details: dict[str, Any]


def summarised(values: list[dict[str, Any]]) -> pd.DataFrame:
    """The mean and deviation over the trials in which a figure is defined, which ``trials`` counts."""
    groups = pd.DataFrame(values).groupby(KEYS, sort=False)
    table = groups.agg(mean=("value", "mean"), sd=("value", "std"), trials=("value", "count"), rows=("rows", "mean"))
    table = table.round(6).assign(
        rows=table["rows"].round().astype(int), published=[published(*k) for k in table.index]
    )
    return table.reset_index()[COLUMNS]


def origin_path(path: Path) -> Path:
    return path.with_suffix(".json")


def write_result(result: Result, path: Path) -> None:
    origin = {key: getattr(result.origin, key) for key in _ORIGIN_KEYS}
    content = {"format": KIND, "format_version": FORMAT_VERSION, **origin, "details": result.details}
    write_file(origin_path(path), json.dumps(content, ensure_ascii=False, separators=(",", ":")).encode() + b"\n")
    write_file(path, as_csv(result.table))


def experiment_in(path: Path) -> str | None:
    """The experiment that wrote this JSON file, if any did."""
    start = first_bytes(path)
    return next((name for name in EXPERIMENTS if f'"experiment":"{name}"'.encode() in start), None)


def read_result(path: Path) -> Result:
    """``path`` is the CSV file."""
    try:
        content = json.loads(origin_path(path).read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} was written by a newer alice-viz. Upgrade alice-viz.")
        origin = msgspec.convert({key: content[key] for key in _ORIGIN_KEYS}, Origin)
        kinds = dict.fromkeys(KEYS, str) | dict.fromkeys(("mean", "sd", "published"), float)
        table = pd.read_csv(path, dtype=kinds)[COLUMNS].fillna(dict.fromkeys(KEYS, ""))
        if origin.experiment not in EXPERIMENTS or table.empty:
            raise KeyError(origin.experiment)
        return Result(origin, table, dict(content["details"]))
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, msgspec.ValidationError):
        raise InputError(
            f"{path} and {origin_path(path).name} are not as `alice-viz reproduce` wrote them. Run it again."
        ) from None


def side_by_side(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    """One metric in words: a row for each case and error, and for each estimator "measured (published)"."""

    def cell(row: Any) -> str:
        if not row.trials:
            return "not defined"
        spread = "" if pd.isna(row.sd) else f" ± {row.sd:.3f}"
        return f"{row.mean:.3f}{spread}" + ("" if pd.isna(row.published) else f" ({row.published:.3f})")

    lines: dict[tuple[str, str], dict[str, str]] = {}
    for row in table[table["metric"].isin(["accuracy", "chance", metric])].itertuples():
        line = lines.setdefault((row.case, row.error), {"case": row.case, "error": row.error})
        if row.metric == metric:
            line[row.estimator or metric] = cell(row)
        elif row.metric == "accuracy" or metric == "map":
            line.setdefault(row.metric, cell(row))
    shown = pd.DataFrame(list(lines.values())).fillna("")
    first = [name for name in ("case", "error", "accuracy", "chance") if name in shown]
    return shown[[*first, *shown.columns.drop(first)]]
