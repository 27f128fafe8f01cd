"""scikit-learn's trees, forests and boosting."""

import math
from typing import Any

import numpy as np

from hedgerow._describe.graph import FLOAT32, Scores, Step, Value, across, each, required, weighted_sum
from hedgerow._describe.registry import estimate, name_of, refusal, transform


def _tree(tree: Any, values: Any, output: int = 0, inputs: Any = None) -> dict[str, Any]:
    tested = np.maximum(tree.feature, 0)
    return {
        "left": tree.children_left,
        "right": tree.children_right,
        "input": tested if inputs is None else np.asarray(inputs)[tested],
        "threshold": tree.threshold,
        "missing_left": tree.missing_go_to_left.astype(bool),
        "value": np.ravel(values),
        "output": output,
    }


def _summed(model: Any, columns: list[Value], trees: list[dict[str, Any]], base: Any) -> list[Value]:
    keys = {"outputs": len(base), "base": base, "trees": trees}
    return Step("trees", name_of(model), columns, keys, len(base)).outputs()


def _inputs(model: Any, columns: list[Value]) -> list[Value]:
    """These trees compare in float32, and only some have directions for missing cells."""
    from sklearn.utils import get_tags

    columns = [column.held_as(FLOAT32, name_of(model)) for column in columns]
    return columns if get_tags(model).input_tags.allow_nan else required(columns, name_of(model))


@estimate.register("BaseDecisionTree", "ForestClassifier", "ForestRegressor")
def _forest(model: Any, columns: list[Value]) -> Scores:
    members, classes = getattr(model, "estimators_", [model]), getattr(model, "classes_", None)
    if classes is not None and model.n_outputs_ > 1:
        raise refusal(model, " with several targets", "fit one classifier for each target")
    leaves = [member.tree_.value[:, :, 0] if classes is None else _shares(member.tree_.value[:, 0, :]) for member in members]
    trees = [_tree(member.tree_, values / len(members)) for member, values in zip(members, leaves, strict=True)]
    return Scores(_summed(model, _inputs(model, columns), trees, np.zeros(leaves[0].shape[1])), classes)


def _shares(weights: Any) -> Any:
    shares = weights / np.maximum(weights.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    return shares[:, 1:] if shares.shape[1] == 2 else shares


@estimate.register("AdaBoostClassifier")
def _adaptive(model: Any, columns: list[Value]) -> Scores:
    name, first, others = name_of(model), model.estimators_[0], len(model.classes_) - 1
    if not hasattr(first, "tree_"):
        raise refusal(model, f" of {name_of(first)}", "boost decision trees")
    votes = np.array([[-2.0], [2.0]]) if others == 1 else np.where(np.eye(others + 1), 1.0, -1 / others)
    shares = model.estimator_weights_ / model.estimator_weights_.sum()
    trees = [
        _tree(member.tree_, share * votes[member.tree_.value[:, 0, :].argmax(axis=1)])
        for member, share in zip(model.estimators_, shares, strict=False)  # a perfect fit stops early
    ]
    margins = _summed(model, _inputs(model, columns), trees, np.zeros(votes.shape[1]))
    if others == 1:
        return Scores(each("sigmoid", margins, name), model.classes_, margins)
    return Scores(across("softmax", each("div", margins, name, by=others), name), model.classes_, margins)


@estimate.register("IsolationForest")
def _isolation(model: Any, columns: list[Value]) -> Scores:
    from sklearn.ensemble._iforest import _average_path_length

    name, trees = name_of(model), []
    for i, member in enumerate(model.estimators_):
        depths = model._decision_path_lengths[i] + model._average_path_length_per_tree[i] - 1.0
        trees.append(
            _tree(member.tree_, depths, inputs=model.estimators_features_[i] if model._max_features != len(columns) else None)
        )
    depth = _summed(model, _inputs(model, columns), trees, [0.0])[0]
    usual = len(trees) * _average_path_length([model._max_samples])[0]
    anomaly = depth.then("mul", name, by=-math.log(2) / usual).then("exp", name)
    return Scores([weighted_sum([anomaly], [-1.0], name, -model.offset_)])


def linked(model: Any, link: object, margins: list[Value]) -> Scores:
    """Applies the inverse of a loss's link."""
    name, classes = name_of(model), getattr(model, "classes_", None)
    match name_of(link):
        case "IdentityLink":
            values = margins
        case "LogLink":
            values = each("exp", margins, name)
        case "LogitLink":
            values = each("sigmoid", margins, name)
        case "HalfLogitLink":
            values = each("sigmoid", each("mul", margins, name, by=2), name)
        case "MultinomialLogit":
            values = across("softmax", margins, name)
        case other:
            raise refusal(model, f" with a {other}")
    return Scores(values, classes, margins)


@estimate.register("BaseGradientBoosting")
def _boosting(model: Any, columns: list[Value]) -> Scores:
    if model.init_ != "zero" and (name_of(model.init_) not in ("DummyClassifier", "DummyRegressor")):
        raise refusal(model, f" that starts from a {name_of(model.init_)}", "leave `init` out")
    trees = [
        _tree(member.tree_, model.learning_rate * member.tree_.value, output)
        for stage in model.estimators_
        for output, member in enumerate(stage)
    ]
    base = model._raw_predict_init(np.zeros((1, len(columns)), np.float32))[0]
    return linked(model, model._loss.link, _summed(model, _inputs(model, columns), trees, base))


@estimate.register("BaseHistGradientBoosting")
def _histogram(model: Any, columns: list[Value]) -> Scores:
    if model.is_categorical_ is not None:  # it codes the categories, with NaN for an unknown one, and puts them first
        pairs = list(zip(columns, model.is_categorical_, strict=True))
        coded = transform(model._preprocessor.named_transformers_["encoder"], [column for column, coded in pairs if coded])
        columns = coded + [column for column, coded in pairs if not coded]
    trees = [_histogram_tree(tree, output) for stage in model._predictors for output, tree in enumerate(stage)]
    return linked(model, model._loss.link, _summed(model, columns, trees, np.ravel(model._baseline_prediction)))


def _histogram_tree(tree: Any, output: int) -> dict[str, Any]:
    nodes, leaf = tree.nodes, tree.nodes["is_leaf"].astype(bool)
    categories = {}
    for node in np.flatnonzero(nodes["is_categorical"].astype(bool) & ~leaf):
        bits = tree.raw_left_cat_bitsets[nodes["bitset_idx"][node]].astype("<u4").view(np.uint8)
        categories[str(node)] = np.flatnonzero(np.unpackbits(bits, bitorder="little"))
    return {
        "left": np.where(leaf, -1, nodes["left"].astype(int)),
        "right": np.where(leaf, -1, nodes["right"].astype(int)),
        "input": nodes["feature_idx"],
        "threshold": nodes["num_threshold"],
        "missing_left": nodes["missing_go_to_left"].astype(bool),
        "categories": categories,
        "value": nodes["value"],
        "output": output,
    }
