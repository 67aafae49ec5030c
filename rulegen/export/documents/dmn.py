"""A DMN decision table."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from rulegen.export.arithmetic import Arithmetic
from rulegen.export.code.python import NAMING
from rulegen.export.documents.dmn_rows import TableRows
from rulegen.export.documents.feel import FUNCTION_NAMES, literal, operand, step_texts
from rulegen.export.documents.rule_engines import flat_plan, label_kind, xml_text
from rulegen.export.documents.text import spell_let
from rulegen.export.single_steps import SingleSteps, single_steps
from rulegen.export.templating import fill
from rulegen.plan.operators import (
    AS_DOUBLE,
    HIGHEST,
    NOT_NEGATIVE,
    POWER,
    POWER_OF_TWO,
    WHOLE_STEPS,
)
from rulegen.plan.plan import Arm, Plan, Points, Term, leaves
from rulegen.rules.axes import markers_of
from rulegen.rules.columns import LARGEST_EXACT_DOUBLE, Column, Kind
from rulegen.rules.conditions import Either, simple_conditions
from rulegen.rules.derived import Let
from rulegen.rules.expressions import Expression, names_in
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import ExportError

# A name may not start with one of these (DMN 1.3, section 10.3.1.4).
_KEYWORDS = "and between else every external false for function if in instance not null of or "
_KEYWORDS += "return satisfies some then true"
_FEEL_TYPES = {
    Kind.TEXT: "string",
    Kind.BOOLEAN: "boolean",
    Kind.NUMBER: "number",
    Kind.INTEGER: "number",
    Kind.DATE: "date",
    Kind.TIMESTAMP: "date and time",
}
# An expression rounds a larger whole number to a double, as FEEL would not, so this type has none.
_EXACT_WHOLE = "tWholeNumber"
_NAMING = NAMING._replace(reserved=NAMING.reserved | {*_KEYWORDS.split()})


class DmnVariable(NamedTuple):
    """An input or, if it has an `expression`, a decision that works out a value."""

    id: str
    name: str
    about: str
    type: str
    expression: str = ""
    needs: tuple["DmnVariable", ...] = ()


# A row of a table: its description, its tests and its outputs.
Row = tuple[str | None, tuple[str, ...], list[str]]


class PointsTable(NamedTuple):
    """A decision that gives the points of its first matching row or, if `is_summed`, of all."""

    id: str
    name: str
    needs: list[DmnVariable]
    inputs: list[tuple[str, str, str]]
    rows: list[Row]
    is_summed: bool


def render_dmn(rule_set: RuleSet) -> str:
    if feature := rule_set.beyond_proofs:
        raise ExportError(f"DMN has no exact form of {feature}. Export SQL or a program instead.")
    """A list is one table. A scorecard has one for each characteristic, and then their sum."""
    plan = flat_plan(rule_set, "DMN")
    single, table = single_steps(plan), TableRows(rule_set, are_summed=bool(plan.totals))
    data, values = _variables(plan, single, rule_set.derivations.lets)
    names = {name: value.name for name, value in values.items()}
    # These names have capitals, which no input's has.
    totals = {one.name: one.name.replace("total", "points").capitalize() for one in plan.totals}

    def rows(arm: Arm[Any], results: list[str], inputs: list[str], about: str = "") -> list[Row]:
        name, rule_id = (arm.source.rule.name, arm.source.rule.id) if arm.source else (about, 0)
        return [(name, tests, results) for tests in table.of(arm.conditions, rule_id, inputs)]

    def table_input(name: str) -> tuple[str, str, str]:
        """A table reads a column by itself."""
        column, variable = single.columns[name], (data.get(name) or values[name]).name
        reading = _reading(variable, column) if name in data else variable
        return variable, _FEEL_TYPES[column.kind], reading

    def written(expressions: Iterable[Expression]) -> list[str]:
        return [_ARITHMETIC.write(one, {**plan.formulas, **totals}) for one in expressions]

    def given(points: Points) -> str:
        return str(points) if isinstance(points, int) else _ARITHMETIC.write(points, names)

    def points_table(id: str, name: str, arms: list[Arm[Points]], term: Term | None) -> PointsTable:
        """Of one characteristic or, without a `term`, of a whole ensemble."""
        tested = {test.column for arm in arms for test in simple_conditions(arm.conditions)}
        inputs, neutral = [one for one in table.axes if one in tested], term.neutral if term else ""
        slopes = (points for _, points in leaves(arms) if not isinstance(points, int))
        sloped = [values[name] for slope in slopes for name in names_in(slope)]
        return PointsTable(
            id,
            name,
            needs=[*dict.fromkeys([*(data.get(one) or values[one] for one in inputs), *sloped])],
            inputs=list(map(table_input, inputs)),
            rows=[row for arm, n in leaves(arms) for row in rows(arm, [given(n)], inputs, neutral)],
            is_summed=not neutral,
        )

    tables: list[PointsTable] = []
    sums: list[DmnVariable] = []
    for number, total in enumerate(plan.totals, 1):
        id, name = f"score_{number}", totals[total.name]
        if not all(term.name for term in total.terms):
            arms: list[Arm[Points]] = [
                *(arm for term in total.terms for arm in term.rules),
                Arm(total.base),
            ]
            tables.append(points_table(id, name, arms, None))
            continue
        words = NAMING._replace(reserved=frozenset()).variables(term.name for term in total.terms)
        parts = [
            points_table(
                f"{id}_{at}", f"{name}_for_{word}", [*term.rules, term.choices[0][-1]], term
            )
            for at, (term, word) in enumerate(zip(total.terms, words, strict=True), 1)
        ]
        tables += parts
        sign = " * " if total.multiplies else " + "
        added = sign.join([str(total.base), *(part.name for part in parts)])
        # Each part is a decision too, which is all that a requirement needs to know of it.
        needs = (DmnVariable(part.id, part.name, "", "number", part.name) for part in parts)
        sums.append(DmnVariable(id, name, total.title, "number", added, (*needs,)))
    answers = [
        written(plan.as_columns(answer, False))
        + [operand(given[at], names) for given in single.further.values()]
        for at, answer in enumerate(plan.answers)
    ]
    outputs = [name + "_" * (name in _KEYWORDS.split()) for name in plan.output_names(False)]
    kinds = [label_kind((*plan.classes, 0.0)[0]), Kind.NUMBER, Kind.NUMBER, *plan.further.values()]
    needed = [data.get(name) or values[name] for name in table.axes]
    needed += [
        values[n] for given in single.further.values() for one in given for n in names_in(one)
    ]
    return fill(
        "dmn.xml.j2",
        xml=xml_text,
        plan=plan,
        data=data.values(),
        most_exact=LARGEST_EXACT_DOUBLE,
        exact_type=_EXACT_WHOLE,
        derived=[value for value in values.values() if value.expression],
        needed={one.id: one for one in needed}.values(),
        inputs=list(map(table_input, table.axes)),
        outputs=[(name, _FEEL_TYPES[kind]) for name, kind in zip(outputs, kinds, strict=True)],
        tables=tables,
        sums=sums,
        rows=[
            row
            for arm, answer in zip(plan.decision, answers, strict=True)
            for row in rows(arm, answer, list(table.axes))
        ],
        computed=[
            (name, _chosen([written(arm.tests) for arm in plan.decision], values))
            for name, values in zip(
                plan.output_names(False), zip(*answers, strict=True), strict=True
            )
            if plan.totals
        ],
    )


def _variables(
    plan: Plan, single: SingleSteps, lets: Mapping[str, Let]
) -> tuple[dict[str, DmnVariable], dict[str, DmnVariable]]:
    """The inputs as they are given, and each operand and derived value as the rules mean it."""
    steps = {n: step for n, (_, step) in single.steps.items() if not isinstance(step, Either)}
    operands = [name for name in plan.columns if name in plan.operands]
    usual, read = ["prediction", "confidence", "rule"], [f"{name} as read" for name in operands]
    wanted = [*usual, *plan.columns, *plan.further, *read, *steps]
    has_functions = steps or plan.expressions_of_bins
    naming = (
        _NAMING._replace(reserved=_NAMING.reserved | FUNCTION_NAMES) if has_functions else _NAMING
    )
    chosen = naming.variables(wanted)[len(usual) :]
    later = iter(chosen[len(plan.columns) + len(plan.further) :])
    data: dict[str, DmnVariable] = {}
    values: dict[str, DmnVariable] = {}
    for at, (name, column) in enumerate(plan.columns.items()):
        is_whole = column.kind is Kind.INTEGER and name in operands
        type = _EXACT_WHOLE if is_whole else _FEEL_TYPES[column.kind]
        data[name] = DmnVariable(f"data_{at + 1}", chosen[at], f"The column {name}", type)

    def add(name: str, variable: str, about: str, text: str, needs: Iterable[DmnVariable]) -> None:
        type = _FEEL_TYPES[single.columns[name].kind]
        values[name] = DmnVariable(
            f"value_{len(values) + 1}", variable, about, type, text, (*needs,)
        )

    for name in operands:
        given, variable = data[name], next(later)
        if (reading := _reading(given.name, plan.columns[name])) == given.name:
            values[name] = given
        else:
            add(name, variable, f"{given.about}, or null if it is missing", reading, [given])
    names = {name: value.name for name, value in values.items()}
    names |= dict(zip(steps, later, strict=True))
    for name, text in step_texts(single, names).items():
        about = spell_let(lets[name]) if name in lets else name
        add(name, names[name], about, text, (values[used] for used in names_in(steps[name])))
    return data, values


def _chosen(tests: list[list[str]], values: tuple[str, ...]) -> str:
    """The value of the first arm whose tests hold."""
    if len(set(values)) == 1:
        return values[0]
    arms = zip(tests, values[:-1], strict=False)
    return (
        "".join(f"if {' and '.join(all_of)} then {one} else " for all_of, one in arms) + values[-1]
    )


def _reading(variable: str, column: Column) -> str:
    """The input as the rules mean it, and null wherever it is missing."""
    value, markers = variable, markers_of(column)
    if column.kind is Kind.TEXT and (padding := column.notation.padding):
        pattern = f"^[{padding}]+|[{padding}]+$"
        value = f'replace({variable}, {literal(pattern)}, "")'
    tested = value
    if column.kind is Kind.TIMESTAMP:
        tested, markers = f"date({value})", column.marker_days
    if column.kind is Kind.TEXT:
        markers = list(column.missing_texts)
    if not markers:
        return value
    return f"if {tested} in ({', '.join(map(literal, markers))}) then null else {value}"


# It has no ROUNDED_DOWN, since FEEL computes in decimals and would give other points.
_ARITHMETIC = Arithmetic(
    title="DMN",
    literal=literal,
    functions={
        POWER_OF_TWO: "2 ** ({})",
        NOT_NEGATIVE: "max({}, 0)",
        HIGHEST: "max({})",
        POWER: "{a} ** {b}",
        WHOLE_STEPS: "floor({})",
        AS_DOUBLE: "{}",
    },
)
