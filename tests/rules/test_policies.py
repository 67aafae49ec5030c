"""What every policy promises to its callers."""

import ast
import copy
import pickle
from itertools import product
from random import Random

import numpy as np
import pytest

from rulegen.rules.policies import FIRST, POLICIES, VOTE
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.single_row import decide_one
from tests.helpers.shared_data import ROOT

each_policy = pytest.mark.parametrize("policy", POLICIES.values(), ids=POLICIES)
N_RULES = 5
# A row for each set of rules that could match.
MATCHES = np.array(list(product([False, True], repeat=N_RULES))).T


def decided(policy, seed):
    random = Random(seed)
    rules = [Rule(n + 1, (), random.choice("ab"), random.randint(1, 3)) for n in range(N_RULES)]
    rule_set = RuleSet(tuple(rules), Rule(0, (), "a"), (), ("a", "b"), policy=policy)
    return [decide_one(rule_set, np.flatnonzero(row)).positions[0] for row in MATCHES.T]


@pytest.mark.parametrize("policy", [FIRST, VOTE], ids=["first", "vote"])
def test_the_deciding_rule_is_one_that_counts(policy):
    for seed in range(20):
        for row, position in zip(MATCHES.T, decided(policy, seed), strict=True):
            matching = [*np.flatnonzero(row), N_RULES]
            assert position in policy.counted(matching)
            assert not set(policy.shadowing(position)) & set(matching)
            for other in set(matching[:-1]) - {position}:
                assert position in policy.rivals(other, N_RULES)


@each_policy
def test_a_copy_is_the_same_object(policy):
    assert copy.deepcopy(policy) is pickle.loads(pickle.dumps(policy)) is policy


def test_no_other_code_asks_which_policy_it_has():
    names = {"FIRST", "VOTE", "POINTS"}
    asking = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for path in (ROOT / "rulegen").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Compare | ast.Match)
        or (isinstance(node, ast.Call) and getattr(node.func, "id", "") == "isinstance")
        for part in ast.walk(node.subject if isinstance(node, ast.Match) else node)
        if getattr(part, "id", "") in names
        or (isinstance(part, ast.Attribute) and ast.unparse(part).endswith("policy.name"))
    ]
    assert asking == []
