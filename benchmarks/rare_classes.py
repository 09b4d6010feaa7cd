"""Accuracy and rare-class recall at the paper's 25:1 counts, on the official test set."""

import time

import pandas as pd
import torch
from common import RARE_CLASS, given_data, parser_for, show, thinned, with_validation_rows
from imblearn.over_sampling import SMOTE

from imbalance_sk import (
    CNNClassifier,
    FactorialSearchCV,
    RatioSubsampler,
    ResampledClassifier,
    class_report,
)

ONE_LINE = {"loss": "balanced_softmax", "augment": "flip_shift"}
LATE_POOLING = {"filters": (32, 32, 64, 64, 128), "pool_after": (1, 3), "residual": True}
EPOCHS = {"fashion": 20, "cifar": 30, "pneumonia": 20}
RECIPE = {
    **ONE_LINE,
    "filters": (64, 128, 128, 128, 256),
    "residual": True,
    "cutout": 0.4,
    "label_smoothing": 0.1,
    "weight_decay": 0.3,
}
RECIPE_BY_DATA = {
    "fashion": {
        "filters": (48, 48, 96, 96, 192),
        "pool_after": (1, 3),
        "cutout": 0.35,
        "weight_decay": 0.2,
        "max_epochs": 70,
    },
    "cifar": {"max_epochs": 90, "distort": 0.5},
    "pneumonia": {"max_epochs": 50},
}
SMALL = {"filters": (16, 32, 64), "hidden_units": 128, "augment": "shift", "max_steps": 600}
REMEDIES = {
    "none": {},
    "balanced weights": {"class_weight": "balanced"},
    "effective weights": {"class_weight": "effective"},
    "deferred weights": {"class_weight": "balanced", "reweight_after": 0.6},
    "undersampling": {"sampler": lambda seed: RatioSubsampler(1, random_state=seed)},
    "SMOTE": {"sampler": lambda seed: SMOTE(random_state=seed)},
    "balanced softmax": {"loss": "balanced_softmax"},
    "tuned threshold": {"tune": True},
    "focal": {"loss": "focal"},
    "LDAM": {"loss": "ldam"},
    "LDAM, deferred weights": {"loss": "ldam", "class_weight": "balanced", "reweight_after": 0.6},
}


def measure(name, data, seed, sampler=lambda seed: None, tune=False, **settings):
    model = ResampledClassifier(sampler(seed), CNNClassifier(random_state=seed, **settings))
    if tune:
        options = {"scoring": "balanced_accuracy", "threshold": "tune", "cv": 3}
        model = FactorialSearchCV(
            model, {"estimator__lr": [0.003, 0.005]}, random_state=seed, **options
        )
    start = time.perf_counter()
    model.fit(data.X_train, data.y_train)
    minutes = (time.perf_counter() - start) / 60
    predicted = model.predict(data.X_test)
    report = class_report(data.y_test, predicted)
    return {
        "accuracy": (predicted == data.y_test).mean(),
        "macro_f1": report["f1"].mean(),
        "rare recall": report["recall"][RARE_CLASS[name]],
        "fit minutes": minutes,
    }


if __name__ == "__main__":
    parser = parser_for(__doc__, "fashion", "cifar", "pneumonia")
    parser.add_argument("part", choices=["one-line", "late-pooling", "recipe", "remedies"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--validation", action="store_true", help="leave the test rows alone")
    parser.add_argument("--remedies", nargs="+", choices=REMEDIES, default=list(REMEDIES))
    args = parser.parse_args()
    for name, whole in given_data(args):
        data = with_validation_rows(name, whole) if args.validation else thinned(name, whole)
        one_line = {**ONE_LINE, "max_epochs": EPOCHS[name]}
        models = {
            "one-line": {"one line": one_line},
            "late-pooling": {"late pooling": one_line | LATE_POOLING},
            "recipe": {"recipe": RECIPE | RECIPE_BY_DATA[name]},
            "remedies": {label: SMALL | REMEDIES[label] for label in args.remedies},
        }[args.part]
        fits = pd.DataFrame(
            {"model": label, **measure(name, data, seed, **settings)}
            for label, settings in models.items()
            for seed in range(args.seeds)
        ).groupby("model", sort=False)
        print(f"{name}, {args.seeds} seeds, {torch.get_num_threads()} threads")
        show(fits.mean().assign(accuracy_sd=fits["accuracy"].std()).reset_index(), digits=4)
