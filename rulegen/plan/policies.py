"""How each policy lowers a rule set to a scoring plan.

rules/scoring.py states the same meanings a second time, for scoring in memory. Matching, voting
and the odds are written twice on purpose, so that the tests of agreement compare two
implementations. Both sides take each rule's probabilities, the trees, and each characteristic's
best points and wording from rules/.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

from rulegen.logic.nesting import MOST_RULES_LEFT_FLAT, branches_of
from rulegen.plan.comments import credit, harmless, summary
from rulegen.plan.links import class_by_points, predicted_number, whose
from rulegen.plan.operators import (
    CLAMPED,
    HIGHEST,
    POWER,
    POWER_OF_TWO,
    ROUNDED_DOWN,
    WHOLE_STEPS,
    as_double,
    lowered,
)
from rulegen.plan.plan import (
    Answer,
    Arm,
    Derived,
    Formula,
    Input,
    Plan,
    Points,
    Reason,
    RuleNote,
    Term,
    Total,
    flattened,
)
from rulegen.rules.characteristics import Characteristic
from rulegen.rules.columns import Kind
from rulegen.rules.conditions import Either
from rulegen.rules.expressions import MISSING, Constant, Expression, Field, Reference, call, kind_of
from rulegen.rules.factors import factor_of
from rulegen.rules.lines import LinearTerm
from rulegen.rules.operators import ADD, AT_LEAST, BELOW, DIVIDE, EQUAL, MULTIPLY, SUBTRACT
from rulegen.rules.points import scale_of
from rulegen.rules.policies import FIRST, POINTS, VOTE
from rulegen.rules.reasons import CardReason, reasons_for
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import Scale, Score
from rulegen.rules.sloping import Slope
from rulegen.rules.trees import Branch

Leaf = TypeVar("Leaf")
_PRODUCT = "The product of the factors"


def plan_of(
    rule_set: RuleSet,
    n_reasons: int | None = None,
    most_depth: int = 1,
    most_left_flat: int = MOST_RULES_LEFT_FLAT,
    can_multiply: bool = True,
) -> Plan:
    """The plan for a language that can nest choices `most_depth` deep.

    Nesting lets a row skip most conditions of an ensemble, or of a list of over `most_left_flat`
    rules. At the depth 1, every rule is printed as it was written.

    A card of factors comes to their product. But reasons need whole points to rank, and some
    formats cannot multiply. The plan then adds up the logarithms of the factors, as
    rules/factors.py has them.

    >>> import rulegen
    >>> plan = plan_of(rulegen.parse('IF age < 21 THEN "refer" ELSE "approve"'))
    >>> [(len(arm.conditions), arm.then.prediction.value) for arm in plan.decision]
    [(1, 'refer'), (0, 'approve')]
    """
    reasons = reasons_for(rule_set, n_reasons)
    multiplies = can_multiply and not reasons and _has_plain_factors(rule_set)
    lowering = _Lowering(rule_set, most_depth, most_left_flat, reasons, multiplies)
    return replace(_BY_POLICY[rule_set.policy](lowering), n_reasons=n_reasons or 0)


def _has_plain_factors(rule_set: RuleSet) -> bool:
    """Whether it is a card that multiplies, in which each characteristic gives a row one factor."""
    return (
        bool(rule_set.scale and rule_set.scale.multiplies)
        and all(rule.conditions for rule in rule_set.rules)
        and all(one.has_few_bins for one in rule_set.characteristics)
    )


class _Lowering:
    """The pieces that the policies build their plans from."""

    def __init__(
        self,
        rule_set: RuleSet,
        most_depth: int,
        most_left_flat: int,
        reasons: list[CardReason],
        multiplies: bool,
    ) -> None:
        self.reasons, self.multiplies = reasons, multiplies
        self.rule_set, self.most_depth, self.most_left_flat = rule_set, most_depth, most_left_flat
        self.columns = rule_set.columns_by_name | {one.name: one for one in rule_set.used_columns}

    def plan(self, steps: list[Total | Formula], decision: list[Arm[Answer]], basis: str) -> Plan:
        rule_set = self.rule_set
        return Plan(
            summary=rule_set.method,
            credit=credit(rule_set),
            target=rule_set.target,
            classes=rule_set.classes,
            inputs=[Input(one, rule_set.tested_values[one.name]) for one in rule_set.used_columns],
            derived={
                name: Derived(
                    self.columns[name],
                    one if isinstance(one, Either) else lowered(one, self.columns),
                )
                for name, one in rule_set.derived.items()
            },
            operands=rule_set.operands,
            further=rule_set.further_outputs,
            steps=steps,
            decision=flattened(decision, self.most_depth),
            basis=basis,
        )

    def source(self, rule: Rule) -> RuleNote:
        figures, scale = summary(self.rule_set, rule), self.rule_set.scale
        if scale and scale.multiplies and not self.multiplies:
            figures = ", ".join(filter(None, [f"factor {factor_of(rule.votes):.12g}", figures]))
        return RuleNote(rule, figures)

    def deciding_arm(self, rule: Rule) -> Arm[Answer]:
        """If the rule's conditions hold, it decides the row."""
        kinds = self.rule_set.further_outputs.values()
        answer = Answer(
            Constant(rule.outcome),
            Constant(self.rule_set.confidence(rule)),
            Constant(rule.id),
            tuple(map(Constant, self.rule_set.probabilities(rule) or ())),
            tuple(map(self.output, self.rule_set.further_values(rule), kinds)),
        )
        return Arm(answer, rule.conditions, source=self.source(rule))

    def output(self, value: Expression, kind: Kind) -> Expression:
        """Every rule gives an output the same type."""
        if value == MISSING or kind is not Kind.NUMBER:
            return lowered(value, self.columns)
        return as_double(value, kind_of(value, self.rule_set.derivations.kinds))

    def choice(self, *rules: Rule) -> list[Arm[Points]]:
        """What the first rule that holds gives, and otherwise 0 points or the factor 1."""
        arms = [Arm(self.points(rule), rule.conditions, source=self.source(rule)) for rule in rules]
        return [*arms, Arm(int(self.multiplies))]

    def points(self, rule: Rule) -> Points:
        if (slope := rule.slope) is None:
            return Constant(factor_of(rule.votes)) if self.multiplies else rule.votes
        column = self.columns[rule.conditions[0].column]
        share = as_double(Field(column.name), column.kind)
        if slope.start:
            share = call(SUBTRACT if slope.start > 0 else ADD, share, abs(slope.start))
        if isinstance(slope, LinearTerm):
            reach = self.rule_set.reaches[column.name]
            scaled = call(MULTIPLY, call(CLAMPED, share, -reach, reach), abs(slope.rate))
            rounded = call(ROUNDED_DOWN, call(ADD, scaled, slope.slack))
            return call(SUBTRACT if slope.rate < 0 else ADD, rule.votes, rounded)
        if slope.each != 1:
            share = call(DIVIDE, share, slope.each)
        steps = call(WHOLE_STEPS, call(ADD, share, slope.slack) if slope.slack else share)
        if self.multiplies:
            growth = call(POWER, factor_of(slope.votes), steps)
            return call(MULTIPLY, factor_of(rule.votes), growth)
        rise = steps if abs(slope.votes) == 1 else call(MULTIPLY, abs(slope.votes), steps)
        return call(SUBTRACT if slope.votes < 0 else ADD, rule.votes, rise)

    def term(self, rule: Rule) -> Term:
        return Term([self.choice(rule)])

    def characteristic(self, one: Characteristic) -> Term:
        title = harmless(one.name)
        if any(isinstance(rule.slope, Slope) and rule.slope.slack for rule in one.rules):
            title += ", whose steps allow a tiny margin for rounding"
        elif any(isinstance(rule.slope, LinearTerm) for rule in one.rules):
            title += ", held within limits against overflow, and with a tiny margin for rounding"
        if not one.has_few_bins:
            choices = [self.choice(rule) for rule in one.rules]
            return Term(choices, f"{title}, whose rules add up", one.name)
        neutral = f"Neutral bin: {one.neutral_in_words or 'no row can fall here'}"
        return Term([self.choice(*one.rules)], title, one.name, neutral)

    def reason(self, reason: CardReason, term: Term) -> Reason:
        rules, missing = self.rule_set.rules, reason.if_missing
        named = ((rules[position], text) for position, text in reason.named)
        wording = [
            *(Arm(text, rule.conditions, source=self.source(rule)) for rule, text in named),
            *([Arm(missing.text, (missing.test,))] if missing else []),
            Arm(reason.text),
        ]
        points_if_missing = missing.points if missing else None
        return Reason(term, reason.best, reason.direction, wording, points_if_missing)


