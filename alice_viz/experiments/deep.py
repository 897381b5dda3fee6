"""The experiments that train a network."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import nn

from alice_viz.data.split import Split
from alice_viz.evaluation.calibration import BINS, reliability
from alice_viz.exceptions import InputError
from alice_viz.execution.progress import reporting
from alice_viz.experiments.images import Images, ImageSets
from alice_viz.experiments.networks import RESNET_LAYERS, VGG_LAYERS, ResNet, vgg16
from alice_viz.experiments.sizes import Size
from alice_viz.experiments.training import Schedule, as_input, stages
from alice_viz.experiments.trial import Plan, Trial, compared, on_test
from alice_viz.models.base import ModelOptions
from alice_viz.models.torch_pass import best_device, torch_pass
from alice_viz.projection.framing import framed
from alice_viz.store.record import Record

PROPORTIONS = (10, 30, 50, 70, 90)
ERRORS = ("cross-entropy", "zero-one")
KEPT_SHARE = 0.05
OVERFIT_SHARE = 0.2
FIGURE_2_DELTA, DRAWN_POINTS, NEIGHBOURS = 0.001, 2500, 20
FEWEST_IMAGES = 60

_NETWORKS: dict[str, tuple[Callable[[int, int], nn.Module], Sequence[str], int, float]] = {
    "VGG16": (vgg16, VGG_LAYERS, 64, 3e-3),
    "ResNet32": (ResNet, RESNET_LAYERS, 16, 1e-2),
}
"""Each network's builder, layers, usual width and learning rate."""


@dataclass(frozen=True)
class _Bench:
    """A network at some size with its data. The test file is cut anew into validation and test rows in each trial."""

    network: str
    size: Size
    image_sets: ImageSets
    train: Images
    held_out: Images

    @staticmethod
    def of(network: str, dataset: str, size: Size, image_sets: ImageSets) -> "_Bench":
        train = image_sets.read(dataset, "train")
        held_out = image_sets.read(dataset, "test", train.classes)
        if min(len(train), len(held_out)) < FEWEST_IMAGES or len(train.classes) < 2:
            raise InputError(f"The {train.title} files are too small. Give each {FEWEST_IMAGES} images or more.")
        return _Bench(network, size, image_sets, train.at_most(size.images), held_out.at_most(size.test_images))

    @property
    def model(self) -> str:
        usual = _NETWORKS[self.network][2]
        return self.network + (f" at 1/{usual // self.size.width} of its width" if self.size.width < usual else "")

    def trained(
        self, trial: Trial, train: Images, epochs: Sequence[int], *, regularised: bool = True
    ) -> Iterator[nn.Module]:
        build, _, _, rate = _NETWORKS[self.network]
        return stages(
            lambda: build(len(train.classes), self.size.width),
            train.pixels,
            train.labels,
            Schedule(epochs[-1], rate, regularised),
            seed=trial.seed,
            folder=trial.folder / ("regularised" if regularised else "plain"),
            epochs=epochs,
        )

    def divided(self, trial: Trial) -> tuple[Images, Images]:
        validating = self.held_out.part(0.5, trial.seed)
        return self.held_out.take(validating), self.held_out.take(~validating)

    def split(self, network: nn.Module, images: Images, **more: Any) -> Split:
        with reporting(False):
            layers = _NETWORKS[self.network][1]
            found = torch_pass(network, as_input(images.pixels), layers, ModelOptions(batch_size=256), thumbnails=False)
        given: dict[str, Any] = {"labels": images.labels, "classes": images.classes, "images": images.pixels} | more
        return Split.from_arrays(probabilities=found.probabilities, logits=found.logits, layers=found.layers, **given)

    def analyze_case(self, trial: Trial, case: str, network: nn.Module, train: Images) -> Record:
        splits = (self.split(network, images) for images in (train, *self.divided(trial)))
        return trial.analyze_case(case, self.model, *splits)

    def plan(self, run: Callable[[Trial], None], setting: str, *notes: str, more_data: str = "", **more: Any) -> Plan:
        data = (
            f"{self.train.title}: {len(self.train):,} training images, and {len(self.held_out):,} halved into "
            f"validation and test{more_data}"
        )
        device = best_device()
        name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
        layers = "alice-calibrated reads four layers; the other estimators read the penultimate one, as in the paper."
        deciding = (self.size, self.image_sets.digests)
        return Plan(run, self.size.trials, data, f"{self.model}, {setting}", (*notes, layers), deciding, name, **more)


