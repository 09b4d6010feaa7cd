"""Training and prediction against stock skorch, for the same layers, rows, batches and updates."""

import functools

import numpy as np
import torch
from common import given_data, parser_for, show, side_by_side, thinned
from stock_skorch import as_tensor_layout, stock_net

from imbalance_sk import CNNClassifier

NETWORKS = {
    "tiny": {"filters": (8, 16), "hidden_units": 32},
    "narrow": {"filters": (24, 48, 64, 64, 96), "hidden_units": 256},
    "paper": {"filters": (32, 64, 96, 128, 256), "hidden_units": 256},
}
TIMED_ROWS = {"tiny": 12_800, "narrow": 2560, "paper": 1920}
RATES = {"lr": 0.005, "weight_decay": 0.1}
OPTIONS = {
    "plain": {},
    "flip_shift": {"augment": "flip_shift"},
    "cutout": {"cutout": 0.4},
    "distort": {"distort": 0.5},
    "balanced_softmax": {"loss": "balanced_softmax"},
    "focal": {"loss": "focal"},
    "ldam": {"loss": "ldam", "class_weight": "effective", "reweight_after": 0.5},
}


def ours(size, **settings):
    dropout = {"conv_dropout": 0.2, "dense_dropout": 0.2}
    return CNNClassifier(**NETWORKS[size], **RATES, **dropout, device="cpu", **settings)


def first_rows(data, n):
    rows = np.random.default_rng(0).permutation(len(data.y_train))[:n]
    return data.X_train[rows], data.y_train[rows].astype(np.int64)


def compare(name, data, size, kernel, n_rows, rounds):
    X, y = first_rows(data, n_rows)
    X_stock, test_stock = as_tensor_layout(X, X), as_tensor_layout(data.X_test[:1000], X)
    stock = stock_net(X_stock.shape[1:], len(y), 1, **RATES, **NETWORKS[size], kernel_size=kernel)
    models = {"float32": ours(size, kernel_size=kernel, max_epochs=1, precision="float32")}
    default = ours(size, kernel_size=kernel, max_epochs=1).fit(X[:256], y[:256])
    models[default.precision_] = default
    fits = {precision: functools.partial(cnn.fit, X, y) for precision, cnn in models.items()}
    stock.fit(X_stock[:256], y[:256])
    times = side_by_side(rounds, stock=lambda: stock.fit(X_stock, y), **fits)
    return {
        "case": f"{name}, {size}, {kernel}x{kernel}",
        "skorch ms a step": 1000 * times["stock"] / default.n_steps_,
        **{f"{precision} ratio": times["stock"] / times[precision] for precision in models},
        "skorch accuracy": stock.score(test_stock, data.y_test[:1000]),
        "our accuracy": default.score(data.X_test[:1000], data.y_test[:1000]),
    }


def accuracy(name, data):
    """The timed fits are too short to settle, so equal accuracy is checked on longer ones."""
    X, y = first_rows(data, None)
    X_stock, test_stock = as_tensor_layout(X, X), as_tensor_layout(data.X_test, X)
    stock = stock_net(X_stock.shape[1:], len(y), 3, **RATES, **NETWORKS["tiny"])
    for seed in range(3):
        torch.manual_seed(seed)
        cnn = ours("tiny", max_epochs=3, random_state=seed)
        yield {
            "data": name,
            "skorch": stock.fit(X_stock, y).score(test_stock, data.y_test),
            "ours": cnn.fit(X, y).score(data.X_test, data.y_test),
        }


def option_costs(name, data, size, n_steps, rounds):
    X, y = first_rows(data, 128 * n_steps)
    fits = {
        k: functools.partial(ours(size, max_epochs=1, **v).fit, X, y) for k, v in OPTIONS.items()
    }
    times = side_by_side(rounds, **fits)
    return {"case": f"{name}, {size}", **{k: t / times["plain"] for k, t in times.items()}}


def prediction(name, data, size, n, rounds):
    X, y = first_rows(data, 256)
    X_stock, test_stock = as_tensor_layout(X, X), as_tensor_layout(data.X_test[:n], X)
    stock = stock_net(X_stock.shape[1:], len(y), 1, **RATES, **NETWORKS[size]).fit(X_stock, y)
    cnn = ours(size, max_epochs=1).fit(X, y)
    times = side_by_side(
        rounds,
        stock=lambda: stock.predict_proba(test_stock),
        ours=lambda: cnn.predict_proba(data.X_test[:n]),
    )
    ratio = times["stock"] / times["ours"]
    return {"case": f"{name}, {size}", "images": n, "our ms": 1000 * times["ours"], "ratio": ratio}


if __name__ == "__main__":
    parser = parser_for(__doc__, "fashion", "cifar")
    parser.add_argument("part", choices=["training", "accuracy", "options", "prediction"])
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--kernels", type=int, nargs="+", default=[3, 5])
    args = parser.parse_args()
    print(torch.cpu.get_capabilities()["cpu_name"], torch.get_num_threads(), "threads")
    sets = [(name, thinned(name, data)) for name, data in given_data(args)]
    if args.part == "training":
        cases = [(size, k, TIMED_ROWS[size]) for size in args.networks for k in args.kernels]
        show(compare(*s, *case, rounds=3) for s in sets for case in cases)
    elif args.part == "accuracy":
        show(row for s in sets for row in accuracy(*s))
    elif args.part == "options":
        show(option_costs(*s, size, n, 7) for size, n in (("tiny", 40), ("paper", 6)) for s in sets)
    else:
        cases = [
            (size, n, rounds) for size in args.networks for n, rounds in ((1, 200), (10_000, 2))
        ]
        show(prediction(*s, *case) for s in sets for case in cases)
