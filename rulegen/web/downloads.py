"""The files that the page offers. Each is made from the rules as they stand, saved or not."""

from typing import Any, NamedTuple

from rulegen.export.formats import FORMATS
from rulegen.support.errors import OptionError, look_up
from rulegen.web.forms import Form
from rulegen.workbench.bench import Workbench


class Download(NamedTuple):
    title: str
    ending: str


DOWNLOADS = {
    "report": Download("The report", ".html"),
    "text": Download("Rule text", ".rules"),
    "excel": Download("Excel workbook", ".xlsx"),
    "markdown": Download("Decision table in Markdown", ".md"),
    "csv": Download("Decision table in CSV", ".csv"),
    "python": Download("Python", ".py"),
    "numpy": Download("Python with numpy", "_numpy.py"),
    "javascript": Download("JavaScript", ".js"),
    "java": Download("Java", ".java"),
    "pmml": Download("PMML", ".pmml"),
    "dmn": Download("DMN", ".dmn"),
    "json": Download("JSON", ".json"),
    "tree": Download("The tree, as a picture", "_tree.svg"),
    "sql": Download("SQL", ".sql"),
    "dbt": Download("dbt model", "_scored.sql"),
    "dbt_schema": Download("Tests of that model", "_scored.yml"),
}
# These need a dialect and a table.
IN_SQL = [name for name in DOWNLOADS if name in FORMATS and "dialect" in FORMATS[name].options]
_JAVA_CLASS = "Rules"


def download_of(bench: Workbench, form: Form) -> tuple[str, bytes]:
    """The file's name and its content."""
    format: Any = form.text("format")
    ending, stem = look_up("format", format, DOWNLOADS).ending, bench.file.path.stem
    options: dict[str, Any] = {}
    if format in IN_SQL:
        options = {name: form.text(name).strip() or None for name in ("dialect", "table")}
        if format != "sql" and not options["table"]:
            raise OptionError("For dbt, fill in the table that the model is to read.")
        # dbt names a model after its file, and the tests name the model after its table.
        stem = stem if format == "sql" else (options["table"] or "").rpartition(".")[2]
    elif format == "java":
        options["name"] = stem = _JAVA_CLASS
    if format == "report":
        weight = bench.rows.options.get("weight")
        content = bench.rules.report(bench.rows.table, weight=weight)  # type: ignore[arg-type]
    else:
        content = bench.draw() if format == "tree" else bench.rules.export(format, **options)
    return stem + ending, content if isinstance(content, bytes) else content.encode()
