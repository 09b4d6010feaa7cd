"""Studies whose true scores are known, since each candidate is right as often as it is told."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from imbalance_sk import FactorialSearchCV

Y = (np.arange(400) % 4 == 0).astype(int)
X = Y[:, None].astype(float)


class Planted(ClassifierMixin, BaseEstimator):
    """Is right as often as `skill[a, b, c]` says, and fails where that is NaN."""

    def __init__(self, skill, a=0, b=0, c=0, random_state=None):
        self.skill, self.a, self.b, self.c, self.random_state = skill, a, b, c, random_state

    def fit(self, X, y):
        if np.isnan(self.skill[self.a, self.b, self.c]):
            raise ValueError("no such model")
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        draws = np.random.default_rng([self.random_state, self.a, self.b, self.c]).random(len(X))
        return np.where(draws < self.skill[self.a, self.b, self.c], X[:, 0], 1 - X[:, 0]).astype(
            int
        )


def study_of(skill, **settings):
    skill = np.array(skill, float)
    skill = skill.reshape(skill.shape + (1,) * (3 - skill.ndim))
    grid = {name: list(range(n)) for name, n in zip("abc", skill.shape, strict=True) if n > 1}
    defaults = {"scoring": "balanced_accuracy", "random_state": 0}
    return FactorialSearchCV(Planted(skill), grid, **defaults | settings).fit(X, Y)
