"""scikit-learn's transformers: those that arrange columns, and those that work on numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hedgerow._describe.graph import FLOAT32, FLOAT64, Value, as_floats, common_dtype, each, is_null, required
from hedgerow._describe.registry import name_of, refusal, transform


def through(steps: Iterable[Any], columns: list[Value]) -> list[Value]:
    """Applies a pipeline's steps."""
    for step in steps:
        # imbalanced-learn's samplers only act in training.
        if step is not None and step != "passthrough" and not hasattr(step, "fit_resample"):
            columns = transform(step, columns)
    return columns


@transform.register("Pipeline")
def _pipeline(step: Any, columns: list[Value]) -> list[Value]:
    return through((inner for _, inner in step.steps), columns)


@transform.register("FrozenEstimator")
def _frozen(step: Any, columns: list[Value]) -> list[Value]:
    return transform(step.estimator, columns)


@transform.register("ColumnTransformer")
def _column_transformer(step: Any, columns: list[Value]) -> list[Value]:
    parts = [
        (name, inner, [columns[i] for i in step._transformer_to_input_indices[name]]) for name, inner, _ in step.transformers_
    ]
    return _joined(step, _weighted_parts(step, parts), step.sparse_output_)


@transform.register("FeatureUnion")
def _feature_union(step: Any, columns: list[Value]) -> list[Value]:
    parts = _weighted_parts(step, [(name, inner, columns) for name, inner in step.transformer_list])
    return _joined(step, parts, any(column.sparse for column in parts))


def _weighted_parts(step: Any, parts: Sequence[tuple[str, Any, list[Value]]]) -> list[Value]:
    joined = []
    for name, inner, columns in parts:
        if inner != "drop" and columns:
            columns, weight = through([inner], columns), (step.transformer_weights or {}).get(name)
            joined += columns if weight is None else _numpy("mul", as_floats(columns, name), [weight] * len(columns), name)
    return joined


def _joined(step: Any, columns: list[Value], sparse: bool) -> list[Value]:
    from sklearn.utils._set_output import _get_output_config

    if _get_output_config("transform", step)["dense"] != "default":  # a frame keeps each column's type
        return columns
    dtype = common_dtype(columns)
    return [replace(column, dtype=dtype, sparse=sparse) for column in columns]


@transform.register("SelectorMixin")
def _selector(step: Any, columns: list[Value]) -> list[Value]:
    return _joined(step, [columns[i] for i in step.get_support(indices=True)], columns[0].sparse)


def _missing_keys(step: Any, column: Value) -> dict[str, Any]:
    if not is_null(step.missing_values):
        column.cells().typical += [] if isinstance(step.missing_values, str) else [step.missing_values]
        return {"missing": step.missing_values}
    if step.missing_values is None:
        column.cells().null = None
    return {}


@transform.register("SimpleImputer")
def _imputer(step: Any, columns: list[Value]) -> list[Value]:
    dtype = common_dtype(columns) if step._fit_dtype.kind != "O" else step._fit_dtype
    if step.strategy not in ("most_frequent", "constant") and dtype != FLOAT32:
        dtype = FLOAT64
    filled = []
    for column, fill in zip(columns, step.statistics_, strict=True):
        if is_null(fill) and not step.keep_empty_features:  # it was empty in training, and is dropped
            continue
        fill = np.array(fill).astype(getattr(step, "_fill_dtype", dtype)).astype(dtype).item() if dtype.kind != "O" else fill
        if isinstance(fill, str):
            column.cells().dtype = np.dtype(object)
        filled.append(replace(column, dtype=dtype).then("impute", name_of(step), fill=fill, **_missing_keys(step, column)))
    flags = _indicator(step.indicator_, columns) if step.add_indicator else []
    return filled + [replace(flag, dtype=dtype) for flag in flags]


@transform.register("MissingIndicator")
def _indicator(step: Any, columns: list[Value]) -> list[Value]:
    flags = [replace(columns[i], dtype=np.dtype(bool)) for i in step.features_]
    return [flag.then("is_missing", name_of(step), **_missing_keys(step, flag)) for flag in flags]


def _numpy(op: str, columns: list[Value], operands: Any, name: str, *, cast: bool = True) -> list[Value]:
    """NumPy's arithmetic on each column. With `cast`, the operand first takes the column's type."""
    pairs = zip(columns, operands, strict=True)
    return [column.then(op, name, by=float(column.dtype.type(by) if cast else by)) for column, by in pairs]


def _divided(columns: list[Value], scale: Any, name: str, *, cast: bool = False) -> list[Value]:
    if columns[0].sparse:
        return _numpy("mul", columns, 1 / scale, name, cast=False)
    return _numpy("div", columns, scale, name, cast=cast)


def _note_typical(columns: list[Value], centres: Any, spreads: Any) -> None:
    centres, spreads = (np.broadcast_to(given, len(columns)) for given in (centres, spreads))
    for column, centre, spread in zip(columns, centres, spreads, strict=True):
        column.cells().typical += [float(centre + distance * spread) for distance in (-1.3, -0.4, 0, 0.7, 1.9)]


