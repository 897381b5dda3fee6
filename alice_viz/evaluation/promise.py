"""What a certificate is asked to promise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from alice_viz.bounds import checked_number
from alice_viz.data.groups import PREDICTED
from alice_viz.data.labels import match, name_of
from alice_viz.exceptions import InputError
from alice_viz.text import exact_percent, listed


@dataclass(frozen=True)
class Promise:
    """All its parts hold together, with probability ``confidence``.

    Attributes
    ----------
    risk : the most errors among trusted inputs, in each group of ``by`` if that is given.
    max_missed : classes, each with the largest share of its true rows that may be trusted and wrong.
    tolerance : a regression's δ in words, without which an error means nothing. It is the settings that hold it.
    """

    risk: float | None
    confidence: float
    by: str | None = None
    max_missed: tuple[tuple[str, float], ...] = ()
    tolerance: str | None = field(default=None, compare=False)

    @property
    def words(self) -> str:
        parts = [
            f"at most {exact_percent(share)} of all true {name!r} trusted and wrong" for name, share in self.max_missed
        ]
        if self.risk is not None:
            group = repr(self.by) if self.by != PREDICTED else f"predicted {'range' if self.tolerance else 'class'}"
            each = "" if self.by is None else f" of each {group}"
            errors = f"errors of {self.tolerance} or more" if self.tolerance else "errors"
            parts.insert(0, f"at most {exact_percent(self.risk)} {errors} among trusted inputs{each}")
        return f"A{', and '.join(parts)[1:]}, with {exact_percent(self.confidence)} confidence."


def checked_promise(
    classes: Sequence[str], risk: Any, confidence: Any, by: Any = None, max_missed: Mapping[Any, Any] | None = None
) -> Promise:
    if risk is None and (by is not None or not max_missed):
        raise InputError("The risk is missing. Give --risk, such as 0.02 for at most 2% errors among trusted inputs.")
    if not isinstance(max_missed or {}, Mapping):
        raise InputError(
            f"max_missed is {max_missed!r}. Give classes with their shares, as in {{{classes[-1]!r}: 0.1}}."
        )
    missed = {}
    for name, share in (max_missed or {}).items():
        column = match(np.array([name_of(name)], dtype=object), tuple(classes))[0][0]
        if column < 0:
            raise InputError(f"The model has no class called {name!r}. Choose one of: {listed(classes, 20)}.")
        missed[classes[column]] = checked_number(
            f"The missed share of {name!r} (such as 0.1 for 10%)", share, 0, 1, ends=False
        )
    return Promise(
        None if risk is None else checked_number("The risk (such as 0.02 for 2%)", risk, 0, 1, ends=False),
        checked_confidence(confidence),
        None if by is None else str(by),
        tuple(sorted(missed.items())),
    )


def checked_confidence(confidence: Any) -> float:
    return checked_number("The confidence (such as 0.9 for 90%)", confidence, 0, 1, ends=False)
