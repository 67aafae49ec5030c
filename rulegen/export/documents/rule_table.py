"""A rule set as a table with one row for each rule."""

from typing import Any

from rulegen.export.documents.text import spell_let
from rulegen.export.templating import fill
from rulegen.rules.factors import factor_of
from rulegen.rules.points import scale_of
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import Scale
from rulegen.rules.spelling import spell_conditions, spell_expression, spell_name, spell_value
from rulegen.support.wording import listed

# A further output's column has this before its name, which may be that of another column.
_SET = "SET "
_NEUTRAL = "neutral"
_TEXTS = ("characteristic", "name", "conditions", "prediction", "slope", "for")


def rule_records(rule_set: RuleSet) -> list[dict[str, Any]]:
    """The default comes last, with no conditions. What is not known is None."""
    named = any(rule.name for rule in rule_set.rules)
    *records, default = (_record(rule_set, rule, named) for rule in rule_set.with_default)
    if (scale := rule_set.scale) is None:
        return [*records, default]
    # A scorecard has a line for each base in the default's place.
    bases = (
        {scale.unit: _given(scale, one.base), "for": one.label, "part": one.part}
        for one in scale.scores
    )
    return records + [
        default | {name: base[name] for name in base if name in default} for base in bases
    ]


def table_records(rule_set: RuleSet) -> list[dict[str, Any]]:
    """The same for people, who read a scorecard by characteristic, each with its neutral bin."""
    records = rule_records(rule_set)
    if rule_set.trees or not rule_set.characteristics:
        return records

    def placed(record: dict[str, Any], name: str | None) -> dict[str, Any]:
        return {"rule": record["rule"], "characteristic": name} | record

    scale, lines = scale_of(rule_set), []
    for one in rule_set.characteristics:
        bins = [records[at] for at in one.positions]
        if one.has_few_bins and one.has_neutral_bin:
            counts = [record["rows"] for record in (records[-1], *bins)]
            rows = None if None in counts else counts[0] - sum(counts[1:])
            neutral: dict[str, Any] = {"rule": _NEUTRAL, "conditions": one.neutral_in_words}
            neutral[scale.unit] = _given(scale, 0)
            scored = {"for": one.label} if "for" in bins[0] else {}
            bins.append(dict.fromkeys(bins[0]) | neutral | scored | {"rows": rows})
        lines += [placed(record, one.name) for record in bins]
    # A rule without conditions is in no characteristic, and neither is a base.
    return lines + [placed(record, None) for record in records if not record["conditions"]]


def definitions(rule_set: RuleSet) -> list[str]:
    """The statements that a reader of the table needs beside it."""
    lines = list(map(spell_let, rule_set.lets))
    if rule_set.exposure:
        lines.append(f"The prediction is for one unit of {spell_name(rule_set.exposure)}")
    if rule_set.name_output:
        lines.append(f"OUTPUT RULE NAME AS {spell_name(rule_set.name_output)}")
    for heading in rule_set.headings:
        if heading.reason or heading.code:
            name = " and ".join(heading.columns)
            text = ": ".join(filter(None, [heading.code, heading.reason or name]))
            lines.append(f"The reason for {name} is {spell_value(text)}")
    return lines


def holds_text(title: str) -> bool:
    """Whether a column of the table has words, and not figures."""
    return title in _TEXTS or title.startswith(_SET)


def line_name(rule_set: RuleSet, rule_id: int | str | None) -> str:
    return str(rule_id or ("base" if rule_set.scale else "else"))


def in_brief(rule_set: RuleSet) -> str:
    """How the rules decide. It holds a user's text."""
    if (scale := rule_set.scale) is None:
        return rule_set.policy.summary
    if rule_set.is_regression:
        return " ".join(dict.fromkeys([rule_set.method, scale.meaning]))
    evens = listed(
        [f"{spell_value(s.label)} at {s.even:g}" for s in scale.scores if s.label is not None]
    )
    winner = scale.verdict
    if scale.cut_offs:
        other = spell_value(rule_set.default.outcome)
        tiers = (f"{least} points it is {spell_value(one)}" for least, one in scale.cut_offs)
        winner = f"From {', from '.join(tiers)}, and below that {other}."
    odds = f"The odds are even for {evens}, and every {scale.step:g} points double them."
    return f"{rule_set.policy.summary} {winner} {scale.meaning if scale.is_shares else odds}"


def _record(rule_set: RuleSet, rule: Rule, named: bool) -> dict[str, Any]:
    statistics = rule.statistics
    record: dict[str, Any] = {
        "rule": rule.id,
        **({"name": rule.name} if named else {}),
        "conditions": " AND ".join(spell_conditions(rule_set.shown(rule))),
        "prediction": rule.outcome,
    }
    given = {one.name: spell_expression(one.value) for one in rule.outputs}
    names = (name for name in rule_set.further_outputs if name != rule_set.name_output)
    record |= {_SET + name: given.get(name) for name in names}
    if scale := rule_set.scale:
        del record["prediction"]
        record[scale.unit] = None if rule is rule_set.default else _given(scale, rule.votes)
        if rule_set.has_slopes:
            record["slope"] = rule.slope and scale.shown_slope(rule.slope)
        if scale.scores[1:]:
            record["for"] = None if rule is rule_set.default else rule.outcome
        if scale.parts[1:]:
            record["part"] = rule.part or None
        return record | {"rows": statistics and statistics.rows}
    if weight_name := rule_set.policy.weight_name:
        record[weight_name] = None if rule is rule_set.default else rule.votes
    record["rows"] = statistics and statistics.rows
    if rule_set.is_regression:
        return record | {"deviation": statistics and statistics.deviation}
    if not rule_set.gives_actions:
        record |= {"precision": rule_set.precision(rule), "confidence": rule_set.confidence(rule)}
    if (rated := rule_set.rated_class) is not None:
        record[_rate_title(rule_set)] = rule_set.rate(rule, rated)
    return record


def _given(scale: Scale, points: int) -> float:
    return factor_of(points) if scale.multiplies else points


def _rate_title(rule_set: RuleSet) -> str:
    return f"rate of {rule_set.rated_class}"


def shown_records(rule_set: RuleSet) -> list[dict[str, str]]:
    """The same, as people read it."""
    forms = {"rows": ",", "precision": ".1%", "confidence": ".1%", _rate_title(rule_set): ".1%"}
    shown = [
        {
            name: "" if value is None else format(value, forms.get(name, ""))
            for name, value in record.items()
        }
        | {name: spell_value(record[name]) for name in ("prediction", "for") if name in record}
        | {"rule": line_name(rule_set, record["rule"])}
        for record in table_records(rule_set)
    ]
    if not rule_set.scale:
        shown[-1] |= {"conditions": "no rule matches"}
    return shown


def render_html_table(rule_set: RuleSet) -> str:
    return fill(
        "table.html.j2",
        records=shown_records(rule_set),
        summary=in_brief(rule_set),
        definitions=definitions(rule_set),
    )
