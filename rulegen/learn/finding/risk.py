"""The risk model: each row's probability of a class, and the amount that it would then hold.

The probability is a weighted mean of two models, a random forest and an additive model. The weights
are those with the least squared error on rows that the models did not see, except that the forest
gets at least 40%. Rules are then fitted to these probabilities, which have less noise than the
outcomes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rulegen.learn.derive.drafts import Draft
from rulegen.learn.finding.additive import LOG, LOGIT, fitted_curves
from rulegen.learn.finding.clear_trends import clear_trends
from rulegen.learn.search.drafting import draft
from rulegen.learn.search.goal import Goal
from rulegen.learn.search.grid import BinBitsets, Bins, Grid, Tests, bins_by_row
from rulegen.learn.search.paths import Paths
from rulegen.learn.search.penalties import Penalties
from rulegen.learn.search.prepared import Prepared
from rulegen.learn.search.smoothing import ForestOutput, run_forest
from rulegen.learn.sources.clustering import design_effect
from rulegen.learn.tree.cases import Cases
from rulegen.rules.columns import Label
from rulegen.support.arrays import Floats, Ints

# These were chosen with the other constants of `--find`: see `finder.py`.

# An out-of-bag prediction comes from few trees, so the forest looks worse than it is. It therefore
# gets at least this share of the mix.
LEAST_FOREST_SHARE = 0.4
# The model is informative if its out-of-sample correlation with the outcomes is this many standard
# errors above zero.
CLEAR_RANKING = 2.5
# A soft label takes this share from the row's own outcome: from 0.05 if the model's R² is 0, to 0.8
# if it is 1. Where there is little noise, the outcomes can be trusted.
OWN_OUTCOME_SHARE = 0.05, 0.8
# Synthetic rows get at most this share of the total weight, times 1 - R².
MOST_SYNTHETIC_SHARE = 0.5
# A class may have no row in a fold, and must still have finite odds.
_NEARLY_NONE = 1e-12


class Risk(NamedTuple):
    """The model of one class. Arrays have the real rows and then the synthetic ones.

    - `real_weights` are the case weights, and 0 for a synthetic row.
    - `positives` are those weights where the row has the class, and 0 elsewhere.
    - `weights` have the same total as the real weights, but a part is moved to the synthetic rows.
    - `predicted` is the model's probability, and `soft_labels` is that mixed with the outcome.
    - `amounts` is the expected amount over the mean amount of a case, or 1 without `--amount`.
    - `variances` is the row's factor in the variance of a weighted count, allowing for clustering.
    - `is_informative` is False if the model ranks the rows no better than chance.
    """

    real_weights: Floats
    positives: Floats
    weights: Floats
    predicted: Floats
    soft_labels: Floats
    amounts: Floats
    variances: Floats
    is_informative: bool

    @classmethod
    def of(cls, cases: Cases, forest: ForestOutput, amounts: Floats) -> "Risk":
        """The model of the second class. `amounts` has an entry for each real row, or is empty."""
        outcomes, weights = cases.labels.astype(np.float64), cases.weights
        n_real, n_rows, first_rows = len(weights), len(forest.shares), slice(len(forest.out_of_bag))
        curves = fitted_curves(
            cases.features,
            forest.codes,
            outcomes.clip(_NEARLY_NONE, 1 - _NEARLY_NONE),
            weights,
            LOGIT,
        )
        for_forest, out_of_sample = _best_mix(
            forest.out_of_bag[:, 1],
            curves.out_of_sample[first_rows],
            outcomes[first_rows],
            weights[first_rows],
        )
        predicted = for_forest * forest.shares[:, 1] + (1 - for_forest) * curves.means
        correlation = _correlation(out_of_sample, outcomes[first_rows], weights[first_rows])
        soft_labels = predicted.copy()
        soft_labels[:n_real] += np.interp(correlation**2, (0, 1), OWN_OUTCOME_SHARE) * (
            outcomes - soft_labels[:n_real]
        )
        on_synthetic = min(1 - n_real / n_rows, MOST_SYNTHETIC_SHARE) * (1 - correlation**2)
        synthetic = np.resize(weights, n_rows - n_real)
        synthetic *= on_synthetic * cases.total_weight / (synthetic.sum() or 1)
        real_weights, positives = np.pad(
            [weights, weights * outcomes], ((0, 0), (0, len(synthetic)))
        )
        # Weights with a mean above 1 are counts of rows, and others are relative.
        training = cases.training
        given = training.outcomes == 1
        residuals = given - np.average(given, weights=training.weights)
        variances = real_weights**2 / max(weights.mean(), 1) * design_effect(residuals, training)[0]
        n_effective = weights[first_rows].sum() ** 2 / variances[first_rows].sum()
        return cls(
            real_weights,
            positives,
            np.concatenate([weights * (1 - on_synthetic), synthetic]),
            predicted,
            soft_labels,
            _expected_amounts(cases, forest, amounts),
            variances,
            correlation * n_effective**0.5 > CLEAR_RANKING,
        )

    def rates(self, rows: Ints) -> tuple[float, float]:
        """The mean value of flagging these rows, by the soft labels and by the real outcomes."""
        columns = self.weights, self.real_weights, self.amounts, self.soft_labels, self.positives
        weights, real, amounts, soft_labels, positives = (one.take(rows) for one in columns)
        return (
            float((weights * soft_labels * amounts).sum() / (weights.sum() or 1)),
            float((positives * amounts).sum() / (real.sum() or 1)),
        )

    def gap(self, first: Ints, second: Ints) -> tuple[list[float], float]:
        """The real rates in two sets of rows, and the z-score of the first less the second."""
        sums = [
            [x[rows].sum() for rows in (first, second)]
            for x in (self.positives, self.real_weights, self.variances)
        ]
        cases, sizes, variances = np.array(sums).clip(1e-100)
        rates, pooled = cases / sizes, cases.sum() / sizes.sum()
        error = np.sqrt(pooled * (1 - pooled) * (variances / sizes**2).sum())
        return rates.tolist(), float((rates[0] - rates[1]) / (error or 1))

    def without(self, rows: Ints) -> "Risk":
        """The model in which these rows count for nothing, since other rules have taken them."""
        is_left = np.ones(len(self.weights))
        is_left[rows] = 0
        return self._replace(
            real_weights=self.real_weights * is_left,
            positives=self.positives * is_left,
            weights=self.weights * is_left,
            variances=self.variances * is_left,
        )


class RiskModel(NamedTuple):
    """The prepared rows and the synthetic ones after them, with their `Risk`.

    `bins` and `bitsets` are those of a `Grid`, and `paths` are the forest's candidate rules.
    `trends` has the `clear_trends` of the grid's features.
    """

    prepared: Prepared
    bins: Bins
    bitsets: BinBitsets
    paths: Paths
    risk: Risk
    trends: Ints

    @classmethod
    def of(cls, goal: Goal) -> "RiskModel":
        goal, binning, algorithm, rows = prepared = Prepared.of(goal, as_evidence=True)
        money = goal.cases.training.amount
        amounts = money.values[rows] if money else np.empty(0)
        forest = run_forest(binning, algorithm, np.ones(goal.cases.n_classes))
        risk = Risk.of(binning.coarse, forest, amounts)
        trends = clear_trends(goal.cases)[binning.sources]
        bins = bins_by_row(forest.codes)
        return cls(prepared, bins, forest.bitsets, forest.paths, risk, trends)

    def after(self, rules: Sequence[Tests]) -> "RiskModel":
        """The model of the rows that these rules leave."""
        if not rules:
            return self
        grid = self.grid(Penalties.of(self.prepared.goal.cases, per_bit=1))
        taken = np.concatenate([grid.passing(rule) for rule in rules])
        return self._replace(risk=self.risk.without(taken))

    def grid(self, penalties: Penalties) -> Grid:
        goal, binning, *_ = self.prepared
        return Grid.of_bins(binning, self.bins, self.bitsets, penalties, goal.directions)

    def draft(self, tests: Tests, outcome: Label, penalties: Penalties) -> Draft:
        constraints = [self.prepared.binning.constraint(*test) for test in tests]
        return draft(constraints, outcome, penalties)


def _best_mix(
    forest: Floats, curves: Floats, outcomes: Floats, weights: Floats
) -> tuple[float, Floats]:
    """The forest's share, from 40% up, in the mix with the least squared error, and that mix."""
    gaps = forest - curves
    best = (weights * gaps * (outcomes - curves)).sum() / ((weights * gaps**2).sum() or 1)
    share = float(np.clip(best, LEAST_FOREST_SHARE, 1))
    return share, curves + share * gaps


