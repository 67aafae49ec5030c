"""A table and the user's choices, to the rows that are learned from."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.rules.columns import Column, Kind, Label, Values, alike_names
from rulegen.rules.losses import LOSSES
from rulegen.rules.scoring import Rows
from rulegen.support.errors import DataError, OptionError
from rulegen.support.forks import uses_polars
from rulegen.table.exposure import rates_in
from rulegen.table.features import typed_features, typed_operands
from rulegen.table.leaks import leak_notes
from rulegen.table.markers import markers_by_column
from rulegen.table.options import ColumnOptions, FileOptions
from rulegen.table.roles import amounts_in, group_keys, time_in, why_known_too_late
from rulegen.table.source import Table, open_table
from rulegen.table.training import Amount, TrainingSet
from rulegen.table.types.amounts import MOST_GRADES, holds_amounts
from rulegen.table.types.infer import TypedColumn
from rulegen.table.types.outcomes import check_classes, learn_target
from rulegen.table.types.totals import check_no_sums

# Whole numbers whose median above zero is larger than this are taken for money, and not for counts.
_LARGE_COUNT = 100


@uses_polars
def read_training_set(data: object, written: FileOptions, options: ColumnOptions) -> TrainingSet:
    return training_set(open_table(data, written), options)


def training_set(table: Table, options: ColumnOptions) -> TrainingSet:
    if not table.n_rows:
        raise DataError("The table has no rows to learn from.")
    options = options.respelled(table.spelled)
    named = (*options.ignore, *options.categorical, *options.numeric, *options.ordered)
    for name in (
        *named,
        *(name for _, name in options.roles),
        *(table.spelled(name) for name in table.reader.options.first_years if name),
        options.target,
        *filter(None, [options.weight]),
    ):
        table.column(name)
    if table.reader.options.percent:
        raise OptionError("--percent is for scoring. In learning, 12% is always 0.12.")
    markers = markers_by_column(table, options.missing)
    for_target = replace(options, missing=markers[options.target])
    target = learn_target(table.column(options.target), for_target, table.reader)
    if not target.may_be_amounts:
        check_classes(options.target, target.classes)
    if not target.known.any():
        raise DataError(f"The target {options.target!r} is empty in every row.")
    notes = [*table.notes, *target.notes, *_left_out_note(~target.known, "without a target")]
    file_rows = table.cells.row_numbers
    # Rows go before any other column is typed, so that a footnote cannot turn numbers into text.
    table, outcomes = table.keep(target.known), target.outcomes[target.known]
    weights = np.ones(table.n_rows)
    if options.weight is not None:
        weights = _weights(table, options.weight, markers[options.weight])
        weighty = weights > 0
        table, outcomes = table.keep(weighty), outcomes[weighty]
        weights, meaning = _scaled(weights[weighty], options.weight)
        notes += [*_left_out_note(~weighty, "of weight zero"), meaning]
    if options.loss and not (taken := (loss := LOSSES[options.loss]).can_take(outcomes)).all():
        raise table.column(options.target).error(~taken, loss.refusal)
    amounts, spans = outcomes, np.ones(table.n_rows)
    if (cover := options.exposure) is not None:
        rates, exposures = rates_in(table, cover, options.target, outcomes, markers[cover])
        exposed = exposures > 0
        table, outcomes, spans = table.keep(exposed), rates[exposed], exposures[exposed]
        # A long exposure is more evidence than a short one, but its unit must not matter.
        weights = (
            weights[exposed] * exposures[exposed] / np.average(exposures, weights=weights * exposed)
        )
        notes += _left_out_note(~exposed, "of exposure zero")
    outcomes, classes = _without_unused_classes(outcomes, target.classes)

    names = [name for name in table.names if name not in (options.target, options.weight)]
    amount, barred = _amount_and_barred(table, options, markers, outcomes, bool(classes))
    results = typed_features(table, names, options, markers, barred)
    left_out = {name: why for name, why in zip(names, results, strict=True) if isinstance(why, str)}
    features = [result for result in results if isinstance(result, TypedColumn)]
    if target.may_be_amounts:
        outcomes, classes, note = _amounts_or_classes(options.target, outcomes, classes, features)
        notes += note
    notes += [note for feature in features for note in feature.notes]
    notes += leak_notes({feature.column: feature.values for feature in features}, outcomes)
    if table.cells.loosely_typed and table.reader.options.footer_rows != 0:
        summed = {
            typed.column.name: typed.values
            for typed in features
            if not (typed.column.is_categorical or typed.column.is_moment)
        }
        if not classes:
            # Rates do not add up, but the amounts and the exposures that they come from do.
            never = np.zeros(len(outcomes), dtype=np.bool_)
            summed[options.target] = Values(outcomes * spans, never)
            summed |= {cover: Values(spans, never)} if cover else {}
        check_no_sums(summed, table.cells.row_numbers, file_rows)
    still_protected = [
        name
        for promised in options.still_protected
        for name in alike_names(promised, table.names) or [promised]
    ]
    # An amount is left out only if it gives the outcome away, and so would a value made from it.
    forbidden = {*still_protected, *options.protected, options.amount}
    operands = list(typed_operands(table, left_out.keys() - forbidden, options, markers))
    return TrainingSet(
        columns=tuple(feature.column for feature in features),
        operands=tuple(operand.column for operand in operands),
        rows=Rows({one.column.name: one.values for one in (*features, *operands)}, table.n_rows),
        target=options.target,
        classes=classes,
        outcomes=outcomes,
        weights=weights,
        left_out=left_out,
        notes=tuple(notes),
        target_markers=markers[options.target],
        amount=amount,
        time=time_in(table, options.time, replace(options, missing=markers[options.time]))
        if options.time
        else None,
        groups=group_keys(table, options.group, left_out, markers),
        exposure=options.exposure,
        holds_counts=not classes and _are_counts(amounts if options.exposure else outcomes),
        is_grouped=options.group is not None,
        protected=tuple(dict.fromkeys((*still_protected, *options.protected))),
    )


def _amount_and_barred(
    table: Table,
    options: ColumnOptions,
    markers: Mapping[str, tuple[str, ...]],
    outcomes: NDArray[Any],
    has_classes: bool,
) -> tuple[Amount | None, dict[str, str]]:
    """The --amount, and the reason for each column whose role keeps it out of the rules."""
    barred = {name: f"--{option} names it" for option, name in options.roles if option != "amount"}
    for promised in options.still_protected:
        barred |= dict.fromkeys(alike_names(promised, table.names), "the kept rules protect it")
    for taken in options.taken:
        barred |= dict.fromkeys(alike_names(taken, table.names), "the kept rules work it out")
    if (name := options.amount) is None:
        return None, barred
    amounts = amounts_in(
        table, name, markers[name], "If it means no amount, name it with --missing."
    )
    if has_classes and (reason := why_known_too_late(amounts, outcomes)):
        barred.setdefault(name, reason)
    return Amount(name, amounts), barred


def _amounts_or_classes(
    name: str, outcomes: NDArray[Any], classes: tuple[Label, ...], features: list[TypedColumn]
) -> tuple[NDArray[Any], tuple[Label, ...], list[str]]:
    """The outcomes and classes of a target of whole numbers, and a note on that choice."""
    numbers = np.array(classes, dtype=np.int64)
    found = f"The target {name!r} has {len(classes):,} different whole numbers, taken as"
    if holds_amounts(name, outcomes, numbers, ((typed.column, typed.values) for typed in features)):
        note = f"{found} amounts. If they are codes, use --task classification."
        return numbers[outcomes].astype(np.float64), (), [note]
    check_classes(name, classes)
    note = f"{found} classes. If they are amounts, use --task regression."
    return outcomes, classes, [note] * (len(classes) > MOST_GRADES)


def _are_counts(amounts: NDArray[Any]) -> bool:
    is_large = 2 * np.count_nonzero(amounts > _LARGE_COUNT) > np.count_nonzero(amounts)
    return not (is_large or (amounts % 1).any())


def _left_out_note(dropped: NDArray[np.bool_], why: str) -> list[str]:
    count = int(dropped.sum())
    return [f"Left out {count:,} row{'s' * (count > 1)} {why}."] if count else []


def case_weights(table: Table, name: str) -> NDArray[np.float64]:
    """On the scale that learning gives them."""
    weights = _weights(table, name).copy()
    weights[weights > 0] = _scaled(weights[weights > 0], name)[0]
    return weights


def _weights(table: Table, name: str, markers: tuple[str, ...] = ()) -> NDArray[np.float64]:
    values = table.read(Column(name, Kind.NUMBER, missing_markers=markers))
    unusable = values.missing | ~np.isfinite(values.data) | (values.data < 0)
    if unusable.any():
        raise table.column(name).error(
            unusable, "cannot be a --weight, which is a finite number, zero or more."
        )
    if not values.data.any():
        raise DataError(f"Every weight in column {name!r} is zero.")
    return values.data


def _scaled(weights: NDArray[np.float64], name: str) -> tuple[NDArray[np.float64], str]:
    """Pruning reads a weight as a number of cases, so other weights need a fixed scale."""
    if weights.min() == 1 and (weights == np.floor(weights)).all():
        return weights, f"The weights in {name!r} are whole numbers, and count as repeated rows."
    relative = weights / weights.max()
    note = f"The weights in {name!r} are relative, and were scaled to a mean of 1."
    return relative / relative.mean(), note


def _without_unused_classes(
    outcomes: NDArray[Any], classes: tuple[Label, ...]
) -> tuple[NDArray[Any], tuple[Label, ...]]:
    if not classes:
        return outcomes, classes
    used = np.bincount(outcomes, minlength=len(classes)) > 0
    positions = (np.cumsum(used) - 1).astype(np.int32)
    return positions[outcomes], tuple(classes[i] for i in np.flatnonzero(used))
