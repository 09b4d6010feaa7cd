"""Which schedule a search's arguments call for."""

from imbalance_sk.design import MOST_TRIALS
from imbalance_sk.execution import Fraction, FullDesign, Schedule, SpreadAndRace
from imbalance_sk.model_selection._arguments import Arguments
from imbalance_sk.model_selection._planning import Preparation


def schedule_for(arguments: Arguments, preparation: Preparation, started: float) -> Schedule:
    """`started` is when `fit` was called, by `time.perf_counter`."""
    if not arguments.has_budget:
        return _whole_design(arguments, preparation)
    if preparation.design is not None and arguments.max_trials and arguments.max_time is None:
        whole = _whole_design(arguments, preparation)
        if whole.n_trials <= min(arguments.max_trials, MOST_TRIALS):
            return whole
    return SpreadAndRace(
        preparation.setup,
        preparation.design,
        preparation.pool,
        arguments.max_trials,
        arguments.max_time,
        started,
        refits=bool(arguments.refit),
    )


def _whole_design(arguments: Arguments, preparation: Preparation) -> Schedule:
    assert preparation.design is not None
    if arguments.design_name == "fractional":
        return Fraction(preparation.setup, preparation.design, "fractional")
    return FullDesign(preparation.setup, preparation.design, arguments.design_name)
