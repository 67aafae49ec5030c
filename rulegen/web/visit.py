"""What the page needs to remember beside the workbench, so that a reload loses nothing."""

from collections.abc import Callable
from typing import Any, TypeVar

from rulegen.web.forms import Form
from rulegen.workbench.bench import Workbench
from rulegen.workbench.hand_tree import HandNode
from rulegen.workbench.suggesting import Suggestion

T = TypeVar("T")


class Visit:
    """`draft` is text that was typed but not yet applied. `last_edit` is a slider's version."""

    def __init__(self, bench: Workbench) -> None:
        self.bench = bench
        self.draft: str | None = None
        self.draft_of = ""
        self.last_edit = -1
        self._offers: dict[str, tuple[object, Any]] = {}

    def suggestions(self, kind: str, form: Form) -> list[Suggestion]:
        if kind == "rules":
            return self._offered(kind, (), self.bench.next_rules)
        if kind == "conditions":
            return self._offered(kind, (form.whole("rule"),), self.bench.next_conditions)
        share = form.number("share") / 100 if form.text("share").strip() else None
        return self._offered("tune", (share,), self.bench.tuning_edits)

    def splits(self, node: int, criterion: str) -> list[HandNode]:
        return self._offered("splits", (node, criterion or None), self.bench.splits)

    def _offered(self, kind: str, arguments: tuple[object, ...], find: Callable[..., T]) -> T:
        """The last offer of each kind is kept, so that taking one does not search again."""
        key = self.bench.history.number, arguments
        if kind not in self._offers or self._offers[kind][0] != key:
            self._offers[kind] = key, find(*arguments)
        found: T = self._offers[kind][1]
        return found
