"""A plan's choices and totals as CASE expressions and sums.

A quoted name may hold a line break, so SQL is never indented once it is written. Each function here
takes the margin of its lines as `pad`, and leaves the margin of the first line to its caller.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, repeat
from typing import Any, TypeVar

from rulegen.export.arithmetic import Arithmetic
from rulegen.export.sql.dialect import Dialect
from rulegen.export.sql.expressions import CLAMPING, ExpressionWriter
from rulegen.export.sql.inputs import Inputs
from rulegen.export.sql.literals import result
from rulegen.export.templating import LINE_WIDTH
from rulegen.plan.comments import harmless
from rulegen.plan.operators import CLAMPED, HIGHEST, NOT_NEGATIVE, POWER, POWER_OF_TWO
from rulegen.plan.plan import Arm, Plan, Points, RuleNote, Term, Total, leaves
from rulegen.rules.conditions import Condition
from rulegen.rules.expressions import Call, Expression
from rulegen.rules.operators import EQUAL

Leaf = TypeVar("Leaf")
# Gives the lines that add one thing to a sum, for a margin.
_Addend = Callable[[str], Iterable[str]]

INDENT = "    "
# Engines limit the depth of a sum and the arguments of a function, so long ones are grouped.
GROUP_SIZE = 40


@dataclass(frozen=True)
class CaseWriter:
    """Trino compiles a CASE into one Java method of at most 64 KB, but a TRY(…) into its own.

    So there trees are always wrapped in that call and, if `compiles_apart`, each rule's test too.
    In a chain of views, `carried` has the columns of earlier links that each total adds up.
    """

    plan: Plan
    dialect: Dialect
    expressions: ExpressionWriter
    compiles_apart: bool
    carried: Mapping[str, Sequence[str]] | None = None

    @property
    def inputs(self) -> Inputs:
        return self.expressions.inputs

    def write(self, expression: Expression, totals: Mapping[str, str]) -> str:
        """`totals` has the SQL of each total. Formulas are written out wherever they are used."""
        return self._arithmetic.write(expression, {**self.plan.formulas, **totals})

    def tests(self, conditions: Sequence[Condition], is_apart: bool = True) -> list[str]:
        tests = [test for condition in conditions for test in self.expressions.tests(condition)]
        return apart(tests, self.dialect) if is_apart and self.compiles_apart else tests

    def arms(
        self,
        arms: list[Arm[Leaf]],
        value: Callable[[Leaf], str],
        totals: Mapping[str, str],
        pad: str,
        names_outcome: bool = False,
        is_apart: bool = True,
        about_else: str = "",
    ) -> str:
        """The lines between a CASE and its END, each with its margin and its line break."""
        lines, is_simple = [], subject_of(arms) is not None
        for at, arm in enumerate(arms, 1):
            tests = [
                self.write(test.operands[0] if is_simple else test, totals)
                for test in arm.tests
                if isinstance(test, Call)
            ] + self.tests(arm.conditions, is_apart)
            inside = list(leaves([arm])) if is_simple else []
            if source := inside[0][0].source if len(inside) == 1 else arm.source:
                lines.append(pad + comment(source, names_outcome))
            values = {value(leaf) for _, leaf in inside}
            ending = []
            if not isinstance(arm.then, list):
                then = value(arm.then)
            elif len(values) == 1:
                # The rules of a class that wins a vote all give that class.
                (then,) = values
            else:
                inner = self.arms(arm.then, value, totals, pad + INDENT, names_outcome, is_apart)
                then, ending = "CASE", [f"{inner}{pad}END"]
            # A total is NULL for a row that cannot be read, and an ELSE would answer that row.
            is_else = at == len(arms) and not arm.tests
            lines += [f"{pad}-- {about_else}"] * (is_else and bool(about_else))
            lines += [pad + (f"ELSE {then}" if is_else else when(tests, then, pad)), *ending]
        return "".join(f"{line}\n" for line in lines)

    def case(
        self,
        arms: list[Arm[Leaf]],
        value: Callable[[Leaf], str],
        totals: Mapping[str, str],
        pad: str,
        names_outcome: bool = False,
    ) -> str:
        if len(arms) == 1 and not isinstance(only := arms[0].then, list):
            return value(only)
        subject = subject_of(arms)
        opening = "CASE" if subject is None else f"CASE {self.write(subject, totals)}"
        return f"{opening}\n{self.arms(arms, value, totals, pad + INDENT, names_outcome)}{pad}END"

    def total(self, total: Total, pad: str, subtotals: Sequence[str] = ()) -> str:
        """In brackets, with a line or a few for each term.

        `subtotals` has the name of each term, if an earlier step has worked them out.
        """
        subtotals = subtotals or (self.carried or {}).get(total.name, ())
        addends: list[_Addend] = [partial(_plus, name) for name in subtotals]
        if total.multiplies:
            lines = [f"-- {total.title}", result(1.0, self.dialect)]
            for term in total.terms:
                lines += [f"-- {term.title}", f"* {self._bins(term, pad + INDENT)}"]
            return _bracketed(lines, pad)
        addends = addends or [addend for term in total.terms for addend in self._addends(term)]
        has_trees = any(term.is_tree for term in total.terms)
        sql = self._sum(total.title, total.base, addends, has_trees, pad)
        # A longer sum has groups, and each of those is interpreted by itself.
        if has_trees and len(addends) <= GROUP_SIZE and (form := self._interpreted):
            return form.format(sql)
        return sql

    @cached_property
    def _interpreted(self) -> str | None:
        most, form = self.dialect.query.interpreted or (0, None)
        trees = (term.choices[0] for total in self.plan.totals for term in total.terms)
        return form and (form if sum(1 for arms in trees for _ in leaves(arms)) > most else None)

    def subtotal(self, term: Term, pad: str) -> str:
        """A characteristic's points by themselves."""
        if term.choices[1:]:
            return self._sum(term.title, 0, self._addends(term._replace(title="")), False, pad)
        return f"-- {term.title}\n{pad}{self._bins(term, pad)}"

    def _sum(self, title: str, base: int, addends: list[_Addend], has_trees: bool, pad: str) -> str:
        start = f"{self.zero} + {base}" if self.zero != "0" else str(base)
        lines = [f"-- {title}", start, *self._grouped(addends, has_trees, pad + INDENT)]
        return _bracketed(lines, pad)

    def _grouped(self, addends: list[_Addend], has_trees: bool, pad: str) -> Iterator[str]:
        """Lines without their first margin. A group of trees is compiled apart."""
        if len(addends) <= GROUP_SIZE:
            yield from (line for addend in addends for line in addend(pad))
            return
        form = has_trees and (self._interpreted or self.dialect.query.apart)
        opening, closing = (form or "({})").split("{}")
        size = GROUP_SIZE
        while len(addends) > size * GROUP_SIZE:
            size *= GROUP_SIZE
        for start in range(0, len(addends), size):
            yield f"+ {opening}{self.zero}"
            group = self._grouped(addends[start:][:size], has_trees, pad + INDENT)
            yield from (INDENT + line for line in group)
            yield closing

    def _addends(self, term: Term) -> list[_Addend]:
        if term.is_tree:
            return [partial(self._plus_tree, term)]
        if term.neutral:
            return [lambda pad: [f"-- {term.title}", f"+ {self._bins(term, pad)}"]]
        titles = chain([term.title], repeat(""))
        return [partial(self._plus_rule, *pair) for pair in zip(term.rules, titles, strict=False)]

    def _bins(self, term: Term, pad: str) -> str:
        arms = self.arms(term.choices[0], self._points, {}, pad + INDENT, about_else=term.neutral)
        return f"CASE\n{arms}{pad}END"

    def _points(self, points: Points) -> str:
        return str(points) if isinstance(points, int) else self.expressions.output(points)

    def _plus_rule(self, arm: Arm[Points], title: str, pad: str) -> Iterator[str]:
        assert arm.source
        assert not isinstance(arm.then, list)
        yield from [f"-- {title}"] * bool(title)
        yield comment(arm.source, False)
        yield when(
            self.tests(arm.conditions), self._points(arm.then), pad, "+ CASE ", " ELSE 0 END"
        )

    def _plus_tree(self, tree: Term, pad: str) -> Iterator[str]:
        """A whole tree is compiled apart, and not each of its tests."""
        (arms,), (opening, closing) = tree.choices, (self.dialect.query.apart or "{}").split("{}")
        yield f"-- {tree.title}"
        if arms[1:]:
            inner = self.arms(arms, str, {}, pad + INDENT, is_apart=False)
            yield f"+ {opening}CASE\n{inner}{pad}END{closing}"
        else:
            yield f"+ {arms[0].then}"

    @cached_property
    def zero(self) -> str:
        """What each sum starts from. It is 64 bits wide if 32 might not hold the sum."""
        totals = self.plan.totals
        choices = (arms for total in totals for term in total.terms for arms in term.choices)
        # A slope's points are 64 bits wide by themselves.
        reach = sum(abs(n) for arms in choices for _, n in leaves(arms) if isinstance(n, int))
        is_wide = reach + sum(abs(total.base) for total in totals) >= 2**31
        is_wide |= self.carried is not None
        return self.dialect.literals.large_zero if is_wide else self.dialect.literals.zero

    @cached_property
    def _arithmetic(self) -> Arithmetic:
        dialect, (opening, separator, closing) = self.dialect, self.dialect.query.greatest

        def not_negative(_: Call, operands: list[str]) -> str:
            """GREATEST may pass over a NULL. A total that is written out in full is never one."""
            (total,) = operands
            if "\n" in total:
                return f"{opening}{total}{separator}0{closing}"
            return f"CASE WHEN {total} < 0 THEN 0 ELSE {total} END"

        return Arithmetic(
            literal=lambda value: result(value, dialect),
            functions={
                POWER: "POWER({})",
                POWER_OF_TWO: f"POWER({result(2.0, dialect)}, {{}})",
                NOT_NEGATIVE: not_negative,
                CLAMPED: CLAMPING,
                HIGHEST: f"{opening}{{}}{closing}",
            },
            separator=separator,
            most_operands=GROUP_SIZE,
        )


