"""A running study's use of its journal: what it takes over, and what it records."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from imbalance_sk.exceptions import JournalWarning
from imbalance_sk.execution._experiment import Experiment
from imbalance_sk.execution._keys import RECORDED, Keys
from imbalance_sk.io import Entry, Journal, PredictionReader, Roster, label_as_json
from imbalance_sk.metrics import Predictions
from imbalance_sk.trials import Setup, Shelf, Status, Trial, TrialId

_KEEPS_AT_LEAST = {False: 0, "labels": 1, "scores": 2}


class Memory:
    """Matches an experiment's trials with a journal's lines.

    `requested` holds the metrics as the user gave them, and `budget` the study's `max_trials`.
    """

    def __init__(
        self,
        journal: Journal,
        experiment: Experiment,
        setup: Setup,
        requested: Mapping[str, object],
        budget: int | None,
    ) -> None:
        self._journal, self._experiment, self._setup = journal, experiment, setup
        self._budget = budget
        ignored = journal.path, journal.folder, journal.lock_path
        self._keys = Keys(experiment, setup, ignored)
        self._entries: dict[str, list[Entry]] = defaultdict(list)
        for entry in reversed(journal.entries):
            if entry.trial.status is not Status.FAILED:
                self._entries[entry.key].append(entry)
        self._key_of: dict[TrialId, str] = {}
        self._rescored: dict[TrialId, Mapping[str, float]] = {}
        self._versions_told: set[frozenset[tuple[str, str]]] = set()

    def recall(self, names: Iterable[TrialId], shelf: Shelf) -> dict[TrialId, Trial]:
        """Return the named trials that need no training."""
        found = {}
        with PredictionReader(self._journal.path) as reader:
            for name in names:
                key = self._key_of[name] = self._keys(name)
                for entry in self._entries.get(key, ()):
                    if (trial := self._take_over(name, entry, reader, shelf)) is not None:
                        found[name], self._key_of[name] = trial, entry.key
                        self._compare_versions(entry.libraries)
                        break
            reader.warn_of_losses("will be trained again")
        return found

    def _take_over(
        self, name: TrialId, entry: Entry, reader: PredictionReader, shelf: Shelf
    ) -> Trial | None:
        scoring, trial = self._experiment.scoring, replace(entry.trial, id=name)
        scored_alike = entry.scoring_keys == self._keys.scoring
        kept = None
        if trial.status.is_finished:
            # A study that keeps more than the line does must train to get it.
            if _KEEPS_AT_LEAST[entry.keep] < _KEEPS_AT_LEAST[scoring.keep]:
                return None
            if (
                entry.extent
                and (scoring.keep or not scored_alike)
                and not (kept := reader.read(entry))
            ):
                return None
            if not scored_alike or trial.message:  # a scorer that raised gets another try
                valid = self._valid_scores(entry)
                trial = replace(trial, scores=valid, message="", own_names=())
                if kept and self._setup.truth is not None:
                    truth = self._setup.truth.take(self._setup.tests[name.split])
                    metrics = self._setup.metrics.items()
                    if not all(n in valid or m.can_score(kept[0]) for n, m in metrics):
                        return None
                    trial = scoring.scored(
                        trial.with_predictions(kept[0], truth), is_journalled=True
                    )
                    trial = replace(trial, predictions=None)
                elif not valid.keys() >= self._setup.metrics.keys():
                    return None
                scored_alike = False
        if not scored_alike:
            self._rescored[name] = trial.scores
        if kept and (predictions := scoring.kept_of(kept[0])) is not None:
            return replace(trial, predictions=shelf.keep(predictions, kept[1]))
        return trial

    def _valid_scores(self, entry: Entry) -> dict[str, float]:
        """Return those of a line's scores that this study would compute in the same way."""
        ours, theirs, trial = self._keys.scoring, entry.scoring_keys, entry.trial

        def key(keys: Mapping[str, str], name: str) -> str:
            return keys.get(name) or keys[RECORDED]

        return {
            name: score
            for name, score in trial.scores.items()
            if name in self._setup.metrics
            and name not in trial.own_names
            and key(ours, name) == key(theirs, name)
            and not (trial.message and score != score)
        }

    def _compare_versions(self, libraries: Mapping[str, str]) -> None:
        if (items := frozenset(libraries.items())) in self._versions_told:
            return
        self._versions_told.add(items)
        now = self._setup.versions
        changes = [f"{k} {v} (now {now[k]})" for k, v in sorted(items) if now.get(k, v) != v]
        if changes:
            warnings.warn(
                f"Trials reused from {self._journal.path} ran under other versions: "
                f"{', '.join(changes)}. Pass a new journal to train them again.",
                JournalWarning,
                stacklevel=2,
            )

    def of_smaller_budgets(self) -> list[TrialId]:
        """Return this experiment's trials that a study with a smaller budget has paid for."""
        grid, found = self._setup.grid, []
        labels = [{label_as_json(label): label for label in f.labels} for f in grid.factors]
        restore = {
            text: label for known in labels for text, label in known.items() if text != label
        }
        for entry in self._journal.entries:
            if entry.budget is None or self._budget is None or entry.budget >= self._budget:
                continue
            _, split, repeat = entry.trial.id
            if split >= self._setup.n_splits or repeat >= self._setup.n_repeats:
                continue
            try:
                setting = {name: restore.get(label, label) for name, label in entry.params.items()}
                name = TrialId(grid.find(setting, exactly=True), split, repeat)
            except LookupError:
                continue
            if entry.key in self._entries and self._keys(name) == entry.key:
                found.append(name)
        return sorted(set(found))

    def record(self, trial: Trial, shelf: Shelf) -> Trial:
        """Append a new trial, and return it with its predictions where they are to stay."""
        predictions = trial.predictions if isinstance(trial.predictions, Predictions) else None
        entry = Entry(
            self._key_of[trial.id],
            self._experiment.seed,
            self._setup.grid.labels(trial.id.candidate),
            trial,
            self._setup.versions,
            self._keys.scoring,
            self._experiment.scoring.keep,
            self._budget,
        )
        stored = self._journal.append(entry, predictions)
        return replace(trial, predictions=predictions and shelf.keep(predictions, stored))

    def describe(
        self,
        named: Sequence[TrialId],
        follow_ups: Iterable[TrialId],
        *,
        is_finished: bool = False,
        chosen: int | None = None,
    ) -> None:
        keys = {name: self._key_of[name] for name in named}
        roster = Roster(
            keys, frozenset(follow_ups), self._keys.scoring, self._rescored, is_finished, chosen
        )
        self._journal.describe(self._keys.study, self._setup, roster)
