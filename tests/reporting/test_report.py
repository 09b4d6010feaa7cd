import base64
import html
import re
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot
from probes import Probe
from sklearn.cluster import KMeans
from sklearn.linear_model import Ridge
from sklearn.model_selection import ShuffleSplit
from sklearn.pipeline import Pipeline

from imbalance_sk import FactorialSearchCV
from imbalance_sk.__main__ import demo

pytestmark = pytest.mark.filterwarnings(
    "ignore::UserWarning", "ignore::sklearn.exceptions.FitFailedWarning"
)
CLASSES = np.array(["<script>x</script>", "R&D $\\bad{$", "_кошка 猫"])
MODES = ["<b>&amp;", "_$x^$", "fail"]


@pytest.fixture(scope="module")
def search(table):
    grid = {"width": [1, 4, 8], "mode": MODES, "noise": [0, 2]}
    with pytest.warns((UserWarning, RuntimeWarning)):
        return FactorialSearchCV(Probe(), grid, random_state=0).fit(table[0], CLASSES[table[1]])


def test_the_report_is_self_contained_and_keeps_text_as_text(search, tmp_path):
    page = search.report(tmp_path / "study.html").read_text(encoding="utf-8")
    assert not pyplot.get_fignums()
    assert not re.search(r"<script|<b>|<on>|url\(|(src|href)=\"(?!data:)", page)
    pictures = [base64.b64decode(s).decode() for s in re.findall(r'base64,([^"]+)', page)]
    assert len(pictures) >= 6
    for name in [*CLASSES, *MODES]:
        assert name in html.unescape(page)
        assert name in html.unescape("".join(pictures))
    parts = [
        "What to use",
        "Shortlist",
        "Effects<",
        "Analysis of variance",
        "Classes<",
        "other metrics",
        "broken",
    ]
    positions = [page.rindex(p) if p == "broken" else page.index(p) for p in parts]
    assert positions == sorted(positions)
    assert page.count("<th>Evidence</th>") == 1


def test_a_failed_write_leaves_the_earlier_report(search, tmp_path, monkeypatch):
    def full_disk(path, text, **_):
        path.write_bytes(b"half")
        raise OSError("No space left on device")

    (tmp_path / "study.html").write_text("earlier")
    monkeypatch.setattr(Path, "write_text", full_disk)
    with pytest.raises(OSError, match="No space"):
        search.report(tmp_path / "study.html")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_reports_of_odd_studies(table, tmp_path):
    X, y = table
    grid = {"alpha": [1, 100, 1e4], "fit_intercept": [True, False], "positive": [True, False]}
    one = ShuffleSplit(1, random_state=0)
    for study, expected in [
        (FactorialSearchCV(Ridge(), grid, cv=one).fit(X[:, 1:], X[:, 0]), "only noise lie along"),
        (FactorialSearchCV(Probe(mode="stuck"), {"width": [1, 2]}).fit(X, y), "beats guessing"),
        (FactorialSearchCV(Probe(), {"width": [1, 8]}, cv=one).fit(X, y), "these fitted models"),
        (
            FactorialSearchCV(Probe(), {"width": [1, 8]}, cv=one, keep_predictions=False).fit(X, y),
            "nothing shows how much is chance",
        ),
        (FactorialSearchCV(Probe(), {"mode": ["ok", "fail"]}).fit(X, y), "fail failed or diverged"),
        (FactorialSearchCV(KMeans(), {"n_clusters": [2, 6]}).fit(X), "Use n_clusters=6"),
    ]:
        assert expected in study.report(tmp_path / "odd.html").read_text(encoding="utf-8")


def test_a_large_effect_that_a_weak_test_misses_is_not_called_idle():
    def scoring(model, X, y):
        return model.alpha * (1 + X[0, 0]) + 0.01 * model.fit_intercept * (X[0, 0] - 0.5)

    grid = {"alpha": [1, 2], "fit_intercept": [False, True]}
    X = np.repeat([[0.0], [1.0]], 5, axis=0)
    search = FactorialSearchCV(Ridge(), grid, scoring=scoring, cv=2).fit(X, np.arange(10))
    assert search.anova_["p_unc"][0] > 0.05
    assert search.study_.recommendations().loc["alpha", "action"] == "undecided"


def test_the_level_to_set_is_given_whole(table, tmp_path):
    good = Probe(noise=0.125, mode="a name that is too long for a label", pause=0.0001)
    pipeline = Pipeline([("model", good)])
    search = FactorialSearchCV(pipeline, {"model": [Probe(mode="stuck"), good]}).fit(*table)
    assert "…" in search.results_["param_model"].iloc[-1]
    page = html.unescape(search.report(tmp_path / "study.html").read_text(encoding="utf-8"))
    assert f"Use model={good!r}." in page


def test_a_notebook_shows_the_table_and_verdict(search):
    shown = search._repr_mimebundle_()["text/html"]
    assert shown == search._repr_html_()
    assert "What matters" in shown
    assert "width * mode" in shown
    assert "<on>" not in shown
    assert "What matters" not in FactorialSearchCV(Probe(), {"width": [1, 2]})._repr_html_()


def test_the_demo_finds_that_low_rates_fail_without_class_weights(tmp_path, capsys):
    demo(tmp_path / "demo.html")
    printed = capsys.readouterr().out
    assert re.search(r"Do not combine lr=0.001( or 0.01)? with class_weight=None", printed)
    assert printed.strip().endswith(str(tmp_path / "demo.html"))
