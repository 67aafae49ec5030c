"""How likely each row is to be of the sought class, and how much money it would then hold."""

from typing import NamedTuple

import numpy as np

from rulegen.learn.clustering import rows_for_one
from rulegen.learn.finding.additive import ODDS, SIZES, fitted_curves
from rulegen.learn.search.evidence import dispersion
from rulegen.learn.search.smoothing import Survey
from rulegen.learn.tree.cases import Cases
from rulegen.support.arrays import Floats

# A forest judged on rows that few of its trees missed looks worse than it is. So it has at least
# this share of the say beside the curves.
LEAST_FOR_FOREST = 0.4
# Guesses that go with the outcomes by so many standard errors are no luck.
CLEAR_RANKING = 2.5
# A row's own outcome has this share of the say where the models explain nothing, and this where
# they explain all.
OWN_SAY = 0.05, 0.8
# Made-up rows have at most this share of the weight.
MOST_FOR_BLENDS = 0.5
# A class may have no row in a fold, and must still have finite odds.
_NEARLY_NONE = 1e-12


class Risk(NamedTuple):
    """By row, with the real ones first. Made-up rows have no `real` weight, and no `cases`.

    `sizes` spread the same total weight over all rows. `expected` is the models' chance of the
    class, and `chances` also heed a row's own outcome. `stakes` are amounts over the mean of a
    case's, or 1. `noise` is a row's part in the variance of a count. Unless `is_telling`, the
    models do no better than luck. `unseen` are their guesses for the first real rows, had they not
    seen those.
    """

    real: Floats
    cases: Floats
    sizes: Floats
    expected: Floats
    chances: Floats
    stakes: Floats
    noise: Floats
    is_telling: bool
    unseen: Floats

    @classmethod
    def of(cls, cases: Cases, survey: Survey, amounts: Floats, label: int = 1) -> "Risk":
        """Of the class at the position `label`, or of a number as a share of its range.

        `amounts` are by real row, or empty.
        """
        outcomes = cases.amounts if cases.is_regression else (cases.labels == label) * 1.0
        weights = cases.weights
        n_real, n_rows, judged = len(weights), len(survey.shares), slice(len(survey.guessed))
        curves = fitted_curves(
            cases.features,
            survey.codes,
            outcomes.clip(_NEARLY_NONE, 1 - _NEARLY_NONE),
            weights / dispersion(cases),
            ODDS,
        )
        for_forest, guessed = _mixed(
            survey.guessed[:, label], curves.unseen[judged], outcomes[judged], weights[judged]
        )
        expected = for_forest * survey.shares[:, label] + (1 - for_forest) * curves.means
        agreement = _correlation(guessed, outcomes[judged], weights[judged])
        chances = expected.copy()
        chances[:n_real] += np.interp(agreement**2, (0, 1), OWN_SAY) * (outcomes - chances[:n_real])
        on_blends = min(1 - n_real / n_rows, MOST_FOR_BLENDS) * (1 - agreement**2)
        blends = np.resize(weights, n_rows - n_real)
        blends *= on_blends * cases.total_weight / (blends.sum() or 1)
        real, actual = np.pad([weights, weights * outcomes], ((0, 0), (0, len(blends))))
        # Weights with a mean above 1 are counts of rows, and others are relative.
        training = cases.training
        given = training.outcomes if cases.is_regression else training.outcomes == label
        gaps = given - np.average(given, weights=training.weights)
        noise = real**2 / max(weights.mean(), 1) * rows_for_one(gaps, training)[0]
        n_judged = weights[judged].sum() ** 2 / noise[judged].sum()
        return cls(
            real,
            actual,
            np.concatenate([weights * (1 - on_blends), blends]),
            expected,
            chances,
            _stakes(cases, survey, amounts),
            noise,
            agreement * n_judged**0.5 > CLEAR_RANKING,
            guessed,
        )


def _mixed(
    forest: Floats, curves: Floats, outcomes: Floats, weights: Floats
) -> tuple[float, Floats]:
    """The forest's share in the mix with the least squared error, and that mix."""
    gaps = forest - curves
    best = (weights * gaps * (outcomes - curves)).sum() / ((weights * gaps**2).sum() or 1)
    share = float(np.clip(best, LEAST_FOR_FOREST, 1))
    return share, curves + share * gaps


def _correlation(first: Floats, second: Floats, weights: Floats) -> float:
    """It is zero where it would be negative."""
    x, y = (values - np.average(values, weights=weights) for values in (first, second))
    spread = ((weights * x * x).sum() * (weights * y * y).sum()) ** 0.5
    return max(float((weights * x * y).sum() / (spread or 1)), 0)


def _stakes(cases: Cases, survey: Survey, amounts: Floats) -> Floats:
    """They come from curves too, or one large case would decide the rules.

    An amount that is no input may be known for the sought class alone.
    """
    of_class, training = cases.weights * cases.labels, cases.training
    if not training.amount or not (mean := np.average(amounts.clip(0), weights=of_class)):
        return np.ones(len(survey.shares))
    is_input = training.amount.name in training.rows.columns
    amounts, weights = amounts.clip(0) / mean, cases.weights if is_input else of_class
    # The curves take an outcome's variance to be its mean, so a wider spread is less evidence.
    usual = np.average(amounts, weights=weights)
    spread = np.average((amounts - usual) ** 2, weights=weights) / usual
    return fitted_curves(
        cases.features, survey.codes, amounts, weights / (spread or 1), SIZES
    ).means
