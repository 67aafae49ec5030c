"""The results of check, diff, explain and verify, as text."""

from collections.abc import Mapping
from dataclasses import astuple
from itertools import groupby
from typing import TYPE_CHECKING, Any

from rulegen.cli.output import figure, grid, table
from rulegen.cli.printing.card_review import bin_lines, change_lines, gained
from rulegen.rules.spelling import spell_cell, spell_name, spell_value
from rulegen.support.wording import amount_in_digits, counted, in_full, listed, rounded_amount

if TYPE_CHECKING:
    from rulegen.engines.comparing import Verification
    from rulegen.logic.differences import Difference
    from rulegen.logic.examples import Failure
    from rulegen.logic.explaining import Explanation, Match
    from rulegen.logic.findings import Check
    from rulegen.logic.table_effect import Effect, GroupEffect, Moved
    from rulegen.rules.scale import Scale

_MOST_ROWS_SHOWN, _MOST_CONDITIONS_SHOWN, _MOST_FAILURES_SHOWN = 5, 5, 20
_MOST_CHANGES_SHOWN = 20
# A row meets a rule in each tree of an ensemble, and hundreds would fill many screens.
_MOST_RULES_SHOWN_IN_FULL, _LARGEST_RULES_SHOWN = 50, 10


def describe_check(check: "Check") -> str:
    lines = [
        f"{'Statement' if found.kind == 'misspelt' else f'Rule {found.rule}'}, {found.kind}: "
        f"{found.message}\n    {found.text}"
        for found in check.findings
    ]
    total = f"{counted(len(lines), 'finding')}." if lines else "No findings."
    lines += map(_failure, check.failures[:_MOST_FAILURES_SHOWN])
    if n_more := len(check.failures[_MOST_FAILURES_SHOWN:]):
        lines.append(f"… and {n_more:,} more (--json has all).")
    if check.failures:
        failed = f"{len(check.failures):,} of {counted(check.examples, 'example')} failed."
        total = f"{total} {failed}" if check.findings else failed
    elif check.examples:
        total += f" {counted(check.examples, 'example')} passed."
    lines += [f"Proved: {promise}" for promise in check.proved]
    return _text([*lines, f"The rules' hash is {check.hash}.", total])


def _failure(failure: "Failure") -> str:
    name = "" if failure.name is None else f" {spell_value(failure.name)}"
    subject = f"Row {failure.row}" if failure.row else f"Example {failure.example}{name}"
    decider = f"Rule {failure.rule}" if failure.rule else "ELSE"
    decided = "" if failure.rule is None else f" {decider} decided it."
    wrong = [
        f"    {output} is {spell_cell(failure.found[output])}, but should be {spell_cell(expected)}"
        for output, expected in failure.expected.items()
    ]
    return "\n".join([f"{subject} failed.{decided}", *wrong])


def describe_difference(difference: "Difference") -> str:
    lines = [
        {
            "equal": "Equal: the two rule sets give every possible row the same prediction.",
            "different": "Different.",
            "undecided": "Undecided: no difference was found, but none is ruled out.",
        }[difference.verdict]
    ]
    lines += _effect(difference.effect) if difference.effect else []
    if difference.exposures:
        old, new = (
            f"a rate for one unit of {spell_name(name)}" if name else "the whole amount"
            for name in difference.exposures
        )
        lines += ["", f"A prediction was {old}, and is now {new}."]
    for change in difference.readings:
        lines += ["", f"Column {spell_name(change.column)} is read differently."]
        lines += [f"  old: {change.old}", f"  new: {change.new}"]
        if change.cell is not None:
            answers = f"{change.old_answer} becomes {change.new_answer}"
            lines.append(f"  With the cell {spell_value(change.cell)}, {answers}.")
    lines += change_lines(difference.card) if difference.card else []
    for region in difference.regions:
        old, new = (
            _decision(region.old_outcome, region.old_rule),
            _decision(region.new_outcome, region.new_rule),
        )
        lines += ["", f"{old} becomes {new}"]
        # For long scorecards a region has a bin of each column, which the example shows too.
        if region.where and not (difference.card and region.where[_MOST_CONDITIONS_SHOWN:]):
            lines.append("  where " + "\n    AND ".join(region.where))
        others = [
            f"{age} rule {', '.join(map(str, ids))}"
            for age, ids in (("old", region.unless_old), ("new", region.unless_new))
            if ids
        ]
        lines += [f"  except the rows of {' and of '.join(others)}"] * bool(others)
        lines.append(f"  such as {_row(region.example)}")
        lines += [
            f"  whose {name} goes from {spell_cell(was)} to {spell_cell(region.new_outputs[name])}"
            for name, was in region.old_outputs.items()
        ]
    if difference.regions and not difference.complete:
        lines += ["", "There may be more."]
    return _text(lines)


