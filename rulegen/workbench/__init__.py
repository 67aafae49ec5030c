"""Editing rules and growing trees by hand, with the figures in view. `web` puts a page on this."""

from typing import TYPE_CHECKING, Annotated, Unpack

from rulegen.api.keywords import EditOptions
from rulegen.api.parameters import Data
from rulegen.api.signatures import described
from rulegen.rules.columns import Label
from rulegen.support.files import PathLike
from rulegen.support.options import About

if TYPE_CHECKING:
    from rulegen.workbench.bench import Workbench


@described
def open_workbench(
    path: Annotated[PathLike, About("The file of rules, which need not exist yet.")],
    data: Data,
    target: Annotated[
        str | None, About("The column of outcomes, if the rules do not name it.", "COL")
    ] = None,
    *,
    find: Annotated[
        Label | None, About("The class that the rules are to catch, which is saved.", "CLASS")
    ] = None,
    **options: Unpack[EditOptions],
) -> "Workbench":
    """Open rules beside a table, to edit them with their figures in view."""
    from rulegen.workbench.opening import workbench_for

    return workbench_for(path, data, target, find, options)
