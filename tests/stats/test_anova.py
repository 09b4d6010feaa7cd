import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC
from test_anova_references import close, long_table

from imbalance_sk import compare_studies, factorial_anova, make_design
from imbalance_sk.exceptions import AnovaWarning

INVARIANT = ["DF", "F", "p_unc", "np2", "n2", "eps", "p_corr"]


@pytest.mark.parametrize("error", ["residual", "replicate"])
@pytest.mark.parametrize("seed", range(6))
def test_presentation_changes_nothing(seed, error):
    data = long_table(seed, 4, a=3, b=4, c=2)
    if seed % 2:
        data = data.query("not (a == 1 and b == 2 and c == 0)")
    settings = {"subject": "s", "error": error}
    expected = factorial_anova(data, "y", list("abc"), **settings)
    names = {"a": "mean", "b": "C(x) * 2 + 'é'", "c": 7}
    changed = data.sample(frac=1, random_state=seed).assign(y=lambda d: 1e3 - 1e-3 * d["y"])
    changed["b"] = pd.Categorical(changed["b"], [3, 9, 0, 2, 1])
    result = factorial_anova(changed.rename(columns=names), "y", list(names.values()), **settings)
    close(result.table[INVARIANT], expected.table[INVARIANT], 1e-6)
    means = result.marginal_means(names["b"])
    assert means[names["b"]].tolist() == [3, 0, 2, 1]
    close(means["se"], 1e-3 * expected.marginal_means("b")["se"][[3, 0, 2, 1]], 1e-6)
    assert list(result.marginal_means("mean"))[:2] == ["mean_level", "mean"]


def test_any_levels_keep_distinct_short_labels():
    levels = [None, "None", (1, 2), {0: 1}, SVC(), lambda: 1, lambda: 2, list(range(99)), 1, 1.0]
    data = long_table(0, 3, a=len(levels))
    expected = factorial_anova(data, "y", "a").table
    result = factorial_anova(data.assign(a=[levels[i] for i in data["a"]]), "y", "a")
    pd.testing.assert_frame_equal(result.table, expected)
    labels = result.marginal_means("a", labels=True)["a"]
    assert labels.nunique() == len(levels)
    assert labels.str.len().max() <= 60
    values = result.marginal_means("a")["a"].tolist()
    assert values[:5] == [None, "None", (1, 2), {0: 1}, "SVC()"]
    assert list(map(type, values[-2:])) == [int, float]


def test_none_and_its_text_are_different_levels():
    data = long_table(0, a=2, b=2).eval("y = y + 50 * a * (b - 0.5)")
    levels = {
        "a": [[None, {0: 1}][i] for i in data["a"]],
        "b": [["None", None][i] for i in data["b"]],
    }
    objects = {name: pd.Series(column, dtype=object) for name, column in levels.items()}
    result = factorial_anova(data.assign(**objects), "y", ["a", "b"])
    assert result.gain("a", at={"b": None})[:2] == ({0: 1}, None)
    assert result.gain("a", at={"b": "None"})[:2] == (None, {0: 1})
    assert result.gain("b", at={"a": {0: 1}}).best is None
    assert result.pairwise("a").loc[0, ["A", "B"]].tolist() == [None, {0: 1}]
    with pytest.raises(ValueError, match=r"3 is no level of 'b'.*\['None', None\]"):
        result.gain("a", at={"b": 3})


@pytest.mark.parametrize("subject", [None, "s"])
@pytest.mark.parametrize("response", ["0.7 + 0 * a", "0.1 * a + 0.7", "(0.1 * s + 0.7) - 0.1 * s"])
def test_no_variation_gives_nan_not_significance(response, subject):
    data = long_table(0, a=3, b=2).eval(f"y = {response}")
    with pytest.warns(AnovaWarning, match="not vary"):
        result = factorial_anova(data, "y", ["a", "b"], subject=subject)
    assert result.table[["F", "p_unc", "p_corr"]].isna().all().all()
    assert result.diagnostics()["p"].isna().all()


def test_no_degrees_of_freedom_gives_nan():
    with pytest.warns(AnovaWarning, match="no degrees of freedom"):
        result = factorial_anova(long_table(0, 1, a=2, b=2), "y", ["a", "b"])
    assert result.table["F"].isna().all()
    assert result.table["SS"][:3].gt(0).all()
    assert result.permutation_test(9)["p_perm"].isna().all()


def test_levene_needs_three_in_a_cell():
    checks = factorial_anova(long_table(0, 2, a=4), "y", "a").diagnostics()
    assert checks["p"].isna().tolist() == [False, True]


