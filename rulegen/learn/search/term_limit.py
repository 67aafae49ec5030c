"""The best list within a limit on terms."""

import math
from collections.abc import Callable, Iterator
from typing import Protocol, TypeVar

from rulegen.learn.search.exact import Listed
from rulegen.learn.search.grid import Tests

# The surcharge grows by this factor until the list fits, and is then narrowed down in these steps.
_GROWTH, _NARROWINGS = 4, 4
# Trimming takes time in the square of a list's length, and a longer list is close to its limit.
_MOST_TERMS_TO_TRIM = 40


class HasTerms(Protocol):
    @property
    def n_terms(self) -> int: ...


T = TypeVar("T", bound=HasTerms)


def bracketed(
    too_long: T, best_at: Callable[[float], T], first_surcharge: float, most_terms: int
) -> tuple[T, list[T]]:
    """The last list that was too long, and those that fit.

    `best_at` gives the best list if each term costs so much more.
    """
    low, high = first_surcharge / _GROWTH, first_surcharge
    while (found := best_at(high)).n_terms > most_terms:
        too_long, low, high = found, high, high * _GROWTH
    fitting = [found]
    for _ in range(_NARROWINGS):
        middle = math.sqrt(low * high)
        if (found := best_at(middle)).n_terms > most_terms:
            too_long, low = found, middle
        else:
            fitting, high = [*fitting, found], middle
    return too_long, fitting


def within_terms(
    too_long: Listed, best_at: Callable[[float], Listed], first_surcharge: float, most_terms: int
) -> Listed:
    too_long, fitting = bracketed(too_long, best_at, first_surcharge, most_terms)
    # Lists shrink in jumps, so the best may lie between the last too long and the first that fits.
    if too_long.n_terms <= _MOST_TERMS_TO_TRIM:
        fitting.append(_trimmed(too_long, most_terms))
    return min(fitting, key=lambda listed: (listed.loss, listed.n_terms))


def _trimmed(listed: Listed, most_terms: int) -> Listed:
    """Drop the rule or test that loses least for each term that it frees, until the list fits."""
    while (excess := listed.n_terms - most_terms) > 0:
        shorter = (
            _with_rows(listed.exact.listed(rules)) for rules in _shortened(listed.rules.rules)
        )
        losses = {
            (other.loss - listed.loss) / min(freed, excess): other
            for other in shorter
            if (freed := listed.n_terms - other.n_terms) > 0
        }
        listed = losses[min(losses)].settled()
    return listed


def _with_rows(listed: Listed) -> Listed:
    """A rule that has lost a test may leave a later one no rows, and so no outcome."""
    pairs = zip(listed.rules.rules, listed.rules.decided, strict=False)
    kept = tuple(tests for tests, rows in pairs if len(rows))
    return listed if kept == listed.rules.rules else listed.exact.listed(kept)


def _shortened(rules: tuple[Tests, ...]) -> Iterator[tuple[Tests, ...]]:
    for index, tests in enumerate(rules):
        before, after = rules[:index], rules[index + 1 :]
        yield (*before, *after)
        for position in range(len(tests) if tests[1:] else 0):
            yield (*before, tests[:position] + tests[position + 1 :], *after)
