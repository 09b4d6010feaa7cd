"""The journal's lines, one a trial. The format is in docs/journal.md."""

import functools
import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from imbalance_sk._levels import Label
from imbalance_sk.exceptions import JournalError
from imbalance_sk.metrics import Confusion
from imbalance_sk.trials import Extent, Status, Trial, TrialId

FORMAT_VERSION = 2
_FORMAT = "imbalance_sk.journal"
_OPENING = json.dumps({"format": _FORMAT})[:-1].encode()


@dataclass(frozen=True, slots=True)
class Entry:
    """One line. Its trial has no candidate and no predictions until a study claims it.

    The attributes are the fields of docs/journal.md. `study` is None in lines that lack it.
    """

    key: str
    study_seed: int
    params: Mapping[str, Label]
    trial: Trial
    libraries: Mapping[str, str]
    scoring_keys: Mapping[str, str] = field(default_factory=dict)
    keep: str | bool = False
    budget: int | None = None
    file: str | None = None
    extent: Extent | None = None
    version: int = FORMAT_VERSION
    study: str | None = None
    primary: str | None = None
    lineage: str = ""
    shows_change: bool = False

    @property
    def address(self) -> str:
        return address_of(self.key, self.lineage)


def address_of(key: str, lineage: str) -> str:
    """Return what a study calls a line by. Lines of one key may be of several lineages."""
    return f"{key}/{lineage}" if lineage else key


def label_as_json(label: object) -> object:
    if isinstance(label, float):
        return label if math.isfinite(label) else str(label)
    return label if isinstance(label, str | int) else str(label)


def scores_as_json(scores: Mapping[str, float]) -> dict[str, float | None]:
    return {name: None if math.isnan(score) else score for name, score in scores.items()}


def scores_from_json(scores: Mapping[str, float | None]) -> dict[str, float]:
    return {name: math.nan if score is None else score for name, score in scores.items()}


def line_of(entry: Entry) -> bytes:
    trial, confusion = entry.trial, entry.trial.confusion
    fields = {
        "format": _FORMAT,
        "version": FORMAT_VERSION,
        "key": entry.key,
        "lineage": entry.lineage,
        "shows_change": entry.shows_change,
        "study": entry.study,
        "study_seed": entry.study_seed,
        "params": {name: label_as_json(label) for name, label in entry.params.items()},
        "split": trial.id.split,
        "repeat": trial.id.repeat,
        "seed": trial.seed,
        "status": trial.status,
        "message": trial.message,
        "fit_time": trial.fit_time,
        "score_time": trial.score_time,
        "scores": scores_as_json(trial.scores),
        "primary": entry.primary,
        "own_names": trial.own_names,
        "confusion": confusion and {k: v.tolist() for k, v in confusion._asdict().items()},
        "predictions": entry.extent and {"file": entry.file, **asdict(entry.extent)},
        "scoring_keys": entry.scoring_keys,
        "keep_predictions": entry.keep,
        "max_trials": entry.budget,
        "libraries": entry.libraries,
        "runtime": trial.runtime,
    }
    return json.dumps(fields, allow_nan=False).encode() + b"\n"


@functools.lru_cache(maxsize=64)
def _shared(items: tuple[tuple[str, str], ...]) -> Mapping[str, str]:
    """Thousands of lines repeat the same few mappings."""
    return dict(items)


def _entry_of(fields: dict[str, Any], path: Path) -> Entry:
    if fields["version"] > FORMAT_VERSION:
        raise JournalError(
            f"The journal {path} has format version {fields['version']}, newer than this "
            f"release's {FORMAT_VERSION}. Upgrade imbalance_sk, or pass another path."
        )
    confusion, kept = fields["confusion"], fields.get("predictions")
    trial = Trial(
        TrialId((), fields["split"], fields["repeat"]),
        Status(fields["status"]),
        fields["fit_time"],
        fields["score_time"],
        scores_from_json(fields["scores"]),
        confusion and Confusion(np.array(confusion["cells"]), np.array(confusion["counts"])),
        message=fields["message"],
        seed=fields["seed"],
        own_names=tuple(fields.get("own_names", ())),
        runtime=_shared(tuple(fields.get("runtime", {}).items())),
    )
    return Entry(
        fields["key"],
        fields["study_seed"],
        fields["params"],
        trial,
        _shared(tuple(fields["libraries"].items())),
        _shared(tuple(fields.get("scoring_keys", {}).items())),
        fields.get("keep_predictions", False),
        fields.get("max_trials"),
        kept and kept["file"],
        kept and Extent(kept["offset"], kept["crc32"], kept["arrays"]),
        fields["version"],
        fields.get("study"),
        fields.get("primary"),
        fields.get("lineage", ""),
        fields.get("shows_change", False),
    )


def read_entries(path: Path) -> list[Entry]:
    """Return all whole lines. A torn last one, from a crash or a running study, is passed over."""
    entries = []
    with path.open("rb") as file:
        if not _OPENING.startswith(file.read(len(_OPENING))):
            raise JournalError(f"{path} is not a journal. Pass another path.")
        file.seek(0)
        for number, line in enumerate(file, 1):
            try:
                entries.append(_entry_of(json.loads(line), path))
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                if not line.endswith(b"\n"):
                    break
                if line.strip():
                    raise JournalError(
                        f"Line {number} of the journal {path} is damaged ({error!r}). "
                        "Delete that line; its trial will run again."
                    ) from None
    return entries
