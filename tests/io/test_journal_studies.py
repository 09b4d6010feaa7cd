"""Reading a study from its journal, and asking a journal for other metrics."""

import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from comparisons import assert_same_tables
from probes import Probe, noted
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from imbalance_sk import FactorialSearchCV, Study, cost_scorer
from imbalance_sk.exceptions import BaselineWarning, JournalError, JournalWarning

DATA = Path(__file__).parents[1] / "data"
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


def test_code_that_cannot_be_traced_trains_again_and_says_why(table, journal, tmp_path):
    class Dynamic(Probe):
        def fit(self, X, y):
            return super().fit(X * eval("1"), y)

    search = FactorialSearchCV(
        Dynamic(log=tmp_path / "log"), {"width": [2, 8]}, cv=2, journal=journal, refit=False
    )
    for _ in range(2):
        with pytest.warns(JournalWarning, match="eval"):
            search.fit(*table)
        assert len(noted(tmp_path / "log", "fit")) == 4


def test_an_edited_global_trains_again(table, journal):
    namespace = {"Probe": Probe, "SETTINGS": {"scale": 1}, "__name__": "script"}
    exec(
        "class Own(Probe):\n def fit(s, X, y): return super().fit(X * SETTINGS['scale'], y)",
        namespace,
    )
    for scale, expected in ((1, 4), (1, 4), (1.5, 8)):
        namespace["SETTINGS"]["scale"] = scale
        FactorialSearchCV(namespace["Own"](), {"width": [2, 8]}, cv=2, journal=journal).fit(*table)
        assert n_lines(journal) == expected


def version_1_search(journal, depths=(1, 3), **settings):
    X, y = load_breast_cancer(return_X_y=True)
    grid = {"max_depth": list(depths), "class_weight": [None, "balanced"]}
    scoring = ["minority_f1", "f1_macro", "roc_auc"]
    return FactorialSearchCV(
        DecisionTreeClassifier(), grid, scoring=scoring, cv=3, journal=journal, **settings
    ).fit(X, y, sample_weight=1 + y)


@pytest.mark.filterwarnings("ignore::imbalance_sk.exceptions.JournalWarning")
def test_a_version_1_study_stays_beside_its_retrained_trials(journal):
    stored = (DATA / "journal_v1_tree.jsonl").read_text()
    journal.write_text(stored)
    search = version_1_search(journal)
    assert journal.read_text().startswith(stored)
    assert search.analysis_.error == "rows"
    old = Study.from_journal(journal, study=0)
    assert len(old.results) == 12
    pd.testing.assert_frame_equal(
        old.analyze("minority_f1").table, search.analyze(error="replicate").table
    )
