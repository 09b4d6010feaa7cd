"""Each allowance of the error by rows, in a simulation that fails without it.

A factor's levels choose among equally informative columns, so its mean square is all noise. The
error that the table states for it should then be as large. Many levels make few studies enough.
"""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit
from sklearn.model_selection import RepeatedStratifiedKFold

from imbalance_sk.stats import Influences, Noise

SIMULATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "simulated_studies.py"))


def studies(n_studies, *arguments, **settings):
    scenario = SIMULATION["Scenario"]("test", *arguments, **settings)
    return [SIMULATION["draw_study"](scenario, seed) for seed in range(n_studies)]


def stated_over_true(*arguments, **settings):
    rows = [study.anova.iloc[0] for study in studies(*arguments, **settings)]
    return sum(row["MS"] / row["F"] for row in rows) / sum(row["MS"] for row in rows)


def test_training_rows_move_a_learner_of_noise():
    ratio = stated_over_true(20, "centroid", "5-fold", "balanced_accuracy", n_levels=20, signal=0)
    assert 0.8 < ratio < 1.25


def test_an_unstable_learner_gets_the_whole_allowance_on_repeated_folds():
    ratio = stated_over_true(16, "stump", "5x3-fold", "balanced_accuracy", n_levels=20, signal=0)
    assert 0.82 < ratio < 1.25


def test_a_stable_learner_gets_some_of_the_allowance_on_repeated_folds():
    # Each row of X is a data set of its own, on which a centroid rule gets its Brier score.
    y = (np.arange(250) < 50).astype(int)
    X = np.random.default_rng(0).normal(size=(4000, len(y))) + 1.2 * y
    splits = list(RepeatedStratifiedKFold(n_repeats=3, random_state=0).split(y, y))
    scores, columns = [], []
    for train, test in splits:
        common, rare = (X[:, train[y[train] == k]].mean(axis=1, keepdims=True) for k in (0, 1))
        risks = expit((rare - common) * (X[:, test] - (rare + common) / 2))
        losses = (risks - y[test]) ** 2 / len(test)
        scores.append(losses.sum(axis=1))
        for k in (0, 1):
            losses[:, y[test] == k] -= losses[:, y[test] == k].mean(axis=1, keepdims=True)
        columns.append(losses)
    units = np.concatenate([test for _, test in splits])
    influences = Influences(np.hstack(columns), units, np.arange(15).repeat(50))
    noise = Noise(np.column_stack(scores), influences, 0.25, one_split=False)
    found = noise.of_contrasts(noise.scores, influences.matrix, np.ones(len(X)))
    assert 0.88 < np.mean(found.se**2) / found.value.var() < 1.08


def test_tuned_thresholds_add_to_the_rows_influence():
    settings = {"n_levels": 16, "tune": True}
    assert (
        0.87 < stated_over_true(16, "neighbour", "5-fold", "balanced_accuracy", **settings) < 1.25
    )


def test_a_budget_does_not_count_the_training_rows_twice():
    settings = {"n_levels": 3, "budget": "crossed"}
    assert 0.85 < stated_over_true(40, "neighbour", "5-fold", "minority_recall", **settings) < 1.3


def test_candidates_that_repeat_each_other_add_few_degrees_of_freedom():
    # Two seeds of noisy fits, in a grid where only one factor of two changes anything.
    rng, alarms = np.random.default_rng(0), []
    no_rows = Influences(np.zeros((6, 2)), np.zeros(2, int), np.arange(2))
    for _ in range(1500):
        scores = rng.normal(size=(3, 2)).repeat(2, axis=0)
        noise = Noise(scores, no_rows, 0.25, one_split=True)
        found = noise.of_contrasts(scores[:1] - scores[-1:], np.zeros((1, 2)), np.array([2]))
        alarms.append(abs(found.value) > found.margin(0.05))
    assert np.mean(alarms) < 0.085


def test_rare_rows_that_all_agree_leave_a_doubt():
    # With five rare rows and a strong signal, a candidate often finds all five.
    found = studies(40, "centroid", "5-fold", "minority_recall", n_rare=5, n_rows=25, signal=1.8)
    means = [study.analyze().marginal_means("a", "b").iloc[0] for study in found]
    recall = np.mean([row["mean"] for row in means])
    assert np.mean([row["ci_low"] <= recall <= row["ci_high"] for row in means]) >= 0.9


@pytest.mark.parametrize(
    ("learner", "cv", "metric", "sizes"),
    [
        ("centroid", "5-fold", "macro_f1", {"n_columns": 5}),
        ("centroid", "5x3-fold", "accuracy", {}),
        ("centroid", "one split", "cost", {}),
        ("centroid", "groups", "accuracy", {"n_rare": 50, "n_rows": 1000}),
        ("weighted_logistic", "5-fold", "neg_brier_score", {"n_rare": 30, "n_rows": 1200}),
    ],
)
def test_few_rare_training_rows_shift_the_errors_on_common_rows(learner, cv, metric, sizes):
    settings = {"n_levels": 12, "n_rare": 10, "n_rows": 400} | sizes
    assert 0.8 < stated_over_true(12, learner, cv, metric, **settings) < 1.7


def test_ten_rare_rows_of_400_give_few_false_alarms():
    settings = {"n_levels": 3, "n_rare": 10, "n_rows": 400, "n_columns": 5}
    found = studies(100, "centroid", "5-fold", "macro_f1", **settings)
    assert np.mean([study.anova["p_unc"][0] < 0.05 for study in found]) <= 0.09
