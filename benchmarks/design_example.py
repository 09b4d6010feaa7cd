"""Samplers, learning rates and class weights for a small CNN, at the paper's 25:1 counts."""

from common import given_data, parser_for, thinned
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline

from imbalance_sk import CNNClassifier, FactorialSearchCV, ImageSampler, RatioSubsampler

if __name__ == "__main__":
    for name, data in given_data(parser_for(__doc__, "fashion", "cifar").parse_args()):
        X, y, _, _ = thinned(name, data)
        cnn = CNNClassifier(filters=(8, 16), hidden_units=64, max_steps=500, device="auto")
        search = FactorialSearchCV(
            Pipeline([("sampler", "passthrough"), ("cnn", cnn)]),
            {
                "sampler": ["passthrough", RatioSubsampler(ratio=1), ImageSampler(SMOTE())],
                "cnn__lr": [0.001, 0.01, 0.1],
                "cnn__class_weight": [None, "balanced"],
            },
            scoring="macro_f1",
            random_state=0,
        ).fit(X, y)
        print(search.anova_.to_string(float_format="{:.3g}".format), search.summary(), sep="\n\n")
