"""Other tools' results as studies."""

import io
import warnings

import numpy as np
import optuna
import pandas as pd
import polars as pl
import pytest
from comparisons import words
from scipy.stats import loguniform
from sklearn.base import clone
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    ParameterGrid,
    RandomizedSearchCV,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
)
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


@pytest.mark.parametrize(
    "levels", [[0.001, np.inf], np.array([0.001, np.inf])], ids=["list", "array"]
)
def test_an_infinite_level_is_still_a_number_after_a_csv_file(levels, table):
    search = GridSearchCV(LogisticRegression(max_iter=1000), {"C": levels}, scoring="f1_macro")
    with warnings.catch_warnings(action="ignore"):  # about the lack of a penalty
        search.fit(*table)
    study = Study.from_cv_results(through_csv(search.cv_results_))
    assert study.best_params == search.best_params_ == {"C": np.inf}


def imported_with(cv, table):
    return Study.from_cv_results(GridSearchCV(TREE, {"max_depth": [1, 3]}, cv=cv).fit(*table))


@pytest.mark.parametrize(
    ("cv", "overlap"),
    [
        (np.int64(11), 1 / 10),
        (ShuffleSplit(3, random_state=0), 1 / 9),
        (ShuffleSplit(3, train_size=0.6, random_state=0), 2 / 3),
        (ShuffleSplit(3, test_size=20, train_size=100, random_state=0), 1 / 5),
        (TimeSeriesSplit(4), 2 / 5),
    ],
    ids=repr,
)
def test_a_splitter_tells_its_overlap(cv, overlap, table):
    assert imported_with(cv, table).analyze().overlap == pytest.approx(overlap)


def test_masks_have_the_overlap_of_the_rows_that_they_mark(table):
    folds = np.arange(len(table[1])) % 4
    masks = [(folds != fold, folds == fold) for fold in range(4)]
    assert imported_with(masks, table).analyze().overlap == pytest.approx(1 / 3)


@pytest.mark.parametrize("sizes", [{"test_size": 20}, {"max_train_size": 40}])
def test_time_series_splits_of_other_sizes_ask_for_their_overlap(sizes, table):
    assert "pass overlap" in words(imported_with(TimeSeriesSplit(4, **sizes), table))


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


def shown_effects(study):
    analysis = study.analyze()
    pairs = zip(analysis.effects, analysis.evidence, strict=True)
    return {effect for effect, evidence in pairs if evidence in ("clear", "likely")}


def random_search(seed, n_draws=24):
    """Return runs on five splits whose scores depend on the rate alone, with little noise."""
    rng = np.random.default_rng(seed)
    draws = {"rate": rng.random(n_draws), "coin": rng.choice(["heads", "tails"], n_draws)}
    runs = pd.DataFrame(draws).merge(pd.DataFrame({"split": range(5)}), how="cross")
    return runs.assign(score=runs["rate"] + rng.normal(0, 0.01, len(runs)))


def as_cv_results(runs):
    wide = runs.pivot(index=["rate", "coin"], columns="split", values="score")
    wide = wide.rename(columns="split{}_test_score".format).reset_index()
    return wide.rename(columns={"rate": "param_rate", "coin": "param_coin"})


READERS = {
    "cv_results": lambda runs: Study.from_cv_results(as_cv_results(runs)),
    "seeds": lambda runs: Study.from_frame(runs, "score", ["rate", "coin"]),
    "lost runs": lambda runs: Study.from_frame(
        runs.sample(frac=0.9, random_state=0), "score", ["rate", "coin"], split="split"
    ),
}


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_what_varies_within_a_bin_is_error_too(read):
    found = [shown_effects(read(random_search(seed))) for seed in range(40)]
    assert sum(("coin",) in effects for effects in found) <= 5
    assert all(("rate",) in effects for effects in found)


def test_draws_from_lists_of_levels_are_tested_against_their_misfit_too():
    def effects(seed):
        rng = np.random.default_rng(seed)
        grid = ParameterGrid({"a": range(4), "b": range(3), "c": range(3), "d": range(2)})
        runs = pd.DataFrame(list(grid)).sample(20, random_state=seed)
        runs = runs.assign(coin=rng.random(20) < 0.5, own=rng.normal(0, 0.1, 20))
        runs = pd.concat([runs] * 5)
        runs["score"] = (runs["a"] > 1) + runs["own"] + rng.normal(0, 0.01, 100)
        return shown_effects(Study.from_frame(runs, "score", [*"abcd", "coin"]))

    found = [effects(seed) for seed in range(25)]
    assert sum(("coin",) in effects for effects in found) <= 4
    assert all(("a",) in effects for effects in found)


