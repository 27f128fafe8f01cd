"""What the program has made of a model: enough of its flat file to find the cuts."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from hedgerow._pipes import Source
from hedgerow._program import call


class Split(NamedTuple):
    feature: int
    """Negative for a split on several features at once."""
    missing_left: bool
    left: int
    right: int
    cuts: list[float]


class Folded:
    def __init__(self, model: bytes) -> None:
        self.content = call(["convert"], {"model": Source.of(model)}, isolated=True).output
        self.header: dict[str, Any] = json.loads(self.content.split(b"\n", 2)[1])
        self.features: list[dict[str, Any]] = self.header["features"]
        self.link: dict[str, Any] = self.header["link"]

    def trees(self) -> Iterator[list[Split]]:
        for text in self.content.split(b"\ntree ")[1:]:
            splits = []
            for line in text.split(b"\n"):
                if line.startswith(b"split "):
                    _, feature, missing, left, right, *cuts = line.split()
                    splits.append(Split(int(feature), missing == b"left", int(left), int(right), list(map(float, cuts))))
                elif line.startswith(b"among "):
                    splits.append(Split(-1, False, int(line.split()[2]), int(line.split()[3]), []))
            yield splits
