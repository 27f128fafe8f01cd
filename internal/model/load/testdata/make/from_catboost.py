"""Writes the CatBoost fixtures."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoost, CatBoostClassifier, CatBoostRegressor, sum_models, to_classifier, to_regressor
from common import bands, edges, training, write

BASE = {"iterations": 2, "depth": 3, "learning_rate": 0.5, "border_count": 6, "verbose": 0, "allow_writing_files": False}


def export(model: CatBoost, path: Path) -> None:
    """Saves the model, less the notes on its training that no reader needs."""
    model.save_model(str(path), format="json")
    document = json.loads(path.read_text())
    info = document["model_info"]
    if "params" in info:
        info["params"] = {"loss_function": info["params"]["loss_function"]}
    document["model_info"] = {key: info[key] for key in info if key in ("params", "loss_function") or "class" in key}
    path.write_text(json.dumps(document))


def save(name: str, model: CatBoost, rows: pd.DataFrame) -> None:
    export(model, Path(f"catboost-{name}.json"))
    raw, pred, labels = model.predict(rows, prediction_type="RawFormulaVal"), model.predict(rows), None
    if isinstance(model, CatBoostClassifier):
        pred, labels = model.predict_proba(rows), pred
        pred = pred[:, 1] if raw.ndim == 1 else pred
    write(f"catboost-{name}", rows, raw, pred, labels)


def reshaped() -> None:
    """Covers classes that were never trained, features that were dropped, and sums of models."""
    x, y = training()
    rows, three = x.head(20), bands(y, 3)
    counted, named = np.array([0, 2, 3])[three], np.array(["a", "c", "d"])[three]
    save("absent-counted", CatBoostClassifier(**BASE, loss_function="MultiClass", classes_count=5).fit(x, counted), rows)
    declared = {"loss_function": "MultiClassOneVsAll", "class_names": ["d", "b", "a", "c"]}
    save("absent-named", CatBoostClassifier(**BASE, **declared).fit(x, named), rows)

    padded = x.assign(flat=1.0)[["a", "flat", "b c"]]
    model = CatBoostRegressor(**BASE).fit(padded.to_numpy(), y)
    model.drop_unused_features()
    save("dropped-unnamed", model, padded.head(20))
    model = CatBoostRegressor(**BASE, cat_features=["kind"]).fit(padded.assign(kind="k")[["kind", *padded]], y)
    scores = model.predict(rows.assign(kind="k", flat=1.0)[["kind", *padded]])
    model.drop_unused_features()
    export(model, Path("catboost-dropped-named.json"))
    write("catboost-dropped-named", rows, scores, scores)

    for name, losses, target in [
        ("binary", ["Logloss"] * 2, y > 9),
        ("mixed", ["Logloss", "Focal:focal_alpha=0.5;focal_gamma=2"], y > 9),
        ("classes", ["MultiClass"] * 2, named),
        ("one-vs-all", ["MultiClassOneVsAll"] * 2, named),
    ]:
        parts = [CatBoostClassifier(**BASE, loss_function=loss, random_seed=i).fit(x, target) for i, loss in enumerate(losses)]
        save(f"sum-{name}", to_classifier(sum_models(parts, [0.25, 0.75])), rows)
    part = CatBoostRegressor(**BASE, loss_function="Poisson").fit(x, y / 9)
    save("sum-poisson", to_regressor(sum_models([part, part], [0.25, 0.75])), rows)


def main() -> None:
    x, y = training()
    for mode in ["Min", "Max"]:
        model = CatBoostRegressor(**BASE, nan_mode=mode).fit(x, y)
        splits = [(column, border) for column, borders in model.get_borders().items() for border in borders]
        save(f"nan-{mode.lower()}", model, edges(x, splits))

    rows = x.head(20)
    for loss in ["Poisson", "Tweedie:variance_power=1.5", "RMSEWithUncertainty", "MultiQuantile:alpha=0.2,0.8"]:
        save(loss.split(":")[0].lower(), CatBoostRegressor(**BASE, loss_function=loss).fit(x, y / 9), rows)
    model = CatBoostRegressor(**BASE, loss_function="MultiRMSE").fit(x.to_numpy(), np.c_[y, -y])
    model.set_scale_and_bias(0.25, [1, -2])
    save("scaled", model, rows)
    save("lossguide", CatBoostRegressor(**BASE, grow_policy="Lossguide").fit(x, y), rows)

    names = np.array(["low", "mid", "high"])[bands(y, 3)]
    save("depthwise", CatBoostClassifier(**BASE, grow_policy="Depthwise").fit(x, names), rows)
    save("one-vs-all", CatBoostClassifier(**BASE, loss_function="MultiClassOneVsAll").fit(x, bands(y, 3) * 2.5), rows)
    model = CatBoostClassifier(**BASE).fit(x, y > 9)
    model.set_probability_threshold(0.75)
    save("threshold", model, rows)


if __name__ == "__main__":
    main()
    reshaped()
