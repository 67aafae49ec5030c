"""Small tables that several tests learn from."""

import numpy as np
import polars as pl

from rulegen.api.functions import prepare
from rulegen.learn.tree.algorithms import choose
from rulegen.learn.tree.cases import Cases
from tests.helpers.shared_data import ROOT

PENGUINS = ROOT / "examples" / "penguins.csv"
LOANS = ROOT / "examples" / "loans-synthetic.csv"

# Quinlan's weather table.
_DAYS = "SHHF- SHHT- OHHF+ RMHF+ RCNF+ RCNT- OCNT+ SMHF- SCNF+ RMNF+ SMNT+ OMHT+ OHNF+ RMHT-"
_WORDS = {
    "outlook": {"S": "sunny", "O": "overcast", "R": "rain"},
    "temperature": {"H": "hot", "M": "mild", "C": "cool"},
    "humidity": {"H": "high", "N": "normal"},
    "windy": {"T": True, "F": False},
    "play": {"+": "yes", "-": "no"},
}
WEATHER = {
    name: [words[day[position]] for day in _DAYS.split()]
    for position, (name, words) in enumerate(_WORDS.items())
}


def cases_of(data, target="y", **options):
    return Cases.encode(prepare(data, target, options)[0])


def algorithm_of(data, target="y", **options):
    training, settings = prepare(data, target, options)
    return choose(settings, Cases.encode(training))


def repeated(names, *groups):
    """A table from (count, cell, cell, ...) groups of equal rows."""
    rows = [cells for count, *cells in groups for _ in range(count)]
    return dict(zip(names.split(), map(list, zip(*rows, strict=True)), strict=True))


def mixed_table(seed, n_rows=150, missing=0.15):
    """Numbers and categories with gaps, three noisy classes in y, and a number in amount."""
    random = np.random.default_rng(seed)
    size, count = random.normal(size=n_rows).round(2), random.integers(0, 12, n_rows)
    colour = random.choice(["red", "green", "blue", "grey"], n_rows)
    grade = random.choice(["poor", "fair", "good"], n_rows)
    signal = size + (count > 6) - (colour == "red") + (grade == "good")
    signal += random.normal(scale=0.6, size=n_rows)
    features = {"size": size, "count": count, "colour": colour, "grade": grade}
    table = {
        name: [None if random.random() < missing else cell for cell in cells.tolist()]
        for name, cells in features.items()
    }
    classes = np.array(["low", "mid", "high"])[np.digitize(signal, [0, 1.2])]
    return table | {"y": classes.tolist(), "amount": signal.round(3).tolist()}


def rule_lines(rules):
    """Each rule as one line of text, without its id or statistics."""
    text = rules.export("text").replace("\n    AND", " AND").replace("\n    THEN", " THEN")
    lines = [line for line in text.splitlines() if line.startswith(("RULE ", "ELSE"))]
    return [line.split(": ", 1)[-1] for line in lines]


def fraud_table(seed, n_rows, with_risk=False, with_day=False):
    """About 4% of y is fraud, mostly by three patterns. One is on large amounts, one on small."""
    random = np.random.default_rng(seed)
    table = pl.DataFrame(
        {
            "amount": random.lognormal(3.6, 1, n_rows).round(2),
            "abroad": random.random(n_rows) < 0.15,
            "declines": random.choice(4, n_rows, p=[0.87, 0.1, 0.02, 0.01]),
            "card_months": random.integers(0, 120, n_rows),
            "shop": random.choice(["food", "fuel", "games", "travel"], n_rows),
            "hour": random.integers(0, 24, n_rows),
            "age": random.integers(18, 80, n_rows),
        }
    )
    risk = table.select(
        0.01
        + 0.25 * (pl.col("abroad") & (pl.col("amount") > 60))
        + 0.45 * ((pl.col("declines") >= 2) & (pl.col("amount") <= 60))
        + 0.25 * ((pl.col("shop") == "games") & (pl.col("card_months") < 12))
    ).to_series()
    table = table.with_columns(y=np.where(random.random(n_rows) < risk.to_numpy(), "fraud", "ok"))
    if with_day:
        table = table.with_columns(
            day=np.datetime64("2024-11-01") + random.integers(0, 120, n_rows)
        )
    return table.with_columns(risk=risk) if with_risk else table
