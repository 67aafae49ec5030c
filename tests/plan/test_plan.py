"""The scoring plan: its shape for each policy, and that the exports print nothing else."""

import re
from dataclasses import replace

import pytest

import rulegen
from rulegen.export.arithmetic import Arithmetic
from rulegen.export.formats import FORMATS
from rulegen.plan.operators import HIGHEST, POWER_OF_TWO
from rulegen.plan.plan import Arm, flattened
from rulegen.plan.policies import plan_of
from rulegen.rules.expressions import Reference, call
from rulegen.rules.operators import ADD, DIVIDE, MULTIPLY, SUBTRACT
from rulegen.rules.seals import rules_hash
from tests.helpers.shared_data import ROOT

GOLDEN = ROOT / "tests" / "load" / "text"
FORMULAS = Arithmetic(literal=repr, functions={POWER_OF_TWO: "2 ** ({})", HIGHEST: "max({})"})
LIST = 'IF age < 21 THEN "refer" IF job IN ("a", "b") THEN "decline" ELSE "approve"'
A, B, C = map(Reference, "abc")


def written(plan, expression):
    return FORMULAS.write(expression, {step.name: step.name for step in plan.steps})


def test_a_scorecard_is_a_total_and_then_its_odds():
    plan = plan_of(rulegen.load(GOLDEN / "format2" / "card.rules"))
    (total,) = plan.totals
    assert (total.base, [[arm.then for arm in term.rules] for term in total.terms]) == (
        381,
        [[71], [61], [39], [28], [72]],
    )
    assert {name: written(plan, formula) for name, formula in plan.formulas.items()} == {
        "odds": "2 ** ((total - 500.0) / 20.0)",
        "all_odds": "odds + 1.0",
    }
    assert [
        [written(plan, one) for one in (*arm.tests, arm.then.prediction, arm.then.confidence)]
        for arm in plan.decision
    ] == [["total >= 580", "'good'", "odds / all_odds"], ["total < 580", "'bad'", "1.0 / all_odds"]]


def test_a_vote_tries_the_winning_classes_rules_from_most_votes_down():
    rules = rulegen.parse(
        'PREDICT y AS ONE OF ("a", "b", "c") DECIDE BY VOTE IF x > 1 THEN "b" WITH 2 VOTES '
        'IF x > 2 THEN "a" IF x > 3 THEN "b" WITH 5 VOTES ELSE "c"'
    )
    plan = plan_of(rules)
    assert written(plan, plan.formulas["most_votes"]) == "max(1, votes_1, votes_2)"
    assert [(arm.source.rule.id, len(arm.tests)) for arm in plan.decision] == [
        *((2, 1), (3, 1), (1, 1), (0, 0))
    ]


def test_flattening_repeats_what_led_to_an_arm():
    nested = [Arm([Arm([Arm(1, ("z",)), Arm(2)], ("y",)), Arm(3)], ("x",)), Arm(4)]
    assert flattened(nested, 3) == nested
    assert flattened(nested, 2)[0].then == [Arm(1, ("y", "z")), Arm(2, ("y",)), Arm(3)]
    assert [arm.conditions for arm in flattened(nested, 1)] == [
        *(("x", "y", "z"), ("x", "y"), ("x",), ())
    ]


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        (call(SUBTRACT, A, call(SUBTRACT, B, C)), "a - (b - c)"),
        (call(SUBTRACT, call(SUBTRACT, A, B), C), "a - b - c"),
        (call(DIVIDE, A, call(MULTIPLY, B, C)), "a / (b * c)"),
        (call(MULTIPLY, call(ADD, A, B), -2), "(a + b) * (-2)"),
        (call(HIGHEST, A, B, C, 1, 2), "max(max(max(a, b), max(c, 1)), 2)"),
    ],
)
def test_brackets_keep_the_order_of_operations(expression, text):
    assert replace(FORMULAS, most_operands=2).write(expression, {n: n for n in "abc"}) == text


def test_no_printer_asks_which_policy_it_has():
    """Rule text, JSON and the tables for people describe the rule set itself, so they may."""
    patterns = [
        *(f"rulegen/export/{folder}/**/*.py" for folder in ("code", "sql", "excel")),
        *(f"templates/{folder}/*" for folder in ("python", "javascript", "java", "sql")),
        *(
            "rulegen/export/documents/[dp]m*.py",
            "templates/*.xml.j2",
            "rulegen/engines/counting.py",
            "rulegen/engines/scans.py",
        ),
    ]
    for pattern in patterns:
        paths = list(ROOT.glob(pattern))
        assert paths, pattern
        for path in paths:
            asked = re.findall(r"\.(?:policy|scale|votes)\b|scale_of", path.read_text("utf-8"))
            assert not asked, path


@pytest.mark.parametrize("form", sorted(FORMATS.keys() - {"text", "template", "excel"}))
def test_every_export_names_the_version_and_the_rules(form):
    rules = rulegen.parse(LIST)
    text = rules.export(form, **{"table": "t"} if form.startswith("dbt") else {})
    text = text["t_scored"] if form == "dbt_models" else text
    assert f"rulegen {rulegen.__version__}" in text
    assert rules_hash(rules) in text


@pytest.mark.parametrize("name", ["format1/loans", "format1/votes", "format2/card"])
def test_the_hash_survives_saving(name):
    rules = rulegen.load(GOLDEN / f"{name}.rules")
    copies = (rulegen.parse(rules.export(form)) for form in ("text", "json"))
    assert set(map(rules_hash, copies)) == {rules_hash(rules)}


def test_the_hash_changes_just_when_an_output_can():
    def hash_of(text):
        return rules_hash(rulegen.parse(text))

    columns = f"{LIST} COLUMN job CATEGORY COLUMN age NUMBER"
    alike = [LIST, f"# A comment\n{columns} COLUMN unused NUMBER", LIST.replace("IF", "\nIF")]
    edits = [
        ("21", "22"),
        ("<", "<="),
        ('"b"', '"c"'),
        ("refer", "review"),
        ("IF a", "RULE 7: IF a"),
    ]
    edited = [LIST.replace(*edit) for edit in edits] + [f'{columns} MISSING WHEN ("0")']
    assert len(set(map(hash_of, alike))) == 1
    assert len({hash_of(LIST), *map(hash_of, edited)}) == len(edited) + 1
