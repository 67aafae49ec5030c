"""ID3, C4.5, CART, CHAID and C5.0, each assembled from a criterion, splitters and pruners."""

from collections.abc import Callable
from dataclasses import replace

from rulegen.learn.settings import Settings
from rulegen.learn.tree import measures
from rulegen.learn.tree.binary_subsets import BinarySubset
from rulegen.learn.tree.c50_pruning import GlobalPruning, LocalPruning
from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.chaid import ChiMerged
from rulegen.learn.tree.cost_complexity import CostComplexity
from rulegen.learn.tree.criteria import (
    Distance,
    FlooredGainRatio,
    GainRatio,
    Highest,
    Intuitive,
    SmallestP,
    Variance,
)
from rulegen.learn.tree.cuts import Cut, GapPenalisedCut, PenalisedCut
from rulegen.learn.tree.error_based import Collapse, ErrorBased
from rulegen.learn.tree.groups import Multiway
from rulegen.learn.tree.interfaces import (
    Algorithm,
    Criterion,
    MissingValues,
    Pruner,
    default_min_leaf,
)
from rulegen.learn.tree.merged_subsets import MergedSubsets
from rulegen.learn.tree.pruners import (
    ChiSquareStop,
    GainStop,
    MinimumDescriptionLength,
    ReducedError,
)
from rulegen.learn.tree.significance import Significance
from rulegen.learn.tree.winnowing import winnowed
from rulegen.support.errors import OptionError, look_up

# C4.5's default confidence level for pruning. A lower level prunes more.
_CONFIDENCE = 0.25
# The customary significance level, which is also the default of SPSS's CHAID.
_ALPHA = 0.05


def id3(settings: Settings, cases: Cases) -> Algorithm:
    return Algorithm(
        criterion=Highest(measures.GAIN, "gain"),
        numeric=Multiway(),
        ordered=Multiway(),
        nominal=Multiway(),
        missing=MissingValues.HEAVIEST,
        # ID3 knows only categories, so numbers are binned. Five bins is a judgement.
        bins=settings.bins or 5,
    )


def c45(settings: Settings, cases: Cases) -> Algorithm:
    """With the defaults of C4.5 Release 8."""
    return Algorithm(
        criterion=GainRatio(),
        numeric=PenalisedCut(),
        ordered=PenalisedCut(),
        nominal=Multiway(),
        missing=MissingValues.SHARED,
        min_leaf=2,
        finishers=(Collapse(),),
        pruners=(_error_based(settings),),
    )


def cart(settings: Settings, cases: Cases) -> Algorithm:
    return Algorithm(
        criterion=Variance() if cases.is_regression else Highest(measures.GINI, "Gini gain"),
        numeric=Cut(),
        ordered=Cut(),
        nominal=BinarySubset(),
        missing=MissingValues.LEARNED,
        min_leaf=default_min_leaf(cases),
        pruners=(_cost_complexity(settings),),
    )


