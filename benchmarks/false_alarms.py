"""How often a factor that does nothing is significant, with power and ties.

The error by rows, which is the default, is shown beside the replicate error.
"""

import argparse
import itertools
import warnings
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
from common import show
from joblib import Parallel, delayed
from simulated_studies import Scenario, draw_study

ALPHA, STRICT_ALPHA = 0.05, 0.005
METRICS = ("balanced_accuracy", "minority_recall", "minority_f1", "pr_auc")
STABLE_AND_NOT = ("centroid", "neighbour")
# Learners whose boundary rests on the rare rows, and metrics that feel errors on common rows.
LEANING = ("centroid", "weighted_logistic", "balanced_bayes", "bayes", "lda")
OF_COMMON_ROWS = ("macro_f1", "accuracy", "minority_f1", "minority_precision", "cost")


def scenarios():
    """Each family crosses its own settings with the metrics. Levels and sizes take turns."""
    sizes = itertools.cycle(
        [(2, 50, 200), (3, 20, 200), (5, 50, 200), (2, 200, 1000), (3, 40, 800)]
    )

    def family(name, learners, cvs, metrics=METRICS, **fixed):
        for learner, cv, metric in itertools.product(learners, cvs, metrics):
            size = dict(zip(("n_levels", "n_rare", "n_rows"), next(sizes), strict=True))
            yield Scenario(name, learner, cv, metric, **size | fixed)

    yield from family("five folds", STABLE_AND_NOT, ["5-fold"])
    yield from family("repeated splits", STABLE_AND_NOT, ["5x3-fold", "10 shuffles"])
    for n_seeds in (2, 3, 5):
        yield from family(
            "one split, seeds",
            ["noisy", "shared_seed"],
            ["one split"],
            METRICS[1:],
            n_seeds=n_seeds,
        )
    yield from family(
        "five folds, seeds", ["noisy", "shared_seed"], ["5-fold"], METRICS[1:], n_seeds=2
    )
    yield from family("groups", STABLE_AND_NOT, ["groups"], METRICS[1:], n_rare=75, n_rows=300)
    yield from family("time series", STABLE_AND_NOT, ["time"], METRICS[1:], n_rare=150, n_rows=600)
    for n_rare, cv in ((5, "5-fold"), (8, "5x3-fold"), (15, "5-fold")):
        yield from family(
            "5 to 15 rare rows", STABLE_AND_NOT, [cv], METRICS[1:], n_rare=n_rare, n_rows=200
        )
    yield from family("stumps", ["stump"], ["5-fold", "5x3-fold"], METRICS[:3])
    for signal in (0, 1):
        tuned = {"tune": True, "signal": signal}
        yield from family(
            "tuned thresholds", ["centroid"], ["5-fold", "one split"], METRICS[::2], **tuned
        )
    yield from family("tuned thresholds", ["neighbour"], ["5-fold"], METRICS[::2], tune=True)
    for budget in ("crossed", "three-way", "nested"):
        size = {"budget": budget, "n_levels": 3, "n_rare": 50, "n_rows": 200}
        yield from family("budgets", STABLE_AND_NOT, ["5-fold"], METRICS[1:3], **size)
    yield from family("budgets", ["noisy"], ["one split"], METRICS[2:], n_seeds=5, **size)
    size |= {"budget": "crossed"}
    yield from family("budgets, stumps", ["stump"], ["5-fold"], METRICS[:3], **size)
    yield from scarce_scenarios()
    yield from family("few folds", STABLE_AND_NOT, ["2-fold", "3-fold"])


