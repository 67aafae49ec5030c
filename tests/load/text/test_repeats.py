"""The single tokens for a tree's repeated tests change neither the rules nor any error."""

import pytest

import rulegen
from rulegen.load.text import repeats
from tests.helpers.ensembles import HEAD, random_ensemble

FIRST = "TREE: IF a <= 1 THEN +1 POINT ELSE -1 POINT\n"


def outcome(text):
    try:
        rules = rulegen.parse(text)
    except rulegen.ParseError as error:
        return str(error)
    return rules, str(rules)


@pytest.mark.parametrize(
    "text",
    [
        random_ensemble(0, 10, 12),
        *(
            f"{HEAD}{FIRST}TREE:\n  {tree}"
            for tree in [
                "IF a <= -2.5e-07 THEN +2 POINTS # Why\n  ELSE -3 POINTS",
                "IF a <= 1e+999 THEN +2 POINTS ELSE -3 POINTS",
                "IF a <= 2 THEN IF a <= 3 THEN +1 POINT ELSE +2 POINTS ELSE -3 POINTS",
                "IF a <= 2 THEN +99999999999999999999 POINTS ELSE -3 POINTS",
                "IF a <= 2 THEN +2 POINTS",
                "IF a <= 2 THEN +2 POINTS ELSE",
                "IF a <= 2 THEN +2 POINTS\n  IF b <= 1 THEN +1 POINT",
                "IF a <= 2 THEN +2 POINTSX ELSE -3 POINTS",
                "IF a <= 2 OR b IS MISSING THEN +2 POINTS ELSE -3 POINTS",
                "IF a<5THEN IF b < 1 THEN +1 POINT ELSE +2 POINTS ELSE +3 POINTS\n"
                "TREE: IF a<5THEN IF b < 1 THEN +1 POINT ELSE +2 POINTS ELSE +3 POINTS",
                'IF job = "x THEN y" THEN +1 POINT ELSE +2 POINTS\n'
                'TREE: IF job = "x THEN z" THEN +1 POINT ELSE +2 POINTS',
            ]
        ),
    ],
    ids=lambda text: text[-30:],
)
def test_a_tree_reads_as_it_does_token_by_token(monkeypatch, text):
    quickly = outcome(text)
    monkeypatch.setattr(repeats.Repeats, "after", lambda *_: None)
    assert quickly == outcome(text)
