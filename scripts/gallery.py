"""docs/reference/gallery.md: every export of one small rule set, as rulegen writes it."""

import io

import openpyxl

import rulegen
from rulegen.api.keywords import ExportFormat
from scripts.generate import ROOT

_RULES = """
PREDICT status AS ONE OF ("bad", "good")
RULE 1 "In arrears": IF arrears = "yes" THEN "bad"
RULE 2 "Low income": IF income <= 1200 THEN "bad"
ELSE "good"
COLUMN arrears CATEGORY ("no", "yes") TRIMMED
COLUMN income NUMBER
"""
_CARD = """
PREDICT status AS ONE OF ("bad", "good")
DECIDE BY POINTS
SCALE 20 POINTS DOUBLE THE ODDS
BASE 528 POINTS FOR "good" ODDS 50 TO 1 AT 600
CHARACTERISTIC income REASON "Income is too low" CODE "R01"
RULE 1: IF income <= 1200 THEN -20 POINTS
RULE 2: IF 1200 < income <= 2200 THEN -6 POINTS
RULE 3: IF income > 2200 THEN +9 POINTS
CHARACTERISTIC arrears REASON "Payments are in arrears" CODE "R02"
RULE 4: IF arrears = "yes" THEN -40 POINTS
RULE 5: IF arrears = "no" THEN +10 POINTS
FROM 500 POINTS THEN "good"
ELSE "bad"
COLUMN arrears CATEGORY ("no", "yes") TRIMMED
COLUMN income NUMBER
"""
_DBT: rulegen.ExportOptions = {"dialect": "duckdb", "table": "loans", "plain": True}
# Each one's title, its language, and its format with options.
_Export = tuple[str, str, ExportFormat, rulegen.ExportOptions]
_EXPORTS: list[_Export] = [
    ("Rule text", "text", "text", {}),
    ("A plain CASE", "sql", "sql", {"dialect": "postgres", "plain": True}),
    ("A plain query", "sql", "sql", {"dialect": "duckdb", "table": "loans", "plain": True}),
    ("A query for any storage", "sql", "sql", {"dialect": "postgres", "table": "loans"}),
    ("A dbt model", "sql", "dbt", _DBT),
    ("Its schema.yml", "yaml", "dbt_schema", _DBT),
    ("Python", "python", "python", {}),
    ("numpy", "python", "numpy", {}),
    ("JavaScript", "js", "javascript", {}),
    ("Java", "java", "java", {"name": "com.example.LoanRules"}),
    ("PMML", "xml", "pmml", {}),
    ("DMN", "xml", "dmn", {}),
    ("JSON", "json", "json", {}),
    ("Markdown", "markdown", "markdown", {}),
    ("CSV", "text", "csv", {}),
]
_OF_THE_CARD: list[_Export] = [
    ("A scorecard", "markdown", "markdown", {}),
    ("Its plain CASE", "sql", "sql", {"dialect": "postgres", "plain": True}),
    ("Its query with reasons", "sql", "sql", {**_DBT, "reasons": 2}),
    ("Its Python with reasons", "python", "python", {"reasons": 2}),
    ("Its PMML with reasons", "xml", "pmml", {"reasons": 2}),
]
# A longer export is folded away.
_MOST_LINES_SHOWN = 45


def text() -> str:
    rules = rulegen.parse(_RULES).refresh(ROOT / "examples" / "loans-synthetic.csv")
    parts = [
        "# Every export of one rule set",
        "`python -m scripts.generate` writes this page, and a test checks that it is current."
        "\n[Exports](exports.md) and [SQL](sql.md) explain the formats. "
        "[A scorecard](#a-scorecard) follows at the end.",
        *_sections(rules, _EXPORTS),
        *_workbook(rules),
        *_sections(rulegen.parse(_CARD), _OF_THE_CARD),
    ]
    return "\n\n".join(parts) + "\n"


def _sections(rules: rulegen.Rules, exports: list[_Export]) -> list[str]:
    parts = []
    for title, language, format, options in exports:
        flags = (f"--{name}" + f" {value}" * (value is not True) for name, value in options.items())
        exported = rules.export(format, **options).replace("\r\n", "\n")
        block = f"```{language}\n{exported}```"
        if (n_lines := exported.count("\n")) > _MOST_LINES_SHOWN:
            block = f"<details><summary>{n_lines} lines</summary>\n\n{block}\n\n</details>"
        parts += [f"## {title}", f"`{' '.join(['--to', format, *flags])}`", block]
    return parts


def _workbook(rules: rulegen.Rules) -> list[str]:
    book = openpyxl.load_workbook(io.BytesIO(rules.export("excel")))
    header, *rows = (row for row in book["Rules"].values if row[2])
    table = [header, ["---"] * len(header), *rows]
    formulas = (
        f"{cell.coordinate}, {title.value}: {cell.value}"
        for title, cell in zip(book["Scores"][1], book["Scores"][2], strict=True)
        if title.value in ("prediction", "Rule 1", "Rule 2", "Place of the rule")
    )
    return [
        "## Excel",
        "`--to excel`. The sheet Rules has this table:",
        "\n".join(
            f"| {' | '.join('' if cell is None else str(cell) for cell in row)} |" for row in table
        ),
        "These formulas of the sheet Scores decide its first row. "
        "H and I hold the inputs, once they are read.",
        "```text\n" + "\n".join(formulas) + "\n```",
    ]