def test_an_ablation_is_tested_but_as_few_random_draws_are_not():
    def study_of(settings):
        runs = pd.DataFrame(settings * 5, columns=[*"abcd"])
        noise = np.random.default_rng(0).normal(0, 0.01, len(runs))
        return Study.from_frame(runs.assign(score=runs["a"] + noise), "score", [*"abcd"])

    one_by_one = [(0, 0, 0, 0), (1, 0, 0, 0), (1, 1, 0, 0), (1, 1, 1, 0), (1, 1, 1, 1)]
    assert ("a",) in shown_effects(study_of(one_by_one))
    drawn = study_of([(0, 0, 0, 0), (1, 1, 0, 0), (1, 0, 1, 0), (0, 1, 1, 0), (1, 1, 1, 1)])
    assert not shown_effects(drawn)
    assert "random settings are too few" in words(drawn)


def test_a_random_searchs_best_run_is_named_by_values_that_train(table):
    draws = {
        "ccp_alpha": loguniform(1e-4, 0.1),
        "max_features": [1, 1.0, None],
        "class_weight": [None, {0: 1, 1: 2, 2: 5}],
    }
    search = RandomizedSearchCV(TREE, draws, n_iter=20, cv=3, random_state=0).fit(*table)
    stored = through_csv(search.cv_results_)
    for source in (search, stored, pl.read_csv(stored.to_csv(index=False).encode())):
        study = Study.from_cv_results(source)
        assert study.best_params == search.best_params_
        assert study.best_score == pytest.approx(search.best_score_)
        clone(TREE).set_params(**study.best_params).fit(*table)
        assert study.results["param_max_features"].nunique() == 3
        assert study.results["param_ccp_alpha"].nunique() == 20
        low, high = map(float, study.recommendations().loc["ccp_alpha", "winner"].split(" to "))
        assert low <= search.best_params_["ccp_alpha"] <= high


def test_a_setting_that_was_drawn_twice_is_ranked_by_each_draw():
    scores = [0.9, 0.1, 0.6, 0.6]
    columns = {"param_depth": [1, 1, 2, 3], "split0_test_score": scores}
    study = Study.from_cv_results(columns | {"split1_test_score": scores})
    assert (study.best_params, study.best_score) == ({"depth": 1}, 0.9)


def test_a_refit_functions_choice_is_the_best_run(table):
    search = GridSearchCV(TREE, {"max_depth": [5, 1]}, refit=lambda results: 1).fit(*table)
    assert Study.from_cv_results(search).best_params == {"max_depth": 1}


EIGHT = np.logspace(-3, 1, 8)


@pytest.mark.parametrize(
    ("grid", "n_lost"),
    [
        ({"C": EIGHT}, 0),
        ({"C": [1, 2, 3, 5, 8, 20, 50, 99]}, 0),
        ({"C": EIGHT, "dual": [False, True]}, 2),
        ({"C": np.logspace(-3, 1, 20), "tol": [1, 2, 3]}, 4),
        ([{"k": ["a"], "C": [1, 2, 3, 4]}, {"k": ["b"], "C": [5, 6, 7, 8], "g": [1, 2]}], 0),
    ],
)
def test_a_designed_grid_is_not_binned(grid, n_lost):
    params = list(ParameterGrid(grid))
    rng = np.random.default_rng(0)
    params = [params[i] for i in rng.permutation(len(params))[n_lost:]]
    scores = {f"split{i}_test_score": rng.random(len(params)) for i in range(3)}
    study = Study.from_cv_results(through_csv({"params": params, **scores}))
    assert "continuous" not in words(study)
    levels = [level for keep in study.recommendations()["keep"] for level in keep]
    assert study.best_params["C"] in levels


SMOTE = [{"smote": False}, {"smote": True, "k": 3}, {"smote": True, "k": 5}]
STOPPING = [{"stop": False}, {"stop": True, "wait": 1}, {"stop": True, "wait": 2}]


def crossed(first, second):
    return [a | b for a in first for b in second]


