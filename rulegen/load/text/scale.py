"""The statements of a scorecard: SCALE, BASE, the cut-off, and each rule's POINTS or FACTOR."""

import math
from collections.abc import Sequence
from dataclasses import replace

from lark import Token

from rulegen.load.text.literals import Literal, read_value, read_whole
from rulegen.load.text.outcomes import read_class
from rulegen.load.text.syntax import Node, TextError, branch, branches, named, only_one, tokens
from rulegen.rules.columns import Label
from rulegen.rules.curves import CalibrationCurve, check_curve
from rulegen.rules.factors import FACTOR_STEP, LARGEST_FACTOR, points_of_factor
from rulegen.rules.lines import LinearTerm
from rulegen.rules.rule import Rule
from rulegen.rules.scale import MOST_POINTS, Link, Scale, Score, Tier
from rulegen.rules.scale_validity import MOST_PARTS
from rulegen.rules.sloping import Slope, bounds_of, has_a_span, span_of
from rulegen.rules.spelling import spell_value
from rulegen.support.errors import RuleError

# The grammar's name for each form of SCALE, and the link function that it stands for.
LINKS = {"odds": Link.USUAL, "worth": Link.USUAL, "shares": Link.SHARES, "doubling": Link.DOUBLING}
SCALE_STATEMENTS = (
    *LINKS,
    "base",
    "base_amount",
    "cut_off",
    "least_share",
    "characteristic",
    "tree",
    "unnormalised",
)
_POINTS = range(-MOST_POINTS, MOST_POINTS + 1)


def read_scale(
    statements: Sequence[Node], decide: Node, classes: tuple[Label, ...], actions: tuple[Label, ...]
) -> Scale:
    """`decide` is the DECIDE BY POINTS statement, which is blamed for a line that is missing.

    The points are for one of the `classes`. If the card gives `actions`, its cut-offs name those.
    """
    if decide.data == "factors":
        return _of_factors(statements, decide, classes)
    step, bases = only_one(statements, *LINKS), named(statements, "base", "base_amount")
    wanted = "SCALE 20 POINTS DOUBLE THE ODDS" if classes else "SCALE 0.1 PER POINT"
    if step is None or (step.data in ("odds", "shares")) != bool(classes):
        raise TextError(
            "missing-statement", step or decide, f"These points need a line such as {wanted}."
        )
    link, has_odds = LINKS[step.data], step.data == "odds"
    size = float(read_value(tokens(step)[1]))
    scores: dict[tuple[Label | None, int], Score] = {}
    for statement in bases:
        score = _score(statement, classes, has_odds, size)
        if scores.setdefault((score.label, score.part), score) is not score:
            raise TextError("repeated", statement, "There is already a BASE for this score.")
    labels = list(dict.fromkeys(label for label, _ in scores))
    if not scores:
        raise TextError(
            "missing-statement",
            decide,
            f"These points need a line such as {_base_line(classes, has_odds)}.",
        )
    least, share, cut_offs = None, None, named(statements, "cut_off", "least_share")
    is_calibrated = any(score.curve for score in scores.values())
    if actions and cut_offs:
        tiers = (Tier(_least(one), read_class(one, actions)) for one in cut_offs)
        descending = tuple(sorted(tiers, key=lambda tier: -tier.least))
        return Scale(tuple(scores.values()), size, None, link, descending)
    if cut_offs[1:]:
        raise TextError(
            "repeated",
            cut_offs[1],
            "Two classes have one cut-off. For one for each action, say which class they are to "
            'find, as in FIND "bad" IN status ("bad", "good").',
        )
    if cut_offs:
        (cut_off,) = cut_offs
        label = read_class(cut_off, classes)
        if labels != [label]:
            raise TextError(
                "conflict",
                cut_off,
                "A cut-off needs just one BASE, which is FOR the class that it gives.",
            )
        if is_calibrated != (cut_off.data == "least_share"):
            message = "FROM PROBABILITY is the cut-off of a CALIBRATED score, and of no other."
            raise TextError("conflict", cut_off, message)
        if not is_calibrated:
            least = _least(cut_off)
        elif not 0 <= (share := float(read_value(tokens(cut_off)[1]))) <= 1:
            raise TextError("bad-value", cut_off, "A probability lies from 0 to 1.")
    elif classes and len(labels) == 1:
        example = "PROBABILITY 0.5" if is_calibrated else "500 POINTS"
        raise TextError(
            "missing-statement",
            bases[0],
            f"One score needs a cut-off, such as FROM {example} THEN {spell_value(labels[0])}.",
        )
    return Scale(
        tuple(scores.values()),
        size,
        least,
        link,
        never_negative=bool(branch(step, "never_negative")),
        least_probability=share,
        is_normalised=not only_one(statements, "unnormalised"),
    )


def _of_factors(statements: Sequence[Node], decide: Node, classes: tuple[Label, ...]) -> Scale:
    if classes:
        raise TextError("conflict", decide, "Factors are for a number. For classes, use POINTS.")
    for statement in named(statements, *LINKS, "base", "cut_off", "least_share", "tree"):
        message = "A card of factors has no SCALE, points or cut-off, but a line such as BASE 250."
        raise TextError("conflict", statement, message)
    if (base := only_one(statements, "base_amount")) is None:
        raise TextError("missing-statement", decide, "These factors need a line such as BASE 250.")
    score = Score(None, read_factor(tokens(base)[1], "A base"))
    return Scale((score,), FACTOR_STEP, link=Link.FACTORS)


