"""Find the factors that change how many updates a network gets, by changing its rows."""

from collections.abc import Sequence

from sklearn.neural_network import MLPClassifier

from imbalance_sk._levels import is_estimator
from imbalance_sk._types import Estimator
from imbalance_sk.design import Grid
from imbalance_sk.sampling import is_sampler


def factors_of_updates(grid: Grid, models: Sequence[Estimator]) -> tuple[str, ...]:
    """Return the factors that choose or set a sampler, if some model trains by epochs."""
    parts = [part for model in models for part in {"": model, **model.get_params()}.items()]
    if not any(_trains_by_epochs(part) for _, part in parts if is_estimator(part)):
        return ()
    samplers = [name for name, part in parts if is_estimator(part) and is_sampler(part)]
    prefixes = tuple(f"{name}__" for name in samplers)
    return tuple(f.name for f in grid.varied_factors if f"{f.parameter}__".startswith(prefixes))


def _trains_by_epochs(model: Estimator) -> bool:
    if isinstance(model, MLPClassifier):
        return model.solver != "lbfgs"
    return hasattr(model, "max_epochs") and getattr(model, "max_steps", None) is None
