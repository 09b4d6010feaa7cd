"""How trials run: the experiment, schedules, shared steps, workers and keys."""

from imbalance_sk.execution._budget import SpreadAndRace
from imbalance_sk.execution._candidates import Candidates
from imbalance_sk.execution._experiment import Experiment, Split
from imbalance_sk.execution._forecast import Plan, forecast
from imbalance_sk.execution._fraction import Fraction
from imbalance_sk.execution._interrupts import honouring_ctrl_c
from imbalance_sk.execution._memory import Memory
from imbalance_sk.execution._runner import Batch, Runner
from imbalance_sk.execution._schedules import FullDesign, Schedule
from imbalance_sk.execution._scoring import Fitted, Scoring
from imbalance_sk.execution._steps import Stage, at_last_step, check_samplers, final_part
from imbalance_sk.execution._versions import versions_for
from imbalance_sk.sampling._pipelines import as_resampling

__all__ = [
    "Batch",
    "Candidates",
    "Experiment",
    "Fitted",
    "Fraction",
    "FullDesign",
    "Memory",
    "Plan",
    "Runner",
    "Schedule",
    "Scoring",
    "Split",
    "SpreadAndRace",
    "Stage",
    "as_resampling",
    "at_last_step",
    "check_samplers",
    "final_part",
    "forecast",
    "honouring_ctrl_c",
    "versions_for",
]
