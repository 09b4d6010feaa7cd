"""Interactions that the model omits, and that an incomplete grid lets leak into its effects."""

import numpy as np
from scipy.special import fdtrc

from imbalance_sk._model_matrix import RANK_TOLERANCE, ModelMatrix, Term, decompose, model_terms
from imbalance_sk.stats._least_squares import LeastSquares, within_blocks
from imbalance_sk.stats._observations import Observations


def inspect_omitted(
    model: LeastSquares, data: Observations, order: int, alpha: float
) -> tuple[bool, Term | None]:
    """Tell whether interactions of the next order leak, and which one, if any, stands out.

    In a regular fraction none leaks in part: each is orthogonal to the model or inside it.
    """
    means = within_blocks(data.response.mean(axis=1, keepdims=True), data.blocks)[:, 0]
    misfit = means - model.explained(means)
    misfit_df = len(means) - data.n_blocks - model.rank
    leaks, p_values = False, {}
    for term in model_terms(len(data.n_levels), order + 1, data.nests):
        if len(term) <= order:
            continue
        matrix = ModelMatrix(data.n_levels, [term], data.nests)
        columns = within_blocks(matrix(data.codes), data.blocks)
        inside = model.explained(columns)
        outside = columns - inside
        is_partly_inside = np.minimum(_norms(inside), _norms(outside)) > RANK_TOLERANCE**0.5
        leaks |= bool(is_partly_inside.any())
        # The F test of adding this term, against the lack of fit that would then be left.
        basis = decompose(outside)[0]
        df = basis.shape[1]
        if 0 < df < misfit_df and misfit @ misfit > data.noise_floor:
            gained = np.square(basis.T @ misfit).sum()
            left = max(misfit @ misfit - gained, data.noise_floor)
            p_values[term] = fdtrc(df, misfit_df - df, gained / df / (left / (misfit_df - df)))
    if leaks and p_values:
        strongest = min(p_values, key=p_values.__getitem__)
        if p_values[strongest] < alpha / len(p_values):
            return True, strongest
    return leaks, None


def _norms(columns: np.ndarray) -> np.ndarray:
    return np.linalg.norm(columns, axis=0)
