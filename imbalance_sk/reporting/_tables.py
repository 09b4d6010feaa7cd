"""The report's tables, as rows of text."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from imbalance_sk._levels import describe_level
from imbalance_sk.reporting._verdict import number, settings_of, size_of
from imbalance_sk.stats import evidence

_MOST_ROWS = 200
_MOST_CANDIDATES = 15


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    n_left_out: int


def _as_table(frame: pd.DataFrame, numeric: list[str], n_rows: int = _MOST_ROWS) -> Table:
    shown = frame.head(n_rows)
    columns = [
        [number(v) if name in numeric and isinstance(v, float) else str(v) for v in column.tolist()]
        for name, column in shown.items()
    ]
    return Table(
        [str(name) for name in frame.columns],
        [list(row) for row in zip(*columns, strict=True)],
        [name in numeric for name in frame.columns],
        len(frame) - len(shown),
    )


def anova_rows(table: pd.DataFrame, alpha: float) -> Table:
    def formatted(name: str, spec: str) -> list[str]:
        return ["" if np.isnan(value) else format(value, spec) for value in table[name]]

    numbers = {
        "Share": formatted("n2", ".1%"),
        "p": formatted("p_unc", ".2g"),
        "Holm p": formatted("p_corr", ".2g"),
        "F": formatted("F", ".2f"),
        "DF": formatted("DF", ".0f"),
        "Error DF": formatted("DF_error", ".0f"),
        "SS": formatted("SS", ".3g"),
        "Partial η²": formatted("np2", ".2f"),
    }
    words = {"Effect": table["Source"], "Evidence": [*evidence(table, alpha), ""]}
    return _as_table(pd.DataFrame(words | numbers), list(numbers))


def candidate_rows(search: Any) -> Table:
    metric, found = search.primary_metric_, search.cv_results_
    key = metric if search.multimetric_ else "score"
    levels = search.results_.drop_duplicates("candidate").filter(regex="^param_")
    scores = {
        "Rank": found[f"rank_test_{key}"],
        metric: found[f"mean_test_{key}"],
        "SD": found[f"std_test_{key}"],
    }
    ties = {"Tied with best": np.where(found["tied_with_best"], "yes", "no")}
    levels = levels.rename(columns=lambda name: name.removeprefix("param_")).astype(str)
    frame = pd.concat([pd.DataFrame(scores | ties), levels.reset_index(drop=True)], axis=1)
    ranked = frame.iloc[np.argsort(scores["Rank"], kind="stable")]
    return _as_table(ranked, list(scores), _MOST_CANDIDATES)


def metric_rows(search: Any) -> Table:
    results = search.results_
    winner = results.loc[results["candidate"] == search.best_index_, list(search.anovas_)].mean()
    frame = winner.to_frame("Best candidate").join(search.baselines_.T)
    return _as_table(frame.reset_index(names="Metric"), list(frame.columns))


def class_rows(search: Any) -> Table:
    report = search.class_report()
    report = report.sort_values("support", kind="stable").rename(columns={"support": "test rows"})
    return _as_table(report.reset_index(), list(report.columns))


def trouble_rows(search: Any) -> Table:
    trials = search.results_[search.results_["status"] != "ok"]
    groups = trials.groupby(["status", "candidate"])
    rows = [
        (status, len(group), settings_of(group.iloc[0]), group["message"].iloc[0][:500])
        for (status, _), group in groups
    ]
    frame = pd.DataFrame(rows, columns=["Status", "Trials", "Candidate", "Message"])
    return _as_table(frame, ["Trials"])


def recipe_rows(search: Any) -> list[tuple[str, str]]:
    own_list = not isinstance(search.design, str)
    cv = search.cv if hasattr(search.cv, "split") or isinstance(search.cv, int | None) else "a list"
    n_confirmations = search.cv_results_["confirmation"].sum()
    return [
        ("Estimator", " ".join(repr(search.estimator).split())),
        *((str(k), "; ".join(map(describe_level, v))) for k, v in search.param_grid.items()),
        ("Design", f"{'a list of candidates' if own_list else search.design}: {size_of(search)}"),
        *([("Confirmation runs", str(n_confirmations))] if n_confirmations else []),
        ("Model", f"order {search.analysis_.order}, {search.analysis_.error} error"),
        ("cv", "the default five folds" if cv is None else " ".join(str(cv).split())),
        ("random_state", str(search.seed_)),
        *([("Minority", ", ".join(map(str, search.minority_)))] if search.minority_ else []),
        ("Versions", ", ".join(f"{name} {number}" for name, number in search.versions_.items())),
    ]
