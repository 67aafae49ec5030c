"""Running every output for real, and comparing it with scoring in memory."""

from dataclasses import fields

import numpy as np
import pytest

import rulegen
from rulegen.engines import spreadsheet
from rulegen.rules.columns import Kind, Values
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows, decide, matches
from tests.helpers.databases import (
    SQL_ENGINES,
    TABLE,
    connect,
    dialect_of,
    load,
    run_sql,
    sql_types,
)
from tests.helpers.exporting import render
from tests.helpers.programs import (
    PROGRAMS,
    as_answers,
    run_numpy,
    run_program,
    run_python,
    with_further,
)
from tests.helpers.reasons import points_by_hand, reasons_by_trial

ENGINES = ("text", "json", "python", "numpy", *SQL_ENGINES)

_PREFIX = "rulegen_"
_N_REASONS = 3
_DTYPES = {
    Kind.NUMBER: "float64",
    Kind.INTEGER: "int64",
    Kind.BOOLEAN: "bool",
    Kind.DATE: "datetime64[D]",
    Kind.TIMESTAMP: "datetime64[us]",
}


def typed_rows(columns, cells, count=None):
    """Rows from lists of Python values by column name, with None for a missing one."""
    typed = {column.name: _values(column.kind, cells[column.name]) for column in columns}
    return Rows(typed, len(next(iter(cells.values()))) if count is None else count)


def _values(kind, cells):
    missing = np.array([cell is None for cell in cells], dtype=bool)
    if kind is Kind.TEXT:
        labels = tuple(sorted({cell for cell in cells if cell is not None}))
        codes = [0 if cell is None else labels.index(cell) for cell in cells]
        return Values(np.array(codes, dtype=np.int32), missing, labels)
    fractions = kind is Kind.INTEGER and any(isinstance(cell, float) for cell in cells)
    filled = [0 if cell is None else cell for cell in cells]
    return Values(np.array(filled, dtype="float64" if fractions else _DTYPES[kind]), missing)


def plain_cells(rule_set, rows):
    """The columns that the rules use, as lists of Python values."""
    return {column.name: rows.columns[column.name].tolist() for column in rule_set.used_columns}


def in_memory(rule_set, rows):
    """Each row's (prediction, confidence, rule, probabilities), with None for what is unknown."""
    decisions = decide(rule_set, rows)
    return as_answers(
        decisions.prediction, decisions.confidence, decisions.rule, decisions.probabilities
    )


def assert_outputs_agree(
    rule_set, rows, engines=ENGINES, *, cells=None, types=None, probabilities=True, reasons=True
):
    """Each engine, running its export, gives every row the answer that memory gives it.

    `cells` and `types` store some columns in another form than their kind's own. A card is exported
    with its `reasons`, if it can have any.
    """
    n_reasons = n_reasons_for(rule_set) if reasons else None
    if engines in PROGRAMS:
        assert_program_agrees(engines, rule_set, rows, cells, reasons)
        return
    if rule_set.scale:
        cells = plain_cells(rule_set, rows) | (cells or {})
        for engine in [engines] if isinstance(engines, str) else engines:
            _check_points(engine, rule_set, rows, cells, types, n_reasons)
        return
    expected = in_memory(rule_set, rows)
    cells = plain_cells(rule_set, rows) | (cells or {})
    for engine in [engines] if isinstance(engines, str) else engines:
        if engine in ("text", "json"):
            imported = rulegen.parse(render(rule_set, engine))
            # Field by field, so that a subclass of RuleSet can be checked too.
            assert all(
                getattr(imported, f.name) == getattr(rule_set, f.name) for f in fields(RuleSet)
            )
            _assert_same(engine, in_memory(imported, rows), expected, cells)
        elif engine in ("python", "numpy"):
            run = run_python if engine == "python" else run_numpy
            answers = run(render(rule_set, engine), cells, rows.count)
            further = decide(rule_set, rows).further.values()
            _assert_same(engine, answers, with_further(expected, further), cells)
        else:
            _check_sql(
                engine,
                rule_set,
                sql_types(engine, rule_set, rows) | (types or {}),
                cells,
                expected,
                probabilities,
            )


