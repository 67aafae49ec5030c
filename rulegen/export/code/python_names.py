"""Column names as Python variables."""

import keyword
import re
from collections.abc import Container, Iterable
from unicodedata import normalize

from rulegen.rules.spelling import is_visible

# What the generated function uses itself, and names that linters or readers would trip over.
_IN_USE = (
    "all any bool bytes cell date datetime decide dict dir filter float format frame hash id "
    "input int l len "
    "list map math matched max min next np object open predict property range round row set "
    "slice str sum super tuple type vars zip totals against"
)
_TAKEN = frozenset([*keyword.kwlist, *_IN_USE.split()])


def variables(names: Iterable[str], reserved: Container[str] = ()) -> dict[str, str]:
    """A distinct variable for each column, as near to its name as Python allows."""
    chosen: dict[str, str] = {}
    used: set[str] = set()
    for name in names:
        stem = _sanitised(name)
        stem = variable = stem + "_" * (stem in reserved)
        suffix = 1
        while variable in used:
            suffix += 1
            variable = f"{stem.rstrip('_')}_{suffix}"
        chosen[name] = variable
        used.add(variable)
    return chosen


def _sanitised(name: str) -> str:
    # Python compares identifiers in NFKC, so two names must differ in that form.
    letters = "".join(
        character if f"_{character}".isidentifier() and is_visible(character) else "_"
        for character in normalize("NFKC", normalize("NFKC", name).lower())
    )
    stem = re.sub("_+", "_", letters).strip("_")
    if not stem.isidentifier():
        stem = f"column_{stem}".rstrip("_")
    return f"{stem}_" if stem in _TAKEN else stem
