"""The ANOVA against R, NIST, pingouin, statsmodels and scipy."""

import itertools
import json
import warnings

import numpy as np
import pandas as pd
import pingouin
import pytest
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import AnovaRM, anova_lm

from imbalance_sk import factorial_anova
from imbalance_sk.exceptions import AnovaWarning

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pingouin")
CASES = "toothgrowth moore npk quine reactor obrienkaiser nist_sirstv nist_smls07".split()  # noqa: SIM905


def long_table(seed, n_subjects=6, **n_levels):
    rng = np.random.default_rng(seed)
    sizes = {**n_levels, "s": n_subjects}
    data = pd.DataFrame(itertools.product(*map(range, sizes.values())), columns=list(sizes))
    noise = rng.normal(size=len(data)) * (1 + data["a"])
    return data.assign(y=noise + 0.5 * data["a"] + rng.normal(size=n_subjects)[data["s"]])


def close(ours, theirs, rtol=1e-8, atol=1e-12):
    np.testing.assert_allclose(np.array(ours, float), np.array(theirs, float), rtol, atol)


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_r_and_nist(name, shared_data):
    case = json.loads((shared_data / "anova" / f"{name}.json").read_text())
    data = pd.read_csv(
        shared_data / "anova" / f"{name}.csv", dtype=dict.fromkeys(case["factors"], str)
    )
    settings = {key: case[key] for key in ("dv", "factors", "order", "subject", "error")}
    with (
        pytest.warns(AnovaWarning, match=r"Age \* Lrn")
        if name == "quine"
        else warnings.catch_warnings()
    ):
        result = factorial_anova(data, **settings)
    table, expected = result.table.iloc[:-1], pd.DataFrame(case["table"])
    rtol = 2e-4 if name == "nist_smls07" else 1e-8  # its decimals do not fit a float64
    assert table["Source"].tolist() == expected["Source"].tolist()
    close(table[["SS", "DF", "F", "DF_error"]], expected[["SS", "DF", "F", "DF_error"]], rtol)
    if case["error"] == "replicate":
        n, effective = data[case["subject"]].nunique(), expected["eps"] * expected["DF"]
        eps = (n * effective - 2) / (expected["DF"] * (n - 1 - effective))
        close(table["eps"], eps)
        close(table["p_unc"], stats.f.sf(expected["F"], eps * table["DF"], eps * table["DF_error"]))
        return
    close(table["p_unc"], expected["p"], rtol)
    close(result.table[["SS", "DF"]].iloc[-1], list(case["residual"].values()), rtol)
    for factor, rows in case["marginal_means"].items():
        means = pd.DataFrame(rows).set_index("level")
        close(result.marginal_means(factor).set_index(factor).loc[means.index], means, rtol)
    for factor, rows in case["tukey"].items():
        pairs = {(p.A, p.B): (p.diff, p.p_corr) for p in result.pairwise(factor).itertuples()}
        pairs |= {(b, a): (-diff, p) for (a, b), (diff, p) in pairs.items()}
        ours, theirs = [pairs[r["A"], r["B"]] for r in rows], [(r["diff"], r["p"]) for r in rows]
        close(ours, theirs, *((2e-2, 2e-4) if name == "nist_smls07" else (1e-8, 1e-9)))


@pytest.mark.parametrize("n_dropped", [0, 7])
@pytest.mark.parametrize("levels", [{"a": 3, "b": 2}, {"a": 2, "b": 3, "c": 2}])
def test_a_saturated_model_equals_pingouin(levels, n_dropped):
    data = long_table(0, **levels).sample(frac=1, random_state=0).iloc[n_dropped:]
    ours = factorial_anova(data, "y", list(levels), order=3).table
    theirs = pingouin.anova(data, "y", list(levels))
    assert list(ours)[:7] == list(theirs)
    assert ours["Source"].tolist() == theirs["Source"].tolist()
    close(ours.iloc[:, 1:7], theirs.iloc[:, 1:])
    close(ours["p_corr"][:-1], pingouin.multicomp(theirs["p_unc"][:-1].to_numpy())[1])


