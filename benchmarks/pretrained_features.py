"""A linear head on frozen DINOv2 features at the paper's 25:1 counts, and a study of heads."""

import time
from typing import ClassVar

import torch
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


class TimedFeatures(PretrainedFeatures):
    """Keeps the result and the time of each pass, so that one pass serves both models."""

    passes: ClassVar[list] = []

    def transform(self, X):
        start = time.perf_counter()
        features = super().transform(X)
        self.passes.append((features, time.perf_counter() - start))
        return features


def make_pipeline():
    return Pipeline(
        [
            ("features", TimedFeatures()),
            ("scale", StandardScaler()),
            ("sampler", "passthrough"),
            ("head", LogisticRegression(C=0.001, class_weight="balanced", max_iter=1000)),
        ]
    )


def timed_fit(model, X, y):
    start = time.perf_counter()
    model.fit(X, y)
    return time.perf_counter() - start


def measure(name, data):
    TimedFeatures.passes.clear()
    search = FactorialSearchCV(make_pipeline(), GRID, scoring="balanced_accuracy", random_state=0)
    study_seconds = timed_fit(search, data.X_train, data.y_train)
    [(features, pass_seconds)] = TimedFeatures.passes
    head = make_pipeline()[1:]
    head_seconds = pass_seconds + timed_fit(head, features, data.y_train)
    test_features = search.best_estimator_[0].transform(data.X_test)
    print(name, search.best_params_)
    for label, model, seconds in (
        ("fixed head", head, head_seconds),
        ("winner of 60 trials", search.best_estimator_[1:], study_seconds),
    ):
        predicted = model.predict(test_features)
        yield {
            "data": name,
            "model": label,
            "accuracy": (predicted == data.y_test).mean(),
            "rare recall": class_report(data.y_test, predicted)["recall"][RARE_CLASS[name]],
            "fit minutes": seconds / 60,
            "over one pass": seconds / pass_seconds,
        }


if __name__ == "__main__":
    args = parser_for(__doc__, "fashion", "cifar", "pneumonia").parse_args()
    print(torch.get_num_threads(), "threads")
    for name, data in given_data(args):
        show(measure(name, thinned(name, data)))
