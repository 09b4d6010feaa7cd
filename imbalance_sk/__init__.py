"""Factorial studies, with ANOVA, of classifiers on imbalanced data."""

import importlib
from typing import TYPE_CHECKING

from imbalance_sk import exceptions
from imbalance_sk.design import make_design, make_runs
from imbalance_sk.metrics import (
    baseline_scores,
    class_report,
    cost_scorer,
    g_mean_score,
    g_mean_scorer,
    get_scorer,
    macro_f1_score,
    macro_f1_scorer,
    p_mean_score,
    p_mean_scorer,
    precision_at,
    recall_at,
)
from imbalance_sk.model_selection import FactorialSearchCV, PriorShiftClassifier
from imbalance_sk.sampling import ImageSampler, RatioSubsampler, ResampledClassifier
from imbalance_sk.stats import FactorialAnova, compare_studies, factorial_anova
from imbalance_sk.study import Study

if TYPE_CHECKING:
    from imbalance_sk.neural import CNNClassifier, PretrainedFeatures, allocate_filters

__version__ = "0.1.0"
__all__ = [
    "CNNClassifier",
    "FactorialAnova",
    "FactorialSearchCV",
    "ImageSampler",
    "PretrainedFeatures",
    "PriorShiftClassifier",
    "RatioSubsampler",
    "ResampledClassifier",
    "Study",
    "allocate_filters",
    "baseline_scores",
    "class_report",
    "compare_studies",
    "cost_scorer",
    "exceptions",
    "factorial_anova",
    "g_mean_score",
    "g_mean_scorer",
    "get_scorer",
    "macro_f1_score",
    "macro_f1_scorer",
    "make_design",
    "make_runs",
    "p_mean_score",
    "p_mean_scorer",
    "precision_at",
    "recall_at",
]


def __getattr__(name: str) -> object:
    """Load torch, matplotlib and the file readers only when they are first needed."""
    if name in ("CNNClassifier", "PretrainedFeatures", "allocate_filters"):
        return getattr(importlib.import_module("imbalance_sk.neural"), name)
    if name in ("datasets", "paper", "plotting"):
        return importlib.import_module(f"imbalance_sk.{name}")
    raise AttributeError(f"module 'imbalance_sk' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
