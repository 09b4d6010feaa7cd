"""A journal's studies, read without a lock and without running any user's code."""

import warnings
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from imbalance_sk.exceptions import JournalError, JournalWarning
from imbalance_sk.io._journal._bare import bare_record, group_into_studies
from imbalance_sk.io._journal._description import Description, Roster, read_description
from imbalance_sk.io._journal._folder import (
    PredictionReader,
    folder_named_in,
    folder_of,
    predictions_path,
)
from imbalance_sk.io._journal._lines import Entry, read_entries
from imbalance_sk.io._journal._setup import setup_from_json
from imbalance_sk.stats import ERROR_TERMS
from imbalance_sk.trials import Record, Shelf, Status, Trial, TrialId, with_scored_names


def record_from_journal(path: str | PathLike[str], position: int) -> Record:
    journal = Path(path).expanduser().resolve()
    if not journal.is_file():
        raise JournalError(f"path={str(path)!r} names no file. Pass a search's journal.")
    entries = read_entries(journal)
    described = _descriptions(journal, entries)
    studies: list[Path | list[Entry]] = [*_bare_studies(journal, entries, described), *described]
    if not studies:
        raise JournalError(f"The journal {journal} holds no study yet.")
    if not isinstance(position, int) or not -len(studies) <= position < len(studies):
        raise ValueError(
            f"study must be an integer from {-len(studies)} to {len(studies) - 1}, since the "
            f"journal holds {len(studies)}, got {position!r}."
        )
    study = studies[position]
    if isinstance(study, Path):
        return _described_record(journal, study.parent, described[study], entries)
    if study[-1].version == 1:
        return bare_record(study, "This journal has format version 1, without predictions.")
    cause = (
        f"The journal's folder {folder_of(journal)} is missing, or lacks this study. So it has no "
        "predictions, and its scores are those of the default threshold."
    )
    warnings.warn(cause, JournalWarning, stacklevel=3)
    return bare_record(study, cause)


def _descriptions(journal: Path, entries: Sequence[Entry]) -> dict[Path, Description]:
    """Return the studies' files in the order in which they started."""
    own = folder_of(journal)
    named = {folder_named_in(journal, file) for file in {e.file for e in entries} if file}
    found = {}
    for path in (path for folder in {own, *named} for path in folder.glob("study-*.json")):
        try:
            found[path] = read_description(path.read_bytes())
        except (OSError, ValueError) as error:
            message = f"The file {path} is damaged ({error}), so it is passed over."
            warnings.warn(message, JournalWarning, stacklevel=4)
    paths = sorted(found, key=lambda path: found[path].started)
    addresses = {entry.address for entry in entries}

    def belongs(path: Path) -> bool:
        """A folder may outlive its journal. Only the newest study may have no line yet."""
        is_starting = path == paths[-1] and path.parent == own and not found[path].is_finished
        return is_starting or not addresses.isdisjoint(found[path].roster.addresses.values())

    return {path: found[path] for path in paths if belongs(path)}


def _bare_studies(
    journal: Path, entries: Sequence[Entry], described: Mapping[Path, Description]
) -> list[list[Entry]]:
    """Return the studies that only their lines tell of."""
    identities = {path.stem.split("-")[1] for path in described}
    claimed = {a for study in described.values() for a in study.roster.addresses.values()}

    def is_undescribed(entry: Entry) -> bool:
        if entry.study:
            return entry.study not in identities
        return entry.version == 1 or entry.address not in claimed

    def has_lost_its_file(entry: Entry) -> bool:
        """The other lines that no study claims are those of `plan`, or of a spot check."""
        if entry.study or entry.version == 1 or not described:
            return True
        return entry.file is not None and not predictions_path(journal, entry.file).exists()

    studies = group_into_studies(list(filter(is_undescribed, entries)))
    return [study for study in studies if any(map(has_lost_its_file, study))]


def trial_for(name: TrialId, roster: Roster, lines: Sequence[Entry]) -> tuple[Trial, Entry] | None:
    """Return the latest line that this study wrote, or else the one that it scored anew."""
    for entry in reversed(lines):
        if name not in roster.rescored and entry.scoring_keys == roster.scoring_keys:
            return entry.trial, entry
        if name in roster.rescored and entry.trial.status is not Status.FAILED:
            scores, message = roster.rescored[name]
            return replace(entry.trial, scores=scores, message=message, own_names=()), entry
    return None


def _described_record(
    journal: Path, folder: Path, study: Description, entries: Sequence[Entry]
) -> Record:
    arrays, notes, roster = None, [], study.roster
    if study.setup["rows"] is not None:
        path = folder / Path(study.setup["rows"]).name
        try:
            with path.open("rb") as opened, np.load(opened, allow_pickle=False) as file:
                arrays = dict(file)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error):
            notes = [f"The file of labels {path} is missing or damaged, so only scores are read."]
            warnings.warn(notes[0], JournalWarning, stacklevel=4)
    by_address = defaultdict(list)
    for entry in entries:
        by_address[entry.address].append(entry)
    trials, shelf = [], Shelf()
    with PredictionReader(journal) as reader:
        for name, address in roster.addresses.items():
            if (found := trial_for(name, roster, by_address[address])) is None:
                continue
            trial, entry = found
            kept = None if arrays is None else reader.read(entry)
            trials.append(replace(trial, id=name, predictions=kept and shelf.keep(*kept)))
        notes += reader.warn_of_losses("keep only their scores")
    setup = with_scored_names(setup_from_json(study.setup, arrays), trials)
    if notes and setup.tuned_for:
        notes.append("Without all predictions, thresholds cannot be tuned: scores are untuned.")
    if notes:
        setup = replace(setup, notes=(*setup.notes, *notes), tuned_for=None)
        if setup.error != "auto" and ERROR_TERMS[setup.error].reads_rows:
            setup = replace(setup, error="auto")
    is_partial = not study.is_finished or len(trials) < len(roster.addresses)
    tunings = () if is_partial else study.tunings
    if setup.tuned_for and setup.metrics[setup.tuned_for].needs_model and not tunings:
        note = "The journal lacks the thresholds that your own scorer picks: scores are untuned."
        setup = replace(setup, notes=(*setup.notes, note), tuned_for=None)
    named = list(roster.addresses)
    record = Record.of(setup, named, trials, roster.follow_ups, is_partial=is_partial)
    return replace(record, chosen=study.chosen, evaluation=study.evaluation, tunings=tunings)
