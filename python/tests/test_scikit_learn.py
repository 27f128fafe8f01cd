from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from loans import AMOUNT, DEFAULT, GRADE, LABELS, NUMBERS, TARGETS, TEST, TRAIN, assert_predicts_as, assert_scores, categorical
from sklearn import ensemble, linear_model, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import FeatureUnion, make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

import hedgerow

pytestmark = pytest.mark.filterwarnings("ignore")

FEW = {"n_estimators": 4, "max_depth": 4, "random_state": 0}


def prepared(model: Any, numbers: Any = None, labels: Any = None, **settings: Any) -> Any:
    numbers = numbers or make_pipeline(SimpleImputer(), preprocessing.StandardScaler())
    labels = labels or preprocessing.OneHotEncoder(handle_unknown="ignore")
    return make_pipeline(make_column_transformer((numbers, NUMBERS), (labels, LABELS), **settings), model)


def forest() -> Any:
    return ensemble.RandomForestClassifier(**FEW)


def logistic() -> Any:
    return linear_model.LogisticRegression()


def light() -> Any:
    return LGBMClassifier(**FEW, verbose=-1)


ESTIMATORS = [
    (DecisionTreeClassifier(), "grade"),
    (DecisionTreeRegressor(), "amount"),
    (forest(), "default"),
    (ensemble.ExtraTreesRegressor(**FEW), "amount"),
    (ensemble.GradientBoostingClassifier(**FEW), "grade"),
    (ensemble.GradientBoostingClassifier(**FEW, loss="exponential"), "default"),
    (ensemble.GradientBoostingRegressor(**FEW, loss="quantile"), "amount"),
    (ensemble.HistGradientBoostingRegressor(max_iter=4, loss="poisson"), "amount"),
    (ensemble.AdaBoostClassifier(n_estimators=8, random_state=0), "default"),
    (ensemble.AdaBoostClassifier(DecisionTreeClassifier(max_depth=3), n_estimators=5, random_state=0), "grade"),
    (make_pipeline(PCA(5, whiten=True), logistic()), "grade"),
    (make_pipeline(TruncatedSVD(4, random_state=0), linear_model.Ridge()), "amount"),
    (ensemble.IsolationForest(n_estimators=4, max_features=0.6, random_state=0), "amount"),
    (ensemble.BaggingClassifier(n_estimators=8, max_samples=5, max_features=0.7, random_state=1), "grade"),
    (ensemble.BaggingRegressor(linear_model.Ridge(), n_estimators=3, max_features=0.7), "amount"),
    (logistic(), "default"),
    (logistic(), "grade"),
    (linear_model.SGDClassifier(loss="log_loss", random_state=0), "grade"),
    (linear_model.SGDClassifier(loss="modified_huber", alpha=0.1, random_state=0), "default"),
    (linear_model.RidgeClassifier(), "grade"),
    (LinearSVC(), "default"),
    (LinearDiscriminantAnalysis(), "grade"),
    (linear_model.Lasso(alpha=0.05), "amount"),
    (linear_model.TweedieRegressor(power=1.5), "amount"),
    (CalibratedClassifierCV(forest(), cv=2), "default"),
    (CalibratedClassifierCV(forest(), cv=2, method="isotonic"), "grade"),
    (CalibratedClassifierCV(LinearSVC(), cv=2, method="isotonic"), "default"),
    (CalibratedClassifierCV(light(), cv=2), "default"),
    (CalibratedClassifierCV(XGBClassifier(**FEW), cv=2, method="isotonic"), "default"),
    (CalibratedClassifierCV(logistic(), cv=2, method="temperature"), "grade"),
    (CalibratedClassifierCV(forest(), cv=2, method="temperature"), "default"),
    (ensemble.VotingClassifier([("a", forest()), ("b", logistic()), ("c", light())], voting="soft", weights=[1, 2, 3]), "grade"),
    (ensemble.VotingRegressor([("a", XGBRegressor(**FEW)), ("b", "drop"), ("c", linear_model.Ridge())]), "amount"),
    (ensemble.StackingClassifier([("a", forest()), ("b", LinearSVC())], cv=2), "default"),
    (OneVsRestClassifier(logistic()), "grade"),
    (GridSearchCV(logistic(), {"C": [0.1, 1]}, cv=2), "default"),
    (FixedThresholdClassifier(logistic(), threshold=0.2), "default"),
    (TunedThresholdClassifierCV(forest(), cv=2, thresholds=5), "default"),
    (TransformedTargetRegressor(LGBMRegressor(**FEW, verbose=-1), func=np.log1p, inverse_func=np.expm1), "amount"),
    (TransformedTargetRegressor(linear_model.Ridge(), transformer=preprocessing.StandardScaler()), "amount"),
]


