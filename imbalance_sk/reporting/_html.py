"""The one-page report, and the view of a fitted search in a notebook."""

from os import PathLike
from pathlib import Path

import jinja2

from imbalance_sk._files import write_whole
from imbalance_sk.analysis import Results
from imbalance_sk.reporting import _tables
from imbalance_sk.reporting._format import size_of
from imbalance_sk.reporting._verdict import READ_FIRST, verdict

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("imbalance_sk.reporting"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _render(template: str, results: Results, **content: object) -> str:
    anova = None
    if results.has_verdict:
        anova = _tables.anova_rows(
            results.findings.analysis.table, results.findings.analysis.evidence
        )
    sections = verdict(results)
    notes = [section for section in sections if section.title == READ_FIRST]
    return _TEMPLATES.get_template(template).render(
        metric=results.setup.primary,
        size=size_of(results),
        direction="Lower" if results.setup.minimize else "Higher",
        notes=notes,
        sections=sections[len(notes) :],
        anova=anova,
        **content,
    )


def notebook_html(results: Results) -> str:
    return _render("notebook.html", results)


def _details(results: Results) -> dict[str, object]:
    from imbalance_sk.reporting import _figures  # loads matplotlib

    classifier = results.setup.classes is not None
    return {
        "change_pictures": list(_figures.change_pictures(results)),
        "effect_pictures": list(_figures.effect_pictures(results)),
        "threshold_pictures": list(_figures.threshold_pictures(results)),
        "class_pictures": list(_figures.class_pictures(results)) if classifier else [],
        "residual_pictures": list(_figures.residual_pictures(results)),
        "classes": _tables.class_rows(results) if classifier else None,
        "shortlist": _tables.shortlist_rows(results),
        "metrics": _tables.metric_rows(results),
        "troubles": _tables.trouble_rows(results),
        "recipe": _tables.recipe_rows(results),
    }


def write_report(results: Results, path: str | PathLike[str]) -> Path:
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir() or (target.exists() and not target.is_file()):
        raise OSError(f"path={str(path)!r} must name a file in a folder that exists.")
    details = _details(results) if results.has_verdict else {}
    write_whole(target, _render("report.html", results, **details))
    return target
