"""The versions of the libraries that may bear on a trial."""

import functools
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from imbalance_sk._levels import is_estimator
from imbalance_sk._types import Estimator

_ALWAYS = ("imbalance-sk", "scikit-learn", "imbalanced-learn", "numpy", "scipy", "torch", "skorch")
_COVERED_MODULES = ("sklearn", "imblearn", "imbalance_sk")


@functools.cache
def _base_versions() -> Mapping[str, str]:
    versions = {"python": f"{sys.version_info.major}.{sys.version_info.minor}"}
    for name in _ALWAYS:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


def versions_for(models: Iterable[Estimator]) -> dict[str, str]:
    """Return the versions of the usual libraries, and of any other that these models come from."""
    others = {}
    for model in models:
        for part in filter(is_estimator, [model, *model.get_params().values()]):
            library = type(part).__module__.partition(".")[0]
            number = getattr(sys.modules.get(library), "__version__", None)
            if isinstance(number, str) and library not in _COVERED_MODULES:
                others[library] = number
    return {**others, **_base_versions()}
