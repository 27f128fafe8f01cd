import os
from pathlib import Path

import pandas as pd
import pytest

# The models are tiny, and the libraries' threads would only wait for one another.
os.environ["OMP_NUM_THREADS"] = "1"

IRIS = Path(__file__).parents[2] / "examples" / "iris"


@pytest.fixture(autouse=True)
def own_settings(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))


@pytest.fixture
def iris_model() -> Path:
    return IRIS / "model.txt"


@pytest.fixture
def iris_rows() -> pd.DataFrame:
    return pd.read_csv(IRIS / "rows.csv")


@pytest.fixture
def iris_expected() -> pd.DataFrame:
    return pd.read_csv(IRIS / "expected.csv").filter(like="score")
