"""SQL: a bare CASE expression, or a whole query over a table."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from rulegen.export.blocks import harmless
from rulegen.export.sql.conditions import on_normalised, on_stored
from rulegen.export.sql.deciding import GROUP_SIZE, deciding_case
from rulegen.export.sql.dialect import Dialect
from rulegen.export.sql.dialects import DEFAULT_DIALECT, DIALECTS
from rulegen.export.sql.literals import result
from rulegen.export.sql.names import input_names, output_names, quoted, table_parts, unused_name
from rulegen.export.sql.options import QueryShape, SqlNames
from rulegen.export.sql.readings import StoredColumn
from rulegen.export.sql.totals import Case, Outputs
from rulegen.export.templating import fill
from rulegen.rules import scoring
from rulegen.rules.columns import Label
from rulegen.rules.conditions import Condition
from rulegen.rules.points import scale_of
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import ExportError, OptionError, look_up

_MANY_CONDITIONS = 200


class Output(NamedTuple):
    """A column that follows from the rule id: its name, and (id, literal) pairs by id."""

    name: str
    by_id: list[tuple[int, str]]

    @property
    def groups(self) -> list[list[tuple[int, str]]]:
        size = max(GROUP_SIZE, int(len(self.by_id) ** 0.5) + 1)
        return [self.by_id[at : at + size] for at in range(0, len(self.by_id), size)]

    @property
    def array(self) -> list[str]:
        """The literal of each id from 0, or nothing if the ids leave too many gaps."""
        literals, (last, filler) = dict(self.by_id), self.by_id[-1]
        return (
            [literals.get(n, filler) for n in range(last + 1)]
            if last < 2 * len(literals) + 9
            else []
        )


@dataclass(frozen=True, kw_only=True)
class SqlOptions(QueryShape, SqlNames):
    dialect: str = DEFAULT_DIALECT


def render_sql(rule_set: RuleSet, **given: Any) -> str:
    options = SqlOptions(**given)
    dialect = look_up("dialect", options.dialect, DIALECTS)
    if options.table is not None:
        return _within_size(_query(rule_set, dialect, options, options.table), dialect)
    for name in ("view", "probabilities", "reasons", "prefix", "rename_output"):
        if getattr(options, name):
            raise OptionError(
                f"--{name.replace('_', '-')} shapes a whole query, so it needs --table."
            )
    stored = stored_columns(rule_set, dialect, "", options.rename_input)

    def write(test: Condition) -> list[str]:
        return on_stored(test, stored[test.column])

    logic = deciding_case(rule_set, dialect, stored, write, str, is_bare=True)
    return _within_size(
        fill(f"sql/{'points_' * bool(rule_set.scale)}expression.sql.j2", **logic), dialect
    )


def _query(rule_set: RuleSet, dialect: Dialect, options: SqlOptions, table: str) -> str:
    stored, parts = (
        stored_columns(rule_set, dialect, dialect.qualifier, options.rename_input),
        table_parts(table),
    )
    inputs = [*input_names(rule_set, options.rename_input, dialect).values(), rule_set.target or ""]
    values = _output_values(rule_set, options.probabilities)
    wanted = scoring.output_names(rule_set, options.probabilities, options.reasons)
    names = output_names(wanted, options.rename_output, options.prefix, inputs, dialect)
    taken = [*inputs, *parts, *names, *["true", "false"]]

    def unused(wanted: str) -> str:
        return unused_name(dialect.alias_prefix + wanted, taken)

    # SQLite will not let a subquery's column be called true or false.
    aliases = {}
    for name in stored if dialect.reads_once else ():
        alias = options.rename_input.get(name, name)
        if dialect.alias_prefix or alias.lower() in ("true", "false"):
            taken.append(alias := unused(alias))
        aliases[name] = quoted(alias, dialect)

    def write(test: Condition) -> list[str]:
        if not dialect.reads_once:
            return on_stored(test, stored[test.column])
        return on_normalised(test, stored[test.column].column, aliases[test.column], dialect)

    ids = [rule.id for rule in rule_set.with_default]
    *outputs, rule_column = columns = [quoted(name, dialect) for name in names]

    def scored(references: list[str]) -> list[tuple[str | Case, str]]:
        """A scorecard's outputs, from where the template keeps its totals and then any codes."""
        n_totals = len(scale_of(rule_set).scores)
        found = Outputs(rule_set, dialect, references[:n_totals], references[-1])
        return list(
            zip(found.columns(options.probabilities, options.reasons), columns, strict=True)
        )

    return fill(
        dialect.query,
        table=qualified(table, dialect),
        view=options.view and qualified(options.view, dialect),
        target=harmless(rule_set.target or ""),
        is_large=rule_set.n_conditions > _MANY_CONDITIONS,
        inputs=[(stored[name].normalised, alias) for name, alias in aliases.items()],
        outputs=[
            Output(
                name, sorted(zip(ids, (result(value, dialect) for value in column), strict=True))
            )
            for name, column in zip(outputs, values.values(), strict=False)
        ],
        rule_column=rule_column,
        scored=scored,
        **deciding_case(rule_set, dialect, stored, write, unused, n_reasons=options.reasons),
    )


def qualified(table: str, dialect: Dialect) -> str:
    return ".".join(quoted(part, dialect) for part in table_parts(table))


def _output_values(rule_set: RuleSet, probabilities: bool) -> dict[str, list[Label | None]]:
    """Each output's value for each rule, and then for the default."""
    rules = rule_set.with_default
    values: dict[str, list[Label | None]] = {
        "prediction": [rule.outcome for rule in rules],
        "confidence": [rule_set.confidence(rule) for rule in rules],
    }
    if probabilities and rule_set.is_regression:
        raise ExportError("These rules predict a number, so they have no probabilities.")
    by_rule = [rule_set.probabilities(rule) for rule in rules]
    for index, label in enumerate(rule_set.classes if probabilities else ()):
        values[f"probability_{label}"] = [shares[index] if shares else None for shares in by_rule]
    return values


def stored_columns(
    rule_set: RuleSet, dialect: Dialect, qualifier: str, renamed: Mapping[str, str]
) -> dict[str, StoredColumn]:
    names = input_names(rule_set, renamed, dialect)
    tests: dict[str, list[Condition]] = {column.name: [] for column in rule_set.used_columns}
    for rule in rule_set.rules:
        for condition in rule.conditions:
            tests[condition.column].append(condition)
    return {
        column.name: StoredColumn(
            column, qualifier + quoted(names[column.name], dialect), dialect, (*tests[column.name],)
        )
        for column in rule_set.used_columns
    }


def _within_size(sql: str, dialect: Dialect) -> str:
    if dialect.escapes_in_names and len(sql.encode()) > dialect.most_bytes:
        # No name or text here spans lines, so each line's margin and comment can go.
        sql = re.sub(r"^ *(--.*\n)?", "", sql, flags=re.MULTILINE)
    if len(sql.encode()) > dialect.most_bytes:
        raise ExportError(
            f"This SQL has {len(sql.encode()):,} bytes, and {dialect.title} takes "
            f"{dialect.most_bytes:,} with its default settings. Fit again with --max-rules."
        )
    return sql
