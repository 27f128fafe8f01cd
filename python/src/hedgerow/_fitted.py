"""A fitted object as a file for the program, checked against the object's own predictions."""

import re
import warnings
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hedgerow import _frames
from hedgerow._describe.boosters import library_of
from hedgerow._describe.folded import Folded
from hedgerow._describe.graph import Feature, Scores, Step, Value, spell
from hedgerow._describe.inputs import feature_names
from hedgerow._describe.made_up import MadeUpRows
from hedgerow._describe.predictions import predictions
from hedgerow._describe.registry import estimate, lineage, name_of
from hedgerow._describe.writer import Description
from hedgerow._pipes import Sink, Source
from hedgerow._program import call
from hedgerow.errors import InputError, VerificationError

# A command other than export checks about so many splits, so that a large forest starts at once.
_QUICK_SPLITS = 5000

# Shares of a score's size. A library that adds in float32 is held only to what `verify` asks.
_TOLERANCE, _FLOAT32_TOLERANCE = 1e-6, 1e-4


class Fitted:
    def __init__(
        self, model: Any, sample: _frames.Sample | None, *, set_aside: Collection[str] = (), strict: bool = True
    ) -> None:
        """Describes and checks a model. The sample tells the columns' types, and unless `strict` may hold rows that it refuses."""
        self._model = model
        self.names, self._named = feature_names(model)
        rows = None if sample is None else self._select(sample.frame, set_aside, strict)
        self._features = [Feature(name) for name in self.names]
        if rows is not None:
            for feature, (_, cells) in zip(self._features, rows.items(), strict=True):
                feature.dtype, feature.given_as_category = _dtype(cells), isinstance(cells.dtype, pd.CategoricalDtype)
        self._scores = estimate(model, [Value(feature, dtype=feature.dtype) for feature in self._features])
        description = Description(_source(model), self._features, self._named, self._scores)
        self._tolerance = _tolerance(description.steps)
        # A booster's own file keeps its rounds, which `trees` counts.
        alone = library_of(model) and len(description.steps) == 1 and _has_own_classes(model, self._scores)
        self.content = description.steps[0].keys["file"] if alone else description.encode()
        folded = Folded(self.content)
        classes = self._scores.classes
        self._class_names = None if classes is None else folded.link.get("classes") or [str(i) for i in range(len(classes))]
        self._check_made_up(MadeUpRows(self._features, description.features, folded, None if strict else _QUICK_SPLITS))
        if sample and rows is not None and len(rows):
            self._check_given(self._with_own_nulls(rows) if sample.from_arrow else rows, strict)

    def with_own_classes(self, scores: Any, column: str, ids: int) -> Any:
        """Replaces the text of a column of classes after the ids, or of one for each place, with the object's own labels."""
        for at, name in enumerate(scores.column_names):
            if at >= ids and self._class_names is not None and re.fullmatch(rf"{re.escape(column)}(_\d+)?", name):
                scores = scores.set_column(at, name, self._own_classes(scores.column(at)))
        return scores

    def _own_classes(self, texts: Any) -> Any:
        places = pc.index_in(texts, pa.array(self._class_names))
        return pa.array(np.asarray(self._scores.classes)).take(places)

    def _with_own_nulls(self, rows: pd.DataFrame) -> pd.DataFrame:
        cells = {f.name: [None if pd.isna(cell) else cell for cell in rows[f.name]] for f in self._features if f.null is None}
        return rows.assign(**{name: pd.Series(column, rows.index, object) for name, column in cells.items()})

    def _select(self, rows: pd.DataFrame, set_aside: Collection[str], strict: bool) -> pd.DataFrame | None:
        """Picks the columns to show the object. If they are not plain to see, the program still binds the table or says why not."""
        names = [str(name) for name in rows.columns]
        places = {name.replace(" ", "_"): i for i, name in enumerate(names)} | {name: i for i, name in enumerate(names)}
        if self._named and names != [str(i) for i in range(len(names))]:
            if any(name in places for name in self.names):
                return self._with_absent(rows, places)
        elif len(left := [i for i, name in enumerate(names) if name not in set_aside]) == len(self.names):
            return rows.iloc[:, left].set_axis(self.names, axis=1)
        if strict:
            raise InputError(
                f"`data` does not have the {len(self.names)} columns of the {name_of(self._model)}", "give rows as it takes them"
            )
        return None

    def _with_absent(self, rows: pd.DataFrame, places: dict[str, int]) -> pd.DataFrame:
        """A column that a pipeline drops may be absent."""
        rows = rows.reset_index(drop=True)
        return pd.DataFrame({name: rows.iloc[:, places[name]] if name in places else np.nan for name in self.names})

    def _for_library(self, rows: pd.DataFrame) -> Any:
        rows = rows.astype({f.name: object for f in self._features if f.boxed and rows[f.name].dtype.kind in "biuf"})
        if self._named:
            return rows
        if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in rows.dtypes):
            return rows.to_numpy()
        return rows.set_axis(range(len(self.names)), axis=1)

    def _own(self, rows: pd.DataFrame) -> Any:
        with warnings.catch_warnings(action="ignore"):
            return predictions(self._model, self._scores, self._for_library(rows.copy()))

    def _refusal(self, rows: pd.DataFrame) -> Exception | None:
        try:
            self._own(rows)
        except Exception as refusal:  # each library has exceptions of its own
            return refusal
        return None

    def _check_made_up(self, made_up: MadeUpRows) -> None:
        if self._compare_batches(made_up) is None:
            return
        refusal = self._refusal(made_up.ordinary_row())
        if refusal is None:
            made_up.keep_accepted(lambda rows: self._refusal(rows) is None)
            refusal = self._compare_batches(made_up)
        if refusal is not None:
            raise VerificationError(
                f"the {name_of(self._model)} refuses made-up rows, so its description cannot be checked: {refusal}",
                "check that it predicts in this environment, and pass some of its rows as `data`",
            ) from refusal

    def _compare_batches(self, made_up: MadeUpRows) -> Exception | None:
        """Returns the library's refusal, if it makes one."""
        for rows in made_up.batches():
            try:
                own = self._own(rows)
            except Exception as refusal:
                return refusal
            self._compare(rows, own, made_up=True, lenient=True)
        return None

    def _check_given(self, rows: pd.DataFrame, strict: bool) -> None:
        try:
            own = self._own(rows)
        except Exception as refusal:
            if strict:
                raise InputError(
                    f"the {name_of(self._model)} refuses `data`: {refusal}", "give rows that it can predict"
                ) from refusal
            return
        self._compare(rows, own, made_up=False, lenient=not strict)

    def _compare(self, rows: pd.DataFrame, own: Any, *, made_up: bool, lenient: bool) -> None:
        flags = {"model": Source.of(self.content), "data": _frames.source(_frames.to_arrow(rows)), "format": "arrow"}
        table = _frames.read(call(["predict"], flags | {"rejects": Sink() if lenient else None}, isolated=True).output)
        scores = _frames.score_matrix(table)
        if scores.shape != own.shape:
            raise self._mismatch(f"it gives {own.shape[1]} scores for a row, and its description {scores.shape[1]}")
        scored = table.columns[0].is_valid().to_numpy()
        if made_up and not scored.any():
            raise self._mismatch("its description refuses every made-up row")
        finite = np.abs(own[np.isfinite(own)])
        usual = 1.0 if self._scores.classes is not None or not len(finite) else np.quantile(finite, 0.9)
        close = np.isclose(scores, own, rtol=self._tolerance, atol=self._tolerance * usual, equal_nan=True).all(axis=1)
        where = "a made-up row" if made_up else "a row of `data`"
        if len(wrong := np.flatnonzero(scored & ~close)):
            row = wrong[0]
            cause = f"for {where} it gives {own[row].tolist()}, and its description {scores[row].tolist()}"
            raise self._mismatch(f"{cause} ({len(wrong)} of {len(rows)} rows differ)", rows.iloc[row].to_dict())
        if scored.any() and self._class_names and hasattr(self._model, "predict_proba") and self._scores.predict is None:
            self._compare_classes(rows, table, scored & ~self._near_tie(scores), where)

    def _near_tie(self, scores: Any) -> Any:
        ranked = np.sort(scores, axis=1)
        threshold = 0.5 if self._scores.threshold is None else self._scores.threshold
        return np.abs(ranked[:, -1] - (ranked[:, -2] if scores.shape[1] > 1 else threshold)) < 4 * self._tolerance

    def _compare_classes(self, rows: pd.DataFrame, table: Any, clear: Any, where: str) -> None:
        with warnings.catch_warnings(action="ignore"):
            own = np.ravel(self._model.predict(self._for_library(rows.copy())))
        described = self._own_classes(table["class"].fill_null(table["class"].drop_null()[0])).to_numpy()
        if len(wrong := np.flatnonzero(clear & (own != described))):
            cause = f"for {where} it picks the class {own[wrong[0]]}, and its description {described[wrong[0]]}"
            raise self._mismatch(cause, rows.iloc[wrong[0]].to_dict())

    def _mismatch(self, cause: str, row: dict[Any, Any] | None = None) -> VerificationError:
        return VerificationError(
            f"Hedgerow cannot reproduce this {name_of(self._model)}: {cause}",
            "look for a subclass that changes a step, or None for missing cells; the row is in this error's `report`",
            {"row": row},
        )