def test_missing_responses_are_reported_and_incomplete_subjects_refused():
    data = long_table(0, a=3, b=2)
    expected = factorial_anova(data.drop(7), "y", ["a", "b"]).table
    data.loc[7, "y"] = np.nan
    with pytest.warns(AnovaWarning, match="1 rows with missing y"):
        close(factorial_anova(data, "y", ["a", "b"]).table["F"], expected["F"])
    with pytest.raises(ValueError, match=r"s=1 is incomplete.*'a': 0, 'b': 1"):
        factorial_anova(data, "y", ["a", "b"], subject="s")


def test_a_level_without_responses_is_nan():
    data = long_table(0, a=3, b=2)
    expected = factorial_anova(data.query("a != 1"), "y", ["a", "b"], subject="s")
    with pytest.warns(AnovaWarning, match="missing"):
        result = factorial_anova(
            data.assign(y=data["y"].mask(data["a"] == 1)), "y", ["a", "b"], subject="s"
        )
    close(result.table["F"], expected.table["F"])
    assert result.marginal_means("a")["mean"].isna().tolist() == [False, True, False]
    assert result.pairwise("a")["p_corr"].notna().tolist() == [False, True, False]


def test_confounded_effects_are_named_and_nan():
    data = long_table(0, a=2, c=3).eval("b = a")
    with pytest.warns(AnovaWarning, match=r"confound the effects \['a', 'b'\]"):
        result = factorial_anova(data, "y", ["a", "b", "c"], order=1)
    assert result.table["F"].notna().tolist() == [False, False, True, False]


@pytest.mark.parametrize("n_subjects", [1, 5])
def test_an_omitted_interaction_does_not_make_an_idle_factor_significant(n_subjects):
    grid = {"a": range(4), "b": range(4), "c": range(2), "idle": range(4)}
    runs = make_design(grid, n_runs=80, random_state=0).merge(
        pd.Series(range(n_subjects), name="s"), "cross"
    )
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(30):
        surface = rng.normal(size=(4, 4, 2))[runs["a"], runs["b"], runs["c"]]
        data = runs.assign(y=surface + rng.normal(0, 0.1, len(runs)))
        result = factorial_anova(data, "y", list(grid), subject="s" if n_subjects > 1 else None)
        assert result.added_interaction == "a * b * c"
        alarms += result.table["p_unc"][3] < 0.05
    assert alarms <= 3


def test_an_added_interaction_that_lacks_a_cell_leaves_the_means_estimable():
    data = long_table(0, 3, a=3, b=3, c=2, d=4).query("not (a == 0 and b == 0 and c == 0)")
    data = data.drop(data.query("a == 1 and b == 1 and c == 1 and d == 0").index)
    data["y"] += 50 * ((data["a"] + data["b"] * data["c"]) % 3) + 30 * (data["d"] == 3)
    result = factorial_anova(data, "y", list("abcd"), subject="s")
    assert result.added_interaction == "a * b * c"
    assert result.marginal_means("a", "d")["mean"].notna().all()
    assert result.gain("d").diff == pytest.approx(30, abs=2)


def test_a_saturated_fraction_is_a_screening_design():
    data = long_table(0, a=2, b=2, c=2).query("(a + b + c) % 2 == 0")
    assert factorial_anova(data, "y", list("abc"), order=1, subject="s").screening
    assert not factorial_anova(data, "y", list("ab"), subject="s").screening


def test_a_large_balanced_grid_needs_no_dense_model():
    result = factorial_anova(long_table(0, 2, a=100, b=100), "y", ["a", "b"], subject="s")
    assert result.table["DF"].tolist() == [99, 99, 9801, 9999]
    assert len(result.marginal_means("a", "b")) == 10_000


def test_studies_line_up_by_effect():
    first = factorial_anova(long_table(0, a=3, b=2), "y", ["a", "b"])
    second = factorial_anova(long_table(1, a=3, b=2), "y", ["b", "a"])
    table = compare_studies({"25:1": first, "15:1": second})
    assert table.index.tolist() == ["a", "b", "a * b"]
    p = second.table["p_unc"][[1, 0, 2]]
    close(table["15:1"]["p_unc"], p)
    close(table["15:1"]["p_scaled"], (p - p.min()) / (p.max() - p.min()))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: factorial_anova(d, "yy", "a"), "dv names 'yy'"),
        (lambda d: factorial_anova(d, "y", ["a", "a"]), "twice"),
        (lambda d: factorial_anova(d.assign(y="high"), "y", "a"), "numeric"),
        (lambda d: factorial_anova(d.assign(y=np.inf), "y", "a"), "infinite"),
        (lambda d: factorial_anova(d.assign(a=1), "y", "a"), "one level"),
        (lambda d: factorial_anova(d, "y", "a", error="replicate"), "needs subject"),
        (lambda d: factorial_anova(d, "y", "a", overlap=0.25), "overlap"),
        (lambda d: factorial_anova(d, "y", "a").pairwise("b"), r"one of \['a'\]"),
        (lambda d: factorial_anova(d, "y", "a", subject="s").permutation_test(), "exchangeable"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(long_table(0, a=3))
