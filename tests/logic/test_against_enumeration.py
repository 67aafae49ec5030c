"""The logic's answers equal those of scoring every row of a small domain."""

from dataclasses import replace
from itertools import combinations, product
from random import Random

import numpy as np
import pytest

import rulegen
from rulegen.logic.checking import check
from rulegen.logic.differences import difference
from rulegen.logic.explaining import explain
from rulegen.logic.nesting import branches_of
from rulegen.rules.columns import Column, Kind
from rulegen.rules.conditions import Bound, Membership, Missing, Range
from rulegen.rules.policies import FIRST, VOTE
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows, decide, matches
from tests.helpers.agreement import typed_rows

COLUMNS = (
    Column("n", Kind.INTEGER),
    Column("x", Kind.NUMBER),
    Column("t", Kind.TEXT),
    Column("b", Kind.BOOLEAN),
)
CONSTANTS = {"n": [1, 2, 3], "x": [1.0, 2.0], "t": ["p", "q"], "b": [False, True]}
DOMAIN = {
    # A whole-number column gives an answer for a fraction too.
    "n": [None, 0, 1, 1.5, 2, 2.5, 3, 4],
    "x": [None, 0.5, 1.0, 1.5, 2.0, 2.5],
    "t": [None, "p", "q", "r"],
    "b": [None, False, True],
}
RECORDS = [dict(zip(DOMAIN, cells, strict=True)) for cells in product(*DOMAIN.values())]
EVERY_ROW = typed_rows(COLUMNS, {name: [record[name] for record in RECORDS] for name in DOMAIN})
IS_WHOLE = np.array([record["n"] not in (1.5, 2.5) for record in RECORDS])


def any_condition(random):
    name = random.choice(list(CONSTANTS))
    values, flag = CONSTANTS[name], lambda: random.random() < 0.4
    shape = random.choice(["missing", "set", "set", *["low", "high", "both"] * (name in "nx")])
    if shape == "missing":
        return Missing(name, flag())
    if shape == "set":
        return Membership(name, tuple(random.sample(values, random.randint(1, 2))), flag(), flag())
    low, high = (Bound(random.choice(values), flag()) for _ in range(2))
    return Range(name, None if shape == "high" else low, None if shape == "low" else high, flag())


def any_rules(random, n_rules=6, policy=FIRST, lengths=(1, 1, 2, 2, 3)):
    rules = tuple(
        Rule(
            number,
            tuple(any_condition(random) for _ in range(random.choice(lengths))),
            random.choice("abc"),
            random.randint(1, 3),
        )
        for number in range(1, n_rules + 1)
    )
    return RuleSet(rules, Rule(0, (), "a"), COLUMNS, tuple("abc"), policy=policy)


def test_check():
    kinds = set()
    for seed in range(400):
        rule_set = any_rules(Random(seed))
        findings, firing = check(rule_set).findings, set(decide(rule_set, EVERY_ROW).rule)
        masks = {rule.id: matches(rule, EVERY_ROW) for rule in rule_set.rules}
        for rule in rule_set.rules:
            rule_findings, mask, expected = (
                [f for f in findings if f.rule == rule.id and f.kind != "needless"],
                masks[rule.id],
                {"impossible"},
            )
            if mask[IS_WHOLE].any():
                has_twin = any((masks[earlier] == mask).all() for earlier in range(1, rule.id))
                expected = (
                    {"duplicate"} if has_twin else set() if rule.id in firing else {"shadowed"}
                )
                shorter = combinations(rule.conditions, len(rule.conditions) - 1)
                if any(
                    (matches(replace(rule, conditions=tests), EVERY_ROW) == mask).all()
                    for tests in shorter
                ):
                    expected.add("redundant")
            assert {finding.kind for finding in rule_findings} == expected, (seed, rule)
            for finding in (finding for finding in rule_findings if finding.others):
                assert np.any([masks[other] for other in finding.others], axis=0)[mask].all()
            kinds |= expected
    assert kinds == {"impossible", "duplicate", "shadowed", "redundant"}


def test_check_finds_the_rules_that_can_go_together():
    def without(rule_set, ids):
        rules = tuple(rule for rule in rule_set.rules if rule.id not in ids)
        return decide(replace(rule_set, rules=rules), EVERY_ROW).prediction

    n_found = 0
    for seed in range(300):
        rule_set = any_rules(Random(seed))
        kinds = {(finding.rule, finding.kind) for finding in check(rule_set).findings}
        if any(kind == "impossible" for _, kind in kinds):
            continue
        gone = {rule for rule, kind in kinds if kind in ("duplicate", "shadowed")}
        for rule in reversed(rule_set.rules):
            if rule.id not in gone:
                can_go = (without(rule_set, {*gone, rule.id}) == without(rule_set, ())).all()
                assert ((rule.id, "needless") in kinds) == can_go, (seed, rule)
                gone |= {rule.id} if can_go else set()
                n_found += can_go
    assert n_found > 30


