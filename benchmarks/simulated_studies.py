"""Studies of fresh data sets in which the truth is known.

Each factor's levels choose among features. Where those are equally informative, no level is truly
better, although on any one data set some look so. The learners fit all candidates in one call.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit
from sklearn import model_selection

from imbalance_sk import cost_scorer
from imbalance_sk.design import Grid
from imbalance_sk.execution._budget import _spread_size, spread_trials
from imbalance_sk.metrics import Predictions, Truth, metric_for
from imbalance_sk.study import Study
from imbalance_sk.trials import SCHEMES, Record, Setup, Status, Trial, TrialId

CLASSES = np.arange(2)
SCORERS = {"cost": cost_scorer({"fn": 5, "fp": 1})}


def squared_distances(rows, others):
    """Less each row's own squared length, which changes no ranking."""
    return np.square(others).sum(axis=2)[:, None] - 2 * rows @ others.transpose(0, 2, 1)


# Learners take (candidates, rows, features), and return margins that are positive for class 1.
def centroid(train, y, test, rng, noise=0.0):
    centres = np.stack([train[:, y == k].mean(axis=1) for k in CLASSES], axis=1)
    distances = squared_distances(test, centres + noise)
    return distances[..., 0] - distances[..., 1]


def neighbour(train, y, test, rng):
    nearest = [squared_distances(test, train[:, y == k]).min(axis=2) for k in CLASSES]
    return nearest[0] - nearest[1]


def noisy(train, y, test, rng):
    """Each fit errs in its own way."""
    return centroid(train, y, test, rng, rng.normal(0, 0.3, (len(train), 2, train.shape[2])))


def shared_seed(train, y, test, rng):
    """All candidates of a seed train on the same half of the rows."""
    half = np.concatenate([rng.permutation(np.flatnonzero(y == k))[::2] for k in CLASSES])
    return centroid(train[:, half], y[half], test, rng)


def stump(train, y, test, rng):
    """The one threshold on one feature that gives the best balanced accuracy."""
    order = train.argsort(axis=1)
    gains = np.where(y == 0, 1 / np.mean(y == 0), -1 / np.mean(y))[order].cumsum(axis=1)[:, :-1]
    row, feature = np.divmod(gains.reshape(len(train), -1).argmax(axis=1), train.shape[2])
    each, ordered = np.arange(len(train)), np.take_along_axis(train, order, axis=1)
    threshold = (ordered[each, row, feature] + ordered[each, row + 1, feature]) / 2
    return np.sign(test[each, :, feature] - threshold[:, None])


def lda(train, y, test, rng):
    """Linear discriminant analysis, with the classes' own priors."""
    centres = np.stack([train[:, y == k].mean(axis=1) for k in CLASSES], axis=1)
    within = train - centres[:, y]
    covariance = within.transpose(0, 2, 1) @ within / len(y)
    slopes = np.linalg.solve(covariance, (centres[:, 1] - centres[:, 0])[..., None])
    margins = (test - centres.mean(axis=1, keepdims=True)) @ slopes
    return margins[..., 0] + log_odds(y)


def balanced_bayes(train, y, test, rng):
    """Gaussian naive Bayes, with equal priors."""
    log_densities = []
    for k in CLASSES:
        rows = train[:, y == k]
        mean, variance = rows.mean(axis=1, keepdims=True), rows.var(axis=1, keepdims=True) + 1e-9
        log_densities.append(-((test - mean) ** 2 / variance + np.log(variance)).sum(axis=2) / 2)
    return log_densities[1] - log_densities[0]


def bayes(train, y, test, rng):
    return balanced_bayes(train, y, test, rng) + log_odds(y)


def weighted_logistic(train, y, test, rng):
    """Logistic regression with balanced class weights and C=1, by six of Newton's steps."""
    train, test = (np.dstack([rows, np.ones(rows.shape[:2])]) for rows in (train, test))
    weights = (len(y) / 2 / np.bincount(y))[y]
    penalty = np.diag([1.0] * (train.shape[2] - 1) + [0.0])
    columns, slopes = train.transpose(0, 2, 1), np.zeros((len(train), train.shape[2], 1))
    for _ in range(6):
        risks = expit(train @ slopes)[..., 0]
        gradient = columns @ (weights * (y - risks))[..., None] - penalty @ slopes
        hessian = (columns * (weights * risks * (1 - risks))[:, None]) @ train + penalty
        slopes += np.linalg.solve(hessian, gradient)
    return (test @ slopes)[..., 0]


def log_odds(y):
    return np.log(y.mean() / (1 - y.mean()))


LEARNERS = {
    learner.__name__: learner
    for learner in (
        *(centroid, neighbour, noisy, shared_seed, stump),
        *(lda, balanced_bayes, bayes, weighted_logistic),
    )
}
SPLITTERS = {
    "2-fold": lambda seed: model_selection.StratifiedKFold(2, shuffle=True, random_state=seed),
    "3-fold": lambda seed: model_selection.StratifiedKFold(3, shuffle=True, random_state=seed),
    "5-fold": lambda seed: model_selection.StratifiedKFold(5, shuffle=True, random_state=seed),
    "5x3-fold": lambda seed: model_selection.RepeatedStratifiedKFold(
        n_repeats=3, random_state=seed
    ),
    "10 shuffles": lambda seed: model_selection.StratifiedShuffleSplit(
        10, test_size=0.2, random_state=seed
    ),
    "one split": lambda seed: model_selection.StratifiedShuffleSplit(
        1, test_size=0.3, random_state=seed
    ),
    "time": lambda seed: model_selection.TimeSeriesSplit(5),
}
GROUP_SIZE = 5


