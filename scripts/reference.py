"""docs/reference/api.md: every command, public name and option."""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cached_property
from typing import Any, is_typeddict

from typer.main import get_command

import rulegen
from rulegen.api.annotations import choices_of, members, public_type, spell_type
from rulegen.api.options import OPTION_SETS, OptionSet
from rulegen.api.signatures import meaning_in_python, parameters_of
from rulegen.cli.flags import is_repeatable
from rulegen.cli.main import application
from rulegen.rules.ruleset import RuleSet
from rulegen.support.options import Option, options_of

_INTRODUCTION = """\
# Commands, functions and options

<!-- Do not edit this page. `python -m scripts.generate` writes it from the code. -->

[Commands](#commands) · [Functions](#functions) · [Classes](#classes) · [Options](#options) ·
[Other types](#other-types) · [Errors](#errors)

Every Python name here is imported from `rulegen`, and `rulegen.__version__` is the version. An
option has one name in both places: `--max-rules 5` is `max_rules=5`.
[Commands and Python](usage.md) has the exit statuses and examples."""
_COMMANDS = """\
## Commands

Every command takes `--help`, and `--quiet` or `-q` to print no progress and no notes.
`rulegen --version` prints the version, and `rulegen --install-completion` sets up shell
completion."""
_FUNCTIONS = (
    "fit",
    "grow",
    "compare",
    "load",
    "parse",
    "from_sql",
    "from_sklearn",
    "from_booster",
    "distill",
)
_CLASSES = ("Rules", "DecisionTree", "RuleClassifier", "RuleRegressor")
# These attributes of a rule set serve the package's own code, and would only be in a reader's way.
_INTERNAL = {
    *("beyond_proofs", "condition_table", "derivations", "has_slopes", "match_index"),
    *("may_overflow", "measured_loss", "n_linear_terms", "operands", "points_by_position"),
    *("reaches", "tested_columns"),
}
# An example runs to the next blank line. Without a fence, Markdown would show it as a quotation.
_DOCTEST = re.compile(r"^ *>>> .*(\n.+)*", re.MULTILINE)


