"""A SQL CASE expression, or a sum of them, to a rule set: the steps, from top to bottom."""

from collections.abc import Mapping
from dataclasses import replace

from rulegen.export.sql.dialects import DIALECTS
from rulegen.load.source import Source
from rulegen.load.sql import exported, templates
from rulegen.load.sql.cards import check_tested_names, scorecard
from rulegen.load.sql.first_match import first_match_list
from rulegen.load.sql.queries import Decision, find_decision
from rulegen.load.sql.reading import read_cases
from rulegen.load.sql.running import running_sqlglot
from rulegen.load.sql.script import Script
from rulegen.load.sql.sums import SqlCard, find_card
from rulegen.rules.ruleset import RuleSet
from rulegen.support.collector import collector_paused
from rulegen.support.errors import OptionError, look_up
from rulegen.support.notes import log_note


@collector_paused()
def import_case(
    text: str,
    name: str = "<sql>",
    dialect: str | None = None,
    column: str | None = None,
    variables: Mapping[str, object] | None = None,
    number: int | None = None,
    types: Mapping[str, str] | None = None,
) -> RuleSet:
    source = Source.of(name, text, keep_line_ends=True)
    if dialect is not None:
        look_up("dialect", dialect, DIALECTS)
    if column is not None and number is not None:
        raise OptionError("--column and --case each pick a CASE, so give only one of them.")
    try:
        with running_sqlglot():
            found: Decision | SqlCard
            if written_for := exported.exported_dialect(source.text):
                found, script = _our_decision(source, dialect or written_for)
            else:
                script = Script(templates.rendered(source, variables or {}), dialect)
                card = find_card(script, column) if number is None else None
                found = card or find_decision(script, column, number)
            rules = _rule_set(found, script, types or {})
    except RecursionError:
        # Brackets are counted beforehand, but a chain such as x::a::b::… nests without them.
        raise source.error(0, "This nests too deep to be read.") from None
    for note in script.notes:
        log_note(note)
    return rules


def _our_decision(source: Source, dialect: str) -> tuple[Decision, Script]:
    exported.refuse_one_way_export(source)
    script = Script(exported.without_dbt_escapes(source), dialect, is_ours=True)
    find = exported.decision_of_query if exported.is_whole_query(source) else find_decision
    decision = find(script)
    exported.drop_guards(decision.case, script)
    return decision, script


def _rule_set(found: Decision | SqlCard, script: Script, types: Mapping[str, str]) -> RuleSet:
    heading: tuple[str, ...] = ()
    if isinstance(found, SqlCard):
        check_tested_names(found, script)
        cases = [Decision(term.case) for term in found.total.terms]
        rules = scorecard(found, read_cases(cases, script, types), script)
    else:
        (endings,), (heading,), columns = read_cases([found], script, types)
        rules = first_match_list(endings, columns, found.target, script)
    # Whoever uses the saved rules must know these too. A note that shows the SQL has a line break.
    heading += tuple(note for note in script.notes if "\n" not in note)
    return replace(rules, comments=heading) if heading else rules
