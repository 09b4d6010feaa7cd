import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from imblearn import FunctionSampler
from imblearn.combine import SMOTETomek
from imblearn.over_sampling import (
    ADASYN,
    SMOTE,
    SMOTEN,
    SMOTENC,
    SVMSMOTE,
    BorderlineSMOTE,
    RandomOverSampler,
)
from imblearn.pipeline import Pipeline as ResamplingPipeline
from imblearn.pipeline import make_pipeline as resampling_pipeline
from imblearn.under_sampling import ClusterCentroids, RandomUnderSampler, TomekLinks
from lightgbm import LGBMClassifier, early_stopping
from probes import Probe
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from imbalance_sk import ImageSampler, RatioSubsampler, ResampledClassifier
from imbalance_sk.exceptions import SamplingWarning
from imbalance_sk.sampling import RowTrail, check_integer_input
from imbalance_sk.sampling._classifier import fit_resampled, resample_for
from imbalance_sk.sampling._pipelines import TrainingRows

TABLES = {"pandas": pd.DataFrame, "polars": pl.from_pandas, "pyarrow": pa.table}
each_table = pytest.mark.parametrize("convert", TABLES.values(), ids=TABLES)


class Keeper(ClassifierMixin, BaseEstimator):
    """Keeps what `fit` got."""

    def fit(self, X, y, **params):
        self.X_, self.y_, self.params_ = X, y, params
        return self


def seen_by(sampler, X, y):
    return ResampledClassifier(sampler, Keeper()).fit(X, y).estimator_.X_


def as_pandas(table):
    return table.reset_index(drop=True) if hasattr(table, "iloc") else table.to_pandas()


