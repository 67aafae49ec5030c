"""Scoring a remote table into a new table or view, or into a Spark data frame."""

from collections.abc import Mapping
from typing import Any

from rulegen.engines.database import Database
from rulegen.engines.options import Destination
from rulegen.engines.queries import Matching, scoring_query
from rulegen.engines.readable import require_readable_inputs
from rulegen.engines.remote_table import Remote
from rulegen.engines.replacing.base import TABLE, VIEW, Replacement
from rulegen.engines.spark import Spark
from rulegen.export.sql.names import output_name, table_parts
from rulegen.export.sql.query import qualified
from rulegen.rules.characteristics import Characteristic
from rulegen.rules.neutral import note_neutral, with_neutral_bins
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import output_names
from rulegen.support.errors import DatabaseError, DataError, OptionError


def score_remote(rule_set: RuleSet, remote: Remote, destination: Destination) -> Any:
    """Gives None or, on Spark with no table to write, a data frame."""
    database, into, prefix = remote.database, destination.into, destination.prefix
    for output in output_names(rule_set, destination.probabilities, destination.reasons):
        if remote.spelled(added := output_name(output, destination, database.dialect)):
            raise DataError(
                f"The table already has a column {added!r}. Use --prefix to give the new columns "
                "other names."
            )
    query = scoring_query(
        rule_set,
        remote,
        destination.rename_input,
        prefix=prefix,
        rename_output=destination.rename_output,
        probabilities=destination.probabilities,
        reasons=destination.reasons,
    )
    require_readable_inputs(rule_set, remote, destination.rename_input, destination.reasons)
    if into is None and isinstance(database, Spark):
        with database.reporting():
            return database.session.sql(query)
    if into is None:
        raise OptionError("Name the table that is to hold the predictions, with --into.")
    name, source = qualified(into, database.dialect), tuple(table_parts(remote.table))
    if destination.view and remote.is_temporary:
        raise OptionError("A view needs a --table to read. For files or a data frame, omit --view.")
    if all(
        a.casefold() == b.casefold()
        for a, b in zip(table_parts(into)[::-1], source[::-1], strict=False)
    ):
        raise OptionError(f"{into!r} is the input of this command. Write --into another table.")
    if not _exists(database, name):
        database.create(name, query, destination.view)
    elif not destination.replace:
        raise OptionError(
            f"There is already a table or view {into!r}. To replace it, add --replace."
        )
    else:
        from rulegen.engines.replacing.engines import replace_table

        kind = VIEW if destination.view else TABLE
        replace_table(database, into, Replacement(kind, query, source))
    # A view scores no row yet, so it is not worth a scan of the table.
    if not destination.view:
        note_neutral(rule_set, _count_neutral(rule_set, remote, destination.rename_input))
    return None


def _count_neutral(rule_set: RuleSet, remote: Remote, renamed: Mapping[str, str]) -> dict[str, int]:
    """The rows in each neutral bin, from one scan of the tested columns."""
    if not (by_name := with_neutral_bins(rule_set)):
        return {}
    matching = Matching(rule_set, remote, {}, renamed)

    def in_a_bin(one: Characteristic) -> str:
        arms = " ".join(f"WHEN {matching.test(rule)} THEN 1" for rule in one.rules)
        return f"CASE {arms} ELSE 0 END"

    sums = (f"SUM(1 - {' * '.join(map(in_a_bin, alike))})" for alike in by_name.values())
    (counts,) = remote.database.run(f"SELECT {', '.join(sums)} FROM {matching.subquery}").rows
    return {name: int(count or 0) for name, count in zip(by_name, counts, strict=True)}


def _exists(database: Database, name: str) -> bool:
    """Any error counts as no. If the table does exist, creating it fails and nothing is lost."""
    try:
        database.names_in(name)
    except DatabaseError:
        return False
    return True
