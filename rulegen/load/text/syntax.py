"""Running the grammar, and saying in plain words where text departs from it."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files
from io import BytesIO
from itertools import pairwise

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken
from lark import __version__ as lark_version

from rulegen.load.text.repeats import Repeats
from rulegen.rules.spelling import is_reserved
from rulegen.support import disk_cache
from rulegen.support.errors import Code, near_miss

Node = Tree[Token]

# The basic lexer reads whole words wherever they stand, so `android` is never AND.
_PARSER_OPTIONS = {"parser": "lalr", "lexer": "basic", "propagate_positions": True}
_PLAIN_WORDS = {
    "WORD": "a column name",
    "STRING": "text in quotes",
    "NUMERAL": "a number",
    "LESS": "a comparison such as <=",
    "_OPEN": "'('",
    "_CLOSE": "')'",
    "_COMMA": "','",
    "_COLON": "':'",
    "MORE": "PLUS",
    "FEWER": "MINUS",
    "MULTIPLIED": "TIMES",
}
# A message does not list these terminals, because one of the phrases above covers each.
_SAID_OTHERWISE = {"QUOTED_NAME", "GREATER", "EQUAL", "UNEQUAL", "MOMENT", "REPEAT", "LEAF", "$END"}
# Nor does it list all that could go on with a value, which would hide what is likely to be meant.
_AFTER_A_VALUE = {
    "PLUS",
    "MINUS",
    "TIMES",
    "DIVIDED",
    "NUMERAL",
    "_OPEN",
    "_COMMA",
    "NOT",
    "IN",
    "IS",
}
_AFTER_A_VALUE |= {"BETWEEN", "STARTS", "ENDS", "CONTAINS", "LIKE"}
MOST_NESTING = 100
_GROUPED = re.compile(r"(?<![\w.])[1-9][0-9]{0,2}(?P<comma>,)[0-9]{3}(?![0-9-])")
_STARTS_A_VALUE = {"WORD", "QUOTED_NAME", "_OPEN", "MINUS", "BASE", "AMOUNT"}
_SIGNS = {"PLUS", "MINUS", "TIMES", "DIVIDED"}
_CONSTANT_OUTCOME = (
    ' An outcome is a constant. SET works out a value, as in THEN "priced" SET price = base * 1.2.'
)
_NO_GROUPING = "Write a number without grouping and with a point, as in 13000.5."


class TextError(Exception):
    """A problem at a node, a token or a range of offsets. None stands for the end of the text.

    Any part of the reader raises this, and `parse_rules` turns it into the `ParseError` that users
    see. So only that function needs the text and its name.
    """

    def __init__(self, code: Code, place: Node | Token | range | None, message: str) -> None:
        super().__init__(message)
        self.code, self.place = code, place


def offsets_of(place: Node | Token | range | None, text: str) -> tuple[int, int]:
    """Return the offset of a place's first character, and the offset just after its last."""
    if place is None:
        return len(text.rstrip()), len(text.rstrip())
    if isinstance(place, range):
        return place.start, place.stop
    span = place if isinstance(place, Token) else place.meta
    return span.start_pos or 0, span.end_pos or 0


@cache
def _parser() -> Lark:
    """Building the parse table takes longer than most commands do, so it is kept on disk."""
    grammar = files("rulegen_grammars").joinpath("rules.lark").read_text(encoding="utf-8")
    name = disk_cache.file_name("grammar", grammar, _PARSER_OPTIONS, lark_version)
    if saved := disk_cache.load(name):
        return Lark.load(BytesIO(saved))
    parser, stream = Lark(grammar, **_PARSER_OPTIONS), BytesIO()
    parser.save(stream)
    disk_cache.save(name, stream.getvalue())
    return parser


def parse_statements(text: str) -> list[Node]:
    parser = _parser().parse_interactive(text)
    repeats, lexer = Repeats(text, parser), parser.lexer_thread
    try:
        for token in _within_nesting(lexer.lex(parser.parser_state)):  # type: ignore[no-untyped-call]
            parser.feed_token(token)
            repeats.after(token)
        tree: Node = parser.feed_eof(lexer.state.last_token)  # type: ignore[no-untyped-call,union-attr]
    except UnexpectedCharacters as error:
        at = error.pos_in_stream or 0
        raise TextError("syntax", range(at, at + 1), _stray(text[at : at + 2])) from None
    except UnexpectedToken as error:
        accepted = parser.accepts()  # type: ignore[no-untyped-call]
        raise _misplaced(text, error.token, accepted) from None
    if _GROUPED.search(text):
        _refuse_grouped_numbers(tree, text)
    return branches(tree)


