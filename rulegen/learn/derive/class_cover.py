"""C4.5rules' choice of the rules for one class, by minimum description length.

The length of a subset of R rules is

    0.5 * (the rules' bits - log2(R!)) + bits for false positives + bits for false negatives

Up to ten rules, every subset is tried. Beyond that, the best of eleven greedy descents is taken.
They start from random subsets with 0%, 10%, ..., 100% of the rules. All these numbers are C4.5's.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulegen.learn.compiled import kernel
from rulegen.learn.derive.incidence import Incidence
from rulegen.support.arrays import Codes, Flags, Floats, Ints

_MOST_TO_ENUMERATE = 10
_N_DESCENTS = 11
# C4.5 weighs every rule at every step, which takes time in the square of their number. Here a step
# weighs a shortlist of this many. It is a judgement, and changes nothing for fewer rules.
_SHORTLIST = 300
# C4.5's discount on the bits that encode the rules, as against those that encode the errors.
_THEORY_WEIGHT = 0.5
# The length given to errors that have probability zero.
_IMPOSSIBLE = 1e6
# Weights and lengths closer than this count as equal. It is a judgement.
_ROUNDING = 1e-7
_FALSE_POSITIVES, _TRUE_POSITIVES, _RULE_BITS, _N_RULES = range(4)


class _Selection(NamedTuple):
    """A subset of the rules, with the sums that are updated as each rule is added or removed.

    `n_covering` counts the chosen rules that cover each row. `marginal[r]` is the weight of false
    and of true positives that rule r alone covers if it is chosen, or would add if it is not.
    `totals` is indexed by the four constants above.
    """

    chosen: Flags
    n_covering: Codes
    marginal: Floats
    totals: Floats


class _CoverProblem(NamedTuple):
    incidence: Incidence
    rule_bits: Floats
    in_class: Flags
    weights: Floats
    total: float
    class_total: float


def choose_cover(
    incidence: Incidence,
    rule_bits: Floats,
    in_class: Flags,
    weights: Floats,
    random: np.random.Generator,
) -> Ints:
    """The indices of the chosen rules."""
    n_rules = len(rule_bits)
    totals = float(weights.sum()), float(weights[in_class].sum())
    problem = _CoverProblem(incidence, rule_bits, in_class, weights, *totals)
    covered = (incidence.rows[first:end] for first, end in pairwise(incidence.rule_starts))
    marginal = np.array([np.bincount(in_class[rows], weights[rows], 2) for rows in covered])
    selection = _Selection(
        np.zeros(n_rules, dtype=np.bool_),
        np.zeros(len(weights), dtype=np.int32),
        marginal.astype(np.float64),
        np.zeros(4),
    )
    if n_rules <= _MOST_TO_ENUMERATE:
        # In Gray code order, each subset differs from the previous one by one rule.
        numbers = np.arange(2**n_rules)
        subsets = ((numbers ^ numbers >> 1)[:, np.newaxis] >> np.arange(n_rules) & 1).astype(bool)
        lengths = np.empty(len(subsets))
        _try_subsets(problem, selection, subsets, np.arange(0), lengths)
    else:
        shares = np.linspace(0, 1, _N_DESCENTS)[:, np.newaxis]
        subsets = random.random((_N_DESCENTS, n_rules)) < shares
        lengths = np.array([_descend(problem, selection, subset) for subset in subsets])
    return np.flatnonzero(subsets[lengths.round(6).argmin()])


def _descend(problem: _CoverProblem, selection: _Selection, subset: Flags) -> float:
    """Improve the subset in place until no single move shortens its code, and give that length.

    The shortlist holds the best moves, and is drawn up again when none of them helps any more.
    """
    length, after_move, shortlist = np.empty(1), np.empty(len(subset)), np.arange(0)
    while True:
        _try_subsets(problem, selection, subset[np.newaxis], shortlist, length)
        _lengths_after_each_move(problem, selection, after_move)
        if after_move.min() >= length[0] - _ROUNDING:
            return float(length[0])
        shortlist = np.sort(after_move.argsort(kind="stable")[:_SHORTLIST])


@kernel
def exception_bits(n: float, errors: float, expected: float) -> float:
    """The bits that say which of n rows are errors, if each is with probability expected / n."""
    if expected < _ROUNDING:
        return 0.0 if errors < _ROUNDING else _IMPOSSIBLE
    if expected > n - _ROUNDING:
        return 0.0 if errors > n - _ROUNDING else _IMPOSSIBLE
    return -errors * math.log2(expected / n) - (n - errors) * math.log2(1 - expected / n)


@kernel
def _code_length(problem: _CoverProblem, selection: _Selection, rule: int) -> float:
    """The length if `rule` were added or removed, or the present length if `rule` is -1."""
    wrong, right = selection.totals[_FALSE_POSITIVES], selection.totals[_TRUE_POSITIVES]
    theory = selection.totals[_RULE_BITS]
    if rule >= 0:
        sign = -1 if selection.chosen[rule] else 1
        wrong += sign * selection.marginal[rule, _FALSE_POSITIVES]
        right += sign * selection.marginal[rule, _TRUE_POSITIVES]
        theory += sign * _bits_of(problem, selection, rule)
    covered, missed = wrong + right, problem.class_total - right
    # C4.5 expects half of all errors in the larger of the covered and the uncovered parts.
    half = (wrong + missed) / 2
    mostly_covered = covered > problem.total / 2
    return float(
        _THEORY_WEIGHT * theory
        + exception_bits(covered, wrong, half if mostly_covered else wrong)
        + exception_bits(problem.total - covered, missed, missed if mostly_covered else half)
    )


@kernel
def _bits_of(problem: _CoverProblem, selection: _Selection, rule: int) -> float:
    """The rule's bits, less log2(n) for the nth rule, since their order need not be encoded."""
    n_with_it = selection.totals[_N_RULES] + (not selection.chosen[rule])
    return float(problem.rule_bits[rule] - math.log2(n_with_it))


