"""The convolutional classifier. No other package imports torch or skorch."""

from imbalance_sk.neural._classifier import CNNClassifier
from imbalance_sk.neural._filters import allocate_filters

__all__ = ["CNNClassifier", "allocate_filters"]
