"""The Characteristics of a PMML Scorecard, and its reason codes.

An engine ranks reason codes by how far each Characteristic's points are past its baseline. pypmml
breaks a tie by the codes' spelling, so each baseline is moved by a fraction of a point, which is
larger for a later characteristic. Losses are whole points, so that changes no other rank.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from rulegen.export.documents.pmml_fields import Node, apply, constant
from rulegen.plan.plan import Arm, Plan, Points, Reason, Term, leaves
from rulegen.rules.conditions import Condition
from rulegen.rules.expressions import Expression, Reference
from rulegen.support.errors import ExportError


class Attribute(NamedTuple):
    """A row takes the first whose conditions hold. Its `reason` replaces the Characteristic's."""

    conditions: tuple[Condition, ...]
    points: int | Node
    reason: str | None = None
    comment: str = ""


class PmmlCharacteristic(NamedTuple):
    name: str
    attributes: list[Attribute]
    baseline: float | None = None
    reason: str | None = None


def characteristics_in(
    plan: Plan, added_up: Callable[[Term], Node], sloped: Callable[[Expression], Node]
) -> list[PmmlCharacteristic]:
    """`added_up` declares a field with the sum of a term's rules, and `sloped` writes a slope."""
    terms, reasons = plan.totals[0].terms, plan.reasons
    if not reasons:
        return [
            PmmlCharacteristic(_name(term, arms), _bins(term, arms, {}, sloped))
            for term in terms
            for arms in term.choices
        ]
    _require_distinct(reasons)
    found, digits = [], len(str(len(reasons)))
    for number, reason in enumerate(reasons, 1):
        term, usual = reason.term, str(reason.wording[-1].then)
        baseline = round(reason.best + reason.direction * number / 10**digits, digits)
        attributes = _worded(term, reason, added_up, sloped)
        found.append(PmmlCharacteristic(term.name, attributes, baseline, usual))
    return found


def _name(term: Term, arms: list[Arm[Points]]) -> str:
    """Attributes do not add up, so each of the rules that overlap is a Characteristic."""
    if term.neutral or not (source := arms[0].source):
        return term.name
    return ": ".join(filter(None, [f"Rule {source.rule.id}", source.rule.name or term.name]))


def _bins(
    term: Term, arms: list[Arm[Points]], texts: dict[int, str], sloped: Callable[[Expression], Node]
) -> list[Attribute]:
    """`texts` has the reasons of some rules, by their ids."""
    return [
        Attribute(
            arm.conditions,
            points if isinstance(points, int) else sloped(points),
            texts.get(arm.source.rule.id) if arm.source else None,
            "" if arm.source else term.neutral,
        )
        for arm, points in leaves(arms)
    ]


def _worded(
    term: Term,
    reason: Reason,
    added_up: Callable[[Term], Node],
    sloped: Callable[[Expression], Node],
) -> list[Attribute]:
    *worded, _ = leaves(reason.wording)
    if not term.neutral:
        points = added_up(term)
        return [*(Attribute(arm.conditions, points, t) for arm, t in worded), Attribute((), points)]
    texts = {arm.source.rule.id: text for arm, text in worded if arm.source}
    # A missing value may share its bin with others, but not its reason.
    missing = [
        Attribute(arm.conditions, reason.points_if_missing or 0, text)
        for arm, text in worded
        if not arm.source
    ]
    return missing + _bins(term, term.choices[0], texts, sloped)


def _require_distinct(reasons: list[Reason]) -> None:
    owners: dict[str, Term] = {}
    for reason in reasons:
        for _, text in leaves(reason.wording):
            if (other := owners.setdefault(text, reason.term)) is not reason.term:
                raise ExportError(
                    f"The reason {text!r} is that of both {other.name!r} and "
                    f"{reason.term.name!r}, whose lost points PMML would add up. "
                    "Give each a wording or a CODE of its own."
                )


def reason_codes(plan: Plan) -> list[str]:
    """The fields for the engine's own reason codes, by rank."""
    count = plan.n_reasons if plan.reasons else 0
    return [f"rulegen reason code {rank}" for rank in range(1, count + 1)]


def reason_outputs(plan: Plan) -> list[tuple[str, str, Node]]:
    """An engine may repeat a row's last reason to fill the ranks, so a repeat is left missing."""
    codes = list(map(Reference, reason_codes(plan)))
    never = apply("if", constant(False), constant("unused"))
    values: list[Node] = [*codes[:1]]
    values += [apply("if", apply("notEqual", a, b), b) for a, b in pairwise(codes)]
    values += [never] * (plan.n_reasons - len(values))
    return [(f"reason_{rank}", "string", value) for rank, value in enumerate(values, 1)]
