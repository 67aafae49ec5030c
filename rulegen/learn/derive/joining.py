"""A tree's paths, with the siblings that end alike joined. No prediction changes."""

from rulegen.learn.derive.drafts import Draft, Drafts
from rulegen.learn.derive.paths import TreePath, pooled_branches
from rulegen.learn.tree.constraints import Constraint, merged
from rulegen.learn.tree.tree import Tree
from rulegen.rules.columns import Label

# What is left of a path below some node, and its outcome.
_Ending = tuple[TreePath, Label]


def joined_rules(tree: Tree) -> Drafts:
    """It works from the leaves up, so a test whose branches all end alike disappears."""
    below: dict[int, list[_Ending]] = {}
    for node in reversed(range(len(tree.counts))):
        if tree.splits.n_branches[node]:
            branches = pooled_branches(tree, node)
            below[node] = _joined([(test, below.pop(child)) for child, test in branches])
        else:
            below[node] = [((), tree.outcome(node))]
    endings = [ending for ending in below[0] if not any(test.is_empty for test in ending[0])]
    if len(endings) == 1:
        return Drafts([], endings[0][1], tree.cases)
    return Drafts([Draft(*ending) for ending in endings], tree.outcome(0), tree.cases)


def _joined(branches: list[tuple[Constraint, list[_Ending]]]) -> list[_Ending]:
    """An ending that several branches share gets one test for them all, where one can say that."""
    tests_of: dict[_Ending, list[Constraint]] = {}
    for test, endings in branches:
        for ending in endings:
            tests = tests_of.setdefault(ending, [])
            if tests and (union := tests[-1].either(test)):  # type: ignore[arg-type]
                tests[-1] = union
            else:
                tests.append(test)
    return [
        (path if test.passes_all else merged((test, *path)), outcome)
        for (path, outcome), tests in tests_of.items()
        for test in tests
    ]