def _effect(effect: "Effect") -> list[str]:
    lines = ["", f"{effect.changed:,} of {counted(effect.rows, 'decision')} change on these rows."]
    if (numbers := effect.numbers) and effect.changed:
        was, now, fall, rise = (rounded_amount(one, 6) for one in astuple(numbers))
        lines.append(f"The mean prediction goes from {was} to {now}.")
        lines.append(f"The largest fall of a row is {fall}, and the largest rise {rise}.")
    elif changes := effect.changes[:_MOST_CHANGES_SHOWN]:
        columns = {
            "from": [str(change.old_outcome) for change in changes],
            "to": [str(change.new_outcome) for change in changes],
            "rows": [f"{change.rows:,}" for change in changes],
            f"rate of {effect.label!r} (95%)": [str(change.rate or "-") for change in changes],
            "amount": [_money(change.amount) for change in changes],
        }
        lines.append(table(columns, 2))
    if actions := effect.actions:
        columns = {
            "action": [str(one.action) for one in actions],
            "rows before": [f"{one.old_rows:,}" for one in actions],
            "rows after": [f"{one.new_rows:,}" for one in actions],
            "rate before": [str(one.old_rate or "-") for one in actions],
            "rate after": [str(one.new_rate or "-") for one in actions],
            "amount before": [_money(one.old_amount) for one in actions],
            "amount after": [_money(one.new_amount) for one in actions],
        }
        lines += ["", table(columns)]
    lines += [
        f"The output {name} changes on {counted(count, 'row')}."
        for name, count in effect.changed_outputs.items()
    ]
    if effect.measure:
        form = ".2%" if effect.measure == "accuracy" else ".6g"
        lines.append(
            f"The {effect.measure} goes from {figure(effect.old_figure, form)} to "
            f"{figure(effect.new_figure, form)}."
        )
    if effect.old_auc is not None and effect.new_auc is not None:
        lines.append(f"The AUC goes from {effect.old_auc:.4f} to {effect.new_auc:.4f}.")
    for title, moved in (
        ("Newly flagged", effect.newly_flagged),
        ("No longer flagged", effect.let_go),
    ):
        if moved and moved.rows and effect.label is not None:
            label = spell_value(effect.label)
            title = title if actions else f"{title} as {label}"
            lines += ["", *_moved(title, moved, f"are {label}" if actions else "really are")]
    for column, groups in groupby(effect.groups, lambda group: group.column):
        lines += ["", _groups(column, list(groups))]
    return lines


def _money(amount: float | None) -> str:
    return "-" if amount is None else amount_in_digits(amount)


def _moved(title: str, moved: "Moved", are_cases: str) -> list[str]:
    summary = f"{title}: {counted(len(moved.rows), 'row')}"
    if moved.cases is not None and moved.precision is not None:
        summary += f", of which {amount_in_digits(moved.cases)} ({moved.precision:.1%}) {are_cases}"
    if moved.amount is not None:
        summary += f", with an amount of {amount_in_digits(moved.amount)}"
    rows = [
        f"{row}" if outcome is None else f"{row} ({spell_value(outcome)})"
        for row, outcome in zip(moved.rows[:_MOST_ROWS_SHOWN], moved.outcomes, strict=False)
    ]
    more = ", … (--json has all)" * (len(moved.rows) > _MOST_ROWS_SHOWN)
    return [f"{summary}.", f"  row {', '.join(rows)}{more}"]


