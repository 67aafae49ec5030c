"""A plan's names, tests and expressions, written in a programming language."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from rulegen.export.arithmetic import Arithmetic
from rulegen.export.cells import is_large
from rulegen.export.code.derived import Workings
from rulegen.export.code.names import Naming
from rulegen.export.code.readers import reading_context
from rulegen.export.syntax import Syntax
from rulegen.export.templating import fill
from rulegen.plan.comments import harmless
from rulegen.plan.plan import Answer, Input, Plan, Points, RuleNote
from rulegen.rules.columns import Column, Kind, Value
from rulegen.rules.conditions import Condition, alternatives_of
from rulegen.rules.expressions import Call, Constant, Expression, Field, Reference, is_test
from rulegen.rules.operators import EQUAL, NEGATIONS, SETTLED_CASES, UNEQUAL, Operator
from rulegen.support.errors import ExportError

# A compiler that makes a tree of `a | b | c` can run out of stack on a much longer chain.
MOST_ALTERNATIVES = 1_000
_READERS = {
    Kind.NUMBER: "Number",
    Kind.INTEGER: "Number",
    Kind.TEXT: "Text",
    Kind.BOOLEAN: "Boolean",
    Kind.DATE: "Date",
    Kind.TIMESTAMP: "Timestamp",
}


@dataclass(frozen=True, kw_only=True)
class Language:
    """What a programming language declares. Its template holds the rest of the file.

    A reader is the function of the template that turns a raw cell into a value. `whole_readers`
    name those for whole numbers: where doubles can decide the rules' tests, and where they cannot.
    `syntaxes` say, by the reader that gave a value, how conditions on it are written.
    The syntax "Double" is for a number inside an expression.
    """

    template: str
    literal: Callable[[Value | None], str]
    whole_readers: tuple[str, str]
    syntaxes: Mapping[str, Syntax]
    arithmetic: Arithmetic
    naming: Naming
    # How deep its choices may be nested.
    most_depth: int = 1
    most_alternatives: int | None = None

    # The tests of a text `{x}` against a constant `{value}`. The `negation` goes in for `{no}`.
    patterns: Mapping[Operator, str]
    negation: str = "!"
    # The value of a LET that names a `{test}`.
    unless_missing: str = "{missing} ? null : {test}"
    # The functions that expressions call, after which no variable can then be named.
    helpers: frozenset[str] = frozenset()
    # How the further outputs are named. Without it, they keep their own names.
    outputs: Naming | None = None
    # A variable as an operand of an expression, and on the right of a comparison.
    operand: str = "{}"
    compared: str = "{}"


class Variable(NamedTuple):
    """Holds what the `reader` makes of the column's cell, or a derived value of the same type."""

    name: str
    column: Column
    reader: str


