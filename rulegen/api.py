"""The functions of the public surface. Learning and table reading load only when called."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rulegen.export.formats import render
from rulegen.files import PathLike, read_text
from rulegen.model import Rules
from rulegen.parse.document import read_document
from rulegen.parse.rule_text import parse_rules
from rulegen.settings import Settings, deal_options
from rulegen.summary import Summary
from rulegen.table.options import ColumnOptions, FileOptions
from rulegen.table.training import TrainingSet

if TYPE_CHECKING:
    from rulegen.comparison import Comparison
    from rulegen.grown import DecisionTree


def fit(data: Any, target: str, *, estimate: bool = False, **options: Any) -> Rules:
    """Learn rules that predict the target column from the others.

    `data` is a path, or a pandas, polars or Arrow table. The keyword arguments are the options of
    `rulegen fit`, with underscores for hyphens. With `estimate`, the search is repeated without
    some of the rows, and `summary.estimate` tells how it did on those.
    """
    training, settings = prepare(data, target, options)
    from rulegen.learning import learn_rules
    from rulegen.validation import estimate_error

    rule_set = learn_rules(training, settings)
    held_out = estimate_error(training, settings) if estimate else None
    return Rules.of(rule_set, Summary.of(rule_set, training, settings, held_out))


def grow(data: Any, target: str, **options: Any) -> "DecisionTree":
    """Grow and prune one tree. The arguments are those of `fit`."""
    training, settings = prepare(data, target, options)
    from rulegen.grown import DecisionTree

    return DecisionTree(training, settings)


def compare(data: Any, target: str, **options: Any) -> "Comparison":
    """Cross-validate every method. The arguments are those of `rulegen compare`."""
    training, settings = prepare(data, target, options)
    from rulegen.comparison import compare_methods

    return compare_methods(training, settings)


def parse(text: str, source: str = "<text>", strict: bool = True) -> Rules:
    """Read rule text, or the JSON export. `source` names it in errors.

    A category that is nearly a declared one is refused as a slip, unless `strict` is off.
    """
    if text.lstrip("\ufeff \t\r\n").startswith("{"):
        text = render(read_document(text.lstrip("\ufeff"), source), "text")
        source += ", as rule text"
    return Rules.of(parse_rules(text, source, strict))


def load(path: PathLike, strict: bool = True) -> Rules:
    """Read a file of rule text or JSON. Nothing in it is run."""
    return parse(read_text(path), str(path), strict)


def from_sql(sql: str, dialect: str | None = None, source: str = "<sql>") -> Rules:
    """Import a CASE expression, with SQL's logic for NULL kept exactly."""
    from rulegen.importing.sql import import_case

    return Rules.of(import_case(sql, source, dialect))


def from_sklearn(
    tree: Any, feature_names: Sequence[str] | None = None, target: str | None = None
) -> Rules:
    """Import a fitted decision tree. The rules predict exactly as it does."""
    from rulegen.importing.sklearn_trees import import_tree

    return Rules.of(import_tree(tree, feature_names, target))


def prepare(data: Any, target: str, options: dict[str, Any]) -> tuple[TrainingSet, Settings]:
    from rulegen.table.prepare import training_set
    from rulegen.table.source import open_table

    file_options, column_options, settings = deal_options(
        {"target": target, **options}, FileOptions, ColumnOptions, Settings
    )
    return training_set(open_table(data, file_options), column_options), settings
