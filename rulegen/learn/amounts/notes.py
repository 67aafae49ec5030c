"""What the summary says of how a number was learned."""

from collections.abc import Iterator

import numpy as np

from rulegen.rules.losses import TWEEDIE, Loss
from rulegen.rules.ruleset import RuleSet
from rulegen.support.wording import counted, rounded_amount
from rulegen.table.extremes import capped
from rulegen.table.training import TrainingSet

# A smaller share of the total is not worth a sentence.
_WORTH_TELLING = 0.001
# With this share of the squared error, the extreme amounts hide what the rules do for the rest.
_MOST_OF_THE_RMSE = 0.5


def amount_notes(
    rule_set: RuleSet, training: TrainingSet, loss: Loss, was_given: bool
) -> Iterator[str]:
    why = "" if was_given else ", which was chosen from the target and held-out rows"
    kind = ""
    if rule_set.scale:
        kind = " So the card multiplies." if loss.power else " So the card adds points."
    power = f" with the power {loss.power:g}" * (loss == TWEEDIE)
    yield f"The loss is {loss.title}{power}{why}.{kind}{' --loss sets another.' * (not was_given)}"
    if training.exposure:
        yield (
            f"The rules predict {training.target!r} for one unit of {training.exposure!r}. "
            "Multiply a prediction by a row's own exposure to get its amount. The RMSE is "
            "that of the rate."
        )
    amounts, weights = training.outcomes, training.weights
    excess = amounts - (limited := capped(amounts))
    if n_rows := int(np.count_nonzero(excess)):
        limits = " and ".join(map(rounded_amount, np.unique(limited[excess != 0]).tolist()))
        text = f"{counted(n_rows, 'extreme amount')} counted as {limits} in choosing the rules."
        share = weights @ excess / (weights @ amounts) if amounts.min() >= 0 else 0
        spread = f" The excess is {share:.1%} of the total, and is spread over all predictions."
        yield text + spread * bool(share >= _WORTH_TELLING)
        if weights @ excess**2 > _MOST_OF_THE_RMSE * (weights @ (amounts - amounts.mean()) ** 2):
            yield "The RMSE is mostly theirs, so judge the rules by evaluate's deviance and lift."
