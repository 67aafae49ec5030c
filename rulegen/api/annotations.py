"""The types of options, as users and type checkers are shown them."""

from collections.abc import Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Any, ForwardRef, Literal, Union, get_args, get_origin

from rulegen.api.parameters import TableLike
from rulegen.support.options import Option


def members(annotation: Any) -> tuple[Any, ...]:
    """The types in a union, or else the one type."""
    is_union = get_origin(annotation) in (Union, UnionType)
    return get_args(annotation) if is_union else (annotation,)


def choices_of(option: Option) -> tuple[str, ...]:
    first = members(option.annotation)[0]
    return get_args(first) if get_origin(first) is Literal else option.about.choices


@cache
def public_type(option: Option) -> Any:
    """With its choices in place of str. Where a list of them is taken, so is a single one."""
    if not option.about.choices:
        return option.annotation
    literal: Any = Literal[option.about.choices]
    narrowed = {str: (literal,), Sequence[str]: (literal, Sequence[literal])}
    kinds = (kind for old in members(option.annotation) for kind in narrowed.get(old, (old,)))
    return Union[tuple(kinds)]  # noqa: UP007


def spell_type(annotation: Any) -> str:
    """As it would be written in code, without the names of modules."""
    kinds, origin, arguments = members(annotation), get_origin(annotation), get_args(annotation)
    if all(kind in kinds for kind in members(TableLike)):
        return "TableLike | None" if NoneType in kinds else "TableLike"
    if len(kinds) > 1:
        return " | ".join(map(spell_type, kinds))
    if origin is Literal:
        return "Literal[" + ", ".join(f'"{choice}"' for choice in arguments) + "]"
    if getattr(origin, "__name__", "") in ("ndarray", "NDArray"):
        return "ndarray"
    if origin:
        return f"{origin.__name__}[{', '.join(map(spell_type, arguments))}]"
    if isinstance(annotation, ForwardRef):
        return annotation.__forward_arg__
    if annotation in (None, NoneType, ...):
        return "..." if annotation is ... else "None"
    return str(getattr(annotation, "__name__", annotation))
