"""`timm:NAME`, with its published weights or a checkpoint of the user's."""

import difflib
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from alice_viz.data.labels import distinct_names
from alice_viz.exceptions import InputError
from alice_viz.models.base import ModelOptions, first_line, missing_extra
from alice_viz.models.checkpoints import read_checkpoint, restored
from alice_viz.models.networks import Network, normalisation, plain_preprocessing
from alice_viz.text import listed


def load_timm(name: str, options: ModelOptions) -> Network:
    try:
        import timm
    except ImportError:
        raise missing_extra("timm", "timm") from None
    source = f"local-dir:{name}" if Path(name).is_dir() else f"hf-hub:{name}" if "/" in name else name
    if source == name and not timm.is_model(name):
        near = difflib.get_close_matches(name, timm.list_models(), 5, 0.4) or ["resnet18.a1_in1k"]
        raise InputError(f"timm has no model of that name. Choose one such as: {listed(near)}.")

    def build(n_classes: int | None = None) -> Any:
        create = partial(timm.create_model, source, pretrained=n_classes is None, num_classes=n_classes)
        try:
            with suppress(TypeError):  # only transformers and their kin are built for one size
                return create(img_size=options.image_size)
            return create()
        except Exception as error:  # timm and the hub client raise many kinds
            raise InputError(
                f"It cannot be loaded ({first_line(error)}). Check its name, or give a checkpoint with --weights."
            ) from None

    module: Any
    if options.weights is None:
        module, classes = build(), None
    else:
        state, classes = read_checkpoint(options.weights)
        module = restored(build, state, options.weights)[0]
    if not module.num_classes:
        raise InputError("It is not a trained classifier: it has no head. Give a fine-tuned model.")
    config = timm.data.resolve_model_data_config(module)
    if options.image_size:
        prepare, words = plain_preprocessing(options, config["mean"], config["std"])
    else:
        config |= {"mean": options.mean or config["mean"], "std": options.std or config["std"]}
        prepare = timm.data.create_transform(**config)
        words = f"resize and crop to {config['input_size'][-1]}; {normalisation(config['mean'], config['std'])}"
    classes = classes or _published_classes(timm, module)
    names = distinct_names(classes) if classes and len(classes) > 1 else None
    return Network(
        f"timm:{name}", module, prepare, images_only=True, options=options, classes=names, preprocessing=words
    )


def _published_classes(timm: Any, module: Any) -> list[str] | None:
    if len(named := module.pretrained_cfg.get("label_names") or ()) == module.num_classes:
        return list(named)
    subset = timm.data.infer_imagenet_subset(module)
    return timm.data.ImageNetInfo(subset).label_descriptions() if subset else None
