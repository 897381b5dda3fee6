"""What the user has said of a table's columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from alice_viz.data.schema import CHOSEN_TYPES, Schema
from alice_viz.exceptions import InputError
from alice_viz.text import listed

USUAL_TARGETS = (
    "label",
    "labels",
    "target",
    "class",
    "true_label",
    "y_true",
    "y",
    "actual",
    "truth",
    "ground_truth",
    "true_class",
    "actual_label",
    "gold",
    "gold_label",
)
USUAL_IDS = ("id", "ids", "row_id", "unnamed:_0")


@dataclass(frozen=True)
class ColumnRoles:
    """The options on columns, and what else decides how a table is read.

    Attributes
    ----------
    schema : an earlier table's, which is then applied in place of any guess.
    own_outputs : off where a model will be run, so that no column is its output.
    has_threshold : whether `--decision-threshold` says that one of them is a probability.
    own_model : whether that is the user's own, which gets the columns as pandas would give them.
    texts : columns that are text in other shards, and so in one that has only digits or gaps in them.
    partition : the columns that a shard's path adds, with their values.
    keep_all : the label and the id stay among the user's own columns, just as they are.
    image_ranges : as in `Images`, from the training rows.
    task : None leaves it to a log's columns.
    """

    target: str | None = None
    id: str | None = None
    inputs: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    prediction: str | None = None
    probabilities: tuple[str, ...] = ()
    top_probability: str | None = None
    embedding: tuple[str, ...] = ()
    group: str | None = None
    time: str | None = None
    types: Mapping[str, str] = field(default_factory=dict)
    no_header: bool = False
    schema: Schema | None = None
    own_outputs: bool = True
    own_model: bool = False
    has_threshold: bool = False
    needs_label: bool = True
    texts: tuple[str, ...] = ()
    partition: tuple[tuple[str, str], ...] = ()
    keep_all: bool = False
    image_ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    task: str | None = None

    def __post_init__(self) -> None:
        for name, kind in self.types.items():
            if kind not in CHOSEN_TYPES:
                raise InputError(f"--types gives {name!r} the type {kind!r}. Choose one of: {listed(CHOSEN_TYPES)}.")

    @property
    def expected(self) -> Sequence[str]:
        """Names to find a table's header by."""
        if self.schema:
            return list(self.schema.types)
        named = (self.target, self.prediction, *self.inputs, *self.probabilities)
        return [name for name in named if name] or USUAL_TARGETS

    @property
    def options(self) -> list[str]:
        """The options on columns that were given."""
        given = {
            "target": self.target,
            "id": self.id,
            "input": self.inputs,
            "ignore": self.ignored,
            "embedding": self.embedding,
            "types": self.types,
            "no-header": self.no_header,
        }
        return [*(option for option, value in given.items() if value), *self.output_options]

    @property
    def output_options(self) -> list[str]:
        given = {"prediction": self.prediction, "probabilities": self.probabilities}
        return [option for option, value in (given | {"top-probability": self.top_probability}).items() if value]
