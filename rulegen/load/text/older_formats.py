"""Filling in what an older format implied, and the current one states."""

from dataclasses import replace

from rulegen.rules.adverse import adverse_by_names
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.spelling import spell_value
from rulegen.support.errors import Diagnostic, Place
from rulegen.support.notes import log_note


def upgraded(rule_set: RuleSet, version: int, place: Place) -> RuleSet:
    """`place` is where the file states its format, which a note points at."""
    if version < 2:
        rule_set = _with_shared_markers(rule_set)
    if version < 3 and rule_set.adverse is None:
        rule_set = _with_scored_class_adverse(rule_set, place)
    return rule_set


def _with_shared_markers(rule_set: RuleSet) -> RuleSet:
    """In format 1 a missing marker held for every column, and so for the target too."""
    markers = [*rule_set.target_markers]
    markers += (marker for column in rule_set.columns for marker in column.missing_markers)
    classes = set(map(str, rule_set.classes))
    shared = tuple(marker for marker in dict.fromkeys(markers) if marker not in classes)
    return replace(rule_set, target_markers=shared)


def _with_scored_class_adverse(rule_set: RuleSet, place: Place) -> RuleSet:
    """In format 2, reasons explained whichever class the points were for."""
    if rule_set.scale is None or rule_set.scale.cut_off is None:
        return rule_set
    scored = rule_set.scale.scores[0].label
    if (named := adverse_by_names(rule_set.classes, rule_set.target)) not in (None, scored):
        message = (
            f"In this older file, --reasons explains {spell_value(scored)}. To explain "
            f"{spell_value(named)}, add the line ADVERSE {spell_value(named)}."
        )
        note = Diagnostic("older-format", message, place)
        log_note(note, diagnostic=note)
    return replace(rule_set, adverse=scored)
