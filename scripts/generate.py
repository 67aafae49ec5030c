"""Rewrite the files that are made from the code: `python -m scripts.generate`."""

from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Each writer is imported in its turn, since the reference needs the keywords to be up to date.
WRITERS = {
    "rulegen/api/keywords.py": "scripts.keywords",
    "docs/reference/api.md": "scripts.reference",
    "docs/reference/gallery.md": "scripts.gallery",
}


def text_of(path: str) -> str:
    return str(import_module(WRITERS[path]).text())


if __name__ == "__main__":
    for path in WRITERS:
        (ROOT / path).write_text(text_of(path), encoding="utf-8", newline="\n")
