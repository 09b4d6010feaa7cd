"""Labels and rows as users really hold them."""

import numpy as np
import pandas as pd
import pytest
from comparisons import words
from imblearn.over_sampling import RandomOverSampler
from probes import Probe, noted
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer, recall_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from imbalance_sk import FactorialSearchCV
from imbalance_sk.exceptions import SamplingWarning

GRID = {"C": [0.001, 1]}
ONE_CLASS = [
    "f1",
    "recall",
    "precision",
    "jaccard",
    "average_precision",
    "positive_likelihood_ratio",
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("classes", [[1, 0], ["well", "cancer"], ["a", "z"]])
def test_one_class_names_score_a_named_minority(classes, binary):
    X, y = binary
    settings = {
        "scoring": ONE_CLASS,
        "refit": "average_precision",
        "cv": list(StratifiedKFold(3).split(X, y)),
    }
    expected = GridSearchCV(LogisticRegression(), GRID, **settings).fit(X, y)
    labels = np.array(classes)[y]
    search = FactorialSearchCV(LogisticRegression(), GRID, minority=classes[1], **settings)
    search.fit(X, labels)
    for name in ONE_CLASS:
        key = f"mean_test_{name}"
        np.testing.assert_allclose(search.cv_results_[key], expected.cv_results_[key], err_msg=name)
        ours = search.scorer_[name](search.best_estimator_, X, labels)
        assert ours == pytest.approx(expected.scorer_[name](expected.best_estimator_, X, y))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_without_a_minority_they_keep_their_meaning_and_the_summary_says_so(binary):
    X, y = binary[0], 1 - binary[1]
    search = FactorialSearchCV(LogisticRegression(), GRID, scoring="average_precision")
    expected = GridSearchCV(LogisticRegression(), GRID, scoring="average_precision").fit(X, y)
    assert search.fit(X, y).best_score_ == pytest.approx(expected.best_score_)
    assert "common class here. Pass minority=0" in words(search)
    assert "common class" not in words(search.fit(X, 1 - y))
    with pytest.raises(ValueError, match="minority="):
        search.fit(X, np.array(["a", "b"])[y])


@pytest.mark.parametrize(
    "scoring", ["recall", "f1", "average_precision", make_scorer(recall_score)]
)
def test_folds_without_an_ill_patient_are_refused(scoring, table, tmp_path):
    groups = np.arange(300) % 40
    search = FactorialSearchCV(Probe(log=tmp_path / "log"), {"width": [2, 8]}, scoring=scoring)
    with pytest.raises(ValueError, match=r"test rows of split \d lack class 1"):
        search.fit(table[0], (groups < 3).astype(int), groups=groups)
    assert not noted(tmp_path / "log")


def test_one_hot_and_missing_labels_name_their_cause(table):
    X, y = table
    search = FactorialSearchCV(DecisionTreeClassifier(), {"max_depth": [2, 8]})
    for one_hot in (np.eye(3)[y], pd.get_dummies(y)):
        with pytest.raises(ValueError, match=r"one-hot.*argmax"):
            search.fit(X, one_hot)
    for missing in (np.nan, None):
        with pytest.raises(ValueError, match=r"missing label .* row 0"):
            search.fit(X, [missing, *np.array(list("abc"))[y[1:]].tolist()])
    with pytest.raises(ValueError, match="different types"):
        search.fit(X, [7, *np.array(list("abc"))[y[1:]].tolist()])


def test_several_labels_a_row_are_scored_by_macro_f1(table):
    X = table[0]
    search = FactorialSearchCV(DecisionTreeClassifier(), {"max_depth": [1, 6]}, cv=2)
    assert search.fit(X, (X[:, :3] > 0).astype(int)).primary_metric_ == "f1_macro"


@pytest.mark.filterwarnings("ignore::imbalance_sk.exceptions.BaselineWarning")
@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
def test_copies_from_oversampling_stay_on_one_side(container):
    rng = np.random.default_rng(0)
    X, y = RandomOverSampler(random_state=0).fit_resample(
        rng.normal(size=(500, 5)), np.arange(500) < 50
    )
    search = FactorialSearchCV(
        KNeighborsClassifier(), {"n_neighbors": [1, 25]}, scoring="balanced_accuracy"
    )
    with pytest.warns(SamplingWarning, match="450 rows but only 50 distinct.*one side"):
        search.fit(container(X), y)
    assert search.results_["balanced_accuracy"].mean() == pytest.approx(0.5, abs=0.06)
    assert search.anova_["p_unc"][0] > 0.05
    assert "oversampling" in words(search)
    with pytest.warns(SamplingWarning, match="scores are too high"):
        search.set_params(cv=StratifiedKFold()).fit(X, y)


def test_honest_repeats_change_nothing(binary):
    X, y = binary
    common_rows_repeat = np.where((y == 0)[:, None] & (np.arange(300) % 3 > 0)[:, None], 0, X)
    for features in (np.sign(X[:, :5]), common_rows_repeat):
        ours, theirs = (
            kind(LogisticRegression(class_weight="balanced"), GRID, scoring="roc_auc").fit(
                features, y
            )
            for kind in (FactorialSearchCV, GridSearchCV)
        )
        assert ours.best_score_ == pytest.approx(theirs.best_score_)


def test_average_precision_on_mammography(mammography):
    X, y = mammography
    search = FactorialSearchCV(LogisticRegression(), GRID, scoring="average_precision", minority=0)
    expected = GridSearchCV(LogisticRegression(), GRID, scoring="average_precision").fit(X, y)
    assert search.fit(X, 1 - y).best_score_ == pytest.approx(expected.best_score_, abs=1e-6)
