"""Makes the fixtures of contributions_test.go. Run it in this folder.

Each model has a table of the same name: rows, their raw scores, and the contributions that they should get.
XGBoost's are its own approx_contribs, and CatBoost's its approximate ShapValues. LightGBM only has TreeSHAP, which
for trees of one split is the same thing. Its deeper trees are followed here, through the row counts of its own dump.
"""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import xgboost
from numpy.typing import NDArray

rng = np.random.default_rng(1)
X = pd.DataFrame({"age": rng.integers(18, 80, 400), "debt": rng.integers(0, 200, 400), "late": rng.integers(0, 5, 400), "unused": 1}).astype(float)
SIGNAL = X["debt"] / 50 + X["late"] * (X["age"] < 45) + rng.normal(size=len(X))
X.loc[rng.random(len(X)) < 0.1, "debt"] = np.nan
TWO, THREE = (pd.qcut(SIGNAL, classes, labels=False) for classes in (2, 3))
ROWS = X.head(20)


def save(name: str, shares: NDArray[np.float64]) -> None:
    """Takes each row's contributions by class and feature, with the base last."""
    shares = shares.reshape(len(ROWS), -1, X.shape[1] + 1)
    suffixes = [""] if shares.shape[1] == 1 else [f"_{k}" for k in range(shares.shape[1])]
    scores = {f"score{suffix}": shares[:, k].sum(axis=1) for k, suffix in enumerate(suffixes)}
    parts = {f"contribution_{c}{suffix}": shares[:, k, i] for k, suffix in enumerate(suffixes) for i, c in enumerate(X)}
    ROWS.assign(**scores, **parts).to_csv(f"{name}.csv", index=False, float_format="%.7g")


def follow(model: lightgbm.Booster) -> NDArray[np.float64]:
    nodes = model.trees_to_dataframe().set_index("node_index")

    def mean(node: str) -> float:
        n = nodes.loc[node]
        if pd.isna(n["split_feature"]):
            return float(n["value"])
        return float(sum(mean(child) * nodes.at[child, "count"] for child in (n["left_child"], n["right_child"])) / n["count"])

    shares = np.zeros((len(ROWS), X.shape[1] + 1))
    for (row, tree), leaf in np.ndenumerate(model.predict(ROWS, pred_leaf=True)):
        node = f"{tree}-L{leaf}"
        while pd.notna(parent := nodes.at[node, "parent_index"]):
            shares[row, X.columns.get_loc(nodes.at[parent, "split_feature"])] += mean(node) - mean(parent)
            node = parent
        shares[row, -1] += mean(node)
    return shares


for name, target, params in (
    ("xgboost-binary", TWO, {"objective": "binary:logistic", "max_depth": 4}),
    ("xgboost-classes", THREE, {"objective": "multi:softprob", "num_class": 3, "max_depth": 2}),
):
    booster = xgboost.train(params | {"nthread": 1}, xgboost.DMatrix(X, target), 3)
    booster.save_model(f"{name}.json")
    save(name, booster.predict(xgboost.DMatrix(ROWS), pred_contribs=True, approx_contribs=True))

for name, leaves in (("lightgbm-stumps", 2), ("lightgbm-deep", 8)):
    model = lightgbm.train({"objective": "binary", "num_leaves": leaves, "verbose": -1, "num_threads": 1}, lightgbm.Dataset(X, TWO), 4)
    model.save_model(f"{name}.txt")
    save(name, model.predict(ROWS, pred_contrib=True) if leaves == 2 else follow(model))

for policy in ("SymmetricTree", "Depthwise"):
    shape = {"loss_function": "MultiClass", "iterations": 2, "depth": 3, "grow_policy": policy}
    cat = catboost.CatBoost(shape | {"thread_count": 1, "verbose": False, "allow_writing_files": False})
    cat.fit(X, THREE)
    for key in set(cat.get_metadata()) - {"params", "class_params"}:  # they describe the machine
        del cat.get_metadata()[key]
    name = f"catboost-{policy.lower()}"
    cat.save_model(f"{name}.cbm")
    cat.save_model(f"{name}.json", format="json")
    save(name, cat.get_feature_importance(catboost.Pool(ROWS), type="ShapValues", shap_calc_type="Approximate", thread_count=1))
