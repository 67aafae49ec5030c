"""Reading a table of examples: rows, with columns that say what the rules must give them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rulegen.logic.examples import ExampleTable
from rulegen.measure.tables import header_of, opened
from rulegen.rules.columns import PADDING, Column, Kind, Notation
from rulegen.rules.expressions import Constant
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import DataError, OptionError, suggest
from rulegen.support.forks import uses_polars
from rulegen.support.notes import log_note
from rulegen.support.wording import listed
from rulegen.table.options import FileOptions

if TYPE_CHECKING:
    from rulegen.table.source import Table


@uses_polars
def read_examples(
    rule_set: RuleSet,
    data: object,
    file_options: FileOptions,
    expect: str | None,
    outputs: Mapping[str, str],
) -> tuple[ExampleTable, list[str]]:
    """Return the examples and the table's header.

    `expect` is the column of the predictions, and `outputs` has that of each other output.
    """
    kinds = ({} if rule_set.scale else {"rule": Kind.INTEGER}) | rule_set.further_outputs
    for name in outputs.keys() - kinds.keys():
        hint = suggest(name, kinds) if kinds else ""
        raise OptionError(f"--expect-output names {name!r}, which is no output of the rules.{hint}")
    table = opened(data, file_options)
    if not table.n_rows:
        raise DataError("The table has no rows, so there is nothing to expect.")
    expected = {} if expect is None else {"prediction": _predictions(rule_set, table, expect)}
    for name, source in outputs.items():
        expected[name] = table.read(_column_for(rule_set, name, source, kinds[name])).tolist()
    asked = {*outputs, *outputs.values(), expect}
    if unasked := [name for name in kinds if name in table.names and name not in asked]:
        log_note(
            f"The table's {listed(unasked)} {'are' if unasked[1:] else 'is'} not compared. "
            f"To compare one, add --expect-output {unasked[0]}={unasked[0]}."
        )
    return ExampleTable(table.rows(rule_set.used_columns), expected), header_of(rule_set, table)


def _predictions(rule_set: RuleSet, table: "Table", column: str) -> list[Any]:
    """An empty cell expects no decision."""
    outcomes, known, classes = table.outcomes(column, rule_set.classes, rule_set.target_markers)
    pairs = zip(outcomes.tolist(), known.tolist(), strict=True)
    return [(classes[one] if classes else one) if is_known else None for one, is_known in pairs]


def _column_for(rule_set: RuleSet, output: str, name: str, kind: Kind) -> Column:
    """A loader may have made a number of the code 007. The rules' own texts bring it back."""
    if kind is not Kind.TEXT:
        return Column(name, kind)
    position = list(rule_set.further_outputs).index(output)
    values = (rule_set.further_values(rule)[position] for rule in rule_set.with_default)
    texts = (str(one.value) for one in values if isinstance(one, Constant) and one.value)
    return Column(name, kind, tuple(dict.fromkeys(texts)), notation=Notation(PADDING))
