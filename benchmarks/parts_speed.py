"""Samplers, metrics, designs, the ANOVA and the report, beside their peers where they have any."""

import functools
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pingouin
from common import show, side_by_side
from imblearn.metrics import geometric_mean_score
from imblearn.under_sampling import RandomUnderSampler
from sklearn.datasets import load_digits
from sklearn.metrics import classification_report, f1_score
from sklearn.tree import DecisionTreeClassifier

import imbalance_sk as isk
from imbalance_sk._model_matrix import ModelMatrix, model_terms
from imbalance_sk.stats._fit import _shared_geometry

PAPER_GRID = {"a": range(5), "b": range(5), "c": range(5), "d": range(2)}


def samplers_and_metrics(n, labels):
    rng = np.random.default_rng(0)
    true = rng.choice(10, n, p=np.array([25, 1, 2.5, 7.5, 2, 4, 1, 2, 5, 15]) / 65)
    pred = np.where(rng.random(n) < 0.7, true, rng.integers(10, size=n))
    if labels == "text":
        true, pred = (np.array([f"class {i}" for i in range(10)])[codes] for codes in (true, pred))
    X = rng.random((n, 20))
    pairs = {
        "subsampler": (
            isk.RatioSubsampler().fit_resample,
            RandomUnderSampler().fit_resample,
            X,
            true,
        ),
        "macro-F1": (isk.macro_f1_score, functools.partial(f1_score, average="macro"), true, pred),
        "G-mean": (
            functools.partial(isk.g_mean_score, average="multiclass"),
            geometric_mean_score,
            true,
            pred,
        ),
        "class report": (isk.class_report, classification_report, true, pred),
    }
    row = {"rows": n, "labels": labels}
    for name, (ours, theirs, *data) in pairs.items():
        calls = {"ours": functools.partial(ours, *data), "theirs": functools.partial(theirs, *data)}
        times = side_by_side(100 if n < 10**5 else 3, **calls)
        row[name] = times["theirs"] / times["ours"]
    return row


def design(name, grid, order, n_runs):
    found = []
    make = functools.partial(isk.make_design, grid, order=order, n_runs=n_runs, random_state=0)
    seconds = side_by_side(1, make=lambda: found.append(make().to_numpy()))["make"]
    # The columns are orthonormal over the full grid, whose determinant is therefore 1.
    rows = ModelMatrix(list(map(len, grid.values())), [(), *model_terms(len(grid), order)])(
        found[0]
    )
    efficiency = np.exp(np.linalg.slogdet(rows.T @ rows / len(rows))[1] / rows.shape[1])
    return {"grid": name, "runs": len(rows), "seconds": seconds, "D-efficiency": efficiency}


def anova(n_candidates, n_subjects):
    runs = isk.make_design(PAPER_GRID, n_runs=n_candidates, random_state=0)
    data = runs.merge(pd.Series(range(n_subjects), name="split"), "cross")
    data["y"] = np.random.default_rng(0).normal(size=len(data))

    def table(**settings):
        _shared_geometry.cache_clear()
        return isk.factorial_anova(data, "y", list(PAPER_GRID), subject="split", **settings)

    times = side_by_side(5, replicate=table, residual=lambda: table(error="residual"))
    slow = {"9,999 permutations": lambda: table(error="residual").permutation_test()}
    if n_candidates == 250:  # pingouin needs every cell
        slow["pingouin"] = lambda: pingouin.anova(data, "y", list(PAPER_GRID))
    times |= side_by_side(1, **slow)
    return {
        "candidates": n_candidates,
        "trials": len(data),
        **{f"{k} ms": 1000 * t for k, t in times.items()},
    }


def report():
    grid = {
        "max_depth": [2, 3, 4, 5, 6],
        "min_samples_leaf": [1, 4, 16, 32, 64],
        "max_features": [1, 2, 4, 8],
        "splitter": ["best", "random"],
    }
    search = isk.FactorialSearchCV(DecisionTreeClassifier(), grid).fit(
        *load_digits(return_X_y=True)
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "report.html"
        seconds = side_by_side(1, report=lambda: search.report(path))["report"]
        return {
            "trials": len(search.results_),
            "report s": seconds,
            "MB": path.stat().st_size / 1e6,
        }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("The peer's time over ours")
    show(samplers_and_metrics(n, kind) for n in (1000, 10**6) for kind in ("integer", "text"))
    show(
        [
            design("5 x 5 x 5 x 2, order 2", PAPER_GRID, 2, 100),
            design("4^15, order 1", dict.fromkeys(range(15), range(4)), 1, None),
            design("3^8, order 2", dict.fromkeys(range(8), range(3)), 2, None),
            design("4^12, order 2", dict.fromkeys(range(12), range(4)), 2, None),
            design("4^16, order 2", dict.fromkeys(range(16), range(4)), 2, None),
        ]
    )
    show(anova(*size) for size in ((250, 4), (250, 40), (100, 10), (100, 100)))
    show([report()])
