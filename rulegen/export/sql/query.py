"""SQL: a bare CASE expression, or a whole query over a table."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from rulegen.export.sql.cases import INDENT, CaseWriter, when
from rulegen.export.sql.cleaning import cleaning_step
from rulegen.export.sql.dialect import Dialect, QueryLayout
from rulegen.export.sql.dialects import DIALECTS
from rulegen.export.sql.expressions import ExpressionWriter
from rulegen.export.sql.inputs import Inputs, assumed_catalog, stored_columns
from rulegen.export.sql.limits import fitted, require_small_cases
from rulegen.export.sql.names import (
    input_names,
    output_names,
    quoted,
    quoted_column,
    table_parts,
    unused_name,
)
from rulegen.export.sql.options import SqlOptions
from rulegen.export.sql.steps import (
    Lookup,
    bare_case,
    deriving_steps,
    fixed,
    guard_arms,
    let_steps,
    outputs_of,
    steps_of,
)
from rulegen.export.sql.storage import Catalog
from rulegen.export.sql.text_functions import needs_of
from rulegen.export.templating import fill
from rulegen.plan.comments import harmless
from rulegen.plan.plan import Plan
from rulegen.plan.policies import plan_of
from rulegen.rules.conditions import Either
from rulegen.rules.expressions import Constant
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import OptionError, look_up

# So few conditions compile as one piece in every engine.
_FEW_CONDITIONS = 12
# SQLite's parser has a small stack, and the subquery that reads a notation takes much of it.
_DEPTH_ABOVE_SUBQUERIES = 4
# A sum and its brackets take so many of the levels of nesting that an engine allows.
_LEVELS_OF_A_SUM = 3
# People review a list of up to this size, and in a flat one each rule has lines of its own.
_MOST_RULES_LEFT_FLAT = 100
# With more conditions than this, PostgreSQL's JIT can take longer than the query itself.
_MANY_CONDITIONS = 200
# SQLite does not allow these as the names of a subquery's columns.
_NO_COLUMN_NAMES = ("true", "false")
# With a prefix, a LET's name of this length still fits PostgreSQL's 63 bytes.
_MOST_BYTES_OF_A_LET = 48


def relied_on(rule_set: RuleSet, dialect: Dialect, options: SqlOptions) -> Catalog | None:
    """The types that the SQL may rely on: the real ones of --db, or the usual ones of --plain."""
    return options.catalog or (assumed_catalog(rule_set, dialect) if options.plain else None)


def sql_of(rule_set: RuleSet, options: SqlOptions) -> str:
    dialect = look_up("dialect", options.dialect, DIALECTS)
    catalog = relied_on(rule_set, dialect, options)
    if options.table is not None:
        query = _query(rule_set, dialect, options, options.table, catalog)
        return fitted(query, dialect, rule_set, bool(options.view) or options.must_fit_a_view)
    for name in ("view", "probabilities", "reasons", "prefix", "rename_output"):
        if getattr(options, name):
            raise OptionError(
                f"--{name.replace('_', '-')} shapes a whole query, so it needs --table."
            )
    inputs = Inputs(stored_columns(rule_set, dialect, "", options.rename_input, catalog))
    writer = _writer(rule_set, _plan(rule_set, dialect, inputs, options), dialect, inputs, {})
    require_small_cases(writer, rule_set, is_bare=True)
    notes = f"Written by rulegen for {dialect.title}.", *_notes(writer)
    header = "".join(f"{INDENT}-- {note}\n" for note in notes)
    return fitted(bare_case(writer, header), dialect, rule_set)


def _plan(rule_set: RuleSet, dialect: Dialect, inputs: Inputs, options: SqlOptions) -> Plan:
    texts, most_depth = dialect.texts, dialect.limits.most_depth
    if inputs.has_notations and texts.checks_without_regex and texts.reads_notations:
        most_depth = _DEPTH_ABOVE_SUBQUERIES
    if rule_set.trees:
        # At the depth 1, a plan would have the leaves one by one, and no trees.
        most_depth = max(most_depth - _LEVELS_OF_A_SUM, 2)
    # Counting groups the rows by their whole totals, so it cannot use a product.
    can_multiply = not options.adds_totals
    plan = plan_of(rule_set, options.reasons, most_depth, _MOST_RULES_LEFT_FLAT, can_multiply)
    if (link := options.link) is None:
        return plan
    plan = replace(plan, summary=link.about, credit=link.whole.credit)
    if link.giving:
        own = (total._replace(base=0) for total in plan.totals if total.name in link.giving)
        return replace(plan, steps=[*own])
    formulas = link.whole.steps[len(plan.totals) :]
    return replace(plan, steps=[*plan.totals, *formulas], decision=link.whole.decision)


def _writer(
    rule_set: RuleSet, plan: Plan, dialect: Dialect, inputs: Inputs, lets: dict[str, str]
) -> CaseWriter:
    expressions = ExpressionWriter(plan, dialect, inputs, needs_of(rule_set), lets)
    return CaseWriter(plan, dialect, expressions, rule_set.n_conditions > _FEW_CONDITIONS)


def _notes(writer: CaseWriter) -> Iterator[str]:
    """The lines of the header that both forms have."""
    dialect, inputs = writer.dialect, writer.inputs
    yield f"Version: {writer.plan.credit}."
    if inputs.assumptions:
        checking = "rulegen verify --db URL --table NAME --sql FILE"
        yield f"It relies on these column types. {checking} checks them."
        yield from (f"  {name}: {stated}" for name, stated in inputs.assumptions)
    if not all(isinstance(one.definition, Either) for one in writer.plan.derived.values()):
        yield "In expressions, case counts, and a number that is not a finite double is NULL."
    for name, column in inputs.stored.items():
        for alphabet in column.alphabets:
            yield f"A row gets no answer if {harmless(name)} has {alphabet.others}."
    if dialect.times.advice and any(one.follows_session_zone for one in inputs.stored.values()):
        yield dialect.times.advice
    if inputs.has_notations and dialect.texts.reads_notations:
        yield "Numbers and dates in text are read in the notation that the rules were learned from."
    elif inputs.has_notations:
        yield "Numbers and dates in text get no answer, since they are in a notation of their own."


def _query(
    rule_set: RuleSet, dialect: Dialect, options: SqlOptions, table: str, catalog: Catalog | None
) -> str:
    def columns_of(qualifier: str) -> Inputs:
        renamed, n_reasons = options.rename_input, options.reasons
        return Inputs(stored_columns(rule_set, dialect, qualifier, renamed, catalog, n_reasons))

    listed = catalog.names if catalog else ()
    known = [*input_names(rule_set, options.rename_input, dialect).values(), rule_set.target or ""]
    inputs, is_large = columns_of(dialect.query.qualifier), rule_set.n_conditions > _MANY_CONDITIONS
    plan = _plan(rule_set, dialect, inputs, options)
    wanted = plan.output_names(options.probabilities)
    wanted += [total.name for total in plan.totals if options.adds_totals]
    giving = options.link.giving if options.link else ()
    names = output_names(giving or wanted, options, [*known, *listed], dialect)
    taken = [*known, *listed, *table_parts(table), *names, *_NO_COLUMN_NAMES]

    # Rules are then tested in two steps: to add up the totals, and to pick the rule or the wording.
    tests_twice = bool(plan.totals) and (plan.is_decided_by_rule or bool(plan.reasons))
    # A dbt model must also run on its unit tests' rows, which have other columns than the table.
    can_list = bool(listed) and not options.is_dbt
    can_list &= not {name.lower() for name in listed} & {*_NO_COLUMN_NAMES}
    lets = let_steps(plan)
    has_step = bool(inputs.costly or lets)
    # The outputs then need the inputs too, and not only the rule's id.
    computes_outputs = any(
        not isinstance(value, Constant) for answer in plan.answers for value in answer.further
    )
    reads_later = has_step or tests_twice or computes_outputs
    cleans_all = (
        not inputs.are_typed
        # A row that travels as one struct hides its columns from every step but the first.
        or bool(reads_later and dialect.query.packed_row and not dialect.query.excluding)
        # Otherwise every condition would refer to the outer table, and PostgreSQL fails past 1,664
        # such references.
        or (
            dialect.query.layout is QueryLayout.LATERAL_WITH
            and is_large
            and (has_step or tests_twice or not can_list)
        )
    )
    is_listed = can_list and bool(inputs.stored) and not (has_step or cleans_all)
    layout = dialect.query.layout.when_listed if is_listed else dialect.query.layout
    # If each link of a chain packed the row anew, a planner's work could double with each link.
    prefers_packing = cleans_all and not options.link
    is_packed = bool(dialect.query.packed_row) and (prefers_packing or not dialect.query.excluding)
    # If the steps select `*` from a table of unknown columns, ours need a prefix to avoid a clash.
    prefix = "rulegen_" * (layout is QueryLayout.COMMON_TABLES and not (is_packed or is_listed))

    def unused(wanted: str) -> str:
        return unused_name(prefix + wanted, taken)

    def step(name: str) -> str:
        return unused_name(name, taken)

    def within(step_name: str, name: str) -> str:
        return f"{step(step_name)}.{name}" if layout.joins(step_name) else name

    aliases = {}
    for name in inputs.stored if cleans_all else inputs.costly:
        alias = options.rename_input.get(name, name)
        if prefix or alias.lower() in _NO_COLUMN_NAMES:
            taken.append(alias := unused(alias))
        # JSON_TABLE would pass an integer above 2^53 on as a double.
        if layout is not QueryLayout.JSON_TABLE or not inputs.stored[name].is_large:
            aliases[name] = quoted(alias, dialect)
    let_aliases = {}
    for name in lets:
        word = re.sub(r"\W|[^\0-\uffff]", "_", name).encode()[:_MOST_BYTES_OF_A_LET]
        taken.append(alias := unused(word.decode(errors="ignore")))
        let_aliases[name] = quoted(alias, dialect)
    # A bare name could mean a column of ours, in the first two layouts or beside a first step. But
    # the later steps of COMMON_TABLES have no table called `source` to qualify it with.
    is_qualified = layout in (QueryLayout.JSON_TABLE, QueryLayout.CORRELATED) or (
        has_step and layout is not QueryLayout.COMMON_TABLES
    )
    if not (cleans_all or is_qualified):
        inputs = columns_of("")
    cleaning = cleaning_step(inputs.stored, aliases, dialect, taken)
    inputs = Inputs(inputs.stored, {n: within("inputs", a) for n, a in aliases.items()}, cleaning)

    named = {name: within(lets[name], alias) for name, alias in let_aliases.items()}
    writer = _writer(rule_set, plan, dialect, inputs, named)
    if options.link:
        carried = {
            total: [dialect.query.qualifier + quoted_column(name, dialect) for name in columns]
            for total, columns in options.link.adding.items()
        }
        writer = replace(writer, carried=carried)
    require_small_cases(writer, rule_set, is_bare=False)
    steps = deriving_steps(writer.expressions, let_aliases, layout)
    steps += steps_of(writer, unused, within, has_first_step=bool(aliases))
    decided = {item.value: within("decision", item.name) for item in steps[-1].items}
    at_outputs = writer.expressions
    if layout is QueryLayout.LATERAL_WITH:
        # The outputs see only the last step, which passes the earlier ones' values on.
        cleaned = {name: within("decision", alias) for name, alias in aliases.items()}
        named = {name: within("decision", alias) for name, alias in let_aliases.items()}
        at_outputs = replace(at_outputs, inputs=replace(inputs, cleaned=cleaned), lets=named)
    if layout is QueryLayout.CORRELATED:
        # JSON would round a double, so the outputs work theirs out from the table again.
        at_outputs = replace(at_outputs, inputs=Inputs(inputs.stored), lets={})
        # Here the last step gives a single value, which is a JSON array if it has several items.
        form = "json_extract(decision.value, '$[{}]')" if len(decided) > 1 else "decision.value"
        decided = {name: form.format(at) for at, name in enumerate(decided)}
    columns = [quoted_column(name, dialect) for name in names]
    outputs = [fixed(decided[total]) for total in giving] or outputs_of(
        writer, at_outputs, decided, options.probabilities, options.adds_totals
    )
    return fill(
        f"sql/{layout.value}.sql.j2",
        plan=plan,
        dialect=dialect,
        notes=[
            *[dialect.query.advice] * (is_large and bool(dialect.query.advice)),
            *_notes(writer),
            *["The last outputs are those that the deciding rule sets."] * bool(plan.further),
        ],
        unused=unused,
        step=step,
        when=when,
        guard_arms=partial(guard_arms, writer),
        guards=inputs.guards,
        is_packed=is_packed,
        checks_names=not listed,
        listed=[quoted(name, dialect) for name in listed if is_listed],
        table=qualified(table, dialect),
        view=options.view and qualified(options.view, dialect),
        target=harmless(rule_set.target or ""),
        cleans_all=cleans_all,
        computes_outputs=computes_outputs,
        cleaning=cleaning,
        inputs=[(inputs.stored[name], alias) for name, alias in aliases.items()],
        steps=steps,
        outputs=list(zip(columns, outputs, strict=True)),
        lookups=[one for one in outputs if isinstance(one, Lookup) and one.is_constant],
        added=columns,
    )


def qualified(table: str, dialect: Dialect) -> str:
    return ".".join(quoted(part, dialect) for part in table_parts(table))
