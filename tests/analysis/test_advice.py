"""Each sentence of advice against the numbers behind it."""

import itertools
import re
import time

import numpy as np
import pytest
from comparisons import words
from imblearn.over_sampling import RandomOverSampler
from planted import Planted, X, Y, study_of
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from imbalance_sk import FactorialSearchCV, RatioSubsampler
from imbalance_sk.exceptions import BaselineWarning

pytestmark = pytest.mark.filterwarnings(
    "ignore::imbalance_sk.exceptions.AnovaWarning", "ignore::sklearn.exceptions.FitFailedWarning"
)
NUMBER = r"(-?[\d.]+(?:e-\d+)?)"
AMOUNT = rf"{NUMBER} \({NUMBER} to {NUMBER}\)"


def sections(search):
    """Return each section's lines, by title."""
    parts = (part.split("\n  - ") for part in search.summary().split("\n\n")[1:])
    return {title: [" ".join(line.split()) for line in lines] for title, *lines in parts}


def test_the_summary_goes_from_what_to_use_to_what_to_try():
    said = sections(study_of([[0.6, 0.6], [0.8, 0.8], [1, 1]]))
    assert list(said) == [
        *("What to use", "What matters", "What to avoid", "Free to choose"),
        *("What to try next", "How sure this is"),
    ]
    assert said["What to use"][0].startswith("Use a=2, b=")
    assert said["What to use"][1].endswith("on new rows. Guessing scores 0.500.")
    assert said["What to avoid"] == ["At the winner's other settings, avoid a=0 or 1."]
    assert said["Free to choose"] == ["b: at the winner, its levels gave exactly the same."]
    assert said["What to try next"][0].startswith("Try a above 2.")
    assert not re.search(r"\bp [=<]|significant", " ".join(itertools.chain(*said.values())))


def test_levels_that_tie_are_not_told_apart():
    search = study_of([0.9, 0.9, 0.9, 0.6])
    assert search.study_.recommendations().loc["a", ["keep", "avoid"]].tolist() == [[0, 1, 2], [3]]
    assert sections(search)["What to avoid"] == ["At the winner's other settings, avoid a=3."]


def test_a_factor_that_matters_only_elsewhere_gets_its_weak_spot():
    search = study_of([[0.65, 0.65, 1], [1, 1, 1]], refit=lambda results: 5)
    [spot] = search.study_.weak_spots().to_dict("records")
    assert spot["levels"] == {"a": [0], "b": [0, 1]}
    assert spot["low"] < 0.35 < spot["high"]
    assert not search.study_.changes()["worse"].any()
    assert (
        "a matters elsewhere in the grid, and little at the winner: a=0 with b=0 or 1 costs"
        in words(search)
    )
    assert "Do not combine a=0 with b=0 or 1" in words(search)


def test_an_interaction_is_told_by_what_a_change_costs_at_each_level():
    text = words(study_of([[0.98, 0.8], [0.55, 0.75]]))
    most, least = re.search(
        rf"1 instead of 0 costs {NUMBER} with b=0, but only {NUMBER} with b=1", text
    ).groups()
    assert (float(most), float(least)) == pytest.approx((0.43, 0.05), abs=0.06)


def test_the_advice_is_about_the_winner_and_not_the_average():
    search = study_of([[0.99, 0.55, 0.55], [0.85, 0.85, 0.85]])
    assert search.analysis_.gain("a").best == 1
    assert search.study_.recommendations().loc["a", "keep"] == [0]


def test_failed_neighbours_are_worse_and_have_no_cost():
    search = study_of([[0.95, np.nan, 0.9], [np.nan, 0.6, 0.65], [0.7, 0.6, np.nan]])
    changes = search.study_.changes().set_index(["factor", "level"])
    assert changes.loc[[("a", 1), ("b", 1)], "worse"].all()
    assert changes.loc[[("a", 1), ("b", 1)], "cost"].isna().all()
    assert "1 failed or diverged" in words(search)
    assert "screening design" not in words(search)


def test_a_chosen_candidate_is_not_passed_off_as_the_best():
    with pytest.warns(BaselineWarning):
        search = study_of([0.95, 0.4], refit=lambda results: 1)
    assert "Another candidate is shown to be better" in words(search)
    assert "it does not beat guessing" in words(search)
    assert search.study_.shortlist(1)["loss"].item() == pytest.approx(0.55, abs=0.06)


