"""Each algorithm, as a named choice of parts."""

from rulegen.tree.criteria import GainRatio
from rulegen.tree.cuts import ChargedCut
from rulegen.tree.error_based import Collapse, ErrorBased
from rulegen.tree.groups import Multiway
from rulegen.tree.parts import Algorithm, MissingValues

ALGORITHMS = {
    "c45": Algorithm(
        criterion=GainRatio(),
        numeric=ChargedCut(),
        ordered=ChargedCut(),
        nominal=Multiway(),
        missing=MissingValues.SHARED,
        min_leaf=2,
        finishers=(Collapse(),),
        pruners=(ErrorBased(),),
    ),
}