def _arms(branches: list[Branch], arm_of: Callable[[Rule], Arm[Leaf]]) -> list[Arm[Leaf]]:
    return [
        arm_of(then)._replace(conditions=conditions)
        if isinstance(then, Rule)
        else Arm(_arms(then, arm_of), conditions)
        for conditions, then in branches
    ]


def _first_match(lowering: _Lowering) -> Plan:
    """One choice, with an arm for each rule and then the default."""
    branches = branches_of(lowering.rule_set, lowering.most_depth, lowering.most_left_flat)
    return lowering.plan([], _arms(branches, lowering.deciding_arm), "rule")


def _vote(lowering: _Lowering) -> Plan:
    """A total for each class. The winning class's matching rule with most votes then decides."""
    rule_set = lowering.rule_set
    totals: list[Total] = []
    decision: list[Arm[Answer]] = []
    for number, label in enumerate(rule_set.classes, 1):
        if voters := [rule for rule in rule_set.rules if rule.outcome == label]:
            terms = list(map(lowering.term, voters))
            totals.append(Total(f"votes_{number}", f"Votes for {harmless(label)}", 0, terms))
            strongest_first = sorted(voters, key=lambda rule: -rule.votes)
            wins = call(EQUAL, Reference(totals[-1].name), Reference("most_votes"))
            decision.append(Arm(list(map(lowering.deciding_arm, strongest_first)), tests=(wins,)))
    # The 1 keeps a class without votes from winning.
    most = call(HIGHEST, 1, *(Reference(total.name) for total in totals))
    formulas = [Formula("most_votes", "The votes that win", Kind.INTEGER, most)] if totals else []
    decision.append(lowering.deciding_arm(rule_set.default))
    return lowering.plan([*totals, *formulas], decision, "rule")


