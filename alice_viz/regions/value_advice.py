"""Why a regression's region fails, and what would help."""

from alice_viz.data.split import Split, scale_of
from alice_viz.regions.naming import noun_of
from alice_viz.regions.row_values import TOO_HIGH, TOO_LOW
from alice_viz.regions.summaries import MISSED, UNFAMILIAR, UNSEEN, ValueDescription
from alice_viz.regions.value_summaries import AVOIDABLE

_EVIDENCE = {"row": "more facts about each case", "image": "more detailed pictures", "text": "more of the context"}


def value_advice(rows: ValueDescription, cause: str, split: Split) -> tuple[str, str]:
    """The cause in words, and the remedy."""
    why, remedy = _by_cause(rows, cause, noun_of(split))
    if rows.pile is None:
        return why, remedy
    scale = scale_of(split)
    pile, is_cap = scale.words(rows.pile, 12), rows.pile == scale.cap
    end = "the highest there is, so they look capped" if is_cap else "the lowest there is"
    piled = (
        f"{rows.piled:.0%} of the labels here {'are likely to be' if rows.deviation.guessed else 'are'} {pile}, {end}."
    )
    if rows.overshoots:
        beyond = " If true values go higher, the model may be right: get labels without the cap." * is_cap
        return (
            f"{piled} The model predicts {'more' if is_cap else 'less'} than any label can be.",
            f"Limit its predictions to {pile}.{beyond}",
        )
    return f"{why} {piled}", remedy + " If values above the cap matter, get labels without it." * is_cap


def _by_cause(rows: ValueDescription, cause: str, noun: str) -> tuple[str, str]:
    inputs = f"{noun}s"
    if cause == UNFAMILIAR or rows.trait:
        return (
            f"These {inputs} are unlike those that the model learnt from."
            if cause == UNFAMILIAR
            else "These look unlike the other images with such predictions.",
            "Find out where they come from. Correct them there, or label some and add them to the training data.",
        )
    if cause == UNSEEN:
        return (
            "The model fails here far more often than the scores expect, so the threshold lets these failures through.",
            f"Check these labels. If they are right, add such {inputs} to the training and validation data.",
        )
    if cause == MISSED:
        return _missed(rows)
    if rows.is_small:
        return (
            "The labels are small here, so an ordinary error is a large share of them.",
            "If small differences do not matter, use absolute error. If they do, train the model on relative error.",
        )
    return (
        f"The labels vary widely among {inputs} that look alike, and a second model does little better. So more of "
        "the same training may help little.",
        f"Allow a wider tolerance here, or leave the {inputs} under the threshold to a person. To do better, the model "
        f"needs something that explains the differences, such as {_EVIDENCE.get(noun, 'a new input')}.",
    )


def _missed(rows: ValueDescription) -> tuple[str, str]:
    direction = rows.deviation.direction
    is_biased = direction in (TOO_HIGH, TOO_LOW)
    why = (
        f"This is a bias: the model is steadily {direction} here." if is_biased else "The model misses a pattern here."
    )
    if rows.avoidable >= AVOIDABLE:
        errs = "is expected to err" if rows.deviation.guessed else "errs"
        why += f" A second model, with no more to go on, {errs} {min(rows.avoidable, 0.99):.0%} less."
    return why, "Try a more flexible model, or add an input that sets these cases apart, and train it again."
