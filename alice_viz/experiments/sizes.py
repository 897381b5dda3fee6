"""How much of everything each network experiment has at each size. All sizes take the same code path."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Size:
    """``width`` is the first stage's channels, and ``images`` the most training images, or None for all.

    ``stages`` are the epochs after which the network is measured, and the last ends the training.
    """

    width: int
    images: int | None
    stages: tuple[int, ...]
    trials: int
    test_images: int | None = None


_TINY_VGG, _TINY_RESNET = Size(2, 400, (2,), 1, 300), Size(2, 400, (1, 2, 3), 1, 300)

# The paper gives the epochs for Figure 3 only. Its other networks are "fully trained".
SIZES = {
    "vgg": {
        "full": Size(64, None, (1, 100), 10),
        "small": Size(16, 6000, (3, 20), 3),
        "tiny": Size(2, 400, (1, 2), 1, 300),
    },
    "imbalance": {"full": Size(64, None, (100,), 10), "small": Size(16, 20_000, (18,), 3), "tiny": _TINY_VGG},
    "projection": {"full": Size(64, None, (100,), 1), "small": Size(16, 20_000, (24,), 1), "tiny": _TINY_VGG},
    "shift": {"full": Size(16, None, (100,), 10), "small": Size(8, 20_000, (6,), 3), "tiny": _TINY_RESNET},
    "calibration": {
        "full": Size(16, None, (1, 5, 50), 10),
        "small": Size(8, 10_000, (1, 5, 12), 3),
        "tiny": _TINY_RESNET,
    },
}
