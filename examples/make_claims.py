"""Write a synthetic table of motor policies to standard output. No row is a real person's."""

import csv
import math
import random
import sys

N_ROWS = 5000
AREA_FACTORS = {"country": 0.7, "town": 1.0, "city": 1.5}


def policy(rng: random.Random) -> dict[str, object]:
    age = min(85, 18 + round(rng.gammavariate(2.5, 11)))
    area = rng.choices(list(AREA_FACTORS), [30, 45, 25])[0]
    mileage = 500 * max(2, round(rng.lognormvariate(3.1, 0.5)))
    years = 1.0 if rng.random() < 0.6 else round(rng.uniform(0.05, 1), 2)
    rate = 0.25 * AREA_FACTORS[area] * (2.0 if age < 25 else 1) * 1.06 ** min(mileage / 1000, 25)
    # The waits between claims are exponential, so the number of claims is a Poisson count.
    claims, elapsed = 0, 0.0
    while (elapsed := elapsed - math.log(1 - rng.random()) / rate) < years:
        claims += 1
    return {
        "age": age,
        "area": area,
        "mileage": mileage if rng.random() > 0.03 else "",
        "fuel": rng.choice(["petrol", "diesel", "electric"]),
        "years": years,
        "claims": claims,
    }


def main() -> None:
    rng = random.Random(0)
    rows = [policy(rng) for _ in range(N_ROWS)]
    writer = csv.DictWriter(sys.stdout, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)


if __name__ == "__main__":
    main()
