"""Time and peak memory of `Study.from_predictions` on many large runs, read from CSV files.

    python benchmarks/imported_runs.py [--runs 500] [--rows 50000] [--text-ids] [--one-column]

Another process writes the files to a temporary folder, over 1 GB at the defaults, so that the
peak memory is that of loading. Each file has its rows in another order.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from scipy.special import expit

from imbalance_sk import Study, make_runs

N_SEEDS = 5


def planned_runs(n_runs):
    grid = {"depth": [1, 2, 3, 4, 5], "width": [8, 16, 32, 64, 128], "rate": [0.01, 0.03, 0.1, 0.3]}
    return make_runs(grid, n_repeats=N_SEEDS, max_trials=n_runs, random_state=0).to_dict("records")


def write_files(folder, runs, args):
    rng = np.random.default_rng(0)
    n_rows = args.rows
    true = (rng.random(n_rows) < 0.02).astype(int)
    shared_noise = rng.normal(size=n_rows)
    rows = np.array([f"case-{i}" for i in range(n_rows)]) if args.text_ids else np.arange(n_rows)
    for number, run in enumerate(runs):
        logits = (2 + 0.2 * run["depth"]) * true - 3 + shared_noise + rng.normal(0, 0.5, n_rows)
        columns = {"row": rows, "true": true, "predicted": (logits > 0).astype(int)}
        table = pl.DataFrame(columns | {"probability_1": expit(logits)})
        if not args.one_column:
            table = table.with_columns(probability_0=expit(-logits))
        table[rng.permutation(n_rows)].write_csv(folder / f"{number}.csv")


def measured(step, action):
    wall, cpu = time.perf_counter(), time.process_time()
    result = action()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    bytes_a_unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_a_unit
    print(f"{step}: {wall:.1f} s ({cpu:.1f} s of CPU), peak memory so far {peak / 1e6:.0f} MB")
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=500, choices=range(50, 501, 50))
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--text-ids", action="store_true", help="identify rows by strings")
    parser.add_argument("--one-column", action="store_true", help="give one class's probability")
    args = parser.parse_args()
    runs = planned_runs(args.runs)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        writer = multiprocessing.get_context("spawn").Process(
            target=write_files, args=(folder, runs, args)
        )
        writer.start()
        writer.join()
        pairs = ((run, pd.read_csv(folder / f"{i}.csv")) for i, run in enumerate(runs))
        study = measured("Loading, with reading the files", lambda: Study.from_predictions(pairs))
    measured("The ANOVA", lambda: study.anova)
    measured("The summary", study.summary)
    print(study)


if __name__ == "__main__":
    main()
