"""Bulk scoring of encrypted tables: a fitted model and a DataFrame in, scores out.

    scores = hedgerow.run(pipeline, frame)
    hedgerow.export(pipeline, "model.txt")

Each function runs the `hedgerow` program, which comes with the package, and talks to it through pipes.
"""

from importlib.metadata import version as _version

from hedgerow import jobs, options
from hedgerow._commands import (
    assist,
    bench,
    decrypt,
    encrypt,
    export,
    inspect,
    keygen,
    predict,
    rekey,
    run,
    schema,
    score,
    seal,
    verify,
)
from hedgerow._describe.ensembles import Average
from hedgerow.errors import (
    CancelledError,
    DamagedError,
    DeniedError,
    ExistsError,
    HedgerowError,
    HedgerowWarning,
    InputError,
    MismatchError,
    StoppedError,
    UnreachableError,
    UsageError,
    VerificationError,
)

__version__ = _version("hedgerow")

__all__ = [
    "Average",
    "CancelledError",
    "DamagedError",
    "DeniedError",
    "ExistsError",
    "HedgerowError",
    "HedgerowWarning",
    "InputError",
    "MismatchError",
    "StoppedError",
    "UnreachableError",
    "UsageError",
    "VerificationError",
    "assist",
    "bench",
    "decrypt",
    "encrypt",
    "export",
    "inspect",
    "jobs",
    "keygen",
    "options",
    "predict",
    "rekey",
    "run",
    "schema",
    "score",
    "seal",
    "verify",
]
