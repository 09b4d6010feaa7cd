"""A study's setup and its list of trials, as files without pickles."""

import hashlib
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from imbalance_sk._files import write_whole
from imbalance_sk.design import Factor, Grid
from imbalance_sk.io._journal._lines import (
    FORMAT_VERSION,
    label_as_json,
    scores_as_json,
    scores_from_json,
)
from imbalance_sk.metrics import Truth, metric_as_data, metric_from_data
from imbalance_sk.trials import SCHEMES, Setup, TrialId

_PLAIN_FIELDS = (
    *("primary", "n_splits", "n_repeats", "overlap", "minority_is_named", "tuned_for"),
    *("order", "error", "alpha", "seed", "recipe", "versions"),
)


@dataclass(frozen=True)
class Roster:
    """The trials that a study has named so far, and the lines that hold them.

    Attributes
    ----------
    keys : mapping
        Each named trial's key, in the order of naming.
    scoring_keys : mapping
        A line with these was scored as this study scores.
    rescored : mapping
        This study's scores of the trials that it took over from one that scored otherwise.
    """

    keys: Mapping[TrialId, str]
    follow_ups: frozenset[TrialId]
    scoring_keys: Mapping[str, str]
    rescored: Mapping[TrialId, Mapping[str, float]]
    is_finished: bool = False
    chosen: int | None = None


def write_target(folder: Path, setup: Setup) -> str | None:
    """Write the labels, splits and weights, under a name that equal ones share."""
    if setup.truth is None:
        return None
    arrays = {
        "values": setup.truth.values,
        "tests": np.concatenate(setup.tests),
        "test_sizes": np.array([len(rows) for rows in setup.tests]),
        "training": setup.training,
    }
    if setup.truth.units is not None:
        arrays["units"] = setup.truth.units
    for i, weights in enumerate(_distinct_weights(setup)):
        arrays[f"weights_{i}"] = weights
    digest = hashlib.sha256(repr([(k, a.shape, a.dtype.str) for k, a in arrays.items()]).encode())
    for array in arrays.values():
        digest.update(array.tobytes())
    name, content = f"rows-{digest.hexdigest()[:16]}.npz", io.BytesIO()
    # Differences of row numbers compress to almost nothing.
    np.savez_compressed(content, **arrays | {"tests": np.diff(arrays["tests"], prepend=0)})  # type: ignore[arg-type]
    write_whole(folder / name, content.getvalue())
    return name


def _distinct_weights(setup: Setup) -> list[np.ndarray]:
    assert setup.truth is not None
    params = [setup.truth.params, *setup.params.values()]
    weights = (p.get("sample_weight") for p in params)
    return list({id(w): w for w in weights if w is not None}.values())


def setup_as_json(setup: Setup, target_file: str | None) -> dict[str, object]:
    weights = [id(w) for w in _distinct_weights(setup)] if setup.truth else []

    def position(params: Mapping[str, object]) -> int | None:
        key = id(params.get("sample_weight"))
        return weights.index(key) if key in weights else None

    def labels(values: Sequence[object]) -> list[object]:
        return [label_as_json(value) for value in values]

    factors = [
        vars(factor) | {"levels": labels(factor.levels), "labels": labels(factor.labels)}
        for factor in setup.grid.factors
    ]
    metrics = [
        {"name": name, "metric": metric_as_data(m), "weights": position(setup.params_of(m))}
        for name, m in setup.metrics.items()
    ]
    return {
        **{name: getattr(setup, name) for name in _PLAIN_FIELDS},
        "kind": setup.scheme.name,
        "error_score": label_as_json(float(setup.error_score)),
        "notes": setup.notes,
        "factors": factors,
        "products": setup.grid.products,
        "metrics": metrics,
        "classes": None if setup.classes is None else labels(setup.classes.tolist()),
        "minority": setup.minority,
        "rows": target_file,
        "weights": position(setup.truth.params) if setup.truth else None,
    }


def write_description(
    path: Path, started: float, setup: Mapping[str, object], roster: Roster
) -> None:
    candidates = {c: i for i, c in enumerate(dict.fromkeys(name.candidate for name in roster.keys))}
    trials = [
        [
            candidates[name.candidate],
            name.split,
            name.repeat,
            name in roster.follow_ups,
            key,
            scores_as_json(roster.rescored[name]) if name in roster.rescored else None,
        ]
        for name, key in roster.keys.items()
    ]
    content = {
        "version": FORMAT_VERSION,
        "started": started,
        "finished": roster.is_finished,
        "chosen": roster.chosen,
        "setup": setup,
        "scoring_keys": roster.scoring_keys,
        "candidates": list(candidates),
        "trials": trials,
    }
    write_whole(
        path, json.dumps(content, allow_nan=False, separators=(",", ":"), default=_plain).encode()
    )


def _plain(value: np.generic) -> object:
    return value.item()


def roster_from_json(content: Mapping[str, Any]) -> Roster:
    candidates = [tuple(codes) for codes in content["candidates"]]
    keys, follow_ups, rescored = {}, set(), {}
    for candidate, split, repeat, is_follow_up, key, scores in content["trials"]:
        name = TrialId(candidates[candidate], split, repeat)
        keys[name] = key
        if is_follow_up:
            follow_ups.add(name)
        if scores is not None:
            rescored[name] = scores_from_json(scores)
    return Roster(
        keys,
        frozenset(follow_ups),
        content["scoring_keys"],
        rescored,
        content["finished"],
        content["chosen"],
    )


def setup_from_json(fields: Mapping[str, Any], arrays: Mapping[str, np.ndarray] | None) -> Setup:
    """`arrays` holds the file that `fields["rows"]` names, if it could be read."""

    def params(position: int | None) -> dict[str, np.ndarray]:
        unweighted = position is None or arrays is None
        return {} if unweighted else {"sample_weight": weights[position]}  # type: ignore[index]

    weights = {
        int(k.removeprefix("weights_")): a for k, a in (arrays or {}).items() if "weights" in k
    }
    classes = None if fields["classes"] is None else np.array(fields["classes"])
    truth, tests, training = None, [], np.empty(0)
    if arrays is not None:
        tests = np.split(np.cumsum(arrays["tests"]), np.cumsum(arrays["test_sizes"])[:-1])
        truth = Truth(
            arrays["values"], classes, params(fields["weights"]), units=arrays.get("units")
        )
        training = arrays["training"]
    factors = tuple(
        Factor(**{k: tuple(v) if isinstance(v, list) else v for k, v in factor.items()})  # type: ignore[arg-type]
        for factor in fields["factors"]
    )
    products = tuple(tuple(map(tuple, product)) for product in fields["products"])
    metrics = {m["name"]: metric_from_data(m["metric"]).named(m["name"]) for m in fields["metrics"]}
    return Setup(
        Grid(factors, products),
        metrics,
        scheme=SCHEMES[fields["kind"]],
        truth=truth,
        tests=tuple(tests),
        training=training,
        params={m["name"]: params(m["weights"]) for m in fields["metrics"]},
        classes=classes,
        minority=tuple(fields["minority"]),
        error_score=float(fields["error_score"]),
        notes=tuple(fields["notes"]),
        **{name: fields[name] for name in _PLAIN_FIELDS},
    )
