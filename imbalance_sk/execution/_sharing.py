"""Arrange trials in a tree, by the leading pipeline steps that they have in common."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import joblib

from imbalance_sk._types import Estimator
from imbalance_sk.design import Candidate
from imbalance_sk.execution._experiment import Experiment
from imbalance_sk.execution._steps import final_part
from imbalance_sk.sampling import ResampledClassifier, is_skipped
from imbalance_sk.sampling._classifier import stopping_network
from imbalance_sk.sampling._pipelines import is_stepwise
from imbalance_sk.sampling._rules import is_remedy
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

    @property
    def first_trial(self) -> TrialId:
        return next(iter(self))


class _Step(NamedTuple):
    """A leading step, or the sampler inside the last one, and the parameters that replace it."""

    name: str
    settings: tuple[str, ...]

    def depends_on(self, parameter: str) -> bool:
        nested = tuple(f"{setting}__" for setting in self.settings)
        return parameter in (self.name, *self.settings) or parameter.startswith(nested)


def _steps_of(estimator: Estimator) -> list[_Step]:
    if not is_stepwise(estimator):
        return [_Step("", ("sampler", "random_state"))]
    *leading, last = [name for name, _ in estimator.steps]
    sampler = _Step(last, (f"{last}__sampler", f"{last}__random_state"))
    return [*(_Step(name, (name,)) for name in leading), sampler]


def _step_at(model: Estimator, depth: int) -> object:
    n_leading, last = final_part(model)
    if depth < n_leading:
        return model.steps[depth][1]
    return last.sampler if type(last) is ResampledClassifier else None


class _Traits(NamedTuple):
    is_skipped: bool
    is_remedy: bool
    takes_seed: bool
    treats_rows_alone: bool


class StepSharing:
    """Knows which factors, and whether the seed, bear on each leading step."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._traits: dict[Hashable, _Traits] = {}
        self._holdouts: dict[Candidate, str | None] = {}
        estimator, grid = experiment.candidates.estimator, experiment.candidates.grid
        changes_the_steps = {"steps", "transform_input"}.intersection(grid.parameters)
        self._steps = [] if changes_the_steps else _steps_of(estimator)
        self._factors = [
            [i for i, factor in enumerate(grid.factors) if step.depends_on(str(factor.parameter))]
            for step in self._steps
        ]

    def rowwise_start(self, candidate: Candidate) -> tuple[Hashable, ...]:
        """Return the levels of each leading step that can run once for all splits."""
        if self._experiment.pairwise:
            return ()
        n_rowwise = 0
        for depth, step in enumerate(self._steps):
            traits = self._traits_of(candidate, depth)
            has_params = any(name.startswith(f"{step.name}__") for name in self._experiment.params)
            if traits.treats_rows_alone and not traits.takes_seed and not has_params:
                n_rowwise = depth + 1
            elif not traits.is_skipped:
                break
        return tuple(self._levels(candidate, depth) for depth in range(n_rowwise))

    def arrange(
        self, trials: list[TrialId], depth: int = 0, *, every_stage: bool = False
    ) -> Branch:
        """Return the tree below `depth`. It has only stages that save work, or `every_stage`."""
        if depth == len(self._steps):
            return Branch(depth, trials)
        groups = defaultdict(list)
        for trial in trials:
            groups[self._stage_key(trial, depth)].append(trial)
        tree = Branch(depth)
        for group in groups.values():
            below = self.arrange(group, depth + 1, every_stage=every_stage)
            saves_work = len(below.trials) + len(below.branches) > 1
            skipped = self._traits_of(group[0].candidate, depth).is_skipped
            if not skipped and (saves_work or every_stage):
                tree.branches.append(below)
            else:
                tree.trials += below.trials
                tree.branches += below.branches
        return tree

    def _stage_key(self, trial: TrialId, depth: int) -> Hashable:
        """Trials that get the same rows, and have equal keys, get the same from this step."""
        traits = self._traits_of(trial.candidate, depth)
        levels = self._levels(trial.candidate, depth)
        if traits.is_skipped:
            return (levels,)
        holdout = self._holdout_of(trial.candidate) if traits.is_remedy else None
        if traits.takes_seed or holdout is not None:
            return levels, trial.split, trial.repeat, holdout
        return levels, trial.split

    def _holdout_of(self, candidate: Candidate) -> str | None:
        """Return a digest of what picks the validation rows that are kept from a sampler."""
        if candidate not in self._holdouts:
            network = stopping_network(self._experiment.model_of(TrialId(candidate, 0, 0)))
            self._holdouts[candidate] = None
            if network is not None:
                settings = network.validation_fraction, network.random_state
                self._holdouts[candidate] = joblib.hash(settings)
        return self._holdouts[candidate]

    def _levels(self, candidate: Candidate, depth: int) -> Hashable:
        return tuple(candidate[i] for i in self._factors[depth])

    def _traits_of(self, candidate: Candidate, depth: int) -> _Traits:
        key = depth, self._levels(candidate, depth)
        if key not in self._traits:
            candidates = self._experiment.candidates
            model = candidates.build(candidate)
            seeds = candidates.seeds(model, 0, replace=self._experiment.n_repeats > 1)
            step = _step_at(model, depth)
            self._traits[key] = _Traits(
                is_skipped=is_skipped(step),
                is_remedy=is_remedy(step),
                takes_seed=any(map(self._steps[depth].depends_on, seeds)),
                treats_rows_alone=getattr(step, "transforms_rows_alone", False) is True,
            )
        return self._traits[key]
