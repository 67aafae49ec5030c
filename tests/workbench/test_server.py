"""Who may talk to the workbench's server, and the command that starts it."""

import signal
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import pytest

from rulegen.cli.commands import editing
from rulegen.support.errors import OptionError
from tests.helpers.policies import LIST
from tests.helpers.tables import LOANS


def ask(address, fields=None, **headers):
    parts = urlsplit(address)
    connection = HTTPConnection(parts.netloc, timeout=30)
    headers["Content-Type"] = "application/x-www-form-urlencoded"
    connection.request("POST" if fields else "GET", parts.path, urlencode(fields or {}), headers)
    response = connection.getresponse()
    response.text = response.read().decode()
    connection.close()
    return response


DROP = {"action": "drop-rule", "rule": 1, "version": 0}


def test_only_the_holder_of_the_token_on_this_origin_is_served(opened, serve):
    bench = opened(LIST)
    server = serve(bench)
    root, edit = f"http://127.0.0.1:{server.port}", f"{server.address}edit"
    assert server._server.socket.getsockname()[0] == "127.0.0.1"
    refused = [
        ask(f"{root}/"),
        ask(f"{root}/page.js"),
        ask(f"{server.address[:-2]}/edit", DROP),
        ask(server.address, Host=f"rebound.example:{server.port}"),
        ask(edit, DROP, Origin="http://other.example"),
        ask(edit, DROP, Origin="null"),
        ask(edit, DROP, Origin=f"http://127.0.0.1:{server.port + 1}"),
    ]
    assert [(one.status, "Large loan" in one.text) for one in refused] == [(403, False)] * 7
    assert not bench.has_unsaved_edits
    assert "default-src 'none'" in ask(server.address).headers["Content-Security-Policy"]
    assert ask(edit, DROP, Origin=root).status == 200
    assert "another tab" in ask(edit, DROP | {"rule": 2}).text
    assert [rule.id for rule in bench.rules.rules] == [2]
    once = server.address_for_one_visit()
    assert [ask(once).status, ask(once).status] == [302, 403]


def test_without_the_extra_the_command_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "flask", None)
    with pytest.raises(OptionError, match=r"pip install \"rulegen\[web\]\""):
        editing.edit.command(tmp_path / "a.rules", str(LOANS))


@pytest.mark.slow
def test_one_ctrl_c_does_not_lose_unsaved_edits(tmp_path):
    (path := tmp_path / "loans.rules").write_text(LIST)
    with subprocess.Popen(
        [sys.executable, "-m", "rulegen", "edit", path, LOANS, "--quiet"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A test runner in the background ignores Ctrl+C, and its children would too.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        try:
            edit = f"{command.stdout.readline().strip()}edit"
            assert ask(edit, DROP).status == 200
            command.send_signal(signal.SIGINT)
            assert "not saved" in command.stderr.readline() + command.stderr.readline()
            assert path.read_text() == LIST
            assert ask(edit, {"action": "save", "version": 1}).status == 200
            command.send_signal(signal.SIGINT)
            assert command.wait(30) == 0
        finally:
            command.kill()
    assert "Large loan" not in path.read_text()
