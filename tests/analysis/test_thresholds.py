import pickle
import warnings

import numpy as np
import pytest
from comparisons import words
from probes import Probe, noted
from scipy import stats
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer, recall_score
from sklearn.model_selection import FixedThresholdClassifier, StratifiedShuffleSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from imbalance_sk import FactorialSearchCV, cost_scorer, precision_at, recall_at
from imbalance_sk.exceptions import AnovaWarning

WEIGHTS = {"class_weight": [None, "balanced"]}


@pytest.fixture(scope="module")
def large():
    """Training and held-out rows, 5% of them rare, for which a linear model is right."""
    rng = np.random.default_rng(0)
    y = (rng.random(24_000) < 0.05).astype(int)
    X = rng.normal(size=(len(y), 4)) + 0.8 * y[:, None]
    return (X[:4000], y[:4000]), (X[4000:], y[4000:])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("cv", [5, StratifiedShuffleSplit(1, test_size=0.5)])
def test_tuning_on_noise_gains_nothing(cv):
    rng, scores = np.random.default_rng(0), []
    search = FactorialSearchCV(
        GaussianNB(),
        {"var_smoothing": [0, 1]},
        scoring="balanced_accuracy",
        threshold="tune",
        cv=cv,
    )
    for _ in range(40):
        search.fit(rng.normal(size=(300, 3)), np.arange(300) < 40)
        scores.append(search.cv_results_["mean_test_score"][0])
    # A cut that saw its own rows would give about 0.56.
    assert np.mean(scores) == pytest.approx(0.5, abs=0.025)


@pytest.mark.parametrize("model", [LogisticRegression(), LinearSVC()])
@pytest.mark.parametrize("classes", [["common", "rare"], [1, 0]])
def test_a_target_is_met_on_new_rows(model, classes, large):
    (X, y), (X_new, y_new) = large
    labels = np.array(classes)
    search = FactorialSearchCV(model, WEIGHTS, scoring=recall_at(fpr=0.02), threshold="tune").fit(
        X, labels[y]
    )
    winner = pickle.loads(pickle.dumps(search.best_estimator_))
    assert type(winner) is FixedThresholdClassifier
    assert winner.threshold == search.threshold_
    flagged = winner.predict(X_new) == labels[1]
    assert flagged[y_new == 0].mean() == pytest.approx(0.02, abs=0.006)
    np.testing.assert_array_equal(
        clone(winner).fit(X, labels[y]).predict(X_new), search.predict(X_new)
    )
    search.set_params(scoring=precision_at(recall=0.8)).fit(X, labels[y])
    assert (search.predict(X_new[y_new == 1]) == labels[1]).mean() == pytest.approx(0.8, abs=0.07)


def test_a_cost_finds_the_cut_that_theory_gives(large):
    scoring = cost_scorer({"fn": 9, "fp": 1})
    search = FactorialSearchCV(
        LogisticRegression(), {"C": [0.1, 9]}, scoring=scoring, threshold="tune"
    )
    assert search.fit(*large[0]).threshold_ == pytest.approx(1 / (1 + 9), abs=0.04)


def test_tuning_afterwards_equals_tuning_at_once_also_for_a_users_scorer(large):
    search = FactorialSearchCV(LogisticRegression(), WEIGHTS, scoring="minority_f1", cv=3).fit(
        *large[0]
    )
    tuned = clone(search).set_params(threshold="tune").fit(*large[0])
    np.testing.assert_allclose(search.analyze(threshold="tune").table["F"], tuned.anova_["F"])
    np.testing.assert_allclose(tuned.analyze(threshold="default").table["F"], search.anova_["F"])
    own = clone(tuned).set_params(scoring=make_scorer(f1_score)).fit(*large[0])
    assert own.best_score_ == pytest.approx(tuned.best_score_, abs=0.03)


def test_many_classes_are_shifted_by_a_power_of_their_shares():
    X, y = make_classification(
        6000, 6, n_informative=4, n_classes=3, weights=[0.85, 0.1], random_state=0
    )
    search = FactorialSearchCV(LogisticRegression(), {"C": [0.1, 1]}, scoring="balanced_accuracy")
    plain = search.fit(X[:3000], y[:3000]).score(X[3000:], y[3000:])
    search.set_params(threshold="tune").fit(X[:3000], y[:3000])
    assert search.threshold_ == pytest.approx(1, abs=0.3)
    assert search.score(X[3000:], y[3000:]) > plain + 0.05
    shifted = search.predict_proba(X) / (np.bincount(y[:3000]) / 3000) ** search.threshold_
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(search)).predict(X), shifted.argmax(axis=1)
    )


