"""From training rows and settings to a tree or a rule set."""

from collections.abc import Callable
from dataclasses import replace

from rulegen.derive.c45_rules import c45_rules
from rulegen.derive.c50_rules import c50_rules
from rulegen.derive.paths import boosted_rules, tree_rules
from rulegen.rules.ruleset import RuleSet
from rulegen.settings import Settings
from rulegen.table.training import TrainingSet
from rulegen.tree.algorithms import choose
from rulegen.tree.boosting import boost
from rulegen.tree.cases import Cases
from rulegen.tree.error_bound import Confidence
from rulegen.tree.grower import learn

# The methods that have rules of their own. The others give their tree's paths.
_OWN_RULES = {None: "c45", "c45": "c45", "c50": "c50"}


def learn_rules(training: TrainingSet, settings: Settings) -> RuleSet:
    cases = Cases.encode(training)
    if settings.boost:
        return boosted_rules(boost(cases, choose(settings, cases), settings.boost))
    own = "none" if cases.is_regression else _OWN_RULES.get(settings.algorithm, "none")
    return _SIMPLIFIERS[settings.simplify or own](cases, settings)


def _paths(cases: Cases, settings: Settings) -> RuleSet:
    return tree_rules(learn(cases, choose(settings, cases)))


def _c45(cases: Cases, settings: Settings) -> RuleSet:
    algorithm = choose(settings, cases)
    # These rules start from the unpruned tree, unless the user asks for pruning.
    tree = learn(cases, algorithm if settings.prune else replace(algorithm, pruners=()))
    return c45_rules(tree, Confidence.at(settings.confidence or 0.25), settings.seed)


def _c50(cases: Cases, settings: Settings) -> RuleSet:
    algorithm = choose(settings, cases)
    return c50_rules(learn(cases, algorithm), algorithm.min_leaf)


_SIMPLIFIERS: dict[str, Callable[[Cases, Settings], RuleSet]] = {
    "c45": _c45,
    "c50": _c50,
    "none": _paths,
}
