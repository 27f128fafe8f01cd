"""Writes small tables as pandas, pyarrow, Polars and openpyxl save them, in formats/."""

import datetime as dt
import shutil
import uuid
from decimal import Decimal
from pathlib import Path

import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as pe

OUT = Path(__file__).parent / "formats"
shutil.rmtree(OUT, ignore_errors=True)
OUT.mkdir()

moments = [dt.datetime(2024, 2, 29, 1, 2, 3), None, dt.datetime(1960, 1, 1)]
table = pa.table({
    "text": ["007", "", None],
    "age": [30.5, None, 60],
    "plan": pa.array(["basic", "pro", None]).dictionary_encode(),
    "nested": [[1], [], None],
    "i8": pa.array([-1, None, 3], pa.int8()),
    "u64": pa.array([2**64 - 1, 0, None], pa.uint64()),
    "f32": pa.array([0.1, None, -3e30], pa.float32()),
    "flag": [True, None, False],
    "day": [dt.date(1, 1, 1), None, dt.date(2024, 2, 29)],
    "zoned": pa.array(moments, pa.timestamp("ns", "Europe/Berlin")),
    "local": pa.array(moments, pa.timestamp("us")),
    "price": pa.array([Decimal("-0.05"), None, Decimal("12.30")], pa.decimal128(9, 2)),
    "uuid": pa.array([uuid.UUID(int=1).bytes, None, uuid.UUID(int=2**127).bytes], pa.uuid()),
})
pq.write_table(table, OUT / "ids.parquet")
feather.write_feather(table, OUT / "ids.arrow", chunksize=2)
with pa.ipc.new_stream(OUT / "ids.arrows", table.schema) as stream:
    stream.write_table(table, max_chunksize=2)

plain = table.select(["text", "age", "plan", "local"])
pq.write_table(plain, OUT / "int96.parquet", use_deprecated_int96_timestamps=True)
frame = pl.DataFrame(plain)
frame.write_ipc(OUT / "polars.arrow", compression="zstd")
frame.write_ipc_stream(OUT / "polars.arrows")


class NoKms(pe.KmsClient):
    """Leaves keys as they are: the files need only look encrypted."""

    def wrap_key(self, key: bytes, _master: str) -> str:
        return key.hex()


factory = pe.CryptoFactory(lambda _: NoKms())
for name, open_footer in [("encrypted", False), ("encrypted-columns", True)]:
    config = pe.EncryptionConfiguration(footer_key="f", column_keys={"c": ["age"]}, plaintext_footer=open_footer)
    properties = factory.file_encryption_properties(pe.KmsConnectionConfig(), config)
    pq.write_table(plain, OUT / f"{name}.parquet", encryption_properties=properties)

book = openpyxl.Workbook()
book.active.title = "Empty"
book.create_sheet("Cover")["A1"] = "Quarterly extract"
hidden = book.create_sheet("Old")
hidden.sheet_state = "hidden"
for row in [["text", "age", "plan"], ["old", 1, "pro"]]:
    hidden.append(row)
sheet = book.create_sheet("Rows")
for row in [
    ["Policies, 2024"],
    [],
    ["text", "age", "plan", "day", "formula", "clock"],
    ["007", 30.5, "basic", dt.date(2024, 2, 29), "=B4", dt.time(12, 30), None, "a note"],
    ['a,"b"', 0.1234567890123456, "pro"],
    [],
    [12, None, "pro", dt.datetime(2024, 3, 1, 8), 2],
]:
    sheet.append(row)
sheet["B4"].number_format = '0 "days"'
sheet["B5"].number_format = "[Red]0%"
sheet["A20"].number_format = "0.00"
book.save(OUT / "rows.xlsx")