def _groups(column: str, groups: list["GroupEffect"]) -> str:
    titles = [column, "rows", "changed", "newly flagged", "let go", "flagged before", "after"]
    rows = [
        [
            group.name,
            *(
                figure(n, ",")
                for n in (group.rows, group.changed, group.newly_flagged, group.let_go)
            ),
            *(figure(share, ".1%") for share in (group.old_share, group.new_share)),
        ]
        for group in groups
    ]
    has_flags = any(group.let_go is not None for group in groups)
    width = len(titles) if has_flags else titles.index("newly flagged")
    return grid([row[:width] for row in (titles, *rows)])


def describe_explanation(explanation: "Explanation") -> str:
    def conditions(match: "Match") -> list[str]:
        parts = zip(match.conditions, match.columns, match.depends_on, strict=True)
        return [f"  {text}    ({behind(column, names)})" for text, column, names in parts]

    def behind(column: str, names: list[str]) -> str:
        known, derived = explanation.values | explanation.derived, explanation.derived
        subjects = {name: name if name in derived else spell_name(name) for name in names}
        subjects |= {column: "it"} if column in subjects else {}
        return ", ".join(
            f"{subject} is {spell_cell(known[name])}" for name, subject in subjects.items()
        )

    deciding, confidence = explanation.deciding, explanation.confidence
    sure = "" if confidence is None else f", with confidence {confidence:.1%}"
    if explanation.scale:
        answer = spell_value(explanation.prediction)
        total = counted(explanation.points or 0, "point")
        if explanation.factor and isinstance(explanation.prediction, float):
            answer = rounded_amount(explanation.prediction, 6)
            total = f"{rounded_amount(explanation.factor, 6)} times the base"
        lines = [f"The prediction is {answer}{sure}, at {total}."]
        lines += _scale_lines(explanation.scale)
        lines += bin_lines(explanation.bins)
        in_bins = {rule for one in explanation.bins for rule in one.rules}
        others = [match for match in explanation.also_matching if match.rule not in in_bins]
        others, rest = _largest_and_rest(others)
        for match in sorted(others, key=lambda match: -(match.points or match.factor or 0)):
            name = f", {spell_value(match.name)}" if match.name else ""
            whose = "" if confidence is None else f" for {spell_value(match.outcome)}"
            lines += [
                "",
                f"{gained(match.points, match.factor)}{whose} (rule {match.rule}{name}):",
                *conditions(match),
            ]
        if rest:
            lines += [
                "",
                f"{len(rest):,} more rules count for no more than these. --json lists them all.",
            ]
    else:
        answer = _decision(deciding.outcome, deciding.rule, deciding.name)
        lines = [f"The prediction is {answer}{sure}."]
        lines += (
            conditions(deciding)
            if deciding.rule
            else [f"  No rule decides {_row(explanation.values)}."]
        )
        for match in explanation.also_matching:
            lines += [
                "",
                f"Also matches {_decision(match.outcome, match.rule, match.name)}:",
                *conditions(match),
            ]
    for title, values in ("Outputs", explanation.further), ("Derived values", explanation.derived):
        if values:
            lines += [
                "",
                f"{title}:",
                *(f"  {name} is {spell_cell(x)}" for name, x in values.items()),
            ]
    if (change := explanation.smallest_change) is None:
        return _text([*lines, "", "No change to the row was found that alters the outcome."])
    lines += [
        "",
        f"The smallest change that alters it gives {_decision(change.outcome, change.rule)}:",
    ]
    return _text(
        lines + [f"  {edit.condition}    (it is {spell_cell(edit.old)})" for edit in change.edits]
    )


