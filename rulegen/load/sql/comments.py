"""Which ending of a CASE each comment belongs to."""

from collections.abc import Sequence

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from rulegen.load.sql.script import Script


def comments_of(
    case: exp.Expr, outcomes: Sequence[exp.Expr], script: Script
) -> tuple[tuple[str, ...], list[tuple[str, ...]]]:
    """Those above the whole CASE, and those of each outcome.

    A comment belongs to the outcome that ends its line, or else to the next one.
    """
    first, last = script.span_of(case)
    comments: list[tuple[str, ...]] = []
    start = first + 1
    for outcome in outcomes:
        end = script.span_of(outcome)[1] + 1
        # In a call, the comma or bracket after an outcome is on its line.
        while end < len(script.tokens) and end <= last + 1 and _closes(script, end):
            end += 1
        comments.append(_between(script, start, end))
        start = max(start, end)
    if comments:
        comments[-1] += _between(script, start, last + 2)
    return _between(script, first, first + 1), comments


def _closes(script: Script, position: int) -> bool:
    return script.tokens[position].token_type in (TokenType.COMMA, TokenType.R_PAREN)


def _between(script: Script, start: int, end: int) -> tuple[str, ...]:
    comments = (comment for token in script.tokens[start:end] for comment in token.comments)
    return tuple(line.strip() for text in comments for line in text.splitlines() if line.strip())