def _correlation(first: Floats, second: Floats, weights: Floats) -> float:
    """The weighted Pearson correlation, or 0 if that is negative."""
    x, y = (values - np.average(values, weights=weights) for values in (first, second))
    spread = ((weights * x * x).sum() * (weights * y * y).sum()) ** 0.5
    return max(float((weights * x * y).sum() / (spread or 1)), 0)


def _expected_amounts(cases: Cases, forest: ForestOutput, amounts: Floats) -> Floats:
    """Each row's amount by an additive model, so that no single large case decides a rule.

    An amount that is not also an input may be known only for the cases, so it is fitted to those.
    """
    of_class, training = cases.weights * cases.labels, cases.training
    if not training.amount or not (mean := np.average(amounts.clip(0), weights=of_class)):
        return np.ones(len(forest.shares))
    is_input = training.amount.name in training.rows.columns
    amounts, weights = amounts.clip(0) / mean, cases.weights if is_input else of_class
    # The log link takes the variance to equal the mean. Dividing the weights by the real ratio of
    # the two allows for overdispersion.
    usual = np.average(amounts, weights=weights)
    spread = np.average((amounts - usual) ** 2, weights=weights) / usual
    return fitted_curves(cases.features, forest.codes, amounts, weights / (spread or 1), LOG).means
