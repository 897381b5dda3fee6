"""`hf:NAME` and `hf:FOLDER`: Hugging Face text and image models. No code of a repository is ever run."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import distinct_names
from alice_viz.exceptions import InputError
from alice_viz.io.unsupported import DETECTION
from alice_viz.models.base import ModelOptions, Outputs, first_line, missing_extra
from alice_viz.models.input_columns import text_column
from alice_viz.models.networks import Network, declared_task, in_batches, is_detector
from alice_viz.models.pandas_frames import written_texts
from alice_viz.text import listed

_BATCH_TOKENS = 4096
_UNLIMITED = 4096
"""Where a model takes texts of any length, they are cut at so many tokens."""


@dataclass(eq=False)
class TextNetwork(Network):
    """``prepare`` is the tokenizer. A batch has texts of one length, so no padding can make a row depend on it."""

    def run(self, rows: Dataset, layers: Sequence[str] | None) -> Outputs:
        if rows.native is not None:
            return super().run(rows, layers)
        name = text_column(rows)
        tokens = self._called(written_texts(rows, name))
        # BART and T5 also need as many end tokens in each text of a batch.
        by_length, end = defaultdict(list), getattr(self.module.config, "eos_token_id", None)
        for row, ids in enumerate(tokens["input_ids"]):
            by_length[len(ids), ids.count(end)].append(row)
        batches = [
            batch
            for (length, _), members in sorted(by_length.items(), key=lambda pair: -len(pair[1]))
            for batch in in_batches(members, max(1, min(self.options.batch_size, _BATCH_TOKENS // length)))
        ]
        found = self.forward(batches, partial(stacked, tokens), layers)
        back = np.concatenate(batches).argsort()
        return Outputs(
            probabilities=None if found.probabilities is None else found.probabilities[back],
            logits=None if found.logits is None else found.logits[back],
            values=None if found.values is None else found.values[back],
            layers={layer: values[back] for layer, values in found.layers.items()},
            inputs=[name],
        )

    def examples(self) -> Iterable[Callable[[], Any]]:
        yield lambda: stacked(self._called(["An example of a text."]), [0, 0])


def stacked(tokens: dict[str, Any], rows: list[int]) -> dict[str, torch.Tensor]:
    return {key: torch.tensor([values[row] for row in rows]) for key, values in tokens.items()}


def load_hub(name: str, options: ModelOptions) -> Network:
    try:
        import transformers
    except ImportError:
        raise missing_extra("transformers", "hf") from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    safely: dict[str, Any] = {"trust_remote_code": False}
    try:
        config = transformers.AutoConfig.from_pretrained(name, **safely)
        declared = " ".join(config.architectures or ())
        if is_detector(declared):
            raise InputError(f"It is a {declared}. {DETECTION}")
        reads_text = "SequenceClassification" in declared or (
            "ImageClassification" not in declared and hasattr(config, "vocab_size")
        )
        loader = (
            transformers.AutoModelForSequenceClassification
            if reads_text
            else transformers.AutoModelForImageClassification
        )
        module, loading = loader.from_pretrained(name, weights_only=True, output_loading_info=True, **safely)
        processor = (transformers.AutoTokenizer if reads_text else transformers.AutoImageProcessor).from_pretrained(
            name, **safely
        )
    except InputError:
        raise
    except Exception as error:  # transformers and the hub client raise many kinds
        raise InputError(
            f"It cannot be loaded ({first_line(error)}). Give the name of a text or image classifier on the hub, "
            "or a folder that save_pretrained wrote, with its tokenizer or processor."
        ) from None
    if loading["missing_keys"]:
        raise InputError(
            f"It is not a trained classifier: {listed(sorted(loading['missing_keys']), 3)} would be random. "
            "Give a fine-tuned model."
        )
    if declared and not re.search("(Sequence|Image)Classification", declared):
        raise InputError(
            f"It is a {declared}, and not a trained classifier of whole texts or images. Give one of those."
        )
    task = declared_task(config)
    labels = [str(config.id2label[column]) for column in range(config.num_labels)]
    classes = None if labels[0] == "LABEL_0" or len(labels) == 1 else distinct_names(labels)
    if not reads_text:

        def pixels(image: Any) -> Any:
            return processor(image.convert("RGB"), return_tensors="pt")["pixel_values"][0]

        return Network(
            f"hf:{name}",
            module,
            pixels,
            images_only=True,
            options=options,
            classes=classes,
            task=task,
            preprocessing=f"its own {type(processor).__name__}",
        )

    if getattr(module.config, "pad_token_id", None) is None:
        # A decoder takes several texts at once only if it has one. This is no token, so it reads the last, as for one.
        module.config.pad_token_id = -1
    longest = longest_text(module, processor)

    def tokens(texts: list[str]) -> dict[str, Any]:
        """Where the tokenizer adds no token of its own, an empty text would have none."""
        filled = [text or ("" if processor("")["input_ids"] else processor.eos_token or " ") for text in texts]
        return dict(processor(filled, truncation=True, max_length=longest))

    words = f"its own {type(processor).__name__}; texts are cut at {longest} tokens"
    return TextNetwork(f"hf:{name}", module, tokens, options=options, classes=classes, preprocessing=words, task=task)


def longest_text(module: Any, tokenizer: Any) -> int:
    """XLNet states -1 for no limit, and RoBERTa counts its positions from after its padding index."""
    is_absolute = getattr(module.config, "position_biased_input", True)  # DeBERTa's positions may be relative alone
    stated = [tokenizer.model_max_length, is_absolute and getattr(module.config, "max_position_embeddings", None)]
    for name, table in module.named_modules():
        if name.endswith("position_embeddings") and getattr(table, "padding_idx", None) is not None:
            stated.append(table.weight.shape[0] - table.padding_idx - 1)
    return min((int(limit) for limit in stated if limit and 0 < limit < 10**7), default=_UNLIMITED)
