"""Data, timing and printing that the benchmarks share."""

import argparse
import statistics
import time
from pathlib import Path

import numpy as np
import pandas as pd

from imbalance_sk.datasets import TrainTest, fetch_cifar10, fetch_fashion_mnist
from imbalance_sk.paper import CLASS_COUNTS
from imbalance_sk.sampling import RatioSubsampler

RARE_CLASS = {"fashion": 6, "cifar": 1, "pneumonia": 0}  # shirt, automobile, normal
_LOCATIONS = {
    "fashion": "folder of the Fashion-MNIST IDX files",
    "cifar": "folder of the binary CIFAR-10 files, or of train.npz and test.npz with X and y",
    "pneumonia": "pneumoniamnist.npz",
}


def parser_for(description, *names):
    parser = argparse.ArgumentParser(description=description)
    for name in names:
        parser.add_argument(f"--{name}", type=Path, help=_LOCATIONS[name])
    return parser


def given_data(args):
    """Yield the name and the content of each data set whose location was given."""
    paths = {name: path for name in _LOCATIONS if (path := getattr(args, name, None))}
    if not paths:
        raise SystemExit("Give the location of at least one data set; see --help.")
    for name, path in paths.items():
        yield name, _load(name, path)


def _load(name, path):
    if name == "fashion":
        return fetch_fashion_mnist(path)
    if name == "pneumonia":
        file = np.load(path)
        parts = [(file[f"{p}_images"], file[f"{p}_labels"][:, 0]) for p in ("train", "test")]
    elif (path / "train.npz").exists():
        parts = [(file["X"], file["y"]) for file in map(np.load, sorted(path.glob("t*.npz"))[::-1])]
    else:
        return fetch_cifar10(path)
    return TrainTest(*parts[0], *parts[1])


def thinned(name, data, ratio="25:1", seed=0):
    """Cut the training rows to the paper's counts. PneumoniaMNIST is imbalanced as it comes."""
    if name == "pneumonia":
        return data
    sizes = np.bincount(data.y_train)
    counts = {k: min(n, int(sizes[k])) for k, n in CLASS_COUNTS[ratio].items()}
    sampler = RatioSubsampler(counts=counts, random_state=seed)
    return TrainTest(*sampler.fit_resample(data.X_train, data.y_train), data.X_test, data.y_test)


def with_validation_rows(name, data, ratio="25:1"):
    """Replace the test rows with a balanced set taken from the training rows before thinning."""
    n = min(500, int(0.4 * np.bincount(data.y_train).min()))
    sampler = RatioSubsampler(counts=dict.fromkeys(np.unique(data.y_train), n), random_state=0)
    held = sampler.fit_resample(data.X_train, data.y_train)
    rest = (np.delete(a, sampler.sample_indices_, axis=0) for a in data[:2])
    return thinned(name, TrainTest(*rest, *held), ratio)


def side_by_side(rounds, **contenders):
    """Return each contender's median seconds. They take turns, so that drift hits all alike."""
    times = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            start = time.perf_counter()
            run()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(values) for name, values in times.items()}


def show(rows, digits=3):
    print(pd.DataFrame(rows).round(digits).to_string(index=False), end="\n\n", flush=True)
