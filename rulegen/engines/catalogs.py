"""Reading a table's column types and collations from its engine. Nothing here writes."""

import re
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace

from rulegen.engines.remote_table import Remote
from rulegen.export.formats import render
from rulegen.export.options import ExportSettings
from rulegen.export.sql.names import quoted, table_parts
from rulegen.export.sql.storage import MOST_PLACES, Catalog, Storage
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import OptionError

# A type gets the storage of the first pattern that matches its whole name in lower case, or ANY.
_Types = Mapping[str, Storage]

_DECIMALS = {
    rf"(decimal|numeric)\(\d+, ?[0-{MOST_PLACES}]\)": Storage.DECIMAL,
    "(decimal|numeric).*": Storage.LONG_DECIMAL,
}
_COMMON = _DECIMALS | {
    "u?(tiny|small|medium|big|huge)?int(eger)?": Storage.WHOLE,
    "double( precision)?": Storage.DOUBLE,
    "float|real": Storage.SINGLE,
    "bool(ean)?": Storage.BOOLEAN,
    "date": Storage.DATE,
}
_PRECISION = r"(\([0-6]\))?"
_STANDARD = _COMMON | {
    r"(text|varchar|character varying|string)(\(\d+\))?": Storage.TEXT,
    r"char(acter)?\(\d+\)|enum": Storage.LABEL,
    f"timestamp{_PRECISION}( without time zone)?": Storage.TIMESTAMP,
    f"timestamp{_PRECISION} with time zone": Storage.ZONED,
}
_DUCKDB = _STANDARD | {r"enum\(.*": Storage.TEXT, "timestamp_(s|ms|ns)": Storage.OTHER_TIMESTAMP}
_SPARK = _STANDARD | {"string collate .*": Storage.COLLATED, "timestamp_ntz": Storage.TIMESTAMP}
# Spark's plain timestamp is an instant, so its pattern goes before the standard one.
_SPARK = {"timestamp": Storage.ZONED} | _SPARK
_CLICKHOUSE = _COMMON | {
    r"u?int(8|16|32|64)": Storage.WHOLE,
    "float64": Storage.DOUBLE,
    "float32": Storage.SINGLE,
    "string": Storage.TEXT,
    r"(enum\d+|fixedstring)\(.*": Storage.LABEL,
    "date32": Storage.DATE,
    r"datetime(\(.*)?|datetime64\([0-6].*": Storage.ZONED,
}
# Here a text type is followed by its collation. Only utf8mb4_0900_bin and utf8mb4_nopad_bin are
# exact: all others ignore trailing spaces, and most also ignore case.
_MYSQL = _COMMON | {
    r"[a-z]*int(\(\d+\))?( unsigned)?": Storage.WHOLE,
    r"(varchar\(\d+\)|[a-z]*text) utf8mb4_(0900|nopad)_bin": Storage.TEXT,
    r"((var)?char\(\d+\)|[a-z]*text) utf8mb4_.*": Storage.COLLATED,
    r"((var)?char\(\d+\)|[a-z]*text|enum\(.*\)) .*": Storage.ANY_TEXT,
    f"datetime{_PRECISION}": Storage.TIMESTAMP,
    f"timestamp{_PRECISION}": Storage.ZONED,
}
# SQLite goes by parts of the declared name: any type that contains INT is an integer, and so on.
_SQLITE = {
    ".*int.*|bool(ean)?": Storage.WHOLE,
    ".*(char|clob|text).*": Storage.TEXT,
    ".*(real|floa|doub).*": Storage.DOUBLE,
    "(decimal|numeric|number).*": Storage.NUMBER,
}
# A collation that ignores case, accents, encoding, spaces or width takes two of these for equal.
_LOOK_ALIKES = ("a", "A", "\u00e1", "a\u0301", "a ", "a\u200b", "\uff41")
_LOOSER = {Storage.TEXT: Storage.COLLATED, Storage.LABEL: Storage.ANY_TEXT}


def export_for_table(
    rule_set: RuleSet, format: str, settings: ExportSettings, table: AbstractContextManager[Remote]
) -> str | bytes | dict[str, str]:
    """The export of `--db`, for the table's real names and types. Entering `table` connects."""
    if not settings.table:
        raise OptionError("--db needs the name of its --table, whose types it reads.")
    if format not in ("sql", "dbt", "dbt_models", "dbt_schema") or settings.plain:
        raise OptionError(
            "--db writes SQL or a dbt model for the real types of its --table. For another format, "
            "or for the usual types with --plain, leave it out."
        )
    with table as remote:
        dialect = remote.database.dialect_name
        if settings.dialect not in (None, dialect):
            raise OptionError(f"This database speaks {dialect}. Leave --dialect out.")
        names = remote.renamings(rule_set, settings.rename_input)
        catalog = catalog_of(rule_set, remote, names)
    settings = replace(settings, dialect=dialect, rename_input=names)
    return render(rule_set, format, settings, catalog=catalog)


