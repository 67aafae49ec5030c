"""The conditions of many rules, with each stored once.

The paths of a tree repeat the tests near its root, so 10,000 rules may hold 100,000 conditions of
which only a fifth are different objects. Whatever is worked out for each condition is done here for
the distinct ones, and is kept for as long as only the rules' outcomes and statistics change.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from operator import is_
from typing import Any, TypeVar

import numpy as np

from rulegen.rules.columns import Value
from rulegen.rules.conditions import Condition, Inline, all_conditions, simple_conditions, values_of
from rulegen.rules.rule import Rule
from rulegen.support.arrays import Ints, starts_of

T = TypeVar("T")


class ConditionTable:
    """Rule r has the conditions `distinct[n]` for each n in `numbers[starts[r]:starts[r + 1]]`."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._by_rule = [rule.conditions for rule in rules]
        every = [*chain.from_iterable(self._by_rule)]
        # Telling them apart by identity is many times quicker than comparing them.
        self.distinct = [*dict(zip(map(id, every), every, strict=True)).values()]
        self._results: dict[str, tuple[object, Any]] = {}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ConditionTable) and self._by_rule == other._by_rule

    def __hash__(self) -> int:
        return hash((*map(len, self._by_rule), *chain(*self._by_rule[:1], *self._by_rule[-1:])))

    def is_of(self, rules: Sequence[Rule]) -> bool:
        held = [rule.conditions for rule in rules]
        return len(held) == len(self._by_rule) and all(map(is_, held, self._by_rule))

    def remembered(self, name: str, inputs: object, work: Callable[[], T]) -> T:
        """The result of `work`, which depends on only the conditions and on `inputs`.

        It is worked out again only if the inputs differ from those of the last call with this name.
        """
        if name not in self._results or self._results[name][0] != inputs:
            self._results[name] = inputs, work()
        result: T = self._results[name][1]
        return result

    @cached_property
    def starts(self) -> Ints:
        return starts_of(np.array([*map(len, self._by_rule)], dtype=np.int64))

    @cached_property
    def numbers(self) -> Ints:
        number_of = {id(test): number for number, test in enumerate(self.distinct)}
        identities = map(id, chain.from_iterable(self._by_rule))
        return np.fromiter(map(number_of.__getitem__, identities), np.int64)

    @cached_property
    def inline(self) -> list[Condition]:
        """The ORs, and the tests of expressions that have no name."""
        return [test for test in self.distinct if isinstance(test.column, Inline)]

    @cached_property
    def named(self) -> dict[str, dict[Value, None]]:
        """The constants for each value that is tested, also inside an OR, and for the OR itself."""
        named: dict[str, dict[Value, None]] = {}
        for test in (*self.distinct, *all_conditions(self.inline)):
            constants = named.setdefault(test.column, {})
            for value in values_of(test):
                constants[value] = None
        return named

    def counted(self) -> Iterator[tuple[Condition, int]]:
        """Each condition with the number of times that it stands. An OR gives those inside it."""
        for test, count in zip(self.distinct, np.bincount(self.numbers).tolist(), strict=True):
            if isinstance(test.column, Inline):
                yield from ((inner, count) for inner in simple_conditions([test]))
            else:
                yield test, count

    @cached_property
    def n_conditions(self) -> int:
        return sum(test.size * count for test, count in self.counted())
