"""Breaking the long lines of SQL, at the places where a person would."""

import re
import textwrap
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from rulegen.export.sql.dialect import Dialect
from rulegen.export.sql.strings import Escaped
from rulegen.export.templating import LINE_WIDTH

_INDENT = "    "
_CLOSINGS = {"(": ")", "[": "]", "CASE": "END"}
# A line breaks before the first kind of these that it has, outside any brackets.
_BREAKS = (("FROM", "WHERE", "LIMIT"), ("WHEN", "ELSE"), ("THEN",), ("OR",), ("AND",))


class _Piece(NamedTuple):
    """A token, with the spaces before it. A bracket or a CASE also holds its contents and end."""

    gap: str
    word: str
    # All of it, from the gap to the end.
    text: str
    inside: "tuple[_Piece, ...]" = ()
    closing: "_Piece | None" = None


_Pieces = tuple[_Piece, ...]


def wrapped(sql: str, dialect: Dialect, margin: str = "") -> str:
    """The SQL with its long lines broken. Only a very long name or literal can still overflow."""
    whole = _unbreakable(dialect)
    words = re.compile(rf"( *)((?:{whole}|[^ ()\[\],])+|.)", re.DOTALL)

    def broken(found: re.Match[str]) -> str:
        line, text = margin + found[0], found[0].lstrip(" ")
        if len(line) <= LINE_WIDTH:
            return line
        pad = line[: -len(text)]
        if text.startswith("--"):
            return textwrap.fill(line, LINE_WIDTH, subsequent_indent=f"{pad}-- ")
        lines = _lines(_nested(words.findall(text)), pad, pad + _INDENT)
        # A long literal moves to the left, but in YAML it must not leave the margin.
        return "\n".join(one if one.startswith(margin) else margin + one.lstrip() for one in lines)

    return _line(dialect).sub(broken, sql)


def compacted(sql: str, dialect: Dialect) -> str:
    """The SQL without indentation and most comments, to fit an engine's limit on query size."""
    start = re.match(r"(CASE\n)?( *--.*\n)*", sql)
    header = start[0] if start else ""

    def bare(found: re.Match[str]) -> str:
        text = re.sub(r"^ *(/\* \d+ \*/ )?", "", found[0])
        return "" if text.startswith("--") and "No answer if" not in text else text

    return header + _line(dialect, ending="\n").sub(bare, sql[len(header) :])


def n_operands(sql: str, dialect: Dialect) -> int:
    """How many quoted names, texts and numbers the SQL has outside its comments."""
    found = re.findall(rf"--[^\n]*|{_unbreakable(dialect)}|\b[0-9][\w.]*", sql, re.DOTALL)
    return sum(not word.startswith(("--", "/*")) for word in found)


def _line(dialect: Dialect, ending: str = "") -> re.Pattern[str]:
    """A quoted name may hold a line break, which does not end the line."""
    return re.compile(rf"(?: *--[^\n]*|(?:{_unbreakable(dialect)}|[^\n])++){ending}", re.DOTALL)


def _unbreakable(dialect: Dialect) -> str:
    def between(opening: str, closing: str, has_escapes: bool) -> str:
        opening, closing = re.escape(opening), re.escape(closing)
        inner = rf"[^\\{closing}]|\\." if has_escapes else f"[^{closing}]|{closing}{closing}"
        return f"{opening}(?:{inner})*+{closing}"

    strings = between("'", "'", isinstance(dialect.literals.string, Escaped))
    return rf"{strings}|{between(*dialect.names.quotes, dialect.names.has_escapes)}|/\*.*?\*/"


def _nested(words: list[tuple[str, str]]) -> _Pieces:
    """A bracket that opens or closes on another line stays a plain word."""
    pieces: list[_Piece] = []
    openings: list[int] = []
    for piece in (_Piece(gap, word, gap + word) for gap, word in words):
        # END may have a cast right behind it.
        if openings and piece.word.split("::")[0] == _CLOSINGS[pieces[openings[-1]].word]:
            at = openings.pop()
            opening, *inside = pieces[at:]
            text = "".join([one.text for one in pieces[at:]]) + piece.text
            pieces[at:] = [_Piece(opening.gap, opening.word, text, tuple(inside), piece)]
        else:
            openings += [len(pieces)] * (piece.word in _CLOSINGS)
            pieces.append(piece)
    return tuple(pieces)


def _text(pieces: _Pieces) -> str:
    return "".join([piece.text for piece in pieces]).lstrip(" ")


def _fits(pieces: _Pieces, pad: str) -> bool:
    return len(pad + _text(pieces)) <= LINE_WIDTH


