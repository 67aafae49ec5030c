"""A SQL CASE expression to a rule set: the steps, from top to bottom."""

from dataclasses import replace
from typing import Any

from rulegen.export.sql.dialects import DIALECTS
from rulegen.load.source import Source
from rulegen.load.sql import exported
from rulegen.load.sql.column_types import ColumnTypes
from rulegen.load.sql.comments import comments_of
from rulegen.load.sql.endings import Ending, endings_of
from rulegen.load.sql.first_match import first_match_list
from rulegen.load.sql.names import ColumnNames
from rulegen.load.sql.predicates import Predicates
from rulegen.load.sql.queries import Decision, find_decision
from rulegen.load.sql.running import running_sqlglot
from rulegen.load.sql.script import Script
from rulegen.load.sql.subjects import Subjects
from rulegen.load.text.columns import yes_and_no
from rulegen.rules.columns import Column
from rulegen.rules.conditions import values_of
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import look_up


def import_case(
    text: str, name: str = "<sql>", dialect: str | None = None, column: str | None = None
) -> RuleSet:
    source = Source.of(name, text, keep_line_ends=True)
    if dialect is not None:
        look_up("dialect", dialect, DIALECTS)
    try:
        with running_sqlglot():
            return _rule_set(*_decision(source, dialect, column))
    except RecursionError:
        # Brackets are counted beforehand, but a chain such as x::a::b::… nests without them.
        raise source.error(0, "This nests too deep to be read.") from None


def _decision(source: Source, dialect: str | None, column: str | None) -> tuple[Decision, Script]:
    if (written_for := exported.exported_dialect(source)) is None:
        script = Script(source, dialect)
        return find_decision(script, column), script
    exported.refuse_one_way_export(source)
    script = Script(source, dialect or written_for)
    find = exported.decision_of_query if exported.is_whole_query(source) else find_decision
    decision = find(script)
    exported.drop_guards(decision.case, script)
    return decision, script


def _rule_set(decision: Decision, script: Script) -> RuleSet:
    names, types = ColumnNames(script), ColumnTypes(script)
    predicates = Predicates(Subjects(script, names, decision.aliases), types)
    endings = [
        ending._replace(conditions=tuple(map(types.settled, ending.conditions)))
        for ending in endings_of(decision, predicates, script)
    ]
    heading: tuple[str, ...] = ()
    # The comments of rulegen's own SQL hold figures, which new rules do not have.
    if not exported.exported_dialect(script.source):
        heading, comments = comments_of(decision.case, [e.place for e in endings], script)
        endings = [e._replace(comments=some) for e, some in zip(endings, comments, strict=True)]
    rules = first_match_list(endings, _columns(endings, types, names), decision.target, script)
    return replace(rules, comments=heading) if heading else rules


def _columns(endings: list[Ending], types: ColumnTypes, names: ColumnNames) -> dict[str, Column]:
    tested: dict[str, set[Any]] = {name: set() for name in types.columns}
    for test in (test for ending in endings for test in ending.conditions):
        tested[test.column].update(values_of(test))
    return {
        name: replace(
            column,
            categories=column.categories or yes_and_no(tested[name]),
            any_case=names.is_in_any_case(name),
        )
        for name, column in types.columns.items()
    }
