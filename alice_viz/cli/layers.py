"""`alice-viz layers`."""

from argparse import ArgumentParser, Namespace

from alice_viz.api.arguments import channel_values
from alice_viz.cli import options
from alice_viz.models.adapters import load_model, model_forms
from alice_viz.models.base import ModelOptions
from alice_viz.models.trained import fit_kind, untrained_layers


def add_options(parser: ArgumentParser) -> None:
    options.add_images(options.add_model(parser, model_forms(), required=True))


def run(arguments: Namespace) -> None:
    mean, std = channel_values(arguments.mean), channel_values(arguments.std)
    given = ModelOptions(arguments.weights, arguments.image_size, mean, std, arguments.allow_pickle)
    kind = fit_kind(arguments.model)
    found = untrained_layers(kind) if kind else load_model(arguments.model, given).layers()
    table = [("layer", "kind", "features", "")]
    table += [(layer.name, layer.kind, str(layer.width or ""), "default" if layer.default else "") for layer in found]
    widths = [max(len(line[column]) for line in table) for column in range(3)]
    for name, what, width, default in table:
        print(f"{name:<{widths[0]}}  {what:<{widths[1]}}  {width:>{widths[2]}}  {default}".rstrip())
