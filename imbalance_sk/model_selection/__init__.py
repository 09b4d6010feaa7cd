"""scikit-learn's face: arguments, splits, `cv_results_` and the refitted winner."""

from imbalance_sk.model_selection._cuts import PriorShiftClassifier
from imbalance_sk.model_selection._search import FactorialSearchCV

__all__ = ["FactorialSearchCV", "PriorShiftClassifier"]
