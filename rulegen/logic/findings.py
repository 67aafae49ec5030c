"""What `check` reports."""

from dataclasses import asdict, dataclass, field
from typing import Any

from rulegen.logic.examples import Failure


@dataclass(frozen=True)
class Finding:
    """A rule that cannot do what it seems to. `kind` is its stable [code](review.md#check).

    `others` are the numbers of the rules that cause it. `text` is the rule itself, since its number
    may not stand in the file. A `misspelt` finding is about a statement, and has the rule 0.
    """

    kind: str
    rule: int
    message: str
    others: tuple[int, ...] = ()
    text: str = ""


@dataclass(frozen=True)
class Check:
    """The result of `check`. `proved` are the MONOTONE statements that hold, in words.

    `hash` is that of the rules, which their exports name. `examples` is the number that were run,
    with the rows of a table of them, and `failures` are those that did not get what they expect.
    """

    findings: list[Finding]
    proved: list[str] = field(default_factory=list)
    hash: str = ""
    examples: int = 0
    failures: list[Failure] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not (self.findings or self.failures)

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, **asdict(self)}
