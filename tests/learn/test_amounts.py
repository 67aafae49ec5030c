"""Learning prices and counts: losses, exposure, extremes, and what a pricing team reads."""

import numpy as np
import polars as pl
import pytest

import rulegen
from rulegen.rules.columns import Kind
from tests.helpers.databases import SQL_ENGINES, TABLE, connect, load

POWERS = {"poisson": 1, "tweedie": 1.5, "gamma": 2}
BINS = """
PREDICT y AS NUMBER DECIDE BY FACTORS BASE 1
CHARACTERISTIC size
IF size <= 20 THEN FACTOR 1
IF 20 < size < 80 THEN FACTOR 1 TIMES 1.1 FOR EACH 10
IF size >= 80 THEN FACTOR 1
CHARACTERISTIC area
IF area = "a" THEN FACTOR 1
IF area = "b" THEN FACTOR 1
IF area = "c" THEN FACTOR 1
"""


def policies(kind, n_rows=3000, seed=0):
    """The mean grows by 2% for each unit of size, times a factor for the area. `years` is apart."""
    random = np.random.default_rng(seed)
    size, area = random.integers(0, 100, n_rows), random.integers(0, 3, n_rows)
    years, mean = random.uniform(0.2, 1, n_rows).round(2), 1.02**size * np.take([1, 2, 0.5], area)
    y = {
        "poisson": random.poisson(0.2 * mean * years),
        "gamma": 100 * random.gamma(4, mean / 4),
        "tweedie": random.gamma(2 * random.poisson(0.3 * mean), 50),
        "squared": 300 + 3 * size + 100 * area + random.normal(0, 20, n_rows),
    }[kind]
    return pl.DataFrame({"size": size, "area": np.take(list("abc"), area), "years": years, "y": y})


def exposure_for(kind):
    return "years" if kind == "poisson" else None


def changed(table, column, row, value):
    values = table[column].to_list()
    values[row - 1] = value
    return table.with_columns(pl.Series(column, values, dtype=pl.Float64, strict=False))


