"""What the fixture scripts share.

A fixture is a model file and a table of the same name. The table holds rows, then the library's
own raw_*, pred_* and class for each. Run the scripts in testdata, as python make/from_lightgbm.py;
run from_xgboost.py once with each version of XGBoost.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

TINY = float(np.float32(1e-35))
SPECIAL = [np.nan, np.inf, -np.inf, 0.0, -0.0, 5e-324, -1e-46, -1e-45, 1e39, -1e39, 1e300]
SPECIAL += [sign * x for sign in (1, -1) for x in (TINY, float(np.nextafter(TINY, 1)))]
CODES = [np.nan, np.inf, -np.inf, -1.0, -0.5, -1e-50, 0.5, 2**24, 1e20, 77.0, 2.9999999999, 3.9999, *range(9)]


def training(rows: int = 400) -> tuple[pd.DataFrame, pd.Series]:
    """Returns two features with zeros, one of them with gaps, and a positive target."""
    rng = np.random.default_rng(1)
    x = pd.DataFrame({"a": rng.normal(size=rows), "b c": rng.normal(size=rows).round(1)})
    x = x.mask(rng.random(x.shape) < 0.15, 0.0)
    x.loc[rng.random(rows) < 0.15, "a"] = np.nan
    y = 9 + x["a"].fillna(2) + x["b c"] + 2 * (x["a"] == 0) - 2 * (x["b c"] == 0)
    return x, y


def bands(y: pd.Series, count: int) -> pd.Series:
    return pd.qcut(y, count, labels=False)


def categories(*labels: list[str] | list[int] | list[float] | list[bool] | pd.Index) -> tuple[pd.DataFrame, pd.Series]:
    """Returns a numeric column, then a category column with gaps for each list of labels."""
    rng = np.random.default_rng(2)
    x = pd.DataFrame({"n": rng.normal(size=600).round(2)})
    y = x["n"] / 4
    for i, names in enumerate(labels):
        codes = rng.integers(-1, len(names), len(x))
        x[f"c{i}"] = pd.Categorical.from_codes(codes, names)
        y = y + np.isin(codes, [0, 2, 3, 7]) + (codes == -1) * i
    return x, y


def around(threshold: float) -> list[float]:
    """Returns the values at which a float32 or float64 comparison could change its answer."""
    with np.errstate(over="ignore"):
        near = np.float32(threshold)
    points = [threshold] + [(float(near) + float(np.nextafter(near, np.float32(to)))) / 2 for to in (-np.inf, np.inf)]
    return [float(x) for p in points for x in (np.nextafter(p, -np.inf), p, np.nextafter(p, np.inf))]


def probes(x: pd.DataFrame, values: Iterable[tuple[int, float]]) -> pd.DataFrame:
    """Returns training rows, each with one (column, value) written over it."""
    pairs = list(values)
    rows = x.sample(len(pairs), replace=True, random_state=0).round(2).astype(float).reset_index(drop=True)
    for i, (column, value) in enumerate(pairs):
        rows.iloc[i, column] = value
    return rows


def edges(x: pd.DataFrame, splits: Iterable[tuple[int, float]]) -> pd.DataFrame:
    near = [(column, value) for column, threshold in sorted(set(splits)) for value in around(threshold)]
    return probes(x, near + [(column, value) for column in range(x.shape[1]) for value in SPECIAL])


def write(name: str, rows: pd.DataFrame, raw: ArrayLike, pred: ArrayLike, labels: ArrayLike | None = None) -> None:
    table = rows.reset_index(drop=True)
    for prefix, scores in (("raw_", raw), ("pred_", pred)):
        for i, column in enumerate(np.reshape(scores, (len(rows), np.size(scores) // len(rows))).T):
            table[f"{prefix}{i}"] = [f"{score:.7g}" for score in column]
    if labels is not None:
        table["class"] = np.ravel(labels)
    table.to_csv(f"{name}.csv", index=False)
