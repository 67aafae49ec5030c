"""The statements of a scorecard: SCALE, BASE, the cut-off, and each rule's POINTS."""

from collections.abc import Sequence

from rulegen.load.source import Source
from rulegen.load.text.literals import Literal, read_literal, read_value, read_whole
from rulegen.load.text.outcomes import read_outcome
from rulegen.load.text.syntax import Node, branch, tokens
from rulegen.rules.columns import Label
from rulegen.rules.scale import Link, Scale, Score
from rulegen.rules.spelling import spell_value
from rulegen.rules.validity import MOST_POINTS

LINKS = {"odds": Link.USUAL, "worth": Link.USUAL, "shares": Link.SHARES, "doubling": Link.DOUBLING}
SCALE_STATEMENTS = (*LINKS, "base", "cut_off")
_POINTS = range(-MOST_POINTS, MOST_POINTS + 1)


def read_scale(
    source: Source,
    bases: Sequence[Node],
    step: Node | None,
    cut_off: Node | None,
    classes: tuple[Label, ...],
) -> Scale:
    wanted = "SCALE 20 POINTS DOUBLE THE ODDS" if classes else "SCALE 0.1 PER POINT"
    if step is None or (step.data in ("odds", "shares")) != bool(classes):
        raise source.error_at_end(f"These points need a line such as {wanted}.")
    link, has_odds = LINKS[step.data], step.data == "odds"
    scores: dict[Label | None, Score] = {}
    for statement in bases:
        if (score := _score(source, statement, classes, has_odds)).label in scores:
            raise source.error(tokens(statement)[0], "There is already a BASE for this score.")
        scores[score.label] = score
    if not scores:
        raise source.error_at_end(
            f"These points need a line such as {_base_line(classes, has_odds)}."
        )
    least = None
    if cut_off:
        label = _class_in(source, cut_off, classes)
        if list(scores) != [label]:
            raise source.error(
                tokens(cut_off)[0],
                "A cut-off needs just one BASE, which is FOR the class that it gives.",
            )
        least = read_whole(source, tokens(cut_off)[1], "A cut-off", _POINTS)
    elif classes and len(scores) == 1:
        example = spell_value(next(label for label in classes if label in scores))
        raise source.error_at_end(
            f"One score needs a cut-off, such as FROM 500 POINTS THEN {example}."
        )
    size = float(str(read_value(source, tokens(step)[1])))
    return Scale(tuple(scores.values()), size, least, link)


def read_points(
    source: Source, rule: Node, amount: Literal, scale: Scale, classes: tuple[Label, ...]
) -> tuple[Label, int]:
    """The rule's outcome, which names its score, and its points."""
    points, labels = branch(rule, "for_score"), [score.label for score in scale.scores]
    if points is None or type(amount.value) is not int or amount.value not in _POINTS:
        raise source.error(
            amount.place, "A rule of a scorecard gives whole points, as in +35 POINTS."
        )
    label = _class_in(source, points, classes) if branch(points, "value") else labels[0]
    if label not in labels or (labels[1:] and not branch(points, "value")):
        known = ", ".join(spell_value(label) for label in labels if label is not None)
        raise source.error(amount.place, f"These points must be FOR a class with a BASE: {known}.")
    return 0.0 if label is None else label, amount.value


def _score(source: Source, statement: Node, classes: tuple[Label, ...], has_odds: bool) -> Score:
    keyword, base, *even = tokens(statement)
    if has_odds != bool(even) or bool(classes) != bool(branch(statement, "value")):
        raise source.error(keyword, f"Write this as {_base_line(classes, has_odds)}.")
    points = read_whole(source, base, "A base", _POINTS)
    if not classes:
        return Score(None, points)
    at = float(str(read_value(source, even[0]))) if even else 0.0
    return Score(_class_in(source, statement, classes), points, at)


def _base_line(classes: tuple[Label, ...], has_odds: bool) -> str:
    label = f" FOR {spell_value(classes[0])}" if classes else ""
    return f"BASE 450 POINTS{label}{' EVEN ODDS AT 500' * has_odds}"


def _class_in(source: Source, node: Node, classes: tuple[Label, ...]) -> Label:
    value = branch(node, "value")
    assert value
    literal = read_literal(source, value)
    if not classes:
        raise source.error(literal.place, "These rules predict a number, so they have no classes.")
    return read_outcome(source, literal, classes)
