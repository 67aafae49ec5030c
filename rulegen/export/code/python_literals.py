"""Values written as Python source."""

from collections.abc import Iterable
from datetime import date, datetime

from rulegen.rules.columns import Value
from rulegen.rules.spelling import native, quote


def python_literal(value: Value | None) -> str:
    if value is None:
        return "None"
    value = native(value)
    if isinstance(value, str):
        # The escapes of rule text are also Python's.
        return quote(value)
    if isinstance(value, datetime):
        fields = [*value.timetuple()[:6], value.microsecond]
        while len(fields) > 3 and not fields[-1]:
            fields.pop()
        return f"datetime({', '.join(map(str, fields))})"
    if isinstance(value, date):
        return f"date({value.year}, {value.month}, {value.day})"
    return repr(value).replace("inf", "math.inf")


def listed(values: Iterable[Value]) -> str:
    return ", ".join(python_literal(value) for value in values)


def escaped(text: str) -> str:
    """In ASCII, so that texts that look alike can be told apart."""
    return quote(text).encode("ascii", "backslashreplace").decode()
