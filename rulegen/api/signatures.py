"""Giving a public function a signature and a docstring that name each of its options."""

import inspect
import textwrap
from collections.abc import Callable
from functools import cache, wraps
from inspect import Parameter
from typing import Any, NamedTuple, TypeVar, cast, get_args

from rulegen.api.annotations import public_type, spell_type
from rulegen.api.options import OPTION_SETS, OptionSet
from rulegen.support.options import Option

Function = TypeVar("Function", bound=Callable[..., Any])

_DOC_WIDTH = 88


class Parameters(NamedTuple):
    """Those that a function names in its `def`, and the set that it takes as `**options`."""

    named: list[Option]
    keywords: OptionSet


def parameters_of(function: Callable[..., Any]) -> Parameters:
    named, keywords = [], OptionSet(())
    for parameter in inspect.signature(inspect.unwrap(function)).parameters.values():
        if parameter.kind is Parameter.VAR_KEYWORD:
            keywords = OPTION_SETS[get_args(parameter.annotation)[0].__name__]
        elif parameter.name != "self":
            annotation, about = get_args(parameter.annotation)
            named.append(Option(parameter.name, annotation, parameter.default, about))
    return Parameters(named, keywords)


def described(function: Function) -> Function:
    """Show every parameter to `help` and `inspect.signature`, and refuse a misspelt one.

    Each parameter is `Annotated` with an `About`, and `**options` unpacks one of `OPTION_SETS`.
    """
    parameters = parameters_of(function)
    signature = _signature(function, parameters)
    known = [name for name in signature.parameters if name != "self"]

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        parameters.keywords.refuse_unknown(keywords, known)
        return function(*arguments, **keywords)

    checked.__signature__ = signature  # type: ignore[attr-defined]
    checked.__doc__ = _docstring(function, parameters)
    return cast(Function, checked)


def meaning_in_python(option: Option) -> str:
    example = option.about.example
    return f"{option.about.text} For example, `{example}`." if example else option.about.text


def _signature(function: Callable[..., Any], parameters: Parameters) -> inspect.Signature:
    written = inspect.signature(function)
    types = {option.name: public_type(option) for option in parameters.named}
    named = [
        parameter.replace(annotation=types.get(name, Parameter.empty))
        for name, parameter in written.parameters.items()
        if parameter.kind is not Parameter.VAR_KEYWORD
    ]
    keywords = [
        Parameter(
            option.name,
            Parameter.KEYWORD_ONLY,
            default=option.default,
            annotation=public_type(option),
        )
        for option in parameters.keywords.options
    ]
    return written.replace(parameters=named + keywords)


def _docstring(function: Callable[..., Any], parameters: Parameters) -> str:
    named, keywords = parameters
    sections = {"Parameters": named}
    sections |= {group.title: keywords.options_in(group) for group in keywords.groups}
    blocks = [inspect.cleandoc(function.__doc__ or "")]
    for title, options in sections.items():
        blocks.append("\n".join([title, "-" * len(title), *map(_entry, options)]))
    return "\n\n".join(blocks).strip()


@cache
def _entry(option: Option) -> str:
    heading = f"{option.name} : {spell_type(public_type(option))}"
    if option.default not in (None, Parameter.empty):
        heading += f", default {option.default!r}"
    lines = textwrap.wrap(meaning_in_python(option), _DOC_WIDTH, break_on_hyphens=False)
    return "\n    ".join([heading, *lines])
