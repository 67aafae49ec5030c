"""An ensemble that is too large for one statement, as a chain of views or dbt models.

    loans -> scored_part_1 -> scored_part_2 -> scored

Each part passes its rows on, and adds a column with the points of some of the trees. The last link
adds up those columns, and works out the outputs. A part's points are NULL for a row that it cannot
read, and then so is each output.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from rulegen.export.limits import TooLargeError, what_fits
from rulegen.export.sql.dialects import DIALECTS
from rulegen.export.sql.names import output_name
from rulegen.export.sql.options import ChainLink, SqlOptions
from rulegen.export.sql.query import sql_of
from rulegen.plan.policies import plan_of, totals_for
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import ExportError

# Each part also reads the cells, and trees differ in size, so a part gets this share of what fits.
_FILLING = 0.9


class NamedQuery(NamedTuple):
    name: str
    sql: str


def render_sql(rule_set: RuleSet, **given: Any) -> str:
    options = SqlOptions(**given)
    if not options.view:
        return sql_of(rule_set, options)
    view = options.view
    # A suffix goes inside any quotes around the name's last part.
    stem, quote = (view[:-1], '"') if view.endswith('"') else (view, "")
    links = chain_of(rule_set, options, lambda n: f"{stem}_part_{n}{quote}" if n else view)
    if not links[1:]:
        return links[0].sql
    ending = DIALECTS[options.dialect].query.statement_end
    return "\n".join(f"{link.sql.rstrip()}{ending}\n" for link in links)


def chain_of(
    rule_set: RuleSet, options: SqlOptions, name_of: Callable[[int], str]
) -> list[NamedQuery]:
    """Just one link, if that fits. `name_of` names each part from 1 up, and the last link as 0.

    A link is a CREATE VIEW if the options name a view, and otherwise a query.
    """
    try:
        return [NamedQuery(name_of(0), sql_of(rule_set, options))]
    except TooLargeError as error:
        if not rule_set.trees or options.reasons or options.table is None:
            raise
        n_parts = math.ceil(1 / (error.share * _FILLING))
    dialect = DIALECTS[options.dialect]
    while n_parts < dialect.limits.most_views and n_parts <= len(rule_set.trees):
        try:
            return list(_links(rule_set, options, name_of, n_parts))
        except TooLargeError as error:
            n_parts = max(n_parts + 1, math.ceil(n_parts / error.share))
    if n_parts > len(rule_set.trees):
        raise ExportError(f"A tree of this model is too large for one view of {dialect.title}.")
    raise ExportError(
        f"This model needs a chain of {n_parts + 1} views, and {dialect.title} takes "
        f"{dialect.limits.most_views}. "
        + what_fits(rule_set, (dialect.limits.most_views - 1) / n_parts)
    )


def _links(
    rule_set: RuleSet, options: SqlOptions, name_of: Callable[[int], str], n_parts: int
) -> Iterator[NamedQuery]:
    dialect, table = DIALECTS[options.dialect], options.table
    carried = defaultdict[str, list[str]](list)
    # The columns of a link's input are not those of the table, so they cannot be listed.
    options = replace(options, catalog=options.catalog and replace(options.catalog, names=()))
    whole, number = plan_of(rule_set, most_depth=2), 0
    for number, rules in enumerate(_shared_out(rule_set, n_parts), 1):
        own = totals_for(rule_set, rules)
        columns = {total: f"{options.prefix}part_{number}_{total}" for total in own}
        about = f"This is part {number} of a chain. It adds the points of some trees to each row."
        part = replace(
            options,
            table=table,
            view=options.view and name_of(number),
            probabilities=False,
            prefix="",
            rename_output=columns,
            link=ChainLink(about, whole, giving=own),
        )
        yield NamedQuery(table := name_of(number), sql_of(_with_rules(rule_set, rules), part))
        for total in own:
            carried[total].append(output_name(total, part, dialect))
    about = f"This ends a chain. It adds up the points of the {number} parts before it."
    last = replace(options, table=table, link=ChainLink(about, whole, adding=carried))
    yield NamedQuery(name_of(0), sql_of(_with_rules(rule_set, ()), last))


def _shared_out(rule_set: RuleSet, n_parts: int) -> Iterator[tuple[Rule, ...]]:
    """Runs of whole trees, with about as many leaves in each."""
    before, places = 0, {}
    for tree in rule_set.trees:
        places[id(tree)] = before * n_parts // len(rule_set.rules)
        before += len(tree.leaves)
    for _, trees in groupby(rule_set.trees, lambda tree: places[id(tree)]):
        yield tuple(leaf for tree in trees for leaf in tree.leaves)


def _with_rules(rule_set: RuleSet, rules: tuple[Rule, ...]) -> RuleSet:
    return replace(rule_set, rules=rules, monotone=(), examples=())
