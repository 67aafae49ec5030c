"""Which of a plan's derived values a program keeps in variables, and what it computes for each.

Every language holds a missing number as NaN, which arithmetic passes on by itself, and any other
missing value as null.
"""

from collections.abc import Container, Iterator
from functools import cached_property
from itertools import chain

from rulegen.plan.operators import AS_DECLARED, AS_DOUBLE, FINITE, NONZERO
from rulegen.plan.plan import Answer, Derived, Plan, leaves
from rulegen.rules.columns import Column, Kind
from rulegen.rules.conditions import Either, Inline, simple_conditions
from rulegen.rules.expressions import (
    Call,
    Constant,
    Expression,
    Field,
    call,
    is_test,
    kind_of,
    names_in,
    parts_of,
)
from rulegen.rules.operators import COALESCE, UNEQUAL, Operator, Precedence

# COALESCE of numbers, which must pass over NaN and not over null.
FIRST_NUMBER = Operator("first number")
# An output is null if it is missing, whatever its type.
NUMBER_OR_NULL = Operator("number or null")
WHOLE_OR_NULL = Operator("whole or null")

_WORDS = {"+": "plus", "-": "minus", "*": "times", "/": "over", FIRST_NUMBER.name: "coalesce"}
# A longer name would be harder to read than the expression that it is made from.
_MOST_WORDS = 6


class Workings:
    """`variables` are in the order to compute them. `tests` are written where a rule has them.

    Each LET gets a variable. So does an unnamed value that a condition tests, and an operand that a
    test must look at twice. `labels` has the words to name each of them by.

    `wholes` are the inputs that the language reads as something other than a double.
    """

    def __init__(self, plan: Plan, wholes: Container[str]) -> None:
        self.variables: dict[str, tuple[Column, Expression]] = {}
        self.tests: dict[str, Call] = {}
        self.labels: dict[str, str] = {}
        self._plan, self._wholes = plan, wholes
        self._kinds = {name: column.kind for name, column in plan.columns.items()}
        self._kinds |= {name: one.column.kind for name, one in plan.derived.items()}
        self._names: dict[Expression, str] = {}
        tested = set(_tested_by(plan)) if plan.derived else set()
        # No value depends on a test, so the tests come last and can share the values' variables.
        for name, one in sorted(plan.derived.items(), key=lambda pair: is_test(pair[1].definition)):
            if not isinstance(name, Inline) or name in tested:
                self._add(name, one)
        self._in_place = {
            name: self.simplified(definition)
            for name, (_, definition) in plan.derived.items()
            if not (name in self.variables or is_test(definition) or isinstance(definition, Either))
        }

    def outputs(self, answer: Answer) -> list[Expression]:
        """The answer's further outputs, as the program computes them."""
        return list(map(self._output, answer.further, self._plan.further.values()))

    @cached_property
    def parts(self) -> list[Expression]:
        """Every expression that the program holds, and all that is in them."""
        values = (value for _, value in self.variables.values())
        outputs = chain(*map(self.outputs, self._plan.answers))
        bins = map(self.simplified, self._plan.expressions_of_bins)
        return list(chain(*map(parts_of, [*values, *self.tests.values(), *outputs, *bins])))

    def source_of(self, name: str) -> str:
        """A LET may be just another name for a column, and is then held as that column is."""
        value = self.variables[name][1] if name in self.variables else None
        return self.source_of(value.name) if isinstance(value, Field) else name

    def kind_of(self, value: Expression) -> Kind:
        """In an expression, a whole number is a number like any other."""
        if isinstance(value, Call):
            if value.operator is COALESCE:
                return self.kind_of(value.operands[0])
            kind = value.operator.gives or Kind.NUMBER
        else:
            kind = kind_of(value, self._kinds)
        return Kind.NUMBER if kind is Kind.INTEGER else kind

    def _add(self, name: str, derived: Derived) -> None:
        if isinstance(derived.definition, Either):
            return
        value = self.simplified(derived.definition)
        if isinstance(value, Call) and is_test(value):
            value = self._on_variables(value, is_named=not isinstance(name, Inline))
            if isinstance(name, Inline):
                self.tests[name] = value
                return
        self._define(derived.column, value, _label(value) if isinstance(name, Inline) else name)

    def _define(self, column: Column, value: Expression, label: str) -> None:
        self.variables[column.name], self.labels[column.name] = (column, value), label
        self._kinds[column.name] = column.kind
        self._names.setdefault(value, column.name)

    def _on_variables(self, test: Call, is_named: bool) -> Call:
        """NaN fails every comparison but one, so a number seldom needs a variable and a guard."""
        first, second = test.operands
        if is_named or test.operator is UNEQUAL or self.kind_of(first) is not Kind.NUMBER:
            first, second = (
                self._held(one) if isinstance(one, Call) and one.operator is not AS_DOUBLE else one
                for one in test.operands
            )
        return Call(test.operator, (first if names_in(first) else self._held(first), second))

    def _held(self, value: Expression) -> Field:
        # A constant is not looked up, since 1.0 and TRUE are equal as keys.
        if isinstance(value, Constant) or value not in self._names:
            name = _label(value)
            while name in self._kinds:
                name += "_"
            self._define(Column(name, self.kind_of(value)), value, _label(value))
            return Field(name)
        return Field(self._names[value])

    def _output(self, value: Expression, kind: Kind) -> Expression:
        value = self.simplified(value)
        if isinstance(value, Field):
            value = self._in_place.get(value.name, value)
        if isinstance(value, Constant) or kind not in (Kind.NUMBER, Kind.INTEGER):
            return value
        return call(NUMBER_OR_NULL if kind is Kind.NUMBER else WHOLE_OR_NULL, value)

    def simplified(self, value: Expression) -> Expression:
        """Without the checks of the plan that a program does not need."""
        if not isinstance(value, Call):
            return value
        operator, operands = value.operator, tuple(map(self.simplified, value.operands))
        first = operands[0]
        # The readers respell a text, and an operator gives a whole number as a double.
        is_whole = isinstance(first, Field) and self.source_of(first.name) in self._wholes
        if operator in AS_DECLARED or (operator is AS_DOUBLE and not is_whole):
            return first
        if operator is FINITE and _is_finite(first):
            return first
        if operator is COALESCE and self.kind_of(first) is Kind.NUMBER:
            operator = FIRST_NUMBER
        return Call(operator, operands)


