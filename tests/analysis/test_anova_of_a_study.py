"""What a study's `FactorialAnova` hands to the user."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import fbeta_score, make_scorer

from imbalance_sk import FactorialSearchCV, compare_studies

WEIGHTS = [None, "balanced", {0: 1, 1: 2}]


@pytest.fixture
def search(binary):
    grid = {"C": {"strong": 1e-4, "weak": 1.0}, "class_weight": WEIGHTS}
    return FactorialSearchCV(LogisticRegression(), grid, scoring="minority_recall").fit(*binary)


def test_levels_are_real_values_or_the_users_names(search):
    analysis = search.analysis_
    means = analysis.marginal_means("C", "class_weight")
    assert means["C"].tolist() == ["strong"] * 3 + ["weak"] * 3
    assert means["class_weight"].tolist() == WEIGHTS * 2
    assert analysis.pairwise("class_weight")["A"].tolist() == [None, None, "balanced"]
    assert analysis.gain("class_weight")[:2] == ("balanced", None)
    labels = analysis.marginal_means("class_weight", labels=True)["class_weight"]
    assert labels.tolist() == ["None", "balanced", "{0: 1, 1: 2}"]
    gains = [analysis.gain("C", at={"class_weight": level}) for level in WEIGHTS]
    assert gains == [analysis.gain("C", at={"class_weight": label}) for label in labels]
    strong, weak = means["mean"].to_numpy().reshape(2, 3)
    assert [gain.diff for gain in gains] == pytest.approx(np.abs(weak - strong))


def test_nothing_that_it_hands_out_can_change_it(search):
    analysis, cells = search.analysis_, np.array([[0, 0], [1, 2]])

    def everything():
        return repr(
            [
                *(analysis, analysis.effects, analysis.evidence, analysis.notes, analysis.factors),
                *(analysis.residuals, analysis.predict(cells), analysis.compare(cells)),
                *(analysis.marginal_means("class_weight"), search.summary()),
            ]
        )

    before = everything()
    table = analysis.table
    table["Source"] = "changed"
    for handed in (analysis.effects, analysis.evidence, analysis.factors):
        handed.reverse()
    analysis.notes.append("A note.")
    residuals, estimates = analysis.residuals, analysis.compare(cells)
    residuals.iloc[:] = 0
    for array in (analysis.predict(cells), estimates.value, estimates.se, estimates.df):
        array[:] = 0
    analysis.marginal_means("class_weight")["class_weight"][2].clear()
    analysis.pairwise("class_weight")["B"][2].clear()
    for name in ("table", "alpha", "error", "order"):
        with pytest.raises(AttributeError):
            setattr(analysis, name, None)
    assert everything() == before


def test_a_given_scorer_compares_studies_that_name_it_differently(search, binary):
    f2 = make_scorer(fbeta_score, beta=2)
    named = FactorialSearchCV(search.estimator, search.param_grid, scoring={"f2": f2}, refit="f2")
    studies = {"first": search, "second": named.fit(*binary)}
    table = compare_studies(studies, f2)
    pd.testing.assert_series_equal(table["first"]["n2"], table["second"]["n2"])
    with pytest.raises(ValueError, match="different metrics"):
        compare_studies(studies)
