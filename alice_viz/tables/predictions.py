"""A regression's predictions beside their labels."""

import numpy as np
import pandas as pd

from alice_viz.data.split import Split, numbers, residuals, scale_of
from alice_viz.evaluation.assessment import Assessment
from alice_viz.text import counted

MOST_POINTS = 2500


def drawn_rows(assessment: Assessment) -> np.ndarray:
    """The positions of the labelled rows or, of more than MOST_POINTS, of rows evenly spaced by their label."""
    rows = np.flatnonzero(assessment.labelled)
    if len(rows) <= MOST_POINTS:
        return rows
    ordered = rows[np.argsort(numbers(assessment.split)[1][rows], kind="stable")]
    return np.sort(ordered[((np.arange(MOST_POINTS) + 0.5) * len(rows) / MOST_POINTS).astype(int)])


def prediction_table(assessment: Assessment) -> pd.DataFrame:
    """A line for each of `drawn_rows`."""
    rows = assessment.take(drawn_rows(assessment))
    predicted, true = numbers(rows.split)
    return pd.DataFrame(
        {
            "row": rows.rows,
            "label": true,
            "prediction": predicted,
            "error": rows.errors,
            "competence": rows.scores,
            "trusted": rows.trusted,
            "failed": rows.failed,
        }
    )


def _sizes(split: Split) -> tuple[np.ndarray, str, str]:
    """The labelled rows' residuals, and their MAE and RMSE in words."""
    gaps, words = residuals(split), scale_of(split).words
    gaps = gaps[~np.isnan(gaps)]
    return gaps, words(np.abs(gaps).mean(), 3), words(np.sqrt(np.square(gaps).mean()), 3)


def size_tile(assessment: Assessment) -> dict[str, str] | None:
    """MAE and RMSE for the headline of assets/verdict.js, in a regression with labels."""
    if not (assessment.split.scale and assessment.labelled.any()):
        return None
    _, mae, rmse = _sizes(assessment.split)
    return {"mae": mae, "rmse": rmse}


def error_sizes(split: Split) -> str:
    """MAE, RMSE and bias in a sentence. Some row must have a label."""
    (gaps, mae, rmse), words = _sizes(split), scale_of(split).words
    bias = float(gaps.mean())
    is_clear = abs(bias) > 2 * gaps.std() / np.sqrt(len(gaps)) and len(gaps) > 1
    lean = f"are {words(abs(bias), 3)} too {'high' if bias > 0 else 'low'} on average"
    return (
        f"On {counted(len(gaps), 'labelled row')}, the mean absolute error (MAE) is {mae} and the root mean "
        f"squared error (RMSE) {rmse}. Predictions {lean if is_clear else 'lean to neither side'}."
    )
