"""Rows and columns that are not data, in tables from spreadsheets and other programs."""

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

import rulegen
from rulegen.support.errors import DataError, OptionError
from tests.table.reading import contents, learned, listed, saved


def sales(n_rows):
    random = np.random.default_rng(0)
    amounts = random.integers(1, 20, (n_rows, 2)) * [1, 1.25]
    lines = "".join(f"{'ab'[i % 2]},{n:.0f},{y}\n" for i, (n, y) in enumerate(amounts))
    return lines, ",".join(map(str, amounts.sum(axis=0)))


def test_a_totals_row_is_known_beside_an_exposure(tmp_path):
    lines, sums = sales(30)
    with pytest.raises(DataError, match=r"row 32: .* totals row"):
        rulegen.fit(saved(tmp_path, f"shop,n,y\n{lines},{sums}\n"), "y", exposure="n")


@pytest.mark.parametrize("n_rows", [30, 6_000])
@pytest.mark.parametrize(("label", "below"), [("", 0), ("Gesamtergebnis", 0), ("Total", 3)])
def test_a_totals_row_is_known_by_its_sums(tmp_path, n_rows, label, below):
    lines, sums = sales(n_rows)
    path = saved(tmp_path, f"shop,n,y\n{lines}{label},{sums}\n" + "Mean,9,9.5\n" * below)
    with pytest.raises(DataError, match=rf"row {n_rows + 2}: .* --footer-rows {below + 1} "):
        learned(path)
    assert learned(path, {"footer_rows": below + 1}).rows.count == n_rows
    assert learned(path, {"footer_rows": 0}).rows.count == n_rows + below + 1


def test_subtotals_are_refused(tmp_path):
    lines, sums = sales(15)
    with pytest.raises(DataError, match=r"row 17: .* Remove the subtotals"):
        learned(saved(tmp_path, "shop,n,y\n" + f"{lines}North Total,{sums}\n" * 3))


def test_small_counts_that_add_up_by_chance_are_data(tmp_path):
    rows = "".join(f"{n},{i % 3},{'ab'[i % 2]}\n" for i, n in enumerate([1, 1, 1, 1, 4, 2] * 9))
    assert learned(saved(tmp_path, "n,m,y\n" + rows)).rows.count == 54


@pytest.mark.parametrize(
    ("title", "header"),
    [
        ("Loan report,,Date:,2024-01-01\n\n", "a,b,c,y"),
        ("Report:,Loans\nRun by:,Bob\n", "a,y"),
        ("", "a:,y"),
    ],
)
def test_captions_above_the_header(tmp_path, title, header):
    table = f"{header}\n" + "".join(f"{n}," * header.count(",") + f"c{n}\n" for n in (3, 5, 9))
    expected = contents(learned(saved(tmp_path, table)))
    assert list(expected) == header.split(",")
    assert contents(learned(saved(tmp_path, title + table))) == expected


def test_the_row_numbers_that_r_writes(tmp_path):
    rows = "".join(f'"{n}"\t{n % 7}\t"{"ab"[n % 2]}"\n' for n in range(1, 41))
    training = learned(saved(tmp_path, '"x"\t"y"\n' + rows))
    assert list(training.rows.columns) == ["x"]
    assert listed(training.rows.columns["x"])[:2] == [1, 2]


def test_a_cell_merged_down_a_column_fills_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [("region", "y"), ("north", "a"), (None, "a"), ("south", "b"), (None, "b")]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "a.xlsx")
    regions = learned(tmp_path / "a.xlsx").rows.columns["region"]
    assert listed(regions) == ["north", "north", "south", None]


def test_a_saved_pandas_index_is_not_learned_from(tmp_path):
    frame = pd.DataFrame({"x": [1, 2] * 50, "y": ["a"] * 50 + ["b"] * 50}).sample(
        80, random_state=0
    )
    frame.to_parquet(tmp_path / "a.parquet")
    for data in (tmp_path / "a.parquet", pa.Table.from_pandas(frame)):
        assert list(learned(data).rows.columns) == ["x"]


@pytest.mark.parametrize("name", ["userid", "loan_no", "member_number", "SK_ID_CURR"])
def test_more_names_of_ids(name):
    table = {name: [7 * n for n in range(40)], "x": [1, 2] * 20, "y": ["a", "b"] * 20}
    assert list(learned(table).left_out) == [name]


@pytest.mark.parametrize(("selection", "kept"), [("excluded: a", "b"), ("included: a", "a")])
def test_a_names_file_selects_attributes(tmp_path, selection, kept):
    saved(
        tmp_path,
        f"y.\na: continuous.\nb: continuous.\ny: p, q.\nattributes {selection}.",
        "t.names",
    )
    assert list(learned(saved(tmp_path, "1,2,p\n3,4,q\n", "t.data")).rows.columns) == [kept]


def test_json_by_columns_is_refused(tmp_path):
    text = pd.DataFrame({"x": [1, 2], "y": ["a", "b"]}).to_json()
    with pytest.raises(DataError, match="orient='records'"):
        learned(saved(tmp_path, text, "a.json"))


def test_a_folder_of_parquet_files_is_scored_in_order(tmp_path):
    for number in (0, 2):
        pd.DataFrame({"x": [number]}).to_parquet(tmp_path / f"part-{number}.parquet")
    rules = rulegen.parse("IF x > 1 THEN 1 ELSE 0")
    assert (
        rules.predict(tmp_path).tolist() == rules.predict(tmp_path / "*.parquet").tolist() == [0, 1]
    )


def test_columns_may_be_named_by_numbers_but_not_given_as_arrays():
    frame = pd.DataFrame({0: [1, 2] * 10, 1: ["a", "b"] * 10})
    assert rulegen.fit(frame, 1).predict(frame).tolist() == frame[1].tolist()
    for options in ({"target": frame[1]}, {"target": 1, "weight": np.ones(20)}):
        with pytest.raises(OptionError, match="name of a column"):
            rulegen.fit(frame, **options)


def test_categories_of_any_type_keep_their_order_in_any_container():
    frame = pd.DataFrame(
        {
            "grade": pd.Categorical([1.0, 1.5, 2.0], [2.0, 1.5, 1.0], ordered=True),
            "code": pd.Categorical([1, 5, 9]),
            "y": ["a", "b", "a"],
        }
    )
    for data in (frame, pa.Table.from_pandas(frame), pa.RecordBatch.from_pandas(frame)):
        assert [column.categories for column in learned(data).columns] == [
            ("2", "1.5", "1"),
            (1, 5, 9),
        ]
