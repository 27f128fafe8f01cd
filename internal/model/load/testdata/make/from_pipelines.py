"""Writes pipelines/: scikit-learn's pipelines as skl2onnx exports them, scored by ONNX Runtime.

Each table has ordinary rows, and pairs of neighbouring float32s between which the score jumps.
"""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
from common import write
from numpy.typing import ArrayLike, NDArray
from skl2onnx import to_onnx
from sklearn import ensemble, linear_model
from sklearn import preprocessing as pre
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

NUMBERS, TEXTS = ["age", "debt-ratio"], ["plan.name"]
JUMPS = 16
RNG = np.random.default_rng(1)


def frame(count: int) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "age": RNG.integers(18, 80, count).astype("float32"),
            "debt-ratio": RNG.normal(1, 2, count).astype("float32"),
            "plan.name": RNG.choice(["basic", "plus", "pro", "été"], count).astype(object),
            "2 kids": RNG.integers(0, 4, count),
        }
    )


def run(session: onnxruntime.InferenceSession, rows: pd.DataFrame) -> tuple[NDArray[np.float64], ArrayLike | None]:
    """Returns the scores, and a classifier's labels."""
    *labels, scores = session.run(None, {i.name: rows[[c]].to_numpy() for i, c in zip(session.get_inputs(), rows, strict=False)})
    scores = pd.DataFrame(scores).to_numpy()
    return (scores[:, 1:] if labels and scores.shape[1] == 2 else scores), (labels[0] if labels else None)


def beside_jumps(session: onnxruntime.InferenceSession, rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """Bisects between rows that differ in one column, towards the half in which the score changes more."""
    low = rows.dropna().head(JUMPS).reset_index(drop=True)
    high = low.assign(**{column: RNG.permutation(low[column])})
    for _ in range(40):
        middle = low.assign(**{column: (low[column] + high[column]) / 2})
        first, between, last = (run(session, part)[0] for part in (low, middle, high))
        lower = np.abs(first - between).sum(axis=1) >= np.abs(between - last).sum(axis=1)
        low[column], high[column] = low[column].where(lower, middle[column]), high[column].mask(lower, middle[column])
    return pd.concat([low, high])


def export(model: BaseEstimator, x: pd.DataFrame, y: ArrayLike | None) -> onnx.ModelProto:
    graph = to_onnx(model.fit(x, y), x.head(1), target_opset={"": 18, "ai.onnx.ml": 3})
    graph.graph.name = "pipeline"
    return graph


def save(name: str, model: BaseEstimator, x: pd.DataFrame, y: ArrayLike | None, unseen: bool = True) -> None:
    graph = export(model, x, y)
    onnx.save(graph, f"pipelines/{name}.onnx")
    session, rows = onnxruntime.InferenceSession(graph.SerializeToString()), x.head(30).copy()
    if unseen and TEXTS[0] in rows:
        rows.loc[::7, TEXTS[0]] = "unseen"
    rows = pd.concat([rows, *(beside_jumps(session, rows, column) for column in NUMBERS)]).drop_duplicates()
    scores, labels = run(session, rows)
    write(f"pipelines/{name}", rows.astype(dict.fromkeys(NUMBERS, float)), np.empty((len(rows), 0)), scores, labels)


def columns(numbers: BaseEstimator | str, texts: BaseEstimator | None = None) -> ColumnTransformer:
    return ColumnTransformer([("n", numbers, NUMBERS), *([("t", texts, TEXTS)] if texts else [])], sparse_threshold=0)


def boosting() -> ensemble.GradientBoostingClassifier:
    return ensemble.GradientBoostingClassifier(n_estimators=2, max_depth=3, random_state=0)


def main() -> None:
    Path("pipelines").mkdir(exist_ok=True)
    every = frame(400)
    y = (every["age"] - 50) / 20 + np.sin(every["debt-ratio"]) + (every["plan.name"] == "plus") - every["2 kids"] / 3
    yes, band = (y > 0).astype(int), np.array(["low", "middle", "high"])[np.digitize(y, [-0.5, 0.5])]
    x, plain = every[NUMBERS + TEXTS], every[NUMBERS]
    gaps = x.mask(RNG.random(x.shape) < 0.15).fillna({TEXTS[0]: ""})
    one_hot, logistic = pre.OneHotEncoder(handle_unknown="ignore"), linear_model.LogisticRegression()
    bins = pre.KBinsDiscretizer(4, encode="onehot-dense")
    ordinal = pre.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    filled = make_pipeline(SimpleImputer(), pre.StandardScaler())
    imputed = columns(filled, make_pipeline(SimpleImputer(missing_values="", strategy="most_frequent"), one_hot))

    for name, steps in {
        "one-hot": columns(pre.RobustScaler(), one_hot),
        "ordinal": columns(pre.MinMaxScaler(clip=True), ordinal),
        "target": columns(pre.PowerTransformer(), pre.TargetEncoder(cv=2)),
        "quantiles": columns(pre.QuantileTransformer(n_quantiles=5), one_hot),
    }.items():
        save(name, make_pipeline(steps, boosting()), x, yes)
    save("imputed-trees", make_pipeline(imputed, boosting()), gaps, yes)
    save("imputed-linear", make_pipeline(imputed, logistic), gaps, yes)
    save("scorecard", make_pipeline(columns(bins, one_hot), logistic), x, band)
    save("poisson", make_pipeline(columns(pre.MinMaxScaler(clip=True), one_hot), linear_model.PoissonRegressor()), x, np.exp(y))
    strict = ColumnTransformer([("n", "passthrough", NUMBERS), ("t", pre.OneHotEncoder(drop="first"), [*TEXTS, "2 kids"])], sparse_threshold=0)
    save("strict", make_pipeline(strict, linear_model.Ridge()), every, y, unseen=False)

    forest = ensemble.RandomForestClassifier(2, max_depth=2, random_state=0)
    members = [("b", boosting()), ("f", forest), ("l", logistic)]
    for name, (model, target) in {
        "sigmoid": (CalibratedClassifierCV(boosting(), ensemble=False, cv=2), yes),
        "sigmoid-folds": (CalibratedClassifierCV(forest, cv=2), band),
        "isotonic": (CalibratedClassifierCV(boosting(), method="isotonic", cv=2), yes),
        "voting": (ensemble.VotingClassifier(members, voting="soft", weights=np.array([1, 2, 3]), flatten_transform=False), yes),
        "bagging": (ensemble.BaggingClassifier(DecisionTreeClassifier(max_depth=2), 3, random_state=0), yes),
        "adaboost": (ensemble.AdaBoostClassifier(n_estimators=3, random_state=0), band),
        "stacking": (ensemble.StackingClassifier(members[:2], cv=2), yes),
        "isolation": (ensemble.IsolationForest(n_estimators=2, max_samples=16, random_state=0), None),
    }.items():
        save(name, make_pipeline(columns("passthrough"), model), plain, target)

    for name, model in {
        "pca": make_pipeline(columns(PCA(1)), boosting()),
        "polynomial": make_pipeline(columns(pre.PolynomialFeatures()), logistic),
        "power-linear": make_pipeline(columns(pre.PowerTransformer()), logistic),
        "neighbours": make_pipeline(columns("passthrough"), KNeighborsClassifier(2)),
        "one-hot-network": make_pipeline(columns("passthrough", one_hot), MLPClassifier(2, max_iter=2, random_state=0)),
    }.items():
        onnx.save(export(model, x.head(20), yes.head(20)), f"refused/{name}.onnx")


if __name__ == "__main__":
    main()
