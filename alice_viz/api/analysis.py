"""`analyze`, which the command and the Load page call too."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from alice_viz.api.arguments import channel_values, class_list, column_name, column_names, layer_names, target_name
from alice_viz.api.run import Run
from alice_viz.bounds import checked_number
from alice_viz.competence.training import DensityOptions
from alice_viz.data.holdout import HoldoutRules
from alice_viz.data.tasks import checked_task
from alice_viz.exceptions import InputError
from alice_viz.execution.cache import cached, no_memo
from alice_viz.execution.cluster import connected
from alice_viz.execution.progress import Progress, part, report, reporting
from alice_viz.io.roles import ColumnRoles
from alice_viz.models.adapters import model_text
from alice_viz.models.base import ModelOptions
from alice_viz.pipeline.opinion_sources import checked_opinions
from alice_viz.pipeline.request import ROLES, Request, analyze_request
from alice_viz.store import storage
from alice_viz.tables.health import failed_checks

logger = logging.getLogger(__name__)


def analyze(
    train: Any = None,
    validation: Any = None,
    test: Any = None,
    *,
    model: Any = None,
    layers: str | Sequence[str] | None = None,
    classes: Sequence[Any] | str | os.PathLike[str] | None = None,
    unseen: bool = False,
    seed: int = 0,
    group: str | None = None,
    time: str | None = None,
    covariance: str = "tied",
    cdf: str = "all",
    progress: bool | Progress = True,
    target: str | None = None,
    id: str | None = None,
    input: str | Sequence[str] | None = None,
    ignore: str | Sequence[str] | None = None,
    weights: str | os.PathLike[str] | None = None,
    image_size: int | None = None,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    allow_pickle: bool = False,
    scheduler: str | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    cache: bool = True,
    prediction: str | None = None,
    probabilities: str | Sequence[str] | None = None,
    top_probability: str | None = None,
    embedding: str | Sequence[str] | None = None,
    decision_threshold: float | None = None,
    types: Mapping[str, str] | None = None,
    no_header: bool = False,
    second_opinion: str | Sequence[str] | None = None,
    task: str | None = None,
) -> Run:
    """Fit every method at every layer, and score the test rows.

    Each option of `alice-viz analyze` is a keyword of the same name.

    Parameters
    ----------
    train : path, data frame, Split, pair (inputs, labels), torch Dataset or DataLoader, optional
        The labelled rows that the model was trained on. A path leads to a table, an array file, a folder or zip of
        images or a folder of shards, or is a dataset's name such as "cifar10". Only a "fit:" model needs them.
    validation : as ``train``, optional
        Labelled rows that the model has not seen, such as a log of its predictions. By default they are held out.
        Given alone, each of them is shown and measured.
    test : as ``train``, optional
        The rows to look at, with or without labels. By default they are held out. Given alone and without labels,
        they get the model's own confidence, and nothing is calibrated or certified.
    model : torch module, fitted scikit-learn estimator, function or str, optional
        The text is that of ``--model``: "fit:forest", "hf:NAME", "torchvision:NAME", "timm:NAME",
        "FILE.py:FUNCTION", or an estimator's or ONNX file.
        Leave it out where the data holds the model's outputs.
    layers : str or sequence of str, optional
        The layers to fit, of the model or of an array file. By default a few through the model, or all in the file.
    classes : sequence, str or path, optional
        The names of the model's outputs in order: a list, a text with commas, or a file with one on each line.
    unseen : bool
        States that the model has not seen the rows of ``train``, where they are the only labelled ones.
    seed : int
        Decides which rows are held out, and seeds a "fit:" model.
    group : str, optional
        A column. Rows with the same value in it are held out together.
    time : str, optional
        A column. The latest rows by it are held out.
    covariance : {"tied", "per-class"}
        Of the class Gaussians in the paper's method.
    cdf : {"all", "own-class"}
        The training rows in each of that method's distributions of distance. "all" is as published.
    progress : bool or callable
        Whether a terminal shows bars for long steps. A function is also called as ``progress(step, share)``, with
        the current step in words and the share of the work that is done, which never falls and ends at 1.
    target : str, optional
        A table's column of labels. By default one called label, target, class, y, y_true, actual or truth.
    id : str, optional
        Its column of row names. By default one called id. It may also name a data frame's index.
    input : str or sequence of str, optional
        The columns that the model reads. By default all others.
    ignore : str or sequence of str, optional
        Columns that are shown and exported, but not read by the model.
    weights : path, optional
        A checkpoint for "torchvision:NAME" or "timm:NAME".
    image_size : int, optional
        The side in pixels that images are resized to. By default as the architecture does.
    mean : float or three floats, optional
        Subtracted from images on a scale of 0 to 1.
    std : float or three floats, optional
        What they are then divided by.
    allow_pickle : bool
        Load a .pkl or .joblib model, which runs the code in it.
    scheduler : str, optional
        The address of a Dask cluster, whose workers then read shards and images, run the model, fit and score.
    out : path, optional
        A folder to store the run in. It is checked before any work is done.
    overwrite : bool
        Replace a run that is there, and keep what people added to it.
    cache : bool
        Keep costly fits in the cache folder, and use those that are there. If false, no fit is read or written.
    prediction : str, optional
        A log's column with the model's decision or number. By default one called prediction, pred, y_pred or the like.
    probabilities : str or sequence of str, optional
        Its columns with a probability for each class, or for two classes a single one. By default ``prob_<class>``.
    top_probability : str, optional
        Its column with the decision's own probability, or the logarithm of that. By default confidence or logprob.
    embedding : str or sequence of str, optional
        Columns that are layers: each column of lists is one, and columns of single numbers together are another.
    decision_threshold : float, optional
        For two classes: the model says the second from this probability on. It holds for new rows too.
    types : mapping of str to str, optional
        Columns' types where the guess is wrong: "number", "category", "text", "time", "day-first" or "month-first".
    no_header : bool
        The first line of a table is a row. Its columns are called 0, 1, 2 and so on, and the last is the label.
    second_opinion : str or sequence of str, optional
        Evidence from outside the model's own pass, which finds more of its errors and takes longer. "hf:NAME" is a
        pretrained encoder of images or texts. "auto" picks one, or boosted trees for a table. "mirror" runs the
        model once more on each mirrored image. New rows get the same.
    task : {"classification", "regression"}, optional
        Whether the label is a class or a number. By default the model or its log tells, and where neither does, a
        label of many numbers asks for it. A regression takes no classes, probabilities, threshold or second opinion.

    Returns
    -------
    Run
        The finished analysis.

    Raises
    ------
    InputError
        For bad input, with the cause and the remedy.

    Examples
    --------
    >>> import alice_viz
    >>> from sklearn.datasets import load_iris
    >>> iris = load_iris(as_frame=True).frame
    >>> alice_viz.analyze(iris, target="target", model="fit:forest")
    Run(30 test rows, 3 classes, layers: input)
    """
    if train is None and validation is None and test is None:
        raise InputError(
            "There is no data. Give --validation for labelled rows that the model has not seen, --train or --test."
        )
    if decision_threshold is not None:
        decision_threshold = checked_number("The decision threshold (such as 0.3)", decision_threshold, 0, 1)
    if getattr(validation, "ndim", None) == 1:
        raise InputError("The second argument is the validation rows. Give inputs and their labels as a pair: (X, y).")
    if out is not None:
        storage.check_destination(Path(out), overwrite=overwrite)
    elif overwrite:
        logger.warning("overwrite has no effect without out.")
    checkpoint = None if weights is None else Path(weights)
    request = Request(
        sources={role: data for role, data in zip(ROLES, (train, validation, test), strict=True) if data is not None},
        model=model_text(model),
        options=ModelOptions(checkpoint, image_size, channel_values(mean), channel_values(std), allow_pickle),
        roles=ColumnRoles(
            target=target_name(target),
            id=column_name(id),
            inputs=column_names(input),
            ignored=column_names(ignore),
            prediction=column_name(prediction),
            probabilities=column_names(probabilities),
            top_probability=column_name(top_probability),
            embedding=column_names(embedding),
            types={str(name): kind for name, kind in (types or {}).items()},
            no_header=no_header,
            task=checked_task(task),
        ),
        rules=HoldoutRules(seed, column_name(group), column_name(time)),
        density=DensityOptions(covariance, cdf),
        classes=class_list(classes),
        layers=layer_names(layers),
        unseen=unseen,
        decision_threshold=decision_threshold,
        memo=cached if cache else no_memo,
        second_opinions=checked_opinions(second_opinion),
    )
    with reporting(progress), connected(scheduler):
        with part(0, 0.95):
            record, used = analyze_request(request)
        if out is not None:
            report("Storing the run", 0.95)
            record = storage.save(record, Path(out), overwrite=overwrite)
        for check in failed_checks(record):
            logger.warning('Health check "%s" failed. %s', check.name, check.detail)
        report(share=1)
    return Run(record, used)
