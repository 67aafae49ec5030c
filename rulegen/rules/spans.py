"""The values of one column that reach a node of a tree, and how two such spans combine."""

from typing import Any, NamedTuple

from rulegen.rules.conditions import Bound, Condition, Membership, Missing, Range


class Span(NamedTuple):
    """The values between the bounds, that are among `values` or, if `negated`, not among them.

    It has bounds or a list, never both. By default it holds every value, and the missing one.
    """

    low: Bound | None = None
    high: Bound | None = None
    values: frozenset[Any] = frozenset()
    negated: bool = True
    missing: bool = True

    @classmethod
    def of(cls, test: Condition) -> "Span":
        if isinstance(test, Missing):
            return cls(negated=test.negated, missing=not test.negated)
        if isinstance(test, Range):
            return cls(test.low, test.high, missing=test.or_missing)
        return cls(None, None, frozenset(test.values), test.negated, test.or_missing)

    @property
    def has_values(self) -> bool:
        return self.negated or bool(self.values)

    @property
    def place(self) -> tuple[Any, ...]:
        """Sorts spans that share nothing from the lowest up."""
        low = self.low
        return not self.has_values, bool(low), (low.value, not low.inclusive) if low else ()

    def condition(self, column: str) -> Condition:
        """Of a span that is neither empty nor whole."""
        if self.low or self.high:
            return Range(column, self.low, self.high, self.missing)
        if self.values:
            return Membership(column, tuple(sorted(self.values)), self.negated, self.missing)
        return Missing(column, self.negated)

    @property
    def complement(self) -> "Span":
        """All that it does not hold. It may have one bound, but not two."""
        if bound := self.low or self.high:
            other = Bound(bound.value, not bound.inclusive)
            return Span(self.high and other, self.low and other, missing=not self.missing)
        return Span(None, None, self.values, not self.negated, not self.missing)

    def narrowed(self, other: "Span") -> "Span":
        """What both hold. Unless one has no values, they cannot have a bound and a list."""
        missing = self.missing and other.missing
        lows, highs = filter(None, (self.low, other.low)), filter(None, (self.high, other.high))
        low = max(lows, key=lambda one: (_value(one), not one.inclusive), default=None)
        high = min(highs, key=lambda one: (_value(one), one.inclusive), default=None)
        if not (self.has_values and other.has_values and Span(low, high)._is_in_order()):
            return Span(negated=False, missing=missing)
        if self.negated and other.negated:
            return Span(low, high, self.values | other.values, True, missing)
        listed, rest = (other, self) if self.negated else (self, other)
        values = listed.values - rest.values if rest.negated else listed.values & rest.values
        return Span(None, None, values, False, missing)

    def joined(self, other: "Span") -> "Span | None":
        """What either holds, if they share nothing and one span can say it."""
        if self.missing and other.missing:
            return None
        missing = self.missing or other.missing
        for one, rest in (self, other), (other, self):
            if not one.has_values:
                return rest._replace(missing=missing)
            if one.high and rest.low == Bound(one.high.value, not one.high.inclusive):
                is_sound = one._is_in_order() and rest._is_in_order()
                return Span(one.low, rest.high, missing=missing) if is_sound else None
            if not one.negated and rest.negated and one.values <= rest.values:
                return Span(values=rest.values - one.values, missing=missing)
        if self.negated or other.negated or self.values & other.values:
            return None
        return Span(None, None, self.values | other.values, False, missing)

    def _is_in_order(self) -> bool:
        if not (self.low and self.high):
            return True
        is_one_value = self.low == self.high and self.low.inclusive
        return is_one_value or _value(self.low) < _value(self.high)

    def apart_from(self, other: "Span") -> "Span":
        """The simplest span that holds this one, and none of the other. It has no missing value."""
        if not other.has_values:
            return Span(missing=False)
        if self.values:
            return Span(values=other.values, missing=False) if self.negated else self
        is_below = self.high and other.low and self.high.value == other.low.value
        return Span(high=self.high, missing=False) if is_below else Span(self.low, missing=False)


WHOLE = Span()


def _value(bound: Bound) -> Any:
    return bound.value
