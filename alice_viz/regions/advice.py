"""Why a region fails and what would help, in plain words that fit the kind of input and the number of classes."""

import numpy as np

from alice_viz.data.split import Split
from alice_viz.regions.naming import called, noun_of, some_of, unknown_truth
from alice_viz.regions.summaries import FINE, MISSED, UNFAMILIAR, UNSEEN, Description, RegionSummary, ValueDescription
from alice_viz.regions.value_advice import value_advice
from alice_viz.text import counted


def advice(summary: RegionSummary, split: Split, training_counts: np.ndarray | None) -> tuple[str, str]:
    """The cause and the remedy. ``training_counts`` are by class, where the model's own training rows are known."""
    rows, inputs = summary.description, f"{noun_of(split)}s"
    unseen = " The scores expect far fewer failures, so do not count on the threshold here." * summary.is_unseen
    if summary.cause == FINE:
        return "The model does about as well here as elsewhere, or better.", "Nothing needs doing."
    if isinstance(rows, ValueDescription):
        cause, remedy = value_advice(rows, summary.cause, split)
        return cause + unseen * (summary.cause != UNSEEN), remedy
    if not rows.answered:
        return (
            "The model's answer here is none of its classes, as in a refusal.",
            "Read some of these answers, and change the prompt or how the answer is read.",
        )
    if rows.unknown or (unknown_truth(rows, split) and not summary.unsure):
        most = f"these {inputs}" if rows.unknown else f"the {inputs} that fail here"
        return (
            f"Most of {most} are of a class that the model never learnt, so it cannot be right on them.{unseen}",
            f"Add that class to the model, or keep such {inputs} away from it.",
        )
    if summary.cause == UNFAMILIAR or rows.trait:
        return (
            f"These {inputs} are unlike those that the model learnt from.{unseen}"
            if summary.cause == UNFAMILIAR
            else f"These look unlike the other images of their classes.{unseen}",
            "Find out where they come from. Correct them there, or label some and add them to the training data.",
        )
    if summary.cause == UNSEEN:
        return (
            "The model fails here far more often than the scores expect, so the threshold lets these failures through.",
            f"Check these labels. If they are right, add such {inputs} to the training and validation data.",
        )
    if summary.unsure:
        return (
            "Most of the answers that fail here are right, but less sure than is asked for.",
            "Ask for less confidence, if a right answer is enough. Or calibrate the model's probabilities."
            if summary.cause == MISSED
            else _more_evidence(split),
        )
    return _missed(rows, split, training_counts) if summary.cause == MISSED else _overlap(rows, split)


def _missed(rows: Description, split: Split, training_counts: np.ndarray | None) -> tuple[str, str]:
    cause = f"Training can mend this: the model sees enough to tell these {noun_of(split)}s apart, but does not use it."
    name = None if rows.mistakes.is_mutual else rows.mistakes.truth
    # More of the class that has most training rows already would come at the cost of the others.
    if name not in split.classes or (
        training_counts is not None and 3 * training_counts[split.classes.index(name)] > 2 * training_counts.sum()
    ):
        return cause, "Train it again with more examples like these, or try another kind of model."
    if training_counts is not None and 3 * (own := training_counts[split.classes.index(name)]) < training_counts.max():
        cause += f" It had {counted(own, 'training example')} of {called(name)}"
        cause += f", against {training_counts.max():,} of its commonest class."
    also = ". Or let it give that answer when it is less sure" if len(split.classes) == 2 else ""
    return cause, f"Train it again with more examples of {called(name)}, or make those count for more{also}."


def _overlap(rows: Description, split: Split) -> tuple[str, str]:
    wrong = rows.mistakes
    alike = some_of(list(wrong.pair or wrong.classes or rows.resembles), 3)
    remedy = _more_evidence(split)
    if wrong.pair and len(split.classes) > 2:
        remedy += " If the difference does not matter, merge them."
    return f"To the model, {alike} look alike here, so more of the same training may help little.", remedy


def _more_evidence(split: Split) -> str:
    noun = noun_of(split)
    evidence = {"row": "more facts about each case", "image": "more detailed pictures", "text": "more of the context"}
    return (
        f"Leave the {noun}s under the threshold to a person. To do better, the model needs something that tells the "
        f"classes apart, such as {evidence.get(noun, 'a new input')}."
    )
