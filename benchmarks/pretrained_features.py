"""A linear head on frozen DINOv2 features at the paper's 25:1 counts, and a study of heads."""

import functools
import time

from common import RARE_CLASS, given_data, parser_for, show, thinned
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import Pipeline
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from imbalance_sk import FactorialSearchCV, PretrainedFeatures, RatioSubsampler, class_report

GRID = {
    "sampler": ["passthrough", RatioSubsampler(), RandomOverSampler()],
    "head__class_weight": [None, "balanced"],
    "head__C": [0.001, 0.01],
}


def make_pipeline():
    head = LogisticRegression(C=0.001, class_weight="balanced", max_iter=1000)
    steps = [("scale", StandardScaler()), ("sampler", "passthrough"), ("head", head)]
    return Pipeline([("features", PretrainedFeatures()), *steps])


def core_minutes(run):
    start = time.process_time()
    run()
    return (time.process_time() - start) / 60


def head(name, data):
    model = make_pipeline()
    minutes = core_minutes(functools.partial(model.fit, data.X_train, data.y_train))
    predicted = model.predict(data.X_test)
    return {
        "data": name,
        "accuracy": (predicted == data.y_test).mean(),
        "rare recall": class_report(data.y_test, predicted)["recall"][RARE_CLASS[name]],
        "core minutes": minutes,
    }


def study(name, data):
    X, y = data.X_train, data.y_train
    search = FactorialSearchCV(make_pipeline(), GRID, scoring="balanced_accuracy", random_state=0)
    one_pass = core_minutes(functools.partial(PretrainedFeatures().fit_transform, X))
    minutes = core_minutes(functools.partial(search.fit, X, y))
    return {
        "data": name,
        "trials": len(search.results_),
        "core minutes, one pass": one_pass,
        "study over one pass": minutes / one_pass,
    }


if __name__ == "__main__":
    parser = parser_for(__doc__, "fashion", "cifar", "pneumonia")
    parser.add_argument("part", choices=["head", "study"])
    args = parser.parse_args()
    measure = {"head": head, "study": study}[args.part]
    show(measure(name, thinned(name, data)) for name, data in given_data(args))
