"""Which of Streamlit's settings a server starts with."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

LOOPBACK = ["localhost", "127.0.0.1", "::1"]
STARTED = """
import json, sys
import streamlit as st
from streamlit.web.server.starlette.starlette_server import UvicornRunner
from alice_viz.cli.main import main
from alice_viz.ui import server

def report(runner):
    names = json.loads(sys.stdin.read())
    routes = [route.path for route in server.app_options()["routes"]]
    print(json.dumps({name: st.get_option(name) for name in names} | {"route": routes[0]}))

UvicornRunner.run = report
server._warm_up = lambda: None
server._free_port = lambda host, wanted: wanted or server.FIRST_PORT
main(["serve", "--no-browser", *sys.argv[1:]])
"""
OWN = {
    "STREAMLIT_SERVER_BASE_URL_PATH": "viz",
    "STREAMLIT_SERVER_ALLOWED_HOSTS": "viz.example",
    "STREAMLIT_SERVER_PORT": "8600",
    "STREAMLIT_SERVER_ADDRESS": "0.0.0.0",
    "STREAMLIT_SERVER_MAX_UPLOAD_SIZE": "50",
}
CASES = {
    "nothing is set": (
        (),
        {},
        {
            "server.allowedHosts": LOOPBACK,
            "server.maxUploadSize": 2048,
            "server.port": 8501,
            "route": "/alice/views.js",
        },
    ),
    "the user's are kept, but only --host opens the server": (
        (),
        OWN,
        {
            "server.allowedHosts": ["viz.example", *LOOPBACK],
            "server.maxUploadSize": 50,
            "server.port": 8600,
            "server.address": "127.0.0.1",
            "route": "/viz/alice/views.js",
        },
    ),
    "options come first": (
        ("--read-only", "--port", "8700"),
        OWN,
        {"server.maxUploadSize": 1, "server.port": 8700, "route": "/viz/alice/views.js"},
    ),
    "a clone's config.toml keeps no colleague out": (
        ("--host", "0.0.0.0"),
        {},
        {"server.allowedHosts": [], "route": "/alice/views.js"},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_users_settings_lie_over_safe_defaults(case, tmp_path):
    options, variables, expected = CASES[case]
    expected = expected | {"browser.gatherUsageStats": False}
    ended = subprocess.run(
        [sys.executable, "-c", STARTED, *options],
        input=json.dumps([name for name in expected if name != "route"]),
        cwd=Path(__file__).parents[2] if "clone" in case else tmp_path,
        env=os.environ | {"HOME": str(tmp_path)} | variables,
        capture_output=True,
        text=True,
        check=True,
    )
    assert json.loads(ended.stdout.splitlines()[-1]) == expected and "restart streamlit" not in ended.stderr
