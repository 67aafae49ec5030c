"""How the commands behave as processes: pipes, signals, locales and terminals."""

import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from rulegen.cli.main import application
from tests.helpers.tables import PENGUINS

COMMAND = [sys.executable, "-m", "rulegen"]


@pytest.fixture
def scoring(tmp_path):
    (tmp_path / "a.rules").write_text('IF x > 1 THEN "高" ELSE "低"', encoding="utf-8")
    (tmp_path / "rows.csv").write_text("x,y\n" + "2,b\n" * 4_000_000)
    return [*COMMAND, "predict", "-q", tmp_path / "a.rules", tmp_path / "rows.csv"]


@pytest.mark.parametrize(
    "command", application().registered_commands, ids=lambda c: c.callback.__name__
)
def test_every_command_has_an_example_and_can_be_quiet(run, command):
    name = command.name or command.callback.__name__
    ending = run(name, "--help")
    assert f"Example: rulegen {name}" in ending.out
    assert "--quiet" in ending.out


def test_version_and_completion(run):
    assert run("--version").out.startswith("rulegen 0.")
    words = {"_RULEGEN_COMPLETE": "complete_bash", "COMP_WORDS": "rulegen pre", "COMP_CWORD": "1"}
    assert subprocess.check_output(COMMAND, env=os.environ | words).split() == [b"predict"]


def test_quiet_goes_before_or_after_the_command(run):
    fit = ["fit", PENGUINS, "--target", "species", "--no-estimate"]
    assert run("--quiet", *fit).err == run(*fit, "--quiet").err == ""
    assert "Learned" in run(*fit).err


@pytest.mark.slow
def test_a_closed_pipe_ends_quietly_and_output_is_utf8_in_any_locale(scoring):
    locale = {"LC_ALL": "C", "PYTHONIOENCODING": "ascii", "PYTHONUTF8": "0"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(scoring, env=os.environ | locale, **pipes) as process:
        lines = [process.stdout.readline().decode() for _ in range(2)]
        process.stdout.close()
        assert process.stderr.read() == b""
    assert (lines[1], process.returncode) == ("2,b,高,,1\n", 141)


@pytest.mark.parametrize(
    ("data", "output"), [("t.names", "t.data"), ("t.data", "t.names"), ("-", "t.data")]
)
def test_an_input_that_is_not_named_is_not_overwritten(run, tmp_path, monkeypatch, data, output):
    (tmp_path / "t.names").write_text("p, q.\nx: continuous.")
    (tmp_path / "t.data").write_text("1,p\n2,q\n")
    with (tmp_path / "t.data").open() as rows:
        monkeypatch.setattr(sys, "stdin", rows)
        ending = run("fit", data, "--target", "class", "-o", output)
    assert "is an input of this command" in ending.err


@pytest.mark.slow
def test_ctrl_c_ends_quietly_and_leaves_no_file(scoring, tmp_path):
    with subprocess.Popen(
        [*scoring, "-o", tmp_path / "out.csv"], stderr=subprocess.PIPE
    ) as process:
        while not list(tmp_path.glob(".rulegen-*")) and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
        assert process.stderr.read() == b""
    assert process.returncode == 130
    assert {path.name for path in tmp_path.iterdir()} == {"a.rules", "rows.csv"}


def on_a_terminal(*arguments, **variables):
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm-256color"} | variables
    with subprocess.Popen(
        [*COMMAND, *arguments], stdout=terminal, stderr=terminal, env=environment
    ):
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    return shown.decode()


@pytest.mark.slow
def test_a_terminal_shows_progress_and_honours_no_color():
    fit = ["fit", PENGUINS, "--target", "species", "--no-estimate"]
    coloured, plain = on_a_terminal(*fit, NO_COLOR=""), on_a_terminal(*fit, NO_COLOR="1")
    assert "Learning" in plain
    assert "\x1b[33m" in coloured
    assert "\x1b[33m" not in plain
    assert "\x1b[38;" not in plain
