"""Does a fifth or a tenth of the fits give the full grid's winner and effects, on real data?

Every contender works on one journal, so that each trial is trained once. Optuna and the random
search read the full study's scores; they pay five fits a candidate. Held-out rows judge the
refitted winners.
"""

import argparse
import functools
import itertools
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from common import show
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import Pipeline
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import HalvingGridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from tables import add_locations, held_out, real_tables

from imbalance_sk import FactorialSearchCV, RatioSubsampler, macro_f1_scorer

N_TRAIN, LARGE_SHARE, N_SEARCH_SEEDS = 1500, 0.05, 3
SAMPLERS = ["passthrough", RatioSubsampler(3, random_state=0), RandomOverSampler(random_state=0)]
LEARNERS = {
    "tree": (
        DecisionTreeClassifier(random_state=0),
        {
            "max_depth": [2, 4, 8, None],
            "min_samples_leaf": [1, 5, 20],
            "max_features": [0.3, 0.6, 1.0],
            "class_weight": [None, "balanced"],
        },
    ),
    "neighbours": (
        KNeighborsClassifier(algorithm="brute"),
        {
            "n_neighbors": [1, 3, 5, 9, 15, 31],
            "weights": ["uniform", "distance"],
            "p": [1, 2],
            "select__k": [2, 4, 6],
        },
    ),
    "booster": (
        LGBMClassifier(n_estimators=15, max_bin=31, verbose=-1, n_jobs=1, random_state=0),
        {
            "learning_rate": [0.05, 0.15, 0.5],
            "num_leaves": [3, 8, 20],
            "min_child_samples": [5, 40],
            "colsample_bytree": [0.5, 1.0],
            "scale_pos_weight": [1, 3],
        },
    ),
}


def model_and_grid(learner):
    model, own = LEARNERS[learner]
    steps = [("select", SelectKBest(k="all")), ("sampler", "passthrough"), ("model", model)]
    grid = {name if "__" in name else f"model__{name}": levels for name, levels in own.items()}
    return Pipeline(steps), {"sampler": SAMPLERS, **grid}


def clear_effects(search, least_share=0.0):
    analysis = search.analysis_
    rows = zip(analysis.effects, analysis.evidence, analysis.table["n2"], strict=False)
    return {effect for effect, found, share in rows if found == "clear" and share >= least_share}


def optuna_winner(sampler, grid, scores, n_candidates):
    """A candidate that comes again is free, up to three times as many draws."""
    study, tried = optuna.create_study(direction="maximize", sampler=sampler), set()
    for _ in range(3 * n_candidates):
        trial = study.ask()
        codes = tuple(
            trial.suggest_categorical(name, range(len(levels)))
            for name, levels in sorted(grid.items())
        )
        index = np.ravel_multi_index(codes, [len(levels) for _, levels in sorted(grid.items())])
        study.tell(trial, scores[index])
        tried.add(index)
        if len(tried) == n_candidates:
            break
    return max(tried, key=scores.__getitem__)


def compare(name, X, y, learner, seed, folder):
    train, test = held_out(X, y, N_TRAIN, seed)
    model, grid = model_and_grid(learner)
    cv = StratifiedKFold(5, shuffle=True, random_state=seed)
    settings = {"cv": cv, "refit": False, "keep_predictions": "labels"}
    journal = folder / f"{name}-{learner}-{seed}" / "study.jsonl"
    journal.parent.mkdir(exist_ok=True)
    full = FactorialSearchCV(model, grid, journal=journal, random_state=seed, **settings).fit(
        *train
    )
    candidates, scores = full.cv_results_["params"], full.cv_results_["mean_test_score"]

    @functools.cache
    def judged(index):
        return macro_f1_scorer(
            clone(model).set_params(**clone(candidates[index], safe=False)).fit(*train), *test
        )

    large = clear_effects(full, LARGE_SHARE)
    for share in (5, 10):
        n_fits = len(full.results_) // share
        part = FactorialSearchCV(
            model, grid, max_trials=n_fits, journal=journal, random_state=seed, **settings
        ).fit(*train)
        winners = {"ours": [candidates.index(part.best_params_)]}
        for peer, kind in (
            ("TPE", optuna.samplers.TPESampler),
            ("random", optuna.samplers.RandomSampler),
        ):
            samplers = (kind(seed=seed * N_SEARCH_SEEDS + i) for i in range(N_SEARCH_SEEDS))
            winners[peer] = [optuna_winner(s, grid, scores, n_fits // 5) for s in samplers]
        shortfalls = {
            who: judged(full.best_index_) - np.mean([judged(i) for i in found])
            for who, found in winners.items()
        }
        yield {
            "data": name,
            "learner": learner,
            "fits": f"1/{share}",
            "large effects": len(large),
            "found": len(large & clear_effects(part)),
            "not in the full study": len(clear_effects(part) - shown_effects(full)),
            **shortfalls,
        }


def shown_effects(search):
    analysis = search.analysis_
    return {
        effect
        for effect, found in zip(analysis.effects, analysis.evidence, strict=True)
        if found.is_shown
    }


def against_halving(name, X, y, learner, seed, folder):
    """Our search gets the time that successive halving took."""
    train, test = held_out(X, y, N_TRAIN, seed)
    model, grid = model_and_grid(learner)
    cv = StratifiedKFold(5, shuffle=True, random_state=seed)
    start = time.perf_counter()
    halving = HalvingGridSearchCV(
        model, grid, scoring="f1_macro", cv=cv, min_resources=N_TRAIN // 9, random_state=seed
    ).fit(*train)
    middle = time.perf_counter()
    ours = FactorialSearchCV(model, grid, cv=cv, max_time=middle - start, random_state=seed).fit(
        *train
    )
    seconds = {"halving s": middle - start, "our s": time.perf_counter() - middle}
    yield {
        "data": name,
        "learner": learner,
        "fits": "equal time",
        **seconds,
        "halving": macro_f1_scorer(halving, *test),
        "ours": macro_f1_scorer(ours, *test),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["compare", "against_halving"])
    add_locations(parser)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--journals", type=Path, help="a folder in which to keep the trials")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    cases = itertools.product(range(args.seeds), real_tables(args).items(), LEARNERS)
    with tempfile.TemporaryDirectory() as scratch:
        run, folder = globals()[args.part], args.journals or Path(scratch)
        table = pd.DataFrame(
            row
            for seed, (name, data), learner in cases
            for row in run(name, *data, learner, seed, folder)
        )
    for columns in (["fits", "data"], ["fits", "learner"], ["fits"]):
        show(table.groupby(columns).mean(numeric_only=True).reset_index(), 4)
    show(table.groupby("fits").sem(numeric_only=True).add_suffix(" SE").reset_index(), 4)
