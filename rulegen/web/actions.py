"""Each form of the page, as a call of the workbench.

An action may give changes to the page's address, such as the rule to show, and a `note`.
"""

from collections.abc import Callable

from rulegen.rules.conditions import Bound, Condition, Range
from rulegen.rules.factors import LARGEST_FACTOR, points_of_factor
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import OptionError
from rulegen.support.wording import counted
from rulegen.web.forms import Form
from rulegen.web.visit import Visit
from rulegen.workbench import bins, edits
from rulegen.workbench.bench import Workbench
from rulegen.workbench.hand_tree import outcome_for

Changes = dict[str, str]


def _threshold(visit: Visit, form: Form) -> None:
    rules, rule, at = visit.bench.editable, form.whole("rule"), form.whole("at")
    value = form.value("value", rules.columns_by_name[edits.condition_in(rules, rule, at).column])
    side: edits.Side = "low" if form.text("side") == "low" else "high"
    visit.bench.apply(edits.with_threshold(rules, rule, at, side, value))


def _tick(visit: Visit, form: Form) -> None:
    bench, rule, at = visit.bench, form.whole("rule"), form.whole("at")
    profile = bench.profile(rule, at)
    value = form.choice("bar", [*profile.bars, profile.missing]).value
    bench.apply(edits.with_ticks(bench.editable, rule, at, {value: bool(form.text("ticked"))}))


def _conditions(bench: Workbench, form: Form, rule: int) -> tuple[Condition, ...]:
    """Those that were typed, or else a first one on the chosen column."""
    if "condition" in form.fields:
        return edits.parse_conditions(bench.editable, form.text("condition"))
    return (bench.first_condition(rule, form.choice("column", bench.rows.typed.columns).name),)


def _add_condition(visit: Visit, form: Form) -> None:
    bench, rule = visit.bench, form.whole("rule")
    bench.apply(edits.with_conditions(bench.editable, rule, _conditions(bench, form, rule)))


def _add_rule(visit: Visit, form: Form) -> Changes:
    bench = visit.bench
    rules, conditions = bench.editable, _conditions(bench, form, 0)
    if rules.scale and not conditions[1:]:
        bench.apply(bins.with_characteristic(rules, conditions[0]))
    else:
        rows = bench.rows.meeting(rules, [conditions])[0] & bench.figures.rows_to_build_on(0)
        outcome = outcome_for(bench.figures, rows)
        # A rule that gave what ELSE gives would show no effect.
        if outcome == rules.default.outcome and bench.figures.aim.label in rules.classes:
            outcome = bench.figures.aim.label
        bench.apply(edits.with_rule(rules, conditions, outcome))
    return {"rule": str(edits.next_id(rules))}


def _outcome(visit: Visit, form: Form) -> None:
    rules, rule = visit.bench.editable, form.whole("rule")
    if rules.scale and rules.scale.multiplies:
        if not 1 / LARGEST_FACTOR <= (factor := form.number("outcome")) <= LARGEST_FACTOR:
            raise OptionError("A factor is a number above 0, such as 1.15.")
        edited = edits.with_points(rules, rule, points_of_factor(factor))
    elif rules.scale:
        edited = edits.with_points(rules, rule, form.whole("outcome"))
    elif rules.is_regression:
        edited = edits.with_outcome(rules, rule, float(form.number("outcome")))
    else:
        edited = edits.with_outcome(rules, rule, form.choice("outcome", [*rules.classes, None]))
    visit.bench.apply(edited)


def _split_bin(visit: Visit, form: Form) -> None:
    bench, rule, test = visit.bench, form.whole("rule"), None
    if form.text("value").strip():
        name = edits.condition_in(bench.editable, rule, 0).column
        value = form.value("value", bench.editable.columns_by_name[name])
        test = Range(name, high=Bound(value, inclusive=True))
    bench.split_bin(rule, test)


def _cut_off(visit: Visit, form: Form) -> None:
    card = visit.bench.editable
    visit.bench.apply(bins.with_cut_off(card, form.whole("at"), form.whole("value")))


def _take(visit: Visit, form: Form) -> Changes:
    suggestion = form.choice("at", visit.suggestions(form.text("kind"), form))
    visit.bench.apply(suggestion.rule_set)
    return {"note": "The suggestion was taken. Undo takes it back.", "tune": ""}


def _split(visit: Visit, form: Form) -> None:
    node = form.whole("node")
    if "condition" in form.fields:
        visit.bench.split(node, form.text("condition"))
    else:
        visit.bench.split(node, form.choice("at", visit.splits(node, form.text("criterion"))))


def _add_leaves(visit: Visit, form: Form) -> Changes:
    visit.bench.add_leaves()
    return {"tab": "rules", "rule": ""}


def _draft(visit: Visit, form: Form) -> None:
    text = form.text("text").replace("\r\n", "\n")
    if visit.draft is None:
        visit.draft_of = visit.bench.text
    visit.draft = None if text == visit.bench.text else text


def _apply_text(visit: Visit, form: Form) -> None:
    _draft(visit, form)
    if visit.draft is not None:
        visit.bench.apply_text(visit.draft)
    visit.draft = None


def _discard_text(visit: Visit, form: Form) -> None:
    visit.draft = None


def _save(visit: Visit, form: Form) -> Changes:
    bench = visit.bench
    if visit.draft is not None:
        raise OptionError("Nothing was saved. Under Text, apply or discard what you have typed.")
    bench.save()
    check = bench.check(bench.figures.rule_set)
    n_problems = len(check.findings) + len(check.failures)
    warning = f" The check has {counted(n_problems, 'finding')}: see Text." * bool(n_problems)
    return {"note": f"Saved {bench.file.path.name}.{warning}"}


def _edit(change: Callable[..., RuleSet], *fields: str) -> Callable[[Visit, Form], None]:
    """An action that applies one function of `edits`, given the rule's number and these fields."""

    def action(visit: Visit, form: Form) -> None:
        given = (form.text(name) if name == "name" else form.whole(name) for name in fields)
        visit.bench.apply(change(visit.bench.editable, form.whole("rule"), *given))

    return action


ACTIONS: dict[str, Callable[[Visit, Form], Changes | None]] = {
    "threshold": _threshold,
    "tick": _tick,
    "add-condition": _add_condition,
    "drop-condition": _edit(edits.without_condition, "at"),
    "add-rule": _add_rule,
    "drop-rule": _edit(edits.without_rule),
    "move-rule": _edit(edits.with_rule_moved, "places"),
    "name": _edit(edits.with_name, "name"),
    "outcome": _outcome,
    "learn": lambda visit, form: visit.bench.learn("points" if form.text("card") else "first"),
    "merge": lambda visit, form: visit.bench.merge_bins(form.whole("rule"), form.whole("other")),
    "split-bin": _split_bin,
    "refit": lambda visit, form: visit.bench.refit(),
    "cut-off": _cut_off,
    "take": _take,
    "split": _split,
    "grow": lambda visit, form: visit.bench.grow(
        form.whole("node"), form.text("criterion") or None
    ),
    "prune": lambda visit, form: visit.bench.prune(form.whole("node")),
    "add-leaves": _add_leaves,
    "draft": _draft,
    "apply-text": _apply_text,
    "discard-text": _discard_text,
    "undo": lambda visit, form: visit.bench.history.undo(),
    "redo": lambda visit, form: visit.bench.history.redo(),
    "save": _save,
}
