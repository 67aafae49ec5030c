"""A plan as the statements of a function that scores one row."""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from rulegen.export.code.program import Program, heading
from rulegen.export.templating import LINE_WIDTH
from rulegen.plan.plan import Answer, Arm, Leaf, Points, Reason, Term, Total
from rulegen.rules.expressions import Expression

# So many of the longest expressions still fit in one Java method.
_MOST_IN_A_PARAGRAPH = 20


@dataclass(frozen=True, kw_only=True)
class Statements:
    """A language's forms of statements. The defaults are those that JavaScript and Java share."""

    margin: str
    indent: str
    comment: str = "// {}"
    ending: str = ";"
    # What stands before a new variable: one that will be added to, and one that will not.
    declarations: tuple[str, str] = ("", "")

    if_: str = "if ({}) {{"
    else_if: str = "}} else if ({}) {{"
    else_: str = "} else {"
    end_if: str = "}"
    always: str = "true"
    both: str = " && "
    # Tests that are too long for one line: the form of them all, what stands between two, and what
    # stands between the alternatives of an OR.
    long_tests: tuple[str, str, str]

    # The opening of an answer, the form of each of its fields, and its closing.
    answer: tuple[str, str, str]
    listing: Callable[[list[str]], str]
    no_probabilities: str
    # The template declares the list `losses`. These add the points lost and the text of a reason
    # to it, and give the texts of the largest few.
    add_loss: str
    first_reasons: str


def statements_of(program: Program, forms: Statements) -> list[str]:
    """The function's body after the cells are read. It can be cut between any two items."""
    return ["\n".join(lines) for lines in _StatementWriter(program, forms).body()]


