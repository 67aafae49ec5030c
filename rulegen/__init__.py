"""Learn a small rule set from a table, and export it as SQL, Python or editable text.

    rules = rulegen.fit("loans.csv", target="status")
    print(rules.export("sql", table="loans"))

`fit`, `grow`, `compare` and `distill` learn. `load`, `parse`, `from_sql`, `from_sklearn` and
`from_booster` read rules or models that exist already. `Rules` has a method for each thing that can
be done with them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rulegen.support.version import __version__ as __version__

# Type checkers read these imports. At run time, `_NAMES` says where each name is.
if TYPE_CHECKING:
    from rulegen.api.decision_tree import DecisionTree as DecisionTree
    from rulegen.api.estimators import RuleClassifier as RuleClassifier
    from rulegen.api.estimators import RuleRegressor as RuleRegressor
    from rulegen.api.functions import compare as compare
    from rulegen.api.functions import distill as distill
    from rulegen.api.functions import fit as fit
    from rulegen.api.functions import from_booster as from_booster
    from rulegen.api.functions import from_sklearn as from_sklearn
    from rulegen.api.functions import from_sql as from_sql
    from rulegen.api.functions import grow as grow
    from rulegen.api.functions import load as load
    from rulegen.api.functions import parse as parse
    from rulegen.api.keywords import CompareOptions as CompareOptions
    from rulegen.api.keywords import ExportOptions as ExportOptions
    from rulegen.api.keywords import FitOptions as FitOptions
    from rulegen.api.keywords import GrowOptions as GrowOptions
    from rulegen.api.keywords import ReadOptions as ReadOptions
    from rulegen.api.parameters import TableLike as TableLike
    from rulegen.api.rules import Rules as Rules
    from rulegen.engines.comparing import Mismatch as Mismatch
    from rulegen.engines.comparing import Verification as Verification
    from rulegen.engines.comparing import WrongType as WrongType
    from rulegen.learn.estimates.comparison import CatchResult as CatchResult
    from rulegen.learn.estimates.comparison import Comparison as Comparison
    from rulegen.learn.estimates.comparison import MethodResult as MethodResult
    from rulegen.learn.summary import Estimate as Estimate
    from rulegen.learn.summary import HeldOutAction as HeldOutAction
    from rulegen.learn.summary import HeldOutCatch as HeldOutCatch
    from rulegen.learn.summary import Scores as Scores
    from rulegen.learn.summary import Summary as Summary
    from rulegen.learn.tuning.results import RuleEdit as RuleEdit
    from rulegen.learn.tuning.results import Tuning as Tuning
    from rulegen.logic.card_changes import BinChange as BinChange
    from rulegen.logic.card_changes import CardChanges as CardChanges
    from rulegen.logic.card_changes import CharacteristicChange as CharacteristicChange
    from rulegen.logic.differences import Difference as Difference
    from rulegen.logic.differences import Region as Region
    from rulegen.logic.examples import Failure as Failure
    from rulegen.logic.explaining import BinMatch as BinMatch
    from rulegen.logic.explaining import Explanation as Explanation
    from rulegen.logic.explaining import Match as Match
    from rulegen.logic.findings import Check as Check
    from rulegen.logic.findings import Finding as Finding
    from rulegen.logic.nearest import Alternative as Alternative
    from rulegen.logic.nearest import Edit as Edit
    from rulegen.logic.readings import ReadingChange as ReadingChange
    from rulegen.logic.table_effect import ActionEffect as ActionEffect
    from rulegen.logic.table_effect import Change as Change
    from rulegen.logic.table_effect import Effect as Effect
    from rulegen.logic.table_effect import GroupEffect as GroupEffect
    from rulegen.logic.table_effect import Moved as Moved
    from rulegen.logic.table_effect import NumberChanges as NumberChanges
    from rulegen.measure.cards.shifts import Shift as Shift
    from rulegen.measure.cards.validation import BinResult as BinResult
    from rulegen.measure.cards.validation import CardValidation as CardValidation
    from rulegen.measure.cards.validation import CharacteristicResult as CharacteristicResult
    from rulegen.measure.cards.validation import CutOff as CutOff
    from rulegen.measure.cards.validation import ScoreBand as ScoreBand
    from rulegen.measure.catches import ActionResult as ActionResult
    from rulegen.measure.catches import Band as Band
    from rulegen.measure.catches import Catch as Catch
    from rulegen.measure.catches import Catches as Catches
    from rulegen.measure.catches import Overlap as Overlap
    from rulegen.measure.catches import RuleCatch as RuleCatch
    from rulegen.measure.drift import RuleDrift as RuleDrift
    from rulegen.measure.evaluation import ActionEvaluation as ActionEvaluation
    from rulegen.measure.evaluation import ActionRuleResult as ActionRuleResult
    from rulegen.measure.evaluation import ClassEvaluation as ClassEvaluation
    from rulegen.measure.evaluation import ClassRuleResult as ClassRuleResult
    from rulegen.measure.evaluation import Evaluation as Evaluation
    from rulegen.measure.evaluation import NumberEvaluation as NumberEvaluation
    from rulegen.measure.evaluation import NumberRuleResult as NumberRuleResult
    from rulegen.measure.imitation import Imitation as Imitation
    from rulegen.measure.left_out import LeftOutColumn as LeftOutColumn
    from rulegen.measure.pricing import Amounts as Amounts
    from rulegen.measure.pricing import CharacteristicAmounts as CharacteristicAmounts
    from rulegen.measure.pricing import Pricing as Pricing
    from rulegen.measure.ranking import Ranking as Ranking
    from rulegen.measure.segments import Breakdown as Breakdown
    from rulegen.measure.segments import Proxy as Proxy
    from rulegen.measure.segments import Segment as Segment
    from rulegen.rules.characteristics import Heading as Heading
    from rulegen.rules.columns import Column as Column
    from rulegen.rules.columns import Kind as Kind
    from rulegen.rules.conditions import Bound as Bound
    from rulegen.rules.conditions import Condition as Condition
    from rulegen.rules.conditions import Either as Either
    from rulegen.rules.conditions import Inline as Inline
    from rulegen.rules.conditions import Membership as Membership
    from rulegen.rules.conditions import Missing as Missing
    from rulegen.rules.conditions import Range as Range
    from rulegen.rules.curves import CalibrationCurve as CalibrationCurve
    from rulegen.rules.derived import Let as Let
    from rulegen.rules.expressions import Call as Call
    from rulegen.rules.expressions import Constant as Constant
    from rulegen.rules.expressions import Expression as Expression
    from rulegen.rules.expressions import Field as Field
    from rulegen.rules.lines import LinearTerm as LinearTerm
    from rulegen.rules.operators import Operator as Operator
    from rulegen.rules.policies import Policy as Policy
    from rulegen.rules.record import Example as Example
    from rulegen.rules.record import Origin as Origin
    from rulegen.rules.record import Sought as Sought
    from rulegen.rules.record import Special as Special
    from rulegen.rules.record import Trend as Trend
    from rulegen.rules.rule import Assignment as Assignment
    from rulegen.rules.rule import Rule as Rule
    from rulegen.rules.rule import Statistics as Statistics
    from rulegen.rules.ruleset import RuleSet as RuleSet
    from rulegen.rules.scale import Link as Link
    from rulegen.rules.scale import Scale as Scale
    from rulegen.rules.scale import Score as Score
    from rulegen.rules.scale import Tier as Tier
    from rulegen.rules.scoring import Decisions as Decisions
    from rulegen.rules.sloping import Slope as Slope
    from rulegen.support.errors import DatabaseError as DatabaseError
    from rulegen.support.errors import DataError as DataError
    from rulegen.support.errors import Diagnostic as Diagnostic
    from rulegen.support.errors import ExportError as ExportError
    from rulegen.support.errors import FileError as FileError
    from rulegen.support.errors import OptionError as OptionError
    from rulegen.support.errors import ParseError as ParseError
    from rulegen.support.errors import Place as Place
    from rulegen.support.errors import RuleError as RuleError
    from rulegen.support.errors import RulegenError as RulegenError
    from rulegen.support.rates import Rate as Rate

_NAMES = {
    "api.decision_tree": ("DecisionTree",),
    "api.estimators": ("RuleClassifier", "RuleRegressor"),
    "api.functions": (
        "compare",
        "distill",
        "fit",
        "from_booster",
        "from_sklearn",
        "from_sql",
        "grow",
        "load",
        "parse",
    ),
    "api.keywords": ("CompareOptions", "ExportOptions", "FitOptions", "GrowOptions", "ReadOptions"),
    "api.parameters": ("TableLike",),
    "api.rules": ("Rules",),
    "engines.comparing": ("Mismatch", "Verification", "WrongType"),
    "learn.estimates.comparison": ("CatchResult", "Comparison", "MethodResult"),
    "learn.summary": ("Estimate", "HeldOutAction", "HeldOutCatch", "Scores", "Summary"),
    "learn.tuning.results": ("RuleEdit", "Tuning"),
    "logic.card_changes": ("BinChange", "CardChanges", "CharacteristicChange"),
    "logic.findings": ("Check", "Finding"),
    "logic.differences": ("Difference", "Region"),
    "logic.table_effect": (
        "ActionEffect",
        "Change",
        "Effect",
        "GroupEffect",
        "Moved",
        "NumberChanges",
    ),
    "logic.readings": ("ReadingChange",),
    "logic.examples": ("Failure",),
    "logic.explaining": ("BinMatch", "Explanation", "Match"),
    "logic.nearest": ("Alternative", "Edit"),
    "measure.cards.shifts": ("Shift",),
    "measure.cards.validation": (
        "BinResult",
        "CardValidation",
        "CharacteristicResult",
        "CutOff",
        "ScoreBand",
    ),
    "measure.catches": ("ActionResult", "Band", "Catch", "Catches", "Overlap", "RuleCatch"),
    "measure.imitation": ("Imitation",),
    "measure.drift": ("RuleDrift",),
    "measure.evaluation": (
        "ActionEvaluation",
        "ActionRuleResult",
        "ClassEvaluation",
        "ClassRuleResult",
        "Evaluation",
        "NumberEvaluation",
        "NumberRuleResult",
    ),
    "measure.left_out": ("LeftOutColumn",),
    "measure.pricing": ("Amounts", "CharacteristicAmounts", "Pricing"),
    "measure.ranking": ("Ranking",),
    "support.rates": ("Rate",),
    "measure.segments": ("Breakdown", "Proxy", "Segment"),
    "rules.characteristics": ("Heading",),
    "rules.columns": ("Column", "Kind"),
    "rules.conditions": (
        "Bound",
        "Condition",
        "Either",
        "Inline",
        "Membership",
        "Missing",
        "Range",
    ),
    "rules.derived": ("Let",),
    "rules.expressions": ("Call", "Constant", "Expression", "Field"),
    "rules.operators": ("Operator",),
    "rules.policies": ("Policy",),
    "rules.record": ("Example", "Origin", "Sought", "Special", "Trend"),
    "rules.rule": ("Assignment", "Rule", "Statistics"),
    "rules.ruleset": ("RuleSet",),
    "rules.scale": ("Link", "Scale", "Score", "Tier"),
    "rules.scoring": ("Decisions",),
    "rules.curves": ("CalibrationCurve",),
    "rules.lines": ("LinearTerm",),
    "rules.sloping": ("Slope",),
    "support.errors": (
        "DatabaseError",
        "DataError",
        "Diagnostic",
        "ExportError",
        "FileError",
        "OptionError",
        "ParseError",
        "Place",
        "RuleError",
        "RulegenError",
    ),
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}

# A fork must be noticed from now on.
import_module("rulegen.support.forks")
# The first import of the load package takes the name, which belongs to the function.
import_module("rulegen.load")
del globals()["load"]

if not TYPE_CHECKING:
    # scikit-learn is optional, so `from rulegen import *` leaves the estimators out.
    __all__ = sorted(_HOMES.keys() - _NAMES["api.estimators"])

    def __getattr__(name: str) -> Any:
        """Each name loads on first use, so that a command starts at once."""
        if name not in _HOMES:
            raise AttributeError(f"module 'rulegen' has no attribute {name!r}")
        return getattr(import_module(f"rulegen.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *__all__]
