"""Words for the effects, and for the advice on each factor."""

from collections.abc import Iterator

import numpy as np

from imbalance_sk.analysis import Action, Recommendation, Results
from imbalance_sk.reporting._format import Names, Section, joined, number, span
from imbalance_sk.stats import Evidence


def _lead(results: Results, item: Recommendation) -> str:
    above = "below" if results.setup.minimize else "above"
    return f"{item.best} is {number(item.gain)} {above} {item.worst}{span(item.low, item.high)}"


def advice_sentence(results: Results, names: Names, item: Recommendation) -> str:
    """Return what to do about one factor, beginning in lower case."""
    conditions = [f"within {place}"] if (place := names.place(item.factor)) else []
    if item.given:
        conditions.append(f"at the winner's {names.settings(item.given)}")
    opening = "".join(f"{condition}, " for condition in conditions)
    failing = f" {joined(item.failing)} failed or diverged." if item.failing else ""
    lead = f": {_lead(results, item)}" if item.low > 0 and item.worst in item.avoid else ""
    if item.action is Action.SET:
        return f"{opening}set {names(item.factor)} to {item.keep[0]}{lead}.{failing}"
    if item.action is Action.AVOID:
        keep = f"keep {joined(item.keep, 'or')}, and " if item.keep else ""
        return f"{opening}{keep}avoid {names(item.factor)}={joined(item.avoid)}{lead}.{failing}"
    if item.best is None:
        return f"{opening}lost candidates hide which level of {names(item.factor)} is best."
    if item.low > 0 and item.worst == item.winner:
        return f"{opening}{_lead(results, item)}, but the winner does well with {item.winner}."
    return f"{opening}no level of {names(item.factor)} is shown to be worse than another."


def _share(value: float) -> str:
    return f"{'under 1%' if value < 0.01 else format(value, '.0%')} of the variation"


def _what_matters(results: Results, names: Names) -> Iterator[str]:
    analysis, advice = results.findings.analysis, {item.factor: item for item in results.advice}
    rows = zip(analysis.effects, analysis.evidence, analysis.table.to_dict("records"), strict=False)
    shown = sorted((row for row in rows if row[1].is_shown), key=lambda row: -row[2]["n2"])
    told = {factors[0] for factors, _, _ in shown if len(factors) == 1}
    for factors, evidence, row in shown:
        if len(factors) == 1:
            finding = advice_sentence(results, names, advice[factors[0]])  # type: ignore[index]
        else:
            finding = (
                "the effect of each depends on the other."
                if len(factors) == 2
                else "these act together."
            )
            for factor in (factor for factor in factors if factor not in told):
                told.add(factor)
                sentence = advice_sentence(results, names, advice[factor])  # type: ignore[index]
                finding += f" {sentence[0].upper()}{sentence[1:]}"
        source = " * ".join(map(names, factors))
        yield f"{source} ({evidence}, p = {row['p_unc']:.2g}, {_share(row['n2'])}): {finding}"
    if not shown:
        tested = set(analysis.evidence) != {Evidence.NOT_TESTABLE}
        yield "No effect is significant." if tested else "No effect could be tested."
    for item in results.advice:
        if item.factor not in told and item.avoid:
            yield f"{names(item.factor)}: {advice_sentence(results, names, item)}"


def _not_shown(results: Results, names: Names, item: Recommendation, p: float) -> str:
    name = names(item.factor) + (f" within {place}" if (place := names.place(item.factor)) else "")
    if item.factor in results.idle_factors:
        return f"{name}: its levels scored exactly alike."
    if item.best is None:
        return f"{name}: cannot be estimated from the candidates that finished."
    if np.isnan(p) or np.isnan(item.high):
        return f"{name}: on average {_lead(results, item)}, but that is untested."
    if item.action is Action.UNDECIDED:
        return (
            f"{name} (p = {p:.2g}, {_share(item.share)} with its interactions): on average "
            f"{_lead(results, item)}."
        )
    return (
        f"{name} (p = {p:.2g}): on average its levels differ by {number(item.gain)} at most; an "
        f"effect of up to {number(item.high)} could have been missed."
    )


def effect_sections(results: Results) -> list[Section]:
    """The section with the largest effect comes first."""
    names, p_values = Names(results), results.findings.analysis.table["p_unc"].tolist()
    undecided, idle = (
        Section("Undecided: large, but not confirmed", []),
        Section("Not shown to matter", []),
    )
    largest = {True: 0.0, False: 0.0}
    for item, p in sorted(
        zip(results.advice, p_values, strict=False), key=lambda pair: -pair[0].share
    ):
        if item.evidence.is_shown or item.action is Action.UNDECIDED:
            largest[item.evidence.is_shown] = max(largest[item.evidence.is_shown], item.share)
        if not (item.evidence.is_shown or item.avoid):
            section = undecided if item.action is Action.UNDECIDED else idle
            section.lines.append(_not_shown(results, names, item, p))
    matters = Section("What matters", list(_what_matters(results, names)))
    leading = [undecided, matters] if largest[False] > largest[True] else [matters, undecided]
    return [*leading, idle]
