"""From training rows and settings to a tree or a rule set."""

from collections.abc import Callable
from dataclasses import replace

from rulegen.derive.c45_rules import c45_rules
from rulegen.derive.paths import tree_rules
from rulegen.errors import OptionError, look_up
from rulegen.rules.ruleset import RuleSet
from rulegen.settings import Settings
from rulegen.table.training import TrainingSet
from rulegen.tree.algorithms import ALGORITHMS
from rulegen.tree.cases import Cases
from rulegen.tree.error_based import ErrorBased
from rulegen.tree.error_bound import Confidence
from rulegen.tree.grower import grow, prune
from rulegen.tree.parts import Algorithm
from rulegen.tree.tree import Tree


def learn_tree(training: TrainingSet, settings: Settings) -> Tree:
    algorithm = _algorithm(settings, training)
    return prune(grow(Cases.encode(training), algorithm), algorithm)


def learn_rules(training: TrainingSet, settings: Settings) -> RuleSet:
    return look_up("--simplify", settings.simplify or "c45", _SIMPLIFIERS)(training, settings)


def _algorithm(settings: Settings, training: TrainingSet) -> Algorithm:
    algorithm = look_up("--algorithm", settings.algorithm, ALGORITHMS)
    if not training.classes:
        raise OptionError(
            f"The target {training.target!r} has fractional values, and C4.5 predicts classes. "
            "If they are classes, pass --task classification."
        )
    return replace(
        algorithm,
        min_leaf=settings.min_leaf or algorithm.min_leaf,
        max_depth=settings.max_depth,
        pruners=(ErrorBased(settings.confidence),),
    )


def _paths(training: TrainingSet, settings: Settings) -> RuleSet:
    return tree_rules(learn_tree(training, settings))


def _c45(training: TrainingSet, settings: Settings) -> RuleSet:
    unpruned = grow(Cases.encode(training), _algorithm(settings, training))
    return c45_rules(unpruned, Confidence.at(settings.confidence), settings.seed)


_SIMPLIFIERS: dict[str, Callable[[TrainingSet, Settings], RuleSet]] = {"c45": _c45, "none": _paths}
