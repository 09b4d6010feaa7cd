"""How much each test row moved each candidate's score, from the kept predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from imbalance_sk.analysis._jackknife import only_counts_cells, values_by_bundle, values_by_cell
from imbalance_sk.analysis._metrics import score_labels
from imbalance_sk.analysis._scoring import loaded_chunks
from imbalance_sk.analysis._units import bundled, unit_strata
from imbalance_sk.metrics import Metric, MissingPredictionsError, Predictions, Truth
from imbalance_sk.stats import Influences
from imbalance_sk.trials import Record, Status

# Past this many influences, the units of large classes are bundled at random. That leaves the
# variance unbiased, and bounds time and memory.
_MOST_INFLUENCES = 2**23
_LEAST_BUNDLES, _MOST_BUNDLES = 64, 2000
_MOST_UNITS = 20_000
_JACKKNIFE_BUNDLES = 24
_MOST_JACKKNIFE_STRATA = 4
# Rows that choose one another's thresholds move the score twice. The factor is from simulation.
_TUNING_INFLATION = 1.15


def _numbered(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct codes and each one's position among them, without sorting."""
    occurs = np.bincount(codes) > 0
    return np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[codes]


def _summing(weights: np.ndarray, groups: np.ndarray) -> sparse.csc_array:
    """Return the matrix that adds up each group's weighted rows."""
    return sparse.csc_array((weights, groups, np.arange(len(groups) + 1)))


class _SplitRows:
    """Turns the predictions on one split's test rows into influences of its units."""

    def __init__(
        self, metric: Metric, truth: Truth, units: np.ndarray, strata: np.ndarray, by_cell: bool
    ) -> None:
        self.metric, self.truth, self.strata, self.by_cell = metric, truth, strata, by_cell
        (self.units, self.unit_of), (self.present, stratum_of) = map(_numbered, (units, strata))
        weights = truth.row_weights
        self.totals = np.bincount(stratum_of, weights)[stratum_of]
        shares = np.divide(weights, self.totals, out=np.zeros(len(units)), where=self.totals > 0)
        members = sparse.csr_array((shares, (stratum_of, self.unit_of)))
        members.eliminate_zeros()
        n_units = np.diff(members.indptr)
        # Centring costs one unit's worth of variance in each stratum.
        scale = np.sqrt(n_units / np.maximum(n_units - 1, 1))
        self._to_strata = _summing(shares, stratum_of)
        self._to_units = _summing(shares * scale[stratum_of], self.unit_of)
        members.data *= scale.repeat(n_units)
        self._from_strata = members.T
        self.lone_strata = np.flatnonzero(n_units == 1)
        self.lone_units = members.indices[members.indptr[self.lone_strata]]

    def _row_values(self, models: Sequence[Predictions]) -> np.ndarray:
        """Return values whose weighted means by stratum add up to the score, to first order."""
        if self.metric.has_gradients:
            gradients = self.metric.gradients(self.truth, models)
            return np.multiply(gradients, self.totals, out=gradients)
        if self.by_cell:
            return values_by_cell(self.metric, self.truth, models)
        return values_by_bundle(self.metric, self.truth, models, self.unit_of, self.strata)

    def influences(self, models: Sequence[Predictions]) -> tuple[np.ndarray, np.ndarray]:
        """Return the influences, centred within strata, and each stratum's mean."""
        values = np.ascontiguousarray(self._row_values(models).T)
        means = self._to_strata @ values
        return (self._to_units @ values - self._from_strata @ means).T, means.T


@dataclass
class _Block:
    rows: _SplitRows
    influences: np.ndarray
    means: np.ndarray
    """By candidate and stratum; NaN where a candidate did not run."""


def influences_of(
    record: Record, metric: Metric, scores: np.ndarray, *, is_tuned: bool = False
) -> Influences | None:
    """Return a row for each candidate, or None where the predictions cannot give the metric.

    Blocks are numbered as `record.blocks`. A trial without a score, or one that diverged, has no
    influence.
    """
    setup = record.setup
    used = record.has(Status.OK, Status.STUCK) & ~np.isnan(scores)
    trials = [record.trials[i] for i in np.flatnonzero(used)]
    if setup.truth is None or not trials or any(trial.predictions is None for trial in trials):
        return None
    if metric.needs_model:
        return None
    try:
        blocks = _blocks(record, metric, used)
    except MissingPredictionsError:
        return None
    _centre_lone_units(list(blocks.values()))
    numbers = sorted(blocks)
    units = np.concatenate([blocks[j].rows.units for j in numbers])
    strata = unit_strata(setup.truth.row_units[setup.tested], setup.truth.strata[setup.tested])
    matrix = np.hstack([blocks[j].influences for j in numbers])
    if is_tuned and metric.reads_labels:
        matrix *= _TUNING_INFLATION
    return Influences(
        matrix,
        units,
        np.repeat(numbers, [len(blocks[j].rows.units) for j in numbers]),
        _flip(record, metric, np.where(used, scores, np.nan)),
        int(np.count_nonzero(strata == strata[strata >= 0].min())),
    )


