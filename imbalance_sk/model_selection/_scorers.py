"""The `scoring` argument to named scorers, and fit's metadata to whoever needs it."""

import inspect
import warnings
from collections.abc import Mapping
from typing import Any

from sklearn import get_config, metrics
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)

from imbalance_sk._arguments import suggestion
from imbalance_sk.metrics import METRIC_NAMES, get_scorer

_RESERVED = ("candidate", "split", "repeat", "seed", "status", "fit_time", "score_time", "message")


def requested_metrics(scoring: Any, *, classifier: bool) -> dict[str, Any]:
    """Return each metric's name with what was given for it: a name, a callable or None."""
    if scoring is None and classifier:
        scoring = "macro_f1"
    if isinstance(scoring, str):
        return {scoring: scoring}
    if scoring is None or callable(scoring):
        return {getattr(scoring, "imbalance_metric", "score"): scoring}
    if isinstance(scoring, list | tuple | set) and all(isinstance(s, str) for s in scoring):
        scoring = {
            name: name for name in (sorted(scoring) if isinstance(scoring, set) else scoring)
        }
    if not isinstance(scoring, Mapping) or not scoring:
        raise ValueError(
            "scoring must be a metric's name, a scorer, a list of names, or a dict of names or "
            f"scorers, got {scoring!r}."
        )
    for name in scoring:
        if not isinstance(name, str) or name in _RESERVED or name.startswith("param_"):
            raise ValueError(f"scoring's key {name!r} cannot be a column of results_. Rename it.")
    return dict(scoring)


def as_scorer(given: Any, estimator: Any, *, classifier: bool) -> Any:
    if isinstance(given, str):
        known = [*METRIC_NAMES, *metrics.get_scorer_names()]
        if given not in known:
            raise ValueError(
                f"scoring names the unknown metric {given!r}.{suggestion(given, known)} Known: "
                f"{list(METRIC_NAMES)} and sklearn.metrics.get_scorer_names()."
            )
        if given in METRIC_NAMES and (classifier or given not in metrics.get_scorer_names()):
            given = get_scorer(given)
    if hasattr(given, "imbalance_metric") and not classifier:
        raise ValueError(
            f"scoring={given.imbalance_metric!r} needs a classifier and one label a row, got "
            f"{type(estimator).__name__}. Use one of scikit-learn's metrics."
        )
    return metrics.check_scoring(estimator, given)


def metadata_router(
    owner: Any, estimator: Any, splitter: Any, scorers: Mapping[str, Any]
) -> MetadataRouter:
    def calls(callee: str) -> MethodMapping:
        return MethodMapping().add(caller="fit", callee=callee)

    return (
        MetadataRouter(owner=owner)
        .add(estimator=estimator, method_mapping=calls("fit"))
        .add(splitter=splitter, method_mapping=calls("split"))
        .add(
            **{f"scorer {name}": scorer for name, scorer in scorers.items()},
            method_mapping=calls("score").add(caller="score", callee="score"),
        )
    )


def route(
    owner: Any, method: str, params: dict[str, Any], scorers: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any], dict[str, dict[str, Any]]]:
    """Return metadata for the estimator, the splitter and each scorer, as GridSearchCV would."""
    if get_config()["enable_metadata_routing"] and params:
        routed = process_routing(owner, method, **params)
        by_scorer = {name: dict(routed[f"scorer {name}"].score) for name in scorers}
        if method == "score":
            return {}, {}, by_scorer
        return dict(routed.estimator.fit), dict(routed.splitter.split), by_scorer
    if method == "score":
        return {}, {}, dict.fromkeys(scorers, params)
    by_scorer = {name: {} for name in scorers}
    for name, scorer in scorers.items() if params.get("sample_weight") is not None else ():
        if _takes_weights(scorer):
            by_scorer[name] = {"sample_weight": params["sample_weight"]}
        else:
            warnings.warn(
                f"The scorer {name!r} takes no sample_weight, so it weighs test rows equally.",
                UserWarning,
                stacklevel=2,
            )
    return {key: value for key, value in params.items() if key != "groups"}, {}, by_scorer


def _takes_weights(scorer: Any) -> bool:
    if not hasattr(scorer, "get_metadata_routing"):
        return "sample_weight" in inspect.signature(scorer).parameters
    request = get_routing_for_object(scorer)
    return isinstance(request, MetadataRouter) or "sample_weight" in request.score.requests