def assert_program_agrees(language, rule_set, rows, cells=None, reasons=True):
    columns = rule_set.used_columns
    if language == "excel" and cells is None:
        records = spreadsheet.as_pasted(rule_set, rows)
        assert records
        rows = Rows.of(columns, records)
        cells = {column.name: [record[column.name] for record in records] for column in columns}
    cells, scale = plain_cells(rule_set, rows) | (cells or {}), rule_set.scale
    n_reasons = n_reasons_for(rule_set) if reasons else None
    expected = added_by_hand(rule_set, rows, reasons) if scale else in_memory(rule_set, rows)
    answers = run_program(language, rule_set, cells, rows.count, n_reasons)
    # A sheet keeps 15 digits, and a scorecard's probabilities are computed.
    near = 1e-14 if language == "excel" else 0
    further = with_further([()] * rows.count, decide(rule_set, rows).further.values())
    for at, (answer, wanted) in enumerate(zip(answers, expected, strict=True)):
        row = {name: values[at] for name, values in cells.items()}
        assert answer, row
        prediction, confidence, rule, shares, *reasons = wanted
        if isinstance(prediction, float):
            prediction = pytest.approx(prediction, rel=near, abs=0)
        assert (answer.prediction, answer.rule) == (prediction, rule), row
        if confidence is None:
            assert (answer.confidence, answer.probabilities) == (None, None), row
        else:
            assert [answer.confidence, *answer.probabilities] == pytest.approx(
                [confidence, *shares], rel=near, abs=1e-9 if scale else 0
            ), row
        assert tuple(answer.reasons) == (reasons[0] if reasons else ()), row
        assert list(answer.further) == [
            pytest.approx(one, rel=near, abs=0) if isinstance(one, float) else one
            for one in further[at]
        ], row


def n_reasons_for(rule_set):
    """An ensemble is run without reasons, since only then do the exports keep its trees."""
    scale = rule_set.scale
    return _N_REASONS if scale and not (scale.scores[1:] or rule_set.trees) else None


def added_by_hand(rule_set, rows, with_reasons=True):
    """Each row's (prediction, confidence, points, probabilities, reasons), in plain Python."""
    scale, classes, answers = rule_set.scale, rule_set.classes, []
    rows = rows.with_derived(rule_set)
    cells = {name: values.tolist() for name, values in rows.columns.items()}
    matched = [matches(rule, rows).tolist() for rule in rule_set.rules]
    n_reasons = n_reasons_for(rule_set) if with_reasons else None
    by_row = reasons_by_trial(rule_set, rows, n_reasons) if n_reasons else [()] * rows.count
    for row, reasons in enumerate(by_row):
        totals = {score.label: score.base for score in scale.scores}
        for rule, flags in zip(rule_set.rules, matched, strict=True):
            if flags[row]:
                value = rule.slope and cells[rule.conditions[0].column][row]
                totals[rule.outcome if classes else None] += points_by_hand(rule, value)
        winner, total = max(totals.items(), key=lambda pair: pair[1])
        if scale.multiplies:
            amounts = 2 ** (total / scale.step), 2 ** ((total - scale.scores[0].base) / scale.step)
            number, factor = (pytest.approx(one, rel=1e-9, abs=0) for one in amounts)
            answers.append((number, None, factor, (), reasons))
            continue
        if not classes:
            counted = max(total, 0) if scale.never_negative else total
            number = (
                counted / round(1 / scale.step)
                if scale.step in (0.1, 0.01, 0.001, 1e-7)
                else counted * scale.step
            )
            answers.append((number, None, total, (), reasons))
            continue
        if scale.actions:
            reached = {least: action for least, action in scale.actions if total >= least}
            action = reached[max(reached)] if reached else rule_set.default.outcome
            answers.append((action, None, total, (), reasons))
            continue
        odds = {s.label: 2 ** ((totals[s.label] - s.even) / scale.step) for s in scale.scores}
        if scale.cut_off is not None:
            odds[rule_set.default.outcome] = 1
            winner = winner if total >= scale.cut_off else rule_set.default.outcome
        shares = tuple(odds.get(label, 0) / sum(odds.values()) for label in classes)
        answers.append((winner, shares[classes.index(winner)], total, shares, reasons))
    return answers


def _by_row(prediction, confidence, points, shares, reasons):
    columns = (
        np.asarray(column).tolist() for column in (prediction, confidence, points, shares, reasons)
    )
    return list(zip(*columns, strict=True))


def _points_in_sql(engine, rule_set, cells, types, count, n_reasons):
    position, dialect = "position_in_table", dialect_of(engine)
    load(engine, {position: "INTEGER"} | types, {position: list(range(count))} | cells)
    shares = {f"probability_{c}": f"{_PREFIX}p{at}" for at, c in enumerate(rule_set.classes)}
    options = {
        "table": TABLE,
        "prefix": _PREFIX,
        "probabilities": bool(shares),
        "rename_output": shares,
    }
    names, table = run_sql(
        engine, render(rule_set, "sql", dialect=dialect, reasons=n_reasons, **options)
    )
    first, total = len(types) + 1, len(types) + 3 + len(shares)
    assert names[total] == f"{_PREFIX}{rule_set.scale.unit}"
    table = sorted(table, key=lambda row: row[0])
    bare = run_sql(
        engine, f"SELECT {position}, {render(rule_set, 'sql', dialect=dialect)} FROM {TABLE}"
    )
    predictions = [row[first] for row in table]
    if rule_set.scale.multiplies:
        # The bare CASE multiplies, and a query with reasons adds up logarithms.
        predictions = pytest.approx(predictions, rel=1e-9, abs=0)
    assert [row[1] for row in sorted(bare.rows)] == predictions
    typed = render(rule_set, "sql", db=connect(engine), reasons=n_reasons, **options)
    outputs = [row[first:] for row in table]
    if rule_set.scale.multiplies:
        # SQLite passes the factor on with 15 digits.
        outputs = [
            tuple(pytest.approx(x, rel=1e-12) if isinstance(x, float) else x for x in row)
            for row in outputs
        ]
    assert _outputs_of(engine, typed, len(names) - first) == outputs
    return [
        (*row[first : first + 2], row[total], row[first + 2 : total], row[total + 1 :])
        for row in table
    ]


