"""How much each test row moved each candidate's score, from the kept predictions.

To first order, a score is a sum over strata (classes) of the weighted mean of one value a row. A
row's influence is its value less that mean, times its share of the stratum's weight. Splits are
stratified, so each stratum is centred by itself. A unit's influence is the sum of its rows'.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from imbalance_sk.analysis._jackknife import only_counts_cells, values_by_bundle, values_by_cell
from imbalance_sk.analysis._metrics import score_labels
from imbalance_sk.analysis._scoring import loaded_chunks
from imbalance_sk.analysis._shifts import Shifts
from imbalance_sk.analysis._units import bundled, summing, unit_strata
from imbalance_sk.metrics import Metric, MissingPredictionsError, Predictions, Truth
from imbalance_sk.stats import Influences
from imbalance_sk.trials import Record, Status

# Past this many influences in all, or units in a split, units are bundled at random. That leaves
# the variance unbiased, and bounds time and memory.
_MOST_INFLUENCES, _MOST_UNITS = 2**23, 20_000
# The bundles of each stratum in a split: enough to estimate a variance, and no more than helps.
_LEAST_BUNDLES, _MOST_BUNDLES = 64, 2000
# A scorer without a formula is called once for each bundle of each trial, so they must be few.
_JACKKNIFE_BUNDLES = 24
# With more classes, each would get too few of those, so the strata are the minority and the rest.
_MOST_JACKKNIFE_STRATA = 4
# Under tuning, a row moves the score by its own label, and also through the threshold that it
# helps to choose for other rows. This is how much the standard error then falls short.
_TUNING_INFLATION = 1.15
# The median over a few trials is enough for the size of a flip.
_TRIALS_TO_FLIP = 5


class _Block:
    """The influences of one block's units, for all candidates.

    Attributes
    ----------
    units, strata : ndarray
        Those that the block has.
    influences : ndarray of shape (n_candidates, n_units)
    means : ndarray of shape (n_candidates, n_strata)
        The mean of the rows' values.
    ran : ndarray of shape (n_candidates,)
    lone_units : dict
        From each stratum that has a single unit here, to that unit's column.
    """

    def __init__(
        self, truth: Truth, units: np.ndarray, strata: np.ndarray, n_candidates: int
    ) -> None:
        self.truth = truth
        self.units, self._unit_of = _numbered(units)
        self.strata, self._stratum_of = _numbered(strata)
        self.influences = np.zeros((n_candidates, len(self.units)))
        self.means = np.zeros((n_candidates, len(self.strata)))
        self.ran = np.zeros(n_candidates, bool)

        weights = truth.row_weights
        self._totals = np.bincount(self._stratum_of, weights)[self._stratum_of]
        self.shares = weights / np.where(self._totals > 0, self._totals, np.inf)
        unit_shares = sparse.csr_array((self.shares, (self._stratum_of, self._unit_of)))
        unit_shares.eliminate_zeros()
        n_units = np.diff(unit_shares.indptr)
        self.lone_units = {
            int(self.strata[i]): int(unit_shares.indices[unit_shares.indptr[i]])
            for i in np.flatnonzero(n_units == 1)
        }
        scale = _after_centring(n_units)
        unit_shares.data *= scale.repeat(n_units)
        self._to_strata = summing(self.shares, self._stratum_of)
        self._to_units = summing(self.shares * scale[self._stratum_of], self._unit_of)
        self._from_strata = unit_shares.T

    def row_values(
        self, metric: Metric, models: Sequence[Predictions], *, by_cell: bool
    ) -> np.ndarray:
        """Return the rows' values, with one column a model."""
        if metric.has_gradients:
            values = metric.gradients(self.truth, models)
            values *= self._totals
        elif by_cell:
            values = values_by_cell(metric, self.truth, models)
        else:
            values = values_by_bundle(metric, self.truth, models, self._unit_of, self._stratum_of)
        return np.ascontiguousarray(values.T)

    def add(self, values: np.ndarray, candidates: np.ndarray, portions: np.ndarray) -> None:
        """Add each column's influences to its candidate's, of whose trials it is a portion."""
        means = self._to_strata @ values
        influences = self._to_units @ values - self._from_strata @ means
        for i, (candidate, portion) in enumerate(zip(candidates, portions, strict=True)):
            self.influences[candidate] += portion * influences[:, i]
            self.means[candidate] += portion * means[:, i]
        self.ran[candidates] = True


def influences_of(
    record: Record, metric: Metric, scores: np.ndarray, *, is_tuned: bool = False
) -> Influences | None:
    """Return a row for each candidate, or None where the predictions cannot give the metric.

    Blocks are numbered as `record.blocks`. A trial without a score, or one that diverged, has no
    influence. `is_tuned` says that the labels come from thresholds that other test rows chose.
    """
    setup = record.setup
    used = record.has(Status.OK, Status.STUCK) & ~np.isnan(scores)
    if setup.truth is None or metric.needs_model or not used.any():
        return None
    if any(record.trials[i].predictions is None for i in np.flatnonzero(used)):
        return None
    shifts = Shifts(setup, len(record.candidates))
    try:
        blocks = _blocks(record, metric, used, shifts)
    except MissingPredictionsError:
        return None
    _centre_lone_units(list(blocks.values()))

    of_shifts = shifts.columns()
    of_tests = [(number, block.units, block.influences) for number, block in blocks.items()]
    numbers, units, parts = zip(*of_tests, *of_shifts, strict=True)
    matrix = np.hstack(parts)
    if is_tuned and metric.reads_labels:
        matrix *= _TUNING_INFLATION
    ranks = unit_strata(setup.truth.row_units[setup.tested], setup.truth.strata[setup.tested])
    return Influences(
        matrix,
        units=np.concatenate(units),
        blocks=np.repeat(numbers, list(map(len, units))),
        flip=_flip(record, metric, np.where(used, scores, np.nan)),
        n_scarcest=int(np.count_nonzero(ranks == ranks[ranks >= 0].min())),
        n_shifts=sum(len(bundles) for _, bundles, _ in of_shifts),
    )


