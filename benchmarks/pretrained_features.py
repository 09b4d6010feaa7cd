"""A linear head on frozen DINOv2 features at the paper's 25:1 counts, and a study of heads."""

import time
from typing import ClassVar

import numpy as np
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
    """Notes the images and the time of each pass, so that one pass serves both measurements."""

    passes: ClassVar[list] = []

    def transform(self, X):
        start = time.process_time()
        features = super().transform(X)
        self.passes.append((len(X), time.process_time() - start))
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


def measure(name, data, part):
    model = make_pipeline()
    if part == "study":
        model = FactorialSearchCV(model, GRID, scoring="balanced_accuracy", random_state=0)
    TimedFeatures.passes.clear()
    start = time.process_time()
    model.fit(data.X_train, data.y_train)
    seconds = time.process_time() - start
    n_images, in_network = np.sum(TimedFeatures.passes, axis=0)
    n_passes = n_images / len(data.y_train)
    predicted = model.predict(data.X_test)
    return {
        "data": name,
        "accuracy": (predicted == data.y_test).mean(),
        "rare recall": class_report(data.y_test, predicted)["recall"][RARE_CLASS[name]],
        "core minutes": seconds / 60,
        "passes": n_passes,
        "time over one pass": seconds / (in_network / n_passes),
    }


if __name__ == "__main__":
    parser = parser_for(__doc__, "fashion", "cifar", "pneumonia")
    parser.add_argument("part", choices=["head", "study"])
    args = parser.parse_args()
    show(measure(name, thinned(name, data), args.part) for name, data in given_data(args))
