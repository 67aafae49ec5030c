"""Notes on cells that may not be read as the user expects."""

import shlex

import numpy as np
import polars as pl

from rulegen.rules.columns import MISSING_MARKERS, TRUTH_SPELLINGS, Column, Values
from rulegen.support.wording import listed
from rulegen.table.cells import ColumnCells, shown
from rulegen.table.types.numbers import has_either_mark
from rulegen.table.types.reader import NotationReader, is_marker

_MEASUREMENT = r"^\s*-?[0-9][0-9.,]*\s*([^0-9\s.,]+)\s*$"
# A few, such as 36 months and 60 months, do as well as categories.
_FEWEST_MEASUREMENTS = 10
# A note on a long order shows so many categories from each end.
_SHOWN_OF_AN_END = 4


def marker_notes(cells: ColumnCells, values: Values) -> tuple[str, ...]:
    labels = values.labels
    # "none" is an everyday category, and "-" beside "+" is a sign.
    everyday = {"", "none", "-", "--"} if "+" in labels else {"", "none"}
    likely = [text for text in labels if text.lower() in MISSING_MARKERS and text not in everyday]
    if not likely:
        return ()
    row, _ = cells.locate((values.data == labels.index(likely[0])) & ~values.missing)
    flags = " ".join(f"--missing {shlex.quote(label)}" for label in likely)
    return (
        f"Column {cells.name!r} has {', '.join(map(repr, likely))} (see row {row}), kept as "
        f"text. If that means no value, use {flags}.",
    )


def order_note(name: str, order: list[str], unanswered: list[str]) -> str:
    labels = [repr(label) for label in order]
    if len(labels) > 2 * _SHOWN_OF_AN_END:
        labels[_SHOWN_OF_AN_END:-_SHOWN_OF_AN_END] = ["…"]
    gaps = f", with {listed([*map(repr, unanswered)])} as no value" if unanswered else ""
    return (
        f"Column {name!r} is taken in the order {', '.join(labels)}{gaps}. "
        f"--categorical {shlex.quote(name)} leaves it without one."
    )


def century_notes(name: str, reader: NotationReader) -> tuple[str, ...]:
    first = reader.first_years.get(name)
    if not first or reader.options.first_year_in(name):
        return ()
    return (
        f"Column {name!r} holds births, so its two-digit years are read as {first} to "
        f"{first + 99}. --years-from {shlex.quote(f'{name}=YEAR')} gives another first year.",
    )


def unit_notes(cells: ColumnCells, values: Values) -> tuple[str, ...]:
    """For measurements such as 39.1 mm, which are no numbers to any output."""
    if len(values.labels) < _FEWEST_MEASUREMENTS:
        return ()
    units = pl.Series(values.labels, dtype=pl.String).str.extract(_MEASUREMENT)
    if units.has_nulls() or units.n_unique() > 1:
        return ()
    return (
        f"Column {cells.name!r} has a unit in each cell, as in {shown(values.labels[0])}, so it is "
        "read as categories. To compare them by size, take the unit out.",
    )


def twin_notes(cells: ColumnCells, values: Values, *, is_target: bool) -> tuple[str, ...]:
    """Report categories that differ only in case, spacing or the like.

    In a text file or workbook, that is an error in a yes/no column (Yes beside yes) and in the
    target (Good beside good). Elsewhere the difference may be meant, so it gets a note.
    """
    folded = _folded(pl.Series(values.labels, dtype=pl.String))
    if folded.n_unique() == len(folded):
        return ()
    twins = folded.filter(folded.is_duplicated() & (folded != ""))
    if twins.is_empty():
        return ()
    alike = (folded == twins[0]).to_numpy()[values.data] & ~values.missing
    first = values.data[np.argmax(alike)]
    other = alike & (values.data != first)
    words = set(folded.filter(~is_marker(folded)))
    is_yes_or_no = any(words == set(pair) for pair in TRUTH_SPELLINGS)
    problem = f"is nearly the same as {shown(values.labels[first])}"
    pair = [values.labels[first], values.labels[values.data[np.argmax(other)]]]
    if pl.Series(pair).str.normalize("NFC").n_unique() == 1:
        problem += f", with its accents encoded another way ({pair[1]!a} and {pair[0]!a})"
    option = f"--categorical {shlex.quote(cells.name)}"
    # Single letters are often codes in which case counts.
    if cells.source.loosely_typed and (is_yes_or_no or (is_target and len(twins[0]) > 1)):
        raise cells.error(other, f"{problem}. Spell them alike, or use {option} to keep both.")
    advice = f"They count as different values: spell them alike, or confirm that with {option}."
    return (str(cells.error(other, f"{problem}. {advice}")),)


def respelling_note(cells: ColumnCells, column: Column, values: Values) -> str | None:
    """For a value that training never saw, though it saw one that differs only in spelling."""
    n_known = len(column.categories)
    if not 0 < n_known < len(values.labels):
        return None
    texts = pl.Series(values.labels, dtype=pl.String)
    # A spreadsheet saves 02134 as 2134, and a data frame 1 as 1.0.
    keys = _folded(texts).str.replace(r"^0*([0-9]+?)(?:\.0+)?$", "${1}").to_list()
    known = dict(zip(keys[:n_known], values.labels, strict=False))
    code = next((code for code in range(n_known, len(keys)) if known.get(keys[code])), None)
    is_new, notes = (values.data >= n_known) & ~values.missing, []
    if code is not None:
        problem = (
            f"is not the category {shown(known[keys[code]])}, since text compares exactly. "
            "It counts as one that no rule names."
        )
        notes.append(cells.error(is_new & (values.data == code), problem))
    if column.ordered and (unplaced := is_new & (values.data != code)).any():
        problem = (
            "has no place in the column's order, so it meets no bound. Add it to the rules' "
            "COLUMN line, where it belongs."
        )
        notes.append(cells.error(unplaced, problem))
    return " ".join(map(str, notes)) or None


def undeclared_note(cells: ColumnCells, column: Column, mark: str | None) -> str | None:
    """A note if this file needs a decimal mark or trimming that the rules do not declare.

    The exports know only what is declared, so they would read such cells differently.
    """
    series, notation = cells.series, column.notation
    if series.dtype != pl.String:
        return None
    is_open = column.is_numeric and (notation.numbers is None or notation.usual)
    if is_open and mark and mark != (notation.usual or "."):
        doubtful = has_either_mark(series.str.strip_chars())
        problem = f"is read with {mark!r} as the decimal mark, as this table shows"
        clause = 'WRITTEN AS "1.234,5"' if mark == "," else 'WRITTEN AS "1,234.5"'
    elif column.is_trimmed_only_in_files and cells.source.loosely_typed:
        distinct = series.unique().drop_nulls()
        padded = distinct.filter(distinct != distinct.str.strip_chars())
        doubtful = series.is_in([text for text in padded if text not in column.category_set])
        problem, clause = "is read without its padding, as in any file", "TRIMMED"
    else:
        return None
    advice = f"For exports and data frames to read it so too, declare the column {clause}."
    return str(cells.error(doubtful, f"{problem}. {advice}")) if doubtful.any() else None


def _folded(texts: pl.Series) -> pl.Series:
    """Without what a reader overlooks: case, width, spacing, curly quotes and a final full stop."""
    folded = (
        pl.first()
        .str.normalize("NFKC")
        .str.to_lowercase()
        .str.replace_many({"’": "'", "‘": "'", "“": '"', "”": '"', "–": "-"})
        .str.replace_all(r"[\s\p{Cc}\p{Cf}]|\.$", "")
    )
    return texts.to_frame().select_seq(folded).to_series()
