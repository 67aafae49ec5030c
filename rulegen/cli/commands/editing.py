"""The command that opens the workbench. Its docstring is its help text."""

import gc
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from rulegen.cli.flags import offering
from rulegen.cli.options import Data
from rulegen.cli.output import emit, note, refuse_overwriting, working
from rulegen.support.errors import OptionError
from rulegen.workbench import open_workbench

# Other commands collect garbage seldom, to start sooner. Here such a large collection would hold up
# an edit for 200 ms. One of this size takes about 10.
_NEW_OBJECTS_PER_COLLECTION = 10_000


@offering(open_workbench, without=("path",))
def edit(
    rules_file: Annotated[
        Path, typer.Argument(metavar="RULES", help="A file of rule text. With --target, a new one.")
    ],
    data: Data,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The port. By default, a free one.")
    ] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
    **options: Any,
) -> None:
    """Edit rules and grow trees in a browser, with the effect on a table shown at once.

    Example: rulegen edit loans.rules loans.csv
    """
    if find_spec("flask") is None:
        raise OptionError(
            'The workbench needs an extra. Install it with pip install "rulegen[web]".'
        )
    import webbrowser

    from rulegen.web.server import PageServer

    refuse_overwriting(rules_file, data)
    with working("Reading"):
        bench = open_workbench(rules_file, data, **options)
    server = PageServer(bench, port)
    # What has been loaded will last, so the collector need never look through it.
    gc.freeze()
    gc.set_threshold(_NEW_OBJECTS_PER_COLLECTION)
    emit(f"{server.address}\n")
    note("Open that address in a browser on this machine. Ctrl+C stops the workbench.")
    if sys.stdout.isatty() and not no_browser:
        webbrowser.open(server.address_for_one_visit())
    warned_of = None
    while True:
        server.run()
        if not bench.has_unsaved_edits or warned_of == bench.text:
            return
        warned_of = bench.text
        print("\nSome edits are not saved. Save them, or press Ctrl+C again.", file=sys.stderr)
