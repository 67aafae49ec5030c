"""The MONOTONE, SPECIAL, FIND, ADVERSE, PROTECTED and LEARNED statements of rule text."""

import math
from collections.abc import Sequence
from dataclasses import replace

from rulegen.load.text.literals import (
    for_column,
    read_literal,
    read_literals,
    read_name,
    read_value,
    read_whole,
)
from rulegen.load.text.outcomes import find_class, listed_classes, read_class, read_outcome
from rulegen.load.text.syntax import Node, TextError, branch, branches, named, only_one, tokens
from rulegen.rules.columns import Label
from rulegen.rules.record import Origin, Sought, Special, Trend
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import RuleError

_ROW_COUNTS = range(10**18)


def with_trends(rule_set: RuleSet, statements: Sequence[Node]) -> RuleSet:
    """Add the MONOTONE statements one at a time, so that an error points at the one at fault."""
    for statement in named(statements, "monotone"):
        name, value = branches(statement)[0], branch(statement, "value")
        # Rules that give actions may also make a promise about the class to find.
        labels = rule_set.classes + ((rule_set.sought.label,) if rule_set.sought else ())
        label = read_outcome(read_literal(value), tuple(dict.fromkeys(labels))) if value else None
        trend = Trend(read_name(name), tokens(statement)[1].type == "UP", label)
        try:
            rule_set = replace(rule_set, monotone=(*rule_set.monotone, trend))
        except RuleError as error:
            place = name if error.code == "unknown-column" else statement
            raise TextError(error.code, place, str(error)) from None
    return rule_set


def with_special(rule_set: RuleSet, statements: Sequence[Node]) -> RuleSet:
    """Add the SPECIAL statements one at a time, so that an error points at the one at fault."""
    for statement in named(statements, "special"):
        name, values = branches(statement)
        column = rule_set.columns_by_name.get(read_name(name))
        codes = tuple(
            for_column(literal, column) if column and not column.is_categorical else literal.value
            for literal in read_literals(values)
        )
        try:
            special = (*rule_set.special, Special(read_name(name), codes))
            rule_set = replace(rule_set, special=special)
        except RuleError as error:
            place = name if error.code == "unknown-column" else statement
            raise TextError(error.code, place, str(error)) from None
    return rule_set


def with_loss(rule_set: RuleSet, statements: Sequence[Node]) -> RuleSet:
    """Add the LOSS and EXPOSURE statements."""
    for kind in ("loss", "exposure"):
        if statement := only_one(statements, kind):
            name = read_name(branches(statement)[0])
            try:
                if kind == "loss":
                    rule_set = replace(rule_set, loss=name.lower())
                else:
                    rule_set = replace(rule_set, exposure=name)
            except RuleError as error:
                raise TextError(error.code, statement, str(error)) from None
    return rule_set


def read_sought(statement: Node, classes: tuple[Label, ...], otherwise: Label | None) -> Sought:
    """`otherwise` is the outcome of ELSE. Unless WITH names those that flag, all the others do."""
    amount = next(map(read_name, named(branches(statement), "name")), None)
    if (target := branch(statement, "in_target")) is None:
        return Sought(read_class(statement, classes), amount)
    if not classes:
        raise TextError(
            "conflict", target, "These rules predict a number, so they give no actions."
        )
    label = read_literal(branches(statement)[0])
    labels = listed_classes(read_literals(branch(target, "values")) or [label])
    if (found := find_class(label.value, labels)) is None:
        raise TextError("unknown-class", label.place, "The list after IN must have this class too.")
    actions = tuple(action for action in classes if action != otherwise)
    if flagging := branch(target, "flagging"):
        actions = tuple(read_outcome(one, classes) for one in read_literals(branches(flagging)[0]))
    return Sought(found, amount, read_name(branches(target)[0]), labels, actions)


def read_protected(statements: Sequence[Node]) -> tuple[str, ...]:
    names = (branches(node)[0] for node in named(statements, "protected"))
    return tuple(dict.fromkeys(read_name(name) for name in names))


def read_origin(statement: Node) -> Origin:
    _, _, *table, rows = tokens(statement)
    parts = {str(part.data): tokens(part)[0] for part in branches(statement)}
    digest, version, options = (
        str(read_value(parts[name])) if name in parts else ""
        for name in ("hash", "release", "options")
    )
    figures: dict[str, float] = {}
    for figure, least in ("optimism", 0), ("clustering", 1):
        if token := parts.get(figure):
            figures[figure] = float(read_value(token))
            if not least <= figures[figure] < math.inf:
                raise TextError(
                    "bad-value", token, f"{figure.upper()} is a number from {least} up."
                )
    name = "".join(str(read_value(token)) for token in table)
    count = read_whole(rows, "The number of rows", _ROW_COUNTS)
    return Origin(name, count, digest, version, options, **figures)
