"""The derived values of `--let` and of a kept file, from their text to columns that rules may test.

They are parsed before the table is read, because they may need a column that is otherwise left out.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from rulegen.learn.promises.keeping import columns_named_in
from rulegen.learn.promises.monotone import implied_direction
from rulegen.learn.settings import Settings
from rulegen.rules.columns import alike_names
from rulegen.rules.derived import Derivations
from rulegen.rules.expressions import names_in
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import OptionError, suggest
from rulegen.table.options import ColumnOptions
from rulegen.table.training import TrainingSet

if TYPE_CHECKING:
    from rulegen.learn.lets.let_option import LetOption


@dataclass(frozen=True)
class GivenLets:
    options: tuple["LetOption", ...]
    kept: RuleSet | None

    @classmethod
    def of(cls, texts: Mapping[str, str], kept: RuleSet | None) -> "GivenLets":
        if not texts:
            return cls((), kept)
        from rulegen.learn.lets.let_option import LetOption

        options = (LetOption.of(name, text) for name, text in texts.items())
        # The command that made the kept file may be run again, with the same --let.
        signed = {let.name: let.value for let in kept.lets} if kept else {}
        return cls(tuple(o for o in options if signed.get(o.name) != o.value.expression), kept)

    def asking(self, columns: ColumnOptions) -> ColumnOptions:
        """The options with the columns that the expressions need."""
        names = [name for option in self.options for name in names_in(option.value.expression)]
        if self.kept:
            names = [column for name in names for column in self.kept.derivations.inputs_of(name)]
        return replace(columns, operands=tuple(dict.fromkeys((*columns.operands, *names))))

    def added_to(
        self, training: TrainingSet, settings: Settings, weight: str | None
    ) -> TrainingSet:
        """The rows, with a further column for each value that new rules may test."""
        if self.kept:
            training = _with_kept(training, self.kept, weight)
        for option in self.options:
            training = self._with_option(training, option, weight)
        known, offered = training.derivations, []
        signed = self.kept.monotone if self.kept else ()
        monotone = {trend.column: trend.is_up for trend in signed}
        monotone |= {name: way == "up" for name, way in settings.monotone.items()}
        for name in (let.name for let in training.lets if not let.constants):
            if implied_direction(name, monotone, known) is None:
                # A kept LET stays in the file, but no new rule may test it.
                if any(option.name == name for option in self.options):
                    raise _not_monotone(name, [c for c in known.inputs_of(name) if c in monotone])
            elif training.rows.columns.keys() >= set(known.inputs_of(name)):
                offered.append(name)
        return training.offering(offered) if offered else training

    def _with_option(
        self, training: TrainingSet, option: "LetOption", weight: str | None
    ) -> TrainingSet:
        name, known = option.name, Derivations(training.inputs, training.lets)
        taken = [*known.columns, *known.lets, *training.left_out, training.target, weight or ""]
        if alike_names(name, taken):
            raise OptionError(f"--let {name} needs another name, as a column or a LET has that.")
        for used in names_in(option.value.expression):
            for column in known.inputs_of(used) if used in known.columns else [used]:
                if column not in known.lets:
                    _require_readable(column, training, weight, f"--let {name}")
        return replace(training, lets=(*training.lets, option.added_to(known)))


def _with_kept(training: TrainingSet, kept: RuleSet, weight: str | None) -> TrainingSet:
    """With the kept LETs. A column that only they or the examples name need not be in the table."""
    for column in kept.used_columns:
        _require_readable(column.name, training, weight, "The kept rules")
    read = training.rows.columns
    lacking = (column for column in columns_named_in(kept) if column.name not in read)
    return replace(training, operands=(*training.operands, *lacking), lets=kept.lets)


def _not_monotone(name: str, columns: list[str]) -> OptionError:
    return OptionError(
        f"A rule on --let {name} could not keep the promise of --monotone "
        f"{' and '.join(columns) or 'on another LET'} for every possible row. A ratio, for one, "
        "turns around where an operand is negative. Rule that out, as in GREATEST(debt, 0) / "
        f"GREATEST(income, 1), or make the promise of the value itself, as in --monotone {name}=up."
    )


def _require_readable(name: str, training: TrainingSet, weight: str | None, user: str) -> None:
    if name in training.rows.columns:
        return
    if name in (training.target, weight):
        role = "target" if name == training.target else "--weight"
        raise OptionError(f"{user} cannot use {name!r}, which is the {role}.")
    if name in training.left_out:
        raise OptionError(f"{user} cannot use {name!r}, as {training.left_out[name]}.")
    names = [*training.rows.columns, *(let.name for let in training.lets)]
    raise OptionError(f"{user} cannot use {name!r}: there is no such column.{suggest(name, names)}")
