"""Is the advice right? It is judged on the studies that advice_runs.py has stored.

A candidate's true score is that of its refit on the table's other rows, averaged over the draws.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from advice_runs import FAMILIES, METRICS, N_ROWS, TABLES
from common import show
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import PredefinedSplit

from imbalance_sk import FactorialSearchCV
from imbalance_sk.design import Grid

COSTLY, FAR_BEHIND, ROUNDING = 0.02, 0.05, 1e-9


class Replay(ClassifierMixin, BaseEstimator):
    """Answers with stored predictions, so that a budget can choose its trials as it would live."""

    def __init__(self, look_up):
        self.look_up = look_up

    def set_params(self, **setting):
        self.setting = setting or getattr(self, "setting", {})
        return self

    def fit(self, rows, y):
        self.classes_, self.risks_ = np.arange(2), self.look_up(self.setting)
        return self

    def predict_proba(self, rows):
        return np.column_stack([1 - self.risks_[rows[:, 0]], self.risks_[rows[:, 0]]])

    def predict(self, rows):
        return (self.risks_[rows[:, 0]] > 0.5).astype(int)


def key(setting):
    return frozenset((name, str(level)) for name, level in setting.items())


def by_name(param_grid):
    """Return the grid with each named level replaced by its name."""
    grids = param_grid if isinstance(param_grid, list) else [param_grid]
    return [{name: list(levels) for name, levels in grid.items()} for grid in grids]


def judge(search, true_score):
    """Return one row for each change of the winner, and one for the study."""
    study, winner = search.study_, search.best_params_
    own, best = true_score[key(winner)], max(true_score.values())
    avoid, changes = study.recommendations()["avoid"], []
    intervals = study.changes() if hasattr(study, "changes") else None
    for factor in study.setup.grid.varied_factors:
        for level in factor.labels if factor.name in winner else ():
            if str(level) == str(winner[factor.name]):
                continue
            changed = key(winner | {factor.name: level})
            if changed not in true_score:  # a parent, which changes to its branch's best
                changed = best_of_branch(search, factor.name, level)
            cost, is_worse = own - true_score[changed], str(level) in map(str, avoid[factor.name])
            row = {
                "wrongly worse": cost < 0 if is_worse else np.nan,
                "costly found": is_worse if cost >= COSTLY else np.nan,
            }
            if intervals is not None:
                is_it = (intervals["factor"] == factor.name) & (
                    intervals["level"].map(str) == str(level)
                )
                low, high = intervals.loc[is_it, ["low", "high"]].iloc[0]
                row["cost covered"] = low - ROUNDING <= cost <= high + ROUNDING
            changes.append(row)
    tried = np.array([true_score[key(params)] for params in search.cv_results_["params"]])
    tied, far = search.cv_results_["tied_with_best"], tried <= best - FAR_BEHIND
    expected = study.expected_score()
    whole = {
        "best tied": tied[tried >= tried.max() - ROUNDING].any(),
        "far": far.sum(),
        "far and tied": (far & tied).sum(),
        "bias": expected.value - own,
        "score covered": expected.low <= own <= expected.high,
        "loss": best - own,
    }
    if intervals is not None:
        bound = study.shortlist(1)["loss_high"].iloc[0]
        whole["loss covered"] = best - own <= bound + ROUNDING
    return changes, whole


def best_of_branch(search, parent, level):
    """Return the setting that the study itself takes for the branch's best."""
    study, results = search.study_, search.cv_results_
    if not hasattr(study, "changes"):
        own = [params[parent] == level for params in results["params"]]
        return key(results["params"][np.where(own, results["rank_test_score"], np.inf).argmin()])
    grid, decision = study.setup.grid, study.analysed.decision
    [item] = [item for item in decision.advice if item.factor.name == parent]
    [change] = [c for c in item.changes if item.factor.labels[c.level] == level]
    return key(grid.labels(grid.complete(decision.true.codes[[change.row]])[0]))


def judge_all(folder, table, family, share):
    warnings.simplefilter("ignore")
    draws = [dict(np.load(path)) for path in sorted(folder.glob(f"{table}-{family}-*.npz"))]
    param_grid = by_name(FAMILIES[family][1])
    grid = Grid.of(FAMILIES[family][1])
    keys = [key(grid.labels(candidate)) for candidate in grid.all_candidates()]
    true_scores = np.mean([draw["true_scores"] for draw in draws], axis=0)
    changes, studies = [], []
    for seed, draw in enumerate(draws):
        risks = dict(zip(keys, draw["risks"], strict=True))
        for metric, column in zip(METRICS, true_scores.T, strict=True):
            search = FactorialSearchCV(
                Replay(lambda setting, risks=risks: risks[key(setting)]),
                param_grid,
                scoring=metric,
                cv=PredefinedSplit(draw["split"]),
                max_trials=round(share * 5 * len(keys)),
                refit=False,
                random_state=seed,
            ).fit(np.arange(N_ROWS)[:, None], draw["y"])
            found, whole = judge(search, dict(zip(keys, column, strict=True)))
            place = {"table": table, "family": family, "metric": metric}
            changes += [place | row for row in found]
            studies.append(place | whole)
    return changes, studies


def summarise(changes, studies, by):
    def means(rows):
        table = pd.DataFrame(rows).assign(all="all")
        measures = table.drop(columns=["table", "family", "metric", "all"]).astype(float)
        return measures.groupby(table[by], sort=False).mean()

    table = means(changes).join(means(studies))
    table["far behind, tied"] = table.pop("far and tied") / table.pop("far")
    show(table.reset_index())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path(__file__).parent / "out" / "advice")
    parser.add_argument("--share", type=float, default=1.0, help="of the grid's trials")
    parser.add_argument("--tables", nargs="+", default=list(TABLES))
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    parts = Parallel(args.jobs)(
        delayed(judge_all)(args.runs, table, family, args.share)
        for table in args.tables
        for family in FAMILIES
    )
    changes, studies = ([row for part in parts for row in part[i]] for i in range(2))
    for by in ("all", "family", "metric", "table"):
        summarise(changes, studies, by)
