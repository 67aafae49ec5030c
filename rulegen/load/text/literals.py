"""Names and values, from their spelling in rule text."""

import math
import re
import sys
from dataclasses import dataclass
from datetime import date, datetime

from lark import Token

from rulegen.load.text.syntax import Node, TextError, branches, tokens
from rulegen.rules.columns import Column, Kind, Value
from rulegen.rules.spelling import ESCAPES, as_kind, is_reserved, spell_name, spell_value

_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)")
_UNESCAPED = {letter: character for character, letter in ESCAPES.items()}
_EXAMPLES = {
    Kind.NUMBER: "a number, without quotes",
    Kind.INTEGER: "a number, without quotes",
    Kind.TEXT: "text in quotes",
    Kind.BOOLEAN: "TRUE or FALSE",
    Kind.DATE: "a date such as 2024-01-31",
    Kind.TIMESTAMP: "a time such as 2024-01-31 12:00:00",
}


@dataclass(frozen=True)
class Literal:
    value: Value
    place: Node | Token | range

    @property
    def kind(self) -> Kind:
        kinds = {str: Kind.TEXT, bool: Kind.BOOLEAN, date: Kind.DATE, datetime: Kind.TIMESTAMP}
        return kinds.get(type(self.value), Kind.NUMBER)


def read_name(node: Node) -> str:
    (token,) = tokens(node)
    if token.type == "QUOTED_NAME":
        return _unquote(token)
    if is_reserved(token):
        raise TextError("syntax", token, f"{token} is a reserved word. As a name, write `{token}`.")
    return str(token)


def read_literal(node: Node) -> Literal:
    first, *rest = tokens(node)
    if not rest and first.type != "MOMENT":
        return Literal(read_value(first), node)
    last = rest[0] if rest else first
    kind = Kind[first.type] if rest else Kind.DATE if len(first) == 10 else Kind.TIMESTAMP
    moment = read_moment(_unquote(last) if rest else str(last), kind)
    if moment is None:
        raise TextError("bad-value", last, f"Expected {_EXAMPLES[kind]}, but found {last[:40]}.")
    return Literal(moment, node)


def read_literals(node: Node | None) -> list[Literal]:
    return [read_literal(child) for child in branches(node)] if node else []


def read_value(token: Token) -> str | int | float | bool:
    if token.type == "STRING":
        return _unquote(token)
    if token.type != "NUMERAL":
        return token.type == "TRUE"
    text = token.replace("−", "-").replace("–", "-")
    digits = text.lstrip("+-")
    if digits[0].isalpha():
        return -math.inf if text.startswith("-") else math.inf
    if len(text) > 1000 or math.isinf(float(text)):
        raise TextError("bad-value", token, "This number is too large.")
    return int(text) if digits.isdigit() else float(text)


def read_whole(token: Token, what: str, allowed: range) -> int:
    number = read_value(token)
    if not isinstance(number, int) or number not in allowed:
        limits = f"from {allowed[0]:,} to {allowed[-1]:,}"
        raise TextError("bad-value", token, f"{what} must be a whole number {limits}.")
    return number


def for_column(literal: Literal, column: Column) -> Value:
    """Return the literal's value, and refuse one that is not of the column's type."""
    value = literal.value
    if isinstance(value, str) and column.kind in (Kind.DATE, Kind.TIMESTAMP):
        value = read_moment(value, column.kind) or value
    converted = as_kind(value, column.kind)
    if converted is None:
        raise TextError(
            "wrong-type",
            literal.place,
            f"{spell_name(column.name)} is a {column.kind.value} column, so expected "
            f"{_EXAMPLES[column.kind]}, but found {spell_value(value)}.",
        )
    # A number keeps the form that its author gave it.
    return value if column.kind is Kind.NUMBER else converted


def read_moment(text: str, kind: Kind) -> Value | None:
    try:
        return as_kind((date if kind is Kind.DATE else datetime).fromisoformat(text), kind)
    except (ValueError, OverflowError):
        return None


def _unquote(token: Token) -> str:
    def unescape(match: re.Match[str]) -> str:
        code = match[1]
        if code in _UNESCAPED:
            return _UNESCAPED[code]
        if len(code) > 1 and int(code[1:], 16) <= sys.maxunicode:
            return chr(int(code[1:], 16))
        offset = (token.start_pos or 0) + 1 + match.start()
        raise TextError(
            "syntax",
            range(offset, offset + len(match[0])),
            "This is no known escape. For a backslash, write two: \\\\.",
        )

    return _ESCAPE.sub(unescape, token[1:-1])
