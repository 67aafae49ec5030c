"""The columns of the sheet that scores: the outputs first, and then the steps behind them."""

from collections.abc import Callable, Sequence
from datetime import date
from enum import Enum, auto
from typing import Any, NamedTuple

from xlsxwriter.utility import xl_col_to_name

from rulegen.export.excel.derived import DerivedCells
from rulegen.export.excel.formulas import (
    ARITHMETIC,
    MOST_ARGUMENTS,
    PASTED,
    ROW,
    Cell,
    joined,
    literal,
    past_limits,
)
from rulegen.export.excel.readings import Reader
from rulegen.export.single_steps import single_steps
from rulegen.plan.plan import Arm, Formula, Plan, Points, Term, Total, leaves
from rulegen.rules.columns import Kind
from rulegen.rules.conditions import Condition, Either
from rulegen.rules.expressions import Constant, Expression, Field, Reference, names_in

# An OR or an expression has its own text for a title, which may be longer than a header can show.
_LONGEST_TITLE = 200
# Excel nests functions 64 deep, and a test takes some of those levels.
_MOST_WORDINGS = 50


class Part(Enum):
    OUTPUT = auto()
    FURTHER = auto()
    INPUT = auto()
    DERIVED = auto()
    RULE = auto()
    HELPER = auto()


class SheetColumn(NamedTuple):
    title: str
    formula: str
    part: Part
    kind: Kind | None = None


