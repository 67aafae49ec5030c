"""From a table to a rule set, from top to bottom.

The `Learner` knows how each kind of rules is learned, and the `TableSource` how rows are counted in
memory or in an engine. So these steps are the same for all of them.
"""

from dataclasses import replace

from rulegen.learn.amounts.notes import amount_notes
from rulegen.learn.estimates.validation import estimate_error
from rulegen.learn.learners.choice import learner_for
from rulegen.learn.learners.task import LearningTask
from rulegen.learn.lets.saving import notes_on_lets, without_unused_lets
from rulegen.learn.promises.keeping import failed_example_notes
from rulegen.learn.promises.special import without_unused_codes
from rulegen.learn.settings import Settings
from rulegen.learn.sources.clustering import design_effect_of
from rulegen.learn.sources.sampling import for_sample
from rulegen.learn.sources.source import TableSource
from rulegen.learn.summary import Summary
from rulegen.learn.tree.cases import Encoding
from rulegen.rules.actions import as_classes
from rulegen.rules.record import Sought
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.withholding import without_private_values


def fit_rules(source: TableSource, settings: Settings, estimate: bool) -> tuple[RuleSet, Summary]:
    # 1. Resolve the settings against the table, and learn.
    training, encoding = source.training, Encoding(source.training)
    task = LearningTask.of(source, encoding, settings, is_final=True)
    learned = learner_for(task).learn(settings.budget)
    rule_set, notes, quota = learned.rule_set, learned.notes, learned.quota

    # 2. Record the rules' promises, which are their MONOTONE and PROTECTED statements, and the
    # class that they are to find. Keep only the special codes and derived values that they use.
    rule_set = replace(rule_set, protected=training.protected, exposure=training.exposure)
    rule_set = without_unused_codes(rule_set, task.kept.given if task.kept else None)
    notes += tuple(task.special.notes(rule_set, training, not source.holds_all_rows))
    rule_set = without_unused_lets(rule_set, task.kept.given.lets if task.kept else ())
    if task.loss:
        notes += tuple(amount_notes(rule_set, training, task.loss, bool(settings.loss)))
    notes += notes_on_lets(rule_set, training.lets, list(settings.let))
    if task.trends:
        notes += (
            " ".join(
                one.in_words(rule_set.codes_of(one.column), rule_set.gives_actions)
                for one in task.trends
            ),
        )
    if task.kept:
        rule_set = task.kept.with_examples(rule_set)
        notes += task.kept.unmatched_promises() + failed_example_notes(rule_set)
    if quota:
        sought = Sought(quota.label, training.amount.name if training.amount else None)
        rule_set = replace(rule_set, sought=rule_set.sought or sought)
        # The learner may have chosen the share itself, and the folds must use the same one.
        settings = settings if settings.action else replace(settings, max_share=quota.max_share)
        notes += quota.notes if rule_set.rules else ()

    # 3. Measure the rules on the training rows and, by learning again, on held-out rows.
    predicting = as_classes(rule_set)
    design_effect, held_out = design_effect_of(predicting, encoding), None
    if estimate:
        in_memory = settings if source.holds_all_rows else for_sample(settings, source.n_rows)
        held_out = estimate_error(predicting, encoding, in_memory, design_effect)
    counts = learned.counts or source.count(predicting).tally
    summary = Summary.of(rule_set, training, counts, settings, held_out, notes, learned.are_bands)
    summary = replace(summary, clustering=design_effect)

    # 4. Prepare the rules for saving. Carry over the kept statements on columns that this fit did
    # not use, and withhold private values.
    if task.kept:
        rule_set = task.kept.with_unused_statements(rule_set)
    return without_private_values(rule_set, training.rows), summary
