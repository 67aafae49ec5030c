"""The sizes beyond which a table is refused before any learning starts."""

from rulegen.errors import DataError

MAX_COLUMNS = 20_000
MAX_CATEGORIES = 100_000
MAX_CLASSES = 1_000


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise DataError(
            f"The table has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Each case must be a row, and each of its attributes a column."
        )