def catalog_of(rule_set: RuleSet, remote: Remote, names: Mapping[str, str]) -> Catalog:
    """`names` has the table's own spelling of each column that the rules use."""
    stored_names = {column.name: names[column.name] for column in rule_set.used_columns}
    read = _READERS.get(remote.database.dialect_name)
    found = read(remote, list(stored_names.values())) if read else {}
    storages = {name: found.get(stored, Storage.ANY) for name, stored in stored_names.items()}
    return Catalog(storages, tuple(remote.names), _is_enforced(remote))


def reads_types(remote: Remote) -> bool:
    return remote.database.dialect_name in _READERS


def _storage(type_name: str, types: _Types) -> Storage:
    fitting = (s for pattern, s in types.items() if re.fullmatch(pattern, type_name.lower(), re.S))
    return next(fitting, Storage.ANY)


def _described(remote: Remote, types: _Types) -> dict[str, Storage]:
    rows = remote.database.run(f"DESCRIBE {remote.source}").rows
    return {name: _storage(_unwrapped(type_name), types) for name, type_name, *_ in rows}


def _unwrapped(type_name: str) -> str:
    found = re.fullmatch(r"(?:LowCardinality|Nullable)\((.*)\)", type_name, re.S)
    return _unwrapped(found[1]) if found else type_name


def _with_collations(
    remote: Remote, names: list[str], storages: Mapping[str, Storage]
) -> dict[str, Storage]:
    """Find the text columns with an inexact collation, where the catalog does not list it.

    A UNION compares by the collation of its first column, so such a collation merges look-alikes.
    """
    dialect, found = remote.database.dialect, dict(storages)
    texts = "".join(f" UNION SELECT {dialect.string(text)}" for text in _LOOK_ALIKES)
    for name in (name for name in names if storages.get(name) is Storage.TEXT):
        none = f"SELECT {remote.reference(name)} FROM {remote.source} source WHERE 1 = 0"
        if remote.database.read(f"SELECT count(*) FROM ({none}{texts})").rows != [
            (len(_LOOK_ALIKES),)
        ]:
            found[name] = Storage.COLLATED
    return found


def _pragma(remote: Remote, pragma: str) -> list[tuple[object, ...]]:
    database = remote.database
    *schema, table = (quoted(part, database.dialect) for part in table_parts(remote.table))
    return database.run(f"PRAGMA {'.'.join([*schema, pragma])}({table})").rows


def _is_enforced(remote: Remote) -> bool:
    """On SQLite, only a STRICT table keeps text out of a column of numbers."""
    if not remote.database.dialect.types.holds_text:
        return True
    return [row[-1] for row in _pragma(remote, "table_list")] == [1]


def _sqlite(remote: Remote, names: list[str]) -> dict[str, Storage]:
    database = remote.database
    found = {str(row[1]): _storage(str(row[2]), _SQLITE) for row in _pragma(remote, "table_xinfo")}
    # An import leaves blanks and NA among the numbers, and only the full reading takes those.
    for name in (name for name in names if found[name] not in (Storage.TEXT, Storage.ANY)):
        is_text = f"typeof({remote.reference(name)}) = 'text'"
        if database.read(f"SELECT 1 FROM {remote.source} source WHERE {is_text} LIMIT 1").rows:
            found[name] = Storage.ANY
    return _with_collations(remote, names, found)


def _postgres(remote: Remote, _: list[str]) -> dict[str, Storage]:
    query = f"""
        SELECT attname::text, coalesce(collisdeterministic, true), CASE typtype
            WHEN 'e' THEN 'enum'
            WHEN 'd' THEN format_type(typbasetype, typtypmod)
            ELSE format_type(atttypid, atttypmod) END
        FROM pg_attribute
        JOIN pg_type ON pg_type.oid = atttypid
        LEFT JOIN pg_collation ON pg_collation.oid = attcollation
        WHERE attrelid = {remote.database.dialect.string(remote.source)}::regclass"""
    found = {}
    for name, is_exact, type_name in remote.database.read(query).rows:
        storage = _storage(type_name, _STANDARD | {"citext": Storage.LABEL})
        found[name] = storage if is_exact else _LOOSER.get(storage, Storage.ANY)
    return found


def _mysql(remote: Remote, _: list[str]) -> dict[str, Storage]:
    database = remote.database
    return {
        name: _storage(f"{database.decoded(type_name)} {collation or ''}".rstrip(), _MYSQL)
        for name, type_name, collation, *_ in database.run(
            f"SHOW FULL COLUMNS FROM {remote.source}"
        ).rows
    }


_READERS: dict[str, Callable[[Remote, list[str]], dict[str, Storage]]] = {
    "sqlite": _sqlite,
    "duckdb": lambda remote, names: _with_collations(remote, names, _described(remote, _DUCKDB)),
    "postgres": _postgres,
    "mysql": _mysql,
    "spark": lambda remote, _: _described(remote, _SPARK),
    "clickhouse": lambda remote, _: _described(remote, _CLICKHOUSE),
    "trino": lambda remote, _: _described(remote, _STANDARD),
}
