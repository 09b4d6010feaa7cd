"""`fit`'s metadata to whoever needs it, as `GridSearchCV` passes it on."""

import inspect
import warnings
from collections.abc import Mapping
from typing import NamedTuple

from sklearn import get_config
from sklearn.model_selection import GroupKFold
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)

from imbalance_sk._types import Estimator, Rows, Scorer
from imbalance_sk.model_selection._arguments import CvArgument
from imbalance_sk.model_selection._splits import is_default

Params = dict[str, Rows]


class Routed(NamedTuple):
    fit: Params
    split: Params
    by_scorer: dict[str, Params]


def metadata_router(
    owner: object, estimator: Estimator, cv: CvArgument, scorers: Mapping[str, Scorer]
) -> MetadataRouter:
    def calls(callee: str) -> MethodMapping:
        return MethodMapping().add(caller="fit", callee=callee)

    return (
        MetadataRouter(owner=owner)
        .add(estimator=estimator, method_mapping=calls("fit"))
        .add(splitter=GroupKFold() if is_default(cv) else cv, method_mapping=calls("split"))
        .add(
            **{f"scorer {i}": scorer for i, scorer in enumerate(scorers.values())},
            method_mapping=calls("score").add(caller="score", callee="score"),
        )
    )


def route(owner: object, method: str, params: Params, scorers: Mapping[str, Scorer]) -> Routed:
    if get_config()["enable_metadata_routing"] and params:
        routed = process_routing(owner, method, **params)
        by_scorer = {name: dict(routed[f"scorer {i}"].score) for i, name in enumerate(scorers)}
        if method == "score":
            return Routed({}, {}, by_scorer)
        return Routed(dict(routed.estimator.fit), dict(routed.splitter.split), by_scorer)
    if method == "score":
        return Routed({}, {}, dict.fromkeys(scorers, params))
    by_scorer = {name: {} for name in scorers}
    if (weights := params.get("sample_weight")) is not None:
        for name, scorer in scorers.items():
            if _takes_weights(scorer):
                by_scorer[name] = {"sample_weight": weights}
            else:
                message = (
                    f"The scorer {name!r} takes no sample_weight, so it weighs test rows equally."
                )
                warnings.warn(message, UserWarning, stacklevel=2)
    fit = {name: value for name, value in params.items() if name != "groups"}
    return Routed(fit, {"groups": params.get("groups")}, by_scorer)


def route_to_held_out(
    scorers: Mapping[str, Scorer], groups: Rows, sample_weight: Rows, params: Params
) -> dict[str, Params]:
    """Give each scorer the metadata that it requests, and the weights if it takes them."""
    if params and not get_config()["enable_metadata_routing"]:
        raise ValueError(
            f"evaluate got the metadata {sorted(params)}, which needs metadata routing. Call "
            "sklearn.set_config(enable_metadata_routing=True)."
        )
    offered = {"groups": groups, "sample_weight": sample_weight, **params}
    by_scorer, unused = {}, set(params)
    for name, scorer in scorers.items():
        own = {}
        requests = getattr(getattr(get_routing_for_object(scorer), "score", None), "requests", {})
        if _takes_weights(scorer) and requests.get("sample_weight") is not False:
            own["sample_weight"] = sample_weight
        for parameter, request in requests.items():
            alias = parameter if request is True else request
            if offered.get(alias) is not None:
                own[parameter] = offered[alias]
                unused.discard(alias)
        by_scorer[name] = own
    if unused:
        raise TypeError(
            f"evaluate got the metadata {sorted(unused)}, which no scorer requests. Use "
            "set_score_request on the scorer, or leave it out."
        )
    return by_scorer


def _takes_weights(scorer: Scorer) -> bool:
    if not hasattr(scorer, "get_metadata_routing"):
        return "sample_weight" in inspect.signature(scorer).parameters
    request = get_routing_for_object(scorer)
    return isinstance(request, MetadataRouter) or "sample_weight" in request.score.requests
