"""`serve`."""

import logging
from argparse import Namespace

from alice_viz.exceptions import InputError

logger = logging.getLogger(__name__)


def serve(arguments: Namespace) -> None:
    for option, holds in (("folder", "data"), ("results", "results")):
        if (folder := getattr(arguments, option)) and not folder.is_dir():
            raise InputError(f"{folder} is no folder. Give --{option} one that holds your {holds}.")
    from alice_viz.ui import server

    if not server.is_loopback(arguments.host):
        logger.warning(
            "Anyone who can reach %s can see these runs and their inputs. The dashboard is read-only%s.",
            arguments.host,
            ", so --folder has no effect" if arguments.folder else "",
        )
    server.serve(
        arguments.runs,
        host=arguments.host,
        port=arguments.port,
        browser=not arguments.no_browser,
        folder=arguments.folder,
        results=arguments.results,
    )
