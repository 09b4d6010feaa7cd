"""Choose or synthesise training rows."""

from imbalance_sk.sampling._classifier import ResampledClassifier, holds_out_before_resampling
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
    "holds_out_before_resampling",
    "is_sampler",
    "is_skipped",
]