def read_factor(number: Token, what: str = "A factor") -> int:
    """Return the points that stand for it."""
    if not 1 / LARGEST_FACTOR <= (factor := float(read_value(number))) <= LARGEST_FACTOR:
        message = (
            f"{what} must be above 0, and between {1 / LARGEST_FACTOR:g} and {LARGEST_FACTOR:g}."
        )
        raise TextError("bad-value", number, message)
    return points_of_factor(factor)


def with_slope(rule: Rule, node: Node) -> Rule:
    """Add any slope in the rule's text. Without ABOVE, it starts where its bin does."""
    if linear := branch(node, "linear"):
        word, *numbers = tokens(linear)
        term = LinearTerm(*(float(read_value(number)) for number in numbers))
        return replace(rule, slope=term.reversed() if word.type == "FEWER" else term)
    if (clause := branch(node, "slope") or branch(node, "growth")) is None:
        return rule
    word, size, each, *above = tokens(clause)
    if clause.data == "growth":
        votes = read_factor(size)
    else:
        votes = read_whole(size, "A slope's points", _POINTS) * (-1 if word.type == "FEWER" else 1)
    low = bounds_of(span_of(rule.conditions))[0] if has_a_span(rule.conditions) else 0.0
    start = float(read_value(above[0])) if above else low
    return replace(rule, slope=Slope(votes, float(read_value(each)), start))


def _least(cut_off: Node) -> int:
    return read_whole(tokens(cut_off)[1], "A cut-off", _POINTS)


def read_points(
    rule: Node, amount: Literal, scale: Scale, classes: tuple[Label, ...]
) -> tuple[Label, int]:
    """Return the rule's outcome, which names the score that it adds to, and its points."""
    points = branch(rule, "for_score")
    if scale.multiplies:
        raise TextError("conflict", amount.place, "A rule here gives a factor, as in FACTOR 1.15.")
    if points is None or type(amount.value) is not int or amount.value not in _POINTS:
        raise TextError(
            "bad-value", amount.place, "A rule of a scorecard gives whole points, as in +35 POINTS."
        )
    return read_outcome_of_points(points, scale, classes), amount.value


def read_leaf(number: Token) -> int:
    return read_whole(number, "A leaf's points", _POINTS)


def read_part(clause: Node | None) -> int:
    """The number after IN PART, or 0 if there is none."""
    part = branch(clause, "part") if clause else None
    return read_whole(tokens(part)[0], "A part", range(1, MOST_PARTS + 1)) if part else 0


def read_outcome_of_points(points: Node, scale: Scale, classes: tuple[Label, ...]) -> Label:
    """The class after FOR. It need not be named if there is only one."""
    labels = list(dict.fromkeys(score.label for score in scale.scores))
    label = read_class(points, classes) if branch(points, "value") else labels[0]
    if label not in labels or (labels[1:] and not branch(points, "value")):
        known = ", ".join(spell_value(label) for label in labels if label is not None)
        raise TextError(
            "conflict", points, f"These points must be FOR a class with a BASE: {known}."
        )
    return 0.0 if label is None else label


def _score(statement: Node, classes: tuple[Label, ...], has_odds: bool, step: float) -> Score:
    _, base, *even = tokens(statement)
    is_whole = has_odds == bool(even) and bool(classes) == bool(branch(statement, "value"))
    if not is_whole or statement.data == "base_amount":
        raise TextError("conflict", statement, f"Write this as {_base_line(classes, has_odds)}.")
    points = read_whole(base, "A base", _POINTS)
    if not classes:
        return Score(None, points)
    at = float(read_value(even[0])) if even else 0.0
    odds = 1.0
    if stated := branch(statement, "stated_odds"):
        wins, losses = (float(read_value(token)) for token in tokens(stated))
        if not (losses > 0 and 0 < (odds := wins / losses) < math.inf):
            raise TextError("bad-value", stated, "Odds are numbers above 0, as in ODDS 50 TO 1.")
    label, curve = read_class(statement, classes), branch(statement, "curve")
    score = Score(label, points, 0.0, odds, read_part(statement), _curve(curve) if curve else None)
    return score.anchored(at, step)


def _curve(clause: Node) -> CalibrationCurve:
    knots = (map(read_value, tokens(knot)) for knot in named(branches(clause), "knot"))
    curve = CalibrationCurve(
        tuple((float(x), float(y)) for x, y in knots),
        bool(branch(clause, "of_probability")),
        bool(branch(clause, "in_log_odds")),
        bool(branch(clause, "of_log_odds")),
    )
    try:
        check_curve(curve)
    except RuleError as error:
        raise TextError(error.code, clause, str(error)) from None
    return curve


def _base_line(classes: tuple[Label, ...], has_odds: bool) -> str:
    label = f" FOR {spell_value(classes[0])}" if classes else ""
    return f"BASE 450 POINTS{label}{' EVEN ODDS AT 500' * has_odds}"
