"""How often an imported randomised search calls a coin, tossed after training, an effect.

    python benchmarks/imported_searches.py [--studies 200]

Each study draws settings of a decision tree, scores them on five folds of new data, and only then
adds the coin. `ccp_alpha` truly matters.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.stats import loguniform, randint
from sklearn.datasets import make_classification
from sklearn.metrics import f1_score
from sklearn.model_selection import ParameterSampler, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from imbalance_sk import Study

SPACES = {
    "continuous": {"ccp_alpha": loguniform(1e-3, 0.2), "min_samples_leaf": randint(1, 30)},
    "lists": {
        "ccp_alpha": [0.001, 0.01, 0.05, 0.2],
        "min_samples_leaf": [1, 10, 30],
        "max_features": [1, 3, 6],
        "class_weight": [None, "balanced"],
    },
}


def random_search(space, n_draws, seed):
    """Return each draw's settings with its predictions."""
    X, y = make_classification(
        500, 6, n_informative=3, weights=[0.85], class_sep=1.5, random_state=seed
    )
    folds = list(StratifiedKFold(5).split(X, y))
    coins = np.random.default_rng(seed).permutation(np.arange(n_draws) % 2)
    runs = []
    for params, coin in zip(
        ParameterSampler(space, n_draws, random_state=seed), coins, strict=True
    ):
        for split, (training, test) in enumerate(folds):
            tree = DecisionTreeClassifier(random_state=0, **params).fit(X[training], y[training])
            table = {"row": test, "true": y[test], "predicted": tree.predict(X[test])}
            runs.append(({**params, "coin": bool(coin), "split": split}, table))
    return runs


def studies_of(runs):
    frame = pd.DataFrame([settings for settings, _ in runs])
    factors = list(frame.columns.drop("split"))
    frame["f1"] = [f1_score(t["true"], t["predicted"], zero_division=0) for _, t in runs]
    results = {"params": [{name: s[name] for name in factors} for s, _ in runs[::5]]}
    results |= {f"split{k}_test_f1": own["f1"].to_numpy() for k, own in frame.groupby("split")}
    some = frame.sample(frac=0.9, random_state=0)
    return {
        "from_cv_results": Study.from_cv_results(results),
        "from_frame, a tenth lost": Study.from_frame(some, "f1", factors, split="split"),
        "from_predictions": Study.from_predictions(runs, scoring="minority_f1"),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", type=int, default=200)
    n_studies = parser.parse_args().studies
    for name, space in SPACES.items():
        for n_draws in (12, 40):
            rows = []
            for seed in range(n_studies):
                for importer, study in studies_of(random_search(space, n_draws, seed)).items():
                    analysis = study.analyze()
                    evidence = dict(zip(analysis.effects, analysis.evidence, strict=True))
                    shown = {
                        f: evidence.get((f,)) in ("clear", "likely") for f in ("coin", "ccp_alpha")
                    }
                    rows.append({"importer": importer, **shown})
            print(f"\n{name}, {n_draws} draws: share of studies that call it clear or likely")
            print(pd.DataFrame(rows).groupby("importer").mean().round(3).to_string(), flush=True)


if __name__ == "__main__":
    main()
