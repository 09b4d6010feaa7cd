"""A journal's studies, read without a lock and without running any user's code."""

import json
import warnings
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from imbalance_sk.exceptions import JournalError, JournalWarning
from imbalance_sk.io._journal._bare import bare_record, group_into_studies
from imbalance_sk.io._journal._description import Roster, roster_from_json, setup_from_json
from imbalance_sk.io._journal._folder import PredictionReader, folder_named_in, folder_of
from imbalance_sk.io._journal._lines import Entry, read_entries
from imbalance_sk.trials import Record, Shelf, Status, TrialId, with_scored_names


class _Described(NamedTuple):
    started: float
    folder: Path
    setup: Mapping[str, Any]
    roster: Roster


def record_from_journal(path: str | PathLike[str], position: int) -> Record:
    journal = Path(path).expanduser().resolve()
    if not journal.is_file():
        raise JournalError(f"path={str(path)!r} names no file. Pass a search's journal.")
    entries = read_entries(journal)
    described = _descriptions(journal, entries)
    bare = [entry for entry in entries if entry.version == 1 or not described]
    studies: list[_Described | list[Entry]] = [*group_into_studies(bare), *described]
    if not studies:
        raise JournalError(f"The journal {journal} holds no study yet.")
    if not isinstance(position, int) or not -len(studies) <= position < len(studies):
        raise ValueError(
            f"study must be an integer from {-len(studies)} to {len(studies) - 1}, since the "
            f"journal holds {len(studies)}, got {position!r}."
        )
    if isinstance(study := studies[position], _Described):
        return _described_record(journal, study, entries)
    if study[-1].version == 1:
        return bare_record(study, "This journal has format version 1, without predictions.")
    cause = f"The journal's folder {folder_of(journal)} is missing, with its predictions."
    warnings.warn(cause, JournalWarning, stacklevel=3)
    return bare_record(study, cause)


def _descriptions(journal: Path, entries: Sequence[Entry]) -> list[_Described]:
    own = folder_of(journal)
    named = {folder_named_in(journal, file) for file in {e.file for e in entries} if file}
    found = []
    for path in (path for folder in {own, *named} for path in folder.glob("study-*.json")):
        try:
            content = json.loads(path.read_bytes())
            roster = roster_from_json(content)
            found.append(_Described(content["started"], path.parent, content["setup"], roster))
        except (OSError, ValueError, KeyError, TypeError) as error:
            message = f"The file {path} is damaged ({error!r}), so its study is passed over."
            warnings.warn(message, JournalWarning, stacklevel=4)
    found.sort(key=lambda study: study.started)
    # A folder may outlive its journal. Only the newest study may have no line yet.
    keys = {entry.key for entry in entries}
    return [
        study
        for study in found
        if not keys.isdisjoint(study.roster.keys.values())
        or (study is found[-1] and study.folder == own and not study.roster.is_finished)
    ]


def _entry_for(name: TrialId, roster: Roster, entries: Sequence[Entry]) -> Entry | None:
    """Return the latest line that this study wrote, or else the one that it took over."""
    if name not in roster.rescored:
        return next((e for e in reversed(entries) if e.scoring_keys == roster.scoring_keys), None)
    return next((e for e in reversed(entries) if e.trial.status is not Status.FAILED), None)


def _described_record(journal: Path, study: _Described, entries: Sequence[Entry]) -> Record:
    arrays, notes, roster = None, [], study.roster
    if study.setup["rows"] is not None:
        path = study.folder / Path(study.setup["rows"]).name
        try:
            with path.open("rb") as opened, np.load(opened, allow_pickle=False) as file:
                arrays = dict(file)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error):
            notes = [f"The file of labels {path} is missing or damaged, so only scores are read."]
            warnings.warn(notes[0], JournalWarning, stacklevel=4)
    by_key = defaultdict(list)
    for entry in entries:
        by_key[entry.key].append(entry)
    trials, shelf = [], Shelf()
    with PredictionReader(journal) as reader:
        for name, key in roster.keys.items():
            if (found := _entry_for(name, roster, by_key[key])) is None:
                continue
            kept = None if arrays is None else reader.read(found)
            scores = roster.rescored.get(name, found.trial.scores)
            predictions = kept and shelf.keep(*kept)
            trials.append(replace(found.trial, id=name, scores=scores, predictions=predictions))
        notes += reader.warn_of_losses("keep only their scores")
    setup = with_scored_names(setup_from_json(study.setup, arrays), trials)
    if notes and setup.tuned_for:
        notes.append("Without all predictions, thresholds cannot be tuned: scores are untuned.")
    if notes:
        error = "auto" if setup.error == "rows" else setup.error
        setup = replace(setup, notes=(*setup.notes, *notes), tuned_for=None, error=error)
    if setup.tuned_for and setup.metrics[setup.tuned_for].needs_model:
        note = "Its thresholds were tuned by a scorer that no journal holds: scores are untuned."
        setup = replace(setup, notes=(*setup.notes, note), tuned_for=None)
    is_partial = not roster.is_finished or len(trials) < len(roster.keys)
    record = Record.of(setup, list(roster.keys), trials, roster.follow_ups, is_partial=is_partial)
    return replace(record, chosen=roster.chosen)