@pytest.mark.parametrize(("estimator", "target"), ESTIMATORS, ids=lambda x: x if isinstance(x, str) else type(x).__name__)
def test_estimators(estimator: Any, target: str) -> None:
    assert_predicts_as(prepared(estimator).fit(TRAIN, TARGETS[target]), TEST)


def filled(step: Any) -> Any:
    return make_pipeline(SimpleImputer(strategy="median"), step)


NUMBER_STEPS = [
    "passthrough",
    preprocessing.StandardScaler(),
    preprocessing.MinMaxScaler((-1, 2), clip=True),
    preprocessing.MaxAbsScaler(),
    preprocessing.RobustScaler(),
    preprocessing.PowerTransformer(),
    preprocessing.QuantileTransformer(n_quantiles=150),
    preprocessing.FunctionTransformer(np.log1p),
    preprocessing.FunctionTransformer(np.clip, kw_args={"a_min": 0.1, "a_max": 5000}),
    SimpleImputer(add_indicator=True),
    filled(SimpleImputer(missing_values=0, strategy="constant", fill_value=-1)),
    FeatureUnion([("a", MissingIndicator()), ("b", preprocessing.StandardScaler())], transformer_weights={"b": 3}),
    filled(preprocessing.KBinsDiscretizer(4, strategy="uniform")),
    filled(preprocessing.KBinsDiscretizer(6, encode="ordinal")),
    filled(preprocessing.Binarizer(threshold=0.3)),
    filled(SelectKBest(k=2)),
]


# XGBoost cuts at the very values that it saw, so the last digit of a step's result decides a branch.
@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("step", NUMBER_STEPS, ids=lambda step: "".join(str(step).split())[-50:])
def test_steps_on_numbers(step: Any, dtype: str) -> None:
    rounded = "Power" in str(step) or "log1p" in str(step)
    model = ensemble.RandomForestRegressor(**FEW) if rounded else XGBRegressor(**FEW)
    rows = TRAIN.astype(dict.fromkeys(NUMBERS, dtype))
    assert_predicts_as(prepared(model, numbers=step, sparse_threshold=0).fit(rows, AMOUNT), rows)


def test_quantiles_of_whole_numbers_that_training_skipped() -> None:
    """Their ranks land on LightGBM's thresholds, which are midway between two that it saw."""
    even = TRAIN[["age"]] // 2 * 2
    model = make_pipeline(preprocessing.QuantileTransformer(n_quantiles=9), LGBMRegressor(min_child_samples=2, verbose=-1))
    assert_predicts_as(model.fit(even, AMOUNT), pd.DataFrame({"age": range(100)}))


ENCODERS = [
    preprocessing.OneHotEncoder(drop="first", handle_unknown="ignore"),
    preprocessing.OneHotEncoder(min_frequency=40, handle_unknown="infrequent_if_exist", sparse_output=False),
    preprocessing.OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2, max_categories=3
    ),
    preprocessing.TargetEncoder(),
    make_pipeline(SimpleImputer(strategy="most_frequent"), preprocessing.OneHotEncoder(handle_unknown="ignore")),
]


