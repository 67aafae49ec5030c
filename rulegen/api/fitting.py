"""The work of `fit`: from the user's options to a source of rows, and the record of both."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from rulegen import __version__
from rulegen.api.tables import in_engine
from rulegen.engines.options import Location
from rulegen.engines.remote_table import is_remote
from rulegen.learn.lets.given import GivenLets
from rulegen.learn.pipeline import fit_rules
from rulegen.learn.promises.keeping import for_training, options_for_kept
from rulegen.learn.settings import Settings
from rulegen.learn.sources.origin import origin_of
from rulegen.learn.sources.source import MemorySource, TableSource
from rulegen.learn.summary import Summary
from rulegen.measure.drift import USUAL_OPTIMISM
from rulegen.rules.columns import alike_names
from rulegen.rules.losses import LOSSES, POISSON, SQUARED
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import OptionError
from rulegen.support.options import filled, given
from rulegen.support.threads import one_blas_thread, using_threads
from rulegen.table.options import ColumnOptions, FileOptions
from rulegen.table.periods import passing_periods
from rulegen.table.prepare import read_training_set
from rulegen.table.training import TrainingSet


def fit_table(
    data: object, target: str, options: Mapping[str, object], kept: RuleSet | None, estimate: bool
) -> tuple[RuleSet, Summary]:
    if kept and kept.sought and kept.gives_actions and options.get("find") is None:
        options = {**options, "find": kept.sought.label}
    if kept and kept.is_regression:
        options = _with_loss_of(kept, options)
    settings, location = filled(Settings, {**options, "keep": kept}), filled(Location, options)
    if kept and kept.scale and not settings.policy:
        settings = replace(settings, policy="points")
    columns = filled(ColumnOptions, {**options, "target": target})
    written = filled(FileOptions, options)
    # The place of a database may hold a password, and the threads change no result.
    recorded = given(replace(settings, jobs=None)) | given(columns, target=target) | given(written)
    if options.get("task") is None:
        # --loss and --exposure imply it.
        recorded.pop("task", None)
    if kept:
        recorded["keep"] = _name(options["keep"]) or "rules in memory"
    with table_to_learn_from(data, options, settings, columns, kept) as source:
        if kept:
            kept = for_training(kept, source, settings.find, [*settings.action])
            settings = replace(settings, keep=kept)
        with nullcontext() if source.training.classes else one_blas_thread():
            rule_set, summary = fit_rules(source, settings, estimate)
    name = _name(location.table) or _name(data)
    origin = origin_of(name, summary.rows, source.training, __version__, recorded)
    origin = replace(origin, clustering=summary.clustering)
    if summary.estimate and summary.estimate.optimism is not None:
        origin = replace(origin, optimism=max(summary.estimate.optimism, USUAL_OPTIMISM))
    return replace(rule_set, origin=origin), summary


def _with_loss_of(kept: RuleSet, options: Mapping[str, object]) -> Mapping[str, object]:
    """The loss and the exposure of the kept rules go on, unless others are given."""
    exposure, loss = (options.get(name) or getattr(kept, name) for name in ("exposure", "loss"))
    if kept.scale:
        loss = loss or (POISSON if kept.scale.multiplies else SQUARED).name
        if (loss != SQUARED.name) != kept.scale.multiplies:
            kinds = ["adds points", "multiplies factors"][:: 1 if kept.scale.multiplies else -1]
            raise OptionError(
                f"With the {loss} loss a card {kinds[0]}, but the kept one {kinds[1]}."
            )
    return {**options, "exposure": exposure, "loss": loss}


@contextmanager
def table_to_learn_from(
    data: object,
    options: Mapping[str, object],
    settings: Settings,
    columns: ColumnOptions,
    kept: RuleSet | None,
) -> Iterator[TableSource]:
    """The table in memory or in its engine, read as the kept rules read it, with all the LETs."""
    lets = GivenLets.of(settings.let, kept)
    columns = replace(columns, loss=settings.loss)
    columns = lets.asking(options_for_kept(columns, kept) if kept else columns)
    with using_threads(settings.jobs), ExitStack() as stack:
        source: TableSource
        if is_remote(data, filled(Location, options)):
            from rulegen.engines.amounts import require_taken
            from rulegen.learn.sources.engine_sample import draw_sample

            remote = stack.enter_context(
                in_engine(data, options, reads=("decimal", "date_order", "years_from"))
            )
            source = draw_sample(remote, columns, settings.seed)
            if settings.loss and not source.holds_all_rows:
                markers = source.training.target_markers
                require_taken(remote, source.training.target, markers, LOSSES[settings.loss])
        else:
            source = MemorySource(read_training_set(data, filled(FileOptions, options), columns))
        training = lets.added_to(source.training, settings, columns.weight)
        yield replace(source, training=training.barring(_barred(training, columns, kept)))


def _barred(training: TrainingSet, columns: ColumnOptions, kept: RuleSet | None) -> dict[str, str]:
    """The reason for each input that no new rule may test, even if a kept rule does."""
    reasons = passing_periods(training)
    if kept and kept.scale:
        # A card's kept points are worked out from the inputs, and those get no further bins.
        return {name: why for name, why in reasons.items() if name not in kept.tested_values}
    roles = {name: f"--{role} names it" for role, name in columns.roles if role != "amount"}
    names = [column.name for column in training.columns]
    for name, why in (roles | dict.fromkeys(training.protected, "it is protected")).items():
        reasons |= dict.fromkeys(alike_names(name, names), why)
    return reasons


def _name(source: object) -> str:
    """A file's or table's name without its folder. What has no name gets an empty one."""
    is_named = isinstance(source, str | os.PathLike) and source != "-"
    return Path(source).name if is_named else ""  # type: ignore[arg-type]
