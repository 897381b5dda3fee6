"""Pretrained Hugging Face encoders, which read images or texts for a second opinion. No repository's code is run."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from alice_viz.exceptions import InputError
from alice_viz.models.base import first_line, missing_extra
from alice_viz.models.hub import longest_text, stacked
from alice_viz.models.networks import in_batches
from alice_viz.models.torch_pass import best_device, full_precision, torch_digest
from alice_viz.text import listed

SMALL_SIDE = 112
"""DINOv2 takes any size, so it reads small images at this one, four times as fast as at its own."""
_IMAGE_BATCH, _BATCH_TOKENS, _MOST_TOKENS = 16, 4096, 512


@dataclass(eq=False)
class Encoder:
    """``revision`` is the hub's commit, and None for a folder. ``digest`` covers the weights."""

    module: Any
    processor: Any
    revision: str | None
    digest: str
    _tokenising: threading.Lock = field(default_factory=threading.Lock)

    def side_for(self, image: Image.Image) -> int | None:
        """The size at which images like this one are read, or None for the encoder's own preprocessing."""
        return (
            SMALL_SIDE if self.module.config.model_type.startswith("dinov2") and max(image.size) <= SMALL_SIDE else None
        )

    @torch.inference_mode()
    def of_images(self, images: Sequence[Image.Image], side: int | None) -> np.ndarray:
        """The first token beside the mean of all, or the mean of a feature map."""
        found = []
        for rows in in_batches(range(len(images)), _IMAGE_BATCH):
            pixels = self._pixels([images[row].convert("RGB") for row in rows], side)
            with full_precision(pixels.device):
                states = self.module(pixel_values=pixels).last_hidden_state
            found.append(states.mean((2, 3)) if states.ndim == 4 else torch.cat([states[:, 0], states.mean(1)], 1))
        return torch.cat(found).cpu().numpy()

    @torch.inference_mode()
    def of_texts(self, texts: Sequence[str]) -> np.ndarray:
        """The mean token, at length 1. A batch has texts of one length, so none is padded."""
        longest, by_length = min(longest_text(self.module, self.processor), _MOST_TOKENS), defaultdict(list)
        with self._tokenising:
            empty = "" if self.processor("")["input_ids"] else self.processor.eos_token or " "
            tokens = dict(self.processor([text or empty for text in texts], truncation=True, max_length=longest))
        for row, ids in enumerate(tokens["input_ids"]):
            by_length[len(ids)].append(row)
        batches = [rows for length, alike in by_length.items() for rows in in_batches(alike, _BATCH_TOKENS // length)]
        found = [
            self.module(**{key: values.to(self.module.device) for key, values in stacked(tokens, rows).items()})
            .last_hidden_state.mean(1)
            .cpu()
            for rows in batches
        ]
        return torch.nn.functional.normalize(torch.cat(found)).numpy()[np.concatenate(batches).argsort()]

    def _pixels(self, images: list[Image.Image], side: int | None) -> torch.Tensor:
        steps = {"do_resize": False, "do_center_crop": False} if side else {}
        images = [image.resize((side, side), Image.Resampling.BICUBIC) for image in images] if side else images
        pixels: torch.Tensor = self.processor(images, return_tensors="pt", **steps)["pixel_values"]
        return pixels.to(self.module.device, self.module.dtype)


def load_encoder(name: str, *, texts: bool, revision: str | None = None) -> Encoder:
    """From the hub or a folder, on a GPU where there is one. Of a model with two towers, the one for this input."""
    written = sorted(file.stat().st_mtime_ns for file in Path(name).iterdir()) if Path(name).is_dir() else []
    return _loaded(name, texts, revision, tuple(written))


@lru_cache(maxsize=2)
def _loaded(name: str, texts: bool, revision: str | None, written: tuple[int, ...]) -> Encoder:
    """Kept for the next rows, unless its files have been ``written`` since."""
    try:
        import transformers
    except ImportError:
        raise missing_extra("transformers", "hf") from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    kind = "texts" if texts else "images"
    try:
        if not Path(name).is_dir():
            revision = Path(str(transformers.utils.cached_file(name, "config.json", revision=revision))).parent.name
        safely: dict[str, Any] = {"trust_remote_code": False, "revision": revision}
        module, loading = transformers.AutoModel.from_pretrained(
            name, weights_only=True, output_loading_info=True, dtype=torch.float32, **safely
        )
        module = getattr(module, "text_model" if texts else "vision_model", module)
        module = module.get_encoder() if module.config.is_encoder_decoder and texts else module
        fits = module.main_input_name == ("input_ids" if texts else "pixel_values")
        reader = transformers.AutoTokenizer if texts else transformers.AutoImageProcessor
        processor = reader.from_pretrained(name, **safely) if fits else None
    except Exception as error:  # transformers and the hub client raise many kinds
        raise InputError(
            f"It cannot be loaded ({first_line(error)}). Give the name of an encoder of {kind} on the hub, "
            "or a folder that save_pretrained wrote, with its tokenizer or processor."
        ) from None
    if not fits:
        raise InputError(f"It does not read {kind}, which the model's inputs are. Give an encoder of {kind}, or auto.")
    if missing := _read(loading["missing_keys"]):
        raise InputError(f"Its weights lack {listed(missing, 3)}, which would be random. Give a pretrained encoder.")
    if getattr(module, "pooler", None) is not None and loading["missing_keys"]:
        module.pooler = None  # it is random and not read, and would change the digest
    weights = torch_digest(module)
    # In float32 even where bfloat16 is quicker, as its rounding would make the scores differ between machines.
    return Encoder(module.eval().to(best_device()), processor, revision, weights)


def _read(keys: Iterable[str]) -> list[str]:
    return sorted(key for key in keys if not key.startswith("pooler."))
