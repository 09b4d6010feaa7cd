"""How a search stands in for the estimator that won it."""

import copy
from collections.abc import Mapping
from numbers import Integral
from typing import Any

from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GroupKFold
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.validation import check_is_fitted

from imbalance_sk._delegation import DelegatedPrediction, delegated
from imbalance_sk.model_selection._scorers import (
    as_scorer,
    metadata_router,
    requested_metrics,
    route,
)
from imbalance_sk.model_selection._steps import as_resampling


class WinnerProxy(DelegatedPrediction, MetaEstimatorMixin, BaseEstimator):
    """The methods of `FactorialSearchCV` that go to its estimator or to `best_estimator_`."""

    def score(self, X: Any, y: Any = None, **params: Any) -> float:
        """Return the primary metric of `best_estimator_` on the given rows."""
        model, name = self._fitted(), self.primary_metric_
        scorers = self._routed_scorers()
        routed = route(self, "score", params, scorers)[2]
        params = routed.get(name, next(iter(routed.values())))
        score = self._scorer(model, X, y, **params)
        return score[name] if isinstance(score, Mapping) else score

    score_samples = delegated("score_samples")
    transform = delegated("transform")
    inverse_transform = delegated("inverse_transform")

    def _template(self) -> Any:
        if not self.refit:
            raise AttributeError("refit=False keeps no model. Pass refit=True to predict.")
        return self.best_estimator_ if hasattr(self, "best_estimator_") else self._example()

    def _fitted(self) -> Any:
        check_is_fitted(self)
        if not hasattr(self, "best_estimator_"):
            raise NotFittedError("This search kept no model. Fit it with refit=True.")
        return self.best_estimator_

    def _example(self) -> Any:
        """Return the estimator, with a pipeline's last step filled in where it is a factor."""
        steps = getattr(self.estimator, "steps", None)
        if not (steps and isinstance(self.param_grid, Mapping) and steps[-1][0] in self.param_grid):
            return as_resampling(self.estimator)
        name, model = steps[-1][0], copy.copy(self.estimator)
        model.steps = [*steps[:-1], (name, next(iter(self.param_grid[name]), None))]
        return as_resampling(model)

    def _routed_scorers(self) -> dict[str, Any]:
        classifier = is_classifier(self)
        return {
            name: as_scorer(given, self._example(), classifier=classifier)
            for name, given in requested_metrics(self.scoring, classifier=classifier).items()
        }

    def get_metadata_routing(self) -> MetadataRouter:
        """Return how metadata reaches the estimator, the splitter and the scorers."""
        splitter = GroupKFold() if self.cv is None or isinstance(self.cv, Integral) else self.cv
        return metadata_router(self, self._example(), splitter, self._routed_scorers())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self._example())
        tags.estimator_type, tags.input_tags = inner.estimator_type, inner.input_tags
        tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
        tags.target_tags, tags.transformer_tags = inner.target_tags, inner.transformer_tags
        return tags
