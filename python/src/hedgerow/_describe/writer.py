"""Writes the steps that lead to some scores as a description."""

import base64
import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from hedgerow._describe.graph import KEEPS_CELLS, Feature, Scores, Step, Value, spell


class Description:
    def __init__(self, source: str, features: Sequence[Feature], named: bool, scores: Scores) -> None:
        self._source, self._named, self._scores = source, named, scores
        self.steps = _in_order(scores.values)
        as_labels: set[Feature | None] = set()
        as_numbers: set[Feature | None] = set()
        for step in self.steps:
            for place, value in enumerate(step.inputs):
                if step.op not in (*KEEPS_CELLS, "is_missing"):
                    (as_labels if place in step.text_inputs else as_numbers).add(value.feature(through=KEEPS_CELLS))
        read = {value.origin for step in self.steps for value in step.inputs}
        # A table may lack a named column that a pipeline drops.
        self.features = [feature for feature in features if feature in read or not named]
        self._text = {f for f in self.features if f not in as_numbers and (f in as_labels or f not in read or f.dtype == object)}

    def encode(self) -> bytes:
        numbers: dict[Feature | Step, int] = {feature: number for number, feature in enumerate(self.features)}
        following, lines = len(numbers), []
        for step in self.steps:
            inputs = [numbers[value.origin] + value.place for value in step.inputs]
            lines.append({"op": step.op, "name": step.name, "in": inputs, **self._keys(step)})
            numbers[step], following = following, following + step.count
        header = self._header([numbers[value.origin] + value.place for value in self._scores.values])
        text = [json.dumps(_plain(line), separators=(",", ":"), allow_nan=False) for line in (header, *lines)]
        return "\n".join(["hedgerow-model 3", *text, "end", ""]).encode()

    def _header(self, scores: list[int]) -> dict[str, Any]:
        features = [{"name": feature.name, "text": feature in self._text} for feature in self.features]
        header = {"source": self._source, "named": self._named, "features": features, "scores": scores}
        if self._scores.classes is not None:
            task = "binary" if len(scores) == 1 else "multiclass"
            header |= {"task": task, "classes": [spell(label) for label in self._scores.classes]}
        if self._scores.threshold is not None:
            header["threshold"] = self._scores.threshold
        return header

    def _keys(self, step: Step) -> dict[str, Any]:
        keys = dict(step.keys)
        if step.op not in ("lookup", "impute", "is_missing"):
            return keys
        if step.inputs[0].feature(through=KEEPS_CELLS) not in self._text:
            keys.pop("refuse", None)  # which only text can do
            return keys | ({"keys": [_number(key) for key in keys["keys"]]} if step.op == "lookup" else {})
        keys.pop("float32", None)
        if step.op == "lookup":
            return keys | {"keys": [spell(key) for key in keys["keys"]]}
        return {key: spell(cell) for key, cell in keys.items()}


def _number(key: object) -> object:
    return int(key) if isinstance(key, bool | np.bool_) else key


def _in_order(values: Sequence[Value]) -> list[Step]:
    """Lists the steps that values need, each after its inputs."""
    done: dict[Step, None] = {}

    def visit(origin: Feature | Step) -> None:
        if isinstance(origin, Step) and origin not in done:
            for value in origin.inputs:
                visit(value.origin)
            done[origin] = None

    for value in values:
        visit(value.origin)
    return list(done)


def _plain(part: Any) -> Any:
    """Turns NumPy's values into JSON's, with quotes around those that are not finite."""
    if isinstance(part, bytes):
        return base64.b64encode(part).decode()
    if isinstance(part, np.ndarray) and part.dtype.kind in "biuf" and np.isfinite(part).all():
        return part.tolist()
    if isinstance(part, np.ndarray | np.generic):
        part = part.tolist()
    if isinstance(part, dict):
        return {key: _plain(value) for key, value in part.items()}
    if isinstance(part, list | tuple):
        return [_plain(value) for value in part]
    return json.dumps(part) if isinstance(part, float) and not math.isfinite(part) else part
