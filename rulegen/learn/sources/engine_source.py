"""A table that stays in an engine, which draws the sample and does the counting."""

from dataclasses import dataclass, replace

from rulegen.engines.counting import RemoteCounter
from rulegen.engines.remote_table import Remote
from rulegen.learn.sources.source import TableSource
from rulegen.measure.counters import Question
from rulegen.measure.patterns import Patterns
from rulegen.measure.tallies import Counted
from rulegen.rules.ruleset import RuleSet
from rulegen.support.threads import cached_property


@dataclass(frozen=True, eq=False)
class EngineSource(TableSource):
    remote: Remote
    weight: str | None

    @cached_property
    def n_rows(self) -> int:
        return int(
            self.remote.database.run(f"SELECT COUNT(*) FROM {self.remote.source}").rows[0][0]
        )

    @cached_property
    def _counter(self) -> RemoteCounter:
        return RemoteCounter(self.remote)

    def _count(self, rule_set: RuleSet) -> Counted:
        rule_set = replace(rule_set, exposure=self.training.exposure)
        return self._counter.count(rule_set, Question(self.weight))

    def patterns(self, rule_set: RuleSet, most: int) -> Patterns | None:
        rule_set = replace(rule_set, exposure=self.training.exposure)
        return self._counter.patterns(rule_set, Question(self.weight), most)
