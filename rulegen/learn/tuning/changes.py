"""Every single edit of one rule, with what it would gain and what it would use of the limit."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rulegen.learn.derive.bitsets import members, weigh_both
from rulegen.learn.finding.risk import Risk
from rulegen.learn.finding.sense import Sense
from rulegen.learn.search.grid import Test
from rulegen.learn.search.histograms import COUNT, LOAD, VALUE, Histograms
from rulegen.learn.tuning.evidence import Evidence
from rulegen.learn.tuning.versions import Candidate, RulePart, Version
from rulegen.support.arrays import Bits, Flags, Floats, Ints

# A rule with more new conditions than this is no longer the user's. It is a judgement.
_MOST_ADDED = 2
# In standard errors. The best of many conditions would reach 2 by chance. It is a judgement.
_CLEAR_GAP = 2.5
# A whole new rule is more to review than one changed condition, and usually displaces another. It
# costs as much as this many edits, which is a judgement.
NEW_RULE_EDITS = 1.5

Parts = tuple[RulePart | None, ...]


class Edits(NamedTuple):
    """Edit i puts `tests[i]` at `places[i]` of the version `start`.

    The place after the last part adds one, and a test with the mask 0 drops one. `values` are net
    of costs. They and `loads` are those of the whole edited rule, and not differences.
    """

    start: Parts
    places: Ints
    tests: Ints
    values: Floats
    loads: Floats

    def only(self, chosen: Flags) -> "Edits":
        places, tests = self.places[chosen], self.tests[chosen]
        return Edits(self.start, places, tests, self.values[chosen], self.loads[chosen])


class Editor:
    """Weighs the versions of rules on the rows where a rule makes a difference.

    Those are its `open_rows`: the rows that reach it, and that the rules after it would treat the
    other way. `row_stats` is as in `Histograms`. An edit must gain more than `edit_cost`.
    `keeps_examples` tells whether a version treats the file's examples as the rule always did.
    If `each_must_fit`, as under a precision, no rule by itself may have a load above 0.
    """

    def __init__(
        self,
        evidence: Evidence,
        risk: Risk,
        row_stats: Floats,
        edit_cost: float,
        keeps_examples: Callable[[Candidate, Version], bool],
        each_must_fit: bool,
    ) -> None:
        self._evidence, self._row_stats = evidence, row_stats
        self._sense = Sense(evidence.grid, risk, evidence.model.trends)
        self.edit_cost, self._keeps_examples = edit_cost, keeps_examples
        self._each_must_fit = each_must_fit
        self._usual_value = risk.rates(members(evidence.everyone))[1]
        self._least_rows = evidence.model.prepared.goal.least_rows
        self.values, self.loads = (np.ascontiguousarray(row_stats[:, at]) for at in (VALUE, LOAD))
        self._histograms = Histograms(evidence.grid)
        self._edits: dict[object, Edits] = {}
        self._costs: dict[object, float] = {}

    def worth(self, rule: Candidate, version: Version, open_rows: Bits) -> tuple[float, float]:
        """The value that a version adds, before its cost, and its load."""
        cover = rule.cover(version)
        value, load = (weigh_both(cover, open_rows, one) for one in (self.values, self.loads))
        return rule.sign * value, rule.sign * load

    def cost(self, rule: Candidate, version: Version) -> float:
        """Retiring is free, since a rule must earn its place. A new test pays for its length.

        But a milder rule is no substitute for a strict one, so retiring that costs all its value.
        """
        if version is None:
            rows = rule.strict_rows
            if rows is None or not rule.is_informative:
                return 0.0
            return max(weigh_both(rows, rows, self.values), 0.0)
        if (rule, version) not in self._costs:
            tests = tuple(part.test for part in version if part and part.test)
            n_edits = NEW_RULE_EDITS if rule.is_new else rule.n_edits(version)
            length = self._evidence.grid.total_penalty([tests]) - self._evidence.penalties.rule
            self._costs[rule, version] = n_edits * self.edit_cost + length
        return self._costs[rule, version]

    def allows(self, rule: Candidate, version: Version, open_rows: Bits) -> bool:
        """Whether a version keeps the examples, and still makes sense as the rule that it was.

        It may not swap one of the user's conditions for a new one. Once it has a new condition,
        each must keep out safer rows, so that the user's own are not left there only to trim.
        """
        if version == rule.unedited:
            return True
        if rule.is_locked or not self._keeps_examples(rule, version):
            return False
        if version is None:
            return True
        cover = rule.cover(version)
        if rule.flags and not rule.is_new and (gained := cover & ~rule.cover(rule.parts)).any():
            # The model alone is no reason to widen a rule. The real outcomes must agree.
            rows = members(gained & open_rows)
            is_risky = not len(rows) or self._sense.risk.rates(rows)[1] > self._usual_value
            if rule.strict_rows is not None or not is_risky:
                return False
        if not any(part and part.place is None for part in version):
            return True
        if None in version:
            return False
        inside = members(cover & open_rows)
        for at, part in enumerate(version):
            outside = rule.cover((*version[:at], *version[at + 1 :])) & ~cover & open_rows
            new_test = part.test if part and part.place is None else None
            if outside.any() and not self._approves(rule, new_test, inside, members(outside)):
                return False
        return True

    def _approves(
        self, rule: Candidate, new_test: Test | None, inside: Ints, outside: Ints
    ) -> bool:
        """A condition for one of the user's rules must also part the cases beyond chance.

        That is not asked where money is caught, since the amounts alone can justify one.
        """
        sense, has_money = self._sense, self._evidence.model.prepared.goal.cases.training.amount
        if not rule.flags:
            return new_test is None or sense.risk.gap(outside, inside)[1] >= _CLEAR_GAP
        needs_proof = new_test and not (rule.is_new or has_money)
        if needs_proof and sense.risk.gap(inside, outside)[1] < _CLEAR_GAP:
            return False
        return sense.approves(new_test, inside, outside)

    def edits(self, rule: Candidate, version: Parts, open_rows: Bits) -> Edits:
        """They are remembered, since most rules see the same rows in the next round."""
        if (key := (rule, version, hash(open_rows.tobytes()))) not in self._edits:
            may_add = len(version) < len(rule.parts) + _MOST_ADDED and None not in version
            places = range(len(version) + may_add)
            found = [self._at(rule, version, place, open_rows) for place in places]
            found.append(
                (np.empty(0, np.int64), np.empty((0, 2), np.int64), np.empty(0), np.empty(0))
            )
            self._edits[key] = Edits(version, *map(np.concatenate, zip(*found, strict=True)))
        return self._edits[key]

    def applied(self, rule: Candidate, edits: Edits, index: int) -> Parts:
        """The edited version, or else the one it started from if no condition can say the test."""
        start, place = edits.start, int(edits.places[index])
        feature, values = edits.tests[index].tolist()
        is_users = place < len(rule.parts) and not rule.is_new
        if not values:
            return (*start[:place], *[None] * is_users, *start[place + 1 :])
        if is_users:
            part = self._evidence.moved(rule.parts[place], (feature, values))
        else:
            part = self._evidence.added((feature, values))
        return (*start[:place], part, *start[place + 1 :]) if part else start

    def _at(
        self, rule: Candidate, version: Parts, place: int, open_rows: Bits
    ) -> tuple[Ints, Ints, Floats, Floats]:
        evidence, grid = self._evidence, self._evidence.grid
        is_users = place < len(rule.parts) and not rule.is_new
        others = (*version[:place], *[None] * is_users, *version[place + 1 :])
        rows = members(rule.cover(others) & open_rows)
        kind = evidence.kind_of(rule.parts[place]) if is_users else None
        if is_users and kind is None:
            tests = np.zeros((1, 2), dtype=np.int64)
            # On a few long columns, `sum(axis=0)` takes several times as long as einsum.
            sums = np.einsum("rk->k", self._row_stats.take(rows, axis=0))[np.newaxis]
        else:
            tests, sums = self._histograms.tests_in(self._histograms.by_slot(rows, self._row_stats))
        kinds, drops = grid.kinds(tests), tests[:, 1] == 0
        if is_users:
            takes_missing = getattr(rule.parts[place].conditions[0], "or_missing", False)
            has_missing = grid.bitsets.possible[tests[:, 0]] & 1
            is_fit = (kinds == kind) & (tests[:, 1] & 1 == has_missing & takes_missing)
            is_fit &= tests[:, 1] > 1
        else:
            # A second bound on the same side would only move the first.
            taken = [k for part in others if part and (k := evidence.kind_of(part)) is not None]
            taken += evidence.kinds_in_ors(rule.rule)
            is_fit = ~np.isin(kinds, taken) & (grid.directions_of(tests) != -rule.sign)
            if rule.flags and not (rule.is_new and place < len(version)):
                is_fit &= ~self._sense.are_against_trend(tests)
        is_fit = np.where(drops, any(others) and place < len(version), is_fit)
        is_fit &= sums[:, COUNT] >= self._least_rows
        if self._each_must_fit and rule.flags:
            is_fit &= sums[:, LOAD] <= 0
        if rule.strict_rows is not None or version[len(rule.parts) :]:
            is_fit &= ~drops | (not is_users)
        tests, sums, drops = tests[is_fit], sums[is_fit], drops[is_fit]
        # A dropped part of the user's is one edit already, and so is a whole new rule.
        further = 0 if is_users or rule.is_new else self.edit_cost
        costs = self.cost(rule, others) + (grid.penalty_of(tests) + further) * ~drops
        values, loads = rule.sign * sums[:, VALUE] - costs, rule.sign * sums[:, LOAD]
        return np.full(len(tests), place), tests, values, loads


class Choices(NamedTuple):
    """What one rule could change to: one of the `whole` versions, or else one of the `edits`."""

    whole: list[Version]
    edits: Edits | None
    gains: Floats
    loads: Floats

    @classmethod
    def of(
        cls,
        editor: Editor,
        rule: Candidate,
        now: Version,
        rows: Bits,
        may_repair: bool,
        may_edit: bool,
    ) -> "Choices":
        """Unless it `may_edit`, only what leaves the number of edits as it is, or lowers it.

        Unless it `may_repair`, only whole versions.
        """
        versions = dict.fromkeys([now, None, rule.parts, *rule.with_one_edit_undone(now)])
        most = rule.n_edits(now) + may_edit
        whole = [
            one
            for one in versions
            if one == now or (rule.n_edits(one) <= most and editor.allows(rule, one, rows))
        ]
        values, loads = np.array([editor.worth(rule, one, rows) for one in whole]).T
        values -= [editor.cost(rule, one) for one in whole]
        edits = None
        if most and may_repair:
            edits = editor.edits(rule, start := rule.parts if now is None else now, rows)
            if not (may_edit or now is None or rule.is_new):
                edited = [at for at, one in enumerate(start) if (one,) != rule.parts[at : at + 1]]
                edits = edits.only(np.isin(edits.places, edited))
            values, loads = np.append(values, edits.values), np.append(loads, edits.loads)
        return cls(whole, edits, values - values[0], loads - loads[0])

    def version(self, editor: Editor, rule: Candidate, index: int) -> Version:
        if self.edits is None or index < len(self.whole):
            return self.whole[index]
        return editor.applied(rule, self.edits, index - len(self.whole))
