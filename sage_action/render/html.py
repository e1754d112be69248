"""Writes `report.html`, which needs no network. Its script lists the items from data, a page at a time."""

from base64 import b64encode
from collections import Counter
from hashlib import sha256
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from sage_action.gate.ledger import Outcome
from sage_action.render import activity, background, blame, figures, items, plots, reasons, wording
from sage_action.render.changes import changes
from sage_action.render.diff import diff_lines
from sage_action.render.labels import labels
from sage_action.render.text import clip, log_tail, one_line, visible
from sage_action.report import Comparison, Item, Report, Side

MOST_ITEMS = 20_000
"""For each comparison. The least telling are left out first."""
_OUTCOMES: dict[Outcome, str] = {
    "regression": "Regressions",
    "win": "Wins",
    "unknown": "No result",
    "both_fail": "Fail on both",
    "both_pass": "Pass on both",
}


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
    style, script = (_PAGE.get_source(_ENVIRONMENT, name)[0] for name in ("report.css", "report.js"))
    return _ENVIRONMENT.get_template("report.html").render(
        report=report,
        comparisons=[_view(comparison) for comparison in items.gravest_first(report.comparisons)],
        outcomes=_OUTCOMES,
        style=style,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        log_tail=log_tail,
        background=background,
        blame=blame,
        changes=changes,
        figures=figures,
        plots=plots,
        reasons=reasons,
        wording=wording,
    )


def _view(comparison: Comparison) -> dict[str, Any]:
    telling = [*items.regressions(comparison), *items.fixed(comparison)]
    beside = comparison.new_cases + comparison.open_cases if comparison.rules > 1 else []
    others = [item for outcome in _OUTCOMES for item in items.having(comparison, outcome)]
    every = list({id(item): item for item in (*telling, *others, *beside)}.values())
    listed, remark = every[:MOST_ITEMS], items.Remarks(comparison)
    first, outside = set(map(id, telling)), set(map(id, beside))
    counts: Counter[str] = Counter(item.outcome for item in listed if id(item) not in outside)
    columns = plots.columns_for(max(counts.values(), default=0))
    return {
        "it": comparison,
        "items": [
            _item(item, remark(item)) | {"telling": id(item) in first, "outside": id(item) in outside}
            for item in listed
        ],
        "counts": Counter(item.outcome for item in comparison.items),
        "cells": {outcome: plots.cells(outcome, counts[outcome], columns) for outcome in _OUTCOMES},
        "plot": comparison.region and plots.plot(comparison.region, comparison.ledger),
        "diff": diff_lines(comparison),
        "labels": labels(comparison),
        "left_out": len(every) - len(listed),
    }


def _item(item: Item, remark: str) -> dict[str, object]:
    def text(value: str | None) -> str:
        return visible(clip(value or "", 4000))

    def side(side: Side) -> list[object]:
        lists = activity.lists(side.activity).items()
        listed = ([label, list(map(one_line, entries))] for label, entries in lists)
        return [side.state, text(side.output), text(side.reason), activity.summary(side), *listed]

    return {
        "id": text(item.id),
        "outcome": item.outcome,
        "remark": remark,
        "tags": list(map(text, item.tags)),
        "input": text(item.input),
        "expected": text(item.expected),
        "base": side(item.base),
        "head": side(item.head),
    }
