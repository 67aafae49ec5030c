"""How fast the exports run, and the tools that review rules. Name sections, or none for all."""

from collections import deque
from dataclasses import replace
from typing import Any

import rulegen
from benchmarks.timing import beside, in_turns, main_table, run_sections, seconds, timed
from rulegen.rules.conditions import Range
from rulegen.rules.spelling import comparisons


def plain_case(rules: rulegen.Rules) -> str:
    """The rule id as a person would write it for number columns: flat, and with no guards."""
    arms = []
    for rule in rules.rules:
        tests = [
            f"{test.column} {sign} {value}"
            for test in rule.conditions
            if isinstance(test, Range)
            for sign, value in comparisons(test)
        ]
        arms.append(f"WHEN {' AND '.join(tests)} THEN {rule.id}")
    return f"CASE {' '.join(arms)} ELSE 0 END"


def _tree(n_leaves: int) -> tuple[Any, rulegen.Rules]:
    from sklearn.tree import DecisionTreeClassifier

    frame = main_table(50_000)
    inputs = frame.drop("y")
    model = DecisionTreeClassifier(max_leaf_nodes=n_leaves, random_state=0).fit(inputs, frame["y"])
    return model, rulegen.from_sklearn(model)


def sql() -> None:
    import duckdb

    frame, connection = main_table(1_000_000), duckdb.connect()
    connection.from_arrow(frame.to_arrow()).create("scored")

    def duration(query: str, outputs: str) -> float:
        return seconds(lambda: connection.sql(f"SELECT {outputs} FROM ({query})").fetchall())

    def whole_and_plain(rules: rulegen.Rules) -> tuple[float, float]:
        whole = rules.export("sql", dialect="duckdb", table="scored")
        plain = f"SELECT *, {plain_case(rules)} AS rule FROM scored"
        return duration(whole, "sum(prediction), sum(confidence), sum(rule)"), duration(
            plain, "sum(rule)"
        )

    rules = rulegen.fit(frame.head(50_000), "y", max_rules=50, derive=False)
    ours, plain = whole_and_plain(rules)
    beside(f"DuckDB query, {len(rules.rules)} rules, 1M rows", ours, "One plain `CASE`", plain)
    ours, plain = whole_and_plain(_tree(500)[1])
    beside("DuckDB query, a tree of 500 leaves", ours, "Its flat `CASE`", plain)


def python(n_leaves: int) -> None:
    import m2cgen

    rows = main_table(50_000).drop("y").to_dicts()
    names, lists = list(rows[0]), [list(row.values()) for row in rows]
    model, rules = _tree(n_leaves)
    predict = _defined(rules.export("python"), "predict")
    score = _defined(m2cgen.export_to_python(model), "score")
    spent = in_turns(
        lambda: deque(map(predict, rows), maxlen=0),
        lambda: deque((score([row[name] for name in names]) for row in rows), maxlen=0),
        lambda: deque(map(score, lists), maxlen=0),
    )
    ours, from_mapping, from_list = (1e6 * duration / len(rows) for duration in spent)
    work = f"Python, a tree of {n_leaves} leaves"
    beside(work, ours, "m2cgen, from the same mapping", from_mapping, "µs")
    beside(work, ours, "m2cgen, from a ready list", from_list, "µs")


def _defined(source: str, name: str) -> Any:
    namespace: dict[str, Any] = {}
    exec(source, namespace)
    return namespace[name]


def reviewing() -> None:
    def text(n_rules: int) -> str:
        rules = (
            f'IF x{n % 20} > {n} AND job IN ("a", "b{n}") THEN {n % 2}  # why\n'
            for n in range(n_rules)
        )
        return "".join(rules) + "ELSE 0"

    long, short = (seconds(lambda n=n: rulegen.parse(text(n)), 3) for n in (10_000, 1_000))  # type: ignore[misc]
    beside("Parsing 10,000 rules", long, "1,000 rules", short)
    tree = _tree(201)[1]
    nested = rulegen.from_sql(tree.export("sql"))
    shuffled = replace(tree, rules=tree.rules[::-1])
    for name, other in ("its nested form", nested), ("its reverse", shuffled):
        found, spent = timed(lambda other=other: tree.diff(other))  # type: ignore[misc]
        beside(
            f"`diff` of 200 rules and {name}: {found.verdict}", spent, "Parsing 1,000 rules", short
        )


SECTIONS = {
    "sql": sql,
    "python": lambda: python(50),
    "python-500": lambda: python(500),
    "reviewing": reviewing,
}

if __name__ == "__main__":
    run_sections(SECTIONS)
