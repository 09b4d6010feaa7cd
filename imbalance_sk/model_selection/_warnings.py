"""What a user must hear about a finished study."""

import warnings

import numpy as np
import pandas as pd
from sklearn.exceptions import FitFailedWarning

from imbalance_sk.exceptions import BaselineWarning, StudyError
from imbalance_sk.model_selection._trials import FINISHED
from imbalance_sk.reporting import beats_baselines, describe_trial


def check_some_finished(results: pd.DataFrame) -> None:
    unfinished = results[~results["status"].isin(FINISHED)]
    if unfinished["candidate"].nunique() == results["candidate"].nunique():
        what = "trials" if len(unfinished) == len(results) else "candidates had a trial that"
        raise StudyError(
            f"All {what} failed or diverged. The first was {describe_trial(unfinished.iloc[0])}"
        )


def warn_of_failures(results: pd.DataFrame) -> None:
    if len(failed := results[results["status"] == "failed"]):
        warnings.warn(
            f"{len(failed)} of {len(results)} trials failed, so their candidates "
            "cannot win and leave the ANOVA; results_['message'] has each cause. The "
            f"first was {describe_trial(failed.iloc[0])}",
            FitFailedWarning,
            stacklevel=3,
        )


def warn_of_baselines(metric: str, best_score: float, baselines: pd.DataFrame) -> None:
    if not beats_baselines(best_score, baselines, metric):
        warnings.warn(
            f"The best candidate's {metric}, {best_score:.3f}, does not beat the "
            f"{baselines[metric].idxmax()} baseline's {np.nanmax(baselines[metric]):.3f}. It may "
            "have learnt nothing: check the features, the labels and the levels.",
            BaselineWarning,
            stacklevel=3,
        )
