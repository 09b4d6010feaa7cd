"""A fitted search in plain words."""

import itertools
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from imbalance_sk._levels import describe_level
from imbalance_sk.stats import FactorialAnova, Gain, evidence

_LARGE_SHARE = 0.1
_LONGEST_LEVEL = 500


class Section(NamedTuple):
    title: str
    lines: list[str]


def number(value: float) -> str:
    if np.isnan(value):
        return "n/a"
    if value != 0 and not 0.001 <= abs(value) < 1e9:
        return f"{value:.2g}"
    return f"{value:.3f}" if abs(value) < 100 else f"{value:,.0f}"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def beats_baselines(score: float, baselines: pd.DataFrame, metric: str) -> bool:
    return metric not in baselines or not (baselines[metric] >= score - 1e-12).any()


def _listed(levels: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={level}" for name, level in levels.items())


def _labels_of(trial: pd.Series) -> dict[str, Any]:
    columns = ((str(k), v) for k, v in trial.items())
    return {k.removeprefix("param_"): v for k, v in columns if k.startswith("param_")}


def settings_of(trial: pd.Series) -> str:
    return _listed(_labels_of(trial))


def describe_trial(trial: pd.Series) -> str:
    return f"{settings_of(trial)} on split {trial['split']}: {trial['message']}"


def size_of(search: Any) -> str:
    return (
        f"{counted(len(search.design_), 'candidate')} × {counted(search.n_splits_, 'split')} × "
        f"{counted(search.n_repeats, 'seed')} = {counted(len(search.results_), 'trial')}"
    )


def _effects(analysis: FactorialAnova) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return all effects with their evidence, and those that are clear or likely."""
    effects = analysis.table.iloc[:-1].assign(
        factors=analysis.effects, evidence=evidence(analysis.table, analysis.alpha)
    )
    return effects, effects[effects["evidence"].isin(["clear", "likely"])]


def _winning_levels(search: Any) -> dict[str, Any]:
    """Return the winner's labels, with shortened ones in full, since the reader must type them."""
    trial = search.results_[search.results_["candidate"] == search.best_index_].iloc[0]
    levels = {}
    for name, label in _labels_of(trial).items():
        whole = describe_level(search.best_params_[name])
        levels[name] = whole if "…" in str(label) and len(whole) <= _LONGEST_LEVEL else label
    return levels


def _undecided(effect: Mapping[Any, Any]) -> bool:
    """Tell whether an effect is too large to call idle, though the test could not confirm it."""
    return effect["evidence"] == "not shown" and effect["n2"] >= _LARGE_SHARE and effect["F"] > 1


def advice(search: Any) -> list[Section]:
    """What to set and what to ignore, for a reader who knows no statistics."""
    effects = _effects(search.analysis_)[0].to_dict("records")
    winner = _winning_levels(search)
    metric, baselines = search.primary_metric_, search.baselines_
    to_set: dict[bool, list[str]] = {True: [], False: []}
    undecided, to_ignore, untested = [], [], []
    for factor, main in zip(search.analysis_.factors, effects, strict=False):
        own = [e for e in effects if factor in e["factors"]]
        setting = f"{factor} = {winner[factor]}"
        if found := {e["evidence"] for e in own} & {"clear", "likely"}:
            to_set["clear" in found].append(setting)
        elif any(map(_undecided, own)):
            undecided.append(setting)
        elif main["evidence"] == "not shown" or main["SS"] == 0:
            to_ignore.append(str(factor))
        else:
            untested.append(str(factor))
    expected = [f"{metric} of about {number(search.best_score_)}, or a little less."]
    if metric in baselines:
        expected.append(f"Guessing scores {number(baselines[metric].max())}.")
    if not beats_baselines(search.best_score_, baselines, metric):
        expected.append("No candidate beats guessing.")
    sections = [
        Section("Set these: they clearly matter", to_set[True]),
        Section("Set these: they probably matter", to_set[False]),
        Section("Undecided: these look large, so keep the winner's values", undecided),
        Section("No sign that these matter", to_ignore),
        Section("Could not be tested", untested),
        Section("Expect", expected),
    ]
    return [section for section in sections if section.lines]


def verdict(search: Any) -> list[Section]:
    analysis = search.analysis_
    effects, shown = _effects(analysis)
    weak = shown.empty or any(map(_undecided, effects.to_dict("records")))
    sections = [
        Section("What matters", list(_what_matters(analysis, effects, shown))),
        Section("Not shown to matter", list(_not_shown(analysis, effects, shown))),
        Section("Best candidate", list(_best(search))),
        Section("Trials that went wrong", list(_troubles(search.results_))),
        Section("How sure this is", list(_caveats(search, weak))),
    ]
    return [section for section in sections if section.lines]


def summary_text(search: Any) -> str:
    parts = [f"Study of {search.primary_metric_}: {size_of(search)}"]
    wrapper = textwrap.TextWrapper(
        100, "  - ", "    ", break_long_words=False, break_on_hyphens=False
    )
    parts += ["\n".join([title, *map(wrapper.fill, lines)]) for title, lines in verdict(search)]
    return "\n\n".join(parts)


def _gain_text(gain: Gain) -> str:
    interval = (
        "" if np.isnan(gain.ci_low) else f" ({number(gain.ci_low)} to {number(gain.ci_high)})"
    )
    return f"{gain.best} is best, {number(gain.diff)} above {gain.worst}{interval}"


def _what_matters(
    analysis: FactorialAnova, effects: pd.DataFrame, shown: pd.DataFrame
) -> Iterator[str]:
    if shown.empty:
        tested = (effects["evidence"] != "not testable").any()
        yield "No effect is significant." if tested else "No effect could be tested."
    ranked = shown.sort_values("n2", ascending=False).to_dict("records")
    told: set[str] = set()
    for lead in ranked:
        # An interaction comes before the main effects that it qualifies.
        containing = [e for e in ranked if set(lead["factors"]) <= set(e["factors"])]
        for effect in sorted(containing, key=lambda e: -len(e["factors"])):
            if effect["Source"] in told:
                continue
            told.add(effect["Source"])
            factors = effect["factors"]
            if len(factors) > 1:
                finding = _interaction_text(analysis, factors)
            elif gain := analysis.gain(factors[0]):
                qualified = any(set(factors) < set(e["factors"]) for e in ranked)
                finding = f"{'on average, ' * qualified}{_gain_text(gain)}"
            else:
                finding = "its levels differ, but lost candidates hide by how much"
            share = "under 1%" if effect["n2"] < 0.01 else f"{effect['n2']:.0%}"
            yield (
                f"{effect['Source']} ({effect['evidence']}, p = {effect['p_unc']:.2g}, "
                f"{share} of the variation): {finding}."
            )


def _interaction_text(analysis: FactorialAnova, factors: tuple[Any, ...]) -> str:
    means = analysis.marginal_means(*factors)
    if means["mean"].isna().all():
        return "set these together, though lost candidates hide how"
    levels = [means.iloc[:, i].tolist() for i in range(len(factors))]
    top = int(means["mean"].argmax())
    best = " with ".join(f"{f}={column[top]}" for f, column in zip(factors, levels, strict=True))
    text = f"set these together; {best} is best ({number(means['mean'][top])})"
    if len(factors) > 2:
        return text
    # Tell how the factor with fewer levels acts at two very different levels of the other.
    table = pd.Series(means["mean"].to_numpy(), pd.MultiIndex.from_arrays(levels, names=[0, 1]))
    own = int(len(set(levels[1])) < len(set(levels[0])))
    profiles = table.dropna().unstack(own)
    profiles = profiles.sub(profiles.mean(axis=1), axis=0)
    first = np.square(profiles - profiles.mean()).sum(axis=1).idxmax()
    second = np.square(profiles - profiles.loc[first]).sum(axis=1).idxmax()
    for level in dict.fromkeys(levels[1 - own]):
        at = {factors[1 - own]: level}
        if level in (first, second) and (gain := analysis.gain(factors[own], at)):
            effect = f"={_gain_text(gain)}" if gain.ci_low > 0 else " makes no clear difference"
            text += f". At {factors[1 - own]}={level}, {factors[own]}{effect}"
    return text


def _not_shown(
    analysis: FactorialAnova, effects: pd.DataFrame, shown: pd.DataFrame
) -> Iterator[str]:
    involved = set(itertools.chain.from_iterable(shown["factors"]))
    for factor, effect in zip(analysis.factors, effects.to_dict("records"), strict=False):
        if factor in involved:
            continue
        gain = analysis.gain(factor)
        if gain is None:
            yield f"{factor}: cannot be estimated from the candidates that finished."
        elif effect["SS"] == 0 and effect["SS_error"] == 0:
            yield f"{factor}: its levels scored exactly alike."
        elif np.isnan(effect["p_unc"]) or np.isnan(gain.ci_high):
            yield f"{factor}: {gain.best} is {number(gain.diff)} above {gain.worst}, but untested."
        else:
            yield (
                f"{factor} (p = {effect['p_unc']:.2g}): its levels differ by {number(gain.diff)} "
                f"at most; an effect of up to {number(gain.ci_high)} could have been missed."
            )


def _best(search: Any) -> Iterator[str]:
    metric, baselines = search.primary_metric_, search.baselines_
    settings = _listed(_winning_levels(search))
    confirmed = search.cv_results_["confirmation"][search.best_index_]
    yield f"{settings}{' (a confirmation run)' * bool(confirmed)}"
    line = f"Its {metric} is {number(search.best_score_)}"
    if metric in baselines:
        guesses = " and ".join(f"{number(v)} ({kind})" for kind, v in baselines[metric].items())
        beats = beats_baselines(search.best_score_, baselines, metric)
        line += f"{', against' if beats else ', which does NOT beat'} a baseline of {guesses}"
    yield f"{line}. That score is optimistic, since it was selected as the highest."
    ties = np.delete(search.cv_results_["tied_with_best"], search.best_index_).sum()
    yield (
        f"Tied with it: {counted(ties, 'other candidate')}, which may truly be the best."
        if ties
        else "No other candidate is tied with it."
    )


def _troubles(results: pd.DataFrame) -> Iterator[str]:
    meanings = {
        "stuck": "predicted one class for every row",
        "diverged": "had a loss that was not finite, and got the worst score",
        "failed": "raised an error, and their candidates are left out",
    }
    for status, meaning in meanings.items():
        trials = results[results["status"] == status]
        if trials.empty:
            continue
        constant = [c for c in trials.filter(like="param_") if trials[c].nunique() == 1]
        shared = settings_of(trials[constant].iloc[0]) if constant else ""
        line = f"{counted(len(trials), 'trial')} {status}: {meaning}."
        line += f" All have {shared}." if shared else ""
        if status == "failed":
            line += f" First: {textwrap.shorten(trials['message'].iloc[0], 300)}"
        yield line


def _caveats(search: Any, weak: bool) -> Iterator[str]:
    analysis = search.analysis_
    yield (
        f'"Clear" effects hold at alpha = {analysis.alpha:g} allowing for the number of tests; '
        f'"likely" ones only without. Ranges are {100 * (1 - analysis.alpha):g}% intervals.'
    )
    if search.n_splits_ == 1:
        yield "There is one split, so the verdicts hold for that split only."
        if weak:
            yield f"With {counted(search.n_repeats, 'seed')} the test has little power; add more."
    elif analysis.error == "residual":
        yield "error='residual' treats splits as independent, so these p-values are too small."
    elif weak:
        yield (
            f"With {search.n_splits_} overlapping splits the test has little power. "
            "More splits, repeats or data would raise it."
        )
    if analysis.added_interaction:
        yield (
            f"The interaction {analysis.added_interaction} stood out from the lack of fit, so the "
            "effects are adjusted for it."
        )
    if analysis.screening:
        yield (
            "This is a screening design: it leaves no lack of fit, so an interaction that the "
            "model omits could pass for one of these effects."
        )
    yield from analysis.notes
