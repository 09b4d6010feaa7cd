"""scikit-learn's `cv_results_` as a study."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from imbalance_sk._arguments import check_option
from imbalance_sk._types import Estimator, Rows
from imbalance_sk.design import Candidate, Grid
from imbalance_sk.io._frames import binned, read_settings, trials_of
from imbalance_sk.io._outside import grid_of_settings, outside_record
from imbalance_sk.trials import Record

_SPLIT_COLUMN = re.compile(r"split(\d+)_test_(.+)")


def record_from_cv_results(
    source: Estimator | Mapping[str, Rows] | pd.DataFrame, metric: str | None, overlap: float | None
) -> Record:
    search = None if isinstance(source, Mapping | pd.DataFrame) else source
    if search is not None and not hasattr(search, "cv_results_"):
        raise TypeError(
            "source must be a fitted search, or its cv_results_ as a dict or a DataFrame, got "
            f"{type(source).__name__}."
        )
    table = pd.DataFrame(source if search is None else search.cv_results_)
    found = [match for name in table if (match := _SPLIT_COLUMN.fullmatch(str(name)))]
    parameters = {c: c.removeprefix("param_") for c in map(str, table) if c.startswith("param_")}
    if not found or not (parameters or "params" in table):
        raise ValueError(
            "source must have the columns of cv_results_: 'param_<name>' or 'params', and "
            f"'split0_test_<metric>', 'split1_test_<metric>' and so on. It has {list(table)}. "
            "For another table, use Study.from_frame."
        )
    notes = []
    if "iter" in table and "n_resources" in table:
        table = table[table["iter"] == table["iter"].min()]
        notes.append("Only the first round of halving is used, since later ones are selected.")

    keys = list(dict.fromkeys(match[2] for match in found))
    names = dict(zip(keys, keys, strict=True))
    if keys == ["score"] and isinstance(scoring := getattr(search, "scoring", None), str):
        names = {"score": scoring}
    refit = getattr(search, "refit", None)
    primary = metric or (refit if isinstance(refit, str) and refit in keys else keys[0])
    check_option("metric", primary := names.get(primary, primary), names.values())

    n_splits = max(int(match[1]) for match in found) + 1
    columns = {
        names[key]: table.reindex(columns=[f"split{i}_test_{key}" for i in range(n_splits)])
        for key in keys
    }
    grid, candidates, bin_notes = _candidates(table, parameters, search)
    trials = trials_of(
        [candidate for candidate in candidates for _ in range(n_splits)],
        np.tile(np.arange(n_splits), len(table)),
        {name: frame.to_numpy(float).ravel() for name, frame in columns.items()},
    )
    if overlap is None and search is not None:
        overlap = _overlap_of(search.cv, n_splits)
    record = outside_record(
        grid, trials, list(columns), primary, overlap=overlap, notes=notes + bin_notes
    )
    recipe = {"Estimator": " ".join(repr(search.estimator).split())} if search is not None else {}
    return replace(record, setup=replace(record.setup, recipe=recipe))


def _candidates(
    table: pd.DataFrame, parameters: Mapping[str, str], search: Estimator | None
) -> tuple[Grid, list[Candidate], list[str]]:
    if "params" in table and all(isinstance(params, Mapping) for params in table["params"]):
        settings = table["params"].tolist()
        if (param_grid := getattr(search, "param_grid", None)) is not None:
            grid = Grid.of(param_grid)
            # Halving over a parameter adds that parameter to the settings.
            own = ({k: v for k, v in s.items() if k in grid.parameters} for s in settings)
            return grid.described(), [grid.find(s, exactly=True) for s in own], []
    else:
        present = None
        if "params" in table:  # its text still tells a parameter that is None from an absent one
            texts = table["params"].astype(str)
            present = {
                name: texts.str.contains(f"'{name}': ", regex=False).to_numpy()
                for name in parameters.values()
            }
        settings = read_settings(table[list(parameters)].rename(columns=parameters), present)
    settings, notes = binned(settings)
    return *grid_of_settings(settings), notes


def _overlap_of(cv: object, n_splits: int) -> float | None:
    """Ask a splitter for its test size over its training size, where that needs no data."""
    if n_splits == 1:
        return 0.0
    if isinstance(cv, list | tuple):
        return sum(len(test) for _, test in cv) / sum(len(train) for train, _ in cv)
    name = type(cv).__name__
    if cv is None or isinstance(cv, int) or name.endswith(("KFold", "OneOut", "OneGroupOut")):
        return 1 / (n_splits / getattr(cv, "n_repeats", 1) - 1)
    if name == "TimeSeriesSplit":
        return 2 / (n_splits + 1)
    if name.endswith("ShuffleSplit"):
        test, train = getattr(cv, "test_size", None), getattr(cv, "train_size", None)
        if test is None and train is None:
            test = 0.2 if name.startswith("Group") else 0.1
        if isinstance(test, float) and not isinstance(train, int):
            return test / (train or 1 - test)
        if isinstance(train, float) and test is None:
            return (1 - train) / train
        if isinstance(test, int) and isinstance(train, int):
            return test / train
    return None