@pytest.mark.parametrize(
    "settings",
    [
        crossed([{"lr": 0.1}, {"lr": 0.01}], SMOTE),
        [*crossed([{"lr": 0.1}, {"lr": 0.01}], SMOTE), {"lr": 1.0, "smote": False}],
        crossed(SMOTE, STOPPING),
        crossed(SMOTE, STOPPING[:1]) + crossed(SMOTE[:1], STOPPING[1:]),
        crossed([{"lr": 0.1}, {"lr": 0.01}], [{"smote": None}, *SMOTE[1:]]),
    ],
)
@pytest.mark.parametrize("blank_rows", [0, 1])
def test_a_column_that_is_blank_where_a_switch_is_off_is_nested_in_it(settings, blank_rows):
    runs = pd.DataFrame(crossed(settings, [{"fold": 0}, {"fold": 1}, {"fold": 2}]))
    factors = list(runs.columns.drop("fold"))
    runs["f1"] = np.random.default_rng(0).normal(0, 0.1, len(runs)) - (runs["k"] > 0)
    runs = through_csv(runs.reindex(range(len(runs) + blank_rows)))
    study = Study.from_frame(runs, "f1", factors, split="fold")
    assert sorted(study.recommendations().index) == sorted(factors)
    assert ("smote",) in shown_effects(study)
    assert study.best_params in settings
    assert "left out" not in words(study)


def test_settings_that_a_tracker_kept_as_text_become_values_again():
    settings = ParameterGrid({"layers": [(8,), (8, 8)], "weights": [None, "balanced"]})
    runs = pd.DataFrame([{k: str(v) for k, v in s.items()} for s in settings] * 2)
    runs["f1"] = (runs["layers"] == "(8, 8)") * 1.0 + (runs["weights"] == "None")
    study = Study.from_frame(pl.from_pandas(runs), "f1", ["layers", "weights"])
    assert study.best_params == {"layers": (8, 8), "weights": None}


@pytest.mark.parametrize("minimize", [True, False])
def test_a_level_that_mostly_diverged_is_not_advised(minimize):
    losses = [*np.linspace(0.4, 0.6, 10), *np.linspace(0.5, 0.7, 10), 0.1, 0.2, *[np.inf] * 8]
    runs = pd.DataFrame({"lr": np.repeat([0.01, 0.1, 1.0], 10), "loss": losses})
    sign = 1 if minimize else -1
    study = Study.from_frame(runs.assign(loss=sign * runs["loss"]), "loss", "lr", minimize=minimize)
    assert study.best_params == {"lr": 0.01}
    assert 1.0 in study.recommendations().loc["lr", "avoid"]
    assert study.results.query("status == 'diverged'")["loss"].tolist() == [sign * 0.7] * 8
    assert "8 trials diverged" in words(study)


def test_splits_that_a_budget_did_not_run_are_no_failures(table):
    search = FactorialSearchCV(TREE, GRID, max_trials=40, random_state=0).fit(*table)
    study = Study.from_cv_results(through_csv(search.cv_results_))
    assert len(study.results) == len(search.results_)
    assert "failed" not in set(study.results["status"])
    assert study.best_params == search.best_params_
    failed = pd.DataFrame(GridSearchCV(TREE, {"max_depth": [1, 2, 3]}).fit(*table).cv_results_)
    failed.loc[2, ["split1_test_score", "mean_test_score"]] = np.nan
    assert (Study.from_cv_results(failed).results["status"] == "failed").sum() == 1


@pytest.mark.parametrize("resource", ["n_samples", "max_leaf_nodes"])
def test_halving_is_tested_on_its_first_round_and_won_in_its_last(resource, table):
    limits = {} if resource == "n_samples" else {"min_resources": 2, "max_resources": 18}
    search = HalvingGridSearchCV(TREE, GRID, cv=3, resource=resource, random_state=0, **limits)
    results = pd.DataFrame(search.fit(*table).cv_results_)
    first = Study.from_cv_results(results[results["iter"] == 0])
    for source in (search, through_csv(results)):
        study = Study.from_cv_results(source)
        assert study.best_params == search.best_params_
        assert study.best_score == pytest.approx(search.best_score_)
        assert study.expected_score().value == pytest.approx(search.best_score_, abs=0.05)
        assert sorted(study.anova["SS"]) == pytest.approx(sorted(first.anova["SS"]))
        assert study.shortlist()["fit_time"].isna().all()
        assert "duplicate" not in words(study)
        assert f"score come from round 2, with n_resources={search.n_resources_[-1]}" in words(
            study
        )
    last = words(Study.from_cv_results(results[results["iter"] == 2]))
    assert "All results come from round 2" in last
    assert "selected for their earlier scores" in last


def test_a_change_that_reached_the_last_round_of_halving_is_judged_there():
    scores = {(0, 1): 0.5, (0, 2): 0.7, (0, 3): 0.71, (1, 2): 0.7, (1, 3): 0.9}
    rng = np.random.default_rng(0)
    rows = [
        {"iter": i, "n_resources": 100 * 3**i, "param_depth": depth, "params": {"depth": depth}}
        | {f"split{k}_test_score": score + rng.normal(0, 0.01) for k in range(5)}
        for (i, depth), score in scores.items()
    ]
    changes = Study.from_cv_results(pd.DataFrame(rows)).changes()
    assert changes["cost"].tolist() == pytest.approx([0.21, 0.2], abs=0.03)


