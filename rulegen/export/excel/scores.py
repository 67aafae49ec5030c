"""The columns of the sheet that scores: the outputs first, and then the steps behind them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from xlsxwriter.utility import xl_col_to_name

from rulegen.export.excel.formulas import ROW, joined, string, tests_of
from rulegen.export.excel.readings import Reader
from rulegen.rules.columns import Column, Kind
from rulegen.rules.points import reasons_for, scale_of
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import output_names

# The name of the whole sheet that rows are pasted into.
PASTED = "pasted"


class Part(Enum):
    OUTPUT = auto()
    INPUT = auto()
    RULE = auto()
    HELPER = auto()


class Step(NamedTuple):
    """A column of the sheet."""

    title: str
    formula: str
    part: Part
    kind: Kind | None = None


def in_sheet_order(rule_set: RuleSet) -> list[Rule]:
    """The rules whose votes or points are added up stand together."""
    if rule_set.policy.is_ordered:
        return list(rule_set.rules)
    place = rule_set.scale.position_of if rule_set.scale else rule_set.classes.index
    return sorted(rule_set.rules, key=lambda rule: place(rule.outcome))


@dataclass
class Scores:
    """`of_rules` gives the range of a column of the table of rules, which ends with the default.

    `found_at` has the cell that tells where each input was pasted.
    """

    rule_set: RuleSet
    n_reasons: int | None
    of_rules: Callable[[str], str]
    found_at: Sequence[str]
    listed: Callable[[Sequence[float | str | None]], str]
    _behind: list[Step] = field(default_factory=list)

    def steps(self) -> list[Step]:
        rule_set, n_inputs = self.rule_set, len(self.rule_set.used_columns)
        rules, first_helper = in_sheet_order(rule_set), n_inputs + len(rule_set.rules)
        readers = [
            Reader(
                column,
                rule_set.tested_values[column.name],
                self._cell(first_helper + 2 * at),
                self._cell(first_helper + 2 * at + 1),
                self.listed,
            )
            for at, column in enumerate(rule_set.used_columns)
        ]
        cells = {
            reader.column.name: self._add(
                reader.column.name, reader.value, Part.INPUT, reader.column.kind
            )
            for reader in readers
        }
        matches = [self._match(rule, cells) for rule in rules]
        for reader, place in zip(readers, self.found_at, strict=True):
            cell = f"INDEX({PASTED},$A{ROW},{place})"
            self._add(f"{reader.column.name}, as pasted", f'IF(ISBLANK({cell}),"",{cell})')
            self._add(f"{reader.column.name}, trimmed", reader.tidied)
        outputs = (self._by_points if rule_set.scale else self._by_rule)(rules, matches)
        problem, problems = f"${xl_col_to_name(len(outputs) + 1)}{ROW}", '""'
        if cells:
            first, last = (xl_col_to_name(self._first_step + at) for at in (0, n_inputs - 1))
            is_lost = f"ISERROR(${first}{ROW}:${last}{ROW})"
            names = f"${first}$1:${last}$1"
            place = f"SUMPRODUCT(MAX({is_lost}*(COLUMN({names})-{self._first_step})))"
            problems = f'IF({place}=0,"","Cannot read "&INDEX({names},{place}))'
        steps = [
            *(
                Step(name, f'IF({problem}="",{formula},NA())', Part.OUTPUT)
                for name, formula in zip(self._outputs, outputs, strict=True)
            ),
            Step("problem", problems, Part.OUTPUT),
            *self._behind,
        ]
        # A row with nothing in it is no row of the table. SUM makes a plain number of ROW(), which
        # Excel gives as an array.
        number = Step("row", f'IF(COUNTA(INDEX({PASTED},SUM(ROW()),0))>0,ROW(),"")', Part.OUTPUT)
        return [number, *(s._replace(formula=f'IF($A{ROW}="","",{s.formula})') for s in steps)]

    @cached_property
    def _columns(self) -> dict[str, Column]:
        return {column.name: column for column in self.rule_set.used_columns}

    @property
    def _outputs(self) -> list[str]:
        return output_names(self.rule_set, bool(self.rule_set.classes), self.n_reasons)

    @property
    def _first_step(self) -> int:
        """The outputs have the row's number before them, and its problem after them."""
        return len(self._outputs) + 2

    def _cell(self, step: int) -> str:
        return f"{xl_col_to_name(self._first_step + step)}{ROW}"

    def _add(
        self, title: str, formula: str, part: Part = Part.HELPER, kind: Kind | None = None
    ) -> str:
        self._behind.append(Step(title, formula, part, kind))
        return self._cell(len(self._behind) - 1)

    def _match(self, rule: Rule, cells: dict[str, str]) -> str:
        columns = self._columns
        tests = [
            test
            for condition in rule.conditions
            for test in tests_of(condition, columns[condition.column], cells[condition.column])
        ]
        worth = 1 if self.rule_set.policy.is_ordered else rule.votes
        return self._add(f"Rule {rule.id}", f"IF({joined('AND', tests)},{worth},0)", Part.RULE)

    def _by_rule(self, rules: list[Rule], matches: list[str]) -> list[str]:
        place = default = str(len(rules) + 1)
        if rules and self.rule_set.policy.is_ordered:
            place = f"IF(SUM({_span(matches)})=0,{default},MATCH(1,{_span(matches)},0))"
        elif rules:
            places = {label: _places(rules, label) for label in self.rule_set.classes}
            spans = {label: _span([matches[n] for n in at]) for label, at in places.items() if at}
            votes = _span([self._add(f"Votes for {c}", f"SUM({s})") for c, s in spans.items()])
            strongest = _span(
                [
                    self._add(f"Strongest for {c}", f"{places[c][0]}+MATCH(MAX({s}),{s},0)")
                    for c, s in spans.items()
                ]
            )
            place = f"IF(MAX({votes})>0,INDEX({strongest},MATCH(MAX({votes}),{votes},0)),{default})"
        place = self._add("Place of the rule", place)
        found = (f"INDEX({self.of_rules(name)},{place})" for name in self._outputs)
        return [f'IF(ISBLANK({cell}),"",{cell})' for cell in found]

    def _by_points(self, rules: list[Rule], matches: list[str]) -> list[str]:
        rule_set, scale, totals = self.rule_set, scale_of(self.rule_set), []
        for at, score in enumerate(scale.scores):
            pairs = zip(rules, matches, strict=True)
            cells = [cell for rule, cell in pairs if scale.position_of(rule.outcome) == at]
            title = "Points" if score.label is None else f"Points for {score.label}"
            totals.append(self._add(title, f"{score.base}" + f"+SUM({_span(cells)})" * bool(cells)))
        reasons = self._reasons(rules, matches)
        if scale.is_doubling:
            return [f"2^({totals[0]}/{scale.step!r})", '""', totals[0], *reasons]
        if rule_set.is_regression:
            for_one = scale.points_for_one
            step = f"/{for_one!r}" if for_one else f"*{float(scale.step)!r}"
            return [totals[0] + step.upper(), '""', totals[0], *reasons]
        powers = {
            score.label: total
            if scale.is_shares
            else f"2^(({total}-({score.even!r}))/{scale.step!r})"
            for score, total in zip(scale.scores, totals, strict=True)
        }
        winner = f"MATCH(MAX({_span(totals)}),{_span(totals)},0)"
        if scale.cut_off is not None:
            powers[rule_set.default.outcome] = (
                f"{scale.step!r}-{totals[0]}" if scale.is_shares else "1"
            )
            winner = f"IF({totals[0]}>={scale.cut_off},1,2)"
        odds = {label: self._add(f"Odds of {label}", power) for label, power in powers.items()}
        winner, span = self._add("Place of the class", winner), _span(list(odds.values()))
        return [
            f"INDEX({self.listed(list(odds))},{winner})",
            f"INDEX({span},{winner})/SUM({span})",
            *(f"{odds.get(label, 0)}/SUM({span})" for label in rule_set.classes),
            f"MAX({_span(totals)})",
            *reasons,
        ]

    def _reasons(self, rules: list[Rule], matches: list[str]) -> list[str]:
        """Each rule that counts against the row adds its place among the reasons to one text."""
        reasons = reasons_for(self.rule_set, self.n_reasons)
        if not reasons:
            return ['""'] * (self.n_reasons or 0)
        width, cells = (
            len(str(len(reasons))),
            {r.id: c for r, c in zip(rules, matches, strict=True)},
        )
        codes = (
            f"IF({cells[reason.rule.id]}{'>' if reason.if_matched else '='}0,"
            f'{string(f"{place:0{width}}")},"")'
            for place, reason in enumerate(reasons, 1)
        )
        against = self._add("Places of the reasons", "&".join(codes))
        texts = self.listed([reason.text for reason in reasons])
        return [
            f'IF(LEN({against})>{at},INDEX({texts},VALUE(MID({against},{at + 1},{width}))),"")'
            for at in range(0, (self.n_reasons or 0) * width, width)
        ]


def _places(rules: list[Rule], label: object) -> list[int]:
    return [at for at, rule in enumerate(rules) if rule.outcome == label]


def _span(cells: list[str]) -> str:
    return f"{cells[0]}:{cells[-1]}" if cells else ""
