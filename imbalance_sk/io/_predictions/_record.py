"""Runs with their predictions, read once, as a study's record."""

from collections import deque
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from imbalance_sk._arguments import check_number, check_option
from imbalance_sk._labels import as_label_list
from imbalance_sk._types import Rows
from imbalance_sk.design import Candidate
from imbalance_sk.io._layout import lay_out
from imbalance_sk.io._outside import outside_record
from imbalance_sk.io._predictions._answers import Aligner, Answers
from imbalance_sk.io._predictions._bookkeeping import refuse_bookkeeping
from imbalance_sk.io._predictions._rows import TestedRows, natural_order
from imbalance_sk.io._predictions._splits import read_splits
from imbalance_sk.io._predictions._table import Run, read_run
from imbalance_sk.io._settings import Setting, without_blanks
from imbalance_sk.metrics import (
    Metric,
    MetricArgument,
    Predictions,
    ScoringArgument,
    Truth,
    check_metric_name,
    common_class_notes,
    requested_metrics,
    study_metrics,
    study_minority,
)
from imbalance_sk.trials import Record, Shelf, Status, Trial, TrialId


def record_from_predictions(
    pairs: Iterable[tuple[Setting, Rows]],
    *,
    scoring: ScoringArgument,
    minority: object,
    threshold: str | None,
    overlap: float | None,
) -> Record:
    # The arguments are checked first, since reading may take long and can be done only once.
    requested = _requested(scoring)
    check_option("threshold", threshold, (None, "tune"))
    if overlap is not None:
        overlap = check_number("overlap", overlap)

    rows = TestedRows()
    runs, answers = _read(pairs, rows)
    refuse_bookkeeping(runs)
    aligner = Aligner(rows.classes)
    order = natural_order(rows.identifiers)
    truth = _truth(rows, order, aligner)
    # Rows are sorted by their identifiers, so that the order of files and lines does not matter.
    position = np.argsort(order)
    splits = _in_order(rows.splits)
    tests = tuple(np.sort(position[rows.splits[split]]) for split in splits)
    sorters = [np.argsort(position[rows.splits[split]]) for split in splits]
    overlap, training, split_notes = read_splits(tests, truth, overlap)

    settings = without_blanks([run.setting for run in runs])
    layout = lay_out(settings, are_replicated=True, may_be_grids=True)
    names = _trial_ids(runs, layout.candidates, splits)
    rare = study_minority(_as_classes(minority, aligner), truth, requested.values())
    metrics = study_metrics(requested, truth, rare, minority_is_named=minority is not None)
    primary = next(iter(metrics))
    asked = [metrics[name] for name in requested]
    _check_needs_no_model(asked)
    _check_test_classes(asked, truth, dict(zip(splits, tests, strict=True)))

    shelf, trials = Shelf(), []
    for run, name in zip(runs, names, strict=True):
        identifiers = rows.identifiers[rows.splits[run.split]]
        # Each run's first form is freed as its second is made.
        predictions = aligner.predictions(answers.popleft(), identifiers).take(sorters[name.split])
        _check_answers(run.name, predictions, asked, threshold, truth.n_classes)
        trial = Trial(name, Status.OK).with_predictions(predictions, truth.take(tests[name.split]))
        trials.append(replace(trial, predictions=shelf.keep(predictions, None)))

    notes = [*split_notes, *layout.notes]
    record = outside_record(layout.grid, trials, primary, overlap=overlap, notes=notes)
    class_notes = common_class_notes(requested, aligner.classes.tolist(), rare, minority)
    setup = replace(
        record.setup,
        metrics=metrics,
        truth=truth,
        tests=tests,
        training=training,
        row_names=rows.identifiers[order].to_numpy(),
        classes=truth.classes,
        minority=rare,
        minority_is_named=minority is not None,
        tuned_for=primary if threshold else None,
        notes=(*record.setup.notes, *class_notes),
    )
    follow_ups = [name for run, name in zip(runs, names, strict=True) if run.is_follow_up]
    if len(follow_ups) == len(names):
        raise ValueError("Every run is a follow_up, which leaves none for the ANOVA.")
    return replace(record, setup=setup, follow_ups=frozenset(follow_ups))


def _requested(scoring: ScoringArgument) -> dict[str, MetricArgument]:
    requested = requested_metrics(scoring, default="macro_f1")
    for given in requested.values():
        if isinstance(given, str):
            check_metric_name("scoring", given)
    return requested


