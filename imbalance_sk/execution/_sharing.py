"""Arrange trials in a tree, by the leading pipeline steps that they have in common."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from imbalance_sk._types import Estimator
from imbalance_sk.design import Candidate
from imbalance_sk.execution._experiment import Experiment
from imbalance_sk.execution._steps import final_part, holds_sampler, is_stepwise
from imbalance_sk.sampling import is_skipped
from imbalance_sk.trials import TrialId


@dataclass
class Branch:
    """Trials that share their first `depth` steps: some go on alone, some share further steps."""

    depth: int
    trials: list[TrialId] = field(default_factory=list)
    branches: list["Branch"] = field(default_factory=list)

    def __iter__(self) -> Iterator[TrialId]:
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


def _steps_of(estimator: Estimator) -> list[_Step]:
    *leading, last = [name for name, _ in estimator.steps] if is_stepwise(estimator) else [""]
    prefix = f"{last}__" if last else ""
    sampler = _Step(last, (f"{prefix}sampler", f"{prefix}random_state"))
    return [*(_Step(name, (name,)) for name in leading), sampler]


class _Traits(NamedTuple):
    is_skipped: bool
    takes_seed: bool
    treats_rows_alone: bool


class StepSharing:
    """Knows which factors, and whether the seed, bear on each leading step."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._traits: dict[Hashable, _Traits] = {}
        estimator, grid = experiment.candidates.estimator, experiment.candidates.grid
        reshaped = {"steps", "transform_input"} & {*grid.parameters}
        self._steps = [] if reshaped else _steps_of(estimator)
        self._factors = [
            [i for i, factor in enumerate(grid.factors) if step.depends_on(str(factor.parameter))]
            for step in self._steps
        ]

    def rowwise_start(self, candidate: Candidate) -> tuple[Hashable, ...]:
        """Return the levels of each leading step that can run once for all splits."""
        levels: list[Hashable] = []
        depth = 0
        for i, step in enumerate(self._steps if not self._experiment.pairwise else ()):
            levels.append(self._levels(candidate, i))
            traits = self._traits_of(candidate, i)
            has_params = any(name.startswith(f"{step.name}__") for name in self._experiment.params)
            if traits.treats_rows_alone and not traits.takes_seed and not has_params:
                depth = i + 1
            elif not traits.is_skipped:
                break
        return tuple(levels[:depth])

    def arrange(
        self, trials: list[TrialId], depth: int = 0, *, every_stage: bool = False
    ) -> Branch:
        """Unless `every_stage`, a stage is kept only where it saves work."""
        tree = Branch(depth)
        if depth == len(self._steps):
            tree.trials = trials
            return tree
        groups = defaultdict(list)
        for trial in trials:
            skipped, seeded, _ = self._traits_of(trial.candidate, depth)
            place = None if skipped else (trial.split, seeded and trial.repeat)
            groups[skipped, self._levels(trial.candidate, depth), place].append(trial)
        for (skipped, *_), group in groups.items():
            below = self.arrange(group, depth + 1, every_stage=every_stage)
            serves_one = len(below.trials) + len(below.branches) == 1
            if skipped or (serves_one and not every_stage):
                tree.trials += below.trials
                tree.branches += below.branches
            else:
                tree.branches.append(below)
        return tree

    def _levels(self, candidate: Candidate, depth: int) -> Hashable:
        return tuple(candidate[i] for i in self._factors[depth])

    def _traits_of(self, candidate: Candidate, depth: int) -> _Traits:
        key = depth, self._levels(candidate, depth)
        if key not in self._traits:
            candidates = self._experiment.candidates
            model = candidates.build(candidate)
            seeded = candidates.seeds(model, 0, replace=self._experiment.n_repeats > 1)
            n_leading, last = final_part(model)
            step = model.steps[depth][1] if depth < n_leading else None
            self._traits[key] = _Traits(
                is_skipped(step) if depth < n_leading else not holds_sampler(last),
                any(map(self._steps[depth].depends_on, seeded)),
                getattr(step, "transforms_rows_alone", False) is True,
            )
        return self._traits[key]
