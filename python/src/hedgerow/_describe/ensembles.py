"""Estimators that are made of others."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hedgerow._describe.graph import Scores, Value, across, common_dtype, constant, each, spell, weighted_sum
from hedgerow._describe.predictions import predictions
from hedgerow._describe.registry import estimate, name_of, refusal
from hedgerow._describe.transformers import apply_function, through
from hedgerow.errors import InputError


class Average:
    """Fitted models, such as the folds of a cross-validation, as one that predicts the mean of their predictions."""

    def __init__(self, models: Iterable[object], weights: Iterable[float] | None = None) -> None:
        self.models = list(models)
        self.weights = [1.0] * len(self.models) if weights is None else list(weights)
        if not self.models or len(self.weights) != len(self.models) or not sum(self.weights) > 0:
            raise InputError("an Average needs some models, and for each a weight, with a sum above 0")


def as_average(model: Any) -> Average | None:
    """Recognises the libraries' own holders of folds too."""
    match name_of(model):
        case "CVBooster":
            return Average(model.boosters)
        case "_PackedBooster":
            return Average(fold.bst for fold in model.cvfolds)
    return model if isinstance(model, Average) else None


def _mean(model: Any, members: Sequence[Sequence[Value]], weights: Any = None) -> list[Value]:
    shares = np.ones(len(members)) if weights is None else np.asarray(weights, float)
    return [weighted_sum(values, shares / shares.sum(), name_of(model)) for values in zip(*members, strict=True)]


@estimate.register("Average", library="hedgerow")
@estimate.register("CVBooster", library="lightgbm")
@estimate.register("_PackedBooster", library="xgboost")
def _average(model: Any, columns: list[Value]) -> Scores:
    average = as_average(model)
    assert average
    members = [estimate(member, columns) for member in average.models]
    shapes = {(len(m.values), m.threshold, None if m.classes is None else tuple(map(spell, m.classes))) for m in members}
    if len(shapes) > 1:
        raise InputError("the models to average differ in their outputs, classes or thresholds", "average models of one task")

    def predict(rows: Any) -> Any:
        own = [predictions(member, scores, rows) for member, scores in zip(average.models, members, strict=True)]
        return np.average(own, axis=0, weights=average.weights)

    values = _mean(model, [member.values for member in members], average.weights)
    return Scores(values, members[0].classes, threshold=members[0].threshold, predict=predict)


@estimate.register("Pipeline")
def _pipeline(model: Any, columns: list[Value]) -> Scores:
    *steps, last = (step for _, step in model.steps)
    return replace(estimate(last, through(steps, columns)), predict=None)


@estimate.register("BaseSearchCV")
def _search(model: Any, columns: list[Value]) -> Scores:
    if not model.refit:
        raise refusal(model, " with refit=False", "fit a model with its best_params_")
    return estimate(model.best_estimator_, columns)


@estimate.register("FrozenEstimator")
def _frozen(model: Any, columns: list[Value]) -> Scores:
    return estimate(model.estimator, columns)


@estimate.register("VotingClassifier", "VotingRegressor")
def _voting(model: Any, columns: list[Value]) -> Scores:
    if getattr(model, "voting", "soft") != "soft":
        raise refusal(model, " with hard voting", 'set voting="soft"')
    members = [estimate(member, columns).values for member in model.estimators_]
    return Scores(_mean(model, members, model._weights_not_none), getattr(model, "classes_", None))


@estimate.register("BaggingClassifier", "BaggingRegressor")
def _bagging(model: Any, columns: list[Value]) -> Scores:
    classes, members = getattr(model, "classes_", None), []
    for member, places in zip(model.estimators_, model.estimators_features_, strict=True):
        if classes is not None and not hasattr(member, "predict_proba"):
            raise refusal(model, f" of {name_of(member)}", "bag a classifier that has predict_proba")
        scores = estimate(member, [replace(columns[i], dtype=common_dtype(columns)) for i in places])
        members.append(scores.values if classes is None else _for_classes(model, scores, range(len(classes))))
    return Scores(_mean(model, members), classes)


def _for_classes(model: Any, scores: Scores, classes: Sequence[Any]) -> list[Value]:
    """A member's probabilities, with 0 for the classes that it never saw."""
    if len(scores.classes) == len(classes):
        return scores.values
    name, values = name_of(model), scores.values
    if len(scores.classes) == 2:
        values = [weighted_sum(values, [-1.0], name, 1.0), *values]
    seen = dict(zip(scores.classes, values, strict=True))
    return [seen.get(label) or constant(values[0], 0.0, name) for label in (classes[1:] if len(classes) == 2 else classes)]


