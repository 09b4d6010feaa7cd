"""Real imbalanced tables, with the rare class as 1."""

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.model_selection import train_test_split

from imbalance_sk.datasets import fetch_fashion_mnist


def add_locations(parser):
    parser.add_argument(
        "--tables", required=True, help="holds mammography.csv and pneumoniamnist.npz"
    )
    parser.add_argument("--fashion", required=True, help="folder of the Fashion-MNIST IDX files")


def _components(images, n=16):
    """Principal components, which use no labels, keep each fit short."""
    return PCA(n, whiten=True, random_state=0).fit_transform(images.reshape(len(images), -1) / 255)


def _thinned(X, y, ratio):
    common = np.flatnonzero(y == 0)
    rare = np.random.default_rng(0).permutation(np.flatnonzero(y))[: len(common) // ratio]
    rows = np.sort(np.concatenate([common, rare]))
    return X[rows], y[rows]


def real_tables(args):
    table = pd.read_csv(f"{args.tables}/mammography.csv", header=None)
    chests = np.load(f"{args.tables}/pneumoniamnist.npz")
    images, labels = (
        np.concatenate([chests[f"{p}_{kind}"] for p in ("train", "val")])
        for kind in ("images", "labels")
    )
    fashion, (digits, digit) = fetch_fashion_mnist(args.fashion), load_digits(return_X_y=True)
    return {
        "mammography": (table.iloc[:, :6].to_numpy(), (table[6] == "'1'").to_numpy(int)),
        "PneumoniaMNIST": _thinned(_components(images), (labels[:, 0] == 0).astype(int), 10),
        "shirts": (
            _components(fashion.X_train[:12_000]),
            (fashion.y_train[:12_000] == 6).astype(int),
        ),
        "eights": (_components(digits), (digit == 8).astype(int)),
    }


def held_out(X, y, n_train, seed):
    """Return training and held-out rows as (X, y) pairs."""
    parts = train_test_split(
        X, y, train_size=min(n_train, len(y) // 2), stratify=y, random_state=seed
    )
    return parts[::2], parts[1::2]
