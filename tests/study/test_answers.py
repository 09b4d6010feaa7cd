"""What a study hands out is right, can be used as it is, and cannot change the study."""

import re

import numpy as np
import pandas as pd
import pytest
from comparisons import words
from scipy import stats
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import make_scorer, recall_score, roc_auc_score, roc_curve
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from imbalance_sk import (
    FactorialSearchCV,
    cost_scorer,
    g_mean_score,
    get_scorer,
    precision_at,
    recall_at,
)

TREES = {"max_depth": [1, None], "class_weight": [None, {0: 1, 1: 9}]}


def test_weights_do_not_change_which_class_is_the_minority(binary):
    X, y = binary
    model, weights = LogisticRegression().fit(X, y), np.where(y == 1, 25.0, 1.0)
    flags = model.predict(X)
    recall = get_scorer("minority_recall")(model, X, y, sample_weight=weights)
    assert recall == pytest.approx(recall_score(y, flags))
    cost = cost_scorer({"fn": 20, "fp": 1})(model, X, y, sample_weight=weights)
    assert -cost == pytest.approx(np.average(20 * (y > flags) + (y < flags), weights=weights))
    for scorer in (recall_at(fpr=0.1), recall_at(fpr=0.1, minority=1)):
        assert scorer(model, X, y, sample_weight=weights) == recall_at(fpr=0.1)(model, X, y)
    true, predicted, heavy = [0, 0, 0, 1, 1, 2], [0, 0, 1, 1, 0, 0], [1, 1, 1, 1, 1, 25]
    assert g_mean_score(true, predicted, average="minority", sample_weight=heavy) == 0


def recall_at_a_fifth(y, scores):
    rates, recalls, _ = roc_curve(y, scores, drop_intermediate=False)
    return recalls[rates <= 0.2].max()


@pytest.mark.filterwarnings("ignore::imbalance_sk.exceptions.BaselineWarning")
def test_random_ranking_is_the_baseline_of_every_ranking_metric():
    X, y = np.random.default_rng(0).normal(size=(2000, 3)), np.arange(2000) % 10 == 0
    scoring = {
        "fpr": recall_at(fpr=0.2),
        "recall": precision_at(recall=0.5),
        "precision": recall_at(precision=0.05),
        "area": "roc_auc",
        "mean": "pr_auc",
        "own": make_scorer(recall_at_a_fifth, response_method="predict_proba"),
    }
    search = FactorialSearchCV(LogisticRegression(), {"C": [1e-4, 1]}, scoring=scoring).fit(X, y)
    best = search.baselines_[list(scoring)].max()
    assert best[:-1].tolist() == pytest.approx([0.2, 0.1, 1, 0.5, 0.1])
    assert best["own"] == pytest.approx(0.2, abs=0.05)
    assert "Random ranking scores 0.200." in words(search)


@pytest.mark.parametrize(
    ("distribution", "levels"),
    [
        (stats.loguniform(1e-4, 1), "[0.0001, 0.001, 0.01, 0.1, 1.0]"),
        (stats.randint(1, 4), "[1, 2, 3]"),
        (stats.expon(), "[0.0513, 0.288, 0.693, 1.39, 3.0]"),
    ],
)
def test_a_distribution_gets_the_levels_to_write(distribution, levels, binary):
    with pytest.raises(ValueError, match=rf"param_grid\['C'\].*{re.escape(levels)}"):
        FactorialSearchCV(LogisticRegression(), {"C": distribution}).fit(*binary)


def vandalise(value):
    if isinstance(value, pd.DataFrame):
        for cell in value.to_numpy(object).ravel():
            vandalise(cell)
        value.sort_values(value.columns[-1], inplace=True, key=lambda c: -np.arange(len(c)))
        value.iloc[:] = value.iloc[::-1].to_numpy()
        value.drop(columns=value.columns[0], inplace=True)
    elif isinstance(value, np.ndarray) and value.flags.writeable:
        value[...] = np.roll(value, 1)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            vandalise(item)
        value.clear()


