"""The entry point: the list of commands, and how each kind of ending is reported."""

import io
import os
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from rulegen import __version__
from rulegen.cli.commands import editing, learning, reviewing, using
from rulegen.cli.options import Quiet
from rulegen.cli.output import QUIET, emit
from rulegen.support.errors import RulegenError

BAD_INPUT = 2
CLOSED_PIPE = 141


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """typer would exit with 1 on a closed pipe, and 1 means that a check found something."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(CLOSED_PIPE)


_COMMANDS = {
    "Learn": (learning.fit, learning.tune, learning.tree, learning.compare),
    "Use": (using.predict, using.export, using.evaluate, reviewing.verify),
    "Review": (
        *(editing.edit, reviewing.check, reviewing.diff, reviewing.explain),
        *(reviewing.refresh, reviewing.report, reviewing.import_),
    ),
}


def application(typed: Sequence[str] = ()) -> typer.Typer:
    """If the `typed` words start with a command, only that one is set up, which saves time."""
    app = typer.Typer(
        cls=_Commands,
        help="Learn a small rule set from a table, and export it as SQL, Python or editable text.",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(invoke_without_command=True)(before_any)
    every = [(panel, offered) for panel, group in _COMMANDS.items() for offered in group]
    chosen = [(panel, offered) for panel, offered in every if offered.name in typed[:1]]
    for panel, offered in chosen or every:
        command = offered.for_typer(typed[1:] if chosen else None)
        app.command(offered.name, rich_help_panel=panel)(command)
    return app


def before_any(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    quiet: Quiet = False,
) -> None:
    QUIET.set(quiet)
    if version:
        emit(f"rulegen {__version__}\n")
        raise typer.Exit


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        # A pattern such as 2024/*.parquet is one table, so typer must not expand it on Windows.
        application(sys.argv[1:])(prog_name="rulegen", windows_expand_args=False)
    except RulegenError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