@kernel
def _toggle(problem: _CoverProblem, selection: _Selection, rule: int) -> None:
    """Add the rule, or remove it if it is chosen, and update the rules that share its rows."""
    incidence, sign = problem.incidence, -1 if selection.chosen[rule] else 1
    selection.totals[_FALSE_POSITIVES] += sign * selection.marginal[rule, _FALSE_POSITIVES]
    selection.totals[_TRUE_POSITIVES] += sign * selection.marginal[rule, _TRUE_POSITIVES]
    selection.totals[_RULE_BITS] += sign * _bits_of(problem, selection, rule)
    selection.totals[_N_RULES] += sign
    selection.chosen[rule] = sign > 0
    for row in incidence.rows[incidence.rule_starts[rule] : incidence.rule_starts[rule + 1]]:
        n_others = selection.n_covering[row] - (sign < 0)
        selection.n_covering[row] += sign
        if n_others > 1:
            continue
        side, change = int(problem.in_class[row]), sign * problem.weights[row]
        for other in incidence.rules[incidence.row_starts[row] : incidence.row_starts[row + 1]]:
            if other != rule and (n_others == 0 or selection.chosen[other]):
                selection.marginal[other, side] -= change


@kernel
def _lengths_after_each_move(
    problem: _CoverProblem, selection: _Selection, lengths: Floats
) -> None:
    for rule in range(len(lengths)):
        lengths[rule] = _code_length(problem, selection, rule)


@kernel
def _try_subsets(
    problem: _CoverProblem, selection: _Selection, subsets: Flags, movable: Ints, lengths: Floats
) -> None:
    """Fill in each subset's code length.

    The subset is first improved in place, by adding or removing one of the `movable` rules at a
    time until no such move shortens the code.
    """
    for index in range(len(subsets)):
        subset = subsets[index]
        for rule in range(len(subset)):
            if subset[rule] != selection.chosen[rule]:
                _toggle(problem, selection, rule)
        while True:
            best = -1
            for place in range(-1, len(movable)):
                rule = movable[place] if place >= 0 else -1
                length = _code_length(problem, selection, rule)
                if rule < 0 or length < lengths[index] - _ROUNDING:
                    lengths[index], best = length, rule
            if best < 0:
                break
            subset[best] = not subset[best]
            _toggle(problem, selection, best)
