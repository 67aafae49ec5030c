"""Comparing an export's answers with the rule set's own."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from rulegen.engines.database import CellsByColumn
from rulegen.engines.programs import ProgramAnswers
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows, Totals, decide, output_names

_MOST_SHOWN = 20
# A scorecard's probabilities are computed, and engines may round their last digits differently.
_NEAR_ENOUGH = 1e-9
# A spreadsheet keeps 15 digits of every number.
_NEAR_IN_A_SHEET = 1e-14
# Below so many points, a sheet's 15 digits round a term down just as doubles do.
_LARGE_TERM = 10**8


@dataclass(frozen=True)
class Mismatch:
    output: str
    source: str
    row: dict[str, Any]
    expected: dict[str, Any]
    found: dict[str, Any]


@dataclass(frozen=True)
class WrongType:
    column: str
    assumed: str
    found: str


@dataclass
class Verification:
    """`rows` counts them by source. `mismatches` holds the first few of `n_mismatches`.

    `not_compared` are the outputs that a given query lacks. `skipped` has the reason for each
    export that was not run. `wrong_types` are the columns that are not as plain SQL assumes, and
    `fits_plain` tells whether a table has the types of `--plain`, if they were compared.
    `workbook_rows` is how many of the rows the workbook was given, if it was run.
    """

    outputs: list[str]
    n_rules: int
    rows: dict[str, int] = field(default_factory=dict)
    unreached: list[int] = field(default_factory=list)
    not_compared: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    wrong_types: list[WrongType] = field(default_factory=list)
    fits_plain: bool | None = None
    workbook_rows: int | None = None
    n_mismatches: int = 0
    mismatches: list[Mismatch] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not (self.n_mismatches or self.wrong_types)

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, **asdict(self)}


class Expected:
    """What the rules make of some rows. `cells` are those that the exports were given."""

    def __init__(
        self, rules: RuleSet, n_reasons: int | None, source: str, rows: Rows, cells: CellsByColumn
    ) -> None:
        self.rules, self.n_reasons, self.source = rules, n_reasons, source
        self.cells, self.count = cells, rows.count
        self._fields = output_names(rules, bool(rules.classes), n_reasons)
        self._decisions = decide(rules, rows)
        outputs = self._decisions.outputs(bool(rules.classes), n_reasons).values()
        self._answers = [
            [None if x != x else x for x in row]
            for row in zip(*(output.tolist() for output in outputs), strict=True)
        ]

    def count_in(self, result: Verification) -> None:
        rules, decisions = self.rules, self._decisions
        reached = {rules.with_default[at].id for at in np.unique(decisions.positions)}
        if isinstance(decisions, Totals):
            pairs = zip(rules.rules, decisions.matched, strict=True)
            reached |= {rule.id for rule, matched in pairs if matched.any()}
        result.rows[self.source] = self.count
        result.unreached = [rule for rule in result.unreached if rule not in reached]

    def compare(
        self,
        result: Verification,
        output: str,
        given: Iterable[dict[str, Any]],
        is_sheet: bool = False,
    ) -> None:
        for index, (found, answer) in enumerate(zip(given, self._answers, strict=True)):
            wanted = dict(zip(self._fields, answer, strict=True))
            is_near = is_sheet and self._is_within_a_sheets_digits(index, found, wanted)
            exact = (name for name in found if not (is_near and name == "points"))
            if all(self._agree(name, wanted[name], found[name], is_sheet) for name in exact):
                continue
            result.n_mismatches += 1
            if len(result.mismatches) < _MOST_SHOWN:
                row = {name: values[index] for name, values in self.cells.items()}
                result.mismatches.append(Mismatch(output, self.source, row, wanted, found))

    def compare_program(
        self,
        result: Verification,
        output: str,
        answers: ProgramAnswers,
        is_sheet: bool = False,
        has_all_reasons: bool = True,
    ) -> None:
        """A module that the user gives may have been exported with any number of reasons."""
        self.compare(result, output, self._by_output(answers, has_all_reasons), is_sheet)
        if output not in result.outputs:
            result.outputs.append(output)

    def _by_output(
        self, answers: ProgramAnswers, has_all_reasons: bool
    ) -> Iterator[dict[str, Any]]:
        classes = self.rules.classes
        for answer in answers:
            if answer is None:
                yield dict.fromkeys(self._fields)
                continue
            shares: Sequence[float | None] = answer.probabilities or [None] * len(classes)
            values = [answer.prediction, answer.confidence, *shares, answer.rule]
            # Only scorecards have reasons, and they have no further outputs.
            found = dict(
                zip(self._fields, [*values, *answer.reasons, *answer.further], strict=False)
            )
            owed = self._fields if has_all_reasons else self.rules.further_outputs
            yield dict.fromkeys(owed) | found

    def _is_within_a_sheets_digits(
        self, row: int, found: dict[str, Any], wanted: dict[str, Any]
    ) -> bool:
        """A sheet rounds to 15 digits before it rounds down, which can move a large linear term."""
        decisions, points = self._decisions, found.get("points")
        if not (isinstance(decisions, Totals) and isinstance(points, int | float)):
            return False
        sizes = (abs(int(steps[row])) for steps in decisions.steps.values())
        slack = sum(1 + size * _NEAR_IN_A_SHEET for size in sizes if size > _LARGE_TERM)
        return bool(abs(points - wanted["points"]) <= slack)

    def _agree(self, name: str, wanted: Any, found: Any, is_sheet: bool) -> bool:
        if is_sheet and wanted == "":
            # A cell that holds the empty text is blank.
            return found in (None, "")
        if not isinstance(wanted, float) or found is None or isinstance(found, str):
            return bool(wanted == found)
        if self.rules.scale and self.rules.scale.is_doubling:
            return abs(wanted - float(found)) <= abs(wanted) * _NEAR_ENOUGH
        if self.rules.scale and name.startswith(("confidence", "probability_")):
            return abs(wanted - float(found)) <= _NEAR_ENOUGH
        return bool(wanted == found) or (
            is_sheet and abs(found - wanted) <= abs(wanted) * _NEAR_IN_A_SHEET
        )
