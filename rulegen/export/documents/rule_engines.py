"""What PMML and DMN, the XML formats that rule engines take, have in common."""

import re

from markupsafe import Markup, escape

from rulegen.plan.plan import Plan
from rulegen.plan.policies import plan_of
from rulegen.rules.columns import Kind, Label
from rulegen.rules.operators import UPPER, Operator
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.spelling import native
from rulegen.rules.written import examples_of
from rulegen.support.errors import ExportError

_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LABEL_KINDS = {str: Kind.TEXT, bool: Kind.BOOLEAN, int: Kind.INTEGER, float: Kind.NUMBER}
# An engine's own lower case makes ς of a last Σ, and an i with a combining dot of İ. These patterns
# and replacements undo that. Meanwhile, a # marks each such dot that the text had before.
BEFORE_LOWER = (("Σ", "σ"), ("\u0307", "#\u0307"))
AFTER_LOWER = (("i\u0307", "İ"), ("#\u0307", "\u0307"))


def no_exact_form(format: str, operator: Operator, name: str) -> ExportError:
    why = (
        "It computes in decimals, so a value on a threshold could fall on its other side. Work the "
        "value out beforehand, and pass it as a column."
    )
    if operator is UPPER:
        why = "Its engines make two letters of some, such as SS of ß. Use LOWER."
    return ExportError(f"{format} has no exact form of {operator.name}, as in `{name}`. {why}")


def xml_text(value: object) -> Markup:
    """Safe in an attribute too, where a parser would turn a line break into a space."""
    text = str(value).lower() if isinstance(native(value), bool) else str(value)  # type: ignore[arg-type]
    if found := _NOT_IN_XML.search(text):
        raise ExportError(f"XML cannot hold the character {found[0]!r} in {text!r}.")
    return Markup(re.sub("[\t\n\r\x85\u2028]", lambda sign: f"&#{ord(sign[0])};", escape(text)))


def label_kind(label: Label) -> Kind:
    return _LABEL_KINDS[type(native(label))]


def flat_plan(
    rule_set: RuleSet, format: str, n_reasons: int | None = None, can_multiply: bool = True
) -> Plan:
    """The plan, if a rule engine can hold it."""
    if rule_set.scale and rule_set.scale.is_calibrated:
        raise ExportError(f"{format} takes no CALIBRATED model. Export it as SQL or as a program.")
    plan = plan_of(rule_set, n_reasons, can_multiply=can_multiply)
    if plan.steps and plan.is_decided_by_rule:
        raise ExportError(
            f"{format} can take the first rule that matches, or add up points. It cannot add up "
            "votes and then pick a rule, as these rules do. Fit a first-match list, which is the "
            "default."
        )
    _refuse_notations(plan, format)
    return plan


def _refuse_notations(plan: Plan, format: str) -> None:
    """An engine would take such a cell for a missing one, or for another number."""
    for column in plan.columns.values():
        if column.guarded_categories:
            raise ExportError(
                f"{format} cannot refuse the lookalikes in {column.name!r}. If each of its values "
                "is always spelled alike, take WITHOUT LOOKALIKES out of that column's line in the "
                "rule text."
            )
        if column.written_numbers or column.notation.layouts:
            raise ExportError(
                f"{format} cannot read {column.name!r}, which is written as "
                f"{examples_of(column)[0]!r}. If the engine is given plain values, take WRITTEN AS "
                "out of that column's line in the rule text."
            )
