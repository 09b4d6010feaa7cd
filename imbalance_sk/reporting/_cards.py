"""The report's first screen, for a reader who knows no statistics."""

from imbalance_sk.analysis import SMALL_SHARE, Action, Recommendation, Results
from imbalance_sk.reporting._format import Names, Section
from imbalance_sk.reporting._thresholds import threshold_lines
from imbalance_sk.reporting._winner import (
    counts_lines,
    expectation_lines,
    guessing_lines,
    unmet_target,
)
from imbalance_sk.stats import Evidence


def _card_for(item: Recommendation, names: Names) -> tuple[str, str]:
    """Return the title of the card on which a factor belongs, and its line there."""
    name = names(item.factor)
    surely = "clearly" if item.evidence is Evidence.CLEAR else "probably"
    if item.action is Action.SET:
        title = f"Set these: they {surely} matter"
        if item.share < SMALL_SHARE:
            title = "Set these, though they matter little"
        return title, f"{name} = {names.level(item.factor, item.keep[0])}"
    if item.action is Action.AVOID:
        title = f"Avoid these: they are {surely} worse"
        if item.avoid == item.failing:
            title = "Avoid these: they failed or diverged"
        avoid, keep = (names.levels(item.factor, x, "or") for x in (item.avoid, item.keep))
        return title, f"{name} = {avoid}. Keep {keep}."
    if item.action is Action.UNDECIDED:
        title = "Undecided: these look large, so keep the winner's values"
        if item.evidence.is_shown:
            title = "These matter, but no level is shown to be worse here: keep the winner's"
        return title, f"{name} = {names.level(item.factor, item.winner)}"
    return (
        "No sign that these matter" if item.action is Action.FREE else "Could not be tested",
        name,
    )


def cards(results: Results) -> list[Section]:
    """Word the recommendations, from the factor with the largest share of the variation."""
    names = Names(results)
    by_title: dict[str, list[str]] = {}
    idle = (Action.FREE, Action.UNTESTED)
    for item in sorted(results.advice, key=lambda item: (item.action in idle, -item.share)):
        if item.winner is not None:  # the others belong to a branch that did not win
            title, line = _card_for(item, names)
            by_title.setdefault(title, []).append(line)
    expected = [*expectation_lines(results), *counts_lines(results), *guessing_lines(results)]
    if (unmet := unmet_target(results)) is not None:
        expected.append(unmet)
    sections = [Section(title, lines) for title, lines in by_title.items()]
    sections += [
        Section("Expect", expected),
        Section("Move the threshold", list(threshold_lines(results, only_news=True))),
    ]
    return [section for section in sections if section.lines]
