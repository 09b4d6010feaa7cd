"""The report's tables, as rows of text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from imbalance_sk._levels import short_names
from imbalance_sk.analysis import Results, shortlist_table
from imbalance_sk.reporting._format import listed, number, size_of
from imbalance_sk.stats import Evidence
from imbalance_sk.trials import Status

_MOST_ROWS = 200
_MOST_CANDIDATES = 8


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


def anova_rows(table: pd.DataFrame, found: Sequence[Evidence]) -> Table:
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
    words = {"Effect": table["Source"], "Evidence": [*found, ""]}
    return _as_table(pd.DataFrame(words | numbers), list(numbers))


def shortlist_rows(results: Results) -> Table:
    table, record = shortlist_table(results.decision, _MOST_CANDIDATES), results.record
    codes, grid = record.codes[table.index], results.setup.grid
    mark = np.where(table["tied_with_best"], "tied", "")
    numbers = {
        "Estimate": table["estimate"],
        "Raw score": table["score"],
        "Loses at most": table["loss_high"],
    }
    n_trials = results.findings.record.ran.sum(axis=(1, 2))[table.index]
    if np.ptp(n_trials):
        numbers["Trials"] = n_trials
    if table["fit_time"].any():
        numbers["Seconds a fit"] = table["fit_time"]
    short = short_names(grid.parameters)
    levels = {
        short[name]: grid.column(name, codes, labels=True).filled("").astype(str)
        for name in grid.parameters
    }
    own = pd.DataFrame({"": np.where(table["winner"], "winner", mark), **numbers})
    return _as_table(pd.concat([own, pd.DataFrame(levels, table.index)], axis=1), list(numbers))


def metric_rows(results: Results) -> Table:
    """Baselines that score alike, as under a ranking metric, are shown once."""
    means = results.winner_means
    frame = pd.DataFrame({"Winner": means["mean"]})
    baselines = means.drop(columns="mean")
    guesses = baselines.drop(columns="always_rare", errors="ignore")
    if not guesses.empty:
        frame["Guessing"] = guesses.max(axis=1)
    if "always_rare" in baselines:
        is_news = ~np.isclose(baselines["always_rare"], frame["Guessing"])
        frame["Flagging every row"] = baselines["always_rare"].astype(object).where(is_news, "")
    if (held_out := results.record.evaluation) is not None:
        names = {"value": "Held-out rows", "low": "from", "high": "to"}
        frame = frame.join(held_out.rename(columns=names)[list(names.values())])
    return _as_table(frame.reset_index(names="Metric"), list(frame.columns))


def class_rows(results: Results) -> Table:
    truth, report = results.setup.truth, results.class_report()
    n_rows = report["support"] if truth is None else truth.class_sizes()
    report = report.iloc[np.argsort(n_rows, kind="stable")].rename(columns={"support": "test rows"})
    if truth is None or truth.weights is None:
        report["test rows"] = report["test rows"].round().astype(int)
    return _as_table(report.reset_index(), list(report.columns))


def trouble_rows(results: Results) -> Table:
    groups: dict[tuple[Status, tuple[int, ...]], list[str]] = {}
    for trial in results.findings.record.trials:
        if trial.status is not Status.OK or trial.message:
            groups.setdefault((trial.status, trial.id.candidate), []).append(trial.message)
    rows = [
        (
            status.value,
            len(messages),
            listed(results.setup.grid.labels(candidate)),
            messages[0][:500],
        )
        for (status, candidate), messages in sorted(groups.items())
    ]
    frame = pd.DataFrame(rows, columns=["Status", "Trials", "Candidate", "Message"])
    return _as_table(frame, ["Trials"])


def recipe_rows(results: Results) -> list[tuple[str, str]]:
    setup, analysis = results.setup, results.findings.analysis
    recipe = dict(setup.recipe)
    rows = [("Estimator", recipe.pop("Estimator", ""))]
    rows += [
        (str(f.name), "; ".join(map(str, f.levels))) for f in setup.grid.factors if f.is_tested
    ]
    rows.append(("Design", f"{setup.scheme.name}: {size_of(results)}"))
    if setup.scheme.is_complete and results.record.follow_ups:
        rows.append(
            ("Confirmation runs", str(len({n.candidate for n in results.record.follow_ups})))
        )
    rows += [
        ("Model", f"order {analysis.order}, {analysis.error} error"),
        *recipe.items(),
        ("random_state", "" if setup.seed is None else str(setup.seed)),
        ("Minority", ", ".join(map(str, setup.minority_labels))),
        ("Versions", ", ".join(f"{name} {value}" for name, value in setup.versions.items())),
    ]
    return [(name, value) for name, value in rows if value]
