"""Which levels to keep and which to avoid. This is the one place that decides it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from imbalance_sk._levels import Label
from imbalance_sk.analysis._findings import Findings
from imbalance_sk.stats import Evidence

LARGE_SHARE, SMALL_SHARE = 0.1, 0.01


class Action(StrEnum):
    SET = "set"
    """Every other level is shown to be worse."""
    AVOID = "avoid"
    """Some levels are worse, or fail."""
    UNDECIDED = "undecided"
    """The factor matters or looks large, but no level is shown to be worse."""
    FREE = "free"
    UNTESTED = "untested"


@dataclass(frozen=True)
class Recommendation:
    """The advice on one factor; `Study.recommendations` describes the fields."""

    factor: str
    action: Action
    evidence: Evidence
    share: float
    keep: list[Label]
    avoid: list[Label]
    failing: list[Label]
    winner: Label | None
    given: Mapping[str, Label]
    best: Label | None = None
    worst: Label | None = None
    gain: float = math.nan
    low: float = math.nan
    high: float = math.nan
    pair: np.ndarray | None = None
    """The model's cells of `best` and `worst`."""


class _Adviser:
    def __init__(self, findings: Findings, winner: int) -> None:
        self.findings, self.analysis = findings, findings.analysis
        grid = findings.setup.grid
        self.factors, self.sign = grid.varied_factors, findings.setup.sign
        self.codes = findings.record.codes[:, grid.varied]
        self.winner = self.codes[winner]
        self.parent_of = {nest.child: nest.parent for nest in grid.nests}
        self.terms = [tuple(map(self.analysis.factors.index, e)) for e in self.analysis.effects]
        self.effects = self.analysis.table.iloc[:-1].to_dict("records")

    def _children(self, factor: int) -> list[int]:
        return [child for child, parent in self.parent_of.items() if parent == factor]

    def _held(self, factor: int) -> list[int]:
        """Return the factors that must stay at the winner's levels, since they interact."""
        family = {factor, *self._children(factor)}
        pairs = zip(self.terms, self.analysis.evidence, strict=True)
        partners = {i for term, found in pairs if found.is_shown and family & {*term} for i in term}
        if self.winner[factor] < 0:  # the winner's branch says nothing about this one
            parent = self.parent_of[factor]
            partners -= {parent, *self._children(parent)}
        return sorted(i for i in partners - family if self.winner[i] >= 0)

    def _cells(self, factor: int, held: list[int]) -> np.ndarray:
        """Return one cell a level, with a parent's levels at their best children."""
        cells = np.full((len(self.factors[factor].levels), len(self.factors)), -1)
        cells[:, held] = self.winner[held]
        cells[:, factor] = np.arange(len(cells))
        children = self._children(factor)
        for child in children * min(len(children), 2):  # twice, since children interact
            for level in self.factors[child].within:
                options = np.tile(cells[level], (len(self.factors[child].levels), 1))
                options[:, child] = np.arange(len(options))
                if not np.isnan(means := self.sign * self.analysis.predict(options)).all():
                    cells[level] = options[np.nanargmax(means)]
        return cells

    def _failing(self, factor: int) -> np.ndarray:
        """Mark the levels that never finished, or did not beside the winner's other levels."""
        tried = self.findings.record.ran.any(axis=(1, 2))
        others = np.delete(self.codes == self.winner, factor, axis=1).all(axis=1)
        failing = np.zeros(len(self.factors[factor].levels), bool)
        for among in (tried, tried & others):
            levels = self.codes[among & (self.codes[:, factor] >= 0), factor]
            sound = self.findings.is_sound[among & (self.codes[:, factor] >= 0)]
            n_sound = np.bincount(levels, sound, len(failing))
            failing |= (np.bincount(levels, minlength=len(failing)) > 0) & (n_sound == 0)
        return failing

    def _relative_means(self, cells: np.ndarray, usable: np.ndarray, first: int) -> np.ndarray:
        """Differences from one level can be estimable where the means themselves are not."""
        means = self.sign * self.analysis.predict(cells)
        if np.isnan(means[usable]).any():
            for reference in sorted(np.flatnonzero(usable), key=lambda level: level != first):
                minus = np.tile(cells[reference], (len(cells), 1))
                means = self.sign * self.analysis.compare(cells, minus).value
                if np.count_nonzero(~np.isnan(means[usable])) > 1:
                    break
        return means

    def advise(self, factor: int) -> Recommendation:
        own = [i for i, term in enumerate(self.terms) if factor in term]
        found = [self.analysis.evidence[i] for i in own]
        shown = [i for i in own if self.analysis.evidence[i].is_shown]
        evidence = (
            Evidence.CLEAR if Evidence.CLEAR in found else Evidence.LIKELY if shown else found[0]
        )
        looks_large = [
            i for i in own if self.effects[i]["n2"] >= LARGE_SHARE and self.effects[i]["F"] > 1
        ]
        share = float(np.nansum([self.effects[i]["n2"] for i in {own[0], *shown, *looks_large}]))

        held, level = self._held(factor), self.winner[factor]
        cells, failing = self._cells(factor, held), self._failing(factor)
        if level >= 0:
            failing[level] = False
        means = self._relative_means(cells, ~failing, level)
        worse, numbers = np.zeros(len(cells), bool), {}
        labels = self.factors[factor].labels
        if (n_known := np.count_nonzero(~np.isnan(means))) > 1:
            ranked = np.argsort(-means, kind="stable")[:n_known]
            best = next((i for i in ranked if not failing[i]), ranked[0])
            worst = ranked[-1] if ranked[-1] != best else ranked[0]
            gaps = self.analysis.compare(np.tile(cells[best], (len(cells), 1)), cells)
            n_choices = math.prod(len(self.factors[i].levels) for i in self._children(factor))
            margins = gaps.margin(self.analysis.alpha / math.comb(n_known, 2) / min(n_choices, 10))
            gains = self.sign * gaps.value
            # The best children can differ although their parents' means do not.
            if shown or n_choices > 1:
                worse = gains > margins
            gain, margin = float(gains[worst]), float(margins[worst])
            numbers = {
                "best": labels[best],
                "worst": labels[worst],
                "gain": gain,
                "low": gain - margin,
                "high": min(gain + margin, max(gain, np.ptp(self.findings.metric.bounds))),
                "pair": cells[[best, worst]],
            }
        if level >= 0:
            worse[level] = False
        if worse.any() and not shown:
            evidence = Evidence.LIKELY
        avoided = worse | failing
        if avoided.any():
            action = Action.SET if (~avoided).sum() == 1 and worse.any() else Action.AVOID
        elif shown or looks_large:
            action = Action.UNDECIDED
        elif found[0] is Evidence.NOT_SHOWN or self.effects[own[0]]["SS"] == 0:
            action = Action.FREE if self._is_idle_or_tested(factor, found) else Action.UNTESTED
        else:
            action = Action.UNTESTED

        def labelled(marked: np.ndarray) -> list[Label]:
            return [labels[i] for i in np.flatnonzero(marked)]

        return Recommendation(
            self.factors[factor].name,
            action,
            evidence,
            share,
            labelled(~avoided),
            labelled(avoided),
            labelled(failing),
            labels[level] if level >= 0 else None,
            {self.factors[i].name: self.factors[i].labels[self.winner[i]] for i in held},
            **numbers,
        )

    def _is_idle_or_tested(self, factor: int, found: list[Evidence]) -> bool:
        """An untested interaction with a share of the variation is no sign of idleness."""
        own = (
            effect for term, effect in zip(self.terms, self.effects, strict=True) if factor in term
        )
        return not any(
            evidence is Evidence.NOT_TESTABLE and effect["n2"] >= SMALL_SHARE
            for evidence, effect in zip(found, own, strict=True)
        )


