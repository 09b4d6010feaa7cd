"""Numbers, names and settings as text."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from imbalance_sk._levels import short_names
from imbalance_sk.analysis import Results
from imbalance_sk.design import Candidate, Factor
from imbalance_sk.trials import Trial


class Section(NamedTuple):
    title: str
    lines: list[str]


def number(value: float) -> str:
    if np.isnan(value):
        return "n/a"
    if value != 0 and not 0.001 <= abs(value) < 1e9:
        return f"{value:.2g}" if abs(value) > 1e-12 else "0.000"
    return f"{value + 0:.3f}" if abs(value) < 100 else f"{value:,.0f}"


def span(low: float, high: float) -> str:
    """Return " (low to high)", or nothing where there is no interval."""
    return "" if np.isnan(low) or np.isnan(high) else f" ({number(low)} to {number(high)})"


def amount(value: float, low: float, high: float) -> str:
    return f"{number(value)}{span(low, high)}"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def joined(items: Iterable[object], word: str = "and") -> str:
    *first, last = map(str, items)
    return f"{', '.join(first)} {word} {last}" if first else last


def listed(settings: Mapping[str, object]) -> str:
    return ", ".join(f"{name}={level}" for name, level in settings.items())


class Names:
    """A study's factors and levels as a reader should see them."""

    def __init__(self, results: Results) -> None:
        self._grid = results.setup.grid
        self._factors = {factor.name: factor for factor in self._grid.factors}
        self._short = short_names(list(self._factors))

    def __call__(self, factor: object) -> str:
        return self._short[factor]  # type: ignore[index]

    def setting(self, factor: Factor, levels: Iterable[int]) -> str:
        """Return text such as "C=0.01 or 0.1", given the levels' positions."""
        return f"{self(factor.name)}={joined((factor.labels[i] for i in levels), 'or')}"

    def settings(self, labels: Mapping[str, object]) -> str:
        return listed({self(factor): label for factor, label in labels.items()})

    def differences(self, candidate: Candidate, reference: Candidate) -> str:
        """Return the settings in which one candidate differs from another."""
        own, other = self._grid.labels(candidate), self._grid.labels(reference)
        changed = {name: label for name, label in own.items() if other.get(name) != label}
        short = short_names(self._grid.parameters)
        return listed({short[name]: label for name, label in changed.items()})

    def place(self, factor: str) -> str:
        """Return where a nested factor exists, unless its name tells."""
        own = self._factors[factor]
        if own.parent is None or f"({own.parent}=" in str(own.name):
            return ""
        labels = (self._factors[own.parent].labels[i] for i in own.within)
        return f"{self(own.parent)}={joined(labels, 'or')}"


def whole_settings(results: Results, candidate: Candidate) -> str:
    return listed(results.setup.grid.params(candidate))


def describe_trial(results: Results, trial: Trial) -> str:
    settings = listed(results.setup.grid.labels(trial.id.candidate))
    return f"{settings} on split {trial.id.split}: {trial.message}"


def size_of(results: Results) -> str:
    setup, record = results.setup, results.record
    n_candidates, n_trials = len(record.candidates), len(record.trials)
    splits, seeds = counted(setup.n_splits, "split"), counted(setup.n_repeats, "seed")
    if n_trials == n_candidates * setup.n_splits * setup.n_repeats:
        candidates = counted(n_candidates, "candidate")
        return f"{candidates} × {splits} × {seeds} = {counted(n_trials, 'trial')}"
    n_tried = int(record.ran.any(axis=(1, 2)).sum())
    return f"{counted(n_trials, 'trial')} of {counted(n_tried, 'candidate')}, on {splits}"