def optuna_study(objective, n_trials, **settings):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    settings.setdefault("sampler", optuna.samplers.RandomSampler(seed=0))
    source = optuna.create_study(**settings)
    source.optimize(objective, n_trials=n_trials)
    return source


def test_optunas_best_trial_is_feasible_and_its_choices_are_levels():
    rng = np.random.default_rng(0)

    def objective(trial):
        width = trial.suggest_categorical("width", [1, 2, 4, 8, 16, 32, 64, 128, 256, 512])
        trial.set_constraint("memory", width - 128)
        return -np.log2(width) + rng.normal(0, 0.3)

    source = optuna_study(objective, 40)
    study = Study.from_optuna(source)
    assert (study.best_params, study.best_score) == (source.best_params, source.best_value)
    assert study.best_params["width"] <= 128
    assert study.anova["DF"][0] == study.results["param_width"].nunique() - 1 > 5
    assert "break a constraint" in words(study)

    def impossible(trial):
        trial.set_constraint("memory", 1)
        return trial.suggest_float("x", 0, 1)

    with pytest.raises(ValueError, match="Every complete trial breaks a constraint"):
        Study.from_optuna(optuna_study(impossible, 3))


def test_optunas_conditional_parameters_need_no_invented_factor(tmp_path):
    def objective(trial):
        loss = trial.suggest_float("rate", 0, 1)
        for layer in range(trial.suggest_int("layers", 1, 3)):
            loss += trial.suggest_int(f"units{layer}", 1, 100) / 1000
        is_sgd = trial.suggest_categorical("sgd", [False, True])
        if is_sgd and trial.suggest_categorical("nesterov", [False, True]):
            loss += trial.suggest_float("momentum", 0, 0.1)
        return np.inf if loss > 1.1 else loss

    source = optuna_study(objective, 60)
    study = Study.from_optuna(source)
    assert study.best_params == source.best_params
    assert set(study.recommendations().index) == {name for t in source.trials for name in t.params}
    assert ("rate",) in shown_effects(study)
    assert "diverged" in study.report(tmp_path / "report.html").read_text("utf-8")


def test_a_reloaded_optuna_studys_sampler_is_not_stated():
    storage = optuna.storages.InMemoryStorage()
    source = optuna_study(lambda t: t.suggest_float("x", 0, 1), 12, storage=storage, study_name="s")
    assert "ampler" not in words(Study.from_optuna(source))
    reloaded = words(Study.from_optuna(optuna.load_study(study_name="s", storage=storage)))
    assert "does not store which sampler" in reloaded
    assert "TPE" not in reloaded


def test_the_cause_of_an_unreadable_table_is_named():
    runs = random_search(0)
    text = runs.to_csv(index=False, sep=";", decimal=",")
    commas = pd.read_csv(io.StringIO(text), sep=";")
    named = runs.assign(name=[f"run {i}" for i in range(len(runs))])
    for frame, factors, message in [
        (commas, ["rate"], r"'score'.*decimal=','"),
        (commas.assign(score=runs["score"]), ["rate", "coin"], r"'rate'.*decimal=','"),
        (pd.read_csv(io.StringIO(text.replace(",", "."))), ["rate"], "sep=';'"),
        (named, ["coin", "name"], "'name' is no factor but a name"),
        (runs.assign(score=np.inf), ["coin"], "No run has a finite value"),
    ]:
        with pytest.raises(ValueError, match=message):
            Study.from_frame(frame, "score", factors, split="split")
    with pytest.raises(ValueError, match=r"'split0_test_score'.*decimal=','"):
        Study.from_cv_results(as_cv_results(commas))
    with pytest.raises(TypeError, match="polars's LazyFrame"):
        Study.from_frame(pl.LazyFrame({"a": [1]}), "score", "a")


def test_exact_repeats_of_a_run_are_no_further_evidence():
    noise = np.random.default_rng(1).normal(size=(3, 3))

    def objective(trial):
        return noise[tuple(trial.suggest_categorical(name, [0, 1, 2]) for name in "ab")]

    def from_frame(runs):
        return Study.from_frame(runs, "value", ["a", "b"], minimize=True)

    source = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    source.optimize(objective, 15)
    runs = pd.DataFrame([trial.params | {"value": trial.value} for trial in source.trials])
    expected = from_frame(runs.drop_duplicates())
    assert len(expected.results) < len(runs)
    for study in (Study.from_optuna(source), from_frame(runs)):
        pd.testing.assert_frame_equal(study.anova, expected.anova)
        assert study.expected_score() == pytest.approx(expected.expected_score())
