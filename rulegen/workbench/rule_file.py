"""The one file that a workbench may write."""

import os
from pathlib import Path

from rulegen.support.errors import FileError
from rulegen.support.files import PathLike, reporting, write_text


class RuleFile:
    """It remembers what was on disk, so that it never writes over another's change."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(os.path.abspath(path))
        self._content = self._on_disk()

    @property
    def exists(self) -> bool:
        return self._content is not None

    def write(self, text: str) -> None:
        if self._on_disk() != self._content:
            raise FileError(
                f"{self.path.name} has changed on disk, so it was not saved. Your edits are still "
                "here. Download them as text, and compare the two files with rulegen diff."
            )
        write_text(self.path, text)
        self._content = text.encode()

    def _on_disk(self) -> bytes | None:
        with reporting(f"read {self.path.name!r}"):
            return self.path.read_bytes() if self.path.exists() else None
