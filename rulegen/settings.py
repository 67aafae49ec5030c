"""How to learn. Each field is the command-line option of the same name."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from rulegen.errors import OptionError, suggest


@dataclass(frozen=True)
class Settings:
    """What is left unset is the algorithm's own choice."""

    algorithm: str = "c45"
    simplify: str | None = None
    min_leaf: float | None = None
    max_depth: int | None = None
    confidence: float = 0.25
    seed: int = 0

    def __post_init__(self) -> None:
        self._require("min_leaf", Real, "a number above 0", lambda value: value > 0)
        self._require("max_depth", Integral, "a whole number from 0 up", lambda value: value >= 0)
        self._require("confidence", Real, "between 0 and 1", lambda value: 0 < value < 1)
        self._require("seed", Integral, "a whole number from 0 up", lambda value: value >= 0)

    def _require(self, name: str, kind: type, wanted: str, holds: Any) -> None:
        value = getattr(self, name)
        if value is not None and not (isinstance(value, kind) and holds(value)):
            raise OptionError(f"--{name.replace('_', '-')} must be {wanted}, not {value!r}.")


def deal_options(options: Mapping[str, Any], *groups: type[Any]) -> list[Any]:
    """One instance of each dataclass, from the keyword arguments that name its fields."""
    names = [[field.name for field in fields(group)] for group in groups]
    known = [name for group in names for name in group]
    for name in options:
        if name not in known:
            raise OptionError(f"There is no option {name!r}.{suggest(name, known)}")
    return [
        group(**{name: options[name] for name in own if options.get(name) is not None})
        for group, own in zip(groups, names, strict=True)
    ]
