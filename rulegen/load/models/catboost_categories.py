"""How CatBoost splits on a column of categories, which it knows only by their hashes.

A column of few categories is tested for one of them. Any other is replaced by a statistic of the
training rows that had the category, which CatBoost calls a CTR:

    ctr = ((rows of a class + prior) / (all rows + prior's denominator) + shift) * scale
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rulegen.load.models.model import refusal, unknown_structure
from rulegen.support.errors import RulegenError

# A CTR's table is keyed by the category's hash times the square of this, in 64 bits.
_MULTIPLIER = 0x4906BA494954CB65
# A table's empty slots have this key.
_EMPTY = 2**64 - 1


class CatBoostCategories:
    """`texts` has the categories of each such input, whose codes are their positions."""

    def __init__(self, document: Mapping[str, Any]) -> None:
        info = document["features_info"]
        described = info.get("categorical_features", ())
        self.inputs = [one["flat_feature_index"] for one in described]
        self._tables = {key: _table(one) for key, one in document.get("ctr_data", {}).items()}
        self._totals = {
            k: one["counter_denominator"] for k, one in document.get("ctr_data", {}).items()
        }
        self._ctrs = info.get("ctrs", ())
        needed = [{_key(value) for value in one.get("values", ())} for one in described]
        for ctr in self._ctrs:
            needed[_column_of(ctr)] |= self._tables[ctr["identifier"]].keys()
        named = {_key(one["hash"]): one["value"] for one in info.get("cat_features_hash") or ()}
        self._keys = [sorted(keys) for keys in needed]
        self._named = named
        self._names = [one.get("feature_id") or str(at) for at, one in enumerate(described)]

    @property
    def texts(self) -> dict[int, list[str]]:
        for name, keys in zip(self._names, self._keys, strict=True):
            if any(key not in self._named for key in keys):
                raise RulegenError(
                    f"CatBoost saves only hashes of its categories, and some of those in {name!r} "
                    "have no known text. For a file, give save_model the training rows as pool=. "
                    "For a model in Python, pass rows that have each category as data=."
                )
        return {
            at: [self._named[key] for key in keys]
            for at, keys in zip(self.inputs, self._keys, strict=True)
        }

    def equal_to(self, column: int, hashed: int) -> frozenset[int]:
        return frozenset([self._keys[column].index(_key(hashed))])

    def above(self, number: int, border: float) -> tuple[int, frozenset[int], bool]:
        """A CTR's input, the codes for which it passes the border, and whether unseen ones do."""
        ctr = self._ctrs[number]
        column, table = _column_of(ctr), self._tables[ctr["identifier"]]

        def passes(counts: Sequence[int]) -> bool:
            good, total = self._counted(ctr, counts) if counts else (0, 0)
            prior, weight, shift, scale = (
                np.float32(ctr[name])
                for name in ("prior_numerator", "prior_denomerator", "shift", "scale")
            )
            share = (np.float32(good) + prior) / (np.float32(total) + weight)
            return bool((share + shift) * scale > np.float32(border))

        codes = (code for code, key in enumerate(self._keys[column]) if passes(table.get(key, ())))
        return self.inputs[column], frozenset(codes), passes(())

    def _counted(self, ctr: Mapping[str, Any], counts: Sequence[int]) -> tuple[int, int]:
        """`counts` has the category's rows in each class, or for a counter just its rows."""
        match ctr["ctr_type"]:
            case "Borders":
                return sum(counts[ctr["target_border_idx"] + 1 :]), sum(counts)
            case "Buckets":
                return counts[ctr["target_border_idx"]], sum(counts)
            case "Counter" | "FeatureFreq":
                return counts[0], self._totals[ctr["identifier"]]
        raise unknown_structure("CatBoost", f"a CTR of the type {ctr['ctr_type']}")


def _key(hashed: int) -> int:
    """The hash is taken for a signed number of 32 bits, however the file writes it."""
    signed = (hashed + 2**31) % 2**32 - 2**31
    return signed * _MULTIPLIER**2 % 2**64


def _table(saved: Mapping[str, Any]) -> dict[int, list[int]]:
    """It is saved as one list, in which each key is followed by its counts."""
    cells, stride = saved["hash_map"], saved["hash_stride"]
    table = {int(cells[at]): cells[at + 1 : at + stride] for at in range(0, len(cells), stride)}
    table.pop(_EMPTY, None)
    return table


def _column_of(ctr: Mapping[str, Any]) -> int:
    first, *others = ctr["elements"]
    if others or first["combination_element"] != "cat_feature_value":
        raise refusal(
            "A CatBoost model that combines a category with other columns",
            "Each such split would need a rule for every combination. Fit it with "
            "max_ctr_complexity=1.",
        )
    return int(first["cat_feature_index"])
