"""Write two synthetic tables of card payments beside this file. No row is a real person's."""

import csv
import math
import random
from datetime import date, timedelta
from pathlib import Path

N_CUSTOMERS = 1500
FIRST_DAY, NEXT_MONTH, END = date(2025, 1, 1), date(2025, 7, 1), date(2025, 8, 1)
SHOPS = "groceries", "fuel", "clothes", "games", "travel", "electronics", "gift cards"


def payment(rng: random.Random, day: date, ages: list[int]) -> dict[str, object]:
    customer = rng.randrange(N_CUSTOMERS)
    age = ages[customer]
    shop = rng.choices(SHOPS, [30, 15, 15, 20 if age < 30 else 2, 8, 9, 5])[0]
    online = rng.random() < (0.15 if shop in ("groceries", "fuel") else 0.6)
    amount = round(rng.lognormvariate(5 if shop in ("travel", "electronics") else 3.6, 0.8), 2)
    abroad, hour = rng.random() < 0.2, int(rng.triangular(0, 24, 16))
    card_months = round(rng.uniform(0, 4 * (age - 16)))
    declines = rng.choices(range(4), [88, 8, 3, 1])[0]
    # In the last month the fraud abroad stops, as it might once it is being caught.
    risk = (
        -5.6
        + 0.8 * online
        + 3.9 * (online and abroad and amount > 60 and day < NEXT_MONTH)
        + 3.2 * (declines >= 2)
        + 3.4 * (shop in ("electronics", "gift cards") and card_months < 20)
        + 1.0 * (hour < 6)
    )
    return {
        "day": day,
        "customer_id": f"C{customer:04}",
        "age": age,
        "card_months": card_months,
        "shop": shop,
        "online": "yes" if online else "no",
        "abroad": "yes" if abroad else "no",
        "hour": hour,
        "declines": declines,
        "amount": f"{amount:.2f}",
        "outcome": "fraud" if rng.random() < 1 / (1 + math.exp(-risk)) else "genuine",
    }


def main() -> None:
    rng = random.Random(0)
    ages = [rng.randint(18, 75) for _ in range(N_CUSTOMERS)]
    files = {"payments": (FIRST_DAY, NEXT_MONTH, 35), "payments-july": (NEXT_MONTH, END, 60)}
    for name, (first, end, n_a_day) in files.items():
        days = [first + timedelta(offset) for offset in range((end - first).days)]
        rows = [payment(rng, day, ages) for day in days for _ in range(n_a_day)]
        with Path(__file__).with_name(f"{name}-synthetic.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)


if __name__ == "__main__":
    main()
