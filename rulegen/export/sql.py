"""SQL: a bare CASE expression, or a whole query over a table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from rulegen.errors import OptionError, look_up
from rulegen.export.blocks import Block, harmless, summary
from rulegen.export.dialects import DEFAULT_DIALECT, DIALECTS, Dialect
from rulegen.export.sql_conditions import StoredColumn, on_normalised, on_stored
from rulegen.export.sql_literals import result
from rulegen.export.sql_names import (
    output_names,
    quoted,
    require_distinct_inputs,
    table_parts,
    unused_name,
)
from rulegen.export.templating import fill
from rulegen.rules.conditions import Condition
from rulegen.rules.ruleset import Policy, Rule, RuleSet

T = TypeVar("T")

_MANY_CONDITIONS = 200
# Engines limit the depth of a sum and the arguments of a function, so long ones are nested.
_GROUP_SIZE = 40


@dataclass(frozen=True)
class SqlBlock(Block):
    confidence: str
    # The outcome, safe in a comment.
    label: str


@dataclass(frozen=True)
class Candidate:
    """A class under voting. `rules` is a nested list of its rules, to be summed."""

    name: str
    outcome: str
    label: str
    rules: list[object]
    strongest_first: list[SqlBlock]


def render_sql(
    rule_set: RuleSet, dialect: str = DEFAULT_DIALECT, table: str | None = None, prefix: str = ""
) -> str:
    engine = look_up("dialect", dialect, DIALECTS)
    require_distinct_inputs(rule_set, engine)
    if table is not None:
        return _query(rule_set, engine, table, prefix)
    if prefix:
        raise OptionError(
            "--prefix names the output columns of a whole query, so it needs --table."
        )
    stored = _stored_columns(rule_set, engine, qualifier="")
    logic = _logic(rule_set, engine, lambda test: on_stored(test, stored[test.column]))
    return fill("sql/expression.sql.j2", **logic)


def _query(rule_set: RuleSet, dialect: Dialect, table: str, prefix: str) -> str:
    parts = table_parts(table)
    stored = _stored_columns(rule_set, dialect, qualifier="source.")
    # SQLite will not let a subquery's column be called true or false.
    aliases = {
        name: quoted(
            unused_name(name, stored) if name.lower() in ("true", "false") else name, dialect
        )
        for name in stored
    }

    def write(test: Condition) -> list[str]:
        return on_normalised(test, stored[test.column].column, aliases[test.column], dialect)

    return fill(
        dialect.query,
        table=".".join(quoted(part, dialect) for part in parts),
        target=harmless(rule_set.target or ""),
        advice=dialect.advice_when_large if rule_set.n_conditions > _MANY_CONDITIONS else "",
        inputs=[(column.normalised, aliases[name]) for name, column in stored.items()],
        outputs=output_names(rule_set, prefix, dialect),
        unused=lambda wanted: unused_name(wanted, [*stored, *parts]),
        **_logic(rule_set, dialect, write),
    )


def _stored_columns(rule_set: RuleSet, dialect: Dialect, qualifier: str) -> dict[str, StoredColumn]:
    tests: dict[str, list[Condition]] = {column.name: [] for column in rule_set.used_columns}
    for rule in rule_set.rules:
        for condition in rule.conditions:
            tests[condition.column].append(condition)
    return {
        column.name: StoredColumn.of(
            column, qualifier + quoted(column.name, dialect), tests[column.name], dialect
        )
        for column in rule_set.used_columns
    }


def _logic(
    rule_set: RuleSet, dialect: Dialect, write: Callable[[Condition], list[str]]
) -> dict[str, object]:
    """What the templates need to write the deciding CASE."""

    def block(rule: Rule) -> SqlBlock:
        return SqlBlock(
            rule.id,
            [test for condition in rule.conditions for test in write(condition)],
            result(rule.outcome, dialect),
            rule.votes,
            summary(rule_set, rule),
            result(rule_set.confidence(rule), dialect),
            harmless(rule.outcome),
        )

    blocks = [block(rule) for rule in rule_set.rules]
    candidates = _candidates(rule_set, blocks) if rule_set.policy is Policy.VOTE else []
    overflows = sum(abs(rule.votes) for rule in rule_set.rules) >= 2**31
    return {
        "dialect": dialect,
        "rules": blocks,
        "default": block(rule_set.default),
        "candidates": candidates,
        "candidate_groups": _nested(candidates),
        "no_votes": "CAST(0 AS BIGINT)" if overflows else "0",
    }


def _candidates(rule_set: RuleSet, blocks: list[SqlBlock]) -> list[Candidate]:
    names = [column.name for column in rule_set.used_columns]
    pairs = list(zip(rule_set.rules, blocks, strict=True))
    by_class = [[block for rule, block in pairs if rule.outcome == one] for one in rule_set.classes]
    return [
        Candidate(
            unused_name(f"votes_{position}", names),
            own[0].outcome,
            own[0].label,
            _nested(own),
            sorted(own, key=lambda block: -block.votes),
        )
        for position, own in enumerate(by_class, start=1)
        if own
    ]


def _nested(items: list[T]) -> list[object]:
    if len(items) <= _GROUP_SIZE:
        return list(items)
    return _nested([items[at : at + _GROUP_SIZE] for at in range(0, len(items), _GROUP_SIZE)])
