"""How to learn: the options, in the groups that users see, and `Settings`, which has them all."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from numbers import Integral, Real
from typing import Annotated, Any, NamedTuple

from rulegen.rules.columns import Label
from rulegen.rules.losses import LOSSES, SQUARED
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import OptionError
from rulegen.support.files import PathLike
from rulegen.support.options import (
    About,
    Limit,
    OptionGroup,
    at_least,
    check_values,
    flag,
    options_of,
)

MOST_ROUNDS = 100

_FRACTION = Limit(Real, "between 0 and 1", lambda value: 0 < value < 1)
_SHARE = Limit(Real, "a share between 0 and 1, such as 0.1 for 10%", _FRACTION.holds)
_LEVEL = Limit(Real, "above 0 and at most 1", lambda value: 0 < value <= 1)
_POSITIVE = Limit(Real, "a number above 0", lambda value: value > 0)
_NOT_NEGATIVE = Limit(Real, "a number from 0 up", lambda value: value >= 0)
_TOTAL = Limit(Real, "a number within a million of 0", lambda value: abs(value) <= 1e6)
_ODDS = Limit(Real, "from 0.000001 to a million", lambda value: 1e-6 <= value <= 1e6)
# With fewer, whole points could not tell the bins apart.
_POINTS_TO_DOUBLE = Limit(Real, "from 1 to a million", lambda value: 1 <= value <= 1e6)
_ROUNDS = Limit(Integral, f"from 1 to {MOST_ROUNDS}", lambda value: 1 <= value <= MOST_ROUNDS)
_COUNT_OR_SHARE = Limit(
    Real,
    "a count, or a share below 1",
    lambda value: 0 < value < 1 or (value >= 1 and value % 1 == 0),
)


@dataclass(frozen=True, kw_only=True)
class Aims(OptionGroup):
    title = "What the rules are for"

    objective: Annotated[
        str | None,
        About(
            "With error, the rules make the fewest mistakes. With score, they are risk bands "
            "chosen by log loss, for ranking rows by probability. The default is error or, where "
            "that gives every row one class, short risk bands.",
            "NAME",
            choices=("error", "score"),
        ),
    ] = None
    policy: Annotated[
        str | None,
        About(
            "With first, the default, the first matching rule decides. With points, each adds to a "
            "score, which ranks rows better. By default, a card has at most 20 terms a score.",
            "NAME",
            choices=("first", "points"),
        ),
    ] = None
    loss: Annotated[
        str | None,
        About(
            "The error that rules for a number keep least. With any but squared, a card multiplies "
            "factors. By default it is chosen from the target and from held-out rows.",
            "NAME",
            choices=tuple(LOSSES),
        ),
    ] = None
    slopes: Annotated[
        bool,
        About("A bin's points may rise or fall in equal steps, unless this is turned off."),
    ] = True
    adverse: Annotated[
        Label | None,
        About(
            "The unwanted class, which a scorecard's reasons explain. By default, the one that the "
            "names show, or else one that is clearly the rarer.",
            "CLASS",
        ),
    ] = None
    max_rules: Annotated[
        int | None,
        About("The most rules or bins, not counting the default.", "N", limit=at_least(0)),
    ] = None
    max_conditions: Annotated[
        int | None,
        About(
            "The most conditions in a rule. A range with two bounds is two. With points, 2 or more "
            "lets a pair of columns be a characteristic.",
            "N",
            limit=at_least(1),
        ),
    ] = None
    max_terms: Annotated[
        int | None,
        About(
            "The most terms in all rules. Each bound, missing test and listed value is one.",
            "N",
            limit=at_least(0),
        ),
    ] = None
    min_rows: Annotated[
        float | None,
        About(
            "The fewest training rows for a rule: a count, or a share below 1. The search's "
            "default is 10, or fewer for a small table, a small class or many classes. A "
            "scorecard's bin needs 20 to 200, by the table's size.",
            "N",
            limit=_COUNT_OR_SHARE,
        ),
    ] = None
    monotone: Annotated[
        Mapping[str, str],
        About(
            "With up, a higher value never makes the class to find, or else the rarer one, less "
            "likely, or lowers a predicted number. With down, it never does the opposite.",
            "COL=up|down",
            example='{"income": "down"}',
        ),
    ] = field(default_factory=dict)
    keep: Annotated[
        PathLike | RuleSet | None,
        About(
            "Rules that stay first, unchanged. A list learns new ones from the rows that they "
            "leave, and a scorecard from all rows, beside their points.",
            "FILE",
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class DerivedValues(OptionGroup):
    title = "Derived values"

    let: Annotated[
        Mapping[str, str],
        About(
            "A value that rules may test, as in dti = debt / income. It is saved with the rules "
            "that use it.",
            "NAME=EXPRESSION",
            example='{"dti": "debt / income"}',
        ),
    ] = field(default_factory=dict)
    derive: Annotated[
        bool,
        About(
            "The search tries up to three ratios, differences or sums of two columns that clearly "
            "pay on held-out rows, unless this is turned off."
        ),
    ] = True


@dataclass(frozen=True, kw_only=True)
class SpecialValues(OptionGroup):
    title = "Special codes"

    special: Annotated[
        Mapping[str, Sequence[float | date | str] | float | date | str],
        About(
            "A value that is a code and no amount, such as -1 for never. Rules and bins keep it "
            "apart, outside any monotone order. A plain sentinel is found without this, unless "
            "the column is named here, if only as COL=none.",
            "COL=VALUE",
            example='{"months": [-1, -2]}',
        ),
    ] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class CardScale(OptionGroup):
    title = "The scale of a scorecard"

    base_points: Annotated[
        float | None,
        About(
            "The total that means the base odds: by default 600. Without those, it is the total "
            "that means even odds: by default 500.",
            "N",
            limit=_TOTAL,
        ),
    ] = None
    base_odds: Annotated[
        float | None,
        About(
            "So many others to one row of the adverse class. With it, more points mean less risk.",
            "N",
            limit=_ODDS,
        ),
    ] = None
    pdo: Annotated[
        float | None,
        About("The points that double the odds. Default: 20.", "N", limit=_POINTS_TO_DOUBLE),
    ] = None


@dataclass(frozen=True, kw_only=True)
class Seeking(OptionGroup):
    title = "Finding one class"

    find: Annotated[
        Label | None,
        About("Give the rules that catch the most of this class within a limit.", "CLASS"),
    ] = None
    max_share: Annotated[
        float | None,
        About(
            "The most that they may flag, as a share of new rows. By default, a round share that "
            "has room for the whole class.",
            "SHARE",
            limit=_SHARE,
        ),
    ] = None
    min_precision: Annotated[
        float | None,
        About(
            "In place of that, the least precision that each must have on the rows that it adds.",
            "SHARE",
            limit=_SHARE,
        ),
    ] = None
    action: Annotated[
        Mapping[str, float],
        About(
            "In place of either, an action and the most rows that may get it. The first action "
            "goes to the riskiest rows, and the next to the riskiest of the rest.",
            "NAME=SHARE",
            example='{"decline": 0.05, "review": 0.15}',
        ),
    ] = field(default_factory=dict)
    otherwise: Annotated[str | None, About("The action for all other rows.", "NAME")] = None


@dataclass(frozen=True, kw_only=True)
class Mistakes(OptionGroup):
    title = "Mistakes"

    cost: Annotated[
        Mapping[Any, float],
        About(
            "The cost of predicting one class for a row of another. Any other mistake costs 1.",
            "ACTUAL:PREDICTED=N",
            example='{("bad", "good"): 5}',
        ),
    ] = field(default_factory=dict)
    balance: Annotated[bool, About("Let every class count the same, however rare.")] = False


@dataclass(frozen=True, kw_only=True)
class Deriving(OptionGroup):
    title = "From trees to rules"

    simplify: Annotated[
        str | None,
        About(
            "How trees become rules. none keeps a tree's paths. The default is search or, if an "
            "algorithm is named, that algorithm's own way.",
            "NAME",
            choices=("search", "c45", "c50", "none"),
        ),
    ] = None
    boost: Annotated[int | None, About("Let this many boosted trees vote.", "N", limit=_ROUNDS)] = (
        None
    )


@dataclass(frozen=True, kw_only=True)
class Growing(OptionGroup):
    title = "The tree"

    algorithm: Annotated[
        str | None,
        About(
            "The classic method to follow. Without one, rules come from the search, and a single "
            "tree from c45, or from cart for a number.",
            "NAME",
            choices=("id3", "c45", "cart", "chaid", "c50"),
        ),
    ] = None
    criterion: Annotated[
        str | None,
        About(
            "How splits are ranked, in place of the algorithm's own way.",
            "NAME",
            choices=(
                *("gain", "gain-ratio", "distance", "gini", "twoing", "chi-square", "intuitive"),
                *("significance", "variance", "f-test"),
            ),
        ),
    ] = None
    min_leaf: Annotated[
        float | None,
        About(
            "A test must send this many rows down each of at least two branches.",
            "N",
            limit=_POSITIVE,
        ),
    ] = None
    max_depth: Annotated[int | None, About("The most tests on a path.", "N", limit=at_least(0))] = (
        None
    )
    min_gain: Annotated[
        float | None, About("The least that a test must gain.", "BITS", limit=_NOT_NEGATIVE)
    ] = None
    bins: Annotated[
        int | None,
        About(
            "First put numbers in this many bins. By default id3 uses 5, and chaid 10.",
            "N",
            limit=at_least(2),
        ),
    ] = None
    exhaustive: Annotated[bool, About("With chaid, use exhaustive CHAID.")] = False
    winnow: Annotated[bool, About("First leave out the columns that do not help.")] = False


@dataclass(frozen=True, kw_only=True)
class PruningOptions(OptionGroup):
    title = "Pruning"

    prune: Annotated[
        Sequence[str],
        About(
            "How to prune, in place of the algorithm's own way.",
            "NAME",
            choices=(
                "none",
                "chi-square",
                "error-based",
                "cost-complexity",
                "reduced-error",
                "mdl",
            ),
        ),
    ] = ()
    confidence: Annotated[
        float | None,
        About(
            "For error-based pruning, where lower prunes more. Default: 0.25.",
            "CF",
            limit=_FRACTION,
        ),
    ] = None
    alpha: Annotated[
        float | None, About("The level of significance tests. Default: 0.05.", "P", limit=_LEVEL)
    ] = None
    folds: Annotated[
        int | None,
        About("The folds of cost-complexity pruning. Default: 10.", "N", limit=at_least(2)),
    ] = None
    holdout: Annotated[
        float | None,
        About(
            "Set this share of the rows aside, and choose the pruned tree on them.",
            "SHARE",
            limit=_FRACTION,
        ),
    ] = None
    one_se: Annotated[
        bool, About("Take the smallest tree within one standard error of the best.")
    ] = False


@dataclass(frozen=True, kw_only=True)
class Running(OptionGroup):
    title = "Seed and threads"

    seed: Annotated[int, About("Fixes every random choice.", "N", limit=at_least(0))] = 0
    jobs: Annotated[
        int | None,
        About(
            "The most threads. By default, one for each core. It never changes the result.",
            "N",
            limit=at_least(1),
        ),
    ] = None


class Budget(NamedTuple):
    """The limits that `compare` varies. A `share` takes the place of the settings' own."""

    rules: int | None
    share: float | None = None


