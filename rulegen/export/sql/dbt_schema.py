"""The schema file that describes a dbt model, and tests it on probe rows and examples."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from rulegen.export.sql.dbt import OPENING_BRACE, DbtOptions, dbt_options, render_dbt_models
from rulegen.export.sql.dialect import Dialect
from rulegen.export.sql.dialects import DIALECTS
from rulegen.export.sql.inputs import stored_columns
from rulegen.export.sql.layout import wrapped
from rulegen.export.sql.literals import can_hold, result
from rulegen.export.sql.names import input_names, output_name, unused_name
from rulegen.export.sql.probes import probes_for
from rulegen.export.sql.query import relied_on
from rulegen.export.sql.readings import StoredColumn
from rulegen.export.sql.storage import Storage
from rulegen.export.sql.typed import KnownTypeColumn
from rulegen.export.templating import fill
from rulegen.plan.comments import harmless
from rulegen.plan.plan import Plan
from rulegen.plan.policies import plan_of
from rulegen.rules.columns import Kind, Value
from rulegen.rules.expressions import MISSING, Constant
from rulegen.rules.record import Example
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows, Totals, decide
from rulegen.rules.spelling import as_kind, native
from rulegen.support.errors import ExportError, OptionError

# By the first word of an output's name. A later export leaves descriptions to the user, so these
# must stay true when the rules change.
DESCRIPTIONS = {
    "prediction": "The predicted class or number. It is NULL if a cell of the row cannot be read.",
    "confidence": "The probability of the prediction, from 0 to 1, or NULL if it is not known.",
    "probability": "The probability of this class, from 0 to 1, or NULL if it is not known.",
    "rule": "The number of the rule that decided the row, or 0 for the default.",
    "points": "The base, plus the points of every rule that matches the row.",
    "factor": "The product of the factors of every rule that matches the row, without the base.",
    "reason": "A characteristic on which the row lost points, from the largest loss down.",
    # The further outputs, whose names are the user's.
    "OUTPUT": "The name of the rule that decided the row, or NULL if it has none.",
    "SET": "What the rule that decided the row sets, or NULL if it sets nothing.",
}
# For the operands in a row without NULLs. Values from several probes could overflow together.
_PLAIN_VALUES: dict[Kind, Value] = {
    Kind.NUMBER: 0.0,
    Kind.INTEGER: 0,
    Kind.TEXT: "a",
    Kind.BOOLEAN: False,
    Kind.DATE: date(2000, 1, 1),
    Kind.TIMESTAMP: datetime(2000, 1, 1),
}
# dbt writes an expected text into its SQL without escaping these, and expands Jinja in it.
_UNSAFE_IN_A_TEXT = re.compile(r"['\\{}]")
# A number of up to this many characters is exact as a decimal too.
_SHORT_NUMBER = 15
_MOST_CHARACTERS_OF_A_NAME = 40
# SQLite joins at most 500 queries with UNION, so the rows are spread over several tests.
_ROWS_IN_A_TEST = 200
# Where the query of a test stands in the schema file.
_MARGIN = " " * 10
_TYPE_TEST_MARGIN = " " * 14


def render_dbt_schema(rule_set: RuleSet, **given: Any) -> str:
    # Rendering the model first gives the same errors for wrong options as that export does.
    is_chain = len(render_dbt_models(rule_set, **given)) > 1
    options = dbt_options(given)
    dialect = DIALECTS[options.dialect]
    if not re.fullmatch(r"[\w .$-]+", f"{options.source or ''}{options.table}"):
        raise OptionError(f"dbt's tests cannot read {options.relation}. Give it a plainer name.")
    catalog = relied_on(rule_set, dialect, options)
    stored = stored_columns(rule_set, dialect, "", options.rename_input, catalog)
    plan = plan_of(rule_set, options.reasons)
    outputs = plan.output_names(options.probabilities)
    names = {output: output_name(output, options, dialect) for output in outputs}
    described = {output: DESCRIPTIONS.get(output.partition("_")[0]) for output in outputs}
    described |= {
        output: DESCRIPTIONS["OUTPUT" if output == rule_set.name_output else "SET"]
        for output in plan.further
    }
    if dialect.texts.empty_is_null:
        rule_set = rule_set.with_empty_missing()
    tests = _UnitTests(plan, rule_set, dialect, stored, options, names)
    return fill(
        "sql/dbt_schema.yml.j2",
        model=options.name,
        relation=options.relation,
        text=partial(json.dumps, ensure_ascii=False),
        columns=[
            (names[output], word, described[output], *allowed)
            for (output, word), allowed in zip(
                _as_words(names).items(),
                _allowed(plan, options.probabilities, dialect),
                strict=True,
            )
        ],
        type_tests=_type_tests(stored, dialect),
        # A unit test can only replace the direct input of a model, which in a chain is a part.
        tests=[] if is_chain else [*tests.on_probes(), *tests.on_examples()],
    )


def _as_words(names: Iterable[str]) -> dict[str, str]:
    """For each name, a distinct word that can be part of a test's name."""
    words: dict[str, str] = {}
    for name in names:
        words[name] = unused_name(re.sub(r"\W", "_", name), words.values())
    return words


