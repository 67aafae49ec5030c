"""A scorecard for each budget: learned, counted and calibrated on all rows, with its cut-off."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from rulegen.learn.clustering import thinned
from rulegen.learn.costs import Costs
from rulegen.learn.finding.quota import Quota
from rulegen.learn.keeping import Kept
from rulegen.learn.listing import Learned, goal_of
from rulegen.learn.points.cut_off import at_least_cost, within
from rulegen.learn.points.scorecard import EVEN_ODDS, Scorer
from rulegen.learn.sampling import for_sample, without_small_rules
from rulegen.learn.settings import Budget, Settings
from rulegen.learn.sources import TableSource, counted_on
from rulegen.learn.summary import sampling_note
from rulegen.learn.tree.cases import Encoding
from rulegen.measure.calibration import recalibrated
from rulegen.measure.catches import rarest
from rulegen.measure.tallies import SUMS, Tally, measured, said_by
from rulegen.rules.columns import Label
from rulegen.rules.points import scale_of
from rulegen.rules.record import Trend
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.validity import MOST_SCORES
from rulegen.support.arrays import sums_by
from rulegen.support.errors import OptionError
from rulegen.table.training import TrainingSet

# The user is told if the cut-off uses less than this share of the limit.
_WELL_USED = 0.75


def scorecards(
    source: TableSource,
    rows: Encoding,
    settings: Settings,
    budgets: Iterable[Budget],
    trends: tuple[Trend, ...],
    quota: Quota | None,
    kept: Kept | None,
    is_final: bool,
) -> Iterator[Learned]:
    training, notes = source.training, list[str]()
    labels, costs = _labels(training, quota, kept), Costs.of(training, settings)
    if labels[1:] and costs and not costs.are_by_class:
        raise OptionError(
            "With more than two classes, points can weigh only which class is missed. Give each "
            "mistake on one class the same --cost, or fit a list."
        )
    least_rows, most_terms = settings.least_rows(source.n_rows), settings.max_terms
    if kept:
        most_terms, budgets = kept.settings_left(settings).max_terms, map(kept.budget_left, budgets)
    if sample := source.sample(settings):
        rows, settings = Encoding(sample), for_sample(settings, source.n_rows)
        notes.append(
            sampling_note(sample.rows.count, source.n_rows, "The points", "The cut-off, the")
        )
    if (
        training.classes
        and not labels[1:]
        and (few := thinned(rows.training, training.classes.index(labels[0])))
    ):
        rows, settings = Encoding(few), for_sample(settings, source.n_rows)
    scorer = Scorer(goal_of(rows, settings, trends), labels, kept.rule_set if kept else None)
    for most_rules, share in budgets:
        card = scorer.scorecard(most_rules, most_terms)
        if sample and least_rows > 1:
            card = without_small_rules(card, lambda rules: counted_on(source, rules), least_rows)
        if kept:
            card = replace(kept.before(card), scale=card.scale)
        counts, classes = source.count(card)
        card = _on_its_scale(
            recalibrated(measured(replace(card, classes=classes), counts), counts, True)
        )
        card, met = at_least_cost(replace(card, monotone=trends), costs), None
        if quota:
            card, met = within(card, source.count(card).tally, quota.at_share(share), is_final)
        if is_final:
            counts = source.count(card).tally
            yield Learned(card, (*notes, *_on_unused_room(card, counts, met)), counts, met)
        else:
            yield Learned(card, tuple(notes), quota=met)


def _on_unused_room(card: RuleSet, counts: Tally, quota: Quota | None) -> list[str]:
    if not (quota and quota.max_share and card.rules):
        return []
    flagged = [outcome == quota.label for outcome in said_by(card, counts)]
    sizes = counts.decided[:, SUMS:].sum(axis=1)
    if sizes[flagged].sum() >= _WELL_USED * quota.max_share * sizes.sum():
        return []
    return [
        "Many rows share the next total down, so the cut-off leaves much of the limit unused. A "
        "higher --max-terms gives finer totals."
    ]


def _on_its_scale(card: RuleSet) -> RuleSet:
    """Calibration moved the even odds. The bases move in their place, by whole points."""
    if card.is_regression:
        return card
    scale = scale_of(card)
    scores = (
        replace(score, base=score.base + round(EVEN_ODDS - score.even), even=EVEN_ODDS)
        for score in scale.scores
    )
    return replace(card, scale=replace(scale, scores=tuple(scores)))


def _labels(
    training: TrainingSet, quota: Quota | None, kept: Kept | None
) -> tuple[Label | None, ...]:
    """The classes that get a score. Of two, it is the one to find, or else the rarer."""
    classes = training.classes
    if training.amount:
        raise OptionError(
            "--amount cannot go with --policy points, whose totals rank by chance alone."
        )
    if len(classes) == 1 or len(classes) > MOST_SCORES:
        raise OptionError(
            f"--policy points needs a number or from 2 to {MOST_SCORES} classes, but "
            f"{training.target!r} has {len(classes):,}."
        )
    labels: tuple[Label | None, ...] = classes or (None,)
    if len(classes) == 2:
        sizes = sums_by(training.outcomes, training.weights, len(classes))
        labels = (quota.label if quota else rarest(classes, sizes),)
    if kept:
        theirs = tuple(score.label for score in scale_of(kept.rule_set).scores)
        if set(theirs) != set(labels) and (quota or len(theirs) + len(labels) > 2):
            raise OptionError(
                f"The kept points are for {', '.join(map(repr, theirs))}, but this fit needs them "
                f"for {', '.join(map(repr, labels))}."
            )
        return theirs
    return labels
