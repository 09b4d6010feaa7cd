"""Early stopping behind a sampler: the validation rows are held out before it."""

import numpy as np
import pandas as pd
import pytest
from imblearn.combine import SMOTEENN
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import Pipeline, make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn import config_context
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import balanced_accuracy_score, recall_score
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from imbalance_sk import (
    CNNClassifier,
    FactorialSearchCV,
    ImageSampler,
    RatioSubsampler,
    ResampledClassifier,
)

# The labels are noise, about which a search rightly warns.
pytestmark = [
    pytest.mark.filterwarnings(f"ignore::imbalance_sk.exceptions.{kind}")
    for kind in ("AnovaWarning", "BaselineWarning")
]

NOISE = np.random.default_rng(0).normal(size=(300, 20))
LABELS = np.where(np.arange(300) % 5 == 0, "rare", "common")


class Watched(CNNClassifier):
    """Keeps what its `fit` was given."""

    def fit(self, X, y, sample_weight=None, **validation):
        self.given_ = {"X": X, "y": y, "sample_weight": sample_weight, **validation}
        return super().fit(X, y, sample_weight, **validation)


def network(**settings):
    base = {"filters": (), "hidden_units": 8, "max_steps": 2, "precision": "float32"}
    return Watched(**base | {"early_stopping": True, "random_state": 0} | settings)


def network_of(model):
    while not isinstance(model, CNNClassifier):
        model = model[-1] if hasattr(model, "steps") else model.estimator_
    return model


def doubled():
    return FunctionTransformer(lambda X: 2 * X)


def in_a_search(model, **fit_params):
    """Return the fitted models of the trials, and last that of the refit."""
    fitted = []

    def scoring(model, X, y):
        fitted.append(model)
        return model.score(X, y)

    [rate] = [name for name in model.get_params() if name.endswith("__lr")]
    search = FactorialSearchCV(model, {rate: [0.01, 0.1]}, scoring=scoring, cv=2, random_state=0)
    search.fit(NOISE, LABELS, **fit_params)
    return [*fitted, search.best_estimator_]


def positions(rows):
    """Return where in `NOISE` each doubled row is, or -1."""
    known = {row.tobytes(): i for i, row in enumerate(2 * NOISE)}
    return np.array([known.get(row.tobytes(), -1) for row in rows])


def test_noise_scores_as_noise_on_the_validation_rows():
    cnn = network(hidden_units=128, max_steps=80, lr=0.02, validation_fraction=0.3)
    model = ResampledClassifier(SMOTE(random_state=0), cnn)
    leaky = make_pipeline(SMOTE(random_state=0), clone(cnn)).fit(NOISE, LABELS)
    assert max(leaky[-1].history_[:, "valid_score"]) > 0.8
    assert max(model.fit(NOISE, LABELS).estimator_.history_[:, "valid_score"]) < 0.65


class OwnResampled(ResampledClassifier):
    pass