def _type_tests(stored: Mapping[str, StoredColumn], dialect: Dialect) -> list[tuple[str, str]]:
    """For each type that the model relies on: words for the test's name, and its SQL."""
    return [
        (
            f"{word}_has_the_stated_type",
            wrapped(
                type_check(column.storage, column.reference, dialect), dialect, _TYPE_TEST_MARGIN
            ),
        )
        for name, word in _as_words(stored).items()
        if isinstance(column := stored[name], KnownTypeColumn)
    ]


def type_check(storage: Storage, column: str, dialect: Dialect) -> str:
    """An aggregate that gives 1 if the column has this type, and otherwise 0 or an error."""
    test = dialect.types.tests[storage].format(x=column)
    return f"COALESCE(MIN(CASE WHEN NOT (\n    {test}\n) THEN 0 ELSE 1 END), 1)"


def _require_plain(names: Iterable[str]) -> None:
    for name in names:
        if OPENING_BRACE.search(name) or not name.isprintable():
            raise ExportError(
                f"dbt's tests cannot hold the name {name!r}. Give the column another with "
                "--rename-input or --rename-output."
            )


def _value(value: Any, dialect: Dialect) -> str:
    """dbt expands parts of this file twice, so a text is cut up until it has none of its marks."""
    if not (isinstance(value, str) and OPENING_BRACE.search(value)):
        return result(value, dialect)
    opening, separator, closing = dialect.query.concat
    pieces = (result(piece, dialect) for piece in re.split(r"(?<=\{)(?=[{%#])", value))
    return opening + f" {separator}".join(pieces) + closing


def _allowed(plan: Plan, probabilities: bool, dialect: Dialect) -> Iterator[tuple[bool, list[str]]]:
    """For each output: whether every row has it, and the values that it may have, as SQL."""
    by_answer = (plan.as_columns(answer, probabilities) for answer in plan.answers)
    predictions, *figures, bases = zip(*by_answer, strict=True)
    yield MISSING not in predictions, [_value(label, dialect) for label in plan.classes]
    yield from ((MISSING not in values, []) for values in figures)
    yield True, [str(basis.value) for basis in bases if isinstance(basis, Constant)]
    texts = [_value(text, dialect) for text in plan.reason_texts]
    yield from [(False, texts)] * plan.n_reasons
    for values in zip(*(answer.further for answer in plan.answers), strict=True):
        constants = [value.value for value in values if isinstance(value, Constant)]
        is_listed = len(constants) == len(values)
        texts = [_value(one, dialect) for one in dict.fromkeys(constants) if isinstance(one, str)]
        yield is_listed and None not in constants, texts * is_listed


