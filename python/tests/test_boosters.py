from pathlib import Path
from typing import Any

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from loans import AMOUNT, DEFAULT, GRADE, LABELS, NUMBERS, TARGETS, TEST, TRAIN, assert_predicts_as, assert_scores, categorical
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hedgerow

X, ROWS = categorical(TRAIN), categorical(TEST)
LIGHT = {"verbose": -1, "min_data_per_group": 5, "cat_smooth": 1}
CAT = {"iterations": 6, "depth": 3, "verbose": False, "allow_writing_files": False, "thread_count": 1}
CODES = np.unique(GRADE, return_inverse=True)[1]


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (lightgbm.LGBMClassifier(n_estimators=5, **LIGHT), DEFAULT),
        (lightgbm.LGBMClassifier(n_estimators=5, **LIGHT), DEFAULT.astype(bool)),
        (lightgbm.LGBMClassifier(n_estimators=5, **LIGHT), GRADE),
        (lightgbm.LGBMRegressor(n_estimators=5, objective="poisson", **LIGHT), AMOUNT),
        (xgboost.XGBClassifier(n_estimators=5, enable_categorical=True), DEFAULT),
        (xgboost.XGBClassifier(n_estimators=5, enable_categorical=True, objective="multi:softmax"), CODES),
        (xgboost.XGBRegressor(n_estimators=5, enable_categorical=True, missing=-999), AMOUNT),
        (xgboost.XGBRFRegressor(n_estimators=3, enable_categorical=True), AMOUNT),
    ],
    ids=lambda x: type(x).__name__,
)
def test_estimators_with_categories(model: Any, target: Any) -> None:
    assert_predicts_as(model.fit(X, target), ROWS)


@pytest.mark.parametrize("categories", [[], LABELS], ids=["numbers", "categories"])
@pytest.mark.parametrize("target", list(TARGETS))
def test_catboost(target: str, categories: list[str]) -> None:
    kind = catboost.CatBoostRegressor if target == "amount" else catboost.CatBoostClassifier
    train, test = (frame[NUMBERS + categories].fillna({"plan": "none"}) for frame in (TRAIN, TEST))
    assert_predicts_as(kind(**CAT, cat_features=categories).fit(train, TARGETS[target]), test)


def test_catboost_with_categories_inside_another_estimator() -> None:
    train, test = (frame.fillna({"plan": "none"}) for frame in (TRAIN, TEST))
    model = CalibratedClassifierCV(catboost.CatBoostClassifier(**CAT, cat_features=tuple(LABELS)), cv=2)
    assert_predicts_as(model.fit(train, DEFAULT), test)


def test_lightgbm_booster_keeps_its_rounds_and_takes_offsets() -> None:
    booster = lightgbm.train({"objective": "binary", **LIGHT}, lightgbm.Dataset(X, DEFAULT), 6)
    assert_scores(hedgerow.predict(booster, ROWS), booster.predict(ROWS))
    scores = hedgerow.predict(booster, ROWS.assign(start=0.5), trees=2, raw=True, offset="start")
    assert_scores(scores, booster.predict(ROWS, num_iteration=2, raw_score=True) + 0.5)


@pytest.mark.filterwarnings("ignore::hedgerow.HedgerowWarning")
def test_early_stopping_is_as_each_object_predicts() -> None:
    model = xgboost.XGBRegressor(n_estimators=30, early_stopping_rounds=3, enable_categorical=True)
    model.fit(X, AMOUNT, eval_set=[(X, AMOUNT[::-1])], verbose=False)
    booster = model.get_booster()
    assert_predicts_as(model, ROWS)
    assert_scores(hedgerow.predict(booster, ROWS), booster.predict(xgboost.DMatrix(ROWS, enable_categorical=True)))
    assert model.best_iteration < booster.num_boosted_rounds() - 1