@pytest.mark.parametrize("model", [logistic, forest])
@pytest.mark.parametrize("encoder", ENCODERS, ids=lambda step: type(step).__name__)
def test_encoders_with_unseen_labels(encoder: Any, model: Any) -> None:
    rows = TEST.assign(plan=TEST["plan"].replace("pro", "platinum"), region=TEST["region"].replace(20, 99))
    assert_predicts_as(prepared(model(), labels=encoder).fit(TRAIN, GRADE), rows)


def test_an_encoder_that_refuses_unseen_labels_still_does() -> None:
    model = prepared(logistic(), labels=preprocessing.OneHotEncoder()).fit(TRAIN, DEFAULT)
    assert_predicts_as(model, TEST)
    with pytest.raises(hedgerow.InputError, match="plan"):
        hedgerow.predict(model, TEST.assign(plan="platinum"))


def test_xgboost_takes_sparse_zeros_for_missing() -> None:
    model = prepared(XGBClassifier(n_estimators=8), numbers=SimpleImputer(), sparse_threshold=1).fit(TRAIN, DEFAULT)
    assert model[0].sparse_output_
    assert_predicts_as(model, TEST)


@pytest.mark.parametrize("marker", [0, -999])
def test_xgboost_compares_its_marker_in_float32(marker: int) -> None:
    rows = TRAIN[NUMBERS].fillna(marker)
    model = XGBRegressor(**FEW, missing=marker).fit(rows, AMOUNT)
    assert_predicts_as(model, rows.replace(marker, np.nextafter(marker, 1)))


def test_a_linear_model_runs_with_its_table_for_a_sample() -> None:
    model = prepared(logistic()).fit(TRAIN, DEFAULT)
    assert_scores(hedgerow.run(model, TEST), model.predict_proba(TEST), 1e-4)


def test_forests_keep_their_directions_for_missing_cells() -> None:
    model = ensemble.RandomForestRegressor(**FEW).fit(TRAIN[NUMBERS], AMOUNT)
    assert_predicts_as(model, TEST[NUMBERS].mask(np.random.default_rng(0).random((len(TEST), 3)) < 0.3))


@pytest.mark.parametrize("target", ["default", "grade"])
def test_histogram_boosting_with_categories(target: str) -> None:
    model = ensemble.HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=5).fit(categorical(TRAIN), TARGETS[target])
    assert_predicts_as(model, categorical(TEST.assign(plan=TEST["plan"].replace("pro", "platinum"))))


def test_deep_nesting_with_frames_between_the_steps() -> None:
    first = make_column_transformer((SimpleImputer(), ["debt"]), remainder="passthrough", verbose_feature_names_out=False)
    second = make_column_transformer((preprocessing.TargetEncoder(), ["plan"]), ("drop", ["age"]), remainder="passthrough")
    inner = make_pipeline(first, "passthrough", make_pipeline(second, light())).set_output(transform="pandas")
    members = [("a", CalibratedClassifierCV(FrozenEstimator(inner.fit(TRAIN, DEFAULT)))), ("b", prepared(logistic()))]
    assert_predicts_as(ensemble.VotingClassifier(members, voting="soft").fit(TRAIN, DEFAULT), TEST)


def test_several_targets_and_folds() -> None:
    assert_predicts_as(prepared(MultiOutputRegressor(linear_model.Ridge())).fit(TRAIN, np.c_[AMOUNT, -AMOUNT, DEFAULT]), TEST)
    folds = cross_validate(prepared(logistic()), TRAIN, GRADE, cv=2, return_estimator=True)["estimator"]
    assert_scores(hedgerow.predict(hedgerow.Average(folds), TEST), np.mean([fold.predict_proba(TEST) for fold in folds], axis=0))


def test_cells_that_the_library_refuses_are_left_out_of_the_check() -> None:
    positive = make_pipeline(SimpleImputer(), SimpleImputer(missing_values=0), preprocessing.PowerTransformer("box-cox"))
    model = prepared(ensemble.GradientBoostingRegressor(**FEW), numbers=make_pipeline(preprocessing.MaxAbsScaler(), positive))
    assert_predicts_as(model.fit(TRAIN, AMOUNT), TEST)