@estimate.register("_BaseStacking")
def _stacking(model: Any, columns: list[Value]) -> Scores:
    inputs = []
    for member, method in zip(model.estimators_, [m for m in model.stack_method_ if m != "drop"], strict=True):
        scores = estimate(member, columns)
        if method == "predict" and scores.classes is not None:
            raise refusal(model, " of predicted classes", "stack probabilities")
        inputs += _margins(member, scores) if method == "decision_function" else scores.values
    final = estimate(model.final_estimator_, inputs + (columns if model.passthrough else []))
    return replace(final, classes=getattr(model, "classes_", None), predict=None)


def _margins(model: Any, scores: Scores) -> list[Value]:
    if scores.margins is None:
        raise refusal(model, "'s decision_function")
    return scores.margins


@estimate.register("OneVsRestClassifier")
def _one_against_rest(model: Any, columns: list[Value]) -> Scores:
    if model.multilabel_:
        raise refusal(model, " with several targets", "fit one classifier for each target")
    members = [estimate(member, columns) for member in model.estimators_]
    values = [member.values[0] for member in members]
    margins = [member.margins[0] for member in members if member.margins] or None
    if len(members) == 1:
        return Scores(values, model.classes_, margins, members[0].threshold)
    return Scores(
        across("normalize", values, name_of(model)) if hasattr(model, "predict_proba") else values, model.classes_, margins
    )


@estimate.register("MultiOutputRegressor")
def _several_targets(model: Any, columns: list[Value]) -> Scores:
    return Scores([estimate(member, columns).values[0] for member in model.estimators_])


@estimate.register("TransformedTargetRegressor")
def _transformed_target(model: Any, columns: list[Value]) -> Scores:
    values, step = estimate(model.regressor_, columns).values, model.transformer_
    if name_of(step) == "FunctionTransformer":
        return Scores(apply_function(model, step.inverse_func, step.inv_kw_args, values))
    if name_of(step) not in ("StandardScaler", "RobustScaler", "MinMaxScaler", "MaxAbsScaler"):
        raise refusal(model, f" with a {name_of(step)}", "use a scaler, or NumPy's log or log1p")
    at_zero, at_one = step.inverse_transform(np.outer([0.0, 1.0], np.ones(len(values))))
    lines = zip(values, at_one - at_zero, at_zero, strict=True)
    return Scores([weighted_sum([value], [slope], name_of(model), bias) for value, slope, bias in lines])


@estimate.register("FixedThresholdClassifier", "TunedThresholdClassifierCV")
def _threshold(model: Any, columns: list[Value]) -> Scores:
    inner = getattr(model, "estimator_", model.estimator)
    scores, threshold = estimate(inner, columns), getattr(model, "best_threshold_", None)
    scorer = getattr(model, "_curve_scorer", None)
    positive = scorer._get_pos_label() if scorer else model.pos_label
    if positive not in (None, model.classes_[1]) or (model.response_method == "decision_function" and scores.threshold is None):
        raise refusal(model, " on its first class or on margins", "put the threshold on the second class's probability")
    if threshold is None:
        threshold = model.threshold if model.threshold != "auto" else 0.5 if hasattr(inner, "predict_proba") else 0.0
    # It picks the second class at the threshold too.
    return replace(scores, threshold=np.nextafter(float(threshold), -np.inf), predict=None)


@estimate.register("CalibratedClassifierCV")
def _calibrated(model: Any, columns: list[Value]) -> Scores:
    return Scores(_mean(model, [_fold(model, fold, columns) for fold in model.calibrated_classifiers_]), model.classes_)


def _fold(model: Any, fold: Any, columns: list[Value]) -> list[Value]:
    name, scores = name_of(model), estimate(fold.estimator, columns)
    on_margins = hasattr(fold.estimator, "decision_function")
    values = _margins(fold.estimator, scores) if on_margins else scores.values
    if len(scores.classes) != len(model.classes_):
        raise refusal(model, " with a fold that lacks a class", "use stratified folds")
    if fold.method == "temperature":
        return _tempered(values, float(fold.calibrators[0].beta_), on_margins, name)
    values = [_calibration(calibrator, value, name) for calibrator, value in zip(fold.calibrators, values, strict=True)]
    return values if len(values) == 1 else across("normalize", values, name)


def _calibration(calibrator: Any, value: Value, name: str) -> Value:
    if hasattr(calibrator, "X_thresholds_"):
        return value.then("curve", name, x=calibrator.X_thresholds_, y=calibrator.y_thresholds_)
    return weighted_sum([value], [-float(calibrator.a_)], name, -float(calibrator.b_)).then("sigmoid", name)


def _tempered(values: list[Value], beta: float, on_margins: bool, name: str) -> list[Value]:
    binary = len(values) == 1
    if binary:
        values = [weighted_sum(values, [-1.0], name, 0.0 if on_margins else 1.0), *values]
    if not on_margins:
        values = each("log", each("add", values, name, by=1e-12), name)
    if binary:
        return [weighted_sum(values, [-beta, beta], name).then("sigmoid", name)]
    return across("softmax", each("mul", values, name, by=beta), name)
