"""What a user must hear about a finished study."""

import warnings

from sklearn.exceptions import FitFailedWarning, UndefinedMetricWarning

from imbalance_sk.analysis import Results
from imbalance_sk.exceptions import AnovaWarning, BaselineWarning, StudyError
from imbalance_sk.reporting import COPIED_REPEATS, baseline_scores, describe_trial, unmet_target
from imbalance_sk.stats import NO_ERROR_DF
from imbalance_sk.trials import Status


def check_some_finished(results: Results) -> None:
    record = results.record
    unfinished = record.has(Status.FAILED, Status.DIVERGED)
    if record.candidates_with(unfinished).all():
        what = "trials" if unfinished.all() else "candidates had a trial that"
        first = describe_trial(results, record.trials[unfinished.argmax()])
        raise StudyError(f"All {what} failed or diverged. The first was {first}")
    if not results.findings.is_sound.any():
        causes = (describe_trial(results, trial) for trial in record.trials if trial.message)
        raise StudyError(
            f"Every candidate's {results.setup.primary} is NaN on some split. "
            f"{next(causes, 'Check the scorer.')}"
        )


def warn_of_findings(results: Results) -> None:
    def warn(message: str, category: type[Warning]) -> None:
        warnings.warn(message, category, stacklevel=4)

    trials, findings = results.record.trials, results.findings
    if failed := [trial for trial in trials if trial.status is Status.FAILED]:
        warn(
            f"{len(failed)} of {len(trials)} trials failed, so their candidates cannot win and "
            "leave the ANOVA; results_['message'] has each cause. The first was "
            f"{describe_trial(results, failed[0])}",
            FitFailedWarning,
        )
    if unscored := [trial for trial in trials if trial.status.is_finished and trial.message]:
        warn(
            f"Scoring failed in {len(unscored)} of {len(trials)} trials, which keep their other "
            f"metrics. The first was {describe_trial(results, unscored[0])}",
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
    if results.record.repeats_are_copies:
        warn(COPIED_REPEATS, AnovaWarning)
    if (unmet := unmet_target(results)) is not None:
        warn(unmet, UndefinedMetricWarning)
    if unbeaten := baseline_scores(results, results.unbeaten_baselines):
        cause = "It may have learnt nothing: check the features, the labels and the levels."
        if list(unbeaten) == ["always_rare"]:
            cause = (
                "It flags rows too freely to be of use: consider a metric that counts false alarms."
            )
        baselines = ", nor ".join(f"the {k} baseline's {score}" for k, score in unbeaten.items())
        warn(
            f"The best candidate's {results.setup.primary}, {results.best_score:.3f}, does not "
            f"beat {baselines}. {cause}",
            BaselineWarning,
        )
