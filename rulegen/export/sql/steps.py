"""A plan as the steps of a query, which come after the step that reads the cells.

A value that tests rules is worked out once, in a step. If a rule decides the row, that value is the
rule's id, and the outputs are looked up by it. Otherwise the outputs are formulas of the totals.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from rulegen.export.sql.cases import GROUP_SIZE, INDENT, CaseWriter, apart, subject_of, when
from rulegen.export.sql.dialect import Dialect, QueryLayout
from rulegen.export.sql.expressions import ExpressionWriter
from rulegen.export.sql.items import Item, QueryStep, Sql
from rulegen.export.sql.literals import outcome
from rulegen.export.sql.reasons import ReasonSteps, reason_values
from rulegen.plan.plan import Answer, Arm, Plan, leaves
from rulegen.rules.columns import Kind
from rulegen.rules.conditions import Either, Inline
from rulegen.rules.expressions import MISSING, Constant, Expression, Field, names_in
from rulegen.support.errors import ExportError

# The value that this module names, beside the plan's totals.
_RULE_ID = "rule_id"
# MySQL's types for the values that pass through JSON. As a LONGBLOB, a text compares exactly.
_JSON_TYPES = {
    Kind.NUMBER: "DOUBLE",
    Kind.INTEGER: "BIGINT",
    Kind.TEXT: "LONGBLOB",
    Kind.BOOLEAN: "INTEGER",
    Kind.DATE: "DATE",
    Kind.TIMESTAMP: "DATETIME(6)",
}


def guard_arms(writer: CaseWriter, then: str, pad: str) -> str:
    """An arm for each way in which a cell cannot be read. Import knows them by their comments."""
    return "".join(
        f"{pad}-- No answer if {subject} cannot be read\n"
        f"{pad}{when(apart(tests, writer.dialect), then, pad)}\n"
        for subject, tests in writer.inputs.guards
    )


def let_steps(plan: Plan) -> dict[str, str]:
    """The name of the step that works out each LET. It comes after those of the LETs that it uses.

    An expression without a name is written where the rules have it. So is a LET that only renames.
    """
    levels: dict[str, int] = {}
    for name, (_, definition) in plan.derived.items():
        if not isinstance(name, Inline) and not isinstance(definition, Either):
            below = max((levels.get(one, 0) for one in names_in(definition)), default=0)
            levels[name] = below + (not isinstance(definition, Field))
    return {
        name: "derived" if levels[name] == 1 else f"derived_{levels[name]}"
        for name in sorted(levels, key=levels.__getitem__)
        if not isinstance(plan.derived[name].definition, Field)
    }


def deriving_steps(
    expressions: ExpressionWriter, aliases: Mapping[str, str], layout: QueryLayout
) -> list[QueryStep]:
    """`aliases` has each LET's name in SQL."""
    steps: dict[str, QueryStep] = {}
    for name, step in let_steps(expressions.plan).items():
        kind, is_json = expressions.plan.derived[name].column.kind, layout is QueryLayout.JSON_TABLE
        sql = expressions.definition(name, is_exact=not is_json)
        if is_json and kind is Kind.BOOLEAN:
            sql = f"CAST({sql} AS SIGNED)"
        title = "Derive further values from those" if steps else "Derive the named values"
        item = Item(name, aliases[name], fixed(sql), _JSON_TYPES[kind])
        steps.setdefault(step, QueryStep(step, title, [])).items.append(item)
    return list(steps.values())


def steps_of(
    writer: CaseWriter,
    unused: Callable[[str], str],
    within: Callable[[str, str], str],
    has_first_step: bool,
) -> list[QueryStep]:
    """`unused` gives a name of our own, and `within` refers to one in an earlier step."""
    plan = writer.plan

    def refusals(pad: str) -> str:
        if not (writer.inputs.guards and has_first_step):
            return guard_arms(writer, "NULL", pad)
        flag = within("inputs", unused("unreadable"))
        return f"{pad}-- No answer if a cell cannot be read\n{pad}WHEN {flag} = 1 THEN NULL\n"

    totals = [
        Item(one.name, unused(one.name), partial(writer.total, one), _JSON_TYPES[one.kind])
        for one in plan.totals
    ]
    if plan.reasons:
        reasons = ReasonSteps(writer, unused, within)
        total = totals[0]._replace(sql=partial(_guarded, reasons.total, refusals))
        title, items = "Add up the points, and pick the reasons", [total, *reasons.picks(refusals)]
        return [*reasons.steps(), QueryStep("decision", title, items)]
    if not plan.is_decided_by_rule:
        guarded = [item._replace(sql=partial(_guarded, item.sql, refusals)) for item in totals]
        title = "Multiply the factors" if plan.totals[0].multiplies else "Add up the points"
        return _with_stages(QueryStep("decision", title, guarded), writer, unused, within)
    votes = {total.name: within("votes", unused(total.name)) for total in plan.totals}
    rule_id = partial(_decided, writer, lambda one: writer.write(one.basis, {}), votes, refusals)
    item = Item(_RULE_ID, unused(_RULE_ID), rule_id, "INTEGER")
    last = QueryStep("decision", "Pick the rule", [item])
    return [QueryStep("votes", "Add up each class's votes", totals), last] if totals else [last]


