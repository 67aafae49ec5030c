import sys
from typing import NamedTuple

import pytest

from rulegen.cli.main import main


class Ending(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Run a command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["rulegen", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return Ending(ending.value.code, *capsys.readouterr())

    return run_command