def test_the_summary_tells_a_moved_cut_from_a_better_model(large, tmp_path):
    X, y = large[0]
    search = FactorialSearchCV(LogisticRegression(), WEIGHTS, scoring="minority_recall").fit(X, y)
    assert "but that mostly just moves the threshold" in words(search)
    assert "Unless you tune the threshold, avoid class_weight=None" in words(search)
    search = FactorialSearchCV(LogisticRegression(), {"C": [0.1, 1]}, scoring="balanced_accuracy")
    text = words(search.fit(X, y))
    assert 'Pass threshold="tune". That raises balanced_accuracy' in text
    page = search.report(tmp_path / "report.html").read_text("utf-8")
    assert "That raises" in page[: page.index("Shortlist")]
    search = FactorialSearchCV(
        LogisticRegression(class_weight="balanced", l1_ratio=1, solver="liblinear"),
        {"C": [0.0008, 1]},
        scoring="balanced_accuracy",
    )
    assert "tuned" not in words(search.fit(X, y))
    assert "other settings, avoid C=0.0008" in words(search)


def test_an_unreachable_target_is_kept_and_said(large):
    X, y = large[0]
    stump = DecisionTreeClassifier(min_samples_leaf=200)
    search = FactorialSearchCV(
        stump, {"max_depth": [1, 2]}, scoring=recall_at(precision=0.95), threshold="tune"
    )
    with (
        pytest.warns(UserWarning, match="does not|no "),
        pytest.warns(UndefinedMetricWarning, match="precision=0.95"),
    ):
        search.fit(X, y)
    assert "ease the target" in words(search)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scoring": "minority_recall"}, "useless"),
        ({"scoring": "precision"}, "useless"),
        ({"scoring": make_scorer(recall_score)}, "useless"),
        ({"scoring": lambda model, X, y: 0}, "has no cut"),
        ({"scoring": "neg_log_loss"}, "has no cut"),
        ({"scoring": "pr_auc"}, "neither predict_proba nor decision_function"),
        ({}, "needs predict_proba or decision_function"),
        ({"scoring": cost_scorer({(1, "x"): 3}), "threshold": None}, r"costs names \['x'\]"),
        ({"keep_predictions": "labels"}, "keep_predictions"),
        ({"threshold": 0.3}, "threshold must be one of"),
    ],
)
def test_what_cannot_be_tuned_is_refused_before_training(settings, message, binary, tmp_path):
    search = FactorialSearchCV(
        Probe(log=tmp_path / "log"), {"width": [2, 8]}, **{"threshold": "tune"} | settings
    )
    with pytest.raises(ValueError, match=message):
        search.fit(*binary)
    assert not noted(tmp_path / "log")


def test_evaluate_gives_intervals_and_replaces_the_estimate(large):
    (X, y), (X_new, y_new) = large
    search = FactorialSearchCV(LogisticRegression(), WEIGHTS, scoring="minority_recall").fit(X, y)
    table = search.evaluate(X_new, y_new)
    assert list(table) == ["value", "low", "high"]
    found = search.predict(X_new[y_new == 1]).sum()
    wilson = stats.binomtest(found, y_new.sum()).proportion_ci(method="wilson")
    np.testing.assert_allclose(table.iloc[0], [found / y_new.sum(), *wilson], atol=0.001)
    assert f"On held-out rows, its minority_recall is {table['value'].iloc[0]:.3f}" in words(search)
    assert "Expect" not in words(search)
    thrice = np.arange(len(y_new)).repeat(3)
    grouped = search.evaluate(X_new[thrice], y_new[thrice], groups=thrice)
    np.testing.assert_allclose(grouped, table, atol=0.001)
    with pytest.raises(ValueError, match=r"y_test names \[2\]"):
        search.evaluate(X_new, y_new + 1)
    with pytest.raises(ValueError, match="lacks class 1"):
        search.evaluate(X_new[y_new == 0], y_new[y_new == 0])


@pytest.mark.parametrize("n_missed", [1, 2, 5, 25])
def test_a_few_errors_give_wilsons_interval_and_no_wider_one(n_missed):
    y = np.repeat([0, 1], [500, 50])
    search = FactorialSearchCV(DecisionTreeClassifier(), WEIGHTS, scoring="minority_recall")
    with warnings.catch_warnings(action="ignore", category=AnovaWarning):
        search.fit(y[:, None], y)
    X_new = y.copy()
    X_new[-n_missed:] = 0
    _, *interval = search.evaluate(X_new[:, None], y).iloc[0]
    wilson = stats.binomtest(50 - n_missed, 50).proportion_ci(method="wilson")
    np.testing.assert_allclose(interval, wilson, atol=0.01)
