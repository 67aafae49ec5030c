"""What rulegen needs from any engine."""

import random
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.errors import DatabaseError, RulegenError
from rulegen.export.dialect import Dialect
from rulegen.export.dialects import DIALECTS
from rulegen.export.sql_names import quoted
from rulegen.rules.columns import Kind

Cells = Mapping[str, Sequence[Any]]

STANDARD_TYPES = {
    Kind.NUMBER: "DOUBLE PRECISION",
    Kind.INTEGER: "BIGINT",
    Kind.TEXT: "TEXT",
    Kind.BOOLEAN: "BOOLEAN",
    Kind.DATE: "DATE",
    Kind.TIMESTAMP: "TIMESTAMP",
}


class Result(NamedTuple):
    names: list[str]
    rows: list[tuple[Any, ...]]

    @classmethod
    def of_arrow(cls, table: Any) -> "Result":
        columns = (column.to_pylist() for column in table.columns)
        return cls(table.column_names, list(zip(*columns, strict=True)))


class Database(ABC):
    """A connection. Its temporary tables go when it is closed."""

    dialect_name: str
    secrets: tuple[str, ...] = ()
    double: str = "DOUBLE"
    _TYPES: ClassVar[Mapping[Kind, str]] = STANDARD_TYPES

    @property
    def dialect(self) -> Dialect:
        return DIALECTS[self.dialect_name]

    def sql_type(self, kind: Kind) -> str:
        return self._TYPES[kind]

    def run(self, sql: str) -> Result:
        with self.reporting():
            return self._run(sql)

    def columns(self, sql: str) -> list[NDArray[Any]]:
        """For a large result."""
        found = self.run(sql)
        return [
            np.array([row[at] for row in found.rows], dtype=object)
            for at in range(len(found.names))
        ]

    def draw(self, seed: int) -> str:
        """SQL for a number from 0 to 1 that the golden ratio spreads evenly over the rows."""
        start = random.Random(seed).getrandbits(32)
        return f"((row_number() OVER () * 2654435769 + {start}) % 4294967296) / 4294967296e0"

    def load(self, table: str, types: Mapping[str, str], cells: Cells) -> None:
        """Make a temporary table, whose columns have these SQL types and values."""
        with self.reporting():
            self._load(quoted(table, self.dialect), types, [cells[name] for name in types])

    def drop_temporary(self, table: str) -> None:
        self.run(f"DROP TABLE {quoted(table, self.dialect)}")

    def names_in(self, source: str) -> list[str]:
        return self.run(f"SELECT * FROM {source} WHERE 1 = 0").names

    def exact_forms(self, source: str) -> dict[str, str]:
        """How to fetch each column that would otherwise arrive rounded or padded."""
        return {}

    def first_rows(self, query: str, limit: int) -> str:
        return f"{query} LIMIT {limit}"

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Each driver has errors of its own, and any of them may quote the password."""
        try:
            yield
        except RulegenError:
            raise
        except Exception as error:
            message = str(error).strip()
            for secret in self.secrets:
                message = message.replace(secret, "***")
            raise DatabaseError(f"The database says: {message[:600]}") from None

    def _declared(self, types: Mapping[str, str]) -> str:
        return ", ".join(f"{quoted(name, self.dialect)} {own}" for name, own in types.items())

    @abstractmethod
    def _run(self, sql: str) -> Result: ...

    @abstractmethod
    def _load(self, table: str, types: Mapping[str, str], columns: list[Sequence[Any]]) -> None: ...

    @abstractmethod
    def close(self) -> None: ...


def fetched(cursor: Any) -> Result:
    if not cursor.description:
        return Result([], [])
    return Result([column[0] for column in cursor.description], list(map(tuple, cursor.fetchall())))
