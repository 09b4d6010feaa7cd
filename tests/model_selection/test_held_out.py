"""`evaluate` judges what the shipped model does, on rows that it has not seen."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from comparisons import words
from scipy import sparse, stats
from sklearn import config_context
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer, precision_score, recall_score
from sklearn.pipeline import make_pipeline

from imbalance_sk import FactorialSearchCV, precision_at, recall_at

pytestmark = pytest.mark.filterwarnings("ignore::imbalance_sk.exceptions.AnovaWarning")
GRID = {"C": [0.1, 1]}


def draw(seed, n_rows=1500, shift=0.0):
    rng = np.random.default_rng(seed)
    y = (rng.random(n_rows) < 0.15).astype(int)
    return rng.normal(size=(n_rows, 3)) + np.outer(1.5 * y + shift, [1, 0, 0]), y


def searched(**settings):
    return FactorialSearchCV(LogisticRegression(), GRID, **settings).fit(*draw(0))


def test_a_target_is_judged_at_the_shipped_threshold():
    search = searched(scoring=recall_at(fpr=0.05), threshold="tune")
    X, y = draw(1, shift=0.7)
    table, flags = search.evaluate(X, y), search.predict(X)
    assert table.index[:2].tolist() == ["recall_at_fpr_0.05", "false_positive_rate"]
    assert table["value"][:2].tolist() == pytest.approx(
        [flags[y == 1].mean(), flags[y == 0].mean()]
    )
    assert 0.1 < table.loc["false_positive_rate", "low"] < flags[y == 0].mean()
    assert "missed the target of fpr=0.05 there, by more than chance" in words(search)
    search.evaluate(*draw(1, shift=-0.3))
    assert "met the target of fpr=0.05" in words(search)


@pytest.mark.parametrize(
    ("scorer", "formulas"),
    [
        (precision_at(recall=0.8), (precision_score, recall_score)),
        (recall_at(precision=0.6), (recall_score, precision_score)),
    ],
)
def test_the_constrained_rate_comes_second(scorer, formulas):
    search, (X, y) = searched(scoring=scorer, threshold="tune"), draw(1, shift=-0.5)
    expected = [formula(y, search.predict(X)) for formula in formulas]
    assert search.evaluate(X, y)["value"][:2].tolist() == pytest.approx(expected)


def test_an_untuned_target_is_not_passed_off_as_what_predict_does():
    search, (X, y) = searched(scoring=recall_at(fpr=0.2)), draw(1)
    table = search.evaluate(X, y)
    assert table["value"][:2].tolist() == pytest.approx(
        [search.score(X, y), search.predict(X)[y == 0].mean()]
    )
    assert "predict does not use that threshold" in words(search)


@pytest.mark.parametrize(
    "container",
    [np.asarray, np.asfortranarray, pd.DataFrame, sparse.csr_array, lambda X: pl.DataFrame(X)],
)
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_searched_rows_are_refused_in_any_container_order_and_share(container):
    search, (X, y), (X_new, y_new) = searched(), draw(0), draw(1)
    for rows, labels in (
        (X, y),
        (X[::-7], y[::-7]),
        (np.vstack([X[:150], X_new]), np.append(y[:150], y_new)),
    ):
        with pytest.raises(ValueError, match="X_test is not held out"):
            search.evaluate(container(rows), labels)
    assert "held-out" not in words(search)
    assert len(search.evaluate(container(X_new), y_new)) > 5


def test_searched_texts_are_refused_in_another_process(tmp_path):
    texts, y = (
        [f"{'bad' if i % 5 == 0 else 'good'} word{i}" for i in range(60)],
        np.arange(60) % 5 == 0,
    )
    model = make_pipeline(CountVectorizer(), LogisticRegression())
    search = FactorialSearchCV(model, {"logisticregression__C": [1, 99]}).fit(texts, y)
    (tmp_path / "search.pkl").write_bytes(pickle.dumps((search, texts[:20], y[:20])))
    script = "import pickle; s, X, y = pickle.load(open('search.pkl', 'rb')); s.evaluate(X, y)"
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert "20 of its 20 rows were searched" in run.stderr


@pytest.mark.parametrize("n_values", [2, 8, 25])
def test_new_rows_that_only_look_like_searched_ones_are_accepted(n_values):
    def coarse(seed):
        X, y = draw(seed)
        return np.floor(X.clip(-2, 1.99) * n_values / 4), y

    search = FactorialSearchCV(LogisticRegression(class_weight="balanced"), GRID).fit(*coarse(0))
    for seed in range(1, 6):
        assert search.evaluate(*coarse(seed)).index[0] == "macro_f1"
    with pytest.raises(ValueError, match="not held out"):
        search.evaluate(*coarse(0))


def money_found(y, flags, amount):
    return amount[(y == 1) & (flags == 1)].sum() / amount[y == 1].sum()


def test_a_scorer_gets_its_routed_metadata():
    (X, y), (X_new, y_new) = draw(0), draw(1)
    amount = np.random.default_rng(0).lognormal(size=len(y))
    with config_context(enable_metadata_routing=True):
        scorer = make_scorer(money_found).set_score_request(amount="price")
        search = FactorialSearchCV(LogisticRegression(), GRID, scoring=scorer)
        search.fit(X, y, price=amount)
        value, low, high = search.evaluate(X_new, y_new, price=amount).loc["score"]
        with pytest.raises(TypeError, match=r"\['prize'\], which no scorer requests"):
            search.evaluate(X_new, y_new, prize=amount)
    assert value == pytest.approx(money_found(y_new, search.predict(X_new), amount))
    assert low < value < high


def test_a_function_of_the_model_is_evaluated_without_an_interval():
    def own(model, X, y):
        return {"right": model.score(X, y), "size": -abs(model.coef_).sum()}

    search, (X, y) = searched(scoring=own, refit="right"), draw(1)
    table = search.evaluate(X, y)
    assert table.loc["right", "value"] == search.best_estimator_.score(X, y)
    assert table.loc[["right", "size"], "low"].isna().all()


@pytest.mark.parametrize("container", [np.asarray, list, pd.Categorical, np.float64, pl.Series])
def test_searched_groups_are_refused(container):
    groups = np.arange(1500) % 50
    search = FactorialSearchCV(LogisticRegression(), GRID).fit(*draw(0), groups=groups)
    with pytest.raises(ValueError, match=r"10 of its 50 groups were searched.*numbered alike"):
        search.evaluate(*draw(1), groups=container(groups + 40))
    assert search.study_.evaluation is None
    pd.testing.assert_frame_equal(
        search.evaluate(*draw(1), groups=container(groups + 50)),
        search.evaluate(*draw(1), groups=[f"test {group}" for group in groups]),
    )


def test_groups_never_narrow_an_interval():
    search, (X, y) = searched(), draw(1)
    alone = search.evaluate(X, y)
    for n_groups in (1, 2, 3, 40):
        table = search.evaluate(X, y, groups=np.arange(len(y)) % n_groups)
        assert table["value"].tolist() == pytest.approx(alone["value"].tolist())
        assert (table["low"] <= alone["low"]).all()
        assert (table["high"] >= alone["high"]).all()


def test_one_group_says_nothing_of_other_groups():
    search, (X, y) = searched(), draw(1)
    table = search.evaluate(X, y, groups=np.zeros(len(y)))
    assert table.loc["macro_f1", ["low", "high"]].tolist() == [0, 1]
    assert "(0.000 to 1.000)" in words(search)


@pytest.mark.parametrize("n_groups", [2, 3])
def test_a_few_groups_give_students_interval_of_their_scores(n_groups):
    search, parts = searched(scoring="neg_log_loss"), []
    for group in range(n_groups):
        X, y = draw(1)
        parts.append((X + np.array([0.1 * group + 0.8, 0, 0]), y))
    X, y = map(np.concatenate, zip(*parts, strict=True))
    table = search.evaluate(X, y, groups=np.arange(n_groups).repeat(1500))
    expected = stats.ttest_1samp([search.score(*part) for part in parts], 0).confidence_interval()
    assert table.loc["neg_log_loss", "low"] == pytest.approx(expected.low, rel=1e-4)