def _bracketed(lines: list[str], pad: str) -> str:
    return "(\n" + "".join(f"{pad}{INDENT}{line}\n" for line in lines) + f"{pad})"


def _plus(name: str, pad: str) -> list[str]:
    return [f"+ {name}"]


def subject_of(arms: list[Arm[Any]]) -> Expression | None:
    """What every arm's test compares with, if so. `CASE x WHEN a …` then works x out only once."""
    match arms[0].tests:
        case [Call(operator, (_, subject))] if operator is EQUAL:
            tests = (test for arm in arms for test in arm.tests)
            if all(isinstance(test, Call) and test.operands[1:] == (subject,) for test in tests):
                return subject
    return None


def when(tests: Sequence[str], then: str, pad: str, before: str = "", after: str = "") -> str:
    """On one line if it fits, and otherwise with a line for each test."""
    line = f"{before}WHEN {' AND '.join(tests) or '1 = 1'} THEN {then}{after}"
    if len(pad + line) <= LINE_WIDTH or not tests:
        return line
    between = f"\n{pad}{INDENT}"
    return f"{before}WHEN {f'{between}AND '.join(tests)}{between}THEN {then}{after}"


def apart(tests: list[str], dialect: Dialect) -> list[str]:
    """The same tests, the first and last of which open and close the dialect's wrapper."""
    if not (dialect.query.apart and tests):
        return tests
    opening, closing = dialect.query.apart.split("{}")
    wrapped = [opening + tests[0], *tests[1:]]
    return [*wrapped[:-1], wrapped[-1] + closing]


def comment(source: RuleNote, names_outcome: bool) -> str:
    """Such as `-- Rule 2, Low income -> bad (43 rows, precision 32.6%)`."""
    rule = source.rule
    outcome = "no decision" if rule.outcome is None else harmless(rule.outcome)
    return (
        f"-- {f'Rule {rule.id}' if rule.id else 'Otherwise'}"
        + (f", {harmless(rule.name)}" if rule.name else "")
        + (f" -> {outcome}" if names_outcome else "")
        + (f" ({source.figures})" if source.figures else "")
    )
