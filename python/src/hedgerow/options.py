"""The keyword arguments of the commands. Each is the program's flag of the same name: `max_rows` is `--max-rows`.

A new flag needs one line here.
"""

import os
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal, Protocol, TypeAlias, TypedDict

import numpy.typing as npt
import pandas as pd


class ArrowStream(Protocol):
    """A table of Arrow, Polars or any other library that speaks Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Path: TypeAlias = str | os.PathLike[str]
"""A file, a folder or an s3:// URL."""
Paths: TypeAlias = Path | Sequence[Path]
Table: TypeAlias = Paths | pd.DataFrame | npt.NDArray[Any] | ArrowStream
Model: TypeAlias = object
"""A path or a fitted object, or a dict or a list of several."""
Columns: TypeAlias = str | int | Sequence[str | int]
Duration: TypeAlias = str | timedelta
Facts: TypeAlias = dict[str, Any]
"""What the command prints with --json."""
Kind: TypeAlias = Literal["pandas", "polars", "arrow", "numpy"]


class _Progress(TypedDict, total=False):
    progress: bool
    """Whether to show a bar. By default one is shown in a terminal or a notebook."""


class _Force(TypedDict, total=False):
    force: bool


class _Threads(TypedDict, total=False):
    threads: int


class _Trees(TypedDict, total=False):
    trees: int | Literal["all"]


class _Columns(TypedDict, total=False):
    id: Columns
    ignore: Columns
    missing: str | float | Sequence[str | float]


class _Offset(TypedDict, total=False):
    offset: Columns


class _Rejects(TypedDict, total=False):
    rejects: Path | list[dict[str, Any]]
    """A file for the unusable rows, or a list to which they are added."""


class _Sample(TypedDict, total=False):
    sample: Table


class _Reveal(TypedDict, total=False):
    reveal: str
    reasons: Path | Mapping[str, str]


class _Mode(_Reveal, total=False):
    disclose_thresholds: bool
    approximate: bool
    degree: int
    steepness: float


class _Bands(TypedDict, total=False):
    bands: Sequence[float]


class _Types(TypedDict, total=False):
    types: Path | Mapping[str, str]


class _Grid(_Types, total=False):
    float32: bool
    upload: Literal["wide", "compact", "thin"]


class _Encryption(_Grid, total=False):
    recipient: Paths
    flush_after: Duration


class _Resources(_Threads, total=False):
    memory: str | int


class _Backend(TypedDict, total=False):
    backend: Literal["kernel", "lattigo"]


class _Scores(TypedDict, total=False):
    raw: bool


class Cluster(TypedDict, total=False):
    nats: str
    nats_ca: Path
    nats_cert: Path
    nats_key: Path
    nats_user: str
    nats_password: str
    nats_password_file: Path
    nats_creds: Path
    nats_timeout: Duration


class _Scoring(_Trees, _Columns, _Offset, _Rejects, _Scores, _Bands, _Force, _Progress, total=False):
    pass


class Predict(_Scoring, _Reveal, total=False):
    pass


class Run(_Scoring, _Sample, _Mode, _Encryption, _Resources, _Backend, Cluster, total=False):
    key: Path
    staging: Path


class Bench(_Trees, _Columns, _Offset, _Sample, _Mode, _Grid, _Resources, _Progress, total=False):
    pass


class Verify(Bench, _Bands, _Rejects, _Force, _Backend, total=False):
    expected: "Table | pd.Series[Any]"
    raw: bool
    trace: bool


class Inspect(Bench, _Backend, total=False):
    circuit: bool


class Schema(_Trees, _Columns, _Sample, _Mode, _Force, total=False):
    check: Path


class Keygen(TypedDict, total=False):
    public: Path


class Encrypt(_Columns, _Offset, _Rejects, _Force, _Encryption, _Threads, _Progress, total=False):
    pass


class Score(_Reveal, _Bands, _Trees, _Columns, _Sample, _Resources, _Backend, Cluster, _Progress, total=False):
    label: str
    follow: bool
    detach: bool
    delete_dataset: bool
    max_rows: int
    client: str
    wait: bool
    masks: Path
    priority: int


class Decrypt(_Scores, _Force, _Progress, total=False):
    dataset_id: str
    model_fingerprint: str | Sequence[str]


class Rekey(TypedDict, total=False):
    recipient: Paths
    drop_others: bool


class Seal(_Trees, _Columns, _Sample, _Types, _Threads, _Progress, total=False):
    disclose_thresholds: bool


class Assist(_Scores, _Force, _Threads, Cluster, _Progress, total=False):
    out: Path
    wait: bool
    model_fingerprint: str | Sequence[str]


class Export(_Force, total=False):
    pass