def _with_stages(
    totals: QueryStep,
    writer: CaseWriter,
    unused: Callable[[str], str],
    within: Callable[[str, str], str],
) -> list[QueryStep]:
    """The step of the totals, and one for each stage of the plan's long formulas."""
    stages = writer.plan.stages
    names = [*("totals" if at == 0 else f"stage_{at}" for at in range(len(stages))), "decision"]
    steps, known = [totals._replace(name=names[0])], dict[str, str]()
    for name, formulas in zip(names[1:], stages, strict=True):
        known |= {item.value: within(steps[-1].name, item.name) for item in steps[-1].items}
        items = [
            Item(
                one.name,
                unused(one.name),
                fixed(writer.write(one.expression, known)),
                _JSON_TYPES[one.kind],
            )
            for one in formulas
        ]
        more = ", and so on" * bool(formulas[1:])
        steps.append(QueryStep(name, formulas[0].title + more, items))
    return steps


def bare_case(writer: CaseWriter, header: str) -> str:
    """One CASE that gives the prediction. It must repeat a total wherever it uses one."""
    plan = writer.plan
    if plan.stages:
        raise ExportError("A CALIBRATED model takes several steps, so its SQL needs --table.")
    pad = INDENT * (2 if subject_of(plan.decision) else 1)
    totals = {total.name: writer.total(total, pad) for total in plan.totals}

    def prediction(answer: Answer) -> str:
        return _prediction(writer, answer.prediction, totals)

    def opening(pad: str) -> str:
        return header + guard_arms(writer, "NULL", pad)

    return _decided(writer, prediction, totals, opening, "", names_outcome=False) + "\n"


def _decided(
    writer: CaseWriter,
    value: Callable[[Answer], str],
    totals: Mapping[str, str],
    refusals: Sql,
    pad: str,
    names_outcome: bool = True,
) -> str:
    """The plan's decision, after the arms that refuse a row."""
    arms = writer.plan.decision
    if len(arms) == 1 or subject_of(arms):
        case = partial(writer.case, arms, value, totals, names_outcome=names_outcome)
        return _guarded(case, refusals, pad)
    # The refusals have taken the rows that cannot be read, so the last arm needs no test.
    arms = [*arms[:-1], arms[-1]._replace(tests=())]
    inner = writer.arms(arms, value, totals, pad + INDENT, names_outcome)
    return f"CASE\n{refusals(pad + INDENT)}{inner}{pad}END"


def _guarded(sql: Sql, refusals: Sql, pad: str) -> str:
    inner = pad + INDENT
    if not (opening := refusals(inner)):
        return sql(pad)
    # The opening of a bare CASE may be only its header, and a CASE needs a WHEN.
    otherwise = "ELSE" if f"\n{inner}WHEN " in opening else "WHEN 1 = 1 THEN"
    return f"CASE\n{opening}{inner}{otherwise} {sql(inner)}\n{pad}END"


def _prediction(writer: CaseWriter, expression: Expression, totals: Mapping[str, str]) -> str:
    if isinstance(expression, Constant):
        return outcome(expression.value, writer.dialect)
    return writer.write(expression, totals)


