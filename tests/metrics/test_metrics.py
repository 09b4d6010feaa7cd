import pickle

import numpy as np
import pandas as pd
import pytest
from imblearn.metrics import geometric_mean_score, specificity_score
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB

import imbalance_sk as isk
from imbalance_sk.metrics import METRIC_NAMES


def draw(seed):
    rng = np.random.default_rng(seed)
    n_classes, n = rng.integers(2, 12), rng.choice([30, 400])
    true = rng.choice(n_classes, n, p=rng.dirichlet(np.full(n_classes, 2)))
    return true, np.where(rng.random(n) < 0.7, true, rng.integers(n_classes, size=n)), rng


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize("seed", range(12))
def test_metrics_agree_with_scikit_learn_and_imbalanced_learn(seed):
    true, pred, _ = draw(seed)
    precision, recall, f1, support = metrics.precision_recall_fscore_support(true, pred)
    specificity = specificity_score(true, pred, average=None)
    g, p = np.sqrt(recall * specificity), np.sqrt(precision * recall)
    expected = np.column_stack([precision, recall, specificity, f1, g, p, support])
    np.testing.assert_allclose(isk.class_report(true, pred), expected)
    np.testing.assert_allclose(isk.g_mean_score(true, pred, average=None), g)
    assert isk.g_mean_score(true, pred) == pytest.approx(g.mean())
    assert isk.macro_f1_score(true, pred) == pytest.approx(f1.mean())
    rarest = support == support[support > 0].min()
    assert isk.p_mean_score(true, pred, average="minority") == pytest.approx(p[rarest].mean())
    multiclass = isk.g_mean_score(true, pred, average="multiclass")
    assert multiclass == pytest.approx(geometric_mean_score(true, pred))


@pytest.mark.parametrize("average", ["macro", "minority", "multiclass", None])
@pytest.mark.parametrize("seed", range(6))
def test_weights_equal_repeated_rows(seed, average):
    true, pred, rng = draw(seed)
    weights = rng.integers(3, size=len(true))
    # Repeating rows can change which class has fewest; weighting them does not.
    arguments = {"average": average, "minority": true[0] if average == "minority" else None}
    weights[0] = 1
    np.testing.assert_allclose(
        isk.g_mean_score(true, pred, sample_weight=weights, **arguments),
        isk.g_mean_score(true.repeat(weights), pred.repeat(weights), **arguments),
    )


def test_label_types_do_not_matter():
    true, pred, _ = draw(0)
    expected = isk.p_mean_score(true, pred)
    for a, b in [
        (true.astype(str), pd.Series(pred.astype(str), dtype="category")),
        (true[:, None].astype("uint8"), pred.astype(float)),
        ((true * 10**9 - 3).tolist(), pred * 10**9 - 3),
    ]:
        assert isk.p_mean_score(a, b) == pytest.approx(expected)
    with pytest.raises(ValueError, match="different types"):
        isk.p_mean_score(true, pred.astype(str))


def test_labels_choose_and_order_the_classes():
    true, pred = list("aaabbc"), list("aabbcc")
    expected = metrics.f1_score(true, pred, labels=["c", "z"], average="macro", zero_division=0)
    assert isk.macro_f1_score(true, pred, labels=["c", "z"]) == pytest.approx(expected)
    values = isk.g_mean_score(true, pred, average=None, labels=["c", "a"])
    np.testing.assert_allclose(values, np.sqrt([0.8, 2 / 3]))


def test_a_constant_predictor_has_no_g_mean():
    assert isk.g_mean_score([0, 0, 0, 1], [0, 0, 0, 0]) == 0


def test_equal_classes_have_no_minority():
    y = [0, 0, 1, 1]
    with pytest.raises(ValueError, match="minority="):
        isk.g_mean_score(y, y, average="minority")
    with pytest.raises(ValueError, match=r"minority names \[7\]"):
        isk.g_mean_score(y, y, average="minority", minority=7)
    assert isk.g_mean_score(y, y, average="minority", minority=1) == 1
    assert list(isk.baseline_scores(y, y)) == list(METRIC_NAMES[:5])


@pytest.mark.parametrize("classes", [["a", "b"], [2, 3]])
def test_scorers_take_any_two_labels(classes, table):
    X, y = table[0], np.array(classes)[np.minimum(table[1], 1)]
    references = {
        "macro_f1": "f1_macro",
        "balanced_accuracy": "balanced_accuracy",
        "minority_recall": metrics.make_scorer(metrics.recall_score, pos_label=classes[1]),
    }
    for name, reference in references.items():
        scorer = pickle.loads(pickle.dumps(isk.get_scorer(name)))
        ours, theirs = (cross_val_score(GaussianNB(), X, y, scoring=s) for s in (scorer, reference))
        np.testing.assert_allclose(ours, theirs)


def test_baselines_are_what_dummy_classifiers_score():
    train, test = np.repeat([0, 1, 2], [10, 60, 30]), np.repeat([0, 1, 2], [30000, 30000, 40000])
    baselines = isk.baseline_scores(train, test)
    assert list(baselines) == list(METRIC_NAMES)
    for kind, row in baselines.iterrows():
        strategy = "constant" if kind == "always_rare" else kind
        dummy = DummyClassifier(strategy=strategy, constant=0, random_state=0).fit(train, train)
        scores = [isk.get_scorer(name, minority=0)(dummy, test, test) for name in METRIC_NAMES]
        np.testing.assert_allclose(row, scores, atol=0.01)
