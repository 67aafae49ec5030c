"""The page: what each of its tabs shows. The address says which, so a reload keeps the place."""

import re
import weakref
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any
from urllib.parse import urlencode

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from rulegen.export.documents.words import (
    condition_in_words,
    expression_in_words,
    plain_text,
    value_in_words,
)
from rulegen.export.sql.dialects import DIALECTS
from rulegen.rules.conditions import Condition, Membership, Range, alternatives_of
from rulegen.rules.factors import factor_of
from rulegen.rules.rule import DEFAULT_ID, Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.support.arrays import Flags
from rulegen.support.errors import OptionError, ParseError, RulegenError
from rulegen.support.wording import amount_in_digits, in_full, rounded_amount
from rulegen.web.downloads import DOWNLOADS, IN_SQL
from rulegen.web.forms import Form
from rulegen.web.visit import Visit
from rulegen.workbench import bins, edits
from rulegen.workbench.bench import Workbench
from rulegen.workbench.side_effects import failure_in_words

Context = dict[str, Any]

_ROWS_ON_A_PAGE = 50


@cache
def template(name: str) -> Template:
    return _environment().get_template(f"workbench/{name}.j2")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("rulegen_templates", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        plain=plain_text, spelled=value_in_words, typed=_as_typed, digits=amount_in_digits
    )
    environment.globals.update(
        rounded=rounded_amount, factor_of=factor_of, assigned=expression_in_words
    )
    return environment


def render_page(visit: Visit, view: Form, notes: Sequence[str] = ()) -> str:
    bench, figures = visit.bench, visit.bench.figures
    tab = view.text("tab") if view.text("tab") in _TABS else "rules"
    try:
        context, problem = _TABS[tab](visit, view), ""
    except RulegenError as error:
        context, problem = {}, str(error)
    kept = {name: view.text(name) for name in ("tab", "rule", "node", "criterion")}
    return template("page.html").render(
        context,
        bench=bench,
        rules=figures.rule_set,
        # A template's context lies in a cycle, which would keep old versions' arrays until the
        # next full collection.
        figures=weakref.proxy(figures),
        aim=figures.aim,
        changed=bench.rows.sums(figures.aim, bench.changed),
        tab=tab,
        view=view,
        notes=notes,
        problem=problem,
        draft=visit.draft,
        words=partial(_in_words, bench.editable),
        link=lambda **changes: (
            "?" + urlencode({k: v for k, v in (kept | changes).items() if v != ""})
        ),
    )


def _rules(visit: Visit, view: Form) -> Context:
    bench, rules = visit.bench, visit.bench.figures.rule_set
    chosen = _chosen_rule(rules, view) or (rules.default if rules.scale else None)
    context: Context = {"chosen": chosen, "profiles": [], "neighbours": [], "cut_offs": []}
    if chosen and chosen.id:
        context["profiles"] = [
            bench.profile(chosen.id, at) if _is_adjustable(test) else None
            for at, test in enumerate(chosen.conditions)
        ]
        others = edits.other_bins(rules, chosen.id)
        context["neighbours"] = [one for one in others if bins.joined_bins(rules, chosen, one)]
    elif rules.scale:
        tiers = enumerate(rules.scale.cut_offs)
        context["cut_offs"] = [(tier, bench.cut_off_profile(at)) for at, tier in tiers]
    return context


def _chosen_rule(rules: RuleSet, view: Form) -> Rule | None:
    return next((rule for rule in rules.with_default if str(rule.id) == view.text("rule")), None)


def _is_adjustable(test: Condition) -> bool:
    """An OR, or a test such as `amount > limit`, is edited as text."""
    is_truth = hasattr(test.column, "definition") and test == Membership(test.column, (True,))
    return isinstance(test, Range | Membership) and not (is_truth or alternatives_of(test))


def _suggestions(visit: Visit, view: Form) -> Context:
    figures = visit.bench.figures
    largest = max(
        figures.rule_set.rules, key=lambda r: figures.by_rule[r.id].training, default=None
    )
    chosen = rule if (rule := _chosen_rule(figures.rule_set, view)) and rule.id else largest
    context: Context = {"chosen": chosen, "next_rules": visit.suggestions("rules", view)}
    if chosen:
        context["next_conditions"] = visit.suggestions("conditions", Form({"rule": str(chosen.id)}))
    try:
        context["tuned"] = visit.suggestions("tune", view) if view.text("tune") else None
    except RulegenError as error:
        context |= {"tuned": None, "tune_problem": str(error)}
    return context


def _tree(visit: Visit, view: Form) -> Context:
    bench, nodes = visit.bench, visit.bench.nodes()
    numbers = {str(node.place.number): node for node in nodes}
    chosen = numbers.get(view.text("node"), nodes[0])
    criterion = view.text("criterion") or bench.finder.usual_criterion
    splits = visit.splits(chosen.place.number, criterion)
    rows = bench.node_rows(chosen.place.number)
    return {
        "nodes": nodes,
        "chosen": chosen,
        "criterion": criterion,
        "splits": [(split, bench.branch_sums(rows, split)) for split in splits],
    }


