import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from comparisons import assert_same_tables
from probes import Probe, noted
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB

from imbalance_sk import FactorialSearchCV, Study
from imbalance_sk.exceptions import AnovaWarning, JournalError

TESTS = Path(__file__).parents[1]


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "study.jsonl"


@pytest.fixture
def run(table, journal, tmp_path):
    """Run a study of 6 trials, and return it with the number of lines that it added."""

    def n_lines():
        return journal.read_bytes().count(b'"libraries"') if journal.exists() else 0

    def run(X=table[0], y=table[1], grid=None, weights=None, probe=None, **settings):
        defaults = {"cv": StratifiedKFold(3, shuffle=True), "journal": journal, "refit": False}
        estimator = Probe(log=tmp_path / "log", **probe or {})
        search = FactorialSearchCV(estimator, grid or {"width": [3, 8]}, **defaults | settings)
        before = n_lines()
        search.fit(X, y, **{} if weights is None else {"sample_weight": weights})
        return search, n_lines() - before

    return run


def test_only_what_is_new_is_trained(run):
    first, n_fits = run()
    again, n_again = run()
    assert (n_fits, n_again) == (6, 0)
    assert_same_tables(first, again)
    assert run(grid={"width": [5, 8, 3]})[1] == 3
    assert run(grid={"width": [3, 8], "noise": [0.3, 1]})[1] == 6
    wider, n_fits = run(n_repeats=2)
    assert n_fits == 6
    assert_same_tables(wider, run(n_repeats=2, journal=None, random_state=first.seed_)[0])


def test_a_regressors_own_score_does_not_tie_trials_to_the_first_level(table, journal):
    for levels in ([10, 100], [1, 10, 100]):
        FactorialSearchCV(Ridge(), {"alpha": levels}, journal=journal).fit(table[0], table[0][:, 0])
    assert len(pd.read_json(journal, lines=True)) == 15


def test_any_change_trains_again(run, table):
    X, y = table
    run(random_state=0)
    one_value, one_label = X.copy(), y.copy()
    one_value[-1, -1] += 1e-9
    one_label[0] = (y[0] + 1) % 3
    for change in (
        {"X": one_value},
        {"y": one_label},
        {"weights": np.ones(300)},
        {"weights": np.arange(300.0)},
        {"probe": {"noise": 0.31}},
        {"cv": StratifiedKFold(3)},
        {"random_state": 1},
    ):
        assert run(**{"random_state": 0} | change)[1] == 6, change
    assert run(X=np.asfortranarray(X), random_state=0)[1] == 0


def test_failed_trials_are_tried_again_and_others_are_not(run, monkeypatch):
    grid = {"mode": ["ok", "diverge", "stuck", "fail"]}
    with pytest.warns(FitFailedWarning), pytest.warns(AnovaWarning):
        run(grid=grid)
    monkeypatch.setenv("PROBE_MENDED", "1")
    search, n_fits = run(grid=grid)
    assert n_fits == 3
    assert search.results_["status"][::3].tolist() == ["ok", "diverged", "stuck", "ok"]


def test_a_torn_last_line_costs_at_most_that_trial(run, journal):
    expected, _ = run(random_state=0)
    whole = journal.read_bytes()
    last = whole.rindex(b"\n", 0, -1) + 1
    for end, n_lost in ((len(whole) - 1, 0), (len(whole) - 2, 1), (last + 1, 1), (9, 6)):
        journal.write_bytes(whole[:end])
        search, _ = run(random_state=0)
        assert sum(search.results_["fit_time"] != expected.results_["fit_time"]) == n_lost
        assert_same_tables(search, expected)
        assert len(pd.read_json(journal, lines=True)) == 6


def test_kill_nine_loses_no_finished_trial(table, journal, tmp_path):
    np.savez(tmp_path / "data.npz", *table)
    script = f"""
import numpy as np
from probes import Probe
from imbalance_sk import FactorialSearchCV
grid = {{"width": range(1, 9)}}
search = FactorialSearchCV(Probe(pause=0.01), grid, n_repeats=4, journal={str(journal)!r})
search.fit(*np.load({str(tmp_path / "data.npz")!r}).values())
"""
    kept = b""
    for n_lines in np.random.default_rng(0).integers(5, 25, size=2).cumsum():
        with subprocess.Popen([sys.executable, "-c", script], cwd=TESTS) as process:
            while not journal.exists() or journal.read_bytes().count(b"\n") < n_lines:
                assert process.poll() is None
                time.sleep(0.003)
            process.kill()
        assert journal.read_bytes().startswith(kept)
        kept = journal.read_bytes().rpartition(b"\n")[0]
    search = FactorialSearchCV(
        Probe(pause=0.01), {"width": range(1, 9)}, n_repeats=4, journal=journal
    )
    search.fit(*table)
    assert len(pd.read_json(journal, lines=True)) == 160
    unbroken = FactorialSearchCV(Probe(), search.param_grid, n_repeats=4, random_state=search.seed_)
    assert_same_tables(search, unbroken.fit(*table))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a,b\n1,2\n", "not a journal"),
        (b"notes without a line end", "not a journal"),
        (b'{"format": "other"}\n', "not a journal"),
        (b"\x89PNG\xff\xfe", "not a journal"),
        (b'{"format": "imbalance_sk.journal", "version": 3}\n{"torn', "version 3"),
        (b'{"format": "imbalance_sk.journal", "vers\n{}\n', "Line 1.*damaged"),
    ],
)
def test_other_files_are_refused_and_left_untouched(content, message, run, journal):
    journal.write_bytes(content)
    with pytest.raises(JournalError, match=message):
        run()
    assert journal.read_bytes() == content


def test_an_unwritable_journal_fails_before_training(run, journal, tmp_path):
    for path in (tmp_path, tmp_path / "absent" / "study.jsonl"):
        with pytest.raises(JournalError, match="cannot be written"):
            run(journal=path)
    assert not noted(tmp_path / "log")


@contextmanager
def files_limited_to(n_bytes):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_a_full_disk_stops_with_a_journal_that_resumes(run, journal):
    with files_limited_to(4000), pytest.raises(JournalError, match="disk space"):
        run()
    assert 0 < len(pd.read_json(journal, lines=True)) < 6
    run()
    assert len(pd.read_json(journal, lines=True)) == 6


def test_the_file_is_opened_anew_for_each_line(table, journal, monkeypatch):
    """On NFS, only a file that is opened after another host has written it shows that line."""
    fit = GaussianNB.fit

    def fit_while_another_host_writes(self, X, y):
        journal.with_name("copy").write_bytes(journal.read_bytes())
        journal.with_name("copy").replace(journal)
        return fit(self, X, y)

    monkeypatch.setattr(GaussianNB, "fit", fit_while_another_host_writes)
    search = FactorialSearchCV(GaussianNB(), {"var_smoothing": [0, 1]}, journal=journal)
    assert Study.from_journal(search.fit(*table).journal).summary() == search.summary()


def test_a_full_disk_for_spilled_predictions_is_explained(run, monkeypatch):
    monkeypatch.setattr("imbalance_sk.trials._storage.MOST_BYTES_IN_MEMORY", 0)
    with files_limited_to(300), pytest.raises(JournalError, match=r"temporary file.*TMPDIR"):
        run(journal=None)