class _UnitTest(NamedTuple):
    """`name` follows the model's. The rows are a query, since dbt would round plain ones."""

    name: str
    description: str
    query: str
    expected: list[dict[str, Any]]


@dataclass(frozen=True)
class _UnitTests:
    """`names` has each output's column."""

    plan: Plan
    rule_set: RuleSet
    dialect: Dialect
    stored: Mapping[str, StoredColumn]
    options: DbtOptions
    names: Mapping[str, str]

    def on_probes(self) -> Iterator[_UnitTest]:
        rule_set = self.rule_set
        # A predicted number follows from the rule's id or the points.
        unchecked = ["confidence", *["prediction"] * rule_set.is_regression]
        probes = self._exact_probes
        for start in range(0, len(probes), _ROWS_IN_A_TEST):
            # A union takes its types from its first row, so that one has no NULL.
            records = [self._full_row, *probes[start : start + _ROWS_IN_A_TEST]]
            decided = decide(rule_set, Rows.of(rule_set.used_columns, records)).outputs(False, None)
            checked = {
                output: [self._expected(output, value) for value in values.tolist()]
                for output, values in decided.items()
                if output not in unchecked and all(self._can_state(output, one) for one in values)
            }
            selects = (
                self._select(n, {name: self._literal(name, row[name]) for name in self.stored})
                for n, row in enumerate(records)
            )
            yield _UnitTest(
                "agrees_with_rulegen" + (f"_{start // _ROWS_IN_A_TEST + 1}" if start else ""),
                f"Rows on and beside every threshold, from {self.plan.credit}.",
                wrapped("\n".join(selects), self.dialect, _MARGIN),
                [
                    {self._key: n} | {self.names[name]: one[n] for name, one in checked.items()}
                    for n in range(len(records))
                ],
            )

    def on_examples(self) -> Iterator[_UnitTest]:
        """An example is left out if a column cannot hold its cell, or dbt can compare nothing."""
        words: list[str] = []
        for number, example in enumerate(self.rule_set.examples, 1):
            word = "_".join(re.findall("[a-z0-9]+", (example.name or "").lower()))
            words.append(unused_name(word[:_MOST_CHARACTERS_OF_A_NAME] or str(number), words))
            stated = {"prediction": example.outcome} | dict(example.outputs)
            stated |= {} if example.rule is None else {"rule": example.rule}
            checked = [output for output in stated if self._can_state(output, stated[output])]
            left_out = " and ".join(output for output in stated if output not in checked)
            title = f"Example {number}" + (f" ({harmless(example.name)})" if example.name else "")
            title += f", but for its {left_out}" * bool(left_out)
            cells = self._cells_of(example)
            if checked and all(cells.values()):
                expected = {self.names[one]: self._expected(one, stated[one]) for one in checked}
                yield _UnitTest(
                    f"rulegen_example_{words[-1]}",
                    f"{title}, from {self.plan.credit}.",
                    wrapped(self._select(0, cells), self.dialect, _MARGIN),
                    [expected],
                )

    def _cells_of(self, example: Example) -> dict[str, str]:
        given, cells = dict(example.cells), {}
        for name, stored in self.stored.items():
            value = given.get(name)
            cell = _cell(None if value is None else as_kind(value, stored.column.kind), stored)
            # A bare NULL would have no type.
            sample = _cell(self._full_row[name], stored)
            cells[name] = f"NULLIF({sample}, {sample})" if cell == "NULL" else cell
        return cells

    @cached_property
    def _literal(self) -> Callable[[str, Any], str]:
        """`_cell` by a column's name. The probes repeat their values, so it is remembered."""
        return lru_cache(None, typed=True)(lambda name, value: _cell(value, self.stored[name]))

    @cached_property
    def _probes(self) -> list[dict[str, Any]]:
        return [
            probe
            for probe in probes_for(self.rule_set, self.dialect)
            if all(self._literal(name, probe[name]) for name in self.stored)
        ]

    @cached_property
    def _exact_probes(self) -> list[dict[str, Any]]:
        """dbt compares doubles exactly, and engines differ in the last digit of a power.

        So a card that multiplies is tested only on the rows that take no step on a slope.
        """
        rule_set = self.rule_set
        if self.plan.basis != "factor":
            return self._probes
        records = [self._full_row, *self._probes]
        decisions = decide(rule_set, Rows.of(rule_set.used_columns, records))
        assert isinstance(decisions, Totals)
        first, *others = sum(decisions.steps.values(), np.zeros(len(records))).tolist()
        if first or not any(total.multiplies for total in self.plan.totals):
            return []
        return [probe for probe, steps in zip(self._probes, others, strict=True) if not steps]

    @cached_property
    def _full_row(self) -> dict[str, Any]:
        def sample(name: str, column: StoredColumn) -> Any:
            if column.is_operand:
                return _PLAIN_VALUES[column.column.kind]
            return next((one[name] for one in self._probes if one[name] is not None), None)

        return {name: sample(name, column) for name, column in self.stored.items()}

    @cached_property
    def _key(self) -> str:
        """The column that numbers the rows."""
        inputs = input_names(self.rule_set, self.options.rename_input, self.dialect)
        _require_plain([*map(inputs.__getitem__, self.stored), *self.names.values()])
        return unused_name("probe", [*inputs.values(), *self.names.values()])

    def _select(self, number: int, cells: Mapping[str, str]) -> str:
        named = {self._key: str(number)} | {self.stored[n].reference: v for n, v in cells.items()}
        items = named.values() if number else (f"{v} AS {name}" for name, v in named.items())
        opening = "UNION ALL SELECT" if number else "SELECT"
        return f"{opening} {', '.join(items)} {self.dialect.query.no_table}".rstrip()

    def _can_state(self, output: str, value: Any) -> bool:
        if output == "prediction" and self.rule_set.classes:
            return _can_be_expected(self.rule_set)
        if output == "prediction" and self.plan.basis == "factor":
            return False
        if isinstance(value, str):
            return value.isprintable() and not _UNSAFE_IN_A_TEXT.search(value)
        # Where a timestamp is an instant, dbt would read the expected one in the session's zone.
        is_instant = self.dialect.types.assumed.get(Kind.TIMESTAMP) is Storage.ZONED
        return not (isinstance(value, datetime) and is_instant)

    def _expected(self, output: str, value: Any) -> Any:
        """dbt casts it to the output's type. As text, a long number keeps its digits."""
        if value is None or value != value:
            return None
        kind = self.rule_set.further_outputs.get(output)
        value = as_kind(value, kind) if kind else native(value)
        if isinstance(value, datetime):
            return value.isoformat(" ", self.dialect.literals.timestamp_precision)
        is_long = isinstance(value, float) and ("e" in repr(value) or repr(value)[_SHORT_NUMBER:])
        return str(value) if is_long or isinstance(value, date) else value


def _can_be_expected(rule_set: RuleSet) -> bool:
    """Whether a unit test can state the expected prediction.

    dbt does not escape every text or keep every digit. For such classes the test checks only the
    rule's number or the points, from which the prediction follows.
    """
    labels = [native(label) for label in rule_set.classes]
    return bool(labels) and all(
        harmless(label) == label if isinstance(label, str) else not isinstance(label, float)
        for label in labels
    )


def _cell(value: Any, stored: StoredColumn) -> str:
    """A probe's value as a literal of the column's type, or "" if that type cannot hold it."""
    column, dialect = stored.column, stored.dialect
    if value is None or (value == "" and dialect.texts.empty_is_null):
        return "NULL"
    if isinstance(stored, KnownTypeColumn) and (converted := stored.converted(value)) is not None:
        return converted
    if isinstance(value, float) and not can_hold(value, dialect):
        return ""
    return _value(float(value) if column.kind is Kind.NUMBER else value, dialect)
