"""Tuning a rule base: the fewest edits that meet a limit and catch the most of one class.

1. Set a fifth of the rows aside or, with `--time`, the latest fifth.
2. On the others, fit the risk model of `--find`, which also proposes rules that could be added.
3. Search for the best version of each rule: `search.py` has those steps.
4. Count the result on the whole table. If it breaks the limit there, aim further inside. If it
   breaks a MONOTONE statement, lock a rule that is at fault. In both cases, search again.
5. Put the edits in order of their worth, and measure them on the rows that were set aside.
"""

import math
from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulegen.learn.aims.quota import Quota, class_shares, share_of
from rulegen.learn.estimates.splitting import set_aside
from rulegen.learn.finding.finder import NOISE_PENALTY, Finder, Reach
from rulegen.learn.finding.limits import limit_of
from rulegen.learn.learners.task import LearningTask
from rulegen.learn.lets.saving import notes_on_lets
from rulegen.learn.promises.keeping import Kept
from rulegen.learn.settings import Settings
from rulegen.learn.sources.sampling import for_sample
from rulegen.learn.sources.source import MemorySource, TableSource
from rulegen.learn.tree.cases import Encoding
from rulegen.learn.tuning.candidates import (
    new_rules,
    own_rules,
    renumbered,
    with_idle_rules_settled,
)
from rulegen.learn.tuning.changes import Editor
from rulegen.learn.tuning.evidence import Evidence
from rulegen.learn.tuning.listing import listed_edits
from rulegen.learn.tuning.notes import TOO_RARE, notes_on, stricter_actions
from rulegen.learn.tuning.promises import ExampleGuard, breaking_a_promise, in_monotone_order
from rulegen.learn.tuning.results import RuleEdit, Tuning
from rulegen.learn.tuning.rule_base import RuleBase, inlined_values
from rulegen.learn.tuning.search import TuningSearch
from rulegen.learn.tuning.versions import Candidate, Versions
from rulegen.rules.actions import as_classes
from rulegen.rules.ruleset import RuleSet
from rulegen.support.arrays import Ints
from rulegen.support.errors import DataError, OptionError
from rulegen.support.wording import counted

# These constants are judgements, which no benchmark varies.

# Let V be the value that the risk model itself could catch within the limit. An edit must gain this
# share of V, or this many times its root if that is more, since the noise in a count grows with its
# root.
_EDIT_SHARE, _EDIT_NOISE = 0.005, 0.05
# A row is worth flagging only if its value is over this share of the mean, even with room to spare.
_LEAST_VALUE = 0.5
# With fewer cases than this, no edit could be told from luck.
_FEWEST_CASES = 10
# New rules are offered with at most this many conditions, and there are at most this many of them.
_NEW_CONDITIONS, _NEW_RULES = 4, 8
# The most times that the search aims further inside a limit.
_MOST_AIMS = 8


class _Attempt(NamedTuple):
    """The `result` of a search, with the whole table's statistics, and whether it `fits` the limit.

    `steps` gives the versions from the user's rules to these, one edit at a time. `n_needed` is the
    number of edits that would meet the limit, if there are too few and more would.
    """

    rules: Sequence[Candidate]
    steps: Callable[[], list[Versions]]
    result: RuleSet
    fits: bool
    n_needed: int | None