def scarce_scenarios():
    """Few rare training rows among many common ones. Sizes and signals take turns."""
    sizes = itertools.cycle([(10, 400), (5, 200), (30, 1200), (20, 400)])
    signals = itertools.cycle([(5, 1.0), (1, 1.0), (5, 2.0)])

    def family(name, learners, cv, metrics=OF_COMMON_ROWS, **fixed):
        for learner, metric in itertools.product(learners, metrics):
            size = dict(zip(("n_rare", "n_rows"), next(sizes), strict=True))
            size |= dict(zip(("n_columns", "signal"), next(signals), strict=True))
            yield Scenario(f"scarce, {name}", learner, cv, metric, **size | fixed)

    yield from family("five folds", LEANING, "5-fold")
    yield from family("scores", LEANING[:2], "5-fold", ("neg_brier_score", "pr_auc", "roc_auc"))
    yield from family("repeated folds", LEANING[:2], "5x3-fold", OF_COMMON_ROWS[:3])
    yield from family("one split", LEANING[:2], "one split", OF_COMMON_ROWS[:3])
    yield from family("seeds", ["noisy"], "one split", OF_COMMON_ROWS[:2], n_seeds=3)
    yield from family("groups", LEANING[:1], "groups", OF_COMMON_ROWS[:2], n_rare=50, n_rows=1000)
    yield from family("tuned", LEANING[:1], "5-fold", OF_COMMON_ROWS[::2], tune=True)
    yield from family("budgets", LEANING[:2], "5-fold", OF_COMMON_ROWS[:2], budget="crossed")


def p_values(study):
    """Return factor a's p under each error term, and that of its interaction with b."""
    rows, old = study.analyze(), study.analyze(error="replicate")
    interaction = rows.effects.index(("a", "b"))
    return rows.table["p_unc"][0], old.table["p_unc"][0], rows.table["p_unc"][interaction]


def false_alarms(scenario, seeds):
    warnings.simplefilter("ignore")
    studies = (draw_study(scenario, seed) for seed in seeds)
    p, scores = zip(
        *((p_values(s), np.nanmean(s.analysed.findings.means)) for s in studies), strict=True
    )
    shares = (np.array(p) < ALPHA).mean(axis=0)
    names = ("rows", "replicate", "rows, a * b")
    return asdict(scenario) | dict(zip(names, shares, strict=True)) | {"score": np.mean(scores)}


def power(scenario, seeds):
    warnings.simplefilter("ignore")
    lead = 5 / scenario.n_rare**0.5
    p = np.array([p_values(draw_study(scenario, seed, lead=lead))[:2] for seed in seeds])
    return asdict(scenario) | dict(
        zip(("rows", "replicate"), (p < STRICT_ALPHA).mean(axis=0), strict=True)
    )


def ties(scenario, seeds):
    """Where all are equal, every candidate is a best one, and nothing should be avoided."""
    warnings.simplefilter("ignore")
    n, rows = 2 * scenario.n_levels, []
    for seed in seeds:
        equal = draw_study(scenario, seed)
        beside_stuck = draw_study(scenario, seed, n_stuck=27)
        one_better = draw_study(scenario, seed, lead=5 / scenario.n_rare**0.5)
        avoids = equal.recommendations()["avoid"].map(len).any() or len(equal.weak_spots()) > 0
        rows.append(
            {
                "all equal": equal.analysed.decision.ties.mean(),
                "27 stuck": beside_stuck.analysed.decision.ties[:n].mean(),
                "one better": one_better.analysed.decision.ties[:2].mean(),
                "set size": one_better.analysed.decision.ties.sum(),
                "nothing avoided": not avoids,
            }
        )
    return asdict(scenario) | pd.DataFrame(rows).mean().to_dict()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["false_alarms", "power", "ties"])
    parser.add_argument("--studies", type=int, default=400, help="data sets for each set-up")
    parser.add_argument("--family", default="", help="run only the families that contain this")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    chosen = [s for s in scenarios() if args.family in s.family]
    if args.part != "false_alarms" and not args.family:
        chosen = [s for s in chosen if s.family in ("five folds", "repeated splits")]
    if args.part == "ties":
        chosen = [replace(s, n_levels=5) for s in chosen if s.cv != "10 shuffles"]
    first = args.seed * 10**6
    table = pd.DataFrame(
        Parallel(args.jobs)(
            delayed(globals()[args.part])(
                s, range(first + i * args.studies, first + (i + 1) * args.studies)
            )
            for i, s in enumerate(chosen)
        )
    )
    show(table)
    measures = list(table.columns[len(asdict(chosen[0])) :].drop("score", errors="ignore"))
    extreme = "min" if args.part == "ties" else "max"
    show(table.groupby("family", sort=False)[measures].agg(["mean", extreme]).reset_index())
    show(table[measures].agg(["mean", extreme]).reset_index())
    if args.part == "false_alarms":
        print(f"{(table['rows'] <= 0.09).sum()} of {len(table)} set-ups are at most 9%")
