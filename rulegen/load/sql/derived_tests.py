"""The tests that need an expression: patterns, two values compared, and calculated dates."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, time, timedelta
from typing import Any

from sqlglot import exp

from rulegen.load.sql import behaviours, texts
from rulegen.load.sql.column_types import TEXT_ORDER, Subject
from rulegen.load.sql.dates import in_calendar
from rulegen.load.sql.joining import compared, each_of
from rulegen.load.sql.numbers import advice, refuse_rounded
from rulegen.load.sql.translating import Translator
from rulegen.load.sql.values import SqlValue
from rulegen.logic.formulas import Alternatives, all_of, any_of, negation
from rulegen.rules.columns import Kind
from rulegen.rules.conditions import Bound, Condition, Membership, Range
from rulegen.rules.expressions import Call, Constant, Expression, call, names_in
from rulegen.rules.operators import (
    DAYS,
    DIVIDE,
    LEFT,
    LOWER,
    NEGATIONS,
    OPERATORS,
    STARTS_WITH,
    TRIM,
)

_COLLATION_NOTE = (
    "The rules ignore case where this engine's usual collation does. If the column's collation is "
    "case-sensitive, leave out --dialect."
)
_INFINITY_NOTE = (
    "DuckDB gives infinity for x / 0, so a rule that divides has a further test for a divisor of "
    "zero. To do without it, put NULLIF(…, 0) around the divisor in the SQL."
)
_PADDED = (
    "This engine ignores trailing spaces in this comparison, and rules do not. Put TRIM around "
    "the text."
)


class DerivedTests:
    def __init__(self, translator: Translator) -> None:
        self._translator = translator
        self._script, self._types = translator.script, translator.types

    def pattern(self, node: exp.Expr, truth: bool) -> Alternatives | None:
        """LIKE, or a function such as CONTAINS. None for any other test."""
        script, escape = self._script, None
        if isinstance(node, exp.Escape):
            node, escape = node.this, node.expression
        if isinstance(node, exp.Like | exp.ILike):
            items, is_any = _patterns(node.expression)
            is_negated = bool(node.args.get("negate"))
            if is_negated and items != [node.expression] and script.dialect != "postgres":
                raise script.refusal(
                    node, "Engines differ on NOT LIKE with ANY or ALL. Write NOT (x LIKE ANY …)."
                )
            ignores_case = isinstance(node, exp.ILike) or self._like_ignores_case()
            patterns = [texts.pattern_of(item, escape, script) for item in items]
            found = self._matching(node.this, patterns, ignores_case, truth != is_negated)
            return any_of(found) if is_any == truth else each_of(found, script)
        function = script.call(node)
        if not function or function.function not in texts.SEARCHES or function.arguments[2:]:
            return None
        if script.dialect in texts.FULL_TEXT or not function.arguments[1:]:
            return None
        text, part = function.arguments
        before, after = texts.SEARCHES[function.function]
        pattern = [None] * before + list(texts.text_in(part, script)) + [None] * after
        return self._matching(text, [pattern], False, truth)[0]

    def two_values(self, left: exp.Expr, sign: str, right: exp.Expr, truth: bool) -> Alternatives:
        script, types = self._script, self._types
        first, second = values = [self._translator.read(side) for side in (left, right)]
        if any(value.drops_time or value.added_days for value in values):
            return self._two_days(first, sign, second, truth)
        refuse_rounded([self._translator.plain(value) for value in values], False, script)
        is_ordered = sign not in ("=", "<>")
        self._translator.refuse_quoted_text(right)
        operands = types.alike(left, [first.expression, second.expression], is_ordered)
        if types.is_settled and types.kind_of(operands[0]) is Kind.TEXT:
            if is_ordered:
                raise script.refusal(left, TEXT_ORDER)
            if set(types.guessed).intersection(names_in(operands[0])):
                raise script.refusal(
                    left,
                    "The SQL does not show whether this compares text or numbers, and 1.0 equals 1 "
                    f"only as a number. {advice(values, 'text')} Or give another type.",
                )
            for operand in operands:
                texts.refuse_other_letters(operand, None, left, script)
            if script.dialect in behaviours.IGNORES_TRAILING_SPACES and not all(
                map(texts.is_trimmed, operands)
            ):
                raise script.refusal(first.node, f"{_PADDED} {advice(values, 'integer')}")
            if script.dialect in behaviours.LOOSE_COLLATIONS:
                script.note(_COLLATION_NOTE)
                operands = [call(LOWER, value.expression) for value in values]
        operator = OPERATORS[sign.replace("<>", "!=")]
        test = Call(operator if truth else NEGATIONS[operator], tuple(operands))
        return [(self._holds(left, test),)]

    def constants_for(self, value: SqlValue, constants: list[Any]) -> list[Any]:
        """Engines read the '2024' of YEAR(d) = '2024' as a number."""
        refuse_rounded([value], all(one == 0 for one in constants), self._script)
        if not value.is_whole or self._script.dialect == "sqlite":
            return constants
        return [
            int(one) if isinstance(one, str) and re.fullmatch("[0-9]{1,15}", one) else one
            for one in constants
        ]

    def with_day(self, value: SqlValue, sign: str, constant: Any, truth: bool) -> Alternatives:
        """A calculated date against a constant, as bounds on the date or time that it came from."""
        day = self._types.moment(value.node, constant)
        if isinstance(day, datetime) and day.time() != time():
            raise self._script.refusal(value.node, "Compare this with a day, and not with a time.")
        subject = Subject(self._types.named(value.node, value.expression))
        try:
            days = [day + timedelta(n - value.added_days) for n in (0, 1)]
        except OverflowError:
            raise self._script.refusal(value.node, "This date is out of range.") from None
        start, end = self._types.declare(value.node, subject, days, ordered=True)
        if not value.is_day:
            return compared(subject.name, sign, [start], truth)
        low = {"=": start, ">=": start, ">": end}.get(sign)
        high = {"=": end, "<=": end, "<": start}.get(sign)
        test = Range(subject.name, low and Bound(low, True), high and Bound(high, False))
        return [(test,)] if truth else negation(test)

    def infinite_quotients(self, value: SqlValue, sign: str, truth: bool) -> Alternatives:
        """The rows that pass a test of `a / b` in DuckDB, although b is zero.

        The quotient is then infinite, or NaN if a is zero too, and NaN is above every number.
        """
        divisors, quotient = self._translator.divisors, value.expression
        if not (self._script.dialect == "duckdb" and isinstance(quotient, Call) and divisors):
            return []
        over, under = quotient.operands[0], quotient.operands[-1]
        if quotient.operator is not DIVIDE or divisors[-1].expression is not under:
            return []
        if isinstance(over, Constant) or sign == "=":
            return []
        divisors.pop()
        self._script.note(_INFINITY_NOTE)
        is_above = sign.startswith(">") == truth
        names = [self._types.named(value.node, one) for one in (over, under)]
        signed = compared(names[0], ">=", [0], is_above)
        return all_of([[(Membership(names[1], (0,)),)], signed])

    def collated(
        self, node: exp.Expr, subject: Subject, values: list[Any]
    ) -> tuple[Subject, list[Any], Condition | None]:
        """An expression and its constants, changed so that they compare as they do in the engine.

        No row passes that meets the condition, if there is one.
        """
        script, text = self._script, subject.expression
        constants = [*values, *subject.nulled, *filter(None, [subject.filler])]
        if not constants or not all(isinstance(one, str) for one in constants):
            return subject, values, None
        if self._types.kind_of(text) is not Kind.TEXT:
            return subject, values, None
        texts.refuse_other_letters(text, constants, node, script)
        is_loose = script.dialect in behaviours.LOOSE_COLLATIONS
        ignores_spaces = script.dialect in behaviours.IGNORES_TRAILING_SPACES
        if not (is_loose or ignores_spaces):
            return subject, values, None
        spaced = None
        if ignores_spaces and _may_be_padded(text, constants):
            # The engine ignores spaces at the end, and rules can trim only both ends.
            if constants != values or any(one != one.strip(" ") for one in constants):
                raise script.refusal(node, _PADDED)
            if "" in values and values[1:]:
                raise script.refusal(node, _PADDED)
            if values != [""]:
                spaced = self._holds(node, call(STARTS_WITH, text, Constant(" ")))
            text = call(TRIM, text)
        if is_loose and any(one.lower() != one.upper() for one in constants):
            script.note(_COLLATION_NOTE)
            text, constants = texts.without_case(text, constants)
        n_given = len(values) + len(subject.nulled)
        subject = replace(
            subject,
            name=self._types.named(node, text),
            nulled=tuple(constants[len(values) : n_given]),
            filler=subject.filler and constants[-1],
        )
        return subject, list(dict.fromkeys(constants[: len(values)])), spaced

    def _like_ignores_case(self) -> bool:
        if self._script.dialect in behaviours.LOOSE_COLLATIONS:
            self._script.note(_COLLATION_NOTE)
        return self._script.dialect in behaviours.LIKE_IGNORES_CASE

    def _matching(
        self, node: exp.Expr, patterns: Sequence[texts.Pattern], ignores_case: bool, truth: bool
    ) -> list[Alternatives]:
        text = self._translator.operand(node, Kind.TEXT).expression
        found: list[Alternatives] = []
        for pattern in patterns:
            letters = "".join(filter(None, pattern))
            has_case = letters.lower() != letters.upper()
            is_ascii = ignores_case and self._script.dialect in behaviours.ASCII_PATTERNS
            if is_ascii and texts.has_other_letters(letters):
                raise self._script.refusal(
                    node,
                    "This pattern ignores the case of the letters A to Z only, and rules ignore "
                    "that of any letter.",
                )
            test = texts.matching(text, pattern, ignores_case and has_case)
            texts.refuse_other_letters(test, [letters], node, self._script)
            holds = self._holds(node, test)
            found.append([(holds,)] if truth else negation(holds))
        return found

    def _two_days(self, first: SqlValue, sign: str, second: SqlValue, truth: bool) -> Alternatives:
        """`a > b + 30` is `DAYS(b, a) > 30`, if no time of day can change that."""
        first, second = (in_calendar(self._translator, value) for value in (first, second))
        # A time is at or after a midnight just if its day is.
        is_decided_by_day = (
            (first.is_day and second.is_day)
            or (second.is_day and sign in (">=", "<"))
            or (first.is_day and sign in ("<=", ">"))
        )
        if not is_decided_by_day:
            times = [value for value in (first, second) if not value.is_day]
            raise self._script.refusal(
                first.node,
                "This depends on the time of day, and rules can count only days between two "
                f"values. {advice(times, 'date')}",
            )
        limit = second.added_days - first.added_days
        days = call(DAYS, second.expression, first.expression)
        if limit < 0:
            days, limit = call(DAYS, first.expression, second.expression), -limit
            sign = sign if sign == "<>" else sign.translate(str.maketrans("<>", "><"))
        return compared(self._types.named(first.node, days), sign, [limit], truth)

    def _holds(self, node: exp.Expr, test: Call) -> Condition:
        return Membership(self._types.named(node, test), (True,))


def _may_be_padded(text: Expression, constants: list[str]) -> bool:
    """Whether it may equal one of the constants but for spaces at the end."""
    if any(one.endswith(" ") for one in constants):
        return True
    if isinstance(text, Call) and text.operator is LEFT:
        return any(Constant(len(one)) != text.operands[1] for one in constants)
    return not texts.is_trimmed(text)


def _patterns(node: exp.Expr) -> tuple[list[exp.Expr], bool]:
    """Those after LIKE, and whether any of them is enough."""
    if not isinstance(node, exp.Any | exp.All):
        return [node], True
    inner = node.this.unnest()
    items = inner.expressions if isinstance(inner, exp.Array | exp.Tuple) else []
    return items or [inner], isinstance(node, exp.Any)
