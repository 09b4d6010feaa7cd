"""Train a few stored trials again, to catch the changes that their keys cannot see."""

import itertools
import math
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from imbalance_sk.exceptions import JournalWarning
from imbalance_sk.io import Entry
from imbalance_sk.trials import Setup, Status, Trial, TrialId

Train = Callable[[Sequence[TrialId]], Mapping[TrialId, Trial]]

# Levels beyond those that must be checked get this share of the time that reuse saves, or a
# second if that is more: nobody misses it, and it lets a small study check every level.
_SHARE_OF_SAVED_TIME = 0.1
_LEAST_SECONDS = 1.0
_TOLERANCE = 1e-6
# As a share of the predictions' spread. It is far below the noise of any set of test rows.
_NEGLIGIBLE_DISTANCE = 0.01
# Where fits do not repeat, the stored fit is one more draw. In simulations of trees, networks and
# linear models, these took an unchanged one for changed in at most 0.2% of checks.
_MOST_DRAWS = 5
_MARGIN_AMONG_DRAWS = 1.25


class Assumption(NamedTuple):
    """That a part, such as a function of the user's, still does what it did in some lines."""

    lineage: str
    part: str


class Stored(NamedTuple):
    """A journal's line, as a trial of this study, and what it takes to trust it."""

    entry: Entry
    trial: Trial
    assumptions: frozenset[Assumption]


