"""SQL that rulegen wrote, which is known by its comments. templates/sql/ shows their shapes."""

import re
from typing import Any

from sqlglot import exp

from rulegen.export.sql.dialects import DIALECTS
from rulegen.load.source import Source
from rulegen.load.sql.constants import NotConstantError, value_of
from rulegen.load.sql.parsing import name_of
from rulegen.load.sql.queries import Decision
from rulegen.load.sql.script import Script
from rulegen.rules.policies import POINTS

# These are sought in the plain text. The first says how to cut the text into tokens, and the others
# are reasons not to try.
_AUTHOR = re.compile(r"-- (?:Rules.*, w|W)ritten by rulegen for (.+)\.\r?\n")
_NOTATION_NOTE = re.compile(r"-- Numbers and dates in text .* notation")
_TYPES_NOTE = re.compile("-- It relies on these column types")
_DERIVED_NOTE = re.compile("-- (In expressions, case counts|The last outputs are those that)")
_VOTING_NOTE = re.compile("\n-- (The|Every rule .*, and the) class with most votes wins")
_POINTS_NOTE = re.compile(re.escape(f"-- {POINTS.summary}"))
_QUERY_HEADING = "-- Rules"

_GUARD_NOTE = re.compile(r" No answer if .* cannot be read\s*")
_RULE_ID = re.compile(r"(rulegen_)?rule_id_*")
_FIRST_STEP = re.compile("inputs_*")


def exported_dialect(text: str) -> str | None:
    """The dialect that rulegen wrote the text for, or None if it is someone else's."""
    found = _AUTHOR.search(text)
    titles = {dialect.title: name for name, dialect in DIALECTS.items()}
    return titles.get(found[1]) if found else None


def refuse_one_way_export(source: Source) -> None:
    if found := _POINTS_NOTE.search(source.text):
        raise source.error(
            found.start(),
            "This is a scorecard that rulegen exported, which it does not read back. Use the rule "
            "text that it was exported from.",
        )
    if found := _NOTATION_NOTE.search(source.text):
        raise source.error(
            found.start(),
            "This SQL reads a column in a notation of its own, which cannot be imported. Use the "
            "rule text that it was exported from.",
        )
    if found := _TYPES_NOTE.search(source.text):
        raise source.error(
            found.start(),
            "This SQL relies on column types, so it leaves out part of what the rules mean. Use "
            "the rule text that it was exported from.",
        )
    if found := _DERIVED_NOTE.search(source.text):
        raise source.error(
            found.start(),
            "This SQL has expressions or further outputs, which rulegen does not read back from "
            "its own exports. Use the rule text that it was exported from.",
        )
    if is_whole_query(source) and _VOTING_NOTE.search(source.text):
        raise source.error(0, "A query that adds votes cannot be imported.")


def without_dbt_escapes(source: Source) -> Source:
    """In a dbt model, a brace that would open one of Jinja's marks is written as an expression."""
    return Source(source.name, source.text.replace("{{ '{' }}", "{"))


def is_whole_query(source: Source) -> bool:
    return source.text.lstrip().startswith(_QUERY_HEADING)


def drop_guards(case: exp.Expr, script: Script) -> None:
    """Rules refuse an unreadable cell by themselves, so they need no arm that does so."""
    for choice in list(case.find_all(exp.Case)):
        choice.set("ifs", [arm for arm in choice.args["ifs"] if not _is_guard(arm, script)])


def decision_of_query(script: Script) -> Decision:
    """The query works out a rule id, and then looks up that rule's prediction."""
    try:
        query = script.statements[0]
        _spread_shared_readings(query)
        named = _named_values(query)
        (rule_id,) = (
            value for name, value in named if _RULE_ID.fullmatch(name.name) and not name.quoted
        )
        # Only the readings of the table's columns and the outputs have names in quotes.
        quoted = [(name, value) for name, value in named if name.quoted]
        readings = {name_of(name): value for name, value in quoted if _is_in_first_step(name)}
        look_up = next(value for name, value in quoted if not _is_in_first_step(name))
        return Decision(rule_id, None, readings, _predictions(query, look_up, script))
    except (NotConstantError, LookupError, StopIteration, ValueError):
        raise script.source.error(
            0, "This query has changed since rulegen wrote it. Import its CASE alone."
        ) from None


def _spread_shared_readings(query: exp.Expr) -> None:
    """Undo what export/sql/cleaning.py does, so that each column has a reading of its own."""
    for call in list(query.find_all(exp.Coalesce)):
        # PostgreSQL's coalesce(gaps[1], x::float8).
        if isinstance(call.this, exp.Bracket):
            call.replace(call.expressions[0])
    aliases = {item.alias: item.this for item in query.find_all(exp.Alias)}
    for item in [item for step in query.find_all(exp.CTE) for item in step.this.expressions]:
        # DuckDB's f(COLUMNS(numbers.*)), where numbers is struct_pack(a, b).
        if not isinstance(item, exp.Alias) and (star := item.find(exp.Columns)):
            for column in aliases[star.this.table].find_all(exp.Column):
                reading = item.copy()
                for one in list(reading.find_all(exp.Columns)):
                    one.replace(column.copy())
                item.parent.append("expressions", exp.Alias(this=reading, alias=column.this.copy()))


def _is_guard(arm: exp.If, script: Script) -> bool:
    if not isinstance(arm.args["true"], exp.Null):
        return False
    return any(map(_GUARD_NOTE.fullmatch, script.when_of(arm).comments))


def _named_values(query: exp.Expr) -> list[tuple[exp.Identifier, exp.Expr]]:
    named = [(item.args["alias"], item.this) for item in query.find_all(exp.Alias, bfs=False)]
    for table in query.find_all(exp.JSONTable):
        columns = table.args["schema"].expressions
        for column, value in zip(columns, table.this.expressions, strict=True):
            named.append((column.this, _as_carried(value) if column.this.quoted else value))
    return named


def _as_carried(value: exp.Expr) -> exp.Expr:
    """A reading, without the conversion that lets JSON carry it."""
    is_converted = isinstance(value, exp.Cast) and not value.to.is_type("date")
    return value.this if is_converted else value


def _is_in_first_step(name: exp.Expr) -> bool:
    step = name.find_ancestor(exp.CTE, exp.Lateral, exp.Table)
    return step is not None and bool(_FIRST_STEP.fullmatch(step.alias))


def _predictions(query: exp.Expr, look_up: exp.Expr, script: Script) -> dict[Any, Any]:
    """By rule id. They are in a table of VALUES, in an array, or in CASEs on the id."""
    if values := query.find(exp.Values):
        pairs = [row.expressions[:2] for row in values.expressions]
    elif array := look_up.find(exp.Array):
        return {rule_id: value_of(item, script) for rule_id, item in enumerate(array.expressions)}
    else:
        cases = (case for case in look_up.find_all(exp.Case) if case.this)
        pairs = [[arm.this, arm.args["true"]] for case in cases for arm in case.args["ifs"]]
    if not pairs:
        raise LookupError
    return {value_of(rule_id, script): value_of(outcome, script) for rule_id, outcome in pairs}
