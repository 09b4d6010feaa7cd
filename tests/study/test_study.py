"""Questions that a study answers afterwards, from its predictions."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from comparisons import words
from probes import PIPELINE_GRID, Probe, pipeline_study
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold, cross_val_predict
from sklearn.svm import LinearSVC

from imbalance_sk import FactorialSearchCV, recall_at

GRID = {"C": [0.001, 0.02, 1], "class_weight": [None, "balanced"]}


@pytest.fixture(scope="module")
def search(binary):
    return FactorialSearchCV(LogisticRegression(), GRID, cv=3).fit(*binary)


@pytest.mark.parametrize(
    "metric",
    [
        "jaccard",
        "roc_auc",
        "pr_auc",
        "neg_log_loss",
        recall_at(fpr=0.1),
        make_scorer(fbeta_score, beta=2),
    ],
)
def test_a_new_metric_gives_what_asking_for_it_would_have(metric, search, binary):
    asked = FactorialSearchCV(LogisticRegression(), GRID, cv=3, scoring=metric).fit(*binary)
    pd.testing.assert_frame_equal(search.study_.analyze(metric).table, asked.anova_)
    # Only the advice on how to tune differs, since it must first make the metric primary.
    afterwards = re.sub(
        r"Pass .*, threshold=", "Pass threshold=", words(search.study_.about(metric))
    )
    assert afterwards == words(asked)


def test_predictions_are_the_out_of_fold_ones(search, binary):
    X, y = binary
    table = search.study_.predictions().sort_values("row")
    assert list(table) == [
        "row",
        "split",
        "repeat",
        "true",
        "predicted",
        "probability_0",
        "probability_1",
    ]
    np.testing.assert_array_equal(table["true"], y)
    for method, columns in (("predict", "predicted"), ("predict_proba", list(table)[-2:])):
        expected = cross_val_predict(search.best_estimator_, X, y, cv=3, method=method)
        np.testing.assert_allclose(table[columns], expected)
    margins = FactorialSearchCV(LinearSVC(), {"C": [0.001, 1]}).fit(X, y).study_.predictions(0)
    np.testing.assert_array_equal(margins["decision"] > 0, margins["predicted"])


def test_a_study_pickles_without_estimator_or_features_and_ignores_set_params(binary):
    scoring = {"own": make_scorer(lambda a, b: np.mean(a == b)), "f": "macro_f1"}
    search = FactorialSearchCV(LogisticRegression(), GRID, cv=2, scoring=scoring, refit="f").fit(
        *binary
    )
    before, pickled = search.summary(), pickle.dumps(search.study_)
    assert b"sklearn.linear_model" not in pickled
    assert binary[0][0, 0].tobytes() not in pickled
    assert pickle.loads(pickled).summary() == before
    search.set_params(alpha=0.5, order=1, param_grid={"tol": [1, 2]}, n_repeats=9)
    assert search.summary() == before
    assert search.analyze("accuracy").order == 2


@pytest.mark.parametrize(
    ("keep", "metric", "message"),
    [
        ("labels", "roc_auc", "probabilities or decision values.*keep_predictions='scores'"),
        ("labels", "roc_auc_ovr", "probabilities.*keep_predictions='scores'"),
        (False, "jaccard", "keep_predictions"),
        ("scores", lambda model, X, y: 0, "needs the fitted model"),
        ("scores", "pr_auk", "Did you mean 'pr_auc'"),
    ],
)
def test_what_was_not_kept_is_named(keep, metric, message, binary):
    search = FactorialSearchCV(LogisticRegression(), GRID, cv=2, keep_predictions=keep).fit(*binary)
    assert search.analysis_.error == ("rows" if keep else "replicate")
    with pytest.raises((ValueError, TypeError), match=message):
        search.analyze(metric)


def test_keeping_labels_saves_the_second_call(binary, tmp_path):
    class Counted(LogisticRegression):
        def predict_proba(self, X):
            calls.append(len(X))
            return super().predict_proba(X)

    for keep, n_calls in (("labels", 0), ("scores", 4)):
        calls = []
        FactorialSearchCV(Counted(), {"C": [0.01, 1]}, cv=2, keep_predictions=keep).fit(*binary)
        assert len(calls) == n_calls


@pytest.mark.parametrize("journal", [None, "study.jsonl"])
def test_predictions_past_the_limit_go_to_disk(journal, search, binary, tmp_path, monkeypatch):
    monkeypatch.setattr("imbalance_sk.trials._storage.MOST_BYTES_IN_MEMORY", 4000)
    path = journal and tmp_path / journal
    study = FactorialSearchCV(LogisticRegression(), GRID, cv=3, journal=path).fit(*binary).study_
    assert sum(hasattr(trial.predictions, "load") for trial in study.record.trials) == 17
    pickled = pickle.dumps(study)
    assert study.summary("pr_auc") == search.summary("pr_auc")
    for file in tmp_path.rglob("*.bin"):
        file.unlink()
    assert pickle.loads(pickled).summary("pr_auc") == search.summary("pr_auc")


def test_a_row_counts_once_however_often_it_was_tested(table):
    cv = RepeatedStratifiedKFold(n_splits=2, n_repeats=2)
    search = FactorialSearchCV(Probe(), {"width": [2, 8]}, cv=cv, n_repeats=3).fit(*table)
    np.testing.assert_allclose(search.class_report()["support"], np.bincount(table[1]))


class StopsAt(Probe):
    n_fits_left = 0

    def fit(self, X, y):
        StopsAt.n_fits_left -= 1
        if StopsAt.n_fits_left < 0:
            raise KeyboardInterrupt
        return super().fit(X, y)


@pytest.mark.parametrize("settings", [{}, {"n_repeats": 2}, {"max_trials": 22}])
@pytest.mark.parametrize("n_fits", [1, 2, 5, 6, 15, 20])
def test_a_stopped_study_reports_what_is_complete(n_fits, settings, table, tmp_path):
    grid = {"width": [1, 4, 8], "noise": [0.1, 2]}
    search = FactorialSearchCV(StopsAt(), grid, random_state=0, **settings)
    StopsAt.n_fits_left = n_fits
    with pytest.raises(KeyboardInterrupt):
        search.fit(*table)
    assert search.study_.is_partial
    assert len(search.results_) == n_fits
    assert "This study is partial" in words(search.study_)
    if n_fits in (1, 15):
        assert "partial" in search.study_.report(tmp_path / "partial.html").read_text("utf-8")
    if n_fits == 15 and not settings:
        first_two = list(StratifiedKFold().split(*table))[:2]
        whole = FactorialSearchCV(Probe(), grid, cv=first_two, random_state=0).fit(*table)
        np.testing.assert_allclose(search.anova_["SS"], whole.anova_["SS"])


def test_shared_stages_and_loose_trials_run_split_by_split(table, tmp_path):
    grid = PIPELINE_GRID | {"first": [None, pipeline_study().estimator["first"]], "second": [None]}
    grid = {name: levels for name, levels in grid.items() if "__by" not in name}
    pipeline_study(journal=tmp_path / "j").set_params(param_grid=grid, cv=3).fit(*table)
    assert pd.read_json(tmp_path / "j", lines=True)["split"].is_monotonic_increasing
