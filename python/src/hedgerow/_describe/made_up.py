"""Makes up rows that reach each cut of a folded model, and lie just on either side of it."""

import bisect
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd

from hedgerow._describe.encoders import UNSEEN
from hedgerow._describe.folded import Folded, Split
from hedgerow._describe.graph import FLOAT32, FLOAT64, Feature, spell

_Choices = npt.NDArray[np.int64]
"""Rows, as the place of each cell among its column's."""

_BATCH_CELLS = 4_000_000
_RANDOM_ROWS = 500
_LARGEST = 1e30  # cuts beyond it only mark where a type overflows
_OTHER_LABEL = "(any other label)"


class _Column:
    """The cells to try in one column, in the order of their values in the model. Missing ones come last.

    A set of them is an integer, with one bit for each.
    """

    def __init__(self, feature: Feature, cells: Any, values: Sequence[float]) -> None:
        order = np.argsort(values, kind="stable")
        self.feature, self.cells = feature, cells[order]
        self._values = [value for value in np.asarray(values, float)[order].tolist() if not math.isnan(value)]
        self.allowed = (1 << len(self.cells)) - 1
        self.missing = self.allowed ^ self.up_to(math.inf)
        if feature.refuses_missing and len(self.cells) and pd.isna(self.cells[-1]):
            self.allowed >>= 1
        self.middle = len(self._values) // 2

    def up_to(self, cut: float) -> int:
        return (1 << bisect.bisect_right(self._values, cut)) - 1

    def places(self) -> _Choices:
        return np.array([place for place, bit in enumerate(reversed(f"{self.allowed:b}")) if bit == "1"])

    def left_of(self, split: Split) -> int:
        left = self.missing if split.missing_left else 0
        for cut in split.cuts:
            left ^= self.up_to(cut)
        return left

    def series(self, places: _Choices) -> Any:
        cells = self.cells[places]
        if self.feature.categorical:
            known = pd.Index(list(dict.fromkeys(self.feature.labels)))
            return pd.Categorical.from_codes(known.get_indexer(pd.Index(cells, dtype=object)), known)
        return pd.Series(cells, dtype=cells.dtype)


def _label_column(feature: Feature, labels: Sequence[str]) -> _Column:
    known = list(dict.fromkeys(feature.labels))
    places = {label: float(place) for place, label in enumerate(labels)}
    other = places.get(_OTHER_LABEL, math.nan)
    if any(isinstance(label, str) for label in known) or feature.categorical:
        unseen = [] if feature.categorical or feature.refuses_unseen else [UNSEEN]
        cells = np.array([*known, *unseen, feature.null], object)
    elif all(isinstance(label, bool | np.bool_) for label in known) or max(map(abs, known)) > 2**52:
        cells = np.array(known)  # as floats they would be other labels
    else:
        beyond = [] if feature.refuses_unseen else [2 * max(map(abs, known)) + 1001]
        cells = np.array([*known, *beyond, math.nan], FLOAT32 if feature.dtype == FLOAT32 else FLOAT64)
    return _Column(feature, cells, [math.nan if pd.isna(cell) else places.get(spell(cell), other) for cell in cells])


def _number_column(feature: Feature, cuts: Sequence[float]) -> _Column:
    at = np.array([cut for cut in cuts if abs(cut) < _LARGEST], float)
    usual = np.array([*feature.typical, *feature.labels] or ([] if len(at) else [1.0, 2.5, 0.5]), float)
    dtype = feature.dtype if feature.dtype.kind in "biuf" and feature.dtype.itemsize <= 4 else FLOAT64
    if dtype.kind != "f" and np.result_type(dtype, FLOAT32) == FLOAT32:  # a small type decides that of a whole matrix
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        cells = np.unique(np.clip(np.floor([*at, *at + 1, *usual]), low, high).astype(dtype))
        return _Column(feature, cells, cells.tolist())
    dtype = FLOAT32 if dtype == FLOAT32 else FLOAT64
    below: Any = at.astype(dtype)
    below = np.where(below > at, np.nextafter(below, dtype.type(-np.inf)), below)
    above = np.nextafter(below, dtype.type(np.inf))
    if feature.rounded:
        margin = (np.abs(at) + 1e-3) * (1e-4 if dtype == FLOAT32 else 1e-9)
        below, above = below - margin, above + margin
    cells = np.append(np.unique(np.concatenate([below, above, usual]).astype(dtype)), dtype.type(np.nan))
    return _Column(feature, cells, cells.tolist())


