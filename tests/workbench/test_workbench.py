"""The workbench through Python. Its figures are compared with polars' and with `evaluate`'s."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import rulegen
from rulegen.workbench import bins, edits
from rulegen.workbench.versions import MOST_UNDOS
from tests.helpers.policies import CARD, LIST
from tests.helpers.tables import LOANS, PENGUINS

FRAME = pl.read_csv(LOANS)


def test_the_figures_of_an_edit_are_those_of_the_rows(opened):
    bench = opened(LIST)
    bench.apply(edits.with_threshold(bench.editable, 1, 1, "low", 12000))
    first = ((pl.col("home") != "owner") & (pl.col("amount") >= 12000)).fill_null(False)
    is_bad, flagged = pl.col("status") == "bad", first | (pl.col("arrears") == "yes")
    for at, is_in in enumerate((~bench.rows.is_held_out, bench.rows.is_held_out)):
        part, sums = FRAME.filter(is_in), bench.figures.by_rule[1][at]
        cases = part.filter(first & is_bad)
        assert sums == (*[len(part.filter(first))] * 2, len(cases), cases["amount"].sum())
        caught = len(part.filter(flagged & is_bad)) / len(part.filter(is_bad))
        assert bench.figures.totals["caught"][at] == pytest.approx(caught)
    moved = first & (pl.col("amount") < 14000) & (pl.col("arrears") != "yes")
    assert bench.changed.sum() == len(FRAME.filter(moved)) > 0
    assert bench.rows.is_held_out.sum() == len(FRAME) // 5


def test_saving_keeps_comments_and_names_and_counts_afresh(opened):
    bench = opened(LIST)
    bench.apply(edits.with_threshold(bench.editable, 1, 1, "low", 12000))
    bench.apply(edits.with_rule_moved(bench.editable, 2, -1))
    assert bench.file.path.read_text() == LIST
    bench.save()
    saved = rulegen.load(bench.file.path)
    assert all(line in saved.export() for line in LIST.splitlines() if line.startswith("#"))
    assert [rule.name for rule in saved.rules] == [None, "Large loan"]
    assert saved == saved.refresh(LOANS)
    assert not bench.has_unsaved_edits
    assert not bench.changed.any()


@pytest.mark.parametrize("text", [LIST, None])
def test_a_change_on_disk_is_never_written_over(opened, text):
    bench = opened(text, LOANS, "status")
    bench.file.path.write_text("Somebody else's work")
    with pytest.raises(rulegen.FileError, match="changed on disk"):
        bench.save()
    assert [path.read_text() for path in bench.file.path.parent.iterdir()] == [
        "Somebody else's work"
    ]


def test_a_bad_edit_changes_nothing(opened):
    bench, card = opened(LIST), opened(CARD)
    for one, edit, message in (
        (bench, lambda r: edits.parse_conditions(r, "amout > 5"), "Did you mean 'amount'"),
        (bench, lambda r: edits.parse_conditions(r, "age > 1 THEN 2 IF age > 3"), "only cond"),
        (
            bench,
            lambda r: edits.with_conditions(r, 1, edits.parse_conditions(r, "amount < 9")),
            "both",
        ),
        (bench, lambda r: edits.with_ticks(r, 2, 0, {"yes": False}), "every row or none"),
        (bench, lambda r: edits.without_rule(r, 0), "ELSE"),
        (card, lambda r: edits.with_threshold(r, 1, 0, "high", 9500), "Merge the bins instead"),
        (card, lambda r: bins.with_cut_off(r, 1, 500), "neighbour"),
        (card, lambda r: bins.with_bins_merged(r, 1, 3, 0), "neighbours"),
    ):
        with pytest.raises(rulegen.RulegenError, match=message):
            one.apply(edit(one.editable))
        assert (one.has_unsaved_edits, len(one.history.past)) == (False, 0)
    with pytest.raises(rulegen.RulegenError, match="cannot change here"):
        bench.apply_text(bench.text.replace("PREDICT status", "PREDICT arrears2"))


def test_a_bin_of_one_amount_is_a_neighbour_too(opened):
    bench = opened(CARD.replace("5000 < amount <= 9000", "amount = 9000").replace("<= 5", "< 9"))
    bench.apply(edits.with_threshold(bench.editable, 1, 0, "high", 8000))
    assert "RULE 2: IF 8000 <= amount <= 9000" in bench.text
    bench.history.undo()
    bench.merge_bins(2, 3)
    assert "RULE 2: IF amount >= 9000" in bench.text


def test_side_effects_are_told(opened, caplog):
    card = opened(
        CARD.replace("CHARACTERISTIC job", "CHARACTERISTIC job IF job IS MISSING THEN 5 POINTS")
    )
    for is_ticked in True, False:
        card.apply(edits.with_ticks(card.editable, 4, 0, {None: is_ticked}))
    bench = opened(f'{LIST} EXAMPLE "Small": home = "rent", amount = 9000 GIVES "good"')
    bench.apply(edits.with_threshold(bench.editable, 1, 1, "low", 8000))
    tests = edits.parse_conditions(bench.editable, 'arrears = "yes" AND age > 30')
    bench.apply(edits.with_rule(bench.editable, tests, "good"))
    assert [text.removeprefix("Note: ") for text in caplog.messages][-4:] == [
        "Bin 6 is gone.",
        f"No bin of job holds {FRAME['job'].null_count()} rows, so there it is neutral.",
        'The example "Small" fails: its prediction is "bad", not "good".',
        "Rule 3 has no rows. Earlier rules may take them all.",
    ]


def test_another_output_is_a_change(opened):
    bench = opened(LIST.replace('"yes" THEN "bad"', '"yes" THEN "bad" SET code = "A", fee = 5'))
    assert not bench.changed.any()
    bench.apply_text(bench.text.replace('"A"', '"B"'))
    assert (bench.changed == bench.figures.rows_of(2)).all()


def test_a_slope_goes_on_where_its_bin_grows(opened):
    bench = opened(CARD.replace("THEN 0 POINTS", "THEN 0 POINTS PLUS 3 FOR EACH 1000"))
    bench.apply(edits.with_threshold(bench.editable, 1, 0, "high", 3500))
    rows = {"amount": [3500, 3600, 4000, 7000], "job": [None] * 4}
    assert (bench.rules.decide(rows).points - 450).tolist() == [-10, -6, -3, 6]


def test_leaves_after_rules_leave_else_its_rows(opened):
    bench = opened(LIST)
    bench.split(1, 'arrears = "yes"')
    bench.split(3, 'job = "part-time"')
    bench.add_leaves()
    assert [rule.outcome for rule in bench.rules.rules] == ["bad"] * 3


def test_a_new_column_brings_no_rare_value_into_the_file(opened):
    towns = ["Leeds", "York"] * 999 + ["Mrs Smith's farm"] * 2
    bench = opened(LIST, FRAME.with_columns(town=pl.Series(towns)))
    bench.apply(
        edits.with_conditions(
            bench.editable, 2, edits.parse_conditions(bench.editable, 'town = "York"')
        )
    )
    bench.apply_text(bench.text.replace("amount >= 14000", "amount >= 14000 AND age > 20"))
    assert [column.name for column in bench.rules.columns][4:] == ["town", "age"]
    assert "Smith" not in bench.rules.export()


@pytest.mark.slow
def test_nothing_is_learned_from_the_held_out_rows(opened):
    """A leak in those rows alone would be the best split and the best rule."""
    is_held_out = opened(LIST).rows.is_held_out
    leak = (FRAME["status"] == "bad").to_numpy() & is_held_out
    bench = opened(LIST, FRAME.with_columns(leak=leak * 1))
    assert (bench.rows.is_held_out == is_held_out).all()
    offers = [*bench.next_rules(), *bench.next_conditions(2), *bench.tuning_edits(0.1)]
    assert len(offers) > 5
    assert not any("leak" in one.rule_set.tested_values for one in offers)
    assert all(split.children[0].condition.column != "leak" for split in bench.splits(1))


@pytest.mark.slow
def test_only_so_many_edits_are_remembered(opened):
    bench = opened(LIST)
    for amount in range(MOST_UNDOS + 5):
        bench.apply(edits.with_threshold(bench.editable, 1, 1, "low", amount))
    assert len(bench.history.past) == MOST_UNDOS


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "target"), [(LOANS, "status"), (LOANS, "income"), (PENGUINS, "species")]
)
def test_the_leaves_of_a_tree_keep_their_rows_as_rules(opened, data, target):
    bench = opened(None, data, target)
    bench.split(1, "amount > 12000" if data == LOANS else "bill_length_mm > 44")
    bench.grow(3)
    bench.grow(2, "significance")
    leaves = [node.sums for node in bench.nodes() if not node.place.node.children]
    bench.add_leaves()
    *rules, default = bench.figures.by_rule.values()
    assert (np.array(rules), default.training.rows) == (pytest.approx(np.array(leaves)), 0)
    assert "Node 5" in bench.draw()
    assert f"Decision tree for {target}" in bench.rules.report(data)


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["first", "points"])
@pytest.mark.parametrize(("target", "figure"), [("status", "accuracy"), ("amount", "r2")])
def test_learned_rules_have_the_figures_of_evaluate(opened, policy, target, figure):
    bench = opened(None, LOANS, target)
    bench.learn(policy)
    bench.save()
    evaluation = rulegen.load(bench.file.path).evaluate(FRAME.filter(bench.rows.is_held_out))
    assert bench.figures.totals[figure].held_out == pytest.approx(getattr(evaluation, figure))
    if "auc" in bench.figures.totals:
        assert bench.figures.totals["auc"].held_out == pytest.approx(evaluation.card.ranking.auc)


@pytest.mark.slow
def test_dates_weights_and_rows_without_an_outcome(opened):
    days = [date(2024, 1, 1) + timedelta(at // 4) for at in range(len(FRAME))]
    status = pl.when(pl.col("age") > 20).then("status")
    frame = FRAME.with_columns(status, day=pl.Series(days), w=pl.col("age") % 3 + 1)
    bench = opened(LIST, frame, weight="w", time="day")
    labelled = frame.drop_nulls("status")
    assert bench.n_unlabelled == len(frame) - len(labelled) > 0
    assert labelled.filter(bench.rows.is_held_out)["day"].min() > date(2025, 1, 1)
    assert sum(part.weight for part in bench.figures.whole) == labelled["w"].sum()
    bench = opened(LIST, frame.with_columns(pl.col("day").shuffle(0)))
    tests = edits.parse_conditions(bench.editable, 'day >= "2024-06-01"')
    bench.apply(edits.with_conditions(bench.editable, 2, tests))
    assert all(isinstance(cut, date) for cut in bench.profile(2, 1).cuts)
