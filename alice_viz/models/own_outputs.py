"""A table that already holds a model's outputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import loosely, match
from alice_viz.data.layers import layer_index
from alice_viz.exceptions import InputError
from alice_viz.execution.digest import digest
from alice_viz.models.base import Layer, Model, Outputs
from alice_viz.models.description import description_file
from alice_viz.models.encoding import Encoding, encode, learn_encoding
from alice_viz.models.estimator_pass import INPUT_LAYER
from alice_viz.text import listed

OWN_OUTPUTS = "the table's own outputs"


@dataclass(eq=False)
class OwnOutputs(Model):
    """The ``prob_<class>`` columns are the output, and the other columns, encoded, are the only layer.

    ``outputs`` has the classes as the columns spell them.
    """

    encoding: Encoding
    outputs: Sequence[str]

    def digest(self) -> str:
        return digest(self.files)

    def run(self, rows: Dataset, layers: Sequence[str] | None) -> Outputs:
        given = {loosely(name): values for name, values in rows.outputs.items()}
        columns = [given.get(loosely(name)) for name in self.outputs]
        if len(columns) == 2 and len(given) == 1 and any(values is not None for values in columns):
            columns = [1 - next(iter(given.values())) if values is None else values for values in columns]
        elif any(values is None for values in columns) or len(given) != len(columns):
            raise InputError(
                f"Its outputs ({listed(f'prob_{name}' for name in rows.outputs) or 'none'}) are not one for each of "
                f"the classes {listed(self.outputs)}. Give a prob_<class> column for each."
            )
        for name in layers or ():
            layer_index([layer.name for layer in self.layers()], name)
        data, inputs = encode(self.encoding, rows) if self.encoding else (None, ())
        predictions = rows.predictions
        if predictions is not None and (codes := match(predictions, tuple(self.outputs))[0]).min() >= 0:
            predictions = codes
        probabilities = np.column_stack(columns)  # type: ignore[arg-type]
        found = {} if data is None else {INPUT_LAYER: data}
        return Outputs(probabilities=probabilities, predictions=predictions, layers=found, inputs=inputs)

    def layers(self) -> list[Layer]:
        return [Layer(INPUT_LAYER, "preprocessed input", None, True)] if self.encoding else []


def own_outputs(train: Dataset, other_class: str | None) -> OwnOutputs:
    """``other_class`` names the class that a binary table has no column for."""
    classes = (*([] if other_class is None else [other_class]), *train.outputs)
    encoding = learn_encoding(train)
    return OwnOutputs(
        OWN_OUTPUTS, encoding, classes, classes=classes, files=description_file(encoding=encoding, outputs=classes)
    )
