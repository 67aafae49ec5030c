"""Grouping a remote table's rows by the rules that they match."""

from collections.abc import Callable

import numpy as np

from rulegen.engines.amounts import as_number
from rulegen.engines.queries import Matching, as_text
from rulegen.engines.remote_table import Remote
from rulegen.engines.scans import positions_of
from rulegen.measure.patterns import RULES_IN_A_WORD, Patterns
from rulegen.rules.ruleset import RuleSet


def patterns_in(
    remote: Remote, rule_set: RuleSet, weight: Callable[[str], str], most: int
) -> Patterns | None:
    """The result is None if there are more than `most` groups.

    `weight` gives the SQL for a row's weight, from that for its true outcome.
    """
    database = remote.database
    query = database.first_rows(_grouping(remote, rule_set, weight), most + 1)
    *words, outcomes, weights = database.columns(query)
    if len(weights) > most:
        return None
    if rule_set.classes:
        texts = list(set(outcomes.tolist()))
        positions, _ = positions_of(
            list(map(database.decoded, texts)),
            str(rule_set.target),
            rule_set.classes,
            rule_set.target_markers,
        )
        position_of = dict(zip(texts, positions, strict=True))
        outcomes = np.array([position_of[text] for text in outcomes.tolist()])
    return Patterns(
        np.array(words, dtype=np.int64), outcomes.astype(np.float64), weights.astype(np.float64)
    )


def _grouping(remote: Remote, rule_set: RuleSet, weight: Callable[[str], str]) -> str:
    """The query whose columns are those of `Patterns`."""
    target = str(rule_set.target)
    actual = (
        as_number(remote, target, rule_set.target_markers)
        if rule_set.is_regression
        else as_text(remote, target)
    )
    carried = {"rulegen_actual": actual, "rulegen_weight": weight(actual)}
    if rule_set.exposure:
        carried["rulegen_actual"] += f" / NULLIF({as_number(remote, rule_set.exposure)}, 0)"
    matching = Matching(rule_set, remote, carried)
    terms = [
        f"CASE WHEN {matching.test(rule)} THEN {1 << index % RULES_IN_A_WORD} ELSE "
        f"{remote.database.dialect.literals.large_zero} END"
        for index, rule in enumerate(rule_set.rules)
    ]
    words = {
        f"rulegen_word_{at}": " + ".join(terms[at : at + RULES_IN_A_WORD])
        for at in range(0, len(terms), RULES_IN_A_WORD)
    }
    keys = ", ".join([*words, *["rulegen_actual"] * bool(rule_set.classes)])
    sums = (
        "SUM(rulegen_weight)"
        if rule_set.classes
        else "SUM(rulegen_weight * rulegen_actual), SUM(rulegen_weight)"
    )
    items = ", ".join(f"{expression} AS {name}" for name, expression in words.items())
    counts = "rulegen_actual IS NOT NULL AND rulegen_weight <> 0"
    covered = f"SELECT {items}, rulegen_actual, rulegen_weight FROM {matching.subquery}"
    return f"SELECT {keys}, {sums} FROM ({covered}) covered WHERE {counts} GROUP BY {keys}"
