"""Factors and levels to runs."""

from imbalance_sk.design._grid import Grid
from imbalance_sk.design._promising import most_promising
from imbalance_sk.design._runs import MOST_TRIALS, make_design, plan_runs

__all__ = ["MOST_TRIALS", "Grid", "make_design", "most_promising", "plan_runs"]
