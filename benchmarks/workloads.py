"""Generated tables and rule sets of any size, for `benchmarks.commands`.

No constant of a learner was chosen on these. The table mixes what business tables hold: amounts,
counts, categories, flags and gaps.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as selectors

import rulegen

TARGET = "status"
_LEAVES_OF_A_TREE = 31
# The outcome depends on so many columns. Any further ones are noise.
_USEFUL_COLUMNS = 10


def generated_table(n_rows: int, n_columns: int) -> pl.DataFrame:
    random = np.random.default_rng(20270102)
    columns, risk = {}, np.full(n_rows, -2.2)
    for at in range(n_columns):
        hidden = random.normal(size=n_rows)
        if at < _USEFUL_COLUMNS:
            risk += 0.9**at * (0.6 * hidden if at % 2 else 1.2 * (hidden > 0.8) - 0.25)
        codes = np.digitize(hidden, np.linspace(-2, 2, 4 + at % 9))
        name, values = [
            ("amount", pl.Series(np.exp(7 + hidden).round(2))),
            ("score", pl.Series((600 + 60 * hidden).astype(int))),
            ("group", "g" + pl.Series(codes * 7 % 17).cast(pl.String)),
            ("ratio", pl.Series((0.4 + 0.1 * hidden).round(3))),
            ("visits", pl.Series(random.poisson(np.exp(hidden / 2)))),
        ][at % 5]
        gaps = np.flatnonzero(random.random(n_rows) < (0.05 if at % 3 == 0 else 0))
        columns[f"{name}_{at}"] = values.scatter(gaps, None)
    is_bad = random.random(n_rows) < 1 / (1 + np.exp(-risk))
    return pl.DataFrame(columns | {TARGET: np.where(is_bad, "bad", "good")})


def for_lightgbm(frame: pl.DataFrame) -> tuple[Any, Any]:
    """The inputs as a pandas frame whose text is already categories, and the last column."""
    inputs = frame.with_columns(selectors.string().cast(pl.Categorical)).to_pandas()
    return inputs, inputs.pop(frame.columns[-1])


@dataclass(frozen=True)
class Workload:
    """A table and a rule set of one policy, in memory and as files in `folder`.

    `n_rules` counts a scorecard's bins, and an ensemble's leaves.
    """

    folder: Path
    policy: str
    n_rows: int
    n_columns: int
    n_rules: int

    def path(self, suffix: str) -> Path:
        return self.folder / f"{self.policy}-{self.n_rows}-{self.n_columns}-{self.n_rules}{suffix}"

    def _file(self, suffix: str, text: str) -> str:
        self.path(suffix).write_text(text, encoding="utf-8")
        return str(self.path(suffix))

    @cached_property
    def frame(self) -> pl.DataFrame:
        return generated_table(self.n_rows, self.n_columns)

    @cached_property
    def table(self) -> str:
        return self._file(".csv", self.frame.write_csv())

    @cached_property
    def model(self) -> Any:
        from lightgbm import LGBMClassifier

        model = LGBMClassifier(n_estimators=self.n_rules // _LEAVES_OF_A_TREE, verbose=-1)
        return model.fit(*for_lightgbm(generated_table(20_000, self.n_columns)))

    @cached_property
    def rules(self) -> rulegen.Rules:
        return rulegen.load(self.saved)

    @cached_property
    def saved(self) -> str:
        if self.policy == "ensemble":
            return self._file(".rules", str(rulegen.from_sklearn(self.model, target=TARGET)))
        written = rulegen.parse(self._card() if self.policy == "points" else self._list())
        return self._file(".rules", str(written.refresh(self.table, TARGET)))

    @cached_property
    def edited(self) -> str:
        """The same rules after one edit: other points for one rule, or else one rule fewer."""
        rules = list(self.rules.rules)
        middle = len(rules) // 2
        if self.rules.scale:
            rules[middle] = replace(rules[middle], votes=rules[middle].votes + 1)
        else:
            del rules[middle]
        return self._file("-edited.rules", str(replace(self.rules, rules=tuple(rules))))

    @cached_property
    def foreign(self) -> str:
        """What `rulegen import` takes: a saved model, or else SQL."""
        if self.policy == "ensemble":
            return self._file(".txt", self.model.booster_.model_to_string())
        if self.policy == "points":
            cases = [
                f"CASE {' '.join(f'WHEN {name} <= {cut} THEN {n}' for n, cut in enumerate(cuts))}"
                " ELSE -1 END"
                for name, cuts in self._cuts().items()
            ]
            return self._file(".sql", f"SELECT {' + '.join(cases)} AS score FROM loans")
        arms = (f"WHEN {test} THEN '{outcome}'" for test, outcome in self._random_rules())
        return self._file(".sql", f"CASE {' '.join(arms)} ELSE 'good' END".replace('"', "'"))

    def _random_rules(self) -> list[tuple[str, str]]:
        """Each has three conditions, and takes about one row in `n_rules`."""
        random, frame = np.random.default_rng(1), self.frame.head(2_000)

        def condition(name: str) -> str:
            values = frame[name].drop_nulls().sort()
            if values.dtype == pl.String:
                return f'{name} = "{values[int(random.integers(len(values)))]}"'
            place = int(len(values) * random.uniform(0.5, 1.5) * self.n_rules ** (-1 / 3) / 2)
            sides = f"{name} <= {values[place]}", f"{name} >= {values[-1 - place]}"
            return sides[int(random.integers(2))]

        return [
            (
                " AND ".join(map(condition, random.choice(frame.columns[:-1], 3, replace=False))),
                "bad" if at % 4 else "good",
            )
            for at in range(self.n_rules)
        ]

    def _list(self) -> str:
        policy = "DECIDE BY VOTE\n" if self.policy == "vote" else ""
        rules = "".join(f'IF {test} THEN "{to}"\n' for test, to in self._random_rules())
        return f'{policy}{rules}ELSE "good"'

    def _cuts(self) -> dict[str, list[float]]:
        """Cuts at quantiles, which give about `n_rules` bins in all."""
        frame = self.frame.head(2_000)
        names = [name for name in frame.columns if name.startswith(("amount", "score", "ratio"))]
        names = names[: self.n_rules // 5]
        shares = np.linspace(0, 1, self.n_rules // len(names) + 1)[1:-1]
        return {
            name: np.unique(np.quantile(frame[name].drop_nulls(), shares).round(3)).tolist()
            for name in names
        }

    def _card(self) -> str:
        lines = [
            f'PREDICT {TARGET} AS ONE OF ("bad", "good") DECIDE BY POINTS',
            'SCALE 200 POINTS DOUBLE THE ODDS BASE 0 POINTS FOR "bad" EVEN ODDS AT 0',
        ]
        for name, cuts in self._cuts().items():
            inner = (f"{low} < {name} <= {high}" for low, high in pairwise(cuts))
            bins = [f"{name} <= {cuts[0]}", *inner, f"{name} > {cuts[-1]}"]
            points = np.linspace(-40, 40, len(bins)).astype(int)
            lines.append(f"CHARACTERISTIC {name}")
            lines += [f"IF {test} THEN {n} POINTS" for test, n in zip(bins, points, strict=True)]
        return "\n".join([*lines, 'FROM 50 POINTS THEN "bad" ELSE "good"'])
