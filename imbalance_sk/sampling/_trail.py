"""Carry fit parameters with one value a row, such as weights, through samplers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from imbalance_sk._rows import has_rows, take_rows
from imbalance_sk._types import Rows


@dataclass(frozen=True)
class RowTrail:
    """Where the rows that samplers have returned so far came from.

    Parameters
    ----------
    n_given : int
        Number of rows before the first sampler.
    origins : ndarray, default=None
        Once a sampler has picked rows, each row's position among the given ones.
    synthesiser : str, default=None
        The first sampler that made new rows, after which no row has an origin.

    Examples
    --------
    >>> from imbalance_sk import RatioSubsampler
    >>> sampler = RatioSubsampler(random_state=0).fit(list("abcd"), [0, 0, 0, 1])
    >>> RowTrail(4).after(sampler).carry({"sample_weight": [1, 1, 1, 5], "verbose": 0})
    {'sample_weight': [1, 5], 'verbose': 0}
    """

    n_given: int
    origins: np.ndarray | None = None
    synthesiser: str | None = None

    def after(self, sampler: object) -> Self:
        """Return the trail of the rows that a fitted sampler gave."""
        if self.synthesiser:
            return self
        kept = getattr(sampler, "sample_indices_", None)
        if kept is None:
            return replace(self, origins=None, synthesiser=repr(sampler))
        return self.keeping(kept)

    def keeping(self, kept: np.ndarray) -> Self:
        """Return the trail of the present rows at the positions `kept`."""
        if self.origins is None:
            return replace(self, origins=kept)
        return replace(self, origins=self.origins[kept])

    def carry(self, params: Mapping[str, Rows]) -> dict[str, Rows]:
        """Return fit parameters for the present rows, from those for the given rows."""
        by_row = [
            name
            for name, value in params.items()
            if has_rows(value, self.n_given) and not _is_validation_data(name)
        ]
        if by_row and self.synthesiser:
            raise ValueError(
                f"{by_row[0]} cannot follow the rows through {self.synthesiser}, which makes new "
                "ones. Use class_weight, or a sampler that only picks rows."
            )
        if self.origins is None:
            return dict(params)
        return {**params, **{name: take_rows(params[name], self.origins) for name in by_row}}


def _is_validation_data(name: str) -> bool:
    """Tell `X_val`, `eval_X` and their like, which may have as many rows as `X` by chance."""
    own_name = name.rpartition("__")[2]
    return own_name.startswith("eval_") or own_name.endswith("_val")
