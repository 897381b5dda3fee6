"""The system's Firefox, over WebDriver BiDi. Playwright sends it commands that the extended-support release lacks."""

import itertools
import json
import shutil
import subprocess
import time
from contextlib import contextmanager

from websockets.sync.client import connect

PATIENCE_SECONDS = 120


class Tab:
    """As much of Playwright's Page as the layout checker uses. ``errors`` collects what scripts throw."""

    def __init__(self, socket):
        self._socket, self._ids, self.errors = socket, itertools.count(1), []
        self._ask("session.new", capabilities={})
        self._ask("session.subscribe", events=["log.entryAdded"])
        self._context = self._ask("browsingContext.create", type="tab")["context"]

    def _ask(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(PATIENCE_SECONDS)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def goto(self, url):
        self._ask("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def set_viewport_size(self, size):
        self._ask("browsingContext.setViewport", context=self._context, viewport=size)

    def evaluate(self, function):
        expression = f"(async () => JSON.stringify((await ({function})()) ?? null))()"
        answer = self._ask(
            "script.evaluate", expression=expression, target={"context": self._context}, awaitPromise=True
        )
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])


@contextmanager
def firefox(profile):
    """A tab of a Firefox that is offline, and keeps its files in this empty folder."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    assert program, "Firefox is missing. On Debian: apt-get install firefox-esr"
    words = [program, "--headless", "--offline", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
    announced = profile / "WebDriverBiDiServer.json"
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            for _ in range(10 * PATIENCE_SECONDS):
                if announced.exists() and announced.stat().st_size:
                    break
                assert process.poll() is None, f"Firefox ended with status {process.returncode}."
                time.sleep(0.1)
            port = json.loads(announced.read_text())["ws_port"]
            with connect(f"ws://127.0.0.1:{port}/session", proxy=None, max_size=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()
