"""LightGBM, XGBoost and CatBoost. The program reads their own files, so a description only has to hold one."""

import copy
import json
import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hedgerow._describe.folded import Folded
from hedgerow._describe.graph import FLOAT32, Scores, Step, Value, spell
from hedgerow._describe.registry import estimate, lineage, name_of
from hedgerow.errors import InputError

_CLASSES = {"lightgbm": ("Booster", "LGBMModel"), "xgboost": ("Booster", "XGBModel"), "catboost": ("CatBoost",)}


def library_of(model: object) -> str | None:
    names = set(lineage(model))
    return next((library for library, classes in _CLASSES.items() for name in classes if f"{library}.{name}" in names), None)


@dataclass
class BoosterFile:
    content: bytes
    categories: list[list[Any]] = field(default_factory=list)
    """The labels of each pandas category column, with their types."""

    @staticmethod
    def of(model: Any, columns: Sequence[Value] | None = None) -> "BoosterFile":
        """Without the columns that the model is given, the file serves only to find its features' names."""
        match library_of(model):
            case "lightgbm":
                return _lightgbm_file(model if "lightgbm.Booster" in lineage(model) else model.booster_, columns)
            case "xgboost":
                return _xgboost_file(model)
        return BoosterFile(bytes(model._serialize_model()))


def _lightgbm_file(booster: Any, columns: Sequence[Value] | None) -> BoosterFile:
    """LightGBM lists labels without their columns, and gives the lists to a frame's category columns in order."""
    trees, marker, listed = booster.model_to_string().rpartition("\npandas_categorical:")
    categories = json.loads(listed) or []
    if columns is None:
        return BoosterFile(f"{trees}{marker}null\n".encode())
    names = [name for name, column in zip(booster.feature_name(), columns, strict=False) if column.cells().given_as_category]
    if names and len(names) == len(categories):
        listed = json.dumps(dict(zip(names, categories, strict=True))) + "\n"
    return BoosterFile(f"{trees}{marker}{listed}".encode(), categories)


def _xgboost_file(model: Any) -> BoosterFile:
    if hasattr(model, "get_booster"):
        booster = model.get_booster()
    else:  # a bare booster predicts with every round
        booster = copy.copy(model)
        booster.set_attr(best_iteration=None)
    categories = []
    linear = json.loads(booster.save_config())["learner"]["gradient_booster"]["name"] == "gblinear"
    if not linear and hasattr(booster, "get_categories") and not booster.get_categories().empty():
        categories = [
            labels.to_pylist() for _, labels in booster.get_categories(export_to_arrow=True).to_arrow() if labels is not None
        ]
    return BoosterFile(bytes(booster.save_raw("ubj")), categories)


@estimate.register(*_CLASSES["lightgbm"], library="lightgbm")
@estimate.register(*_CLASSES["xgboost"], library="xgboost")
@estimate.register(*_CLASSES["catboost"], library="catboost")
def _booster(model: Any, columns: list[Value]) -> Scores:
    file, xgboost = BoosterFile.of(model, columns), library_of(model) == "xgboost"
    folded = Folded(file.content)
    if len(columns) != len(folded.features):
        raise InputError(f"{name_of(model)} takes {len(folded.features)} columns, and the steps before it make {len(columns)}")
    labelled = _note_categories(file, folded, columns)
    if xgboost:
        columns = [_absent_as_missing(model, column) if i not in labelled else column for i, column in enumerate(columns)]
    keys = {"file": file.content}
    step = Step("model", name_of(model), columns, keys, len(folded.header["base"]), labelled, single=xgboost)
    scores = Scores(step.outputs(), margins=replace(step, keys=keys | {"raw": True}).outputs(), predict=_own_way(model, folded))
    if folded.link.get("task") or (hasattr(model, "predict_proba") and step.count == 1):
        own = getattr(model, "classes_", None)
        scores.classes = own if own is not None and len(own) else np.arange(max(2, step.count))
    if folded.link.get("cut") and folded.link["name"] == "sigmoid":
        scores.threshold = 1 / (1 + math.exp(-folded.link["cut"]))
    return scores


def _note_categories(file: BoosterFile, folded: Folded, columns: list[Value]) -> frozenset[int]:
    """Returns the places of the inputs that have labels."""
    typed = {tuple(map(spell, labels)): labels for labels in file.categories}
    labelled = frozenset(i for i, feature in enumerate(folded.features) if "labels" in feature or feature.get("hashed"))
    for i in labelled:
        feature, labels = columns[i].cells(), folded.features[i].get("labels", [])
        if not folded.features[i].get("hashed"):
            feature.labels, feature.categorical = feature.labels + typed.get(tuple(labels), labels), True
        elif not feature.labels:
            feature.labels = [str(number) for number in range(10)]  # the file has only their hashes
    return labelled


def _absent_as_missing(model: Any, column: Value) -> Value:
    """XGBoost takes for missing the zeros of a sparse matrix, and an estimator's `missing`."""
    marker = getattr(model, "missing", None)
    if column.sparse:
        column = _as_missing(model, column, 0.0)
    if marker is not None and not math.isnan(marker):
        column = _as_missing(model, column.held_as(FLOAT32, name_of(model)), marker)
    return column


def _as_missing(model: Any, column: Value, number: float) -> Value:
    column.cells().typical.append(number)
    return column.then("impute", name_of(model), missing=float(np.float32(number)), fill=math.nan)


def _own_way(model: Any, folded: Folded) -> Callable[[Any], Any] | None:
    if library_of(model) == "catboost":
        kinds = {"sigmoid": "Probability", "softmax": "Probability", "exp": "Exponent", "mean_variance": "RMSEWithUncertainty"}
        kind = kinds.get(folded.link["name"], "RawFormulaVal")
        return lambda rows: sys.modules["catboost"].CatBoost.predict(model, rows, prediction_type=kind)
    if "xgboost.Booster" not in lineage(model):
        return None

    def predict(rows: Any) -> Any:
        matrix = sys.modules["xgboost"].DMatrix(rows, feature_names=model.feature_names, enable_categorical=True)
        if folded.link["name"] != "softmax":
            return model.predict(matrix)
        shares = np.exp(model.predict(matrix, output_margin=True).astype(float))  # multi:softmax gives only the class
        return shares / shares.sum(axis=1, keepdims=True)

    return predict
