"""Hand-written rules for the example loans."""

COLUMNS = """
COLUMN job CATEGORY ("fixed", "freelance", "other", "part-time")
COLUMN home CATEGORY ("owner", "parents", "rent")
COLUMN amount WHOLE NUMBER
COLUMN arrears CATEGORY ("no", "yes")
"""
LIST = f"""# Agreed with the board.
PREDICT status AS ONE OF ("bad", "good")
FIND "bad" AMOUNT amount
# Large loans need security.
RULE 1 "Large loan": IF home != "owner" AND amount >= 14000 THEN "bad"
RULE 2: IF arrears = "yes" THEN "bad"
# All others are welcome.
ELSE "good"
{COLUMNS}"""
CARD = f"""PREDICT AS ONE OF ("decline", "refer", "approve")
FIND "bad" IN status ("bad", "good") WITH ("decline", "refer")
DECIDE BY POINTS
SCALE 20 POINTS DOUBLE THE ODDS
BASE 450 POINTS FOR "bad" EVEN ODDS AT 500
CHARACTERISTIC amount REASON "The loan is large"
RULE 1: IF amount <= 5000 THEN -10 POINTS
RULE 2: IF 5000 < amount <= 9000 THEN 0 POINTS
RULE 3: IF amount > 9000 THEN +30 POINTS
CHARACTERISTIC job
RULE 4: IF job IN ("fixed", "freelance") THEN -10 POINTS
RULE 5: IF job IN ("other", "part-time") THEN +30 POINTS
FROM 500 POINTS THEN "decline"
FROM 465 POINTS THEN "refer"
ELSE "approve"
{COLUMNS}"""
