"""Ensembles as rule text, of any size, without a library that trains one."""

from random import Random

JOBS = ["a", "b", "c", "d"]
NUMBERS = ["a", "b", "c"]
HEAD = """PREDICT y AS ONE OF ("bad", "good") DECIDE BY POINTS
COLUMN a NUMBER COLUMN b NUMBER COLUMN c NUMBER COLUMN job CATEGORY ("a", "b", "c", "d")
SCALE 100 POINTS DOUBLE THE ODDS BASE 0 POINTS FOR "bad" EVEN ODDS AT 0
FROM 0 POINTS THEN "bad" ELSE "good"
"""


def random_ensemble(seed, n_trees, n_leaves):
    """Each threshold lies strictly between those above it, so every leaf can be reached."""
    random = Random(seed)

    def tree(size, spans, has_job):
        if size == 1:
            return f"{random.randint(-50, 50):+d} POINTS"
        left = random.randint(max(size // 3, 1), size - max(size // 3, 1))
        if has_job and random.random() < 0.2:
            test, sides = f'job = "{random.choice(JOBS)}"', (spans, spans)
            has_job = False
        else:
            name = max(random.sample(NUMBERS, 3), key=lambda one: spans[one][1] - spans[one][0] > 2)
            low, high = spans[name]
            cut = round(random.uniform(0.7 * low + 0.3 * high, 0.3 * low + 0.7 * high), 2)
            test = f"{name} <= {cut}" + f" OR {name} IS MISSING" * (random.random() < 0.3)
            sides = spans | {name: (low, cut)}, spans | {name: (cut, high)}
        then, otherwise = tree(left, sides[0], has_job), tree(size - left, sides[1], has_job)
        return f"IF {test} THEN {then}\nELSE {otherwise}"

    whole = dict.fromkeys(NUMBERS, (0, 10))
    return HEAD + "".join(f"TREE:\n{tree(n_leaves, whole, True)}\n" for _ in range(n_trees))


def random_rows(seed, n_rows):
    random = Random(seed)
    numbers = [None] * 100 + [n / 100 for n in range(1_000)]
    return [
        {name: random.choice(numbers) for name in NUMBERS} | {"job": random.choice([*JOBS, None])}
        for _ in range(n_rows)
    ]
