"""Writes the ONNX fixtures: scikit-learn's exports and graphs built here, scored by ONNX Runtime."""

from pathlib import Path

import lightgbm as lgb
import numpy as np
import onnx
import onnxmltools
import onnxruntime
import pandas as pd
import xgboost as xgb
from common import CODES, bands, categories, edges, probes, training, write
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx import to_onnx
from sklearn import ensemble
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler

SMALL = {"n_estimators": 2, "max_depth": 2, "random_state": 0}
MODES = ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"]
THRESHOLDS = [0.1, 0.0, -1.5, np.inf, 0.3, 2.0]


def run(model: onnx.ModelProto, rows: pd.DataFrame) -> tuple[NDArray[np.float64], NDArray[np.generic] | None]:
    """Returns the scores, and a classifier's labels."""
    inputs = model.graph.input
    with np.errstate(over="ignore"):
        values = rows.to_numpy().astype(helper.tensor_dtype_to_np_dtype(inputs[0].type.tensor_type.elem_type))
    feed = {i.name: part for i, part in zip(inputs, np.hsplit(values, len(inputs)), strict=True)}
    wanted = [output.name for output in model.graph.output if output.name != "class_labels"]
    *labels, scores = onnxruntime.InferenceSession(model.SerializeToString()).run(wanted, feed)
    if isinstance(scores, list):
        scores = pd.DataFrame(scores).to_numpy()
    return (scores[:, 1] if labels and scores.shape[1] == 2 else scores), (labels[0] if labels else None)


def save(name: str, model: onnx.ModelProto, rows: pd.DataFrame) -> None:
    model.graph.name = name
    onnx.save(model, f"onnx-{name}.onnx")
    pred, labels = run(model, rows)
    for node in model.graph.node:
        if node.op_type in ("Exp", "Softmax"):
            node.op_type = "Identity"
        for attribute in list(node.attribute):
            if attribute.name == "post_transform":
                node.attribute.remove(attribute)
    write(f"onnx-{name}", rows, run(model, rows)[0], pred, labels)


def graph(nodes: list[onnx.NodeProto], element: int, opset: int) -> onnx.ModelProto:
    x = helper.make_tensor_value_info("x", element, [None, 1])
    y = helper.make_tensor_value_info("y", element if opset == 5 else TensorProto.FLOAT, [None, None])
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", opset)]
    return helper.make_model(helper.make_graph(nodes, "", [x], [y]), opset_imports=opsets, ir_version=10)