class MadeUpRows:
    def __init__(self, features: Sequence[Feature], read: Sequence[Feature], folded: Folded, max_splits: int | None) -> None:
        """`read` are those of the features that the folded model has, in its order."""
        self._trees = [tree for tree in folded.trees() if tree]
        if max_splits:
            self._trees = self._trees[:: max(1, sum(map(len, self._trees)) // max_splits)]
        cuts: dict[Feature, set[float]] = {feature: set() for feature in features}
        for split in itertools.chain.from_iterable(self._trees):
            if split.feature >= 0:
                cuts[read[split.feature]].update(split.cuts)
        facts = dict(zip(read, folded.features, strict=True))
        self._columns = [
            _label_column(feature, facts.get(feature, {}).get("labels", []))
            if feature.labels and ("labels" in facts.get(feature, {}) or not cuts[feature])
            else _number_column(feature, list(cuts[feature]))
            for feature in features
        ]
        places = {feature: place for place, feature in enumerate(features)}
        # The cuts of hashes say nothing about labels.
        self._places = {i: places[feature] for i, feature in enumerate(read) if not facts[feature].get("hashed")}
        self._batch_rows = max(_RANDOM_ROWS, _BATCH_CELLS // len(features))
        self._random = np.random.default_rng(0)

    def _frame(self, rows: _Choices) -> pd.DataFrame:
        return pd.DataFrame({column.feature.name: column.series(rows[:, i]) for i, column in enumerate(self._columns)})

    def ordinary_row(self) -> pd.DataFrame:
        return self._frame(np.array([[column.middle for column in self._columns]]))

    def keep_accepted(self, accepts: Callable[[pd.DataFrame], bool]) -> None:
        """Drops the cells that the library refuses in an ordinary row, such as a negative one before a logarithm."""
        middle = [column.middle for column in self._columns]

        def sift(cells: Sequence[tuple[int, int]]) -> None:
            rows = np.tile(middle, (len(cells), 1))
            rows[np.arange(len(cells)), [i for i, _ in cells]] = [place for _, place in cells]
            if accepts(self._frame(rows)):
                return
            if len(cells) == 1:
                self._columns[cells[0][0]].allowed &= ~(1 << cells[0][1])
            else:
                sift(cells[: len(cells) // 2])
                sift(cells[len(cells) // 2 :])

        cells = [(i, place) for i, column in enumerate(self._columns) for place in column.places().tolist()]
        for start in range(0, len(cells), self._batch_rows):
            sift(cells[start : start + self._batch_rows])

    def batches(self) -> Iterator[pd.DataFrame]:
        allowed = [column.places() for column in self._columns]
        labels = max(len(column.feature.labels) for column in self._columns)
        wanted = itertools.chain(itertools.repeat({}, _RANDOM_ROWS + labels), self._around_cuts())
        while batch := list(itertools.islice(wanted, self._batch_rows)):
            # The first rows hold every label, and the cells that a path leaves free are random.
            rows = np.column_stack([self._shuffled(places, len(batch)) for places in allowed])
            for row, fixed in zip(rows, batch, strict=True):
                row[list(fixed)] = list(fixed.values())
            yield self._frame(rows)

    def _shuffled(self, places: _Choices, count: int) -> _Choices:
        return np.concatenate([self._random.permutation(places), self._random.choice(places, count)])[:count]

    def _around_cuts(self) -> Iterator[dict[int, int]]:
        """Yields the cells that lead to a split, with one beside its cut or missing."""
        done: set[tuple[int, float]] = set()
        for tree in self._trees:
            todo: list[tuple[int, dict[int, int], dict[int, int]]] = [(0, {}, {})]
            while todo:
                node, possible, row = todo.pop()
                split = tree[node]
                if split.feature not in self._places:
                    todo += [(child, possible, row) for child in (split.left, split.right) if child >= 0]
                    continue
                i = self._places[split.feature]
                column = self._columns[i]
                cells = possible.get(i, column.allowed)
                for cut in split.cuts or [math.inf]:
                    if (i, cut) not in done:
                        done.add((i, cut))
                        below = cells & column.up_to(cut)
                        beside = (below.bit_length() - 1, _first(cells ^ below), (cells & column.missing).bit_length() - 1)
                        yield from (row | {i: place} for place in beside if place >= 0)
                left = cells & column.left_of(split)
                for child, reaching in ((split.left, left), (split.right, cells ^ left)):
                    if child >= 0 and reaching:
                        todo.append((child, possible | {i: reaching}, row | {i: _first(reaching)}))


def _first(cells: int) -> int:
    return (cells & -cells).bit_length() - 1
