import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from comparisons import words
from imblearn.over_sampling import SMOTE
from imblearn.under_sampling import RandomUnderSampler
from probes import Probe, noted
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix, fbeta_score, make_scorer
from sklearn.model_selection import (
    KFold,
    ShuffleSplit,
    StratifiedKFold,
    cross_val_predict,
)
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

import imbalance_sk as isk
from imbalance_sk import FactorialSearchCV
from imbalance_sk.exceptions import AnovaWarning, StudyError
from imbalance_sk.metrics import METRIC_NAMES

GRID = {"width": [2, 5, 8], "noise": [0.1, 3]}
TREE = DecisionTreeClassifier(random_state=0)
DEPTHS = {"max_depth": [1, 3, None], "criterion": ["gini", "entropy"], "class_weight": [None]}


def test_label_types_give_one_study(table):
    X, y = table
    expected = FactorialSearchCV(TREE, DEPTHS).fit(X, y).anova_
    for labels in (
        y.astype(object),
        y.astype(float),
        pd.Categorical(y),
        pd.Series(y, dtype="Int64"),
    ):
        pd.testing.assert_frame_equal(
            FactorialSearchCV(TREE, DEPTHS).fit(X, labels).anova_, expected
        )


def test_tables_come_from_one_prediction_a_trial(table, tmp_path):
    X, y = table
    probe = Probe(log=tmp_path / "log", random_state=0)
    scoring = {
        "g": "g_mean",
        "f": "f1_macro",
        "f2": make_scorer(fbeta_score, beta=2, average="macro"),
    }
    search = FactorialSearchCV(probe, GRID, scoring=scoring).fit(X, y)
    assert len(noted(probe.log, "predict")) == 30
    results = search.results_
    assert list(results)[:7] == [
        "param_width",
        "param_noise",
        "candidate",
        "split",
        "repeat",
        "status",
        "fit_time",
    ]
    assert list(search.anovas_) == [*scoring, *METRIC_NAMES]
    np.testing.assert_allclose(results["macro_f1"], results["f"])
    predicted = cross_val_predict(search.best_estimator_, X, y)
    winner = search.confusion_matrices_[results["candidate"] == search.best_index_]
    np.testing.assert_array_equal(winner.sum(axis=0), confusion_matrix(y, predicted))
    direct = isk.factorial_anova(
        results, "g", ["param_width", "param_noise"], subject="split", overlap=0.25
    )
    np.testing.assert_allclose(
        search.analyze(error="replicate").table["p_unc"], direct.table["p_unc"]
    )
    by_split = [isk.baseline_scores(y[a], y[b]) for a, b in StratifiedKFold().split(X, y)]
    pd.testing.assert_frame_equal(search.baselines_[list(METRIC_NAMES)], sum(by_split) / 5)

    restored = pickle.loads(pickle.dumps(search))
    noted(probe.log)
    other = restored.analyze("accuracy", order=1, error="residual")
    assert other.table["DF"].tolist() == [2, 1, 22]
    assert not noted(probe.log)
    assert restored.summary() == search.summary()


def test_one_split_without_predictions_uses_repeats_or_the_residual(table, tmp_path):
    one = ShuffleSplit(1, test_size=0.5)
    search = FactorialSearchCV(
        Probe(), GRID, cv=one, n_repeats=4, random_state=0, keep_predictions=False
    ).fit(*table)
    assert (search.analysis_.error, search.analysis_.overlap) == ("replicate", 0)
    assert search.anova_["DF_error"][0] == 6
    assert "that split only" in words(search)
    assert search.anova_["p_corr"][0] < 0.05
    assert "(clear" not in words(search)
    assert search.set_params(n_repeats=1, order=1).fit(*table).analysis_.error == "residual"
    with pytest.raises(AnovaWarning, match="no degrees of freedom"):
        FactorialSearchCV(Probe(log=tmp_path / "log"), GRID, cv=one, keep_predictions=False).fit(
            *table
        )
    assert not noted(tmp_path / "log")


def test_a_fraction_is_confirmed_outside_the_anova(table):
    grid = {"width": [1, 2, 3, 5, 8], "noise": [0, 1, 2, 4], "pause": [0, 1e-9, 2e-9]}
    settings = {"order": 1, "cv": 3, "random_state": 0}
    search = FactorialSearchCV(Probe(), grid, design="fractional", n_runs=20, **settings).fit(
        *table
    )
    found = search.cv_results_
    assert found["confirmation"].tolist() == [False] * 20 + [True] * 2
    assert not search.design_.duplicated().any()
    assert found["mean_test_score"][20:].min() > np.quantile(found["mean_test_score"], 0.7)
    assert search.best_score_ == found["mean_test_score"].max()
    listed = FactorialSearchCV(Probe(), grid, design=found["params"][:20], **settings).fit(*table)
    pd.testing.assert_frame_equal(listed.anova_, search.anova_)


def test_the_summary_leads_with_the_costliest_change_and_the_best_guess(table):
    grid = {"width": [1, 8], "mode": ["ok", "stuck"], "noise": [0.3, 0.35]}
    search = FactorialSearchCV(Probe(), grid, random_state=0).fit(*table)
    text = words(search)
    assert (
        text.index("- mode: stuck instead")
        < text.index("- width: 1 instead")
        < text.index("- noise")
    )
    assert f"Guessing scores {search.baselines_.loc['stratified', 'macro_f1']:.3f}" in text


def test_probability_metrics_have_the_class_shares_as_baseline(table):
    scoring = ["neg_log_loss", "roc_auc_ovr"]
    search = FactorialSearchCV(LogisticRegression(), {"C": [0.01, 1]}, scoring=scoring).fit(*table)
    shares = np.bincount(table[1]) / 300
    expected = [shares @ np.log(shares), 0.5]
    np.testing.assert_allclose(search.baselines_.loc["stratified", scoring], expected, atol=1e-3)


