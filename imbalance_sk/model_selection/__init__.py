"""Plan, run, journal and collect trials."""

from imbalance_sk.model_selection._search import FactorialSearchCV

__all__ = ["FactorialSearchCV"]
