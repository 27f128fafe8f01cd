"""Trains the example model. Run it in this folder, with lightgbm, pandas and scikit-learn."""

import lightgbm as lgb
import pandas as pd
from sklearn.datasets import load_iris


def main() -> None:
    iris = load_iris()
    rows = pd.DataFrame(iris.data, columns=["sepal_length", "sepal_width", "petal_length", "petal_width"])
    rows.index = pd.Index([f"flower-{n + 1:03}" for n in range(len(rows))], name="id")

    model = lgb.LGBMClassifier(
        n_estimators=7, num_leaves=5, learning_rate=0.3, deterministic=True, n_jobs=1, random_state=0, verbose=-1
    )
    model.fit(rows, iris.target)

    expected = pd.DataFrame(model.predict_proba(rows), index=rows.index).add_prefix("score_")
    expected["class"] = model.predict(rows)

    model.booster_.save_model("model.txt")
    rows.to_csv("rows.csv")
    expected.to_csv("expected.csv", float_format="%.9g")


if __name__ == "__main__":
    main()
