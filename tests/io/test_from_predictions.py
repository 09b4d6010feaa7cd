"""Predictions that were made elsewhere, as a study."""

import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from comparisons import words
from scipy.special import expit
from sklearn.linear_model import RidgeClassifier, SGDClassifier
from sklearn.metrics import f1_score, fbeta_score, make_scorer
from sklearn.model_selection import RepeatedStratifiedKFold, ShuffleSplit, TimeSeriesSplit
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from imbalance_sk import FactorialSearchCV, Study, make_runs

TREE = DecisionTreeClassifier(min_samples_leaf=5, max_features=4)
GRID = {"max_depth": [1, 3, None], "class_weight": [None, "balanced"]}
NESTED = [
    {"kernel": ["linear"], "C": [0.01, 1]},
    {"kernel": ["rbf"], "C": [0.01, 1], "gamma": [0.01, 1]},
]
GROUPS = np.random.default_rng(0).integers(40, size=300)
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, 300)


def runs_of(search):
    """Yield each candidate's predictions as read from a CSV file with shuffled lines."""
    for i, settings in enumerate(search.cv_results_["params"]):
        text = search.study_.predictions(i).sample(frac=1, random_state=i).to_csv(index=False)
        yield settings, pd.read_csv(io.StringIO(text))


def assert_same_study(study, expected, metric=None, tolerance=1e-5):
    tables = study.analyze(metric).table, expected.analyze(metric).table
    pd.testing.assert_frame_equal(*tables, rtol=tolerance, atol=tolerance / 1000)
    assert study.best_params == expected.best_params
    assert study.expected_score(metric) == pytest.approx(expected.expected_score(metric), tolerance)


