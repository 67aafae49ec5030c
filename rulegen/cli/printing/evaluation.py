"""An evaluation as text."""

from rulegen.cli.output import figure, grid, table
from rulegen.cli.printing.actions import describe_actions
from rulegen.cli.printing.cards import describe_card, describe_shifts
from rulegen.cli.printing.catches import (
    describe_breakdown,
    describe_catches,
    describe_overlaps,
    describe_proxies,
    rule_name,
    share,
)
from rulegen.cli.printing.pricing import (
    amount,
    describe_characteristics,
    describe_tenths,
    pricing_headline,
)
from rulegen.measure.drift import RuleDrift, as_rates
from rulegen.measure.evaluation import (
    ActionEvaluation,
    ClassEvaluation,
    Evaluation,
    NumberEvaluation,
    beside_baseline,
)
from rulegen.rules.rule import DEFAULT_ID
from rulegen.rules.ruleset import RuleSet
from rulegen.support.wording import amount_in_digits, counted, in_full, listed

# Smaller p-values mean no more than this one.
_LEAST_P = 0.001


def describe(
    evaluation: Evaluation, rule_set: RuleSet, target: str | None, is_seeking: bool
) -> str:
    """If it `is_seeking` one class, accuracy would only mislead, and is left out."""
    lacking = f"The table has no outcomes in {target!r}" if target else "The rules name no target"
    blocks = [f"{lacking}, so only shares are known. --target names the column of true values."]
    if card := evaluation.card:
        baseline = evaluation.baseline.card if evaluation.baseline else None
        blocks = blocks * (not evaluation.rows) + describe_card(card, baseline)
        if isinstance(evaluation, ActionEvaluation):
            blocks[:0] = describe_actions(evaluation, rule_set)
        elif is_seeking and isinstance(evaluation, ClassEvaluation):
            blocks += describe_catches(evaluation.catches, rule_set, with_bands=False)
    elif isinstance(evaluation, ActionEvaluation):
        blocks = describe_actions(evaluation, rule_set)
        blocks.append(describe_overlaps(evaluation.catches, rule_set))
    elif isinstance(evaluation, NumberEvaluation):
        blocks = _numbers(evaluation, rule_set)
    elif isinstance(evaluation, ClassEvaluation):
        overall, confusion, rules = _classes(evaluation, rule_set)
        blocks = [confusion] if is_seeking else [overall, confusion, rules]
        if is_seeking or len(evaluation.classes) == 2:
            blocks += describe_catches(evaluation.catches, rule_set)
    if evaluation.rows and evaluation.unlabelled_rows:
        rows = counted(evaluation.unlabelled_rows, "row")
        blocks.append(f"Left out {rows} with no target{', but for shares' * bool(card)}.")
    if evaluation.undecided_rows and not isinstance(evaluation, ActionEvaluation):
        effect = "are left out of the errors" if rule_set.is_regression else "count as not right"
        blocks.append(
            f"{counted(evaluation.undecided_rows, 'row')} got no decision. Those {effect}."
        )
    if evaluation.by:
        blocks.append(describe_breakdown(evaluation.by, rule_set.is_regression))
    for groups in evaluation.protected:
        blocks += [
            describe_breakdown(groups, rule_set.is_regression)
            + "\n"
            + describe_proxies(groups, rule_set)
        ]
    if card:
        blocks.append(describe_shifts(evaluation, card))
    else:
        blocks += [_beside_baseline(evaluation), _drift(evaluation, rule_set)]
    idle = [str(one.rule) for one in evaluation.drift if not one.rows and one.rule != DEFAULT_ID]
    if idle and not card:
        blocks.append(f"Never fired on these rows: rule {', '.join(idle)}.")
    return "\n\n".join(filter(None, blocks)) + "\n"


def _beside_baseline(evaluation: Evaluation) -> str:
    if not evaluation.baseline:
        return ""
    return grid([("", "baseline", "now"), *beside_baseline(evaluation, evaluation.baseline)])


