"""The `hedgerow` command. It stands outside the package, whose imports would slow every start."""

import os
import signal
import subprocess
import sys

PROGRAM = os.path.join(os.path.dirname(__file__), "hedgerow", "bin", "hedgerow.exe" if sys.platform == "win32" else "hedgerow")


def main() -> None:
    if sys.platform == "win32":  # which has no exec, and sends Ctrl-C to both processes
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        sys.exit(subprocess.call([PROGRAM, *sys.argv[1:]]))
    os.execv(PROGRAM, ["hedgerow", *sys.argv[1:]])
