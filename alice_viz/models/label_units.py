"""A regressor that is trained here learns the standardised label, and answers in the label's own units."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from alice_viz.models.base import Outputs


@dataclass(frozen=True)
class LabelUnits:
    """Those of the training labels' `LabelScale`."""

    centre: float
    spread: float

    def restored(self, outputs: Outputs) -> Outputs:
        """Rounded as `LabelScale.standardised` rounds, which so gets the very same numbers back in any unit."""
        return replace(outputs, values=self.centre + self.spread * outputs.scores.astype(np.float64).round(8))


def described(units: LabelUnits | None) -> dict[str, Any]:
    """Their part of a model's description. A classifier's has none."""
    return {"units": asdict(units)} if units else {}
