"""The one-page report, and the view of a fitted search in a notebook."""

from os import PathLike
from pathlib import Path

import jinja2

from imbalance_sk._files import write_whole
from imbalance_sk.reporting import _tables
from imbalance_sk.reporting._cards import cards
from imbalance_sk.reporting._format import size_of
from imbalance_sk.reporting._verdict import READ_FIRST, verdict
from imbalance_sk.study import Study

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("imbalance_sk.reporting"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _render(template: str, study: Study, **content: object) -> str:
    anova = None
    if study.has_verdict:
        anova = _tables.anova_rows(study.anova, study.findings.analysis.evidence)
    sections = verdict(study)
    notes = [section for section in sections if section.title == READ_FIRST]
    return _TEMPLATES.get_template(template).render(
        metric=study.metric,
        size=size_of(study),
        direction="Lower" if study.setup.minimize else "Higher",
        notes=notes,
        sections=sections[len(notes) :],
        anova=anova,
        **content,
    )


def notebook_html(study: Study) -> str:
    return _render("notebook.html", study)


def _details(study: Study) -> dict[str, object]:
    from imbalance_sk.reporting import _figures  # loads matplotlib

    classifier = study.setup.classes is not None
    return {
        "advice": cards(study),
        "effect_pictures": list(_figures.effect_pictures(study)),
        "threshold_pictures": list(_figures.threshold_pictures(study)),
        "class_pictures": list(_figures.class_pictures(study)) if classifier else [],
        "residual_pictures": list(_figures.residual_pictures(study)),
        "other_anovas": _tables.other_anova_rows(study),
        "classes": _tables.class_rows(study) if classifier else None,
        "candidates": _tables.candidate_rows(study),
        "metrics": _tables.metric_rows(study),
        "troubles": _tables.trouble_rows(study),
        "recipe": _tables.recipe_rows(study),
    }


def write_report(study: Study, path: str | PathLike[str]) -> Path:
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir() or (target.exists() and not target.is_file()):
        raise OSError(f"path={str(path)!r} must name a file in a folder that exists.")
    details = _details(study) if study.has_verdict else {"advice": []}
    write_whole(target, _render("report.html", study, **details))
    return target
