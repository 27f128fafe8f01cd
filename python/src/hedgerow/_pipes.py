"""Pipes that the program opens as if they were files."""

import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any


@dataclass
class Source:
    """An argument that the program reads."""

    write: Callable[[IO[bytes]], object]

    @staticmethod
    def of(content: bytes) -> "Source":
        return Source(lambda pipe: pipe.write(content))


@dataclass
class Sink:
    """An argument that the program writes."""

    content: bytes = b""

    def read(self, pipe: IO[bytes]) -> None:
        with pipe:
            self.content = pipe.read()


class Pipes:
    """The pipes of one command. Each has a thread, since the program chooses the order in which it uses them."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}
        """The argument behind each path."""
        self.failure: BaseException | None = None
        """Why a source stopped short."""
        self._theirs: list[int] = []
        self._sinks: list[threading.Thread] = []

    def add(self, name: str, value: Source | Sink) -> str:
        """Starts a pipe, and returns the path to give the program."""
        reading, writing = os.pipe()
        if isinstance(value, Source):
            self._theirs.append(reading)
            threading.Thread(target=self._feed, args=(value, os.fdopen(writing, "wb")), daemon=True).start()
        else:
            self._theirs.append(writing)
            self.drain(value, os.fdopen(reading, "rb"))
        path = f"/dev/fd/{_inheritable(self._theirs[-1])}"
        self.names[path] = name
        return path

    def drain(self, sink: Sink, pipe: IO[bytes]) -> None:
        self._sinks.append(threading.Thread(target=sink.read, args=(pipe,), daemon=True))
        self._sinks[-1].start()

    def _feed(self, source: Source, pipe: IO[bytes]) -> None:
        # If the program stops reading, it says why.
        with contextlib.suppress(OSError), pipe:
            try:
                source.write(_Outlet(pipe))  # type: ignore[arg-type]
            except _ClosedError:
                pass
            except BaseException as failure:
                self.failure = failure

    def inheritance(self) -> dict[str, Any]:
        """The arguments of Popen that pass the pipes on. They also keep the terminal's Ctrl-C from the program."""
        numbers = [_inheritable(end) for end in self._theirs]
        if sys.platform == "win32":
            return {
                "startupinfo": subprocess.STARTUPINFO(lpAttributeList={"handle_list": numbers}),
                "creationflags": subprocess.CREATE_NO_WINDOW,
            }
        return {"pass_fds": numbers, "start_new_session": True}

    def release(self) -> None:
        """Closes this process's copies of the program's ends."""
        while self._theirs:
            os.close(self._theirs.pop())

    def wait(self) -> None:
        """Waits until every sink has its content."""
        for thread in self._sinks:
            thread.join()


class _ClosedError(Exception):
    pass


class _Outlet:
    """Tells a pipe that was closed from a source's own OSError."""

    closed = False

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe = pipe

    def write(self, content: bytes) -> int:
        try:
            written = self._pipe.write(content)
            self._pipe.flush()
        except OSError as error:
            raise _ClosedError from error
        return written


def _inheritable(descriptor: int) -> int:
    """The number by which a child knows a descriptor."""
    if sys.platform == "win32":
        import msvcrt

        os.set_inheritable(descriptor, True)
        return msvcrt.get_osfhandle(descriptor)
    return descriptor
