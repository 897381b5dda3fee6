"""`hf:NAME` and `hf:FOLDER`: Hugging Face text and image classifiers. No code of a repository is ever run."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import distinct_names
from alice_viz.exceptions import InputError
from alice_viz.models.base import ModelOptions, Outputs, first_line
from alice_viz.models.encoding import as_texts
from alice_viz.models.estimators import text_column
from alice_viz.models.networks import Network
from alice_viz.text import listed

_BATCH = 32


@dataclass(eq=False)
class TextNetwork(Network):
    """``prepare`` is the tokenizer. Padding is left out of each layer's mean, so no row depends on its batch."""

    def run(self, rows: Dataset, layers: Sequence[str] | None) -> Outputs:
        if rows.native is not None:
            return super().run(rows, layers)
        name = text_column(rows)
        texts = as_texts(rows.columns[name])
        order = np.argsort([-len(text) for text in texts], kind="stable")  # texts of one length need little padding
        found = self.forward(order.tolist(), lambda batch: self._called([texts[row] for row in batch]), _BATCH, layers)
        back = order.argsort()
        return Outputs(
            probabilities=None if found.probabilities is None else found.probabilities[back],
            logits=None if found.logits is None else found.logits[back],
            layers={layer: values[back] for layer, values in found.layers.items()},
            inputs=[name],
        )

    def examples(self) -> Iterable[Callable[[], Any]]:
        yield lambda: self._called(["An example.", "Another, longer example."])


def load_hub(name: str, options: ModelOptions) -> Network:
    try:
        import transformers
    except ImportError:
        raise InputError('It needs transformers. In the folder of alice-viz, run: pip install -e ".[hf]"') from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    safely: dict[str, Any] = {"trust_remote_code": False}
    try:
        config = transformers.AutoConfig.from_pretrained(name, **safely)
        declared = " ".join(config.architectures or ())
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
            preprocessing=f"its own {type(processor).__name__}",
        )

    if processor.pad_token is None:
        processor.pad_token = processor.eos_token
        module.config.pad_token_id = processor.pad_token_id
    longest = min(processor.model_max_length, getattr(config, "max_position_embeddings", None) or 512)

    def tokens(texts: list[str]) -> dict[str, Any]:
        return dict(processor(texts, padding=True, truncation=True, max_length=longest, return_tensors="pt"))

    words = f"its own {type(processor).__name__}; texts are cut at {longest} tokens"
    return TextNetwork(f"hf:{name}", module, tokens, options=options, classes=classes, preprocessing=words)