LAYOUTS = {
    "wrapped": lambda s, cnn: ResampledClassifier(s, make_pipeline(doubled(), cnn)),
    "subclass": lambda s, cnn: OwnResampled(s, make_pipeline(doubled(), cnn)),
    "steps": lambda s, cnn: make_pipeline(s, doubled(), cnn),
    "wrapped last": lambda s, cnn: make_pipeline(doubled(), ResampledClassifier(s, cnn)),
    "nested": lambda s, cnn: make_pipeline(s, make_pipeline(doubled(), cnn)),
    "inside": lambda s, cnn: ResampledClassifier(None, make_pipeline(s, doubled(), cnn)),
    "twice": lambda s, cnn: make_pipeline(s, doubled(), ResampledClassifier(clone(s), cnn)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_sampler_sees_a_validation_row_in_a_trial_or_the_refit(layout):
    fitted = in_a_search(LAYOUTS[layout](SMOTE(), network()))
    assert len(fitted) == 5
    for model, n_rows in zip(fitted, [150] * 4 + [300], strict=True):
        given = network_of(model).given_
        held, trained = positions(given["X_val"]), positions(given["X"])
        assert held.min() >= 0
        assert list(given["y_val"]) == list(LABELS[held])
        assert np.mean(LABELS[held] == "rare") == 0.2
        assert len({*held, *trained} - {-1}) == n_rows == 10 * len(held)
        assert np.sum(trained >= 0) == n_rows - len(held)
        # Each new row is a mixture of two training rows, and so of no validation row.
        made = given["X"][trained < 0]
        sources = given["X"][(trained >= 0) & (given["y"] == "rare")]
        assert all(lies_between_two(row, sources) for row in made[:5])


def lies_between_two(row, sources):
    directions = (sources - row) / np.linalg.norm(sources - row, axis=1, keepdims=True)
    return (directions @ directions.T).min() == pytest.approx(-1)


@pytest.mark.parametrize(
    "sampler", [SMOTE(), ImageSampler(SMOTE()), RandomOverSampler(), RatioSubsampler()], ids=repr
)
def test_images_are_validated_on_the_rows_that_no_sampler_would_give(sampler, digits):
    X, y = digits[0], digits[1] == 0
    cnn = ResampledClassifier(sampler, network()).fit(X, y).estimator_
    X_val, y_val = cnn.given_["X_val"], cnn.given_["y_val"]
    assert (X_val.shape, X_val.dtype, y_val.sum()) == ((40, 8, 8), np.uint8, 4)
    alone = network().fit(X, y)
    score = balanced_accuracy_score(y_val, alone.predict(X_val))
    assert max(alone.history_[:, "valid_score"]) == pytest.approx(score)


@pytest.mark.parametrize("routing", [False, True])
def test_weights_follow_both_kinds_of_rows(routing):
    weights = np.arange(300.0) * (np.arange(300) % 3 > 0)
    with config_context(enable_metadata_routing=routing):
        cnn = network().set_fit_request(sample_weight="cost") if routing else network()
        inner = Pipeline([("double", doubled()), ("cnn", cnn)])
        params = {"cost" if routing else "cnn__sample_weight": weights}
        fitted = in_a_search(Pipeline([("copy", RandomOverSampler()), *inner.steps]), **params)
        fitted.append(ResampledClassifier(RandomOverSampler(), inner).fit(NOISE, LABELS, **params))
    for cnn in map(network_of, fitted):
        given = cnn.given_
        held, trained = positions(given["X_val"]), positions(given["X"])
        assert not set(held) & set(trained)
        assert weights[held].all()
        np.testing.assert_array_equal(given["sample_weight"], weights[trained])
        score = balanced_accuracy_score(
            given["y_val"], cnn.predict(given["X_val"]), sample_weight=weights[held]
        )
        assert max(cnn.history_[:, "valid_score"]) == pytest.approx(score)


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_sampler_is_shared_only_by_trials_with_the_same_holdout(wrapped, monkeypatch):
    n_runs, fit_resample = [], SMOTE.fit_resample

    def counting(*arguments):
        n_runs.append(1)
        return fit_resample(*arguments)

    monkeypatch.setattr(SMOTE, "fit_resample", counting)
    model = Pipeline([("sampler", SMOTE(random_state=0)), ("estimator", network())])
    if wrapped:
        model = ResampledClassifier(SMOTE(), network(random_state=None), random_state=1)
    grid = {
        "estimator__early_stopping": [False, True],
        "estimator__validation_fraction": [0.1, 0.3],
        "estimator__lr": [0.01, 0.1],
    }
    search = FactorialSearchCV(model, grid, scoring="neg_log_loss", cv=2, refit=False)
    shared = search.fit(NOISE, LABELS).cv_results_["mean_test_score"]
    assert len(n_runs) == 2 * 3
    if not wrapped:
        model = ResampledClassifier(*(step for _, step in model.steps))
    alone = GridSearchCV(model, grid, scoring="neg_log_loss", cv=2, refit=False).fit(NOISE, LABELS)
    np.testing.assert_allclose(shared, alone.cv_results_["mean_test_score"], rtol=1e-6)


@pytest.mark.parametrize(
    "thin",
    [
        RatioSubsampler(counts={"common": 120, "rare": 20}),
        RandomUnderSampler(sampling_strategy={"common": 120, "rare": 20}),
    ],
)
def test_validation_rows_come_from_the_thinned_data(thin):
    for model in in_a_search(make_pipeline(thin, SMOTE(), network())):
        assert np.unique(model[-1].given_["y_val"], return_counts=True)[1].tolist() == [12, 2]


def test_the_minority_is_that_of_the_rows_before_the_sampler():
    model = ResampledClassifier(SMOTEENN(random_state=0), network(scoring="minority_recall"))
    cnn = model.fit(NOISE, LABELS).estimator_
    assert np.mean(cnn.given_["y"] == "rare") > 0.5
    common, rare = recall_score(cnn.given_["y_val"], cnn.predict(cnn.given_["X_val"]), average=None)
    assert max(cnn.history_[:, "valid_score"]) == pytest.approx(rare) != common
    assert cnn.scoring == "minority_recall"


def test_a_table_keeps_its_columns_and_validation_rows_do_not_set_the_scale():
    frame = pd.DataFrame(NOISE).add_prefix("x")
    scale = StandardScaler().set_output(transform="pandas")
    model = ResampledClassifier(RandomOverSampler(), make_pipeline(scale, network()))
    given = network_of(model.fit(frame, pd.Series(LABELS))).given_
    np.testing.assert_allclose(given["X"].mean(), 0, atol=1e-9)
    expected = model.estimator_[0].transform(frame.loc[given["X_val"].index])
    pd.testing.assert_frame_equal(given["X_val"], expected)


def test_validation_rows_of_the_users_own_replace_the_holdout():
    X_val, y_val = NOISE[:40] + 1, LABELS[:40]
    model = ResampledClassifier(SMOTE(), network()).fit(NOISE, LABELS, X_val=X_val, y_val=y_val)
    assert model.estimator_.given_["X_val"] is X_val
    assert len(model.estimator_.given_["X"]) == 2 * 240


def test_other_libraries_estimators_score_as_in_a_grid_search():
    booster = HistGradientBoostingClassifier(early_stopping=True, max_iter=3, random_state=0)
    model = Pipeline([("smote", SMOTE(random_state=0)), ("booster", booster)])
    ours, theirs = (
        kind(model, {"booster__max_depth": [1, 2]}, scoring="neg_log_loss", cv=2, refit=False)
        .fit(NOISE, LABELS)
        .cv_results_["mean_test_score"]
        for kind in (FactorialSearchCV, GridSearchCV)
    )
    np.testing.assert_allclose(ours, theirs)
