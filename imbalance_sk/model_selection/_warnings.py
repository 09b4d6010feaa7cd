"""What a user must hear about a finished study."""

import warnings

from sklearn.exceptions import FitFailedWarning, UndefinedMetricWarning

from imbalance_sk.analysis import unbeaten_baselines
from imbalance_sk.exceptions import AnovaWarning, BaselineWarning, StudyError
from imbalance_sk.reporting import COPIED_REPEATS, describe_trial, unmet_target
from imbalance_sk.stats import NO_ERROR_DF
from imbalance_sk.study import Study
from imbalance_sk.trials import Status


def check_some_finished(study: Study) -> None:
    record = study.record
    unfinished = record.has(Status.FAILED, Status.DIVERGED)
    if record.candidates_with(unfinished).all():
        what = "trials" if unfinished.all() else "candidates had a trial that"
        first = describe_trial(study, record.trials[unfinished.argmax()])
        raise StudyError(f"All {what} failed or diverged. The first was {first}")
    if not study.findings.is_sound.any():
        causes = (describe_trial(study, trial) for trial in record.trials if trial.message)
        raise StudyError(
            f"Every candidate's {study.metric} is NaN on some split. "
            f"{next(causes, 'Check the scorer.')}"
        )


def warn_of_findings(study: Study) -> None:
    def warn(message: str, category: type[Warning]) -> None:
        warnings.warn(message, category, stacklevel=4)

    trials, findings = study.record.trials, study.findings
    if failed := [trial for trial in trials if trial.status is Status.FAILED]:
        warn(
            f"{len(failed)} of {len(trials)} trials failed, so their candidates cannot win and "
            "leave the ANOVA; results_['message'] has each cause. The first was "
            f"{describe_trial(study, failed[0])}",
            FitFailedWarning,
        )
    if unscored := [trial for trial in trials if trial.status.is_finished and trial.message]:
        warn(
            f"Scoring failed in {len(unscored)} of {len(trials)} trials, which keep their other "
            f"metrics. The first was {describe_trial(study, unscored[0])}",
            UserWarning,
        )
    for note in findings.analysis.notes:
        # Unless failures took them, the lack of degrees of freedom was told before training.
        if (
            note != NO_ERROR_DF
            or not findings.has_all_scores.all()
            or len(trials) > len(findings.means)
        ):
            warn(note, AnovaWarning)
    if study.record.repeats_are_copies:
        warn(COPIED_REPEATS, AnovaWarning)
    if (unmet := unmet_target(study)) is not None:
        warn(unmet, UndefinedMetricWarning)
    baselines = findings.baselines
    if unbeaten := unbeaten_baselines(findings, study.best_index):
        kind = unbeaten[0]
        cause = "It flags rows too freely to be of use: consider a metric that counts false alarms."
        if unbeaten != ["always_rare"]:
            cause = "It may have learnt nothing: check the features, the labels and the levels."
        warn(
            f"The best candidate's {study.metric}, {study.best_score:.3f}, does not beat the "
            f"{kind} baseline's {baselines[kind]:.3f}"
            + "".join(f", nor the {k} baseline's {baselines[k]:.3f}" for k in unbeaten[1:])
            + f". {cause}",
            BaselineWarning,
        )