def _refuse_grouped_numbers(tree: Node, text: str) -> None:
    """In `LEAST(x, 50,000)` the second comma would silently part 50 from 0.

    `IN (100,200,300)` is a list, since no item starts with 0 and all its commas look alike.
    """
    for node in tree.find_pred(lambda node: node.data in ("values", "call", "group")):
        items = branches(node)[node.data == "call" :]
        commas = [(first.meta.end_pos, second.meta.start_pos) for first, second in pairwise(items)]
        has_spaces = any(end - start > 1 for start, end in commas)
        for start, _ in commas:
            for found in _GROUPED.finditer(text, max(start - 5, 0), start + 5):
                if found.start("comma") == start and (has_spaces or text[start + 1] == "0"):
                    message = f"{found[0]} may be one number or two. {_NO_GROUPING} Between two, "
                    raise TextError("syntax", range(*found.span()), f"{message}put a space.")


def tokens(node: Node) -> list[Token]:
    return [child for child in node.children if isinstance(child, Token)]


def branches(node: Node) -> list[Node]:
    return [child for child in node.children if isinstance(child, Tree)]


def branch(node: Node, name: str) -> Node | None:
    return next((child for child in branches(node) if child.data == name), None)


def named(statements: Iterable[Node], *names: str) -> list[Node]:
    """Select statements by the names of their rules in the grammar."""
    return [node for node in statements if node.data in names]


def only_one(statements: Iterable[Node], *names: str) -> Node | None:
    """Like `named`, for a statement that may stand at most once."""
    found = named(statements, *names)
    if len(found) > 1:
        keyword = tokens(found[0])[0]
        raise TextError(
            "repeated", found[1], f"There is already one {keyword.type}, on line {keyword.line}."
        )
    return found[0] if found else None


def _stray(text: str) -> str:
    """Explain a character with which no token starts."""
    character = text[0]
    if character in "\"'`“”„‘’‚":
        return f"This {character} is not closed on its line."
    if text.startswith(("--", "//", "/*")):
        return "A comment starts with #."
    advice = "Text goes in quotes, and a column name with odd characters in `backticks`."
    if text in ("&&", "||", "& ", "| "):
        advice = "Join conditions with AND or OR."
    elif re.match(r"[$€£/][0-9]|%\s", text):
        advice = "Write a number without a unit, as in 0.25, and a date as in 2024-01-31."
        advice += " A factor that adds 2% is 1.02." * (character == "%")
    return f"{character!r} has no meaning here. {advice}"


