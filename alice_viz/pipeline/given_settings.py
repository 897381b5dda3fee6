"""The settings as a person types them, in a command or in Python."""

import logging
import re
import unicodedata
from collections.abc import Callable
from typing import Any
from weakref import WeakSet

from alice_viz.competence.errors import Error, is_named
from alice_viz.competence.regression.errors import ABSOLUTE, RELATIVE
from alice_viz.competence.settings import Settings
from alice_viz.data.label_scale import LabelScale
from alice_viz.data.split import numbers
from alice_viz.exceptions import InputError
from alice_viz.store.record import Record
from alice_viz.text import counted, exact_percent

_AMOUNT = re.compile(r"([^\d.,+-]*)([1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)([^\d.,]*)")
_WARNED_OF_ZEROS: WeakSet[Record] = WeakSet()

logger = logging.getLogger(__name__)


def typed_settings(record: Record, complete: Callable[..., Settings], **given: Any) -> Settings:
    """``complete`` is the record's `settings` or `resolved`. A regression's δ may be a text such as "10%"."""
    if record.scale is None:
        return complete(**given)
    if given.get("delta") is not None:
        error = complete(**given | {"delta": 0}).error
        given["delta"] = typed_delta(given["delta"], error, record.scale)
    settings = complete(**given)
    if is_named(settings.error, RELATIVE):
        _warn_of_zeros(record)
    return settings


def typed_delta(delta: Any, error: Error, scale: LabelScale) -> Any:
    """A number, with or without its unit and commas between thousands. Anything else is left to the usual check."""
    unit = ""
    if isinstance(delta, str):
        typed, found = delta, _AMOUNT.fullmatch(delta.strip())
        if found is None and "," in delta:
            remedy = "Give a number with a decimal point, as in 2.5. In a shell, a $ needs single quotes."
            raise InputError(f"The error tolerance (delta) is {typed}. {remedy}")
        if found is None:
            return delta
        delta, unit = float(found[2].replace(",", "")), (found[1] + found[3]).strip()
        if unit == "%" and is_named(error, RELATIVE):
            return float(f"{delta / 100:.12g}")
        is_currency = not scale.unit and len(unit) == 1 and unicodedata.category(unit) == "Sc"
        if unit and not (is_named(error, ABSOLUTE) and (unit == scale.unit or is_currency)):
            raise InputError(f"The error tolerance (delta) is {typed}. {_how_to_give(error, unit)}")
    if is_named(error, RELATIVE) and isinstance(delta, int | float) and delta > 1:
        logger.warning(
            "A relative δ is a share, so %g allows errors of %s of the label. For %g%%, give %g.",
            *(delta, exact_percent(delta), delta, delta / 100),
        )
    return delta


def _how_to_give(error: Error, unit: str) -> str:
    if is_named(error, RELATIVE):
        return "Under relative error it is a share of the label. Give one such as 0.1 or 10%, or use --error absolute."
    if is_named(error, ABSOLUTE):
        other = ", or use --error relative" if unit == "%" else ""
        return f"Under absolute error it is in the label's own units. Give a plain number{other}."
    return "Give a plain number, in the units of your error function."


def _warn_of_zeros(record: Record) -> None:
    if record in _WARNED_OF_ZEROS:
        return
    _WARNED_OF_ZEROS.add(record)
    for role, split in (("test", record.test), ("validation", record.validation)):
        if zeros := int((numbers(split)[1] == 0).sum()):
            logger.warning(
                "The label is 0 in %s. Under relative error, only a prediction of exactly 0 is within any δ of it. "
                "Absolute error may suit this label better.",
                counted(zeros, f"{role} row"),
            )
            return