CASES = {
    "plain folds": {},
    "groups": {"fit": {"groups": GROUPS}},
    "weights": {"fit": {"sample_weight": WEIGHTS}},
    "seeds": {"search": {"n_repeats": 2}},
    "repeated folds": {"search": {"cv": RepeatedStratifiedKFold(n_splits=3, n_repeats=2)}},
    "one validation set": {"search": {"cv": ShuffleSplit(1, test_size=0.2), "n_repeats": 3}},
    "random splits": {"search": {"cv": ShuffleSplit(3, test_size=0.2)}},
    "time order": {"search": {"cv": TimeSeriesSplit(3)}, "import": {"overlap": 0.5}},
    "a fraction": {
        "grid": GRID | {"criterion": ["gini", "entropy"], "min_samples_split": [2, 40]},
        "search": {"design": "fractional"},
    },
    "a budget": {"grid": GRID | {"min_samples_split": [2, 20, 40]}, "search": {"max_trials": 40}},
    "text labels": {"labels": ["well", "ill"]},
    "bools": {"labels": [False, True], "both": {"scoring": "minority_f1"}},
    "other integers": {"labels": [7, -1], "both": {"scoring": "roc_auc", "minority": -1}},
    "digits as text": {"labels": ["01", "02"], "both": {"scoring": "f1", "minority": "02"}},
    "tuned": {"both": {"scoring": "minority_f1", "threshold": "tune"}},
    "tuned in groups": {"both": {"threshold": "tune"}, "fit": {"groups": GROUPS}},
    "a scorer": {"both": {"scoring": {"f2": make_scorer(fbeta_score, beta=2), "auc": "roc_auc"}}},
    "nested, with decision values": {"model": SVC(), "grid": NESTED, "both": {"threshold": "tune"}},
    "three classes": {"many": True, "labels": ["c", "a", "b"], "both": {"threshold": "tune"}},
    "three classes' decision values": {
        "many": True,
        "model": RidgeClassifier(),
        "grid": {"alpha": [1, 1000], "class_weight": [None, "balanced"]},
    },
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_searchs_own_predictions_give_its_table(case, binary, table):
    X, y = table if case.get("many") else binary
    y = np.array(case.get("labels", [0, 1, 2]))[y]
    both = case.get("both", {})
    search = FactorialSearchCV(
        case.get("model", TREE),
        case.get("grid", GRID),
        random_state=0,
        refit=next(iter(both["scoring"])) if isinstance(both.get("scoring"), dict) else True,
        **case.get("search", {}),
        **both,
    ).fit(X, y, **case.get("fit", {}))
    study = Study.from_predictions(runs_of(search), **both, **case.get("import", {}))
    assert study.analyze().error == "rows"
    # Only folds tell how many rare rows were trained on, which the error allows for.
    are_folds = not isinstance(search.cv, ShuffleSplit | TimeSeriesSplit)
    for metric in (None, "pr_auc"):
        assert_same_study(study, search.study_, metric, tolerance=1e-5 if are_folds else 0.1)


@pytest.fixture(scope="module")
def search(binary):
    model = SGDClassifier("log_loss", max_iter=20, tol=None)
    grid = {"alpha": [0.01, 1.0], "class_weight": [None, "balanced"]}
    return FactorialSearchCV(model, grid, random_state=0).fit(*binary)


@pytest.fixture(scope="module")
def runs(search):
    return list(runs_of(search))


FORMS = {
    "polars": lambda t: pl.read_csv(t.astype({"true": bool}).to_csv(index=False).encode()),
    "a dict of lists": lambda t: t.to_dict("list"),
    "single precision": lambda t: t.astype({"probability_0": "f4", "probability_1": "f4"}),
    "nullable types": lambda t: t.convert_dtypes(),
    "categories": lambda t: t.astype(dict.fromkeys(["row", "split", "true"], "category")),
    "all text": lambda t: t.astype(str),
    "mixed labels": lambda t: t.astype({"true": float, "predicted": bool}),
    "names": lambda t: t.assign(row="id" + t["row"].astype(str), split="f" + t["split"].map(str)),
    "the rare class alone": lambda t: t[["row", "split", "true", "probability_1"]],
    "the common class alone": lambda t: t[["row", "split", "true", "probability_0"]],
    "logits": lambda t: t[["row", "split", "true"]].assign(
        decision=np.log(t["probability_1"] / t["probability_0"])
    ),
    "blank decisions": lambda t: t.assign(decision=np.nan, remark="fine"),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_tables_as_users_hold_them_give_the_same_study(form, search, runs):
    study = Study.from_predictions((settings, form(table)) for settings, table in runs)
    assert_same_study(study, search.study_)
    assert_same_study(study, search.study_, "minority_roc_auc")


def test_one_file_a_fold_in_any_order_gives_the_report_and_the_same_rows_back(runs, tmp_path):
    def named(table):
        return table.assign(row="id" + table["row"].astype(str)).drop(columns=["split", "repeat"])

    files = [(s | {"split": k}, named(part)) for s, t in runs for k, part in t.groupby("split")]
    study = pickle.loads(pickle.dumps(Study.from_predictions(reversed(files))))
    pd.testing.assert_frame_equal(study.anova, Study.from_predictions(runs).anova)
    given = named(next(table for settings, table in runs if settings == study.best_params))
    found = study.predictions().set_index("row").loc[given["row"]]
    np.testing.assert_array_equal(found["probability_1"], given["probability_1"])
    assert "overlap" not in words(study)
    assert "class_weight" in study.report(tmp_path / "report.html").read_text("utf-8")


def test_a_fold_that_lacks_a_class_may_have_other_label_types():
    labels = np.array(["1", "2", "1", "2", "1", "2", "x", "x"])
    files = []
    for shift in (0, 2, 3):
        for split, rows in enumerate([np.arange(4), np.arange(4, 8)]):
            columns = {"row": rows, "true": labels[rows], "predicted": np.roll(labels[rows], shift)}
            text = pd.DataFrame(columns).to_csv(index=False)
            files.append(({"shift": shift, "split": split}, pd.read_csv(io.StringIO(text))))
    study = Study.from_predictions(files, scoring="accuracy")
    assert study.confusion_matrix().index.tolist() == ["1", "2", "x"]
    assert study.results["accuracy"].tolist() == [1, 1, 1, 0, 0, 0.25]


def test_what_is_assumed_of_the_splits_is_said(runs):
    one = [(settings, table.drop(columns=["split", "repeat"])) for settings, table in runs]
    study = Study.from_predictions(one + one)
    assert study.results["repeat"].tolist() == [0, 1] * 4
    assert study.analyze().overlap == 0.25
    assert "one validation set" in words(study)
    seeded = [(settings | {"repeat": 100 + i}, t) for i, (settings, t) in enumerate(one + one)]
    pd.testing.assert_frame_equal(Study.from_predictions(seeded).anova, study.anova)
    told = Study.from_predictions(one, overlap=0.5)
    assert told.analyze().overlap == 0.5
    assert "one validation set" not in words(told)
    leaky = [(settings, table.assign(group=table["row"] % 30)) for settings, table in runs]
    assert "groups have rows in several folds" in words(Study.from_predictions(leaky))


def at_row_7(column, value):
    return lambda t: t.assign(**{column: t[column].astype(object).where(t["row"] != 7, value)})


BAD_TABLES = [
    (lambda t: t.assign(true=t["true"] ^ (t["row"] == 7)), r"run 2 .*row 7 has true=.*run 0"),
    (lambda t: pd.concat([t, t[t["row"] == 7]]), r"run 2 .*row 7 occurs more than once"),
    (lambda t: t[t["row"] != 7], r"run 2 .*row 7 is missing, but run 0"),
    (lambda t: pd.concat([t, t[:1].assign(row=999)]), r"run 0 .*row 999 is missing, but run 2"),
    (lambda t: t.astype({"row": str}), r"run 2 .*different types"),
    (at_row_7("probability_1", np.nan), r"run 2 .*row 7 has probability_1=nan"),
    (at_row_7("probability_1", np.inf), r"run 2 .*row 7 has probability_1=inf"),
    (at_row_7("probability_1", -2.0), r"run 2 .*row 7 .*not from 0 to 1.*logits"),
    (at_row_7("probability_1", "0,25"), r"run 2 .*decimal comma"),
    (lambda t: t.assign(probability_0=t["probability_1"]), r"run 2 .*row \d+ .*add up to"),
    (lambda t: t.assign(probability_2=(t["row"] == 7) / 2), r"run 2 .*probability_2=.*\[0, 1\]"),
    (at_row_7("predicted", 5), r"run 2 .*row 7 is predicted as 5"),
    (at_row_7("true", None), r"run 2 .*row 7 is blank in the column 'true'"),
    (at_row_7("true", 0.5), r"run 2 .*row 7 .*no class label"),
    (lambda t: t.assign(weight=-1.0), r"run 2 .*row \d+ has the weight -1"),
    (lambda t: t.assign(group=1), r"Only one of run 2 .*'group'"),
    (lambda t: t.drop(columns="split"), r"Only one of run 2 .*'split'"),
    (lambda t: t.drop(columns="row"), r"run 2 .*must have the columns 'row'"),
    (lambda t: t.rename(columns={"probability_1": "probability"}), r"run 2 .*which class"),
    (lambda t: t[["row", "split", "true", "predicted"]], r"'roc_auc' needs scores that run 2"),
    (lambda t: t[:0], r"run 2 .*no rows"),
]


@pytest.mark.parametrize(("spoil", "message"), BAD_TABLES)
def test_a_bad_table_is_named_with_its_row(spoil, message, runs):
    spoilt = [(s, spoil(table) if i == 2 else table) for i, (s, table) in enumerate(runs)]
    with pytest.raises(ValueError, match=message):
        Study.from_predictions(spoilt, scoring="roc_auc")


def test_bad_arguments_and_runs_are_refused(runs):
    def changed(change):
        return [(settings, change(table)) for settings, table in runs]

    by_fold = changed(lambda t: t.assign(row=t.sort_values("row").groupby("split").cumcount()))
    no_rare = changed(lambda t: t[(t["split"] != 1) | (t["true"] == 0)])
    for given, arguments, message in [
        ([], {}, "runs is empty"),
        (runs[:1], {}, "no factor"),
        (runs + runs[:1], {}, r"run 4 .*are those of run 0"),
        (by_fold, {}, "not within a split"),
        (no_rare, {"scoring": "roc_auc"}, "split 1 lack class 1"),
        (runs, {"scoring": "macro_f2"}, "Did you mean 'macro_f1'"),
        (runs, {"scoring": lambda model, X, y: 0}, "needs the fitted model"),
        (runs, {"scoring": "roc_auc", "threshold": "tune"}, "needs a metric of predicted classes"),
        (runs, {"threshold": 0.3}, "threshold must be one of"),
        (runs, {"minority": 3}, r"minority names \[3\]"),
        (runs, {"overlap": -1}, "overlap must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            Study.from_predictions(given, **arguments)
    for given, message in [
        (runs[0][1], "runs must be a list"),
        ([runs[0][1]], "pairs"),
        ([runs[0][::-1]], "in that order"),
        ([(runs[0][0], "run.csv")], "must be a pandas or polars DataFrame"),
    ]:
        with pytest.raises(TypeError, match=message):
            Study.from_predictions(given)


def simulated(plan, skill, seed=0):
    """Yield predictions whose classes lie `skill(run)` apart."""
    rng = np.random.default_rng(seed)
    true, shared = np.arange(2000) % 7 == 0, rng.normal(size=2000)
    for run in plan.to_dict("records"):
        rows = np.arange(run["split"], 2000, plan["split"].max() + 1)
        logits = skill(run) * (true[rows] - 0.5) + shared[rows] + rng.normal(0, 0.3, len(rows))
        yield (
            run,
            pd.DataFrame({"row": rows, "true": true[rows], "probability_True": expit(logits)}),
        )


def test_a_spread_is_analysed_as_an_incomplete_design():
    grid = {"depth": [1, 2, 3], "rate": [0.1, 0.2, 0.3, 0.4], "loss": [None, "focal"], "x": [0, 1]}
    plan = make_runs(grid, n_splits=5, max_trials=60, random_state=0)

    def skill(run):  # a poor candidate on split 0 beats a good one on any other
        return run["depth"] / 2 + 0.5 * (run["loss"] is None) + 2 * (run["split"] == 0)

    runs = list(simulated(plan, skill))
    study = Study.from_predictions(runs, scoring="neg_log_loss")
    analysis = study.analyze()
    evidence = dict(zip(analysis.effects, analysis.evidence, strict=True))
    assert [evidence[name,] for name in grid] == ["clear", "not shown", "clear", "not shown"]
    assert (study.best_params["depth"], study.best_params["loss"]) == (3, None)
    assert "No candidate ran on every split" in words(study)
    run, table = runs[0]
    own = study.about("macro_f1").results.iloc[0]
    assert own["split"] == run["split"]
    expected = f1_score(table["true"], table["probability_True"] > 0.5, average="macro")
    assert own["macro_f1"] == pytest.approx(expected)


@pytest.mark.parametrize("max_trials", [None, 30])
def test_the_runs_of_a_nested_grid_come_back_nested(max_trials):
    grid = [
        {"model": ["tree"], "size": [1, 2, 3], "depth": [2, None], "scale": [False, True]},
        {"model": ["net"], "size": [10, 20], "scale": [False, True]},
    ]
    plan = make_runs(grid, n_splits=3, max_trials=max_trials, random_state=0)
    study = Study.from_predictions(simulated(plan, lambda run: 1 + 2 * (run["model"] == "net")))
    advice = study.recommendations()
    assert set(advice.index) == {"model", "size (model=tree)", "size (model=net)", "depth", "scale"}
    assert advice.loc["model", "keep"] == ["net"]
    assert set(study.best_params) == {"model", "size", "scale"}


def test_a_random_searchs_runs_are_binned_and_keep_their_values():
    rng = np.random.default_rng(0)
    draws = pd.DataFrame({"rate": rng.random(15), "coin": rng.choice(["heads", "tails"], 15)})
    plan = draws.merge(pd.DataFrame({"split": range(3)}), how="cross")
    study = Study.from_predictions(simulated(plan, lambda run: 3 * run["rate"]), scoring="roc_auc")
    assert study.analyze().evidence[:2] == ["clear", "not shown"]
    assert study.best_params["rate"] in draws["rate"].nlargest(2).tolist()


@pytest.mark.parametrize(("n_splits", "max_trials"), [(1, None), (4, None), (4, 16)])
def test_a_column_that_numbers_or_names_the_runs_is_refused(n_splits, max_trials):
    plan = make_runs(GRID, n_splits=n_splits, max_trials=max_trials, random_state=0)
    for name, table in {
        "Unnamed: 0": pd.read_csv(io.StringIO(plan.to_csv())),
        "index": plan.reset_index(),
        "name": plan.assign(name=[f"run{number}" for number in plan.index]),
    }.items():
        with pytest.raises(ValueError, match=rf"\['{name}'\] are no factors.*Leave them out"):
            Study.from_predictions(simulated(table, lambda run: 1))


@pytest.mark.parametrize(
    "settings",
    [
        {"depth": [1, 2, 3, 4]},
        {"model": ["tree", "svm", "bayes"], "depth": [3, None, None], "C": [None, 1, None]},
        {"trees": [17, 230, 88, 141], "scale": [0, 0, 1, 1], "smote": [0, 1, 0, 1]},
    ],
)
def test_a_factor_may_differ_in_every_candidate(settings):
    plan = pd.DataFrame(settings).merge(pd.DataFrame({"split": range(3)}), how="cross")
    study = Study.from_predictions(simulated(plan, lambda run: 1))
    assert next(iter(settings)) in study.best_params
