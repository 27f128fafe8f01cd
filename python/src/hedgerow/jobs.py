"""A cluster's jobs, such as those of `score(..., detach=True)`. The start of an id will do."""

from typing import Unpack

from hedgerow._request import Request
from hedgerow.options import Cluster, Facts


def _about(command: str, job: str, flags: Cluster) -> Facts:
    return dict(Request(f"jobs {command}", flags, job).facts())


def recent(**flags: Unpack[Cluster]) -> list[Facts]:
    """Lists the jobs, newest first."""
    return list(Request("jobs list", flags).facts() or [])


def usage(month: str | None = None, client: str | None = None, *, entries: bool = False, **flags: Unpack[Cluster]) -> list[Facts]:
    """Sums the ledger by client and month, or lists its entries."""
    return list(Request("jobs usage", flags, month=month, client=client, entries=entries).facts() or [])


def show(job: str, **flags: Unpack[Cluster]) -> Facts:
    """Gives a job's progress, or why it failed."""
    return _about("show", job, flags)


def wait(job: str, **flags: Unpack[Cluster]) -> Facts:
    """Waits for a job to end, and raises what `score` would have."""
    return _about("wait", job, flags)


def cancel(job: str, **flags: Unpack[Cluster]) -> Facts:
    """Stops a job, keeping its finished blocks."""
    return _about("cancel", job, flags)


def retry(job: str, **flags: Unpack[Cluster]) -> Facts:
    """Resumes a failed or cancelled job."""
    return _about("retry", job, flags)
