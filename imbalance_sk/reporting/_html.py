"""The one-page report, and the view of a fitted search in a notebook."""

import uuid
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2

from imbalance_sk.reporting import _tables
from imbalance_sk.reporting._verdict import advice, size_of, verdict

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("imbalance_sk.reporting"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _render(template: str, search: Any, **content: Any) -> str:
    return _TEMPLATES.get_template(template).render(
        metric=search.primary_metric_,
        size=size_of(search),
        sections=verdict(search),
        anova=_tables.anova_rows(search.anova_, search.analysis_.alpha),
        **content,
    )


def notebook_html(search: Any) -> str:
    return _render("notebook.html", search)


def write_report(search: Any, path: str | PathLike[str]) -> Path:
    from imbalance_sk.reporting import _figures  # loads matplotlib

    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir() or (target.exists() and not target.is_file()):
        raise OSError(f"path={str(path)!r} must name a file in a folder that exists.")
    classifier = search.confusion_matrices_ is not None
    page = _render(
        "report.html",
        search,
        advice=advice(search),
        effect_pictures=list(_figures.effect_pictures(search)),
        class_pictures=list(_figures.class_pictures(search)) if classifier else [],
        residual_pictures=list(_figures.residual_pictures(search)),
        other_anovas={
            name: _tables.anova_rows(table, search.analysis_.alpha)
            for name, table in search.anovas_.items()
            if name != search.primary_metric_
        },
        classes=_tables.class_rows(search) if classifier else None,
        candidates=_tables.candidate_rows(search),
        metrics=_tables.metric_rows(search),
        troubles=_tables.trouble_rows(search),
        recipe=_tables.recipe_rows(search),
    )
    # Written aside and then renamed, so that a failed write leaves an earlier report whole.
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_text(page, encoding="utf-8")
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    return target
