"""Validation rows, early stopping, and skorch's callbacks on top of them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import RandomOverSampler
from sklearn.metrics import balanced_accuracy_score, f1_score, log_loss, recall_score, roc_auc_score
from skorch.callbacks import (
    BatchScoring,
    Callback,
    Checkpoint,
    EarlyStopping,
    EpochScoring,
    LRScheduler,
    ProgressBar,
)
from test_cnn import Recorder, tiny

from imbalance_sk import g_mean_score, g_mean_scorer


class Split(Callback):
    def on_epoch_begin(self, net, dataset_train, dataset_valid, **_):
        self.train, self.valid = dataset_train.rows, dataset_valid.rows


def noisy(**settings):
    """A fit whose score on validation rows goes up and down."""
    base = {"filters": (), "lr": 0.1, "schedule": "constant", "max_epochs": 60}
    return tiny(**base | settings)


def fit_halves(cnn, X, y):
    return cnn.fit(X[:150], y[:150], X_val=X[150:], y_val=y[150:])


@pytest.mark.parametrize(
    ("scoring", "score"),
    [
        ("balanced_accuracy", lambda cnn, X, y: balanced_accuracy_score(y, cnn.predict(X))),
        ("neg_log_loss", lambda cnn, X, y: -log_loss(y, cnn.predict_proba(X))),
        ("macro_f1", lambda cnn, X, y: f1_score(y, cnn.predict(X), average="macro")),
        (
            "roc_auc_ovr",
            lambda cnn, X, y: roc_auc_score(y, cnn.predict_proba(X), multi_class="ovr"),
        ),
        (g_mean_scorer, lambda cnn, X, y: g_mean_score(y, cnn.predict(X))),
    ],
)
def test_training_stops_after_a_stall_and_restores_the_best_epoch(scoring, score, table):
    X, y = table[0], np.array(list("cab"))[table[1]]
    cnn = fit_halves(noisy(early_stopping=True, n_iter_no_change=4, scoring=scoring), X, y)
    scores = cnn.history_[:, "valid_score"]
    assert cnn.best_epoch_ == np.argmax(scores) + 1 == cnn.n_iter_ - 4
    assert max(scores) == pytest.approx(score(cnn, X[150:], y[150:]), abs=1e-6)
    loss = log_loss(y[150:], cnn.predict_proba(X[150:]))
    assert loss == pytest.approx(cnn.history_[cnn.best_epoch_ - 1, "valid_loss"], rel=1e-4)


def test_the_minority_is_that_of_the_training_rows_or_else_of_the_validation_rows():
    rng = np.random.default_rng(0)

    def rows(*sizes):
        y = np.repeat([0, 1, 2], sizes)
        return rng.normal(size=(len(y), 4)) + y[:, None], y

    cnn = noisy(scoring="minority_f1", max_epochs=2)
    for train, (X_val, y_val) in [
        (rows(90, 30, 60), rows(40, 40, 20)),
        (rows(60, 60, 60), rows(40, 20, 40)),
    ]:
        cnn.fit(*train, X_val=X_val, y_val=y_val)
        expected = f1_score(y_val == 1, cnn.predict(X_val) == 1)
        assert 0 < cnn.history_[-1, "valid_score"] == pytest.approx(expected)
    with pytest.raises(ValueError, match=r"equally large.*minority=\.\.\."):
        cnn.set_params(early_stopping=True).fit(*rows(60, 60, 60))


def test_a_class_without_validation_rows_is_allowed_for_or_named(table):
    X, y = table[0], table[1].copy()
    y[0] = 7
    cnn = fit_halves(noisy(scoring="neg_log_loss", max_epochs=2), X, y)
    loss = log_loss(y[150:], cnn.predict_proba(X[150:]), labels=cnn.classes_)
    assert cnn.history_[-1, "valid_score"] == pytest.approx(-loss, rel=1e-5)
    fit_halves(cnn.set_params(scoring="balanced_accuracy"), X, y)
    recall = recall_score(y[150:], cnn.predict(X[150:]), labels=[0, 1, 2], average="macro")
    assert cnn.history_[-1, "valid_score"] == pytest.approx(recall)
    with pytest.raises(ValueError, match=r"'g_mean' needs validation rows of the classes \[7\]"):
        fit_halves(cnn.set_params(scoring="g_mean"), X, y)


def test_validation_rows_alone_are_watched_and_change_nothing(digits):
    X, y = digits
    cnn = fit_halves(tiny(augment="flip_shift", n_iter_no_change=1, max_epochs=4), X, y)
    plain = tiny(augment="flip_shift", max_epochs=4).fit(X[:150], y[:150])
    proba = plain.predict_proba(X[150:])
    np.testing.assert_array_equal(cnn.predict_proba(X[150:]), proba)
    assert cnn.history_[-1, "valid_loss"] == pytest.approx(log_loss(y[150:], proba), rel=1e-5)
    assert cnn.history_[-1, "valid_acc"] == pytest.approx(plain.score(X[150:], y[150:]))
    assert plain.best_epoch_ is None
    assert "valid_loss" not in plain.history_[-1]


def test_the_holdout_is_stratified_and_teaches_nothing(table):
    X, y, split = table[0], np.append(table[1][:-3], [3, 3, 4]), Split()
    settings = {"max_epochs": 1, "class_weight": "balanced", "early_stopping": True}
    cnn = tiny(validation_fraction=0.2, callbacks=[split], **settings).fit(X, y)
    shares = np.round(0.2 * np.bincount(y)[:3])
    assert np.bincount(y[split.valid], minlength=5).tolist() == [*shares, 1, 0]
    assert sorted([*split.train, *split.valid]) == list(range(300))
    changed = X.copy()
    changed[split.valid] *= 3
    other = tiny(validation_fraction=0.2, **settings).fit(changed, y)
    np.testing.assert_array_equal(other.predict_proba(X), cnn.predict_proba(X))
    np.testing.assert_allclose(
        np.ptp(cnn.class_weight_ * np.bincount(y[split.train])), 0, atol=1e-9
    )


def test_an_oversamplers_copies_stay_on_one_side(table):
    sampler = RandomOverSampler(random_state=0)
    split = Split()
    tiny(early_stopping=True, callbacks=[split]).fit(*sampler.fit_resample(*table))
    sources = sampler.sample_indices_
    assert len(set(sources[split.valid])) < len(split.valid)
    assert not set(sources[split.train]) & set(sources[split.valid])


def test_held_out_rows_keep_their_weights(table):
    (X, y), split, weights = table, Split(), np.arange(300) % 4
    cnn = tiny(early_stopping=True, validation_fraction=0.3, callbacks=[split]).fit(X, y, weights)
    rows = split.valid
    assert weights[rows].all()
    expected = balanced_accuracy_score(y[rows], cnn.predict(X[rows]), sample_weight=weights[rows])
    assert max(cnn.history_[:, "valid_score"]) == pytest.approx(expected)


def test_the_restored_epoch_has_seen_deferred_weights(table):
    recorder = Recorder()
    cnn = noisy(
        class_weight={0: 1000},  # these weights make the score worse
        reweight_after=0.9,
        early_stopping=True,
        n_iter_no_change=3,
        callbacks=[recorder],
    ).fit(*table)
    weighted = [bool(w.max() > w.min()) for w in recorder.weights]
    first_weighted_epoch = weighted.index(True) * cnn.n_iter_ // len(weighted) + 1
    assert 1 < first_weighted_epoch <= cnn.best_epoch_ < 54


@pytest.mark.parametrize("use_caching", [True, False])
def test_scoring_callbacks_see_the_labels(use_caching, table):
    X, y = table[0], np.where(table[1] == 2, 1, 2)
    options = {"lower_is_better": False, "use_caching": use_caching}
    callbacks = [
        EpochScoring("f1", **options),
        EpochScoring("roc_auc", **options),
        EpochScoring("f1", name="train_f1", on_train=True, **options),
        BatchScoring("accuracy", **options),
    ]
    cnn = noisy(max_epochs=3, callbacks=callbacks)
    for _ in range(2):  # a second fit finds the callbacks as they were given
        last = fit_halves(cnn, X, y).history_[-1]
    assert last["f1"] == pytest.approx(f1_score(y[150:], cnn.predict(X[150:])))
    assert last["roc_auc"] == pytest.approx(
        roc_auc_score(y[150:], cnn.predict_proba(X[150:])[:, 1])
    )
    assert last["accuracy"] == pytest.approx(last["valid_acc"])
    if not use_caching:
        assert last["train_f1"] == pytest.approx(f1_score(y[:150], cnn.predict(X[:150])))
    assert pickle.loads(pickle.dumps(cnn)).history_[-1, "f1"] == last["f1"]


@pytest.mark.parametrize("early_stopping", [False, True])
@pytest.mark.parametrize("kind", [Checkpoint, EarlyStopping])
def test_skorchs_defaults_restore_the_lowest_validation_loss(kind, early_stopping, table, tmp_path):
    X, y = table
    callback = kind(load_best=True, **{"dirname": tmp_path} if kind is Checkpoint else {})
    losses = fit_halves(noisy(max_epochs=8), X, y).history_[:, "valid_loss"]
    cnn = fit_halves(noisy(max_epochs=8, early_stopping=early_stopping, callbacks=[callback]), X, y)
    assert min(losses) < losses[-1]
    assert log_loss(y[150:], cnn.predict_proba(X[150:])) == pytest.approx(min(losses), rel=1e-4)


def test_a_scheduler_and_a_progress_bar_follow_validation_rows(table, capsys):
    plateau = LRScheduler("ReduceLROnPlateau", monitor="valid_loss", patience=0)
    recorder = Recorder()
    fit_halves(noisy(max_epochs=8, verbose=1, callbacks=[plateau, ProgressBar(), recorder]), *table)
    assert recorder.rates[-1] < recorder.rates[0] / 5
    printed = capsys.readouterr()
    assert "valid_score" in printed.out
    assert "/6" in printed.err


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"callbacks": [Checkpoint()]}, "early_stopping=True.*'train_loss_best'"),
        ({"callbacks": [Checkpoint(monitor="train_loss")]}, "flag.*'train_loss_best'"),
        ({"callbacks": [EpochScoring("f1")]}, "X_val.*on_train=True"),
        ({"scoring": "acuracy"}, "scoring.*Did you mean 'accuracy'"),
        ({"scoring": lambda *_: np.nan, "early_stopping": True}, "nan in every epoch"),
        ({"validation_fraction": 1}, "validation_fraction"),
        ({"n_iter_no_change": 0}, "n_iter_no_change"),
    ],
)
def test_bad_settings_are_named(settings, message, table):
    with pytest.raises(ValueError, match=message):
        tiny(**settings).fit(*table)


def test_bad_validation_rows_are_named(table):
    X, y = pd.DataFrame(table[0], columns=list("abcdefgh")), table[1]
    for given, message in [
        ({"X_val": X}, "both"),
        ({"X_val": X, "y_val": y + 1}, r"y_val names \[3\]"),
        ({"X_val": X, "y_val": 0 * y}, r"y_val holds one class, \[0\]"),
        ({"X_val": X, "y_val": y[1:]}, "300 rows but y_val has 299"),
        ({"X_val": X.to_numpy()[:, 1:], "y_val": y}, r"X_val has rows of shape \(7,\)"),
        ({"X_val": X.iloc[:, ::-1], "y_val": y}, "same order"),
    ]:
        with pytest.raises(ValueError, match=message):
            tiny().fit(X, y, **given)
    with pytest.raises(ValueError, match=r"early_stopping=True.*\[299, 1\]"):
        tiny(early_stopping=True).fit(X, np.arange(300) == 0)
