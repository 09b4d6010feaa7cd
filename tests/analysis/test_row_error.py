"""The error by rows, against textbook variances and brute force."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, StratifiedShuffleSplit, TimeSeriesSplit

from imbalance_sk import FactorialSearchCV, cost_scorer, get_scorer

pytestmark = pytest.mark.filterwarnings("ignore::imbalance_sk.exceptions.BaselineWarning")


class Column(ClassifierMixin, BaseEstimator):
    """Reads its probability off one column, so that training changes nothing."""

    def __init__(self, column=0, jitter=0.0, random_state=None):
        self.column, self.jitter, self.random_state = column, jitter, random_state

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.unique(y)
        self.shift_ = np.random.default_rng(self.random_state).normal(0, self.jitter)
        return self

    def predict_proba(self, X):
        rare = 1 / (1 + np.exp(0.5 + self.shift_ - X[:, self.column]))
        return np.column_stack([1 - rare, rare])

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


def rows(seed, n=400, n_columns=2):
    y = (np.arange(n) % 4 == 0).astype(int)
    return np.random.default_rng(seed).normal(size=(n, n_columns)) + 1.2 * y[:, None], y


def one_split(scoring, X, y, **params):
    """Trains and tests on the same rows, so that overlap is 1 and the variance 1.5 R."""
    everything = np.arange(len(y))
    search = FactorialSearchCV(
        Column(), {"column": [0, 1]}, scoring=scoring, cv=[(everything, everything)]
    )
    return search.fit(X, y, **params).analysis_.pairwise("column").iloc[0]


def test_recall_has_the_variance_of_a_paired_difference():
    X, y = rows(0)
    differences = np.diff((X[y == 1] > 0.5).astype(float))
    expected = differences.std(ddof=1) / np.sqrt(len(differences))
    assert one_split("minority_recall", X, y)["se"] == pytest.approx(1.5**0.5 * expected)


def test_roc_auc_has_delongs_variance():
    X, y = rows(0)
    wins = np.diff((X[y == 1, None] > X[y == 0]).astype(float))[..., 0]
    expected = sum(part.var(ddof=1) / len(part) for part in (wins.mean(axis=0), wins.mean(axis=1)))
    assert one_split("roc_auc", X, y)["se"] ** 2 == pytest.approx(1.5 * expected)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "scorer",
    [
        *map(get_scorer, ["macro_f1", "g_mean", "minority_p_mean", "minority_precision", "pr_auc"]),
        *["matthews_corrcoef", "jaccard_weighted", "neg_log_loss", "neg_brier_score"],
        cost_scorer({"fn": 5, "fp": 1}),
    ],
)
def test_closed_forms_agree_with_a_bootstrap_within_classes(scorer, weighted):
    X, y = rows(1)
    rng = np.random.default_rng(0)
    weights = rng.uniform(0.5, 1.5, len(y)) if weighted else None
    se = one_split(scorer, X, y, sample_weight=weights)["se"] / 1.5**0.5
    # Redrawn rows are scored as the splits of a study, which is quick and uses no influences.
    draws = [
        np.concatenate([rng.choice(np.flatnonzero(y == k), (y == k).sum()) for k in (0, 1)])
        for _ in range(200)
    ]
    search = FactorialSearchCV(
        Column(),
        {"column": [0, 1]},
        scoring=scorer,
        cv=[(d, d) for d in draws],
        keep_predictions=False,
    )
    scores = search.fit(X, y, sample_weight=weights).results_[search.primary_metric_].to_numpy()
    assert se == pytest.approx(np.diff(scores.reshape(2, -1), axis=0).std(), rel=0.15)


@pytest.mark.parametrize(
    ("name", "scorer", "tolerance"),
    [
        ("f1", metrics.make_scorer(metrics.f1_score), 0.02),
        (
            "roc_auc",
            metrics.make_scorer(metrics.roc_auc_score, response_method="predict_proba"),
            0.25,
        ),
    ],
)
def test_a_users_scorer_gets_about_the_built_in_error(name, scorer, tolerance):
    X, y = rows(2, 1000)
    own, built_in = (
        FactorialSearchCV(Column(), {"column": [0, 1]}, scoring=scoring)
        .fit(X, y)
        .analysis_.pairwise("column")
        for scoring in (scorer, name)
    )
    assert own["se"][0] == pytest.approx(built_in["se"][0], rel=tolerance)


def test_a_scorer_may_read_the_index_of_y():
    X, y = rows(0)
    values = pd.Series(np.random.default_rng(0).exponential(size=len(y)), np.arange(len(y)) + 1000)
    scorer = metrics.make_scorer(
        lambda true, predicted: values[true.index][true == predicted].sum()
    )
    search = FactorialSearchCV(Column(), {"column": [0, 1]}, scoring=scorer).fit(
        X, pd.Series(y, values.index)
    )
    assert search.analysis_.error == "rows"
    # A total grows with the rows, so it must not be pooled over the splits.
    assert search.study_.expected_score()[0] == pytest.approx(search.best_score_, rel=0.1)


def test_copies_within_groups_add_no_certainty():
    X, y = rows(3)
    copies = np.arange(len(y)).repeat(4)
    expected = one_split("macro_f1", X, y)["se"]
    cv = [(np.arange(4 * 400, 4 * 800), np.arange(4 * 400))]
    twice = np.concatenate([copies, copies])
    search = FactorialSearchCV(Column(), {"column": [0, 1]}, cv=cv)
    search.fit(X[twice], y[twice], groups=np.concatenate([copies, copies + 400]))
    assert search.analysis_.pairwise("column")["se"][0] == pytest.approx(expected)


def test_bundling_a_large_studys_rows_keeps_its_variance(monkeypatch):
    X, y = rows(4, 8000, 4)
    search = FactorialSearchCV(Column(), {"column": range(4)})
    exact = search.fit(X, y).anova_["F"][0]
    monkeypatch.setattr("imbalance_sk.analysis._influences._MOST_INFLUENCES", 8000)
    assert search.fit(X, y).study_.analysed.findings.influences.matrix.size <= 8000
    assert search.anova_["F"][0] == pytest.approx(exact, rel=0.15)


def test_seeds_of_one_split_do_not_make_an_idle_factor_clear():
    p_values = []
    for seed in range(60):
        cv = StratifiedShuffleSplit(1, test_size=0.3, random_state=0)
        search = FactorialSearchCV(
            Column(jitter=0.05), {"column": [0, 1]}, cv=cv, n_repeats=5, refit=False
        )
        search.fit(*rows(seed))
        p_values.append([search.analyze(error=e).table["p_unc"][0] for e in ("rows", "replicate")])
    by_rows, by_replicates = (np.array(p_values) < 0.05).mean(axis=0)
    assert by_rows <= 0.1 < 0.4 < by_replicates


def test_five_rare_rows_that_all_flip_are_not_certain():
    y = (np.arange(100) < 5).astype(int)
    X = np.column_stack([10.0 * y - 5, np.full(100, -5.0)]) + np.linspace(0, 1, 100)[:, None]
    search = FactorialSearchCV(Column(), {"column": [0, 1]}, scoring="minority_recall").fit(X, y)
    assert 0.005 < search.anova_["p_unc"][0] < 0.1


def test_a_zero_contrast_is_not_shown():
    search = FactorialSearchCV(Column(), {"column": [0, 1], "random_state": [0, 1]}).fit(*rows(0))
    assert search.anova_["p_unc"][1] == 1
    assert "random_state: at the winner, its levels gave exactly the same" in search.summary()


def test_groups_left_out_one_by_one_and_time_series(binary):
    grid = {"C": [1e-4, 1]}
    for cv, groups in ((LeaveOneGroupOut(), np.arange(300) % 8), (TimeSeriesSplit(3), None)):
        search = FactorialSearchCV(LogisticRegression(), grid, cv=cv).fit(*binary, groups=groups)
        assert search.analysis_.error == "rows"
        assert search.anova_["p_unc"][0] < 0.05


def test_stuck_candidates_do_not_shrink_the_tied_set():
    kept = []
    for seed in range(20):
        X, y = rows(seed, 200, 4)
        X = np.hstack([X, np.full((200, 27), -9.0)])
        search = FactorialSearchCV(
            Column(), {"column": range(31)}, scoring="minority_f1", refit=False
        )
        tied = search.fit(X, y).cv_results_["tied_with_best"]
        assert not tied[4:].any()
        kept.append(tied[:4].mean())
    assert np.mean(kept) >= 0.95


def test_the_expected_score_removes_most_of_the_winners_luck():
    best, expected, covered = [], [], []
    for seed in range(15):
        X, y = rows(seed, 100, 30)
        search = FactorialSearchCV(
            Column(), {"column": range(30)}, scoring="roc_auc", refit=False
        ).fit(X, y)
        value, low, high = search.study_.expected_score()
        best.append(search.best_score_)
        expected.append(value)
        covered.append(low <= 0.802 <= high)  # the normal distribution at 1.2 / √2
    assert abs(np.mean(expected) - 0.802) < (np.mean(best) - 0.802) / 2
    assert np.mean(covered) > 0.85
