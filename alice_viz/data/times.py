"""Dates and timestamps, in the forms that people write them."""

import re
from contextlib import suppress
from datetime import datetime

import numpy as np
import pandas as pd

from alice_viz.data.schema import DAY_FIRST, MONTH_FIRST, TIME
from alice_viz.exceptions import InputError

_CLOCK = re.compile(r"(.+?)(?:[T\s,]+(\d\d?:\d\d[\d:.]*\s*(?:[AP]M)?\s*(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?))?", re.I)
_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_WEEK = re.compile(r"(\d{4})[- ]?W(\d\d?)(?:-?([1-7]))?", re.I)
_QUARTER = re.compile(r"(?P<year>\d{4})[- ]?Q(?P<first>[1-4])|Q(?P<second>[1-4])[- /]?(?P<later>\d{4})", re.I)
_NAMED_MONTHS = ("%d {} %Y", "{} %d %Y", "%Y {} %d", "%d {} %y", "{} %Y", "%Y {}", "%d{}%Y", "%a %d {} %Y")
_PLAIN = ("%Y %m %d", *(form.format(month) for form in _NAMED_MONTHS for month in ("%b", "%B")))
_ORDERS = {DAY_FIRST: ("%d %m %Y", "%d %m %y"), MONTH_FIRST: ("%m %d %Y", "%m %d %y"), TIME: ("%y %m %d",)}
_LONGEST, _TRIED, _MOST_STRAYS = 48, 20, 0.1


def time_readings(cells: np.ndarray) -> dict[str, np.ndarray]:
    """Text as times in UTC, by the type that reads it so: none if it is no times, and two if it is ambiguous.

    An empty cell, or a stray one that is no time, becomes NaT.
    """
    codes, distinct = pd.factorize(cells)
    tried = [cell for cell in distinct[: _TRIED + 1] if cell]
    if 2 * sum(map(is_time, tried)) <= len(tried):
        return {}
    found = _readings(distinct)
    strays = np.isnat(next(iter(found.values()))) & (distinct != "")
    mostly_times = len(found) > 1 or strays[codes].mean() <= _MOST_STRAYS
    return {order: times[codes] for order, times in found.items()} if mostly_times else {}


def is_time(cell: str) -> bool:
    day = _day_and_clock(cell)[0]
    return any(_date(day, order) for order in _ORDERS)


def as_times(column: np.ndarray, name: str) -> np.ndarray:
    """A column of numbers or dates that can be put in order."""
    if column.dtype.kind in "USO":
        cells = (
            np.array([str(cell) for cell in column], object)
            if column.dtype == object
            else column.astype(str).astype(object)
        )
        readings = list(time_readings(cells).values())
        if len(readings) > 1:
            raise InputError(
                f"The time column {name!r} has dates such as {cells[(readings[0] != readings[1]).argmax()]!r}, and "
                "does not show whether the day or the month comes first. Write them as 2026-03-31, or analyse with "
                f"--types {name}={DAY_FIRST} or {MONTH_FIRST}."
            )
        column = readings[0] if readings else pd.to_numeric(pd.Series(cells), errors="coerce").to_numpy()
    if pd.isna(column).any():
        raise InputError(
            f"The time column {name!r} has no number or date in row {int(pd.isna(column).argmax())} (counting "
            "from 0). Give every row a number, or a date such as 2026-03-31."
        )
    return column


def _readings(cells: np.ndarray) -> dict[str, np.ndarray]:
    if all(_ISO.match(cell) for cell in cells if cell):
        with suppress(ValueError):
            return {TIME: _in_utc(pd.to_datetime(cells, format="ISO8601", utc=True))}
    days, clocks = (
        pd.factorize(np.array(part, dtype=object)) for part in zip(*map(_day_and_clock, cells), strict=True)
    )
    dates = {order: np.array([_date(day, order) for day in days[1]], dtype="M8[us]") for order in _ORDERS}
    on_one_day = pd.to_datetime(
        ["1970-01-01 " + clock for clock in clocks[1]], format="mixed", errors="coerce", utc=True
    )
    since_midnight = (_in_utc(on_one_day) - np.datetime64("1970-01-01"))[clocks[0]]
    return {order: dates[order][days[0]] + since_midnight for order in _fitting_orders(dates)}


def _fitting_orders(dates: dict[str, np.ndarray]) -> list[str]:
    """Those that read every date that any does. A column that mixes them is as ambiguous as one that fits two."""
    readable = np.any([~np.isnat(days) for days in dates.values()], axis=0)
    fitting = [order for order, days in dates.items() if not np.isnat(days[readable]).any()]
    if all(np.array_equal(dates[order][readable], dates[TIME][readable]) for order in fitting) and fitting:
        return [TIME]
    if TIME in fitting:  # a year of two digits stands where it changes least
        if min(fitting, key=lambda order: np.ptp(dates[order][readable])) == TIME:
            return [TIME]
        fitting.remove(TIME)
    if len(fitting) == 2 and np.array_equal(*(dates[order][readable] for order in fitting)):
        return fitting[:1]
    return fitting or [DAY_FIRST, MONTH_FIRST]


def _day_and_clock(cell: str) -> tuple[str, str]:
    found = _CLOCK.fullmatch(cell) if len(cell) <= _LONGEST else None
    return (found[1], found[2] or "00:00") if found else ("", "00:00")


def _date(text: str, order: str) -> datetime | None:
    if quarter := _QUARTER.fullmatch(text):
        year, number = (int(quarter[one] or quarter[other]) for one, other in (("year", "later"), ("first", "second")))
        text = f"{year}-{3 * number - 2}-1"
    if week := _WEEK.fullmatch(text):
        text, forms = f"{week[1]} {week[2]} {week[3] or 1}", ["%G %V %u"]
    else:
        forms = _forms(text, order)
    for form in forms:
        with suppress(ValueError):
            return datetime.strptime(" ".join(re.split(r"[-/.,\s]+", text)).strip(), form)
    return None


def _forms(text: str, order: str) -> list[str]:
    """Dots put the day first. Around them, digits count only as dates write them: 1.2.10 is a version."""
    if re.fullmatch(r"(19|20)\d\d[-/]\d\d?", text):
        return ["%Y %m"]
    if re.fullmatch(r"(\d\d?[-/]|\d\d\.)(19|20)\d\d", text):
        return ["%m %Y"]
    if re.fullmatch(r"[A-Za-z]{3}-\d\d", text):  # Excel's way of showing a month
        return ["%b %y"]
    if re.fullmatch(r"\d\d?\.\s?\d\d?\.\s?\d{4}\.?|\d\d\.\d\d\.\d\d", text):
        return list(_ORDERS[DAY_FIRST])
    if re.fullmatch(r"\d\d?([-/])\d\d?\1(\d\d|\d{4})", text):
        return list(_ORDERS[order])
    return list(_PLAIN) if re.search(r"\d", text) else []


def _in_utc(times: pd.DatetimeIndex) -> np.ndarray:
    return times.tz_localize(None).to_numpy()
