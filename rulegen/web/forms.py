"""Reading what a person has typed or chosen on the page."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import TypeVar

from rulegen.load.text.literals import read_moment
from rulegen.rules.columns import PLAIN_NUMBER, Column, Value
from rulegen.rules.spelling import as_kind, as_typed
from rulegen.support.errors import OptionError

T = TypeVar("T")

# The page writes 12,000, so it reads that too.
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?")


class Form:
    def __init__(self, fields: Mapping[str, str]) -> None:
        self.fields = fields

    def text(self, name: str) -> str:
        return self.fields.get(name, "")

    def number(self, name: str) -> float:
        text = self.text(name).strip().replace("−", "-")
        plain = text.replace(",", "") if _GROUPED.fullmatch(text) else text
        if not (PLAIN_NUMBER.fullmatch(plain) and math.isfinite(float(plain))):
            raise OptionError(f"“{text}” is not a number. Write one as 12,000 or 0.35.")
        return int(plain) if plain.lstrip("+-").isdigit() else float(plain)

    def whole(self, name: str, default: int | None = None) -> int:
        if default is not None and not self.text(name):
            return default
        if (number := self.number(name)) % 1:
            raise OptionError(f"“{self.text(name)}” is not a whole number.")
        return int(number)

    def value(self, name: str, column: Column) -> Value:
        if not column.is_moment:
            number = self.number(name)
            return number if (typed := as_kind(number, column.kind)) is None else as_typed(typed)
        if (moment := read_moment(self.text(name).strip(), column.kind)) is None:
            raise OptionError(f"“{self.text(name)}” is not a date. Write one as 2025-03-31.")
        return moment

    def choice(self, name: str, choices: Sequence[T]) -> T:
        """A field holds a position, so that a user's own text never has to be read back."""
        if not 0 <= (at := self.whole(name)) < len(choices):
            raise OptionError("That choice is no longer on offer. Reload the page.")
        return choices[at]
