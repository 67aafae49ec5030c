"""Running the grammar, and saying in plain words where text departs from it."""

from functools import cache

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from rulegen.errors import ParseError, suggest
from rulegen.parse.source import Source
from rulegen.rules.notation import is_reserved

Node = Tree[Token]

_PLAIN_WORDS = {
    "WORD": "a column name",
    "STRING": "text in quotes",
    "NUMERAL": "a number",
    "LESS": "a comparison such as <=",
    "LPAR": "'('",
    "RPAR": "')'",
    "COMMA": "','",
    "COLON": "':'",
}
_SAID_OTHERWISE = {"QUOTED_NAME", "GREATER", "EQUAL", "UNEQUAL", "$END"}
_OR_HINT = " OR joins a test to IS MISSING, in parentheses. For other choices, write two rules."


@cache
def _parser() -> Lark:
    # The basic lexer reads whole words wherever they stand, so `android` is never AND.
    return Lark.open_from_package("rulegen_grammars", "rules.lark", parser="lalr", lexer="basic")


def parse_statements(source: Source) -> list[Node]:
    try:
        tree = _parser().parse(source.text)
    except UnexpectedCharacters as error:
        raise source.error(error.pos_in_stream or 0, _stray(error.char)) from None
    except UnexpectedToken as error:
        raise _misplaced(source, error) from None
    return branches(tree)


def tokens(node: Node) -> list[Token]:
    return [child for child in node.children if isinstance(child, Token)]


def branches(node: Node) -> list[Node]:
    return [child for child in node.children if isinstance(child, Tree)]


def branch(node: Node, name: str) -> Node | None:
    return next((child for child in branches(node) if child.data == name), None)


def _stray(character: str) -> str:
    if character in "\"'`":
        return f"This {character} is not closed on its line."
    if character in "“”‘’":
        return f'Write a straight quote (") in place of {character}.'
    return (
        f"{character!r} has no meaning here. "
        "Text goes in quotes, and a column name with odd characters in `backticks`."
    )


def _misplaced(source: Source, error: UnexpectedToken) -> ParseError:
    token: Token = error.token
    accepted = set(error.accepts or error.expected)
    wants_name = "WORD" in accepted
    keywords = sorted(accepted - _PLAIN_WORDS.keys() - _SAID_OTHERWISE)
    choices = [words for terminal, words in _PLAIN_WORDS.items() if terminal in accepted]
    if wants_name:
        choices = ["a condition"] if "LPAR" in accepted else ["a column name"]
    elif {"STRING", "NUMERAL"} <= accepted:
        choices = ["a number", "text in quotes", "TRUE", "FALSE"]
    else:
        choices += keywords
    expected = " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))
    if token.type == "$END":
        return source.error_at_end(f"Expected {expected}, but the text ends.")
    hint = ""
    if token.type == "OR":
        hint = _OR_HINT
    elif wants_name and is_reserved(token):
        hint = f" If it is a column's name, write `{token}`."
    elif token.isidentifier():
        hint = near_miss(token, keywords)
        if not hint and "STRING" in accepted:
            hint = f' If it is text, write "{token}".'
        elif not hint and "LESS" in accepted and not is_reserved(token):
            hint = " A column name with spaces goes in `backticks`."
    return source.error(token, f"Expected {expected}, but found {token[:40]!r}.{hint}")


def near_miss(word: str, known: list[str]) -> str:
    hint = suggest(str(word), known)
    return hint if hint.endswith("?") else ""
