"""The settings of runs made elsewhere, as a grid and each run's candidate in it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

from imbalance_sk._levels import level_key, level_labels
from imbalance_sk.design import Candidate, Factor, Grid
from imbalance_sk.io._bins import (
    MOST_UNBINNED_VALUES,
    Bin,
    bins_of,
    is_number,
    looks_drawn,
    numbers_in,
)
from imbalance_sk.io._columns import decimal_comma_hint
from imbalance_sk.io._products import (
    NOT_SET,
    n_varied,
    product_of,
    switched_products,
    whole_products,
)
from imbalance_sk.io._settings import Setting, distinct, setting_key

_Bins: TypeAlias = Mapping[str, Mapping[object, Bin]]
"""By parameter, each value's bin."""

# A parameter with this many texts, nearly one for each setting, is the runs' name.
_LEAST_NAMES, _LEAST_SHARE_OF_NAMES = 7, 0.9
# Replicates let a list of models be compared, each with settings of its own.
_LEAST_NAMES_AMONG_REPLICATES = 30


@dataclass(frozen=True)
class Layout:
    """A grid, each run's candidate, and what a reader must know of how they were found.

    The grid's tested factors may hold bins. Untested ones then hold the exact values.
    """

    grid: Grid
    candidates: Sequence[Candidate]
    notes: tuple[str, ...] = ()

    @classmethod
    def of_grid(cls, grid: Grid, settings: Sequence[Setting]) -> Self:
        keys = list(map(setting_key, settings))
        by_key = dict(zip(keys, settings, strict=True))
        found = {key: grid.find(setting, exactly=True) for key, setting in by_key.items()}
        return cls(grid.described(), [found[key] for key in keys])

    def with_exact_values(self, name: str, settings: Sequence[Setting]) -> Self:
        """Let a parameter be set to each run's own value, whatever levels are tested."""
        values = tuple(product_of(settings)[name])
        position = {level_key(value): i for i, value in enumerate(values)}
        codes = [position[level_key(s[name])] if name in s else -1 for s in settings]
        factors = tuple(
            replace(f, parameter=None, levels=f.labels) if f.parameter == name else f
            for f in self.grid.factors
        )
        exact = Factor(f"{name} (exact)", name, values, tuple(level_labels(values)))
        exact = replace(exact, levels=exact.storable_levels())
        return replace(self, grid=replace(self.grid, factors=factors))._with_untested(exact, codes)

    def told_apart_by(self, outcomes: Sequence[Hashable]) -> Self:
        """Make runs with the same settings but other outcomes candidates of their own."""
        seen: dict[Candidate, dict[Hashable, int]] = {}
        codes = []
        for candidate, outcome in zip(self.candidates, outcomes, strict=True):
            own = seen.setdefault(candidate, {})
            codes.append(own.setdefault(outcome, len(own)))
        if not any(codes):
            return self
        numbers = tuple(range(max(codes) + 1))
        return self._with_untested(Factor("(run)", None, numbers, numbers), codes)

    def _with_untested(self, factor: Factor, codes: Sequence[int]) -> Self:
        # One code in each product, so that the grid's size stays that of its tested factors.
        grid = Grid(
            (*self.grid.factors, replace(factor, is_tested=False)),
            tuple((*product, (0,)) for product in self.grid.products),
        )
        candidates = [(*c, code) for c, code in zip(self.candidates, codes, strict=True)]
        return replace(self, grid=grid, candidates=candidates)


def lay_out(
    settings: Sequence[Setting],
    *,
    are_replicated: bool,
    may_be_grids: bool,
    is_listed: Mapping[str, bool] | None = None,
) -> Layout:
    """Infer the factors from each run's settings.

    Parameters
    ----------
    settings : sequence of dict
    are_replicated : bool
        Whether splits, seeds or predictions show the error of one setting's score.
    may_be_grids : bool
        Whether they may come from any list of grids. Otherwise a parameter with shared levels is
        crossed with the rest, and no factor stands for the grids.
    is_listed : dict, default=None
        By parameter, whether its values were listed and not drawn, where the source tells.
    """
    runs = distinct(settings)
    _refuse_names(runs, are_replicated)
    drawn = _drawn(runs, is_listed or {}, are_replicated)
    bins = {name: bins_of(numbers_in(runs, name)) for name in drawn}
    return with_bins(settings, bins, may_be_grids=may_be_grids)


