"""A few rules that imitate a model, and how closely they do."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulegen.api.fitting import fit_table
from rulegen.api.rules import Rules
from rulegen.measure.imitation import imitation_of
from rulegen.support.errors import DataError, OptionError, suggest
from rulegen.support.forks import uses_polars

# The rules are measured on one row in so many, and learn from the others.
_ONE_HELD_OUT_IN = 4
_FEWEST_ROWS = 20
_UNNAMED_TARGET = "model"


@uses_polars
def distilled(
    model: Any, data: Any, target: str | None, top: float | None, options: dict[str, Any]
) -> Rules:
    if not (hasattr(model, "predict") or hasattr(model, "predict_proba")):
        raise OptionError(f"A {type(model).__name__} has neither predict nor predict_proba.")
    inputs, table, labels = _apart(data, target)
    if (n_rows := len(table)) < _FEWEST_ROWS:
        raise DataError(f"distill needs at least {_FEWEST_ROWS} rows, and this table has {n_rows}.")
    said = _answers(model, inputs) if top is None else _flags(model, inputs, top)
    if said.shape != (n_rows,):
        raise DataError(f"The model must give one answer for each row, not {said.shape} of them.")
    is_number = said.dtype.kind == "f" and not hasattr(model, "classes_")
    if not is_number and len(set(said.tolist())) == 1:
        raise DataError(
            f"The model predicts {said.tolist()[0]!r} for every row, which leaves nothing to "
            "imitate. To imitate its riskiest tenth, pass top=0.1."
        )
    name = target or _UNNAMED_TARGET
    while name in table.columns:
        name += "_"
    order = np.random.default_rng(options.get("seed") or 0).permutation(n_rows)
    held_out, learning = (np.sort(rows) for rows in np.split(order, [n_rows // _ONE_HELD_OUT_IN]))
    taught = _with_column(_taken(table, learning), name, said[learning].tolist())
    task = "regression" if is_number else "classification"
    rules = Rules.of(*fit_table(taught, name, {"task": task} | options, None, False))
    found = imitation_of(
        rules.predict(_taken(table, held_out)),
        said[held_out],
        None if labels is None else labels[held_out],
        is_number,
    )
    return replace(rules, imitation=found, comments=(*rules.comments, *str(found).splitlines()))


def _apart(data: Any, target: str | None) -> tuple[Any, Any, NDArray[Any] | None]:
    """What the model is given, the same as a data frame, and the true labels."""
    if isinstance(data, np.ndarray) and data.ndim == 2 and target is None:
        return data, pl.DataFrame({f"x{at}": list(cells) for at, cells in enumerate(data.T)}), None
    if isinstance(data, str | os.PathLike) or not hasattr(data, "columns"):
        raise OptionError(
            "distill takes the data frame that the model takes or, without a target, its array."
        )
    if target is None:
        return data, data, None
    if target not in data.columns:
        names = list(map(str, data.columns))
        raise DataError(f"The table has no column {target!r}.{suggest(target, names)}")
    inputs = data[[name for name in data.columns if name != target]]
    return inputs, inputs, np.asarray(data[target])


def _answers(model: Any, inputs: Any) -> NDArray[Any]:
    if hasattr(model, "predict"):
        said = np.asarray(model.predict(inputs))
        return said[:, 0] if said.shape[1:] == (1,) else said
    chances, classes = _chances(model, inputs)
    return np.asarray(classes[chances.argmax(axis=1)])


def _chances(model: Any, inputs: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    chances = np.asarray(model.predict_proba(inputs))
    chances = np.column_stack([1 - chances, chances]) if chances.ndim == 1 else chances
    classes = getattr(model, "classes_", getattr(model, "classes", range(chances.shape[1])))
    return chances, np.asarray(classes)


def _flags(model: Any, inputs: Any, top: float) -> NDArray[Any]:
    """The rarer class for the rows that are likeliest to have it, and the other for the rest."""
    if not 0 < top < 1:
        raise OptionError(f"top must be a share between 0 and 1, not {top!r}.")
    if not hasattr(model, "predict_proba"):
        raise OptionError("top needs a model with predict_proba.")
    chances, classes = _chances(model, inputs)
    if len(classes) != 2:
        raise OptionError(f"top needs a model of two classes, and this one has {len(classes)}.")
    rarer = int(chances.mean(axis=0).argmin())
    is_flagged = chances[:, rarer] >= np.quantile(chances[:, rarer], 1 - top, method="higher")
    return np.asarray(np.where(is_flagged, classes[rarer], classes[1 - rarer]))


def _taken(table: Any, rows: NDArray[Any]) -> Any:
    return table.iloc[rows] if hasattr(table, "iloc") else table[rows]


def _with_column(table: Any, name: str, cells: list[Any]) -> Any:
    if isinstance(table, pl.DataFrame):
        return table.with_columns(pl.Series(name, cells))
    return table.assign(**{name: cells})
