"""Lists the files that `--out` holds. Each rendering is imported only when it is needed."""

from collections.abc import Callable
from pathlib import Path

from sage_action.render.blame import PATCH_FILE, patch
from sage_action.report import Report


def _comment(report: Report) -> bytes:
    from sage_action.github.comment import BODY_LIMIT
    from sage_action.render.markdown import markdown

    return markdown(report, BODY_LIMIT).encode()


def _page(report: Report) -> bytes:
    from sage_action.render.html import html

    return html(report).encode()


def _patch(report: Report) -> bytes:
    return (patch(report) or "").encode()


FILES: dict[str, Callable[[Report], bytes]] = {
    "report.json": Report.to_json,
    "comment.md": _comment,
    "report.html": _page,
    PATCH_FILE: _patch,
}


def write_files(report: Report, folder: Path, *, page: bool = True) -> None:
    """Writes each file that has any content."""
    for name, render in FILES.items():
        if (page or name != "report.html") and (content := render(report)):
            (folder / name).write_bytes(content)
