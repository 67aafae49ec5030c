"""Rare outcomes on the nine business tables, and drift in simulation. Name sections, or none."""

import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import rulegen
from benchmarks import suite
from benchmarks.planted import with_one_strong_rule
from benchmarks.timing import in_turns

_SHARE = 0.1
_SIZE: rulegen.FitOptions = {"max_rules": 5, "max_conditions": 3}
_RUNS = 300
# The planted rule gets about 300 of these.
_NEW_ROWS = 3_000


class Fold(NamedTuple):
    """The shares are of the held-out rows."""

    flagged: float
    caught: float
    usual: float
    rules: int
    conditions: int


def _rare(name: str) -> Any:
    return suite.table(name).to_series(-1).value_counts(sort=True)[-1, 0]


def _fold(name: str, fold: int, lift: float | None, options: rulegen.FitOptions) -> Fold:
    frame, held_out, rare = suite.table(name), suite.fold_numbers(name) == fold, _rare(name)
    is_case = (frame.to_series(-1) == rare).to_numpy()
    if lift:
        options = options | {"min_precision": lift * float(is_case[~held_out].mean())}
    rules = rulegen.fit(frame.filter(~held_out), frame.columns[-1], **options)
    flagged, is_case = rules.predict(frame.filter(held_out)) == rare, is_case[held_out]
    shares = (float(flags.mean()) for flags in (flagged, flagged & is_case, is_case))
    return Fold(next(shares), next(shares), next(shares), len(rules.rules), rules.n_conditions)


def _folds(
    pool: ProcessPoolExecutor, name: str, options: rulegen.FitOptions, lift: float | None = None
) -> NDArray[np.float64]:
    """With a line for each field of `Fold`."""
    folds = suite.folds(name)
    return np.array(list(pool.map(partial(_fold, name, lift=lift, options=options), folds))).T


def share(pool: ProcessPoolExecutor) -> None:
    """What is caught is scaled down on a fold where more than a tenth is flagged."""
    peers = [suite.peer(tool, "peers_business.csv") for tool in ("iguanas", "ebm")]
    titles = "Caught", "Iguanas", "EBM's top tenth", "Flagged", "Rules", "Conditions"
    suite.print_header("Table", *titles)
    lines = []
    for name in suite.business_names():
        options: rulegen.FitOptions = _SIZE | {"find": _rare(name), "max_share": _SHARE}
        flagged, caught, usual, *sizes = _folds(pool, name, options)
        scaled = caught / usual * _SHARE / flagged.clip(_SHARE)
        theirs = (peer[name]["caught_at_10"] for peer in peers)
        lines.append([scaled.mean(), *theirs, flagged.mean(), *np.mean(sizes, axis=1)])
        _print(name, lines[-1], 4)
    _print("Mean", np.mean(lines, axis=0).tolist(), 4)


def precision(pool: ProcessPoolExecutor) -> None:
    """Twice the base rate is asked for. Precision is pooled over the folds."""
    titles = "Asked", "Precision", "Ratio", "Caught", "Flagged", "Rules", "Conditions"
    suite.print_header("Table", *titles)
    for name in suite.business_names():
        means = _folds(pool, name, _SIZE | {"find": _rare(name)}, lift=2).mean(axis=1)
        flagged, caught, usual, *sizes = means
        asked, found = 2 * usual, caught / flagged
        _print(name, [asked, found, found / asked, caught / usual, flagged, *sizes], 5)


def _print(name: str, figures: list[float], n_shares: int) -> None:
    shares, sizes = figures[:n_shares], figures[n_shares:]
    suite.print_row(name, *(f"{x:.3f}" for x in shares), *(f"{x:.1f}" for x in sizes))


def plain(pool: ProcessPoolExecutor) -> None:
    suite.print_header("Table", "Rules", "Risk bands", "Fewest rules on a fold")
    for name in suite.business_names():
        frame = suite.table(name)
        rules = rulegen.fit(frame, frame.columns[-1])
        assert rules.summary
        fewest = int(_folds(pool, name, {})[Fold._fields.index("rules")].min())
        suite.print_row(name, len(rules.rules), "yes" if rules.summary.are_bands else "no", fewest)


def _simulated(seed: int, n_rows: int, options: dict[str, Any]) -> list[bool]:
    random = np.random.default_rng([seed, n_rows])
    rules = rulegen.fit(with_one_strong_rule(random, n_rows, 0.6), "y", **options)
    return [
        rules.evaluate(with_one_strong_rule(random, _NEW_ROWS, now)).drifted for now in (0.6, 0.4)
    ]


def _resampled(seed: int, name: str) -> bool:
    frame = suite.table(name).sample(fraction=1, shuffle=True, seed=seed)
    learning, new = frame[: frame.height // 2], frame[frame.height // 2 :]
    return rulegen.fit(learning, frame.columns[-1], find=_rare(name)).evaluate(new).drifted


def drift(pool: ProcessPoolExecutor) -> None:
    """Each run learns its own rules."""
    suite.print_header("Rules", "Training rows", "Runs", "Drift, unchanged %", "After the fall %")
    find = {"find": "bad", "max_share": 0.2}
    fits: list[tuple[str, int, dict[str, Any]]] = [
        ("`--find`", 3_000, find),
        ("`--find`, with an estimate", 3_000, find | {"estimate": True}),
        ("`--find`", 12_000, find),
        ("A plain fit", 3_000, {}),
        ("`--objective score`", 3_000, {"objective": "score"}),
    ]
    for title, n_rows, options in fits:
        runs = pool.map(partial(_simulated, n_rows=n_rows, options=options), range(_RUNS))
        suite.print_row(title, f"{n_rows:,}", _RUNS, *(100 * np.mean(list(runs), axis=0)).tolist())
    names = suite.business_names()
    halves = list(pool.map(_resampled, range(20 * len(names)), names * 20))
    title = "`--find`, on random halves of the nine tables"
    suite.print_row(title, "Half", len(halves), 100 * float(np.mean(halves)), "-")


def speed(_: ProcessPoolExecutor) -> None:
    """By the clock and in CPU time, as ratios to a default fit of the same table."""
    limits = "--max-share", "--min-precision", "--find alone"
    suite.print_header("Table", "A default fit, s", *limits, *(f"CPU, {x}" for x in limits))
    for name in suite.business_names():
        frame, rare = suite.table(name), _rare(name)
        fit = partial(rulegen.fit, frame, frame.columns[-1])
        twice = 2 * float((frame.to_series(-1) == rare).to_numpy().mean())
        fits = (
            fit,
            partial(fit, find=rare, max_share=_SHARE, **_SIZE),
            partial(fit, find=rare, min_precision=twice, **_SIZE),
            partial(fit, find=rare),
        )
        wall, cpu = (
            in_turns(*fits, repeats=5, clock=clock)
            for clock in (time.perf_counter, time.process_time)
        )
        ratios = (seconds / times[0] for times in (wall, cpu) for seconds in times[1:])
        suite.print_row(name, wall[0], *ratios)


SECTIONS = {"share": share, "precision": precision, "plain": plain, "drift": drift, "speed": speed}


if __name__ == "__main__":
    suite.run_sections(SECTIONS)
