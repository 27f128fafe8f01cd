"""Runs the Go program, which does all the work."""

import contextlib
import json
import logging
import os
import queue
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import IO, Any

from _hedgerow_command import PROGRAM
from hedgerow import errors
from hedgerow._pipes import Pipes, Sink, Source
from hedgerow._progress import Bar
from hedgerow._wording import reword
from hedgerow.options import Facts, Path


@dataclass
class Outcome:
    output: bytes = b""
    summary: Facts = field(default_factory=dict)
    """Given only where the output is not JSON itself."""
    notes: list[str] = field(default_factory=list)


@dataclass
class Named:
    """A value that its flag takes as NAME=VALUE."""

    name: str
    value: Path | Source


def call(
    command: Sequence[str], arguments: Mapping[str, Any], operands: Sequence[Path] = (), *, isolated: bool = False
) -> Outcome:
    """Runs a command with a flag for each argument. An isolated one takes no flag from the environment."""
    arguments = dict(arguments)
    environment = {name: value for name, value in os.environ.items() if not (isolated and name.startswith("HEDGEROW_"))}
    environment["HEDGEROW_SUPERVISED"] = "1"
    if password := arguments.pop("nats_password", None):  # a flag would show in ps
        environment["HEDGEROW_NATS_PASSWORD"] = password
    bar, pipes, output = Bar(arguments.pop("progress", None)), Pipes(), Sink()
    try:
        flags = [flag for name, value in arguments.items() for flag in _flags(name, value, pipes)]
        process: subprocess.Popen[bytes] = subprocess.Popen(
            [PROGRAM, *command, *flags, "--", *map(os.fsdecode, operands)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment,
            **pipes.inheritance(),
        )
    finally:
        pipes.release()
    assert process.stdin and process.stdout and process.stderr  # noqa: PT018
    said = _Said(bar, lambda message: reword(message, arguments, pipes.names))
    lines = _Lines(process.stderr)
    try:
        pipes.drain(output, process.stdout)
        for line in lines:
            said.take(line)
    except KeyboardInterrupt as interrupt:
        _stop(process, process.stdin)
        for line in lines:  # such as that a cluster's job goes on
            if not line.startswith(("{", "error: ")):
                interrupt.add_note(line)
        raise
    finally:
        bar.close()
        _stop(process, process.stdin)
    pipes.wait()
    if pipes.failure:
        raise pipes.failure
    if process.returncode:
        raise said.failure(process.returncode, output.content if arguments.get("json") else b"")
    return Outcome(output.content, said.summary, said.notes)


def _flags(name: str, value: Any, pipes: Pipes) -> Iterator[str]:
    for each in value if isinstance(value, list | tuple) else [value]:
        if each is not None:
            yield f"--{name.replace('_', '-')}={_text(name, each, pipes)}"


def _text(name: str, value: Any, pipes: Pipes) -> str:
    match value:
        case bool():
            return str(value).lower()
        case Source() | Sink():
            return pipes.add(name, value)
        case Named():
            return f"{value.name}={_text(value.name, value.value, pipes)}"
        case Mapping():
            return pipes.add(name, Source.of(json.dumps(dict(value)).encode()))
        case timedelta():
            return f"{value.total_seconds():f}s"
        case os.PathLike():
            return os.fsdecode(value)
    return str(value)


class _Lines:
    """Reads in a thread, since on Windows Ctrl-C interrupts neither a read nor an endless wait."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._lines: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, args=(pipe,), daemon=True)
        self._reader.start()

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            for line in pipe:
                self._lines.put(line)
        self._lines.put(None)

    def __iter__(self) -> Iterator[str]:
        while self._reader.is_alive() or not self._lines.empty():
            try:
                line = self._lines.get(timeout=0.1)
            except queue.Empty:
                continue
            if line is None:
                return
            yield line.decode(errors="replace").rstrip()


def _stop(process: subprocess.Popen[bytes], lifeline: IO[bytes]) -> None:
    """Has the program stop as at Ctrl-C, if it still runs, and waits while it cleans up. A second Ctrl-C kills it."""
    try:
        with contextlib.suppress(OSError, ValueError), lifeline:
            lifeline.write(b"\n")  # closing is not enough if a forked process holds a copy
        process.wait()
    except KeyboardInterrupt:
        process.kill()
        process.wait()
        raise


class _Said:
    """What the program writes on standard error."""

    def __init__(self, bar: Bar, reworded: Callable[[str], str]) -> None:
        self._bar, self._reworded = bar, reworded
        self._error = self._hint = ""
        self.summary: Facts = {}
        self.notes: list[str] = []

    def take(self, line: str) -> None:
        if line.startswith('{"progress":'):
            self._bar.show(**json.loads(line)["progress"])
        elif line.startswith('{"summary":'):
            self.summary = json.loads(line)["summary"]
        elif line.startswith("error: "):
            self._error = self._reworded(line.removeprefix("error: "))
        elif line.startswith("hint: "):
            self._hint = self._reworded(line.removeprefix("hint: "))
        elif line.startswith(("waiting: ", "time=")):  # of no use once the wait is over
            logging.getLogger("hedgerow").warning("%s", self._reworded(line))
        elif line.startswith("Writing a "):
            logging.getLogger("hedgerow").info("%s", line)
        else:
            self.notes.append(self._reworded(line))

    def failure(self, code: int, output: bytes) -> errors.HedgerowError:
        message = self._error or "\n".join([f"the program ended with status {code}", *self.notes[:40]])
        report = json.loads(output) if output and self._error else {}
        return errors._for_exit_code(code)(message, self._hint, None if "exit_code" in report else report)
