"""An exception for each exit code of the program."""

from typing import Any, ClassVar


class HedgerowError(Exception):
    """Any failure. One of exactly this class, such as an outage or a full disk, may pass if tried again."""

    exit_code: ClassVar[int] = 1

    def __init__(self, message: str, hint: str = "", report: dict[str, Any] | None = None) -> None:
        super().__init__(message, hint, report)
        self.message = message
        self.hint = hint
        """What to do about it, if a person must act."""
        self.report = report or {}
        """What `verify` or `inspect` found before it failed."""

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


class UsageError(HedgerowError):
    """The arguments are wrong."""

    exit_code = 2


class InputError(HedgerowError):
    """An input is invalid, not supported or over a limit."""

    exit_code = 3


class MismatchError(HedgerowError):
    """The inputs do not belong together, or the key is wrong."""

    exit_code = 4


class DamagedError(HedgerowError):
    """A dataset or result is damaged or incomplete."""

    exit_code = 5


class ExistsError(HedgerowError):
    """The output exists."""

    exit_code = 6


class DeniedError(HedgerowError):
    """The storage or the cluster does not allow it."""

    exit_code = 7


class UnreachableError(HedgerowError):
    """The cluster does not answer."""

    exit_code = 8


class CancelledError(HedgerowError):
    """The job was cancelled."""

    exit_code = 9


class VerificationError(HedgerowError):
    """Scores differ: in `verify`, or between a fitted object and its description."""

    exit_code = 10


class StoppedError(HedgerowError):
    """A signal from elsewhere stopped the program. Ctrl-C raises KeyboardInterrupt instead."""

    exit_code = 143


class HedgerowWarning(UserWarning):
    """Something to know about scores that were still given, such as labels that the model has not seen."""


def _for_exit_code(code: int) -> type[HedgerowError]:
    if code < 0 or code > 128:
        return StoppedError
    return next((kind for kind in HedgerowError.__subclasses__() if kind.exit_code == code), HedgerowError)
