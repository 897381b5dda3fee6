"""Which experiments there are. This module imports nothing heavy."""

from dataclasses import dataclass

SIZES = ("small", "full", "tiny")


@dataclass(frozen=True)
class Experiment:
    """``plan`` names the function that sets it up. One without a network has only the published size.

    ``headline`` is the metric that is shown first.
    """

    shows: str
    subject: str
    plan: str
    network: bool = False
    headline: str = "map"


EXPERIMENTS = {
    "digits": Experiment("Table 1", "Well and badly fitted models on DIGITS", "classical.digits"),
    "vgg": Experiment("Table 1", "Underfit, trained and overfit VGG16 on CIFAR-100", "deep.vgg", network=True),
    "imbalance": Experiment("Figure 1", "VGG16 on CIFAR-10 with five starved classes", "deep.imbalance", network=True),
    "shift": Experiment("Table 2", "ResNet32 on CIFAR-10 mixed with unfamiliar images", "deep.shift", network=True),
    "projection": Experiment(
        "Figure 2", "VGG16's scores where classes overlap", "deep.projection", network=True, headline="mean_score"
    ),
    "calibration": Experiment(
        "Figure 3", "ResNet32 at three stages of training", "deep.calibration", network=True, headline="ece"
    ),
    "overlap": Experiment("Table 8", "Two classes that overlap more and more", "classical.overlap"),
    "iris": Experiment("The article's table", "Two Bayesian softmax models on Iris", "iris.iris"),
}