class _StatementWriter:
    """Each method gives lines. `pad` is the margin of the first."""

    def __init__(self, program: Program, forms: Statements) -> None:
        self.program, self.forms = program, forms

    def body(self) -> Iterator[list[str]]:
        program, plan, pad = self.program, self.program.plan, self.forms.margin
        derived = program.derived
        lines = [self.assigned(one.name, program.definition(name)) for name, one in derived.items()]
        for at in range(0, len(lines), _MOST_IN_A_PARAGRAPH):
            yield lines[at : at + _MOST_IN_A_PARAGRAPH]
        for step in plan.steps:
            name, title = program.steps[step.name], self.comment(step.title, pad)
            if isinstance(step, Total):
                base = program.language.arithmetic.literal(1.0 if step.multiplies else step.base)
                yield [title, self.assigned(name, base, is_final=False)]
                for term, subtotal in zip_longest(step.terms, program.subtotals):
                    yield from self.term(name, term, subtotal, step.multiplies)
            else:
                yield [title, self.formula(name, program.write(step.expression))]
        if program.shared_probabilities:
            yield [self.assigned("probabilities", self.listed(program.shared_probabilities, pad))]
        for at, reason in enumerate(plan.reasons or ()):
            title = self.comment("The points lost against each best bin, with their reasons", pad)
            yield [*[title] * (at == 0), *self.counting_loss(reason, program.lost(at), pad)]
        yield from self.deciding(plan.decision, pad)

    def term(
        self, total: str, term: Term, subtotal: str | None, multiplies: bool
    ) -> Iterator[list[str]]:
        """Points that can be a reason are first added up in a variable of their own."""
        pad = self.forms.margin
        blocks = [[*self.adding(subtotal or total, arms, multiplies, pad)] for arms in term.choices]
        if subtotal:
            blocks[0].insert(0, self.assigned(subtotal, self.whole(0), is_final=False))
            blocks[-1].append(f"{pad}{total} += {subtotal}{self.forms.ending}")
        if title := ". ".join(filter(None, [term.title, term.neutral])):
            blocks[0].insert(0, self.comment(title, pad))
        yield from blocks

    def adding(
        self, total: str, arms: list[Arm[Points]], multiplies: bool, pad: str
    ) -> Iterator[str]:
        def added(points: Points, pad: str) -> str:
            if not isinstance(points, int):
                sign = "*=" if multiplies else "+="
                return f"{pad}{total} {sign} {self.program.points(points)}{self.forms.ending}"
            sign = "-=" if points < 0 else "+="
            return f"{pad}{total} {sign} {self.whole(abs(points))}{self.forms.ending}"

        # The neutral bin of a product changes nothing, like one of no points.
        last = arms[-1]._replace(then=0) if multiplies else arms[-1]
        return self.choosing([*arms[:-1], last], added, pad)

    def counting_loss(self, reason: Reason, lost: str, pad: str) -> Iterator[str]:
        program, forms = self.program, self.forms

        def counted(text: str, pad: str) -> str:
            return pad + forms.add_loss.format(lost, program.language.literal(text))

        return self.choosing([arm._replace(source=None) for arm in reason.wording], counted, pad)

    def choosing(
        self, arms: list[Arm[Leaf]], statement: Callable[[Leaf, str], str], pad: str
    ) -> Iterator[str]:
        """One if, with an else for each further arm. A last arm of no points needs none."""
        forms, is_choice = self.forms, len(arms) > 1
        inner, is_chain = pad + forms.indent * is_choice, len(arms) > 2
        for at, arm in enumerate(arms):
            comments = [heading(arm.source)] if arm.source else []
            # In a chain, a comment above the else would stand in the arm before it.
            yield from (self.comment(text, pad) for text in comments if not is_chain)
            if at < len(arms) - 1:
                yield self.opening_of(arm, forms.else_if if at else forms.if_, pad)
            elif is_choice and arm.then == 0:
                break
            elif is_choice:
                yield pad + forms.else_
            yield from (self.comment(text, inner) for text in comments if is_chain)
            if isinstance(arm.then, list):
                yield from self.choosing(arm.then, statement, inner)
            else:
                yield statement(arm.then, inner)
        if is_choice:
            yield from self.closing(pad)

    def deciding(self, arms: list[Arm[Answer]], pad: str) -> Iterator[list[str]]:
        """An if for each arm. Each returns, since thousands of elses would not compile."""
        for at, arm in enumerate(arms):
            lines = [self.comment(heading(arm.source), pad)] if arm.source else []
            is_last = at == len(arms) - 1
            inner = pad if is_last else pad + self.forms.indent
            if isinstance(arm.then, list):
                body = [line for block in self.deciding(arm.then, inner) for line in block]
            else:
                body = [self.returning(arm.then, inner)]
            if not is_last:
                body = [
                    self.opening_of(arm, self.forms.if_, pad),
                    *body,
                    *self.closing(pad),
                ]
            yield lines + body

    def returning(self, answer: Answer, pad: str) -> str:
        program, forms, plan = self.program, self.forms, self.program.plan
        inner = pad + forms.indent
        values = {
            "prediction": program.prediction(answer.prediction),
            "confidence": program.write(answer.confidence),
            plan.basis: program.write(answer.basis),
            "probabilities": "probabilities"
            if program.shared_probabilities
            else self.listed(answer.probabilities, inner),
        }
        if plan.reasons is not None:
            first = forms.first_reasons.format(plan.n_reasons)
            values["reasons"] = first if plan.reasons else forms.listing([])
        values |= program.outputs(answer)
        opening, form, closing = forms.answer
        fields = [form.format(name=name, value=value) for name, value in values.items()]
        line = f"{pad}return {opening}{', '.join(fields)}{closing}{forms.ending}"
        if len(line) <= LINE_WIDTH:
            return line
        listed = ",\n".join(inner + field for field in fields)
        return f"{pad}return {opening.rstrip()}\n{listed}\n{pad}{closing.lstrip()}{forms.ending}"

    def listed(self, probabilities: Sequence[Expression], pad: str) -> str:
        if not probabilities:
            return self.forms.no_probabilities
        text = self.forms.listing(list(map(self.program.write, probabilities)))
        # The first line also holds the name that the list is given.
        width = max(LINE_WIDTH - len(pad + "const probabilities = ;"), LINE_WIDTH // 4)
        lines = textwrap.wrap(text, width, break_on_hyphens=False, break_long_words=False)
        return f"\n{pad}{self.forms.indent}".join(lines)

    def opening_of(self, arm: Arm[Leaf], form: str, pad: str) -> str:
        tests = [*map(self.program.write, arm.tests), *self.program.tests(arm.conditions)]
        line = self.opening(form, tests, pad)
        if len(line) <= LINE_WIDTH or len(tests) > 1 or arm.tests:
            return line
        # A long OR that stands alone gets a line for each alternative.
        around, _, between = self.forms.long_tests
        alternatives = self.joined(self.program.tests(arm.conditions, between))
        return _on_lines(form, around, alternatives, pad) if "\n" in alternatives else line

    def joined(self, tests: list[str]) -> str:
        # An OR comes in brackets, which it does not need when it stands alone.
        if len(tests) == 1 and tests[0].startswith("("):
            return tests[0][1:-1]
        return self.forms.both.join(tests) or self.forms.always

    def opening(self, form: str, tests: list[str], pad: str) -> str:
        line = pad + form.format(self.joined(tests))
        if len(line) <= LINE_WIDTH or len(tests) < 2:
            return line
        around, between, _ = self.forms.long_tests
        return _on_lines(form, around, between.join(tests), pad)

    def closing(self, pad: str) -> list[str]:
        return [pad + self.forms.end_if] if self.forms.end_if else []

    def assigned(self, name: str, value: str, is_final: bool = True) -> str:
        forms = self.forms
        return f"{forms.margin}{forms.declarations[is_final]}{name} = {value}{forms.ending}"

    def formula(self, name: str, value: str) -> str:
        """A long one gets a line for each term of its sum."""
        line, forms = self.assigned(name, value), self.forms
        if len(line) <= LINE_WIDTH:
            return line
        terms = re.sub(r" \+ (?=[A-Za-z(])", f"\n{forms.indent}+ ", value)
        lines = forms.long_tests[0].format(terms).replace("\n", "\n" + forms.margin)
        return self.assigned(name, lines)

    def whole(self, number: int) -> str:
        return self.program.language.arithmetic.literal(number)

    def comment(self, text: str, pad: str) -> str:
        return pad + self.forms.comment.format(text)


def _on_lines(form: str, around: str, tests: str, pad: str) -> str:
    return pad + form.format(around.format(tests)).replace("\n", "\n" + pad)
