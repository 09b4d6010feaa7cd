"""One metric's table of scores to its ANOVA."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from imbalance_sk.stats import FactorialAnova, Provenance

if TYPE_CHECKING:
    from imbalance_sk.analysis._findings import Findings

ERRORS = ("auto", "rows", "replicate", "residual")
LEAST_ERROR_DF = 3
"""The degrees of freedom that an incomplete design must leave, or its order is lowered."""


def analyze(findings: "Findings", order: int, error: str) -> FactorialAnova:
    setup, grid = findings.setup, findings.setup.grid
    has_score = ~np.isnan(findings.table) & findings.has_all_scores[:, None]
    if not has_score.any():
        findings.highest  # noqa: B018  # raises, with the reason
    # A failed candidate's trials stay as missing values, so that the notes count them.
    listed = has_score.copy()
    listed[findings.record.places[0], findings.record.blocks] |= ~findings.has_all_scores[
        findings.record.places[0]
    ]
    blocks = np.flatnonzero(has_score.any(axis=0))
    candidates, subjects = np.nonzero(listed[:, blocks])
    ragged = not has_score[np.ix_(has_score.any(axis=1), blocks)].all()
    blocked = setup.scheme.has_blocks
    error = _error_term(findings, error, blocked and len(blocks) > 1)

    codes = findings.record.codes[candidates][:, grid.varied]
    factors = {
        factor.name: pd.Categorical.from_codes(column, pd.Index(factor.labels))
        for factor, column in zip(grid.varied_factors, codes.T, strict=True)
    }
    # A parameter may itself be called "split", or share a metric's name.
    dv = (
        f"{findings.metric.name} (score)"
        if findings.metric.name in factors
        else findings.metric.name
    )
    subject = "(repeat)" if setup.n_splits == 1 else "(split)"
    scores = np.where(has_score, findings.table, np.nan)[candidates, blocks[subjects]]
    frame = pd.DataFrame({**factors, subject: pd.Categorical(subjects), dv: scores})
    influences = findings.influences if error == "rows" else None
    one_split = len(np.unique(findings.record.places[1])) == 1
    fitting = order
    if not setup.scheme.is_complete or findings.record.is_partial:
        n_free = has_score.sum() - (len(blocks) - 1 if blocked else 0)
        n_cells = has_score.any(axis=1).sum()
        while (
            fitting > 1
            and n_cells < grid.size
            and (min(n_free - LEAST_ERROR_DF, n_cells) < grid.n_parameters(fitting))
        ):
            fitting -= 1
    analysis = FactorialAnova(
        frame,
        dv,
        list(factors),
        order=fitting,
        subject=subject if blocked and (len(blocks) > 1 or error == "replicate") else None,
        error=error,
        overlap=setup.overlap
        if error == "rows" or (error == "replicate" and not one_split)
        else 0.0,
        alpha=setup.alpha,
        nested={f.name: f.parent for f in grid.varied_factors if f.parent is not None},
        provenance=Provenance(
            candidates,
            influences and influences.select(np.arange(len(has_score)), blocks),
            one_split=one_split,
            ragged=ragged,
            minimize=setup.minimize,
        ),
    )
    if grid.n_parameters(fitting) < grid.n_parameters(order):
        analysis.notes.append(
            f"{has_score.sum()} runs are too few for the model of order {order}, so order "
            f"{fitting} is used."
        )
    return analysis


def _error_term(findings: "Findings", error: str, has_replicates: bool) -> str:
    if error == "rows" and findings.influences is None:
        raise ValueError(
            f"error='rows' needs every trial's predictions, and a metric that follows from "
            f"them; this study lacks that for {findings.metric.name!r}. Fit with "
            "keep_predictions='scores', or pass error='auto'."
        )
    if error == "auto" and findings.influences is not None:
        return "rows"
    return "replicate" if error == "auto" and has_replicates else error
