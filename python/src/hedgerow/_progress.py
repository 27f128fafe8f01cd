"""Progress bars, in terminals and notebooks."""

import sys
import warnings
from typing import Any


class Bar:
    """Shows one stage at a time, and leaves nothing behind."""

    def __init__(self, wanted: bool | None) -> None:
        self._wanted = _is_watched() if wanted is None else wanted
        self._bar: Any = None
        self._stage = ""

    def show(self, stage: str, done: int, total: int) -> None:
        if not self._wanted:
            return
        if self._bar is None or stage != self._stage:
            self.close()
            with warnings.catch_warnings(action="ignore"):  # that a notebook without widgets gets text
                from tqdm.auto import tqdm
            self._stage = stage
            self._bar = tqdm(desc=stage, initial=done, total=total or None, unit=" rows", unit_scale=True, leave=False)
        self._bar.total = total or None
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = None


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
