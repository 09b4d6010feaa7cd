"""Arrange trials in a tree, by the leading pipeline steps that they have in common."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from imbalance_sk.model_selection._steps import final_part, holds_sampler, is_stepwise
from imbalance_sk.model_selection._trials import Study, Trial
from imbalance_sk.sampling import is_skipped


@dataclass
class Branch:
    """Trials that share their first `depth` steps: some go on alone, some share further steps."""

    depth: int
    trials: list[Trial] = field(default_factory=list)
    branches: list["Branch"] = field(default_factory=list)

    def __iter__(self) -> Iterator[Trial]:
        yield from self.trials
        for branch in self.branches:
            yield from branch


class _Step(NamedTuple):
    """A leading step, or the sampler inside the last one."""

    name: str
    settings: tuple[str, ...]

    def depends_on(self, parameter: str) -> bool:
        nested = tuple(f"{setting}__" for setting in self.settings)
        return parameter in (self.name, *self.settings) or parameter.startswith(nested)


def _steps_of(estimator: Any) -> list[_Step]:
    *leading, last = [name for name, _ in estimator.steps] if is_stepwise(estimator) else [""]
    prefix = f"{last}__" if last else ""
    sampler = _Step(last, (f"{prefix}sampler", f"{prefix}random_state"))
    return [*(_Step(name, (name,)) for name in leading), sampler]


class StepSharing:
    """Knows which factors, and whether the seed, bear on each leading step."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._traits: dict[Hashable, tuple[bool, bool]] = {}
        estimator, grid = study.candidates.estimator, study.candidates.grid
        self._steps = [] if {"steps", "transform_input"} & {*grid.names} else _steps_of(estimator)
        self._factors = [
            [i for i in grid.factors if step.depends_on(grid.names[i])] for step in self._steps
        ]

    def arrange(self, trials: list[Trial], depth: int = 0) -> Branch:
        tree = Branch(depth)
        if depth == len(self._steps):
            tree.trials = trials
            return tree
        groups = defaultdict(list)
        for trial in trials:
            levels = tuple(trial.run[i] for i in self._factors[depth])
            skipped, seeded = self._traits_of(trial, depth, levels)
            # A skipped step leaves the trials in their order, candidate by candidate.
            place = None if skipped else (trial.split, seeded and trial.repeat)
            groups[skipped, levels, place].append(trial)
        for (skipped, *_), group in groups.items():
            below = self.arrange(group, depth + 1)
            # A stage is kept only where it saves work and no later stage serves the same trials.
            if skipped or len(below.trials) + len(below.branches) == 1:
                tree.trials += below.trials
                tree.branches += below.branches
            else:
                tree.branches.append(below)
        return tree

    def _traits_of(self, trial: Trial, depth: int, levels: Hashable) -> tuple[bool, bool]:
        if (depth, levels) not in self._traits:
            candidates = self._study.candidates
            model = candidates.build(trial.run)
            seeded = candidates.seeds(model, 0, replace=self._study.n_repeats > 1)
            n_leading, last = final_part(model)
            self._traits[depth, levels] = (
                is_skipped(model.steps[depth][1]) if depth < n_leading else not holds_sampler(last),
                any(map(self._steps[depth].depends_on, seeded)),
            )
        return self._traits[depth, levels]
