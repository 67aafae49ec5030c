"""Single tokens for the leaves of a TREE, and for each test that an earlier one has the form of.

An ensemble has thousands of tests such as `IF age <= 30.5 THEN`, but few that differ in more than
their number. The parser reads the first of each form token by token, which finds any fault in it.
A LEAF stands for `+4 POINTS`, and its value is the token of that number.
"""

import re
from typing import NamedTuple

from lark import Token
from lark.parsers.lalr_interactive_parser import InteractiveParser

_NAME = r"(?:[^\W\d]\w*|`[^`\\\n]*`)"
# A longer whole number could change the type of a column that is not declared.
_NUMBER = r"-?[0-9]{1,15}(?:\.[0-9]+)?(?:e[+-][0-9]+)?"
_STEP = re.compile(
    rf"(\s*)(?:(?P<points>[+-][0-9]+) POINTS?|(?P<otherwise>ELSE)"
    rf"|(?P<head>IF {_NAME} [<>]=? )(?P<number>{_NUMBER})(?P<tail>(?: OR {_NAME} IS MISSING)? THEN)"
    r"|(?P<other>IF [^\n]{1,1000}? THEN))\b"
)


class Repeat(NamedTuple):
    """A REPEAT token's value: where the first test of its form starts, and its own bound if any."""

    original: int
    number: Token | None


class Repeats:
    def __init__(self, text: str, parser: InteractiveParser) -> None:
        self._text, self._parser = text, parser
        self._first: dict[object, int] = {}
        # The form, start and end of the test that the parser is reading for the first time.
        self._unproved: tuple[object, int, int] = (None, 0, 0)

    def after(self, token: Token) -> None:
        """The parser has taken this token. If it is now in a tree, feed it the single tokens."""
        if token.type == "THEN" and token.end_pos == self._unproved[2]:
            self._first[self._unproved[0]] = self._unproved[1]
        if "REPEAT" in self._parser.choices():  # type: ignore[no-untyped-call]
            self._feed()

    def _feed(self) -> None:
        parser, counter = self._parser, self._parser.lexer_thread.state.line_ctr  # type: ignore[union-attr]
        while found := _STEP.match(self._text, counter.char_pos):
            start, end = found.end(1), found.end()
            form = found.group("head", "tail", "other")
            kind = "LEAF" if found["points"] else "ELSE" if found["otherwise"] else "REPEAT"
            if kind not in parser.choices():  # type: ignore[no-untyped-call]
                return
            if kind == "REPEAT" and form not in self._first:
                self._unproved = form, start, end
                return
            counter.feed(found[0])
            line, column = counter.line, counter.column
            text = self._text[start:end]
            token = Token(kind, text, start, line, column - (end - start), line, column, end)
            if kind == "REPEAT":
                token.value = Repeat(self._first[form], _numeral(found, "number"))
            elif kind == "LEAF":
                token.value = _numeral(found, "points")
            parser.feed_token(token)
            parser.lexer_thread.state.last_token = token  # type: ignore[union-attr]


def _numeral(found: re.Match[str], group: str) -> Token | None:
    start, end = found.span(group)
    return Token("NUMERAL", found[group], start, end_pos=end) if found[group] else None
