"""From an estimator, a booster or a saved file to a rule set."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from rulegen.load.models.as_rules import as_list, as_points, check_trees
from rulegen.load.models.checking import check_import
from rulegen.load.models.inputs import ModelInputs, inputs_of
from rulegen.load.models.leaves import Leaves
from rulegen.load.models.linear_cards import LinearCard
from rulegen.load.models.live_models import FittedModel, read_booster, read_estimator
from rulegen.load.models.model import FOUR_BYTE_ROUNDING
from rulegen.load.models.saved_models import read_model_file, read_saved
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.withholding import without_private_values
from rulegen.support.collector import collector_paused
from rulegen.support.notes import log_note

# To be exact on codes and markers, the rules may double in number or grow by this many.
_SPARE_RULES = 2_000


def import_estimator(
    given: Any, names: Sequence[str] | None, target: str | None, data: Any
) -> RuleSet:
    return _imported(read_estimator(given), names, target, data)


def import_booster(
    booster: Any, names: Sequence[str] | None, target: str | None, data: Any, missing: float | None
) -> RuleSet:
    if isinstance(booster, str | os.PathLike):
        fitted = FittedModel(read_saved(read_model_file(booster), str(booster), missing))
    else:
        fitted = read_booster(booster, missing)
    return _imported(fitted, names, target, data)


def import_saved(text: str, source: str, missing: float | None) -> RuleSet:
    return _imported(FittedModel(read_saved(text, source, missing)), None, None, None)


@collector_paused()
def _imported(
    fitted: FittedModel, names: Sequence[str] | None, target: str | None, data: Any
) -> RuleSet:
    if not fitted.is_single_tree:
        check_trees(fitted.model)
    # The libraries warn of the unseen and extreme values that they are asked about here.
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        inputs = inputs_of(fitted, names, data)
        model = inputs.model.with_one_score()
        model = fitted.threshold.on(model) if fitted.threshold else model
        if model.coefficients and any(one.is_narrow for one in inputs.features):
            model = replace(model, rounding=FOUR_BYTE_ROUNDING)
        terms = _leaves(inputs) if model.trees else LinearCard(inputs)
        if fitted.is_single_tree and isinstance(terms, Leaves):
            rule_set = as_list(fitted.estimator, model, terms, target)
        else:
            rule_set = as_points(model, terms, target)
        if fitted.score and inputs.sample:
            check_import(rule_set, terms.tested, model, fitted.score, inputs.sample)
    if model.is_raw:
        score = "the sum of the leaves" if model.trees else "its decision_function"
        log_note(
            f"The objective is {model.raw_objective}, so the rules give the raw score: {score}."
        )
    return without_private_values(rule_set)


def _leaves(inputs: ModelInputs) -> Leaves:
    """Prefer exact leaves. If they would make too many rules, approximate them, with a note."""
    model, features, categories, storage, _ = inputs
    leaves = Leaves(model, features, storage, categories)
    if not leaves.approximations:
        return leaves
    n_leaves = sum(len(tree.leaves) for tree in model.trees)
    every = (leaf for tree in model.trees for leaf in leaves.of(tree))
    if next(islice(every, n_leaves + max(n_leaves, _SPARE_RULES), None), None) is None:
        return leaves
    for reason, columns in leaves.approximations.items():
        several = f"{len(columns)} columns, such as " if columns[1:] else ""
        log_note(f"In {several}{columns[0]!r}, {reason}.")
    return Leaves(model, features, storage, categories, is_compact=True)
