"""A study in plain words."""

import textwrap

from imbalance_sk.analysis import Results
from imbalance_sk.reporting._caveats import caveat_lines, first_notes, trouble_lines
from imbalance_sk.reporting._factors import factor_sections
from imbalance_sk.reporting._format import Section, size_of
from imbalance_sk.reporting._next_steps import next_step_lines
from imbalance_sk.reporting._winner import winner_lines

READ_FIRST = "Read this first"


def verdict(results: Results) -> list[Section]:
    notes = Section(READ_FIRST, list(first_notes(results)))
    troubles = Section("Trials that went wrong", list(trouble_lines(results)))
    sections = [notes, Section("No verdict", ["No candidate has a score yet."]), troubles]
    if results.has_verdict:
        sections = [
            notes,
            Section("What to use", list(winner_lines(results))),
            *factor_sections(results),
            Section("What to try next", list(next_step_lines(results))),
            troubles,
            Section("How sure this is", list(caveat_lines(results))),
        ]
    return [section for section in sections if section.lines]


def summary_text(results: Results) -> str:
    direction = " (lower is better)" if results.setup.minimize else ""
    parts = [f"Study of {results.setup.primary}{direction}: {size_of(results)}"]
    wrapper = textwrap.TextWrapper(
        100, "  - ", "    ", break_long_words=False, break_on_hyphens=False
    )
    parts += ["\n".join([title, *map(wrapper.fill, lines)]) for title, lines in verdict(results)]
    return "\n\n".join(parts)
