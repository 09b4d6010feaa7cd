"""Lists of grids as nested factors, and named levels."""

import warnings

import numpy as np
import pandas as pd
import pytest
from comparisons import words
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ParameterGrid
from sklearn.tree import DecisionTreeClassifier
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from imbalance_sk import FactorialSearchCV, Study, factorial_anova, make_design
from imbalance_sk.design import Grid

PIPELINE = Pipeline([("sampler", "passthrough"), ("model", LogisticRegression())])
SAMPLERS = {"none": "passthrough", "smote": SMOTE()}
MODELS = [
    {"sampler": SAMPLERS, "model": {"linear": LogisticRegression()}, "model__C": [1e-4, 1e-3, 1]},
    {
        "sampler": SAMPLERS,
        "model": {"tree": DecisionTreeClassifier()},
        "model__max_depth": [1, 2, 3, 9],
    },
]


@pytest.mark.parametrize(
    ("grids", "expected"),
    [
        ([{"m": ["a"], "x": [1, 2]}, {"m": ["b"], "y": [1, 2]}], {"m": None, "x": "m", "y": "m"}),
        ([{"m": ["a"], "x": [1, 2]}, {"m": ["b"], "x": [2, 1]}], {"m": None, "x": None}),
        (
            [{"s": [None], "x": [1, 2]}, {"s": ["a", "b"], "k": [3, 5], "x": [1, 2]}],
            {"s": None, "x": None, "k": "s"},
        ),
        (
            [{"x": [1, 2], "m": ["a"]}, {"x": [3, 4], "m": ["b"]}],
            {"x (m=a)": "m", "x (m=b)": "m", "m": None},
        ),
        ([{"x": [1, 2]}, {"y": [1, 2]}], {"grid": None, "x": "grid", "y": "grid"}),
        (
            [
                s | m
                for s in ({"s": [0]}, {"s": [1], "k": [3, 5]})
                for m in ({"m": ["a"], "x": [1, 2]}, {"m": ["b"]})
            ],
            {"s": None, "m": None, "x": "m", "k": "s"},
        ),
    ],
)
def test_lists_of_grids_give_scikit_learns_candidates_and_the_right_parents(grids, expected):
    grid = Grid.of(grids)
    assert [grid.params(codes) for codes in grid.all_candidates()] == list(ParameterGrid(grids))
    assert {factor.name: factor.parent for factor in grid.varied_factors} == expected


def test_nested_sums_of_squares_and_means_agree_with_statsmodels():
    grids = [{"m": ["a"], "x": [0, 1, 2]}, {"m": ["b", "c"], "z": [0, 1]}]
    data = make_design([grid | {"s": [0, 1]} for grid in grids], design="full").merge(
        pd.Series(range(3), name="copy"), "cross"
    )
    data["y"] = np.random.default_rng(0).normal(size=len(data))
    ours = factorial_anova(data, "y", ["m", "s", "x", "z"], order=3, nested={"x": "m", "z": "m"})
    sums = ours.table.set_index("Source")["SS"]
    data["cell"] = [str(row) for row in data[["m", "x", "z"]].to_numpy().tolist()]
    whole = anova_lm(ols("y ~ C(m) * C(s)", data).fit())["sum_sq"]
    np.testing.assert_allclose(sums[["m", "s", "m * s"]], whole[:3])
    for formula, rows, sources in (
        ("C(x) * C(s)", data["m"] == "a", {"x": "C(x)", "s * x": "C(x):C(s)"}),
        (
            "C(m) * C(z) * C(s)",
            data["m"] != "a",
            {"z": "C(z)", "m * z": "C(m):C(z)", "m * s * z": "C(m):C(z):C(s)"},
        ),
    ):
        theirs = anova_lm(ols(f"y ~ {formula}", data[rows].dropna(axis=1)).fit())["sum_sq"]
        np.testing.assert_allclose(sums[list(sources)], theirs[list(sources.values())])
    assert sums["Residual"] == pytest.approx(ols("y ~ C(cell) * C(s)", data).fit().ssr)
    for factor in ("m", "x", "z"):
        np.testing.assert_allclose(
            ours.marginal_means(factor)["mean"], data.groupby(factor)["y"].mean()
        )


@pytest.mark.parametrize("settings", [{}, {"max_trials": 45}, {"design": "fractional", "order": 1}])
def test_named_levels_label_the_study_and_objects_stay_in_scikit_learns_tables(
    settings, binary, tmp_path
):
    search = FactorialSearchCV(PIPELINE, MODELS, random_state=0, **settings).fit(*binary)
    assert set(search.results_["param_sampler"]) == {"none", "smote"}
    assert search.results_.query("param_model == 'tree'")["param_model__C"].isna().all()
    assert (
        search.best_params_["model"]
        is MODELS[search.study_.best_params["model"] == "tree"]["model"][
            search.study_.best_params["model"]
        ]
    )
    assert search.cv_results_["param_model__C"].mask.tolist() == [
        "model__C" not in p for p in search.cv_results_["params"]
    ]
    assert "Use sampler=none, model=tree, model__max_depth=" in words(search)
    if not settings:
        assert search.report(tmp_path / "report.html").stat().st_size > 10_000


def test_a_parent_is_advised_by_its_best_child():
    means = {("a", 0): 0.1, ("a", 1): 0.1, ("a", 2): 0.9, ("b", 0): 0.6, ("b", 1): 0.6}
    rows = [
        {"m": m, "x" if m == "a" else "z": level, "split": split, "y": mean}
        for (m, level), mean in means.items()
        for split in range(5)
    ]
    frame = pd.DataFrame(rows)
    frame["y"] += np.random.default_rng(0).normal(0, 0.01, len(frame))
    study = Study.from_frame(frame, "y", ["m", "x", "z"], split="split")
    assert study.analyze().gain("m").best == "b"
    assert study.recommendations()["keep"].tolist() == [["a"], [2], [0, 1]]
    assert study.changes().query("factor == 'z'")["cost"].tolist() == pytest.approx([0.3] * 2, 0.1)


def test_a_flat_grid_is_shown_the_list_to_write(binary):
    grid = {"sampler": ["passthrough", SMOTE()], "sampler__k_neighbors": [3, 5], "model__C": [1, 9]}
    with pytest.raises(ValueError, match="list of grids") as raised:
        FactorialSearchCV(PIPELINE, grid).fit(*binary)
    shown = eval(str(raised.value).partition("grids:")[2].strip())
    assert len(FactorialSearchCV(PIPELINE, shown).fit(*binary).design_) == 6


@pytest.mark.parametrize(
    ("n_levels", "settings"),
    [
        (25, {"max_trials": 200}),
        (40, {"max_trials": 200}),
        (40, {"design": "fractional"}),
    ],
)
def test_a_small_grid_beside_a_huge_one_is_tried(n_levels, settings, binary):
    levels = np.linspace(0.4, 0.5, n_levels).tolist()
    names = ("min_weight_fraction_leaf", "min_impurity_decrease", "ccp_alpha")
    stumps = {"model": [DecisionTreeClassifier()]} | {f"model__{name}": levels for name in names}
    linear = {"model": [LogisticRegression()], "model__C": [0.1, 1, 10]}
    search = FactorialSearchCV(
        PIPELINE, [stumps, linear], order=1, cv=2, refit=False, random_state=0, **settings
    )
    with warnings.catch_warnings(action="ignore"):  # the stumps learn nothing
        search.fit(*binary)
    assert set(search.design_["model__C"].dropna()) == {0.1, 1, 10}
    assert isinstance(search.best_params_["model"], LogisticRegression)
