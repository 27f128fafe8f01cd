"""Writes the CatBoost fixtures that have categories, or are .cbm files. A pair of files shares one table."""

from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoost, CatBoostClassifier, CatBoostRegressor, Pool, sum_models, to_classifier
from common import bands, edges, training
from from_catboost import BASE, save

# CatBoost makes no combinations in a short training unless it is asked to.
COMBINING = BASE | {"iterations": 8, "depth": 4, "max_ctr_complexity": 4, "model_size_reg": 0, "thread_count": 1}
CATEGORIES = ["plan", "zone", "region", "sex", "spare"]


def customers(count: int, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """Returns rows whose target depends on categories together, and on categories with numbers."""
    rng = np.random.default_rng(seed)
    plan, zone, region, sex = (rng.integers(0, size, count) for size in (4, 5, 3, 2))
    age = rng.integers(18, 80, count).astype(float)
    y = 2.0 * ((plan + zone) % 3) + 2 * ((age > 45) ^ (plan % 2 == 0)) + 3 * ((sex + region) % 2) + plan + region + 2 * sex + age / 20
    age[rng.random(count) < 0.1] = np.nan
    x = pd.DataFrame(
        {
            "plan": np.array(["basic", "plus", "nan", "Zürich première"])[plan],
            "age": age,
            "zone": zone * 7 - 10,
            "region": np.array(["north", "south", ""])[region],
            "sex": np.array(["f", "m"])[sex],
            "spare": "same",
        }
    )
    return x, pd.Series(y + rng.normal(size=count) / 4)


def export_binary(model: CatBoost, path: str) -> None:
    """Saves a .cbm file, less the notes on its training that no reader needs."""
    model = model.copy()
    notes = model.get_metadata()
    for key in set(notes) - {"params", "loss_function", "class_params", "binclass_probability_threshold"}:
        del notes[key]
    model.save_model(path)


def save_binary(name: str, model: CatBoost, rows: pd.DataFrame, keep_json: bool = False) -> None:
    save(name, model, rows)
    if not keep_json:
        Path(f"catboost-{name}.json").unlink()
    export_binary(model, f"catboost-{name}.cbm")


def with_categories() -> None:
    x, y = customers(600, 1)
    rows = customers(80, 2)[0]
    for i, column in enumerate(CATEGORIES * 2):
        rows.loc[i, column] = 99 if column == "zone" else "unseen"
    pool = Pool(x, y, cat_features=CATEGORIES)
    save_binary("combined", CatBoostRegressor(**COMBINING, nan_mode="Max").fit(pool), rows, keep_json=True)
    classes = CatBoostClassifier(**COMBINING, grow_policy="Depthwise").fit(x, bands(y, 3), cat_features=CATEGORIES)
    save_binary("combined-depthwise", classes, rows, keep_json=True)
    kinds = ["Borders:TargetBorderCount=3", "Buckets:TargetBorderCount=2", "BinarizedTargetMeanValue:TargetBorderCount=4", "Counter:Prior=0.5"]
    for kind in kinds:
        counters = {"simple_ctr": [kind], "combinations_ctr": [kind], "iterations": 3}
        save_binary("counter-" + kind.split(":")[0].lower(), CatBoostRegressor(**COMBINING | counters).fit(pool), rows, keep_json=True)
    unnamed = CatBoostClassifier(**COMBINING, one_hot_max_size=9).fit(x.to_numpy(), y > 9, cat_features=[0, 2, 3, 4, 5])
    save_binary("one-hot-unnamed", unnamed, rows.set_axis(range(6), axis=1))


def with_every_length() -> None:
    """The hash has a path for each range of lengths. Every label here has a score of its own."""
    lengths = [*range(0, 70), 127, 128, 129, 200]
    rows = pd.DataFrame({"text": ["".join(chr(97 + (n + i * i) % 26) for i in range(n)) for n in lengths] + ["é", "日本語"]})
    x = pd.concat([rows] * 8)
    y = np.tile(np.arange(len(rows)) % 4, 8)
    options = COMBINING | {"iterations": 4, "simple_ctr": ["Borders:TargetBorderCount=3"]}
    save_binary("hashes", CatBoostRegressor(**options).fit(x, y, cat_features=["text"]), rows)


def without_categories() -> None:
    x, y = training()
    model = CatBoostRegressor(**BASE, nan_mode="Max").fit(x, y)
    save_binary("binary-edges", model, edges(x, [(column, border) for column, borders in model.get_borders().items() for border in borders]))
    model = CatBoostRegressor(**BASE, loss_function="MultiRMSE", grow_policy="Lossguide").fit(x, np.c_[y, -y])
    model.set_scale_and_bias(0.25, [1, -2])
    save_binary("binary-scaled", model, x.head(20))
    model = CatBoostClassifier(**BASE).fit(x, np.where(y > 9, "yes", "no"))
    save_binary("binary-sum", to_classifier(sum_models([model, model], [0.25, 0.5])), x.head(20))
    model.set_probability_threshold(0.75)
    save_binary("binary-threshold", model, x.head(20))

    notes = x.assign(note=np.where(y > 9, "good and kind", "bad and late"))
    words = {"dictionaries": [{"dictionary_id": "Word", "occurrence_lower_bound": "1"}], "feature_calcers": ["BoW"]}
    model = CatBoostClassifier(**BASE, **words).fit(notes, y > 9, text_features=["note"])
    export_binary(model, "refused/catboost-text.cbm")


if __name__ == "__main__":
    with_categories()
    with_every_length()
    without_categories()
