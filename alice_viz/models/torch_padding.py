"""Which positions of a batch of sequences count towards a layer."""

from contextlib import ExitStack
from typing import Any

import torch
from torch import nn
from torch.nn.utils.rnn import PackedSequence, pad_packed_sequence

from alice_viz.models.torch_batches import Call, first_tensor

_ATTENTION = (nn.TransformerEncoder, nn.TransformerEncoderLayer, nn.MultiheadAttention)


def token_mask(model: nn.Module, call: Call, *, last_token: bool) -> torch.Tensor | None:
    """The positions that are no padding: by the attention mask, or else by the embedding's padding index.

    With ``last_token``, only the last of them, which alone has seen the whole text in a decoder.
    """
    tokens, mask = call.first, call.kwargs.get("attention_mask")
    if mask is None and tokens is not None and tokens.ndim == 2 and not tokens.is_floating_point():
        padding = next((module.padding_idx for module in model.modules() if isinstance(module, nn.Embedding)), None)
        padding = getattr(model.config, "pad_token_id", None) if last_token else padding
        mask = tokens != (-1 if padding is None else padding) if last_token or padding is not None else None
    if mask is None or not last_token:
        return mask
    places = torch.arange(mask.shape[1], device=mask.device)
    return places == (places * (mask != 0)).argmax(dim=1, keepdim=True)


def is_decoder(model: nn.Module) -> bool:
    """transformers gives such a classifier a head that is called "score", and reads it at the last token."""
    return hasattr(model, "config") and isinstance(getattr(model, "score", None), nn.Linear)


def padded_on_the_right(model: nn.Module, call: Call) -> Call:
    """Padding on the left shifts the positions, so that a text's result depends on its batch. XLNet needs it there."""
    mask, kind = call.kwargs.get("attention_mask"), getattr(getattr(model, "config", None), "model_type", "xlnet")
    if kind == "xlnet" or mask is None or mask.ndim != 2 or "position_ids" in call.kwargs or bool(mask[:, 0].all()):
        return call
    order = torch.argsort((mask == 0).int(), dim=1, stable=True)
    return call.mapped(lambda values: values.gather(1, order) if values.shape == mask.shape else values)


def watch_padding(model: nn.Module, found: list[torch.Tensor], hooks: ExitStack) -> None:
    """Collect the masks that a model makes for torch's own attention modules."""

    def note(module: nn.Module, args: Any, kwargs: Any) -> None:
        place = 3 if isinstance(module, nn.MultiheadAttention) else 2
        given = kwargs.get("src_key_padding_mask", kwargs.get("key_padding_mask", next(iter(args[place:]), None)))
        if isinstance(given, torch.Tensor):
            found.append(given == 0)

    for module in model.modules():
        if isinstance(module, _ATTENTION):
            hooks.enter_context(module.register_forward_pre_hook(note, with_kwargs=True))


def dense(value: Any) -> tuple[torch.Tensor | None, torch.Tensor | None]:
    """A module's result as a plain tensor and, where it knows its own lengths, the mask of its positions."""
    if isinstance(value, tuple) and value and isinstance(value[0], PackedSequence):
        value = value[0]
    if isinstance(value, PackedSequence):
        tensor, lengths = pad_packed_sequence(value, batch_first=True)
    elif (found := first_tensor(value)) is not None and found.is_nested:
        tensor, lengths = found.to_padded_tensor(0.0), torch.tensor([len(row) for row in found.unbind()])
    else:
        return found, None
    return tensor, (torch.arange(tensor.shape[1]) < lengths[:, None]).to(tensor.device)
