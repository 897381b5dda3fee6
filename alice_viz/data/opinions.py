"""Where a second opinion's features come from. A run keeps this, so that new rows get theirs in the same way."""

from dataclasses import dataclass

MIRROR = "the mirrored image"
"""The name of the model's probabilities and then its layers, from one more pass."""
TREES = "boosted trees"
"""The name of a table's columns as numbers. Any other holds features: an encoder's, or the user's own."""
IMAGES, TEXTS, COLUMNS = "images", "texts", "columns"


@dataclass(frozen=True)
class OpinionSource:
    """
    Attributes
    ----------
    name : its key in `Split.opinions`.
    reads : IMAGES, TEXTS or COLUMNS.
    columns : those that it reads. With none, the model's input as a whole.
    encoder, revision, digest : its name on the hub or its folder, the hub's commit, and a digest of its weights.
    side : the size at which the encoder reads images, if not at its own.
    black, white : for each channel, where the images came as the model's own tensors.
    """

    name: str
    reads: str
    columns: tuple[str, ...] = ()
    encoder: str | None = None
    revision: str | None = None
    digest: str | None = None
    side: int | None = None
    black: tuple[float, ...] = ()
    white: tuple[float, ...] = ()
