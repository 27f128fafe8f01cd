"""Finds the columns that a fitted object was trained on."""

from collections.abc import Iterator
from typing import Any

from hedgerow._describe.boosters import BoosterFile, library_of
from hedgerow._describe.ensembles import as_average
from hedgerow._describe.folded import Folded
from hedgerow._describe.registry import estimate, lineage, name_of
from hedgerow.errors import InputError


def feature_names(model: Any) -> tuple[list[str], bool]:
    """Returns a name for each column, and whether training saw those names."""
    estimate.find(model)
    readers = list(_readers(model))
    for reader in readers:
        _require_fitted(reader)
    # A booster may have respelled them.
    for reader in readers:
        if not library_of(reader) and hasattr(reader, "feature_names_in_"):
            return [str(name) for name in reader.feature_names_in_], True
    if library_of(readers[0]):
        folded = Folded(BoosterFile.of(readers[0]).content)
        return [feature["name"] for feature in folded.features], folded.header["named"]
    if not hasattr(readers[0], "n_features_in_"):
        raise InputError(f"{name_of(readers[0])} is not supported", "see docs/python.md for the steps and models that are")
    return [f"x{i}" for i in range(readers[0].n_features_in_)], False


def _readers(model: Any) -> Iterator[Any]:
    """Yields the innermost steps and members that are given the table itself."""
    names = set(lineage(model))
    if average := as_average(model):
        inner = average.models
    elif "sklearn.Pipeline" in names:
        inner = [step for _, step in model.steps if step is not None and step != "passthrough"][:1]
    elif "sklearn.FrozenEstimator" in names:
        inner = [model.estimator]
    elif "sklearn.BaseThresholdClassifier" in names:
        inner = [getattr(model, "estimator_", model.estimator)]
    elif "sklearn._BaseHeterogeneousEnsemble" in names:
        inner = getattr(model, "estimators_", [])
    else:
        inner = [getattr(model, name) for name in ("best_estimator_", "regressor_") if hasattr(model, name)]
        inner += [fold.estimator for fold in getattr(model, "calibrated_classifiers_", [])]
    if not inner:
        yield model
    for each in inner:
        yield from _readers(each)


def _require_fitted(model: Any) -> None:
    if library_of(model) == "catboost":
        fitted = model.is_fitted()
    elif library_of(model):
        fitted = name_of(model) == "Booster" or model.__sklearn_is_fitted__()
    else:
        fitted = not type(model).__module__.startswith("sklearn.") or hasattr(model, "n_features_in_")
    if not fitted:
        raise InputError(f"{name_of(model)} is not fitted", "call its fit first")
