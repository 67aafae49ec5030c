"""Running a rule set's examples, and tables of them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Decisions, Rows, decide

# A person writes 0.3 for 3 * 0.1, which as a double is 0.30000000000000004.
_NEAR_ENOUGH = 1e-12

_SIX_DIGITS = 5e-6


@dataclass(frozen=True)
class Failure:
    """An `EXAMPLE`, or a `row` of a table of them, that does not get what it expects.

    Examples are counted from 1, and so are the rows below the header. `rule` is the number of the
    rule that decided, which a scorecard does not have. `expected` and `found` have the outputs that
    differ, such as `prediction` and `rule`.
    """

    example: int | None
    name: str | None
    row: int | None
    rule: int | None
    expected: dict[str, Any]
    found: dict[str, Any]


class ExampleTable(NamedTuple):
    """Rows, and by the name of an output what each must get for it."""

    rows: Rows
    expected: Mapping[str, Sequence[Any]]


def example_rows(rule_set: RuleSet) -> Rows:
    blank = dict.fromkeys(column.name for column in rule_set.used_columns)
    return Rows.of(rule_set.used_columns, [blank | dict(one.cells) for one in rule_set.examples])


def answers_of(decisions: Decisions) -> list[dict[str, Any]]:
    """Each row's prediction, rule and further outputs, with None for one that is missing."""
    rules = (
        [None] * len(decisions.positions) if decisions.rule_set.scale else decisions.rule.tolist()
    )
    columns = {"prediction": decisions.outcomes.tolist(), "rule": rules}
    for name, values in decisions.further.items():
        columns[name] = [None if value != value else value for value in values.tolist()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def failed_examples(rule_set: RuleSet) -> Iterator[Failure]:
    answers = answers_of(decide(rule_set, example_rows(rule_set))) if rule_set.examples else []
    for number, (example, answer) in enumerate(zip(rule_set.examples, answers, strict=True), 1):
        expected = {"prediction": example.outcome, "rule": example.rule, **dict(example.outputs)}
        if example.rule is None:
            del expected["rule"]
        if wrong := _differing(expected, _as_written(rule_set, expected, answer)):
            yield Failure(number, example.name, None, answer["rule"], *wrong)


def failed_rows(rule_set: RuleSet, table: ExampleTable) -> Iterator[Failure]:
    for at, answer in enumerate(answers_of(decide(rule_set, table.rows))):
        expected = {name: cells[at] for name, cells in table.expected.items()}
        if wrong := _differing(expected, _as_written(rule_set, expected, answer)):
            yield Failure(None, None, at + 1, answer["rule"], *wrong)


def _as_written(
    rule_set: RuleSet, expected: Mapping[str, Any], answer: dict[str, Any]
) -> dict[str, Any]:
    """A product of factors has more digits than anyone writes, so six of them are enough."""
    wanted = expected.get("prediction")
    if not (rule_set.scale and rule_set.scale.multiplies and isinstance(wanted, int | float)):
        return answer
    is_near = math.isclose(wanted, answer["prediction"], rel_tol=_SIX_DIGITS)
    return answer | {"prediction": wanted} if is_near else answer


def _differing(
    expected: Mapping[str, Any], answer: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]] | None:
    wrong = {name: one for name, one in expected.items() if not _agree(one, answer.get(name))}
    return (wrong, {name: answer.get(name) for name in wrong}) if wrong else None


def _agree(expected: Any, found: Any) -> bool:
    if isinstance(found, float) and isinstance(expected, int | float):
        return math.isclose(expected, found, rel_tol=_NEAR_ENOUGH)
    return bool(expected == found)
