"""The work of `refresh`: new statistics, and for a scorecard a new scale or new points."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from rulegen.api.tables import asked_of
from rulegen.logic.trends import proved_trends
from rulegen.measure.actions import for_table
from rulegen.measure.calibration import in_words, recalibrated
from rulegen.measure.counters import Counter, Question
from rulegen.measure.drift import is_training_table
from rulegen.measure.options import Measuring
from rulegen.measure.tallies import Counted, measured
from rulegen.rules.actions import as_classes, with_figures_of
from rulegen.rules.classes import class_named
from rulegen.rules.record import Sought
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import DataError, OptionError
from rulegen.support.notes import log_note
from rulegen.support.wording import listed


def refreshed(
    old: RuleSet,
    data: object,
    target: str | None,
    measuring: Measuring,
    refit: bool,
    options: Mapping[str, object],
) -> RuleSet:
    if not (target or old.measured_target):
        raise OptionError("These rules do not name their target column. Pass --target.")
    if measuring.weight is None and old.is_weighted:
        log_note("The old statistics were weighted. Without --weight, the new ones are not.")
    ask = partial(_counted, old, target, measuring, refit)
    given, predicting, (counts, classes) = asked_of(data, options, ask)
    if not counts.n_labelled:
        raise DataError(f"There are no rows with a value in {predicting.target!r}.")
    new = measured(replace(predicting, classes=classes, smoothed=True), counts)
    # The rows that the points were learned from would make them seem surer than they are.
    is_training = is_training_table(old, new, counts.n_labelled)
    if refit:
        from rulegen.learn.points.refitting import refit_notes

        for note in refit_notes(old, new):
            log_note(note)
    elif (new := recalibrated(new, counts, keep_step=is_training)).scale != predicting.scale:
        log_note(in_words(old, new))
    if old.origin and not (is_training or refit):
        # These are other rows than the rules were learned from, so they flatter nothing.
        new = replace(new, origin=replace(old.origin, optimism=0.0))
    new = with_sought(with_figures_of(given, new), measuring)
    if (sought := new.sought) and new.gives_actions and not old.gives_actions:
        log_note(
            f"The rules are saved as actions that are to find {sought.label!r} in "
            f"{sought.target!r}, with {listed(list(map(repr, sought.actions)))}. If that is wrong, "
            "change the FIND line."
        )
    if unproved := set(new.monotone) - set(proved_trends(new)):
        log_note(
            "With the new statistics, a MONOTONE statement fails. `check` shows where."
            if unproved & set(proved_trends(old))
            else "A MONOTONE statement cannot be proved, with the old statistics or the new. "
            "`check` shows where."
        )
    return new


def _counted(
    old: RuleSet, target: str | None, measuring: Measuring, refit: bool, counter: Counter
) -> tuple[RuleSet, RuleSet, Counted]:
    """The rules as set for this table, the same as predictions of its classes, and their counts."""
    for name in filter(None, [target or old.measured_target, measuring.amount]):
        counter.require(name)
    given = for_table(old, counter, target, measuring.find)
    predicting = as_classes(given)
    if refit:
        from rulegen.learn.points.refitting import refitted

        return given, *refitted(predicting, measuring.weight, counter)
    return given, predicting, counter.count(predicting, Question(measuring.weight))


def with_sought(rule_set: RuleSet, measuring: Measuring) -> RuleSet:
    """The rules with the class and the amount that the user names on their FIND line."""
    sought = rule_set.sought
    if measuring.find is not None and not rule_set.gives_actions:
        if rule_set.is_regression:
            raise OptionError("--find needs classes, but these rules predict a number.")
        label = class_named(measuring.find, rule_set.classes, "--find")
        sought = Sought(label, sought.amount if sought else None)
    if measuring.amount:
        if sought is None:
            raise OptionError("--amount needs --find, the class whose money is to be caught.")
        sought = replace(sought, amount=measuring.amount)
    return rule_set if sought is rule_set.sought else replace(rule_set, sought=sought)