def _tolerance(steps: Sequence[Step]) -> float:
    if not any(step.single for step in steps):
        return _TOLERANCE
    # A steep part of a calibration curve magnifies the library's own rounding.
    curves = [(step.keys["x"].astype(float), step.keys["y"]) for step in steps if step.op == "curve"]
    rises = [np.max(np.interp(x + _TOLERANCE * np.maximum(1, np.abs(x)), x, y) - y) for x, y in curves]
    return float(max([_FLOAT32_TOLERANCE, *rises]))


def _dtype(cells: "pd.Series[Any]") -> np.dtype[Any]:
    dtype = getattr(cells.dtype, "numpy_dtype", cells.dtype)
    if isinstance(dtype, pd.CategoricalDtype):
        dtype = dtype.categories.dtype
    return dtype if isinstance(dtype, np.dtype) and dtype.kind in "biuf" else np.dtype(object)


def _source(model: object) -> str:
    library = next(lineage(model)).partition(".")[0]
    return f"{'scikit-learn' if library == 'sklearn' else library} {name_of(model)}"


def _has_own_classes(model: object, scores: Scores) -> bool:
    """Whether a booster's file holds its classes' labels, or they are just their numbers."""
    if scores.classes is None or library_of(model) == "catboost":
        return True
    return [spell(label) for label in scores.classes] == [str(i) for i in range(len(scores.classes))]