def _points(lowering: _Lowering) -> Plan:
    """A total for each score. The answer follows from the totals alone."""
    rule_set, scale = lowering.rule_set, scale_of(lowering.rule_set)
    if lowering.multiplies:
        return _factors(lowering)
    totals = [
        Total(name, _title(score), score.base, [])
        for name, score in zip(total_names(scale), scale.scores, strict=True)
    ]
    if rule_set.trees and not lowering.reasons:
        terms = _ensemble_terms(lowering)
    else:
        terms = [(one.rules[0], lowering.characteristic(one)) for one in rule_set.characteristics]
        # A rule without conditions is in no characteristic, and only moves the base.
        for rule in (rule for rule in rule_set.rules if not rule.conditions):
            at = scale.position_of(rule)
            totals[at] = totals[at]._replace(base=totals[at].base + rule.votes)
    for first, term in terms:
        totals[scale.position_of(first)].terms.append(term)
    points = [Reference(total.name) for total in totals]
    formulas: list[Formula] = []
    if scale.multiplies:
        title = "Base-2 logarithms of the base and the factors, in trillionths"
        totals[0] = totals[0]._replace(title=title)
        logarithm = call(DIVIDE, call(SUBTRACT, points[0], scale.scores[0].base), scale.step)
        formulas = [Formula("factor", _PRODUCT, Kind.NUMBER, call(POWER_OF_TWO, logarithm))]
        decision = _by_factor(scale)
    elif rule_set.is_regression:
        decision = [Arm(Answer(predicted_number(rule_set, points[0]), MISSING, points[0]))]
    elif scale.actions:
        decision = _action_by_points(rule_set, points[0])
    else:
        formulas, decision = class_by_points(rule_set, points)
    plan = lowering.plan([*totals, *formulas], decision, scale.unit)
    return replace(plan, reasons=list(map(lowering.reason, lowering.reasons, totals[0].terms)))


def _factors(lowering: _Lowering) -> Plan:
    terms = list(map(lowering.characteristic, lowering.rule_set.characteristics))
    product = Total("factor", _PRODUCT, 1, terms, multiplies=True)
    decision = _by_factor(scale_of(lowering.rule_set))
    return replace(lowering.plan([product], decision, "factor"), reasons=[])


def _by_factor(scale: Scale) -> list[Arm[Answer]]:
    factor, base = Reference("factor"), factor_of(scale.scores[0].base)
    return [Arm(Answer(call(MULTIPLY, base, factor), MISSING, factor))]


def total_names(scale: Scale) -> list[str]:
    numbers = range(1, len(scale.scores) + 1)
    return [f"total_{number}" for number in numbers] if scale.scores[1:] else ["total"]


def totals_for(rule_set: RuleSet, rules: Iterable[Rule]) -> tuple[str, ...]:
    """The names of the totals that these of its rules add to."""
    scale = scale_of(rule_set)
    names = total_names(scale)
    return tuple(dict.fromkeys(names[scale.position_of(rule)] for rule in rules))


def _title(score: Score) -> str:
    return "Points" if score.label is None else f"Points for {whose(score)}"


def _ensemble_terms(lowering: _Lowering) -> list[tuple[Rule, Term]]:
    """Each tree or, where nothing can be nested, each leaf, with its first rule."""
    rule_set, most_depth = lowering.rule_set, lowering.most_depth
    if most_depth == 1:
        return [(rule, lowering.term(rule)) for rule in rule_set.rules]
    terms = []
    for number, tree in enumerate(rule_set.trees, 1):
        rules, branches = tree.leaves, tree.branches
        first, last = rules[0], rules[-1]
        title = f"Tree {number}: rules {first.id} to {last.id}" if rules[1:] else f"Rule {first.id}"
        arms: list[Arm[Points]] = _arms(branches, lambda leaf: Arm(leaf.votes))
        terms.append((first, Term([flattened(arms, most_depth)], title)))
    return terms


def _action_by_points(rule_set: RuleSet, total: Reference) -> list[Arm[Answer]]:
    """The highest cut-off that the total reaches decides. An action has no probability."""
    tiers = scale_of(rule_set).actions
    tests = [(call(AT_LEAST, total, least), action) for least, action in tiers]
    return [
        Arm(Answer(Constant(action), MISSING, total), tests=(test,))
        for test, action in (
            *tests,
            (call(BELOW, total, tiers[-1].least), rule_set.default.outcome),
        )
    ]


_BY_POLICY = {FIRST: _first_match, VOTE: _vote, POINTS: _points}
