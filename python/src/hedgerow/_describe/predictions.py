"""A fitted object's own answers, in the shape of its description's scores."""

from typing import Any

import numpy as np
import numpy.typing as npt

from hedgerow._describe.graph import Scores


def predictions(model: Any, scores: Scores, rows: Any) -> npt.NDArray[np.float64]:
    method = scores.predict or next(
        getattr(model, m) for m in ("predict_proba", "decision_function", "predict") if hasattr(model, m)
    )
    matrix = np.asarray(method(rows), float).reshape(len(rows), -1)
    return matrix[:, 1:] if matrix.shape[1] == 2 and len(scores.values) == 1 else matrix
