"""Factors and levels to candidates."""

from imbalance_sk.design._designs import MOST_TRIALS, Design, design_candidates, make_design
from imbalance_sk.design._factor import Factor
from imbalance_sk.design._grid import Candidate, Grid, ParamGrid
from imbalance_sk.design._pool import MOST_LISTED, spread_pool
from imbalance_sk.design._promising import most_promising
from imbalance_sk.design._runs import make_runs
from imbalance_sk.design._spread import LEAST_ERROR_DF, least_runs, spread_runs

__all__ = [
    "LEAST_ERROR_DF",
    "MOST_LISTED",
    "MOST_TRIALS",
    "Candidate",
    "Design",
    "Factor",
    "Grid",
    "ParamGrid",
    "design_candidates",
    "least_runs",
    "make_design",
    "make_runs",
    "most_promising",
    "spread_pool",
    "spread_runs",
]
