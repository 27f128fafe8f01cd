"""Writes the LightGBM fixtures."""

import json
import tempfile
from pathlib import Path

import lightgbm as lgb
import pandas as pd
from common import CODES, bands, categories, edges, probes, training, write


def train(data: lgb.Dataset, **params: str | float) -> lgb.Booster:
    return lgb.train({"num_leaves": 4, "learning_rate": 0.5, "num_threads": 1, "verbose": -1, **params}, data, 2)


def save(name: str, model: lgb.Booster, rows: pd.DataFrame) -> None:
    """Saves the model, less the training parameters that no reader needs."""
    lines = model.model_to_string().splitlines(keepends=True)
    kept = [line for line in lines if not line.startswith("[") or line.startswith("[categorical_feature")]
    Path(f"lightgbm-{name}.txt").write_text("".join(kept))
    write(f"lightgbm-{name}", rows, model.predict(rows, raw_score=True), model.predict(rows))


def numeric() -> None:
    x, y = training()
    for name, params in {"nan": {}, "zero": {"zero_as_missing": True}, "none": {"use_missing": False}}.items():
        model = train(lgb.Dataset(x, y), num_leaves=8, **params)
        nodes = model.trees_to_dataframe().dropna(subset="threshold")
        splits = zip(nodes["split_feature"].map(model.feature_name().index), nodes["threshold"], strict=True)
        save(f"missing-{name}", model, edges(x, splits))
    save("only-missing", train(lgb.Dataset(x, x["a"].isna()), num_leaves=2), edges(x, []))

    rows = x.head(8)
    for objective in ["regression_l1", "huber", "fair", "quantile", "mape", "poisson", "gamma", "tweedie"]:
        save(objective, train(lgb.Dataset(x, y), objective=objective), rows)
    for objective in ["binary", "cross_entropy", "cross_entropy_lambda"]:
        save(objective, train(lgb.Dataset(x, bands(y, 2)), objective=objective, sigmoid=0.7), rows)
    for objective in ["multiclass", "multiclassova"]:
        save(objective, train(lgb.Dataset(x, bands(y, 3)), objective=objective, num_class=3, sigmoid=0.7), rows)
    for objective in ["lambdarank", "rank_xendcg"]:
        save(objective, train(lgb.Dataset(x, bands(y, 3), group=[40] * 10), objective=objective), rows)
    save("sqrt", train(lgb.Dataset(x, y - 9), reg_sqrt=True), rows)
    save("dart", train(lgb.Dataset(x, y), boosting="dart", drop_rate=1, skip_drop=0), rows)
    forest = {"boosting": "rf", "bagging_fraction": 0.6, "bagging_freq": 1, "objective": "binary", "sigmoid": 2}
    save("forest", train(lgb.Dataset(x, bands(y, 2)), **forest), rows)
    save("single-leaf", train(lgb.Dataset(x, y), min_gain_to_split=1e9), rows)
    save("unnamed", train(lgb.Dataset(x.to_numpy(), y)), rows)

    train(lgb.Dataset(x, y), linear_tree=True).save_model("refused/linear-tree.txt")
    Path("refused/lightgbm-dump.json").write_text(json.dumps(train(lgb.Dataset(x, y)).dump_model()))


def categorical() -> None:
    params = {"num_leaves": 8, "min_data_per_group": 5, "min_data_in_leaf": 5}
    x, y = categories(list(range(40)))
    x["c0"] = x["c0"].astype(float)
    model = train(lgb.Dataset(x, y, categorical_feature=["c0"]), **params)
    save("codes", model, probes(x, [(1, code) for code in [*CODES, *range(30, 41), 63, 64]]))

    x, y = categories(["oak", "élm", "ash, white", "fir", "yew"], [30, 10, 20], [0.5, 1.0, 2.5], [False, True], ["only"])
    x["c4"] = x["c4"].fillna("only")
    rows = x.head(40).copy()
    rows["c0"] = rows["c0"].cat.rename_categories({"oak": "unseen"})
    save("labels", train(lgb.Dataset(x, y), **params), rows)

    x, y = categories(["low", "mid", "high", "top"], ["x", "y", "z"])
    x["c0"] = x["c0"].cat.as_ordered()
    save("ordered", train(lgb.Dataset(x, y), **params), x.head(40))
    x["n"] = (x["n"] > 0).astype(int)
    train(lgb.Dataset(x, y), **params).save_model("refused/ordered-beside-flag.txt")

    x, y = categories(["x", "y", "z"], list(range(9)))
    x["c1"] = x["c1"].astype(float)
    save("labels-and-codes", train(lgb.Dataset(x, y, categorical_feature=["c0", "c1"]), **params), x.head(40))


def incomplete() -> None:
    """Covers a frame whose labels the file has lost, and the layout of early versions."""
    x, y = categories([10, 30, 20])
    with tempfile.TemporaryDirectory() as folder:
        lgb.Dataset(x, y).save_binary(f"{folder}/train.bin")
        model = train(lgb.Dataset(f"{folder}/train.bin"))
    rows = x.assign(c0=x["c0"].cat.codes.astype(float).replace(-1, float("nan"))).head(30)
    save("frame-codes", model, rows)

    trees = model.model_to_string().split("end of trees")[0].replace("version=v4", "version=v2")
    early = trees + "\nfeature importances:\nn=3\nc0=3\n"
    Path("lightgbm-early.txt").write_text(early)
    scores = lgb.Booster(model_str=early).predict(rows)
    write("lightgbm-early", rows, scores, scores)


if __name__ == "__main__":
    numeric()
    categorical()
    incomplete()
