"""Writes one table as CSV and, with pyarrow, in each Parquet encoding and codec."""

import csv
import random
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 40
HERE = Path(__file__).parent
rng = random.Random(1)


def column(values: list, kind: pa.DataType) -> pa.Array:
    return pa.array([None if rng.random() < 0.2 else rng.choice(values) for _ in range(ROWS)], kind)


table = pa.table({
    "id": [f"{i:03}" for i in range(ROWS)],
    "f64": column([0.1, -1e300, float("inf"), 2.5], pa.float64()),
    "f32": column([0.1, -3.25], pa.float32()),
    "f16": np.array([rng.choice([0.1, -2, 6e-8]) for _ in range(ROWS)], np.float16),
    "i64": column([-2**63, 2**63 - 1, 0, 7], pa.int64()),
    "i8": column([-128, 3], pa.int8()),
    "u32": column([2**32 - 1, 1], pa.uint32()),
    "flag": column([True, False], pa.bool_()),
    "price": column([Decimal("-0.005"), Decimal("0.000"), Decimal("1.234")], pa.decimal128(9, 3)),
    "wide": column([Decimal("-12345678901234567890.1")], pa.decimal128(30, 1)),
    "nothing": pa.nulls(ROWS),
    "city": column(["Oslo", "Osaka", "NA"], pa.string()),
})
with open(HERE / "types.csv", "w", newline="") as out:
    csv.writer(out, lineterminator="\n").writerows([table.column_names, *(row.values() for row in table.to_pylist())])

table = table.add_column(0, "nested", pa.array([{"a": [1, 2], "b": 3}] * ROWS))
table = table.append_column("day", pa.array(range(ROWS), pa.int32()).cast(pa.date32()))
table = table.append_column("moment", pa.array(range(ROWS), pa.timestamp("ms", "UTC")))
delta = {"i64": "DELTA_BINARY_PACKED", "i8": "DELTA_BINARY_PACKED", "city": "DELTA_BYTE_ARRAY", "price": "DELTA_BYTE_ARRAY",
         "id": "DELTA_LENGTH_BYTE_ARRAY", "f64": "BYTE_STREAM_SPLIT", "flag": "RLE"}
for codec, options in {
    "snappy": {"row_group_size": 25, "write_page_checksum": True},
    "none": {"use_dictionary": False, "column_encoding": delta, "data_page_version": "2.0"},
    "zstd": {"data_page_version": "2.0", "store_decimal_as_integer": True},
    "gzip": {"use_dictionary": False, "data_page_size": 1, "write_batch_size": 16},
    "lz4": {},
    "brotli": {},
}.items():
    pq.write_table(table, HERE / f"types-{codec}.parquet", compression=codec, store_schema=False,
                   write_statistics=False, **options)
