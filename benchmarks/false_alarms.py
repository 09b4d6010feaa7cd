"""How often a factor that does nothing is significant, with power, coverage and ties.

Each simulated study draws a fresh data set. A factor's levels choose among features that are
equally informative, so no level is truly better, although on any one data set some look so.
"""

import argparse
import itertools
import warnings

import numpy as np
import pandas as pd
import pingouin
from common import show
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold, StratifiedShuffleSplit

from imbalance_sk import factorial_anova, make_design
from imbalance_sk.stats import tied_with_best

ALPHA, N_ROWS, N_RARE = 0.05, 200, 50
SPLITTERS = {
    "5-fold": lambda seed: StratifiedKFold(5, shuffle=True, random_state=seed),
    "5x3-fold": lambda seed: RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=seed),
    "10 shuffles": lambda seed: StratifiedShuffleSplit(10, test_size=0.2, random_state=seed),
}


# The learners take (candidates, rows, 2) features, so that one call fits every candidate.
def nearest_centroid(train, y, test):
    centres = np.stack([train[:, y == k].mean(axis=1) for k in (0, 1)], axis=1)
    return squared_distances(test, centres).argmin(axis=2)


def nearest_neighbour(train, y, test):
    return y[squared_distances(test, train).argmin(axis=2)]


def squared_distances(rows, others):
    """Less each row's own squared length, which changes no ranking."""
    return np.square(others).sum(axis=2)[:, None] - 2 * rows @ others.transpose(0, 2, 1)


LEARNERS = {"stable": nearest_centroid, "unstable": nearest_neighbour}


def fold_scores(learner, splitter, signals_a, seed):
    """Balanced accuracy by candidate and split. Factor a picks one feature and b one of two."""
    rng = np.random.default_rng(seed)
    y = (np.arange(N_ROWS) < N_RARE).astype(int)
    a, b = (rng.normal(np.outer(signals, y)) for signals in (signals_a, [1.0, 1.0]))
    X = np.array([np.column_stack(pair) for pair in itertools.product(a, b)])
    scores = []
    for train, test in splitter(seed).split(y, y):
        right = learner(X[:, train], y[train], X[:, test]) == y[test]
        scores.append(np.mean([right[:, y[test] == k].mean(axis=1) for k in (0, 1)], axis=0))
    return np.array(scores).T


def long(scores):
    a, b, split = np.indices((len(scores) // 2, 2, scores.shape[1])).reshape(3, -1)
    return pd.DataFrame({"a": a, "b": b, "split": split, "y": scores.ravel()})


def analyse(scores):
    result = factorial_anova(long(scores), "y", ["a", "b"], subject="split", overlap=0.25)
    return result, tied_with_best(scores, overlap=0.25, alpha=ALPHA, residual=(np.nan, 0))


def one_setup(learner, splitter, n_levels, seeds):
    idle = [fold_scores(learner, splitter, [1.0] * n_levels, seed) for seed in seeds]
    truth, rows = np.mean(idle), []
    for seed, scores in zip(seeds, idle, strict=True):
        result, tied = analyse(scores)
        plain = pingouin.anova(long(scores), "y", ["a", "b"])["p_unc"]
        means = result.marginal_means("a")
        real, tied_real = analyse(fold_scores(learner, splitter, [2] + [1] * (n_levels - 1), seed))
        rows.append(
            {
                "main": result.table["p_unc"][0] < ALPHA,
                "interaction": result.table["p_unc"][2] < ALPHA,
                "pingouin main": plain[0] < ALPHA,
                "pingouin interaction": plain[2] < ALPHA,
                "power": real.table["p_unc"][0] < ALPHA,
                "real gain": real.pairwise("a")["diff"][0],
                "coverage": ((means["ci_low"] <= truth) & (truth <= means["ci_high"])).mean(),
                # With no real effect every candidate is a best one, which is the hardest case.
                "best tied, no effect": tied.mean(),
                "best tied": tied_real[:2].mean(),
                "set size": tied_real.sum(),
                "candidates": len(tied_real),
            }
        )
    return pd.DataFrame(rows).mean()


def cross_validation(n_studies):
    setups = list(itertools.product(LEARNERS, SPLITTERS, (2, 3, 5)))
    table = pd.DataFrame(
        [
            one_setup(
                LEARNERS[learner], SPLITTERS[cv], n, range(i * n_studies, (i + 1) * n_studies)
            )
            for i, (learner, cv, n) in enumerate(setups)
        ],
        pd.MultiIndex.from_tuples(setups, names=["learner", "splits", "levels"]),
    )
    show(table.reset_index())
    show(table.agg(["mean", "min", "max"]).reset_index())


def omitted_interaction(n_studies):
    """A 100-run fraction of the paper's grid, in which a * b * d is strong and c does nothing."""
    grid = {"a": range(5), "b": range(5), "c": range(5), "d": range(2)}
    rng, rows = np.random.default_rng(0), []
    designs = [make_design(grid, n_runs=100, random_state=seed) for seed in range(10)]
    for i in range(n_studies):
        runs = designs[i % 10].merge(pd.Series(range(5), name="split"), "cross")
        surface = rng.normal(size=(5, 5, 2))[runs["a"], runs["b"], runs["d"]]
        data = runs.assign(y=surface + rng.normal(0, 0.1, len(runs)))
        guarded = factorial_anova(data, "y", list(grid), subject="split").table
        # The test of c against its variation over splits alone, with neither step.
        by_split = [
            factorial_anova(part, "y", list(grid), error="residual").marginal_means("c")["mean"]
            for _, part in data.groupby("split")
        ]
        plain = pingouin.rm_anova(pd.DataFrame(np.array(by_split)))["p_unc"][0]
        rows.append({"default": guarded["p_unc"][2] < ALPHA, "unguarded": plain < ALPHA})
    print("Idle factor significant in a fraction with an omitted interaction")
    show([pd.DataFrame(rows).mean()])


def permutations(n_studies):
    """Independent, skewed replicates in blocks; b has a real effect, a and a * b have none."""
    rng, data = np.random.default_rng(0), long(np.zeros((6, 4)))
    rejections = []
    for _ in range(n_studies):
        data["y"] = rng.exponential(size=len(data)) + 2 * data["b"] + data["split"]
        result = factorial_anova(data, "y", ["a", "b"], subject="split", error="residual")
        rejections.append(result.permutation_test(399, rng).set_index("Source")["p_perm"] <= ALPHA)
    print("Permutation test: share significant")
    show([pd.DataFrame(rejections).mean()])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=400, help="data sets for each set-up")
    n_studies = parser.parse_args().studies
    warnings.simplefilter("ignore")
    cross_validation(n_studies)
    omitted_interaction(n_studies)
    permutations(5 * n_studies)
