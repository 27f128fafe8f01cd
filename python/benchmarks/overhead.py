"""Times a function of the package on a DataFrame against the command line on the same Parquet file.

    python python/benchmarks/overhead.py model.txt rows.parquet --rows 1000000

It exits with 1 if the package takes over 5% longer.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import hedgerow
from _hedgerow_command import PROGRAM

ALLOWED = 1.05


def seconds(work: Callable[[], object]) -> tuple[float, float]:
    """Returns the time that passed, and the CPU time of this process and its children."""
    start, used = time.perf_counter(), sum(os.times()[:4])
    work()
    return time.perf_counter() - start, sum(os.times()[:4]) - used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("table", type=Path, help="Parquet or CSV")
    parser.add_argument("--rows", type=int, help="repeat or cut the table to so many rows")
    parser.add_argument("--command", choices=["run", "predict"], default="run")
    parser.add_argument("--repeats", type=int, default=1, help="take the best of so many, in turns")
    given = parser.parse_args()

    frame = pd.read_parquet(given.table) if given.table.suffix == ".parquet" else pd.read_csv(given.table)
    frame = frame.iloc[np.arange(given.rows or len(frame)) % len(frame)].reset_index(drop=True)
    with tempfile.TemporaryDirectory() as folder:
        rows, scores = Path(folder, "rows.parquet"), Path(folder, "scores.parquet")
        frame.to_parquet(rows)
        command = [PROGRAM, given.command, "--model", given.model, "--data", rows, "--out", scores, "--force", "--quiet"]
        ways = (
            lambda: subprocess.run(command, check=True),
            # Reading the file counts, as it does for the command.
            lambda: getattr(hedgerow, given.command)(given.model, pd.read_parquet(rows), progress=False),
        )
        program, package = np.min([[seconds(way) for way in ways] for _ in range(given.repeats)], axis=0)
    for clock, theirs, ours in zip(("time", "CPU"), program, package, strict=True):
        print(f"{len(frame):,} rows, {clock}: command line {theirs:.2f} s, package {ours:.2f} s, ratio {ours / theirs:.3f}")
    sys.exit(int(package[0] > ALLOWED * program[0]))


if __name__ == "__main__":
    main()
