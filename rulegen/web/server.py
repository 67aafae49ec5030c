"""Serving the page to the one person who has its address."""

import logging
import secrets
import socket
from contextlib import suppress
from socketserver import BaseServer
from urllib.parse import urlsplit

from flask import Flask, abort, redirect, request
from flask.typing import ResponseReturnValue
from flask.wrappers import Response
from werkzeug.serving import make_server

from rulegen.support.files import MOST_TEXT_BYTES, reporting
from rulegen.web.routes import routes_for
from rulegen.workbench.bench import Workbench

_LOOPBACK = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self' 'unsafe-inline'; img-src data:; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class PageServer:
    """The token is a part of every path. A cookie would also go to this machine's other ports."""

    def __init__(self, bench: Workbench, port: int = 0) -> None:
        self._token, self._ticket = secrets.token_urlsafe(24), ""
        app = Flask("rulegen.web", static_folder=None)
        app.config.update(MAX_CONTENT_LENGTH=MOST_TEXT_BYTES, MAX_FORM_MEMORY_SIZE=MOST_TEXT_BYTES)
        app.before_request(self._guard)
        app.after_request(_with_headers)
        app.register_blueprint(routes_for(bench), url_prefix=f"/{self._token}")
        # Its log would show the token with each request.
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        with reporting(f"listen on port {port}"), socket.create_server((_LOOPBACK, port)) as bound:
            self._server = make_server(_LOOPBACK, port, app, threaded=True, fd=bound.fileno())
            self.port: int = bound.getsockname()[1]

    @property
    def address(self) -> str:
        return f"http://{_LOOPBACK}:{self.port}/{self._token}/"

    def address_for_one_visit(self) -> str:
        """For starting a browser, whose command line the machine's other users can read."""
        self._ticket = secrets.token_urlsafe(24)
        return f"http://{_LOOPBACK}:{self.port}/{self._ticket}"

    def run(self) -> None:
        """Until Ctrl+C or `stop`. After Ctrl+C it can run again."""
        with suppress(KeyboardInterrupt):
            # Werkzeug's own loop would close the socket at Ctrl+C.
            BaseServer.serve_forever(self._server, poll_interval=0.1)

    def stop(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _guard(self) -> ResponseReturnValue | None:
        """Another name for this address may be a site's own, which has rebound it to loopback."""
        host, origin = request.headers.get("Host"), request.headers.get("Origin")
        if host not in (f"{_LOOPBACK}:{self.port}", f"localhost:{self.port}"):
            abort(403)
        if origin not in (None, f"http://{host}"):
            abort(403)
        given = request.path[1:].partition("/")[0].encode()
        if self._ticket and secrets.compare_digest(given, self._ticket.encode()):
            self._ticket = ""
            return redirect(urlsplit(self.address).path)
        if not secrets.compare_digest(given, self._token.encode()):
            abort(403, "Open the whole address that rulegen edit has printed.")
        return None


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response