@pytest.fixture(scope="module")
def coded():
    """A table in which the classes depend on an integer category code, and not on its size."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"ward": rng.integers(0, 6, 300), "age": rng.normal(size=300)})
    X["dose"] = rng.normal(size=300).astype("float32")
    return X, (rng.random(300) < np.where(X["ward"].isin([1, 4]), 0.6, 0.08)).astype(int)


def labels(*sizes):
    return np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))


@pytest.mark.parametrize(
    ("settings", "given", "expected"),
    [
        ({}, (50, 10, 30), (10, 10, 10)),
        ({"ratio": "5:2"}, (50, 10, 20), (25, 10, 20)),
        ({"ratio": 1.15}, (200, 100), (115, 100)),
        ({"ratio": 100, "profile": "exponential"}, (100, 100, 100), (100, 10, 1)),
        ({"ratio": 4, "profile": "exponential"}, (5, 100, 60), (5, 100, 50)),
        ({"ratio": 4, "profile": "exponential", "class_order": [2, 0, 1]}, (40,) * 3, (20, 10, 40)),
        ({"ratio": 10, "profile": "step"}, (50,) * 4, (50, 50, 5, 5)),
        ({"ratio": 10, "profile": "step"}, (50,) * 3, (50, 50, 5)),
        ({"counts": {0: 7, 2: 1}}, (50, 10, 30), (7, 10, 1)),
    ],
)
def test_profiles_give_their_sizes(settings, given, expected):
    y = labels(*given)
    rows, kept = RatioSubsampler(**settings).fit_resample(np.arange(len(y)), y)
    assert tuple(np.bincount(kept)) == expected
    assert (np.diff(rows) > 0).all()
    assert (y[rows] == kept).all()


def test_every_row_is_equally_likely_and_a_seed_repeats():
    y = labels(20, 5)
    picks = [RatioSubsampler(random_state=s).fit(y, y).sample_indices_ for s in [*range(600), 0]]
    assert (picks[0] == picks[-1]).all()
    shares = np.bincount(np.concatenate(picks)) / len(picks)
    np.testing.assert_allclose(shares, np.where(y, 1, 0.25), atol=0.06)


@pytest.mark.parametrize(
    "convert",
    [
        lambda y: y.astype(str),
        lambda y: y.astype(str).astype(object),
        lambda y: y.astype(float),
        lambda y: y.astype(">i4") * 10**6 - 5,
        lambda y: y[:, None].astype("uint8"),
        lambda y: pd.Series(y, dtype="Int64"),
        lambda y: pd.Series(y.astype(str), dtype="category"),
        list,
    ],
)
def test_label_types_pick_the_same_rows(convert):
    y = labels(30, 5, 12)
    sampler = RatioSubsampler(2, random_state=0)
    expected = sampler.fit(y, y).sample_indices_
    assert type(sampler.fit_resample(y, convert(y))[1]) is type(convert(y))
    assert (sampler.sample_indices_ == expected).all()


def test_containers_come_back_as_given():
    y, sampler = labels(8, 2), RatioSubsampler(random_state=0)
    rows = sampler.fit(y, y).sample_indices_
    frame = pd.DataFrame({"a": range(10), "b": list("abcdefghij")}, index=range(50, 60))
    pd.testing.assert_frame_equal(sampler.fit_resample(frame, y)[0], frame.iloc[rows])
    assert sampler.fit_resample(list("abcdefghij"), y)[0] == frame["b"].iloc[rows].tolist()
    images = sampler.fit_resample(np.zeros((10, 4, 4, 3), "uint8"), y)[0]
    assert (images.shape, images.dtype) == ((4, 4, 4, 3), "uint8")
    for kind in (sparse.coo_matrix, sparse.csc_array):
        kept = sampler.fit_resample(kind(np.eye(10)), y)[0]
        assert type(kept) is kind
        assert (kept.toarray() == np.eye(10)[rows]).all()


def test_cap_warns_where_it_cannot_create_imbalance():
    y = labels(20, 10)
    with pytest.warns(SamplingWarning, match="exponential.*step"):
        assert len(RatioSubsampler(25).fit_resample(y, y)[1]) == 30


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ratio": 0.5}, "ratio.*0.5"),
        ({"ratio": "1:25"}, "ratio.*0.04"),
        ({"ratio": "many"}, "ratio.*many"),
        ({"profile": "steps"}, "Did you mean 'step'"),
        ({"ratio": 50, "profile": "step"}, "empty"),
        ({"counts": {1: 11}}, "only 10"),
        ({"counts": {1: 0}}, r"counts\[1\]"),
        ({"counts": {"1": 3}}, "not among the classes"),
        ({"counts": {1: 3}, "ratio": 5}, "ignored"),
        ({"profile": "step", "class_order": [1]}, "class_order"),
    ],
)
def test_bad_settings_are_named(settings, message):
    y = labels(20, 10)
    with pytest.raises(ValueError, match=message):
        RatioSubsampler(**settings).fit_resample(y, y)


@pytest.mark.parametrize(
    ("y", "message"),
    [([0, None, 1], "missing"), ([0.5, 1, 2], "continuous"), (np.eye(3), "argmax"), ([0], "rows")],
)
def test_bad_labels_are_named(y, message):
    with pytest.raises(ValueError, match=message):
        RatioSubsampler().fit_resample(np.eye(3), y)


@pytest.mark.parametrize("kind", [SMOTE, BorderlineSMOTE, ADASYN, SMOTETomek, TomekLinks])
@pytest.mark.parametrize("shape", [(3, 3, 2), (18,)])
def test_unsigned_pixels_never_wrap(kind, shape):
    y = labels(60, 20)
    X = np.random.default_rng(0).integers(100, 120, (80, *shape), dtype="uint8")
    resampled, _ = ImageSampler(kind()).fit_resample(X, y)
    assert resampled.shape[1:] == shape
    assert 100 <= resampled.min() <= resampled.max() <= 119


def test_unsigned_frames_never_wrap():
    X = pd.DataFrame(np.random.default_rng(0).integers(100, 120, (80, 3), dtype="uint8"))
    seen = ResampledClassifier(SMOTE(), Probe()).fit(X, labels(60, 20)).estimator_.X_
    assert len(seen) == 120
    assert 100 <= seen.min() <= seen.max() <= 119


@pytest.mark.parametrize("kind", [RandomUnderSampler, RandomOverSampler])
def test_random_samplers_keep_the_dtype_and_their_own_choice(kind, digits):
    X, y = digits
    images, kept = ImageSampler(kind(random_state=0)).fit_resample(X, y)
    flat, expected = kind(random_state=0).fit_resample(X.reshape(400, -1), y)
    assert images.dtype == "uint8"
    assert (images.reshape(-1, 64) == flat).all()
    assert (kept == expected).all()


def test_both_kinds_of_pipeline_agree(table):
    X, y = table
    scaler, sampler, model = StandardScaler(), RatioSubsampler(random_state=0), LogisticRegression()
    ours = make_pipeline(scaler, ResampledClassifier(sampler, model)).fit(X, y).predict_proba(X)
    theirs = resampling_pipeline(scaler, sampler, model).fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(ours, theirs)


def test_weights_follow_their_rows_or_are_refused(table):
    X, y = table
    weights = np.abs(X[:, 0])
    seen = ResampledClassifier(RandomUnderSampler(), Probe()).fit(X, y, weights).estimator_
    np.testing.assert_array_equal(seen.weights_, np.abs(seen.X_[:, 0]))
    with pytest.raises(ValueError, match=r"sample_weight.*SMOTE"):
        ResampledClassifier(SMOTE(), Probe()).fit(X, y, weights)
    with pytest.raises(ValueError, match=r"sample_weight.*KNeighbors"):
        ResampledClassifier(None, KNeighborsClassifier()).fit(X, y, weights)


TABLE_SAMPLERS = [
    TomekLinks(),
    SMOTENC(["ward"], random_state=0),
    SMOTE(random_state=0),
    SMOTETomek(random_state=0),
    SMOTEN(random_state=0),
    RandomOverSampler(random_state=0),
    ClusterCentroids(random_state=0),
    FunctionSampler(func=lambda X, y: (X[::2], y[::2])),
]


@each_table
@pytest.mark.parametrize("codes", ["int64", "int8"])
@pytest.mark.parametrize("sampler", TABLE_SAMPLERS, ids=lambda sampler: type(sampler).__name__)
def test_tables_arrive_as_imbalanced_learn_gives_pandas(sampler, codes, convert, coded):
    X, y = coded[0].astype({"ward": codes}), coded[1]
    seen = seen_by(sampler, convert(X), y)
    assert type(seen) is type(convert(X))
    expected = resampling_pipeline(clone(sampler), Keeper()).fit(X, y)[-1].X_
    pd.testing.assert_frame_equal(as_pandas(seen), as_pandas(expected), check_exact=True)


@pytest.mark.parametrize("sampler", TABLE_SAMPLERS[:2], ids=["TomekLinks", "SMOTENC"])
@pytest.mark.parametrize("codes", ["int64", "uint8"])
def test_integer_codes_are_still_encoded(sampler, codes, coded):
    X, y = coded[0].astype({"ward": codes}), coded[1]
    encode = (OneHotEncoder(), make_column_selector(dtype_include="integer"))
    steps = make_column_transformer(encode, remainder="passthrough"), LogisticRegression()
    ours = ResampledClassifier(sampler, make_pipeline(*steps)).fit(X, y)
    theirs = resampling_pipeline(clone(sampler), *steps).fit(X, y)
    assert ours.estimator_[-1].n_features_in_ == 8
    np.testing.assert_array_equal(ours.predict_proba(X), theirs.predict_proba(X))


@each_table
@pytest.mark.parametrize("columns", ["auto", ["ward"]])
def test_categories_and_gaps_survive_smotenc(columns, convert, coded):
    X, y = coded
    wards = ("w" + X["ward"].astype(str)).where(X["ward"] != 4)
    X = X.assign(ward=wards.astype("category") if columns == "auto" else wards)
    sampler = SMOTENC(columns, random_state=0)
    seen = as_pandas(seen_by(sampler, convert(X), y))
    pd.testing.assert_frame_equal(seen, sampler.fit_resample(X, y)[0], check_categorical=False)


def test_polars_columns_are_found_by_name(coded):
    X, y = coded
    encode = make_column_transformer((OneHotEncoder(), ["ward"]), remainder="passthrough")
    ours = ResampledClassifier(TomekLinks(), make_pipeline(encode, LogisticRegression()))
    ours.fit(table := pl.from_pandas(X), y)
    theirs = resampling_pipeline(TomekLinks(), encode, LogisticRegression()).fit(X, y)
    assert ours.feature_names_in_.tolist() == ["ward", "age", "dose"]
    np.testing.assert_allclose(ours.predict_proba(table), theirs.predict_proba(X), atol=1e-6)


@each_table
def test_a_function_that_does_not_validate_gets_the_table_itself(convert, coded):
    X, y = convert(coded[0]), coded[1]
    assert seen_by(FunctionSampler(validate=False), X, y) is X


def test_arrays_of_wide_integers_are_no_images():
    X, y = np.random.default_rng(0).integers(0, 50, (80, 3)), labels(60, 20)
    expected, _ = SMOTE(random_state=0).fit_resample(X, y)
    np.testing.assert_array_equal(seen_by(SMOTE(random_state=0), X, y), expected, strict=True)


def narrow_table(dtype):
    limits = np.iinfo(dtype)
    values = np.random.default_rng(0).integers(limits.min, min(limits.max, 10**6), (80, 3))
    return pd.DataFrame(values.astype(dtype), columns=["a", "b", "code"]).assign(
        code=(values[:, 2] % 3).astype(dtype)
    )


@each_table
@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16", "uint32", "uint64"])
@pytest.mark.parametrize(
    "sampler",
    [
        SMOTE(random_state=0),
        SMOTENC([2], random_state=0),
        resampling_pipeline(SMOTE(random_state=0), TomekLinks()),
    ],
    ids=["SMOTE", "SMOTENC", "pipeline"],
)
def test_narrow_columns_give_the_values_of_wide_ones(sampler, dtype, convert):
    X, y = narrow_table(dtype), labels(60, 20)
    expected, _ = clone(sampler).fit_resample(X.astype("int64"), y)
    seen = as_pandas(seen_by(sampler, convert(X), y))
    assert set(seen.dtypes) == {np.dtype(dtype)}
    pd.testing.assert_frame_equal(seen.astype("int64"), as_pandas(expected), check_exact=True)


@pytest.mark.parametrize("dtype", ["UInt8", "Int64", "uint8[pyarrow]"])
def test_nullable_integers_keep_their_type(dtype):
    X, y = narrow_table("uint8"), labels(60, 20)
    expected, _ = SMOTE(random_state=0).fit_resample(X.astype("int64"), y)
    seen = seen_by(SMOTE(random_state=0), X.astype(dtype), y)
    pd.testing.assert_frame_equal(seen, expected.astype(dtype))


@pytest.mark.parametrize("sampler", [SVMSMOTE(out_step=1.0), RandomOverSampler(shrinkage=2)])
def test_values_beyond_a_columns_type_stop_at_its_limits(sampler):
    y = labels(60, 20)
    X = narrow_table("uint8").assign(a=lambda X: (X["a"] // 4 + 190 * y).astype("uint8"))
    sampler = clone(sampler).set_params(random_state=0)
    wide, _ = clone(sampler).fit_resample(X.astype("int64"), y)
    assert wide.to_numpy().max() > 255
    pd.testing.assert_frame_equal(seen_by(sampler, X, y), wide.clip(0, 255).astype("uint8"))


@pytest.mark.parametrize(
    ("sampler", "dtype"),
    [
        (SMOTE(), "float32"),
        (FunctionSampler(func=SMOTE().fit_resample, validate=False), "float32"),
        (SMOTENC([2]), "uint8"),
        (TomekLinks(), "uint8"),
    ],
)
def test_flat_unsigned_arrays_never_wrap(sampler, dtype):
    X = np.random.default_rng(0).integers(100, 120, (80, 3), dtype="uint8")
    seen = seen_by(sampler, X, labels(60, 20))
    assert seen.dtype == dtype
    assert 100 <= seen.min() <= seen.max() <= 119


@each_table
def test_a_bare_sampler_is_refused_just_the_tables_that_wrap(convert):
    X = narrow_table("uint8")
    wide_codes = X.astype({"code": "int64"})
    for sampler, table in [
        (SMOTE(), X),
        (SMOTE(), X.assign(code=X["code"] > 0)),
        (SMOTENC("auto"), X.assign(code=X["code"].astype(str).astype("category"))),
        (SMOTENC(["code"]), wide_codes),
        (SMOTENC([2]), wide_codes),
        (SMOTENC([False, False, True]), wide_codes),
    ]:
        with pytest.raises(ValueError, match=r"uint8.*wrap around"):
            check_integer_input(sampler, convert(table))
    check_integer_input(SMOTE(), convert(wide_codes))
    check_integer_input(TomekLinks(), convert(X))
    check_integer_input(SMOTENC(["code"]), convert(X.astype({"a": float})))


@pytest.mark.filterwarnings("ignore:.*eval_set.*deprecated")
@pytest.mark.parametrize("sampler", [SMOTE(random_state=0), RandomUnderSampler(random_state=0)])
def test_lightgbm_stops_early_on_its_eval_set(sampler, coded):
    X, y = coded
    booster = LGBMClassifier(n_estimators=300, min_child_samples=3, n_jobs=1, verbose=-1)
    params = {"eval_set": [(X[200:], y[200:])], "callbacks": [early_stopping(3, verbose=False)]}
    ours = ResampledClassifier(sampler, booster).fit(X[:200], y[:200], **params)
    theirs = ResamplingPipeline([("sampler", sampler), ("model", booster)])
    theirs.fit(X[:200], y[:200], **{f"model__{name}": value for name, value in params.items()})
    assert 0 < ours.estimator_.best_iteration_ < 100
    np.testing.assert_array_equal(ours.predict_proba(X), theirs.predict_proba(X))


@pytest.mark.parametrize("sampler", [SMOTE(random_state=0), RandomUnderSampler(random_state=0)])
def test_validation_rows_as_many_as_the_training_rows_are_not_resampled(sampler, table):
    X, y = table
    booster = HistGradientBoostingClassifier(max_iter=3, early_stopping=True)
    ours = ResampledClassifier(sampler, booster).fit(X[:150], y[:150], X_val=X[150:], y_val=y[150:])
    booster.fit(*sampler.fit_resample(X[:150], y[:150]), X_val=X[150:], y_val=y[150:])
    np.testing.assert_array_equal(ours.estimator_.validation_score_, booster.validation_score_)


def test_any_parameter_with_one_value_a_row_follows_it(table):
    X, y = table
    params = {"init_score": pd.Series(X[:, 0]), "names": ["a", "b"]}
    seen = ResampledClassifier(TomekLinks(), Keeper()).fit(X, y, **params).estimator_
    assert len(seen.X_) < len(X)
    np.testing.assert_array_equal(seen.params_["init_score"], seen.X_[:, 0])
    assert seen.params_["names"] is params["names"]
    with pytest.raises(ValueError, match=r"init_score.*SMOTE"):
        ResampledClassifier(SMOTE(), Keeper()).fit(X, y, **params)


def test_weights_reach_an_estimator_that_takes_them_by_keyword(table):
    X, y = table
    voter = VotingClassifier([("probe", Probe())])
    fitted = ResampledClassifier(RatioSubsampler(), voter).fit(X, y, np.abs(X[:, 0]))
    (seen,) = fitted.estimator_.estimators_
    np.testing.assert_array_equal(seen.weights_, np.abs(seen.X_[:, 0]))


@pytest.fixture
def routing():
    with config_context(enable_metadata_routing=True):
        yield


@pytest.mark.parametrize("name", ["sample_weight", "cost"])
def test_routed_weights_score_as_in_imbalanced_learn(name, table, routing):
    # imbalanced-learn does not resample weights, so only a sampler that keeps all rows compares.
    X, y = table
    request = {"sample_weight": True if name == "sample_weight" else name}
    model = LogisticRegression().set_fit_request(**request).set_score_request(**request)
    weights = {name: np.where(y == 2, 30.0, 1.0)}
    keep_all = RatioSubsampler(counts={})
    # Its pipeline cannot score with an alias.
    reference = resampling_pipeline(keep_all, model) if name == "sample_weight" else model
    ours, theirs, unweighted = (
        cross_validate(both, X, y, params=params)["test_score"]
        for both, params in [
            (ResampledClassifier(keep_all, model), weights),
            (reference, weights),
            (reference, {}),
        ]
    )
    np.testing.assert_array_equal(ours, theirs)
    assert (ours != unweighted).all()


def test_routed_weights_follow_their_rows_and_must_be_requested(table, routing):
    X, y = table
    weights = np.abs(X[:, 0])
    inner = make_pipeline(Probe().set_fit_request(sample_weight="cost"))
    model = make_pipeline(ResampledClassifier(RandomUnderSampler(), inner)).fit(X, y, cost=weights)
    seen = model[-1].estimator_[-1]
    np.testing.assert_array_equal(seen.weights_, np.abs(seen.X_[:, 0]))
    with pytest.raises(UnsetMetadataPassedError, match="Probe"):
        ResampledClassifier(RandomUnderSampler(), Probe()).fit(X, y, weights)


class FirstOfEachGroup(BaseEstimator):
    def fit_resample(self, X, y, groups=None):
        self.sample_indices_ = np.unique(groups, return_index=True)[1]
        return X[self.sample_indices_], y[self.sample_indices_]


def test_a_sampler_gets_the_metadata_that_it_requests(table, routing):
    X, y = table
    sampler = FirstOfEachGroup().set_fit_resample_request(groups=True)
    seen = ResampledClassifier(sampler, Probe()).fit(X, y, groups=np.arange(300) // 3).estimator_
    np.testing.assert_array_equal(seen.X_, X[::3])


def test_a_missing_label_among_strings_is_no_class():
    with pytest.raises(ValueError, match=r"missing label.*row 2"):
        ResampledClassifier(None, Keeper()).fit(np.eye(4), ["a", "b", np.nan, "a"])


@pytest.mark.parametrize("seed", [int, np.random.RandomState, np.random.default_rng])
def test_the_halves_of_fit_share_rows_between_estimators(seed, table):
    X, y = table
    weights = np.abs(X[:, 0])
    other = ResampledClassifier(RandomUnderSampler(), KNeighborsClassifier(), random_state=seed(3))
    halves, whole = (clone(other).set_params(estimator=Probe()) for _ in range(2))
    rows = TrainingRows(X, y, {"sample_weight": weights}, RowTrail(len(y)))
    fit_resampled(halves, *resample_for(other, rows))
    whole.fit(X, y, weights)
    np.testing.assert_array_equal(halves.estimator_.weights_, whole.estimator_.weights_)
    np.testing.assert_array_equal(halves.estimator_.model_.theta_, whole.estimator_.model_.theta_)


def test_a_trail_leads_through_several_samplers(table):
    X, y = table
    trail, params = RowTrail(len(y)), {"first": X[:, 0], "verbose": 1}
    assert trail.carry(params)["first"] is params["first"]
    for sampler in (RandomUnderSampler(sampling_strategy={0: 90}), RandomOverSampler()):
        X, y = sampler.fit_resample(X, y)
        trail = trail.after(sampler)
        np.testing.assert_array_equal(trail.carry(params)["first"], X[:, 0])
    for sampler in (SMOTE(), TomekLinks()):
        X, y = sampler.fit_resample(X, y)
        trail = trail.after(sampler)
        assert trail.carry({"verbose": 1}) == {"verbose": 1}
        with pytest.raises(ValueError, match=r"first.*SMOTE"):
            trail.carry(params)