def test_a_better_level_is_not_called_free():
    search = study_of(np.array([0.6, 0.9])[:, None, None], refit=lambda results: 0)
    assert search.study_.recommendations().loc["a", "action"] == "change"
    assert re.search(r"a: 1 instead of 0 gains 0\.[23]", words(search))
    assert "about as good" not in words(search)


@pytest.mark.parametrize("part", [{"max_trials": 60}, {"design": "fractional"}])
def test_a_part_of_a_grid_says_what_it_only_predicts_and_asks_for_the_rest(part):
    skill = 0.7 + np.add.outer(np.add.outer([0, 0.02, 0.04, 0.1], np.arange(5) / 100), np.zeros(5))
    text = words(study_of(skill, order=1, **part))
    assert "costs a predicted 0." in text
    assert "To settle more, run more of the grid" in text


def test_the_costliest_change_leads_and_prefixes_go():
    skill = np.array([[0.6, 0.63], [0.95, 0.98]])[..., None]
    grid = {"model__b": [0, 1], "model__a": [0, 1]}
    search = FactorialSearchCV(
        Pipeline([("model", Planted(skill))]), grid, n_repeats=6, random_state=0
    ).fit(X, Y)
    assert "What matters - a: 0 instead of 1 costs 0.3" in words(search)


def test_flagging_nearly_everything_is_a_warning_and_is_counted(binary):
    search = FactorialSearchCV(
        LogisticRegression(), {"class_weight": [None, {1: 1e5}]}, scoring="minority_recall"
    )
    noise = np.random.default_rng(0).normal(size=binary[0].shape)
    with pytest.warns(BaselineWarning, match="always_rare"):
        search.fit(binary[0] + 4 * noise, binary[1])
    (_, flagged), (missed, found) = search.confusion_matrix().to_numpy()
    assert f"finds {found} rare rows, misses {missed}, and falsely flags {flagged}" in words(search)
    assert "Warning: flagging every row scores 1.000" in words(search)
    search.set_params(param_grid={"class_weight": [None, "balanced"]}).fit(*binary)  # no warning


@pytest.mark.parametrize(
    ("skill", "says_so"),
    [([0.6, 0.75, 0.9], True), ([0.55, 0.9, 0.92], False), ([0.9, 0.75, 0.6], False)],
)
def test_a_range_is_widened_only_where_it_still_rises_and_can_go_on(skill, says_so):
    assert ("Try a " in words(study_of(skill, n_repeats=8))) == says_so


def test_duplicates_are_named_with_the_level_that_makes_them(binary):
    grid = {"max_depth": [2, 50, 100], "criterion": ["gini", "entropy"]}
    search = FactorialSearchCV(DecisionTreeClassifier(random_state=0), grid).fit(*binary)
    assert (
        "Drop 2 duplicate candidates: it made no difference whether max_depth=50 or 100"
        in words(search)
    )


def test_duplicates_are_claimed_only_where_they_are(binary):
    weights = {"model__class_weight": [None, "balanced"]}
    samplers = {"none": None, "over": RandomOverSampler(), "under": RatioSubsampler(1)}
    pipeline = Pipeline([("sampler", None), ("model", LogisticRegression())])
    search = FactorialSearchCV(pipeline, {"sampler": samplers} | weights).fit(*binary)
    assert "with sampler=over or under, it made no difference whether class_weight" in words(search)
    grid = {"max_depth": [2, 50, 100], "max_leaf_nodes": [2, None]}
    search = FactorialSearchCV(DecisionTreeClassifier(random_state=0), grid).fit(*binary)
    assert "for example, with max_leaf_nodes=2, it made no difference whether" in words(search)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("solver", "says_so"), [("adam", True), ("lbfgs", False)])
def test_a_sampler_that_lengthens_the_epochs_is_to_be_compared_at_equal_updates(solver, says_so):
    rng = np.random.default_rng(0)
    y = np.arange(1500) % 10 == 0
    X = rng.normal(size=(1500, 10)) + 0.6 * y[:, None]
    model = Pipeline([("sampler", None), ("net", MLPClassifier(8, max_iter=6, solver=solver))])
    grid = {"sampler": [None, RandomOverSampler()]}
    search = FactorialSearchCV(model, grid, scoring="pr_auc", random_state=0).fit(X, y)
    assert ("Compare sampler at equal numbers of updates" in words(search)) == says_so


class Slow(Planted):
    def fit(self, X, y):
        time.sleep(0.3 * self.a)
        return super().fit(X, y)