def _accuracy(split: Split) -> float:
    return float(np.mean(split.predictions == split.labels))


def vgg(size: Size, image_sets: ImageSets) -> Plan:
    bench = _Bench.of("VGG16", "cifar100", size, image_sets)
    early, last = size.stages
    memorising = 2 * last

    def run(trial: Trial) -> None:
        def measure(case: str, network: nn.Module, train: Images) -> None:
            record = bench.analyze_case(trial, case, network, train)
            trial.measure(case, record, "cross-entropy", "no-indicator", train_accuracy=_accuracy(record.train))

        for case, network in zip(("underfit", "trained"), bench.trained(trial, bench.train, size.stages), strict=True):
            measure(f"vgg-{case}", network, bench.train)
        few = bench.train.take(bench.train.part(OVERFIT_SHARE, trial.seed))
        measure("vgg-overfit", next(bench.trained(trial, few, [memorising], regularised=False)), few)

    note = (
        f"vgg-underfit is the network after epoch {early}. vgg-overfit is trained for {memorising} epochs on a fifth "
        "of the images, without weight decay or augmentation."
    )
    return bench.plan(run, f"{last} epochs", note)


def imbalance(size: Size, image_sets: ImageSets) -> Plan:
    bench = _Bench.of("VGG16", "cifar10", size, image_sets)
    first_starved = len(bench.train.classes) // 2

    def run(trial: Trial) -> None:
        train = bench.train.take((bench.train.labels < first_starved) | bench.train.part(KEPT_SHARE, trial.seed))
        record = bench.analyze_case(trial, "", next(bench.trained(trial, train, size.stages[-1:])), train)
        starved = record.test.labels >= first_starved
        for error in ERRORS:
            for case, rows in (("high-count", ~starved), ("low-count", starved)):
                trial.measure(case, record, error, "no-indicator", rows)

    note = (
        "95% of the last five classes are removed from the training images only, so the validation rows are "
        "balanced. Test rows are grouped by their true class."
    )
    return bench.plan(run, f"{size.stages[-1]} epochs", note)


