"""scikit-learn's encoders and bins. An encoder's table is read off what it makes of its own categories."""

import copy
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hedgerow._describe.graph import FLOAT64, Step, Value, as_floats, is_null, note_required, required
from hedgerow._describe.registry import name_of, refusal, transform

UNSEEN = "a label that no model has seen"


@dataclass
class _Encoded:
    """An encoder's outputs: a row for each of its categories, and then one for any other, unless it refuses those."""

    step: Any
    rows: Any
    has_other: bool

    @staticmethod
    def of(step: Any, **settings: Any) -> "_Encoded":
        if any(known.dtype.kind in "mM" for known in step.categories_):
            raise refusal(step, " of dates", "give the dates as text")
        encoder = copy.deepcopy(step).set_params(**settings).set_output(transform="default")
        has_other = getattr(step, "handle_unknown", "") != "error"
        count = max(map(len, step.categories_))
        cells = [np.resize(known, count) for known in step.categories_]
        if has_other:
            cells = [np.append(column, _other(known)) for column, known in zip(cells, step.categories_, strict=True)]
        frame = pd.DataFrame({i: pd.Series(column, dtype=column.dtype) for i, column in enumerate(cells)})
        with warnings.catch_warnings(action="ignore"):
            rows = encoder.transform(frame.set_axis(getattr(step, "feature_names_in_", frame.columns), axis=1))
        return _Encoded(step, rows, has_other)

    def lookup(self, place: int, column: Value, outputs: Any, dtype: np.dtype[Any]) -> Value:
        """Maps the encoder's input at that place to one of its outputs."""
        pairs = list(zip(self.step.categories_[place], outputs.tolist(), strict=False))
        known, nulls = [pair for pair in pairs if not is_null(pair[0])], [pair for pair in pairs if is_null(pair[0])]
        if len(nulls) > 1:
            raise refusal(self.step, " with both None and NaN as categories", "make missing cells all NaN, and fit it again")
        keys: dict[str, Any] = {"keys": [key for key, _ in known], "values": [value for _, value in known]}
        keys |= {"other": outputs[-1], "missing": outputs[-1]} if self.has_other else {"refuse": True}
        feature = column.cells()
        feature.labels += keys["keys"]
        feature.boxed |= column.origin is feature and self.step.categories_[place].dtype == object
        feature.refuses_unseen |= not self.has_other
        if not self.has_other and not nulls:
            note_required([column])
        if nulls:
            feature.null, keys["missing"] = nulls[0]
        return Step("lookup", name_of(self.step), [column], keys, text_inputs=frozenset({0})).outputs(dtype)[0]


def _other(known: Any) -> Any:
    if known.dtype.kind in "biuf":
        return 2 * np.abs(np.nan_to_num(known.astype(float))).max(keepdims=True) + 2
    return np.array([UNSEEN], dtype=object)


@transform.register("OrdinalEncoder")
def _ordinal(step: Any, columns: list[Value]) -> list[Value]:
    encoded = _Encoded.of(step)
    return [encoded.lookup(i, column, encoded.rows[:, i], encoded.rows.dtype) for i, column in enumerate(columns)]


@transform.register("TargetEncoder")
def _target(step: Any, columns: list[Value]) -> list[Value]:
    encoded = _Encoded.of(step)
    each = encoded.rows.shape[1] // len(columns)  # one for each class, if there are more than two
    return [encoded.lookup(i // each, columns[i // each], outputs, FLOAT64) for i, outputs in enumerate(encoded.rows.T)]


@transform.register("OneHotEncoder")
def _one_hot(step: Any, columns: list[Value]) -> list[Value]:
    encoded, start, made = _Encoded.of(step, sparse_output=True, dtype=np.float64), 0, []
    for i, (column, count) in enumerate(zip(columns, step._n_features_outs, strict=True)):
        places = encoded.rows[:, start : start + count] @ np.arange(1, count + 1) - 1  # -1 where none is hot
        made += _hot(step, encoded.lookup(i, column, places, FLOAT64), count, np.dtype(step.dtype), step.sparse_output)
        start += count
    return made


def _hot(step: Any, place: Value, count: int, dtype: np.dtype[Any], sparse: bool) -> list[Value]:
    values = Step("one_hot", name_of(step), [place], {"count": count}, count).outputs(dtype)
    return [replace(value, sparse=sparse) for value in values]


@transform.register("KBinsDiscretizer")
def _bins(step: Any, columns: list[Value]) -> list[Value]:
    name, made = name_of(step), []
    columns = as_floats(columns, name) if step.dtype is None else [c.held_as(np.dtype(step.dtype), name) for c in columns]
    for column, edges in zip(required(columns, name), step.bin_edges_, strict=True):
        place = column.then("bin", name, edges=edges[1:-1])
        made += [place] if step.encode == "ordinal" else _hot(step, place, len(edges) - 1, column.dtype, step.encode == "onehot")
    return made
