"""Which groups of options each public function takes.

Each name in `OPTION_SETS` is a TypedDict in the generated `keywords` module. A function takes the
set by annotating `**options: Unpack[FitOptions]`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated

from rulegen.engines.options import Destination, Location, TypedTable
from rulegen.export.options import FormatDetails
from rulegen.export.sql.options import QueryShape, SqlNames
from rulegen.learn.settings import (
    Aims,
    CardScale,
    DerivedValues,
    Deriving,
    Growing,
    Mistakes,
    PruningOptions,
    Running,
    Seeking,
    SpecialValues,
)
from rulegen.learn.tuning.options import Editing
from rulegen.measure.options import Measuring
from rulegen.support.errors import OptionError, suggest
from rulegen.support.options import About, Option, OptionGroup, flag, options_of
from rulegen.table.options import ColumnOptions, FileOptions


@dataclass(frozen=True)
class CrossValidation(OptionGroup):
    """`compare` reads `Settings.folds` as its own folds, so it describes that option afresh."""

    title = "Cross-validation"

    folds: Annotated[int | None, About("The number of folds. Default: 10.", "N")] = None


@dataclass(frozen=True)
class OptionSet:
    """The options of `groups`, but for those named in `without`.

    `refusals` has a better message than "There is no option" for some that users may try.
    """

    groups: tuple[type[OptionGroup], ...]
    without: tuple[str, ...] = ()
    refusals: Mapping[str, str] = field(default_factory=dict)

    @property
    def options(self) -> list[Option]:
        return [option for group in self.groups for option in self.options_in(group)]

    def options_in(self, group: type[OptionGroup]) -> list[Option]:
        return [option for option in options_of(group) if option.name not in self.without]

    def refuse_unknown(self, names: Iterable[str], known: list[str]) -> None:
        """`known` has every parameter of the function, since any of them may have been meant."""
        for name in names:
            if name in self.refusals:
                raise OptionError(self.refusals[name])
            if name not in known:
                raise OptionError(f"There is no option {name!r}.{suggest(name, known)}")


_FOR_RULES_ONLY = {
    option.name: f"{flag(option.name)} shapes rules, not one tree. Use it with fit."
    for group in (Aims, SpecialValues, CardScale, Seeking, Deriving)
    for option in options_of(group)
}
_IN_OPTIONS = {
    option.name: f"Give {option.name} to an estimator as options={{{option.name!r}: …}}."
    for option in options_of(ColumnOptions)
}
_VALUES = (DerivedValues, SpecialValues)
_AIMS = (Aims, *_VALUES)
_FOR_CLASSES = (*_AIMS, CardScale, Seeking, Mistakes)
_LEARNING = (Deriving, Growing, PruningOptions)

OPTION_SETS = {
    "FitOptions": OptionSet(
        (*_FOR_CLASSES, ColumnOptions, *_LEARNING, Running, FileOptions, Location)
    ),
    "GrowOptions": OptionSet(
        (Growing, PruningOptions, DerivedValues, Mistakes, ColumnOptions, Running, FileOptions),
        without=("amount", "time", "group", "derive", "exposure"),
        refusals=_FOR_RULES_ONLY,
    ),
    "CompareOptions": OptionSet(
        (CrossValidation, *_VALUES, Seeking, Mistakes, ColumnOptions, Running, FileOptions),
        without=("max_share", "min_precision", "action", "otherwise"),
    ),
    "ClassifierOptions": OptionSet(
        (*_FOR_CLASSES, *_LEARNING), without=("action", "otherwise", "loss"), refusals=_IN_OPTIONS
    ),
    # The first five need classes. scikit-learn's checks take a regressor's alpha for a penalty.
    "RegressorOptions": OptionSet(
        (*_AIMS, *_LEARNING),
        without=("objective", "adverse", "boost", "winnow", "confidence", "alpha"),
    ),
    "TuneOptions": OptionSet(
        (Seeking, Editing, *_VALUES, ColumnOptions, Running, FileOptions, Location),
        without=("action", "otherwise", "task", "exposure"),
    ),
    "EditOptions": OptionSet((ColumnOptions, FileOptions), without=("exposure",)),
    "ReadOptions": OptionSet((FileOptions,)),
    "CountOptions": OptionSet((FileOptions, Location)),
    "EvaluateOptions": OptionSet((Measuring, FileOptions, Location)),
    "DiffOptions": OptionSet((Measuring, FileOptions)),
    "PredictOptions": OptionSet((FileOptions, Location, Destination)),
    # For the overload of predict in which `into` is required.
    "WriteOptions": OptionSet((Location, Destination), without=("into",)),
    "VerifyOptions": OptionSet((SqlNames, FileOptions)),
    "ExportOptions": OptionSet((FormatDetails, QueryShape, TypedTable, SqlNames)),
}