@dataclass(frozen=True, kw_only=True)
class Settings(
    Aims,
    DerivedValues,
    SpecialValues,
    CardScale,
    Seeking,
    Mistakes,
    Deriving,
    Growing,
    PruningOptions,
    Running,
):
    """What is left unset is the algorithm's own choice."""

    @property
    def searches(self) -> bool:
        return self.simplify == "search" or not (self.simplify or self.algorithm)

    @property
    def budget(self) -> Budget:
        return Budget(self.max_rules)

    def least_rows(self, n_rows: int) -> int:
        least = self.min_rows or 1
        return math.ceil(round(least * n_rows, 6) if least < 1 else least)

    def __post_init__(self) -> None:
        steps = [self.prune] if isinstance(self.prune, str) else self.prune
        object.__setattr__(self, "prune", tuple(dict.fromkeys(steps)))
        if self.boost and not self.algorithm:
            object.__setattr__(self, "algorithm", "c50")
        check_values(self)
        if not isinstance(self.cost, Mapping):
            raise OptionError('cost takes a mapping, such as {("bad", "good"): 5}.')
        for pair, cost in self.cost.items():
            if not (isinstance(cost, Real) and 0 < cost < math.inf):
                raise OptionError(f"--cost {pair!r} must be a number above 0, not {cost!r}.")
        if not isinstance(self.monotone, Mapping):
            raise OptionError('monotone takes a mapping, such as {"income": "down"}.')
        for name, direction in self.monotone.items():
            if direction not in ("up", "down"):
                raise OptionError(f"--monotone {name!r} must be up or down, not {direction!r}.")
        if not isinstance(self.special, Mapping):
            raise OptionError('special takes a mapping, such as {"months": [-1, -2]}.')
        texts = (*self.let, *self.let.values()) if isinstance(self.let, Mapping) else [None]
        if not all(isinstance(text, str) for text in texts):
            raise OptionError('let takes a mapping of texts, such as {"dti": "debt / income"}.')
        self._check_seeking()
        if self.policy == "points" and self.objective == "error":
            raise OptionError("--objective error cannot go with --policy points, which ranks rows.")
        for name in (one.name for one in options_of(CardScale)):
            if getattr(self, name) is not None and self.policy != "points":
                raise OptionError(f"{flag(name)} needs --policy points.")
        needs = {
            "--find": self.find is not None,
            "--policy points": self.policy == "points",
            "--objective score": self.objective == "score",
            "--monotone": self.monotone,
            "--keep": self.keep is not None,
            "--loss": self.loss not in (None, SQUARED.name),
        }
        for option, is_given in needs.items():
            if is_given and not self.searches:
                raise OptionError(f"{option} needs the search. Add --simplify search.")
        if "none" in self.prune and len(self.prune) > 1:
            raise OptionError("--prune none cannot go with another --prune.")
        if self.boost and self.simplify not in (None, "none"):
            raise OptionError(
                f"--boost gives the votes of each tree's own paths, so --simplify {self.simplify} "
                "cannot go with it."
            )

    def _check_actions(self) -> None:
        if not isinstance(self.action, Mapping):
            raise OptionError('action takes a mapping, such as {"decline": 0.05}.')
        if not self.action:
            if self.otherwise is not None and self.keep is None:
                raise OptionError("--otherwise needs --action, as in --action decline=0.05.")
            return
        if self.max_share or self.min_precision:
            raise OptionError("--action gives each action its share, so it takes no other limit.")
        if self.otherwise is None and self.keep is None:
            raise OptionError("--action needs --otherwise, the action for all other rows.")
        for name in (*self.action, *([] if self.otherwise is None else [self.otherwise])):
            if not (isinstance(name, str) and name.strip()):
                raise OptionError(f"An action needs a name in text, not {name!r}.")
        for name, share in self.action.items():
            _SHARE.check(f"action {name}", share)
        if self.otherwise in self.action:
            raise OptionError(f"{self.otherwise!r} cannot be both an --action and --otherwise.")
        if sum(self.action.values()) >= 1:
            raise OptionError(
                "The shares of --action add up to 1 or more, and leave no other rows."
            )

    def _check_seeking(self) -> None:
        if self.max_share and self.min_precision:
            raise OptionError("--max-share cannot go with --min-precision. Give one limit.")
        self._check_actions()
        for name in ("max_share", "min_precision", "action"):
            if getattr(self, name) and self.find is None:
                raise OptionError(f"{flag(name)} needs --find, the class to catch.")
        for name in ("objective", "cost", "balance"):
            if getattr(self, name) and self.find is not None:
                raise OptionError(
                    f"{flag(name)} cannot go with --find, whose limit settles what is flagged."
                )


CHOICES = {
    option.name: option.about.choices for option in options_of(Settings) if option.about.choices
}