def _is_finite(value: Expression) -> bool:
    """Whether it is sure to be finite or missing. Only arithmetic and a cell can be infinite."""
    if not isinstance(value, Call):
        return isinstance(value, Constant)
    if value.operator is FINITE or value.operator.gives is Kind.INTEGER:
        return True
    is_function = value.operator.precedence is Precedence.FUNCTION
    return is_function and all(map(_is_finite, value.operands))


def _tested_by(plan: Plan) -> Iterator[str]:
    conditions = [arm.conditions for arm, _ in leaves(plan.decision)]
    terms = (term for total in plan.totals for term in total.terms)
    choices = (arms for term in terms for arms in term.choices)
    conditions += [arm.conditions for arms in choices for arm, _ in leaves(arms)]
    return (condition.column for condition in simple_conditions(chain(*conditions)))


def _label(value: Expression) -> str:
    """Words for a value without a name, such as "debt over income" or "lower email"."""

    def words(part: Expression) -> list[str]:
        if not isinstance(part, Call):
            return [] if isinstance(part, Constant) else [part.name]
        first, *others = map(words, part.operands)
        name = _WORDS.get(part.operator.name, part.operator.name.lower())
        if part.operator in (FINITE, NONZERO, AS_DOUBLE):
            return first
        if part.operator.precedence is Precedence.FUNCTION:
            return [name, *first, *chain(*others)]
        left, right = (
            [f"{one.value:g}".replace("-", "minus ")] if isinstance(one, Constant) else found
            for one, found in zip(part.operands, [first, *others], strict=True)
        )
        return [*left, name, *right]

    return " ".join(words(value)[:_MOST_WORDS]) or "constant"
