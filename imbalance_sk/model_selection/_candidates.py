"""Level codes to seeded, unfitted estimators."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from imbalance_sk._arguments import suggestion
from imbalance_sk._levels import is_estimator
from imbalance_sk._seeds import seeds_for
from imbalance_sk.design import Grid

Run = tuple[int, ...]


@functools.lru_cache(maxsize=1024)
def derived_seed(seed: int, *path: int) -> int:
    """Return an independent seed for a place in the study, such as a split and a repeat."""
    return int(np.random.SeedSequence(seed, spawn_key=path).generate_state(1)[0] >> 1)


@dataclass(frozen=True)
class Candidates:
    """Builds the estimator of any run."""

    estimator: Any
    grid: Grid

    def build(self, run: Sequence[int] | np.ndarray) -> Any:
        return clone(self.estimator).set_params(**clone(self.grid.params(run), safe=False))

    def seeds(self, model: Any, seed: int, *, replace: bool) -> dict[str, int]:
        """Return seeds for unset `random_state` parameters, and with `replace` for set ones."""
        factors = {self.grid.names[i] for i in self.grid.factors}
        return seeds_for(model, seed, lambda name: replace and name not in factors)

    def seeded(self, run: Sequence[int] | np.ndarray, seed: int, *, replace: bool) -> Any:
        model = self.build(run)
        return model.set_params(**self.seeds(model, seed, replace=replace))

    def of_each_structure(self, runs: np.ndarray) -> list[Any]:
        """Build one run for each way in which levels replace whole estimators, checking names."""
        known = self.estimator.get_params()
        structural = [
            i
            for i, (name, levels) in enumerate(zip(self.grid.names, self.grid.levels, strict=True))
            if name == "steps" or any(map(is_estimator, [known.get(name), *levels]))
        ]
        distinct = (
            np.unique(runs[:, structural], axis=0, return_index=True)[1] if structural else [0]
        )
        return [self._checked(runs[i]) for i in sorted(distinct)]

    def _checked(self, run: np.ndarray) -> Any:
        model = clone(self.estimator)
        params = clone(self.grid.params(run), safe=False)
        for name in sorted(params, key=lambda name: (name != "steps", str(name).count("__"))):
            if name not in (known := model.get_params()):
                owner = known.get(str(name).rpartition("__")[0], model)
                fix = suggestion(name, known) or f" Its parameters: {sorted(known)}."
                if owner is None or isinstance(owner, str):
                    fix = " Make each setting of that step a level of the step itself."
                raise ValueError(
                    f"Invalid parameter {name!r} in param_grid: {owner!r} has no such setting.{fix}"
                )
            model.set_params(**{name: params[name]})
        return model
