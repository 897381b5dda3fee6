"""`alice-viz serve`."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from alice_viz.exceptions import InputError

logger = logging.getLogger(__name__)


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("runs", nargs="*", type=Path, metavar="RUN", help="folders that `analyze` wrote")
    parser.add_argument("--port", type=int, metavar="N", help="default: the first free one from 8501")
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="the address to listen on; beyond loopback the dashboard is read-only",
    )
    parser.add_argument("--read-only", action="store_true", help="allow no upload, job or change, as behind a proxy")
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    parser.add_argument("--folder", type=Path, metavar="DIR", help="let the Load page pick files under this folder")
    parser.add_argument(
        "--results", type=Path, metavar="DIR", help="also show what `reproduce` and `compare` wrote into this folder"
    )


def run(arguments: Namespace) -> None:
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
    elif arguments.read_only and arguments.folder:
        logger.warning("--folder has no effect with --read-only.")
    server.serve(
        arguments.runs,
        host=arguments.host,
        port=arguments.port,
        browser=not arguments.no_browser,
        folder=arguments.folder,
        results=arguments.results,
        read_only=arguments.read_only,
    )