def shift(size: Size, image_sets: ImageSets) -> Plan:
    bench = _Bench.of("ResNet32", "cifar10", size, image_sets)
    datasets = {"far": "svhn" if image_sets.has("svhn", "test") else "mnist", "near": "cifar100"}
    foreign = {kind: image_sets.read(name, "test").at_most(len(bench.held_out) // 2) for kind, name in datasets.items()}

    def run(trial: Trial) -> None:
        network = next(bench.trained(trial, bench.train, size.stages[-1:]))
        validation, test = bench.divided(trial)
        parts = [test, *foreign.values()]
        sources = np.repeat([part.title for part in parts], [len(part) for part in parts])
        names = np.r_[np.array(test.classes)[test.labels], sources[len(test) :]]
        mixed = replace(test, pixels=np.concatenate([part.pixels for part in parts]))
        splits = [bench.split(network, images) for images in (bench.train, validation)]
        splits.append(bench.split(network, mixed, labels=names, meta={"source": sources}))
        record, rng = trial.analyze_case("", bench.model, *splits), np.random.default_rng(trial.seed)
        for kind, other in foreign.items():
            known, unknown = (rng.permutation(np.flatnonzero(sources == part.title)) for part in (test, other))
            total = min(len(known), len(unknown))
            for percent in PROPORTIONS:
                count = total * percent // 100
                rows = np.r_[known[:count], unknown[: total - count]]
                trial.measure(f"{kind}-{percent}/{100 - percent}", record, "distributional", "no-familiarity", rows)

    far, near = (images.title for images in foreign.values())
    notes = [f"A case is the unfamiliar data and the proportion of CIFAR-10 to it. Far is {far}, and near is {near}."]
    if far != "SVHN":
        notes.append(f"The published figures are for SVHN, not {far}.")
    return bench.plan(run, f"{size.stages[-1]} epochs", *notes, more_data=f"; {far} and {near} as unfamiliar images")


def projection(size: Size, image_sets: ImageSets) -> Plan:
    bench = _Bench.of("VGG16", "cifar10", size, image_sets)

    def run(trial: Trial) -> None:
        from sklearn.neighbors import NearestNeighbors

        network = next(bench.trained(trial, bench.train, size.stages[-1:]))
        record = bench.analyze_case(trial, "", network, bench.train)
        run_rows, labels = on_test(record, "cross-entropy", FIGURE_2_DELTA), record.test.labels
        points, assessment = framed(record.results.maps["nca"][-1]), run_rows.assessment
        near = labels[NearestNeighbors(n_neighbors=NEIGHBOURS).fit(points).kneighbors(return_distance=False)]
        mixed = np.array([np.bincount(row).max() < 0.75 * NEIGHBOURS for row in near])
        scores = {name: at(FIGURE_2_DELTA) for name, at in run_rows.estimators().items()}
        for case, rows in (("classes-overlap", mixed), ("classes-apart", ~mixed)):
            for name in compared("no-indicator"):
                found = {"accuracy": assessment.split.predictions == labels, "competent": assessment.competent}
                for metric, values in (found | ({} if name == "trust-score" else {"mean_score": scores[name]})).items():
                    mean = values[rows].mean() if rows.any() else np.nan
                    trial.add(case, "cross-entropy", name, metric, mean, int(rows.sum()))
        trial.measure("all", record, "cross-entropy", "no-indicator")
        drawn = {"x": points[:, 0], "y": points[:, 1], "label": labels, "true_probability": np.exp(-assessment.errors)}
        drawn |= {name: scores[name] for name in ("alice-paper", "alice-calibrated", "no-indicator")}
        rows = np.random.default_rng(0).permutation(len(labels))[:DRAWN_POINTS]
        trial.details["points"] = {name: values[rows].astype(float).round(3).tolist() for name, values in drawn.items()}
        trial.details["classes"] = record.classes

    note = (
        f"Scores and the competent share are at δ = {FIGURE_2_DELTA}; the case `all` is at the usual 0.2. Classes "
        f"overlap where fewer than three quarters of a row's {NEIGHBOURS} nearest neighbours on the map share a label."
    )
    return bench.plan(run, f"{size.stages[-1]} epochs", note)


def calibration(size: Size, image_sets: ImageSets) -> Plan:
    bench = _Bench.of("ResNet32", "cifar10", size, image_sets)

    def run(trial: Trial) -> None:
        for epoch, network in zip(size.stages, bench.trained(trial, bench.train, size.stages), strict=True):
            case = f"epoch-{epoch}"
            record = bench.analyze_case(trial, case, network, bench.train)
            for error in ERRORS[::-1]:
                trial.measure(case, record, error, "no-indicator")
                run_rows = on_test(record, error)
                for name in ("alice-paper", "alice-calibrated"):
                    bins = reliability(
                        run_rows.estimators()[name](run_rows.assessment.settings.delta), run_rows.assessment.competent
                    )
                    sums = np.zeros((3, BINS))
                    sums[:, np.rint(bins.lower * BINS).astype(int)] = (
                        bins.rows,
                        bins.rows * bins.score,
                        bins.rows * bins.observed,
                    )
                    trial.details[f"{case} {error} {name}"] = sums.tolist()

    def pooled(details: list[dict[str, Any]]) -> dict[str, Any]:
        """Each bin's rows, summed scores and competent rows, over all trials."""
        return {key: np.sum([part[key] for part in details], axis=0).round(2).tolist() for key in details[0]}

    note = "The paper's caption says CIFAR-10 and its text CIFAR-100; this is CIFAR-10. Cross-entropy is at δ = 0.2."
    return bench.plan(run, f"after epochs {', '.join(map(str, size.stages))}", note, gather=pooled)