def stumps(output: str, targets: int, **options: str | list[float]) -> onnx.NodeProto:
    """Returns a tree of one split for each mode, with and without a rule for NaN."""
    trees = range(2 * len(MODES))
    return helper.make_node(
        "TreeEnsembleRegressor", ["x"], [output], domain="ai.onnx.ml", n_targets=targets,
        nodes_treeids=[t for t in trees for _ in range(3)],
        nodes_nodeids=[0, 1, 2] * len(trees),
        nodes_modes=[mode for t in trees for mode in (f"BRANCH_{MODES[t // 2]}", "LEAF", "LEAF")],
        nodes_values=[value for t in trees for value in (THRESHOLDS[t // 2], 0.0, 0.0)],
        nodes_missing_value_tracks_true=[t % 2 for t in trees for _ in range(3)],
        nodes_featureids=[0, 0, 0] * len(trees),
        nodes_truenodeids=[1, 0, 0] * len(trees),
        nodes_falsenodeids=[2, 0, 0] * len(trees),
        target_treeids=list(trees), target_nodeids=[1] * len(trees), target_ids=[t % targets for t in trees],
        target_weights=[2.0**t / 5000 for t in trees], **options,
    )  # fmt: skip


def indexed(output: str, dtype: type[np.floating], targets: int, **options: int) -> onnx.NodeProto:
    """Returns a TreeEnsemble: a split for each mode, two on sets, and a tree that is one leaf."""
    modes = [*range(6), 6, 6, 0]
    count = len(modes)
    return helper.make_node(
        "TreeEnsemble", ["x"], [output], domain="ai.onnx.ml", n_targets=targets, tree_roots=list(range(count)),
        nodes_modes=numpy_helper.from_array(np.array(modes, np.uint8)),
        nodes_splits=numpy_helper.from_array(np.array([*THRESHOLDS, 0, 0, 0], dtype)),
        membership_values=numpy_helper.from_array(np.array([7, 2, 1, np.nan, 2, np.nan], dtype)),
        nodes_featureids=[0] * count, nodes_missing_value_tracks_true=[i % 2 for i in range(count)],
        nodes_trueleafs=[1] * count, nodes_truenodeids=list(range(count)),
        nodes_falseleafs=[1] * count, nodes_falsenodeids=[count - 1] * count,
        leaf_targetids=[i % targets for i in range(count)],
        leaf_weights=numpy_helper.from_array(np.array([2.0**i / 500 for i in range(count)], dtype)), **options,
    )  # fmt: skip


def built() -> None:
    x = pd.DataFrame({"x": [0.0]})
    rows = edges(x, [(0, float(kind(t))) for t in THRESHOLDS for kind in (float, np.float32)]).drop_duplicates()
    few = rows.iloc[::8]
    save("modes-float", graph([stumps("y", 1, base_values=[0.5])], TensorProto.FLOAT, 1), rows)
    save("modes-double", graph([stumps("y", 1)], TensorProto.DOUBLE, 3), rows)
    save("indexed-float", graph([indexed("y", np.float32, 1)], TensorProto.FLOAT, 5), rows)
    save("indexed-double", graph([indexed("y", np.float64, 1)], TensorProto.DOUBLE, 5), rows)
    softmax = [indexed("m", np.float32, 2, aggregate_function=0), helper.make_node("Softmax", ["m"], ["y"])]
    save("indexed-softmax", graph(softmax, TensorProto.FLOAT, 5), few)
    onnx.save(graph([indexed("y", np.float32, 2, post_transform=1)], TensorProto.FLOAT, 5), "refused/numbered-softmax.onnx")
    save("average", graph([stumps("y", 2, aggregate_function="AVERAGE", base_values=[1.0, 2.0])], TensorProto.FLOAT, 1), few)
    save("probit", graph([stumps("y", 1, post_transform="PROBIT")], TensorProto.FLOAT, 1), few)
    save("logistic", graph([stumps("y", 2, post_transform="LOGISTIC")], TensorProto.FLOAT, 1), few)
    onnx.save(graph([stumps("y", 1, post_transform="LOGISTIC")], TensorProto.FLOAT, 1), "refused/lone-logistic.onnx")
    save("exp", graph([stumps("m", 1), helper.make_node("Exp", ["m"], ["y"])], TensorProto.FLOAT, 1), few)
    onnx.save(graph([stumps("y", 1, aggregate_function="MAX")], TensorProto.FLOAT, 1), "refused/max.onnx")


def exported() -> None:
    gaps, y = training()
    x = gaps.fillna(2).to_numpy(np.float32)
    rows, names = gaps.head(20), np.array(["low", "mid", "high"])
    for name, model, target in [
        ("forest-binary", ensemble.RandomForestClassifier(**SMALL), names[bands(y, 2)]),
        ("forest-classes", ensemble.ExtraTreesClassifier(**SMALL), names[bands(y, 3)]),
        ("forest-targets", ensemble.RandomForestRegressor(**SMALL), np.c_[y, -y]),
        ("boosted-binary", ensemble.GradientBoostingClassifier(**SMALL), bands(y, 2) + 4),
        ("boosted-classes", ensemble.GradientBoostingClassifier(**SMALL), bands(y, 3)),
    ]:
        save(name, to_onnx(model.fit(x, target), x[:1]), rows)
    model = ensemble.HistGradientBoostingClassifier(max_iter=2, max_depth=2).fit(gaps.to_numpy(), bands(y, 2))
    save("histogram", to_onnx(model, x[:1]), rows)

    frame = gaps.astype(np.float32)
    steps = [ColumnTransformer([("swap", "passthrough", ["b c", "a"])]), SimpleImputer(), StandardScaler()]
    pipeline = make_pipeline(*steps, ensemble.GradientBoostingRegressor(**SMALL)).fit(frame, y)
    scaler, trees = pipeline[-2], [tree.tree_ for tree in pipeline[-1].estimators_.ravel()]
    nodes = [(f, t) for tree in trees for f, t in zip(tree.feature, tree.threshold, strict=True) if f >= 0]
    cells = [(1 - f, np.float32(t * scaler.scale_[f] + scaler.mean_[f])) for f, t in nodes]
    near = [(column, float(cell + ulps * np.spacing(cell))) for column, cell in cells for ulps in (-1, 1)]
    save("pipeline", to_onnx(pipeline, frame.head(1)), edges(gaps, near))

    normalized = make_pipeline(Normalizer(), pipeline[-1]).fit(x, y)
    Path("refused/normalizer.onnx").write_bytes(to_onnx(normalized, x[:1]).SerializeToString())


def arithmetic() -> None:
    """Covers constants applied to the scores, before and after a link."""
    rows = edges(pd.DataFrame({"x": [0.0]}), [(0, t) for t in THRESHOLDS]).iloc[::4]
    nodes = [stumps("s0", 2, base_values=[1.0, 2.0])]
    for i, (op, value, first) in enumerate([("Mul", [2, -3], False), ("Add", [1], True), ("Sub", [5, 4], False), ("Div", [8], True), ("Sub", [1], True)]):
        nodes.append(helper.make_node("Constant", [], [f"c{i}"], value=numpy_helper.from_array(np.float32(value))))
        nodes.append(helper.make_node(op, [f"s{i}", f"c{i}"][:: 1 if first else -1], [f"s{i + 1}"]))
    save("arithmetic", graph([*nodes, helper.make_node("Exp", ["s5"], ["y"])], TensorProto.FLOAT, 1), rows)


def converted() -> None:
    """Covers onnxmltools, and the options of skl2onnx that change a graph's outputs."""
    gaps, y = training()
    x, rows, inputs = gaps.to_numpy(np.float32), gaps.head(20), [("X", FloatTensorType([None, 2]))]
    light = {"n_estimators": 2, "num_leaves": 6, "min_data_per_group": 5, "n_jobs": 1, "verbose": -1}
    for count in (2, 3):
        model = lgb.LGBMClassifier(**light).fit(x, bands(y, count))
        save(f"lightgbm-{count}-classes", onnxmltools.convert_lightgbm(model, initial_types=inputs, zipmap=False), rows)
    coded, target = categories(list(range(9)))
    coded["c0"] = coded["c0"].astype(float)
    model = lgb.LGBMRegressor(**light).fit(coded.to_numpy(), target, categorical_feature=[1])
    save("lightgbm-sets", onnxmltools.convert_lightgbm(model, initial_types=inputs), probes(coded, [(1, code) for code in CODES * 2]))

    for name, model in [
        ("tweedie", xgb.XGBRegressor(**SMALL, objective="reg:tweedie").fit(x, y)),
        ("hinge", xgb.XGBClassifier(**SMALL, objective="binary:hinge").fit(x, bands(y, 2))),
    ]:
        proto = onnxmltools.convert_xgboost(model, initial_types=inputs)
        onnx.save(proto, f"onnx-xgboost-{name}.onnx")
        write(f"onnx-xgboost-{name}", rows, model.predict(x[:20], output_margin=True), run(proto, rows)[0])

    listed = {"zipmap": False, "output_class_labels": True}
    whole, names = np.nan_to_num(x), np.array(["low", "mid", "high"])[bands(y, 3)]
    model = ensemble.RandomForestClassifier(**SMALL).fit(whole, names)
    save("class-labels", to_onnx(model, whole[:1], options=listed), rows.fillna(0))
    model = LogisticRegression().fit(whole, names)
    onnx.save(to_onnx(model, whole[:1], options=listed), "onnx-linear-class-labels.onnx")
    write("onnx-linear-class-labels", rows.fillna(0), model.decision_function(whole[:20]), model.predict_proba(whole[:20]), model.predict(whole[:20]))
    fill = ColumnTransformer([("fill", SimpleImputer(), [0]), ("keep", "passthrough", [1])])
    model = make_pipeline(fill, ensemble.RandomForestRegressor(**{**SMALL, "max_depth": 3})).fit(x, y)
    save("forest-imputed", to_onnx(model, whole[:1]), rows)


if __name__ == "__main__":
    built()
    exported()
    arithmetic()
    converted()
