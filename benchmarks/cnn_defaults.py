"""Main effects of seven settings of the CNN, from eight fits a data set, on validation rows."""

import numpy as np
from common import given_data, parser_for, show, with_validation_rows
from scipy.linalg import hadamard
from sklearn.metrics import accuracy_score, log_loss

from imbalance_sk.neural import CNNClassifier

FACTORS = {
    "lr": (0.003, 0.01),
    "weight_decay": (0.05, 0.5),
    "conv_dropout": (0.0, 0.1),
    "dense_dropout": (0.0, 0.3),
    "global_pool": (False, True),
    "label_smoothing": (0.0, 0.1),
    "cutout": (0.0, 0.3),
}
SIGNS = hadamard(8)[:, 1:]


def scores(data, signs, seed):
    settings = {
        name: levels[int(sign > 0)]
        for (name, levels), sign in zip(FACTORS.items(), signs, strict=True)
    }
    cnn = CNNClassifier(
        filters=(16, 32, 48, 64, 128),
        loss="balanced_softmax",
        augment="flip_shift",
        max_epochs=20,
        random_state=seed,
        **settings,
    )
    proba = cnn.fit(data.X_train, data.y_train).predict_proba(data.X_test)
    return accuracy_score(data.y_test, proba.argmax(axis=1)), log_loss(data.y_test, proba)


if __name__ == "__main__":
    args = parser_for(__doc__, "fashion", "cifar", "pneumonia").parse_args()
    for name, data in given_data(args):
        data = with_validation_rows(name, data)
        results = np.array([scores(data, signs, seed) for seed, signs in enumerate(SIGNS)])
        print(name, "accuracy by run:", results[:, 0].round(3))
        show(
            {"setting": f"{factor}: {low} to {high}", "accuracy": gain[0], "log loss": gain[1]}
            for (factor, (low, high)), gain in zip(
                FACTORS.items(), SIGNS.T @ results / 4, strict=True
            )
        )