def edited(rule_set, random):
    rules, position = list(rule_set.rules), random.randrange(len(rule_set.rules))
    rule = rules.pop(position)
    changed = replace(rule, conditions=(*rule.conditions[1:], any_condition(random)))
    rules[(at := random.randint(0, len(rules))) : at] = random.choice([[], [rule], [changed]])
    return replace(rule_set, rules=tuple(rules))


@pytest.mark.parametrize("policy", [FIRST, VOTE], ids=["first", "vote"])
def test_diff(policy):
    verdicts = set()
    for seed in range(400 if policy is FIRST else 100):
        old = any_rules(random := Random(seed), policy=policy)
        new = edited(old, random)
        before, after, found = decide(old, EVERY_ROW), decide(new, EVERY_ROW), difference(old, new)
        differs = before.prediction != after.prediction
        verdicts.add(found.verdict)
        if found.verdict != "undecided":
            assert found.equal == (not differs.any()), seed
        if found.complete:
            pairs = set(zip(before.rule[differs], after.rule[differs], strict=True))
            assert {(region.old_rule, region.new_rule) for region in found.regions} == pairs
        for region in found.regions if policy is FIRST and seed < 60 else ():
            where = " AND ".join(region.where) or "TRUE"
            inside = decide(rulegen.parse(f"IF {where} THEN 1 ELSE 0"), EVERY_ROW).rule > 0
            for rule_set, ids in (old, region.unless_old), (new, region.unless_new):
                for rule in rule_set.rules:
                    inside &= ~matches(rule, EVERY_ROW) | (rule.id not in ids)
            actual = (before.rule == region.old_rule) & (after.rule == region.new_rule)
            assert (inside == actual).all(), seed
        for region in found.regions:
            row = Rows.of(COLUMNS, [dict.fromkeys(DOMAIN) | region.example])
            assert [decide(version, row).rule[0] for version in (old, new)] == [
                region.old_rule,
                region.new_rule,
            ]
    assert verdicts == {"equal", "different", *["undecided"] * (policy is VOTE)}


def test_past_its_budget_diff_is_undecided_and_never_equal():
    rule_set = any_rules(Random(0), 30)
    assert difference(rule_set, rule_set).equal
    # No box is in both lists, so no pair of rules is passed over without a search.
    halves = [Missing(rule_set.columns[0].name, negated) for negated in (False, True)]
    rules = (replace(r, conditions=(*r.conditions, one)) for r in rule_set.rules for one in halves)
    halved = replace(rule_set, rules=tuple(replace(r, id=n) for n, r in enumerate(rules, 1)))
    assert difference(rule_set, halved).equal
    assert difference(rule_set, halved, budget=100).verdict == "undecided"


@pytest.mark.parametrize("policy", [FIRST, VOTE], ids=["first", "vote"])
def test_the_smallest_change_edits_the_fewest_columns(policy):
    for seed in range(200):
        rule_set = any_rules(random := Random(seed), 4, policy, lengths=(2, 3))
        index = random.choice(np.flatnonzero(IS_WHOLE))
        predictions = decide(rule_set, EVERY_ROW).prediction
        change = explain(rule_set, EVERY_ROW.take(np.array([index]))).smallest_change
        distances = [
            sum(record[name] != RECORDS[index][name] for name in DOMAIN)
            for record, prediction, is_whole in zip(RECORDS, predictions, IS_WHOLE, strict=True)
            if prediction != predictions[index] and is_whole
        ]
        assert (change and len(change.edits)) == min(distances, default=None), seed
        if change:
            row = Rows.of(
                COLUMNS, [RECORDS[index] | {edit.column: edit.new for edit in change.edits}]
            )
            assert decide(rule_set, row).rule[0] == change.rule


def follow(arms, rows, found, reaching):
    for conditions, then in arms:
        taken = reaching & matches(Rule(1, conditions, "a"), rows)
        reaching = reaching & ~taken
        if isinstance(then, Rule):
            found[taken] = then.id
        else:
            follow(then, rows, found, taken)


def tree_paths(random, path, depth):
    if not depth:
        return [path]
    test = Range(random.choice("nx"), high=Bound(random.choice([1, 2]), random.random() < 0.5))
    opposite = Range(
        test.column,
        low=Bound(test.high.value, not test.high.inclusive),
        or_missing=random.random() < 0.5,
    )
    return [
        leaf_path
        for side in (test, opposite)
        for leaf_path in tree_paths(random, (*path, side), depth - 1)
    ]


def test_nesting_changes_no_decision():
    n_nested = 0
    for seed in range(60):
        random = Random(seed)
        paths = [
            (*path, any_condition(random)) for path in tree_paths(random, (), 3) for _ in range(5)
        ]
        paths.insert(random.randrange(len(paths)), (any_condition(random), any_condition(random)))
        rule_set = replace(
            any_rules(random), rules=tuple(Rule(n, path, "b") for n, path in enumerate(paths, 1))
        )
        arms, found = branches_of(rule_set, 5), np.full(EVERY_ROW.count, -1)
        follow(arms, EVERY_ROW, found, np.ones(EVERY_ROW.count, dtype=bool))
        assert (found == decide(rule_set, EVERY_ROW).rule).all(), seed
        n_nested += any(isinstance(arm.then, list) for arm in arms)
    assert n_nested > 10
