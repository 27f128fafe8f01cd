"""Tables in memory, to and from Arrow streams."""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import numpy.typing as npt
import pandas as pd
import pyarrow as pa

from hedgerow._pipes import Source
from hedgerow.errors import UsageError
from hedgerow.options import Kind

# Small batches keep the program's memory flat, and well within its limit on one batch.
_BATCH_CELLS = 1 << 20


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def is_stored(table: object) -> bool:
    """Whether the program opens a table itself."""
    return is_path(table) or (isinstance(table, list | tuple) and bool(table) and all(map(is_path, table)))


def is_bare(table: object) -> bool:
    """Whether a table is an array without column names."""
    return isinstance(table, np.ndarray) and table.dtype.names is None


def kind_of(table: object) -> Kind:
    if isinstance(table, np.ndarray):
        return "numpy"
    if isinstance(table, pd.DataFrame) or is_stored(table):
        return "pandas"
    return "polars" if type(table).__module__.startswith("polars.") else "arrow"


def to_arrow(table: Any, *, ids: Iterable[str] = ()) -> Any:
    """Returns a pyarrow Table, or a RecordBatchReader for a stream. Of a pandas index it takes only levels that are ids."""
    if isinstance(table, pd.Series):
        table = table.to_frame("score")
    if isinstance(table, pd.DataFrame):
        columns = [(str(name), cells) for name, cells in table.items()]
        wanted = set(ids) - {name for name, _ in columns}
        levels = [(str(name), table.index.get_level_values(i)) for i, name in enumerate(table.index.names) if str(name) in wanted]
        return _table([*columns, *levels])
    if isinstance(table, np.ndarray):
        return _table(_array_columns(table))
    if kind_of(table) == "polars":
        return table.lazy().collect().to_arrow() if hasattr(table, "lazy") else to_arrow(table.to_frame("score"))
    if isinstance(table, pa.Table):
        return table
    if isinstance(table, pa.RecordBatch):
        return pa.Table.from_batches([table])
    if hasattr(table, "__arrow_c_stream__"):
        return pa.RecordBatchReader.from_stream(table)
    raise UsageError(f"a {type(table).__name__} is not a table", "give a path, or a table of pandas, Polars, Arrow or NumPy")


def _array_columns(array: Any) -> list[tuple[str, Any]]:
    if array.dtype.names:
        return [(name, array[name]) for name in array.dtype.names]
    if array.ndim not in (1, 2):
        raise UsageError(f"an array of {array.ndim} dimensions is not a table", "reshape it to rows and columns")
    array = array if np.ma.isMaskedArray(array) else np.asarray(array)
    return [(str(i), cells) for i, cells in enumerate([array] if array.ndim == 1 else array.T)]


def _table(columns: Sequence[tuple[str, Any]]) -> Any:
    return pa.Table.from_arrays([_column(cells) for _, cells in columns], names=[name for name, _ in columns])


def _column(cells: Any) -> Any:
    if isinstance(cells.dtype, pd.SparseDtype):
        cells = cells.to_numpy()
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        # Mixed cells go as text, which the program reads as it would a CSV file's, if the model uses them at all.
        return pa.array([None if pd.isna(cell) is True else str(cell) for cell in cells], pa.large_string())


def source(table: Any) -> Source:
    """Streams what to_arrow returned."""

    def write(pipe: IO[bytes]) -> None:
        stream = pa.ipc.new_stream(pipe, table.schema)
        rows = max(1, _BATCH_CELLS // max(1, len(table.schema)))
        for batch in table.to_batches() if isinstance(table, pa.Table) else table:
            for start in range(0, len(batch), rows):
                stream.write_batch(batch.slice(start, rows))
        stream.close()  # not after a failure: without its end, the program refuses the stream

    return Source(write)


def read(stream: bytes) -> Any:
    return pa.ipc.open_stream(stream).read_all()


def from_arrow(scores: Any, kind: Kind, like: object = None, ids: Sequence[str] = ()) -> Any:
    """Returns scores, whose first columns are those ids, as that kind of table, with the index of `like`."""
    match kind:
        case "arrow":
            return scores
        case "polars":
            import polars

            return polars.from_arrow(scores)
        case "numpy" if isinstance(like, np.ndarray) and like.dtype.names:
            return from_arrow(scores, "pandas").to_records(index=False)
        case "numpy":
            columns = scores.drop_columns(scores.column_names[: len(ids)])
            # A decision has no score, only its class or band.
            matrix = score_matrix(columns) if pa.float64() in columns.schema.types else columns.to_pandas().to_numpy()
            return matrix[:, 0] if matrix.shape[1] == 1 else matrix
    frame = scores.to_pandas(integer_object_nulls=True)
    if not isinstance(like, pd.DataFrame):
        return frame
    columns = set(map(str, like.columns))
    from_index = [written for written, name in zip(frame.columns, ids, strict=False) if name not in columns]
    return frame.drop(columns=from_index).set_axis(like.index)


def score_matrix(scores: Any) -> npt.NDArray[np.float64]:
    """The scores of a table without ids, with NaN for a rejected row."""
    return np.column_stack([cells.to_numpy() for cells in scores.columns if cells.type == pa.float64()])


@dataclass
class Sample:
    """Rows of a table, in the form that a fitted object takes."""

    frame: pd.DataFrame
    from_arrow: bool
    """Whether missing cells were nulls, which are neither None nor NaN."""

    @staticmethod
    def of(given: object, table: Any, count: int | None = None) -> "Sample":
        """Takes at most so many, evenly spread, from a table as it was given and as to_arrow returned it."""
        step = max(1, math.ceil(len(table) / count)) if count else 1
        if isinstance(given, pd.DataFrame):
            return Sample(given.iloc[::step], from_arrow=False)
        return Sample(table.take(np.arange(0, len(table), step)).to_pandas(), from_arrow=True)
