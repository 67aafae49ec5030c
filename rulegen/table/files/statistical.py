"""The files of SPSS, SAS and Stata, with their value labels and declared missing values."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from rulegen.support.errors import DataError, FileError
from rulegen.table.cells import Cells, unnamed
from rulegen.table.files.frames import polars_cells, text_of

PROGRAMS = {"spss": "SPSS", "sas": "SAS", "stata": "Stata"}
_TRANSPORT_START = b"HEADER RECORD"


def statistical_cells(
    stream: BinaryIO, form: str, path: Path, encoding: str | None, source: str
) -> Cells:
    try:
        import pyreadstat
    except ImportError:
        raise FileError(
            f"Reading {PROGRAMS[form]} files needs pyreadstat: pip install 'rulegen[stats]'."
        ) from None
    content = stream.read()
    read = pyreadstat.read_sav if form == "spss" else pyreadstat.read_dta
    if form == "sas":
        is_transport = content.startswith(_TRANSPORT_START)
        read = pyreadstat.read_xport if is_transport else pyreadstat.read_sas7bdat
    try:
        frame, about = read(BytesIO(content), encoding=encoding, output_format="polars")
        labels = about.variable_value_labels
        if form == "sas" and (catalogue := _catalogue(path)):
            formats = pyreadstat.read_sas7bcat(catalogue, encoding, "polars")[1].value_labels
            labels = {n: formats[f] for n, f in about.variable_to_label.items() if f in formats}
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise DataError(
            f"{source} cannot be read as a file of {PROGRAMS[form]}: {error}."
        ) from None
    return _with_labels(polars_cells(frame), labels, about.variable_measure)


def _catalogue(path: Path) -> str | None:
    """SAS keeps value labels in a file of their own."""
    beside = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    return next((str(file) for file in beside if file.is_file()), None)


def _with_labels(
    cells: Cells, labels: Mapping[str, Mapping[Any, str]], measures: Mapping[str, str]
) -> Cells:
    """Labels replace their codes. A column in which some numbers have none is still amounts."""
    columns = {series.name: series for series in cells.frame}
    categorical, codes, notes = dict(cells.categorical), {}, []
    for name in (name for name in columns if labels.get(name)):
        series, label_of = unnamed(columns[name]), _distinct(labels[name])
        if not (series.dtype.is_numeric() or series.dtype == pl.String):
            continue
        texts = series.cast(pl.String)
        texts = texts.str.strip_suffix(".0") if series.dtype.is_float() else texts
        columns[name] = texts.replace(label_of).alias(name)
        present = set(texts.drop_nulls().unique()) - {""}
        if series.dtype.is_numeric():
            codes[name] = {label: code for code, label in label_of.items()}
        if present <= label_of.keys():
            is_ordinal = measures.get(name) == "ordinal"
            categorical[name] = tuple(label_of.values()) if is_ordinal else ()
        elif name in codes and (used := [code for code in label_of if code in present]):
            notes.append(
                f"Only some values of column {name!r} have a label, such as {label_of[used[0]]!r} "
                f"for {used[0]}. As amounts, these count as their numbers. If one means no value, "
                "name it with --missing."
            )
    frame = pl.DataFrame(list(columns.values()))
    return replace(cells, frame=frame, categorical=categorical, codes=codes).noting(*notes)


def _distinct(labels: Mapping[Any, str]) -> dict[str, str]:
    """The labels by their codes as text, from low to high. One that is used twice gets its code."""
    uses = Counter(label.strip() for label in labels.values())
    # Stata's and SAS's special missing values are letters among the numbers.
    codes = sorted(labels, key=lambda code: (isinstance(code, str), code))
    return {
        str(text_of(code)): label
        if label and uses[label] == 1
        else f"{label} ({text_of(code)})".strip()
        for code in codes
        for label in [labels[code].strip()]
    }
