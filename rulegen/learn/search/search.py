"""The search for a first-match list with the least loss + complexity penalty.

1. Prepare (`prepared.py`). Sort the rows into a canonical order, merge copies of a row and turn
   whole weights into rows, and put each column into at most 62 bins.
2. Grow a random forest (`forest.py`). In its first trees, the path from the root to any node is a
   candidate rule. All its trees vote in step 3.
3. Smooth the labels (`smoothing.py`). Part of the weight moves from the real outcomes to the
   forest's predictions, which have less noise. In a small table most of it moves, to synthetic
   rows. In a very large one little does.
4. Set the penalties (`penalties.py`). A rule's penalty is its description length in bits, times the
   loss that one bit must save.
5. Select (`selection.py`). Greedily insert candidates into the list (`insertion.py`), and then
   refine each rule by dropping, replacing and adding tests (`refinement.py`).
6. Check on the real rows (`exact.py`), without smoothing or bins. Bounds may move to nearby values,
   narrow windows get an extra penalty, and whatever saves less than its penalty is dropped.
7. If the list has more terms than `--max-terms`, repeat 5 and 6 with a higher penalty on each term
   (`term_limit.py`).

To cut a classic method's rules to size, steps 1 to 3 are skipped and those rules are the
candidates.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rulegen.learn.derive.drafts import Draft, Drafts
from rulegen.learn.search.binning import Binning
from rulegen.learn.search.drafting import ExactList, draft
from rulegen.learn.search.exact import Constraints, ExactRules
from rulegen.learn.search.goal import Goal
from rulegen.learn.search.grid import Grid, Tests
from rulegen.learn.search.objectives import COST
from rulegen.learn.search.paths import Paths
from rulegen.learn.search.penalties import Penalties, loss_per_bit
from rulegen.learn.search.prepared import Prepared
from rulegen.learn.search.selection import Selection
from rulegen.learn.search.smoothing import SoftLabels, soft_labels
from rulegen.learn.search.term_limit import within_terms
from rulegen.support.arrays import Ints

# These constants are judgements, which no benchmark varies.

# The loss per bit when a classic method's rules are cut to size. That method has already pruned
# them, so the penalty is only large enough to break ties in favour of shorter rules.
_CLASSIC_LOSS_PER_BIT = 0.01
# In a list for a number that is kept short, each bit must save this share of the loss without
# rules. Most lists then meet their limit on terms at the first try.
_SHARE_PER_BIT = 2.5e-5
# One that does not is pruned under penalties that rise by at least this factor at a time.
_LEAST_RAISE = 1.15
# Its trees need not be deeper than this, which saves much of the time.
_DEPTH_FOR_A_SHORT_LIST = 8
# Risk bands that stand in for a list should be broad, so their candidates have at most this many
# tests.
_BAND_DEPTH = 3
# A list of n rules gets 10 + n // 10 runners-up.
_RUNNERS_UP = 10


@dataclass(frozen=True, eq=False)
class Search:
    """A search that is ready to run, under any limit on the number of rules.

    `decoder` translates the grid's tests back into constraints on the columns.
    `rebuild(penalties)` gives the same search under other penalties. `soft` is None unless the
    candidates come from a forest.
    """

    goal: Goal
    penalties: Penalties
    selection: Selection
    decoder: Binning | ExactRules
    rebuild: Callable[[Penalties], "Search"]
    soft: SoftLabels | None = None

    @classmethod
    def of_forest(cls, goal: Goal) -> "Search":
        """Steps 1 to 4."""
        goal, binning, algorithm, _ = prepared = Prepared.of(goal)
        cases, kind = goal.cases, goal.kind
        if goal.is_kept_short and algorithm.max_depth is None:
            algorithm = replace(algorithm, max_depth=_DEPTH_FOR_A_SHORT_LIST)
        # Costs weight the classes while the trees grow, but not under `--objective score`, where
        # they only decide which class each risk band predicts.
        emphasis = goal.costs.emphasis if goal.costs and kind == COST else np.ones(cases.n_classes)
        soft = soft_labels(binning, algorithm, emphasis)
        return cls._on_bins(goal, binning, soft, prepared.penalties(_loss_per_bit(goal, soft)))

    def for_bands(self, caution: float = 1) -> "Search":
        """The search for risk bands, which is under log loss.

        It reuses this search's forest. If costs weighted those trees, they affect the bands too.
        `caution` multiplies the penalties.
        """
        assert self.soft
        assert isinstance(self.decoder, Binning)
        goal = replace(self.goal, settings=replace(self.goal.settings, objective="score"))
        penalties = self.penalties.scaled_to(caution * _loss_per_bit(goal, self.soft))
        paths = self.soft.paths
        shallow = self.soft._replace(paths=paths.take(np.flatnonzero(paths.depths <= _BAND_DEPTH)))
        return self._on_bins(goal, self.decoder, shallow, penalties)

    @classmethod
    def _on_bins(
        cls, goal: Goal, binning: Binning, soft: SoftLabels, penalties: Penalties
    ) -> "Search":
        grid = Grid.of_bins(binning, soft.bins, soft.bitsets, penalties, goal.directions)
        selection = Selection(goal.problem(grid, soft.weights), soft.paths)
        rebuild = partial(cls._on_bins, goal, binning, soft)
        return cls(goal, penalties, selection, binning, rebuild, soft)

    @classmethod
    def of_rules(cls, goal: Goal, drafts: Drafts) -> "Search":
        """A search whose candidates are the given rules, and each one's first 1, 2, … tests.

        It can drop tests and rules, but makes up no test of its own.
        """
        goal = replace(goal, cases=(cases := replace(drafts.cases, weights=goal.cases.weights)))
        scale = float(cases.targets.var()) or 1 if cases.is_regression else 1
        return cls._on_rules(goal, drafts, Penalties.of(cases, _CLASSIC_LOSS_PER_BIT * scale))

    @classmethod
    def _on_rules(cls, goal: Goal, drafts: Drafts, penalties: Penalties) -> "Search":
        classes = goal.cases.training.classes
        sides = [[s for test in rule.constraints for s in test.sides()] for rule in drafts.rules]
        exact = ExactRules.of(goal, sides, penalties)
        labels = [classes.index(rule.outcome) if classes else 0 for rule in drafts.rules]
        selection = Selection(exact.problem, Paths.of_rules(exact.rules, labels))
        return cls(goal, penalties, selection, exact, partial(cls._on_rules, goal, drafts))

    def drafts(self, most_rules: int | None) -> Drafts:
        """Steps 5 to 7: the best list within the limits."""
        best, most_terms = self._best_list(most_rules), self.goal.most_terms
        if most_terms is None or best.n_terms <= most_terms:
            return best.drafts

        if self.goal.is_kept_short:
            return self._pruned_to(best, most_terms).drafts

        def best_at(code_terms: Ints, surcharge: float) -> ExactList:
            penalties = self.penalties.surcharged(surcharge, code_terms)
            return self.rebuild(penalties)._best_list(most_rules)

        fitting = (
            within_terms(best, partial(best_at, guess), self.penalties.rule, most_terms)
            for guess in self.penalties.code_terms
        )
        return min(fitting, key=lambda found: (found.loss, found.n_terms)).drafts

    def _pruned_to(self, too_long: ExactList, most_terms: int) -> ExactList:
        """Raise the penalties until the list fits. That is much quicker than searching again."""
        per_bit = self.penalties.per_bit
        while too_long.n_terms > most_terms:
            per_bit *= max(too_long.n_terms / most_terms, _LEAST_RAISE)
            rules = [
                [too_long.exact.constraint(*t) for t in tests] for tests in too_long.rules.rules
            ]
            exact = ExactRules.of(self.goal, rules, self.penalties.scaled_to(per_bit))
            too_long = ExactList.of(exact, exact.rules).pruned()
        return too_long

    def _best_list(self, most_rules: int | None) -> ExactList:
        """Steps 5 and 6: select a list, and check it on the real rows."""
        rules = [self._constraints(tests) for tests in self.selection.best(most_rules).rules]
        exact = ExactRules.of(self.goal, rules, self.penalties)
        if self.soft and (moved := exact.with_bounds_moved()) != rules:
            exact = ExactRules.of(self.goal, moved, self.penalties)
        return ExactList.of(exact, exact.rules).pruned()

    def runners_up(self, best: Drafts, most_rules: int | None) -> list[Draft]:
        """The candidates that came closest to being in the `best` list."""
        if self.goal.most_terms is not None:
            # A runner-up could take the list past the limit.
            return []
        drafts, count = [], _RUNNERS_UP + len(best.rules) // _RUNNERS_UP
        classes = self.goal.cases.training.classes
        for tests, outcome in self.selection.runners_up(most_rules, count):
            label = classes[outcome] if isinstance(outcome, int) else best.default
            drafts.append(draft(self._constraints(tests), label, self.penalties))
        return drafts

    def _constraints(self, tests: Tests) -> Constraints:
        merged = self.selection.problem.grid.merged(tests)
        return [self.decoder.constraint(*test) for test in merged]


def _loss_per_bit(goal: Goal, soft: SoftLabels) -> float:
    actual = goal.cases.by_class()
    rate = loss_per_bit(goal.kind, actual, soft.out_of_bag, goal.matrix)
    if not goal.cases.is_regression:
        return rate
    cases, objective, judged = goal.cases, goal.objective(actual), slice(len(soft.out_of_bag))
    targets, weights, mean = (
        cases.targets,
        cases.weights,
        cases.class_weights[1] / cases.total_weight,
    )
    # That rate is in proportion to the forest's squared error, and this one to its deviance.
    pair = targets[judged], soft.out_of_bag[:, 1]
    if objective.power and (squares := weights[judged] @ np.subtract(*pair) ** 2):
        rate *= weights[judged] @ objective.deviances(*pair) / squares
    whole = float(weights @ objective.deviances(targets, np.array(mean)))
    return max(float(rate), _SHARE_PER_BIT * whole * goal.is_kept_short)
