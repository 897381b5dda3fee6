"""What differs on Windows, as far as it can be played on another system."""

import ast
import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from alice_viz import Split, analyze
from alice_viz.cli import output
from alice_viz.cli.main import COMMANDS, main
from alice_viz.models.base import missing_extra

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    random = np.random.default_rng(0)
    logits = random.normal(scale=4, size=600)
    labels = (logits + random.logistic(size=600) > 0).astype(int)
    folder = tmp_path_factory.mktemp("runs") / "実験"
    analyze(validation=Split.from_arrays(logits=logits, labels=labels, classes=["猫", "犬"]), out=folder)
    return folder


@pytest.fixture
def redirected(monkeypatch):
    """Runs a command with both streams as Windows opens them for a file, and returns its code and what they got."""

    def call(*words):
        written = io.BytesIO()
        stream = io.TextIOWrapper(written, encoding="cp1252", write_through=True)
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", stream)
            patch.setattr(sys, "stderr", stream)
            try:
                code = main([str(word) for word in words])
            except SystemExit as stop:
                code = stop.code
        return code, written.getvalue().decode()

    return call


@pytest.mark.parametrize("command", COMMANDS)
def test_help_in_code_page_1252(redirected, command):
    code, text = redirected(command, "--help")
    assert code == 0 and f"alice-viz {command}" in text


def test_results_and_errors_in_code_page_1252_keep_their_letters(redirected, stored):
    code, text = redirected("threshold", stored, "--risk", 0.2, "--by", "predicted")
    assert code == 0 and "猫" in text
    assert "犬" in redirected("score", stored)[1]
    assert redirected("check", stored, "--risk", 0.2)[0] == 0
    code, text = redirected("score", stored, "欠.csv")
    assert code == 2 and "欠.csv" in text


def test_a_terminal_keeps_its_encoding_and_escapes_the_rest():
    class Terminal(io.BytesIO):
        def isatty(self):
            return True

    stream = io.TextIOWrapper(Terminal(), encoding="cp1252", write_through=True)
    output.write_any_text(stream)
    stream.write("é ε")
    assert stream.buffer.getvalue() == b"\xe9 \\u03b5"


def test_no_text_is_read_or_written_in_the_systems_code_page():
    def lacks_encoding(call):
        name, keywords = getattr(call.func, "attr", getattr(call.func, "id", "")), {key.arg for key in call.keywords}
        modes = [given.value for given in call.args if getattr(given, "value", None) in ("r", "w", "a", "rt", "wt")]
        is_bare_open = name == "open" and len(call.args) == isinstance(call.func, ast.Name)
        is_text = name in ("read_text", "write_text") or ("text" in keywords and name in ("run", "Popen"))
        return (is_text or is_bare_open or (name in ("open", "fdopen") and modes)) and "encoding" not in keywords

    found = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for folder in ("alice_viz", "pages")
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and lacks_encoding(node)
    ]
    assert found == []


def test_a_command_to_copy_is_quoted_for_the_systems_shell(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert [output.quoted(path) for path in (r"runs\a", r"my runs\a")] == [r"runs\a", r'"my runs\a"']


@pytest.mark.parametrize(("system", "folder", "other"), [("Windows_NT", "Scripts", "bin"), ("", "bin", "Scripts")])
def test_the_makefile_finds_the_environments_programs(tmp_path, system, folder, other):
    for name in ("Makefile", "pyproject.toml", "requirements.txt"):
        shutil.copy(ROOT / name, tmp_path)
    plan = subprocess.run(
        ["make", "--dry-run", "run", "test", "lint", "docs"],
        cwd=tmp_path,
        env={"PATH": os.environ["PATH"], "OS": system},
        capture_output=True,
        encoding="utf-8",
        check=True,
    ).stdout
    assert f".venv/{folder}/alice-viz" in plan and "-m venv .venv" in plan and f".venv/{other}" not in plan


def test_a_missing_extra_is_installed_in_the_same_way_from_a_wheel():
    assert str(missing_extra("timm", "timm")).endswith('pip install "alice-viz[timm]"')
