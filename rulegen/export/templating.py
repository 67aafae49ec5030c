"""Filling the templates, which hold the shape of each output."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

LINE_WIDTH = 100


@cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("rulegen_templates", ""),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def fill(template: str, **context: object) -> str:
    return _environment().get_template(template).render(width=LINE_WIDTH, **context)
