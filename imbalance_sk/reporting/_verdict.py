"""A study in plain words."""

import textwrap

from imbalance_sk.reporting._caveats import caveat_lines, first_notes, trouble_lines
from imbalance_sk.reporting._effects import effect_sections
from imbalance_sk.reporting._format import Section, size_of
from imbalance_sk.reporting._winner import best_lines, cut_lines
from imbalance_sk.study import Study

READ_FIRST = "Read this first"


def verdict(study: Study) -> list[Section]:
    notes = Section(READ_FIRST, list(first_notes(study)))
    troubles = Section("Trials that went wrong", list(trouble_lines(study)))
    sections = [notes, Section("No verdict", ["No candidate has a score yet."]), troubles]
    if study.has_verdict:
        sections = [
            notes,
            *effect_sections(study),
            Section("Best candidate", list(best_lines(study))),
            Section(
                "A better model, or only another threshold?",
                list(cut_lines(study, only_news=False)),
            ),
            troubles,
            Section("How sure this is", list(caveat_lines(study))),
        ]
    return [section for section in sections if section.lines]


def summary_text(study: Study) -> str:
    direction = " (lower is better)" if study.setup.minimize else ""
    parts = [f"Study of {study.metric}{direction}: {size_of(study)}"]
    wrapper = textwrap.TextWrapper(
        100, "  - ", "    ", break_long_words=False, break_on_hyphens=False
    )
    parts += ["\n".join([title, *map(wrapper.fill, lines)]) for title, lines in verdict(study)]
    return "\n\n".join(parts)