def _lines(pieces: _Pieces, pad: str, later: str) -> Iterator[str]:
    """The pieces in lines that fit. The first is indented by `pad`, and the others by `later`."""
    if _fits(pieces, pad):
        yield pad + _text(pieces)
        return
    for breaks in _BREAKS:
        if starts := _starts(pieces, breaks):
            for start, end in zip([0, *starts], [*starts, None], strict=True):
                margin = later if start else pad
                yield from _lines(pieces[start:end], margin, margin + _INDENT)
            return
    # An alias moves to the next line, if the value then fits on this one.
    at = len(pieces) - (3 if pieces[-1].word == "," else 2)
    if at > 0 and pieces[at].word == "AS" and _fits(pieces[:at], pad):
        yield pad + _text(pieces[:at])
        yield from _lines(pieces[at:], pad + _INDENT, pad + _INDENT)
    elif starts := [at + 1 for at, piece in enumerate(pieces[:-1]) if piece.word == ","]:
        yield from _filled(pieces, starts, pad, pad if pieces[-1].word == "," else later)
    elif max(pieces, key=lambda piece: len(piece.text)).inside:
        yield from _opened(pieces, pad)
    elif starts := [at for at, piece in enumerate(pieces) if at and piece.gap]:
        yield from _filled(pieces, starts, pad, pad + _INDENT)
    elif any(piece.inside for piece in pieces):
        yield from _opened(pieces, pad)
    elif len(_text(pieces)) > LINE_WIDTH and pieces[1:] and pieces[-1].word in ",)":
        yield from _lines(pieces[:-1], pad, later)
        yield pad + pieces[-1].word
    else:
        # A long literal moves left until it fits.
        steps = max(LINE_WIDTH - len(_text(pieces)), 0) // len(_INDENT)
        yield pad[: steps * len(_INDENT)] + _text(pieces)


def _starts(pieces: _Pieces, breaks: tuple[str, ...]) -> list[int]:
    return [
        at
        for at, piece in enumerate(pieces)
        if at and piece.word in breaks and pieces[max(at - 2, 0)].word != "BETWEEN"
    ]


def _opened(pieces: _Pieces, pad: str) -> Iterator[str]:
    """The widest brackets or CASE, with their contents on lines of their own."""
    head, inside, tail = _split_at_widest(pieces)
    # An array of simple items starts on the line of its bracket, and wraps like a sentence.
    if head[-1].word == "[" and inside[0].word != "CASE" and _starts(inside, (",",)):
        starts = [len(head) + at + 1 for at in _starts(inside, (",",))]
        yield from _filled((*head, *inside, *tail), starts, pad, pad + _INDENT)
        return
    # If one long part fills the brackets, both open on one line, as in `NULLIF(CASE` or `f(g(`.
    while head[-1].word == "(" and any(piece.inside for piece in inside):
        before, inner, after = _split_at_widest(inside)
        is_first = not any(_starts(before, breaks) for breaks in (*_BREAKS, (",",)))
        is_long = not _fits((*before, *inner), pad + _INDENT)
        if not (is_first and is_long and _fits(head + before, pad) and _fits(after + tail, pad)):
            break
        head, inside, tail = head + before, inner, after + tail
    # The subject of a CASE stays beside that word, if it fits.
    arms = next((at for at, piece in enumerate(inside) if piece.word == "WHEN"), 0)
    if head[-1].word == "CASE" and _fits(head + inside[:arms], pad):
        head, inside = head + inside[:arms], inside[arms:]
    yield from _lines(head, pad, pad + _INDENT)
    yield from _lines(inside, pad + _INDENT, pad + _INDENT)
    yield from _lines(tail, pad, pad + _INDENT)


def _split_at_widest(pieces: _Pieces) -> tuple[_Pieces, _Pieces, _Pieces]:
    """`a + f(b, c) + d` gives `a + f(`, then `b, c`, and then `) + d`."""
    at = max(range(len(pieces)), key=lambda at: len(_text(pieces[at].inside)))
    gap, word, _, inside, closing = pieces[at]
    assert closing
    return (*pieces[:at], _Piece(gap, word, gap + word)), inside, (closing, *pieces[at + 1 :])


def _filled(pieces: _Pieces, starts: list[int], pad: str, later: str) -> Iterator[str]:
    """As many items on each line as fit."""
    offsets, first = [0, *accumulate(len(piece.text) for piece in pieces)], 0
    for start, end in pairwise([*starts, len(pieces)]):
        if len(pad) + offsets[end] - offsets[first] - len(pieces[first].gap) > LINE_WIDTH:
            yield from _lines(pieces[first:start], pad, pad + _INDENT)
            first, pad = start, later
    yield from _lines(pieces[first:], pad, pad + _INDENT)
