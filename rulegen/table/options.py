"""What a user can say about a table."""

import codecs
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated

from rulegen.rules.columns import Column, Label
from rulegen.rules.written_dates import DATE_ORDERS, FIRST_YEARS
from rulegen.support.errors import OptionError
from rulegen.support.options import About, OptionGroup, check_values

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class FileOptions(OptionGroup):
    """How a table is written. What is left unset is worked out, or asked for if it is ambiguous."""

    title = "Reading the file"

    format: Annotated[
        str | None,
        About(
            "The file's format, if its name does not show it.",
            "NAME",
            choices=("csv", "xlsx", "parquet", "jsonl", "c45", "arff", "spss", "sas", "stata"),
        ),
    ] = None
    sheet: Annotated[
        str | int | None, About("The sheet of a workbook, by name or by position from 1.", "NAME")
    ] = None
    delimiter: Annotated[
        str | None, About("The character between cells, or the word tab or space.", "CHAR")
    ] = None
    encoding: Annotated[str | None, About("The text encoding, such as cp1251.", "NAME")] = None
    decimal: Annotated[str | None, About("The decimal mark.", "MARK", choices=(".", ","))] = None
    date_order: Annotated[
        str | None,
        About(
            "The order of day, month and year in a date such as 01/02/2024.",
            "ORDER",
            choices=DATE_ORDERS,
        ),
    ] = None
    percent: Annotated[
        str | None,
        About(
            "Whether 12% is 12 (points) or 0.12 (fractions), where only one of the rules and the "
            "table has the % sign.",
            "UNIT",
            choices=("points", "fractions"),
        ),
    ] = None
    header_row: Annotated[
        int | None,
        About("The row of the column names, counted from 1, or 0 if there is none.", "N"),
    ] = None
    footer_rows: Annotated[
        int | None, About("How many filled rows at the end are not data.", "N")
    ] = None
    rename_duplicates: Annotated[bool, About("Let two columns named a become a and a_2.")] = False
    years_from: Annotated[
        Sequence[str] | Mapping[str, int] | int,
        About(
            "The first of the hundred years that two digits stand for, in every column or in a "
            "named one. With 1950, 49 is 2049.",
            "[COL=]YEAR",
            example='{"built": 1930}',
        ),
    ] = ()

    def __post_init__(self) -> None:
        check_values(self)
        if self.delimiter is not None:
            delimiter = _DELIMITER_NAMES.get(self.delimiter, self.delimiter)
            if len(delimiter) != 1 or delimiter in '"\r\n':
                raise OptionError(f"--delimiter takes one character or 'tab', not {delimiter!r}.")
            object.__setattr__(self, "delimiter", delimiter)
        if self.encoding is not None:
            try:
                codecs.lookup(self.encoding)
                "".encode(self.encoding)
            except LookupError:
                raise OptionError(f"There is no --encoding {self.encoding!r}.") from None
        for option, count in ("--header-row", self.header_row), ("--footer-rows", self.footer_rows):
            if count is not None and count < 0:
                raise OptionError(f"{option} cannot be negative.")
        for year in self.first_years.values():
            if year not in FIRST_YEARS:
                raise OptionError(f"--years-from takes a year of four digits, not {year}.")

    @cached_property
    def first_years(self) -> dict[str, int]:
        """`years_from` by column, with the empty name for every other column."""
        given = self.years_from
        texts = [f"{n}={given[n]}" for n in given] if isinstance(given, Mapping) else _texts(given)
        pairs = [text.rpartition("=")[::2] for text in texts]
        for text, (_, year) in zip(texts, pairs, strict=True):
            if not year.isdecimal():
                raise OptionError(f"--years-from takes YEAR or COL=YEAR, not {text!r}.")
        return {name: int(year) for name, year in pairs}

    def first_year_in(self, name: str) -> int | None:
        """A file's header may differ in case."""
        folded = {given.casefold(): year for given, year in self.first_years.items()}
        return self.first_years.get(name) or folded.get(name.casefold()) or folded.get("")


