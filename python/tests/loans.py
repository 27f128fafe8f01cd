"""A made-up table with numbers, gaps and categories, and what the tests ask of a model of it."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

import hedgerow

NUMBERS = ["age", "monthly income", "debt"]
LABELS = ["plan", "region"]


def table(rows: int, seed: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 80, rows),
            "monthly income": random.lognormal(8, 0.6, rows).round(2),
            "debt": np.where(random.random(rows) < 0.15, np.nan, random.gamma(2, 0.2, rows) * (random.random(rows) > 0.2)),
            "plan": random.choice(["basic", "plus", "pro", "NA", "élite"], rows, p=[0.4, 0.3, 0.2, 0.07, 0.03]),
            "region": random.choice([10, 20, 30, 45], rows),
        },
        index=pd.Index(random.permutation(rows) + 1000, name="customer"),
    )
    frame.loc[random.random(rows) < 0.08, "plan"] = np.nan
    return frame


TRAIN, TEST = table(400, 1), table(200, 2)
AMOUNT = (
    TRAIN["age"] / 30
    + TRAIN["debt"].fillna(1.2) * 2
    + (TRAIN["plan"] == "plus")
    + (TRAIN["region"] == 30)
    + 2000 / TRAIN["monthly income"]
    + np.random.default_rng(3).random(len(TRAIN))
).to_numpy()
DEFAULT = (np.median(AMOUNT) < AMOUNT).astype(int)
GRADE = np.array(["low", "mid", "high"])[np.digitize(AMOUNT, np.quantile(AMOUNT, [0.33, 0.66]))]
TARGETS = {"amount": AMOUNT, "default": DEFAULT, "grade": GRADE}


def categorical(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype(dict.fromkeys(LABELS, "category"))


def assert_scores(scores: pd.DataFrame, expected: Any, tolerance: float = 1e-5) -> None:
    expected = np.asarray(expected).reshape(len(scores), -1)
    got = scores.filter(like="score").to_numpy()
    np.testing.assert_allclose(got, expected[:, -got.shape[1] :], rtol=tolerance, atol=tolerance)


def assert_predicts_as(model: Any, rows: pd.DataFrame) -> None:
    """Holds Hedgerow to an estimator, apart from the package's own check."""
    scores = hedgerow.predict(model, rows)
    method = next(name for name in ("predict_proba", "decision_function", "predict") if hasattr(model, name))
    assert_scores(scores, getattr(model, method)(rows))
    assert scores.index.equals(rows.index)
    if is_classifier(model):
        assert (scores["class"] == np.ravel(model.predict(rows))).mean() > 0.97  # forests have exact ties
