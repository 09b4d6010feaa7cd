"""`python -m imbalance_sk demo`: a small study that needs no download."""

import argparse
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.model_selection import StratifiedKFold

import imbalance_sk as isk

RARE_DIGITS = [3, 8, 9]
# 25:1. The thinning happens inside each training fold, so the test folds stay whole.
TRAINING_COUNTS = {digit: 5 if digit in RARE_DIGITS else 125 for digit in range(10)}


def demo(report: Path) -> None:
    print("Which settings help a CNN to find the digits 3, 8 and 9, from 5 examples of each")
    print("against 125 of every other digit?", flush=True)
    model = isk.ResampledClassifier(
        isk.RatioSubsampler(counts=TRAINING_COUNTS),
        isk.CNNClassifier(filters=(16, 32), hidden_units=64, max_epochs=20),
    )
    search = isk.FactorialSearchCV(
        model,
        {
            "estimator__lr": [0.001, 0.01, 0.1],
            "estimator__kernel_size": [3, 5],
            "estimator__class_weight": [None, "balanced"],
        },
        scoring="minority_f1",
        minority=RARE_DIGITS,
        cv=StratifiedKFold(5, shuffle=True),
        n_jobs=2,
        random_state=0,
        verbose=1,
    ).fit(*load_digits(return_X_y=True))
    table = search.anova_[["Source", "DF", "F", "p_unc", "p_corr", "n2"]]
    print(f"\n{table.to_string(index=False, float_format='{:.3g}'.format, na_rep='')}\n")
    print(search.summary())
    print(f"\nReport: {search.report(report)}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m imbalance_sk")
    command = parser.add_subparsers(required=True).add_parser("demo", help="run a small study")
    command.add_argument("--report", type=Path, default=Path("imbalance_sk_demo.html"))
    demo(parser.parse_args().report)


if __name__ == "__main__":
    main()
