"""Estimates, costs and ties against true scores that are known."""

import numpy as np
import pandas as pd
import pytest
from comparisons import words
from planted import study_of
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from imbalance_sk import FactorialSearchCV, Study

pytestmark = pytest.mark.filterwarnings("ignore::imbalance_sk.exceptions.AnovaWarning")


def test_costs_and_bounds_cover_the_truth_about_as_often_as_they_say():
    covered, bounded, scored, wrong = [], [], [], []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        skill = 0.75 + rng.normal(0, 0.04, (3, 1)) + rng.normal(0, 0.02, (1, 3))
        skill += rng.normal(0, 0.01, (3, 3))
        study = study_of(skill, random_state=seed, refit=False).study_
        own = skill[tuple(study.best_params.values())]
        for change in study.changes().itertuples():
            cost = own - skill[tuple((study.best_params | {change.factor: change.level}).values())]
            covered.append(change.low <= cost <= change.high)
            wrong += [cost < 0] * change.worse
        bounded.append(skill.max() - own <= study.shortlist(1)["loss_high"].item())
        expected = study.expected_score()
        scored.append((expected.value - own, expected.low <= own <= expected.high))
    assert 0.85 <= np.mean(covered) <= 0.97
    assert np.mean(bounded) >= 0.9
    assert len(wrong) > 30
    assert np.mean(wrong) <= 0.05
    bias, coverage = np.mean(scored, axis=0)
    assert abs(bias) < 0.01
    assert coverage >= 0.9


@pytest.mark.parametrize("keep_predictions", ["scores", False])
def test_without_a_real_effect_nothing_is_to_be_avoided_and_all_are_tied(keep_predictions):
    searches = [
        study_of(np.full((3, 3, 2), 0.75), random_state=seed, keep_predictions=keep_predictions)
        for seed in range(25)
    ]
    assert sum(search.study_.changes()["worse"].any() for search in searches) <= 2
    assert np.mean([search.cv_results_["tied_with_best"] for search in searches]) >= 0.95


class Thresholded(ClassifierMixin, BaseEstimator):
    """Flags rows by one of several equally good features, or flags nothing."""

    def __init__(self, feature=0, works=True):
        self.feature, self.works = feature, works

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return ((X[:, self.feature] > 0.75) & self.works).astype(int)

    def decision_function(self, X):
        return X[:, self.feature] * self.works - 0.75


@pytest.mark.parametrize("metric", ["minority_f1", "pr_auc"])
def test_equal_candidates_stay_tied_beside_stuck_ones_which_are_not(metric):
    ties, y = [], (np.arange(300) % 5 == 0).astype(int)
    for seed in range(20):
        X = np.random.default_rng(seed).normal(size=(300, 8)) + 1.5 * y[:, None]
        grid = {"feature": list(range(8)), "works": [True, False]}
        search = FactorialSearchCV(Thresholded(), grid, scoring=metric).fit(X, y)
        ties.append(search.cv_results_["tied_with_best"].reshape(8, 2))
        assert search.study_.recommendations().loc["works", "avoid"] == [False]
    working, stuck = np.mean(ties, axis=(0, 1))
    assert working >= 0.95
    assert stuck == 0


def test_a_budget_estimates_the_neighbours_that_it_did_not_run():
    skill = 0.6 + np.add.outer(np.add.outer([0, 0.1, 0.2, 0.3], np.zeros(6)), np.zeros(6))
    search = study_of(skill, max_trials=70, order=1)
    changes = search.study_.changes().query("factor == 'a'")
    assert len(search.cv_results_["params"]) < 70
    assert changes["cost"].tolist() == pytest.approx([0.3, 0.2, 0.1], abs=0.07)
    assert changes["worse"][:2].all()


def test_a_grid_of_a_million_is_never_listed(binary, monkeypatch):
    monkeypatch.delattr("imbalance_sk.design.Grid.all_candidates")
    grid = {
        "max_depth": list(range(1, 11)),
        "min_samples_leaf": list(range(1, 11)),
        "min_samples_split": list(range(2, 12)),
        "max_leaf_nodes": list(range(2, 12)),
        "ccp_alpha": list(np.linspace(0, 0.01, 10)),
        "min_impurity_decrease": list(np.linspace(0, 0.01, 10)),
    }
    search = FactorialSearchCV(DecisionTreeClassifier(), grid, max_trials=120, order=1).fit(*binary)
    assert search.study_.changes()["cost"].notna().sum() == 6 * 9
    assert "What matters" in search.summary()


def test_a_study_that_is_estimated_in_batches_gives_the_same_advice(monkeypatch):
    skill = 0.6 + np.add.outer([0, 0.1, 0.2, 0.3], np.zeros(8))
    whole = study_of(skill).study_.changes()
    monkeypatch.setattr("imbalance_sk.analysis._true_scores._BATCH", 12)
    search = study_of(skill)
    np.testing.assert_allclose(search.study_.changes()["cost"], whole["cost"], atol=0.03)
    tied = search.cv_results_["tied_with_best"].reshape(4, 8)
    assert tied[3].mean() > 0.8
    assert not tied[:2].any()


