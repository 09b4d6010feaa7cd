"""A table of results to ANOVA and follow-up tests."""

from imbalance_sk.stats._anova import FactorialAnova, Gain
from imbalance_sk.stats._best import Contest
from imbalance_sk.stats._compare import Analysable, analysis_of, compare_studies
from imbalance_sk.stats._fit import Provenance
from imbalance_sk.stats._frames import factorial_anova
from imbalance_sk.stats._influences import Influences
from imbalance_sk.stats._noise import Estimates, Noise, Variation
from imbalance_sk.stats._table import NO_ERROR_DF, Evidence, evidence

__all__ = [
    "NO_ERROR_DF",
    "Analysable",
    "Contest",
    "Estimates",
    "Evidence",
    "FactorialAnova",
    "Gain",
    "Influences",
    "Noise",
    "Provenance",
    "Variation",
    "analysis_of",
    "compare_studies",
    "evidence",
    "factorial_anova",
]
