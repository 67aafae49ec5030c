from threading import Thread

import pytest

from rulegen.web.server import PageServer
from rulegen.workbench import open_workbench
from tests.helpers.tables import LOANS


@pytest.fixture
def opened(tmp_path):
    """Open a file with this text or, given None, one that does not exist yet."""

    def open_text(text, data=LOANS, *arguments, **options):
        if text is not None:
            (tmp_path / "loans.rules").write_text(text, encoding="utf-8")
        return open_workbench(tmp_path / "loans.rules", data, *arguments, **options)

    return open_text


@pytest.fixture
def serve():
    servers = []

    def start(bench):
        servers.append(PageServer(bench))
        Thread(target=servers[-1].run, daemon=True).start()
        return servers[-1]

    yield start
    for server in servers:
        server.stop()
