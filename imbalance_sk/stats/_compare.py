"""Effects of several studies side by side."""

from collections.abc import Hashable, Mapping
from typing import Protocol, runtime_checkable

import pandas as pd

from imbalance_sk._types import Scorer
from imbalance_sk.stats._anova import FactorialAnova


@runtime_checkable
class Analysable(Protocol):
    """A `Study`, or a fitted search."""

    def analyze(self, metric: str | Scorer | None = None) -> FactorialAnova: ...


def analysis_of(
    study: Analysable | FactorialAnova, metric: str | Scorer | None = None
) -> FactorialAnova:
    """Return the analysis of a study, or the analysis itself."""
    if isinstance(study, Analysable):
        return study.analyze(metric)
    if not isinstance(study, FactorialAnova):
        raise TypeError(
            "Expected a Study, a fitted FactorialSearchCV or a FactorialAnova, got "
            f"{type(study).__name__}."
        )
    if metric not in (None, study.dv):
        raise ValueError(f"metric must be {study.dv!r}, the analysis's response, got {metric!r}.")
    return study


def compare_studies(
    studies: Mapping[str, Analysable | FactorialAnova], metric: str | Scorer | None = None
) -> pd.DataFrame:
    """Set the effects of several studies side by side.

    Parameters
    ----------
    studies : dict
        Studies, fitted searches or results of `factorial_anova`, by name.
    metric : str or scorer, default=None
        By default the studies' primary metric, which they must share.

    Returns
    -------
    DataFrame
        One row an effect. Columns are (study, statistic) for `p_unc`, `p_corr`, `np2`, `n2` and
        `p_scaled`, which is `p_unc` min-max scaled within the study. An effect that a study
        lacks is NaN there.
    """
    if not isinstance(studies, Mapping) or not studies:
        raise TypeError(f"studies must be a dict such as {{'25:1': search}}, got {studies!r}.")
    analyses = {name: analysis_of(study, metric) for name, study in studies.items()}
    metrics = {name: analysis.dv for name, analysis in analyses.items()}
    if metric is None and len(set(metrics.values())) > 1:
        raise ValueError(f"The studies have different metrics, {metrics}. Name one as metric.")
    sources: dict[frozenset[Hashable], str] = {}
    tables = {}
    for name, analysis in analyses.items():
        table = analysis.table.iloc[:-1]
        # "a * b" in one study is "b * a" in another that lists its factors the other way round.
        index = [
            sources.setdefault(frozenset(factors), source)
            for factors, source in zip(analysis.effects, table["Source"], strict=True)
        ]
        p = table["p_unc"]
        table = table[["p_unc", "p_corr", "np2", "n2"]]
        tables[name] = table.assign(p_scaled=(p - p.min()) / (p.max() - p.min())).set_axis(index)
    return pd.concat(tables, axis=1, names=["study", "statistic"], sort=False).rename_axis("Source")