class SpotCheck:
    """Tests each assumption once. `watched` names the metrics that predictions do not settle."""

    def __init__(self, journal: Path, setup: Setup, watched: Collection[str]) -> None:
        self._journal, self._setup, self._watched = journal, setup, watched
        self.confirmed: set[Assumption] = set()
        self.refuted: set[Assumption] = set()
        self.showed_change: set[TrialId] = set()

    def run(self, stored: Mapping[TrialId, list[Stored]], train: Train) -> Mapping[TrialId, Trial]:
        """Judge the assumptions that are still open, and return the trials that this took."""
        names = self._pick(stored)
        if not names:
            return {}
        retrained, excuses, change = train(names), set(), None
        for name, fresh in retrained.items():
            for line in stored[name]:
                if line.assumptions <= self.refuted or self._match(line.trial, fresh):
                    self.confirmed |= line.assumptions
                elif excuse := self._excuse(line, fresh, train):
                    self.confirmed |= line.assumptions
                    if line is self.trusted(stored[name]):
                        excuses.add(excuse)
                else:
                    self.refuted |= line.assumptions
                    self.showed_change.add(name)
                    change = line, fresh
        self.confirmed -= self.refuted
        n_stale = sum(bool(lines) and self.trusted(lines) is None for lines in stored.values())
        if change is not None and n_stale:
            self._warn_of_change(*change, n_stale)
        elif excuses:
            self._warn(
                f"Trials from {self._journal} are reused, although a few that were trained again "
                "differ from them slightly: by about as much as another seed makes, or less. The "
                f"likely cause: {'; '.join(sorted(excuses))}. Pass a new journal to train all."
            )
        return retrained

    def trusted(self, lines: Sequence[Stored]) -> Stored | None:
        return next((line for line in lines if line.assumptions.isdisjoint(self.refuted)), None)

    def _pick(self, stored: Mapping[TrialId, list[Stored]]) -> list[TrialId]:
        judged = self.confirmed | self.refuted
        doubted = {
            name: lines
            for name, lines in stored.items()
            if any(line.assumptions - judged for line in lines)
        }
        tiers = self._tiers([lines[0].trial for lines in doubted.values()])
        # A trial that once showed a change must show it again, or stale lines would come back.
        picked = [n for n, lines in doubted.items() if any(s.entry.shows_change for s in lines)]
        judged.update(*(line.assumptions for name in picked for line in doubted[name]))
        for trial in (trial for tier in tiers for trial in tier):
            if any(line.assumptions - judged for line in doubted[trial.id]):
                picked.append(trial.id)
                judged.update(*(line.assumptions for line in doubted[trial.id]))

        saved = sum(_seconds(lines[0].trial) for lines in stored.values() if lines)
        seconds_left = max(_SHARE_OF_SAVED_TIME * saved, _LEAST_SECONDS)
        seen = {level for name in picked for level in enumerate(name.candidate)}
        for tier in tiers:
            # Trials that bring several new levels at once go first.
            for n_new in range(len(self._setup.grid.varied), 0, -1):
                for trial in tier:
                    levels = set(enumerate(trial.id.candidate))
                    if len(levels - seen) >= n_new and _seconds(trial) <= seconds_left:
                        picked.append(trial.id)
                        seen |= levels
                        seconds_left -= _seconds(trial)
        return picked

    def _tiers(self, trials: list[Trial]) -> list[list[Trial]]:
        """Put the better half first, since a barely trained model hardly notices its input."""

        def score(trial: Trial) -> float:
            value = trial.scores.get(self._setup.primary, math.nan)
            return -math.inf if math.isnan(value) else value

        sound = sorted((t for t in trials if t.status is Status.OK), key=score, reverse=True)
        half = math.ceil(len(sound) / 2)
        others = [trial for trial in trials if trial.status is not Status.OK]
        return [sorted(tier, key=_seconds) for tier in (sound[:half], sound[half:], others)]

    def _excuse(self, line: Stored, fresh: Trial, train: Train) -> str | None:
        """Return why a trial need not match, if there is a reason and it is close enough."""
        distance = self._distance(line.trial, fresh)
        if math.isinf(distance):
            return None
        reasons = [
            *differences(line.entry.libraries, self._setup.versions),
            *differences(line.trial.runtime, fresh.runtime),
        ]
        if reasons and distance <= _NEGLIGIBLE_DISTANCE:
            return ", ".join(reasons)
        again = train([fresh.id])[fresh.id]
        if not self._match(fresh, again):
            reasons.append("a fit does not repeat itself")
            is_close = self._is_another_draw(line.trial, [fresh, again], train)
        else:
            is_close = bool(reasons) and _is_within(
                distance, self._distance(fresh, self._reseeded(fresh, 0, train))
            )
        return ", ".join(reasons) if is_close else None

    def _is_another_draw(self, stored: Trial, draws: list[Trial], train: Train) -> bool:
        """Tell whether it lies about as near to some new fit as those lie to each other."""
        while True:
            nearest = min(self._distance(stored, draw) for draw in draws)
            widest = max(self._distance(*pair) for pair in itertools.combinations(draws, 2))
            if _is_within(nearest, _MARGIN_AMONG_DRAWS * widest):
                return True
            if len(draws) == _MOST_DRAWS:
                return False
            draws.append(self._reseeded(stored, len(draws), train))

    def _reseeded(self, trial: Trial, n_beyond: int, train: Train) -> Trial:
        name = trial.id._replace(repeat=self._setup.n_repeats + n_beyond)
        return train([name])[name]

    def _match(self, first: Trial, second: Trial) -> bool:
        return _fate(first) == _fate(second) and all(
            np.allclose(a, b, rtol=_TOLERANCE, atol=_TOLERANCE, equal_nan=True)
            for a, b in self._outputs(first, second)
        )

    def _distance(self, first: Trial, second: Trial) -> float:
        """Return the share of labels that differ, or the typical difference over the spread."""
        if _fate(first) != _fate(second):
            return math.inf
        distances = [0.0]
        for a, b in self._outputs(first, second):
            if a.dtype.kind != "f":
                distances.append(float(np.mean(a != b)))
                continue
            a, b = (np.nan_to_num(values.astype(float), posinf=0, neginf=0) for values in (a, b))
            spread = math.sqrt(a.var(axis=0).mean()) or 1.0
            distances.append(math.sqrt(np.mean((a - b) ** 2)) / spread)
        return max(distances)

    def _outputs(self, first: Trial, second: Trial) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        names = first.scores.keys() & second.scores.keys()
        if first.predictions is not None and second.predictions is not None:
            ours, theirs = first.load().arrays, second.load().arrays
            yield from ((ours[kind], theirs[kind]) for kind in ours.keys() & theirs.keys())
            names &= {*self._watched, *first.own_names}
        for name in names:
            yield np.array([first.scores[name]]), np.array([second.scores[name]])

    def _warn_of_change(self, line: Stored, fresh: Trial, n_stale: int) -> None:
        outcome = "gave other results"
        if not fresh.status.is_finished:
            outcome = f"{fresh.status} ({fresh.message})"
        parts = sorted({assumption.part.partition("#")[0] for assumption in line.assumptions})
        self._warn(
            f"{n_stale:,} trials in {self._journal} train again. The one with "
            f"{dict(line.entry.params)} {outcome} when it was checked, so something has changed in "
            f"or behind {', '.join(parts)}: perhaps a file or an environment variable. The old "
            "trials stay in the journal, as an earlier study."
        )

    def _warn(self, message: str) -> None:
        warnings.warn(message, JournalWarning, stacklevel=3)


def differences(then: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    shared = sorted(then.keys() & now.keys())
    return [f"{name} {then[name]} (now {now[name]})" for name in shared if then[name] != now[name]]


def _is_within(distance: float, noise: float) -> bool:
    """The noise is infinite where a fit has failed, which excuses nothing."""
    return distance <= _NEGLIGIBLE_DISTANCE or distance <= noise < math.inf


def _fate(trial: Trial) -> Status:
    """One flipped label can make a trial stuck, so that counts as no other fate."""
    return Status.OK if trial.status.is_finished else trial.status


def _seconds(trial: Trial) -> float:
    return trial.fit_time + trial.score_time