@pytest.mark.parametrize(
    "kind", [lightgbm.LGBMRegressor(**LIGHT), xgboost.XGBRegressor(), catboost.CatBoostRegressor(**CAT)], ids=type
)
def test_arrays(kind: Any, tmp_path: Path) -> None:
    rows = TRAIN[NUMBERS].to_numpy(np.float32)
    model = kind.fit(rows, AMOUNT)
    hedgerow.export(model, tmp_path / "model.txt", rows)
    np.testing.assert_allclose(hedgerow.predict(tmp_path / "model.txt", rows), model.predict(rows), rtol=1e-5)


@pytest.mark.filterwarnings("ignore:.*gblinear")
@pytest.mark.parametrize("target", [DEFAULT, CODES], ids=["binary", "classes"])
def test_linear_booster_alone_and_in_a_pipeline(target: Any) -> None:
    model = xgboost.XGBClassifier(booster="gblinear", n_estimators=5, n_jobs=1)
    assert_predicts_as(model.fit(TRAIN[NUMBERS], target), TEST[NUMBERS])
    assert_predicts_as(make_pipeline(StandardScaler(), model).fit(TRAIN[NUMBERS], target), TEST[NUMBERS])


def test_lightgbm_cross_validation() -> None:
    data = lightgbm.Dataset(X, DEFAULT, free_raw_data=False)
    folds = lightgbm.cv({"objective": "binary", **LIGHT}, data, 5, nfold=3, return_cvbooster=True)["cvbooster"]
    assert_scores(hedgerow.predict(folds, ROWS), np.mean(folds.predict(ROWS), axis=0))


def test_xgboost_cross_validation() -> None:
    class Keep(xgboost.callback.TrainingCallback):
        def after_training(self, model: Any) -> Any:
            self.folds = model
            return model

    keep = Keep()
    xgboost.cv({"objective": "multi:softprob", "num_class": 3}, xgboost.DMatrix(TRAIN[NUMBERS], CODES), 3, callbacks=[keep])
    expected = np.mean([fold.bst.predict(xgboost.DMatrix(TEST[NUMBERS])) for fold in keep.folds.cvfolds], axis=0)
    assert_scores(hedgerow.predict(keep.folds, TEST), expected)


def test_catboost_cross_validation(tmp_path: Path) -> None:
    settings = {"loss_function": "Logloss", "iterations": 5, "depth": 3, "train_dir": str(tmp_path), "thread_count": 1}
    _, folds = catboost.cv(
        catboost.Pool(TRAIN[NUMBERS], DEFAULT), settings, fold_count=2, return_models=True, logging_level="Silent"
    )
    expected = np.mean([fold.predict(TEST[NUMBERS], prediction_type="Probability") for fold in folds], axis=0)
    assert_scores(hedgerow.predict(hedgerow.Average(folds), TEST), expected)


def test_unseen_labels_are_warned_of() -> None:
    model = lightgbm.LGBMRegressor(n_estimators=5, **LIGHT).fit(X, AMOUNT)
    with pytest.warns(hedgerow.HedgerowWarning, match="plan") as caught:
        hedgerow.predict(model, categorical(TEST.assign(plan="platinum")))
    assert caught[0].filename == __file__


def test_the_frame_tells_which_lightgbm_column_has_which_labels() -> None:
    """The file alone leaves it open: an ordered category is stored as the 0/1 column beside it is."""
    rows = pd.DataFrame({"flag": TRAIN["age"] % 2, "size": pd.Categorical(np.where(DEFAULT, "s", "l"), ordered=True)})
    assert_predicts_as(lightgbm.LGBMRegressor(n_estimators=5, **LIGHT).fit(rows, AMOUNT + rows["flag"]), rows)


@pytest.mark.parametrize("target", [DEFAULT, np.array(["no", "yes"])[DEFAULT]], ids=["own file", "description"])
def test_contributions_by_reason(target: Any) -> None:
    model = lightgbm.LGBMClassifier(n_estimators=3, **LIGHT).fit(X, target)
    scores = hedgerow.predict(model, ROWS, reveal="contributions", reasons={"age": "person", "region": "person"})
    apart = hedgerow.predict(model, ROWS, reveal="contributions")
    np.testing.assert_allclose(scores.filter(like="person").sum(axis=1), apart.filter(regex="age|region").sum(axis=1), atol=1e-12)
    assert scores.filter(like="person").to_numpy().any()
