"""Derived values and ORs in SQL, from the forms that a dialect declares in its `Functions`.

Every number here is a double, but for the parts of a date and a length, which are integers.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from rulegen.export.sql.conditions import on_normalised, syntax_of
from rulegen.export.sql.dialect import Dialect
from rulegen.export.sql.inputs import Inputs
from rulegen.export.sql.literals import listed, literal, result
from rulegen.export.sql.text_functions import (
    EVERYTHING,
    PATTERN_TESTS,
    Need,
    as_text,
    in_case,
    is_short_code,
    joined_texts,
    matching,
    need_of_operands,
)
from rulegen.plan.operators import (
    AS_DOUBLE,
    CLAMPED,
    FINITE,
    NONZERO,
    POWER,
    RESPELLED,
    ROUNDED_DOWN,
    WHOLE_STEPS,
    ZERO_PADDED,
    width_and_exceptions,
)
from rulegen.plan.plan import Plan
from rulegen.rules import operators as op
from rulegen.rules.columns import Column, Kind
from rulegen.rules.conditions import Condition, Either
from rulegen.rules.expressions import (
    Call,
    Constant,
    Expression,
    Field,
    is_test,
    kind_of,
    substituted,
)
from rulegen.support.errors import ExportError

# A check repeats its operand, so checks within checks can double the SQL at each level.
_MOST_CHARACTERS = 200_000
# LEAST and GREATEST may pass over a NULL, which stands for a row that cannot be read.
CLAMPING = "CASE WHEN {a} < {b} THEN {b} WHEN {a} > {c} THEN {c} ELSE {a} END"
_OF_DAYS = (op.YEAR, op.MONTH, op.DAY, op.WEEKDAY, op.DAYS)
_CHOOSING = (op.ABS, op.LEAST, op.GREATEST, op.COALESCE)
_ARITHMETIC = (op.ADD, op.SUBTRACT, op.MULTIPLY, op.DIVIDE)


@dataclass(frozen=True)
class ExpressionWriter:
    """`lets` refers to the values that a step has worked out. Any other is written out in full."""

    plan: Plan
    dialect: Dialect
    inputs: Inputs
    needs: Mapping[str, Need]
    lets: Mapping[str, str]

    def tests(self, condition: Condition) -> list[str]:
        """Tests to join with AND."""
        name = condition.column
        if name not in self.plan.derived:
            return self.inputs.write(condition)
        column, definition = self.plan.derived[name]
        if isinstance(definition, Either):
            return self._either(definition, condition, column)
        if is_test(definition) and name not in self.lets:
            return [self._tested(self._expanded(definition), condition)]
        if self.dialect.texts.empty_is_null:
            column = column.with_empty_missing()
        subject = self.lets.get(name) or self.definition(name)
        return on_normalised(condition, column, subject, self.dialect)

    def definition(self, name: str, is_exact: bool = True) -> str:
        """A derived value. If `is_exact`, a text is in the form that compares exactly."""
        definition = self.plan.derived[name].definition
        assert not isinstance(definition, Either), "An OR is only a condition."
        expression = self._expanded(definition)
        if isinstance(expression, Call) and is_test(expression):
            holds = self._test(expression)
            if self.dialect.functions.selects_tests:
                return f"({holds})"
            return f"CASE WHEN {holds} THEN 1 WHEN {self._test(expression, True)} THEN 0 END"
        return (self._comparable if is_exact else self._value)(expression, self.needs[name])

    def output(self, expression: Expression) -> str:
        return self._value(self._expanded(expression), EVERYTHING)

    def _expanded(self, expression: Expression) -> Expression:
        def value_of(field: Field) -> Expression:
            if field.name in self.lets or field.name not in self.plan.derived:
                return field
            definition = self.plan.derived[field.name].definition
            return field if isinstance(definition, Either) else self._expanded(definition)

        return substituted(expression, value_of)

    def _either(self, either: Either, condition: Condition, column: Column) -> list[str]:
        alternatives = (
            [test for one in conditions for test in self.tests(one)]
            for conditions in either.alternatives
        )
        holds = syntax_of(column, self.dialect).any_of(alternatives) or ["1 = 1"]
        if_met, if_not = (int(condition.passes(truth)) for truth in (True, False))
        if if_met and not if_not:
            return holds
        return [f"CASE WHEN {' AND '.join(holds)} THEN {if_met} ELSE {if_not} END = 1"]

    def _tested(self, test: Expression, condition: Condition) -> str:
        """A condition on the truth of a test, which is unknown if an operand is missing."""
        assert isinstance(test, Call)
        if_met, if_not, if_unknown = (int(condition.passes(one)) for one in (True, False, None))
        if if_met != if_not and not if_unknown:
            return self._test(test, is_negated=bool(if_not))
        arms = f"WHEN {self._test(test)} THEN {if_met} WHEN {self._test(test, True)} THEN {if_not}"
        return f"CASE {arms} ELSE {if_unknown} END = 1"

    def _test(self, test: Call, is_negated: bool = False) -> str:
        if test.operator in PATTERN_TESTS:
            if test.operator is op.LIKE:
                self._require_not_empty(test.operands[1] == Constant(""), 'LIKE ""')
            text = self._subject(test.operands[0], need_of_operands(test, EVERYTHING))
            return matching(test, text, is_negated, self.dialect)
        operator = op.NEGATIONS[test.operator] if is_negated else test.operator
        sides = (self._comparable(operand, EVERYTHING) for operand in test.operands)
        return f" {operator.name.replace('!=', '<>')} ".join(sides)

    def _comparable(self, expression: Expression, need: Need) -> str:
        """The value or, where texts compare exactly only as bytes, a text's bytes."""
        if not (self.dialect.functions.as_text and self._kind(expression) is Kind.TEXT):
            return self._value(expression, need)
        if isinstance(expression, Field):
            return self._named(expression.name)
        return self.dialect.texts.exact.format(self._value(expression, need))

    def _named(self, name: str) -> str:
        return self.lets.get(name) or self.inputs.value_of(name)

    def _value(self, expression: Expression, need: Need) -> str:
        if isinstance(expression, Constant):
            self._require_not_empty(expression.value == "", "the empty text")
            return result(expression.value, self.dialect)
        if not isinstance(expression, Call):
            sql = self._named(expression.name)
            return as_text(sql, self.dialect) if self._kind(expression) is Kind.TEXT else sql
        if len(sql := self._call(expression, need)) > _MOST_CHARACTERS:
            raise ExportError(
                f"An expression is too deep for {self.dialect.title}, where each of its checks "
                "repeats the operands. Name its inner parts with LET, and export with --table."
            )
        return sql

    def _subject(self, operand: Expression, need: Need) -> str:
        """A function's first operand. A text's collation decides whether case counts."""
        text = operand.value if isinstance(operand, Constant) else None
        if isinstance(text, str) and self.dialect.functions.as_text:
            return as_text(literal(text, self.dialect), self.dialect)
        return self._value(operand, need)

    def _call(self, call: Call, need: Need) -> str:
        dialect, operator, first = self.dialect, call.operator, call.operands[0]
        inner = need_of_operands(call, need)
        if operator in _ARITHMETIC:
            return self._arithmetic(call)
        if operator is FINITE:
            return self._finite(first)
        if operator is RESPELLED:
            return self._respelled(call)
        if operator is ZERO_PADDED:
            return self._zero_padded(call)
        if operator in (op.LEAST, op.GREATEST):
            return self._extreme(call)
        if operator in (op.LOWER, op.UPPER):
            return in_case(operator, self._subject(first, inner), need, dialect)
        if operator is AS_DOUBLE:
            stored = self.inputs.stored.get(first.name) if isinstance(first, Field) else None
            number = self._value(first, inner)
            return number if stored and not stored.is_large else self._as_double(number)
        self._require_not_empty(operator is op.TRIM, "a TRIM that may be empty")
        if operator in (op.LEFT, op.RIGHT, op.SUBSTRING):
            *start, count = call.operands[1:]
            may_be_empty = count == Constant(0) or start not in ([], [Constant(1)])
            self._require_not_empty(may_be_empty, f"a {operator.name} that may be empty")
            # A start of -0 would mean the whole text.
            operator = op.LEFT if operator is op.RIGHT and count == Constant(0) else operator
        operands = [self._subject(first, inner)]
        operands += [self._value(operand, inner) for operand in call.operands[1:]]
        if operator in _OF_DAYS:
            operands = [
                dialect.times.day_of.format(sql) if self._kind(one) is Kind.TIMESTAMP else sql
                for one, sql in zip(call.operands, operands, strict=True)
            ]
        named = dict(zip("abc", operands, strict=False))
        return self._forms[operator].format(", ".join(operands), **named)

    @cached_property
    def _forms(self) -> dict[op.Operator, str]:
        declared = (*_OF_DAYS, op.HOUR, op.TRIM, op.LENGTH, op.LEFT, op.RIGHT, op.SUBSTRING)
        forms = {one: getattr(self.dialect.functions, one.name.lower()) for one in declared}
        functions = self.dialect.functions
        forms |= {POWER: "POWER({})", WHOLE_STEPS: functions.whole_steps, CLAMPED: CLAMPING}
        forms[ROUNDED_DOWN] = functions.rounded_down or functions.whole_steps
        return forms | {op.ABS: "ABS({})", op.COALESCE: "COALESCE({})", NONZERO: "NULLIF({}, 0)"}

    def _as_double(self, integer: str) -> str:
        cast = self.dialect.numbers.cast.replace("TRY_", "").replace("SAFE_", "")
        return cast.format(x=integer)

    def _arithmetic(self, call: Call) -> str:
        sides = []
        for at, operand in enumerate(call.operands):
            sql = self._value(operand, EVERYTHING)
            if isinstance(operand, Constant) and not isinstance(call.operands[1 - at], Constant):
                # The other side is a double, so this one is taken for a double too.
                assert operand.value is not None
                sql = literal(operand.value, self.dialect)
            # Operators group from the left, so a - (b - c) keeps its brackets.
            is_loose = self._binding(operand) < call.operator.precedence + at
            sides.append(f"({sql})" if is_loose or (at and sql.startswith("-")) else sql)
        return f" {call.operator.name} ".join(sides)

    def _binding(self, expression: Expression) -> int:
        if not isinstance(expression, Call):
            return op.Precedence.FUNCTION
        if expression.operator is FINITE:
            number = expression.operands[0]
            return op.Precedence.FUNCTION if self._needs_check(number) else self._binding(number)
        return expression.operator.precedence

    def _needs_check(self, number: Expression) -> bool:
        """Whether the number could be infinite or NaN."""
        if self.dialect.literals.infinity is None or isinstance(number, Constant):
            return False
        if not isinstance(number, Call):
            return True
        if number.operator in _CHOOSING:
            return any(map(self._needs_check, number.operands))
        if number.operator is AS_DOUBLE:
            # A column of whole numbers may hold any number.
            return isinstance(number.operands[0], Field)
        return number.operator is not FINITE

    def _is_finite(self, sql: str) -> str:
        form = self.dialect.functions.is_finite or f"ABS({{a}}) < {self.dialect.literals.infinity}"
        return form.format(a=sql)

    def _finite(self, number: Expression) -> str:
        sql = self._value(number, EVERYTHING)
        if not self._needs_check(number):
            return sql
        if form := self.dialect.functions.finite:
            return form.format(a=sql)
        return f"CASE WHEN {self._is_finite(sql)} THEN {sql} END"

    def _extreme(self, call: Call) -> str:
        functions, operands, checks = self.dialect.functions, [], []
        for operand in call.operands:
            is_checked = isinstance(operand, Call) and operand.operator is FINITE
            number = operand.operands[0] if isinstance(operand, Call) and is_checked else operand
            if functions.extremes_skip_null and is_checked and self._needs_check(number):
                # One test finds both a missing operand and an infinite one.
                operands.append(self._value(number, EVERYTHING))
                checks.append(self._is_finite(operands[-1]))
                continue
            operands.append(self._value(operand, EVERYTHING))
            if functions.extremes_skip_null and not isinstance(operand, Constant):
                checks.append(f"{operands[-1]} IS NOT NULL")
        is_least = call.operator is op.LEAST
        opening, separator, closing = functions.least if is_least else self.dialect.query.greatest
        extreme = f"{opening}{separator.join(operands)}{closing}"
        return f"CASE WHEN {' AND '.join(checks)} THEN {extreme} END" if checks else extreme

    def _respelled(self, call: Call) -> str:
        text, *pairs = call.operands
        subject = self._comparable(text, EVERYTHING)
        texts = [
            literal(str(one.value), self.dialect) for one in pairs if isinstance(one, Constant)
        ]
        arms = (f"WHEN {old} THEN {new}" for old, new in zip(texts[::2], texts[1::2], strict=True))
        return as_text(f"CASE {subject} {' '.join(arms)} ELSE {subject} END", self.dialect)

    def _zero_padded(self, call: Call) -> str:
        dialect, code = self.dialect, call.operands[0]
        text, (width, exceptions) = self._value(code, EVERYTHING), width_and_exceptions(call)
        test = is_short_code(text, width, dialect)
        if exceptions:
            test += (
                f" AND {self._comparable(code, EVERYTHING)} NOT IN {listed(exceptions, dialect)}"
            )
        longer = joined_texts(dialect.string("0" * (width - 1)), text, dialect)
        padded = dialect.functions.right.format(a=longer, b=width)
        return f"CASE WHEN {test} THEN {padded} ELSE {text} END"

    def _require_not_empty(self, may_be_empty: bool, what: str) -> None:
        if may_be_empty and self.dialect.texts.empty_is_null:
            raise ExportError(
                f"{self.dialect.title} has no exact form of {what}, since it takes the empty text "
                "for NULL."
            )

    def _kind(self, expression: Expression) -> Kind:
        if isinstance(expression, Call):
            operator = expression.operator
            is_number = operator in (AS_DOUBLE, FINITE, NONZERO)
            return (
                Kind.NUMBER if is_number else operator.gives or self._kind(expression.operands[0])
            )
        return kind_of(expression, self._kinds)

    @cached_property
    def _kinds(self) -> dict[str, Kind]:
        derived = {name: one.column.kind for name, one in self.plan.derived.items()}
        return {name: column.kind for name, column in self.plan.columns.items()} | derived
