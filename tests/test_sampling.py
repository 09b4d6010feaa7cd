import numpy as np
import pandas as pd
import pytest
from imblearn.combine import SMOTETomek
from imblearn.over_sampling import ADASYN, SMOTE, BorderlineSMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline as resampling_pipeline
from imblearn.under_sampling import RandomUnderSampler, TomekLinks
from probes import Probe
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from imbalance_sk import ImageSampler, RatioSubsampler, ResampledClassifier
from imbalance_sk.exceptions import SamplingWarning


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
