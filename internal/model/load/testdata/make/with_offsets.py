"""Writes the fixtures in offsets/, whose raw scores are the library's for rows that each have an offset of 0.75."""

from pathlib import Path

import numpy as np
import onnx
import onnxmltools
import xgboost as xgb
from catboost import CatBoostRegressor, Pool
from common import bands, training, write
from from_catboost import BASE, export
from onnxmltools.convert.common.data_types import FloatTensorType

OFFSET = 0.75


def main() -> None:
    Path("offsets").mkdir(exist_ok=True)
    frame, y = training()
    x, rows, small = frame.to_numpy(np.float32), frame.head(8), {"n_estimators": 2, "max_depth": 2}
    for name, model, outputs in [
        ("poisson", xgb.XGBRegressor(**small, objective="count:poisson").fit(x, y), 1),
        ("squared", xgb.XGBRegressor(**small).fit(x, y), 1),
        ("binary", xgb.XGBClassifier(**small).fit(x, y > 10), 1),
        ("classes", xgb.XGBClassifier(**small).fit(x, np.minimum(bands(y, 5), 2)), 3),
    ]:
        raw = model.predict(x[:8], output_margin=True, base_margin=np.full((8, outputs), OFFSET))
        model.save_model(f"offsets/{name}.json")
        onnx.save(onnxmltools.convert_xgboost(model, initial_types=[("X", FloatTensorType([None, 2]))]), f"offsets/{name}.onnx")
        write(f"offsets/{name}", rows, raw, raw)

    model = CatBoostRegressor(**BASE).fit(x, y)
    export(model, Path("offsets/catboost.json"))
    raw = model.predict(Pool(x[:8], baseline=np.full((8, 1), OFFSET)))
    write("offsets/catboost", rows, raw, raw)


if __name__ == "__main__":
    main()
