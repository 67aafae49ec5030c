"""The comments of rule text: those that people wrote, and those that hold a rule's statistics."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from lark import Token

from rulegen.load.text.literals import read_value
from rulegen.load.text.outcomes import find_class
from rulegen.load.text.syntax import Node, TextError
from rulegen.rules.columns import Label
from rulegen.rules.policies import POLICIES
from rulegen.rules.rule import Statistics
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import MULTIPLYING
from rulegen.rules.seals import seals

_AMOUNT = r"[0-9]+(?:\.[0-9]+)?(?:e[+-]?[0-9]+)?"
_NUMBER = rf"-?(?:{_AMOUNT}|INFINITY)"
_SHARE = r"(?:weighted )?(?:(?:precision|bad rate) [0-9.]+%|[0-9.]+% are [^:]*)"
_COUNT = re.compile(
    rf"""(?:(?P<STRING>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|(?P<NUMERAL>{_NUMBER})"""
    rf"|(?P<TRUE>TRUE)|(?P<FALSE>FALSE)) ({_AMOUNT})(?:, |$)",
    re.IGNORECASE | re.ASCII,
)
_STATISTICS = re.compile(
    r"# ?(?P<rows>[0-9]{1,18})(?: of (?P<out_of>[0-9]{1,18}))? rows?"
    rf"(?:, {_SHARE})?"
    rf"(?:, mean (?P<mean>{_NUMBER}))?(?:, deviation (?P<deviation>{_NUMBER}))?"
    r"(?:: (?P<counts>.+))? \[(?P<seal>[0-9a-f]{8})\](?P<remark>.*)",
    re.IGNORECASE | re.ASCII,
)
_UNSEALED = re.compile(
    r"# ?[0-9]+(?: of [0-9]+)? rows?, "
    rf"(?:{_SHARE}: |mean \S+, deviation )"
)
# What lies between quotes is matched too, so that a # inside it is passed over.
_QUOTED_OR_COMMENT = re.compile(
    r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\\n]|\\.)*+`"""
    r"""|[“”„][^“”"\n]*+[“”"]|[‘’‚][^‘’'\n]*+[‘’']|(#[^\n]*)"""
)
_COMMENTED = (
    "rule",
    "tree",
    "default",
    "let",
    "example",
    "characteristic",
    "cut_off",
    "least_share",
)
_ABOUT_BINS = re.compile(
    r"Neutral bin, (?:0 points|factor 1): (?:any other row|[a-z ]+? values)(?:, [0-9]+ rows?)?"
    r"""|ANY OTHER holds \((?:"(?:[^"\\]|\\.)*+"|[^")])*+\)(?: and [0-9]+ more)?"""
)
_POLICY_NOTES = {line for policy in POLICIES.values() for line in policy.notes} | {MULTIPLYING}


def comments_by_rule(text: str, statements: list[Node]) -> dict[int | None, list[str]]:
    """Group people's comments by the `id` of their rule's node. The others are under None.

    A comment belongs to the statement that it is in, beside, or indented right under. Any other
    belongs to the next one.
    """
    found: dict[int | None, list[str]] = {}
    # `position` is the next statement. `reach` is where the last one ends, with its comments, or -1
    # once a comment has stood apart from it.
    position, reach = 0, -1
    for comment in _comments(text):
        start, end = comment.span()
        while position < len(statements) and statements[position].meta.start_pos < start:
            position, reach = position + 1, statements[position].meta.end_pos
        follows = reach >= 0 and (
            start < reach or bool(re.fullmatch(r"[^\S\n]*(\n[^\S\n]+)?", text[reach:start]))
        )
        reach = max(reach, end) if follows else -1
        remark, owner = _without_statistics(comment[0]), position - follows
        if remark is not None and (remark := _without_generated(remark)) is not None:
            is_rule = owner < len(statements) and statements[owner].data in _COMMENTED
            found.setdefault(id(statements[owner]) if is_rule else None, []).append(remark)
    return found


def _without_generated(remark: str) -> str | None:
    """What a person added to a comment that rulegen writes afresh each time, or None."""
    if ours := _ABOUT_BINS.match(remark):
        return remark[ours.end() :].strip(" #") or None
    return None if remark in _POLICY_NOTES else remark


def _comments(text: str) -> Iterator[re.Match[str]]:
    """No quotes go on over a line break, so only the lines with a # are looked through."""
    end = 0
    while (at := text.find("#", end)) >= 0:
        start, end = text.rfind("\n", 0, at) + 1, text.find("\n", at) % (len(text) + 1)
        yield from (found for found in _QUOTED_OR_COMMENT.finditer(text, start, end) if found[1])


def _without_statistics(comment: str) -> str | None:
    """Return the part of a comment that a person wrote, or None if it holds only statistics.

    Statistics that were kept as an ordinary comment would stay after an edit had made them wrong.
    """
    if ours := _STATISTICS.fullmatch(comment.strip()):
        return ours["remark"].strip(" #") or None
    return None if _UNSEALED.match(comment) else comment[1:].removeprefix(" ").rstrip()


def restore_statistics(text: str, rule_set: RuleSet) -> RuleSet:
    """Give each rule the statistics whose seal, a hash of the logic, still fits it.

    Where a comment stands does not matter, so lines can be moved and deleted freely.
    """
    by_seal: defaultdict[str, list[Statistics | None]] = defaultdict(list)
    for found in _comments(text):
        if comment := _STATISTICS.fullmatch(found[0].strip()):
            by_seal[comment["seal"].lower()].append(_read(comment, rule_set.target_classes))
    if not by_seal:
        return rule_set
    # Among thousands of rules two seals can coincide. Those are matched in order.
    *rules, default = (
        replace(rule, statistics=by_seal[seal].pop(0)) if by_seal[seal] else rule
        for rule, seal in zip(rule_set.with_default, seals(rule_set), strict=True)
    )
    return replace(rule_set, rules=tuple(rules), default=default)


def _read(comment: re.Match[str], classes: tuple[Label, ...]) -> Statistics | None:
    """A comment is never an error: one that cannot be read gives no statistics."""
    weights = dict.fromkeys(classes, 0.0)
    counts, position = comment["counts"] or "", 0
    while position < len(counts):
        count = _COUNT.match(counts, position)
        label = _class(count, classes) if count else None
        if count is None or label is None:
            return None
        weights[label], position = float(count[5]), count.end()
    if sum(weights.values()) == float("inf"):
        return None
    mean, deviation = (float(text) if text else None for text in comment.group("mean", "deviation"))
    out_of = int(comment["out_of"]) if comment["out_of"] else None
    return Statistics(int(comment["rows"]), tuple(weights.values()), mean, deviation, out_of)


def _class(count: re.Match[str], classes: tuple[Label, ...]) -> Label | None:
    token = next(Token(name, text) for name, text in count.groupdict().items() if text)
    try:
        return find_class(read_value(token), classes)
    except TextError:
        return None
