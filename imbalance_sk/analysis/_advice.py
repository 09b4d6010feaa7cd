"""Which levels to keep and which to avoid. It follows from the changes alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from imbalance_sk.analysis._changes import Change, within_their_branch
from imbalance_sk.analysis._findings import Findings
from imbalance_sk.analysis._true_scores import TrueScores
from imbalance_sk.design import Factor
from imbalance_sk.stats import Evidence


class Action(StrEnum):
    CHANGE = "change"
    """Another level is better by more than a little, as a callable `refit` may leave it."""
    SET = "set"
    """Every other level is worse."""
    AVOID = "avoid"
    """Some levels are worse, or fail."""
    UNDECIDED = "undecided"
    """No change is shown to be worse, but some may cost more than a little."""
    FREE = "free"
    """No change costs more than a little."""
    UNTESTED = "untested"
    """The cost of some change, or how sure that is, is unknown."""


@dataclass(frozen=True)
class Recommendation:
    """The advice on one factor.

    Attributes
    ----------
    winner : int or None
        The position of the winner's level. None if the factor belongs to another branch.
    changes : list of Change
        To each of the other levels. In another branch, they start from that branch's best.
    evidence : Evidence
        That of the factor's strongest effect in the ANOVA.
    share : float
        Its part of the variation, with those of its interactions that are shown.
    """

    factor: Factor
    winner: int | None
    changes: Sequence[Change]
    action: Action
    evidence: Evidence
    share: float

    @property
    def avoid(self) -> list[int]:
        return [change.level for change in self.changes if change.is_worse]

    @property
    def keep(self) -> list[int]:
        return [level for level in range(len(self.factor.levels)) if level not in self.avoid]

    @property
    def by_cost(self) -> list[Change]:
        """The changes whose cost is known, the costliest first."""
        return sorted((c for c in self.changes if not np.isnan(c.cost)), key=lambda c: -c.cost)


def recommend(
    findings: Findings,
    true: TrueScores,
    winner: int,
    changes: Sequence[Change],
    little: float,
    doubt: float,
) -> list[Recommendation]:
    """Return the advice on each factor, in the grid's order.

    A factor is free if no change costs more than a `little`, or may cost more than `doubt`.
    """
    grid, analysis = findings.setup.grid, findings.analysis
    effects = list(zip(analysis.effects, analysis.evidence, analysis.table["n2"], strict=False))
    strongest_first = list(Evidence)
    advice = []
    for i, factor in enumerate(grid.varied_factors):
        (_, found, share), *interactions = (e for e in effects if factor.name in e[0])
        for _, evidence, own_share in interactions:
            if evidence.is_shown:
                found, share = min(found, evidence, key=strongest_first.index), share + own_share
        level = int(findings.record.tested_codes[winner, i])
        own = [change for change in changes if change.factor == i]
        if level < 0:
            own = within_their_branch(true, own)
        action = _action(own, little, doubt)
        share = float(np.nan_to_num(share))
        advice.append(
            Recommendation(factor, level if level >= 0 else None, own, action, found, share)
        )
    return advice


def _action(changes: Sequence[Change], little: float, doubt: float) -> Action:
    if any(change.high < 0 and change.cost < -little for change in changes):
        return Action.CHANGE
    if all(c.is_worse for c in changes) and not all(c.fails for c in changes):
        return Action.SET
    if any(change.is_worse for change in changes):
        return Action.AVOID
    if any(np.isnan(change.high) for change in changes):
        return Action.UNTESTED
    if all(change.cost <= little and change.high <= doubt for change in changes):
        return Action.FREE
    return Action.UNDECIDED
