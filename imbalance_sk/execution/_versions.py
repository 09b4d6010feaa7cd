"""What besides its key may bear on a trial: library versions, the device and the precision."""

import functools
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from imbalance_sk._levels import is_estimator
from imbalance_sk._types import Estimator

_ALWAYS = ("imbalance-sk", "scikit-learn", "imbalanced-learn", "numpy", "scipy", "torch", "skorch")


@functools.cache
def _base_versions() -> Mapping[str, str]:
    versions = {"python": f"{sys.version_info.major}.{sys.version_info.minor}"}
    for name in _ALWAYS:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


def versions_for(models: Iterable[Estimator]) -> dict[str, str]:
    """Return the usual libraries, any other that these models come from, and their hardware."""
    found: dict[str, set[str]] = {}
    for model in models:
        for part in filter(is_estimator, [model, *model.get_params().values()]):
            library = type(part).__module__.partition(".")[0]
            number = getattr(sys.modules.get(library), "__version__", None)
            if isinstance(number, str) and library not in ("sklearn", "imblearn", "imbalance_sk"):
                found.setdefault(library, set()).add(number)
            with suppress(ValueError):  # a bad device fails in its own trials
                for name, value in getattr(part, "_runtime_facts", dict)().items():
                    found.setdefault(name, set()).add(value)
    return {name: " and ".join(sorted(values)) for name, values in found.items()} | {
        **_base_versions()
    }