def test_a_model_of_polars_frames() -> None:
    model, rows = prepared(logistic()).fit(pl.from_pandas(TRAIN), DEFAULT), pl.from_pandas(TEST)
    np.testing.assert_allclose(hedgerow.predict(model, rows)["score"], model.predict_proba(rows)[:, 1])


def test_a_model_of_an_array() -> None:
    rows = TRAIN[NUMBERS].to_numpy()
    model = make_pipeline(SimpleImputer(), preprocessing.StandardScaler(), logistic()).fit(rows, DEFAULT)
    np.testing.assert_allclose(hedgerow.predict(model, rows), model.predict_proba(rows)[:, 1])
    assert_scores(hedgerow.predict(model, TRAIN, ignore=LABELS), model.predict_proba(rows))


def test_an_exported_file_needs_only_the_columns_in_use(tmp_path: Path) -> None:
    model = prepared(forest()).fit(TRAIN.assign(note="unused"), GRADE)
    assert hedgerow.export(model, tmp_path / "model.txt", TRAIN)["features"] == list(TRAIN)
    assert_scores(hedgerow.predict(tmp_path / "model.txt", TEST), model.predict_proba(TEST.assign(note="")))
    with pytest.raises(hedgerow.ExistsError, match="force=True"):
        hedgerow.export(model, tmp_path / "model.txt")


@pytest.mark.parametrize(
    ("model", "named"),
    [
        (prepared(KNeighborsClassifier()), "KNeighborsClassifier"),
        (prepared(forest(), numbers=filled(PCA(2))), "PCA"),
        (prepared(forest(), numbers=preprocessing.FunctionTransformer(lambda x: x * 2)), "FunctionTransformer of <lambda>"),
        (prepared(ensemble.VotingClassifier([("a", forest())])), "hard voting"),
    ],
)
def test_refusals_name_the_step(model: Any, named: str, tmp_path: Path) -> None:
    with pytest.raises(hedgerow.InputError, match=named):
        hedgerow.export(model.fit(TRAIN, DEFAULT), tmp_path / "model.txt")


@pytest.mark.parametrize("model", [prepared(forest()), light(), XGBClassifier(), GridSearchCV(logistic(), {})], ids=type)
def test_an_unfitted_model_is_refused(model: Any) -> None:
    with pytest.raises(hedgerow.InputError, match="not fitted"):
        hedgerow.predict(model, TEST)


class Nudged(preprocessing.StandardScaler):
    """Differs only for a cell right beside a cut."""

    def transform(self, rows: Any, copy: Any = None) -> Any:
        return super().transform(rows) * (1 + 1e-13)


def test_a_difference_at_the_cuts_is_found(tmp_path: Path) -> None:
    model = make_pipeline(Nudged(), LGBMRegressor(**FEW, verbose=-1)).fit(TRAIN[NUMBERS], AMOUNT)
    with pytest.raises(hedgerow.VerificationError, match="made-up row") as failure:
        hedgerow.export(model, tmp_path / "model.txt", TEST)
    assert list(failure.value.report["row"]) == NUMBERS
    assert not list(tmp_path.iterdir())


def test_a_difference_on_the_users_rows_is_found(tmp_path: Path) -> None:
    """The encoder knows NaN, and takes None for an unseen label. Both are a missing cell to Hedgerow."""
    model = prepared(logistic()).fit(TRAIN, DEFAULT)
    rows = TEST.assign(plan=pd.Series([None] * len(TEST), TEST.index, object))
    with pytest.raises(hedgerow.VerificationError, match="a row of `data`"):
        hedgerow.export(model, tmp_path / "model.txt", rows)
    with pytest.raises(hedgerow.VerificationError, match="a row of `data`"):
        hedgerow.predict(model, rows)
