"""The errors that input can cause, and the record of a problem in rule text."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal, TypeVar

T = TypeVar("T")
# Programs rely on these codes, so none is ever renamed. docs/reference/rule-text.md has each.
Code = Literal[
    "syntax",
    "wrong-format",
    "missing-statement",
    "repeated",
    "conflict",
    "unknown-column",
    "unknown-category",
    "unknown-class",
    "unknown-function",
    "cycle",
    "wrong-type",
    "bad-value",
    "impossible",
    "too-large",
    "older-format",
]
# Reading a document of the wrong shape, such as JSON with a list for a number, raises one of these.
SHAPE_ERRORS = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


@dataclass(frozen=True)
class Place:
    """A span of the text that `source` names.

    Lines and columns count from 1, and a column is one Unicode code point. The end is the position
    just after the span. A problem of the whole text has the empty span at its start.
    """

    source: str
    line: int = 1
    column: int = 1
    end_line: int = 1
    end_column: int = 1

    def __str__(self) -> str:
        return f"{self.source}, line {self.line}, column {self.column}"


@dataclass(frozen=True)
class Diagnostic:
    """A problem in rule text. Its `code` is [stable](rule-text.md#errors), unlike its `message`."""

    code: Code
    message: str
    place: Place

    def __str__(self) -> str:
        return f"{self.place}: {self.message} [{self.code}]"


class RulegenError(ValueError):
    """Base of every error that a user's table, rule text or options can cause."""


class DataError(RulegenError):
    """A table cannot be read, or does not hold what is needed."""


class OptionError(RulegenError):
    """An option has no meaning, alone or beside the others."""


class ParseError(RulegenError):
    """A text is not a rule set. For rule text, its `diagnostic` has the code and the place."""

    def __init__(self, text: str, diagnostic: Diagnostic | None = None) -> None:
        super().__init__(text)
        self.diagnostic = diagnostic


class RuleError(RulegenError):
    """The parts that were given do not make a rule set."""

    def __init__(self, message: str, code: Code = "conflict", rule: int | None = None) -> None:
        """`rule` is the number of the rule at fault, which lets a reader point at its text."""
        super().__init__(message)
        self.code, self.rule = code, rule


class ExportError(RulegenError):
    """A format cannot express a rule set."""


class DatabaseError(RulegenError):
    """A database cannot be reached, or refuses a query."""


class FileError(RulegenError):
    """A file cannot be opened or written."""


def shape_problem(error: Exception) -> str:
    """Describe one of the `SHAPE_ERRORS` in a clause, such as "'rules' is missing"."""
    return f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")


def near_miss(word: str, known: Iterable[str]) -> str:
    """Return a sentence to append to a message, if the word is close to a known one.

    >>> near_miss("incom", ["age", "Income"]), near_miss("job", ["age", "Income"])
    (" Did you mean 'Income'?", '')
    """
    by_folded = {choice.casefold(): choice for choice in known}
    matches = get_close_matches(str(word).casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[matches[0]]!r}?" if matches else ""


def suggest(word: str, known: Iterable[str]) -> str:
    """Like `near_miss`, but list the choices if none is close."""
    if not (choices := list(known)):
        return ""
    shown = ", ".join(repr(choice) for choice in choices[:12])
    return near_miss(word, choices) or f" Choose from {shown}{', …' if choices[12:] else '.'}"


def look_up(what: str, name: str, choices: Mapping[str, T]) -> T:
    """Return the choice that an option names, or raise an error that suggests one."""
    if name not in choices:
        raise OptionError(f"There is no {what} {name!r}.{suggest(str(name), choices)}")
    return choices[name]