@dataclass(frozen=True)
class ColumnOptions(OptionGroup):
    """The part that each column plays in learning. A single string stands for a list of one."""

    title = "Columns"

    target: str
    # Columns whose types are settled, since kept rules test them.
    settled: tuple[Column, ...] = field(default=(), kw_only=True)
    # Columns that a kept file names elsewhere. If the table has one, it is read as declared.
    declared: tuple[Column, ...] = field(default=(), kw_only=True)
    # Columns that expressions need, even if they are left out.
    operands: tuple[str, ...] = field(default=(), kw_only=True)
    # The names of a kept file's LETs and outputs, which no input may have.
    taken: tuple[str, ...] = field(default=(), kw_only=True)
    # Columns that kept rules protect, which the table need not have.
    still_protected: tuple[str, ...] = field(default=(), kw_only=True)
    # The loss that the user asks for, which must be able to take each value of the target.
    loss: str | None = field(default=None, kw_only=True)
    task: Annotated[
        str | None,
        About(
            "Whether to predict a class or a number. By default, a target with fractions or "
            "amounts is a number.",
            "NAME",
            choices=("classification", "regression"),
        ),
    ] = None
    ignore: Annotated[Sequence[str], About("Columns to leave out.", "COL")] = ()
    weight: Annotated[str | None, About("The column of case weights.", "COL")] = None
    exposure: Annotated[
        str | None,
        About(
            "The column of years of cover or the like. Rules predict the rate for one unit.", "COL"
        ),
    ] = None
    categorical: Annotated[Sequence[str], About("Columns to treat as categories.", "COL")] = ()
    numeric: Annotated[Sequence[str], About("Columns to treat as numbers.", "COL")] = ()
    ordered: Annotated[
        Mapping[str, Sequence[Label]],
        About(
            "A column's categories, from low to high.",
            "COL=A,B,C",
            example='{"size": ["small", "large"]}',
        ),
    ] = field(default_factory=dict)
    missing: Annotated[
        Sequence[str] | Mapping[str, Sequence[str]],
        About(
            "Cells that mean no value, in every column or in a named one.",
            "[COL=]TEXT",
            example='{"months": ["0"]}',
        ),
    ] = ()
    amount: Annotated[
        str | None,
        About("With --find, catch the most of this column's money, not the most cases.", "COL"),
    ] = None
    time: Annotated[
        str | None,
        About("The column that orders the rows. Estimates test on the latest ones.", "COL"),
    ] = None
    group: Annotated[
        str | None,
        About("The column of customers or cases. Estimates keep each one's rows together.", "COL"),
    ] = None
    protected: Annotated[
        Sequence[str],
        About("Columns that no rule may test, and whose groups the report compares.", "COL"),
    ] = ()

    def __post_init__(self) -> None:
        check_values(self)
        for option in ("target", "weight", "exposure", "amount", "time", "group"):
            name = getattr(self, option)
            if isinstance(name, Collection) and not isinstance(name, str | tuple):
                raise OptionError(
                    f"The {option} is the name of a column in the table. For separate arrays, "
                    "use RuleClassifier or RuleRegressor."
                )
            object.__setattr__(self, option, None if name is None else str(name))
        if self.loss or self.exposure:
            if self.task == "classification":
                raise OptionError("--loss and --exposure are for a number, and not for classes.")
            object.__setattr__(self, "task", "regression")
        if self.exposure is not None and self.exposure == self.weight:
            raise OptionError(
                "An --exposure is a weight already, so it cannot be the --weight too."
            )
        if not isinstance(self.ordered, Mapping):
            raise OptionError('ordered takes a mapping, such as {"size": ["small", "large"]}.')
        orders = {str(name): order for name, order in self.ordered.items()}
        object.__setattr__(self, "ordered", orders)
        for option in ("ignore", "categorical", "numeric", "protected"):
            object.__setattr__(self, option, _texts(getattr(self, option)))
        if isinstance(self.missing, Mapping):
            by_name = {str(name): _texts(cells) for name, cells in self.missing.items()}
            object.__setattr__(self, "missing", by_name)
        else:
            object.__setattr__(self, "missing", _texts(self.missing))
        for name in self.numeric:
            if name in self.categorical or name in self.ordered:
                raise OptionError(f"Column {name!r} cannot be both --numeric and a category.")
        for name, order in self.ordered.items():
            if isinstance(order, str) or len(set(map(str, order))) != len(order) or len(order) < 2:
                raise OptionError(f"--ordered {name!r} needs two or more categories, each once.")
        if self.target in self.ignore or self.target == self.weight:
            raise OptionError(f"The target {self.target!r} cannot go with --ignore or --weight.")
        for option, name in self.roles:
            if name == self.target:
                raise OptionError(f"The target {name!r} cannot go with --{option}.")

    @property
    def roles(self) -> list[tuple[str, str]]:
        """Each option that gives a column a part beside the inputs, with that column."""
        single = {"amount": self.amount, "time": self.time, "group": self.group}
        single["exposure"] = self.exposure
        named = [(option, name) for option, name in single.items() if name is not None]
        return named + [("protected", name) for name in self.protected]

    @property
    def markers(self) -> tuple[str, ...]:
        """The cells that mean no value. Only for options that were narrowed to one column."""
        assert not isinstance(self.missing, Mapping)
        return tuple(self.missing)

    def respelled(self, spelled: Callable[[str], str]) -> "ColumnOptions":
        """With each column's name as the table spells it."""
        return replace(
            self,
            target=spelled(self.target),
            weight=self.weight and spelled(self.weight),
            exposure=self.exposure and spelled(self.exposure),
            amount=self.amount and spelled(self.amount),
            time=self.time and spelled(self.time),
            group=self.group and spelled(self.group),
            protected=[spelled(name) for name in self.protected],
            ignore=[spelled(name) for name in self.ignore],
            categorical=[spelled(name) for name in self.categorical],
            numeric=[spelled(name) for name in self.numeric],
            ordered={spelled(name): order for name, order in self.ordered.items()},
        )


def _texts(given: object) -> tuple[str, ...]:
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    return tuple(dict.fromkeys(map(str, given if is_list else [given])))  # type: ignore[call-overload]
