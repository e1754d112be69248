"""Lists the files that `--out` holds. Each rendering is imported only when it is needed."""

from collections.abc import Callable

from sage_action.report import Report


def _comment(report: Report) -> bytes:
    from sage_action.github.comment import BODY_LIMIT
    from sage_action.render.markdown import markdown

    return markdown(report, BODY_LIMIT).encode()


def _page(report: Report) -> bytes:
    from sage_action.render.html import html

    return html(report).encode()


FILES: dict[str, Callable[[Report], bytes]] = {
    "report.json": Report.to_json,
    "comment.md": _comment,
    "report.html": _page,
}
