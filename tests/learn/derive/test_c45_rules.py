import math
from itertools import combinations

import numpy as np
import pytest

import rulegen
from rulegen.learn.derive import class_cover, dropping
from rulegen.learn.derive.bitsets import Coverage
from rulegen.learn.derive.c45_rules import candidates, decision_list, merge_neighbours, rule_bits
from rulegen.learn.derive.class_cover import choose_cover
from rulegen.learn.derive.drafts import Draft
from rulegen.learn.derive.incidence import Incidence
from rulegen.learn.tree.constraints import CodeRange, Subset
from rulegen.learn.tree.error_bound import Confidence, error_bound
from rulegen.learn.tree.grower import grow
from tests.helpers.tables import WEATHER, algorithm_of, cases_of, mixed_table, repeated, rule_lines

C45 = algorithm_of(WEATHER, "play", algorithm="c45")
CONFIDENCE = Confidence.at()


def unpruned(seed):
    table = mixed_table(seed, n_rows=400)
    table["w"] = np.random.default_rng(seed).uniform(1, 1 + seed % 2, 400)
    return grow(cases_of(table, ignore="amount", weight="w"), C45)


def covered_by(constraints, cases):
    return np.all([c.passes(cases.codes[c.feature]) for c in constraints], axis=0)


def test_weather_rules():
    assert rule_lines(rulegen.fit(WEATHER, "play", algorithm="c45")) == [
        'IF outlook = "sunny" AND humidity = "high" THEN "no"',
        'IF outlook = "rain" AND windy = TRUE THEN "no"',
        'IF outlook = "overcast" THEN "yes"',
        'IF humidity = "normal" THEN "yes"',
        'IF outlook = "rain" AND windy = FALSE THEN "yes"',
        'ELSE "yes"',
    ]


def test_weather_rules_have_the_published_bounds():
    rules, _ = decision_list(grow(cases_of(WEATHER, "play"), C45), CONFIDENCE, 0)
    assert [round(1 - rule.error_bound, 3) for rule in rules] == [0.63, 0.5, 0.707, 0.662, 0.63]


@pytest.mark.parametrize("seed", range(4))
def test_no_candidate_keeps_a_condition_that_it_could_drop(seed):
    tree = unpruned(seed)
    cases = tree.cases

    def bound(constraints, label):
        covered = covered_by(constraints, cases) & (cases.weights > 0)
        errors = cases.weights[covered & (cases.labels != label)].sum()
        return error_bound(errors, cases.weights[covered].sum(), CONFIDENCE)

    found = candidates(tree, Coverage(cases), CONFIDENCE)
    assert len(found) > 10
    for rule in found:
        assert rule.error_bound == pytest.approx(bound(rule.constraints, rule.label))
        tests = [side for constraint in rule.constraints for side in constraint.sides()]
        for shorter in combinations(tests, len(tests) - 1):
            assert bound(shorter, rule.label) > rule.error_bound


def test_small_batches_give_the_same_candidates(monkeypatch):
    tree = unpruned(0)
    at_once = candidates(tree, Coverage(tree.cases), CONFIDENCE)
    monkeypatch.setattr(dropping, "CACHE_BYTES", 500)
    assert candidates(tree, Coverage(tree.cases), CONFIDENCE) == at_once


def code_length(subset, covers, bits, in_class, weights):
    def exceptions(n, errors, expected):
        if expected < 1e-7 or expected > n - 1e-7:
            return 0 if abs(errors - (0 if expected < 1e-7 else n)) < 1e-7 else 1e6
        return -errors * math.log2(expected / n) - (n - errors) * math.log2(1 - expected / n)

    covered = covers[list(subset)].any(axis=0)
    size, total = weights[covered].sum(), weights.sum()
    wrong, missed = weights[covered & ~in_class].sum(), weights[~covered & in_class].sum()
    half = (wrong + missed) / 2
    x, y = (half, missed) if size > total / 2 else (wrong, half)
    theory = bits[list(subset)].sum() - math.log2(math.factorial(len(subset)))
    return 0.5 * theory + exceptions(size, wrong, x) + exceptions(total - size, missed, y)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("n_rules", [7, 11])
