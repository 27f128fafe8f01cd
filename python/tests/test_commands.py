import os
import pickle
import re
import signal
import socket
import subprocess
import sys
import time
import typing
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pytest
from loans import DEFAULT, LABELS, NUMBERS, TEST, TRAIN, assert_scores
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import hedgerow
from _hedgerow_command import PROGRAM
from hedgerow._wording import reword


@pytest.fixture(scope="module")
def pipeline() -> Any:
    steps = make_column_transformer((StandardScaler(), NUMBERS), (OneHotEncoder(handle_unknown="ignore"), LABELS))
    model = CalibratedClassifierCV(RandomForestClassifier(2, max_depth=3, random_state=0), cv=2)
    return make_pipeline(steps, model).fit(TRAIN, np.array(["no", "yes"])[DEFAULT])


def test_run(pipeline: Any, capsys: pytest.CaptureFixture[str]) -> None:
    scores = hedgerow.run(pipeline, TEST, progress=True)
    assert list(scores) == ["score", "class"]
    assert scores.index.equals(TEST.index)
    assert_scores(scores, pipeline.predict_proba(TEST), 1e-4)
    assert " rows" in capsys.readouterr().err


def test_two_parties(pipeline: Any, tmp_path: Path, capsys: pytest.CaptureFixture[str]) -> None:
    schema, key, dataset, result = (tmp_path / name for name in ("schema.json", "owner.key", "dataset", "result"))
    hedgerow.export(pipeline, tmp_path / "model.txt")
    hedgerow.schema(pipeline, schema, disclose_thresholds=True)
    assert hedgerow.schema(tmp_path / "model.txt", check=schema) == {"fits": True}
    assert hedgerow.keygen(key) == hedgerow.keygen(public=key)
    sent = hedgerow.encrypt(schema, key, TEST, dataset, id="customer")
    with pytest.raises(hedgerow.HedgerowError, match="`max_rows`"):
        hedgerow.score(pipeline, dataset, result, max_rows=5)
    assert hedgerow.score(pipeline, dataset, result, label="v7")["rows"] == len(TEST)
    scores = hedgerow.decrypt(key, result, dataset_id=sent["dataset_id"]).set_index("customer")
    assert scores.index.equals(TEST.index)
    assert_scores(scores, pipeline.predict_proba(TEST), 1e-4)
    assert isinstance(hedgerow.decrypt(key, result, kind="polars"), pl.DataFrame)
    assert capsys.readouterr().err == ""

    hedgerow.keygen(tmp_path / "other.key")
    assert hedgerow.rekey(key, tmp_path / "other.key", dataset, result)["changed"] == 2
    with pytest.raises(hedgerow.MismatchError):
        hedgerow.decrypt(key, result)
    max(result.rglob("*"), key=lambda path: path.stat().st_size).unlink()
    with pytest.raises(hedgerow.DamagedError) as failure:
        hedgerow.inspect(result)
    assert failure.value.report["kind"] == "result"


def test_several_models(pipeline: Any, tmp_path: Path) -> None:
    forest = RandomForestClassifier(3, max_depth=3, random_state=0).fit(TRAIN[NUMBERS], DEFAULT)
    scores = hedgerow.predict({"champion": pipeline, "challenger": forest}, TEST)
    assert_scores(scores.filter(like="champion"), pipeline.predict_proba(TEST))
    assert (scores["challenger_class"] == forest.predict(TEST[NUMBERS])).all()
    hedgerow.export(forest, tmp_path / "old.txt")
    assert list(hedgerow.predict([tmp_path / "old.txt", forest], TEST))[::2] == ["old_score", "model_2_score"]


def test_decisions() -> None:
    rows = TEST[NUMBERS]
    model = RandomForestClassifier(3, max_depth=3, random_state=0).fit(TRAIN[NUMBERS], DEFAULT)
    assert (hedgerow.predict(model, rows.to_numpy(), reveal="class") == model.predict(rows)).all()
    assert (hedgerow.predict(model, rows, reveal="top:2")["class_0"] == model.predict(rows)).all()
    bands = hedgerow.predict(model, rows, reveal="bands", bands=[0.3, 0.6])
    assert list(bands) == ["band"]
    assert (bands["band"] == np.digitize(model.predict_proba(rows)[:, 1], [0.3, 0.6])).all()


def test_verify_takes_predictions_from_memory(iris_model: Path, iris_rows: Any, iris_expected: Any) -> None:
    assert hedgerow.verify(iris_model, iris_rows, expected=iris_expected, disclose_thresholds=True)["passed"]
    with pytest.raises(hedgerow.VerificationError, match="raw=True") as failure:
        hedgerow.verify(iris_model, iris_rows, expected=iris_expected.to_numpy()[::-1], disclose_thresholds=True)
    assert failure.value.report["passed"] is False


