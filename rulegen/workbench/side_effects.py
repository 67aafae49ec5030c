"""What an edit has done that its author may not have meant."""

from collections.abc import Iterator

from rulegen.logic.examples import Failure, failed_examples
from rulegen.rules.spelling import spell_value
from rulegen.support.wording import counted, listed
from rulegen.workbench.figures import Figures


def side_effects(old: Figures, new: Figures) -> Iterator[str]:
    unit = "Bin" if new.rule_set.scale else "Rule"
    if gone := old.by_rule.keys() - new.by_rule.keys():
        yield (
            f"{unit}s {listed(sorted(gone))} are gone."
            if len(gone) > 1
            else f"{unit} {gone.pop()} is gone."
        )
    for rule_id in sorted(_idle(new) - _idle(old)):
        cause = " Earlier rules may take them all." * new.rule_set.policy.is_ordered
        yield f"{unit} {rule_id} has no rows.{cause}"
    before = _outside_bins(old)
    for name, n_rows in _outside_bins(new).items():
        if n_rows > before.get(name, 0):
            yield f"No bin of {name} holds {counted(n_rows, 'row')}, so there it is neutral."
    if new.rule_set.examples:
        failed = {one.example for one in failed_examples(old.rule_set)}
        for failure in failed_examples(new.rule_set):
            if failure.example not in failed:
                yield failure_in_words(failure)


def failure_in_words(failure: Failure) -> str:
    name = spell_value(failure.name) if failure.name else failure.example
    differences = (
        f"its {output} is {spell_value(failure.found[output])}, not {spell_value(expected)}"
        for output, expected in failure.expected.items()
    )
    return f"The example {name} fails: {', and '.join(differences)}."


def _n_rows(figures: Figures, rule_id: int) -> int:
    return int(sum(part.rows for part in figures.by_rule[rule_id]))


def _idle(figures: Figures) -> set[int]:
    return {rule.id for rule in figures.rule_set.rules if not _n_rows(figures, rule.id)}


def _outside_bins(figures: Figures) -> dict[str, int]:
    return {
        one.name: figures.rows.count - sum(_n_rows(figures, rule.id) for rule in one.rules)
        for one in figures.rule_set.characteristics
        if one.heading
    }
