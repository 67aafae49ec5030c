"""An import checks itself: the live model and the rules score the same rows."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from rulegen.load.models.model import Model, RawScore, needing_data
from rulegen.load.models.probes import TrialCells, probe_cells
from rulegen.load.models.samples import Cells, InputRows
from rulegen.measure.tables import read_rows
from rulegen.rules.columns import Column, Values
from rulegen.rules.points import probabilities_at, scale_of
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import Scale
from rulegen.rules.scoring import Decisions, Rows, Totals, decide
from rulegen.rules.spelling import native
from rulegen.support.arrays import Flags, Floats, Ints, is_missing
from rulegen.support.errors import DataError, RulegenError

# Curves in log odds end at 1e-148, which a sum of probabilities as small as this begins to show.
_NEXT_TO_NOTHING = 1e-130


class Predicted(NamedTuple):
    """Each row's class or number and, as (rows, classes), its probabilities if there are any."""

    predictions: Any
    probabilities: Floats | None = None


Scorer = Callable[[Any], Predicted]


def check_import(
    rule_set: RuleSet, tested: Sequence[Column], model: Model, score: Scorer, sample: InputRows
) -> None:
    """Raise an error that shows one row, unless the rules give the library's answers."""
    compare = partial(_compare, rule_set, model)
    if sample.is_real:
        columns = sample.columns()
        shown = {column.name: columns[column.name] for column in tested}
        compare(read_rows(rule_set, columns), shown, run_library(score, sample.rows, sample))
    splits = (split for tree in model.trees for split in tree.splits.values())
    markers = sorted({sum(split.sentinel) / 2 for split in splits if split.sentinel})
    accepted = partial(_accepted, score, sample)
    cells = probe_cells(rule_set, tested, sample.storage, markers, accepted)
    expected = run_library(score, sample.like(cells), sample)
    typed = {
        column.name: Values.of(column, [None if is_missing(x) else x for x in cells[column.name]])
        for column in rule_set.used_columns
    }
    compare(Rows(typed, len(expected.predictions)), cells, expected)


def run_library(work: Callable[[Any], Any], rows: Any, sample: InputRows) -> Any:
    """The library's work on these rows. Each library has errors of its own for those it refuses."""
    try:
        return work(rows)
    except RulegenError:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        if sample.is_real:
            raise DataError(f"The model cannot score rows like those of data: {reason}.") from error
        raise needing_data(
            f"The model cannot score the rows made to check it: {reason}."
        ) from error


def _accepted(score: Scorer, sample: InputRows, trials: TrialCells) -> TrialCells:
    """The values that the library scores without an error, found by halving."""
    first = {name: next(iter(cells)) for name, cells in sample.taken([0]).columns().items()}

    def among(some: TrialCells) -> TrialCells:
        cells = {name: [first[name]] * len(some) for name, _ in some}
        for row, (name, value) in enumerate(some):
            cells[name][row] = value
        try:
            score(sample.like(cells))
        except Exception:
            half = len(some) // 2
            return among(some[:half]) + among(some[half:]) if half else []
        return some

    return among(trials)


def _compare(
    rule_set: RuleSet, model: Model, rows: Rows, cells: Cells, expected: Predicted
) -> None:
    decisions = decide(rule_set, rows)
    shares = None if expected.probabilities is None else decisions.probabilities
    found = Predicted(decisions.prediction, shares)
    differing = np.flatnonzero(_differing(model, _tolerance(model, decisions), found, expected))
    if not len(differing):
        return
    at = differing[0]
    row = {name: native(list(column)[at]) for name, column in cells.items()}
    has_both = any(_has_none_and_nan(cells[name]) for name in row if is_missing(row[name]))
    raise RulegenError(
        f"This model cannot be imported, since its rules would give other answers on "
        f"{len(differing):,} of the {rows.count:,} rows that were tried. For example:\n"
        f"    row    {row}\n"
        f"    model  {_shown(expected, at)}\n"
        f"    rules  {_shown(found, at)}\n"
        + (
            "scikit-learn tells None from NaN, but rules have one missing value. Fit the model on "
            "rows that have only one of the two."
            if has_both
            else "distill can imitate any model."
        )
    )


