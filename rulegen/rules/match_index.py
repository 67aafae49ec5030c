"""Matching a row against thousands of rules at once, with a bit for each rule.

The constants of the conditions cut each column into atoms: sets of values that pass the same
conditions. A table has a line for each atom, with the bit set of every rule that the atom fails.
The OR of a row's lines, one for each column, then has a zero for each rule that the row matches:

    rules               1: age <= 30    2: age > 30 AND debt <= 5    3: age > 30 AND debt > 5
    age = 41 fails      1               0                            0
    debt = 9 fails      0               1                            0
    OR                  1               1                            0    The row matches rule 3.

This is the idea of QuickScorer (Lucchese and others, 2015). A row costs a few machine words for
each column, however many conditions there are.
"""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.rules.columns import LARGEST_EXACT_DOUBLE, Value, Values
from rulegen.rules.condition_table import ConditionTable
from rulegen.rules.conditions import Condition, Membership, Missing, as_scalar
from rulegen.rules.trees import RuleTree
from rulegen.support.arrays import Codes, Ints, ranges, starts_of

RULES_IN_A_WORD = 32
# A row of a list stops at the first block that has a match, so small blocks save work. Every row
# passes all the blocks of an ensemble, so those are as large as suits the processor's cache.
WORDS_IN_A_LIST_BLOCK, WORDS_IN_AN_ENSEMBLE_BLOCK = 64, 320
# So many bytes of a table's lines stay in the processor's cache.
_BYTES_AT_ONCE = 400_000
# Finding a value's atom in the index takes about as long as testing so many conditions.
_TESTS_TO_INDEX = 40
# The index's work grows with a tree's leaves, and that of a walk down the tree with its depth.
_MOST_LEAVES_TO_INDEX = 400


class _ColumnAtoms:
    """The atoms of one column have the numbers from `first` up to `end`.

    The first is the missing value. After it come a gap and a constant in turn, from the lowest up,
    and a last gap. Text has no order, so every text that no rule names is in its first gap.
    """

    def __init__(self, constants: Iterable[Value], first: int) -> None:
        given = [*constants]
        self._is_text = any(isinstance(one, str) for one in given)
        scalars = np.array([*map(as_scalar, given)], dtype=object if self._is_text else None)
        self._sorted, places = np.unique(scalars, return_inverse=True)
        self._as_list = self._sorted.tolist()
        self.first, self.end = first, first + 2 * len(self._sorted) + 2
        atoms: list[int] = (first + 2 * places + 2).tolist()
        self._of_constant = dict(zip(given, atoms, strict=True))

    def of_values(self, values: Values) -> Ints:
        atoms = np.full(len(values.data), self.first + 1)
        if values.labels:
            atoms = np.array([*map(self.of_value, values.labels)]).take(values.data)
        elif self._as_list and not self._is_text:
            below = self._sorted.searchsorted(values.data)
            atoms += 2 * below + (self._sorted.take(below, mode="clip") == values.data)
        return np.where(values.missing, self.first, atoms)

    def of_value(self, value: Any) -> int:
        if value is None:
            return self.first
        below = 0 if self._is_text else bisect_left(self._as_list, value)
        return self._of_constant.get(value, self.first + 2 * below + 1)

    def edges(self, test: Condition) -> Sequence[int]:
        """The atoms that fail the test, as the start and the end of each run of them."""
        first, end, atom_of = self.first, self.end, self._of_constant
        if isinstance(test, Missing):
            return (first, first + 1) if test.negated else (first + 1, end)
        start = first + test.or_missing
        if isinstance(test, Membership):
            atoms = {atom_of[value] for value in test.values}
            around = [*atoms, *(atom + 1 for atom in atoms)]
            return [start, *around, first + 1 if test.negated else end]
        low = atom_of[test.low.value] + (not test.low.inclusive) if test.low else first + 1
        high = atom_of[test.high.value] + test.high.inclusive if test.high else end
        return start, low, max(low, high), end