def text() -> str:
    public = {
        name: getattr(rulegen, name) for name in vars(rulegen)["__all__"] if name not in _CLASSES
    }
    errors = [v for v in public.values() if isinstance(v, type) and issubclass(v, Exception)]
    functions = [name for name, value in public.items() if inspect.isfunction(value)]
    blocks = [_INTRODUCTION, _COMMANDS]
    group: Any = get_command(application())
    for command in group.commands.values():
        blocks += _command(command)
    blocks.append("## Functions")
    for name in dict.fromkeys([*_FUNCTIONS, *functions]):
        blocks += [f"### rulegen.{name}", *_function(public.pop(name), f"rulegen.{name}")]
    blocks.append("## Classes")
    for name in _CLASSES:
        blocks += _class(getattr(rulegen, name))
    blocks += ["## Options", *_options(), "## Other types"]
    for name, value in public.items():
        blocks += [] if value in errors else _type(name, value)
    blocks += [
        "## Errors",
        "Each is a `RulegenError`, which is a `ValueError`.",
        _table(("Error", "When"), ((f"`{error.__name__}`", _doc(error)) for error in errors)),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _command(command: Any) -> list[str]:
    summary, _, example = inspect.cleandoc(command.help).partition("\n\nExample: ")
    rows = [
        (_as_typed(parameter), parameter.help + " Required." * parameter.required)
        for parameter in command.params
        if not parameter.rich_help_panel and parameter.name != "quiet"
    ]
    panels = dict.fromkeys(parameter.rich_help_panel for parameter in command.params)
    return [
        f"### rulegen {command.name}",
        summary,
        f"```sh\n{example}\n```",
        _table(("Argument or option", "Meaning"), rows),
        _links(filter(None, panels)),
    ]


def _as_typed(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return f"`{parameter.metavar}`"
    value = f" {parameter.metavar}" if parameter.metavar else ""
    spellings = [f"`{name}{value}`" for name in parameter.opts]
    if parameter.secondary_opts:
        default = " (the default)" if parameter.default else ""
        return f"{spellings[0]}{default}, `{parameter.secondary_opts[0]}`"
    return ", ".join(spellings)


def _function(function: Callable[..., Any], name: str) -> list[str]:
    named, keywords = parameters_of(function)
    written = inspect.signature(inspect.unwrap(function))
    bare = [p.replace(annotation=p.empty) for p in written.parameters.values() if p.name != "self"]
    is_constructor = function.__name__ == "__init__"
    result = "" if is_constructor else f" -> {spell_type(written.return_annotation)}"
    rows = [(f"`{option.name}`", _type_cell(option), meaning_in_python(option)) for option in named]
    return [
        f"```text\n{name}{inspect.Signature(bare)}{result}\n```",
        _doc(inspect.unwrap(function)),
        _table(("Parameter", "Type", "Meaning"), rows),
        _offered(keywords),
    ]


def _class(kind: type) -> Iterator[str]:
    yield from (f"### {kind.__name__}", _doc(kind))
    if hasattr(kind.__init__, "__signature__"):  # type: ignore[misc]
        yield from _function(vars(kind)["__init__"], kind.__name__)
    yield _attributes(kind)
    for name, member in vars(kind).items():
        # scikit-learn adds methods of its own to a subclass.
        is_ours = inspect.isfunction(member) and member.__module__ == kind.__module__
        if is_ours and not name.startswith("_"):
            yield f"#### {kind.__name__}.{name}"
            yield from _function(member, name)


def _options() -> Iterator[str]:
    for group in dict.fromkeys(g for offered in OPTION_SETS.values() for g in offered.groups):
        yield f"### {group.title}"
        yield _table(("Command line", "Python", "Type", "Meaning"), map(_row, options_of(group)))


def _row(option: Option) -> tuple[str, ...]:
    typed = " ".join(filter(None, [option.flag, option.about.metavar]))
    return (
        f"`{typed}`" + ", repeatable" * is_repeatable(option),
        f"`{option.name}={option.default!r}`",
        _type_cell(option),
        meaning_in_python(option),
    )


def _type_cell(option: Option) -> str:
    if choices := choices_of(option):
        listed = ", ".join(f'`"{choice}"`' for choice in choices)
        return listed + ", or a list of them" * is_repeatable(option)
    return f"`{spell_type(public_type(option))}`"


def _type(name: str, value: Any) -> list[str]:
    if is_typeddict(value):
        purpose = "A `TypedDict`, for keeping options in a variable and passing them with `**`."
        return [f"### {name}", purpose, _offered(OPTION_SETS[name])]
    if value is rulegen.TableLike:
        return [f"### {name}", "Whatever `data` may be. See [Tables](tables.md)."]
    if len(members(value)) > 1:
        return [f"### {name}", f"`{spell_type(value)}`"]
    if issubclass(value, Enum):
        listed = ", ".join(f"`{name}.{member}`" for member in value.__members__)
        return [f"### {name}", _doc(value), f"One of {listed}."]
    return [f"### {name}", _doc(value), _attributes(value)]


def _attributes(kind: type) -> str:
    rows = {field.name: (field.type, "") for field in (fields(kind) if is_dataclass(kind) else ())}
    for base in reversed(kind.__mro__):
        for name, member in vars(base).items() if base.__module__.startswith("rulegen") else ():
            if isinstance(member, property | cached_property):
                getter: Any = member.fget if isinstance(member, property) else member.func
                rows[name] = getter.__annotations__["return"], _doc(getter)
    cells = [
        (f"`{name}`", f"`{spell_type(annotation)}`", meaning)
        for name, (annotation, meaning) in rows.items()
        if not (name.startswith("_") or (issubclass(kind, RuleSet) and name in _INTERNAL))
    ]
    if any(meaning for *_, meaning in cells):
        return _table(("Attribute", "Type", "Meaning"), cells)
    return _table(("Attribute", "Type"), (row[:2] for row in cells))


def _offered(offered: OptionSet) -> str:
    links = _links(group.title for group in offered.groups)
    without = ", ".join(f"`{name}`" for name in offered.without)
    return f"{links} Not taken: {without}." if without else links


def _links(titles: Iterable[str]) -> str:
    links = [f"[{title}](#{re.sub(r'[^a-z]+', '-', title.lower())})" for title in titles]
    return f"Options: {', '.join(links)}." if links else ""


def _doc(subject: Any) -> str:
    """Nothing for a dataclass without a docstring, which Python gives its signature as one."""
    doc = inspect.cleandoc(subject.__doc__ or "")
    doc = _DOCTEST.sub(lambda found: f"```pycon\n{textwrap.dedent(found[0])}\n```", doc)
    return "" if doc.startswith(f"{subject.__name__}(") else doc


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return (
            "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"
        )

    lines = [line(row) for row in rows]
    return "\n".join([line(header), "|---" * len(header) + "|", *lines]) if lines else ""