class Tuner:
    """Steps 1 and 2. `given` has been set `for_training` on the source."""

    def __init__(
        self,
        given: RuleSet,
        source: TableSource,
        settings: Settings,
        locked: set[int],
        most_edits: int | None,
    ) -> None:
        training, self._locked, self._most_edits = (
            source.training,
            dict.fromkeys(locked, "is locked"),
            most_edits,
        )
        self._as_given = Kept.of(as_classes(given), source, adds_points=False).rule_set
        self._quota = quota = _quota_for(self._as_given, source, settings)
        (learning, tested), self._held_out_words = set_aside(training, settings.seed)
        self._held_out, part = training.take(tested), training.take(learning)
        # The search is to follow the file's MONOTONE and SPECIAL statements.
        statements = replace(as_classes(given), rules=(), examples=())
        settings = replace(for_sample(settings, source.n_rows), keep=statements)
        task = LearningTask.of(MemorySource(part), Encoding(part), settings, is_final=False)
        finder = Finder(task.goal(quota.label), quota.label)
        model, inlined = finder.model, inlined_values(given)
        lets = tuple(let for let in finder.goal.cases.training.lets if let.name not in inlined)
        self._base = base = RuleBase(given, self._as_given, quota.label, source, lets)
        self._reach = Reach.of(model.risk, limit_of(quota, model.risk), model.prepared.goal)
        penalties = model.prepared.penalties(NOISE_PENALTY * math.sqrt(self._reach.value))
        self._evidence = evidence = Evidence(model, penalties, base.predicting, inlined)
        self._own, self._new = own_rules(base, evidence), list[Candidate]()
        # New rules stand last, so they can add nothing where ELSE flags.
        if base.predicting.default.outcome != quota.label:
            proposed = finder.best(quota, _NEW_RULES, None, most_tests=_NEW_CONDITIONS).tests
            self._new = new_rules(base, evidence, proposed)
        self._risk = evidence.risk_given([one.cover(one.parts) for one in self._own])
        self._guard = ExampleGuard(given, base.bare)

    def tuned(self) -> tuple[RuleSet, Tuning]:
        base, quota, attempt = self._base, self._quota, self._attempt(self._quota, self._most_edits)
        if not attempt.fits:
            raise self._cannot_meet(attempt)
        before, edits = listed_edits(attempt.rules, attempt.steps(), base, self._held_out)
        after = edits[-1].after if edits else before
        n_moves = None if self._most_edits is None else self._most_edits - len(edits)
        result, moves, notes = in_monotone_order(
            base, attempt.result, self._locked, n_moves, lambda one: self._meets(quota, one)
        )
        edits += [
            RuleEdit("move", rule.id, rule.name, rule.outcome, None, None, after) for rule in moves
        ]
        amount = base.source.training.amount
        limit = f"a share of {quota.max_share:.1%}, as before" if quota.is_open else quota.option
        tuning = Tuning(
            base.label, amount and amount.name, limit, self._held_out_words, before, edits, notes
        )
        moved = stricter_actions(base.given, result, self._held_out.rows)
        derived = notes_on_lets(result, (*base.given.lets, *base.source.training.lets))
        notes = [*derived, *notes_on(tuning, quota, result, self._fixed), *moved, *notes]
        return result, replace(tuning, notes=notes)

    def _attempt(self, quota: Quota, most_edits: int | None) -> _Attempt:
        """Steps 3 and 4."""
        base, aim, n_aims = self._base, quota, 1
        spare = None if self._meets(quota, self._as_given) else 0.0
        last: tuple[Versions, float] | None = None
        while True:
            search, rules, price = self._search(aim, spare)
            best = None
            if last:
                # For a tighter aim, a few more edits of the last result are usually enough.
                versions, price = last
                best = search.filled(search.evaluated(versions), price)
            if best is None or best.slack < 0:
                best, price = search.best(price)
            needed = best = search.evaluated(
                with_idle_rules_settled(base, rules, best.versions, search)
            )
            last = best.versions, price
            if most_edits is not None and best.n_edits > most_edits:
                best = search.within(best, price, most_edits)
            if guilty := breaking_a_promise(base, rules, best.versions):
                self._locked[guilty] = "is needed for a MONOTONE statement"
                last = None
                continue
            numbered = renumbered(base, rules, best.versions)
            result = base.measured(base.written(numbered, best.versions))
            fits, figures = self._meets(quota, result), _figures(result, quota)
            if fits or best.slack < 0 or not figures[0] or n_aims == _MOST_AIMS:
                break
            aim, n_aims = quota.further_inside(aim, self._adjustable(result), figures), n_aims + 1
            # The same rules would come back if the new aim took only what they had left unused.
            spare = (spare or 0) + best.slack
        n_needed = needed.n_edits if needed is not best and needed.slack >= 0 else None
        return _Attempt(
            numbered, lambda: [*search.undoing(best.versions, price)][::-1], result, fits, n_needed
        )

    def _search(
        self, aim: Quota, spare: float | None
    ) -> tuple[TuningSearch, list[Candidate], float]:
        """The search for this aim, its rules, and a guess at the price of the limit's load.

        So much of the limit must be left `spare`. None means that the rules meet it as they are,
        and so need no edit for the sake of a safety margin.
        """
        base, risk, reach = self._base, self._risk, self._reach
        rules = [
            replace(one, is_locked=True) if one.rule.id in self._locked else one
            for one in (*self._own, *self._new)
        ]
        limit, values = limit_of(aim, risk), risk.soft_labels * risk.amounts
        floor = max(reach.floor, _LEAST_VALUE * np.average(values, weights=risk.real_weights))
        values = risk.real_weights * (values - floor)
        row_stats = np.column_stack([values, limit.loads, risk.real_weights > 0])
        edit_cost = max(_EDIT_SHARE * reach.value, _EDIT_NOISE * math.sqrt(reach.value))
        editor = Editor(
            self._evidence, risk, row_stats, edit_cost, self._guard, bool(aim.min_precision)
        )
        default_flags = base.predicting.default.outcome == base.label

        def search(slack: Callable[[Ints, int], float]) -> TuningSearch:
            return TuningSearch(rules, editor, default_flags, slack, risk, aim.min_precision)

        less = min(search(limit.slack).unedited.slack, 0) if spare is None else spare
        found = search(lambda rows, n_tests: limit.slack(rows, n_tests) - less)
        return found, rules, 1.0 if aim.min_precision else max(reach.threshold - floor, floor / 4)

    @property
    def _fixed(self) -> dict[int, str]:
        """Why each rule that cannot be retired must stay."""
        pinned = (one for one in self._own if not self._guard(one, None))
        return (
            {one.rule.id: "decides an EXAMPLE" for one in pinned}
            | {one.rule.id: TOO_RARE for one in self._own if one.is_locked}
            | self._locked
        )

    def _adjustable(self, result: RuleSet) -> RuleSet:
        """The rules that flag, and that could have been retired for a low precision."""
        fixed = self._fixed
        predicting = as_classes(result)
        rules = (r for r in predicting.rules if r.outcome == self._base.label and r.id not in fixed)
        return replace(predicting, rules=tuple(rules), examples=(), monotone=())

    def _meets(self, quota: Quota, result: RuleSet) -> bool:
        """Rules that flag nothing would meet any limit, and are no answer."""
        figures = _figures(result, quota)
        return figures[0] > 0 and quota.allows(self._adjustable(result), figures)

    def _cannot_meet(self, attempt: _Attempt) -> OptionError:
        quota, nearest = self._quota, self._nearest(attempt)
        if attempt.n_needed is not None and self._most_edits is not None:
            cause = (
                f"With {counted(self._most_edits, 'edit')}, the rules cannot meet {quota.option}."
            )
            counts = range(self._most_edits + 1, attempt.n_needed)
            enough = counts.start + bisect(
                counts, False, key=lambda n: self._attempt(quota, n).fits
            )
            options = [*nearest, f"{quota.option} with --max-edits {enough}"]
            return OptionError(f"{cause} What can be met is {', or '.join(options)}.")
        cause = f"No edits meet {quota.option}."
        fixed = self._fixed
        for rule in as_classes(attempt.result).rules:
            if rule.id in fixed and rule.outcome == quota.label and rule.statistics:
                cause += f" Rule {rule.id} {fixed[rule.id]}." * bool(rule.statistics.rows)
        if nearest:
            return OptionError(f"{cause} What can be met is {nearest[0]}.")
        return OptionError(
            f"{cause} Nothing in these rows clearly tells {quota.label!r} from the rest."
        )

    def _nearest(self, attempt: _Attempt) -> list[str]:
        """The tightest limit that was found to be met, if any was. It is sought by bisection."""
        quota, found = self._quota, []
        is_precision = quota.min_precision is not None
        failed = quota.min_precision or quota.max_share or 1
        usual = share_of(quota.label, self._base.source.training)
        met = usual if is_precision else _figures(self._as_given, quota)[0]
        if not is_precision and (reached := _figures(attempt.result, quota)[0]) > failed:
            return [f"--max-share {math.ceil(1000 * reached) / 1000:g}"]
        while (middle := float(f"{math.sqrt(met * failed):.2g}")) not in (met, failed):
            if not min(met, failed) < middle < max(met, failed):
                break
            laxer = replace(quota, min_precision=middle) if is_precision else quota.at_share(middle)
            if self._attempt(laxer, self._most_edits).fits:
                met, found = middle, [laxer.option]
            else:
                failed = middle
        return found


def _quota_for(rule_set: RuleSet, source: TableSource, settings: Settings) -> Quota:
    """The user's limit, or else the share that the rules flag now."""
    training = source.training
    quota = Quota.of(training, settings, is_whole=True)
    assert quota
    if np.count_nonzero(training.outcomes == training.classes.index(quota.label)) < _FEWEST_CASES:
        raise DataError(f"tune needs at least {_FEWEST_CASES} rows that are {quota.label!r}.")
    if not quota.is_open:
        return quota
    if not 0 < (flagged := _figures(rule_set, quota)[0]) < 1:
        which = "every" if flagged else "no"
        raise OptionError(f"The rules flag {which} row, so name a limit with --max-share.")
    return replace(quota, max_share=flagged)


def _figures(rule_set: RuleSet, quota: Quota) -> tuple[float, float]:
    """The shares of the table that are flagged and caught. ELSE may flag too."""
    predicting = as_classes(rule_set)
    flags = [rule.outcome == quota.label for rule in predicting.with_default]
    flagged = class_shares(predicting)[flags]
    return float(flagged.sum()), float(flagged[:, predicting.classes.index(quota.label)].sum())
