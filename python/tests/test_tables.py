from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from loans import assert_scores

import hedgerow

COLUMNS = ["score_0", "score_1", "score_2", "class"]


def test_pandas_keeps_its_index_and_may_hold_anything_else(iris_model: Path, iris_rows: Any, iris_expected: Any) -> None:
    count = len(iris_rows)
    rows = iris_rows.set_axis(pd.MultiIndex.from_arrays([["a"] * count, [7] * count], names=["x", "y"]))
    rows = rows.assign(mixed=[object(), 1, *["a"] * (count - 2)], nested=[[1]] * count, day=pd.Timestamp("2020"), z=1j)
    scores = hedgerow.predict(iris_model, rows)
    assert list(scores) == COLUMNS
    assert scores.index.equals(rows.index)
    assert_scores(scores, iris_expected)


def test_ids_keep_their_types(iris_model: Path, iris_rows: Any) -> None:
    rows = iris_rows.assign(number=2**60 + iris_rows.index, day=pd.Timestamp("2020-02-03"))
    pd.testing.assert_frame_equal(hedgerow.predict(iris_model, rows, id=["number", "day"]).iloc[:, :2], rows[["number", "day"]])
    assert list(hedgerow.predict(iris_model, rows.set_index("number"), id="number").reset_index()) == ["number", *COLUMNS]


@pytest.mark.parametrize(
    ("convert", "kind"),
    [
        (pl.from_pandas, pl.DataFrame),
        (lambda rows: pl.from_pandas(rows).lazy(), pl.DataFrame),
        (pa.table, pa.Table),
        (pa.RecordBatch.from_pandas, pa.Table),
        (lambda rows: pa.table(rows).to_reader(max_chunksize=7), pa.Table),
    ],
)
def test_the_same_kind_comes_back(convert: Any, kind: type, iris_model: Path, iris_rows: Any, iris_expected: Any) -> None:
    scores = hedgerow.predict(iris_model, convert(iris_rows))
    assert type(scores) is kind
    assert_scores(scores.to_pandas(), iris_expected)


def test_numpy(iris_model: Path, iris_rows: Any, iris_expected: Any) -> None:
    features = iris_rows[hedgerow.inspect(iris_model)["features"]]
    np.testing.assert_allclose(hedgerow.predict(iris_model, features.to_numpy()), iris_expected, atol=1e-5)
    assert list(hedgerow.predict(iris_model, features.to_records(index=False)).dtype.names) == COLUMNS


def test_files_in_and_out(iris_model: Path, iris_rows: Any, iris_expected: Any, tmp_path: Path) -> None:
    halves = [tmp_path / "a.parquet", tmp_path / "-b.parquet"]
    iris_rows[:5].to_parquet(halves[0])
    iris_rows[5:].to_parquet(halves[1])
    assert_scores(hedgerow.predict(str(iris_model), halves), iris_expected)
    assert hedgerow.predict(iris_model, iris_rows, out=tmp_path / "scores.csv")["rows"] == len(iris_rows)
    assert_scores(pd.read_csv(tmp_path / "scores.csv"), iris_expected)


def test_more_rows_than_a_pipe_or_a_batch_holds(iris_model: Path, iris_rows: Any, iris_expected: Any) -> None:
    places = np.arange(300_000) % len(iris_rows)
    assert_scores(hedgerow.predict(iris_model, iris_rows.iloc[places]), iris_expected.iloc[places])
    with pytest.raises(hedgerow.InputError, match="sepal_width"):
        hedgerow.predict(iris_model, iris_rows.iloc[places].drop(columns="sepal_width"))


def test_rejects_go_to_a_list(iris_model: Path, iris_rows: Any) -> None:
    rows, rejects = iris_rows.astype({"sepal_width": object}), []
    rows.loc[2, "sepal_width"] = "wide"
    scores = hedgerow.predict(iris_model, rows, rejects=rejects)
    assert [(reject["row"], reject["column"]) for reject in rejects] == [(3, "sepal_width")]
    assert list(scores.index[scores["score_0"].isna()]) == [2]


def test_a_stream_that_fails_leaves_no_output(iris_model: Path, iris_rows: Any, tmp_path: Path) -> None:
    batch = pa.RecordBatch.from_pandas(iris_rows)

    def batches() -> Iterator[Any]:
        yield batch
        raise OSError("the database went away")

    with pytest.raises(OSError, match="went away"):
        hedgerow.predict(iris_model, pa.RecordBatchReader.from_batches(batch.schema, batches()), out=tmp_path / "scores.csv")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("data", [{"a": 1}, [[1, 2]], np.zeros((2, 2, 2))], ids=type)
def test_what_is_no_table(data: Any, iris_model: Path) -> None:
    with pytest.raises(hedgerow.UsageError, match="not a table"):
        hedgerow.predict(iris_model, data)
