"""Turns a command's arguments into what the program takes, and its answer into Python's objects."""

import csv
import io
import json
import warnings
from collections.abc import Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from hedgerow import _frames
from hedgerow._fitted import Fitted
from hedgerow._pipes import Sink, Source
from hedgerow._program import Named, Outcome, call
from hedgerow.errors import HedgerowWarning, UsageError
from hedgerow.options import Facts, Kind, Path

_TABLES = ("data", "sample", "expected")

# How many of a table's rows a fitted object scores too, as a check of its description.
_CHECKED_ROWS = 1000


def _listed(value: Any) -> list[Any]:
    """Takes one value, or any collection of them."""
    if value is None:
        return []
    return [value] if isinstance(value, str) or not hasattr(value, "__len__") else list(value)


def _by_name(models: Any) -> list[tuple[str, Any]]:
    """Names each of several models. One alone has no name, and the program names a file after itself."""
    if isinstance(models, Mapping):
        named = [(str(name), model) for name, model in models.items()]
    elif isinstance(models, list | tuple):
        named = [("" if _frames.is_path(model) else f"model_{i}", model) for i, model in enumerate(models, 1)]
    else:
        return [("", models)]
    return [("", named[0][1])] if len(named) == 1 else named


class Request:
    """One command, with its tables and fitted models ready to go through pipes."""

    def __init__(self, command: str, options: Mapping[str, Any], *operands: Path, **positional: Any) -> None:
        self._command, self._operands = command.split(), operands
        self._flags = flags = {name: value for name, value in (positional | dict(options)).items() if value is not None}
        for name in flags.keys() & {"id", "ignore", "offset", "missing"}:
            flags[name] = [str(value) for value in _listed(flags[name])]
        if "bands" in flags:
            flags["bands"] = ",".join(map(str, _listed(flags["bands"])))
        if isinstance(flags.get("reasons"), Mapping):
            pairs = pd.DataFrame(flags["reasons"].items(), columns=["feature", "reason"])
            flags["reasons"] = Source.of(pairs.to_csv(index=False).encode())
        self._data = flags.get("data")
        self._ids: list[str] = flags.get("id", [])
        self._set_aside = {*self._ids, *flags.get("ignore", []), *flags.get("offset", [])}
        self._rejects = flags.get("rejects")
        if isinstance(self._rejects, bool):
            raise UsageError("`rejects` is a place for the unusable rows", "give a path, or a list to which they are added")
        if isinstance(self._rejects, list):
            flags["rejects"] = Sink()
        given = {name: flags[name] for name in _TABLES if name in flags and not _frames.is_stored(flags[name])}
        tables = {name: _frames.to_arrow(table, ids=self._ids) for name, table in given.items()}
        self._fitted: dict[str, Fitted] = {}
        if "model" in flags:
            shown = "data" if "data" in given else "sample"
            models = _by_name(flags["model"])
            flags["model"] = [self._model(name, model, given.get(shown), tables.get(shown)) for name, model in models]
        for name, table in tables.items():
            bare = name != "expected" and _frames.is_bare(given[name])
            flags[name] = _frames.source(self._with_feature_names(table) if bare else table)

    def _model(self, name: str, model: Any, data: Any, table: Any) -> Any:
        if not _frames.is_path(model):
            # A stream can be read only once.
            rows = _frames.Sample.of(data, table, _CHECKED_ROWS) if isinstance(table, pa.Table) else None
            self._fitted[name] = Fitted(model, rows, set_aside=self._set_aside, strict=False)
            model = Source.of(self._fitted[name].content)
        return Named(name, model) if name else model

    def _with_feature_names(self, table: Any) -> Any:
        """An array's columns are the features in order, as they are for the training libraries."""
        if "" in self._fitted:
            names = self._fitted[""].names
        elif "schema" in self._flags:
            names = [column["name"] for column in Request("inspect", {}, model=self._flags["schema"]).facts()["columns"]]
        else:
            described = call(["inspect"], {"model": self._flags["model"], "json": True}, isolated=True)
            names = json.loads(described.output).get("features", [])
        places = [place for place, name in enumerate(table.column_names) if name not in self._set_aside]
        renamed = dict(zip(places, names, strict=True)) if len(places) == len(names) else {}
        return table.rename_columns([renamed.get(place, name) for place, name in enumerate(table.column_names)])

    def facts(self) -> Any:
        """Runs the command for what it prints as JSON."""
        outcome = self._call(json=True)
        facts = json.loads(outcome.output)
        _warn(outcome.notes, facts if isinstance(facts, dict) else {})
        return facts

    def scores(self, kind: Kind | None = None) -> Any:
        """Runs the command for its scores, or for its summary if they go to a file."""
        if "out" in self._flags:
            return self.facts()
        outcome = self._call(out="-", format="arrow", json=False)
        _warn(outcome.notes, outcome.summary)
        scores = _frames.read(outcome.output)
        for name, fitted in self._fitted.items():
            scores = fitted.with_own_classes(scores, f"{name}_class" if name else "class", len(self._ids))
        return _frames.from_arrow(scores, kind or _frames.kind_of(self._data), self._data, self._ids)

    def _call(self, **more: Any) -> Outcome:
        outcome = call(self._command, self._flags | more, self._operands)
        if isinstance(self._rejects, list):
            listed = csv.DictReader(io.StringIO(self._flags["rejects"].content.decode(errors="replace"), newline=""))
            self._rejects.extend(reject | {"row": int(float(reject["row"]))} for reject in listed)
        return outcome


def _warn(notes: list[str], summary: Facts) -> None:
    if unseen := summary.get("unseen_labels"):
        counts = ", ".join(f"{count:,} of {name!r}" for name, count in unseen.items())
        notes = [*notes, f"Cells whose labels the model does not know: {counts}."]
    if summary.get("approximate") and "rows" in summary and not notes:
        notes = ["The scores are approximate."]
    for note in notes:
        warnings.warn(note, HedgerowWarning, stacklevel=4)
