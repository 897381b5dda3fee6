"""The finished steps of a long piece of work, kept so that it resumes after an interruption."""

import contextlib
import json
import logging
import shutil
from collections.abc import Callable
from typing import Any

from alice_viz.exceptions import InputError
from alice_viz.execution.cache import code_digest
from alice_viz.execution.digest import digest
from alice_viz.execution.files import write_file
from alice_viz.resources import cache_folder

logger = logging.getLogger(__name__)


class Journal:
    """A folder in the cache, named by the code and by everything that decides the results.

    It is removed once the work is done, so that doing the work again really does it again.
    """

    def __init__(self, *deciding: Any) -> None:
        self.folder = cache_folder() / "unfinished" / digest(code_digest(), deciding)[:24]
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Progress cannot be kept in {self.folder.parent} ({error.strerror}). "
                "Set ALICE_VIZ_CACHE to a folder that you may write to."
            ) from None
        self._announced = False

    def step(self, name: str, work: Callable[[], Any]) -> Any:
        """What ``work`` returns, which must be JSON. A damaged entry is done again."""
        path = self.folder / f"{name}.json"
        try:
            done = json.loads(path.read_bytes())
        except (OSError, ValueError):
            content = json.dumps(work())
            with contextlib.suppress(OSError):  # the same work in another process may have finished meanwhile
                self.folder.mkdir(parents=True, exist_ok=True)
            write_file(path, content.encode())
            return json.loads(content)
        if not self._announced:
            logger.info("Resuming where an earlier attempt stopped")
            self._announced = True
        return done

    def finish(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
