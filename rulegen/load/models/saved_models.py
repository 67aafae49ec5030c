"""A model's file. No library checks what is read from it, so its structure must be a known one."""

import json
import os
import re

from rulegen.load.models.catboost_models import check_catboost, read_catboost
from rulegen.load.models.lightgbm_models import read_lightgbm_dump, read_lightgbm_text
from rulegen.load.models.lightgbm_structure import check_lightgbm_dump, check_lightgbm_text
from rulegen.load.models.live_models import ONLY_XGBOOST_HAS_A_MARKER
from rulegen.load.models.model import Model, refusal
from rulegen.load.models.xgboost_models import marker_of, read_xgboost
from rulegen.load.models.xgboost_structure import check_xgboost
from rulegen.load.source import refuse_other_formats
from rulegen.support.errors import (
    SHAPE_ERRORS,
    OptionError,
    ParseError,
    RulegenError,
    shape_problem,
)
from rulegen.support.files import read_text, reporting

_SAVE = (
    "Save the model with save_model: LightGBM's to a .txt file, XGBoost's to a .json file, and "
    'CatBoost\'s with format="json".'
)
_RESAVE = (
    'Load it with xgboost.Booster(model_file=...), and call save_model("model.json"). If your '
    "XGBoost no longer loads it, use the version that wrote it."
)
# How the files start that hold a model in a binary form. None is opened.
_BINARY_FORMS = {
    rb"\x80[\x02-\x05]": ("A pickle, which could run any code,", _SAVE),
    rb"\x1f\x8b|\x78[\x01\x9c\xda]|\x78\x5e[\x80-\xff]|BZh[1-9]|\xfd7zXZ|PK\x03\x04": (
        "A compressed file, such as joblib writes,",
        _SAVE,
    ),
    rb"\{[LUi][\x00\x07]": ("XGBoost's binary format, UBJSON,", _RESAVE),
    rb"CBM1": ("CatBoost's binary format", 'Load it, and call save_model(..., format="json").'),
    # After the parameters comes the booster's name, behind its length in 8 bytes.
    rb"binf|.*\0{7}(gbtree|dart|gblinear)": ("XGBoost's old binary format", _RESAVE),
}
_BYTES_TO_TELL = 256


def read_model_file(path: str | os.PathLike[str]) -> str:
    # A pipe cannot be read twice, so only a file's start is looked at.
    if os.path.isfile(path):
        with reporting(f"read {str(path)!r}"), open(path, "rb") as file:
            start = file.read(_BYTES_TO_TELL)
        for pattern, (name, advice) in _BINARY_FORMS.items():
            if re.match(pattern, start, re.DOTALL):
                raise refusal(name, advice)
    return read_text(path)


def is_saved_model(text: str) -> bool:
    """Whether it is LightGBM's text or JSON. SQL may start with a brace too, as Jinja's tags do."""
    return re.match(r"\s*(tree(\s|$)|\{(?![{%#]))", text) is not None


def read_saved(text: str, source: str, missing: float | None) -> Model:
    refuse_other_formats(source, text)
    try:
        if not is_saved_model(text):
            raise ValueError("it is neither LightGBM's text nor JSON")
        return _read(text, source, missing)
    except RulegenError:
        raise
    except SHAPE_ERRORS as error:
        reason = shape_problem(error)
        raise ParseError(
            f"{source} is no whole model of LightGBM, XGBoost or CatBoost: {reason}."
        ) from None


def _read(text: str, source: str, missing: float | None) -> Model:
    document = json.loads(text) if text.lstrip().startswith("{") else None
    if document is None or "tree_info" in document:
        if missing is not None:
            raise OptionError(ONLY_XGBOOST_HAS_A_MARKER)
        if document is None:
            check_lightgbm_text(text)
            return read_lightgbm_text(text)
        check_lightgbm_dump(document)
        return read_lightgbm_dump(document)
    if "features_info" in document:
        if missing is not None:
            raise OptionError(ONLY_XGBOOST_HAS_A_MARKER)
        check_catboost(document)
        return read_catboost(document)
    if {"format", "rules"} <= document.keys():
        raise ParseError(f"{source} holds rules already. Use it as it is, or with rulegen.load.")
    if "learner" not in document:
        raise ParseError(
            f"{source} is JSON, but no model of LightGBM, XGBoost or CatBoost. {_SAVE}"
        )
    stops_early = "scikit_learn" in document["learner"]["attributes"]
    check_xgboost(document)
    return read_xgboost(document, stops_early, marker_of(document, missing))
