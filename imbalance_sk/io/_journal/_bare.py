"""Studies from a journal's lines alone: version 1's, and those whose folder is lost."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from imbalance_sk.io._journal._lines import Entry
from imbalance_sk.io._layout import with_bins
from imbalance_sk.io._outside import MOST_SPLITS_TAKEN_AS_FOLDS, outside_record, scored_names
from imbalance_sk.metrics import METRIC_NAMES
from imbalance_sk.trials import Record, Status, TrialId


def _place(entry: Entry) -> tuple[str, int, int]:
    return repr(sorted(entry.params.items())), entry.trial.id.split, entry.trial.id.repeat


def group_into_studies(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Begin a new study where the seed or the metrics change, or a finished trial comes again."""
    studies: list[dict[tuple[str, int, int], Entry]] = []
    current: tuple[object, ...] = ()
    metrics: set[str] = set()
    for entry in entries:
        # Version 1 knew only one grid, so other parameters mean another study.
        signature = entry.study_seed, entry.version == 1 and sorted(entry.params)
        names = set(entry.trial.scores)
        earlier = studies[-1].get(_place(entry)) if studies else None
        comes_again = (
            earlier is not None
            and earlier.address != entry.address
            and earlier.trial.status is not Status.FAILED
        )
        has_other_metrics = names and metrics and names != metrics
        if signature != current or comes_again or has_other_metrics:
            studies.append({})
            current, metrics = signature, set()
        metrics = names or metrics
        studies[-1][_place(entry)] = entry
    return [list(study.values()) for study in studies]


def bare_record(entries: Sequence[Entry], cause: str) -> Record:
    layout = with_bins([entry.params for entry in entries], {}, may_be_grids=True)
    trials = [
        replace(entry.trial, id=TrialId(candidate, *entry.trial.id[1:]))
        for entry, candidate in zip(entries, layout.candidates, strict=True)
    ]
    metrics = scored_names(trials) or ["score"]
    notes, primary = [cause], entries[-1].primary
    if primary is None or primary not in metrics:
        # Scoring keys list the metrics that were asked for, in the order of asking.
        asked = [name for name in entries[-1].scoring_keys if name in metrics]
        unusual = [name for name in metrics if name not in METRIC_NAMES]
        primary = [*asked, *unusual, "macro_f1"][0]
        notes = [f"{cause} It does not name its primary metric, so {primary} is taken."]
    n_splits = max(trial.id.split for trial in trials) + 1
    overlap = None
    if n_splits > MOST_SPLITS_TAKEN_AS_FOLDS:
        overlap = 0.25
        notes.append(f"Its {n_splits} splits are taken to test a fifth of the rows each.")
    record = outside_record(layout.grid, trials, primary, overlap=overlap, notes=notes)
    setup = replace(record.setup, seed=entries[-1].study_seed, versions=entries[-1].libraries)
    if cells := [int(trial.confusion.cells.max()) for trial in trials if trial.confusion]:
        note = "Classes are numbered in the order of their sorted labels."
        classes = np.arange(math.isqrt(max(cells)) + 1)
        setup = replace(setup, classes=classes, notes=(*setup.notes, note))
    return replace(record, setup=setup)