@pytest.mark.filterwarnings("ignore:The inplace keyword")
def test_nothing_that_a_user_is_handed_changes_the_study(binary, tmp_path):
    (X, y), weights = binary, np.ones(250)
    grid = {"max_depth": [1, None], "class_weight": [{0: 1, 1: 2}, {0: 1, 1: 9}]}
    search = FactorialSearchCV(DecisionTreeClassifier(), grid, random_state=0)
    labels = y[:250].copy()
    search.fit(X[:250], labels, sample_weight=weights)
    evaluation, study = search.evaluate(X[250:], y[250:]), search.study_

    def state():
        tables = study.anova, study.results, study.baselines, study.recommendations()
        return study.report(tmp_path / "r.html").read_text(), [t.to_csv() for t in tables]

    before = state()
    weights[:50], labels[:] = 9, labels[::-1]
    for value in (
        *(getattr(search, name) for name in ("anova_", "anovas_", "results_", "baselines_")),
        *(search.cv_results_, search.design_, search.minority_, search.versions_, evaluation),
        *(study.best_params, study.metrics, study.recommendations(), study.predictions()),
        *(study.confusion_matrix(), study.class_report(), study.evaluation, grid),
        *(search.confusion_matrices_.classes, search.analysis_.table, search.analysis_.evidence),
    ):
        vandalise(value)
    assert state() == before
    assert study.summary("pr_auc") == type(study)(study.record).summary("pr_auc")


def test_levels_come_back_as_real_values_or_as_their_names(binary):
    search = FactorialSearchCV(DecisionTreeClassifier(), TREES, random_state=0).fit(*binary)
    study = search.study_
    assert study.best_params == search.best_params_
    assert DecisionTreeClassifier(**study.best_params).fit(*binary).get_depth() > 0
    for name, row in study.recommendations().iterrows():
        assert sorted(row["keep"] + row["avoid"], key=TREES[name].index) == TREES[name]
        assert row["winner"] == search.best_params_[name]
    named = {"max_depth": {"stump": 1, "whole": None}}
    study = FactorialSearchCV(DecisionTreeClassifier(), named, random_state=0).fit(*binary).study_
    assert study.best_params == {"max_depth": "whole"}


@pytest.mark.parametrize(
    ("metric", "advice"),
    [
        (None, 'Pass threshold="tune"'),
        ("minority_f1", 'Pass scoring="minority_f1", threshold="tune"'),
        (cost_scorer({"fn": 20, "fp": 1}), "Pass this metric's scorer as scoring, threshold="),
    ],
)
def test_the_advice_to_tune_names_the_metric_that_it_is_about(metric, advice, binary):
    search = FactorialSearchCV(LogisticRegression(), {"C": [0.001, 0.03]}).fit(*binary)
    assert advice in " ".join(search.summary(metric).split())
    followed = clone(search).set_params(scoring=metric, threshold="tune").fit(*binary)
    assert followed.best_score_ > search.study_.about(metric).best_score + 0.05


class Coarse(SGDClassifier):
    """Its probabilities rank rows otherwise than its decision values, as an SVC's can."""

    def predict_proba(self, X):
        risk = (self.decision_function(X) > 0).astype(float)
        return np.column_stack([1 - risk, risk])


@pytest.mark.parametrize(
    "metric",
    ["roc_auc", "pr_auc", make_scorer(roc_auc_score, response_method="decision_function")],
)
def test_a_metric_asked_afterwards_reads_the_scores_that_it_prefers(metric, binary):
    search = FactorialSearchCV(Coarse(random_state=0), {"alpha": [0.01, 0.1]})
    asked = clone(search).set_params(scoring=metric).fit(*binary)
    assert search.fit(*binary).study_.about(metric).best_score == asked.best_score_
    assert "decision" in search.study_.predictions()


def test_a_metric_of_scores_that_were_not_kept_says_so(binary):
    search = FactorialSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 9]}).fit(*binary)
    with pytest.raises(ValueError, match="needs decision values, which this study did not keep"):
        search.analyze(make_scorer(roc_auc_score, response_method="decision_function"))
