"""Reading the text of rules that are being edited."""

from dataclasses import fields, replace

from rulegen.api.functions import parse
from rulegen.export.documents.text import render_text
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.spelling import spell_name
from rulegen.rules.written import declared_type
from rulegen.support.errors import ParseError
from rulegen.workbench.declaring import undeclared, with_needed_columns
from rulegen.workbench.edits import parse_unseen, with_rules
from rulegen.workbench.rows import BenchRows, bare_list


def read_back(new: RuleSet, old: RuleSet) -> RuleSet:
    """The new rules as their text would give them, or the error that it would.

    Reading takes most of an edit's time. So if only some conditions differ from the `old` rules,
    as when a slider moves, only those are read.
    """
    others = (field.name for field in fields(RuleSet) if field.compare and field.name != "rules")
    pairs = [(a, b) for a, b in zip(old.rules, new.rules, strict=False) if a != b]
    if (
        len(old.rules) != len(new.rules)
        or any(getattr(old, name) != getattr(new, name) for name in others)
        or any(replace(was, conditions=now.conditions) != now or now.slope for was, now in pairs)
    ):
        return parse_unseen(render_text(new))
    bare = parse_unseen(render_text(bare_list(new, [now.conditions for _, now in pairs])))
    read = zip((now for _, now in pairs), bare.rules, strict=True)
    return with_rules(new, {now.id: [replace(now, conditions=one.conditions)] for now, one in read})


def read_beside(text: str, old: RuleSet, rows: BenchRows) -> RuleSet:
    """A person's text, which may name columns of the table that the `old` rules do not declare."""
    try:
        return parse(text, "Text")
    except ParseError as error:
        others = undeclared(old, rows.typed)
        if not (others and error.diagnostic and error.diagnostic.code == "unknown-column"):
            raise
        lines = (f"\nCOLUMN {spell_name(one.name)} {declared_type(one)}" for one in others)
        try:
            found = parse(text + "".join(lines), "Text")
        except ParseError as later:
            is_in_text = later.diagnostic and later.diagnostic.place.line <= text.count("\n") + 1
            raise later if is_in_text else error from None
    added = {column.name for column in others}
    return with_needed_columns(found, [one for one in found.columns if one.name not in added], rows)