@dataclass(frozen=True)
class Scenario:
    family: str
    learner: str
    cv: str
    metric: str
    n_levels: int = 2
    n_rare: int = 50
    n_rows: int = 200
    n_seeds: int = 1
    n_columns: int = 1
    """The size of the block of columns that each level of factor a chooses."""
    signal: float = 1.0
    tune: bool = False
    budget: str = ""
    """"crossed", "three-way" or "nested": a large grid, of which a fifth of the trials run."""

    def grid(self):
        grid = {"a": range(self.n_levels), "b": range(2)}
        if self.budget == "nested":
            grid |= {"c": range(4), "d": range(3)}
            children = ({"m": [0], "e": range(2)}, {"m": [1], "f": range(3)})
            return Grid.of([grid | child for child in children])
        return Grid.of(
            grid | {"c": range(4), "d": range(3), "e": range(3)} if self.budget else grid
        )


def draw_rows(scenario, rng, n_features):
    """Return labels, noise of shape (features, rows), and each row's unit."""
    n = scenario.n_rows
    y, noise = (np.arange(n) < scenario.n_rare).astype(np.intp), rng.normal(size=(n_features, n))
    if scenario.cv == "groups":  # half of the variance is a patient's own
        units = np.arange(n) // GROUP_SIZE
        return y, (noise + rng.normal(size=(n_features, n // GROUP_SIZE))[:, units]) / 2**0.5, units
    if scenario.cv == "time":  # labels come in runs, and the noise has an autocorrelation of 0.6
        y = (np.arange(n) // 4 % (n // scenario.n_rare) == 0).astype(np.intp)
        return y, lfilter([0.8], [1, -0.6], noise), np.arange(n) // int((n // 6) ** 0.5)
    return y, noise, None


def draw_candidates(scenario, grid, rng, lead):
    """Return labels, each candidate's features as (candidates, rows, features), and the units."""
    codes = grid.all_candidates()
    # Each level of each factor owns a column. The levels of a own further ones, after those.
    starts = np.cumsum([0, *(len(factor.levels) for factor in grid.factors)])
    further = starts[-1] + scenario.n_levels * np.arange(scenario.n_columns - 1) + codes[:, :1]
    of_a = np.hstack([codes[:, :1], further])
    n_features = starts[-1] + scenario.n_levels * (scenario.n_columns - 1)
    y, noise, units = draw_rows(scenario, rng, n_features)
    signals = np.full(n_features, scenario.signal * (2 / len(grid.factors)) ** 0.5)
    signals[np.unique(of_a[codes[:, 0] == 0])] += lead
    signals[np.unique(of_a)] /= scenario.n_columns**0.5
    features = noise + np.outer(signals, y)
    X = features[starts[:-1] + codes] * (codes >= 0)[..., None]
    X = np.concatenate([X, features[further]], axis=1).swapaxes(1, 2)
    if scenario.budget == "three-way":
        X += rng.normal(0, 0.25, (2, 4, 3))[tuple(codes[:, 1:4].T)][:, None, None] * y[:, None]
    return y, X, units


def draw_study(scenario, seed, *, lead=0.0, n_stuck=0):
    """`lead` is added to the signal of factor a's first level. Stuck candidates flag nothing."""
    rng, grid = np.random.default_rng(seed), scenario.grid()
    codes = grid.all_candidates()
    y, X, units = draw_candidates(scenario, grid, rng, lead)
    if scenario.cv == "groups":
        splits = list(model_selection.PredefinedSplit(units % 5).split())
    else:
        splits = list(SPLITTERS[scenario.cv](seed).split(y, y))

    if n_stuck:
        grid = Grid.of({"candidate": range(len(codes) + n_stuck)})
        codes = grid.all_candidates()
    truth = Truth(y, CLASSES, units=units)
    training = np.array([np.bincount(y[train]) for train, _ in splits])
    setup = Setup(
        grid,
        {
            "score": metric_for(SCORERS.get(scenario.metric, scenario.metric), truth, (1,)).named(
                "score"
            )
        },
        "score",
        SCHEMES["budget" if scenario.budget else "full"],
        len(splits),
        scenario.n_seeds,
        sum(len(test) for _, test in splits) / training.sum(),
        truth,
        tuple(test for _, test in splits),
        training,
        classes=CLASSES,
        minority=(1,),
        tuned_for="score" if scenario.tune else None,
    )
    candidates = list(map(tuple, codes.tolist()))
    slots = list(itertools.product(range(len(splits)), range(scenario.n_seeds)))
    names = [TrialId(candidate, *slot) for candidate in candidates for slot in slots]
    if scenario.budget:
        size = _spread_size(setup, len(names) // 5)
        names = list(itertools.islice(spread_trials(setup, rng.permutation(codes)), size))

    position, trials = {candidate: i for i, candidate in enumerate(candidates)}, []
    for split, repeat in slots:
        train, test = splits[split]
        tested = truth.take(test)
        own = [name for name in names if name[1:] == (split, repeat)]
        rows = [position[name.candidate] for name in own[: len(own) - n_stuck]]
        margins = LEARNERS[scenario.learner](X[rows][:, train], y[train], X[rows][:, test], rng)
        margins = np.vstack([margins, -np.ones((n_stuck, len(test)))])
        for name, margin in zip(own, margins, strict=True):
            risks = expit(np.outer(margin, [-1, 1])) if "neg_" in scenario.metric else None
            predictions = Predictions((margin > 0).astype(np.uint8), risks, margin)
            trials.append(Trial(name, Status.OK).with_predictions(predictions, tested))
    return Study(Record.of(setup, names, trials))
