"""One metric's table of scores to its ANOVA."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from imbalance_sk.analysis._draws import draws_of
from imbalance_sk.design import LEAST_ERROR_DF
from imbalance_sk.stats import (
    ERROR_TERMS,
    ByRows,
    ErrorTerm,
    FactorialAnova,
    FactorLevels,
    Observations,
    error_term_for,
)

if TYPE_CHECKING:
    from imbalance_sk.analysis._findings import Findings

ERRORS = ("auto", *ERROR_TERMS)


def analyze(findings: "Findings", order: int, error: str) -> FactorialAnova:
    setup = findings.setup
    scores = np.where(findings.has_all_scores[:, None], findings.table, np.nan)
    blocks = np.flatnonzero(~np.isnan(scores).all(axis=0))
    if not len(blocks):
        findings.highest  # noqa: B018  # raises, with the reason
    term = _error_term(findings, error, len(blocks))

    # A failed candidate's trials stay as missing values, so that the notes count them.
    candidates, subjects = np.nonzero(_was_tried(findings)[:, blocks])
    subject = None
    if setup.scheme.has_blocks and (len(blocks) > 1 or term.needs_replicates):
        subject = "(repeat)" if setup.n_splits == 1 else "(split)"
    observed = Observations.of(
        findings.metric.name,
        scores[candidates, blocks[subjects]],
        [FactorLevels(f.name, f.levels, f.labels, f.parent) for f in setup.grid.varied_factors],
        findings.record.tested_codes[candidates],
        subject,
        subjects,
    )
    observed = replace(
        observed, draws=draws_of(findings.record, candidates[observed.sources], order)
    )
    fitting_order, notes = _order_that_fits(findings, observed, order), []
    if setup.grid.n_parameters(fitting_order) < setup.grid.n_parameters(order):
        evidence = f"{len(observed.codes)} runs"
        if observed.draws is not None:
            evidence = f"{observed.n_settings} settings"
        notes.append(
            f"{evidence} are too few for the model of order {order}, so order "
            f"{fitting_order} is used."
        )

    all_ran_everywhere = len(observed.codes) == observed.n_settings * len(blocks)
    if subject and all_ran_everywhere and not term.assumes_independence:
        observed = observed.by_cell()
    influences = None
    if term.reads_rows and findings.influences is not None:
        influences = findings.influences.select(candidates[observed.sources], blocks)
    error_term = term(
        term.fitted(observed, fitting_order, setup.alpha, was_asked_for=error != "auto"),
        overlap=setup.overlap,
        one_split=np.ptp(findings.record.places[1]) == 0,
        influences=influences,
    )
    return FactorialAnova._of(error_term, minimize=setup.minimize, notes=notes)


def _was_tried(findings: "Findings") -> np.ndarray:
    """Mark, by candidate and block, the scores and the trials of candidates that lack some."""
    tried = np.zeros(findings.table.shape, bool)
    tried[findings.record.places[0], findings.record.blocks] = True
    return np.where(findings.has_all_scores[:, None], ~np.isnan(findings.table), tried)


def _error_term(findings: "Findings", error: str, n_blocks: int) -> type[ErrorTerm]:
    has_blocks = findings.setup.scheme.has_blocks
    if error == "auto":
        if findings.influences is not None:
            return ByRows
        return error_term_for(error, has_subjects=has_blocks and n_blocks > 1)
    term = error_term_for(error, has_subjects=has_blocks)
    if term.reads_rows and findings.influences is None:
        raise ValueError(
            f"error={error!r} needs every trial's predictions, and a metric that follows from "
            f"them; this study lacks that for {findings.metric.name!r}. Fit with "
            "keep_predictions='scores', or pass error='auto'."
        )
    return term


def _order_that_fits(findings: "Findings", observed: Observations, order: int) -> int:
    """Lower the order until the runs that a budget, an importer or an early stop left suffice."""
    grid = findings.setup.grid
    went_as_planned = findings.setup.scheme.is_complete and not findings.record.is_partial
    if went_as_planned or (observed.n_cells == grid.size and observed.draws is None):
        return order
    n_free = len(observed.codes) - (observed.n_blocks - 1)
    if observed.draws is not None:
        n_free = min(n_free, observed.n_settings)
    most_parameters = min(n_free - LEAST_ERROR_DF, observed.n_cells)
    while order > 1 and grid.n_parameters(order) > most_parameters:
        order -= 1
    return order
