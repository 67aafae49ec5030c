"""Telling SQL that only reads from any other. This imports sqlglot, which is slow."""

import re
from typing import NamedTuple

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from rulegen.engines.syntax import UnreadableSql, tables_in, tokens_of, tree_of
from rulegen.engines.traits import TRAITS
from rulegen.support.errors import OptionError

_WRITING = (exp.DML, exp.DDL, exp.Drop, exp.Command, exp.Into, exp.Lock, exp.NextValueFor)
# Each link of a chain starts with our header. Each piece is then checked like any other statement.
_NEXT_LINK = re.compile(r"(?:;|\nGO)\s*\n(?=-- Rules\b)")


class Reading(NamedTuple):
    """`text` is the user's own, without the CREATE VIEW, comments and semicolon around it.

    `tables` holds each name in parts, such as ("bank", "loans"). A view has its `name` as written.
    """

    text: str
    is_expression: bool
    tables: tuple[tuple[str, ...], ...]
    name: str = ""


def readings_of(sql: str, dialect_name: str) -> list[Reading]:
    """One statement, or the views of a chain that `export` has written."""
    statements = _NEXT_LINK.split(sql)
    return [reading_of(statement, dialect_name) for statement in statements]


def reading_of(sql: str, dialect_name: str) -> Reading:
    """Accepts one CASE expression, one query, or one CREATE VIEW, for its query."""
    try:
        tokens = single_statement(sql, dialect_name)
        is_view = tokens[0].token_type is TokenType.CREATE
        name = ""
        if is_view:
            query = _query_of_view(tokens, sql, dialect_name)
            name, tokens = _text(tokens[2 : -len(query) - 1] or tokens[:1], sql), query
        tree = tree_of(tokens, sql, dialect_name)
        is_expression = not is_view and _is_case(tree)
        if not (is_expression or isinstance(tree, exp.Query)):
            raise UnreadableSql("it is none of these")
        if tree.find(*_WRITING):
            raise UnreadableSql("a part of it would write or lock")
    except UnreadableSql as error:
        raise OptionError(
            f"--sql takes a CASE expression, a query or a CREATE VIEW. Nothing was run: {error}."
        ) from None
    return Reading(_text(tokens, sql), is_expression, tables_in(tree, dialect_name), name)


def single_statement(sql: str, dialect_name: str) -> list[Token]:
    """Its tokens, without a closing semicolon."""
    tokens, traits = tokens_of(sql, dialect_name), TRAITS[dialect_name]
    comments = (comment for token in tokens for comment in token.comments)
    if any(comment.startswith(traits.running_comments) for comment in comments):
        raise UnreadableSql("it has a comment that the engine would run")
    while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
        tokens.pop()
    if not tokens:
        raise UnreadableSql("it is empty")
    for index, token in enumerate(tokens):
        starts_another = index and _text([token], sql).upper() in traits.statement_words
        if token.token_type is TokenType.SEMICOLON or starts_another:
            raise UnreadableSql(f"it has more than one statement (line {token.line})")
    return tokens


def _is_case(tree: exp.Expr) -> bool:
    while isinstance(tree, exp.Paren):
        tree = tree.this
    return isinstance(tree, exp.Case)


def _query_of_view(tokens: list[Token], sql: str, dialect_name: str) -> list[Token]:
    depth = 0
    for end, token in enumerate(tokens[:-1], 1):
        depth += (token.token_type is TokenType.L_PAREN) - (token.token_type is TokenType.R_PAREN)
        if token.token_type is TokenType.ALIAS and not depth:
            heading = f"{_text(tokens[:end], sql)} SELECT 1"
            view = tree_of(tokens_of(heading, dialect_name), heading, dialect_name)
            if not (isinstance(view, exp.Create) and view.kind == "VIEW"):
                break
            if isinstance(view.this, exp.Schema):
                # The query alone would be checked under other names than the view gives.
                raise UnreadableSql("the view renames its columns, so name them in its query")
            return tokens[end:]
    raise UnreadableSql("it is none of these")


def _text(tokens: list[Token], sql: str) -> str:
    return sql[tokens[0].start : tokens[-1].end + 1]