def chaid(settings: Settings, cases: Cases) -> Algorithm:
    """With the defaults of SPSS: three levels and ten bins."""
    ordinal = ChiMerged(True, settings.alpha or _ALPHA, settings.exhaustive)
    return Algorithm(
        criterion=SmallestP(_measure(cases, measures.CHI_SQUARE), "adjusted p"),
        numeric=ordinal,
        ordered=ordinal,
        nominal=replace(ordinal, ordinal=False),
        missing=MissingValues.LEARNED,
        # SPSS asks for 50 rows in a child, which would leave a small table with no split. So a
        # twentieth of the rows is also enough, which is a judgement.
        min_leaf=min(50, max(2, cases.total_weight // 20)),
        max_depth=3,
        bins=settings.bins or 10,
    )


def c50(settings: Settings, cases: Cases) -> Algorithm:
    """With the defaults of C5.0's R package, in which categories are merged into subsets."""
    return Algorithm(
        criterion=FlooredGainRatio(),
        numeric=GapPenalisedCut(),
        ordered=PenalisedCut(),
        nominal=MergedSubsets(),
        missing=MissingValues.SHARED,
        min_leaf=2,
        purity=0.999,
        finishers=(Collapse(),),
        pruners=(LocalPruning(settings.confidence or _CONFIDENCE), GlobalPruning()),
    )


ALGORITHMS = {"id3": id3, "c45": c45, "cart": cart, "chaid": chaid, "c50": c50}
REGRESSION_ALGORITHMS = ("cart", "chaid")


def criteria(settings: Settings, cases: Cases) -> dict[str, Criterion]:
    """The criteria that apply to this kind of target, by name."""
    significance = Significance(_measure(cases, measures.GAIN), level=settings.alpha or _ALPHA)
    if cases.is_regression:
        return {
            "variance": Variance(),
            "f-test": SmallestP(measures.VARIANCE),
            "significance": significance,
        }
    return {
        "gain": Highest(measures.GAIN, "gain"),
        "gain-ratio": GainRatio(),
        "distance": Distance(),
        "gini": Highest(measures.GINI, "Gini gain"),
        "twoing": Highest(measures.TWOING, "twoing"),
        "chi-square": SmallestP(),
        "intuitive": Intuitive(),
        "significance": significance,
    }


def _measure(cases: Cases, for_classes: int) -> int:
    return measures.VARIANCE if cases.is_regression else for_classes


def _error_based(settings: Settings) -> Pruner:
    return ErrorBased(settings.confidence or _CONFIDENCE)


def _cost_complexity(settings: Settings) -> Pruner:
    return CostComplexity(settings.folds or 10, settings.holdout, settings.one_se)


_PRUNERS: dict[str, Callable[[Settings], Pruner]] = {
    "error-based": _error_based,
    "cost-complexity": _cost_complexity,
    "reduced-error": lambda settings: ReducedError(settings.holdout or 1 / 3),
    "mdl": lambda settings: MinimumDescriptionLength(),
}


def choose(settings: Settings, cases: Cases) -> Algorithm:
    """The algorithm that the settings name, with the parts and limits that they change."""
    name = settings.algorithm or ("cart" if cases.is_regression else "c45")
    _refuse_meaningless(name, settings, cases)
    algorithm = look_up("--algorithm", name, ALGORITHMS)(settings, cases)
    stops: list[Pruner] = [GainStop(settings.min_gain)] if settings.min_gain else []
    if "chi-square" in settings.prune:
        stops.append(ChiSquareStop(settings.alpha or _ALPHA))
    pruners = tuple(_PRUNERS[step](settings) for step in settings.prune if step in _PRUNERS)
    algorithm = replace(
        algorithm,
        criterion=criteria(settings, cases).get(settings.criterion or "", algorithm.criterion),
        min_leaf=settings.min_leaf or algorithm.min_leaf,
        max_depth=algorithm.max_depth if settings.max_depth is None else settings.max_depth,
        bins=settings.bins or algorithm.bins,
        finishers=(*stops, *algorithm.finishers),
        pruners=pruners if settings.prune else algorithm.pruners,
        seed=settings.seed,
    )
    return (
        winnowed(cases, algorithm, settings.confidence or _CONFIDENCE)
        if settings.winnow
        else algorithm
    )


def _refuse_meaningless(name: str, settings: Settings, cases: Cases) -> None:
    """Raise an error for an option that this algorithm or kind of target cannot use."""
    target, criterion = cases.training.target, settings.criterion
    if cases.is_regression:
        needing_classes = {
            f"--algorithm {name}": name not in REGRESSION_ALGORITHMS,
            f"--criterion {criterion}": criterion not in (None, *criteria(settings, cases)),
            "--prune error-based": "error-based" in settings.prune,
            "--prune mdl": "mdl" in settings.prune,
            f"--simplify {settings.simplify}": settings.simplify in ("c45", "c50"),
            "--winnow": settings.winnow,
            "--boost": bool(settings.boost),
        }
        for option in (option for option, given in needing_classes.items() if given):
            raise OptionError(
                f"{option} counts classes, but the target {target!r} is taken as a number. Use "
                "cart or chaid with their defaults or, if it holds classes, --task classification."
            )
    elif criterion not in (None, *criteria(settings, cases)):
        raise OptionError(
            f"--criterion {criterion} compares means, but the target {target!r} is taken as "
            "classes. If it is an amount, use --task regression."
        )
    if criterion == "twoing" and name != "cart":
        raise OptionError(
            f"--criterion twoing compares two branches, and {name} may make more. "
            "Use --algorithm cart."
        )
    pruning = settings.prune or {"cart": ("cost-complexity",)}.get(name, ())
    needs = {
        "exhaustive": (name == "chaid", "--algorithm chaid"),
        "one_se": ("cost-complexity" in pruning, "--prune cost-complexity"),
        "folds": (
            "cost-complexity" in pruning and not settings.holdout,
            "--prune cost-complexity, without --holdout",
        ),
        "holdout": (
            bool({"cost-complexity", "reduced-error"} & set(pruning)),
            "--prune cost-complexity or reduced-error",
        ),
        "alpha": (
            name == "chaid" or "chi-square" in pruning or criterion == "significance",
            "--algorithm chaid, --prune chi-square or --criterion significance",
        ),
    }
    for option, (applies, where) in needs.items():
        if getattr(settings, option) and not applies:
            raise OptionError(f"--{option.replace('_', '-')} has a meaning only with {where}.")
