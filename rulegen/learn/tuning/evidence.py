"""What flagging each row is worth, and the rules' conditions as sets of those rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rulegen.learn.derive.bitsets import members, pack
from rulegen.learn.derive.parting import RuleConditions
from rulegen.learn.derive.wording import reworded
from rulegen.learn.finding.risk import Risk, RiskModel
from rulegen.learn.search.grid import Grid, Test
from rulegen.learn.search.penalties import Penalties
from rulegen.learn.tuning.versions import RulePart, sides_of
from rulegen.rules.conditions import (
    Bound,
    Condition,
    Inline,
    Range,
    alternatives_of,
    simple_conditions,
)
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows
from rulegen.support.arrays import Bits, Flags
from rulegen.support.threads import cached_property

# These constants are judgements, which no benchmark varies.

# The risk model cannot see all that a rule can, such as a list of blocked accounts. Where a rule's
# rows have more or fewer cases than it expects, by over this many standard errors, it is corrected.
_CLEAR_SURPRISE = 2.0
# A rule is informative if its rows differ from the table by this many standard errors. Few enough
# useless rules pass by chance, even among a hundred.
_CLEAR_LIFT = 2.5


@dataclass(frozen=True, eq=False)
class Evidence:
    """The real rows of a risk model, in its order. `rule_set` is the rule base `as_classes`.

    `inlined` has the expression that each of some LETs stands in for, so that the search has bins
    for a threshold such as that in `debt / income > 0.4`.
    """

    model: RiskModel
    penalties: Penalties
    rule_set: RuleSet
    inlined: Mapping[str, Inline]
    _parts: dict[object, RulePart | None] = field(default_factory=dict)

    @cached_property
    def grid(self) -> Grid:
        return self.model.grid(self.penalties)

    @cached_property
    def everyone(self) -> Bits:
        """Synthetic rows have only bins, so no rule of the user's can be tried on them."""
        return self._packed(np.ones(len(self.model.prepared.rows), dtype=np.bool_))

    def parts_of(self, rule: Rule) -> tuple[RulePart, ...]:
        return tuple(
            RulePart((side,), self._passing(side), place)
            for place, condition in enumerate(rule.conditions)
            for side in sides_of(condition)
        )

    def added(self, test: Test) -> RulePart | None:
        """A test on the grid, as conditions on the table's own columns."""
        if test not in self._parts:
            cases = self.model.prepared.binning.fine
            (constraint,) = self.model.draft((test,), True, self.penalties).constraints
            conditions = RuleConditions(cases.features, is_searched=True).of([constraint]) or ()
            worded = reworded(Rule(1, conditions, True), cases.training).conditions
            named = (
                replace(one, column=self.inlined.get(one.column, one.column)) for one in worded
            )
            rows = self.grid.cover((test,), self.everyone)
            self._parts[test] = RulePart(tuple(named), rows, None, test) if worded else None
        return self._parts[test]

    def moved(self, part: RulePart, test: Test) -> RulePart | None:
        """One of the user's bounds, at the threshold of a test on the same side."""
        if (part, test) not in self._parts:
            (old,), binning = part.conditions, self.model.prepared.binning
            new = RuleConditions(binning.fine.features, True).of([binning.constraint(*test)]) or ()
            found = None
            if isinstance(old, Range) and new and isinstance(cut := new[0], Range):
                side = "low" if old.low else "high"
                if bound := getattr(cut, side):
                    moved = self._with_bound(old, side, bound)
                    found = RulePart((moved,), self._passing(moved), part.place, test)
            self._parts[part, test] = found
        return self._parts[part, test]

    def kind_of(self, part: RulePart) -> int | None:
        """As in `Grid.kinds`, for a part that is one bound on a value that has bins."""
        if part.test:
            return int(self.grid.kinds(np.array([part.test]))[0])
        (condition,) = part.conditions
        if not isinstance(condition, Range) or condition.column not in self._sources:
            return None
        return 2 * self._sources[condition.column] + (condition.high is not None)

    def kinds_in_ors(self, rule: Rule) -> list[int]:
        """Those of the columns in the rule's ORs. A further test of one could make the OR idle."""
        ors = (test for test in rule.conditions if alternatives_of(test))
        names = {test.column for test in simple_conditions(ors)}
        features = enumerate(self.model.prepared.binning.fine.features)
        return [
            2 * at + side for at, one in features if one.column.name in names for side in (0, 1)
        ]

    def risk_given(self, covers: Sequence[Bits]) -> Risk:
        """The risk of the real rows, corrected where it is clearly wrong about one of these sets.

        The correction is shrunk as in the James-Stein estimator: of a gap of z standard errors, it
        makes up the share 1 - (2 / z) ** 2.
        """
        risk = self.model.risk
        soft = risk.soft_labels.copy()
        for rows in map(members, covers):
            weights, expected = risk.real_weights[rows], soft[rows]
            gap = risk.positives[rows].sum() - weights @ expected
            variance = risk.variances[rows] @ (expected * (1 - expected)) + 0.25
            if gap**2 > _CLEAR_SURPRISE**2 * variance:
                shift = gap * (1 - _CLEAR_SURPRISE**2 * variance / gap**2) / weights.sum()
                soft[rows] = (expected + shift).clip(0, 1)
        return risk._replace(weights=risk.real_weights, soft_labels=soft)

    def is_informative(self, cover: Bits, sign: int) -> bool:
        """Whether these rows are clearly riskier than the table or, with the sign -1, safer."""
        risk, rows = self.model.risk, members(cover)
        rate, size = self._usual_rate, risk.real_weights[rows].sum()
        gap = sign * (risk.positives[rows].sum() - rate * size)
        return bool(gap > _CLEAR_LIFT * math.sqrt(rate * (1 - rate) * risk.variances[rows].sum()))

    @cached_property
    def _usual_rate(self) -> float:
        return float(self.model.risk.positives.sum() / self.model.risk.real_weights.sum())

    @cached_property
    def _rows(self) -> Rows:
        prepared = self.model.prepared
        rows = prepared.goal.cases.training.rows.with_derived(self.rule_set)
        tested = {one.name: rows.columns[one.name] for one in self.rule_set.tested_columns}
        return Rows(tested, rows.count).take(prepared.rows)

    @cached_property
    def _sources(self) -> dict[str, int]:
        """The position of each ordered value among the features, by its name in the rules."""
        columns = (feature.column for feature in self.model.prepared.binning.fine.features)
        ordered = ((at, one.name) for at, one in enumerate(columns) if not one.is_categorical)
        return {self.inlined.get(name, name): at for at, name in ordered}

    def _with_bound(self, old: Range, side: str, bound: Bound) -> Range:
        """The user's sign stays if it can say the same, as `x >= 3` does `x > 2` on these rows."""
        new = replace(old, **{side: bound})  # type: ignore[arg-type]
        inclusive, value = getattr(old, side).inclusive, bound.value
        if inclusive == bound.inclusive:
            return new
        values = [value]
        if isinstance(value, int | float) and value % 1 == 0:
            values.append(value + (1 if inclusive == (side == "low") else -1))
        alike = (replace(old, **{side: Bound(one, inclusive)}) for one in values)  # type: ignore[arg-type]
        rows = self._passing(new)
        return next((one for one in alike if np.array_equal(self._passing(one), rows)), new)

    def _passing(self, condition: Condition) -> Bits:
        return self._packed(condition.matches(self._rows.columns[condition.column]))

    def _packed(self, flags: Flags) -> Bits:
        return pack(np.pad(flags, (0, len(self.model.bins) - len(flags))))