def recommend(findings: Findings, winner: int) -> list[Recommendation]:
    """Return the advice on each factor, in the grid's order."""
    adviser = _Adviser(findings, winner)
    return [adviser.advise(factor) for factor in range(len(adviser.factors))]


def advised_against(findings: Findings, advice: list[Recommendation]) -> np.ndarray:
    """Mark the candidates that have a level to avoid, beside the levels for which that holds."""
    grid = findings.setup.grid
    columns = {factor.name: i for i, factor in enumerate(grid.factors)}

    def has(name: str, labels: list[Label]) -> np.ndarray:
        levels = [grid.factors[columns[name]].labels.index(label) for label in labels]
        return np.isin(findings.record.codes[:, columns[name]], levels)

    marked = np.zeros(len(findings.record.codes), bool)
    for item in advice:
        given = [has(name, [label]) for name, label in item.given.items()]
        marked |= np.all([has(item.factor, item.avoid), *given], axis=0)
    return marked


def scored_alike(findings: Findings, factor: str) -> bool:
    """Tell whether changing only this factor never changed a score."""
    grid = findings.setup.grid
    column = [f.name for f in grid.factors].index(factor)
    scored = findings.has_all_scores & (findings.record.codes[:, column] >= 0)
    others = np.delete(findings.record.codes[scored], column, axis=1)
    _, firsts, twin = np.unique(others, axis=0, return_index=True, return_inverse=True)
    table = findings.table[scored]
    gaps = np.abs(table - table[firsts][twin.ravel()])
    compared = np.delete(gaps, firsts, axis=0)
    return bool(compared.size) and bool((compared == 0).all())
