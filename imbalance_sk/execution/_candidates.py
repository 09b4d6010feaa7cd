"""Level codes to seeded, unfitted estimators."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from imbalance_sk._arguments import suggestion
from imbalance_sk._levels import is_estimator
from imbalance_sk._seeds import seeds_for
from imbalance_sk._types import Estimator
from imbalance_sk.design import Candidate, Grid


@dataclass(frozen=True)
class Candidates:
    """Builds the estimator of any candidate."""

    estimator: Estimator
    grid: Grid

    def build(self, candidate: Candidate) -> Estimator:
        return _with_params(clone(self.estimator), self.grid.params(candidate))

    def seeds(self, model: Estimator, seed: int, *, replace: bool) -> dict[str, int]:
        """Return values for unset seeds, and with `replace` for set ones that are not factors."""
        varied = {factor.parameter for factor in self.grid.varied_factors}
        return seeds_for(model, seed, replace=replace, is_factor=varied.__contains__)

    @functools.cached_property
    def _seed_offsets(self) -> dict[tuple[Candidate, bool], dict[str, int]]:
        return {}

    def seeded(self, candidate: Candidate, seed: int, *, replace: bool) -> Estimator:
        model = self.build(candidate)
        # Listing a model's parameters costs as much as a cheap fit, so it is done once.
        key = candidate, replace
        if key not in self._seed_offsets:
            self._seed_offsets[key] = self.seeds(model, 0, replace=replace)
        offsets = self._seed_offsets[key]
        if offsets:
            model.set_params(**{name: (seed + offset) % 2**31 for name, offset in offsets.items()})
        return model

    def of_each_structure(self, candidates: np.ndarray) -> list[Estimator]:
        """Build one candidate for each way in which levels replace estimators, checking names."""
        known = self.estimator.get_params()
        structural = [
            f.parameter == "steps"
            or any(map(is_estimator, [known.get(str(f.parameter)), *f.levels]))
            for f in self.grid.factors
        ]
        # Of any other factor, it matters only whether it is set.
        structures = np.where(structural, candidates, candidates >= 0)
        firsts = np.unique(structures, axis=0, return_index=True)[1]
        return [self._checked(tuple(candidates[i])) for i in sorted(firsts)]

    def _checked(self, candidate: Candidate) -> Estimator:
        """`set_params` is the judge: boosters and skorch take names that they do not list."""
        try:
            return self.build(candidate)
        except (ValueError, AttributeError, TypeError):
            model, params = clone(self.estimator), self.grid.params(candidate)
            # Set one at a time, each step before its own settings, to find the name at fault.
            for name in sorted(params, key=lambda name: (name != "steps", str(name).count("__"))):
                try:
                    _with_params(model, {name: params[name]})
                except (ValueError, AttributeError, TypeError) as error:
                    if name not in model.get_params():
                        raise self._unknown_name_error(model, name) from error
            raise

    def _unknown_name_error(self, model: Estimator, name: str) -> ValueError:
        known = model.get_params()
        owner = known.get(str(name).rpartition("__")[0], model)
        fix = self._nested_advice(name) or suggestion(name, known)
        if not fix:
            fix = f" Its parameters: {sorted(known)}."
        return ValueError(
            f"Invalid parameter {name!r} in param_grid: {owner!r} has no such setting.{fix}"
        )

    def _nested_advice(self, name: str) -> str:
        """Where only some levels of a step have the parameter, show the list of grids to write."""
        factors = self.grid.factors
        parents = [f for f in self.grid.varied_factors if str(name).startswith(f"{f.parameter}__")]
        if not parents or len(self.grid.products) > 1:
            return ""
        parent = parents[-1]
        prefix = f"{parent.parameter}__"
        children = [str(f.parameter) for f in factors if str(f.parameter).startswith(prefix)]
        # The parent's levels, by the settings that they lack.
        groups: dict[tuple[str, ...], list[object]] = {}
        for level in parent.levels:
            own = level.get_params() if is_estimator(level) else {}  # type: ignore[attr-defined]
            lacked = tuple(child for child in children if child.removeprefix(prefix) not in own)
            groups.setdefault(lacked, []).append(level)
        if all(name in lacked for lacked in groups):
            return ""
        listed = ""
        for lacked, levels in groups.items():
            grid = {f.parameter: list(f.levels) for f in factors if f.parameter not in lacked}
            grid[parent.parameter] = levels
            on_one_line = " ".join(repr(grid).split())
            listed += f"    {on_one_line},\n"
        return f" Only some levels have it, so pass a list of grids:\n[\n{listed}]"


def _with_params(model: Estimator, params: Mapping[str, object]) -> Estimator:
    return model.set_params(**clone(params, safe=False))


def as_candidates(codes: np.ndarray) -> Sequence[Candidate]:
    return list(map(tuple, codes.tolist()))
