"""A running study's use of its journal: what it takes over, and what it records."""

import functools
import math
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from imbalance_sk._levels import is_estimator
from imbalance_sk.design import Candidate
from imbalance_sk.execution._experiment import Experiment
from imbalance_sk.execution._fingerprint import Files, Fingerprinter
from imbalance_sk.execution._keys import RECORDED, Keys
from imbalance_sk.execution._spot_check import Assumption, SpotCheck, Stored, Train, differences
from imbalance_sk.io import (
    Entry,
    Journal,
    PredictionReader,
    Roster,
    StudyFile,
    address_of,
    label_as_json,
)
from imbalance_sk.metrics import Predictions
from imbalance_sk.trials import Record, Setup, Shelf, Status, Trial, TrialId

_KEEPS_AT_LEAST = {False: 0, "labels": 1, "scores": 2}


class Memory:
    """Matches an experiment's trials with a journal's lines. `budget` is its `max_trials`.

    Lines share a *lineage* if one run wrote them, or runs between which a spot check found no
    change. So one trial that is trained again can vouch for the others of its lineage.
    """

    def __init__(
        self, journal: Journal, experiment: Experiment, setup: Setup, budget: int | None
    ) -> None:
        self._journal, self._experiment, self._setup = journal, experiment, setup
        self._budget = budget
        ignored = journal.path, journal.folder, journal.lock_path
        self.fingerprinter = Fingerprinter(Files(ignored, journal.outputs))
        self._keys = Keys(experiment, setup, self.fingerprinter)
        # The user's own scorers are run again on the predictions, or else watched by the check.
        self._watched = {
            name: parts
            for name, parts in self._keys.unseen_in_scorers.items()
            if setup.metrics[name].needs_model or experiment.scoring.keep != "scores"
        }
        self._distrusted = self._keys.unseen_in_scorers.keys() - self._watched.keys()
        self._check = SpotCheck(journal.path, setup, self._watched)
        self._entries: dict[str, list[Entry]] = defaultdict(list)
        for entry in reversed(journal.entries):
            if entry.trial.status is not Status.FAILED:
                self._entries[entry.key].append(entry)
        self._own_lineage = uuid.uuid4().hex[:12]
        self._stored: dict[TrialId, list[Stored]] = {}
        self._retrained: dict[TrialId, Trial] = {}
        self._places: dict[TrialId, tuple[str, str]] = {}
        """By trial, the key and the lineage of its line."""
        self._rescored: dict[TrialId, Trial] = {}
        self._is_described = False

    def recall(self, names: Sequence[TrialId], shelf: Shelf, train: Train) -> dict[TrialId, Trial]:
        """Return the named trials that need no more training, after a spot check by `train`."""
        keys = {name: self._keys(name) for name in names}
        # Later batches are checked with the first, so that none refutes what is already in use.
        known = set(keys.values())
        others = (entry for entry in self._journal.entries if entry.key not in known)
        later = {} if self._stored else dict(self._trials_among(others))
        unread = {name: key for name, key in (later | keys).items() if name not in self._stored}
        with PredictionReader(self._journal.path) as reader:
            stored = {n: self._lines_of(n, key, reader, shelf) for n, key in unread.items()}
            reader.warn_of_losses("will be trained again")
        self._stored |= stored
        for name, trial in self._check.run(stored, train).items():
            if self._check.trusted(stored[name]) is None:
                self._places[name] = unread[name], self._lineage_for(name)
                self._retrained[name] = self.record(trial, shelf)

        found = {}
        for name, key in keys.items():
            if name in self._retrained:
                found[name] = self._retrained[name]
            elif line := self._check.trusted(self._stored[name]):
                found[name], self._places[name] = line.trial, (key, line.entry.lineage)
                if self._needs_scoring(line.entry):
                    self._rescored[name] = line.trial
            else:
                self._places[name] = key, self._lineage_for(name)
        return found

    def _lines_of(
        self, name: TrialId, key: str, reader: PredictionReader, shelf: Shelf
    ) -> list[Stored]:
        """Return the latest usable line of each lineage, the newest first."""
        lines: dict[str, Stored] = {}
        for entry in self._entries.get(key, ()):
            if entry.lineage in lines:
                continue
            if (trial := self._take_over(name, entry, reader, shelf)) is not None:
                lines[entry.lineage] = Stored(entry, trial, self._assumptions(name, entry))
                if not lines[entry.lineage].assumptions:
                    break  # nothing can refute it
        return list(lines.values())

    def _unseen_parts(self, candidate: Candidate) -> frozenset[str]:
        return self._keys.of_candidate(candidate).unseen.union(*self._watched.values())

    def _assumptions(self, name: TrialId, entry: Entry) -> frozenset[Assumption]:
        parts = self._unseen_parts(name.candidate)
        if entry.libraries != self._setup.versions:
            levels = self._experiment.candidates.grid.params(name.candidate).values()
            models = [type(level).__name__ for level in levels if is_estimator(level)]
            for change in differences(entry.libraries, self._setup.versions):
                # An upgrade may change one of the models and not the others.
                parts |= {f"{change}#{model}" for model in ["", *models]}
        return _assuming(entry.lineage, parts)

    def _lineage_for(self, name: TrialId) -> str:
        """A new line joins a lineage in which all of its unseen parts have been confirmed."""
        parts, confirmed = self._unseen_parts(name.candidate), self._check.confirmed
        replaced = {line.entry.lineage for line in self._stored[name]}
        if not parts and not replaced:
            return ""
        for lineage in sorted({assumption.lineage for assumption in confirmed} - replaced):
            if all(Assumption(lineage, part) in confirmed for part in parts):
                return lineage
        return self._own_lineage

    def _needs_scoring(self, entry: Entry) -> bool:
        if entry.scoring_keys != self._keys.scoring:
            return True
        # A scorer that raised gets another try.
        return entry.trial.status.is_finished and bool(entry.trial.message or self._distrusted)

    def _take_over(
        self, name: TrialId, entry: Entry, reader: PredictionReader, shelf: Shelf
    ) -> Trial | None:
        scoring, trial = self._experiment.scoring, entry.trial
        if not trial.status.is_finished:
            return replace(trial, id=name)
        if _KEEPS_AT_LEAST[entry.keep] < _KEEPS_AT_LEAST[scoring.keep]:
            return None
        predictions, file, needs_scoring = None, None, self._needs_scoring(entry)
        if entry.extent is not None and (scoring.keep or needs_scoring):
            if (kept := reader.read(entry)) is None:
                return None
            predictions, file = kept
        if needs_scoring:
            if (scored := self._scored_again(name, entry, predictions)) is None:
                return None
            trial = scored
        if predictions is not None:
            predictions = scoring.kept_of(predictions)
        return replace(trial, id=name, predictions=predictions and shelf.keep(predictions, file))

    def _scored_again(
        self, trial_id: TrialId, entry: Entry, predictions: Predictions | None
    ) -> Trial | None:
        """Keep the scores that this study would compute alike, and add the others if it can."""
        setup, trial = self._setup, entry.trial
        ours, theirs = self._keys.scoring, entry.scoring_keys
        valid = {
            name: score
            for name, score in trial.scores.items()
            if name in setup.metrics
            and name not in (*trial.own_names, *self._distrusted)
            and ours.get(name, ours[RECORDED]) == theirs.get(name, theirs[RECORDED])
            and not (trial.message and math.isnan(score))
        }
        missing = [metric for name, metric in setup.metrics.items() if name not in valid]
        trial = replace(trial, id=trial_id, scores=valid, message="", own_names=())
        if predictions is None or setup.truth is None:
            return None if missing else trial
        if not all(metric.can_score(predictions) for metric in missing):
            return None
        trial = trial.with_predictions(predictions, setup.truth.take(setup.tests[trial.id.split]))
        return self._experiment.scoring.scored(trial, is_journalled=True)

    def _trials_among(self, entries: Iterable[Entry]) -> Iterator[tuple[TrialId, str]]:
        """Yield the trials of this experiment that these lines hold, each with its key."""
        grid = self._setup.grid
        labels = {label_as_json(label): label for f in grid.factors for label in f.labels}
        restore = {text: label for text, label in labels.items() if text != label}
        for entry in entries:
            _, split, repeat = entry.trial.id
            is_usable = entry.study_seed == self._experiment.seed and entry.key in self._entries
            if not is_usable or split >= self._setup.n_splits or repeat >= self._setup.n_repeats:
                continue
            setting = {name: restore.get(label, label) for name, label in entry.params.items()}
            try:
                name = TrialId(grid.find(setting, exactly=True), split, repeat)
            except LookupError:
                continue
            if self._keys(name) == entry.key:
                yield name, entry.key

    def of_smaller_budgets(self) -> list[TrialId]:
        """Return this experiment's trials that a study with a smaller budget has paid for."""
        if self._budget is None:
            return []
        paid = (e for e in self._journal.entries if e.budget and e.budget < self._budget)
        return sorted({name for name, _ in self._trials_among(paid)})

    def record(self, trial: Trial, shelf: Shelf) -> Trial:
        """Append a new trial, and return it with its predictions where they are to stay."""
        # A named file that changes while a trial trains is its log or checkpoint, and no input.
        paths = self._keys.of_candidate(trial.id.candidate).paths
        self._journal.note_outputs(self.fingerprinter.files.changed_among(paths))
        predictions = trial.predictions if isinstance(trial.predictions, Predictions) else None
        key, lineage = self._places[trial.id]
        entry = Entry(
            key,
            self._experiment.seed,
            self._setup.grid.labels(trial.id.candidate),
            trial,
            self._setup.versions,
            self._keys.scoring,
            self._experiment.scoring.keep,
            self._budget,
            study=self._keys.study if self._is_described else "",
            primary=self._setup.primary,
            lineage=lineage,
            shows_change=trial.id in self._check.showed_change,
        )
        stored = self._journal.append(entry, predictions)
        return replace(trial, predictions=predictions and shelf.keep(predictions, stored))

    def describe(
        self,
        named: Sequence[TrialId],
        follow_ups: Iterable[TrialId],
        finished: Record | None = None,
    ) -> StudyFile:
        """Write what a reader needs besides the lines, at the end with the `finished` record."""
        addresses = {name: address_of(*self._places[name]) for name in named}
        rescored = {name: (t.scores, t.message) for name, t in self._rescored.items()}
        roster = Roster(addresses, frozenset(follow_ups), self._keys.scoring, rescored)
        self._is_described = True
        return self._journal.describe(self._keys.study, self._setup, roster, finished)


@functools.lru_cache(maxsize=256)
def _assuming(lineage: str, parts: frozenset[str]) -> frozenset[Assumption]:
    """Thousands of lines share a few such sets."""
    return frozenset(Assumption(lineage, part) for part in parts)
