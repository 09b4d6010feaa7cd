"""How often an imported randomised search calls a coin, tossed after training, an effect.

    python benchmarks/imported_searches.py [--studies 200]

Each study simulates the predictions of randomly drawn settings on three folds. Only then is the
coin added. `rate` truly matters, and interacts with the other parameters.
"""

import argparse

import numpy as np
import pandas as pd
from sklearn.model_selection import ParameterGrid

from imbalance_sk import Study

N_ROWS, N_SPLITS = 3000, 3
LISTS = {"rate": [0, 0.3, 0.6, 1], "size": [0, 0.5, 1], "decay": [0, 0.5, 1], "norm": [0, 1]}


def continuous(n_draws, rng):
    return pd.DataFrame(rng.random((n_draws, 2)), columns=["rate", "size"])


def from_lists(n_draws, rng):
    return pd.DataFrame(list(ParameterGrid(LISTS))).sample(n_draws, random_state=rng)


def studies_of(draws, rng):
    true, splits = np.arange(N_ROWS) % 5 == 0, np.arange(N_ROWS) % N_SPLITS
    shared_noise = rng.normal(size=N_ROWS)
    runs, scores = [], []
    for draw in draws.to_dict("records"):
        gap = 3 * min(2 * draw["rate"], 1) ** 2 * (1 + 0.3 * draw["size"] * draw.get("decay", 1))
        predicted = gap * (true - 0.5) + shared_noise + rng.normal(0, 0.3, N_ROWS) > 0
        table = {"row": np.arange(N_ROWS), "split": splits, "true": true, "predicted": predicted}
        runs.append((draw | {"coin": rng.random() < 0.5}, table))
        scores.append(np.bincount(splits, predicted == true) / np.bincount(splits))

    params = [settings for settings, _ in runs]
    results = {f"split{k}_test_score": column for k, column in enumerate(np.transpose(scores))}
    frame = pd.DataFrame(params).merge(pd.DataFrame({"split": range(N_SPLITS)}), how="cross")
    frame = frame.assign(score=np.ravel(scores)).sample(frac=0.9, random_state=rng)
    return {
        "from_cv_results": Study.from_cv_results({"params": params, **results}),
        "from_frame, a tenth lost": Study.from_frame(frame, "score", params[0], split="split"),
        "from_predictions": Study.from_predictions(runs, scoring="accuracy"),
    }


def is_shown(analysis, factor):
    evidence = dict(zip(analysis.effects, analysis.evidence, strict=True))
    return evidence.get((factor,)) in ("clear", "likely")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", type=int, default=200)
    n_studies = parser.parse_args().studies
    for space in (continuous, from_lists):
        for n_draws in (12, 30):
            rows = []
            for seed in range(n_studies):
                rng = np.random.default_rng(seed)
                for importer, study in studies_of(space(n_draws, rng), rng).items():
                    shown = {name: is_shown(study.analyze(), name) for name in ("coin", "rate")}
                    rows.append({"importer": importer, **shown})
            print(f"\n{space.__name__}, {n_draws} draws: the share called clear or likely")
            print(pd.DataFrame(rows).groupby("importer").mean().round(3).to_string(), flush=True)


if __name__ == "__main__":
    main()