@transform.register("StandardScaler")
def _standard(step: Any, columns: list[Value]) -> list[Value]:
    name = name_of(step)
    _note_typical(columns, step.mean_ if step.mean_ is not None else 0, step.scale_ if step.with_std else 1)
    columns = as_floats(columns, name)
    if step.with_mean:
        columns = _numpy("sub", columns, step.mean_, name)
    return _divided(columns, step.scale_, name, cast=True) if step.with_std else columns


@transform.register("RobustScaler")
def _robust(step: Any, columns: list[Value]) -> list[Value]:
    name = name_of(step)
    _note_typical(columns, step.center_ if step.with_centering else 0, step.scale_ if step.with_scaling else 1)
    columns = as_floats(columns, name)
    if step.with_centering:
        columns = _numpy("sub", columns, step.center_, name, cast=False)
    return _divided(columns, step.scale_, name) if step.with_scaling else columns


@transform.register("MinMaxScaler")
def _min_max(step: Any, columns: list[Value]) -> list[Value]:
    name = name_of(step)
    _note_typical(columns, step.data_min_ + step.data_range_ / 2, step.data_range_ / 3)
    columns = _numpy("add", _numpy("mul", as_floats(columns, name), step.scale_, name, cast=False), step.min_, name, cast=False)
    return each("clip", columns, name, min=step.feature_range[0], max=step.feature_range[1]) if step.clip else columns


@transform.register("MaxAbsScaler")
def _max_abs(step: Any, columns: list[Value]) -> list[Value]:
    name = name_of(step)
    _note_typical(columns, 0, step.scale_)
    columns = _divided(as_floats(columns, name), step.scale_, name)
    return each("clip", columns, name, min=-1, max=1) if getattr(step, "clip", False) else columns


def _note_rounded(columns: list[Value]) -> None:
    for column in columns:
        if feature := column.feature():
            feature.rounded = True


@transform.register("PowerTransformer")
def _power(step: Any, columns: list[Value]) -> list[Value]:
    _note_rounded(columns)
    columns = _numpy(step.method.replace("-", "_"), as_floats(columns, name_of(step)), step.lambdas_, name_of(step), cast=False)
    return _standard(step._scaler, columns) if step.standardize else columns


@transform.register("QuantileTransformer")
def _quantile(step: Any, columns: list[Value]) -> list[Value]:
    if step.output_distribution != "uniform" or columns[0].sparse:
        raise refusal(step, " to a normal distribution, or of a sparse matrix,", "use a uniform one on dense columns")
    pairs = zip(as_floats(columns, name_of(step)), step.quantiles_.T, strict=True)
    return [column.then("quantile", name_of(step), x=quantiles, y=step.references_) for column, quantiles in pairs]


@transform.register("Binarizer")
def _binarizer(step: Any, columns: list[Value]) -> list[Value]:
    columns = required(as_floats(columns, name_of(step)), name_of(step))
    above = np.nextafter(float(columns[0].dtype.type(step.threshold)), np.inf)
    return each("bin", columns, name_of(step), edges=[above])


_EXACT_FUNCTIONS = {np.abs: "abs", np.fabs: "abs", np.sqrt: "sqrt", np.floor: "floor", np.trunc: "trunc"}
_ROUNDED_FUNCTIONS = {np.log: "log", np.log1p: "log1p", np.exp: "exp", np.expm1: "expm1"}


@transform.register("FunctionTransformer")
def _function(step: Any, columns: list[Value]) -> list[Value]:
    return apply_function(step, step.func, step.kw_args, columns)


def apply_function(step: Any, function: Any, arguments: dict[str, Any] | None, columns: list[Value]) -> list[Value]:
    if function is None:
        return columns
    name, functions = name_of(step), _EXACT_FUNCTIONS | _ROUNDED_FUNCTIONS
    if function is np.clip and arguments and all(np.ndim(end) == 0 for end in arguments.values()):
        ends = {key.removeprefix("a_"): end for key, end in arguments.items() if end is not None}
        return each("clip", [_alone(column, name) for column in columns], name, **ends)
    if arguments or not isinstance(function, np.ufunc) or function not in functions:
        known = ", ".join(sorted({"clip", *functions.values()}))
        raise refusal(
            step,
            f" of {getattr(function, '__name__', 'a function')}",
            f"use one of NumPy's {known}, or apply it to the table first",
        )
    if function in _ROUNDED_FUNCTIONS:
        _note_rounded(columns)
    return each(functions[function], [_alone(column, name) for column in columns], name)


def _alone(column: Value, name: str) -> Value:
    """A column as a NumPy function takes it, which keeps a frame's types apart."""
    return column.held_as(FLOAT32 if np.result_type(column.dtype, np.float16) == FLOAT32 else FLOAT64, name)
