"""Write a synthetic table of loan applications to standard output. No row is a real person."""

import csv
import math
import random
import sys

N_ROWS = 2000


def application(rng: random.Random) -> dict[str, object]:
    job = rng.choices(["fixed", "freelance", "part-time", "other"], [60, 20, 12, 8])[0]
    home = rng.choices(["owner", "rent", "parents"], [45, 38, 17])[0]
    age = min(75, 18 + round(rng.gammavariate(3, 6.5)))
    years_employed = min(age - 18, round(rng.expovariate(1 / 7)))
    income = round(rng.lognormvariate(7.5 if job == "part-time" else 8.0, 0.4), 2)
    amount = 100 * round(rng.lognormvariate(4.4, 0.55))
    arrears = rng.random() < 0.16
    # People who will not pay state their income less often, so a gap there carries information.
    income_withheld = rng.random() < 0.07
    risk = (
        -3.4
        + 2.2 * arrears
        + 2.0 * (arrears and years_employed <= 3)
        + 3.6 * (job in {"part-time", "other"} and income < 2200)
        + 3.8 * (amount > 14000 and home != "owner")
        + 2.0 * income_withheld
    )
    return {
        "age": age,
        "job": job if rng.random() > 0.03 else "",
        "years employed": years_employed if rng.random() > 0.05 else "",
        "home": home,
        "income": "" if income_withheld else f"{income:.2f}",
        "amount": amount,
        "arrears": "yes" if arrears else "no",
        "status": "bad" if rng.random() < 1 / (1 + math.exp(-risk)) else "good",
    }


def main() -> None:
    rng = random.Random(0)
    rows = [application(rng) for _ in range(N_ROWS)]
    writer = csv.DictWriter(sys.stdout, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)


if __name__ == "__main__":
    main()