def with_bins(settings: Sequence[Setting], bins: _Bins, *, may_be_grids: bool) -> Layout:
    """Lay out the runs, given the bins of the parameters that have any."""
    tested = [_binned(setting, bins) for setting in settings]
    grid = _grid_of(distinct(tested), may_be_whole=not bins, may_be_grids=may_be_grids)

    everywhere = [f.name for f in grid.factors if f.parent is None and f.parameter is not None]
    unset = {name: NOT_SET for name in everywhere if any(name not in s for s in settings)}
    layout = Layout.of_grid(grid, [{**unset, **setting} for setting in tested])
    for name in dict.fromkeys([*bins, *unset]):
        layout = layout.with_exact_values(name, settings)
    notes = [
        f"{name} is continuous, so it is tested in {len(set(own.values()))} bins of its values."
        for name, own in bins.items()
    ]
    return replace(layout, notes=tuple(notes))


def _drawn(
    runs: Sequence[Setting], is_listed: Mapping[str, bool], are_replicated: bool
) -> list[str]:
    """Return the parameters whose values are too scattered to be tested one by one."""
    # Random draws never fill a product of two parameters.
    is_grid = any(n_varied(product) > 1 for product in whole_products(runs) or [])
    drawn = []
    for name in product_of(runs):
        if is_listed.get(name):
            continue
        values = numbers_in(runs, name)
        is_alone = n_varied(product_of(run for run in runs if name in run)) == 1
        is_testable = are_replicated or len(values) <= MOST_UNBINNED_VALUES
        may_be_a_list = is_grid or (is_alone and is_testable)
        if looks_drawn(values, may_be_a_list=may_be_a_list, is_from_a_range=name in is_listed):
            drawn.append(name)
    return drawn


def _binned(setting: Setting, bins: _Bins) -> Setting:
    binned = dict(setting)
    for name, value in setting.items():
        if name in bins and is_number(value):
            binned[name] = bins[name][value]
    return binned


def _grid_of(runs: Sequence[Setting], *, may_be_whole: bool, may_be_grids: bool) -> Grid:
    if len(runs) < 2:
        raise ValueError(f"The runs have no factor: all have the settings {dict(runs[0])}.")
    if may_be_whole and (products := whole_products(runs)) is not None:
        grid = Grid.of(products)
        if may_be_grids or _is_plainly_nested(grid, runs):
            return grid
    return Grid.of(switched_products(runs))


def _is_plainly_nested(grid: Grid, runs: Sequence[Setting]) -> bool:
    """Tell whether every factor is a parameter, and no level belongs to two factors."""
    n_levels = sum(map(len, product_of(runs).values()))
    return n_levels == sum(len(factor.levels) for factor in grid.factors)


def _refuse_names(runs: Sequence[Setting], are_replicated: bool) -> None:
    """A factor with a level for each run leaves nothing to test, and would take cubic time."""
    product = product_of(runs)
    least = _LEAST_NAMES_AMONG_REPLICATES if are_replicated else _LEAST_NAMES
    for name, levels in product.items():
        texts = [level for level in levels if not is_number(level)]
        if len(texts) < max(_LEAST_NAMES, _LEAST_SHARE_OF_NAMES * len(runs)):
            continue
        if hint := decimal_comma_hint(texts[0]):
            raise ValueError(f"{name!r} holds text such as {texts[0]!r}, not numbers.{hint}")
        is_one_way = are_replicated and n_varied(product) == 1
        if len(texts) >= least and not is_one_way:
            raise ValueError(
                f"{name!r} is no factor but a name: it has {len(texts):,} different values, such "
                f"as {texts[0]!r}, among {len(runs):,} settings. So no effect could be tested. "
                "Leave it out."
            )
