"""False alarms of the guard against omitted interactions, and of the permutation test."""

import warnings

import numpy as np
import pandas as pd
import pingouin
from common import show

from imbalance_sk import factorial_anova, make_design

ALPHA = 0.05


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
    a, b, split = np.indices((3, 2, 4)).reshape(3, -1)
    rng, data = np.random.default_rng(0), pd.DataFrame({"a": a, "b": b, "split": split})
    rejections = []
    for _ in range(n_studies):
        data["y"] = rng.exponential(size=len(data)) + 2 * data["b"] + data["split"]
        result = factorial_anova(data, "y", ["a", "b"], subject="split", error="residual")
        rejections.append(result.permutation_test(399, rng).set_index("Source")["p_perm"] <= ALPHA)
    print("Permutation test: share significant")
    show([pd.DataFrame(rejections).mean()])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    omitted_interaction(400)
    permutations(2000)
