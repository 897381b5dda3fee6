"""What each column of a table is. It is settled once, stored in the run, and applied to later files by name."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

LABEL, PREDICTION, PROBABILITY, TOP_PROBABILITY = "label", "prediction", "probability", "top probability"
EMBEDDING, ID, TIME, GROUP, INPUT, IGNORED = "embedding", "id", "time", "group", "input", "ignored"
OUTPUT_ROLES = (PREDICTION, PROBABILITY, TOP_PROBABILITY)

NUMBER, CATEGORY, TEXT, VECTOR, IMAGE, LOGARITHM = "number", "category", "text", "vector", "image", "logarithm"
DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
TIME_TYPES = (TIME, DAY_FIRST, MONTH_FIRST)
CHOSEN_TYPES = (NUMBER, CATEGORY, TEXT, *TIME_TYPES)
"""Those that `--types` can give."""


@dataclass(frozen=True)
class Column:
    """``of`` is a probability's class or a number's unit, if the column tells. The user named no ``guessed`` role."""

    name: str
    role: str
    type: str
    of: str | None = None
    guessed: bool = True


@dataclass(frozen=True)
class Schema:
    """The columns in the file's order.

    Attributes
    ----------
    inputs : what a model reads, in order.
    offered : those and the columns that were only guessed to be no input. A user's own model may need them.
    header : whether the file named its columns.
    """

    columns: tuple[Column, ...]
    inputs: tuple[str, ...]
    offered: tuple[str, ...]
    header: bool = True

    def having(self, *roles: str) -> list[Column]:
        return [column for column in self.columns if column.role in roles]

    def name_of(self, role: str) -> str | None:
        return next((column.name for column in self.having(role)), None)

    @property
    def types(self) -> dict[str, str]:
        return {column.name: column.type for column in self.columns}

    def as_read(self, read: Sequence[str]) -> "Schema":
        """The schema once it is known which columns the model reads."""
        chosen = set(read)

        def role(column: Column) -> str:
            if column.role not in (INPUT, IGNORED):
                return column.role
            return INPUT if column.name in chosen else IGNORED

        columns = tuple(replace(column, role=role(column)) for column in self.columns)
        return replace(self, columns=columns, inputs=tuple(read), offered=tuple(read))
