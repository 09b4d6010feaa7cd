"""The paper's study: a factorial design at each ratio, then Models 1 to 5 against resampling.

Run it again with the same arguments to resume. The design is scored on validation rows, which
choose the learning rate of Models 4 and 5. Only the final models see the official test rows.
"""

from pathlib import Path

import numpy as np
from common import RARE_CLASS, given_data, parser_for, show, thinned, with_validation_rows
from imblearn.over_sampling import SMOTE
from sklearn.pipeline import Pipeline

from imbalance_sk import (
    FactorialSearchCV,
    RatioSubsampler,
    ResampledClassifier,
    compare_studies,
    datasets,
    paper,
    plotting,
)

CLASSES = {"fashion": datasets.FASHION_MNIST_CLASSES, "cifar": datasets.CIFAR10_CLASSES}


def model(number, width, lr=None):
    cnn = paper.make_model(number, lr=lr)
    return cnn.set_params(filters=tuple(max(1, round(width * n)) for n in cnn.filters))


def run(estimator, grid, name, data, journal, args, **settings):
    X, y = np.concatenate([data.X_train, data.X_test]), np.concatenate([data.y_train, data.y_test])
    return FactorialSearchCV(
        estimator,
        grid,
        scoring="accuracy",
        minority=RARE_CLASS[name],
        cv=[np.split(np.arange(len(y)), [len(data.y_train)])],
        n_repeats=args.seeds,
        refit=False,
        n_jobs=args.jobs,
        journal=journal,
        random_state=0,
        verbose=1,
        **settings,
    ).fit(X, y)


def factorial_study(name, whole, ratio, args):
    stem = args.out / f"{name}-{ratio.replace(':', 'to')}"
    design = {} if args.runs is None else {"design": "fractional", "n_runs": args.runs}
    data = with_validation_rows(name, whole, ratio)
    journal = stem.with_suffix(".jsonl")
    search = run(model(2, args.width), paper.PARAM_GRID, name, data, journal, args, **design)
    print(f"{name} at {ratio}: {search.report(stem.with_suffix('.html'))}")
    papers = search.analyze(error="residual")
    for factors in (("lr", "kernel_size"), ("conv_dropout",), ("dense_dropout",)):
        show(papers.marginal_means(*factors))
    print(search.summary(), end="\n\n")
    return search


def across_ratios(studies, metric, error):
    table = compare_studies({ratio: s.analyze(metric, error=error) for ratio, s in studies.items()})
    shown = table.drop(columns=["np2", "p_scaled"], level="statistic")
    print(f"{metric}, {error} error\n{shown.to_string(float_format='{:.2g}'.format)}\n")
    return table


def five_models(name, whole, ratio, lr, args):
    models = {f"Model {n}": model(n, args.model_width, lr if n > 3 else None) for n in range(1, 6)}
    models["Model 1, undersampling"] = ResampledClassifier(RatioSubsampler(1), models["Model 1"])
    models["Model 1, SMOTE"] = ResampledClassifier(SMOTE(), models["Model 1"])
    pipeline, grid = Pipeline([("model", "passthrough")]), {"model": list(models.values())}
    search = run(
        pipeline, grid, name, thinned(name, whole, ratio), args.out / f"{name}-models.jsonl", args
    )
    columns = ["accuracy", "minority_recall", "minority_f1", "minority_g_mean", "minority_p_mean"]
    means = search.results_.groupby("candidate")[columns].mean().set_axis(list(models))
    print(f"{name} at {ratio} on the test rows; Models 4 and 5 have lr={lr}")
    show(means.reset_index(names="model"))
    return {
        label: search.class_report(candidate).set_axis(CLASSES[name])
        for candidate, label in enumerate(models)
    }


if __name__ == "__main__":
    parser = parser_for(__doc__, "fashion", "cifar")
    parser.add_argument(
        "--ratios", nargs="+", choices=paper.CLASS_COUNTS, default=["25:1", "15:1", "1:1"]
    )
    parser.add_argument("--runs", type=int, help="size of a fraction; by default all 250")
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--width", type=float, default=1.0, help="scales the design's filters")
    parser.add_argument("--model-width", type=float, default=1.0, help="scales the five models'")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "out")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    for name, whole in given_data(args):
        studies = {ratio: factorial_study(name, whole, ratio, args) for ratio in args.ratios}
        for metric in ("accuracy", "minority_recall"):
            across_ratios(studies, metric, "auto")
            # The residual error is the paper's. With few seeds it has far more power.
            figure = plotting.plot_studies(across_ratios(studies, metric, "residual")).figure
            figure.savefig(args.out / f"{name}-{metric}.png", dpi=130)
        first = args.ratios[0]
        reports = five_models(name, whole, first, studies[first].best_params_["lr"], args)
        shown = {label: reports[label] for label in list(reports)[4:]}
        plotting.plot_radar(shown).figure.savefig(args.out / f"{name}-radar.png", dpi=130)
