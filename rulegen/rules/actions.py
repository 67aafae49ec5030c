"""Rules whose outcomes are actions, such as "decline", while the data has classes, such as "bad".

Such rules are measured as the rules that they amount to: one that flags its rows predicts the
class to find, and any other predicts another class. `as_classes` gives those, and `with_actions`
puts the actions back. So counting, drift and learning know nothing of actions.
"""

from collections.abc import Sequence
from dataclasses import replace

from rulegen.rules.columns import Label
from rulegen.rules.points import adverse_of
from rulegen.rules.record import Sought, Trend
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import Scale, Tier


def as_classes(rule_set: RuleSet) -> RuleSet:
    """The rules as predictions of the target. Rules that give no actions are that already.

    >>> from rulegen import parse
    >>> rules = parse('FIND "bad" IN status ("bad", "good") IF x > 1 THEN "refer" ELSE "approve"')
    >>> [rule.outcome for rule in as_classes(rules).with_default]
    ['bad', 'good']
    """
    sought, scale = rule_set.sought, rule_set.scale
    if not (sought and rule_set.gives_actions):
        return rule_set
    label, classes = sought.label, sought.classes
    others = (score.label for score in scale.scores) if scale else ()
    other = next((c for c in (*others, *classes) if c is not None and c != label), None)
    if other is None:
        other = _stand_in(label)
        classes = (*classes, other)

    def predicting(rule: Rule) -> Rule:
        if rule.statistics and classes != sought.classes:
            weights = (*rule.statistics.class_weights, 0.0)
            rule = replace(rule, statistics=replace(rule.statistics, class_weights=weights))
        if rule.outcome is None or (scale and rule.conditions):
            return rule
        return replace(rule, outcome=label if rule.outcome in sought.actions else other)

    *rules, default = map(predicting, rule_set.with_default)
    if scale:
        # The one cut-off is the lowest that parts the flagged rows from the others.
        is_flagged = rule_set.default.outcome in sought.actions
        above = (
            one.least for one in scale.actions if (one.outcome in sought.actions) != is_flagged
        )
        scale = replace(scale, cut_off=min(above), actions=())
        rules = [replace(rule, outcome=scale.scores[0].label) for rule in rules]
    return replace(
        rule_set,
        rules=tuple(rules),
        default=default,
        classes=classes,
        target=sought.target,
        sought=Sought(label, sought.amount),
        scale=scale,
        adverse=adverse_of(rule_set) if scale else None,
        # A promise about an action becomes one about the class to find.
        monotone=tuple(
            Trend(one.column, one.is_up == (one.label in (label, *sought.actions)), label)
            for one in rule_set.monotone
        ),
        examples=(),
    )


def with_actions(
    rule_set: RuleSet, actions: Sequence[Label | None], flagging: Sequence[Label], name: str | None
) -> RuleSet:
    """The reverse, for a first-match list. `actions` has one for each rule and then the default.

    `name` is what the PREDICT line calls the action.
    """
    assert rule_set.sought
    pairs = zip(rule_set.with_default, actions, strict=True)
    *rules, default = (replace(rule, outcome=action) for rule, action in pairs)
    return replace(
        rule_set,
        rules=tuple(rules),
        default=default,
        classes=tuple(dict.fromkeys(one for one in (*flagging, *actions) if one is not None)),
        target=name,
        sought=_in_target(rule_set, flagging),
        adverse=None,
    )


def with_cut_offs(card: RuleSet, tiers: Sequence[Tier], otherwise: Label) -> RuleSet:
    """The reverse, for a scorecard. `tiers` are the actions that flag, from the riskiest down.

    Each has the least risky total that gets it, which is its highest if more points are safer.
    """
    scale, flagging = card.scale, [tier.outcome for tier in tiers]
    assert scale
    assert card.sought
    lowest = otherwise
    if scale.scores[0].label != card.sought.label:
        lowest, *others = *flagging, otherwise
        tiers = [Tier(one.least + 1, other) for one, other in zip(tiers, others, strict=True)][::-1]
    return replace(
        card,
        default=replace(card.default, outcome=lowest),
        classes=(*flagging, otherwise),
        target=None,
        sought=_in_target(card, flagging),
        scale=replace(scale, cut_off=None, actions=tuple(tiers)),
        adverse=None,
    )


def measured_against(rule_set: RuleSet, sought: Sought) -> RuleSet:
    """The same rules, taken for actions that are to find a class. They lose their statistics.

    A scorecard's points were for one of the actions, and are now for the class that goes with it.
    """
    scale = rule_set.scale
    *rules, default = (replace(rule, statistics=None) for rule in rule_set.with_default)
    if scale:
        tiers = scale.cut_offs
        other = next((c for c in sought.classes if c != sought.label), sought.label)
        label = sought.label if tiers[0].outcome in sought.actions else other
        scale = Scale((replace(scale.scores[0], label=label),), scale.step, None, scale.link, tiers)
        rules = [replace(rule, outcome=label) for rule in rules]
    # A file may list the target's labels among its classes, although no rule gives them.
    given = {rule.outcome for rule in rule_set.with_default}
    classes = tuple(c for c in rule_set.classes if c in given or c not in sought.classes)
    old = rule_set.sought.label if rule_set.sought and rule_set.gives_actions else sought.label
    trends = (replace(t, label=sought.label) if t.label == old else t for t in rule_set.monotone)
    return replace(
        rule_set,
        rules=tuple(rules),
        default=default,
        classes=classes,
        target=None if rule_set.target == sought.target else rule_set.target,
        sought=sought,
        scale=scale,
        adverse=None,
        monotone=tuple(trend for trend in trends if trend.label in (*classes, sought.label)),
    )


def with_figures_of(rule_set: RuleSet, counted: RuleSet) -> RuleSet:
    """Rules with actions, and the statistics and points that their `as_classes` has since got."""
    sought, scale = rule_set.sought, rule_set.scale
    if not (sought and rule_set.gives_actions):
        return counted
    known = [rule.statistics.class_weights for rule in counted.with_default if rule.statistics]
    # A stand-in for the other classes has no rows, and is not saved.
    real = [
        at
        for at, label in enumerate(counted.classes)
        if label in sought.classes or any(weights[at] for weights in known)
    ]

    def restored(old: Rule, new: Rule) -> Rule:
        if statistics := new.statistics:
            weights = tuple(statistics.class_weights[at] for at in real)
            statistics = replace(statistics, class_weights=weights)
        return replace(old, votes=new.votes, slope=new.slope, statistics=statistics)

    *rules, default = map(restored, rule_set.with_default, counted.with_default)
    if scale and counted.scale:
        scale = replace(scale, scores=counted.scale.scores, step=counted.scale.step)
    return replace(
        rule_set,
        rules=tuple(rules),
        default=default,
        sought=replace(sought, classes=tuple(counted.classes[at] for at in real)),
        scale=scale,
        smoothed=counted.smoothed,
        origin=counted.origin,
    )


def _in_target(rule_set: RuleSet, flagging: Sequence[Label]) -> Sought:
    assert rule_set.sought
    return replace(
        rule_set.sought, target=rule_set.target, classes=rule_set.classes, actions=tuple(flagging)
    )


def _stand_in(label: Label) -> Label:
    """A class of the same type, for a file that names none but the one to find."""
    if isinstance(label, bool):
        return not label
    return f"not {label}" if isinstance(label, str) else type(label)(label == 0)
