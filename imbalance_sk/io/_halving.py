"""The rounds of successive halving: the first is an experiment, and the last names the best."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from imbalance_sk.design import Candidate
from imbalance_sk.io._settings import Setting
from imbalance_sk.trials import Record


def first_and_last_rounds(table: pd.DataFrame) -> pd.DataFrame:
    rounds = table["iter"]
    return table[rounds.isin([rounds.min(), rounds.max()])].sort_values("iter", kind="stable")


def resource_of(table: pd.DataFrame, settings: Sequence[Setting]) -> str | None:
    """Return the parameter that grows from round to round, or None where the rows do."""
    for name in settings[0]:
        values = [setting.get(name) for setting in settings]
        if all(isinstance(v, int) for v in values) and values == table["n_resources"].tolist():
            return name
    return None


def rounds_note(table: pd.DataFrame) -> str:
    first, last = (
        f"round {table['iter'].iloc[i]:.0f}, with n_resources={table['n_resources'].iloc[i]:,.0f}"
        for i in (0, -1)
    )
    note = f"These are rounds of successive halving. All results come from {first}."
    if first != last:
        note = (
            "These are rounds of successive halving. The effects, and the costs of settings that "
            f"dropped out, come from {first}, and may not hold with more. The best candidate and "
            f"its score come from {last}."
        )
    if table["iter"].iloc[0] > 0:
        note += (
            " The table lacks round 0, so its candidates were selected for their earlier scores, "
            "and poor settings are missing or look better than they are."
        )
    return note


def with_rounds(record: Record, candidates: Sequence[Candidate], table: pd.DataFrame) -> Record:
    """Keep the last round out of the ANOVA, and the first from winning."""
    last = table["iter"].max()
    early = frozenset(c for c, own in zip(candidates, table["iter"], strict=True) if own < last)
    if not early:
        return record
    late = frozenset(trial.id for trial in record.trials if trial.id.candidate not in early)
    return replace(record, follow_ups=late, eliminated=early)
