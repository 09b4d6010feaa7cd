"""Reading a study from its journal, and asking a journal for other metrics."""

import math
import pickle
import shutil
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from comparisons import assert_same_tables
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from imbalance_sk import FactorialSearchCV, Study, cost_scorer
from imbalance_sk.exceptions import BaselineWarning, JournalError, JournalWarning

GRID = {"C": [0.001, 0.02, 1], "class_weight": [None, "balanced"]}


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "study.jsonl"


def n_lines(journal):
    return len(pd.read_json(journal, lines=True))


def linear(journal, grid=GRID, **settings):
    return FactorialSearchCV(LogisticRegression(), grid, **{"cv": 3, "journal": journal} | settings)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"scoring": cost_scorer({"fn": 9, "fp": 1}), "threshold": "tune"},
        {"scoring": ["pr_auc", "f1"], "refit": lambda results: 3},
        {"scoring": lambda model, X, y: {"right": model.score(X, y), "n": model.coef_[0, 0]}},
        {"max_trials": 14, "order": 1},
        {
            "grid": [
                {"solver": ["lbfgs"], "C": [0.001, 1]},
                {"solver": ["liblinear"], "l1_ratio": [0, 1]},
            ]
        },
        {"keep_predictions": False},
        {"scoring": "adjusted_rand_score", "cv": 2},
    ],
)
def test_the_journal_gives_the_same_study(settings, binary, journal):
    X, y = binary[0], np.array(["well", "ill"])[binary[1]]
    params = {"groups": np.arange(300) // 3}
    if "scoring" not in settings:
        params["sample_weight"] = np.abs(X[:, 0]) + 0.5
    search = linear(journal, minority="ill", **settings).fit(X, y, **params)
    study = Study.from_journal(journal)
    pd.testing.assert_frame_equal(study.results, search.results_)
    pd.testing.assert_frame_equal(study.anova, search.anova_)
    assert study.summary() == search.summary()
    assert n_lines(journal) == len(search.results_)


def test_a_regressors_study_loads_in_another_process(table, journal, tmp_path):
    X = table[0]
    search = FactorialSearchCV(Ridge(), {"alpha": [1, 1000]}, journal=journal).fit(
        X[:, 1:], X[:, 0]
    )
    script = f"import imbalance_sk as i; i.Study.from_journal({str(journal)!r}).report('r.html')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert "alpha" in (tmp_path / "r.html").read_text("utf-8")
    assert Study.from_journal(journal).summary() == search.summary()


def test_a_running_study_can_be_read(table, journal, monkeypatch):
    views, fit = [], GaussianNB.fit

    def peeking(self, X, y):
        with journal.open("ab") as file:
            file.write(b'{"format": "imbalance_sk.journal", "vers')  # another writer's, torn
        views.append(Study.from_journal(journal))
        return fit(self, X, y)

    monkeypatch.setattr(GaussianNB, "fit", peeking)
    FactorialSearchCV(
        GaussianNB(), {"var_smoothing": [0, 9]}, cv=3, journal=journal, refit=False
    ).fit(*table)
    assert [len(study.results) for study in views] == list(range(6))
    assert all("partial" in study.summary() for study in views)
    assert not Study.from_journal(journal).is_partial
    assert n_lines(journal) == 6


def test_other_metrics_train_nothing_and_match_a_fresh_study(binary, journal):
    linear(journal, random_state=0).fit(*binary)
    for settings in (
        {"scoring": "pr_auc"},
        {"minority": 0},
        {"scoring": make_scorer(fbeta_score, beta=2)},
        {"scoring": make_scorer(fbeta_score, beta=3)},
        {"scoring": {"macro_f1": "recall"}},
        {"threshold": "tune"},
        {"keep_predictions": "labels", "n_jobs": 1},
    ):
        with warnings.catch_warnings(action="ignore", category=BaselineWarning):
            resumed = linear(journal, **settings).fit(*binary)
            assert_same_tables(resumed, linear(None, random_state=0, **settings).fit(*binary))
        assert n_lines(journal) == 18
        pd.testing.assert_frame_equal(Study.from_journal(journal).results, resumed.results_)
    assert Study.from_journal(journal, study=-2).setup.tuned_for == "macro_f1"
    with pytest.raises(ValueError, match="study must be an integer"):
        Study.from_journal(journal, study=99)


def test_what_predictions_cannot_answer_trains_again(binary, journal):
    def size(model, X, y):
        return -np.abs(model.coef_).sum()

    steps = [
        ({"keep_predictions": "labels"}, 18),
        ({}, 36),
        ({"scoring": size}, 54),
        ({"scoring": size}, 54),
        ({}, 54),
    ]
    for settings, expected in steps:
        linear(journal, **settings).fit(*binary)
        assert n_lines(journal) == expected


def test_parallel_nested_folds_share_one_journal(binary, journal):
    search = linear(journal, cv=2)
    first = cross_val_score(search, *binary, cv=3, n_jobs=2, error_score="raise")
    assert n_lines(journal) == 36
    np.testing.assert_array_equal(first, cross_val_score(search, *binary, cv=3))
    assert n_lines(journal) == 36


@pytest.mark.parametrize("damage", ["missing", "damaged"])
def test_a_bad_predictions_file_costs_only_its_trials(damage, binary, journal):
    linear(journal, {"C": [0.001, 1]}).fit(*binary)
    [file] = journal.parent.rglob("*.bin")
    whole = linear(journal, {"C": [0.001, 0.02, 1]}).fit(*binary)
    if damage == "missing":
        file.unlink()
    else:
        file.write_bytes(b"spoilt" + file.read_bytes()[6:])
    with pytest.warns(JournalWarning, match=f"{file.name} is {damage}"):
        study = Study.from_journal(journal)
    pd.testing.assert_frame_equal(study.results, whole.results_)
    assert file.name in study.summary()
    assert len(study.predictions(1)) == 300
    with pytest.warns(JournalWarning, match=file.name):
        assert_same_tables(linear(journal, {"C": [0.001, 0.02, 1]}).fit(*binary), whole)
    assert n_lines(journal) == 9 + (6 if damage == "missing" else 1)


def test_a_journal_may_be_renamed_or_copied_without_its_folder(binary, journal, tmp_path):
    search = linear(journal).fit(*binary)
    assert Study.from_journal(journal.rename(tmp_path / "old.jsonl")).summary() == search.summary()
    shutil.rmtree(tmp_path / "study.jsonl.data")
    with pytest.warns(JournalWarning, match="folder.*missing"):
        study = Study.from_journal(tmp_path / "old.jsonl")
    np.testing.assert_allclose(study.anova["SS"], search.anova_["SS"])
    with pytest.raises(JournalError, match="names no file"):
        Study.from_journal(journal)


def test_a_study_tested_by_rows_opens_without_its_predictions(binary, journal):
    linear(journal, error="rows").fit(*binary)
    for file in journal.parent.glob("*.data/predictions-*"):
        file.unlink()
    with pytest.warns(JournalWarning, match="keep only their scores"):
        study = Study.from_journal(journal)
    assert study.analyze().error == "replicate"


def test_studies_whose_folder_was_lost_keep_their_metric_and_their_place(binary, journal):
    first = linear(journal, scoring="minority_recall", random_state=0).fit(*binary)
    second = linear(journal, scoring=["pr_auc", "g_mean"], refit="g_mean", random_state=1)
    second.fit(*binary)
    shutil.rmtree(f"{journal}.data")
    linear(journal, random_state=2).plan(*binary)
    third = linear(journal, random_state=3).fit(*binary)
    assert Study.from_journal(journal, study=2).summary() == third.summary()
    for position, search in enumerate([first, second]):
        with pytest.warns(JournalWarning, match="lacks this study"):
            study = Study.from_journal(journal, study=position)
        assert (study.metric, study.best_index) == (search.study_.metric, search.best_index_)


def test_levels_come_back_as_they_were_given(binary, journal):
    levels = [None, "None", {0: 1, 1: 5}, (64, 32), [1, (2.0, True)], {"dict": []}, math.inf]
    model = make_pipeline(FunctionTransformer(), LogisticRegression())
    grid = {"functiontransformer__inv_kw_args": [{"of": level} for level in levels]}
    grid["logisticregression__C"] = [0.001, math.inf]
    search = FactorialSearchCV(model, grid, cv=2, journal=journal).fit(*binary)
    study = Study.from_journal(journal)
    stored = {factor.name: list(factor.levels) for factor in study.setup.grid.factors}
    assert repr(stored) == repr(grid)
    assert study.best_params == search.best_params_
    pd.testing.assert_frame_equal(study.results, search.results_)


def test_a_scorers_error_is_remembered(binary, journal):
    def fussy(true, predicted):
        if not predicted.any():
            raise ValueError("nothing was flagged")
        return np.mean(true == predicted)

    scoring = {"f1": "f1", "fussy": make_scorer(fussy)}
    messages = []
    linear(journal, random_state=0).fit(*binary)
    for path in (None, journal, journal):
        with pytest.warns(UserWarning, match="nothing was flagged"):
            search = linear(path, scoring=scoring, refit="f1", random_state=0).fit(*binary)
        messages.append(search.results_["message"].tolist())
    messages.append(Study.from_journal(journal).results["message"].tolist())
    assert messages == [messages[0]] * 4
    assert n_lines(journal) == 18


def test_an_evaluation_is_kept(binary, journal):
    X, y = binary
    search = linear(journal).fit(X[:200], y[:200])
    search = pickle.loads(pickle.dumps(search))
    table = search.evaluate(X[200:], y[200:])
    pd.testing.assert_frame_equal(Study.from_journal(journal).record.evaluation, table)
    assert Study.from_journal(journal).summary() == search.summary()
    shutil.rmtree(f"{journal}.data")
    pd.testing.assert_frame_equal(search.evaluate(X[200:], y[200:]), table)


@pytest.mark.parametrize("settings", [{}, {"threshold": "tune"}, {"max_trials": 14, "order": 1}])
def test_an_evaluation_outlives_resuming(settings, binary, journal):
    X, y = binary
    table = linear(journal, **settings).fit(X[:200], y[:200]).evaluate(X[200:], y[200:])
    for _ in range(2):
        linear(journal, **settings).fit(X[:200], y[:200])
        pd.testing.assert_frame_equal(Study.from_journal(journal).evaluation, table)


def test_an_evaluation_outlives_an_interrupted_resume(binary, journal, monkeypatch):
    def interrupt(**settings):
        raise KeyboardInterrupt

    X, y = binary
    table = linear(journal).fit(X[:200], y[:200]).evaluate(X[200:], y[200:])
    monkeypatch.setattr("imbalance_sk.execution._runner.tqdm", interrupt)
    with pytest.raises(KeyboardInterrupt):
        linear(journal, verbose=1).fit(X[:200], y[:200])
    pd.testing.assert_frame_equal(Study.from_journal(journal).evaluation, table)


def test_an_evaluation_does_not_pass_to_another_winner(binary, journal):
    X, y = binary
    linear(journal, refit=lambda results: 5).fit(X[:200], y[:200]).evaluate(X[200:], y[200:])
    linear(journal, refit=lambda results: 3).fit(X[:200], y[:200])
    assert Study.from_journal(journal).evaluation is None


@pytest.mark.parametrize("settings", [{"refit": "f3"}, {"refit": "f1_macro", "max_trials": 15}])
@pytest.mark.parametrize("data", ["binary", "table"])
def test_a_study_tuned_with_your_own_scorer_reloads_tuned(settings, data, journal, request):
    own = make_scorer(fbeta_score, beta=3, average="macro", zero_division=0)
    scoring = {"f3": own, "f1_macro": "f1_macro"}
    search = linear(journal, scoring=scoring, threshold="tune", order=1, **settings)
    search.fit(*request.getfixturevalue(data))
    study = Study.from_journal(journal)
    pd.testing.assert_frame_equal(study.results, search.results_)
    assert study.best_index == search.best_index_
    assert "untuned" not in study.summary()
    for threshold in (None, "default"):
        pd.testing.assert_frame_equal(
            study.analyze("f3", error="replicate", threshold=threshold).table,
            search.analyze("f3", error="replicate", threshold=threshold).table,
        )
