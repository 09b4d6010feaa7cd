"""Choose or synthesise training rows."""

from imbalance_sk.sampling._classifier import ResampledClassifier
from imbalance_sk.sampling._images import ImageSampler
from imbalance_sk.sampling._integers import check_integer_input
from imbalance_sk.sampling._ratio import RatioSubsampler
from imbalance_sk.sampling._rules import is_sampler, is_skipped
from imbalance_sk.sampling._trail import RowTrail

__all__ = [
    "ImageSampler",
    "RatioSubsampler",
    "ResampledClassifier",
    "RowTrail",
    "check_integer_input",
    "is_sampler",
    "is_skipped",
]