def _read(
    pairs: Iterable[tuple[Setting, Rows]], rows: TestedRows
) -> tuple[list[Run], deque[Answers]]:
    """Keep of each table only what is that run's own."""
    if isinstance(pairs, pd.DataFrame | Mapping | str) or not isinstance(pairs, Iterable):
        raise TypeError(
            "runs must be a list or a generator of pairs (settings, table), got a "
            f"{type(pairs).__name__}."
        )
    runs, answers = [], deque[Answers]()
    for number, pair in enumerate(pairs):
        for run, table in read_run(number, pair):
            answers.append(Answers.of(run, table, rows.add(run, table)))
            runs.append(run)
    if not runs:
        raise ValueError("runs is empty. A generator can be read only once.")
    return runs, answers


def _truth(rows: TestedRows, order: np.ndarray, aligner: Aligner) -> Truth:
    if len(aligner.classes) < 2:
        raise ValueError(
            f"The column 'true' holds one class, {aligner.classes.tolist()}; a study needs two."
        )
    facts = {column: values[order] for column, values in rows.facts.items()}
    truth = Truth(aligner.positions[facts["true"]], aligner.classes)
    if "weight" in facts:
        truth = replace(truth, params={"sample_weight": facts["weight"]})
    if "group" in facts:
        truth = replace(truth, units=pd.factorize(facts["group"])[0])
    return truth


def _in_order(values: Iterable[Hashable]) -> list[Hashable]:
    distinct = pd.Index(list(dict.fromkeys(values)), dtype=object).infer_objects()
    return distinct[natural_order(distinct)].tolist()


def _trial_ids(
    runs: Sequence[Run], candidates: Sequence[Candidate], splits: Sequence[Hashable]
) -> list[TrialId]:
    """Without a column `repeat`, runs with the same settings and split are taken as seeds."""
    split_numbers = {split: i for i, split in enumerate(splits)}
    repeats = _in_order(run.repeat for run in runs if run.repeat is not None)
    # Seeds that no two runs share are no blocks, and are only counted.
    if len(repeats) == len(runs):
        runs, repeats = [replace(run, repeat=None) for run in runs], []
    repeat_numbers = {repeat: i for i, repeat in enumerate(repeats)}
    taken: dict[TrialId, str] = {}
    for run, candidate in zip(runs, candidates, strict=True):
        name = TrialId(candidate, split_numbers[run.split], repeat_numbers.get(run.repeat, 0))
        while run.repeat is None and name in taken:
            name = name._replace(repeat=name.repeat + 1)
        if name in taken:
            raise ValueError(
                f"The settings, split and repeat of {run.name} are those of {taken[name]}. Leave "
                "one out, or give it another repeat."
            )
        taken[name] = run.name
    return list(taken)


def _as_classes(minority: object, aligner: Aligner) -> object:
    """Accept the user's labels for the minority, although a file has changed their type."""
    if minority is None:
        return None
    positions = [aligner.position_of(label) for label in as_label_list(minority)]
    if None in positions:
        return minority  # for the usual error, which lists the classes
    return aligner.classes[np.array(positions, int)].tolist()


def _check_needs_no_model(metrics: Sequence[Metric]) -> None:
    for metric in metrics:
        if metric.needs_model:
            raise ValueError(
                f"scoring must follow from predictions alone, but {metric.name!r} needs the fitted "
                "model. Pass a metric's name, or a scorer from make_scorer."
            )


def _check_test_classes(
    metrics: Sequence[Metric], truth: Truth, tests: Mapping[Hashable, np.ndarray]
) -> None:
    labels = np.asarray(truth.classes).tolist()
    for split, rows in tests.items():
        sizes = truth.class_sizes(rows)
        for metric in metrics:
            lacking = [labels[i] for i in metric.needed_classes(len(labels)) if not sizes[i]]
            if lacking:
                raise ValueError(
                    f"The rows of split {split} lack class {lacking[0]!r}, which the metric "
                    f"{metric.name!r} needs. Give that split the number of another, to score the "
                    "two together, or use stratified splits."
                )


def _check_answers(
    run: str,
    predictions: Predictions,
    metrics: Sequence[Metric],
    threshold: str | None,
    n_classes: int,
) -> None:
    users = [f"The metric {m.name!r}" for m in metrics if not m.can_score(predictions)]
    is_tunable = predictions.has_scores if n_classes == 2 else predictions.probabilities is not None
    if threshold is not None and not is_tunable:
        users.append(f"threshold={threshold!r}")
    if users:
        raise ValueError(
            f"{users[0]} needs scores that {run} lacks. Add the columns 'probability_<class>'."
        )