@pytest.mark.slow(quick="poisson-True")
@pytest.mark.parametrize("jumps", [True, False])
@pytest.mark.parametrize("loss", POWERS)
def test_for_given_bins_the_factors_are_those_of_scikit_learn(loss, jumps):
    from sklearn.linear_model import GammaRegressor, PoissonRegressor, TweedieRegressor

    table = policies(loss)
    text = BINS.replace("20 THEN FACTOR 1", "20 THEN FACTOR 0.9") if jumps else BINS
    card = rulegen.parse(f"{text} LOSS {loss} EXPOSURE years").refresh(table, refit=True)
    size, years = table["size"].to_numpy(), table["years"].to_numpy()
    on_slope, areas = (size > 20) & (size < 80), (table["area"] == one for one in "bc")
    starts = [on_slope] if jumps else []
    design = np.column_stack([*starts, on_slope * ((size - 20) // 10), size >= 80, *areas])
    peer = {"poisson": PoissonRegressor(), "gamma": GammaRegressor()}.get(
        loss, TweedieRegressor(power=1.5, link="log")
    )
    peer.set_params(alpha=0, solver="newton-cholesky", tol=1e-10)
    theirs = peer.fit(design, table["y"].to_numpy() / years, sample_weight=years).predict(design)
    # Only a Poisson regression adds up to the total by itself. A card's base is set to do so.
    theirs *= table["y"].sum() / (theirs @ years)
    assert card.predict(table) == pytest.approx(theirs, rel=0.002)


@pytest.mark.slow
@pytest.mark.parametrize("rows", ["size > 20", "size < 80", "size <= 20 OR size >= 80"])
def test_a_refit_centres_a_slope_beside_an_empty_bin(rows):
    table = policies("gamma").sql(f"SELECT * FROM self WHERE {rows}")
    noise = table.with_columns(pl.col("size").shuffle(0))
    card = rulegen.parse(BINS.replace("80 THEN FACTOR 1\n", "80 THEN FACTOR 1.771561\n"))
    card = card.refresh(noise, refit=True)
    blanks = card.predict(noise.with_columns(size=None))
    assert card.predict(noise) == pytest.approx(blanks, rel=0.15)


@pytest.mark.slow
def test_evaluate_names_what_it_cannot_use(caplog):
    table, card = policies("poisson", 60), rulegen.parse(f"{BINS} LOSS POISSON EXPOSURE years")
    assert card.evaluate(changed(table, "y", 7, -1)).pricing.deviance is None
    assert "no deviance. Column 'y', row 7" in caplog.text
    with pytest.raises(rulegen.DataError, match="needs the exposure column 'years'"):
        card.evaluate(table.drop("years"))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["squared", *POWERS])
def test_the_loss_that_made_the_table_is_chosen(kind, seed):
    table = policies(kind, seed=seed)
    card = rulegen.fit(table, "y", policy="points", exposure=exposure_for(kind), task="regression")
    assert card.loss == kind
    assert card.scale.multiplies == (kind != "squared")
    assert {one.name for one in card.used_columns} >= {"size", "area"}


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["points", "first"])
@pytest.mark.parametrize("loss", POWERS)
def test_the_predictions_add_up_to_the_total(loss, policy):
    table = changed(policies(loss), "y", 5, 3e5)
    rules = rulegen.fit(table, "y", policy=policy, loss=loss, exposure="years")
    predictions = rules.predict(table)
    assert predictions @ table["years"].to_numpy() == pytest.approx(table["y"].sum(), rel=1e-4)
    assert predictions.min() > 0


@pytest.mark.slow
def test_a_straight_line_takes_a_slope_and_not_a_staircase():
    table = policies("squared")
    card = rulegen.fit(table, "y", policy="points")
    own = [rule for rule in card.rules if rule.conditions[0].column == "size"]
    assert len(own) <= 5
    assert any(rule.slope for rule in own)
    far = card.predict([{"size": size, "area": "a"} for size in (200, 10**6)])
    assert far[0] == far[1] == pytest.approx(600, abs=20)
    plain = rulegen.fit(table, "y", policy="points", slopes=False)
    assert not any(rule.slope for rule in plain.rules)


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["points", "first"])
@pytest.mark.parametrize("loss", [None, "squared"])
def test_one_large_claim_decides_no_rule(policy, loss):
    table = policies("gamma")
    usual = rulegen.fit(table, "y", policy=policy, loss=loss).predict(table)
    lowest = int(usual.argmin())
    with_claim = changed(table, "y", lowest + 1, 2e6)
    found = rulegen.fit(with_claim, "y", policy=policy, loss=loss).predict(table)
    assert np.corrcoef(found, usual)[0, 1] > 0.95
    assert found[lowest] < np.median(found)


@pytest.mark.slow
def test_an_amount_that_is_never_negative_is_not_predicted_so():
    card = rulegen.fit(policies("gamma"), "y", policy="points", loss="squared")
    rows = [{"size": size, "area": area} for size in (None, -5, 0) for area in (None, "c", "new")]
    decisions = card.decide(rows)
    assert decisions.points.min() < 0
    assert card.predict(rows).min() == 0


@pytest.mark.parametrize(
    ("column", "value", "options", "message"),
    [
        ("years", -1, {"exposure": "years"}, "cannot be an exposure"),
        ("years", None, {"exposure": "years"}, "cannot be an exposure"),
        ("years", 0, {"exposure": "years"}, "no exposure at all"),
        ("y", 0, {"loss": "gamma"}, "gamma loss"),
        ("y", -3, {"loss": "poisson"}, "Poisson loss"),
    ],
)
def test_a_value_that_cannot_be_used_is_named_by_its_row(column, value, options, message):
    with pytest.raises(rulegen.DataError, match=f"(?is)row 7.*{message}"):
        rulegen.fit(changed(policies("gamma", 60), column, 7, value), "y", **options)


@pytest.mark.slow
def test_the_default_list_fits_on_two_pages_and_names_the_better_card():
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.integers(0, 100, (6000, 6)), schema=list("abcdef"))
    table = table.with_columns(y=pl.sum_horizontal(pl.all()) + random.normal(0, 1, 6000))
    rules = rulegen.fit(table, "y", derive=False, estimate=True)
    assert 60 < rules.n_terms <= 100
    assert "A card would do much better" in str(rules.summary)
    assert rulegen.fit(table, "y", derive=False, max_terms=300).n_terms > 100


