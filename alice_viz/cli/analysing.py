"""`analyze`."""

import logging
import shlex
from argparse import Namespace
from pathlib import Path

from alice_viz.evaluation.health import FAILED
from alice_viz.runs import storage
from alice_viz.runs.analysis import analyse
from alice_viz.sources.array_file import read_array_file
from alice_viz.sources.holdout import Rules
from alice_viz.tables.estimators import Evidence
from alice_viz.tables.health import all_checks
from alice_viz.tables.scores import verdict
from alice_viz.text import listed, percent

logger = logging.getLogger(__name__)


def analyze(arguments: Namespace) -> None:
    storage.check_destination(arguments.out, overwrite=arguments.overwrite)
    splits = [path and read_array_file(Path(path)) for path in (arguments.train, arguments.validation, arguments.test)]
    rules = Rules(arguments.seed, arguments.group, arguments.time)
    record = analyse(*splits, rules=rules, unseen=arguments.unseen, covariance=arguments.covariance, cdf=arguments.cdf, report=logger.info)
    record = storage.save(record, arguments.out, overwrite=arguments.overwrite)

    view = record.on_test(record.settings())
    for check in all_checks(Evidence.labelled(record, view)):
        if check.status == FAILED:
            logger.warning('Health check "%s" failed. %s', check.name, check.detail)
    rows = ", ".join(f"{count:,} {role}" for role, count in record.provenance.rows.items())
    print(f"Stored {arguments.out}: {rows} rows. Layers: {listed(record.layers)}.")
    if view.labelled.any():
        right = (record.test.labels == record.test.predictions)[view.labelled]
        print(f"Accuracy on the test rows: {right.mean():.2%} ({right.sum():,} of {len(right):,}).")
    print(verdict(view))
    print(f"Open it with: alice-viz serve {shlex.quote(str(arguments.out))}")
