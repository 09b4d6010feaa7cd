"""What the data say about the next study."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from imbalance_sk.analysis._advice import Recommendation
from imbalance_sk.analysis._changes import Change
from imbalance_sk.analysis._findings import Findings
from imbalance_sk.analysis._true_scores import is_ordered
from imbalance_sk.trials import Status

# Scores still rise at the edge if the last step gained this share of the step before.
_STILL_RISING = 1 / 3
# Fewer duplicates than this share of the candidates are not worth a new grid.
_MANY_DUPLICATES = 0.1


def rising_edge(item: Recommendation) -> Change | None:
    """Return the step back from the winner's level, if that ends a range which is still rising."""
    last = len(item.factor.levels) - 1
    if item.winner not in (0, last) or not is_ordered(item.factor):
        return None
    edge, *inner = item.factor.levels if item.winner == 0 else item.factor.levels[::-1]
    # Nothing lies below 0, nor below a count of 1.
    if edge == 0 or (edge == 1 and all(isinstance(level, int) and level > 1 for level in inner)):
        return None
    step, *further = sorted(
        item.changes, key=lambda change: change.level, reverse=item.winner == last
    )
    step_before = further[0].cost - step.cost if further else 0.0
    return step if step.low > 0 and not step.cost < _STILL_RISING * step_before else None


class Duplicates(NamedTuple):
    """Candidates that gave exactly what another did, which differs in one factor alone.

    The `levels` of that factor acted alike wherever other factors had one of their `given` levels.
    Both are positions. Where no such rule covers all duplicates, they describe one example.
    """

    number: int
    factor: int
    levels: list[int]
    given: dict[int, list[int]]
    is_example: bool


def duplicates(findings: Findings) -> Duplicates | None:
    """Return the most numerous kind of duplicates, if there are many."""
    record, codes, originals = findings.record, findings.record.tested_codes, findings.originals
    has_twins = np.bincount(originals, minlength=len(originals))[originals] > 1
    candidates = np.flatnonzero(has_twins & record.candidates_with(record.has(Status.OK))).tolist()
    twins = defaultdict(list)
    for factor in range(codes.shape[1]):
        firsts: dict[tuple[int, ...], int] = {}
        for candidate in candidates:
            apart_from_it = originals[candidate], *np.delete(codes[candidate], factor)
            first = firsts.setdefault(apart_from_it, candidate)
            if codes[first, factor] != codes[candidate, factor]:
                twins[factor].append((first, candidate))
    # In successive halving, candidates may be alike on the first round's few rows alone.
    if not twins or record.has_rounds:
        return None
    factor, pairs = max(twins.items(), key=lambda item: len(item[1]))
    if len(pairs) < _MANY_DUPLICATES * findings.is_sound.sum():
        return None
    own = codes[np.unique(pairs)]
    is_example = not _is_one_block(own, codes, factor, len(pairs))
    if is_example:
        own = codes[list(pairs[0])]
    levels = [np.unique(column).tolist() for column in own.T]
    given = {
        i: of_one
        for i, of_one in enumerate(levels)
        if i != factor and min(of_one) >= 0 and not np.isin(codes[:, i], of_one).all()
    }
    return Duplicates(len(pairs), factor, levels[factor], given, is_example)


def _is_one_block(own: np.ndarray, codes: np.ndarray, factor: int, n_copies: int) -> bool:
    """Tell whether no other candidate has these levels, and the factor's levels are all alike."""
    has_these_levels = np.all([np.isin(codes[:, i], own[:, i]) for i in range(own.shape[1])], 0)
    n_models = len(np.unique(np.delete(own, factor, axis=1), axis=0))
    return has_these_levels.sum() == len(own) == n_models + n_copies