def test_the_minority_is_fixed_from_the_whole_y(table):
    X, y = table
    search = FactorialSearchCV(TREE, DEPTHS, scoring="minority_recall").fit(X, y)
    rows = np.r_[np.flatnonzero(y == 2), np.flatnonzero(y == 0)[:3]]
    assert search.minority_ == [2]
    assert search.score(X[rows], y[rows]) == (search.predict(X[y == 2]) == 2).mean()


def test_progress_shows_the_time_left(table, capsys):
    FactorialSearchCV(Probe(), GRID, verbose=1).fit(*table)
    assert "30/30 [00:00<00:00" in capsys.readouterr().err.replace("00:01<", "00:00<")


def test_groups_stay_apart_by_default(table):
    X, y = table
    groups = np.arange(300) // 3
    X = np.column_stack([X, groups])

    def shared_groups(model, X_test, _):
        return {"n": len(set(model.X_[:, -1]) & set(X_test[:, -1]))}

    with pytest.warns(AnovaWarning):
        search = FactorialSearchCV(Probe(), GRID, scoring=shared_groups).fit(X, y, groups=groups)
    assert search.results_["n"].tolist() == [0] * 30


@pytest.mark.parametrize("routing", [False, True])
def test_weights_follow_rows_through_samplers(routing, table):
    X, y = table
    with sklearn.config_context(enable_metadata_routing=routing):
        probe = Probe().set_fit_request(sample_weight=True) if routing else Probe()
        weights = {"sample_weight" if routing else "probe__sample_weight": np.abs(X[:, 0])}
        steps = [("a", isk.RatioSubsampler(3)), ("b", RandomUnderSampler()), ("probe", probe)]

        def aligned(model, X, y):
            assert (model[-1].weights_ == np.abs(model[-1].X_[:, 0])).all()
            return model.score(X, y)

        search = FactorialSearchCV(Pipeline(steps), {"probe__width": [2, 8]}, scoring=aligned)
        assert aligned(search.fit(X, y, **weights).best_estimator_, X, y) > 0.5
        with pytest.raises(StudyError, match="sample_weight cannot follow the rows through SMOTE"):
            search.set_params(estimator__b=SMOTE()).fit(X, y, **weights)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"param_grid": {"widht": [1, 2]}}, "Did you mean 'width'"),
        ({"param_grid": {"width": [], "noise": [1, 2]}}, r"\['width'\] is empty"),
        ({"param_grid": {"mode": [{0: 1}, {0: 1}]}}, "repeated level"),
        ({"param_grid": {"width": [2]}}, "no factor"),
        ({"param_grid": {"mode": "ok"}}, "list of levels"),
        ({"param_grid": [GRID, "width"]}, "a dict or a list of dicts"),
        ({"max_trials": 10}, "at least 16"),
        ({"max_time": 0}, "max_time"),
        ({"keep_predictions": "all"}, "keep_predictions"),
        ({"error": "rows", "keep_predictions": False}, "keep_predictions"),
        ({"param_grid": {f"p{i}": range(10) for i in range(30)}}, 'design="fractional"'),
        ({"n_repeats": 10**5}, 'design="fractional"'),
        ({"scoring": "macro_f2"}, "Did you mean 'macro_f1'"),
        ({"scoring": "f1"}, "f1_macro"),
        ({"refit": "g_maen"}, "Did you mean 'g_mean'"),
        ({"minority": 9}, r"minority names \[9\]"),
        ({"cv": 40}, r"test rows of split \d+ lack class 2.*macro_f1"),
        ({"cv": [(np.array([0]), np.arange(1, 300))]}, "training rows of split 0 lack class"),
        ({"cv": KFold(), "groups": np.arange(300) % 50}, "cv ignores groups"),
        (
            {"cv": [(np.arange(200), np.arange(200, 300))], "groups": np.arange(300) % 7},
            "both sides",
        ),
        ({"design": "fractional", "n_runs": 5}, "at least 6"),
        ({"error": "pooled"}, "replicate"),
    ],
)
def test_bad_input_is_refused_before_training(settings, message, table, tmp_path):
    settings = {"param_grid": GRID, **settings}
    groups = settings.pop("groups", None)
    with pytest.raises((ValueError, TypeError), match=message):
        FactorialSearchCV(Probe(log=tmp_path / "log"), **settings).fit(*table, groups=groups)
    assert not noted(tmp_path / "log")


def test_a_bare_smote_never_gets_unsigned_integers(digits):
    X, y = digits[0].reshape(400, -1), digits[1]
    pipeline = Pipeline([("cap", isk.RatioSubsampler()), ("sampler", None), ("model", TREE)])
    with pytest.raises(ValueError, match=r"uint8.*ImageSampler\(SMOTE"):
        FactorialSearchCV(pipeline, {"sampler": [None, SMOTE()]}).fit(X, y)
    pipeline.set_params(cap=sklearn.preprocessing.FunctionTransformer(np.uint8), sampler=SMOTE())
    with pytest.raises(StudyError, match="ImageSampler"):
        FactorialSearchCV(pipeline, {"model__max_depth": [2, 3]}).fit(X / 1, y)


def test_a_thousand_classes_keep_only_the_cells_that_occur():
    y = np.arange(4000) % 1000
    X = np.column_stack([y, np.random.default_rng(0).normal(size=4000)])
    search = FactorialSearchCV(Probe(), {"noise": [0.1, 0.2, 0.4]}, cv=2, refit=False).fit(X, y)
    assert search.confusion_matrices_.shape == (6, 1000, 1000)
    assert search.confusion_matrices_[-1].sum() == 2000
    assert len(pickle.dumps(search)) < 500_000