class ScoreSheet:
    """Every step, rule and characteristic gets a column, so that a user can follow them.

    `listed` stores values on another sheet, and gives their range.
    """

    def __init__(self, plan: Plan, listed: Callable[[Sequence[Any]], str]) -> None:
        self._plan, self._listed = plan, listed
        self._outputs = plan.output_names(bool(plan.classes))
        # The outputs have the row's number before them, and its problem after them.
        self._first_step = len(self._outputs) + 2
        self._behind: list[SheetColumn] = []
        self._single = single_steps(plan)
        self._values = DerivedCells(self._single.columns, self._add_derived, listed)
        # What `problem` says of an error in each column of the derived values.
        self.causes: list[str] = []
        # The cells that hold the steps, and the points of rules that have any.
        self._steps: dict[str, str] = {}
        self._points: dict[tuple[Condition, ...], str] = {}
        # The cell of each term of the last total. A plan with reasons has only one total.
        self._terms: list[str] = []

    def columns(self, found_at: Sequence[str]) -> list[SheetColumn]:
        """`found_at` has the cell that tells where each input was pasted."""
        self._read(found_at)
        first_derived = len(self._behind)
        for derived in self._single.steps.values():
            self._values.derive(derived)
        for step in self._plan.steps:
            self._steps[step.name] = self._add(step.title, self._formula(step))
        place, further = self._place(), self._plan.further
        answers = (self._plan.as_columns(a, bool(self._plan.classes)) for a in self._plan.answers)
        outputs = [
            *(self._at_place(values, place) for values in zip(*answers, strict=True)),
            *self._reasons(),
            *(self._further(name, place) for name in further),
        ]
        problem = f"${xl_col_to_name(len(outputs) + 1)}{ROW}"
        columns = [
            *(
                SheetColumn(
                    name,
                    f'IF({problem}="",{formula},NA())',
                    Part.FURTHER if name in further else Part.OUTPUT,
                    further.get(name),
                )
                for name, formula in zip(self._outputs, outputs, strict=True)
            ),
            SheetColumn("problem", self._problem(first_derived), Part.OUTPUT),
            *self._behind,
        ]
        # A row with nothing in it is no row of the table. SUM makes a plain number of ROW(), which
        # Excel gives as an array.
        number = f'IF(COUNTA(INDEX({PASTED},SUM(ROW()),0))>0,ROW(),"")'
        return [
            SheetColumn("row", number, Part.OUTPUT),
            *(one._replace(formula=f'IF($A{ROW}="","",{one.formula})') for one in columns),
        ]

    def _cell(self, step: int) -> str:
        return f"{xl_col_to_name(self._first_step + step)}{ROW}"

    def _add(
        self, title: str, formula: str, part: Part = Part.HELPER, kind: Kind | None = None
    ) -> str:
        self._behind.append(SheetColumn(title, formula, part, kind))
        return self._cell(len(self._behind) - 1)

    def _add_derived(self, name: str, formula: str, cause: str) -> str:
        """A part of an expression is a helper. So is an OR, since its rule has a column."""
        title = _shortened(name)
        self.causes.append(f"Cannot work out {title}" + f": {cause}" * bool(cause))
        derived = self._plan.derived.get(name)
        if derived is None or isinstance(derived.definition, Either):
            return self._add(title, formula)
        return self._add(title, formula, Part.DERIVED, derived.column.kind)

    def _read(self, found_at: Sequence[str]) -> None:
        """The inputs stand together. Each then has two helpers: its cell as pasted, and trimmed."""
        inputs, readers = self._plan.inputs, []
        for at, (column, tested) in enumerate(inputs):
            pasted, trimmed = (self._cell(len(inputs) + 2 * at + one) for one in (0, 1))
            is_operand = column.name in self._plan.operands
            readers.append(Reader(column, tested, pasted, trimmed, self._listed, is_operand))
            cell = self._add(column.name, readers[-1].value, Part.INPUT, column.kind)
            self._values.cells[column.name] = Cell(cell)
        for reader, place in zip(readers, found_at, strict=True):
            pasted = _text_if_blank(f"INDEX({PASTED},$A{ROW},{place})")
            self._add(f"{reader.column.name}, as pasted", pasted)
            self._add(f"{reader.column.name}, trimmed", reader.tidied)

    def _problem(self, first_derived: int) -> str:
        """Names the last input that is an error, or else the first such derived value."""
        otherwise, start = '""', self._first_step
        if self.causes:
            # Later values take the error over, so the first one has the cause.
            span = self._span(first_derived, len(self.causes), ROW)
            after = start + first_derived + len(self.causes) + 1
            from_end = f"SUMPRODUCT(MAX(ISERROR({span})*({after}-COLUMN({span}))))"
            otherwise = f'IF({from_end}=0,"",INDEX({self._listed(self.causes[::-1])},{from_end}))'
        if not self._plan.inputs:
            return otherwise
        cells, names = (self._span(0, len(self._plan.inputs), row) for row in (ROW, "$1"))
        place = f"SUMPRODUCT(MAX(ISERROR({cells})*(COLUMN({names})-{start})))"
        return f'IF({place}=0,{otherwise},"Cannot read "&INDEX({names},{place}))'

    def _span(self, step: int, count: int, row: str) -> str:
        first, last = (xl_col_to_name(self._first_step + step + at) for at in (0, count - 1))
        return f"${first}{row}:${last}{row}"

    def _test(self, conditions: tuple[Condition, ...], tests: Sequence[Expression] = ()) -> str:
        """A rule that has a column of points is not tested again, since formulas must be short."""
        parts = [ARITHMETIC.write(test, self._steps) for test in tests]
        if conditions and conditions in self._points:
            return joined("AND", [*parts, f"{self._points[conditions]}<>0"])
        return joined("AND", parts + self._values.tests(conditions))

    def _formula(self, step: Total | Formula) -> str:
        if isinstance(step, Formula):
            return ARITHMETIC.write(step.expression, self._steps)
        title, function = ("Factor", "PRODUCT") if step.multiplies else (step.title, "SUM")
        spans = [[self._rule(arm, term, step) for arm in term.rules] for term in step.terms]
        cells = [
            self._add(_shortened(f"{title}: {term.name}"), _over(function, span), Part.RULE)
            if term.name
            else span[0]
            for term, span in zip(step.terms, spans, strict=True)
        ]
        self._terms = cells
        start = "" if step.multiplies else f"{step.base}+"
        return start + _over(function, cells) if cells else str(step.base)

    def _rule(self, arm: Arm[Points], term: Term, total: Total) -> str:
        """The column of a characteristic's rule is folded away, behind that of their sum."""
        points, conditions, _, source = arm
        assert source, "A plan of the depth 1 has no trees."
        assert not isinstance(points, list)
        gives = str(points)
        if not isinstance(points, int):
            cells = {name: self._values.cells[name].value for name in names_in(points)}
            gives = ARITHMETIC.write(points, cells)
        formula = f"IF({self._test(conditions)},{gives},{int(total.multiplies)})"
        cell = self._add(f"Rule {source.rule.id}", formula, Part.HELPER if term.name else Part.RULE)
        if points and isinstance(points, int):
            self._points.setdefault(conditions, cell)
        return cell

    def _place(self) -> str:
        """Each arm but the last gets a column of 1 or 0. The first 1 is the place of the answer."""
        plan, cells = self._plan, []
        for number, (_, conditions, tests, source) in enumerate(plan.decision[:-1], 1):
            title = f"Rule {source.rule.id}" if source and not tests else f"Answer {number} applies"
            part = Part.HELPER if tests else Part.RULE
            cells.append(self._add(title, f"IF({self._test(conditions, tests)},1,0)", part))
        if not cells:
            return "1"
        span = f"{cells[0]}:{cells[-1]}"
        first = f"IF(SUM({span})=0,{len(cells) + 1},MATCH(1,{span},0))"
        return self._add("Place of the answer", first)

    def _at_place(self, values: Sequence[Expression], place: str) -> str:
        constants = [value.value for value in values if isinstance(value, Constant)]
        if constants:
            listed = self._listed(["" if value is None else value for value in constants])
            return _text_if_blank(f"INDEX({listed},{place})")
        formulas = [ARITHMETIC.write(value, self._steps) for value in values]
        return formulas[0] if len({*formulas}) == 1 else f"CHOOSE({place},{','.join(formulas)})"

    def _further(self, name: str, place: str) -> str:
        """One list has each answer's constant, and another says which cell to take in its place."""
        values = self._single.further[name]
        constants = [getattr(value, "value", None) for value in values]
        for day in (constant for constant in constants if isinstance(constant, date)):
            # This refuses a day or a time that a sheet cannot hold.
            literal(day)
        listed = self._at_place(list(map(Constant, constants)), place)
        fields = list(dict.fromkeys(value for value in values if isinstance(value, Field)))
        if not fields:
            return listed
        if len(fields) + 2 > MOST_ARGUMENTS:
            raise past_limits(f"the output {name} is set to {len(fields)} different expressions")
        choices = self._listed([fields.index(one) + 2 if one in fields else 1 for one in values])
        cells = ",".join(self._values.cells[field.name].value for field in fields)
        return f"CHOOSE(INDEX({choices},{place}),{listed},{cells})"

    def _reasons(self) -> list[str]:
        """Each reason has a column for its text, and one for a key that no other reason shares.

        key = points lost * the number of reasons - its place, which is positive if any were lost.
        """
        plan, reasons = self._plan, self._plan.reasons or []
        if not reasons:
            return ['""'] * plan.n_reasons
        listed = self._listed(plan.reason_texts)
        places = {text: place for place, text in enumerate(plan.reason_texts, 1)}
        names = [_shortened(reason.term.name) for reason in reasons]
        keys, texts = [], []
        for at, (reason, name) in enumerate(zip(reasons, names, strict=True)):
            lost = ARITHMETIC.write(reason.lost(Reference("x")), {"x": self._terms[at]})
            keys.append(self._add(f"{name}, sort key", f"({lost})*{len(reasons)}-{at}"))
        for reason, name in zip(reasons, names, strict=True):
            if len(reason.wording) > _MOST_WORDINGS:
                raise past_limits(f"the reason for {name} has {len(reason.wording)} wordings")
            *arms, (_, usual) = leaves(reason.wording)
            place = "".join(f"IF({self._test(arm.conditions)},{places[t]}," for arm, t in arms)
            place += f"{places[usual]}{')' * len(arms)}"
            texts.append(self._add(f"{name}, as a reason", f"INDEX({listed},{place})"))
        key, text = (f"{cells[0]}:{cells[-1]}" for cells in (keys, texts))
        return [
            f'IF(LARGE({key},{rank})>0,INDEX({text},1,MATCH(LARGE({key},{rank}),{key},0)),"")'
            if rank <= len(reasons)
            else '""'
            for rank in range(1, plan.n_reasons + 1)
        ]


def _over(function: str, cells: Sequence[str]) -> str:
    return f"{function}({cells[0]}:{cells[-1]})"


def _shortened(title: str) -> str:
    return title[:_LONGEST_TITLE] + "..." * (len(title) > _LONGEST_TITLE)


def _text_if_blank(cell: str) -> str:
    """By itself, a formula that refers to a blank cell gives 0."""
    return f'IF(ISBLANK({cell}),"",{cell})'
