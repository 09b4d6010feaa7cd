"""Peak memory of a default fit, and of a prediction, on large colour images. For Linux."""

import argparse
import resource

import numpy as np

from imbalance_sk import CNNClassifier

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("side", type=int)
    side = parser.parse_args().side
    X = np.random.default_rng(0).integers(256, size=(256, side, side, 3), dtype="uint8")
    cnn = CNNClassifier(max_epochs=1).fit(X, np.arange(256) % 2)
    cnn.predict(X[:32])
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"{side} x {side}: peak {gigabytes:.2f} GB, up to {cnn.net_.rows_a_pass} rows a pass")
