"""Which of an object's attributes decide its results, and which may name files."""

import functools
import inspect
from collections.abc import Iterator, Mapping

from imbalance_sk.execution._fingerprint._origin import is_users_class, package_of
from imbalance_sk.execution._fingerprint._parts import (
    INSTALLED_PARAMETER,
    UNKNOWN_HOLDER,
    Attributes,
    Detail,
    Output,
)
from imbalance_sk.execution._fingerprint._references import has_users_attributes

# Their strings are options and the names of steps, whatever folders happen to exist.
_OPEN_NO_FILES = {"sklearn", "imblearn"}


def estimator_parts(estimator: object, *, keep_n_jobs: bool) -> Iterator[object]:
    kind: type = type(estimator)
    values = dict(vars(estimator))
    # A stored journal may be older than these parameters.
    for name in getattr(kind, "_added_parameters", ()):
        if _is_default(values.get(name), kind, name):
            values.pop(name, None)
    if "n_jobs" in values and not keep_n_jobs:
        values["n_jobs"] = _defaults(kind).get("n_jobs")
    if package_of(kind) in _OPEN_NO_FILES and values.get("memory") is not None:
        values["memory"] = Output(values["memory"])
    yield kind
    if package_of(kind) == "catboost":
        yield from _catboost_parts(estimator, values)
    elif package_of(kind) == "skorch" and kind.__name__.endswith("Checkpoint"):
        yield Attributes(values, {})
    else:
        yield attributes_of(kind, values, INSTALLED_PARAMETER)
    if "_object" in values and hasattr(estimator, "is_fitted") and estimator.is_fitted():
        yield estimator.__getstate__()  # CatBoost keeps its trees outside Python
    if package_of(kind) == "skorch" and kind.__name__ == "LoadInitState":
        yield Detail(attributes_of(kind, vars(values["checkpoint"]), INSTALLED_PARAMETER))


def _catboost_parts(estimator: object, values: dict[str, object]) -> Iterator[object]:
    parameters = values.get("_init_params")
    if isinstance(parameters, dict) and "train_dir" in parameters:
        values["_init_params"] = parameters | {"train_dir": Output(parameters["train_dir"])}
    yield attributes_of(type(estimator), values, INSTALLED_PARAMETER)


def attributes_of(kind: type, values: Mapping[str, object], installed_holder: str) -> Attributes:
    if has_users_attributes(kind):
        inherited = _installed_parameters(kind)
        return Attributes(values, {n: UNKNOWN_HOLDER if n in inherited else n for n in values})
    if package_of(kind) in _OPEN_NO_FILES:
        return Attributes(values, {})
    holders = {
        name: UNKNOWN_HOLDER if _is_default(value, kind, name) else installed_holder
        for name, value in values.items()
    }
    return Attributes(values, holders)


def _is_default(value: object, kind: type, name: str) -> bool:
    default = _defaults(kind).get(name, inspect.Parameter.empty)
    return value is default or (type(value) is type(default) and (value == default) is True)


@functools.lru_cache(maxsize=1024)
def _defaults(kind: type) -> dict[str, object]:
    return {p.name: p.default for base in kind.__mro__[::-1] for p in _parameters(base)}


@functools.lru_cache(maxsize=1024)
def _installed_parameters(kind: type) -> set[str]:
    return {p.name for base in kind.__mro__ if not is_users_class(base) for p in _parameters(base)}


def _parameters(kind: type) -> list[inspect.Parameter]:
    constructor = vars(kind).get("__init__")
    if not inspect.isfunction(constructor):
        return []
    return list(inspect.signature(constructor).parameters.values())
