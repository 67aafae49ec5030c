"""Writing an export. A workbook needs a file, and Java and dbt take a name from theirs."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import rulegen
from rulegen.cli.output import emit, note
from rulegen.support.errors import OptionError
from rulegen.support.files import read_text, replacing, reporting


def write_export(
    rules: rulegen.Rules, format: Any, options: dict[str, Any], output: Path | None
) -> None:
    if format == "excel":
        if output is None:
            raise OptionError("A workbook needs a file. Name it with -o, as in -o rules.xlsx.")
        content = rules.export("excel", **options)
        with replacing(output) as stream:
            stream.write(content)
    elif format == "dbt_models" and not (output and output.suffix == ".sql"):
        raise OptionError("dbt's models need files. Name the last with -o, as in -o scored.sql.")
    elif format in ("dbt", "dbt_models") and output and output.suffix == ".sql":
        _write_dbt(rules, _named_after(output, options), output)
    elif format == "dbt_schema" and output:
        _write_together({output: _schema_in(output, rules, options)})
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
    """Each file is merged with what is there, and none is written unless all can be."""
    from rulegen.export.sql.dbt_model_file import has_unsealed_query, merged_model

    old, schema_path = _text_of(output), _schema_path(output)
    *parts, last = rules.export("dbt_models", **options).values()
    paths = [output.with_stem(f"{output.stem}_part_{n}") for n in range(1, len(parts) + 2)]
    texts = {
        path: merged_model(_text_of(path), model, str(path))
        for path, model in [*zip(paths, parts, strict=False), (output, last)]
    }
    texts[schema_path] = _schema_in(schema_path, rules, options)
    copy = output.with_name(f"{output.name}.bak")
    if has_unsealed_query(old):
        if _text_of(copy) not in ("", old):
            raise OptionError(f"The old model would be kept as {copy}. Move that file away first.")
        texts[copy] = old
    _write_together(texts)
    note(f"Wrote the model to {output}, and its tests to {schema_path}.")
    if parts:
        note(f"It is too large for one view, so it reads {paths[0].name} to {paths[-2].name}.")
    if paths[-1].exists():
        note(f"Note: The model no longer reads {paths[-1]} or any later part. Delete those.")
    if copy in texts:
        note(f"Note: The old query had no checksum to show any edits, so it is kept in {copy}.")


def _schema_path(model: Path) -> Path:
    """The file beside the model that describes it, or else schema.yml, or else MODEL.yml."""
    from rulegen.export.sql.dbt_schema_file import describes

    with reporting(f"read the files beside {str(model)!r}"):
        paths = sorted([*model.parent.glob("*.yml"), *model.parent.glob("*.yaml")])
    usual = model.with_name("schema.yml")
    describing = (path for path in paths if describes(_text_of(path), model.stem))
    return next(describing, model.with_suffix(".yml") if usual.exists() else usual)


def _schema_in(path: Path, rules: rulegen.Rules, options: dict[str, Any]) -> str:
    from rulegen.export.sql.dbt import model_name
    from rulegen.export.sql.dbt_schema_file import merged_schema

    schema = rules.export("dbt_schema", **options)
    model = model_name(options.get("table"), options.get("name"))
    return merged_schema(_text_of(path), schema, model, str(path))


def _text_of(path: Path) -> str:
    """With plain line ends. It is empty if there is no such file."""
    return read_text(path).replace("\r\n", "\n") if path.is_file() else ""


def _write_together(texts: dict[Path, str]) -> None:
    """No file is replaced until all are drafted. Each keeps its kind of line end."""
    with ExitStack() as stack:
        for path, text in texts.items():
            has_crlf = path.is_file() and read_text(path).partition("\n")[0].endswith("\r")
            content = text.replace("\n", "\r\n") if has_crlf else text
            stack.enter_context(replacing(path)).write(content.encode())
