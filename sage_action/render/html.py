"""Writes `report.html`, which needs no network. Its script lists the items from data, a page at a time."""

from base64 import b64encode
from collections import Counter
from hashlib import sha256
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from sage_action.render import advice, background, blame, figures, overview, plots, wording
from sage_action.render.changes import changes
from sage_action.render.diff import diff_lines
from sage_action.render.labels import labels
from sage_action.render.numbers import count
from sage_action.render.page_items import OUTCOMES, PageItems
from sage_action.render.text import log_tail, one_line, visible
from sage_action.report import Comparison, Report

_SCRIPTS = ("nodes.js", "changes.js", "search.js", "item.js", "address.js", "list.js", "start.js")
"""They are joined into one script, in this order."""


def _shown(value: object) -> object:
    return visible(value) if type(value) is str else value


_PAGE = PackageLoader("sage_action.render", "page")
_ENVIRONMENT = Environment(
    loader=_PAGE,
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=_shown,
)


def html(report: Report) -> str:
    script = "\n".join(['"use strict";', *map(_source, _SCRIPTS)])
    return _ENVIRONMENT.get_template("report.html").render(
        report=report,
        comparisons=list(map(_view, overview.in_order(report))),
        is_several=len(report.parts) + len(report.unjudged) > 1,
        style=_source("report.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        advice=advice,
        background=background,
        blame=blame,
        changes=changes,
        count=count,
        figures=figures,
        log_tail=log_tail,
        one_line=one_line,
        overview=overview,
        plots=plots,
        wording=wording,
    )


def _source(name: str) -> str:
    return _PAGE.get_source(_ENVIRONMENT, name)[0]


def _view(comparison: Comparison) -> dict[str, Any]:
    listed = PageItems(comparison)
    counts: Counter[str] = Counter(item.outcome for item in listed.in_ledger)
    columns = plots.columns_for(max(counts.values(), default=0))
    # The region would mislead where something other than the verdict decides the check.
    region = comparison.region if comparison.check.ground == "verdict" else None
    return {
        "it": comparison,
        "items": listed.data,
        "kinds": listed.kinds,
        "causes": listed.causes,
        "more_causes": listed.more_causes,
        "left_out": listed.left_out,
        "counts": Counter(item.outcome for item in comparison.items),
        "cells": {outcome: plots.cells(outcome, counts[outcome], columns) for outcome in OUTCOMES},
        "plot": region and plots.plot(region, comparison.ledger),
        "diff": diff_lines(comparison),
        "labels": labels(comparison),
    }
