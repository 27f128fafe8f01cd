"""The example notebook and the manual's Python run as written."""

import json
import re
import tempfile
from pathlib import Path
from typing import Any

import pytest

CLONE = Path(__file__).parents[2]


def test_the_notebook_and_then_the_manual(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """The manual takes a `pipeline` and a `frame` for granted, which the notebook makes."""
    names: dict[str, Any] = {}
    monkeypatch.chdir(tmp_path)
    for cell in json.loads((CLONE / "examples" / "notebook.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    for page in ("README.md", "docs/python.md"):
        blocks = re.findall(r"```python\n(.*?)```", (CLONE / page).read_text(), re.DOTALL)
        assert blocks, page
        monkeypatch.chdir(tempfile.mkdtemp(dir=tmp_path))
        for block in blocks:
            exec(block, names)
