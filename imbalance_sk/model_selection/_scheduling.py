"""Which schedule a search's arguments call for, and the forecast of it."""

import itertools
from dataclasses import replace

from imbalance_sk.design import MOST_TRIALS
from imbalance_sk.execution import (
    Allowance,
    Fraction,
    FullDesign,
    Limits,
    Pilot,
    Plan,
    Runner,
    Schedule,
    SpreadAndRace,
    as_candidates,
    detectable_effect,
    every_trial,
    least_budget,
    seconds_for,
    spread_size,
    spread_trials,
)
from imbalance_sk.model_selection._arguments import Arguments
from imbalance_sk.model_selection._planning import Preparation
from imbalance_sk.trials import SCHEMES


def _fixed_schedule(arguments: Arguments, preparation: Preparation) -> FullDesign | None:
    if preparation.design is None:
        return None
    return (Fraction if arguments.design_name == "fractional" else FullDesign)(preparation.design)


def _n_trials(schedule: FullDesign, preparation: Preparation) -> int:
    setup = preparation.setup
    n_untried = setup.grid.size - len(schedule.candidates)
    n_more = min(schedule.n_confirmations, n_untried) if isinstance(schedule, Fraction) else 0
    return (len(schedule.candidates) + n_more) * setup.n_splits * setup.n_repeats


def settle_budget(arguments: Arguments, preparation: Preparation) -> Preparation:
    """Drop a budget that covers the whole design, and refuse one that is too small or large."""
    if (max_trials := arguments.max_trials) is None:
        return preparation
    fixed, least = _fixed_schedule(arguments, preparation), least_budget(preparation.setup)
    whole = MOST_TRIALS + 1 if fixed is None else _n_trials(fixed, preparation)
    if max_trials < min(least, whole):
        raise ValueError(
            f"max_trials={max_trials} is too few to test the main effects and run a winner on "
            f"every split. Pass at least {min(least, whole)}, or use fewer levels or splits."
        )
    if min(max_trials, whole) > MOST_TRIALS:
        raise ValueError(
            f"max_trials={max_trials:,} is past the limit of {MOST_TRIALS:,}. Lower it."
        )
    if max_trials < whole or arguments.max_time is not None:
        return preparation
    return replace(
        preparation, setup=replace(preparation.setup, scheme=SCHEMES[arguments.design_name])
    )


def schedule_for(
    arguments: Arguments, preparation: Preparation, runner: Runner, started: float
) -> Schedule:
    fixed = _fixed_schedule(arguments, preparation)
    if fixed is not None and preparation.setup.scheme.is_complete:
        return fixed
    limits = Limits(arguments.max_trials, arguments.max_time, bool(arguments.refit), started)
    paid_for = runner.memory.of_smaller_budgets() if runner.memory else []
    allowance = Allowance(limits, runner.dispatcher.timings)
    return SpreadAndRace(preparation.pool, preparation.design, allowance, paid_for)


def forecast(arguments: Arguments, preparation: Preparation, runner: Runner) -> Plan:
    setup, fixed = preparation.setup, _fixed_schedule(arguments, preparation)
    n_trials = MOST_TRIALS if fixed is None else _n_trials(fixed, preparation)
    n_trials = min(n_trials, arguments.max_trials or n_trials)
    runner.run(Pilot(preparation.pool, n_trials))
    if fixed is not None and n_trials == _n_trials(fixed, preparation):
        batches = [every_trial(setup, fixed.candidates)]
    elif arguments.max_trials is None:
        batches = [every_trial(setup, as_candidates(preparation.pool))]
    else:
        spread = list(
            itertools.islice(spread_trials(setup, preparation.pool), spread_size(setup, n_trials))
        )
        # The race is taken to cost what as many trials of the spread do, in three rounds.
        n_raced = n_trials - len(spread)
        batches = [spread, *(spread[i:n_raced:3] for i in range(3))]
    seconds = seconds_for(runner, batches, refits=bool(arguments.refit))
    seconds *= n_trials / sum(map(len, batches))
    if arguments.max_time is not None and seconds > arguments.max_time:
        n_trials, seconds = round(n_trials * arguments.max_time / seconds), arguments.max_time
    return Plan(n_trials, float(seconds), detectable_effect(runner.results()), setup.primary)
