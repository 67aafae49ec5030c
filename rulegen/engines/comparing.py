"""Comparing an export's answers with the rule set's own."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import starmap
from typing import Any, TypeVar

import numpy as np

from rulegen.engines.database import CellsByColumn
from rulegen.engines.programs import ProgramAnswer, ProgramAnswers
from rulegen.rules.all_matches import matching_positions
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows, Totals, decide, output_names

Given = TypeVar("Given")

PROBE_ROWS = "probe rows"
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
        self.cells, self.count, self.rows = cells, rows.count, rows
        self._fields = output_names(rules, bool(rules.classes), n_reasons)
        self._decisions = decide(rules, rows)
        outputs = self._decisions.outputs(bool(rules.classes), n_reasons).values()
        known = (np.where(output != output, np.array(None), output).tolist() for output in outputs)
        self._answers = list(zip(*known, strict=True))

    def count_in(self, result: Verification) -> None:
        rules, decisions = self.rules, self._decisions
        positions = np.unique(decisions.positions).tolist()
        positions += matching_positions(rules, self.rows) if rules.scale else []
        ids = [rule.id for rule in rules.with_default]
        reached = {ids[at] for at in positions}
        result.rows[self.source] = self.count
        result.unreached = [rule for rule in result.unreached if rule not in reached]

    def compare(
        self,
        result: Verification,
        output: str,
        given: Sequence[Given],
        by_name: Callable[[Given], dict[str, Any]],
        is_sheet: bool = False,
    ) -> None:
        """`given` has each row's answer as the export gave it, and `by_name` names its outputs."""

        def differing(answer: Given, expected: tuple[Any, ...]) -> list[str]:
            wanted, found = dict(zip(self._fields, expected, strict=True)), by_name(answer)
            return [one for one in found if not self._agree(one, wanted[one], found[one], is_sheet)]

        # Many rows have the same answer, so each is first compared once. An array has no hash.
        with suppress(TypeError):
            if not any(starmap(differing, {*zip(given, self._answers, strict=True)})):
                return
        for index, (answer, expected) in enumerate(zip(given, self._answers, strict=True)):
            wanted, found = dict(zip(self._fields, expected, strict=True)), by_name(answer)
            is_near = is_sheet and self._is_within_a_sheets_digits(index, found, wanted)
            if differing(answer, expected) in ([], ["points"] * is_near):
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
        owed = self._fields if has_all_reasons else self.rules.further_outputs
        self.compare(result, output, answers, partial(self._by_name, owed), is_sheet)
        if output not in result.outputs:
            result.outputs.append(output)

    def _by_name(self, owed: Iterable[str], answer: ProgramAnswer | None) -> dict[str, Any]:
        if answer is None:
            return dict.fromkeys(self._fields)
        shares: Sequence[float | None] = answer.probabilities or [None] * len(self.rules.classes)
        # Only scorecards have reasons, and they have no further outputs.
        values = [answer.prediction, answer.confidence, *shares, answer.rule]
        values += [*answer.reasons, *answer.further]
        return dict.fromkeys(owed) | dict(zip(self._fields, values, strict=False))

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