def _text(visit: Visit, view: Form) -> Context:
    """Each mark is a line's number and a message. A `span` is where an error lies in its line."""
    bench = visit.bench
    text, marks, span = bench.text if visit.draft is None else visit.draft, defaultdict(list), None
    try:
        rules = bench.figures.rule_set if visit.draft is None else bench.read_text(text)
        found = bench.check(rules)
        for finding in found.findings:
            marks[_line_of(text, finding.rule)].append(
                f"Rule {finding.rule}: " * bool(finding.rule) + finding.message
            )
        for failure in found.failures:
            examples = [*re.finditer(r"(?im)^\s*?EXAMPLE\b", text)][(failure.example or 1) - 1 :]
            marks[_line_at(text, examples[0].end() if examples else 0)].append(
                failure_in_words(failure)
            )
    except RulegenError as error:
        diagnostic = error.diagnostic if isinstance(error, ParseError) else None
        span = diagnostic and diagnostic.place
        marks[span.line if span else 1].append(
            f"Error: {diagnostic.message if diagnostic else error}"
        )
    is_stale = visit.draft is not None and visit.draft_of != bench.text
    return {"text": text, "marks": dict(sorted(marks.items())), "span": span, "is_stale": is_stale}


def _line_of(text: str, rule_id: int) -> int:
    opening = "ELSE" if rule_id == DEFAULT_ID else f"RULE[ \t]+{rule_id}"
    found = re.search(rf"(?im)^[ \t]*{opening}\b", text)
    return _line_at(text, found.start() if found else 0)


def _line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _rows(visit: Visit, view: Form) -> Context:
    bench, table = visit.bench, visit.bench.rows.table
    chosen = _rows_named(bench, view)
    if part := view.text("part"):
        chosen = chosen & (bench.rows.is_held_out == (part == "held-out"))
    found, first = np.flatnonzero(chosen), max(view.whole("from", 0), 0)
    shown, figures = found[first : first + _ROWS_ON_A_PAGE], bench.figures
    leading = (figures.rule_set.measured_target, *(c.name for c in figures.rule_set.used_columns))
    names = [*dict.fromkeys([*(table.spelled(str(name)) for name in leading), *table.names])]
    why = view.whole("why", -1)
    return {
        "n_rows": len(found),
        "first": first,
        "page_size": _ROWS_ON_A_PAGE,
        "names": names,
        "lines": zip(
            shown.tolist(),
            figures.outcomes_at(shown),
            bench.saved.outcomes_at(shown),
            zip(*(table.cells.frame[name].gather(shown) for name in names), strict=True),
            strict=True,
        ),
        "why": why,
        "explanation": bench.explain(why) if why >= 0 else None,
    }


def _rows_named(bench: Workbench, view: Form) -> Flags:
    figures, name = bench.figures, view.text("rows") or "all"
    named: dict[str, Callable[[], Flags]] = {
        "all": lambda: np.ones(bench.rows.count, dtype=np.bool_),
        "changed": lambda: bench.changed,
        "rule": lambda: figures.rows_of(edits.rule_in(figures.rule_set, view.whole("rule")).id),
        "node": lambda: bench.node_rows(view.whole("node")),
    }
    if not figures.rule_set.is_regression:
        named |= {
            "flagged": lambda: figures.flagged,
            "caught": lambda: figures.flagged & figures.is_case,
            "missed": lambda: ~figures.flagged & figures.is_case,
            "wrong": lambda: figures.wrong,
        }
    if name not in named:
        raise OptionError("There are no such rows.")
    return named[name]()


def _export(visit: Visit, view: Form) -> Context:
    return {"downloads": DOWNLOADS, "in_sql": IN_SQL, "dialects": DIALECTS}


def _in_words(rules: RuleSet, conditions: Sequence[Condition], heading: str | None = None) -> str:
    """Beside others, a condition with an "or" of its own stands in brackets."""
    texts = [condition_in_words(rules, test, heading) for test in conditions]
    is_loose = [getattr(test, "or_missing", False) and bool(texts[1:]) for test in conditions]
    return " and ".join(f"({t})" if loose else t for t, loose in zip(texts, is_loose, strict=True))


def _as_typed(value: object) -> str:
    """A threshold as a person would type it, and as `Form.value` reads it."""
    if isinstance(value, int):
        return f"{value:,}" if abs(value) >= 10_000 else str(value)
    return in_full(value) if isinstance(value, float) else str(value)


_TABS: dict[str, Callable[[Visit, Form], Context]] = {
    "rules": _rules,
    "suggestions": _suggestions,
    "tree": _tree,
    "text": _text,
    "rows": _rows,
    "export": _export,
}
