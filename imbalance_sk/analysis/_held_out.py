"""The refitted winner on rows that the search never saw."""

import pandas as pd

from imbalance_sk.analysis._intervals import Interval, fixed_model_intervals
from imbalance_sk.analysis._metrics import offered_metrics
from imbalance_sk.metrics import AtTarget, Metric, TallyMetric
from imbalance_sk.trials import Setup, Trial


def constrained_rate(setup: Setup, metric: AtTarget) -> str:
    """Return the name of the row that holds what a target constrains."""
    if metric.fixed == "fpr":
        return "false_positive_rate"
    return f"minority_{metric.fixed}" if metric.positions == setup.minority else metric.fixed


def held_out_table(setup: Setup, trial: Trial) -> pd.DataFrame:
    """Return every metric of one trial, for a set-up from `on_rows`, with the primary first."""
    assert setup.truth is not None
    present = setup.truth.class_sizes() > 0 if setup.classes is not None else ()
    predictions = None if trial.predictions is None else trial.load()

    def interval(metric: Metric) -> Interval:
        return fixed_model_intervals(setup, metric, [trial])[0]

    rows = {}
    for name, metric in offered_metrics(setup, predictions).items():
        has_its_classes = all(present[i] for i in metric.needed_classes(len(present)))
        can_be_scored = name in trial.scores or (predictions and metric.can_score(predictions))
        if has_its_classes and can_be_scored:
            rows[name] = interval(metric)
    first = [setup.primary]
    if isinstance(target := setup.metric, AtTarget) and predictions is not None:
        # The metric itself would pick a new threshold, from the labels of these very rows.
        def of_predict(formula: str) -> Interval:
            return interval(TallyMetric(formula, "chosen", target.positions, name=target.name))

        if setup.tuned_for == target.name:
            rows[target.name] = of_predict(target.measured)
        first.append(constrained_rate(setup, target))
        if target.fixed == "fpr":
            value, low, high = of_predict("specificity")
            rows[first[-1]] = Interval(1 - value, 1 - high, 1 - low)
        else:
            rows[first[-1]] = of_predict(target.fixed)
    names = list(dict.fromkeys([*first, *rows]))
    return pd.DataFrame([rows[name] for name in names], pd.Index(names, name="metric"))