def test_a_parent_changes_to_the_best_of_its_other_branch(binary):
    grids = [
        {"model": {"linear": LogisticRegression()}, "model__C": [1e-4, 1]},
        {"model": {"tree": DecisionTreeClassifier()}, "model__max_depth": [1, 6]},
    ]
    study = (
        FactorialSearchCV(Pipeline([("model", None)]), grids, random_state=0).fit(*binary).study_
    )
    best = study.shortlist(None).groupby("param_model")["estimate"].max()
    [change] = study.changes().query("factor == 'model'").to_dict("records")
    assert change["cost"] == pytest.approx(best.max() - best[change["level"]])


def test_the_shortlist_always_holds_the_winner():
    study = study_of([0.9, 0.85, 0.8, 0.7, 0.6], refit=lambda results: 4).study_
    assert study.shortlist(2)["param_a"].tolist() == [0, 4]
    assert study.shortlist(2)["winner"].tolist() == [False, True]
    table = study.shortlist(None)
    assert table["estimate"].is_monotonic_decreasing
    assert table["score"].sort_index().tolist() == pytest.approx(
        study.results.groupby("candidate")["balanced_accuracy"].mean().tolist()
    )
    with pytest.raises(ValueError, match="n must be an integer of at least 1"):
        study.shortlist(0)


def test_the_simplest_of_the_good_candidates_is_selected_and_journalled(tmp_path):
    skill = [[0.6, 0.6, 0.6], [0.7, 1, 1], [0.7, 1, 1]]
    search = study_of(skill, select="simplest", journal=tmp_path / "study.jsonl")
    assert search.best_params_ == {"a": 1, "b": 1}
    assert (search.best_estimator_.a, search.best_estimator_.b) == (1, 1)
    assert Study.from_journal(tmp_path / "study.jsonl").best_params == search.best_params_
    picks = {
        select: [study_of([0.8] * 5, select=select, random_state=i).best_index_ for i in range(12)]
        for select in ("best", "simplest")
    }
    assert np.mean(picks["simplest"]) < np.mean(picks["best"]) - 1
    with pytest.raises(ValueError, match="would both pick the winner"):
        study_of(skill, select="simplest", refit=lambda results: 0)


@pytest.mark.parametrize("minimize", [False, True])
def test_imported_scores_get_costs_in_their_own_direction(minimize):
    rng = np.random.default_rng(0)
    frame = pd.MultiIndex.from_product([[1, 2, 3], ["x", "y"], range(5)], names=[*"abk"]).to_frame()
    frame["value"] = 0.1 * frame["a"] + rng.normal(0, 0.01, 30)
    study = Study.from_frame(frame, "value", ["a", "b"], split="k", minimize=minimize)
    changes = study.changes().set_index(["factor", "level"])
    assert changes.loc[("a", 2), "cost"] == pytest.approx(0.1, abs=0.02)
    assert changes["worse"].tolist() == [True, True, False]
    assert study.shortlist(1)["estimate"].item() == pytest.approx(
        0.1 if minimize else 0.3, abs=0.02
    )


def test_scores_without_any_replicate_are_not_called_free():
    study = Study.from_frame(pd.DataFrame({"a": [1, 2], "value": [0.5, 0.51]}), "value", "a")
    assert study.recommendations()["action"].tolist() == ["untested"]
    assert "nothing shows how much is chance" in words(study)


class Unsteady(ClassifierMixin, BaseEstimator):
    """Each fit is right about as often as `accuracy` says."""

    def __init__(self, accuracy=0.5, random_state=None):
        self.accuracy, self.random_state = accuracy, random_state

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        rng = np.random.default_rng([self.random_state, round(100 * self.accuracy)])
        is_right = rng.random(len(X)) < self.accuracy + rng.normal(0, 0.03)
        return np.where(is_right, X[:, 0], 1 - X[:, 0])


def test_two_seeds_show_a_plain_effect():
    y, found = np.arange(4000) % 2, []
    for seed in range(20):
        search = FactorialSearchCV(
            Unsteady(),
            {"accuracy": [0.55, 0.74, 0.77]},
            scoring="accuracy",
            cv=PredefinedSplit(np.arange(4000) // 2000 - 1),
            n_repeats=2,
            random_state=seed,
        ).fit(y[:, None], y)
        is_avoided = 0.55 in search.study_.recommendations().loc["accuracy", "avoid"]
        found.append((is_avoided, search.anova_["p_unc"][0] < 0.05))
        assert "add rows" not in words(search)
    # With only its own single degree of freedom, the ANOVA would fall short of this.
    assert (np.mean(found, axis=0) >= 0.75).all()