class Program:
    def __init__(self, plan: Plan, language: Language) -> None:
        self.plan, self.language = plan, language
        readers = {one.column.name: self._reader(one) for one in plan.inputs}
        wholes = {name for name, reader in readers.items() if reader.endswith("Whole")}
        self.workings = workings = Workings(plan, wholes)
        steps, naming = [step.name for step in plan.steps], language.naming
        if plan.derived or plan.further:
            naming = naming._replace(reserved=naming.reserved | language.helpers)
        subtotals = [f"{reason.term.name} points" for reason in plan.reasons or ()]
        # The steps come last, so that a column or a LET keeps its name where the two are alike.
        wanted = [*plan.columns, *workings.labels.values(), *steps, *subtotals]
        names = iter(naming.variables(wanted))
        self.inputs = {
            name: Variable(next(names), column, readers[name])
            for name, column in plan.columns.items()
        }
        self.derived = {
            name: Variable(
                next(names), column, readers.get(workings.source_of(name), _READERS[column.kind])
            )
            for name, (column, _) in workings.variables.items()
        }
        self.steps = {step: next(names) for step in steps}
        # The variable for the points of each term, if reasons need those.
        self.subtotals = list(names)
        self.variables = self.inputs | self.derived
        self._operands = {
            name: language.operand.format(one.name) for name, one in self.variables.items()
        }
        fields = language.outputs.variables(plan.further) if language.outputs else plan.further
        self.further = dict(zip(fields, plan.further.values(), strict=True))
        # Where every answer has the same computed probabilities, they are written only once.
        first = plan.answers[0].probabilities
        self.shared_probabilities = () if not first or isinstance(first[0], Constant) else first

    def _reader(self, read: Input) -> str:
        if read.column.kind is Kind.INTEGER:
            return self.language.whole_readers[is_large(*read)]
        return _READERS[read.column.kind]

    def write(self, expression: Expression) -> str:
        return self.language.arithmetic.write(expression, self.steps)

    def lost(self, at: int) -> str:
        """The points lost for the reason at this place."""
        lost = (self.plan.reasons or [])[at].lost(Reference("points"))
        return self.language.arithmetic.write(lost, {"points": self.subtotals[at]})

    def prediction(self, expression: Expression) -> str:
        """A class keeps its own type, where a number in a formula may be written more briefly."""
        if isinstance(expression, Constant):
            return self.language.literal(expression.value)
        return self.write(expression)

    def value(self, expression: Expression) -> str:
        """An expression of the inputs and the derived values."""
        return self.language.arithmetic.write(expression, self._operands)

    def points(self, points: Points) -> str:
        """What a bin gives."""
        return (
            str(points) if isinstance(points, int) else self.value(self.workings.simplified(points))
        )

    def definition(self, name: str) -> str:
        """What the variable of a derived value is set to."""
        _, value = self.workings.variables[name]
        if isinstance(value, Field):
            return self.variables[value.name].name
        if isinstance(value, Call) and is_test(value):
            (missing,), test = self._is_missing(value), self._bare(value, holds=True)
            return self.language.unless_missing.format(missing=missing, test=test)
        return self.value(value)

    def outputs(self, answer: Answer) -> dict[str, str]:
        """The further outputs, by the names of their fields."""
        literal = self.language.literal
        return {
            name: literal(value.value) if isinstance(value, Constant) else self.value(value)
            for name, value in zip(self.further, self.workings.outputs(answer), strict=True)
        }

    def tests(self, conditions: Sequence[Condition], either: str | None = None) -> list[str]:
        """The tests that must all hold. `either` is what to write between an OR's alternatives."""
        tests = [test for condition in conditions for test in self._tests(condition, either)]
        if self.plan.derived:
            # Two tests of one text would each have a guard.
            tests = list(dict.fromkeys(tests))
        # Linters object to `x and False`.
        return [self._logic.never] if self._logic.never in tests else tests

    def _tests(self, condition: Condition, either: str | None) -> list[str]:
        if alternatives := alternatives_of(condition):
            if (most := self.language.most_alternatives) and len(alternatives) > most:
                raise ExportError(
                    f"An OR has {len(alternatives):,} alternatives, and this format takes at most "
                    f"{most:,}. Use IN, or divide the rule."
                )
            logic = replace(self._logic, either=either) if either else self._logic
            return logic.any_of(map(self.tests, alternatives))
        if test := self.workings.tests.get(condition.column):
            return self._outcomes(test, condition)
        name, column, reader = self.variables[condition.column]
        return self.language.syntaxes[reader].tests(condition, column, name)

    def _outcomes(self, test: Call, condition: Condition) -> list[str]:
        """A test holds, fails or is missing, and the condition says which of those pass."""
        passing = [truth for truth in (True, False) if condition.passes(truth)]
        passes_missing = condition.passes(None)
        if not passing:
            return self._is_missing(test) if passes_missing else [self._logic.never]
        bare = [] if passing[1:] else [self._bare(test, passing[0])]
        if bare and self.workings.kind_of(test.operands[0]) is Kind.NUMBER:
            is_true_of_nan = (test.operator if passing[0] else NEGATIONS[test.operator]) is UNEQUAL
            if is_true_of_nan == passes_missing:
                return bare
        syntax, subjects = self._syntax_of(test), self._subjects(test)
        if passes_missing:
            return syntax.any_of([*([syntax.missing.format(x=x)] for x in subjects), bare])
        return [*(syntax.present.format(x=x) for x in subjects), *bare]

    def _is_missing(self, test: Call) -> list[str]:
        syntax = self._syntax_of(test)
        return syntax.any_of([syntax.missing.format(x=x)] for x in self._subjects(test))

    def _bare(self, test: Call, holds: bool) -> str:
        """The test or its negation, for operands that are not missing."""
        language, syntax, second = self.language, self._syntax_of(test), test.operands[1]
        subject = self._subjects(test)[0]
        if self.workings.kind_of(second) is Kind.NUMBER:
            value = self.value(second)
        elif isinstance(second, Constant) and second.value is not None:
            value = syntax.literal(second.value)
        else:
            value = language.compared.format(self._subjects(test)[-1])
        if form := language.patterns.get(test.operator):
            return form.format(x=subject, value=value, no="" if holds else language.negation)
        operator = test.operator if holds else NEGATIONS[test.operator]
        form = {EQUAL: syntax.equals, UNEQUAL: syntax.differs}.get(operator, syntax.bound)
        return form.format(x=subject, sign=operator.name, value=value, values=value)

    def _syntax_of(self, test: Call) -> Syntax:
        kind = self.workings.kind_of(test.operands[0])
        return self.language.syntaxes["Double" if kind is Kind.NUMBER else _READERS[kind]]

    def _subjects(self, test: Call) -> list[str]:
        """The operands that can be missing. Any but a number is a variable."""
        is_numeric = self.workings.kind_of(test.operands[0]) is Kind.NUMBER
        subjects = (
            self.variables[one.name].name
            if isinstance(one, Field) and not is_numeric
            else self.value(one)
            for one in test.operands
            if not isinstance(one, Constant)
        )
        return list(dict.fromkeys(subjects))

    @property
    def _logic(self) -> Syntax:
        """All of a language's syntaxes join tests in the same way."""
        return self.language.syntaxes["Double"]

    def source(self, **more: object) -> str:
        """The whole file. `more` is what only this language's template needs."""
        plan, inputs = self.plan, list(self.inputs.values())
        return fill(
            self.language.template,
            plan=plan,
            code=self,
            literal=self.language.literal,
            target=harmless(plan.target or ""),
            inputs=inputs,
            heading=heading,
            settled_cases=SETTLED_CASES,
            operators={one.operator.name for one in self.workings.parts if isinstance(one, Call)},
            **reading_context(plan, {one.reader for one in inputs}),
            **more,
        )


def heading(source: RuleNote) -> str:
    """The comment above a rule, such as "Rule 2 (Low income): 43 rows, precision 32.6%"."""
    rule = source.rule
    name = f" ({harmless(rule.name)})" if rule.name else ""
    figures = f": {source.figures}" if source.figures else ""
    return f"{f'Rule {rule.id}' if rule.id else 'Otherwise'}{name}{figures}"
