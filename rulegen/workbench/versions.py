"""The versions of a workbench's rules and tree, for undo and redo."""

from collections import deque
from typing import NamedTuple

from rulegen.support.errors import OptionError
from rulegen.workbench.hand_tree import HandNode

# So many edits can be undone. A limit keeps the memory from growing with a day's work.
MOST_UNDOS = 200


class Snapshot(NamedTuple):
    """The rules are kept as their text, which is small, and is what the file will say."""

    text: str
    tree: HandNode


class History:
    """`number` changes whenever the `current` snapshot does."""

    def __init__(self, first: Snapshot) -> None:
        self.current, self.number = first, 0
        self.past: deque[Snapshot] = deque(maxlen=MOST_UNDOS)
        self.future: list[Snapshot] = []

    def add(self, snapshot: Snapshot) -> None:
        if snapshot != self.current:
            self.past.append(self.current)
            self.future.clear()
            self._go_to(snapshot)

    def join_last_two(self) -> None:
        """They are undone as one, as the many small moves of a slider should be."""
        if len(self.past) > 1:
            self.past.pop()

    def undo(self) -> None:
        if not self.past:
            raise OptionError("There is nothing to undo.")
        self.future.append(self.current)
        self._go_to(self.past.pop())

    def redo(self) -> None:
        if not self.future:
            raise OptionError("There is nothing to redo.")
        self.past.append(self.current)
        self._go_to(self.future.pop())

    def _go_to(self, snapshot: Snapshot) -> None:
        self.current, self.number = snapshot, self.number + 1
