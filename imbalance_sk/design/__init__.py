"""Factors and levels to candidates."""

from imbalance_sk.design._designs import MOST_TRIALS, Design, design_candidates, make_design
from imbalance_sk.design._factor import Factor
from imbalance_sk.design._grid import Candidate, Grid, ParamGrid
from imbalance_sk.design._promising import most_promising
from imbalance_sk.design._spread import spread_order

__all__ = [
    "MOST_TRIALS",
    "Candidate",
    "Design",
    "Factor",
    "Grid",
    "ParamGrid",
    "design_candidates",
    "make_design",
    "most_promising",
    "spread_order",
]
