"""The CNN and pretrained features. No other package imports torch or skorch."""

from imbalance_sk.neural._classifier import CNNClassifier
from imbalance_sk.neural._filters import allocate_filters
from imbalance_sk.neural._pretrained import PretrainedFeatures

__all__ = ["CNNClassifier", "PretrainedFeatures", "allocate_filters"]
