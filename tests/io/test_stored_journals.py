"""Journals that earlier releases wrote."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import stored_studies
from sklearn.datasets import load_breast_cancer
from sklearn.tree import DecisionTreeClassifier

from imbalance_sk import FactorialSearchCV, Study
from imbalance_sk.exceptions import JournalWarning

DATA = Path(__file__).parents[1] / "data"


def lines_of(journal):
    return [json.loads(line) for line in journal.read_text().splitlines()]


def assert_holds(study, lines):
    results = study.results.set_index("fit_time")
    assert len(results) == len(lines)
    for line in lines:
        row = results.loc[line["fit_time"]]
        assert row["split"] == line["split"]
        if study.setup.tuned_for is None:
            assert row["status"] == line["status"]
            assert {name: row[name] for name in line["scores"]} == pytest.approx(line["scores"])


@pytest.fixture
def version_2(tmp_path):
    return shutil.copytree(DATA / "version_2", tmp_path / "journals")


@pytest.mark.parametrize("name", ["journal_v1", "journal_v1_cnn", "journal_v1_tree"])
def test_a_version_1_journal_opens_whole(name):
    study = Study.from_journal(DATA / f"{name}.jsonl")
    assert_holds(study, lines_of(DATA / f"{name}.jsonl"))
    assert "format version 1" in study.summary()


def test_a_version_1_journal_gives_its_confusion_matrix_and_a_report(tmp_path):
    study = Study.from_journal(DATA / "journal_v1.jsonl")
    assert set(study.results["status"]) == {"ok", "stuck", "diverged", "failed"}
    assert study.confusion_matrix().to_numpy().tolist() == [[28, 2, 0], [3, 30, 2], [0, 2, 22]]
    assert "format version 1" in study.report(tmp_path / "report.html").read_text("utf-8")


def test_version_1_trials_train_once_more_and_stay_an_earlier_study(tmp_path):
    journal = Path(shutil.copy(DATA / "journal_v1_tree.jsonl", tmp_path))
    old = lines_of(journal)
    X, y = load_breast_cancer(return_X_y=True)
    grid = {"max_depth": [1, 3], "class_weight": [None, "balanced"]}
    scoring = ["minority_f1", "f1_macro", "roc_auc"]
    search = FactorialSearchCV(
        DecisionTreeClassifier(), grid, scoring=scoring, cv=3, journal=journal
    )
    for _ in range(2):
        search.fit(X, y, sample_weight=1 + y)
    assert [line["version"] for line in lines_of(journal)] == [1] * 12 + [2] * 12
    assert len(Study.from_journal(journal).predictions(0)) == len(y)
    assert_holds(Study.from_journal(journal, study=0), old)


@pytest.mark.parametrize("run", stored_studies.STUDIES)
def test_a_version_2_journal_opens_whole(run, version_2):
    journal = version_2 / f"{run.__name__}.jsonl"
    study = Study.from_journal(journal)
    assert_holds(study, lines_of(journal))
    assert not study.is_partial
    assert not study.predictions(study.best_index).empty
    assert (study.setup.tuned_for is not None) == (run is stored_studies.tuned)
    assert study.summary()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("run", stored_studies.STUDIES)
def test_a_version_2_study_resumes_without_training(run, version_2):
    """A new parameter of our estimators breaks this, unless it is in their `_added_parameters`."""
    if run is stored_studies.cnn:
        pytest.importorskip("torch")
    journal = version_2 / f"{run.__name__}.jsonl"
    stored = lines_of(journal)
    search = run(journal)
    reused = search.results_["fit_time"].isin([line["fit_time"] for line in stored])
    # A budget may choose other trials than it did, but trains none of the stored ones again.
    assert pd.Series([line["key"] for line in lines_of(journal)]).is_unique
    assert reused.all() or (run is stored_studies.budget and reused.any())
    assert Study.from_journal(journal).summary() == search.summary()


def test_a_version_2_study_outlives_its_folder(version_2):
    journal = version_2 / "pipeline.jsonl"
    stored = lines_of(journal)
    shutil.rmtree(f"{journal}.data")
    stored_studies.plain(journal)
    with pytest.warns(JournalWarning, match="lacks this study"):
        study = Study.from_journal(journal, study=0)
    assert study.metric == "minority_f1"
    assert_holds(study, stored)
