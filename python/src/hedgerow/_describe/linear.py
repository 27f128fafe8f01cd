"""scikit-learn's linear and generalised linear models, and its projections."""

from typing import Any

import numpy as np

from hedgerow._describe.graph import FLOAT32, Scores, Step, Value, across, common_dtype, each, note_required, weighted_sum
from hedgerow._describe.registry import estimate, lineage, name_of, transform
from hedgerow._describe.trees import linked


def _linear(model: Any, columns: list[Value], weights: Any, bias: Any) -> list[Value]:
    for column, largest in zip(columns, np.abs(weights).max(axis=0), strict=True):
        if largest and not column.cells().typical:  # cells that move a score without saturating it
            column.cells().typical += [share / float(largest) for share in (-0.3, 0.1, 0.7)]
    note_required(columns)
    keys = {"weights": weights, "bias": np.broadcast_to(np.ravel(bias), len(weights))}
    return Step("linear", name_of(model), columns, keys, len(weights), single=common_dtype(columns) == FLOAT32).outputs()


def _margins(model: Any, columns: list[Value]) -> list[Value]:
    weights = np.atleast_2d(model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_)
    return _linear(model, columns, weights, model.intercept_)


@transform.register("_BasePCA", "TruncatedSVD")
def _projection(step: Any, columns: list[Value]) -> list[Value]:
    weights = step.components_.astype(float)
    if getattr(step, "whiten", False):
        spread = np.sqrt(step.explained_variance_)
        weights /= np.maximum(spread, np.finfo(spread.dtype).eps)[:, np.newaxis]
    return _linear(step, columns, weights, -weights @ getattr(step, "mean_", np.zeros(len(columns))))


@estimate.register("LinearModel", "BaseSGDRegressor")
def _regressor(model: Any, columns: list[Value]) -> Scores:
    return Scores(_margins(model, columns))


@estimate.register("_GeneralizedLinearRegressor")
def _generalised(model: Any, columns: list[Value]) -> Scores:
    return linked(model, model._base_loss.link, _margins(model, columns))


@estimate.register("LinearClassifierMixin")
def _classifier(model: Any, columns: list[Value]) -> Scores:
    name, margins = name_of(model), _margins(model, columns)
    if not hasattr(model, "predict_proba"):
        return Scores(margins, model.classes_, margins, threshold=0.0 if len(margins) == 1 else None)
    if len(margins) > 1 and "sklearn.SGDClassifier" not in lineage(model):
        return Scores(across("softmax", margins, name), model.classes_, margins)
    if getattr(model, "loss", "") == "modified_huber":
        values = [weighted_sum([value], [0.5], name, 0.5) for value in each("clip", margins, name, min=-1, max=1)]
    else:
        values = each("sigmoid", margins, name)
    return Scores(values if len(values) == 1 else across("normalize", values, name), model.classes_, margins)
