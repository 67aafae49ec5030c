"""What the headers of deployed files say that could explain a failure of `verify`."""

import re
from collections.abc import Iterator

from rulegen.export.sql.dialects import DIALECTS
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.seals import rules_hash

_STATED_HASH = re.compile(r", rules hash ([0-9a-f]+)")


def notes_on_origins(
    rule_set: RuleSet, dialect_name: str, sql: str | None, python: str | None
) -> Iterator[str]:
    """Neither is an error, since a file for another engine or version may give the same answers."""
    for kind, text in ("SQL", sql), ("Python", python):
        if (stated := _STATED_HASH.search(text or "")) and stated[1] != rules_hash(rule_set):
            yield (
                f"The {kind} was exported from other rules. Its hash is {stated[1]}, and that of "
                f"these rules is {rules_hash(rule_set)}."
            )
    if sql is not None:
        from rulegen.load.sql.exported import exported_dialect

        if (written_for := exported_dialect(sql)) not in (None, dialect_name):
            yield (
                f"The SQL was written for {DIALECTS[written_for].title}, but is run on "
                f"{DIALECTS[dialect_name].title}. Name its engine with --db."
            )
