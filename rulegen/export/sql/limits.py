"""Refusing SQL that an engine would not run with its default settings."""

from typing import Any

from rulegen.export.limits import TooLargeError
from rulegen.export.sql.cases import CaseWriter, subject_of
from rulegen.export.sql.dialect import Dialect
from rulegen.export.sql.layout import compacted, n_operands, wrapped
from rulegen.plan.plan import Arm, Points, leaves
from rulegen.rules.conditions import simple_conditions
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import ExportError


def require_small_cases(writer: CaseWriter, rule_set: RuleSet, is_bare: bool) -> None:
    plan, title, limits = writer.plan, writer.dialect.title, writer.dialect.limits
    terms = [term for total in plan.totals for term in total.terms]
    if trees := [term.choices[0] for term in terms if term.is_tree]:
        _require_small_trees(writer, rule_set, trees)
    # A bare CASE that looks for the highest total writes each total twice.
    added = [arm for term in terms if not term.is_tree for arm in term.rules]
    added *= 2 if is_bare and subject_of(plan.decision) else 1
    added += [
        Arm(0, one.conditions) for reason in plan.reasons or () for one in reason.wording[:-1]
    ]
    deciding = plan.decision if plan.is_decided_by_rule and not (is_bare and added) else []
    n_arms = len(added) + (len(list(leaves(deciding))) if added else _widest(deciding))
    if n_arms > limits.most_arms:
        raise ExportError(
            f"These rules need {n_arms:,} WHEN arms side by side, and {title} takes "
            f"{limits.most_arms:,} with its default settings. Fit again with --max-rules."
        )
    size = max(_compiled_size(added), _compiled_size(deciding)) + 2 * len(writer.inputs.guards)
    if size > limits.most_compiled:
        raise ExportError(
            f"{title} compiles a CASE into at most 64 KB, and these rules need about "
            f"{64 * size // limits.most_compiled + 1} KB. Fit again with --max-rules."
        )


def _require_small_trees(
    writer: CaseWriter, rule_set: RuleSet, trees: list[list[Arm[Points]]]
) -> None:
    title, limits = writer.dialect.title, writer.dialect.limits
    if (n_leaves := len(rule_set.rules)) > limits.most_leaves:
        problem = (
            f"This model has {n_leaves:,} leaves, and {title} takes about "
            f"{limits.most_leaves:,} with its default settings."
        )
        raise TooLargeError(problem, rule_set, limits.most_leaves / n_leaves)

    def n_tests(arms: list[Arm[Points]]) -> int:
        inner = sum(n_tests(arm.then) for arm in arms if isinstance(arm.then, list))
        return inner + sum(len(writer.tests(arm.conditions)) for arm in arms)

    if (limit := limits.most_tests_in_a_tree) and (most := max(map(n_tests, trees))) > limit:
        raise ExportError(
            f"A tree of this model needs {most:,} tests, and {title} compiles at most "
            f"{limit:,} as one piece. Trees of about {limit // 2:,} leaves would fit."
        )


def _compiled_size(arms: list[Arm[Any]]) -> int:
    """A test that is compiled apart costs its call, and as much again for each of its columns."""
    return sum(
        2 * len(arm.conditions) + _compiled_size(arm.then)
        if isinstance(arm.then, list)
        else bool(arm.conditions) + len({test.column for test in simple_conditions(arm.conditions)})
        for arm in arms
    )


def _widest(arms: list[Arm[Any]]) -> int:
    return max([len(arms), *(_widest(arm.then) for arm in arms if isinstance(arm.then, list))])


def fitted(sql: str, dialect: Dialect, rule_set: RuleSet, is_view: bool = False) -> str:
    """The SQL laid out for people or, if that is too long for the engine, compacted."""
    limits = dialect.limits
    most_bytes = (is_view and limits.most_bytes_of_a_view) or limits.most_bytes
    # The whole query is counted, since an engine may merge its steps into one expression.
    if limits.most_operands and (count := n_operands(sql, dialect)) > limits.most_operands:
        problem = (
            f"This SQL has {count:,} names and constants, and {dialect.title} takes "
            f"{limits.most_operands:,} in one expression."
        )
        raise TooLargeError(problem, rule_set, limits.most_operands / count)
    if len(sql) <= most_bytes and len((readable := wrapped(sql, dialect)).encode()) <= most_bytes:
        return readable
    sql = compacted(sql, dialect)
    if (size := len(sql.encode())) > most_bytes:
        problem = (
            f"This SQL has {size:,} bytes, and {dialect.title} takes {most_bytes:,} with its "
            "default settings."
        )
        raise TooLargeError(problem, rule_set, most_bytes / size)
    return sql