def _blocks(record: Record, metric: Metric, used: np.ndarray) -> dict[int, _Block]:
    setup, n_candidates = record.setup, len(record.candidates)
    first = record.trials[int(used.argmax())]
    by_cell = not metric.has_gradients and only_counts_cells(
        metric, setup.truth_for(metric, setup.tests[first.id.split]), first.load()
    )
    units, strata = _units_and_strata(record, jackknife=not (metric.has_gradients or by_cell))
    candidates, block_of = record.places[0], record.blocks
    n_trials = np.zeros((n_candidates, block_of.max() + 1))
    np.add.at(n_trials, (candidates, block_of), 1)
    blocks: dict[int, _Block] = {}
    for split, positions in record.by_split(used):
        test = setup.tests[split]
        truth = setup.truth_for(metric, test)
        rows = _SplitRows(metric, truth, units[test], strata[test], by_cell)
        for j in np.unique(block_of[positions]).tolist():
            means = np.full((n_candidates, len(rows.present)), np.nan)
            means[candidates[positions[block_of[positions] == j]]] = 0
            blocks[j] = _Block(rows, np.zeros((n_candidates, len(rows.units))), means)
        for chunk, models in loaded_chunks(record.trials, positions, truth):
            for i, own, own_means in zip(chunk, *rows.influences(models), strict=True):
                c, j = candidates[i], block_of[i]
                blocks[j].influences[c] += own / n_trials[c, j]
                blocks[j].means[c] += own_means / n_trials[c, j]
    return blocks


def _units_and_strata(record: Record, *, jackknife: bool) -> tuple[np.ndarray, np.ndarray]:
    setup = record.setup
    assert setup.truth is not None
    strata, n_strata = setup.truth.strata, max(setup.truth.n_classes, 1)
    if jackknife:
        if n_strata > _MOST_JACKKNIFE_STRATA:
            strata, n_strata = np.isin(strata, record.setup.minority).astype(np.intp), 2
        return bundled(setup, strata, _JACKKNIFE_BUNDLES // n_strata), strata
    n_blocks = int(record.blocks.max()) + 1
    room = _MOST_INFLUENCES // (len(record.candidates) * n_blocks)
    if max(map(len, setup.tests)) <= min(room, _MOST_UNITS):
        return setup.truth.row_units, strata
    return bundled(
        setup, strata, int(np.clip(room // n_strata, _LEAST_BUNDLES, _MOST_BUNDLES))
    ), strata


def _centre_lone_units(blocks: Sequence[_Block]) -> None:
    """A split's only unit of a class has no peers there, so it is set against all splits."""
    lone = {int(s) for block in blocks for s in block.rows.present[block.rows.lone_strata]}
    for stratum in lone:
        holders = [
            (block, int(np.searchsorted(block.rows.present, stratum)))
            for block in blocks
            if stratum in block.rows.present
        ]
        means = np.array([block.means[:, i] for block, i in holders])
        counts = (~np.isnan(means)).sum(axis=0)
        overall = np.nansum(means, axis=0) / counts.clip(1)
        scale = np.sqrt(counts / (counts - 1).clip(1))
        for (block, i), own in zip(holders, means, strict=True):
            for unit in block.rows.lone_units[block.rows.lone_strata == i]:
                block.influences[:, unit] += np.nan_to_num(own - overall) * scale


def _flip(record: Record, metric: Metric, scores: np.ndarray) -> float:
    """Return how far one row's changed label moves the mean score of a good candidate."""
    setup = record.setup
    if setup.truth is None or setup.classes is None or not metric.reads_labels:
        return 0.0
    sizes = np.bincount(setup.truth.values[setup.tested], minlength=setup.truth.n_classes)
    rarest, commonest = np.flatnonzero(sizes)[np.argsort(sizes[sizes > 0], kind="stable")[[0, -1]]]
    rare = min(record.setup.minority or [rarest], key=lambda position: sizes[position])
    common = rarest if rare == commonest else commonest
    changes = []
    for trial in record.finished_trials_of(record.places[0, np.nanargmax(scores)])[:5]:
        truth = setup.truth_for(metric, setup.tests[trial.id.split])
        labels = trial.load().labels
        before, steps = score_labels(metric, truth, labels), [0.0]
        for own, other in ((rare, common), (common, rare)):
            if len(rows := np.flatnonzero(truth.values == own)):
                row = rows[np.argsort(truth.row_weights[rows], kind="stable")[len(rows) // 2]]
                flipped = labels.copy()
                flipped[row] = other if labels[row] == own else own
                steps.append(abs(score_labels(metric, truth, flipped) - before))
        changes.append(np.nanmax(steps) * len(labels) / len(setup.tested))
    return float(np.median(changes))
