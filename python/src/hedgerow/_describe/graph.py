"""The values and steps of a description."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


@dataclass(eq=False)
class Feature:
    """A column of the table, with what its steps tell about the cells that the library takes."""

    name: str
    dtype: np.dtype[Any] = FLOAT64
    labels: list[Any] = field(default_factory=list)
    """The categories that some step knows."""
    categorical: bool = False
    """Whether the library needs the labels as a pandas category."""
    given_as_category: bool = False
    boxed: bool = False
    """Whether an encoder saw its numbers as objects, as from a Polars frame, and takes them only so."""
    null: Any = np.nan
    """How the library was shown a missing cell."""
    refuses_missing: bool = False
    refuses_unseen: bool = False
    typical: list[float] = field(default_factory=list)
    rounded: bool = False
    """Whether it passes through a function, such as log, whose last digit differs between NumPy and Go."""


@dataclass(eq=False)
class Step:
    op: str
    name: str
    inputs: Sequence["Value"]
    keys: dict[str, Any]
    count: int = 1
    text_inputs: frozenset[int] = frozenset()
    """The inputs that only serve as categories."""
    single: bool = False
    """Whether the library computes its result in float32, where the program does not."""

    def outputs(self, dtype: np.dtype[Any] = FLOAT64) -> list["Value"]:
        return [Value(self, place, dtype) for place in range(self.count)]


@dataclass(frozen=True, eq=False)
class Value:
    """A feature or an output of a step, with the type in which the library holds it."""

    origin: Feature | Step
    place: int = 0
    dtype: np.dtype[Any] = FLOAT64
    sparse: bool = False

    def then(self, op: str, name: str, **keys: Any) -> "Value":
        """Adds a step on this one value, which keeps its type."""
        if self.dtype == FLOAT32 and op not in KEEPS_CELLS:
            keys["float32"] = True
        return replace(self, origin=Step(op, name, [self], keys), place=0)

    def held_as(self, dtype: np.dtype[Any], name: str) -> "Value":
        held = replace(self, dtype=dtype)
        return held.then("cast", name) if dtype == FLOAT32 else held

    def feature(self, through: Iterable[str] | None = None) -> Feature | None:
        """The feature that this value comes from, through those steps, or else through any step on one value."""
        origin = self.origin
        while isinstance(origin, Step) and len(origin.inputs) == 1 and (through is None or origin.op in through):
            origin = origin.inputs[0].origin
        return origin if isinstance(origin, Feature) else None

    def cells(self) -> Feature:
        """The feature whose cells this value still holds, or else one of no consequence."""
        return self.feature(through=(*KEEPS_CELLS, "cast")) or Feature("")


KEEPS_CELLS = ("impute", "require")


@dataclass
class Scores:
    """What an estimator predicts. A binary classifier has one value, for its second class."""

    values: list[Value]
    classes: Any = None
    margins: list[Value] | None = None
    """A classifier's decision_function."""
    threshold: float | None = None
    predict: Callable[[Any], Any] | None = None
    """The library's own way to these values, if it is not scikit-learn's."""


def common_dtype(columns: Sequence[Value]) -> np.dtype[Any]:
    """The type of a matrix of these columns."""
    return np.result_type(*{column.dtype for column in columns}) if columns else FLOAT64


def as_floats(columns: Sequence[Value], name: str) -> list[Value]:
    """The columns as scikit-learn's validation leaves them: in float32 if that holds all of them, and otherwise in float64."""
    dtype = FLOAT32 if common_dtype(columns) == FLOAT32 else FLOAT64
    return [column.held_as(dtype, name) for column in columns]


def required(columns: Sequence[Value], name: str) -> list[Value]:
    note_required(columns)
    return each("require", columns, name)


def note_required(columns: Sequence[Value]) -> None:
    for column in columns:
        if feature := column.feature(through=("cast", "add", "sub", "mul", "div", "clip")):
            feature.refuses_missing = True


def weighted_sum(values: Sequence[Value], weights: Iterable[float], name: str, bias: float = 0.0) -> Value:
    return Step("linear", name, values, {"weights": [list(weights)], "bias": [bias]}).outputs()[0]


def constant(like: Value, number: float, name: str) -> Value:
    return weighted_sum([like], [0.0], name, number)


def across(op: str, values: Sequence[Value], name: str) -> list[Value]:
    """Adds softmax or normalize."""
    return Step(op, name, values, {}, len(values)).outputs()


def each(op: str, values: Sequence[Value], name: str, **keys: Any) -> list[Value]:
    return [value.then(op, name, **keys) for value in values]


def is_null(cell: object) -> bool:
    return bool(pd.isna(cell))  # type: ignore[call-overload]


def spell(label: object) -> str:
    """Writes a label as the flat format does."""
    if isinstance(label, float | np.floating):
        return np.format_float_positional(float(label) + 0.0, trim="-")
    return str(label)
