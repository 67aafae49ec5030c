"""Making a command's options from the parameters of the Python function behind it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from inspect import Parameter
from typing import Annotated, Any, get_args, get_origin

import typer

from rulegen.api.annotations import choices_of, members
from rulegen.api.signatures import parameters_of
from rulegen.cli.options import Quiet
from rulegen.cli.output import QUIET
from rulegen.support.errors import OptionError
from rulegen.support.options import Option, flag

Command = Callable[..., None]
# The flags of cli/options.py, and the name of standard input.
_OWN_FLAGS = ("-o", "--json", "-q", "--quiet", "-")


@dataclass(frozen=True)
class Offered:
    """A command, and the function whose parameters it takes, but for those named in `without`."""

    command: Command
    function: Callable[..., Any]
    without: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.command.__name__.rstrip("_")

    def for_typer(self, typed: Sequence[str] | None = None) -> Command:
        """The command with a parameter for each option.

        typer takes a millisecond to set one up, and `fit` has over 70. So if the `typed` words are
        given, and need no help or advice on a misspelt flag, it gets only the options among them.
        """
        named, keywords = parameters_of(self.function)
        options = {option.name: option for option in named + keywords.options}
        panels = {
            option.name: group.title
            for group in keywords.groups
            for option in keywords.options_in(group)
        }
        written = inspect.signature(self.command).parameters
        added = [options[name] for name in options if name not in (*written, *self.without)]
        flags = {word.partition("=")[0] for word in typed or () if word.startswith("-")}
        known = {*_OWN_FLAGS, *map(flag, written), *(option.flag for option in added)}
        if typed and flags <= known:
            added = [option for option in added if option.flag in flags]

        @wraps(self.command)
        def run(quiet: bool, **arguments: Any) -> None:
            QUIET.set(quiet or QUIET.get())
            for option in added:
                if (value := arguments.pop(option.name)) is not None:
                    arguments[option.name] = _python_value(option, value)
            self.command(**arguments)

        parameters = [
            *(_as_written(p, options) for p in written.values() if p.kind is not p.VAR_KEYWORD),
            *(_optional(option, panels.get(option.name)) for option in added),
            Parameter("quiet", Parameter.KEYWORD_ONLY, default=False, annotation=Quiet),
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run


def offering(
    function: Callable[..., Any], without: tuple[str, ...] = ()
) -> Callable[[Command], Offered]:
    """Give a command an option for each parameter of `function`, but those named in `without`.

    Those that the user gives arrive as the command's `**options`. The command may name one in its
    own `def`, to require it or to change its default, and it then keeps its description.
    """
    return lambda command: Offered(command, function, without)


def is_repeatable(option: Option) -> bool:
    return get_origin(members(option.annotation)[0]) in (Sequence, Mapping)


def _as_written(parameter: Parameter, options: Mapping[str, Option]) -> Parameter:
    annotation = parameter.annotation
    if get_origin(annotation) is not Annotated:
        about = options[parameter.name].about
        annotation = Annotated[annotation, typer.Option(metavar=about.metavar, help=about.text)]
    return parameter.replace(kind=Parameter.KEYWORD_ONLY, annotation=annotation)


def _optional(option: Option, panel: str | None) -> Parameter:
    """Its default is None, so that the function's own default applies."""
    first = members(option.annotation)[0]
    kind: Any = (
        list[str] if is_repeatable(option) else first if first in (bool, int, float) else str
    )
    details = typer.Option(
        option.flag, metavar=option.about.metavar, help=_help(option), rich_help_panel=panel
    )
    annotation = Annotated[kind | None, details]
    return Parameter(option.name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _help(option: Option) -> str:
    sentences = [option.about.text]
    if choices := choices_of(option):
        *others, last = (choice if choice[0].isalnum() else repr(choice) for choice in choices)
        sentences.append(f"Takes {', '.join(others)} or {last}.")
    if is_repeatable(option):
        sentences.append("Repeatable.")
    if option.default not in (None, "") and not isinstance(option.default, bool):
        sentences.append(f"Default: {option.default}.")
    return " ".join(sentences)


def _python_value(option: Option, given: Any) -> Any:
    """A mapping is typed as one KEY=VALUE for each entry. A --no- flag gives False."""
    first = members(option.annotation)[0]
    if option.default is True:
        return not given
    if get_origin(first) is not Mapping:
        return given
    mapping: dict[str, Any] = {}
    for text in given:
        try:
            key, value = _entry(text, get_args(first)[1], option.about.metavar or "")
        except ValueError:
            form = option.about.metavar
            raise OptionError(f"{flag(option.name)} takes {form}, not {text!r}.") from None
        if option.about.metavar == "COL=VALUE":
            # Each flag adds to its column's values.
            value = [*mapping.pop(key, ()), *value]
        if key in mapping:
            raise OptionError(f"{flag(option.name)} gives {key!r} twice.")
        mapping[key] = value
    return mapping


def _entry(text: str, value_type: Any, form: str) -> tuple[str, Any]:
    if form == "NAME=EXPRESSION":
        name, expression = text.split("=", 1)
        return name.strip(), expression.strip()
    # The items of a list may hold =, as in age=<=30,>30. Elsewhere only the key may.
    is_list = get_origin(members(value_type)[0]) is Sequence
    key, _, value = text.partition("=") if is_list else text.rpartition("=")
    if not (key and value):
        raise ValueError(text)
    return key, [item.strip() for item in value.split(",")] if is_list else value_type(value)
