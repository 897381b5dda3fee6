"""What can truly be said of some rows' wrong answers. A class or a pair stands for them only if it has over half."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from alice_viz.data.split import Split, is_right, prediction_names
from alice_viz.projection.competence_space import TORN


@dataclass(frozen=True)
class Mistakes:
    """``counts`` are by true class and answer. They are ``guessed`` where the probe's class stands in for a label."""

    counts: Counter[tuple[str, str]]
    guessed: bool

    @property
    def commonest(self) -> tuple[str, str] | None:
        return self.counts.most_common(1)[0][0] if self.counts else None

    @property
    def truth(self) -> str | None:
        """The true class of most."""
        return self._of_most(Counter(truth for truth, _ in self.counts.elements()))

    @property
    def answer(self) -> str | None:
        """The answer in most."""
        return self._of_most(Counter(answer for _, answer in self.counts.elements()))

    @property
    def pair(self) -> tuple[str, str] | None:
        """The two classes that most are between, in their commoner order."""
        for (truth, answer), count in self.counts.most_common():
            if 2 * (count + self.counts[answer, truth]) > self.counts.total():
                return truth, answer
        return None

    @property
    def is_mutual(self) -> bool:
        """Whether the pair's opposite mistake is common too."""
        return self.pair is not None and 4 * self.counts[self.pair[1], self.pair[0]] >= self.counts[self.pair]

    @property
    def classes(self) -> list[str]:
        """All that take part, from the commonest down."""
        return [name for name, _ in Counter(name for pair in self.counts.elements() for name in pair).most_common()]

    def _of_most(self, names: Counter[str]) -> str | None:
        return next((name for name, count in names.items() if 2 * count > self.counts.total()), None)


def mistakes_of(split: Split, members: np.ndarray, classes: np.ndarray, *, labelled: bool) -> Mistakes:
    """``classes`` are the probe's probabilities for all of the split's rows."""
    answers = prediction_names(split)[members]
    if labelled:
        truths = split.label_names[members]
    else:  # where the probe agrees with the model, the likeliest mistake is its second class
        others = np.where(np.arange(classes.shape[1]) == split.predictions[members, None], -1, classes[members])
        truths = np.where(others.max(axis=1) > TORN, np.array(split.classes)[others.argmax(axis=1)], "")
    wrong = (truths != answers) & (truths != "") & ~is_right(split)[members]
    return Mistakes(Counter(zip(truths[wrong].tolist(), answers[wrong].tolist(), strict=True)), not labelled)
