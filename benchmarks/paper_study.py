"""The paper's factorial study, by cross-validation on the training rows. It resumes when rerun."""

import time
from pathlib import Path

from common import RARE_CLASS, given_data, parser_for, show, thinned

from imbalance_sk import FactorialSearchCV, paper


def halved(X):
    """Average each 2 x 2 block of pixels."""
    n, height, width = X.shape[:3]
    return X.reshape(n, height // 2, 2, width // 2, 2, -1).mean(axis=(2, 4), dtype="float32")


def study(name, data, stem, args):
    model, grid, X = paper.make_model(2), paper.PARAM_GRID, data.X_train
    if args.narrow:
        filters = tuple(round(n / 8) for n in model.filters)
        # The whole fit ends before the first cut of the rate.
        model.set_params(filters=filters, max_epochs=10, schedule="constant")
        grid = {
            factor: levels[::2] if len(levels) > 2 else levels for factor, levels in grid.items()
        }
        X = halved(X)
    return FactorialSearchCV(
        model,
        grid,
        scoring="balanced_accuracy",  # the paper's accuracy, since its test set is balanced
        minority=RARE_CLASS[name],
        cv=3,
        max_trials=args.trials,
        refit=False,
        n_jobs=args.jobs,
        journal=stem.with_suffix(".jsonl"),
        random_state=0,
    ).fit(X, data.y_train)


if __name__ == "__main__":
    parser = parser_for(__doc__, "fashion", "cifar")
    parser.add_argument("--ratios", nargs="+", choices=paper.CLASS_COUNTS, default=["25:1"])
    parser.add_argument("--trials", type=int, help="a budget; by default the full grid")
    parser.add_argument(
        "--narrow", action="store_true", help="fewer filters, pixels, levels and epochs"
    )
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "out")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    for name, whole in given_data(args):
        for ratio in args.ratios:
            stem, start = args.out / f"{name}-{ratio.replace(':', 'to')}", time.process_time()
            search = study(name, thinned(name, whole, ratio), stem, args)
            print(f"{name} at {ratio}: {(time.process_time() - start) / 60:.1f} core minutes")
            print(search.summary(), end="\n\n")
            print(search.anova_.to_string(float_format="{:.2g}".format), end="\n\n")
            for factors in (("lr", "kernel_size"), ("conv_dropout",), ("dense_dropout",)):
                show(search.analysis_.marginal_means(*factors))
            search.report(stem.with_suffix(".html"))
