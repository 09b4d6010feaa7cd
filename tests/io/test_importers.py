"""Other tools' results as studies."""

import io

import numpy as np
import optuna
import pandas as pd
import pytest
from comparisons import words
from scipy.stats import loguniform
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, RepeatedStratifiedKFold
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from imbalance_sk import FactorialSearchCV, Study, factorial_anova, plotting

TREE = DecisionTreeClassifier(random_state=0)
GRID = {
    "class_weight": [None, "balanced"],
    "max_depth": [1, 3, None],
    "max_features": [2, "sqrt", 0.9],
}
NESTED = [
    {"C": [0.1, 1, 10], "kernel": ["linear"]},
    {"C": [0.1, 1, 10], "gamma": [0.01, 1], "kernel": ["rbf"]},
]


def through_csv(table):
    return pd.read_csv(io.StringIO(pd.DataFrame(table).to_csv(index=False)))


@pytest.mark.parametrize(("model", "grid"), [(TREE, GRID), (SVC(), NESTED)])
def test_every_form_of_cv_results_gives_the_replicate_test(model, grid, table):
    search = GridSearchCV(model, grid, scoring="f1_macro").fit(*table)
    expected = FactorialSearchCV(model, grid, scoring="f1_macro", error="replicate").fit(*table)
    stored = through_csv(search.cv_results_)
    for source in (search, search.cv_results_, stored, stored.drop(columns="params")):
        study = Study.from_cv_results(source)
        by_effect = [
            dict(zip(map(frozenset, a.effects), a.table["p_unc"], strict=False))
            for a in (study.analyze(), expected.analysis_)
        ]
        assert by_effect[0] == pytest.approx(by_effect[1], nan_ok=True)
        assert study.best_params == expected.study_.best_params
        assert ("taken as 5-fold" in words(study)) == (source is not search)


def test_many_splits_need_their_overlap_unless_a_splitter_tells_it(table):
    cv = RepeatedStratifiedKFold(n_splits=4, n_repeats=3, random_state=0)
    scoring = ["accuracy", "f1_macro"]
    search = GridSearchCV(
        TREE, {"max_depth": [1, 3]}, cv=cv, scoring=scoring, refit="f1_macro"
    ).fit(*table)
    study = Study.from_cv_results(search)
    assert (study.metric, study.analyze("accuracy").overlap) == ("f1_macro", pytest.approx(1 / 3))
    with pytest.raises(ValueError, match=r"12 splits.*overlap"):
        Study.from_cv_results(search.cv_results_)
    with pytest.raises(ValueError, match=r"no predictions.*\['accuracy', 'f1_macro'\]"):
        study.analyze("g_mean")


def test_a_random_searchs_continuous_parameter_is_binned(table, tmp_path):
    draws = {"C": loguniform(1e-4, 10), "fit_intercept": [True, False]}
    search = RandomizedSearchCV(
        LogisticRegression(), draws, n_iter=24, scoring="neg_log_loss", random_state=0
    ).fit(*table)
    study = Study.from_cv_results(search)
    assert study.anova["DF"][0] == 2
    assert study.recommendations().loc["C", "avoid"][0].startswith("0.000")
    assert "C is continuous" in study.report(tmp_path / "report.html").read_text("utf-8")
    with pytest.raises(ValueError, match="'param_C' is continuous"):
        factorial_anova(
            pd.DataFrame(search.cv_results_), "mean_test_score", ["param_C", "param_fit_intercept"]
        )


@pytest.mark.parametrize("direction", ["minimize", "maximize"])
def test_optunas_direction_is_kept(direction, tmp_path):
    sign, rng = 1 if direction == "minimize" else -1, np.random.default_rng(0)

    def objective(trial):
        loss = np.log10(trial.suggest_float("lr", 1e-4, 1, log=True)) + rng.normal(0, 0.1)
        if trial.suggest_categorical("kind", ["plain", "momentum"]) == "momentum":
            loss += 2 + trial.suggest_int("steps", 1, 2)
        return sign * loss if trial.number != 3 else np.nan

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    source = optuna.create_study(
        direction=direction, sampler=optuna.samplers.TPESampler(seed=0, n_startup_trials=50)
    )
    source.optimize(objective, n_trials=60)
    study = Study.from_optuna(source)
    advice = study.recommendations()
    assert advice.loc["kind", "keep"] == [study.best_params["kind"]] == ["plain"]
    assert advice.loc["lr", "keep"][0].startswith("0.0001")
    assert study.results["value"].min() == min(t.value for t in source.trials if t.value)
    assert "adaptively" in words(study)
    assert "(clear" not in words(study)
    assert ("Lower scores" in study.report(tmp_path / "r.html").read_text("utf-8")) == (sign == 1)


def test_a_frame_may_lack_runs_and_have_blank_cells(table):
    search = FactorialSearchCV(TREE, GRID, error="replicate").fit(*table)
    factors = [f"param_{name}" for name in GRID]
    frame = through_csv(search.results_)
    assert frame["param_max_depth"].isna().any()
    whole = Study.from_frame(frame, "macro_f1", factors, split="split")
    np.testing.assert_allclose(whole.anova["p_unc"], search.anova_["p_unc"])
    study = Study.from_frame(
        frame.drop([3, 17, 44, *range(60, 65)]), "macro_f1", factors, split="split"
    )
    assert study.anova["p_unc"][:3].notna().all()
    assert study.recommendations().loc["param_max_depth", "avoid"] == [1]
    assert study.summary()
    with plotting.detached_figures():
        assert len(plotting.plot_effects(study).patches) == 6


def test_a_foreign_table_lists_the_expected_columns():
    frame = pd.DataFrame({"depth": [1, 2], "f1": [0.1, 0.2]})
    with pytest.raises(ValueError, match=r"split0_test_<metric>.*\['depth', 'f1'\]"):
        Study.from_cv_results(frame)
    with pytest.raises(ValueError, match=r"lacks \['dept'\].*Did you mean 'depth'"):
        Study.from_frame(frame, "f1", ["dept"])