def _check_points(engine, rule_set, rows, cells, types, n_reasons):
    if engine in ("text", "json"):
        imported = rulegen.parse(render(rule_set, engine))
        assert all(getattr(imported, f.name) == getattr(rule_set, f.name) for f in fields(RuleSet))
        found = decide(imported, rows)
        reasons = found.reasons(n_reasons) if n_reasons else [()] * rows.count
        answers = _by_row(
            found.prediction, found.confidence, found.basis, found.probabilities, reasons
        )
    elif engine == "python":
        answers = run_python(render(rule_set, engine, reasons=n_reasons), cells, rows.count)
    elif engine == "numpy":
        module = {}
        exec(render(rule_set, engine, reasons=n_reasons), module)
        answers = _by_row(*module["decide"](cells or {"unused": [0] * rows.count}))
    else:
        types = sql_types(engine, rule_set, rows) | (types or {})
        answers = _points_in_sql(engine, rule_set, cells, types, rows.count, n_reasons)
    for answer, wanted in zip(answers, added_by_hand(rule_set, rows, bool(n_reasons)), strict=True):
        prediction, confidence, points, shares, reasons = answer
        assert (prediction, points, tuple(filter(None, reasons))) == wanted[::2], (
            engine,
            answer,
            wanted,
        )
        assert type(points) is (float if rule_set.scale.multiplies else int), engine
        assert (None if confidence != confidence else confidence) == pytest.approx(
            wanted[1], abs=1e-9
        )
        if rule_set.gives_actions:
            shares = [share for share in shares or () if share is not None and share == share]
        assert tuple(shares or ()) == pytest.approx(wanted[3], abs=1e-9)


def _check_sql(engine, rule_set, types, cells, expected, probabilities):
    position = "position_in_table"
    load(engine, {position: "INTEGER"} | types, {position: list(range(len(expected)))} | cells)
    dialect = dialect_of(engine)
    if dialect in ("sqlite", "mysql"):
        # These have no booleans.
        expected = [(int(p) if isinstance(p, bool) else p, *rest) for p, *rest in expected]

    expression = render(rule_set, "sql", dialect=dialect)
    _, bare = run_sql(engine, f"SELECT {position}, {expression} FROM {TABLE}")
    predictions = [row[1:] for row in sorted(bare)]
    _assert_same(f"{engine} expression", predictions, [one[:1] for one in expected], cells)

    shares = {
        f"probability_{label}": f"{_PREFIX}p{index}"
        for index, label in enumerate(rule_set.classes * probabilities)
    }
    options = {
        "table": TABLE,
        "prefix": _PREFIX,
        "probabilities": bool(shares),
        "rename_output": shares,
    }
    names, table = run_sql(engine, render(rule_set, "sql", dialect=dialect, **options))
    outputs = [_PREFIX + "prediction", _PREFIX + "confidence", *shares.values(), _PREFIX + "rule"]
    assert len(names) == len(types) + 1 + len(outputs)
    assert (names[0], names[-len(outputs) :]) == (position, outputs)
    # The table's order is that of a plain scan: PostgreSQL may store rows out of loading order.
    same_order = [row[0] for row in table] == [row[0] for row in bare]
    # Trino scans in parallel, so even a plain scan has no order.
    assert same_order or engine == "trino", f"{engine} changed the order of the rows"
    answers = [row[-len(outputs) :] for row in sorted(table, key=lambda row: row[0])]
    wanted = [
        (p, c, *(probabilities or [None] * len(shares))[: len(shares)], rule)
        for p, c, rule, probabilities in expected
    ]
    _assert_same(f"{engine} query", answers, wanted, cells)
    typed = render(rule_set, "sql", db=connect(engine), **options)
    _assert_same(f"{engine} typed query", _outputs_of(engine, typed, len(outputs)), wanted, cells)


def _outputs_of(engine, query, count):
    rows = sorted(run_sql(engine, query).rows, key=lambda row: row[0])
    return [row[-count:] for row in rows]


def _assert_same(output, answers, expected, cells):
    assert len(answers) == len(expected), f"{output} gave {len(answers)} rows of {len(expected)}"
    for index, (answer, wanted) in enumerate(zip(answers, expected, strict=True)):
        if answer != wanted or list(map(type, answer)) != list(map(type, wanted)):
            row = {name: values[index] for name, values in cells.items()}
            raise AssertionError(f"{output} gave {answer}, not {wanted}, for row {index}: {row}")