def test_the_replicate_error_equals_repeated_measures():
    data = long_table(1, a=4, b=3, c=2)
    theirs = AnovaRM(data, "y", "s", ["a", "b", "c"]).fit().anova_table
    ours = factorial_anova(data, "y", ["a", "b", "c"], order=3, subject="s").table[:-1]
    close(ours[["F", "DF", "DF_error"]], theirs.iloc[:, :3])
    ours = factorial_anova(data, "y", ["a", "b"], subject="s").table[:-1]
    theirs = pingouin.rm_anova(data, "y", ["a", "b"], "s")
    close(ours[["SS", "DF", "DF_error", "F"]], theirs[["SS", "ddof1", "ddof2", "F"]])
    wide = data.pivot_table("y", "s", "a")
    close(ours["eps"][0], pingouin.epsilon(wide, correction="hf"))


def test_two_levels_give_the_corrected_paired_t_test():
    data = long_table(2, a=2)
    result = factorial_anova(data, "y", ["a"], subject="s", overlap=0.25)
    first, second = data.pivot_table("y", "a", "s").to_numpy()
    se = np.std(first - second, ddof=1) * np.sqrt(1 / 6 + 0.25)
    p = 2 * stats.t.sf(abs(np.mean(first - second)) / se, 5)
    close(result.table["p_unc"][0], p)
    close(result.pairwise("a")[["diff", "se", "p_corr"]], [[np.mean(first - second), se, p]])
    margin = stats.t.ppf(0.975, 5) * np.std(first, ddof=1) * np.sqrt(1 / 6 + 0.25)
    close(result.marginal_means("a")["ci_high"][0], first.mean() + margin)


@pytest.mark.parametrize("n_dropped", [0, 9])
def test_blocked_reduced_models_equal_statsmodels(n_dropped):
    whole = long_table(3, 3, a=3, b=2, c=3)
    data = whole.drop(whole.sample(n_dropped, random_state=0).index)
    data = data.astype(dict.fromkeys("abc", "category"))
    result = factorial_anova(data, "y", list("abc"), subject="s", error="residual")
    model = ols("y ~ C(s) + (a + b + c) ** 2", data).fit()
    theirs = anova_lm(model, typ=2).drop("C(s)")
    close(result.table[["SS", "DF", "F", "p_unc"]], theirs)
    rows = pd.DataFrame(ols(model.model.formula, whole.astype(data.dtypes)).exog)
    means = model.t_test(rows.groupby([whole["c"], whole["a"]]).mean().to_numpy())
    expected = np.column_stack([means.effect, means.sd, means.conf_int()])
    close(result.marginal_means("c", "a").iloc[:, 2:], expected)


def test_tukey_equals_scipy():
    data = long_table(4, a=4).iloc[2:]
    expected = stats.tukey_hsd(*(group for _, group in data.groupby("a")["y"])).pvalue
    close(factorial_anova(data, "y", "a").pairwise("a")["p_corr"], expected[np.triu_indices(4, 1)])


def test_the_permutation_test_equals_scipys_exact_one():
    data = long_table(5, 4, a=2)
    groups = [group for _, group in data.groupby("a")["y"]]
    exact = stats.permutation_test(groups, lambda a, b: a.mean() - b.mean(), vectorized=False)
    ours = factorial_anova(data, "y", "a").permutation_test(random_state=0)
    assert ours["p_perm"][0] == pytest.approx(exact.pvalue, abs=0.015)


def test_permutations_stay_within_blocks_and_track_the_f_test():
    data = long_table(6, 12, a=2, b=3).iloc[3:]
    data["y"] += 100 * data["s"]
    result = factorial_anova(data, "y", ["a", "b"], subject="s", error="residual")
    close(result.permutation_test(2999, 0)["p_perm"], result.table["p_unc"][:-1], atol=0.04)


def test_diagnostics_equal_scipy():
    data = long_table(7, 20, a=3)
    checks = factorial_anova(data, "y", "a").diagnostics()
    residuals = data["y"] - data.groupby("a")["y"].transform("mean")
    levene = stats.levene(*(group for _, group in residuals.groupby(data["a"])))
    close(checks["p"], [stats.shapiro(residuals).pvalue, levene.pvalue], 1e-6)
