"""The SQL that reads a remote table as a rule set means it."""

from collections.abc import Mapping
from typing import Any

from rulegen.engines.readable import require_readable
from rulegen.engines.remote_table import Remote
from rulegen.export.sql.chain import render_sql
from rulegen.export.sql.expressions import ExpressionWriter
from rulegen.export.sql.inputs import Inputs, stored_columns
from rulegen.export.sql.readings import StoredColumn
from rulegen.export.sql.text_functions import needs_of
from rulegen.plan.policies import plan_of
from rulegen.rules.columns import Column, Kind, Label
from rulegen.rules.conditions import Membership
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet


def scoring_query(
    rule_set: RuleSet, remote: Remote, renamed: Mapping[str, str] | None = None, **options: Any
) -> str:
    return render_sql(
        rule_set,
        dialect=remote.database.dialect_name,
        table=remote.table,
        rename_input=remote.renamings(rule_set, renamed),
        **options,
    )


def as_text(remote: Remote, name: str) -> str:
    return remote.database.dialect.raw_text(remote.reference(name))


def as_class(remote: Remote, name: str, classes: tuple[Label, ...]) -> str:
    """SQL for the target's class, spelled as the rule set spells it.

    The table may store the class "01" as the number 1, or "yes" as a boolean.
    """
    texts = tuple(label for label in classes if isinstance(label, str))
    column, dialect = Column(name, Kind.TEXT, texts), remote.database.dialect
    if not column.texts_by_number:
        return as_text(remote, name)
    stored = StoredColumn(column, remote.reference(name), dialect, (Membership(name, texts),))
    require_readable([stored], remote)
    return stored.normalised


class Matching:
    """A subquery that reads each column once, and each rule's test on it.

    It reads from the table or, if that is given, from a `query` that has all of its columns.
    """

    def __init__(
        self,
        rule_set: RuleSet,
        remote: Remote,
        carried: Mapping[str, str],
        renamed: Mapping[str, str] | None = None,
        query: str | None = None,
    ) -> None:
        dialect = remote.database.dialect
        stored = stored_columns(
            rule_set, dialect, dialect.query.qualifier, remote.renamings(rule_set, renamed)
        )
        aliases = {name: f"rulegen_input_{index}" for index, name in enumerate(stored)}
        readings = {aliases[name]: column.normalised for name, column in stored.items()}
        items = ", ".join(
            f"{reading} AS {alias}" for alias, reading in (readings | dict(carried)).items()
        )
        source = f"(\n{query}\n)" if query else remote.source
        self.subquery = f"(SELECT {items} FROM {source} source {dialect.query.fence}) inputs"
        self._expressions = ExpressionWriter(
            plan_of(rule_set), dialect, Inputs(stored, aliases), needs_of(rule_set), {}
        )

    def test(self, rule: Rule) -> str:
        tests = (test for one in rule.conditions for test in self._expressions.tests(one))
        return " AND ".join(tests) or "1 = 1"
