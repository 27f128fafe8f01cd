"""Writes the fixtures of the installed XGBoost."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost as xgb
from common import CODES, bands, categories, edges, probes, training, write

VERSION = tuple(int(part) for part in xgb.__version__.split(".")[:2])
PREFIX = f"xgboost{VERSION[0]}.{VERSION[1]}"
LATEST = VERSION >= (3, 4)
BASE = {"max_depth": 2, "tree_method": "hist", "nthread": 1}


def train(data: xgb.DMatrix, **params: str | float | list[float]) -> xgb.Booster:
    return xgb.train({**BASE, **params}, data, 2)


def save(file: str, model: xgb.Booster, rows: pd.DataFrame, rounds: int = 0) -> None:
    model.save_model(f"{PREFIX}-{file}")
    raw, pred = (model.inplace_predict(rows, (0, rounds), kind) for kind in ("margin", "value"))
    write(f"{PREFIX}-{Path(file).stem}", rows, raw, pred)


def splits(model: xgb.Booster) -> list[tuple[int, float]]:
    trees = json.loads(model.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    nodes = [node for t in trees for node in zip(t["split_indices"], t["split_conditions"], t["left_children"], strict=True)]
    return [(column, float(np.float32(threshold))) for column, threshold, left in nodes if left != -1]


def layouts() -> None:
    """Covers what has moved or changed between versions."""
    x, y = training()
    rows, three = x.head(8), xgb.DMatrix(x, bands(y, 3))
    model = train(xgb.DMatrix(x, y > 10), objective="binary:logistic")
    save("edges.ubj", model, edges(x, splits(model)))
    save("dart.json", train(xgb.DMatrix(x, y), booster="dart", rate_drop=1), rows)
    params = {**BASE, "objective": "multi:softprob", "num_class": 3, "num_parallel_tree": 2, "max_depth": 1}
    worsening = [(xgb.DMatrix(x, 2 - bands(y, 3)), "held")]
    model = xgb.train(params, xgb.DMatrix(x, np.digitize(y, [8, 9])), 3, evals=worsening, early_stopping_rounds=1, verbose_eval=False)
    save("early-stop.json", model, rows, model.best_iteration + 1)
    if VERSION >= (2, 0):
        save("vector.json", train(three, objective="multi:softprob", num_class=3, multi_strategy="multi_output_tree"), rows)
        crossing = {"objective": "reg:quantileerror", "quantile_alpha": [0.49, 0.5, 0.51], "eta": 1, "subsample": 0.2}
        save("quantiles.json", train(xgb.DMatrix(x, y), **crossing), rows)
    else:
        marked = xgb.XGBRegressor(n_estimators=2, max_depth=2, missing=0.0).fit(x.fillna(0), y)
        marked.save_model(f"{PREFIX}-marker.json")
        write(f"{PREFIX}-marker", x.head(30), marked.predict(x.head(30)), marked.predict(x.head(30)))

    x, y = categories(list(range(9)))
    x["c0"] = x["c0"].astype(float)
    model = train(xgb.DMatrix(x.to_numpy(), y, feature_types=["q", "c"], enable_categorical=True))
    save("codes.json", model, probes(x, [(1, code) for code in CODES]))
    if VERSION >= (3, 1):
        accented, unsigned = ("élm", "uint16") if LATEST else ("elm", "int64")
        x, y = categories(["oak", accented, "ash, white", "fir", "yew"], [30, -10, 20], pd.Index([1, 2, 40000], dtype=unsigned))
        model = train(xgb.DMatrix(x, y, enable_categorical=True), max_depth=4)
        save("labels.ubj", model, x.head(30))
    if VERSION == (3, 0):
        frames()
    if VERSION == (3, 1):
        x, y = categories(["élm", "oak", "fir"])
        train(xgb.DMatrix(x, y, enable_categorical=True)).save_model("refused/xgboost-accents.json")
    if VERSION == (1, 7):
        train(three).save_model("refused/xgboost-binary.model")


def frames() -> None:
    """Covers a frame whose labels the file lacks, until the user lists them."""
    x, y = categories([10, 30, 20])
    model, rows = train(xgb.DMatrix(x, y, enable_categorical=True), max_depth=4), x.head(30)
    save("frame-codes.json", model, rows.assign(c0=rows["c0"].cat.codes.replace(-1, np.nan)))
    model.set_attr(pandas_categorical=json.dumps({"c0": x["c0"].cat.categories.tolist()}))
    save("frame-labels.json", model, rows)


def objectives() -> None:
    x, y = training()
    rows, flag = x.head(8), y > 10
    positive = ["count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "reg:squaredlogerror", "reg:absoluteerror"]
    binary = ["reg:logistic", "binary:logitraw", "binary:hinge", "reg:pseudohubererror", "rank:pairwise", "rank:ndcg", "rank:map"]
    for objective in positive + binary:
        model = train(xgb.DMatrix(x, y if objective in positive else flag), objective=objective)
        save(f"{objective.split(':')[1]}.json", model, rows)
    save("aft.json", train(xgb.DMatrix(x, label_lower_bound=y, label_upper_bound=y), objective="survival:aft"), rows)
    save("expectiles.json", train(xgb.DMatrix(x, y), objective="reg:expectileerror", expectile_alpha=[0.2, 0.5, 0.9]), rows)
    save("multi-label.json", train(xgb.DMatrix(x, np.c_[flag, y < 8]), objective="binary:logistic"), rows)
    save("all-negative.json", train(xgb.DMatrix(x, y < 0), objective="binary:logistic"), rows)
    save("pruned.json", train(xgb.DMatrix(x, y), tree_method="exact", max_depth=4, gamma=40), rows)

    model = train(xgb.DMatrix(x, y))
    model.dump_model("refused/xgboost-dump.txt")
    model.dump_model("refused/xgboost-dump.json", dump_format="json")
    Path("refused/xgboost-config.json").write_text(model.save_config())
    Path("refused/xgboost.pickle").write_bytes(pickle.dumps(model)[:64])


def linear() -> None:
    x, y = training()
    rows = x.head(12)
    for file, labels, params in (
        ("linear-binary.json", y > 10, {"objective": "binary:logistic"}),
        ("linear-classes.ubj", bands(y, 3), {"objective": "multi:softprob", "num_class": 3}),
    ):
        model = xgb.train({"booster": "gblinear", "nthread": 1, **params}, xgb.DMatrix(x, labels), 5)
        model.save_model(f"{PREFIX}-{file}")
        raw, pred = (model.predict(xgb.DMatrix(rows), output_margin=margin) for margin in (True, False))
        write(f"{PREFIX}-{Path(file).stem}", rows, raw, pred)


def untrained() -> None:
    x, y = training()
    for name, params in {"estimated": {}, "given": {"base_score": 0.3}}.items():
        model = xgb.train({**BASE, "objective": "binary:logistic", **params}, xgb.DMatrix(x, y > 10), 0)
        save(f"no-rounds-{name}.json", model, x.head(2))


if __name__ == "__main__":
    layouts()
    if LATEST:
        objectives()
        untrained()
        linear()