def test_the_chosen_cover_has_the_shortest_code(seed, n_rules):
    tree = unpruned(seed)
    cases, coverage = tree.cases, Coverage(tree.cases)
    found = candidates(tree, coverage, CONFIDENCE)
    label = np.bincount([rule.label for rule in found]).argmax()
    rules = [rule for rule in found if rule.label == label][:n_rules]
    assert len(rules) == n_rules
    covers = np.array([covered_by(rule.constraints, cases) for rule in rules])
    problem = rule_bits(rules, cases), cases.labels == label, cases.weights
    incidence = Incidence.of([rule.constraints for rule in rules], coverage)
    chosen = choose_cover(incidence, *problem, np.random.default_rng(0))
    subsets = (s for size in range(n_rules + 1) for s in combinations(range(n_rules), size))
    shortest = min(code_length(subset, covers, *problem) for subset in subsets)
    assert code_length(chosen, covers, *problem) == pytest.approx(shortest)


@pytest.mark.parametrize("seed", range(4))
def test_with_a_shortlist_no_single_move_shortens_the_cover(seed, monkeypatch):
    monkeypatch.setattr(class_cover, "_SHORTLIST", 2)
    tree = unpruned(seed)
    cases, coverage = tree.cases, Coverage(tree.cases)
    found = candidates(tree, coverage, CONFIDENCE)
    label = np.bincount([rule.label for rule in found]).argmax()
    rules = [rule for rule in found if rule.label == label]
    covers = np.array([covered_by(rule.constraints, cases) for rule in rules])
    problem = rule_bits(rules, cases), cases.labels == label, cases.weights
    incidence = Incidence.of([rule.constraints for rule in rules], coverage)
    chosen = set(choose_cover(incidence, *problem, np.random.default_rng(0)))
    moved = (code_length(chosen ^ {rule}, covers, *problem) for rule in range(len(rules)))
    assert min(moved) > code_length(chosen, covers, *problem) - 1e-6


@pytest.mark.parametrize("seed", range(4))
def test_no_rule_of_the_polished_list_does_harm(seed):
    tree = unpruned(seed)
    cases = tree.cases
    rules, default = decision_list(tree, CONFIDENCE, 0)

    def errors(listed):
        covers = [covered_by(rule.constraints, cases) for rule in listed]
        predicted = np.select(covers, [rule.label for rule in listed], default)
        return cases.weights[predicted != cases.labels].sum()

    assert min(map(errors, combinations(rules, len(rules) - 1))) >= errors(rules) - 1e-7


def test_sibling_leaves_of_one_class_become_one_rule():
    table = repeated("job y", (20, "a", "bad"), (20, "b", "bad"), (50, "c", "good"))
    assert 'IF job IN ("a", "b") THEN "bad"' in rule_lines(rulegen.fit(table, "y", algorithm="c45"))


def test_only_adjoining_ranges_with_no_other_outcome_between_are_joined():
    shared_test = Subset(1, frozenset({0}))
    twenties, thirties, fifties = (
        Draft((CodeRange(0, n, n + 9), shared_test), "a") for n in (20, 30, 50)
    )
    joined = Draft((CodeRange(0, 20, 39), shared_test), "a")
    assert merge_neighbours([twenties, fifties, thirties]) == [joined, fifties]
    separated = [twenties, Draft((shared_test,), "b"), thirties]
    assert merge_neighbours(separated) == separated


def test_one_class_gives_only_a_default():
    rules = rulegen.fit({"x": [1, 2, 3, 4], "y": ["a"] * 4}, "y", algorithm="c45")
    assert rule_lines(rules) == ['ELSE "a"']
