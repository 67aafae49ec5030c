"""What the page can ask for: itself, an edit, or a download."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from threading import Lock, Thread
from urllib.parse import urlencode

import numpy as np
from flask import Blueprint, abort, request, send_file
from flask.typing import ResponseReturnValue

from rulegen.support.errors import OptionError, RulegenError, look_up
from rulegen.web.actions import ACTIONS
from rulegen.web.downloads import download_of
from rulegen.web.forms import Form
from rulegen.web.pages import render_page, template
from rulegen.web.visit import Visit
from rulegen.workbench.bench import Workbench

_TYPES = {"page.css": "text/css", "page.js": "text/javascript"}
_PLAIN = {"Content-Type": "text/plain; charset=utf-8"}
_UNPROCESSABLE = 422


def routes_for(bench: Workbench) -> Blueprint:
    """One request is served at a time, so that each sees one version of the rules."""
    routes, visit, lock = Blueprint("workbench", __name__), Visit(bench), Lock()
    warming = Thread(target=_warm_up, args=[bench], daemon=True)

    @routes.get("/")
    def page() -> str:
        with lock:
            return render_page(visit, Form(request.args))

    @routes.post("/ready")
    def ready() -> str:
        """The page is in view, so there is now time to load the learners."""
        with lock:
            if warming.ident is None:
                warming.start()
        return ""

    @routes.get("/<name>")
    def asset(name: str) -> ResponseReturnValue:
        if name not in _TYPES:
            abort(404)
        return template(name).render(), {"Content-Type": f"{_TYPES[name]}; charset=utf-8"}

    @routes.post("/edit")
    def edit() -> ResponseReturnValue:
        form = Form(request.form)
        with lock, _notes() as notes:
            if form.whole("version") != (before := bench.history.number):
                raise OptionError("The rules have changed in another tab. Reload this one.")
            changes = look_up("action", form.text("action"), ACTIONS)(visit, form) or {}
            if form.text("continues") and visit.last_edit == before != bench.history.number:
                bench.history.join_last_two()
            if form.text("dragging") and before != bench.history.number:
                visit.last_edit = bench.history.number
            notes += filter(None, [changes.pop("note", "")])
            view = {**request.args, **changes}
            return render_page(visit, Form(view), notes), {"X-Address": f"?{urlencode(view)}"}

    @routes.get("/download")
    def download() -> ResponseReturnValue:
        with lock:
            name, content = download_of(bench, Form(request.args))
        response = send_file(BytesIO(content), "application/octet-stream", True, name)
        response.headers["X-Name"] = urlencode({"name": name})
        return response

    @routes.errorhandler(RulegenError)
    def problem(error: RulegenError) -> ResponseReturnValue:
        return str(error), _UNPROCESSABLE, _PLAIN

    return routes


@contextmanager
def _notes() -> Iterator[list[str]]:
    """The library's notes, which the page shows as they would be on a terminal."""
    notes: list[str] = []
    handler = logging.Handler()
    handler.emit = lambda record: notes.append(record.getMessage().removeprefix("Note: "))  # type: ignore[method-assign]
    logging.getLogger("rulegen").addHandler(handler)
    try:
        yield notes
    finally:
        logging.getLogger("rulegen").removeHandler(handler)


def _warm_up(bench: Workbench) -> None:
    """It reads only the table, so it needs no lock."""
    with suppress(RulegenError):
        bench.finder.best(np.ones(bench.rows.count, dtype=np.bool_), most=1)
