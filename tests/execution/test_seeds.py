"""A user's seed holds, and repeats are true replicates or are not counted."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from comparisons import assert_same_as_grid_search, words
from imblearn.under_sampling import RandomUnderSampler
from lightgbm import LGBMClassifier
from probes import Probe, noted
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from imbalance_sk import FactorialSearchCV, ResampledClassifier
from imbalance_sk.exceptions import AnovaWarning

ONE_SPLIT = StratifiedShuffleSplit(1, test_size=0.5, random_state=0)
LIGHTGBM = {"n_estimators": 8, "colsample_bytree": 0.4, "verbose": -1, "n_jobs": 1}
SEEDED = [
    LGBMClassifier(seed=3, **LIGHTGBM),
    LGBMClassifier(feature_fraction_seed=3, random_state=1, **LIGHTGBM),
    XGBClassifier(seed=3, n_estimators=8, colsample_bytree=0.4, n_jobs=1),
    CatBoostClassifier(iterations=8, verbose=0, thread_count=1, allow_writing_files=False),
    CatBoostClassifier(iterations=8, verbose=0, random_seed=3, allow_writing_files=False),
]


def test_a_resampled_classifiers_own_seed_holds(table):
    model = ResampledClassifier(RandomUnderSampler(), DecisionTreeClassifier(), random_state=0)
    assert_same_as_grid_search(model, {"estimator__max_depth": [2, 5]}, *table, scoring="f1_macro")


@pytest.mark.parametrize("booster", SEEDED)
def test_a_boosters_seed_holds_once_and_varies_in_repeats(booster, binary):
    grid, settings = {"learning_rate": [0.1, 0.5]}, {"scoring": "roc_auc", "cv": ONE_SPLIT}
    assert_same_as_grid_search(booster, grid, *binary, **settings)
    search = FactorialSearchCV(booster, grid, n_repeats=3, **settings).fit(*binary)
    assert search.results_["roc_auc"].nunique() == 6


@pytest.mark.filterwarnings("ignore:There are no degrees")
@pytest.mark.parametrize("keep", ["scores", False])
def test_repeats_that_cannot_vary_count_once(keep, binary):
    grid = {"C": [0.001, 0.1, 1], "class_weight": [None, "balanced"]}
    search = FactorialSearchCV(
        LogisticRegression(), grid, cv=ONE_SPLIT, keep_predictions=keep, order=1
    )
    once = search.fit(*binary).anova_
    with pytest.warns(AnovaWarning, match="identical results"):
        search.set_params(n_repeats=3).fit(*binary)
    pd.testing.assert_frame_equal(search.anova_, once)
    assert "count as one" in words(search)
    assert np.asarray(search.confusion_matrix()).sum() == pytest.approx(150)


def test_seeds_depend_on_split_and_repeat_alone(table, tmp_path):
    def seeds(probe_seed, grid=None, **settings):
        probe = Probe(log=tmp_path / "log", random_state=probe_seed)
        grid = grid or {"width": [3, 8]}
        FactorialSearchCV(probe, grid, cv=2, refit=False, **settings).fit(*table)
        return [line.split()[2] for line in noted(probe.log, "fit")]

    unset = seeds(None, random_state=0, n_repeats=2)
    assert unset[::2] == unset[1::2]
    assert len(set(unset)) == 4
    assert set(seeds(None, random_state=0)) < set(unset)
    assert not set(seeds(None, random_state=1)) & set(unset)
    assert set(seeds(7)) == {"7"}
    assert seeds(7, random_state=0, n_repeats=2) == unset
    with pytest.warns(AnovaWarning, match="identical results"):
        assert set(seeds(None, {"random_state": [1, 2], "width": [3, 8]}, n_repeats=2)) == {
            "1",
            "2",
        }