def _largest_and_rest(matches: list["Match"]) -> tuple[list["Match"], list["Match"]]:
    """The rules to show, which are all unless they are as many as the trees of an ensemble."""
    if len(matches) <= _MOST_RULES_SHOWN_IN_FULL or matches[0].points is None:
        return matches, []
    by_size = sorted(matches, key=lambda match: -abs(match.points or 0))
    return by_size[:_LARGEST_RULES_SHOWN], by_size[_LARGEST_RULES_SHOWN:]


def _scale_lines(scale: "Scale") -> list[str]:
    first, bases = (
        scale.scores[0],
        listed(
            [
                f"{scale.shown_base(s)}{'' if s.label is None else f' for {spell_value(s.label)}'}"
                for s in scale.scores
            ]
        ),
    )
    if first.label is None:
        is_plain = not (scale.is_doubling or scale.never_negative)
        meaning = f"A point is worth {in_full(scale.step)}." if is_plain else scale.meaning
    elif not scale.cut_offs:
        meaning = scale.verdict
    else:
        meaning = " ".join(
            f"From a total of {least} the prediction is {spell_value(outcome)}."
            for least, outcome in scale.cut_offs
        )
    return [f"The base is {bases}. {meaning}"]


def describe_verification(result: "Verification") -> str:
    if result.wrong_types:
        lines = ["The table does not have the types that this SQL relies on, so it was not run."]
        lines += [
            f"  {spell_name(wrong.column)} is {wrong.found}, not {wrong.assumed}"
            for wrong in result.wrong_types
        ]
        return _text([*lines, "Export it with --db and --table, which read the real types."])
    rows = listed(
        [f"{count:,} {source}".replace("your", "of your") for source, count in result.rows.items()]
    )
    reached = (
        f"{result.n_rules - len(result.unreached)} of {result.n_rules} rules, counting the default"
    )
    lines = [f"Ran {listed(result.outputs)} on {rows}. They reached {reached}."]
    if result.unreached:
        lines.append(
            "Not reached: rule "
            f"{listed(result.unreached[:30])}{' and more' * (len(result.unreached) > 30)}."
        )
    if result.workbook_rows is not None and result.workbook_rows < sum(result.rows.values()):
        lines.append(f"The workbook was given {result.workbook_rows:,} of those rows.")
    lines += [f"{name} was not run: {reason}." for name, reason in result.skipped.items()]
    if result.fits_plain is not None:
        has = "has" if result.fits_plain else "does not have"
        lines.append(f"The table {has} the types that --plain assumes.")
    if result.not_compared:
        lines.append(f"Not compared, since the SQL lacks it: {listed(result.not_compared)}.")
    for mismatch in result.mismatches:
        wrong = [name for name, value in mismatch.found.items() if value != mismatch.expected[name]]
        lines += ["", f"{mismatch.output} differs on {_row(mismatch.row)}"]
        lines += [
            f"  {spell_name(name)} is {spell_cell(mismatch.found[name])}, not "
            f"{spell_cell(mismatch.expected[name])}"
            for name in wrong
        ]
    verdict = counted(result.n_mismatches, "mismatch", "mismatches") + "."
    return _text([*lines, "No mismatches."] if result.ok else [*lines, "", verdict])


def _decision(outcome: Any, rule: int | None, name: str | None = None) -> str:
    if rule is None:
        # A card's number is worked out, so its last digits mean nothing.
        return rounded_amount(outcome, 8) if isinstance(outcome, float) else spell_value(outcome)
    source = f"rule {rule}" if rule else "ELSE"
    return f"{spell_value(outcome)} ({source}{', ' + spell_value(name) if name else ''})"


def _row(values: Mapping[str, Any]) -> str:
    return (
        ", ".join(f"{spell_name(name)} = {spell_cell(value)}" for name, value in values.items())
        or "any row"
    )


def _text(lines: list[str]) -> str:
    return "\n".join(lines) + "\n"
