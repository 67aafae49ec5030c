"""A Python module that scores whole columns with numpy."""

from datetime import date

from rulegen.export.blocks import Block, summary
from rulegen.export.code.python_card import card_of
from rulegen.export.code.python_literals import python_literal
from rulegen.export.code.python_names import variables
from rulegen.export.code.python_readers import READERS, reading_context
from rulegen.export.lowering import undefined
from rulegen.export.syntax import Syntax
from rulegen.export.templating import fill
from rulegen.rules.columns import DTYPES, Value
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.spelling import quote


def _literal(value: Value | None) -> str:
    return (
        f'np.datetime64("{value.isoformat()}")'
        if isinstance(value, date)
        else python_literal(value)
    )


# Where a value is missing, the column's data holds an arbitrary one.
_NUMPY = Syntax(
    literal=_literal,
    on_missing=undefined,
    missing="{x}.missing",
    present="~{x}.missing",
    bound="({x}.data {sign} {value})",
    equals="{x}.among({values})",
    differs="~{x}.among({values})",
    among="{x}.among({values})",
    not_among="~{x}.among({values})",
    both=" & ",
    either=" | ",
)


def render_numpy(rule_set: RuleSet, reasons: int | None = None) -> str:
    columns = {column.name: column for column in rule_set.used_columns}
    names = variables(columns)
    rules = [
        Block(
            rule.id,
            [
                test
                for condition in rule.conditions
                for test in _NUMPY.tests(
                    condition, columns[condition.column], names[condition.column]
                )
            ],
            "np.nan" if rule.outcome is None and rule_set.is_regression else _literal(rule.outcome),
            rule.votes,
            summary(rule_set, rule),
        )
        for rule in rule_set.with_default
    ]
    unknown = (None,) * len(rule_set.classes)
    figures = [
        [rule_set.confidence(rule), *(rule_set.probabilities(rule) or unknown)]
        for rule in rule_set.with_default
    ]
    return fill(
        "python/numpy.py.j2",
        classes=[_literal(label) for label in rule_set.classes],
        are_texts=bool(rule_set.classes)
        and (isinstance(rule_set.classes[0], str) or rule_set.may_not_decide),
        policy=rule_set.policy,
        rules=rules,
        card=card_of(rule_set, rules[:-1], reasons),
        figures=[", ".join("np.nan" if x is None else repr(x) for x in line) for line in figures],
        inputs=[
            (names[name], quote(name), READERS[column.kind], DTYPES[column.kind])
            for name, column in columns.items()
        ],
        **reading_context(rule_set),
    )
