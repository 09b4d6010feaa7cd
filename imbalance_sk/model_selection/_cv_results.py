"""A study as `GridSearchCV`'s `cv_results_`."""

from collections.abc import Mapping

import numpy as np

from imbalance_sk._types import Rows
from imbalance_sk.analysis import Results, with_error_scores
from imbalance_sk.design import Grid


def _mean_and_spread(
    values: np.ndarray, ran: np.ndarray, axis: int
) -> tuple[np.ndarray, np.ndarray]:
    """Pass over trials that did not run, but not over those that scored NaN."""
    n = np.where(ran.any(axis=axis), ran.sum(axis=axis), np.nan)
    mean = np.where(ran, values, 0).sum(axis=axis) / n
    deviations = np.where(ran, values - np.expand_dims(mean, axis), 0)
    return mean, np.sqrt(np.square(deviations).sum(axis=axis) / n)


def cv_results(results: Results, grid: Grid, keys: Mapping[str, str]) -> dict[str, Rows]:
    """`grid` holds the levels as objects, and `keys` maps the table's suffixes to metrics."""
    record = results.record
    ran, n_candidates = record.ran, len(record.candidates)
    ran_split = np.asarray(ran.any(axis=2))
    table: dict[str, Rows] = {}
    for name in ("fit_time", "score_time"):
        times = record.cube([getattr(trial, name) for trial in record.trials])
        summary = _mean_and_spread(
            times.reshape(n_candidates, -1), ran.reshape(n_candidates, -1), 1
        )
        table[f"mean_{name}"], table[f"std_{name}"] = summary
    for name in grid.parameters:
        column = grid.column(name, record.codes, labels=False)
        levels = column.compressed().tolist()
        if levels and all(
            isinstance(level, int | float | np.number | np.bool_) for level in levels
        ):
            column = np.ma.MaskedArray(column.filled(levels[0]).tolist(), column.mask)
        table[f"param_{name}"] = column
    table["params"] = [grid.params(candidate) for candidate in record.candidates]

    def by_split(metric: str) -> np.ndarray:
        return _mean_and_spread(
            record.cube(with_error_scores(record, results.scores[metric])), ran, 2
        )[0]

    with np.errstate(invalid="ignore"):  # error_score may be infinite
        for key, metric in keys.items():
            scores = by_split(metric)
            table |= {f"split{i}_test_{key}": column for i, column in enumerate(scores.T)}
            summary = _mean_and_spread(scores, ran_split, 1)
            table[f"mean_test_{key}"], table[f"std_test_{key}"] = summary
            table[f"rank_test_{key}"] = results.findings_of(metric).ranks.copy()
        for metric in results.setup.metrics:
            if f"mean_test_{metric}" not in table:
                table[f"mean_test_{metric}"] = _mean_and_spread(by_split(metric), ran_split, 1)[0]
    planned = {trial.id.candidate for trial in record.planned().trials}
    table["confirmation"] = np.array([c not in planned for c in record.candidates])
    table["tied_with_best"] = results.decision.ties.copy()
    return table