def test_samples_and_types_come_from_memory(iris_model: Path, iris_rows: Any, tmp_path: Path) -> None:
    with pytest.warns(hedgerow.HedgerowWarning, match="of the sample"):
        facts = hedgerow.schema(iris_model, tmp_path / "schema.json", approximate=True, sample=iris_rows)
    assert facts["sample"]["rows"] == len(iris_rows)
    with pytest.raises(hedgerow.InputError, match="uint4"):
        hedgerow.inspect(iris_model, iris_rows, types={"*": "uint4"})


def test_errors_name_arguments(iris_model: Path, iris_rows: Any) -> None:
    with pytest.raises(hedgerow.InputError) as failure:
        hedgerow.predict(iris_model, iris_rows.assign(sepal_width="--id"))
    assert failure.value.message.startswith("data")
    assert "`missing`" in failure.value.hint
    assert str(pickle.loads(pickle.dumps(failure.value))) == str(failure.value)
    with pytest.raises(hedgerow.UsageError, match=r"unknown argument: `colour`\nhint: see help\(hedgerow.predict\)"):
        hedgerow.predict(iris_model, iris_rows, colour="red")


@pytest.mark.parametrize(
    ("said", "meant"),
    [
        ("add --force to replace it", "add force=True to replace it"),
        ("add --trees all.", 'add trees="all".'),
        ('or pass --missing "" for it', 'or pass missing="" for it'),
        ("add --nats URL, or drop --detach", "add nats=..., or drop detach=True"),
        ("with --delete-dataset=false", "with delete_dataset=False"),
        ('the cell "--id" of /dev/fd/7', 'the cell "--id" of sample'),
        ("have the operator add it with --allow", "have the operator add it with --allow"),
        ("the file that hedgerow keygen wrote", "the file that hedgerow.keygen wrote"),
    ],
)
def test_wording(said: str, meant: str) -> None:
    assert reword(said, [], {"/dev/fd/7": "sample"}) == meant


def test_each_documented_exit_code_has_an_exception() -> None:
    manual = (Path(__file__).parents[2] / "docs" / "commands.md").read_text()
    codes = {int(code) for code in re.findall(r"^\| (\d+) \|", manual, re.MULTILINE)} - {0, 1}
    assert codes | {143} == {kind.exit_code for kind in hedgerow.HedgerowError.__subclasses__()}


@pytest.mark.parametrize(
    "command",
    [
        "run",
        "predict",
        "verify",
        "inspect",
        "bench",
        "schema",
        "keygen",
        "encrypt",
        "score",
        "decrypt",
        "rekey",
        "seal",
        "assist",
    ],
)
def test_each_flag_is_a_typed_argument(command: str) -> None:
    usage = subprocess.check_output([PROGRAM, command, "--help"], text=True).partition("\nFlags:")[2]
    flags = {flag.replace("-", "_") for flag in re.findall(r"^ +(?:-\w, )?--([\w-]+)", usage, re.MULTILINE)}
    arguments = {*typing.get_type_hints(getattr(hedgerow, command)), *getattr(hedgerow.options, command.title()).__annotations__}
    own = {"flags", "return", "progress", "kind", "subject", "locations", "model"}
    assert flags - {"help", "json", "quiet", "format", "model"} == arguments - own, "bring hedgerow/options.py up to date"


def test_a_cluster_that_does_not_answer() -> None:
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(hedgerow.UnreachableError):
        hedgerow.jobs.show("3f9a", nats=f"nats://127.0.0.1:{silent.getsockname()[1]}", nats_timeout=timedelta(seconds=0.2))


def start_long_run(model: Path, folder: Path) -> subprocess.Popen[str]:
    script = f"import hedgerow, numpy; hedgerow.run({str(model)!r}, numpy.random.rand(500_000, 4), progress=True)"
    process = subprocess.Popen(
        [sys.executable, "-c", script],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(folder)},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not any(folder.iterdir()):
        assert process.poll() is None
        time.sleep(0.05)
    return process


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_the_work_stops_and_leaves_nothing(sent: signal.Signals, iris_model: Path, tmp_path: Path) -> None:
    process = start_long_run(iris_model, tmp_path)
    os.killpg(process.pid, sent)  # as a terminal or a notebook does
    said = process.communicate()[1]
    assert process.returncode == -sent, said
    for _ in range(600 if sent == signal.SIGKILL else 0):
        time.sleep(0.05 * any(tmp_path.iterdir()))
    assert not list(tmp_path.iterdir())


def test_no_training_library_is_imported(iris_model: Path) -> None:
    script = f"import hedgerow, numpy, sys; hedgerow.predict({str(iris_model)!r}, numpy.ones((1, 4))); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"sklearn", "lightgbm", "xgboost", "catboost", "polars"} & set(modules)
