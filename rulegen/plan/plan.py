"""The parts of a scoring plan.

    read cells -> derive values -> match rules -> combine -> outputs

A plan reads its `inputs`, and works out its `derived` values and then its `steps`, in order. A
`Total` adds up the rules that match, and a `Formula` combines earlier steps. The `decision` then
picks the row's `Answer`. The three policies differ only in how they fill these parts, which is all
in policies.py. For example, a scorecard with two classes comes to this:

    total    = 500 + (20 if income > 1200) + (-35 if arrears = "yes")
    odds     = 2 ^ ((total - 480) / 20)
    all_odds = odds + 1
    if total >= 490: "good", with the confidence odds / all_odds
    if total < 490:  "bad", with the confidence 1 / all_odds
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from rulegen.rules.columns import Column, Kind, Label, Value
from rulegen.rules.conditions import Condition, Either
from rulegen.rules.expressions import MISSING, Expression, call
from rulegen.rules.operators import ADD, SUBTRACT
from rulegen.rules.rule import Rule
from rulegen.rules.scoring import column_names
from rulegen.support.errors import ExportError

Leaf = TypeVar("Leaf")
# What a bin gives: whole points, a factor, or on a slope an expression of the row's value.
Points = int | Expression
_ABOUT_BASIS = {
    "rule": "The deciding rule, or 0 for the default.",
    "points": "The row's total.",
    "factor": "The product of the row's factors, which multiplies the base.",
}


class Input(NamedTuple):
    """A column to read, with the values that the rules compare it with."""

    column: Column
    tested: dict[Value, None]


class Derived(NamedTuple):
    """A value that is worked out from the inputs, and that conditions test as they do a column."""

    column: Column
    definition: Expression | Either


class RuleNote(NamedTuple):
    """The rule that an arm comes from. `figures` are its statistics in words, for a comment."""

    rule: Rule
    figures: str


class Arm(NamedTuple, Generic[Leaf]):
    """One arm of a choice, like a WHEN of SQL's CASE. It ends in a leaf or in a further choice.

    A choice is a list of arms, and a row takes the first one of which all `conditions` on its cells
    and all `tests` on earlier steps hold. The last arm takes every row that gets so far, so a
    language may print it as a plain `else`, once it has refused the rows that it cannot read.
    """

    then: "Leaf | list[Arm[Leaf]]"
    conditions: tuple[Condition, ...] = ()
    tests: tuple[Expression, ...] = ()
    source: RuleNote | None = None


class Term(NamedTuple):
    """Points to add: the sum of its `choices`, of which there is usually one.

    A term with a `name`, which is the user's text, is a characteristic. Its bins are the arms of
    one choice, whose last arm is the neutral bin, and `neutral` says what falls there. If its rules
    overlap, each is a choice of its own. A term with only a `title` is a tree. Any other is a rule.
    """

    choices: list[list[Arm[Points]]]
    title: str = ""
    name: str = ""
    neutral: str = ""

    @property
    def is_tree(self) -> bool:
        return bool(self.title) and not self.name

    @property
    def rules(self) -> list[Arm[Points]]:
        """The arm of each rule, unless it is a tree. All that hold for a row add up to the term."""
        return [arm for arms in self.choices for arm in arms[:-1]]


class Total(NamedTuple):
    """A whole number: the base plus every term. Like all titles, its own is safe in a comment.

    If it `multiplies`, it is a double instead: the product of its terms, from the base 1.
    """

    name: str
    title: str
    base: int
    terms: list[Term]
    multiplies: bool = False

    @property
    def kind(self) -> Kind:
        return Kind.NUMBER if self.multiplies else Kind.INTEGER


class Formula(NamedTuple):
    """A value that follows from earlier steps.

    SQL writes a short one out wherever it is used. A long one has a `stage` from 1 up, and is then
    worked out once, together with the others of its stage. Answers use only the last stage.
    """

    name: str
    title: str
    kind: Kind
    expression: Expression
    stage: int = 0


class Answer(NamedTuple):
    """A row's outputs. `basis` is the deciding rule's id or the points.

    `probabilities` has one for each class, or is empty where they are not known. `further` has a
    constant or a field for each of the plan's further outputs.
    """

    prediction: Expression
    confidence: Expression
    basis: Expression
    probabilities: tuple[Expression, ...] = ()
    further: tuple[Expression, ...] = ()


class Reason(NamedTuple):
    """How a row loses points on a characteristic. There is one for each term of the only total.

    The points lost are direction * (the term's points - best). `wording` chooses the row's text.
    If an arm of it is for a missing value, `points_if_missing` are the term's points there.
    """

    term: Term
    best: int
    direction: int
    wording: list[Arm[str]]
    points_if_missing: int | None = None

    def lost(self, points: Expression) -> Expression:
        """The points lost, from what a language calls the term's points."""
        if self.direction < 0:
            return call(SUBTRACT, self.best, points)
        if not self.best:
            return points
        return call(ADD, points, -self.best) if self.best < 0 else call(SUBTRACT, points, self.best)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """`basis` names the third output, as in `_ABOUT_BASIS`. `further` are those of SET and OUTPUT.

    An expression or an output takes the `operands` as they are, so they must be read in full.

    A row's reasons are those `n_reasons` of the `reasons` on which it lost the most points, if it
    lost any. A tie goes to the earlier. Where `reasons` is None, the plan has no such output.
    """

    summary: str
    credit: str
    target: str | None
    classes: tuple[Label, ...]
    inputs: list[Input]
    derived: dict[str, Derived]
    operands: frozenset[str]
    further: dict[str, Kind]
    steps: list[Total | Formula]
    decision: list[Arm[Answer]]
    basis: str
    reasons: list[Reason] | None = None
    n_reasons: int = 0

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {one.column.name: one.column for one in self.inputs}

    @property
    def totals(self) -> list[Total]:
        return [step for step in self.steps if isinstance(step, Total)]

    @cached_property
    def expressions_of_bins(self) -> list[Expression]:
        """The factors and the slopes."""
        terms = (term for total in self.totals for term in total.terms if not term.is_tree)
        given = (arm.then for term in terms for arm in term.rules)
        return [one for one in given if not isinstance(one, int | list)]

    @property
    def reason_texts(self) -> list[str]:
        wordings = (leaves(reason.wording) for reason in self.reasons or ())
        return list(dict.fromkeys(text for wording in wordings for _, text in wording))

    @cached_property
    def formulas(self) -> dict[str, Expression]:
        """By their names, for a language that writes each one out wherever it is used."""
        return {step.name: step.expression for step in self.steps if isinstance(step, Formula)}

    @cached_property
    def stages(self) -> list[list[Formula]]:
        long = [step for step in self.steps if isinstance(step, Formula) and step.stage]
        numbers = sorted({one.stage for one in long})
        return [[one for one in long if one.stage == number] for number in numbers]

    @cached_property
    def answers(self) -> list[Answer]:
        return [answer for _, answer in leaves(self.decision)]

    @property
    def is_decided_by_rule(self) -> bool:
        """Whether each answer is one rule's own. Otherwise it is worked out from the totals."""
        return self.decision[-1].source is not None

    @property
    def about_basis(self) -> str:
        return _ABOUT_BASIS[self.basis]

    @property
    def may_not_decide(self) -> bool:
        return any(answer.prediction == MISSING for answer in self.answers)

    def output_names(self, probabilities: bool) -> list[str]:
        """The columns that are added to a table."""
        usual = column_names(self.classes * probabilities, self.basis, self.n_reasons)
        return [*usual, *self.further]

    def as_columns(self, answer: Answer, probabilities: bool) -> list[Expression]:
        """The answer in the order of `output_names`, up to the reasons and further outputs."""
        if probabilities and not self.classes:
            raise ExportError("These rules predict a number, so they have no probabilities.")
        shares = answer.probabilities or (MISSING,) * len(self.classes)
        return [answer.prediction, answer.confidence, *shares * probabilities, answer.basis]


def leaves(arms: list[Arm[Leaf]]) -> Iterator[tuple[Arm[Leaf], Leaf]]:
    """Each leaf of a choice, with an arm that repeats all that must hold on the way to it."""
    for arm in arms:
        if isinstance(arm.then, list):
            for inner, leaf in leaves(arm.then):
                conditions, tests = arm.conditions + inner.conditions, arm.tests + inner.tests
                yield Arm(leaf, conditions, tests, inner.source), leaf
        else:
            yield arm, arm.then


def flattened(arms: list[Arm[Leaf]], most_depth: int) -> list[Arm[Leaf]]:
    """The same choice, nested no deeper than this."""
    if most_depth <= 1:
        return [arm for arm, _ in leaves(arms)]
    return [
        arm._replace(then=flattened(arm.then, most_depth - 1))
        if isinstance(arm.then, list)
        else arm
        for arm in arms
    ]