def _blocks(record: Record, metric: Metric, used: np.ndarray, shifts: Shifts) -> dict[int, _Block]:
    """Go through the predictions of the `used` trials once, for the blocks and for `shifts`."""
    setup, n_candidates = record.setup, len(record.candidates)
    first = record.trials[int(used.argmax())]
    by_cell = not metric.has_gradients and only_counts_cells(
        metric, setup.truth_for(metric, setup.tests[first.id.split]), first.load()
    )
    units, strata = _units_and_strata(record, by_bundle=not (metric.has_gradients or by_cell))
    candidate_of, split_of, _ = record.places
    block_of, blocks = record.blocks, {}
    for number in np.unique(block_of[used]).tolist():
        # A candidate's score in a block is the mean of its trials there.
        n_trials = np.bincount(candidate_of[block_of == number])
        positions = np.flatnonzero(used & (block_of == number))
        test = setup.tests[split_of[positions[0]]]
        block = _Block(setup.truth_for(metric, test), units[test], strata[test], n_candidates)
        for chunk, models in loaded_chunks(record.trials, positions, block.truth):
            values = block.row_values(metric, models, by_cell=by_cell)
            candidates = candidate_of[chunk]
            portions = 1 / n_trials[candidates]
            block.add(values, candidates, portions)
            if shifts.matter:
                to_candidates = summing(portions, candidates, n_candidates)
                shifts.add(number, test, values, block.shares, models, to_candidates)
        blocks[number] = block
    return blocks


def _units_and_strata(record: Record, *, by_bundle: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's unit, or bundle of units, and its stratum."""
    setup = record.setup
    assert setup.truth is not None
    strata, n_strata = setup.truth.strata, max(setup.truth.n_classes, 1)
    if by_bundle:
        if n_strata > _MOST_JACKKNIFE_STRATA:
            strata, n_strata = np.isin(strata, setup.minority).astype(np.intp), 2
        return bundled(setup, strata, _JACKKNIFE_BUNDLES // n_strata), strata
    n_blocks = int(record.blocks.max()) + 1
    most_units = _MOST_INFLUENCES // (len(record.candidates) * n_blocks)
    if max(map(len, setup.tests)) <= min(most_units, _MOST_UNITS):
        return setup.truth.row_units, strata
    n_bundles = int(np.clip(most_units // n_strata, _LEAST_BUNDLES, _MOST_BUNDLES))
    return bundled(setup, strata, n_bundles), strata


def _centre_lone_units(blocks: Sequence[_Block]) -> None:
    """A split's only unit of a class has no peers there, so it is set against all splits."""
    for stratum in {stratum for block in blocks for stratum in block.lone_units}:
        holders = [block for block in blocks if stratum in block.strata]
        means = np.array([b.means[:, np.searchsorted(b.strata, stratum)] for b in holders])
        n_blocks = np.sum([block.ran for block in holders], axis=0)
        deviations = (means - means.sum(axis=0) / n_blocks.clip(1)) * _after_centring(n_blocks)
        for block, own in zip(holders, deviations, strict=True):
            if stratum in block.lone_units:
                block.influences[block.ran, block.lone_units[stratum]] += own[block.ran]


def _flip(record: Record, metric: Metric, scores: np.ndarray) -> float:
    """Return how far one row's changed label moves the mean score of a good candidate."""
    setup = record.setup
    if setup.truth is None or setup.classes is None or not metric.reads_labels:
        return 0.0
    sizes = setup.truth.class_sizes(setup.tested)
    by_size = [position for position in np.argsort(sizes, kind="stable") if sizes[position]]
    rare = min(setup.minority or by_size[:1], key=lambda position: sizes[position])
    common = by_size[0] if rare == by_size[-1] else by_size[-1]
    changes = []
    good_candidate = record.places[0, np.nanargmax(scores)]
    for trial in record.finished_trials_of(good_candidate)[:_TRIALS_TO_FLIP]:
        truth = setup.truth_for(metric, setup.tests[trial.id.split])
        labels = trial.load().labels
        before = score_labels(metric, truth, labels)
        after = [
            score_labels(metric, truth, _with_one_flip(truth, labels, own, other))
            for own, other in ((rare, common), (common, rare))
        ]
        in_this_split = np.nanmax([0, *np.abs(np.subtract(after, before))])
        changes.append(in_this_split * len(labels) / len(setup.tested))
    return float(np.median(changes))


def _with_one_flip(truth: Truth, labels: np.ndarray, own: int, other: int) -> np.ndarray:
    """Make the row of class `own` with the median weight wrong if it was right, or else right."""
    rows = np.flatnonzero(truth.values == own)
    if not len(rows):
        return labels
    row = rows[np.argsort(truth.row_weights[rows], kind="stable")[len(rows) // 2]]
    flipped = labels.copy()
    flipped[row] = other if labels[row] == own else own
    return flipped


def _after_centring(n_values: np.ndarray) -> np.ndarray:
    """Return Bessel's factor for deviations from the mean of so many values."""
    return np.sqrt(n_values / np.maximum(n_values - 1, 1))


def _numbered(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct codes and each one's position among them, without sorting."""
    occurs = np.bincount(codes) > 0
    return np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[codes]