class Block:
    """The table for some words of rules.

    `positions[word, bit]` is the position of that bit's rule. A bit without a rule has the position
    after the last rule's, and so has one further column, which stands for "no rule matches".
    """

    def __init__(self, index: "MatchIndex", words: Sequence[range]) -> None:
        table, n_words = index.table, len(words)
        sizes = np.array([*map(len, words)])
        rules = ranges(np.array([word.start for word in words]), sizes)
        slots = ranges(RULES_IN_A_WORD * np.arange(n_words), sizes)
        self.positions = np.full((n_words, RULES_IN_A_WORD + 1), len(table.starts) - 1)
        self.positions[np.divmod(slots, RULES_IN_A_WORD)] = rules

        n_tests = table.starts[rules + 1] - table.starts[rules]
        tests, slots = table.numbers[ranges(table.starts[rules], n_tests)], slots.repeat(n_tests)
        columns = index.column_of[tests]
        self._columns = np.unique(columns)
        n_edges = index.edge_starts[tests + 1] - index.edge_starts[tests]
        edges = index.edges[ranges(index.edge_starts[tests], n_edges)]
        # Neighbouring atoms that none of these rules tells apart share a line.
        self._line_starts, lines = np.unique(np.append(edges, 0), return_inverse=True)
        self._failed = np.zeros((len(self._line_starts), n_words), dtype=np.uint32)

        # Flipping a rule's bit at each edge, and accumulating, sets it within each run. Runs of two
        # tests of one column may overlap, so a rule's second test is a further round.
        rounds = _earlier_equals(slots * len(index.columns) + columns).repeat(n_edges)
        word_of, bit_of = np.divmod(slots.repeat(n_edges), RULES_IN_A_WORD)
        cells, bits = lines[:-1] * n_words + word_of, (1 << bit_of).astype(np.uint32)
        for number in range(rounds.max(initial=0) + 1):
            flips = np.zeros_like(self._failed)
            np.bitwise_xor.at(flips.reshape(-1), cells[rounds == number], bits[rounds == number])
            self._failed |= np.bitwise_xor.accumulate(flips, axis=0)

    def first_matches(self, atoms: Codes) -> NDArray[np.uint8]:
        """The lowest bit that each row matches in each word, as (rows, words).

        `atoms` is (columns, rows), as `MatchIndex.atoms` gives it.
        """
        atoms, starts = atoms[self._columns], self._line_starts
        if atoms.size < starts[-1]:
            lines = starts.searchsorted(atoms, "right") - 1
        else:
            line_of = np.arange(len(starts)).repeat(np.diff(starts, append=starts[-1] + 1))
            lines = line_of.take(atoms, mode="clip")
        failed = np.empty((atoms.shape[1], len(self.positions)), dtype=np.uint32)
        step = _BYTES_AT_ONCE // (self._failed[0].nbytes * len(atoms) or 1) + 1
        for start in range(0, len(failed), step):
            rows = slice(start, start + step)
            np.bitwise_or.reduce(self._failed.take(lines[:, rows], axis=0), out=failed[rows])
        # Adding 1 clears just the run of ones below the lowest zero.
        failed &= ~(failed + 1)
        return np.bitwise_count(failed)


class MatchIndex:
    """`groups` are lists of runs of rules. Each run starts a word, and each list a block."""

    def __init__(
        self, table: ConditionTable, groups: Iterable[Iterable[range]], words_in_a_block: int
    ) -> None:
        self.table, first = table, 0
        self.columns: dict[str, _ColumnAtoms] = {}
        for name in dict.fromkeys(test.column for test in table.distinct):
            self.columns[name] = _ColumnAtoms(table.named[name], first)
            first = self.columns[name].end
        number_of = {name: number for number, name in enumerate(self.columns)}
        self.column_of = np.array([number_of[test.column] for test in table.distinct], np.int64)
        edges = [self.columns[test.column].edges(test) for test in table.distinct]
        self.edge_starts = starts_of(np.array([*map(len, edges)], dtype=np.int64))
        self.edges = np.array([edge for some in edges for edge in some], dtype=np.int64)
        self.blocks = [
            Block(self, words)
            for group in groups
            for words in _cut(
                [w for run in group for w in _cut(run, RULES_IN_A_WORD)], words_in_a_block
            )
        ]

    @staticmethod
    def can_hold(table: ConditionTable) -> bool:
        """Constants are sorted as doubles, which cannot tell all large whole numbers apart."""
        constants = (one for some in table.named.values() for one in some)
        return not any(
            isinstance(one, int) and abs(one) >= LARGEST_EXACT_DOUBLE for one in constants
        )

    def atoms(self, columns: Mapping[str, Values], n_rows: int) -> Codes:
        atoms = np.empty((len(self.columns), n_rows), dtype=np.int32)
        for line, (name, column) in zip(atoms, self.columns.items(), strict=True):
            line[:] = column.of_values(columns[name])
        return atoms

    def atoms_of_one(self, row: Mapping[str, Any]) -> Codes:
        atoms = [column.of_value(row[name]) for name, column in self.columns.items()]
        return np.array(atoms, dtype=np.int32)[:, np.newaxis]

    def first_match(self, atoms: Codes) -> NDArray[np.intp]:
        """The position of each row's first rule, or else that after the last rule's."""
        no_rule = len(self.table.starts) - 1
        found, undecided = np.full(atoms.shape[1], no_rule), np.arange(atoms.shape[1])
        for block in self.blocks:
            bits = block.first_matches(atoms)
            words = (bits < RULES_IN_A_WORD).argmax(axis=1)
            positions = block.positions[words, bits[np.arange(len(bits)), words]]
            found[undecided], is_left = positions, positions == no_rule
            undecided, atoms = undecided[is_left], atoms[:, is_left]
        return found


def index_if_quicker(
    table: ConditionTable, trees: Sequence[RuleTree], is_first_match: bool
) -> MatchIndex | None:
    """An index for a long first-match list, and for an ensemble unless its trees are very large."""
    n_rules = len(table.starts) - 1
    groups: dict[object, list[range]] = {}
    if trees and n_rules <= _MOST_LEAVES_TO_INDEX * len(trees):
        for tree in trees:
            groups.setdefault(tree.leaves[0].score, []).append(tree.positions)
    elif is_first_match and table.starts[-1] > _TESTS_TO_INDEX * (len(table.named) + 1):
        groups[None] = [range(n_rules)]
    if not groups or not MatchIndex.can_hold(table):
        return None
    n_words = WORDS_IN_AN_ENSEMBLE_BLOCK if trees else WORDS_IN_A_LIST_BLOCK
    return MatchIndex(table, groups.values(), n_words)


def _cut(items: Any, size: int) -> list[Any]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _earlier_equals(keys: Ints) -> Ints:
    """For each key, how many equal ones come before it."""
    order, counts = keys.argsort(kind="stable"), np.empty_like(keys)
    counts[order] = np.arange(len(keys)) - keys[order].searchsorted(keys[order])
    return counts
