"""Small scorecards, written by hand."""

BINNED = """
    PREDICT status AS ONE OF ("bad", "good") ADVERSE "bad" DECIDE BY POINTS
    SCALE 20 POINTS DOUBLE THE ODDS BASE 540 POINTS FOR "good" ODDS 50 TO 1 AT 600
    CHARACTERISTIC income REASON "Income is too low" CODE "R01"
    IF income <= 25000 THEN -30 POINTS
    IF 25000 < income <= 60000 THEN -4 POINTS
    IF income > 60000 THEN +21 POINTS
    CHARACTERISTIC arrears
    IF arrears <= 0 AND arrears NOT IN (-1, -2) THEN +9 POINTS
    IF arrears > 0 THEN -13 POINTS
    IF arrears = -1 THEN +12 POINTS
    RULE "Arrears not stated": IF arrears IS MISSING THEN -10 POINTS
    CHARACTERISTIC home CODE "R03"
    IF home = "owned" THEN +15 POINTS
    IF home = "rented" OR home IS MISSING THEN -10 POINTS
    FROM 520 POINTS THEN "good" ELSE "bad"
"""
_FOR_BAD = """
    PREDICT status AS ONE OF ("bad", "good") DECIDE BY POINTS SCALE 20 POINTS DOUBLE THE ODDS
    BASE 490 POINTS FOR "bad" EVEN ODDS AT 500 {} FROM 500 POINTS THEN "bad" ELSE "good"
"""
# Rules that overlap and add up, as release 0.2.0 learned them.
STEPS = _FOR_BAD.format("""
    RULE "Low income": IF income <= 40000 THEN +10 POINTS
    IF arrears > 0 THEN +15 POINTS
    RULE "Very low income": IF income <= 25000 THEN +12 POINTS
    IF income <= 60000 THEN +8 POINTS
    IF lines > 2 THEN -50 POINTS
    RULE "Not too many lines": IF lines <= 56 THEN -39 POINTS
    IF arrears > 3 AND lines > 9 THEN +4 POINTS
""")
TREES = _FOR_BAD.format("""
    IF income <= 100 THEN +7 POINTS
    IF (income > 100 OR income IS MISSING) AND arrears > 0 THEN +3 POINTS
    IF (income > 100 OR income IS MISSING) AND (arrears <= 0 OR arrears IS MISSING) THEN -5 POINTS
    IF income <= 300 THEN +6 POINTS
    IF (income > 300 OR income IS MISSING) THEN -2 POINTS
""")


def wide_card(n_characteristics):
    """Of the columns x0, x1 and so on, each with five bins. Many losses are equal."""
    lines = []
    for at in range(n_characteristics):
        name, step = f"x{at}", at % 4 + 1
        tests = [f"{name} <= 0", *(f"{n} < {name} <= {n + 1}" for n in range(3)), f"{name} > 3"]
        lines.append(f'CHARACTERISTIC {name} REASON "Reason {at}"')
        lines += [f"IF {test} THEN {step * (n - 2)} POINTS" for n, test in enumerate(tests)]
    return _FOR_BAD.format("\n".join(lines))


TIERS = """
FIND "bad" IN status ("bad", "good") WITH ("decline", "review")
PREDICT AS ONE OF ("decline", "review", "approve")
DECIDE BY POINTS
SCALE 20 POINTS DOUBLE THE ODDS
BASE 500 POINTS FOR "bad" EVEN ODDS AT 540
IF debt > 5 THEN 30 POINTS
IF age < 25 THEN 10 POINTS
IF job = "none" THEN 9 POINTS
FROM 510 POINTS THEN "review"
FROM 540 POINTS THEN "decline"
ELSE "approve"
"""

_BINS_OF_A_HOUSE = """
    CHARACTERISTIC area REASON "The area"
    IF area <= 500 THEN {}
    RULE "Mid-sized": IF 500 < area < 3000 THEN {} FOR EACH 100
    IF area >= 3000 THEN {}
    CHARACTERISTIC share
    IF share < 0.2 THEN {}
    IF 0.2 <= share <= 0.9 THEN {} FOR EACH 0.01 ABOVE 0.1
    IF share > 0.9 THEN {}
    IF share IS MISSING THEN {}
    CHARACTERISTIC degrees
    IF degrees <= -10 AND degrees != -99 THEN {}
    IF -10 < degrees <= 20 AND degrees != 7 THEN {} FOR EACH 1
    IF degrees > 20 THEN {}
    IF degrees IN (-99, 7) THEN {}
    LET per_room = area / rooms
    CHARACTERISTIC per_room
    IF per_room < 100 THEN {}
    IF 100 <= per_room < 400 THEN {} FOR EACH 12.5
    IF per_room >= 400 THEN {}
    CHARACTERISTIC home
    IF home = "flat" THEN {}
    IF home = "house" THEN {}
    COLUMN area NUMBER COLUMN share NUMBER COLUMN degrees WHOLE NUMBER COLUMN rooms WHOLE NUMBER
    COLUMN home CATEGORY
"""
_POINTS_OF_A_HOUSE = _BINS_OF_A_HOUSE.format(
    *("-20 POINTS", "-20 POINTS PLUS 2", "+30 POINTS"),
    *("+5 POINTS", "+15 POINTS MINUS 1", "-65 POINTS", "-3 POINTS"),
    *("-30 POINTS", "-30 POINTS PLUS 3", "+60 POINTS", "+1 POINT"),
    *("+9 POINTS", "+9 POINTS MINUS 1", "-15 POINTS", "-4 POINTS", "+6 POINTS"),
)
_FACTORS_OF_A_HOUSE = _BINS_OF_A_HOUSE.format(
    *("FACTOR 0.8", "FACTOR 0.8 TIMES 1.02", "FACTOR 1.313"),
    *("FACTOR 1.1", "FACTOR 1.25 TIMES 0.995", "FACTOR 0.83", "FACTOR 1"),
    *("FACTOR 0.5", "FACTOR 0.5 TIMES 1.05", "FACTOR 2.161", "FACTOR 3"),
    *("FACTOR 1.2", "FACTOR 1.2 TIMES 0.99", "FACTOR 0.9428", "FACTOR 0.85", "FACTOR 1.15"),
)
_ADDING = (
    "PREDICT price AS NUMBER DECIDE BY POINTS SCALE 100 PER POINT NEVER NEGATIVE BASE 40 POINTS"
)
_MULTIPLYING = "PREDICT price AS NUMBER LOSS GAMMA DECIDE BY FACTORS BASE 2450.5"
_OVERLAPPING = """
    IF 500 < area < 3000 THEN FACTOR 1 TIMES 1.01 FOR EACH 250 IF area > 1000 THEN FACTOR 1.1
    IF area > 2000 AND rooms > 3 THEN FACTOR 0.9 IF TRUE THEN FACTOR 1.05
"""
# Slopes over whole numbers, fractions, zero and a derived value, for each kind of card.
SLOPED = {
    "classes": _FOR_BAD.format(_POINTS_OF_A_HOUSE),
    "points": f"{_ADDING} {_POINTS_OF_A_HOUSE}",
    "factors": f"{_MULTIPLYING} {_FACTORS_OF_A_HOUSE}",
    "overlapping": f"{_MULTIPLYING} {_OVERLAPPING}",
}
