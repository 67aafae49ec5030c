"""Every kind of table in memory gives the same typed columns."""

from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from rulegen.rules.columns import Column, Kind
from rulegen.support.errors import DataError
from rulegen.table.source import open_table
from tests.table.reading import contents, learned, types_of

COLUMNS = {
    "n": [3, None, 5],
    "x": [0.5, 1.0, None],
    "t": [" a", None, "a"],
    "b": [True, None, False],
    "d": [date(2024, 3, 1), None, date(2024, 3, 2)],
    "y": ["p", "q", "p"],
}
KINDS = {"n": Kind.INTEGER, "x": Kind.NUMBER, "t": Kind.TEXT, "b": Kind.BOOLEAN, "d": Kind.DATE}
TABLES = {
    "dict": lambda: COLUMNS,
    "records": lambda: pl.DataFrame(COLUMNS).to_dicts(),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "lazy": lambda: pl.LazyFrame(COLUMNS),
    "arrow": lambda: pa.table(COLUMNS),
    "pandas": lambda: pd.DataFrame(COLUMNS, index=[7, 7, 1]),
    "object": lambda: pd.DataFrame(COLUMNS, dtype=object),
    "nullable": lambda: pd.DataFrame(COLUMNS).convert_dtypes(),
    "arrow-backed": lambda: pa.table(COLUMNS).to_pandas(types_mapper=pd.ArrowDtype),
    "categorical": lambda: pd.DataFrame(COLUMNS).astype({"t": "category", "d": "datetime64[ns]"}),
}


@pytest.mark.parametrize("make", TABLES.values(), ids=TABLES)
def test_same_columns_from_every_library(make):
    expected = {name: (kind, COLUMNS[name]) for name, kind in KINDS.items()}
    assert contents(learned(make())) == expected | {"y": COLUMNS["y"]}


def test_array_columns_are_numbered():
    training = learned(np.array([[1.5, 0], [np.nan, 1]]), target="x1")
    assert contents(training) == {"x0": (Kind.NUMBER, [1.5, None]), "x1": [0, 1]}


def test_declared_categories_and_their_order_are_kept():
    order = ("poor", "fair", "good")
    grades = pd.Categorical(["good", "poor"], order, ordered=True)
    frame = pd.DataFrame({"g": grades, "c": pd.Categorical([7, 3]), "y": ["a", "b"]})
    expected = (Column("g", Kind.TEXT, order, ordered=True), Column("c", Kind.INTEGER, (3, 7)))
    assert types_of(learned(frame)) == expected
    assert types_of(learned(pa.table(frame)))[0] == expected[0]
    enum = pl.DataFrame({"g": pl.Series(["good", "poor"], dtype=pl.Enum(order)), "y": [0, 1]})
    assert types_of(learned(enum)) == expected[:1]


def test_the_bands_of_pandas_cut_keep_their_names_beside_a_gap():
    frame = pd.DataFrame({"band": pd.cut([1, np.nan, 5], [0, 3, 9]), "y": ["a", "b", "a"]})
    assert contents(learned(frame))["band"] == (Kind.TEXT, ["(0, 3]", None, "(3, 9]"])


def test_zones_decimals_and_empty_strings():
    frame = pd.DataFrame(
        {
            "at": pd.to_datetime(["2024-03-01 09:00", None]).tz_localize("Asia/Tokyo"),
            "late": pd.to_datetime(["2024-03-01 10:00", None]).tz_localize("Asia/Tokyo"),
            "price": [Decimal("0.1"), Decimal(2)],
            "t": ["", "a"],
            "y": [0, 1],
        }
    )
    for data in (frame, pl.from_pandas(frame)):
        read = contents(learned(data))
        assert read["late"] == (Kind.TIMESTAMP, [datetime(2024, 3, 1, 1), None])
        assert read["at"] == (Kind.DATE, [date(2024, 3, 1), None])
        assert (read["price"][1], read["t"][1]) == ([0.1, 2], [None, "a"])


def test_nested_columns_are_left_out():
    assert list(learned(pl.DataFrame({"tags": [[1], [2]], "y": [0, 1]})).left_out) == ["tags"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (42, "not a table"),
        (np.zeros(3), "two dimensions"),
        ({"a": [1], "b": [1, 2]}, "'b' has 2 values"),
        ({"a": ["\ud800"]}, "not valid Unicode"),
        ({"a": 1}, r"use \[row\]"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "Two columns are named 'a'"),
    ],
)
def test_what_is_no_table(data, message):
    with pytest.raises(DataError, match=message):
        open_table(data)
