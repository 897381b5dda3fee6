import sys

import pytest

from tests.sources.examples import User


@pytest.fixture
def user(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))  # FILE.py:FUNCTION adds its folder
    return User(cli, tmp_path)