def _drift(evaluation: Evaluation, rule_set: RuleSet) -> str:
    drifts, last = as_rates(evaluation.drift, rule_set), "all" if rule_set.scale else "else"
    source = "baseline" if evaluation.baseline else "training"
    measure = "precision" if rule_set.rated_class is None else "rate"
    if isinstance(evaluation, ActionEvaluation) and not any(one.p_values for one in drifts):
        return evaluation.untested or ""
    columns = {
        "rule": [str(drift.rule or last) for drift in drifts],
        f"share in {source}": [share(drift.training_share) for drift in drifts],
        "share now": [str(drift.share or "-") for drift in drifts],
        f"{measure} expected": [_expected(drift) for drift in drifts],
        f"{measure} now": [str(drift.precision or "-") for drift in drifts],
        "moved": [", ".join(drift.moved).replace("precision", measure) or "-" for drift in drifts],
    }
    of_class = "" if rule_set.rated_class is None else f" and the rate of {rule_set.rated_class!r}"
    lines = [f"Drift{of_class}, with 95% intervals:", table(columns)]
    if evaluation.stability_index is not None:
        lines.append(f"Population stability index: {evaluation.stability_index:.3f}.")
    n_tests = sum(len(drift.p_values) for drift in drifts)
    moved = [str(drift.rule or last) for drift in drifts if drift.moved]
    if moved:
        least = min(p for drift in drifts for p in drift.p_values.values())
        chance = f"p = {least:.2g}" if least >= _LEAST_P else f"p < {_LEAST_P:g}"
        lines.append(
            f"Drift in rule {listed(moved)} ({chance}, allowing for {counted(n_tests, 'test')})."
        )
    elif n_tests:
        alone = "" if evaluation.rows else ", of shares alone"
        lines.append(f"No drift in {counted(n_tests, 'test')}{alone}.")
    lines += filter(None, [evaluation.untested])
    return "\n".join(lines)


def _expected(drift: RuleDrift) -> str:
    if not (drift.precision and drift.expected_precision):
        return "-"
    low, high = drift.expected_precision
    return f"{low:.1%}" if low == high else f"{100 * low:.1f}-{high:.1%}"


def _headed(rule_set: RuleSet) -> dict[str, list[str]]:
    """The first columns of a table by rule. A scorecard's rules are of all the rows they match."""
    rules, scale = rule_set.rules, rule_set.scale
    if scale is None:
        names = [rule_name(rule.id) for rule in rule_set.with_default]
        return {
            "rule": names,
            "predicts": [
                "no decision"
                if r.outcome is None
                else in_full(r.number)
                if rule_set.is_regression
                else str(r.outcome)
                for r in rule_set.with_default
            ],
        }
    whose = " for {}" * bool(scale.scores[1:])
    points = [scale.shown(rule.votes, rule.slope) + whose.format(rule.outcome) for rule in rules]
    return {"rule": [str(rule.id) for rule in rules], scale.unit: points}


def _classes(evaluation: ClassEvaluation, rule_set: RuleSet) -> list[str]:
    overall = [
        ("Rows", f"{evaluation.rows:,}"),
        ("Accuracy", f"{evaluation.accuracy:.2%}"),
        ("Balanced accuracy", f"{evaluation.balanced_accuracy:.2%}"),
    ]
    confusion = [
        (label, *map(amount_in_digits, counts))
        for label, counts in zip(evaluation.classes, evaluation.confusion, strict=True)
    ]
    heads = _headed(rule_set)
    results = evaluation.rules[: len(heads["rule"])]
    figures = {
        "rows": [f"{result.rows:,}" for result in results],
        "precision": [figure(result.precision, ".1%") for result in results],
        "recall": [figure(result.recall, ".1%") for result in results],
        "lift": [figure(result.lift, ".2f") for result in results],
    }
    if (rated := rule_set.rated_class) == evaluation.catches.label:
        by_rule = {band.rule: band.decided.precision for band in evaluation.catches.bands}
        rates = [share(by_rule[result.rule]) for result in results]
        figures = {"rows": figures["rows"], f"rate of {rated!r}": rates} | figures
    return [
        grid(overall),
        grid([("actual \\ predicted", *evaluation.classes), *confusion]),
        table(heads | figures, 2),
    ]


def _numbers(evaluation: NumberEvaluation, rule_set: RuleSet) -> list[str]:
    overall = [
        ("Rows", f"{evaluation.rows:,}"),
        ("RMSE", amount(evaluation.rmse, 6)),
        ("Mean absolute error", amount(evaluation.mae, 6)),
        ("R squared", figure(evaluation.r2, ".4f")),
        *pricing_headline(pricing := evaluation.pricing),
    ]
    blocks = [grid(overall), describe_tenths(pricing)]
    if rule_set.scale and pricing.characteristics:
        return [*blocks, describe_characteristics(pricing, rule_set.scale.unit)]
    heads = _headed(rule_set)
    results = evaluation.rules[: len(heads["rule"])]
    figures = {
        "rows": [f"{result.rows:,}" for result in results],
        "actual mean": [amount(result.mean, 6) for result in results],
        "RMSE": [amount(result.rmse) for result in results],
    }
    return [*blocks, table(heads | figures)]
