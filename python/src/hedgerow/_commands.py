"""The program's commands, as functions. Keyword arguments are their flags: see hedgerow.options."""

import json
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias, TypeVar, Unpack, overload

import numpy.typing as npt
import pandas as pd
import pyarrow as pa

from hedgerow import _frames, options
from hedgerow._fitted import Fitted
from hedgerow._pipes import Source
from hedgerow._program import call
from hedgerow._request import Request
from hedgerow.errors import UsageError
from hedgerow.options import ArrowStream, Facts, Kind, Model, Path, Paths, Table

_Array: TypeAlias = npt.NDArray[Any]
_Frame = TypeVar("_Frame", bound=pd.DataFrame | ArrowStream)


@overload
def run(model: Model, data: Table, *, out: Path, **flags: Unpack[options.Run]) -> Facts: ...
@overload
def run(model: Model, data: Paths, **flags: Unpack[options.Run]) -> pd.DataFrame: ...
@overload
def run(model: Model, data: _Array, **flags: Unpack[options.Run]) -> _Array: ...
@overload
def run(model: Model, data: _Frame, **flags: Unpack[options.Run]) -> _Frame: ...
def run(model: Model, data: Any, *, out: Path | None = None, **flags: Unpack[options.Run]) -> Any:
    """Encrypts, scores and decrypts a table, playing both owners.

    Returns the scores as the same kind of table, with a DataFrame's index.
    With `out` it writes them there instead, and returns a summary.
    """
    return Request("run", flags, model=model, data=data, out=out).scores()


@overload
def predict(model: Model, data: Table, *, out: Path, **flags: Unpack[options.Predict]) -> Facts: ...
@overload
def predict(model: Model, data: Paths, **flags: Unpack[options.Predict]) -> pd.DataFrame: ...
@overload
def predict(model: Model, data: _Array, **flags: Unpack[options.Predict]) -> _Array: ...
@overload
def predict(model: Model, data: _Frame, **flags: Unpack[options.Predict]) -> _Frame: ...
def predict(model: Model, data: Any, *, out: Path | None = None, **flags: Unpack[options.Predict]) -> Any:
    """Gives what `run` would, with no encryption."""
    return Request("predict", flags, model=model, data=data, out=out).scores()


def verify(model: Model, data: Table, **flags: Unpack[options.Verify]) -> Facts:
    """Compares encrypted scores with plaintext ones, and with `expected`. Raises VerificationError if they differ."""
    return dict(Request("verify", flags, model=model, data=data).facts())


def inspect(subject: Model, data: Table | None = None, **flags: Unpack[options.Inspect]) -> Facts:
    """Describes a model, schema, key, dataset or result. With a model and a table, estimates the job."""
    return dict(Request("inspect", flags, model=subject, data=data).facts())


def bench(model: Model, data: Table, **flags: Unpack[options.Bench]) -> list[Facts]:
    """Times a table's first block on this machine."""
    return list(Request("bench", flags, model=model, data=data).facts())


def schema(model: Model, out: Path | None = None, **flags: Unpack[options.Schema]) -> Facts:
    """Writes what the data owner needs in order to encrypt. With `check`, raises MismatchError unless that schema fits."""
    if out is None and "check" not in flags:
        raise UsageError("the schema has nowhere to go", "give `out` a path")
    return dict(Request("schema", flags, model=model, out=out).facts())


def keygen(out: Path | None = None, **flags: Unpack[options.Keygen]) -> Facts:
    """Writes the data owner's key. With `public`, only describes that key: its `recipient` is the public half."""
    return dict(Request("keygen", flags, out=out).facts())


def encrypt(schema: Path, key: Path, data: Table, out: Path, **flags: Unpack[options.Encrypt]) -> Facts:
    """Encrypts a table as a dataset. To get a DataFrame's index back from `decrypt`, name it as `id`."""
    return dict(Request("encrypt", flags, schema=schema, key=key, data=data, out=out).facts())


def score(model: Model, dataset: Path, out: Path, **flags: Unpack[options.Score]) -> Facts:
    """Scores an encrypted dataset, with no key, and writes a result that only the data owner can read."""
    return dict(Request("score", flags, model=model, dataset=dataset, out=out).facts())


@overload
def decrypt(key: Path, result: Path, *, out: Path, **flags: Unpack[options.Decrypt]) -> Facts: ...
@overload
def decrypt(key: Path, result: Path, *, kind: Literal["pandas"] = ..., **flags: Unpack[options.Decrypt]) -> pd.DataFrame: ...
@overload
def decrypt(key: Path, result: Path, *, kind: Literal["polars", "arrow"], **flags: Unpack[options.Decrypt]) -> Any: ...
def decrypt(key: Path, result: Path, *, out: Path | None = None, kind: Kind = "pandas", **flags: Unpack[options.Decrypt]) -> Any:
    """Returns a result's scores as that kind of table. With `out` it writes them there instead, and returns a summary."""
    if kind not in ("pandas", "polars", "arrow"):
        raise UsageError(f"`kind` is {kind!r}", 'give "pandas", "polars" or "arrow"')
    return Request("decrypt", flags, key=key, result=result, out=out).scores(kind)


def rekey(key: Path, new_key: Path, *locations: Path, **flags: Unpack[options.Rekey]) -> Facts:
    """Makes results and datasets open with the new key, and no longer with the old one."""
    return dict(Request("rekey", flags, *locations, key=key, new_key=new_key).facts())


def seal(model: Model, key: Path, out: Path, **flags: Unpack[options.Seal]) -> Facts:
    """Encrypts a model of trees, for a cloud that neither owner trusts."""
    return dict(Request("seal", flags, model=model, key=key, out=out).facts())


def assist(key: Path, dataset: Path, result: Path, **flags: Unpack[options.Assist]) -> Facts:
    """Answers a job's questions, for a decision or a sealed model, as the data owner."""
    return dict(Request("assist", flags, key=key, dataset=dataset, result=result).facts())


def export(model: Model, out: Path, data: Table | None = None, **flags: Unpack[options.Export]) -> Facts:
    """Writes a model in the flat format, which every command reads, and describes it.

    A fitted object must first give the same predictions as the file would, on rows made up around
    every cut and on `data`. Otherwise VerificationError is raised, and nothing is written.
    """
    if isinstance(model, Mapping | list | tuple):
        raise UsageError("export takes one model", "export each to a file of its own, or their mean as hedgerow.Average(models)")
    if data is not None and (_frames.is_path(model) or _frames.is_stored(data)):
        raise UsageError("`data` is for a fitted object to predict", "give both in memory, or use hedgerow.verify on files")
    if not _frames.is_path(model):
        rows = None if data is None else _frames.Sample.of(data, pa.table(_frames.to_arrow(data)))
        model = Source.of(Fitted(model, rows).content)
    facts: Facts = json.loads(call(["convert"], {"model": model, "out": out, "json": True, **flags}).output)
    return facts
