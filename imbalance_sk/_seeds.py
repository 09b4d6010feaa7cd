"""Seeds for the places of a study, and for the parameters inside an estimator that take one."""

import functools
import inspect
import zlib
from collections.abc import Callable
from numbers import Integral

import numpy as np

from imbalance_sk._levels import is_estimator
from imbalance_sk._types import Estimator

# Boosters take these as names of one seed.
_SYNONYMS = ("random_state", "seed", "random_seed")


@functools.lru_cache(maxsize=1024)
def derived_seed(seed: int, *path: int) -> int:
    """Return an independent seed for a place in the study, such as a split and a repeat."""
    state = np.random.SeedSequence(seed, spawn_key=path).generate_state(1)[0]
    return int(state >> 1)  # 31 bits, since some libraries take only signed integers


def _is_seed(name: str, value: object) -> bool:
    if name == "random_state":
        return True
    if isinstance(value, Integral) and not isinstance(value, bool):
        return name == "seed" or name.endswith("_seed")
    return name in _SYNONYMS and value is None


def _takes_random_state(owner: Estimator) -> bool:
    return "random_state" in inspect.signature(type(owner)).parameters


def seeds_for(
    model: Estimator,
    seed: int,
    *,
    replace: bool = False,
    is_factor: Callable[[str], bool] = lambda name: False,
) -> dict[str, int]:
    """Return a value for each seed that is unset, and with `replace` for those that are set.

    A seed that the user set holds for its whole estimator, whatever its name.
    """
    params = model.get_params()
    owners = {"": model} | {f"{name}__": v for name, v in params.items() if is_estimator(v)}
    by_owner: dict[str, list[str]] = {}
    for name, value in params.items():
        if _is_seed(own_name := name.rpartition("__")[2], value):
            by_owner.setdefault(name.removesuffix(own_name), []).append(name)
    for prefix, owner in owners.items() if replace else ():
        # CatBoost lists only the parameters that were set.
        named = (f"{prefix}{name}" in params for name in _SYNONYMS)
        if not any(named) and _takes_random_state(owner):
            by_owner.setdefault(prefix, []).append(f"{prefix}random_state")

    def is_held(name: str) -> bool:
        return params.get(name) is not None and (not replace or is_factor(name))

    held = {p for p in by_owner if any(is_held(f"{p}{name}") for name in _SYNONYMS)}
    passed_on = tuple(p for p in held if getattr(owners.get(p), "_seeds_its_parts", False))
    seeds = {}
    for prefix, names in by_owner.items():
        if prefix in held or prefix.startswith(passed_on):
            continue
        for name in (name for name in names if not is_held(name)):
            # Different owners get different seeds, or twin members of an ensemble would be equal.
            salt = prefix if name.removeprefix(prefix) in _SYNONYMS else name
            seeds[name] = (seed + zlib.crc32(salt.encode())) % 2**31
    return seeds
