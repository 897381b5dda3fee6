"""A torch user's data as batches, and which parts of a batch are the network's arguments and which the labels."""

import inspect
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, IterableDataset, RandomSampler, TensorDataset
from torch.utils.data import Dataset as TorchDataset

from alice_viz.exceptions import InputError
from alice_viz.text import listed

_LABEL_KEYS = ("label", "labels", "target", "targets", "y")
_INPUT_KEYS = ("image", "images", "img", "x", "input", "inputs", "features", "data", "pixel_values", "input_ids")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Call:
    """The arguments of one forward pass."""

    args: tuple[Any, ...] = ()
    kwargs: Mapping[str, Any] = field(default_factory=dict)

    @property
    def first(self) -> torch.Tensor | None:
        return first_tensor([*self.args, self.kwargs])

    def mapped(self, change: Callable[[torch.Tensor], torch.Tensor]) -> "Call":
        """With a change made to every tensor."""

        def changed(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {key: changed(item) for key, item in value.items()}
            if type(value) in (list, tuple):
                return type(value)(map(changed, value))
            return change(value) if isinstance(value, torch.Tensor) else value

        return Call(changed(self.args), changed(self.kwargs))


def batches_of(data: Any, batch_size: int) -> Iterable[Any]:
    """A loader that only shuffles is read in its dataset's order."""
    if isinstance(data, DataLoader):
        if data.drop_last:
            logger.warning("The DataLoader drops its last batch, so some rows will be missing.")
        if not _only_shuffles(data):
            return data
        options = {name: getattr(data, name) for name in ("num_workers", "collate_fn", "drop_last", "worker_init_fn")}
        return DataLoader(data.dataset, data.batch_size, **options, generator=torch.Generator())
    if hasattr(data, "to_numpy"):  # a data frame or one of its columns
        try:
            data = data.to_numpy().astype(np.float32)
        except (TypeError, ValueError):
            raise InputError("A network reads numbers, and this frame holds other values. Encode them first.") from None
    if isinstance(data, np.ndarray | torch.Tensor):
        data = TensorDataset(data if isinstance(data, torch.Tensor) else torch.from_numpy(np.array(data)))
    if isinstance(data, Mapping):  # such as a tokenizer's result
        columns = {key: torch.as_tensor(values) for key, values in data.items()}
        data = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if not isinstance(data, TorchDataset) and not hasattr(data, "__getitem__"):
        raise InputError(f"A network cannot read a {type(data).__name__}. Give a Dataset, DataLoader or array.")
    # Its own generator, or the loader would draw from the caller's random stream.
    return DataLoader(data, batch_size=batch_size, generator=torch.Generator())


def require_order(data: Any) -> None:
    """Refuse a loader whose rows cannot be paired with labels, ids or columns that come apart from it."""
    if not isinstance(data, DataLoader) or _only_shuffles(data):
        return
    if isinstance(data.dataset, IterableDataset):
        in_order = data.num_workers < 2
    else:
        with torch.random.fork_rng(devices=[]):
            rows = np.hstack([np.ravel(batch) for batch in data.batch_sampler or data.sampler])
        in_order = bool((np.diff(rows) > 0).all()) and getattr(data, "in_order", True)
    if not in_order:
        raise InputError(
            "The DataLoader draws its rows in another order, so they cannot be paired with separate labels, ids or "
            "columns. Let its dataset yield the labels, or give a loader without a sampler or shuffling."
        )


def _only_shuffles(loader: DataLoader) -> bool:
    sampler = loader.sampler
    is_plain = type(sampler) is RandomSampler and not sampler.replacement and loader.batch_size is not None
    return is_plain and len(sampler) == len(loader.dataset)  # type: ignore[arg-type]


def unpacker(
    model: nn.Module, batch: Any, *, labels_apart: bool, amounts: bool = False
) -> Callable[[Any], tuple[Call, Any]]:
    """A function from a batch that is laid out like this one to the model's arguments and the labels, if any.

    ``amounts`` says that those are a regression's.
    """
    required, names, takes_any = _parameters(model)
    if isinstance(batch, Mapping):
        label = next((key for key in _LABEL_KEYS if key in batch), None)
        call = _from_mapping({key: value for key, value in batch.items() if key != label}, required, names, takes_any)
        return lambda batch: (call(batch), None if label is None else batch[label])
    if not isinstance(batch, list | tuple):
        return lambda batch: (Call((batch,)), None)
    if isinstance(batch[0], Mapping):
        call = _from_mapping(batch[0], required, names, takes_any)
        return lambda batch: (call(batch[0]), batch[1] if len(batch) > 1 else None)
    if isinstance(batch[0], list | tuple) and 1 < required <= len(batch[0]):
        return lambda batch: (Call(tuple(batch[0])), batch[1] if len(batch) > 1 else None)
    inputs, place = _positions(batch, required, names, labels_apart, amounts)
    return lambda batch: (Call(tuple(batch[at] for at in inputs)), None if place is None else batch[place])


def _parameters(model: nn.Module) -> tuple[int, list[str], bool]:
    """How many arguments the model needs, the names of all that it takes, and whether it takes any keyword."""
    try:
        parameters = list(inspect.signature(model.forward).parameters.values())
    except (TypeError, ValueError):  # TorchScript
        names = [argument.name for argument in model.forward.schema.arguments[1:]]  # type: ignore[attr-defined]
        return sum(not a.has_default_value() for a in model.forward.schema.arguments[1:]), names, False  # type: ignore[attr-defined]
    named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    takes_any = any(each.kind == each.VAR_KEYWORD for each in parameters)
    return sum(each.default is each.empty for each in named), [each.name for each in named], takes_any


def _from_mapping(batch: Mapping[str, Any], required: int, names: list[str], takes_any: bool) -> Callable[[Any], Call]:
    """By the arguments' names where the keys are those. Other keys, such as ids, are left out."""
    tensors = [key for key, value in batch.items() if isinstance(value, torch.Tensor)]
    named = [key for key in batch if key in names]
    if named and set(names[:required]) <= set(named):
        return lambda batch: Call((), {key: batch[key] for key in named})
    if takes_any and not required and len(tensors) > 1:
        return lambda batch: Call((), {key: batch[key] for key in tensors})
    if names[:1] in (["batch"], ["sample"]) and len(batch) > 1:
        return lambda batch: Call((batch,))
    wide = [key for key in tensors if batch[key].ndim > 1 and key not in named]
    needed = [name for name in names[: max(required, 1)] if name not in named] or ["input"]
    usual = [key for key in tensors if key.lower() in _INPUT_KEYS and key not in named]
    for keys in ([key for key in batch if key not in named], wide, usual):
        if len(keys) == len(needed) and named:
            given = dict(zip([*needed, *named], [*keys, *named], strict=True))
            return lambda batch: Call((), {name: batch[key] for name, key in given.items()})
        if len(keys) == len(needed) == 1:
            return lambda batch: Call((batch[keys[0]],))
    raise InputError(
        f"A batch has the keys {listed(batch)}, and the model's forward takes {listed(names) or 'no named argument'}. "
        "Name the keys as its arguments, and the labels 'label'."
    )


def _positions(
    batch: Sequence[Any], required: int, names: list[str], labels_apart: bool, amounts: bool
) -> tuple[list[int], int | None]:
    """Where the model's arguments lie in a tuple, and where the labels do. Indices and weights are passed over."""
    if len(batch) <= 2 - labels_apart and required <= 1:
        return [0], 1 if len(batch) == 2 else None
    tensors = [at for at, item in enumerate(batch) if isinstance(item, torch.Tensor)]
    wide = [at for at in tensors if batch[at].ndim > 1 and batch[at][0].numel() > 1]
    inputs = wide[:1] or [0]
    rest = [at for at in range(len(batch)) if at not in inputs]
    for place, name in enumerate(names[1:], 1):
        fitting = [at for at in rest if (_are_lengths(batch[at], batch[inputs[0]]) if "len" in name else at in wide)]
        if place >= required and not (fitting and len(rest) > 1 - labels_apart):
            break
        if "len" in name and len(fitting) > 1:
            fitting = [at for at in fitting if batch[at].max() in batch[inputs[0]].shape[:2]] or fitting
        if not (chosen := fitting or rest):
            raise InputError(
                f"The model's forward takes {listed(names[:required])}, and a batch has {len(batch)} parts."
            )
        inputs.append(chosen[0])
        rest.remove(chosen[0])
    if amounts:
        return inputs, None if labels_apart else _place_of_amounts(batch, [at for at in rest if at in tensors])
    # Labels are whole numbers that recur. An index never does, and a weight is no whole number.
    numbers = [at for at in rest if at in tensors and bool((batch[at] == batch[at].long()).all())]
    recurring = [at for at in numbers if len(batch[at].unique()) < batch[at].numel()]
    candidates, optional = recurring or numbers or rest, names[len(inputs) : len(inputs) + 1]
    label = next((at for at in candidates if at > inputs[0]), next(iter(candidates), None))
    if optional and len(recurring) > 1:
        raise InputError(
            f"Parts {listed(recurring)} of a batch (counting from 0) could each be the labels or the model's argument "
            f"{optional[0]!r}. Let the dataset yield a dictionary, with the arguments' names and 'label' as its keys."
        )
    if optional and recurring and labels_apart:
        logger.warning("Part %d of a batch is not given to the model as %r. A dictionary names it.", label, optional[0])
    elif len(recurring) > 1:
        logger.warning("Of parts %s of a batch, %d is taken for the labels.", listed(recurring), label)
    return inputs, label


def _place_of_amounts(batch: Sequence[Any], places: list[int]) -> int | None:
    """A regression's labels are floats if any part is. An index never is, but a weight may be."""
    candidates = [at for at in places if batch[at].is_floating_point()] or places
    if len(candidates) > 1:
        logger.warning("Of parts %s of a batch, %d is taken for the labels.", listed(candidates), candidates[0])
    return next(iter(candidates), None)


def _are_lengths(values: Any, sequences: Any) -> bool:
    is_whole = isinstance(values, torch.Tensor) and values.ndim == 1 and not values.is_floating_point()
    return is_whole and bool(values.min() >= 1 and values.max() <= max(sequences.shape[:2]))


def first_tensor(value: Any) -> torch.Tensor | None:
    """The tensor itself, or the first one in a tuple, list or dictionary."""
    if isinstance(value, torch.Tensor):
        return value
    items = value.values() if isinstance(value, Mapping) else value if isinstance(value, list | tuple) else ()
    return next((tensor for item in items if (tensor := first_tensor(item)) is not None), None)


def class_scores(result: Any) -> torch.Tensor | None:
    """What a model has returned as its logits, or else first."""
    return first_tensor(result["logits"] if isinstance(result, Mapping) and "logits" in result else result)
