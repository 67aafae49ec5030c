"""What rulegen needs from any engine."""

import random
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.engines.traits import TRAITS, Traits
from rulegen.export.sql.dialect import Dialect
from rulegen.export.sql.dialects import DIALECTS
from rulegen.export.sql.names import quoted
from rulegen.rules.columns import Kind
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import DatabaseError, RulegenError

CellsByColumn = Mapping[str, Sequence[Any]]

# To draw a sample, each row moves 0.618 of the way round a circle from the row before it. That
# step, from the golden ratio, spreads the rows more evenly than any other.
_CIRCLE = 2**32
_GOLDEN_STEP = 2_654_435_769
# Row numbers wrap around here, so that a row number times the step fits a signed 64-bit integer.
_MOST_STEPS = 2**31


class QueryResult(NamedTuple):
    names: list[str]
    rows: list[tuple[Any, ...]]

    @classmethod
    def of_arrow(cls, table: Any) -> "QueryResult":
        columns = (column.to_pylist() for column in table.columns)
        return cls(table.column_names, list(zip(*columns, strict=True)))


class Database(ABC):
    """A connection. Its temporary tables go when it is closed."""

    dialect_name: str
    secrets: tuple[str, ...] = ()

    @property
    def dialect(self) -> Dialect:
        return DIALECTS[self.dialect_name]

    @property
    def traits(self) -> Traits:
        return TRAITS[self.dialect_name]

    @property
    def double(self) -> str:
        return self.traits.double

    def choose_zone_for(self, rule_set: RuleSet) -> None:
        """A column that is IN LOCAL TIME needs the zone that the user's own sessions have."""
        if self.traits.usual_zone and any(c.notation.is_local for c in rule_set.used_columns):
            self.run(self.traits.usual_zone)

    def sql_type(self, kind: Kind) -> str:
        return self.traits.types[kind]

    def run(self, sql: str) -> QueryResult:
        with self.reporting():
            return self._run(sql)

    def read(self, sql: str) -> QueryResult:
        """Run one query, in such a way that the engine refuses to write. It has no semicolon."""
        with self.reporting():
            return self._read(sql)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All that is run inside takes effect, or none of it."""
        with self._rolling_back("BEGIN"):
            yield
            self.run("COMMIT")

    def decoded(self, value: Any) -> str | None:
        """Decode a value that was selected through `Dialect.text`, and may arrive as bytes."""
        if not isinstance(value, bytes | bytearray | memoryview):
            return None if value is None else str(value)
        try:
            return bytes(value).decode(self.traits.text_encoding)
        except UnicodeDecodeError:
            raise DatabaseError(f"The table holds {bytes(value)!r}, which is not text.") from None

    def columns(self, sql: str) -> list[NDArray[Any]]:
        """The result as one array for each column, which suits a large one."""
        found = self.run(sql)
        return [
            np.array([row[at] for row in found.rows], dtype=object)
            for at in range(len(found.names))
        ]

    def draw(self, seed: int) -> str:
        """SQL for a number from 0 to 1 that the golden ratio spreads evenly over the rows."""
        start, remainder = random.Random(seed).getrandbits(32), self.traits.remainder.format
        steps = remainder(self.traits.row_number, _MOST_STEPS)
        position = remainder(f"({steps} * {_GOLDEN_STEP} + {start})", _CIRCLE)
        return f"CAST({position} AS {self.double}) / {_CIRCLE}"

    def load(self, table: str, types: Mapping[str, str], cells: CellsByColumn) -> None:
        """Make a temporary table, whose columns have these SQL types and values."""
        with self.reporting():
            self._load(quoted(table, self.dialect), types, [cells[name] for name in types])

    def create(self, name: str, query: str, is_view: bool, view_options: str = "") -> None:
        """Make a lasting table or view. `name` is as SQL writes it."""
        form = self.traits.create_view if is_view else self.traits.create_table
        self.run(form.format(name=name, query=query, options=view_options))

    def create_temporary_view(self, name: str, query: str, limit: int) -> None:
        """It lasts until the connection is closed, and may have only the first `limit` rows."""
        if self.traits.temporary_view is None:
            raise DatabaseError(
                f"This model needs a chain of views, and rulegen makes no temporary ones in "
                f"{self.dialect.title}. Create the chain, and verify its last view with --table "
                "NAME --scored."
            )
        name = quoted(name, self.dialect)
        self.run(self.traits.temporary_view.format(name=name, query=query, limit=limit))

    def drop_temporary(self, table: str) -> None:
        self.run(self.traits.drop_temporary.format(quoted(table, self.dialect)))

    def names_in(self, source: str) -> list[str]:
        return self.run(f"SELECT * FROM {source} WHERE 1 = 0").names

    def exact_forms(self, source: str) -> dict[str, str]:
        """How to fetch each column that would otherwise arrive rounded or padded."""
        forms = self.traits.exact_forms
        with self.reporting():
            types = self._types_in(source) if forms else {}
        return {name: forms[type_name] for name, type_name in types.items() if type_name in forms}

    def first_rows(self, query: str, limit: int) -> str:
        after_select = query.removeprefix("SELECT")
        return self.traits.first_rows.format(query=query, after_select=after_select, limit=limit)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turn any driver's error into a DatabaseError, with the password hidden."""
        try:
            yield
        except RulegenError:
            raise
        except Exception as error:
            message = str(error).strip()
            for secret in self.secrets:
                message = message.replace(secret, "***")
            raise DatabaseError(f"The database says: {message[:600]}") from None

    @contextmanager
    def _rolling_back(self, begin: str) -> Iterator[None]:
        self.run(begin)
        try:
            yield
        finally:
            # A commit, or some errors, will have ended the transaction already.
            with suppress(DatabaseError):
                self.run("ROLLBACK")

    def _types_in(self, source: str) -> Mapping[str, int | str]:
        """Each column's type, as `Traits.exact_forms` names it."""
        return {}

    def _declared(self, types: Mapping[str, str]) -> str:
        return ", ".join(
            f"{quoted(name, self.dialect)} {sql_type}" for name, sql_type in types.items()
        )

    @abstractmethod
    def _run(self, sql: str) -> QueryResult: ...

    @abstractmethod
    def _read(self, sql: str) -> QueryResult: ...

    @abstractmethod
    def _load(self, table: str, types: Mapping[str, str], columns: list[Sequence[Any]]) -> None: ...

    @abstractmethod
    def close(self) -> None: ...


def fetched(cursor: Any) -> QueryResult:
    if not cursor.description:
        return QueryResult([], [])
    return QueryResult(
        [column[0] for column in cursor.description], list(map(tuple, cursor.fetchall()))
    )
