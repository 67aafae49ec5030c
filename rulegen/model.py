"""The rule set as users hold it: the plain data, with a method for each thing done with it."""

from dataclasses import dataclass, field, fields
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rulegen.errors import DataError, OptionError, look_up
from rulegen.export.formats import render
from rulegen.export.rule_table import render_html_table, rule_records
from rulegen.files import PathLike, write_text
from rulegen.rules.evaluation import Evaluation, evaluate_classes, evaluate_numbers
from rulegen.rules.importance import importances
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Decisions, decide
from rulegen.settings import deal_options
from rulegen.summary import Summary
from rulegen.table.options import FileOptions

if TYPE_CHECKING:
    from rulegen.table.source import Table


@dataclass(frozen=True, repr=False)
class Rules(RuleSet):
    """A rule set that can score tables and be exported.

    `data` is a path or a data frame, and `file_options` say how a file is written.
    `summary` is there after `fit`, and is not saved.
    """

    summary: Summary | None = field(default=None, compare=False)

    @classmethod
    def of(cls, rule_set: RuleSet, summary: Summary | None = None) -> "Rules":
        parts = {part.name: getattr(rule_set, part.name) for part in fields(RuleSet)}
        return cls(**parts, summary=summary)

    def decide(self, data: Any, **file_options: Any) -> Decisions:
        """Each row's `prediction`, `confidence`, `probabilities` and deciding `rule`."""
        return decide(self, _open(data, file_options).rows(self.used_columns))

    def predict(self, data: Any, **file_options: Any) -> NDArray[Any]:
        return self.decide(data, **file_options).prediction

    def predict_proba(self, data: Any, **file_options: Any) -> NDArray[np.float64]:
        """One column for each of `classes`."""
        if self.is_regression:
            raise OptionError("These rules predict a number, so they have no probabilities.")
        return self.decide(data, **file_options).probabilities

    def evaluate(self, data: Any, target: str | None = None, **file_options: Any) -> Evaluation:
        """Measure the rules on the rows that have a value in the target column."""
        target = target or self.target
        if target is None:
            raise OptionError("These rules do not name their target column. Pass --target.")
        table = _open(data, file_options)
        actual, known, classes = table.outcomes(target, self.classes)
        if not known.any():
            raise DataError(f"There are no rows with a value in {target!r} to evaluate on.")
        rows = table.rows(self.used_columns).take(np.flatnonzero(known))
        unlabelled = int((~known).sum())
        if self.is_regression:
            return evaluate_numbers(self, rows, actual[known], unlabelled)
        return evaluate_classes(self, rows, actual[known], classes, unlabelled)

    def export(self, format: str = "text", **options: Any) -> str:
        """The rules as "text", "python" or "sql", with the options of `rulegen export`."""
        return render(self, format, **options)

    def to_frame(self, library: str = "polars") -> Any:
        """One row for each rule and then the default, as a "polars" or "pandas" data frame."""
        look_up("library", library, dict.fromkeys(["polars", "pandas"]))
        records = rule_records(self)
        columns = {name: [record[name] for record in records] for name in records[0]}
        return import_module(library).DataFrame(columns)

    def importances(self) -> dict[str, float]:
        """Each used column's share of what the rules explain, from the largest down."""
        return importances(self)

    def save(self, path: PathLike) -> None:
        write_text(path, self.export("text"))

    def _repr_html_(self) -> str:
        return render_html_table(self)

    def __str__(self) -> str:
        return self.export("text")

    def __repr__(self) -> str:
        return (
            f"<Rules for {self.target!r}: {len(self.rules)} rules, {self.n_conditions} conditions>"
        )


def _open(data: Any, file_options: dict[str, Any]) -> "Table":
    from rulegen.table.source import open_table

    return open_table(data, *deal_options(file_options, FileOptions))