def _misplaced(text: str, token: Token, accepted: set[str]) -> TextError:
    """Say what the grammar expected in place of the token, with a hint for the usual slips."""
    wants_name = "WORD" in accepted
    accepted = accepted - _AFTER_A_VALUE if "TIMES" in accepted else accepted
    # A value alone can be a condition, so after one a comparison is always possible.
    if "THEN" in accepted and re.search(r"[<>=≤≥≠]\s*\S+\s*$", text[: token.start_pos][-200:]):
        accepted = accepted - {"LESS"}
    keywords = sorted(accepted - _PLAIN_WORDS.keys() - _SAID_OTHERWISE)
    choices = [words for terminal, words in _PLAIN_WORDS.items() if terminal in accepted]
    if "_COLON" in accepted:
        choices = ["':'"]
    elif wants_name:
        is_term = "MINUS" in accepted
        choices = [
            "a condition" if "NOT" in accepted else "a value" if is_term else "a column name"
        ]
    elif {"STRING", "NUMERAL"} <= accepted:
        choices = ["a number", "text in quotes", "TRUE", "FALSE"]
    else:
        choices += keywords
    expected = " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))
    if token.type == "$END":
        return TextError("syntax", None, f"Expected {expected}, but the text ends.")
    hint, start = "", token.start_pos or 0
    before = text[max(start - 200, 0) : start]
    if line := _misshapen_tree(text[:start], token, accepted):
        expected = "the end of the tree" if "RULE" in accepted else expected
        hint = near_miss(token, keywords) or (
            f" In the tree that starts on line {line}, each IF needs one ELSE, and each leaf is "
            "points, as in +4 POINTS. A further tree starts with TREE."
        )
    elif "_COLON" in accepted and re.search(r'(?i)\bEXAMPLE\s*("[^"]*"\s*)?$', before):
        hint = ' An example starts as in EXAMPLE "Under 21": age = 19 GIVES ….'
    elif "_COLON" in accepted:
        hint = ' A heading ends in a colon, as in RULE 3 "Under 21": IF ….'
    elif token == "," and re.match(r"[0-9],[0-9]", text[start - 1 : start + 2]):
        hint = f" {_NO_GROUPING}"
    elif token.type == "IF" and re.search(r"(?i)\bELSE\s*$", before):
        hint = " Rules are tried in order, so start each at IF, without ELSE."
    elif re.search(r"(?i)\b(?:IF|AND|OR)\s+[\"“][^\"”]*[\"”]\s*[<>=]*\s*$", before):
        hint = " A column name goes in `backticks`, not in quotes."
    elif token.type in ("NULL", "MISSING") and re.search(r"[=>]\s*$", before):
        hint = " To test for a missing value, write IS MISSING."
    elif token.type in _STARTS_A_VALUE and re.search(r"(?i)\b(THEN|ELSE)\s*$", before):
        hint = f' If it is text, write "{token}".' * token.isidentifier() + _CONSTANT_OUTCOME
    elif token.type in _SIGNS and re.search(r"(?i)\b(THEN|ELSE)\s+\S+\s*$", before):
        hint = _CONSTANT_OUTCOME
    elif token.upper() == "AND" and re.search(r"(?is)\bSET\b((?!\bIF\b).)*$", before):
        hint = " After SET, a comma parts the outputs."
    elif "RULE" in accepted and (like := _bin_like(before)):
        expected, hint = "the end of the rule", f" A bin ends as in {like}."
    elif token.upper() == "ILIKE":
        hint = ' To ignore case, write LOWER(name) LIKE "a%".'
    elif re.search(r"(?i)\b(TODAY|NOW|GETDATE|CURRENT_DATE)\s*\($", before):
        hint = " The same row always gets the same answer, so pass today's date as a column."
    elif wants_name and is_reserved(token):
        hint = f" If it is a column's name, write `{token}`."
    elif token.isidentifier():
        hint = near_miss(token, keywords)
        if not hint and "STRING" in accepted:
            hint = f' If it is text, write "{token}".'
        elif not hint and "LESS" in accepted and not is_reserved(token):
            hint = " A column name with spaces goes in `backticks`."
    return TextError("syntax", token, f"Expected {expected}, but found {token[:40]!r}.{hint}")


def _misshapen_tree(before: str, token: Token, accepted: set[str]) -> int | None:
    """The line on which a tree starts, if the token stands where its next branch or leaf should."""
    is_at_branch = token.type in ("IF", "ELSE") or ("ELSE" in accepted and "RULE" not in accepted)
    if is_at_branch or re.search(r"(?i)\b(THEN|ELSE)\s*$", before[-200:]):
        headings = [*re.finditer(r"(?im)^[ \t]*(TREE|RULE|FROM|CHARACTERISTIC)\b", before)]
        if headings and headings[-1][1].upper() == "TREE":
            return before.count("\n", 0, headings[-1].start()) + 1
    return None


def _bin_like(before: str) -> str | None:
    """An example of a slope, if the text has just given a bin its points or its factor."""
    outcome = re.split(r"(?i)\bTHEN\b", before)[-1].upper()
    if re.fullmatch(r"\s*FACTOR\b.*", outcome):
        return "THEN FACTOR 0.8, or THEN FACTOR 0.8 TIMES 1.02 FOR EACH 100 ABOVE 500"
    if re.fullmatch(r"\s*\S+ POINTS?\b.*", outcome):
        return "THEN -20 POINTS, or THEN -20 POINTS PLUS 2 FOR EACH 100 ABOVE 500"
    return None


def _within_nesting(stream: Iterable[Token]) -> Iterator[Token]:
    """Pass the tokens on, and refuse what nests too deep for a recursive walk."""
    depths, n_nots = [0], 0
    for token in stream:
        if token.type == "_OPEN":
            depths.append(depths[-1] + n_nots + 1)
        elif token.type == "_CLOSE" and len(depths) > 1:
            depths.pop()
        n_nots = n_nots + 1 if token.type in ("NOT", "MINUS") else 0
        if depths[-1] + n_nots > MOST_NESTING:
            raise TextError(
                "too-large", token, f"This nests more than {MOST_NESTING} deep, which is the limit."
            )
        yield token
