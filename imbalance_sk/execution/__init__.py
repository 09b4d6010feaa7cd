"""How trials run: the experiment, schedules, shared steps, workers and keys."""

from imbalance_sk.execution._allowance import Allowance, Limits
from imbalance_sk.execution._budget import SpreadAndRace, least_budget, spread_size, spread_trials
from imbalance_sk.execution._candidates import Candidates, as_candidates, derived_seed
from imbalance_sk.execution._experiment import Experiment, Split
from imbalance_sk.execution._forecast import Pilot, Plan, detectable_effect, seconds_for
from imbalance_sk.execution._interrupts import honouring_ctrl_c
from imbalance_sk.execution._memory import Memory
from imbalance_sk.execution._runner import Runner
from imbalance_sk.execution._schedules import Fraction, FullDesign, Schedule, every_trial
from imbalance_sk.execution._scoring import Fitted, Scoring
from imbalance_sk.execution._steps import (
    Stage,
    as_resampling,
    at_last_step,
    check_samplers,
    final_part,
)
from imbalance_sk.execution._versions import versions_for

__all__ = [
    "Allowance",
    "Candidates",
    "Experiment",
    "Fitted",
    "Fraction",
    "FullDesign",
    "Limits",
    "Memory",
    "Pilot",
    "Plan",
    "Runner",
    "Schedule",
    "Scoring",
    "Split",
    "SpreadAndRace",
    "Stage",
    "as_candidates",
    "as_resampling",
    "at_last_step",
    "check_samplers",
    "derived_seed",
    "detectable_effect",
    "every_trial",
    "final_part",
    "honouring_ctrl_c",
    "least_budget",
    "seconds_for",
    "spread_size",
    "spread_trials",
    "versions_for",
]