@pytest.mark.slow(quick="poisson")
@pytest.mark.parametrize("loss", POWERS)
def test_the_figures_of_pricing_are_those_worked_out_apart(loss):
    from sklearn.metrics import d2_tweedie_score, mean_tweedie_deviance

    table, card = policies(loss), rulegen.parse(f"{BINS} LOSS {loss} EXPOSURE years")
    pricing, means = card.evaluate(table).pricing, card.predict(table)
    same = {"sample_weight": table["years"], "power": POWERS[loss]}
    rates = table["y"] / table["years"]
    assert pricing.deviance == pytest.approx(mean_tweedie_deviance(rates, means, **same))
    assert pricing.explained == pytest.approx(d2_tweedie_score(rates, means, **same))
    table = table.with_columns(mean=means, expected=table["years"] * means)

    def rate(column, *tests):
        rows = table.filter(*tests)
        return pytest.approx(rows[column].sum() / rows["years"].sum())

    for one, area in zip(pricing.characteristics[1].bins, "abc", strict=False):
        within = pl.col("area") == area
        assert (one.actual, one.expected) == (rate("y", within), rate("expected", within))
    top, bottom = pricing.tenths[-1].actual, pricing.tenths[0].actual
    assert top == rate("y", pl.col("mean") == means.max())
    assert bottom == rate("y", pl.col("mean") == means.min())
    assert pricing.lift == pytest.approx(top / bottom)


@pytest.mark.slow
def test_kept_factors_stay_and_pass_on_their_loss_and_exposure():
    kept = rulegen.parse(
        "PREDICT y AS NUMBER DECIDE BY FACTORS BASE 1 LOSS POISSON EXPOSURE years "
        'IF area = "b" THEN FACTOR 2 IF area = "c" THEN FACTOR 0.5'
    )
    table = policies("poisson")
    card = rulegen.fit(table, "y", policy="points", keep=kept)
    assert (card.loss, card.exposure) == ("poisson", "years")
    a, b, c = card.predict([{"size": 55, "area": area} for area in "abc"])
    assert (a, b / a, c / a) == (
        pytest.approx(0.2 * 1.02**55, rel=0.15),
        *map(pytest.approx, (2, 0.5)),
    )


def put_in(engine, table):
    kinds = {"area": Kind.TEXT, "size": Kind.INTEGER}
    types = {one: connect(engine).sql_type(kinds.get(one, Kind.NUMBER)) for one in table.columns}
    load(engine, types, table.cast({"y": pl.Float64}).to_dict(as_series=False))


@pytest.mark.slow
@pytest.mark.parametrize("name", [*SQL_ENGINES, "trino"])
def test_an_engine_learns_and_measures_rates_as_memory_does(name):
    table, card = policies("poisson"), rulegen.parse(f"{BINS} LOSS POISSON EXPOSURE years")
    put_in(name, table)
    where = {"db": connect(name), "table": TABLE}
    here, there = card.evaluate(table).pricing, card.evaluate(**where).pricing
    assert (there.deviance, there.lift) == pytest.approx((here.deviance, here.lift))
    for ours, theirs in zip(
        here.characteristics[0].bins, there.characteristics[0].bins, strict=True
    ):
        assert (theirs.actual, theirs.expected) == pytest.approx((ours.actual, ours.expected))
    refitted = card.refresh(table, refit=True).predict(table)
    assert card.refresh(**where, refit=True).predict(table) == pytest.approx(refitted, rel=1e-4)
    for policy in "points", "first":
        options = {"target": "y", "exposure": "years", "policy": policy}
        learned = rulegen.fit(table, **options).predict(table)
        assert rulegen.fit(**where, **options).predict(table) == pytest.approx(learned, rel=1e-4)
    table = changed(table, "years", 7, -1)
    put_in(name, table)
    with pytest.raises(rulegen.DataError, match="cannot be an exposure"):
        card.evaluate(**where)