def _differing(model: Model, tolerance: Any, found: Predicted, expected: Predicted) -> Any:
    if found.probabilities is None or expected.probabilities is None:
        size = np.abs(expected.predictions) if model.output is RawScore.LOG_OF_NUMBER else 1
        return np.logical_not(np.abs(found.predictions - expected.predictions) <= tolerance * size)
    is_near = np.abs(found.probabilities - expected.probabilities).max(axis=1) <= tolerance
    theirs, ours = (_lead(model, answers.probabilities) for answers in (expected, found))
    # Rounding may decide between classes that are nearly level. An exact tie must go the same way,
    # except after calibration, where rules take probabilities that are very near for equal.
    is_close_call = (theirs <= tolerance) & ((theirs > 0) | (ours > 0) | bool(model.curves))
    is_same = found.predictions.astype(object) == expected.predictions.astype(object)
    return ~(is_near & (is_same | is_close_call))


def _tolerance(model: Model, decisions: Decisions) -> Any:
    """The error of a sum grows with its size, and with the square root of its number of terms.

    The size of a linear model's terms depends on the row. A calibration's curve magnifies the error
    by its slope, which is measured at each row.
    """
    largest = np.abs(np.array(model.bases, dtype=np.float64))
    for tree in model.trees:
        largest[tree.score] += max(map(abs, tree.leaves.values()))
    size: Any = float(largest.max()) + (model.output is not RawScore.NUMBER)
    if not isinstance(decisions, Totals):
        return model.rounding * size * 5
    rule_set, scale = decisions.rule_set, scale_of(decisions.rule_set)
    in_log_odds = model.output in (RawScore.LOG_ODDS, RawScore.LOG_OF_NUMBER)
    point = (
        math.log(2) / scale.step if in_log_odds else scale.step ** (-1 if scale.is_shares else 1)
    )
    if model.coefficients:
        terms = (np.abs(decisions.points_from(at)) for at in range(len(rule_set.rules)))
        size = size + point * sum(terms, np.zeros(len(decisions.totals)))
    error = model.rounding * size * (math.sqrt(len(model.trees) + len(model.coefficients)) + 4)
    error = error + point * len(model.coefficients)
    if not scale.is_calibrated:
        return error
    lost: Any = 0
    for part in scale.parts if model.output is RawScore.LOG_ODDS else ():
        # scikit-learn may calibrate a rounded probability, of which 1 - p has few digits.
        ranked = np.sort(decisions.totals[:, part], axis=1)
        lead = point * (ranked[:, -1] - (ranked[:, -2] if part[1:] else 0))
        lost = np.maximum(lost, model.epsilon * np.exp(lead.clip(0, -math.log(model.epsilon))))
    moved, usual = np.ceil((error + lost) / point).astype(np.int64), decisions.probabilities
    for at, sign in product(range(len(scale.scores)), (1, -1)):
        totals = decisions.totals.copy()
        totals[:, at] += sign * moved
        error = error + np.abs(probabilities_at(rule_set, totals) - usual).max(axis=1)
    return np.where(_is_beyond_the_curves(scale, decisions.totals), np.inf, error)


def _is_beyond_the_curves(scale: Scale, totals: Ints) -> Flags:
    """The rows for which the sigmoid of every class in some part comes to next to nothing.

    scikit-learn then divides what underflow has left of them by its sum. No real row is so far out.
    """
    beyond = np.zeros(len(totals), dtype=np.bool_)
    for part in (part for part in scale.parts if part[1:]):
        curves = [(at, scale.scores[at].curve) for at in part]
        given = [c(totals[:, at]) for at, c in curves if c and c.in_log_odds and c.is_of_total]
        if given:
            beyond |= np.max(given, axis=0) < _NEXT_TO_NOTHING
    return beyond


def _lead(model: Model, probabilities: Any) -> Any:
    """How far each row's likeliest class is ahead of the next, or from a wrapper's cut-off."""
    if model.cut_off:
        return np.abs(probabilities[:, 1] - model.cut_off.probability)
    ranked = np.sort(probabilities, axis=1)
    return ranked[:, -1] - ranked[:, -2] if ranked.shape[1] > 1 else ranked[:, -1]


def _has_none_and_nan(cells: Sequence[Any]) -> bool:
    return len({cell is None for cell in cells if is_missing(cell)}) == 2


def _shown(answers: Predicted, at: int) -> str:
    answer = repr(native(answers.predictions[at]))
    if answers.probabilities is None:
        return answer
    shares = ", ".join(f"{share:.7g}" for share in answers.probabilities[at])
    return f"{answer}, with the probabilities {shares}"
