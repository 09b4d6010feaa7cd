"""Each sentence of advice against the numbers behind it."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from comparisons import words
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import Pipeline

from imbalance_sk import FactorialSearchCV
from imbalance_sk.exceptions import BaselineWarning
from imbalance_sk.reporting._cards import cards

pytestmark = pytest.mark.filterwarnings(
    "ignore::imbalance_sk.exceptions.AnovaWarning", "ignore::sklearn.exceptions.FitFailedWarning"
)
Y = (np.arange(400) % 4 == 0).astype(int)
X = Y[:, None].astype(float)


class Planted(ClassifierMixin, BaseEstimator):
    """Is right as often as `skill[a, b, c]` says, and fails where that is NaN."""

    def __init__(self, skill, a=0, b=0, c=0, random_state=None):
        self.skill, self.a, self.b, self.c, self.random_state = skill, a, b, c, random_state

    def fit(self, X, y):
        if np.isnan(self.skill[self.a, self.b, self.c]):
            raise ValueError("no such model")
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        draws = np.random.default_rng([self.random_state, self.a, self.b, self.c]).random(len(X))
        return np.where(draws < self.skill[self.a, self.b, self.c], X[:, 0], 1 - X[:, 0]).astype(
            int
        )


def study_of(skill, **settings):
    skill = np.array(skill, float)
    skill = skill.reshape(skill.shape + (1,) * (3 - skill.ndim))
    grid = {name: list(range(n)) for name, n in zip("abc", skill.shape, strict=True) if n > 1}
    defaults = {"scoring": "balanced_accuracy", "random_state": 0}
    return FactorialSearchCV(Planted(skill), grid, **defaults | settings).fit(X, Y)


def cards_of(search):
    return dict(cards(search.study_.analysed))


def test_levels_that_tie_are_not_told_apart():
    search = study_of([0.9, 0.9, 0.9, 0.6])
    assert search.study_.recommendations().loc["a", ["keep", "avoid"]].tolist() == [[0, 1, 2], [3]]
    assert cards_of(search)["Avoid these: they are clearly worse"] == ["a = 3. Keep 0, 1 or 2."]
    assert "set a" not in words(search)


def test_a_crossover_is_not_called_idle_and_gives_one_advice():
    search = study_of([[1.0, 0.5], [0.5, 1.0]])
    assert "alike" not in words(search)
    assert cards_of(search)["Set these: they clearly matter"] in (
        ["a = 0", "b = 0"],
        ["b = 0", "a = 0"],
    )


def test_main_effects_give_no_rival_advice():
    search = study_of([[0.99, 0.55, 0.55], [0.85, 0.85, 0.85]])
    assert search.analysis_.gain("a").best == 1
    assert search.study_.recommendations().loc["a", "keep"] == [0]
    assert "1 is best" not in words(search)
    assert "set a to 1" not in words(search)


def test_failed_cells_leave_a_full_grid_and_shares_of_at_most_one():
    search = study_of([[0.95, np.nan, 0.9], [np.nan, 0.6, 0.65], [0.7, 0.6, np.nan]])
    assert "screening design" not in words(search)
    assert search.anova_["n2"].sum() <= 1 + 1e-9


def test_a_chosen_candidate_is_not_called_the_highest():
    with pytest.warns(BaselineWarning):
        search = study_of([0.95, 0.4], refit=lambda results: 1)
    assert "selected as the best" not in words(search)
    assert "Your refit function chose it" in words(search)
    assert "The chosen candidate does not beat guessing." in cards_of(search)["Expect"]
    assert search.study_.expected_score()[0] == pytest.approx(search.best_score_)


def test_the_largest_effect_leads_and_prefixes_go():
    skill = np.array([[0.6, 0.63], [0.95, 0.98]])[..., None]
    grid = {"model__b": [0, 1], "model__a": [0, 1]}
    search = FactorialSearchCV(
        Pipeline([("model", Planted(skill))]), grid, n_repeats=6, random_state=0
    ).fit(X, Y)
    assert next(iter(cards_of(search).values()))[0] == "a = 1"
    assert "What matters - a (clear" in words(search)


def test_flagging_nearly_everything_is_a_warning_and_is_counted(binary):
    search = FactorialSearchCV(
        LogisticRegression(), {"class_weight": [None, {1: 1e5}]}, scoring="minority_recall"
    )
    noise = np.random.default_rng(0).normal(size=binary[0].shape)
    with pytest.warns(BaselineWarning, match="always_rare"):
        search.fit(binary[0] + 4 * noise, binary[1])
    (_, flagged), (missed, found) = search.confusion_matrix().to_numpy()
    counts = f"finds {found} rare rows, misses {missed}, and falsely flags {flagged} of"
    assert any(counts in line for line in cards_of(search)["Expect"])
    search.set_params(param_grid={"class_weight": [None, "balanced"]}).fit(*binary)  # no warning


@pytest.mark.filterwarnings("ignore::imbalance_sk.exceptions.BaselineWarning")
@pytest.mark.parametrize("seed", range(40))
def test_every_claim_of_a_drawn_study_holds(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers([2, 2, 1], [5, 4, 3]))
    skill = np.full(shape, 0.75)
    for size in (1, 2, 3):
        for axes in itertools.combinations(range(3), size):
            own = [n if axis in axes else 1 for axis, n in enumerate(shape)]
            skill = skill + rng.normal(size=own) * rng.choice([0, 0, 0.02, 0.12 / size])
    skill.ravel()[1:][rng.random(skill.size - 1) < rng.choice([0, 0, 0.25])] = np.nan
    settings = [
        {},
        {"cv": StratifiedShuffleSplit(1, test_size=0.5), "n_repeats": 3},
        {"keep_predictions": False},
        {"refit": lambda results: 0},
        {"max_trials": max(4 * skill.size, 22) if skill.size > 5 else None},
    ][seed % 5]
    search = study_of(skill.clip(0.3, 1), **settings)
    study, text, advice = search.study_, words(search), search.study_.recommendations()
    means = search.cv_results_["mean_test_score"]

    assert search.anova_["n2"].sum() <= 1 + 1e-9
    assert "nan" not in text.lower().split()
    assert "screening design" not in text
    for name, row in advice.iterrows():
        assert sorted(row["keep"] + row["avoid"]) == list(range(shape["abc".index(name)]))
        assert study.best_params[name] in row["keep"]
        assert (row["action"] == "set") == (f"set {name} to" in text.lower())
        assert (row["action"] == "set") <= (
            row["keep"] == [study.best_params[name]] and row["low"] > 0
        )
        assert all(study.best_params[other] == level for other, level in row["given"].items())
        assert f"{name}: its levels scored exactly alike" not in text or (skill >= 1).any()
    for title, lines in cards_of(search).items():
        for name, level in re.findall(r"^(\w) = (\d)", "\n".join(lines), re.MULTILINE):
            assert (int(level) == study.best_params[name]) != title.startswith("Avoid")
    for source, word in re.findall(r"- ([abc* ]+) \((clear|likely), p", text):
        effect = search.anova_.set_index("Source").loc[source]
        assert effect["p_corr" if word == "clear" else "p_unc"] < 0.05
    if "selected as the best" in text and "max_trials" not in settings:
        assert search.best_score_ == np.nanmax(means)
    if "No candidate beats guessing." in cards_of(search)["Expect"]:
        assert np.nanmax(means) <= 0.5
    value, low, high = study.expected_score()
    assert not low > value
    assert not value > high
    assert f"about {value:.3f}" in text


def tied_with_avoided_levels(search):
    results, marked = pd.DataFrame(search.cv_results_), False
    for factor, advice in search.study_.recommendations().iterrows():
        has_level = results[f"param_{factor}"].isin(advice["avoid"])
        for other, level in advice["given"].items():
            has_level &= results[f"param_{other}"] == level
        marked |= has_level
    return results["tied_with_best"], results["tied_with_best"] & marked


def test_ties_that_the_advice_rules_out_are_not_offered():
    search = study_of([np.full((4, 4), 0.8), np.full((4, 4), 0.88)], max_trials=45, order=1)
    tied, ruled_out = tied_with_avoided_levels(search)
    assert 0 < ruled_out.sum() < tied.sum() - 1
    expected = f"{tied.sum() - 1} other candidates, but pass over {ruled_out.sum()} with a level"
    assert expected in words(search)


def test_a_level_to_avoid_counts_only_beside_its_given_levels():
    search = study_of([[1.0, 0.5], [0.5, 1.0]])
    assert search.study_.recommendations()["avoid"].map(len).tolist() == [1, 1]
    assert "Tied with it: 1 other candidate, which may truly be the best." in words(search)