@dataclass(frozen=True, eq=False)
class Lookup:
    """An output that follows from the rule's id: (id, SQL) pairs, in the order of the ids.

    Without an `array`, an id may be left out, and then gives NULL.
    """

    pairs: list[tuple[int, str]]
    key: str
    array: tuple[str, str] | None = None
    is_constant: bool = True

    @cached_property
    def by_id(self) -> dict[int, str]:
        return dict(self.pairs)

    def __call__(self, pad: str) -> str:
        """An engine tries the arms of a CASE one by one, so many ids get an array or two levels."""
        pairs, key, inner = self.pairs, self.key, pad + INDENT
        literals, (last, filler) = self.by_id, pairs[-1]
        if self.array and len(pairs) > GROUP_SIZE and last < 2 * len(pairs):
            items = (f"{inner}/* {n} */ {literals.get(n, filler)}" for n in range(last + 1))
            return f"{self.array[0]}\n" + ",\n".join(items) + f"\n{pad}{self.array[1].format(key)}"
        size = max(GROUP_SIZE, int(len(pairs) ** 0.5) + 1)
        if len(pairs) <= size:
            return _simple_case(key, pairs, pad)
        groups = (pairs[at : at + size] for at in range(0, len(pairs), size))
        arms = ((f"{key} <= {one[-1][0]}", _simple_case(key, one, inner)) for one in groups)
        return _simple_case("", list(arms), pad)


def _simple_case(subject: str, pairs: list[tuple[Any, str]], pad: str) -> str:
    arms = "".join(f"{pad}{INDENT}WHEN {key} THEN {value}\n" for key, value in pairs)
    return f"CASE{' ' * bool(subject)}{subject}\n{arms}{pad}END"


def outputs_of(
    writer: CaseWriter,
    expressions: ExpressionWriter,
    decided: Mapping[str, str],
    probabilities: bool,
    adds_totals: bool,
) -> list[Sql]:
    """In the order of `output_names`. `decided` has the SQL of each item of the last step.

    Those items are NULL for a row that cannot be read, and so is each output. The `expressions` are
    written for the place where the outputs stand.
    """
    plan, dialect = writer.plan, writer.dialect
    by_answer = [plan.as_columns(answer, probabilities) for answer in plan.answers]
    outputs: list[Sql] = []
    for at, values in enumerate(zip(*by_answer, strict=True)):
        write = partial(_prediction, writer) if at == 0 else writer.write
        if at and set(values) == {MISSING}:
            outputs.append(fixed(dialect.literals.null_double))
        elif plan.is_decided_by_rule:
            ids = (int(writer.write(answer.basis, {})) for answer in plan.answers)
            # A rule that stands in several branches of a nested choice is looked up once.
            pairs = sorted(set(zip(ids, (write(value, {}) for value in values), strict=True)))
            outputs.append(Lookup(pairs, decided[_RULE_ID], dialect.query.array))
        elif len(set(values)) == 1 and not isinstance(values[0], Constant):
            outputs.append(fixed(write(values[0], decided)))
        else:
            by_arm = zip(plan.decision, values, strict=True)
            arms = [Arm(write(value, decided), tests=arm.tests) for arm, value in by_arm]
            outputs.append(partial(writer.case, arms, str, decided))
    if plan.is_decided_by_rule:
        outputs[-1] = fixed(decided[_RULE_ID])
    totals = [fixed(decided[total.name]) for total in plan.totals if adds_totals]
    return [*outputs, *_reasons(writer, decided), *_further(expressions, decided), *totals]


def _further(expressions: ExpressionWriter, decided: Mapping[str, str]) -> Iterator[Sql]:
    for at in range(len(expressions.plan.further)):
        given = {
            arm.source.rule.id: answer.further[at]
            for arm, answer in leaves(expressions.plan.decision)
            if arm.source and answer.further[at] != MISSING
        }
        pairs = [(rule_id, expressions.output(given[rule_id])) for rule_id in sorted(given)]
        is_constant = all(isinstance(value, Constant) for value in given.values())
        # Only the rule's name can be missing in every rule.
        yield (
            Lookup(pairs, decided[_RULE_ID], is_constant=is_constant)
            if pairs
            else _null_text(expressions.dialect)
        )


def _null_text(dialect: Dialect) -> Sql:
    """A bare NULL would have no type."""
    return fixed(f"NULLIF({dialect.string('none')}, {dialect.string('none')})")


def fixed(sql: str) -> Sql:
    return lambda pad: sql


def _reasons(writer: CaseWriter, decided: Mapping[str, str]) -> list[Sql]:
    picked = [fixed(decided[value]) for value in reason_values(writer.plan)]
    return picked + [_null_text(writer.dialect)] * (writer.plan.n_reasons - len(picked))
