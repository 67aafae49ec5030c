"""When the machine fails, a command says so once, exits with 2 and leaves nothing behind."""

import gc
import io
import os
import signal
import subprocess
import sys
import tempfile

import pytest
from polars.exceptions import PanicException

import rulegen
from rulegen.__main__ import main
from rulegen.table.files import delimited

COMMAND = [sys.executable, "-m", "rulegen"]
PREDICT = "predict -q a.rules rows.csv"
INPUTS = {"scratch", "a.rules", "rows.csv"}
# A limit on the size of files cuts a write short, as a full disk does.
SMALL_DISK = "ulimit -f 1;"


@pytest.fixture(autouse=True)
def _inputs(tmp_path):
    (tmp_path / "scratch").mkdir()
    rules = "".join(f'IF x = {n} THEN "class {n}"\n' for n in range(50))
    (tmp_path / "a.rules").write_text(rules + 'ELSE "other"')
    (tmp_path / "rows.csv").write_text("x,y\n" + "".join(f"{n},b\n" for n in range(2_000)))


def names_in(folder):
    return {path.name for path in folder.rglob("*")}


def environment(folder):
    return os.environ | {"TMPDIR": str(folder / "scratch"), "PYTHONUNBUFFERED": "1"}


def shell(folder, before, arguments):
    line = ["sh", "-c", f'{before} "$@" {arguments}', "sh", *COMMAND]
    return subprocess.run(line, cwd=folder, env=environment(folder), capture_output=True, text=True)


@pytest.mark.slow(quick=".*rows.csv > out.*")
@pytest.mark.parametrize(
    ("before", "arguments", "message"),
    [
        (SMALL_DISK, "export -q a.rules --to sql > out", "Cannot write standard output"),
        (SMALL_DISK, "fit --help > out", "File too large"),
        (SMALL_DISK, f"{PREDICT} -o out.parquet", "TMPDIR"),
        (SMALL_DISK, f"{PREDICT} -o out.xlsx", "TMPDIR"),
        (SMALL_DISK, f"{PREDICT} > out", "Cannot write standard output"),
        (SMALL_DISK, "predict -q a.rules - < rows.csv", "TMPDIR"),
        ("", f"{PREDICT} >&-", "Cannot write standard output"),
        ("", "predict -q a.rules - <&-", "Standard input is empty"),
        ("", f"{PREDICT} -o {'x' * 300}", "File name too long"),
    ],
    ids=lambda value: value[:40],
)
def test_one_message_and_status_2(tmp_path, before, arguments, message):
    ending = shell(tmp_path, before, arguments)
    (line,) = ending.stderr.splitlines()
    assert (ending.returncode, line[:7]) == (2, "Error: ")
    assert message in line
    assert names_in(tmp_path) - {"out"} == INPUTS


@pytest.mark.parametrize("output", ["out.parquet", "out.xlsx"])
def test_a_temporary_folder_that_fails_is_named(run, tmp_path, monkeypatch, output):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    ending = run(*PREDICT.split(), "-o", output)
    assert (ending.status, names_in(tmp_path)) == (2, INPUTS)
    assert "TMPDIR" in ending.err


@pytest.mark.slow
def test_notes_stay_out_of_the_result_when_standard_error_is_closed(tmp_path):
    ending = shell(tmp_path, "", "predict a.rules rows.csv 2>&-")
    assert (ending.returncode, ending.stdout[:4]) == (0, "x,y,")


def test_a_note_that_cannot_be_written_is_no_failure(run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", io.TextIOBase())
        ending = run("predict", "a.rules", "rows.csv")
    assert (ending.status, ending.out[:4]) == (0, "x,y,")


@pytest.mark.parametrize(
    ("error", "message"),
    [(MemoryError(), "not enough memory"), (PanicException("no\nmore"), "PanicException: no.")],
)
def test_any_other_failure_is_one_message(monkeypatch, capsys, error, message):
    def fail(path, **options):
        raise error

    monkeypatch.setattr(rulegen, "load", fail)
    monkeypatch.setattr(sys, "argv", ["rulegen", "check", "a.rules"])
    # The process is that of the tests, so its settings must stay.
    for owner, name in ((signal, "signal"), (gc, "set_threshold"), (gc, "freeze")):
        monkeypatch.setattr(owner, name, lambda *arguments: None)
    with pytest.raises(SystemExit, match=r"^2$"):
        main()
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_a_late_bad_cell_stops_predict_before_any_row_is_written(run, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 4000)
    with (tmp_path / "rows.csv").open("a") as rows:
        rows.write("many,b\n")
    ending = run(*PREDICT.split())
    assert (ending.status, ending.out) == (2, "")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "output"), [(signal.SIGTERM, "out.csv"), (signal.SIGHUP, "out.parquet")]
)
def test_a_signal_leaves_no_rows_behind(tmp_path, number, output):
    with subprocess.Popen(
        [*COMMAND, "predict", "-q", "a.rules", "-", "-o", output],
        cwd=tmp_path,
        env=environment(tmp_path),
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # The tests themselves may run under nohup.
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        # This is more than a pipe holds, so it returns only once the command is reading.
        process.stdin.write(b"x,y\n" + b"2,b\n" * 500_000)
        process.stdin.flush()
        assert names_in(tmp_path) > INPUTS
        process.send_signal(number)
        assert process.communicate()[1] == b""
    assert (process.returncode, names_in(tmp_path)) == (128 + number, INPUTS)
