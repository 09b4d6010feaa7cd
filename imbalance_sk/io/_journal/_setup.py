"""A study's set-up as JSON, and its rows as arrays, without pickles."""

import hashlib
import io
import math
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from imbalance_sk._files import write_whole
from imbalance_sk.design import Factor, Grid
from imbalance_sk.io._journal._lines import label_as_json
from imbalance_sk.metrics import Truth, metric_as_data, metric_from_data
from imbalance_sk.trials import SCHEMES, Scheme, Setup

_PLAIN_FIELDS = (
    *("primary", "n_splits", "n_repeats", "overlap", "minority_is_named", "tuned_for"),
    *("order", "error", "alpha", "seed", "recipe", "versions"),
)
_TAGGED_TYPES = {"float": float, "dict": dict, "tuple": tuple}


def write_rows(folder: Path, setup: Setup) -> str | None:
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


def setup_as_json(setup: Setup, rows_file: str | None) -> dict[str, object]:
    weights = [id(w) for w in _distinct_weights(setup)] if setup.truth else []

    def position(params: Mapping[str, object]) -> int | None:
        key = id(params.get("sample_weight"))
        return weights.index(key) if key in weights else None

    factors = [
        vars(factor)
        | {
            "levels": list(map(value_as_json, factor.levels)),
            "labels": list(map(value_as_json, factor.labels)),
        }
        for factor in setup.grid.factors
    ]
    metrics = [
        {"name": name, "metric": metric_as_data(m), "weights": position(setup.params_of(m))}
        for name, m in setup.metrics.items()
    ]
    return {
        **{name: getattr(setup, name) for name in _PLAIN_FIELDS},
        "kind": setup.scheme.name,
        "scheme": asdict(setup.scheme),
        "error_score": label_as_json(float(setup.error_score)),
        "notes": setup.notes,
        "select": setup.select,
        "unequal_updates": setup.unequal_updates,
        "factors": factors,
        "products": setup.grid.products,
        "metrics": metrics,
        "classes": None if setup.classes is None else list(map(label_as_json, setup.labels)),
        "minority": setup.minority,
        "rows": rows_file,
        "weights": position(setup.truth.params) if setup.truth else None,
    }


def setup_from_json(fields: Mapping[str, Any], arrays: Mapping[str, np.ndarray] | None) -> Setup:
    """`arrays` holds the file that `fields["rows"]` names, if it could be read."""

    def params(position: int | None) -> dict[str, np.ndarray]:
        if position is None or arrays is None:
            return {}
        return {"sample_weight": arrays[f"weights_{position}"]}

    classes = None if fields["classes"] is None else np.array(fields["classes"])
    truth, tests, training = None, [], np.empty(0)
    if arrays is not None:
        tests = np.split(np.cumsum(arrays["tests"]), np.cumsum(arrays["test_sizes"])[:-1])
        truth = Truth(
            arrays["values"], classes, params(fields["weights"]), units=arrays.get("units")
        )
        training = arrays["training"]
    factors = tuple(
        Factor(
            factor["name"],
            factor["parameter"],
            tuple(map(value_from_json, factor["levels"])),
            tuple(map(value_from_json, factor["labels"])),
            factor["parent"],
            tuple(factor["within"]),
        )
        for factor in fields["factors"]
    )
    products = tuple(tuple(map(tuple, product)) for product in fields["products"])
    metrics = {m["name"]: metric_from_data(m["metric"]).named(m["name"]) for m in fields["metrics"]}
    # Older descriptions name their scheme, and do not hold its traits.
    scheme = Scheme(**fields["scheme"]) if "scheme" in fields else SCHEMES[fields["kind"]]
    return Setup(
        Grid(factors, products),
        metrics,
        scheme=scheme,
        truth=truth,
        tests=tuple(tests),
        training=training,
        params={m["name"]: params(m["weights"]) for m in fields["metrics"]},
        classes=classes,
        minority=tuple(fields["minority"]),
        error_score=float(fields["error_score"]),
        notes=tuple(fields["notes"]),
        select=fields.get("select", "best"),
        unequal_updates=tuple(fields.get("unequal_updates", ())),
        **{name: fields[name] for name in _PLAIN_FIELDS},
    )


def value_as_json(value: object) -> object:
    """Tag the plain values that JSON would change or refuse."""
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if isinstance(value, dict):
        return {"dict": [value_as_json(list(pair)) for pair in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": value_as_json(list(value))}
    if isinstance(value, list):
        return list(map(value_as_json, value))
    return value


def value_from_json(stored: Any) -> Any:
    if isinstance(stored, list):
        return list(map(value_from_json, stored))
    if isinstance(stored, dict):
        [(tag, content)] = stored.items()
        return _TAGGED_TYPES[tag](value_from_json(content))
    return stored
