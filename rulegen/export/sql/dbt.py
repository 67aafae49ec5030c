"""A dbt model: the whole query, over another model or a source."""

import json
import re
import uuid
from dataclasses import dataclass, replace
from typing import Any

from rulegen.export.sql.chain import chain_of
from rulegen.export.sql.dbt_model_file import sealed
from rulegen.export.sql.dialects import DIALECTS
from rulegen.export.sql.names import table_parts
from rulegen.export.sql.options import SqlOptions
from rulegen.export.sql.query import sql_of
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import OptionError

# The brace that opens one of dbt's own marks, which it expands even inside SQL strings.
OPENING_BRACE = re.compile(r"\{(?=[{%#])")


def model_name(table: str | None, name: str | None) -> str:
    if not table:
        raise OptionError("A dbt model needs --table, the model or source table that it scores.")
    name = name or f"{re.sub('[^A-Za-z0-9]+', '_', table)}_scored"
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise OptionError(
            f"A dbt model's name has only letters, digits and _ . -, so {name!r} is none. "
            "Name its file accordingly."
        )
    return name


@dataclass(frozen=True, kw_only=True)
class DbtOptions(SqlOptions):
    source: str | None = None
    name: str | None = None
    is_dbt: bool = True

    @property
    def relation(self) -> str:
        """The call that names the input. With --db, a table `raw.loans` gives `ref("loans")`."""
        table = table_parts(self.table)[-1] if self.catalog and self.table else self.table
        parts = ", ".join(json.dumps(part) for part in (self.source, table) if part)
        return f"{'source' if self.source else 'ref'}({parts})"


def dbt_options(given: dict[str, Any]) -> DbtOptions:
    """The model relies on a real type only as far as dbt can test it in this dialect."""
    options = DbtOptions(**given)
    options = replace(options, name=model_name(options.table, options.name))
    if options.catalog is None:
        return options
    return replace(options, catalog=options.catalog.widened(DIALECTS[options.dialect].types.tests))


def render_dbt(rule_set: RuleSet, **given: Any) -> str:
    options, stand_in = dbt_options(given), uuid.uuid4().hex
    return _model(sql_of(rule_set, replace(options, table=stand_in)), stand_in, options.relation)


def render_dbt_models(rule_set: RuleSet, **given: Any) -> dict[str, str]:
    """Each model by its name, the last one last. Only a large ensemble has more than one."""
    options, stand_in = dbt_options(given), uuid.uuid4().hex
    as_views = replace(options, table=stand_in, must_fit_a_view=bool(rule_set.trees))
    links = chain_of(rule_set, as_views, lambda n: f"{stand_in}_{n}")
    names = [*(f"{options.name}_part_{n}" for n in range(1, len(links))), str(options.name)]
    inputs = [(stand_in, options.relation)]
    inputs += [(link.name, f'ref("{name}")') for link, name in zip(links, names, strict=True)]
    return {
        name: _model(link.sql, *read)
        for name, link, read in zip(names, links, inputs, strict=False)
    }


def _model(sql: str, table: str, relation: str) -> str:
    before, after = re.split(f"(?i).{table}.", OPENING_BRACE.sub("{{ '{' }}", sql))
    return sealed(f"{before}{{{{ {relation} }}}}{after}")