def test_a_much_faster_candidate_that_is_about_as_good_is_named():
    search = FactorialSearchCV(Slow(np.ones((2, 1, 1))), {"a": [1, 0]}, cv=2, refit=False).fit(X, Y)
    assert "With a=0 it is about as good, and trains" in words(search)


def drawn_study(seed):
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
        {"select": "simplest"},
    ][seed % 6]
    return study_of(skill.clip(0.3, 1), **settings)


@pytest.mark.filterwarnings("ignore::imbalance_sk.exceptions.BaselineWarning")
@pytest.mark.parametrize("seed", range(48))
def test_every_sentence_of_a_drawn_study_agrees_with_its_tables(seed):
    search = drawn_study(seed)
    study, said = search.study_, sections(search)
    advice, shortlist, winner = study.recommendations(), study.shortlist(None), study.best_params
    changes = study.changes().set_index(["factor", "level"])
    assert "nan" not in words(search).lower().split()

    def is_near(texts, values):
        return list(map(float, texts)) == pytest.approx(list(values), abs=6e-4)

    # The tables agree with each other.
    own = shortlist[shortlist["winner"]].iloc[0]
    assert own.name == search.best_index_
    assert own["estimate"] == pytest.approx(study.expected_score().value)
    assert (
        shortlist["tied_with_best"].sort_index().tolist()
        == search.cv_results_["tied_with_best"].tolist()
    )
    estimates = shortlist.set_index([f"param_{name}" for name in winner])
    for (name, level), change in changes.dropna().iterrows():
        assert change["low"] <= change["cost"] <= change["high"]
        others = changes.loc[name].query("low > 0")["cost"]
        assert change["worse"] == (change["low"] > 0 or (change["cost"] > others).any())
        setting = tuple((winner | {name: level}).values())
        assert change["predicted"] == (setting not in estimates.index)
        if setting in estimates.index:
            neighbour = estimates.loc[setting]
            assert change["cost"] == pytest.approx(own["estimate"] - neighbour["estimate"])
            assert not (change["worse"] and neighbour["tied_with_best"])
    for name, row in advice.iterrows():
        assert row["avoid"] == changes.loc[name].query("worse").index.tolist()
        assert sorted(row["keep"] + row["avoid"]) == search.param_grid[name]
        assert winner[name] in row["keep"]
        assert row["action"] != "set" or row["keep"] == [winner[name]]

    # So does every sentence.
    assert said["What to use"][0] == f"Use {', '.join(f'{k}={v}' for k, v in winner.items())}."
    assert f"about {study.expected_score().value:.3f}" in said["What to use"][1]
    for bound in re.findall(rf"loses at most {NUMBER} ", " ".join(said["What to use"])):
        assert is_near([bound], [own["loss_high"]])
    for line in said["What matters"] + said.get("Not settled", []):
        for level, *numbers in re.findall(
            rf"(?:^\w: |\. \w=)(\d)(?: instead of \d)? costs (?:a predicted )?{AMOUNT}", line
        ):
            change = changes.loc[line[0], int(level)]
            assert is_near(numbers, change[["cost", "low", "high"]])
            assert change["worse"] == (line in said["What matters"])
    avoided = re.findall(
        r"(\w)=([\d, or]+)",
        "".join(x for x in said.get("What to avoid", []) if x.startswith("At the")),
    )
    assert {name: list(map(int, re.findall(r"\d", levels))) for name, levels in avoided} == {
        name: levels for name, levels in advice["avoid"].items() if levels
    }
    for line in said.get("Free to choose", []):
        assert advice.loc[line[0], "action"] == "free"
        bound = 0 if "exactly the same" in line else float(line.split()[-1].rstrip("."))
        assert changes.loc[line[0], "high"].max() <= bound + 6e-4
    for spot in study.weak_spots().to_dict("records"):
        assert 0 < spot["low"] <= spot["cost"] <= spot["high"]
        assert len(spot["levels"]) == 1 or any(
            winner[k] not in v for k, v in spot["levels"].items()
        )
    about_factors = (
        said["What matters"] + said.get("Not settled", []) + said.get("Free to choose", [])
    )
    for name in winner:
        lines = [line for line in about_factors if re.match(rf"{name}(:| matters)", line)]
        assert len(lines) == 1
        assert re.search(r"\d\.\d|failed|exactly the same|cannot be estimated", lines[0])
