"""Writing an export. A workbook needs a file, and Java and dbt take a name from theirs."""

from pathlib import Path
from typing import Any

import rulegen
from rulegen.cli.output import emit, note
from rulegen.support.errors import OptionError
from rulegen.support.files import replacing, reporting, write_text


def write_export(
    rules: rulegen.Rules, format: Any, options: dict[str, Any], output: Path | None
) -> None:
    if format == "excel":
        if output is None:
            raise OptionError("A workbook needs a file. Name it with -o, as in -o rules.xlsx.")
        content = rules.export("excel", **options)
        with replacing(output) as stream:
            stream.write(content)
    elif format == "dbt" and output and output.suffix == ".sql":
        _write_dbt(rules, _named_after(output, options), output)
    elif format == "java" and output and output.suffix == ".java":
        emit(rules.export("java", **_named_after(output, options)), output)
    else:
        emit(rules.export(format, **options), output)
        if format == "dbt":
            note("Note: With -o MODEL.sql, the model's tests are written beside it.")


def _named_after(output: Path, options: dict[str, Any]) -> dict[str, Any]:
    name = options.get("name") or output.stem
    if name.rpartition(".")[2] != output.stem:
        raise OptionError(f"With --name {name}, the file cannot be called {output.name!r}.")
    return options | {"name": name}


def _write_dbt(rules: rulegen.Rules, options: dict[str, Any], output: Path) -> None:
    """The tests go in schema.yml or, if that is another's, in a file named after the model."""
    from rulegen.export.sql.dbt_schema import SCHEMA_HEADING

    model, schema = rules.export("dbt", **options), rules.export("dbt_schema", **options)
    heading = SCHEMA_HEADING.format(output.stem).encode()
    paths = [output.with_name("schema.yml"), output.with_suffix(".yml")]
    with reporting(f"read the files beside {str(output)!r}"):
        ours = [path for path in paths if path.is_file() and path.read_bytes().startswith(heading)]
    if (path := next(iter(ours + [path for path in paths if not path.exists()]), None)) is None:
        raise OptionError(
            f"The model's tests would replace {paths[0].name} or {paths[1].name}, which rulegen "
            "did not write for it. Move one of them, or use --to dbt_schema."
        )
    write_text(output, model)
    write_text(path, schema)
    note(f"Wrote the model to {output}, and its tests to {path}.")
