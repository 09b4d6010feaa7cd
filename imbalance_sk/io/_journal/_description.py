"""The file that describes one study: its set-up, its trials and what it concluded."""

import json
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from imbalance_sk._files import write_whole
from imbalance_sk.exceptions import JournalWarning
from imbalance_sk.io._journal._lines import FORMAT_VERSION, scores_as_json, scores_from_json
from imbalance_sk.io._journal._setup import value_as_json, value_from_json
from imbalance_sk.trials import Record, TrialId, Tuning


class Roster(NamedTuple):
    """The trials that a study has named so far, and the lines that hold them.

    Attributes
    ----------
    addresses : mapping
        Those of the named trials' lines, in the order of naming.
    scoring_keys : mapping
        A line with these was scored as this study scores.
    rescored : mapping
        For trials that this study scored anew, their scores and any scorer's error.
    """

    addresses: Mapping[TrialId, str]
    follow_ups: frozenset[TrialId]
    scoring_keys: Mapping[str, str]
    rescored: Mapping[TrialId, tuple[Mapping[str, float], str]]


class Description(NamedTuple):
    """A study's file, as read. The last three attributes are those of its `Record`."""

    started: float
    setup: Mapping[str, Any]
    roster: Roster
    is_finished: bool
    chosen: int | None
    tunings: tuple[Tuning, ...]
    evaluation: pd.DataFrame | None


class StudyFile(NamedTuple):
    """Where one run has described its study."""

    path: Path
    started: float

    def store_evaluation(self, table: pd.DataFrame) -> None:
        """Add scores on held-out rows, unless the file has gone or is another run's by now."""
        try:
            fields = json.loads(self.path.read_bytes())
            if fields["started"] == self.started:
                fields["evaluation"] = value_as_json(table.to_dict())
                write_whole(self.path, _as_text(fields))
        except FileNotFoundError:
            pass
        except (OSError, ValueError) as error:
            message = f"The evaluation cannot be added to {self.path}: {error}."
            warnings.warn(message, JournalWarning, stacklevel=3)


def description_of(
    started: float, setup: Mapping[str, object], roster: Roster, finished: Record | None
) -> str:
    in_order = dict.fromkeys(name.candidate for name in roster.addresses)
    positions = {candidate: i for i, candidate in enumerate(in_order)}
    trials, messages = [], {}
    for i, (name, address) in enumerate(roster.addresses.items()):
        scores = None
        if name in roster.rescored:
            scores, message = scores_as_json(roster.rescored[name][0]), roster.rescored[name][1]
            if message:
                messages[i] = message
        place = positions[name.candidate], name.split, name.repeat
        trials.append([*place, name in roster.follow_ups, address, scores])
    fields: dict[str, object] = {
        "version": FORMAT_VERSION,
        "started": started,
        "finished": finished is not None,
        "chosen": finished and finished.chosen,
        "setup": setup,
        "scoring_keys": roster.scoring_keys,
        "candidates": list(positions),
        "trials": trials,
        "messages": messages,
    }
    if finished is not None and finished.tunings:
        fields["tunings"] = [
            {
                "thresholds": value_as_json(dict(tuning.thresholds)),
                "scores": value_as_json([tuning.scores.get(name) for name in roster.addresses]),
            }
            for tuning in finished.tunings
        ]
    if finished is not None and finished.evaluation is not None:
        fields["evaluation"] = value_as_json(finished.evaluation.to_dict())
    return _as_text(fields)


def _as_text(fields: Mapping[str, object]) -> str:
    return json.dumps(fields, allow_nan=False, separators=(",", ":"), default=np.generic.item)


def read_description(content: bytes) -> Description:
    """Raise ValueError for a damaged file."""
    try:
        fields = json.loads(content)
        roster, evaluation = _roster_of(fields), None
        if "evaluation" in fields:
            evaluation = pd.DataFrame(value_from_json(fields["evaluation"])).rename_axis("metric")
        return Description(
            fields["started"],
            fields["setup"],
            roster,
            fields["finished"],
            fields["chosen"],
            tuple(_tuning_of(stored, roster) for stored in fields.get("tunings", ())),
            evaluation,
        )
    except (LookupError, TypeError) as error:
        raise ValueError(repr(error)) from error


def _tuning_of(stored: Mapping[str, Any], roster: Roster) -> Tuning:
    by_trial = zip(roster.addresses, value_from_json(stored["scores"]), strict=True)
    scores = {name: found for name, found in by_trial if found is not None}
    return Tuning(value_from_json(stored["thresholds"]), scores)


def _roster_of(fields: Mapping[str, Any]) -> Roster:
    candidates = [tuple(codes) for codes in fields["candidates"]]
    messages = fields.get("messages", {})
    addresses, follow_ups, rescored = {}, set(), {}
    for i, (candidate, split, repeat, is_follow_up, address, scores) in enumerate(fields["trials"]):
        name = TrialId(candidates[candidate], split, repeat)
        addresses[name] = address
        if is_follow_up:
            follow_ups.add(name)
        if scores is not None:
            rescored[name] = scores_from_json(scores), messages.get(str(i), "")
    return Roster(addresses, frozenset(follow_ups), fields["scoring_keys"], rescored)
